// The vector interpreter's conversions between types of lane.
#include "kernels/cpu/isa/map.h"

// Truncates the floats `x` to the integers I, which run from `least` up to below `beyond`. Larger
// ones saturate, and a NaN gives 0.
#define SATURATE(x, I, least, most, beyond)                                        \
  (CONVERT(SELECT(((x) > (least)) & ((x) < (beyond)), x, (__typeof__(x)){0}), I) | \
   ((I)((x) >= (beyond)) & (most)) | ((I)((x) <= (least)) & ~(most)))

// X(from, to, unroll, result), where both types have one size.
#define EACH_OF_ONE_SIZE(X)                                       \
  X(i32, f32, 2, CONVERT(a, vf32))                                \
  X(u32, f32, 2, CONVERT(a, vf32))                                \
  X(i64, f64, 1, CONVERT(a, vf64))                                \
  X(u64, f64, 1, CONVERT(a, vf64))                                \
  X(f32, i32, 4, SATURATE(a, vi32, -0x1p31f, INT32_MAX, 0x1p31f)) \
  X(f32, u32, 1, SATURATE(a, vu32, -1.0f, UINT32_MAX, 0x1p32f))   \
  X(f64, i64, 1, SATURATE(a, vi64, -0x1p63, INT64_MAX, 0x1p63))   \
  X(f64, u64, 1, SATURATE(a, vu64, -1.0, UINT64_MAX, 0x1p64))
EACH_OF_ONE_SIZE(DEFINE_LOOP)

// A vector of 64-bit lanes pairs with half a vector of 32-bit ones.
enum { HALF = LANES / 2 };
typedef float pf32 __attribute__((vector_size(4 * HALF)));
typedef int32_t pi32 __attribute__((vector_size(4 * HALF)));
typedef uint32_t pu32 __attribute__((vector_size(4 * HALF)));
typedef vf64 pf64;
typedef vi64 pi64;
typedef vu64 pu64;

// `convert` takes HALF elements.
INLINE void resize(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                   void (*convert)(const void *from, void *to), int from_words, int to_words) {
  const kerf_vstep s = *step;  // The stores cannot alias a copy.
  for (int64_t row = 0; row < rows; row++) {
    const char *from = kerf_row_of(&s.in[0], bases, row);
    float *to = (float *)kerf_row_of(&s.out, bases, row);
    int64_t at = 0;
    for (; at + HALF <= columns; at += HALF)
      convert(from + at * s.in[0].column_stride, to + at * to_words);
    if (at == columns) continue;
    int left = (int)(columns - at);
    vf32 rest = vf_load_first(from + at * s.in[0].column_stride, left * from_words), result = {0};
    convert(&rest, &result);
    vf_store_first(to + at * to_words, result, left * to_words);
  }
}

INLINE vf64 clamped(vf64 x, double least, double most) {
  x = SELECT(x <= INFINITY, x, vd_splat(0));
  return SELECT(x < least, vd_splat(least), SELECT(x > most, vd_splat(most), x));
}

// X(from, to, what to convert), of the operand a.
#define EACH_OF_TWO_SIZES(X)                    \
  X(f32, f64, a)                                \
  X(i32, f64, a)                                \
  X(u32, f64, a)                                \
  X(i32, i64, a)                                \
  X(u32, u64, a)                                \
  X(f64, f32, a)                                \
  X(i64, f32, a)                                \
  X(u64, f32, a)                                \
  X(u64, u32, a)                                \
  X(f64, i32, clamped(a, INT32_MIN, INT32_MAX)) \
  X(f64, u32, clamped(a, 0, UINT32_MAX))

#define DEFINE_RESIZE(F, T, operand)                                                               \
  INLINE void half_##F##_##T(const void *from, void *to) {                                         \
    p##F a;                                                                                        \
    memcpy(&a, from, sizeof a);                                                                    \
    p##T result = CONVERT(operand, p##T);                                                          \
    memcpy(to, &result, sizeof result);                                                            \
  }                                                                                                \
  static void F##_##T(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) { \
    resize(step, bases, rows, columns, half_##F##_##T, WORDS_##F, WORDS_##T);                      \
  }
EACH_OF_TWO_SIZES(DEFINE_RESIZE)

#define LIST_CONVERSION(F, T, ...) [DTYPE_##F][DTYPE_##T] = F##_##T,

kerf_vloop PER_ISA(conversion_loop)(kerf_dtype from, kerf_dtype to) {
  static const kerf_vloop loops[KERF_DTYPE_COUNT][KERF_DTYPE_COUNT] = {
      [KERF_I32][KERF_U64] = i32_i64,
      [KERF_U32][KERF_I64] = u32_u64,
      [KERF_I64][KERF_I32] = u64_u32,
      [KERF_I64][KERF_U32] = u64_u32,
      [KERF_U64][KERF_I32] = u64_u32,
      EACH_OF_ONE_SIZE(LIST_CONVERSION) EACH_OF_TWO_SIZES(LIST_CONVERSION)};
  return loops[from][to];
}
