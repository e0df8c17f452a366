#include "compiler/select/arithmetic.h"

bool kerf_only_moves(const kerf_op *op) {
  return op->code == KERF_OP_RESHAPE || op->code == KERF_OP_TRANSPOSE ||
         op->code == KERF_OP_BROADCAST || op->code == KERF_OP_SLICE || op->code == KERF_OP_REVERSE;
}

kerf_dtype kerf_origin_of(const kerf_value *value) {
  while (value->op && kerf_only_moves(value->op)) value = value->op->operands[0];
  const kerf_op *op = value->op;
  if (op && op->code == KERF_OP_CONVERT) return op->operands[0]->type.dtype;
  if (!op || op->code != KERF_OP_CONCATENATE) return KERF_F32;
  kerf_dtype shared = kerf_origin_of(op->operands[0]);
  for (int i = 1; i < op->operand_count && shared != KERF_F32; i++)
    if (kerf_origin_of(op->operands[i]) != shared) return KERF_F32;
  return shared;
}

// A batch of products of two activations is attention, which gains more from staying fused.
static bool is_layer(const kerf_selector *s, const kerf_op *op) {
  const kerf_value *right = op->operands[1];
  if (op->code == KERF_OP_CONVOLUTION || s->fixed[right->id]) return true;
  kerf_shape batch = right->type.shape;
  batch.rank -= 2;
  for (int d = 0; d < batch.rank; d++)
    if (kerf_view_of(s, right)->strides[d] != 0) return false;
  return batch.rank == 0 || kerf_shape_count(&batch) > 1;  // It may be broadcast over the batch.
}

kerf_arithmetic kerf_choose_arithmetic(const kerf_selector *s, const kerf_op *op, int64_t depth) {
  const kerf_value *left = op->operands[0], *right = op->operands[1];
  if (left->type.dtype == KERF_I8) return KERF_EXACT_I8;
  if (s->gpu) return KERF_F32_BY_F32;
  bool fits = s->precision != KERF_SCALED_I8 || depth <= KERF_DEEPEST_SCALED_I8;
  bool is_precise =
      op->code == KERF_OP_DOT ? op->attrs->dot.is_precise : op->attrs->convolution.is_precise;
  if (s->precision && fits && !is_precise && is_layer(s, op)) return s->precision;
  if (!s->fixed[right->id]) return KERF_F32_BY_F32;
  switch (kerf_origin_of(right)) {
    case KERF_F16: return KERF_F32_BY_F16;
    case KERF_BF16: return kerf_origin_of(left) == KERF_BF16 ? KERF_BF16_BY_BF16 : KERF_F32_BY_BF16;
    default: return KERF_F32_BY_F32;
  }
}
