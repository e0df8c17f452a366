// AVX-512, VNNI and BF16 on a CPU with AVX2: SIMDe, and the kernels' intrinsics that its 0.7 lacks.
#ifndef KERF_TESTS_KERNELS_EMULATED_AVX512_IMMINTRIN_H
#define KERF_TESTS_KERNELS_EMULATED_AVX512_IMMINTRIN_H

#include_next <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <stdint.h>
#include <string.h>

typedef union emulated_halves {
  simde__m512 whole;
  __m256 halves[2];
  float lanes[16];
} emulated_halves;

static inline simde__m512 emulated_maskz_loadu(unsigned mask, const void *from) {
  emulated_halves x = {.lanes = {0}};
  for (int i = 0; i < 16; i++) {
    if (mask >> i & 1) memcpy(&x.lanes[i], (const char *)from + 4 * i, 4);
  }
  return x.whole;
}

static inline void emulated_mask_storeu(void *to, unsigned mask, simde__m512 whole) {
  emulated_halves x = {whole};
  for (int i = 0; i < 16; i++) {
    if (mask >> i & 1) memcpy((char *)to + 4 * i, &x.lanes[i], 4);
  }
}

static inline simde__m512 emulated_cvtph(__m256i bits) {
  return (emulated_halves){.halves = {_mm256_cvtph_ps(_mm256_extractf128_si256(bits, 0)),
                                      _mm256_cvtph_ps(_mm256_extractf128_si256(bits, 1))}}
      .whole;
}

// vpdpbusd: the bytes of `a` are unsigned, and those of `b` signed.
static inline void emulated_dot_bytes(int lanes, void *sums, const void *a, const void *b) {
  uint32_t words[16];
  memcpy(words, sums, 4 * lanes);
  for (int i = 0; i < 4 * lanes; i++)
    words[i / 4] += ((const uint8_t *)a)[i] * ((const int8_t *)b)[i];
  memcpy(sums, words, 4 * lanes);
}

__attribute__((noinline)) static __m256i emulated_dpbusd_256(__m256i sums, __m256i a, __m256i b) {
  emulated_dot_bytes(8, &sums, &a, &b);
  return sums;
}

__attribute__((noinline)) static simde__m512i emulated_dpbusd_512(simde__m512i sums, simde__m512i a,
                                                                  simde__m512i b) {
  emulated_dot_bytes(16, &sums, &a, &b);
  return sums;
}

static inline void emulated_dot_shorts(int lanes, void *sums, const void *a, const void *b) {
  uint32_t words[16];
  int16_t x[32], y[32];
  memcpy(words, sums, 4 * lanes), memcpy(x, a, 4 * lanes), memcpy(y, b, 4 * lanes);
  for (int i = 0; i < 2 * lanes; i++) words[i / 2] += x[i] * y[i];
  memcpy(sums, words, 4 * lanes);
}

__attribute__((noinline)) static __m256i emulated_dpwssd_256(__m256i sums, __m256i a, __m256i b) {
  emulated_dot_shorts(8, &sums, &a, &b);
  return sums;
}

__attribute__((noinline)) static simde__m512i emulated_dpwssd_512(simde__m512i sums, simde__m512i a,
                                                                  simde__m512i b) {
  emulated_dot_shorts(16, &sums, &a, &b);
  return sums;
}

static inline float emulated_flush(float x) { return __builtin_fabsf(x) < 0x1p-126f ? x * 0 : x; }

// vdpbf16ps: two FMAs, the odd element's first, which take subnormals as 0.
__attribute__((noinline)) static simde__m512 emulated_dpbf16(simde__m512 whole, __m512bh a,
                                                             __m512bh b) {
  emulated_halves sums = {whole};
  for (int i = 31; i >= 0; i--) {
    float x = 0, y = 0;
    memcpy((char *)&x + 2, (char *)&a + 2 * i, 2);
    memcpy((char *)&y + 2, (char *)&b + 2 * i, 2);
    float *sum = &sums.lanes[i / 2];
    *sum = emulated_flush(__builtin_fmaf(emulated_flush(x), emulated_flush(y), *sum));
  }
  return sums.whole;
}

#include "tests/kernels/emulated/avx512/amx.h"

#undef _mm256_dpwssd_avx_epi32
#define _mm256_dpwssd_avx_epi32 emulated_dpwssd_256
#define _mm512_dpwssd_epi32 emulated_dpwssd_512
#undef _mm256_dpbusd_avx_epi32
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm256_dpbusd_avx_epi32 emulated_dpbusd_256
#define _mm512_dpbusd_epi32 emulated_dpbusd_512
#define _mm512_dpbf16_ps emulated_dpbf16
#undef _mm512_cvtps_ph
#undef _mm512_shuffle_f32x4
#define _mm512_maskz_loadu_ps emulated_maskz_loadu
#define _mm512_mask_storeu_ps emulated_mask_storeu
#define _mm512_cvtph_ps emulated_cvtph
#define _mm512_cvtps_ph(x, mode)                                           \
  _mm256_setr_m128i(_mm256_cvtps_ph((emulated_halves){x}.halves[0], mode), \
                    _mm256_cvtps_ph((emulated_halves){x}.halves[1], mode))
#define _mm512_shuffle_f32x4 simde_mm512_shuffle_f32x4

#endif
