// Gathers the all-reduces or reduce-scatters of a training step's gradients into buckets.
//
// Each gradient is computed where the backward pass has it, and a bucket is reduced as soon as it
// is full, while that pass goes on. Only the ops that need a gradient's total are held back.
#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/combine_all_reduces.h"

typedef struct bucket {
  KERF_ARRAY(const kerf_op *) ops;
  size_t bytes;
} bucket;

typedef struct bucketer {
  kerf_arena *arena;
  const kerf_network *network;
  const bool *is_gradient;  // By position, as is the next.
  bool *stays_partial;      // It is in an open bucket, or is held.
  int awaited;              // Gradients that need no other's total, and have yet to come.
  KERF_ARRAY(bucket) open;
  kerf_op_groups held, out;
} bucketer;

static bool needs_any(const kerf_op *op, const kerf_block *block, const bool *marks) {
  for (int i = 0; i < op->operand_count; i++)
    if (op->operands[i]->op && op->operands[i]->block == block &&
        marks[op->operands[i]->op->position])
      return true;
  return false;
}

static void take(bucketer *b, kerf_op_group group);

static void reduce(bucketer *b, int index) {
  bucket full = b->open.at[index];
  b->open.at[index] = b->open.at[--b->open.count];
  KERF_PUSH(b->arena, b->out, (kerf_op_group){full.ops.at, full.ops.count, KERF_GROUP_BUCKET});
  for (int i = 0; i < full.ops.count; i++) b->stays_partial[full.ops.at[i]->position] = false;
  kerf_op_groups held = b->held;
  b->held = (kerf_op_groups){0};
  for (int i = 0; i < held.count; i++) take(b, held.at[i]);
}

static void reduce_all(bucketer *b) {
  while (b->open.count > 0) reduce(b, 0);
}

static void add_to_bucket(bucketer *b, kerf_op_group group) {
  const kerf_op *op = group.ops[0];
  int index = 0;
  while (index < b->open.count && !kerf_reduce_alike(b->network, b->open.at[index].ops.at[0], op))
    index++;
  if (index == b->open.count) KERF_PUSH(b->arena, b->open, (bucket){0});
  bucket *own = &b->open.at[index];
  KERF_PUSH(b->arena, own->ops, op);
  own->bytes +=
      kerf_all_reduced_bytes(b->network, op) + kerf_reduce_scattered_bytes(b->network, op);
  b->stays_partial[op->position] = true;
  group.kind = KERF_GROUP_PARTIAL;
  KERF_PUSH(b->arena, b->out, group);
  if (own->bytes >= KERF_BUCKET_BYTES) reduce(b, index);
}

static void take(bucketer *b, kerf_op_group group) {
  bool must_wait = false;
  for (int i = 0; i < group.count; i++)
    must_wait |= needs_any(group.ops[i], b->network->graph->body, b->stays_partial);
  for (int i = 0; i < group.count; i++) b->stays_partial[group.ops[i]->position] = must_wait;
  if (must_wait)
    KERF_PUSH(b->arena, b->held, group);
  else if (b->is_gradient[group.ops[0]->position])
    add_to_bucket(b, group);
  else
    KERF_PUSH(b->arena, b->out, group);
}

kerf_op_groups kerf_fill_buckets(kerf_arena *scratch, const kerf_network *network,
                                 const bool *is_gradient, const kerf_op_groups *groups) {
  const kerf_block *body = network->graph->body;
  bucketer b = {scratch, network, is_gradient, KERF_NEW(scratch, bool, body->ops.count)};
  bool *follows = KERF_NEW(scratch, bool, body->ops.count);  // From a gradient, or is one.
  for (int i = 0; i < body->ops.count; i++) {
    bool needs_total = needs_any(body->ops.at[i], body, follows);
    b.awaited += is_gradient[i] && !needs_total;
    follows[i] = is_gradient[i] || needs_total;
  }
  for (int i = 0; i < groups->count; i++) {
    const kerf_op *op = groups->at[i].ops[0];
    // A region may use any value.
    if (kerf_op_is(op, KERF_CONTROL_FLOW | KERF_SIDE_EFFECT)) reduce_all(&b);
    take(&b, groups->at[i]);
    if (is_gradient[op->position] && !needs_any(op, body, follows) && --b.awaited == 0)
      reduce_all(&b);
  }
  reduce_all(&b);
  return b.out;
}
