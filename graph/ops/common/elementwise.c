#include "graph/ops/common/elementwise.h"

static kerf_status demand_one_type(const kerf_op *op) {
  for (int i = 1; i < op->operand_count; i++)
    KERF_DEMAND(op, kerf_type_equal(kerf_operand_type(op, 0), kerf_operand_type(op, i)),
                "the operands differ in type: %s and %s", KERF_TYPE_TEXT(kerf_operand_type(op, 0)),
                KERF_TYPE_TEXT(kerf_operand_type(op, i)));
  return NULL;
}

static bool takes_dtype(const kerf_element_def *element, kerf_dtype dtype) {
  if (kerf_dtype_is_float(dtype)) return element->unary || element->binary;
  return (dtype == KERF_BOOL ? element->boolean : element->integer) != NULL;
}

kerf_status kerf_elementwise_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *type = kerf_operand_type(op, 0);
  KERF_TRY(demand_one_type(op));
  KERF_DEMAND(op, takes_dtype(&kerf_op_def_of(op->code)->element, type->dtype),
              "does not apply to %s", kerf_dtype_name(type->dtype));
  return kerf_infer_one(out, type);
}

kerf_status kerf_demand_float_operands(const kerf_op *op) {
  kerf_dtype dtype = kerf_operand_type(op, 0)->dtype;
  KERF_DEMAND(op, kerf_dtype_is_float(dtype), "does not apply to %s", kerf_dtype_name(dtype));
  return demand_one_type(op);
}

kerf_scalar kerf_apply_element(const kerf_op_def *def, const kerf_attrs *attrs, kerf_dtype dtype,
                               const kerf_scalar *operands) {
  const kerf_element_def *element = &def->element;
  kerf_scalar x = operands[0], y = operands[1];
  if (element->general) return element->general(attrs, dtype, operands);
  if (kerf_dtype_is_float(dtype))
    return (kerf_scalar){.f = element->unary ? element->unary(x.f) : element->binary(x.f, y.f)};
  return (kerf_scalar){
      .u = (dtype == KERF_BOOL ? element->boolean : element->integer)(dtype, x.u, y.u)};
}

kerf_scalar kerf_apply_binary(kerf_opcode code, kerf_dtype dtype, kerf_scalar x, kerf_scalar y) {
  return kerf_apply_element(kerf_op_def_of(code), NULL, dtype, (kerf_scalar[]){x, y});
}

kerf_status kerf_elementwise_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                       const kerf_tensor *operands, const kerf_tensor *results) {
  const kerf_op_def *def = kerf_op_def_of(op->code);
  int64_t count = kerf_shape_count(&results->type.shape);
  kerf_scalar elements[KERF_MAX_ELEMENTWISE_OPERANDS] = {0};
  for (int64_t i = 0; i < count; i++) {
    for (int k = 0; k < op->operand_count; k++)
      elements[k] = kerf_load(operands[k].type.dtype, operands[k].data, i);
    kerf_store(results->type.dtype, results->data, i,
               kerf_apply_element(def, op->attrs, operands[0].type.dtype, elements));
  }
  return NULL;
}

kerf_dtype kerf_unsigned_dtype(kerf_dtype dtype) {
  static const kerf_dtype by_size[] = {
      [1] = KERF_U8, [2] = KERF_U16, [4] = KERF_U32, [8] = KERF_U64};
  return by_size[kerf_dtypes[dtype].size];
}

static kerf_scalar reinterpret(kerf_dtype from, kerf_scalar value, kerf_dtype to) {
  unsigned char bytes[sizeof value] = {0};
  kerf_store(from, bytes, 0, value);
  return kerf_load(to, bytes, 0);
}

kerf_scalar kerf_scalar_round(kerf_dtype dtype, kerf_scalar value) {
  return reinterpret(dtype, value, dtype);
}

uint64_t kerf_scalar_to_bits(kerf_dtype dtype, kerf_scalar value) {
  return reinterpret(dtype, value, kerf_unsigned_dtype(dtype)).u;
}

kerf_scalar kerf_scalar_from_bits(kerf_dtype dtype, uint64_t bits) {
  return reinterpret(kerf_unsigned_dtype(dtype), (kerf_scalar){.u = bits}, dtype);
}
