// Copying and transposing matrices of 32-bit elements, which need not be floats nor aligned.
#include <string.h>

#include "kernels/cpu/isa/build.h"

INLINE void copy_rows(kerf_gather g) {
  if (g.pad && g.columns <= LANES) {
    for (; g.rows > 0; g.rows--, g.from += g.row_stride, g.to += g.to_stride)
      vf_store(g.to, vf_load_first(g.from, (int)g.columns));
  }
  for (int64_t row = 0; row < g.rows; row++) {
    const float *from = g.from + row * g.row_stride;
    float *to = g.to + row * g.to_stride;
    int64_t at = 0;
    for (; at + LANES <= g.columns; at += LANES) vf_store(to + at, vf_load(from + at));
    int64_t left = g.columns - at;
    if (left) vf_store_lanes(to + at, vf_load_first(from + at, (int)left), g.pad ? LANES : left);
  }
}

// Copies four rows of a vector's width, from a source whose columns are contiguous.
INLINE void transpose_block(const float *from, int64_t from_stride, float *to, int64_t to_stride) {
  vf32 x[4];
  UNROLL for (int i = 0; i < 4; i++) x[i] = vf_load_quads(from + i * from_stride, 4 * from_stride);
  vf32 even_low = vf_zip_low(x[0], x[2]), even_high = vf_zip_high(x[0], x[2]);
  vf32 odd_low = vf_zip_low(x[1], x[3]), odd_high = vf_zip_high(x[1], x[3]);
  vf_store(to, vf_zip_low(even_low, odd_low));
  vf_store(to + to_stride, vf_zip_high(even_low, odd_low));
  vf_store(to + 2 * to_stride, vf_zip_low(even_high, odd_high));
  vf_store(to + 3 * to_stride, vf_zip_high(even_high, odd_high));
}

static void copy_elements(kerf_gather g, int64_t first_row, int64_t first_column) {
  if (first_column == g.columns) return;
  for (int64_t row = first_row; row < g.rows; row++) {
    const float *from = g.from + row * g.row_stride;
    float *to = g.to + row * g.to_stride;
    if (g.pad && g.columns % LANES) vf_store(to + g.columns / LANES * LANES, vf_splat(0));
    _Pragma("GCC unroll 4") for (int64_t at = first_column; at < g.columns; at++) {
      memcpy((void *)(to + at), (const void *)(from + at * g.column_stride), sizeof *to);
    }
  }
}

void PER_ISA(gather)(const kerf_gather *gather) {
  kerf_gather g = *gather;
  if (g.column_stride == 1) {
    copy_rows(g);
    return;
  }
  int64_t rows = g.row_stride == 1 ? g.rows / 4 * 4 : 0, columns = g.columns / LANES * LANES;
  for (int64_t column = 0; column < columns; column += LANES) {
    for (int64_t row = 0; row < rows; row += 4) {
      transpose_block(g.from + row + column * g.column_stride, g.column_stride,
                      g.to + row * g.to_stride + column, g.to_stride);
    }
  }
  copy_elements(g, rows, 0);
  g.rows = rows;
  copy_elements(g, 0, columns);
}
