// Elementwise ops that mix element types or precisions: compare, select and the conversions.
#include <math.h>
#include <string.h>

#include "graph/ops/common/elementwise.h"

static kerf_status compare_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_DEMAND(op, (unsigned)op->attrs->compare.direction <= KERF_GE, "unknown direction");
  KERF_TRY(kerf_demand_type(op, "the second operand", kerf_operand_type(op, 1),
                            kerf_operand_type(op, 0)));
  return kerf_infer_one(out, &(kerf_type){KERF_BOOL, *kerf_operand_shape(op, 0)});
}

// An unsigned number that sorts as the element does; a float in IEEE 754's total order.
static uint64_t order_key(kerf_dtype dtype, kerf_scalar x) {
  const uint64_t sign = UINT64_C(1) << 63;
  if (kerf_dtype_is_float(dtype)) return x.u & sign ? ~x.u : x.u | sign;
  return kerf_dtype_is_signed(dtype) ? x.u ^ sign : x.u;
}

static kerf_scalar compare(const kerf_attrs *attrs, kerf_dtype dtype, const kerf_scalar *operands) {
  kerf_direction direction = attrs->compare.direction;
  uint64_t x = order_key(dtype, operands[0]), y = order_key(dtype, operands[1]);
  if (kerf_dtype_is_float(dtype) && !attrs->compare.total_order) {
    if (isunordered(operands[0].f, operands[1].f)) return (kerf_scalar){.u = direction == KERF_NE};
    if (operands[0].f == operands[1].f) y = x;  // The two zeros.
  }
  const bool holds[] = {[KERF_EQ] = x == y, [KERF_NE] = x != y,  [KERF_LT] = (x < y),
                        [KERF_LE] = x <= y, [KERF_GT] = (x > y), [KERF_GE] = x >= y};
  return (kerf_scalar){.u = holds[direction]};
}

static kerf_status select_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *type = kerf_operand_type(op, 1);
  KERF_TRY(kerf_demand_type(op, "the third operand", kerf_operand_type(op, 2), type));
  KERF_TRY(kerf_demand_type(op, "the condition", kerf_operand_type(op, 0),
                            &(kerf_type){KERF_BOOL, type->shape}));
  return kerf_infer_one(out, type);
}

static kerf_scalar select_element(KERF_UNUSED const kerf_attrs *attrs, KERF_UNUSED kerf_dtype dtype,
                                  const kerf_scalar *operands) {
  return operands[operands[0].u ? 1 : 2];
}

// Moves bytes, so that a NaN keeps its payload.
static kerf_status select_reference(KERF_UNUSED kerf_eval *eval, KERF_UNUSED const kerf_op *op,
                                    const kerf_tensor *operands, const kerf_tensor *results) {
  const uint8_t *condition = operands[0].data;
  size_t size = kerf_dtype_size(results->type.dtype);
  size_t count = (size_t)kerf_shape_count(&results->type.shape);
  for (size_t i = 0; i < count; i++) {
    const char *chosen = operands[condition[i] ? 1 : 2].data;
    memcpy((char *)results->data + i * size, chosen + i * size, size);
  }
  return NULL;
}

static kerf_status convert_shape(const kerf_op *op, kerf_inferred *out) {
  kerf_type type = {op->attrs->type.dtype, *kerf_operand_shape(op, 0)};
  return kerf_infer_declared(op, out, &type);
}

static kerf_scalar convert(const kerf_attrs *attrs, kerf_dtype dtype, const kerf_scalar *operands) {
  return kerf_scalar_convert(dtype, operands[0], attrs->type.dtype);
}

static kerf_status reduce_precision_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(kerf_demand_float_operands(op));
  KERF_DEMAND(op, op->attrs->precision.exponent_bits >= 1, "needs at least one exponent bit");
  KERF_DEMAND(op, op->attrs->precision.mantissa_bits >= 0, "the mantissa's bits are negative");
  return kerf_infer_one(out, kerf_operand_type(op, 0));
}

static kerf_scalar reduce_precision(const kerf_attrs *attrs, kerf_dtype dtype,
                                    const kerf_scalar *operands) {
  const kerf_dtype_info *info = &kerf_dtypes[dtype];
  if (isnan(operands[0].f))  // Without a mantissa, a NaN's bits are those of infinity.
    return attrs->precision.mantissa_bits > 0 ? operands[0] : (kerf_scalar){.f = INFINITY};
  uint64_t bits = kerf_scalar_to_bits(dtype, operands[0]);
  int64_t dropped = info->mantissa_bits - attrs->precision.mantissa_bits;
  if (dropped > 0) {  // To nearest, with ties to even. A carry moves on into the exponent.
    uint64_t last = UINT64_C(1) << dropped;
    bits = (bits + last / 2 - 1 + ((bits & last) != 0)) & ~(last - 1);
  }
  kerf_scalar x = kerf_scalar_from_bits(dtype, bits);
  if (attrs->precision.exponent_bits < info->exponent_bits) {  // The narrow type has no subnormals.
    int max_exponent = (1 << (attrs->precision.exponent_bits - 1)) - 1;
    if (fabs(x.f) >= ldexp(2, max_exponent))
      x.f = copysign(INFINITY, x.f);
    else if (fabs(x.f) < ldexp(2, -max_exponent))
      x.f = copysign(0, x.f);
  }
  return x;
}

const kerf_op_def kerf_mixed_ops[] = {
    {KERF_ELEMENTWISE_ROW(COMPARE, "compare", 2, compare_shape),
     .attrs = KERF_ATTRS(KERF_ATTR("direction", ENUM, compare.direction),
                         KERF_ATTR("total_order", BOOL, compare.total_order)),
     .element = {.general = compare}},
    {.code = KERF_OP_SELECT,
     .name = "select",
     .traits = KERF_ELEMENTWISE,
     .operand_count = 3,
     .infer = select_shape,
     .factors = kerf_pointwise_factors,
     .reference = select_reference,
     .element = {.general = select_element, .gradients = {"", "x ? g : 0", "x ? 0 : g"}}},
    {KERF_ELEMENTWISE_ROW(CONVERT, "convert", 1, convert_shape),
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR), .element = {.general = convert, .gradients = {"g"}}},
    {KERF_ELEMENTWISE_ROW(REDUCE_PRECISION, "reduce_precision", 1, reduce_precision_shape),
     .attrs = KERF_ATTRS(KERF_ATTR("exponent_bits", INT, precision.exponent_bits),
                         KERF_ATTR("mantissa_bits", INT, precision.mantissa_bits)),
     .element = {.general = reduce_precision, .gradients = {"g"}}},
};
