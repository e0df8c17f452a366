// The transforms of Winograd's F(4x4, 3x3), with channels in the lanes.
//
// They evaluate polynomials at 0, +-NEAR, +-FAR and infinity, and interpolate. These points are
// short enough for the input's and the output's coefficients to be exact, and round less than the
// usual 1 and 2.
#include "kernels/cpu/isa/build.h"

#define NEAR 0.625f
#define FAR 1.5f
#define NEAR_SQUARE (NEAR * NEAR)
#define FAR_SQUARE (FAR * FAR)

INLINE vf32 add_scaled(vf32 sum, float scale, vf32 x) {
  return vf_multiply_add(vf_splat(scale), x, sum);
}

// The filter's values at `point` and at its negative, over their Lagrange denominator.
INLINE void filter_pair(const vf32 *g, float point, float other_square, vf32 *out) {
  const float square = point * point, denominator = 2 * square * (square - other_square);
  vf32 even = add_scaled(g[0], square, g[2]);
  out[0] = add_scaled(even, point, g[1]) * (1 / denominator);
  out[1] = add_scaled(even, -point, g[1]) * (1 / denominator);
}

INLINE void filter_line(const vf32 *g, vf32 *out) {
  out[0] = g[0] * (1 / (NEAR_SQUARE * FAR_SQUARE));
  filter_pair(g, NEAR, FAR_SQUARE, out + 1);
  filter_pair(g, FAR, NEAR_SQUARE, out + 3);
  out[5] = g[2];
}

INLINE void input_pair(const vf32 *d, float point, float other_square, vf32 *out) {
  vf32 even = add_scaled(d[4], -other_square, d[2]), odd = add_scaled(d[3], -other_square, d[1]);
  out[0] = add_scaled(even, point, odd);
  out[1] = add_scaled(even, -point, odd);
}

INLINE vf32 input_end(const vf32 *d) {
  return add_scaled(add_scaled(d[4], -(NEAR_SQUARE + FAR_SQUARE), d[2]), NEAR_SQUARE * FAR_SQUARE,
                    d[0]);
}

INLINE void input_line(const vf32 *d, vf32 *out) {
  out[0] = input_end(d);
  input_pair(d, NEAR, FAR_SQUARE, out + 1);
  input_pair(d, FAR, NEAR_SQUARE, out + 3);
  out[5] = input_end(d + 1);
}

INLINE void output_line(const vf32 *m, vf32 *out) {
  vf32 near_even = m[1] + m[2], near_odd = m[1] - m[2];
  vf32 far_even = m[3] + m[4], far_odd = m[3] - m[4];
  out[0] = m[0] + near_even + far_even;
  out[1] = add_scaled(near_odd * NEAR, FAR, far_odd);
  out[2] = add_scaled(near_even * NEAR_SQUARE, FAR_SQUARE, far_even);
  out[3] = add_scaled(add_scaled(m[5], NEAR_SQUARE * NEAR, near_odd), FAR_SQUARE * FAR, far_odd);
}

// Turns `from` vectors into `to`.
typedef struct line {
  void (*apply)(const vf32 *in, vf32 *out);
  int from, to;
} line;

// Down each column, and then along each row.
INLINE void transform_square(line l, const kerf_transform *t, int64_t at, int64_t lanes) {
  vf32 in[KERF_PATCH_SIDE], out[KERF_PATCH_SIDE], half[KERF_PATCH_SIDE][KERF_PATCH_SIDE];
  UNROLL for (int x = 0; x < l.from; x++) {
    UNROLL for (int y = 0; y < l.from; y++) {
      in[y] = vf_load_lanes(t->from[y * l.from + x] + t->offset + at, lanes);
    }
    l.apply(in, out);
    UNROLL for (int y = 0; y < l.to; y++) half[y][x] = out[y];
  }
  float *row = t->to + at;
  for (int y = 0; y < l.to; y++, row += t->to_row_stride) {
    l.apply(half[y], out);
    UNROLL for (int x = 0; x < l.to; x++) vf_store(row + x * t->to_column_stride, out[x]);
  }
}

INLINE void transform_channels(line l, const kerf_transform *t) {
  int64_t at = 0;
  for (; at + LANES <= t->count; at += LANES) transform_square(l, t, at, LANES);
  if (at < t->count) transform_square(l, t, at, t->count - at);
}

void PER_ISA(transform)(const kerf_transform *transform) {
  const kerf_transform t = *transform;  // The stores cannot alias a copy.
  switch (t.kind) {
    case KERF_TRANSFORM_FILTER:
      transform_channels((line){filter_line, KERF_FILTER_SIDE, KERF_PATCH_SIDE}, &t);
      break;
    case KERF_TRANSFORM_INPUT:
      transform_channels((line){input_line, KERF_PATCH_SIDE, KERF_PATCH_SIDE}, &t);
      break;
    default: transform_channels((line){output_line, KERF_PATCH_SIDE, KERF_OUTPUT_SIDE}, &t); break;
  }
}

INLINE vf32 add_squares(vf32 sum, const float *from, int64_t lanes) {
  vf32 x = vf_load_lanes(from, lanes);
  return vf_multiply_add(x, x, sum);
}

// `height` sums at a time hide the latency.
INLINE float sum_rows(const float *const *rows, int row_count, int64_t columns, int height) {
  vf32 sums[KERF_PATCH_SIDE] = {0}, total = vf_splat(0);
  for (const float *const *end = rows + row_count; rows < end; rows += height) {
    int64_t at = 0;
    for (; at + LANES <= columns; at += LANES) {
      UNROLL for (int i = 0; i < height; i++) sums[i] = add_squares(sums[i], rows[i] + at, LANES);
    }
    if (at == columns) continue;
    UNROLL for (int i = 0; i < height; i++) sums[i] =
        add_squares(sums[i], rows[i] + at, columns - at);
  }
  UNROLL for (int i = 0; i < height; i++) total += sums[i];
  UNROLL for (int level = 0; level < __builtin_ctz(LANES); level++) total +=
      vf_swap(total, 1 << level);
  return total[0];
}

float PER_ISA(sum_squares)(const float *const *rows, int row_count, int64_t columns) {
  return row_count % KERF_PATCH_SIDE ? sum_rows(rows, row_count, columns, 1)
                                     : sum_rows(rows, row_count, columns, KERF_PATCH_SIDE);
}
