// Elementwise ops as text. Vector programs and the regions of ops are both printed with this.
#ifndef KERF_KERNELS_GPU_ELEMENT_H
#define KERF_KERNELS_GPU_ELEMENT_H

#include "kernels/gpu/scalar.h"

// As kerf_apply_element: a float is not yet rounded to a 16-bit type. `dtype` is the first
// operand's, and `operands` are the names of three variables, of which the spare may be NULL.
const char *kerf_gpu_print_element(kerf_gpu_printer *p, kerf_opcode code, const kerf_attrs *attrs,
                                   kerf_dtype dtype, const char *const *operands);
// Whether the op's text computes in f64 even on other types.
bool kerf_gpu_computes_in_f64(kerf_opcode code);

// A combiner's result for two values, and the value that changes nothing.
const char *kerf_gpu_combined(kerf_gpu_printer *p, kerf_opcode combiner, kerf_dtype dtype,
                              const char *x, const char *y);
const char *kerf_gpu_identity(kerf_gpu_printer *p, kerf_opcode combiner, kerf_dtype dtype);

#endif
