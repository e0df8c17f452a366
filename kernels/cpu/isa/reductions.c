// The vector interpreter's reductions: along rows, and of runs of rows.
#include "kernels/cpu/isa/map.h"

INLINE vf32 across(vf32 all, vf32 (*combine)(vf32, vf32), int words) {
  UNROLL for (int level = words - 1; level < __builtin_ctz(LANES); level++) all =
      combine(all, vf_swap(all, 1 << level));
  return all;
}

// Four vectors of partial results hide the latency, and shorten each chain of roundings. A
// column's partial result depends on its index alone, so zeros that pad a row leave its sum as it
// is. `flip` is XORed into the operands and the result. The second operand is the identity.
INLINE void reduce(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                   vf32 (*combine)(vf32, vf32), uint32_t flip, int words) {
  const int64_t in_step = step->in[0].column_stride * (LANES / words), block = 4 * (int64_t)LANES;
  const vf32 identity = (vf32)((vu32)vf_load(kerf_row_of(&step->in[1], bases, 0)) ^ flip);
  if (columns * words <= LANES) {
    const kerf_vplace from = step->in[0], to = step->out;
    const char *in = kerf_row_of(&from, bases, 0);
    char *out = kerf_row_of(&to, bases, 0);
    const vi32 inside = lanes_below(columns * words);
    for (; rows > 0; rows--, in += from.row_stride, out += to.row_stride) {
      vf32 x =
          vf_select(inside, (vf32)((vu32)vf_load_first(in, (int)columns * words) ^ flip), identity);
      vf_store(out, (vf32)((vu32)across(x, combine, words) ^ flip));
    }
  }
  for (int64_t row = 0; row < rows; row++) {
    const char *in = kerf_row_of(&step->in[0], bases, row);
    vf32 parts[4] = {identity, identity, identity, identity};
    int64_t left = columns * words;
    for (; left >= block; left -= block) {
      UNROLL for (int u = 0; u < 4; u++, in += in_step) {
        parts[u] = combine(parts[u], (vf32)((vu32)vf_load(in) ^ flip));
      }
    }
    UNROLL for (int u = 0; u < 4; u++, left -= LANES, in += in_step) {
      if (left <= 0) continue;
      vf32 x = (vf32)((vu32)vf_load_lanes(in, left) ^ flip);
      parts[u] = combine(parts[u], vf_select(lanes_below(left), x, identity));
    }
    vf32 all = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
    vf_store(kerf_row_of(&step->out, bases, row), (vf32)((vu32)across(all, combine, words) ^ flip));
  }
}

// X(type, combiner, flip, result), of the operands a and b.
#define EACH_EXTREME(X, T) \
  X(T, OP_MAXIMUM, 0, v##T##_maximum(a, b)) X(T, OP_MINIMUM, 0, v##T##_minimum(a, b))
#define EACH_ARITHMETIC(X, T) X(T, OP_ADD, 0, a + b) X(T, OP_MULTIPLY, 0, (a) * (b))
#define EACH_UNSIGNED(X, T) \
  EACH_EXTREME(X, T) EACH_ARITHMETIC(X, T) X(T, OP_AND, 0, (a) & (b)) X(T, OP_OR, 0, a | b)
#define EACH_REDUCTION(X)                                                                   \
  X(f32, OP_MAXIMUM, SIGN_BIT, vf32_minimum(a, b)) /* IEEE's minimum is the cheaper one. */ \
  X(f32, OP_MINIMUM, 0, vf32_minimum(a, b))                                                 \
  EACH_ARITHMETIC(X, f32)                                                                   \
  EACH_ARITHMETIC(X, f64)                                                                   \
  EACH_EXTREME(X, f64)                                                                      \
  EACH_EXTREME(X, i32) EACH_EXTREME(X, i64) EACH_UNSIGNED(X, u32) EACH_UNSIGNED(X, u64)

#define DEFINE_REDUCTION(T, code, flip, result)                                    \
  INLINE vf32 combine_##T##_##code(vf32 first, vf32 second) {                      \
    v##T a = (v##T)first, b = (v##T)second;                                        \
    return (vf32)(result);                                                         \
  }                                                                                \
  static void T##_##code(const kerf_vstep *step, char *const *bases, int64_t rows, \
                         int64_t columns) {                                        \
    reduce(step, bases, rows, columns, combine_##T##_##code, flip, WORDS_##T);     \
  }
EACH_REDUCTION(DEFINE_REDUCTION)

kerf_vloop PER_ISA(reduction_loop)(kerf_opcode combiner, kerf_dtype lane) {
  static const kerf_vloop loops[KERF_OP_COUNT][KERF_DTYPE_COUNT] = {EACH_REDUCTION(LIST_LOOP)};
  if (loops[combiner][lane]) return loops[combiner][lane];
  return loops[combiner][lane == KERF_I64 ? KERF_U64 : KERF_U32];
}

INLINE void add_columns(const kerf_vplace *from, const char *in, float *out, int64_t rows,
                        int vectors, int64_t lanes) {
  vf32 sums[4];
  UNROLL for (int64_t j = 0; j < vectors; j++) sums[j] = vf_load_lanes(out + j * LANES, lanes);
  for (int64_t row = 0; row < rows; row++, in += from->row_stride) {
    UNROLL for (int64_t j = 0; j < vectors; j++) sums[j] +=
        vf_load_lanes(in + j * LANES * from->column_stride, lanes);
  }
  UNROLL for (int64_t j = 0; j < vectors; j++) vf_store_lanes(out + j * LANES, sums[j], lanes);
}

void PER_ISA(add_rows)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  const kerf_vplace from = step->in[0];
  const char *in = kerf_row_of(&from, bases, 0);
  float *out = (float *)kerf_row_of(&step->out, bases, 0);
  int64_t at = 0, block = 4 * (int64_t)LANES;
  for (; at + block <= columns; at += block)
    add_columns(&from, in + at * from.column_stride, out + at, rows, 4, LANES);
  for (; at < columns; at += LANES)
    add_columns(&from, in + at * from.column_stride, out + at, rows, 1, columns - at);
}
