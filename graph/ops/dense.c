// The op dense. Only a back end makes it, after the graph has been split and differentiated.
#include "graph/nn/nn.h"
#include "graph/ops/common/family.h"

static kerf_status dense_shape(const kerf_op *op, kerf_inferred *out) {
  int count = 2 + op->attrs->dense.has_bias;
  KERF_DEMAND(op, op->operand_count == count, "takes %d operands", count);
  const kerf_type *x = kerf_operand_type(op, 0), *weight = kerf_operand_type(op, 1);
  KERF_DEMAND(op, x->shape.rank == 2 && weight->shape.rank == 2, "takes two matrices");
  KERF_DEMAND(op, x->dtype == KERF_F16 || x->dtype == KERF_BF16, "takes f16 or bf16");
  KERF_DEMAND(op, (unsigned)op->attrs->dense.activation <= KERF_TANH_GELU,
              "has an unknown activation");
  int64_t columns = weight->shape.dims[1];
  KERF_TRY(kerf_demand_type(op, "the weight", weight,
                            &(kerf_type){x->dtype, KERF_SHAPE(x->shape.dims[1], columns)}));
  if (op->attrs->dense.has_bias)
    KERF_TRY(kerf_demand_type(op, "the bias", kerf_operand_type(op, 2),
                              &(kerf_type){x->dtype, KERF_SHAPE(columns)}));
  return kerf_infer_one(out, &(kerf_type){x->dtype, KERF_SHAPE(x->shape.dims[0], columns)});
}

static kerf_value *decompose_dense(kerf_builder *b, const kerf_attrs *attrs,
                                   kerf_value *const *operands) {
  kerf_value *y = kerf_build_dot(b, kerf_nn_widen(b, operands[0]), kerf_nn_widen(b, operands[1]),
                                 (kerf_list){0}, (kerf_list){0}, KERF_LIST(1), KERF_LIST(0));
  if (attrs->dense.has_bias) y = kerf_nn_binary(b, KERF_OP_ADD, y, kerf_nn_widen(b, operands[2]));
  if (attrs->dense.activation == KERF_RELU) y = kerf_nn_relu(b, y);
  if (attrs->dense.activation == KERF_TANH_GELU) y = kerf_nn_gelu_tanh(b, y);
  return kerf_build_convert(b, y, operands[0]->type.dtype);
}

const kerf_op_def kerf_dense_ops[] = {
    {.code = KERF_OP_DENSE,
     .name = "dense",
     .traits = KERF_OF_BACK_END,
     .attrs = KERF_ATTRS(KERF_ATTR("has_bias", BOOL, dense.has_bias),
                         KERF_ATTR("activation", ENUM, dense.activation)),
     .operand_count = KERF_ANY_COUNT,
     .infer = dense_shape,
     .reference = kerf_decomposed_reference,
     .decompose = decompose_dense},
};
