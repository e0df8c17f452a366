// Chooses each product's arithmetic, from the precision that was asked for and the model's types.
#ifndef KERF_COMPILER_SELECT_ARITHMETIC_H
#define KERF_COMPILER_SELECT_ARITHMETIC_H

#include "compiler/select/selector.h"

// `op` is a plain matmul or a convolution, of f32 or of i8. Each of its sums has `depth` terms.
kerf_arithmetic kerf_choose_arithmetic(const kerf_selector *s, const kerf_op *op, int64_t depth);

bool kerf_only_moves(const kerf_op *op);
// The type that an f32 value was widened from, which holds it exactly; else f32.
kerf_dtype kerf_origin_of(const kerf_value *value);

#endif
