// A value that is stored in 16 bits is widened again just before each op that reads it, so that the
// conversion joins that op's kernel.
#include "backends/gpu/halves.h"

#include "backends/gpu/claims.h"
#include "backends/gpu/epilogues.h"
#include "graph/nn/nn.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "graph/passes/rewrite.h"

// The arrays go by the old graph's value ids.
typedef struct facts {
  kerf_dtype half;
  bool has_library;
  const bool *fixed;
  kerf_epilogue **epilogues;
  bool *feeds_product, *is_summed;
  kerf_value **halves;  // The new graph's value in 16 bits, if it has one.
} facts;

static void survey(const facts *known, const kerf_block *block, bool results_feed) {
  for (int i = 0; i < block->results.count; i++)
    known->feeds_product[block->results.at[i]->id] |= results_feed;
  for (int i = block->ops.count - 1; i >= 0; i--) {
    const kerf_op *op = block->ops.at[i];
    bool feeds = kerf_op_def_of(op->code)->flops || op->code == KERF_OP_WHILE;
    for (int k = 0; k < op->result_count; k++) feeds |= known->feeds_product[op->results[k]->id];
    bool sums = op->code == KERF_OP_ALL_REDUCE || op->code == KERF_OP_REDUCE_SCATTER ||
                (kerf_only_moves(op) && known->is_summed[op->results[0]->id]);
    for (int r = 0; r < op->region_count; r++) survey(known, op->regions[r], feeds);
    for (int k = 0; k < op->operand_count; k++) {
      known->feeds_product[op->operands[k]->id] |= feeds;
      known->is_summed[op->operands[k]->id] |= sums;
    }
  }
}

static bool may_round(const facts *known, const kerf_value *value) {
  return value->type.dtype == KERF_F32 && known->feeds_product[value->id] &&
         !known->is_summed[value->id] && !known->fixed[value->id] &&
         kerf_shape_count(&value->type.shape) > 0;
}

static kerf_value *narrowed(kerf_rewriter *r, const kerf_value *value) {
  const facts *known = r->context;
  kerf_value *half = known->halves[value->id];
  return half ? half : kerf_build_convert(&r->b, kerf_mapped(r, value), known->half);
}

static kerf_value *build_dense(kerf_rewriter *r, const kerf_epilogue *e) {
  kerf_value *x[] = {kerf_mapped(r, e->dot->operands[0]), kerf_mapped(r, e->dot->operands[1]),
                     NULL};
  if (e->bias)
    x[2] = kerf_build_reshape(&r->b, narrowed(r, e->bias), KERF_SHAPE(kerf_elements(e->bias)));
  kerf_attrs attrs = {.dense = {e->activation, e->bias != NULL}};
  return kerf_build_reshape(&r->b, kerf_build(&r->b, KERF_OP_DENSE, &attrs, x, e->bias ? 3 : 2),
                            e->end->type.shape);
}

static kerf_value *build_attention(kerf_rewriter *r, const kerf_op *op) {
  kerf_value *x[KERF_MOST_ATTENTION_OPERANDS];
  for (int i = 0; i < op->operand_count; i++)
    x[i] = i <= KERF_VALUES ? narrowed(r, op->operands[i]) : kerf_mapped(r, op->operands[i]);
  return kerf_build(&r->b, op->code, op->attrs, x, op->operand_count);
}

// The filter is stored with its features first.
static kerf_value *build_convolution(kerf_rewriter *r, const kerf_op *op) {
  const facts *known = r->context;
  kerf_builder *b = &r->b;
  int last = op->operands[1]->type.shape.rank - 1;
  kerf_value *filter = kerf_nn_move_dim(b, kerf_mapped(r, op->operands[1]), last, 0);
  kerf_value *x[] = {narrowed(r, op->operands[0]),
                     kerf_nn_move_dim(b, kerf_build_convert(b, filter, known->half), 0, last)};
  kerf_attrs attrs = *op->attrs;
  attrs.type.dtype = known->half;
  return kerf_build(b, op->code, &attrs, x, 2);
}

// Returns the op's result in 16 bits, or NULL if it is computed as before.
static kerf_value *build_half(kerf_rewriter *r, const kerf_op *op) {
  const facts *known = r->context;
  const kerf_value *result = op->results[0];
  kerf_value *operand = op->operand_count == 1 ? known->halves[op->operands[0]->id] : NULL;
  if (operand && op->code == KERF_OP_CONVERT && result->type.dtype == known->half) return operand;
  if (operand && kerf_only_moves(op)) {
    kerf_attrs attrs = *op->attrs;
    attrs.type.dtype = known->half;
    return kerf_build(&r->b, op->code, &attrs, &operand, 1);
  }
  if (!may_round(known, result)) return NULL;
  const kerf_epilogue *e = known->epilogues[result->id];
  if (e && e->dot->operands[0]->type.dtype == known->half && !kerf_has_empty_operand(e->dot))
    return build_dense(r, e);
  if (op->code == KERF_OP_ATTENTION && !op->attrs->attention.is_partial)
    return build_attention(r, op);
  kerf_convolution convolution;
  return known->has_library && op->code == KERF_OP_CONVOLUTION &&
                 kerf_has_types(op, KERF_F32, KERF_F32) && !op->attrs->convolution.is_precise &&
                 kerf_describe_library_convolution(op, &convolution)
             ? build_convolution(r, op)
             : NULL;
}

// What was rounded for a product is read in that form from then on, as a residual is.
static void note_rounding(kerf_rewriter *r, const kerf_value *wide, kerf_value *half) {
  const facts *known = r->context;
  const kerf_block *here = r->b.block;
  while (wide->type.dtype == KERF_F32 && !known->fixed[wide->id] && !r->b.status) {
    const kerf_op *made = kerf_mapped(r, wide)->op;
    if (!made || made->position >= here->ops.count || here->ops.at[made->position] != made) return;
    known->halves[wide->id] = kerf_build_reshape(&r->b, half, wide->type.shape);
    if (!kerf_made_by(wide, KERF_OP_RESHAPE)) return;
    wide = wide->op->operands[0];
  }
}

static void copy_widening(kerf_rewriter *r, const kerf_op *op) {
  const facts *known = r->context;
  kerf_value **before = KERF_NEW(r->scratch, kerf_value *, op->operand_count);
  for (int i = 0; i < op->operand_count; i++) {
    int id = op->operands[i]->id;
    before[i] = r->map[id];
    if (known->halves[id]) r->map[id] = kerf_build_convert(&r->b, known->halves[id], KERF_F32);
  }
  if (!r->b.status) kerf_rewrite_copy(r, op);
  for (int i = op->operand_count - 1; i >= 0; i--) r->map[op->operands[i]->id] = before[i];
}

static void rewrite(kerf_rewriter *r, const kerf_op *op) {
  const facts *known = r->context;
  const kerf_value *result = op->result_count == 1 ? op->results[0] : NULL;
  kerf_value *half = result ? build_half(r, op) : NULL;
  if (half) {
    r->map[result->id] = kerf_build_convert(&r->b, half, result->type.dtype);
    if (result->type.dtype == KERF_F32) known->halves[result->id] = half;
    return;
  }
  copy_widening(r, op);
  if (result && op->code == KERF_OP_CONVERT && result->type.dtype == known->half)
    note_rounding(r, op->operands[0], kerf_mapped(r, result));
}

kerf_status kerf_store_halves(kerf_arena *arena, kerf_dtype half, bool has_library,
                              kerf_graph **graph) {
  int count = (*graph)->value_count;
  facts known = {half,
                 has_library,
                 kerf_find_fixed(arena, *graph),
                 kerf_find_epilogues(arena, *graph),
                 KERF_NEW(arena, bool, count),
                 KERF_NEW(arena, bool, count),
                 KERF_NEW(arena, kerf_value *, count)};
  survey(&known, (*graph)->body, false);
  return kerf_rewrite(&(kerf_rewriter){rewrite, &known}, arena, arena, *graph, graph);
}
