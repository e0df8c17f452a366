// Restates the ops that a back end does not keep.
#include "compiler/rewrite/expansions.h"
#include "compiler/rewrite/passes.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "graph/passes/rewrite.h"

static kerf_expansion *const expansions[KERF_OP_COUNT] = {
    [KERF_OP_DOT] = kerf_expand_dot,       [KERF_OP_CONVOLUTION] = kerf_expand_convolution,
    [KERF_OP_REDUCE] = kerf_expand_reduce, [KERF_OP_REDUCE_WINDOW] = kerf_expand_window,
    [KERF_OP_POOL] = kerf_expand_window,   [KERF_OP_SORT] = kerf_expand_sort,
    [KERF_OP_MAP] = kerf_expand_map,       [KERF_OP_RNG_BITS] = kerf_expand_random_bits};

static bool has_empty_tensor(const kerf_op *op) {
  bool empty = kerf_shape_count(&op->results[op->result_count - 1]->type.shape) == 0;
  for (int i = 0; i < op->operand_count; i++)
    empty |= kerf_shape_count(&op->operands[i]->type.shape) == 0;
  return empty;
}

static bool must_expand(const kerf_target *target, const kerf_op *op) {
  bool can = kerf_op_def_of(op->code)->decompose || (expansions[op->code] && !has_empty_tensor(op));
  return can && !target->backend->keeps(target, op);
}

static void expand(kerf_rewriter *r, const kerf_op *op) {
  if (!must_expand(r->context, op)) {
    kerf_rewrite_copy(r, op);
    return;
  }
  kerf_value **x = KERF_NEW(r->scratch, kerf_value *, op->operand_count + op->result_count);
  kerf_value **out = x + op->operand_count;
  for (int i = 0; i < op->operand_count; i++) x[i] = kerf_mapped(r, op->operands[i]);
  if (!expansions[op->code]) {
    *out = kerf_op_def_of(op->code)->decompose(&r->b, op->attrs, x);
  } else if (!expansions[op->code](&r->b, op, x, out)) {
    kerf_rewrite_copy(r, op);
    return;
  }
  for (int i = 0; i < op->result_count; i++) r->map[op->results[i]->id] = out[i];
}

typedef struct survey {
  const kerf_target *target;
  bool has_any;
} survey;

static void note_op(void *context, const kerf_op *op) {
  survey *s = context;
  s->has_any |= must_expand(s->target, op);
}

kerf_status kerf_expand(const kerf_target *target, kerf_arena *arena, const kerf_graph **graph) {
  survey s = {target};
  kerf_walk((*graph)->body, note_op, &s);
  return s.has_any ? kerf_run_pass((kerf_rewriter){expand, (void *)target}, arena, graph) : NULL;
}
