#include "compiler/raise/raise.h"

#include "compiler/raise/patterns.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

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
  return kerf_run_pass((kerf_rewriter){raise_op, &known}, arena, graph);
}
