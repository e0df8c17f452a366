// The layer ops softmax, norm, scan and fft, and what all layer ops share.
#include "graph/nn/folds.h"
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

static kerf_status scan_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *type = kerf_operand_type(op, 0);
  KERF_TRY(kerf_demand_combiner(op, op->attrs->scan.combiner, type->dtype));
  KERF_TRY(kerf_demand_dim(op, "the dimension", op->attrs->scan.dim, type->shape.rank));
  return kerf_infer_one(out, type);
}

static void scan_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < kerf_operand_shape(op, 0)->rank; d++)
    if (d != op->attrs->scan.dim) kerf_rule_share_dim(rule, op, 1, d);
}

// As in the other reductions, the running value is not rounded.
static kerf_status scan_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                  const kerf_tensor *operands, const kerf_tensor *results) {
  const kerf_shape *shape = &operands->type.shape;
  kerf_dtype dtype = operands->type.dtype;
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(shape, strides);
  int64_t size = shape->dims[op->attrs->scan.dim], inner = strides[op->attrs->scan.dim];
  for (int64_t line = 0; line < kerf_shape_count(shape) / size; line++) {
    kerf_scalar total = {0};
    for (int64_t i = 0; i < size; i++) {
      int64_t along = op->attrs->scan.reverse ? size - 1 - i : i;
      int64_t at = (line / inner * size + along) * inner + line % inner;
      kerf_scalar x = kerf_load(dtype, operands->data, at);
      total = i ? kerf_apply_binary(op->attrs->scan.combiner, dtype, total, x) : x;
      kerf_store(dtype, results->data, at, total);
    }
  }
  return NULL;
}

static kerf_value *decompose_scan(kerf_builder *b, const kerf_attrs *attrs,
                                  kerf_value *const *operands) {
  kerf_folder fold = {b, .combiner = attrs->scan.combiner, .count = 1};
  kerf_tuple x = {{kerf_nn_widen(b, operands[0])}};
  x = kerf_fold_scan(&fold, x, (int)attrs->scan.dim, attrs->scan.reverse);
  return kerf_build_convert(b, x.at[0], operands[0]->type.dtype);
}

static kerf_status fft_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_shape *shape = kerf_operand_shape(op, 0);
  KERF_DEMAND(op, shape->rank > 1 && shape->dims[0] == 2,
              "needs real and imaginary parts, and a dimension to work along");
  return row_wise_shape(op, out);
}

static void fft_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 1; d < kerf_operand_shape(op, 0)->rank - 1; d++) kerf_rule_share_dim(rule, op, 1, d);
}

const kerf_op_def kerf_layer_ops[] = {
    {.code = KERF_OP_SOFTMAX,
     .name = "softmax",
     .operand_count = 1,
     .infer = row_wise_shape,
     .factors = row_wise_factors,
     .reference = kerf_decomposed_reference,
     .decompose = decompose_softmax,
     .gradient = kerf_softmax_gradient},
    {.code = KERF_OP_NORM,
     .name = "norm",
     .attrs = KERF_ATTRS(KERF_ATTR("centers", BOOL, norm.centers),
                         KERF_ATTR("epsilon", DOUBLE, norm.epsilon)),
     .operand_count = 1,
     .infer = row_wise_shape,
     .factors = row_wise_factors,
     .reference = kerf_decomposed_reference,
     .decompose = decompose_norm,
     .gradient = kerf_norm_gradient},
    {.code = KERF_OP_SCAN,
     .name = "scan",
     .attrs = KERF_ATTRS(KERF_ATTR("combiner", OPCODE, scan.combiner),
                         KERF_ATTR("dim", INT, scan.dim), KERF_ATTR("reverse", BOOL, scan.reverse)),
     .operand_count = 1,
     .infer = scan_shape,
     .factors = scan_factors,
     .reference = scan_reference,
     .decompose = decompose_scan,
     .gradient = kerf_scan_gradient},
    {.code = KERF_OP_FFT,
     .name = "fft",
     .operand_count = 1,
     .infer = fft_shape,
     .factors = fft_factors,
     .reference = kerf_decomposed_reference,
     .decompose = kerf_decompose_fft,
     .gradient = kerf_decomposed_gradient},
};
