// The loop that every elementwise instruction runs in, for lanes of any type.
#ifndef KERF_KERNELS_CPU_ISA_MAP_H
#define KERF_KERNELS_CPU_ISA_MAP_H

#include "kernels/cpu/isa/build.h"

// A vf32 stands here for the bits of any vector.
typedef vf32 (*lane_function)(vf32 a, vf32 b, vf32 c);

// Takes `unroll` vectors at a time, and loads them all before it stores any, so that their
// arithmetic may interleave. Loads of the operands that `function` ignores fold away. An element
// has `words` words of 32 bits.
INLINE void map(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                lane_function function, int unroll, int words) {
  const kerf_vstep s = *step;  // The stores cannot alias a copy.
  const int64_t elements = LANES / words, block = (int64_t)unroll * LANES;
  const int64_t a_step = s.in[0].column_stride * elements,
                b_step = s.in[1].column_stride * elements,
                c_step = s.in[2].column_stride * elements;
  char *out_row = kerf_row_of(&s.out, bases, 0);
  const char *a_row = kerf_row_of(&s.in[0], bases, 0), *b_row = kerf_row_of(&s.in[1], bases, 0),
             *c_row = kerf_row_of(&s.in[2], bases, 0);
  for (int64_t row = 0; row < rows; row++) {
    float *out = (float *)(out_row + row * s.out.row_stride);
    const char *a = a_row + row * s.in[0].row_stride, *b = b_row + row * s.in[1].row_stride,
               *c = c_row + row * s.in[2].row_stride;
    int64_t left = columns * words;
    for (; left >= block; left -= block, out += block) {
      vf32 results[4];
      UNROLL for (int u = 0; u < unroll; u++, a += a_step, b += b_step, c += c_step) {
        results[u] = function(vf_load(a), vf_load(b), vf_load(c));
      }
      UNROLL for (int64_t u = 0; u < unroll; u++) vf_store(out + u * LANES, results[u]);
    }
    for (; left > 0; left -= LANES, out += LANES, a += a_step, b += b_step, c += c_step) {
      vf32 result =
          function(vf_load_lanes(a, left), vf_load_lanes(b, left), vf_load_lanes(c, left));
      vf_store_lanes(out, result, left);
    }
  }
}

// Defines the loop `T_NAME`. Its `result` is made of the operands a, b and c, which are vectors of
// the lane type T, such as f32 or u64.
#define DEFINE_LOOP(T, name, unroll, result)                                       \
  INLINE vf32 lanes_##T##_##name(vf32 first, vf32 second, vf32 third) {            \
    KERF_UNUSED v##T a = (v##T)first, b = (v##T)second, c = (v##T)third;           \
    return (vf32)(result);                                                         \
  }                                                                                \
  static void T##_##name(const kerf_vstep *step, char *const *bases, int64_t rows, \
                         int64_t columns) {                                        \
    map(step, bases, rows, columns, lanes_##T##_##name, unroll, WORDS_##T);        \
  }
// Its entry in a table by code and type.
#define LIST_LOOP(T, code, unroll, result) [KERF_##code][DTYPE_##T] = T##_##code,

enum { WORDS_f32 = 1, WORDS_i32 = 1, WORDS_u32 = 1, WORDS_f64 = 2, WORDS_i64 = 2, WORDS_u64 = 2 };
#define DTYPE_f32 KERF_F32
#define DTYPE_f64 KERF_F64
#define DTYPE_i32 KERF_I32
#define DTYPE_u32 KERF_U32
#define DTYPE_i64 KERF_I64
#define DTYPE_u64 KERF_U64

#endif
