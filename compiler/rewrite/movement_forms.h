// The forms in which the kernels take ops that only move elements.
#ifndef KERF_COMPILER_REWRITE_MOVEMENT_FORMS_H
#define KERF_COMPILER_REWRITE_MOVEMENT_FORMS_H

#include "graph/passes/rewrite.h"

// Returns the op's result in a better form, or NULL. An iota counts along one line, and is
// broadcast. A pad that crops slices first. A broadcast that would cut rows short is done in two
// stages. A scatter that subtracts adds the negated updates.
kerf_value *kerf_legalize_movement(kerf_rewriter *r, const kerf_op *op);

// If `value` shows one entry along the first dimension of a fixed tensor, as a loop over stacked
// layers takes its weights, returns that dynamic slice. Else NULL.
const kerf_op *kerf_stack_of(const kerf_value *value, const bool *fixed);
// Converts `x`. If it `is_stacked` so, converts the whole stack, which is then done only once.
kerf_value *kerf_convert_before_slicing(kerf_builder *b, kerf_value *x, kerf_dtype dtype,
                                        bool is_stacked);

#endif
