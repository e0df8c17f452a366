// Attention whose tokens are split. Each device keeps its queries, and the keys and values come to
// it: just a halo under a narrow window, and otherwise each device's in turn, round a ring.
#include <math.h>

#include "graph/nn/nn.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/forms/forms.h"
#include "partitioner/lower/forms/halo.h"

typedef struct split_attention {
  kerf_emitter *e;
  kerf_value **operands;
  kerf_attention_attrs attrs;
  kerf_halo tokens;  // `wanted` has the keys that each member's queries can see.
  const kerf_index_range *held;
  bool is_idle;
} split_attention;

// Keys outside the window still count if their fill is finite.
static kerf_index_range visible_from(const kerf_attention_attrs *a, kerf_index_range queries,
                                     int64_t keys) {
  if (kerf_span_size(queries) == 0) return (kerf_index_range){0};
  if (a->fill > -INFINITY || a->adds_fill) return (kerf_index_range){0, keys};
  // A query that sees nothing still needs a key, to hide.
  int64_t start = kerf_min(kerf_max(queries.start + a->low, 0), queries.start);
  return (kerf_index_range){start, kerf_max(kerf_min(queries.end + a->high, keys), queries.end)};
}

static kerf_value *attend_with_halo(const split_attention *s) {
  int self = s->tokens.group.self;
  for (int i = KERF_KEYS; i <= KERF_VALUES; i++)
    s->operands[i] = kerf_exchange_halo(s->e, &s->tokens, s->operands[i]);
  if (s->is_idle) return NULL;
  return kerf_attend_to_span(&s->e->builder, s->attrs, s->operands, s->held[self].start,
                             s->tokens.wanted[self].start);
}

static bool sees(const split_attention *s, int member, int owner) {
  kerf_index_range seen = s->tokens.wanted[member], keys = s->held[owner];
  return kerf_min(seen.end, keys.end) > kerf_max(seen.start, keys.start);
}

// Whether the keys of `owner` are of use to the member `hops` after it, or to one further on.
static bool travels(const split_attention *s, int owner, int hops) {
  int count = s->tokens.group.count;
  while (hops < count && !sees(s, (owner + hops) % count, owner)) hops++;
  return hops < count;
}

// Sends on the block that has come `hop` - 1 members so far, and gives the one that arrives.
static kerf_value *pass_on(const split_attention *s, kerf_value *block, int hop) {
  kerf_group group = s->tokens.group;
  int leaving = (group.self - hop + 1 + group.count) % group.count;
  int arriving = (group.self - hop + group.count) % group.count;
  kerf_box *sent = KERF_NEW(s->e->scratch, kerf_box, 2 * (size_t)group.count);
  kerf_box *received = sent + group.count;
  kerf_type largest = block->type;
  largest.shape.dims[s->tokens.dim] = kerf_span_size(s->held[0]);
  kerf_shape shape = block->type.shape;
  shape.dims[s->tokens.dim] = 0;
  for (int m = 0; m < 2 * group.count; m++) sent[m].shape = shape;
  if (travels(s, leaving, hop)) sent[(group.self + 1) % group.count].shape = block->type.shape;
  if (travels(s, arriving, hop)) shape.dims[s->tokens.dim] = kerf_span_size(s->held[arriving]);
  received[(group.self + group.count - 1) % group.count].shape = shape;
  kerf_group_op exchange = {KERF_OP_ALL_TO_ALL,
                            KERF_OP_ADD,
                            "permute",
                            group,
                            sent,
                            received,
                            shape,
                            (int64_t)kerf_type_bytes(&largest)};
  return kerf_emit_exchange(s->e, &exchange, block);
}

// Each block is passed on before it is used, so that it travels while the device computes.
static kerf_value *attend_round_ring(split_attention *s) {
  kerf_builder *b = &s->e->builder;
  int count = s->tokens.group.count, self = s->tokens.group.self;
  kerf_joined_attention all = {0};
  s->attrs.is_partial = true;
  for (int hop = 0; hop < count && !b->status; hop++) {
    kerf_value *next[2] = {NULL};
    for (int i = 0; i < 2 && hop + 1 < count; i++)
      next[i] = pass_on(s, s->operands[KERF_KEYS + i], hop + 1);
    int owner = (self - hop + count) % count;
    if (!s->is_idle && sees(s, self, owner)) {
      kerf_value *partial =
          kerf_attend_to_span(b, s->attrs, s->operands, s->held[self].start, s->held[owner].start);
      kerf_join_attention(b, &all, partial);
    }
    for (int i = 0; i < 2; i++) s->operands[KERF_KEYS + i] = next[i];
  }
  return all.sum ? kerf_finish_attention(b, &s->attrs, all) : NULL;
}

void kerf_emit_split_attention(kerf_emitter *e, kerf_local_op *local) {
  const kerf_op *op = local->node->op;
  const kerf_attention_attrs *attrs = &op->attrs->attention;
  int dim = (int)attrs->dim;
  int64_t size = op->results[0]->type.shape.dims[dim];
  kerf_split split = kerf_node_split(e->grid, local->node, local->splits, KERF_QUERIES, dim);
  kerf_group group =
      kerf_group_along(e->builder.graph->arena, e->grid, split.axes, split.count, e->device);
  kerf_index_range *held = KERF_NEW(e->scratch, kerf_index_range, group.count);
  kerf_index_range *wanted = KERF_NEW(e->scratch, kerf_index_range, group.count);
  bool has_narrow_window = true;
  for (int m = 0; m < group.count; m++) {
    held[m] = kerf_span_of_split(e->grid, &split, size, group.devices[m]);
    wanted[m] = visible_from(attrs, held[m], size);
    has_narrow_window &= 2 * kerf_span_size(wanted[m]) <= 3 * kerf_span_size(held[m]);
  }
  kerf_box own = kerf_local_box(e, local, op->operand_count);
  split_attention s = {e,      local->operands,
                       *attrs, {dim, size, &split, group, wanted},
                       held,   kerf_shape_count(&own.shape) == 0};
  kerf_value *result = has_narrow_window ? attend_with_halo(&s) : attend_round_ring(&s);
  local->results[0] = result ? result : kerf_idle_result(e, local, 0);
}
