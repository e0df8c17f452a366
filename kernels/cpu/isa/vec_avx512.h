// AVX-512 as on Skylake and later. vec.h says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_VEC_AVX512_H
#define KERF_KERNELS_CPU_ISA_VEC_AVX512_H

#include <immintrin.h>

// 24 sums, 4 vectors of the panel and a broadcast take 29 of the 32 registers.
enum { LANES = 16, TILE_ROWS = 6, TILE_VECTORS = 4 };
typedef __m512 vf32;

INLINE vf32 vf_splat(float x) { return _mm512_set1_ps(x); }
INLINE vf32 vf_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf32 vf_multiply_add(vf32 a, vf32 b, vf32 c) { return vf_fma(a, b, c); }
INLINE vf32 vf_at_least(vf32 x, vf32 limit) { return _mm512_max_ps(limit, x); }
INLINE vf32 vf_at_most(vf32 x, vf32 limit) { return _mm512_min_ps(limit, x); }
INLINE vf32 vf_sqrt(vf32 x) { return _mm512_sqrt_ps(x); }
INLINE vf32 vf_floor(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF); }
INLINE vf32 vf_round_even(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }

INLINE __mmask16 first_lanes(int count) { return (__mmask16)((1U << count) - 1); }
INLINE vf32 vf_load_first(const void *from, int count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
INLINE void vf_store_first(void *to, vf32 x, int count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), x);
}

INLINE vf32 vf_load_quads(const float *from, int64_t stride) {
  vf32 x = _mm512_castps128_ps512(_mm_loadu_ps(from));
  x = _mm512_insertf32x4(x, _mm_loadu_ps(from + stride), 1);
  x = _mm512_insertf32x4(x, _mm_loadu_ps(from + 2 * stride), 2);
  return _mm512_insertf32x4(x, _mm_loadu_ps(from + 3 * stride), 3);
}
INLINE vf32 vf_zip_low(vf32 a, vf32 b) { return _mm512_unpacklo_ps(a, b); }
INLINE vf32 vf_zip_high(vf32 a, vf32 b) { return _mm512_unpackhi_ps(a, b); }
INLINE vf32 vf_swap(vf32 x, int distance) {
  if (distance == 8) return _mm512_shuffle_f32x4(x, x, 0x4e);
  if (distance == 4) return _mm512_shuffle_f32x4(x, x, 0xb1);
  return distance == 2 ? _mm512_shuffle_ps(x, x, 0x4e) : _mm512_shuffle_ps(x, x, 0xb1);
}

INLINE vf32 vf_from_f16(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE void vf_to_f16(void *to, vf32 x) {
  _mm256_storeu_si256(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

typedef __m512d vf64;

INLINE vf64 vd_splat(double x) { return _mm512_set1_pd(x); }
INLINE vf64 vd_multiply_add(vf64 a, vf64 b, vf64 c) { return _mm512_fmadd_pd(a, b, c); }
INLINE vf64 vd_sqrt(vf64 x) { return _mm512_sqrt_pd(x); }
INLINE vf64 vd_floor(vf64 x) { return _mm512_roundscale_pd(x, _MM_FROUND_TO_NEG_INF); }
INLINE vf64 vd_round_even(vf64 x) { return _mm512_roundscale_pd(x, _MM_FROUND_TO_NEAREST_INT); }

#if HAS_LIBMVEC && defined(__AVX512F__)  // An emulated build has no such registers to pass.
#define LIBMVEC_f32 _ZGVeN16
#define LIBMVEC_f64 _ZGVeN8
#endif

#endif
