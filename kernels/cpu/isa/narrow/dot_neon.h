// AArch64, with or without the dot products of Armv8.2 and the matrix products of Armv8.6. forms.h
// says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_NARROW_DOT_NEON_H
#define KERF_KERNELS_CPU_ISA_NARROW_DOT_NEON_H

enum { LEFT_OFFSET = 0 };

INLINE vi32 vi_larger(vi32 a, vi32 b) { return (vi32)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }

INLINE vu32 vi_narrow(const vi32 x[4]) {
  int16x8_t low = vqmovn_high_s32(vqmovn_s32((int32x4_t)x[0]), (int32x4_t)x[1]);
  int16x8_t high = vqmovn_high_s32(vqmovn_s32((int32x4_t)x[2]), (int32x4_t)x[3]);
  return (vu32)vqmovn_high_s16(vqmovn_s16(low), high);
}

INLINE vu32 vi_narrow_to_shorts(vi32 a, vi32 b) {
  return (vu32)vuzp1q_s16((int16x8_t)a, (int16x8_t)b);
}

INLINE vu32 vi_dot_shorts(vu32 sum, vu32 a, vu32 b) {
  int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  return sum + (vu32)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

#ifdef KERF_DOT_SQUARES
// `sum` is a 2 x 2 matrix. Each half of `a` is a row, and each half of `b` a column.
INLINE vu32 add_square_products(bool of_bytes, vu32 sum, vu32 a, vu32 b) {
  if (of_bytes) return (vu32)vmmlaq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b);
  return (vu32)vbfmmlaq_f32((float32x4_t)sum, (bfloat16x8_t)a, (bfloat16x8_t)b);
}
#endif

INLINE vu32 vi_dot_bytes(vu32 sum, vu32 a, vu32 b) {
#ifdef KERF_DOT_BYTES
  return (vu32)vdotq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b);
#else
  int32x4_t even = vpadalq_s16((int32x4_t)sum, (int16x8_t)(even_bytes(a) * even_bytes(b)));
  return (vu32)vpadalq_s16(even, (int16x8_t)(odd_bytes(a) * odd_bytes(b)));
#endif
}

#endif
