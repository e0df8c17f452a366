#include "graph/passes/rewrite.h"

#include "graph/ops.h"

void kerf_rewrite_ops(kerf_rewriter *rewriter, const kerf_block *block, kerf_block *into) {
  kerf_builder *b = &rewriter->b, outer = *b;
  b->block = into;
  for (int i = 0; i < block->ops.count && !b->status; i++) {
    const kerf_op *op = block->ops.at[i];
    kerf_builder_follow(b, op);
    rewriter->rewrite(rewriter, op);
  }
  outer.status = b->status;
  *b = outer;
}

static void rewrite_block(kerf_rewriter *rewriter, const kerf_block *block, kerf_block *into) {
  kerf_builder *b = &rewriter->b;
  for (int i = 0; i < block->args.count; i++) {
    const kerf_value *old = block->args.at[i];
    kerf_value *arg = kerf_block_add_arg(b, into, &old->type);
    arg->name = old->name;
    arg->sharding = old->sharding;
    rewriter->map[old->id] = arg;
  }
  kerf_rewrite_ops(rewriter, block, into);
  for (int i = 0; i < block->results.count && !b->status; i++)
    kerf_block_add_result(b, into, kerf_mapped(rewriter, block->results.at[i]));
}

kerf_op *kerf_rewrite_copy(kerf_rewriter *rewriter, const kerf_op *op) {
  if (!kerf_op_is(op, KERF_CONTROL_FLOW)) return kerf_copy_op(&rewriter->b, op, rewriter->map);
  kerf_value **operands = KERF_NEW(rewriter->scratch, kerf_value *, op->operand_count);
  kerf_block **regions = KERF_NEW(rewriter->scratch, kerf_block *, op->region_count);
  for (int i = 0; i < op->operand_count; i++) operands[i] = kerf_mapped(rewriter, op->operands[i]);
  for (int r = 0; r < op->region_count; r++) {
    regions[r] = kerf_block_new(&rewriter->b);
    rewrite_block(rewriter, op->regions[r], regions[r]);
  }
  kerf_op_spec spec = {op->code, op->operand_count, op->region_count, operands, regions, op->attrs};
  kerf_op *copy = kerf_build_op(&rewriter->b, &spec);
  for (int i = 0; copy && i < op->result_count; i++) {
    copy->results[i]->sharding = op->results[i]->sharding;
    rewriter->map[op->results[i]->id] = copy->results[i];
  }
  return copy;
}

static bool is_needed(const kerf_op *op, const bool *live) {
  for (int i = 0; i < op->result_count; i++)
    if (live[op->results[i]->id]) return true;
  return kerf_op_has_effects(op);
}

// In place, since no one else has seen the graph yet. Returns how many ops are left.
static int drop_dead_ops(kerf_block *block, bool *live) {
  for (int i = 0; i < block->results.count; i++) live[block->results.at[i]->id] = true;
  int first_kept = block->ops.count, nested = 0;
  for (int i = block->ops.count - 1; i >= 0; i--) {
    kerf_op *op = block->ops.at[i];
    if (!is_needed(op, live)) continue;
    for (int r = 0; r < op->region_count; r++) nested += drop_dead_ops(op->regions[r], live);
    for (int k = 0; k < op->operand_count; k++) live[op->operands[k]->id] = true;
    block->ops.at[--first_kept] = op;
  }
  block->ops.count -= first_kept;
  for (int i = 0; i < block->ops.count; i++) {
    block->ops.at[i] = block->ops.at[first_kept + i];
    block->ops.at[i]->position = i;
  }
  return block->ops.count + nested;
}

kerf_status kerf_rewrite(kerf_rewriter *rewriter, kerf_arena *arena, kerf_arena *scratch,
                         const kerf_graph *graph, kerf_graph **out) {
  kerf_graph *copy = kerf_graph_new(arena);
  copy->mesh = graph->mesh;
  copy->state_count = graph->state_count;
  rewriter->b = kerf_builder_for(copy);
  rewriter->scratch = scratch;
  rewriter->map = KERF_NEW(scratch, kerf_value *, graph->value_count);
  rewrite_block(rewriter, graph->body, copy->body);
  KERF_TRY(kerf_builder_take_status(&rewriter->b));
  copy->op_count = drop_dead_ops(copy->body, KERF_NEW(scratch, bool, copy->value_count));
  *out = copy;
  return NULL;
}

kerf_status kerf_run_pass(kerf_rewriter rewriter, kerf_arena *arena, const kerf_graph **graph) {
  kerf_graph *next = NULL;
  KERF_TRY(kerf_rewrite(&rewriter, arena, arena, *graph, &next));
  *graph = next;
  return NULL;
}
