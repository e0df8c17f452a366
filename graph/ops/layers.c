// The layer ops softmax and norm, and what all layer ops share.
#include "graph/nn/nn.h"
#include "graph/ops/common/elementwise.h"

kerf_status kerf_decomposed_reference(kerf_eval *eval, const kerf_op *op,
                                      const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(eval->arena));
  b.loc = op->loc;
  for (int i = 0; i < op->operand_count; i++) kerf_block_add_arg(&b, b.block, &operands[i].type);
  kerf_value *result = kerf_op_def_of(op->code)->decompose(&b, op->attrs, b.block->args.at);
  kerf_block_add_result(&b, b.block, result);
  KERF_TRY(kerf_builder_take_status(&b));
  return kerf_evaluate(eval, b.graph, operands, results);
}

static kerf_status row_wise_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(kerf_demand_float_operands(op));
  KERF_DEMAND(op, kerf_operand_shape(op, 0)->rank > 0, "needs a dimension to work along");
  return kerf_infer_one(out, kerf_operand_type(op, 0));
}

static void row_wise_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < kerf_operand_shape(op, 0)->rank - 1; d++) kerf_rule_share_dim(rule, op, 1, d);
}

static kerf_value *decompose_softmax(kerf_builder *b, KERF_UNUSED const kerf_attrs *attrs,
                                     kerf_value *const *operands) {
  return kerf_nn_plain_softmax(b, operands[0], operands[0]->type.shape.rank - 1);
}

static kerf_value *mean_of_rows(kerf_builder *b, kerf_value *x) {
  int last = x->type.shape.rank - 1;
  if (b->status) return x;
  kerf_value *sums = kerf_build_combine(b, KERF_OP_ADD, x, KERF_LIST(last));
  return kerf_build_with(b, KERF_OP_DIVIDE, sums, (double)x->type.shape.dims[last]);
}

static kerf_value *decompose_norm(kerf_builder *b, const kerf_attrs *attrs,
                                  kerf_value *const *operands) {
  kerf_value *x = operands[0];
  if (attrs->norm.centers) x = kerf_nn_with_rows(b, KERF_OP_SUBTRACT, x, mean_of_rows(b, x));
  kerf_value *variance = mean_of_rows(b, kerf_build_binary(b, KERF_OP_MULTIPLY, x, x));
  variance = kerf_build_with(b, KERF_OP_ADD, variance, attrs->norm.epsilon);
  return kerf_nn_with_rows(b, KERF_OP_MULTIPLY, x, kerf_build_unary(b, KERF_OP_RSQRT, variance));
}

const kerf_op_def kerf_layer_ops[] = {
    {.code = KERF_OP_SOFTMAX,
     .name = "softmax",
     .operand_count = 1,
     .infer = row_wise_shape,
     .factors = row_wise_factors,
     .reference = kerf_decomposed_reference,
     .decompose = decompose_softmax},
    {.code = KERF_OP_NORM,
     .name = "norm",
     .attrs = KERF_ATTRS(KERF_ATTR("centers", BOOL, norm.centers),
                         KERF_ATTR("epsilon", DOUBLE, norm.epsilon)),
     .operand_count = 1,
     .infer = row_wise_shape,
     .factors = row_wise_factors,
     .reference = kerf_decomposed_reference,
     .decompose = decompose_norm},
};
