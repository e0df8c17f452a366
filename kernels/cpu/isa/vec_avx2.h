// AVX2 with FMA and F16C. vec.h says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_VEC_AVX2_H
#define KERF_KERNELS_CPU_ISA_VEC_AVX2_H

#include <immintrin.h>

// 12 sums, 2 vectors of the panel and a broadcast take 15 of the 16 registers.
enum { LANES = 8, TILE_ROWS = 6, TILE_VECTORS = 2 };
typedef __m256 vf32;

INLINE vf32 vf_splat(float x) { return _mm256_set1_ps(x); }
INLINE vf32 vf_fma(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf32 vf_multiply_add(vf32 a, vf32 b, vf32 c) { return vf_fma(a, b, c); }
INLINE vf32 vf_at_least(vf32 x, vf32 limit) { return _mm256_max_ps(limit, x); }
INLINE vf32 vf_at_most(vf32 x, vf32 limit) { return _mm256_min_ps(limit, x); }
INLINE vf32 vf_sqrt(vf32 x) { return _mm256_sqrt_ps(x); }
INLINE vf32 vf_floor(vf32 x) { return _mm256_floor_ps(x); }
INLINE vf32 vf_round_even(vf32 x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }

INLINE __m256i first_lanes(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
INLINE vf32 vf_load_first(const void *from, int count) {
  return _mm256_maskload_ps(from, first_lanes(count));
}
INLINE void vf_store_first(void *to, vf32 x, int count) {
  _mm256_maskstore_ps(to, first_lanes(count), x);
}

INLINE vf32 vf_load_quads(const float *from, int64_t stride) {
  return _mm256_loadu2_m128(from + stride, from);
}
INLINE vf32 vf_zip_low(vf32 a, vf32 b) { return _mm256_unpacklo_ps(a, b); }
INLINE vf32 vf_zip_high(vf32 a, vf32 b) { return _mm256_unpackhi_ps(a, b); }
INLINE vf32 vf_swap(vf32 x, int distance) {
  if (distance == 4) return _mm256_permute2f128_ps(x, x, 1);
  return distance == 2 ? _mm256_permute_ps(x, 0x4e) : _mm256_permute_ps(x, 0xb1);
}

INLINE vf32 vf_from_f16(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE void vf_to_f16(void *to, vf32 x) {
  _mm_storeu_si128(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

typedef __m256d vf64;

INLINE vf64 vd_splat(double x) { return _mm256_set1_pd(x); }
INLINE vf64 vd_multiply_add(vf64 a, vf64 b, vf64 c) { return _mm256_fmadd_pd(a, b, c); }
INLINE vf64 vd_sqrt(vf64 x) { return _mm256_sqrt_pd(x); }
INLINE vf64 vd_floor(vf64 x) { return _mm256_floor_pd(x); }
INLINE vf64 vd_round_even(vf64 x) { return _mm256_round_pd(x, _MM_FROUND_TO_NEAREST_INT); }

#if HAS_LIBMVEC
#define LIBMVEC_f32 _ZGVdN8
#define LIBMVEC_f64 _ZGVdN4
#endif

#endif
