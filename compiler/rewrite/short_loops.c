// Unrolls short loops of elementwise work.
#include "compiler/rewrite/passes.h"
#include "graph/ops.h"
#include "graph/passes.h"
#include "graph/passes/analysis.h"
#include "graph/passes/loops.h"
#include "graph/passes/rewrite.h"

enum { MOST_TRIPS = 8, MOST_OPS = 256, FEWEST_ELEMENTS = 1024 };

static bool is_worth_unrolling(const kerf_op *op) {
  if (op->code != KERF_OP_WHILE || kerf_op_has_effects(op) || !kerf_loop_counts_up(op))
    return false;
  const kerf_block *body = op->regions[1];
  int64_t largest = 0;
  for (int i = 0; i < body->ops.count; i++) {
    const kerf_op *inner = body->ops.at[i];
    if (inner->code == KERF_OP_CONSTANT || kerf_only_moves(inner)) continue;
    if (!kerf_op_is(inner, KERF_ELEMENTWISE)) return false;
    largest = kerf_max(largest, kerf_shape_count(&inner->results[0]->type.shape));
  }
  return largest >= FEWEST_ELEMENTS && body->ops.count <= MOST_OPS &&
         kerf_loop_trips(op) <= MOST_TRIPS;
}

static void unroll(kerf_rewriter *r, const kerf_op *op) {
  if (!is_worth_unrolling(op)) {
    kerf_rewrite_copy(r, op);
    return;
  }
  const kerf_block *body = op->regions[1];
  for (int i = 0; i < op->result_count; i++)
    r->map[op->results[i]->id] = kerf_mapped(r, op->operands[i]);
  for (int64_t trip = kerf_loop_trips(op); trip > 0 && !r->b.status; trip--) {
    for (int i = 0; i < op->result_count; i++)
      r->map[body->args.at[i]->id] = kerf_mapped(r, op->results[i]);
    kerf_rewrite_ops(r, body, r->b.block);
    for (int i = 0; i < op->result_count; i++)
      r->map[op->results[i]->id] = kerf_mapped(r, body->results.at[i]);
  }
}

static void note_loop(void *found, const kerf_op *op) { *(bool *)found |= is_worth_unrolling(op); }

kerf_status kerf_unroll_short_loops(kerf_arena *arena, const kerf_graph **graph) {
  bool has_any = false;
  kerf_walk((*graph)->body, note_loop, &has_any);
  if (!has_any) return NULL;
  KERF_TRY(kerf_run_pass((kerf_rewriter){unroll}, arena, graph));
  kerf_graph *simpler = NULL;
  KERF_TRY(kerf_simplify(arena, *graph, &simpler));
  *graph = simpler;
  return NULL;
}
