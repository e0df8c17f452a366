// AVX2, with or without AVX-VNNI. forms.h says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_NARROW_DOT_AVX2_H
#define KERF_KERNELS_CPU_ISA_NARROW_DOT_AVX2_H

enum { LEFT_OFFSET = 128 };

INLINE vi32 vi_larger(vi32 a, vi32 b) { return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b); }

// The packing instructions keep to their halves of a register.
INLINE vu32 vi_narrow(const vi32 x[4]) {
  __m256i mixed = _mm256_packs_epi16(_mm256_packs_epi32((__m256i)x[0], (__m256i)x[1]),
                                     _mm256_packs_epi32((__m256i)x[2], (__m256i)x[3]));
  return (vu32)_mm256_permutevar8x32_epi32(mixed, (__m256i)(vi32){0, 4, 1, 5, 2, 6, 3, 7});
}

INLINE vu32 vi_narrow_to_shorts(vi32 a, vi32 b) {
  __m256i mixed = _mm256_packs_epi32((__m256i)a, (__m256i)b);
  return (vu32)_mm256_permute4x64_epi64(mixed, 0xd8);
}

#ifdef KERF_DOT_BYTES
INLINE vu32 vi_dot_shorts(vu32 sum, vu32 a, vu32 b) {
  return (vu32)_mm256_dpwssd_avx_epi32((__m256i)sum, (__m256i)a, (__m256i)b);
}
INLINE vu32 vi_dot_bytes(vu32 sum, vu32 a, vu32 b) {
  return (vu32)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)a, (__m256i)b);
}
#else
#define SATURATES
INLINE vu16 vi_pair_bytes(vu32 a, vu32 b) {
  return (vu16)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}
INLINE vu32 vi_pair_shorts(vi16 a, vi16 b) {
  return (vu32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}
#endif

#endif
