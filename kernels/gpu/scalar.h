// Elements in a kernel: their types, loads, stores and conversions.
//
// A value is held in a type of 32 or 64 bits: a 16-bit float as the float that equals it, a narrow
// integer extended, and a bool as 0 or 1. An expression that is passed in may be printed twice.
#ifndef KERF_KERNELS_GPU_SCALAR_H
#define KERF_KERNELS_GPU_SCALAR_H

#include "kernels/gpu/printer.h"

const char *kerf_gpu_type(kerf_dtype dtype);         // Of a value.
const char *kerf_gpu_stored_type(kerf_dtype dtype);  // Of an element in memory.
static inline size_t kerf_gpu_value_size(kerf_dtype dtype) {
  return kerf_dtype_size(dtype) == 8 ? 8 : 4;
}
// The unsigned type of this many bytes, in which elements are moved unchanged.
kerf_dtype kerf_gpu_bits_dtype(size_t size);

const char *kerf_gpu_load(kerf_gpu_printer *p, int buffer, const char *index);
const char *kerf_gpu_load_as(kerf_gpu_printer *p, kerf_dtype dtype, int buffer, const char *index);
// An integer as an `ix`, clamped to low..high.
const char *kerf_gpu_load_index(kerf_gpu_printer *p, int buffer, const char *index, int64_t low,
                                int64_t high);
// A statement. It rounds a float and wraps an integer.
const char *kerf_gpu_store(kerf_gpu_printer *p, int buffer, const char *index, const char *value);

// `value` as a tensor of `dtype` would hold it: rounded or wrapped, or as its unsigned bits.
const char *kerf_gpu_round(kerf_gpu_printer *p, kerf_dtype dtype, const char *value);
const char *kerf_gpu_to_bits(kerf_gpu_printer *p, kerf_dtype dtype, const char *value);
const char *kerf_gpu_from_bits(kerf_gpu_printer *p, kerf_dtype dtype, const char *bits);
// As kerf_scalar_convert, and rounded.
const char *kerf_gpu_convert(kerf_gpu_printer *p, kerf_dtype from, const char *value,
                             kerf_dtype to);
const char *kerf_gpu_literal(kerf_gpu_printer *p, kerf_dtype dtype, kerf_scalar value);

#endif
