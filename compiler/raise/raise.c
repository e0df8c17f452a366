#include "compiler/raise/raise.h"

#include "compiler/raise/patterns.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

static kerf_status run_pass(kerf_rewriter rewriter, kerf_arena *arena, const kerf_graph **graph) {
  kerf_graph *next = NULL;
  KERF_TRY(kerf_rewrite(&rewriter, arena, arena, *graph, &next));
  *graph = next;
  return NULL;
}

static void raise_op(kerf_rewriter *r, const kerf_op *op) {
  kerf_value *layer = NULL;
  if (op->code == KERF_OP_DOT) layer = kerf_raise_attention(r, op);
  if (op->code == KERF_OP_DIVIDE) layer = kerf_raise_softmax(r, op);
  if (!layer && (op->code == KERF_OP_DIVIDE || op->code == KERF_OP_MULTIPLY))
    layer = kerf_raise_norm(r, op);
  if (layer)
    r->map[op->results[0]->id] = layer;
  else
    kerf_rewrite_copy(r, op);
}

// Every spelling has a reduction or a softmax in it.
static void note_reduction(void *found, const kerf_op *op) {
  *(bool *)found |= op->code == KERF_OP_COMBINE || op->code == KERF_OP_SOFTMAX;
}

kerf_status kerf_raise_layers(kerf_arena *arena, const kerf_graph **graph) {
  bool may_have_any = false;
  kerf_walk((*graph)->body, note_reduction, &may_have_any);
  if (!may_have_any) return NULL;
  kerf_raiser known = {kerf_count_uses(arena, *graph), kerf_find_views(arena, *graph),
                       KERF_NEW(arena, kerf_band *, (*graph)->value_count)};
  return run_pass((kerf_rewriter){raise_op, &known}, arena, graph);
}

static void decompose(kerf_rewriter *r, const kerf_op *op) {
  const kerf_target *target = r->context;
  const kerf_op_def *def = kerf_op_def_of(op->code);
  if (!def->decompose || target->backend->keeps(target, op)) {
    kerf_rewrite_copy(r, op);
    return;
  }
  kerf_value **operands = KERF_NEW(r->scratch, kerf_value *, op->operand_count);
  for (int i = 0; i < op->operand_count; i++) operands[i] = kerf_mapped(r, op->operands[i]);
  r->map[op->results[0]->id] = def->decompose(&r->b, op->attrs, operands);
}

static void note_layer(void *found, const kerf_op *op) {
  *(bool *)found |= kerf_op_def_of(op->code)->decompose != NULL;
}

kerf_status kerf_decompose_layers(const kerf_target *target, kerf_arena *arena,
                                  const kerf_graph **graph) {
  bool has_any = false;
  kerf_walk((*graph)->body, note_layer, &has_any);
  return has_any ? run_pass((kerf_rewriter){decompose, (void *)target}, arena, graph) : NULL;
}
