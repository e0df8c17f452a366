// Elementwise ops, and the regions that are made of them, as text.
#ifndef KERF_BACKENDS_GPU_PRINT_ELEMENT_H
#define KERF_BACKENDS_GPU_PRINT_ELEMENT_H

#include "graph/graph.h"
#include "kernels/gpu/scalar.h"

// As kerf_apply_element: a float is not yet rounded to a 16-bit type. `dtype` is the first
// operand's, and `operands` are the names of three variables, of which the spare may be NULL.
const char *kerf_gpu_print_element(kerf_gpu_printer *p, kerf_opcode code, const kerf_attrs *attrs,
                                   kerf_dtype dtype, const char *const *operands);

// Whether every value in the region is one element, and every op has a form.
bool kerf_gpu_can_print_region(const kerf_block *region);
// Statements that run the region on `args`, and then assign to each of `results`.
const char *kerf_gpu_print_region(kerf_gpu_printer *p, const kerf_block *region,
                                  const char *const *args, const char *const *results);

#endif
