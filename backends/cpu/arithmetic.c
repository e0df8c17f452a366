#include "backends/cpu/claims.h"
#include "graph/passes/analysis.h"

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
  if (left->type.dtype == KERF_F64) return KERF_F64_BY_F64;
  kerf_arithmetic precision = s->target->precision;
  if (precision == KERF_F16_BY_F16) precision = KERF_F32_BY_F32;
  bool fits = !kerf_is_scaled(precision) || depth <= KERF_DEEPEST_SCALED;
  bool is_precise =
      op->code == KERF_OP_DOT ? op->attrs->dot.is_precise : op->attrs->convolution.is_precise;
  if (precision != KERF_F32_BY_F32 && fits && !is_precise && is_layer(s, op)) return precision;
  if (!s->fixed[right->id] && (op->code != KERF_OP_DOT || !kerf_cpu_stack_of(s, right)))
    return KERF_F32_BY_F32;
  switch (kerf_widened_from(right)) {
    case KERF_F16: return KERF_F32_BY_F16;
    case KERF_BF16:
      return kerf_widened_from(left) == KERF_BF16 ? KERF_BF16_BY_BF16 : KERF_F32_BY_BF16;
    default: return KERF_F32_BY_F32;
  }
}
