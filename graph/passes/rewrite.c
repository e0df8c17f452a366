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

static void mark_block(const kerf_block *block, bool *live);
static void mark_results(const kerf_block *block, bool *live);

static bool is_state_live(const kerf_op *loop, int index, const bool *live) {
  return live[loop->results[index]->id] || live[loop->regions[0]->args.at[index]->id] ||
         live[loop->regions[1]->args.at[index]->id];
}

// A part of the state that only feeds itself is dead. The body is walked again only if more of its
// results have become live, so nested loops cost little more than single ones.
static void mark_loop(const kerf_op *loop, bool *live) {
  mark_results(loop->regions[0], live);
  for (int walks = 0;; walks++) {
    bool has_more = false;
    for (int i = 0; i < loop->operand_count; i++) {
      if (!is_state_live(loop, i, live)) continue;
      bool *next = &live[loop->regions[1]->results.at[i]->id];
      has_more |= !*next;
      *next = live[loop->operands[i]->id] = true;
    }
    if (walks > 0 && !has_more) return;
    mark_block(loop->regions[1], live);
  }
}

static void mark_results(const kerf_block *block, bool *live) {
  for (int i = 0; i < block->results.count; i++) live[block->results.at[i]->id] = true;
  mark_block(block, live);
}

static void mark_block(const kerf_block *block, bool *live) {
  for (int i = block->ops.count - 1; i >= 0; i--) {
    const kerf_op *op = block->ops.at[i];
    if (!is_needed(op, live)) continue;
    if (op->code == KERF_OP_WHILE) {
      mark_loop(op, live);
      continue;
    }
    for (int r = 0; r < op->region_count; r++) mark_results(op->regions[r], live);
    for (int k = 0; k < op->operand_count; k++) live[op->operands[k]->id] = true;
  }
}

static void drop_dead_state(kerf_op *loop, const bool *live) {
  kerf_block *condition = loop->regions[0], *body = loop->regions[1];
  int kept = 0;
  for (int i = 0; i < loop->operand_count; i++) {
    if (!is_state_live(loop, i, live)) continue;
    kerf_value **defined[] = {loop->results, condition->args.at, body->args.at};
    for (size_t k = 0; k < KERF_COUNT(defined); k++)
      (defined[k][kept] = defined[k][i])->index = kept;
    loop->operands[kept] = loop->operands[i];
    body->results.at[kept++] = body->results.at[i];
  }
  loop->operand_count = loop->result_count = condition->args.count = body->args.count =
      body->results.count = kept;
}

// In place, since no one else has seen the graph yet. Returns how many ops are left.
static int drop_dead_ops(kerf_block *block, const bool *live) {
  int kept = 0, nested = 0;
  for (int i = 0; i < block->ops.count; i++) {
    kerf_op *op = block->ops.at[i];
    if (!is_needed(op, live)) continue;
    if (op->code == KERF_OP_WHILE) drop_dead_state(op, live);
    for (int r = 0; r < op->region_count; r++) nested += drop_dead_ops(op->regions[r], live);
    op->position = kept;
    block->ops.at[kept++] = op;
  }
  block->ops.count = kept;
  return kept + nested;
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
  bool *live = KERF_NEW(scratch, bool, copy->value_count);
  mark_results(copy->body, live);
  copy->op_count = drop_dead_ops(copy->body, live);
  *out = copy;
  return NULL;
}

kerf_status kerf_run_pass(kerf_rewriter rewriter, kerf_arena *arena, const kerf_graph **graph) {
  kerf_graph *next = NULL;
  KERF_TRY(kerf_rewrite(&rewriter, arena, arena, *graph, &next));
  *graph = next;
  return NULL;
}
