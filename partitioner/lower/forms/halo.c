#include "partitioner/lower/forms/halo.h"

kerf_index_range kerf_span_of_split(const kerf_grid *grid, const kerf_split *split, int64_t size,
                                    int device) {
  kerf_box box = kerf_sharding_box(grid, split, &KERF_SHAPE(size), device);
  return (kerf_index_range){box.start[0], box.start[0] + box.shape.dims[0]};
}

static kerf_index_range shared(kerf_index_range a, kerf_index_range b) {
  return (kerf_index_range){kerf_max(a.start, b.start), kerf_min(a.end, b.end)};
}

// The box of `span` in a tensor like `x` that starts at `origin`.
static kerf_box box_of(const kerf_value *x, int dim, kerf_index_range span, int64_t origin) {
  kerf_box box = {.shape = x->type.shape};
  box.shape.dims[dim] = kerf_span_size(span);
  if (box.shape.dims[dim] > 0) box.start[dim] = span.start - origin;
  return box;
}

static kerf_value *take(kerf_emitter *e, kerf_value *x, int dim, kerf_index_range span,
                        int64_t origin) {
  kerf_box box = box_of(x, dim, span, origin);
  return kerf_build_slice(&e->builder, x, &box);
}

// The same on every device, so that all take the same route.
typedef struct survey {
  kerf_index_range *held;  // By member.
  kerf_index_range all;    // Covers what any member wants.
  int64_t most_sent;       // By one member to the others,
  int64_t most_held;       // of `all` by one member,
  int64_t most_wanted;     // and by one member.
} survey;

static survey survey_of(const kerf_emitter *e, const kerf_halo *halo) {
  int count = halo->group.count;
  survey s = {KERF_NEW(e->scratch, kerf_index_range, count), {halo->size, 0}};
  for (int m = 0; m < count; m++) {
    kerf_index_range wanted = halo->wanted[m];
    s.held[m] = kerf_span_of_split(e->grid, halo->split, halo->size, halo->group.devices[m]);
    s.most_wanted = kerf_max(s.most_wanted, kerf_span_size(wanted));
    if (kerf_span_size(wanted) > 0)
      s.all =
          (kerf_index_range){kerf_min(s.all.start, wanted.start), kerf_max(s.all.end, wanted.end)};
  }
  for (int m = 0; m < count; m++) {
    int64_t sent = 0;
    for (int to = 0; to < count; to++)
      if (to != m) sent += kerf_span_size(shared(s.held[m], halo->wanted[to]));
    s.most_sent = kerf_max(s.most_sent, sent);
    s.most_held = kerf_max(s.most_held, kerf_span_size(shared(s.held[m], s.all)));
  }
  return s;
}

static int64_t bytes_of(const kerf_value *x, int dim, int64_t size) {
  kerf_type type = x->type;
  type.shape.dims[dim] = size;
  return (int64_t)kerf_type_bytes(&type);
}

static kerf_value *gather_all(kerf_emitter *e, const kerf_halo *halo, const survey *s,
                              kerf_value *shard) {
  int dim = halo->dim, self = halo->group.self;
  kerf_box *received = KERF_NEW(e->scratch, kerf_box, halo->group.count);
  for (int m = 0; m < halo->group.count; m++)
    received[m] = box_of(shard, dim, shared(s->held[m], s->all), s->all.start);
  kerf_group_op exchange = {KERF_OP_ALL_GATHER,
                            KERF_OP_ADD,
                            "all_gather",
                            halo->group,
                            .received = received,
                            .result = box_of(shard, dim, s->all, 0).shape,
                            .largest_operand = bytes_of(shard, dim, s->most_held)};
  kerf_value *own = take(e, shard, dim, shared(s->held[self], s->all), s->held[self].start);
  return take(e, kerf_emit_exchange(e, &exchange, own), dim, halo->wanted[self], s->all.start);
}

static kerf_value *swap_edges(kerf_emitter *e, const kerf_halo *halo, const survey *s,
                              kerf_value *shard) {
  int dim = halo->dim, self = halo->group.self;
  kerf_index_range own = s->held[self], wanted = halo->wanted[self];
  kerf_box *sent = KERF_NEW(e->scratch, kerf_box, halo->group.count);
  kerf_box *received = KERF_NEW(e->scratch, kerf_box, halo->group.count);
  int64_t arriving = 0, before = 0;
  for (int m = 0; m < halo->group.count; m++) {
    if (m == self) before = arriving;
    kerf_index_range out = m == self ? (kerf_index_range){0} : shared(own, halo->wanted[m]);
    int64_t size = m == self ? 0 : kerf_span_size(shared(s->held[m], wanted));
    sent[m] = box_of(shard, dim, out, own.start);
    received[m] = box_of(shard, dim, (kerf_index_range){arriving, arriving + size}, 0);
    arriving += size;
  }
  kerf_group_op exchange = {KERF_OP_ALL_TO_ALL,
                            KERF_OP_ADD,
                            "permute",
                            halo->group,
                            sent,
                            received,
                            box_of(shard, dim, (kerf_index_range){0, arriving}, 0).shape,
                            .largest_operand = bytes_of(shard, dim, s->most_sent)};
  kerf_value *borders = kerf_emit_exchange(e, &exchange, shard);
  kerf_value *parts[] = {take(e, borders, dim, (kerf_index_range){0, before}, 0),
                         take(e, shard, dim, shared(own, wanted), own.start),
                         take(e, borders, dim, (kerf_index_range){before, arriving}, 0)};
  int count = 0;
  for (size_t i = 0; i < KERF_COUNT(parts); i++)
    if (parts[i]->type.shape.dims[dim] > 0) parts[count++] = parts[i];
  return count ? kerf_build_concatenate(&e->builder, parts, count, dim) : parts[0];
}

kerf_value *kerf_exchange_halo(kerf_emitter *e, const kerf_halo *halo, kerf_value *shard) {
  int self = halo->group.self;
  if (e->builder.status) return shard;
  if (halo->split->count == 0) return take(e, shard, halo->dim, halo->wanted[self], 0);
  survey s = survey_of(e, halo);
  if (s.most_sent == 0) return take(e, shard, halo->dim, halo->wanted[self], s.held[self].start);
  // Where the members want much the same, a gather sends each part once.
  bool gathers = s.most_held < s.most_sent && kerf_span_size(s.all) <= 2 * s.most_wanted;
  return (gathers ? gather_all : swap_edges)(e, halo, &s, shard);
}
