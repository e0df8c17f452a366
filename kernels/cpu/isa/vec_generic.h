// Any CPU, through the compiler's own vectors. vec.h says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_VEC_GENERIC_H
#define KERF_KERNELS_CPU_ISA_VEC_GENERIC_H

// Fits the 16 registers of SSE2.
enum { LANES = 4, TILE_ROWS = 6, TILE_VECTORS = 2 };
typedef float vf32 __attribute__((vector_size(16)));

// The vector of `expression`, for each lane i.
#define RETURN_EACH_LANE(expression)                        \
  vf32 result = {0};                                        \
  for (int i = 0; i < LANES; i++) result[i] = (expression); \
  return result

INLINE vf32 vf_splat(float x) { return (vf32){x, x, x, x}; }
// The product is exact in a double, so this errs only where rounding the sum twice does.
INLINE vf32 vf_fma(vf32 a, vf32 b, vf32 c) {
  typedef double wide __attribute__((vector_size(32)));
  wide product = __builtin_convertvector(a, wide) * __builtin_convertvector(b, wide);
  return __builtin_convertvector(product + __builtin_convertvector(c, wide), vf32);
}
INLINE vf32 vf_multiply_add(vf32 a, vf32 b, vf32 c) { return a * b + c; }
INLINE vf32 vf_at_least(vf32 x, vf32 limit) { RETURN_EACH_LANE(limit[i] > x[i] ? limit[i] : x[i]); }
INLINE vf32 vf_at_most(vf32 x, vf32 limit) { RETURN_EACH_LANE(limit[i] < x[i] ? limit[i] : x[i]); }
INLINE vf32 vf_sqrt(vf32 x) { RETURN_EACH_LANE(sqrtf(x[i])); }
INLINE vf32 vf_floor(vf32 x) { RETURN_EACH_LANE(floorf(x[i])); }
INLINE vf32 vf_round_even(vf32 x) { RETURN_EACH_LANE(rintf(x[i])); }

#include "kernels/cpu/isa/vec_quad.h"

INLINE vf32 vf_from_f16(const void *from) {
  uint16_t bits[LANES];
  memcpy(bits, from, sizeof bits);
  RETURN_EACH_LANE(kerf_f16_to_float(bits[i]));
}
INLINE void vf_to_f16(void *to, vf32 x) {
  uint16_t bits[LANES];
  for (int i = 0; i < LANES; i++) bits[i] = kerf_f16_from_double(x[i]);
  memcpy(to, bits, sizeof bits);
}

typedef double vf64 __attribute__((vector_size(16)));

INLINE vf64 vd_splat(double x) { return (vf64){x, x}; }
INLINE vf64 vd_multiply_add(vf64 a, vf64 b, vf64 c) { return a * b + c; }
INLINE vf64 vd_sqrt(vf64 x) { return (vf64){sqrt(x[0]), sqrt(x[1])}; }
INLINE vf64 vd_floor(vf64 x) { return (vf64){floor(x[0]), floor(x[1])}; }
INLINE vf64 vd_round_even(vf64 x) { return (vf64){rint(x[0]), rint(x[1])}; }

#endif
