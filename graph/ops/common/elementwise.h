// What the elementwise ops share: one shape rule, one loop, and the bits of an element.
#ifndef KERF_GRAPH_OPS_COMMON_ELEMENTWISE_H
#define KERF_GRAPH_OPS_COMMON_ELEMENTWISE_H

#include "graph/ops/common/family.h"

enum { KERF_MAX_ELEMENTWISE_OPERANDS = 3 };

// The operands and the result have one type, for which the row has a function.
kerf_status kerf_elementwise_shape(const kerf_op *op, kerf_inferred *out);
// The operands have one type, which is a float.
kerf_status kerf_demand_float_operands(const kerf_op *op);
kerf_status kerf_elementwise_reference(kerf_eval *eval, const kerf_op *op,
                                       const kerf_tensor *operands, const kerf_tensor *results);

// The fields that every elementwise row has.
#define KERF_ELEMENTWISE_ROW(opcode, op_name, operands, shape_rule)                      \
  .code = KERF_OP_##opcode, .name = (op_name), .traits = KERF_ELEMENTWISE,               \
  .operand_count = (operands), .infer = (shape_rule), .factors = kerf_pointwise_factors, \
  .reference = kerf_elementwise_reference

// One element of the result, not yet rounded. `dtype` is the first operand's, and `operands` has
// at least two entries.
kerf_scalar kerf_apply_element(const kerf_op_def *def, const kerf_attrs *attrs, kerf_dtype dtype,
                               const kerf_scalar *operands);

static inline int kerf_dtype_bits(kerf_dtype dtype) { return 8 * kerf_dtypes[dtype].size; }
static inline bool kerf_dtype_is_signed(kerf_dtype dtype) {
  return kerf_dtypes[dtype].kind == KERF_KIND_SIGNED;
}
kerf_dtype kerf_unsigned_dtype(kerf_dtype dtype);  // Of the same size.

// `value` as a tensor of `dtype` would hold it: rounded or wrapped, or as its zero-extended bits.
kerf_scalar kerf_scalar_round(kerf_dtype dtype, kerf_scalar value);
uint64_t kerf_scalar_to_bits(kerf_dtype dtype, kerf_scalar value);
kerf_scalar kerf_scalar_from_bits(kerf_dtype dtype, uint64_t bits);

#endif
