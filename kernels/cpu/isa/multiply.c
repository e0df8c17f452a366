// The matmul microkernel: one text, specialised for each height and width of a tile.
#include "kernels/cpu/isa/build.h"
#include "kernels/cpu/isa/tile.h"

enum {
  PANEL_AHEAD = 8 * PANEL
};  // In floats: how far ahead a panel is brought to the first cache.

// A tile of f64 covers half of a panel, whose rows are `pitch` floats apart.
INLINE const float *add_outer_product(tile t, const float *const *a, int64_t k, const float *b,
                                      int64_t pitch) {
  vf32 panel_row[TILE_VECTORS];
  UNROLL for (int64_t j = 0; j < t.vectors; j++) panel_row[j] = vf_load(b + j * LANES);
  UNROLL for (int64_t j = 0; j < t.vectors * LANES; j += KERF_LINE_FLOATS)
      __builtin_prefetch(b + (t.wide ? 2 : 1) * (int64_t)PANEL_AHEAD + j);
  FOR_EACH_SUM(t, i, j) {
    t.sums[i][j] = t.wide ? add_wide_product(t.sums[i][j], a[i] + k, panel_row[j])
                          : add_product(t.sums[i][j], vf_splat(a[i][k]), panel_row[j]);
  }
  return b + pitch;
}

INLINE void accumulate(tile t, const kerf_strip *strip, int64_t column) {
  const int64_t words = t.wide ? 2 : 1, within = t.wide ? column % PANEL : 0;
  const int64_t width =
      t.wide ? kerf_min(kerf_round_up(strip->columns - column + within, LANES), PANEL)
             : (int64_t)t.vectors * LANES;
  const float *b =
      strip->b + (column - within) * strip->b_depth + strip->b_start * width + 2 * within;
  const char *ahead = (const char *)(strip->prefetch + column * strip->prefetch_pitch);
  const int64_t left_ahead = column + PANEL >= strip->columns ? strip->left_ahead : 0;
  const int64_t step = strip->prefetch_step;
  const kerf_segment *end = strip->segments + strip->segment_count;
  for (const kerf_segment *segment = strip->segments; segment != end; segment++) {
    const float *a[TILE_ROWS];
    UNROLL for (int i = 0; i < t.rows; i++) a[i] = segment->rows[i];
    int64_t k = 0;
    while (k + KERF_LINE_FLOATS <= segment->depth) {
      for (int64_t i = within ? 0 : strip->prefetch_lines; i > 0; i--, ahead += step) {
        __builtin_prefetch(ahead, 0, 2);
      }
      if (left_ahead)
        UNROLL for (int i = 0; i < t.rows; i++) __builtin_prefetch(a[i] + (k + left_ahead), 0, 2);
      do {
        UNROLL for (int u = 0; u < 4; u++) b =
            add_outer_product(t, a, k + u * words, b, width * words);
        k += 4 * words;
      } while (k % KERF_LINE_FLOATS);
    }
    for (; k < segment->depth; k += words) b = add_outer_product(t, a, k, b, width * words);
  }
}

// With a limit that is neither NaN nor -0, these are IEEE's maximum and minimum in fewer steps.
INLINE vf32 link_result(kerf_opcode code, vf32 sum, vf32 operand) {
  switch (code) {
    case KERF_OP_ADD: return sum + operand;
    case KERF_OP_SUBTRACT: return sum - operand;
    case KERF_OP_MULTIPLY: return sum * operand;
    case KERF_OP_MAXIMUM: return vf_select(sum <= operand, operand, sum);
    default: return vf_select(sum > operand, operand, sum);
  }
}

INLINE void apply(tile t, kerf_opcode code, const float *data, int64_t stride) {
  FOR_EACH_SUM(t, i, j) {
    vf32 operand = vf_load(data + i * stride + j * LANES);
    t.sums[i][j] = t.wide ? (vf32)((vf64)t.sums[i][j] + (vf64)operand)
                          : link_result(code, t.sums[i][j], operand);
  }
}

INLINE const float *link_data(const kerf_strip *strip, const kerf_link *link, int64_t column) {
  return link->data + strip->link_row * link->row_stride +
         (strip->link_column + column) * link->column_stride;
}

INLINE void finish(tile t, const kerf_strip *strip, int64_t column) {
  if (t.wide) column *= 2;
  if (strip->partial) apply(t, KERF_OP_ADD, strip->partial + column, strip->partial_stride);
  for (int l = 0; l < strip->link_count && !t.wide; l++) {
    const kerf_link *link = &strip->links[l];
    const float *data = link_data(strip, link, column);
    switch (link->code) {
      case KERF_OP_ADD: apply(t, KERF_OP_ADD, data, link->row_stride); break;
      case KERF_OP_SUBTRACT: apply(t, KERF_OP_SUBTRACT, data, link->row_stride); break;
      case KERF_OP_MULTIPLY: apply(t, KERF_OP_MULTIPLY, data, link->row_stride); break;
      case KERF_OP_MAXIMUM: apply(t, KERF_OP_MAXIMUM, data, 0); break;
      default: apply(t, KERF_OP_MINIMUM, data, 0); break;
    }
  }
  float *out = strip->out + column;
  const int64_t stride = strip->out_stride;
  FOR_EACH_SUM(t, i, j) vf_store(out + i * stride + j * LANES, t.sums[i][j]);
}

INLINE void multiply_tile(const kerf_strip *strip, int64_t column, int rows, int vectors,
                          bool wide) {
  vf32 sums[TILE_ROWS][TILE_VECTORS];
  tile t = {rows, vectors, sums, wide};
  FOR_EACH_SUM(t, i, j) t.sums[i][j] = vf_splat(0);
  accumulate(t, strip, column);
  finish(t, strip, column);
}

// Widths past TILE_VECTORS are never called, and compile to nothing.
#define DEFINE_TILE(rows, vectors)                                                     \
  static void tile_##rows##x##vectors(const kerf_strip *strip, int64_t column) {       \
    if ((vectors) <= TILE_VECTORS) multiply_tile(strip, column, rows, vectors, false); \
  }                                                                                    \
  static void wide_tile_##rows##x##vectors(const kerf_strip *strip, int64_t column) {  \
    if ((vectors) <= TILE_VECTORS) multiply_tile(strip, column, rows, vectors, true);  \
  }
#define NAME_TILE(rows, vectors) {tile_##rows##x##vectors, wide_tile_##rows##x##vectors},
#define EACH_HEIGHT(X, vectors) \
  X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)

EACH_HEIGHT(DEFINE_TILE, 1)
EACH_HEIGHT(DEFINE_TILE, 2)
EACH_HEIGHT(DEFINE_TILE, 3)
EACH_HEIGHT(DEFINE_TILE, 4)

INLINE void prefetch_tiles(const kerf_strip *strip, int64_t column) {
  for (int f = 0; f < strip->prefetch_count; f++) {
    const kerf_prefetch_rows *prefetch = &strip->prefetches[f];
    const float *first = prefetch->data + strip->prefetch_row * prefetch->row_stride;
    for (int64_t j = column; j < kerf_min(column + PANEL, prefetch->columns);
         j += KERF_LINE_FLOATS) {
      UNROLL for (int i = 0; i < TILE_ROWS; i++)
          __builtin_prefetch(first + i * prefetch->row_stride + j, 0, 2);
    }
  }
}

// One or two rows have too few sums to hide an FMA's latency, so they take several panels at once.
// Memory also comes faster in several streams. Returns the columns that it has done.
INLINE int64_t multiply_few_rows(const kerf_strip *strip, int rows) {
  const int64_t panels = 4 / rows, depth = strip->segments->depth;
  const float *a[] = {strip->segments->rows[0], strip->segments->rows[rows - 1]};
  int64_t column = 0;
  for (; column + panels * PANEL <= strip->columns; column += panels * PANEL) {
    vf32 sums[4][TILE_VECTORS];
    tile all = {4, TILE_VECTORS, sums};
    FOR_EACH_SUM(all, i, j) sums[i][j] = vf_splat(0);
    const float *b = strip->b + column * strip->b_depth + strip->b_start * PANEL;
    for (int64_t k = 0; k < depth; k++, b += PANEL) {
      UNROLL for (int64_t p = 0; p < panels; p++) add_outer_product(
          (tile){rows, TILE_VECTORS, sums + p * rows}, a, k, b + p * PANEL * strip->b_depth, 0);
    }
    UNROLL for (int64_t p = 0; p < panels; p++)
        finish((tile){rows, TILE_VECTORS, sums + p * rows}, strip, column + p * PANEL);
  }
  return column;
}

void PER_ISA(multiply)(const kerf_strip *strip) {
  static void (*const tiles[][TILE_ROWS][2])(const kerf_strip *, int64_t) = {
      {EACH_HEIGHT(NAME_TILE, 1)},
      {EACH_HEIGHT(NAME_TILE, 2)},
      {EACH_HEIGHT(NAME_TILE, 3)},
      {EACH_HEIGHT(NAME_TILE, 4)}};
  int64_t column = 0, lanes = strip->wide ? LANES / 2 : LANES;
  if (strip->rows <= 2 && strip->segment_count == 1 && !strip->wide && !strip->prefetch_lines)
    column = strip->rows == 1 ? multiply_few_rows(strip, 1) : multiply_few_rows(strip, 2);
  for (; column < strip->columns; column += TILE_VECTORS * lanes) {
    int64_t vectors =
        kerf_min(kerf_ceil_div((strip->columns - column) << strip->wide, LANES), TILE_VECTORS);
    prefetch_tiles(strip, column);
    tiles[vectors - 1][strip->rows - 1][strip->wide](strip, column);
  }
}
