#include "partitioner/lower/combine_all_reduces.h"

#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/manual_ops.h"

// A link of 1 Gbit/s moves this much in a few of its latencies. Ops wait for a group only so far
// ahead, since what they use stays alive meanwhile.
enum { LARGEST_BATCHED_BYTES = 16384, MOST_OPS_AHEAD = 1024 };
enum { FEWEST_GRADIENTS = 3 };

typedef enum op_state { WAITING, NEEDS_BATCH, IN_BATCH, PLACED } op_state;

typedef struct scheduler {
  kerf_arena *arena;
  const kerf_network *network;
  const kerf_block *block;
  const bool *is_gradient;  // By position, as is the next.
  op_state *states;
  const kerf_op **order;
  int placed;
  kerf_op_groups groups;
} scheduler;

static bool has_small_reduction(const scheduler *s, const kerf_op *op) {
  size_t bytes = s->is_gradient[op->position] ? 0 : kerf_all_reduced_bytes(s->network, op);
  return bytes > 0 && bytes <= LARGEST_BATCHED_BYTES;
}

static bool needs_group(const scheduler *s, const kerf_op *op) {
  for (int i = 0; i < op->operand_count; i++) {
    const kerf_value *operand = op->operands[i];
    if (!operand->op || operand->block != s->block) continue;
    op_state state = s->states[operand->op->position];
    if (state == NEEDS_BATCH || state == IN_BATCH) return true;
  }
  return false;
}

// Marks the ops that can join the one at `first`, and those that wait for them. Returns the
// position of the last to join.
static int find_group(const scheduler *s, int first, int end) {
  int last = first;
  s->states[first] = IN_BATCH;
  for (int i = first + 1; i < end; i++) {
    const kerf_op *op = s->block->ops.at[i];
    if (s->states[i] == PLACED) continue;
    if (kerf_op_is(op, KERF_CONTROL_FLOW | KERF_SIDE_EFFECT)) break;
    if (needs_group(s, op))
      s->states[i] = NEEDS_BATCH;
    else if (has_small_reduction(s, op) &&
             kerf_reduce_alike(s->network, s->block->ops.at[first], op))
      s->states[last = i] = IN_BATCH;
  }
  return last;
}

// Places the ops from `first` to `last` that are in `state`: each alone, or as one group.
static void place(scheduler *s, int first, int last, op_state state) {
  for (int i = first, count = 0; i <= last; i++) {
    if (s->states[i] != state) continue;
    if (state != IN_BATCH || count++ == 0)
      KERF_PUSH(s->arena, s->groups, (kerf_op_group){&s->order[s->placed]});
    s->groups.at[s->groups.count - 1].count++;
    s->order[s->placed++] = s->block->ops.at[i];
    s->states[i] = PLACED;
  }
}

// Any all-reduce that no contraction waits for counts, if there are more than a model's last layers
// have. Those are better split into rows, which overlap. A reduce-scatter's bucket costs a copy, so
// only small ones count.
static const bool *find_gradients(kerf_arena *scratch, const kerf_network *network,
                                  const kerf_block *block) {
  bool *found = KERF_NEW(scratch, bool, block->ops.count);
  int count = 0;
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    size_t scattered = network->trains ? kerf_reduce_scattered_bytes(network, op) : 0;
    bool fits = scattered ? scattered < KERF_BUCKET_BYTES : kerf_all_reduced_bytes(network, op) > 0;
    found[i] = fits && kerf_edge_of(network, op->results[0])->is_late;
    count += found[i] && kerf_op_def_of(op->code)->flops;
  }
  bool is_training = count >= FEWEST_GRADIENTS || network->trains;
  return is_training ? found : KERF_NEW(scratch, bool, block->ops.count);
}

kerf_op_groups kerf_group_ops(kerf_arena *scratch, const kerf_network *network,
                              const kerf_block *block) {
  int count = block->ops.count;
  scheduler s = {scratch,
                 network,
                 block,
                 find_gradients(scratch, network, block),
                 KERF_NEW(scratch, op_state, count),
                 KERF_NEW(scratch, const kerf_op *, count)};
  for (int i = 0; i < count; i++) {
    if (s.states[i] == WAITING && has_small_reduction(&s, block->ops.at[i])) {
      int end = (int)kerf_min(i + MOST_OPS_AHEAD, count), last = find_group(&s, i, end);
      place(&s, i, last, WAITING);
      place(&s, i, last, IN_BATCH);
      for (int k = i; k < end; k++)
        if (s.states[k] == NEEDS_BATCH) s.states[k] = WAITING;
    }
    place(&s, i, i, WAITING);
  }
  if (block != network->graph->body) return s.groups;
  return kerf_fill_buckets(scratch, network, s.is_gradient, &s.groups);
}

// A lookup's partial sums are exact in 16 bits, where other ops' are f32.
static kerf_dtype common_dtype(const kerf_local_op *locals, int count) {
  for (int i = 0; i < count; i++)
    if (locals[i].results[0]->type.dtype == KERF_F32) return KERF_F32;
  return locals[0].results[0]->type.dtype;
}

static kerf_value *flattened(kerf_builder *b, kerf_value *x, kerf_dtype dtype) {
  return kerf_build_reshape(b, kerf_build_convert(b, x, dtype),
                            KERF_SHAPE(kerf_shape_count(&x->type.shape)));
}

// Makes the next elements of `all` the result, and returns how many those are.
static int64_t take_total(kerf_builder *b, kerf_value *all, int64_t first, kerf_shape shape,
                          kerf_local_op *local) {
  kerf_box run = {{first}, KERF_SHAPE(kerf_shape_count(&shape))};
  local->results[0] = kerf_build_reshape(b, kerf_build_slice(b, all, &run), shape);
  local->partial = 0;
  return run.shape.dims[0];
}

// The part of the device's partial result whose total goes to `member`.
static kerf_box share_of(const kerf_emitter *e, const kerf_local_op *local, int member) {
  const kerf_edge *edge = local->node->tensors[local->node->operand_count];
  kerf_box held = kerf_local_box(e, local, local->node->operand_count);
  kerf_box share = kerf_sharding_box(e->grid, edge->sharding, edge->shape, member);
  if (kerf_shape_count(&share.shape) == 0) return (kerf_box){.shape = share.shape};
  return kerf_box_overlap(&held, &share);
}

void kerf_scatter_together(kerf_emitter *e, kerf_local_op *locals, int count) {
  kerf_builder *b = &e->builder;
  if (b->status) return;
  kerf_group group = kerf_group_over(b->graph->arena, e->grid, locals->partial, e->device);
  kerf_dtype dtype = common_dtype(locals, count);
  kerf_box *sent = KERF_NEW(e->scratch, kerf_box, group.count);
  kerf_values runs = {0};
  for (int64_t m = 0, end = 0; m < group.count; m++) {
    sent[m].start[0] = end;
    for (int i = 0; i < count; i++) {
      kerf_box share = share_of(e, &locals[i], group.devices[m]);
      kerf_value *run = flattened(b, kerf_build_slice(b, locals[i].results[0], &share), dtype);
      KERF_PUSH(e->scratch, runs, run);
      end += kerf_shape_count(&share.shape);
    }
    sent[m].shape = KERF_SHAPE(end - sent[m].start[0]);
  }
  kerf_group_op exchange = {
      KERF_OP_REDUCE_SCATTER,          locals->node->rule->combiner, "reduce_scatter", group, sent,
      .result = sent[group.self].shape};
  kerf_value *own =
      kerf_emit_exchange(e, &exchange, kerf_build_concatenate(b, runs.at, runs.count, 0));
  for (int64_t i = 0, at = 0; i < count; i++)
    at += take_total(b, own, at, share_of(e, &locals[i], e->device).shape, &locals[i]);
}

void kerf_reduce_together(kerf_emitter *e, kerf_local_op *locals, int count) {
  kerf_builder *b = &e->builder;
  if (b->status) return;
  kerf_value **runs = KERF_NEW(e->scratch, kerf_value *, count);
  kerf_dtype dtype = common_dtype(locals, count);
  for (int i = 0; i < count; i++) runs[i] = flattened(b, locals[i].results[0], dtype);
  kerf_value *all = kerf_build_concatenate(b, runs, count, 0);
  const kerf_node *node = locals->node;
  bool is_written = kerf_is_written_all_reduce(node->op);
  kerf_group_op exchange = {
      KERF_OP_ALL_REDUCE, is_written ? node->op->attrs->collective.combiner : node->rule->combiner,
      "all_reduce",
      is_written ? kerf_manual_group(e, node->op)
                 : kerf_group_over(b->graph->arena, e->grid, locals->partial, e->device),
      .result = all->type.shape};
  all = kerf_emit_exchange(e, &exchange, all);
  for (int64_t i = 0, at = 0; i < count; i++)
    at += take_total(b, all, at, locals[i].results[0]->type.shape, &locals[i]);
}
