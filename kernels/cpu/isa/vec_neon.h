// AArch64's Advanced SIMD. vec.h says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_VEC_NEON_H
#define KERF_KERNELS_CPU_ISA_VEC_NEON_H

#include <arm_neon.h>

// 24 sums, 4 vectors of the panel and a broadcast take 29 of the 32 registers.
enum { LANES = 4, TILE_ROWS = 6, TILE_VECTORS = 4 };
typedef float32x4_t vf32;

INLINE vf32 vf_splat(float x) { return vdupq_n_f32(x); }
INLINE vf32 vf_fma(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
INLINE vf32 vf_multiply_add(vf32 a, vf32 b, vf32 c) { return vf_fma(a, b, c); }
INLINE vf32 vf_at_least(vf32 x, vf32 limit) { return vmaxq_f32(x, limit); }
INLINE vf32 vf_at_most(vf32 x, vf32 limit) { return vminq_f32(x, limit); }
INLINE vf32 vf_sqrt(vf32 x) { return vsqrtq_f32(x); }
INLINE vf32 vf_floor(vf32 x) { return vrndmq_f32(x); }
INLINE vf32 vf_round_even(vf32 x) { return vrndnq_f32(x); }

#include "kernels/cpu/isa/vec_quad.h"

INLINE vf32 vf_from_f16(const void *from) {
  return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}
INLINE void vf_to_f16(void *to, vf32 x) { vst1_u8(to, vreinterpret_u8_f16(vcvt_f16_f32(x))); }

typedef float64x2_t vf64;

INLINE vf64 vd_splat(double x) { return vdupq_n_f64(x); }
INLINE vf64 vd_multiply_add(vf64 a, vf64 b, vf64 c) { return vfmaq_f64(c, a, b); }
INLINE vf64 vd_sqrt(vf64 x) { return vsqrtq_f64(x); }
INLINE vf64 vd_floor(vf64 x) { return vrndmq_f64(x); }
INLINE vf64 vd_round_even(vf64 x) { return vrndnq_f64(x); }

#endif
