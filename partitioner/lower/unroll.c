#include "partitioner/lower/unroll.h"

#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/local_op.h"

// A value in micro-batches.
typedef struct parts {
  kerf_split sharding[KERF_MAX_RANK];
  kerf_value **at;
} parts;

typedef struct unroller {
  kerf_emitter e;
  const kerf_network *rows;
  const int *old_stages;
  kerf_value **wholes;  // By old value id, as is the next. Either may be NULL until it is needed.
  parts **parts;
  KERF_ARRAY(int) stages;        // By new value id.
  KERF_ARRAY(int) microbatches;  // By position in the new body.
} unroller;

// Says where the ops that have been built since the last call belong.
static void settle(unroller *u, int stage, int microbatch) {
  const kerf_graph *graph = u->e.builder.graph;
  while (u->stages.count < graph->value_count) KERF_PUSH(u->e.scratch, u->stages, stage);
  while (u->microbatches.count < graph->body->ops.count)
    KERF_PUSH(u->e.scratch, u->microbatches, microbatch);
}

static void make_whole(unroller *u, const kerf_value *value) {
  const parts *p = u->parts[value->id];
  if (u->wholes[value->id] || !p) return;
  int dim = 0;
  while (p->sharding[dim].count == 0) dim++;
  u->wholes[value->id] = kerf_build_concatenate(&u->e.builder, p->at, u->e.grid->devices, dim);
  settle(u, u->old_stages[value->id], KERF_ALL_ROWS);
}

static void make_operands_whole(void *u, const kerf_op *op) {
  for (int i = 0; i < op->operand_count; i++) make_whole(u, op->operands[i]);
  for (int r = 0; r < op->region_count; r++)
    for (int i = 0; i < op->regions[r]->results.count; i++)
      make_whole(u, op->regions[r]->results.at[i]);
}

static void settle_copy(void *context, const kerf_op *op) {
  unroller *u = context;
  for (int i = 0; i < op->result_count; i++)
    u->stages.at[u->wholes[op->results[i]->id]->id] = u->old_stages[op->results[i]->id];
  for (int r = 0; r < op->region_count; r++) {
    const kerf_values *args = &op->regions[r]->args;
    for (int i = 0; i < args->count; i++)
      u->stages.at[u->wholes[args->at[i]->id]->id] = u->old_stages[args->at[i]->id];
  }
}

static void copy_whole(unroller *u, const kerf_op *op) {
  const kerf_block alone = {.ops = {(kerf_op **)&op, 1}};
  kerf_walk(&alone, make_operands_whole, u);
  kerf_copy_op(&u->e.builder, op, u->wholes);
  settle(u, 0, KERF_ALL_ROWS);
  if (!u->e.builder.status) kerf_walk(&alone, settle_copy, u);
}

// The emitter's micro-batch of an operand.
static kerf_value *part_of(unroller *u, const kerf_node *node, int operand) {
  const kerf_value *value = node->tensors[operand]->value;
  const parts *p = u->parts[value->id];
  kerf_split sharding[KERF_MAX_RANK];
  kerf_node_sharding(u->e.grid, node, node->splits, operand, sharding);
  if (p && kerf_sharding_same(u->e.grid, p->sharding, sharding, value->type.shape.rank))
    return p->at[u->e.device];
  make_whole(u, value);
  kerf_box box = kerf_sharding_box(u->e.grid, sharding, &value->type.shape, u->e.device);
  kerf_value *part = kerf_build_slice(&u->e.builder, u->wholes[value->id], &box);
  settle(u, u->old_stages[node->op->results[0]->id], u->e.device);
  return part;
}

static void keep_result(unroller *u, const kerf_local_op *local, int index) {
  kerf_builder *b = &u->e.builder;
  const kerf_node *node = local->node;
  const kerf_value *result = node->op->results[index];
  kerf_value *made = local->results[index], **total = &u->wholes[result->id];
  if (local->partial) {
    *total = *total ? kerf_build_binary(b, node->rule->combiner, *total, made) : made;
    if (u->e.device + 1 == u->e.grid->devices)
      *total = kerf_build_convert(b, *total, result->type.dtype);
    return;
  }
  parts **p = &u->parts[result->id];
  if (!*p) {
    *p = KERF_NEW(u->e.scratch, parts, 1);
    (*p)->at = KERF_NEW(u->e.scratch, kerf_value *, u->e.grid->devices);
    kerf_node_sharding(u->e.grid, node, node->splits, node->operand_count + index, (*p)->sharding);
  }
  if (result->sharding && node->op->code != KERF_OP_SHARD) made->sharding = result->sharding;
  (*p)->at[u->e.device] = made;
}

static void copy_in_parts(unroller *u, const kerf_node *node) {
  int stage = u->old_stages[node->op->results[0]->id];
  kerf_value **tensors = KERF_NEW(u->e.scratch, kerf_value *, node->tensor_count);
  for (u->e.device = 0; u->e.device < u->e.grid->devices; u->e.device++) {
    for (int t = 0; t < node->operand_count; t++) tensors[t] = part_of(u, node, t);
    kerf_local_op local = {node, node->splits, tensors, u->wholes, tensors + node->operand_count};
    if (!u->e.builder.status) kerf_emit_local_op(&u->e, &local);
    if (u->e.builder.status) return;
    settle(u, stage, u->e.device);
    for (int i = 0; i < node->op->result_count; i++) keep_result(u, &local, i);
    settle(u, stage, KERF_ALL_ROWS);
  }
}

// A split that needs a form, such as a halo, would need collectives.
static const kerf_node *node_in_parts(const unroller *u, const kerf_op *op) {
  if (op->result_count == 0 || kerf_op_is(op, KERF_CONTROL_FLOW)) return NULL;
  const kerf_node *node = kerf_edge_of(u->rows, op->results[0])->producer;
  for (int f = 0; f < node->rule->factors.count; f++)
    if (node->splits[f].count > 0 && node->rule->factors.at[f].needs_form) return NULL;
  return kerf_split_axes(node->splits, node->rule->factors.count) ? node : NULL;
}

kerf_status kerf_unroll_step(kerf_arena *arena, const kerf_network *rows, kerf_stage_table *table,
                             kerf_assignment *step) {
  const kerf_graph *old = step->graph;
  unroller u = {{kerf_builder_for(kerf_graph_new(arena)), arena, &rows->grid},
                rows,
                step->stages,
                KERF_NEW(arena, kerf_value *, old->value_count),
                KERF_NEW(arena, parts *, old->value_count)};
  kerf_builder *b = &u.e.builder;
  b->graph->mesh = old->mesh;
  b->graph->state_count = old->state_count;
  for (int i = 0; i < old->body->args.count; i++) {
    const kerf_value *arg = old->body->args.at[i];
    kerf_value *copy = u.wholes[arg->id] = kerf_block_add_arg(b, b->block, &arg->type);
    copy->name = arg->name;
    copy->sharding = arg->sharding;
    settle(&u, step->stages[arg->id], KERF_ALL_ROWS);
  }
  for (int i = 0; i < old->body->ops.count && !b->status; i++) {
    const kerf_op *op = old->body->ops.at[i];
    const kerf_node *node = node_in_parts(&u, op);
    kerf_builder_follow(b, op);
    for (int r = 0; node && r < op->region_count; r++)
      kerf_walk(op->regions[r], make_operands_whole, &u);
    if (node)
      copy_in_parts(&u, node);
    else
      copy_whole(&u, op);
  }
  for (int i = 0; i < old->body->results.count && !b->status; i++) {
    make_whole(&u, old->body->results.at[i]);
    kerf_block_add_result(b, b->block, u.wholes[old->body->results.at[i]->id]);
  }
  KERF_TRY_IN(kerf_builder_take_status(b), "cutting the step into micro-batches");
  kerf_adopt_stages(arena, b->graph, table, u.stages.at, u.microbatches.at, step);
  return NULL;
}
