// The loops of GELU and softmax. Each is a long chain of FMAs, so each line of arithmetic is done
// for several vectors before the next, which hides its latency.
#include "kernels/cpu/isa/build.h"
#include "kernels/cpu/isa/functions.h"

enum { MOST_VECTORS = 8, MOST_ROWS = 6, GELU_TERMS = 9 };

#define FOR_EACH(i, count) UNROLL for (int64_t i = 0; i < (count); i++)

INLINE void polynomials(vf32 *sums, const vf32 *x, int count, const float *table, int terms) {
  FOR_EACH(i, count) sums[i] = vf_splat(table[terms - 1]);
  UNROLL for (int t = terms - 2; t >= 0; t--) {
    FOR_EACH(i, count) sums[i] = vf_fma(sums[i], x[i], vf_splat(table[t]));
  }
}

// Where one row of a step's operands and of its result start.
typedef struct row_start {
  const char *in[3];
  float *out;
} row_start;

INLINE row_start start_of(const kerf_vstep *s, char *const *bases, int64_t row) {
  return (row_start){{kerf_row_of(&s->in[0], bases, row), kerf_row_of(&s->in[1], bases, row),
                      kerf_row_of(&s->in[2], bases, row)},
                     (float *)kerf_row_of(&s->out, bases, row)};
}

INLINE vf32 load_operand(const kerf_vstep *s, const row_start *row, int operand, int64_t at,
                         int64_t lanes) {
  return vf_load_lanes(row->in[operand] + at * s->in[operand].column_stride, lanes);
}

// x times a distribution function. The eighth root of the distribution's tail is smooth enough for
// one polynomial, and from 5.5 on the tail is below 2e-8.
INLINE void gate_vectors(const kerf_vstep *s, const row_start *row, const float *table, int64_t at,
                         int count, int64_t lanes) {
  vf32 x[MOST_VECTORS], sizes[MOST_VECTORS], roots[MOST_VECTORS];
  FOR_EACH(i, count) {
    x[i] = load_operand(s, row, 0, at + i * LANES, lanes) +
           load_operand(s, row, 1, at + i * LANES, lanes);
    sizes[i] = vf_abs(x[i]);
  }
  polynomials(roots, sizes, count, table, GELU_TERMS);
  FOR_EACH(squaring, 3) FOR_EACH(i, count) roots[i] *= roots[i];
  FOR_EACH(i, count) {
    vf32 tail = (vf32)((vi32)roots[i] & (sizes[i] < 5.5f));
    vf_store_lanes(row->out + at + i * LANES, x[i] * vf_select((vi32)x[i] < 0, tail, 1.0f - tail),
                   lanes);
  }
}

INLINE void gate(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                 const float *table) {
  const kerf_vstep s = *step;  // The stores cannot alias a copy.
  const int64_t wide = (int64_t)MOST_VECTORS * LANES;
  for (int64_t r = 0; r < rows; r++) {
    row_start row = start_of(&s, bases, r);
    int64_t at = 0;
    for (; at + wide <= columns; at += wide) gate_vectors(&s, &row, table, at, MOST_VECTORS, LANES);
    for (; at + wide / 2 <= columns; at += wide / 2)
      gate_vectors(&s, &row, table, at, MOST_VECTORS / 2, LANES);
    for (; at < columns; at += LANES) gate_vectors(&s, &row, table, at, 1, columns - at);
  }
}

void PER_ISA(gelu)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  static const float table[GELU_TERMS] = {0.917004049f,     -0.0914582312f,  -0.0319229551f,
                                          -0.000685921172f, 0.00152357761f,  2.00277773e-05f,
                                          -5.44994655e-05f, 6.29825126e-06f, -1.99957782e-07f};
  gate(step, bases, rows, columns, table);
}

void PER_ISA(tanh_gelu)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  static const float table[GELU_TERMS] = {0.917004049f,     -0.0914569795f,  -0.0319414288f,
                                          -0.000519920955f, 0.00136842206f,  0.000259271183f,
                                          -0.000233659346f, 5.19258429e-05f, -3.99643704e-06f};
  gate(step, bases, rows, columns, table);
}

// Softmax takes rows side by side, so that short rows hide the latency as well as long ones.
// `count` is a constant once all is inlined.
typedef struct band {
  int count;
  int64_t columns;
  float *out[MOST_ROWS];
} band;

// Each lane becomes the largest of all, or their sum.
INLINE vf32 across_lanes(vf32 x, bool sums) {
  UNROLL for (int level = 0; level < __builtin_ctz(LANES); level++) {
    vf32 other = vf_swap(x, 1 << level);
    x = sums ? (vf32)(x + other) : vf_at_least(x, other);
  }
  return x;
}

INLINE vf32 store_scores(const kerf_vstep *s, const row_start *row, int64_t at, int64_t lanes) {
  vf32 x = load_operand(s, row, 0, at, lanes) * load_operand(s, row, 1, at, lanes) +
           load_operand(s, row, 2, at, lanes);
  vf_store_lanes(row->out + at, x, lanes);
  return lanes < LANES ? vf_select(lanes_below(lanes), x, vf_splat(-INFINITY)) : x;
}

// Stores a row of a * b + c, and returns each lane's largest. A NaN may be missed: it reaches the
// sum.
INLINE vf32 score_row(const kerf_vstep *s, row_start row, int64_t columns) {
  vf32 largest = vf_splat(-INFINITY);
  int64_t at = 0;
  for (; at + 2 * (int64_t)LANES <= columns; at += 2 * (int64_t)LANES) {
    vf32 first = store_scores(s, &row, at, LANES);
    largest = vf_at_least(largest, vf_at_least(first, store_scores(s, &row, at + LANES, LANES)));
  }
  for (; at < columns; at += LANES)
    largest = vf_at_least(largest, store_scores(s, &row, at, columns - at));
  return largest;
}

// Turns each score x into e^(x - largest) * 2^64. The factor keeps clear of subnormals, and cancels
// in the quotient. At the clamp the power of two has the bits of 0.
INLINE void add_powers(const band *b, const vf32 *largest, vf32 *sums, int64_t at, int64_t lanes) {
  const float rounder = 0x1.8p23f + 127 + 64, clamp = -132.4f;
  vf32 r[MOST_ROWS], rounded[MOST_ROWS], slopes[MOST_ROWS];
  FOR_EACH(i, b->count)
  r[i] = vf_at_least(vf_load_lanes(b->out[i] + at, lanes) - largest[i], vf_splat(clamp));
  FOR_EACH(i, b->count) rounded[i] = vf_multiply_add(r[i], vf_splat(LOG2_E), vf_splat(rounder));
  FOR_EACH(i, b->count) r[i] = vf_fma(rounded[i] - rounder, vf_splat(-LN2_HIGH), r[i]);
  FOR_EACH(i, b->count) r[i] = vf_fma(rounded[i] - rounder, vf_splat(-LN2_LOW), r[i]);
  polynomials(slopes, r, b->count, exp_table, KERF_COUNT(exp_table));
  FOR_EACH(i, b->count) r[i] = vf_fma(slopes[i], r[i], vf_splat(1));
  FOR_EACH(i, b->count) {
    vf32 power = r[i] * (vf32)((vu32)rounded[i] << 23);
    vf_store_lanes(b->out[i] + at, power, lanes);
    sums[i] += lanes < LANES ? (vf32)((vi32)power & lanes_below(lanes)) : power;
  }
}

INLINE void scale_powers(const band *b, const vf32 *factors, int64_t at, int64_t lanes) {
  FOR_EACH(i, b->count) {
    vf_store_lanes(b->out[i] + at, vf_load_lanes(b->out[i] + at, lanes) * factors[i], lanes);
  }
}

// A lane sums its columns in order, so masked columns that pad a row leave its bits as they are.
INLINE void softmax_band(const kerf_vstep *s, char *const *bases, int64_t row, band b) {
  vf32 largest[MOST_ROWS], sums[MOST_ROWS];
  for (int i = 0; i < b.count; i++)
    largest[i] = score_row(s, start_of(s, bases, row + i), b.columns);
  FOR_EACH(i, b.count) {
    b.out[i] = (float *)kerf_row_of(&s->out, bases, row + i);
    largest[i] = across_lanes(largest[i], false);
    sums[i] = vf_splat(0);
  }
  int64_t whole = b.columns / LANES * LANES, rest = b.columns % LANES;
  for (int64_t at = 0; at < whole; at += LANES) add_powers(&b, largest, sums, at, LANES);
  if (rest) add_powers(&b, largest, sums, whole, rest);
  FOR_EACH(i, b.count) sums[i] = 1.0f / across_lanes(sums[i], true);
  for (int64_t at = 0; at < whole; at += LANES) scale_powers(&b, sums, at, LANES);
  if (rest) scale_powers(&b, sums, whole, rest);
}

void PER_ISA(softmax)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  const kerf_vstep s = *step;  // The stores cannot alias a copy.
  int64_t row = 0;
  for (; row + MOST_ROWS <= rows; row += MOST_ROWS)
    softmax_band(&s, bases, row, (band){MOST_ROWS, columns});
  for (; row + 2 <= rows; row += 2) softmax_band(&s, bases, row, (band){2, columns});
  if (row < rows) softmax_band(&s, bases, row, (band){1, columns});
}
