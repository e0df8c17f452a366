// AVX-512, with or without VNNI and BF16. forms.h says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_NARROW_DOT_AVX512_H
#define KERF_KERNELS_CPU_ISA_NARROW_DOT_AVX512_H

enum { LEFT_OFFSET = 128 };

INLINE vi32 vi_larger(vi32 a, vi32 b) { return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b); }

// The packing instructions keep to their quarters of a register.
INLINE vu32 vi_narrow(const vi32 x[4]) {
  const vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  __m512i mixed = _mm512_packs_epi16(_mm512_packs_epi32((__m512i)x[0], (__m512i)x[1]),
                                     _mm512_packs_epi32((__m512i)x[2], (__m512i)x[3]));
  return (vu32)_mm512_permutexvar_epi32((__m512i)order, mixed);
}

INLINE vu32 vi_narrow_to_shorts(vi32 a, vi32 b) {
  __m512i mixed = _mm512_packs_epi32((__m512i)a, (__m512i)b);
  const vi32 order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  return (vu32)_mm512_permutexvar_epi32((__m512i)order, mixed);
}

#ifdef KERF_DOT_BYTES
INLINE vu32 vi_dot_shorts(vu32 sum, vu32 a, vu32 b) {
  return (vu32)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}
INLINE vu32 vi_dot_bytes(vu32 sum, vu32 a, vu32 b) {
  return (vu32)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}
#else
#define SATURATES
INLINE vu16 vi_pair_bytes(vu32 a, vu32 b) {
  return (vu16)_mm512_maddubs_epi16((__m512i)a, (__m512i)b);
}
INLINE vu32 vi_pair_shorts(vi16 a, vi16 b) {
  return (vu32)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}
#endif

#ifdef KERF_DOT_BF16
INLINE vf32 vf_dot_bf16(vf32 sum, vu32 a, vu32 b) {
  return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}
#endif

#endif
