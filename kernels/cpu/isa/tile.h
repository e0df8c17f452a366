// A tile of sums that stays in registers, for the microkernels.
#ifndef KERF_KERNELS_CPU_ISA_TILE_H
#define KERF_KERNELS_CPU_ISA_TILE_H

#include "kernels/cpu/isa/vec.h"

// `rows` and `vectors` are constants once all is inlined, and then the sums are registers.
typedef struct tile {
  int rows, vectors;
  vf32 (*sums)[TILE_VECTORS];
  bool wide;  // The sums are the bits of f64.
} tile;

#define FOR_EACH_SUM(t, i, j) \
  UNROLL for (int64_t i = 0; i < (t).rows; i++) UNROLL for (int64_t j = 0; j < (t).vectors; j++)

// Left to choose among x86's three forms of FMA, GCC 12 moves the sums about and spills two.
INLINE vf32 add_product(vf32 sum, vf32 a, vf32 b) {
#if defined(__FMA__) && !defined(__clang__)
  __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return vf_multiply_add(a, b, sum);
#endif
}

INLINE vf32 add_wide_product(vf32 sum, const float *a, vf32 b) {
  double factor;
  memcpy(&factor, a, sizeof factor);
#if defined(__FMA__) && !defined(__clang__)
  __asm__("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(vd_splat(factor)), "v"(b));
  return sum;
#else
  return (vf32)vd_multiply_add(vd_splat(factor), (vf64)b, (vf64)sum);
#endif
}

#endif
