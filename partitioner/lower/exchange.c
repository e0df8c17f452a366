#include "partitioner/lower/exchange.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// A box that is not empty, and where it lies in the flat run.
typedef struct piece {
  const kerf_box *box;
  int64_t offset, count;
} piece;

typedef struct packing {
  const kerf_shape *shape;  // Of the tensor that the boxes are in.
  KERF_ARRAY(piece) pieces;
  int64_t *counts;  // By member.
  int64_t total;
} packing;

static packing plan_packing(kerf_emitter *e, const kerf_shape *shape, const kerf_box *boxes,
                            int count) {
  packing p = {.shape = shape, .counts = KERF_NEW(e->builder.graph->arena, int64_t, count)};
  for (int m = 0; m < count; m++) {
    p.counts[m] = kerf_shape_count(&boxes[m].shape);
    if (p.counts[m] > 0) KERF_PUSH(e->scratch, p.pieces, (piece){&boxes[m], p.total, p.counts[m]});
    p.total += p.counts[m];
  }
  return p;
}

// Whether the run is the tensor's own memory.
static bool is_in_order(const packing *p) {
  for (int i = 0; i < p->pieces.count; i++) {
    const piece *part = &p->pieces.at[i];
    int64_t last[KERF_MAX_RANK];
    for (int d = 0; d < p->shape->rank; d++)
      last[d] = part->box->start[d] + part->box->shape.dims[d] - 1;
    if (kerf_shape_offset(p->shape, part->box->start) != part->offset ||
        kerf_shape_offset(p->shape, last) != part->offset + part->count - 1)
      return false;
  }
  return p->total == kerf_shape_count(p->shape);
}

// If the pieces are equal slabs of one dimension, in order, then one transpose packs or unpacks
// them. Returns the count of rows above that dimension, or 0.
static int64_t rows_of_equal_slabs(const packing *p) {
  int count = p->pieces.count;
  if (count < 2 || p->total != kerf_shape_count(p->shape)) return 0;
  const kerf_shape *slab = &p->pieces.at[0].box->shape;
  int64_t rows = 1;
  int dim = 0;
  while (slab->dims[dim] == p->shape->dims[dim]) rows *= slab->dims[dim++];
  for (int i = 0; i < count; i++) {
    const kerf_box *box = p->pieces.at[i].box;
    if (!kerf_shape_equal(&box->shape, slab) || box->start[dim] != i * slab->dims[dim]) return 0;
  }
  return rows;
}

static kerf_value *swap_major(kerf_builder *b, kerf_value *x, int64_t first, int64_t second) {
  assert(first > 0 && second > 0);
  int64_t rest = kerf_shape_count(&x->type.shape) / (first * second);
  return kerf_build_transpose(b, kerf_build_reshape(b, x, KERF_SHAPE(first, second, rest)),
                              KERF_LIST(1, 0, 2));
}

static kerf_value *pack(kerf_emitter *e, const packing *p, kerf_value *x) {
  kerf_builder *b = &e->builder;
  if (is_in_order(p)) return x;
  if (p->pieces.count == 0) return kerf_build_splat(b, &(kerf_type){x->type.dtype, {1, {0}}}, 0);
  int64_t rows = rows_of_equal_slabs(p);
  if (rows > 0) return swap_major(b, x, rows, p->pieces.count);
  kerf_value **parts = KERF_NEW(e->scratch, kerf_value *, p->pieces.count);
  for (int i = 0; i < p->pieces.count; i++)
    parts[i] = kerf_build_reshape(b, kerf_build_slice(b, x, p->pieces.at[i].box),
                                  KERF_SHAPE(p->pieces.at[i].count));
  return kerf_build_concatenate(b, parts, p->pieces.count, 0);
}

static int by_start(const void *left, const void *right) {
  const kerf_box *a = &((const kerf_tile *)left)->box;
  const kerf_box *b = &((const kerf_tile *)right)->box;
  for (int d = 0; d < a->shape.rank; d++)
    if (a->start[d] != b->start[d]) return a->start[d] < b->start[d] ? -1 : 1;
  return 0;
}

// Joins sorted tiles that all start alike in the dimensions before `dim`.
static kerf_value *assemble(kerf_emitter *e, const kerf_tile *tiles, int count, int dim) {
  if (count == 1) return tiles->value;
  kerf_values parts = {0};
  for (int first = 0, end = 0; first < count; first = end) {
    while (end < count && tiles[end].box.start[dim] == tiles[first].box.start[dim]) end++;
    kerf_value *part = assemble(e, tiles + first, end - first, dim + 1);
    KERF_PUSH(e->scratch, parts, part);
  }
  return kerf_build_concatenate(&e->builder, parts.at, parts.count, dim);
}

kerf_value *kerf_join_tiles(kerf_emitter *e, kerf_tiles *tiles, const kerf_type *type) {
  if (kerf_shape_count(&type->shape) == 0 || e->builder.status)
    return kerf_build_splat(&e->builder, type, 0);
  qsort(tiles->at, tiles->count, sizeof(kerf_tile), by_start);
  return assemble(e, tiles->at, tiles->count, 0);
}

static kerf_value *unpack(kerf_emitter *e, const packing *p, kerf_value *run) {
  kerf_builder *b = &e->builder;
  assert(p->pieces.count > 1);  // Or they would be in order.
  int64_t rows = rows_of_equal_slabs(p);
  if (rows > 0) return kerf_build_reshape(b, swap_major(b, run, p->pieces.count, rows), *p->shape);
  kerf_tiles tiles = {0};
  for (int i = 0; i < p->pieces.count; i++) {
    const piece *part = &p->pieces.at[i];
    kerf_value *span =
        kerf_build_slice(b, run, &(kerf_box){{part->offset}, KERF_SHAPE(part->count)});
    KERF_PUSH(e->scratch, tiles,
              (kerf_tile){*part->box, kerf_build_reshape(b, span, part->box->shape)});
  }
  return kerf_join_tiles(e, &tiles, &(kerf_type){run->type.dtype, *p->shape});
}

void kerf_list_in_plan(kerf_emitter *e, const char *kind, int64_t bytes) {
  kerf_plan *plan = e->plan;
  for (int i = 0; i < plan->collectives.count; i++) {
    kerf_planned_collective *known = &plan->collectives.at[i];
    if (known->bytes != bytes || strcmp(known->kind, kind) != 0) continue;
    if (__builtin_add_overflow(known->count, e->trips, &known->count)) known->count = INT64_MAX;
    return;
  }
  KERF_PUSH(e->plan_arena, plan->collectives,
            (kerf_planned_collective){kind, bytes, e->trips, e->builder.loc});
}

static const int *numbers_in_plan(kerf_emitter *e, const kerf_group *group) {
  if (!e->devices) return group->devices;
  int *devices = KERF_NEW(e->builder.graph->arena, int, group->count);
  for (int m = 0; m < group->count; m++) devices[m] = e->devices[group->devices[m]];
  return devices;
}

kerf_value *kerf_emit_exchange(kerf_emitter *e, const kerf_group_op *exchange,
                               kerf_value *operand) {
  if (e->builder.status) return operand;
  if (e->plan && exchange->kind)
    kerf_list_in_plan(e, exchange->kind,
                      exchange->largest_operand ? exchange->largest_operand
                                                : (int64_t)kerf_type_bytes(&operand->type));
  const kerf_group *group = &exchange->group;
  kerf_attrs attrs = {.type = {operand->type.dtype, exchange->result},
                      .collective = {.channel = e->channel++ * (e->other_lanes + 1) + e->lane,
                                     .member_count = group->count,
                                     .self = group->self,
                                     .devices = numbers_in_plan(e, group),
                                     .combiner = exchange->combiner}};
  if (exchange->sent) {
    packing out = plan_packing(e, &operand->type.shape, exchange->sent, group->count);
    operand = pack(e, &out, operand);
    attrs.collective.counts = out.counts;
  }
  if (!exchange->received) return kerf_build(&e->builder, exchange->code, &attrs, &operand, 1);

  packing in = plan_packing(e, &exchange->result, exchange->received, group->count);
  *(exchange->sent ? &attrs.collective.receive_counts : &attrs.collective.counts) = in.counts;
  bool arrives_in_order = is_in_order(&in);
  if (!arrives_in_order) attrs.type.shape = KERF_SHAPE(in.total);
  kerf_value *result = kerf_build(&e->builder, exchange->code, &attrs, &operand, 1);
  return arrives_in_order || e->builder.status ? result : unpack(e, &in, result);
}
