// Vectors. The build compiles this folder once per instruction set, and names that set's header.
// Plain arithmetic and comparisons are the compiler's vector operators. The header supplies LANES
// (of 32 bits), a matmul tile's TILE_ROWS and TILE_VECTORS, the types vf32 and vf64, and the
// functions below. For vf64 it has vd_splat, vd_multiply_add, vd_sqrt, vd_floor and vd_round_even.
//
//   vf_splat(x)                   x in every lane.
//   vf_fma(a, b, c)               a * b + c, rounded once.
//   vf_multiply_add(a, b, c)      The same, or rounded twice if that is faster.
//   vf_at_least, vf_at_most(x, limit)   A clamp that keeps a NaN x; the sign of 0 is unspecified.
//   vf_sqrt, vf_floor, vf_round_even(x)
//   vf_load_first(p, count)       The first 0 < count <= LANES lanes, and zeros.
//   vf_store_first(p, x, count)
//   vf_load_quads(p, stride)      Four floats from each of p, p + stride, ...
//   vf_zip_low, vf_zip_high(a, b) Interleaves the low or the high halves within each four lanes.
//   vf_swap(x, distance)          Lane i takes lane i ^ distance, a power of two.
//   vf_from_f16(p), vf_to_f16(p, x)
#ifndef KERF_KERNELS_CPU_ISA_VEC_H
#define KERF_KERNELS_CPU_ISA_VEC_H

#include <math.h>
#include <string.h>

#include "kernels/cpu/isa.h"

// These loops keep their vectors in registers only once they are inlined and unrolled. With a
// sanitizer's check on every access, that much code would take minutes to compile.
#ifdef KERF_SANITIZED
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")  // A count would apply before inlining.
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif
#endif

// Since 2.35, glibc has vector forms of most of its functions for x86-64.
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#define HAS_LIBMVEC 1
#else
#define HAS_LIBMVEC 0
#endif

#include KERF_VEC_HEADER

enum { PANEL = TILE_VECTORS * LANES };
_Static_assert((int)TILE_ROWS <= (int)KERF_MOST_TILE_ROWS, "a segment has room for a tile");

// A comparison gives a vi32 whose lanes are all ones or all zeros.
typedef int32_t vi32 __attribute__((vector_size(sizeof(vf32))));
typedef uint32_t vu32 __attribute__((vector_size(sizeof(vf32))));

typedef int64_t vi64 __attribute__((vector_size(sizeof(vf32))));
typedef uint64_t vu64 __attribute__((vector_size(sizeof(vf32))));
typedef double two_vf64 __attribute__((vector_size(2 * sizeof(vf32))));  // A double for each lane.

#define CONVERT __builtin_convertvector
// For vectors of any type: `a` in the lanes where the comparison `mask` holds, and else `b`.
#define SELECT(mask, a, b) ((__typeof__(a))vf_select((vi32)(mask), (vf32)(a), (vf32)(b)))

#define SIGN_BIT 0x80000000U

INLINE vf32 vf_load(const void *from) {
  vf32 x;
  memcpy(&x, from, sizeof x);
  return x;
}
INLINE void vf_store(void *to, vf32 x) { memcpy(to, &x, sizeof x); }

// For a loop's body and its tail alike: with a constant `count` the test folds away.
INLINE vf32 vf_load_lanes(const void *from, int64_t count) {
  return count >= LANES ? vf_load(from) : vf_load_first(from, (int)count);
}
INLINE void vf_store_lanes(void *to, vf32 x, int64_t count) {
  if (count >= LANES) {
    vf_store(to, x);
  } else {
    vf_store_first(to, x, (int)count);
  }
}

INLINE vf32 vf_select(vi32 mask, vf32 a, vf32 b) {
  return (vf32)((mask & (vi32)a) | (~mask & (vi32)b));
}
INLINE vi32 lanes_below(int64_t count) {
  static const int32_t indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return (vi32)vf_load(indices) < (int32_t)count;
}
INLINE vf32 vf_abs(vf32 x) { return (vf32)((vu32)x & ~SIGN_BIT); }
INLINE vf32 vf_with_sign_of(vf32 magnitude, vf32 x) {
  return (vf32)((vu32)magnitude | ((vu32)x & SIGN_BIT));
}

// IEEE's minimum and maximum: a NaN wins, and -0 is below +0. Clamping each by the other gives
// two results that differ only in those cases, and a NaN stays one whatever bits are added.
INLINE vf32 vf32_minimum(vf32 a, vf32 b) {
  return (vf32)((vu32)vf_at_most(a, b) | (vu32)vf_at_most(b, a));
}
INLINE vf32 vf32_maximum(vf32 a, vf32 b) {
  vu32 first = (vu32)vf_at_least(a, b), second = (vu32)vf_at_least(b, a);
  return (vf32)(first | second) - (vf32)(first ^ second);
}

INLINE vf64 vd_abs(vf64 x) { return (vf64)((vi64)x & INT64_MAX); }
INLINE vf64 vd_with_sign_of(vf64 magnitude, vf64 x) {
  return (vf64)((vi64)magnitude | ((vi64)x & INT64_MIN));
}
INLINE vf64 vf64_minimum(vf64 a, vf64 b) {
  return (vf64)((vi64)SELECT(b < a, b, a) | (vi64)SELECT(a < b, a, b));
}
INLINE vf64 vf64_maximum(vf64 a, vf64 b) { return -vf64_minimum(-a, -b); }

#define DEFINE_EXTREMES(V)                                       \
  INLINE V V##_minimum(V a, V b) { return SELECT(a < b, a, b); } \
  INLINE V V##_maximum(V a, V b) { return SELECT(a < b, b, a); }
DEFINE_EXTREMES(vi32)
DEFINE_EXTREMES(vu32)
DEFINE_EXTREMES(vi64)
DEFINE_EXTREMES(vu64)

// The reductions: KERF_OP_ADD, KERF_OP_MAXIMUM or KERF_OP_MINIMUM.
INLINE vf32 vf_identity(kerf_opcode code) {
  if (code == KERF_OP_ADD) return vf_splat(-0.0f);
  return vf_splat(code == KERF_OP_MAXIMUM ? -INFINITY : INFINITY);
}
INLINE vf32 vf_combine(kerf_opcode code, vf32 a, vf32 b) {
  if (code == KERF_OP_ADD) return a + b;
  return code == KERF_OP_MAXIMUM ? vf32_maximum(a, b) : vf32_minimum(a, b);
}

#endif
