// The loops of attention, for one block of keys and one panel of queries.
//
// Each lane holds one query, and each row of vectors one key. So the softmax needs no sum across
// lanes, and a query's result does not depend on its neighbours.
#include "kernels/cpu/isa/build.h"
#include "kernels/cpu/isa/functions.h"
#include "kernels/cpu/isa/tile.h"

// Below this a weight counts as 0, so that its products with the values are never subnormal.
#define LEAST_EXPONENT (-60.0f)

// A low tile has too few sums to hide an FMA's latency, so 8 rows go as 4 and 4.
#define FOR_EACH_TILE(row, count, call)                 \
  for (int64_t row = 0; row < (count);) {               \
    if ((count)-row >= TILE_ROWS && (count)-row != 8) { \
      enum { ROWS = TILE_ROWS };                        \
      call, row += ROWS;                                \
    } else if ((count)-row >= 4) {                      \
      enum { ROWS = 4 };                                \
      call, row += ROWS;                                \
    } else {                                            \
      enum { ROWS = 1 };                                \
      call, row += ROWS;                                \
    }                                                   \
  }

// Adds to the tile the product of a strided matrix and `depth` rows of a panel.
INLINE void accumulate(tile t, const float *a, int64_t row_stride, int64_t step, const float *b,
                       int64_t depth) {
  const float *rows[TILE_ROWS];
  UNROLL for (int i = 0; i < t.rows; i++) rows[i] = a + i * row_stride;
  _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; k++, b += PANEL) {
    vf32 panel_row[TILE_VECTORS];
    UNROLL for (int64_t j = 0; j < t.vectors; j++) panel_row[j] = vf_load(b + j * LANES);
    FOR_EACH_SUM(t, i, j) {
      t.sums[i][j] = add_product(t.sums[i][j], vf_splat(rows[i][k * step]), panel_row[j]);
    }
  }
}

INLINE void store_tile(tile t, float *to) {
  FOR_EACH_SUM(t, i, j) vf_store(to + i * PANEL + j * LANES, t.sums[i][j]);
}

INLINE void score_tile(const kerf_attend *a, int64_t key, int rows, int vectors) {
  vf32 sums[TILE_ROWS][TILE_VECTORS];
  tile t = {rows, vectors, sums};
  FOR_EACH_SUM(t, i, j) sums[i][j] = vf_splat(0);
  accumulate(t, a->keys + key * a->key_stride, a->key_stride, 1, a->queries, a->depth);
  store_tile(t, a->scores + key * PANEL);
}

INLINE void mix_tile(const kerf_attend *a, const vf32 *factors, int64_t column, int rows,
                     int vectors) {
  vf32 sums[TILE_ROWS][TILE_VECTORS];
  tile t = {rows, vectors, sums};
  float *out = a->out + column * PANEL;
  FOR_EACH_SUM(t, i, j) sums[i][j] = vf_load(out + i * PANEL + j * LANES) * factors[j];
  accumulate(t, a->values + column, 1, a->value_stride, a->scores, a->count);
  store_tile(t, out);
}

// A term that is the same for all queries has one float for each key.
INLINE vf32 term_at(const kerf_score_term *term, int64_t key, int64_t vector) {
  if (term->by_query) return vf_load(term->data + key * PANEL + vector * LANES);
  return vf_splat(term->data[key * term->key_stride]);
}

#define FOR_EACH_SCORE(a, key, j, vectors) \
  for (int64_t key = 0; key < (a)->count; key++) UNROLL for (int64_t j = 0; j < (vectors); j++)

INLINE void adjust_scores(const kerf_attend *a, int vectors) {
  float *scores = a->scores;
  const vf32 fill = vf_splat(a->fill);
  for (int i = 0; i < a->bias_count; i++) {
    const kerf_score_term bias = a->biases[i];
    FOR_EACH_SCORE(a, key, j, vectors) {
      float *at = scores + key * PANEL + j * LANES;
      vf_store(at, vf_load(at) + term_at(&bias, key, j));
    }
  }
  // Key k is inside the window of the queries from k - high to k - low.
  for (int64_t key = 0; key < a->count; key++) {
    int64_t first = kerf_max(key - a->high, 0), end = kerf_min(key - a->low + 1, PANEL);
    if (first == 0 && end == PANEL) continue;
    UNROLL for (int64_t j = 0; j < vectors; j++) {
      float *at = scores + key * PANEL + j * LANES;
      vi32 inside = lanes_below(kerf_max(end, 0) - j * LANES) &
                    ~lanes_below(kerf_min(first, PANEL) - j * LANES);
      vf32 outside = vf_splat(a->outside);
      if (a->adds_outside) outside += vf_load(at);
      vf_store(at, vf_select(inside, vf_load(at), outside));
    }
  }
  if (!a->mask.data) return;
  const kerf_score_term mask = a->mask;
  FOR_EACH_SCORE(a, key, j, vectors) {
    float *at = scores + key * PANEL + j * LANES;
    vf_store(at, vf_select(term_at(&mask, key, j) != 0, vf_load(at), fill));
  }
}

// Replaces each x <= 0 with e^x. The lines go over all the vectors in turn, to hide their latency.
INLINE void exponentials(vf32 *x, int count) {
  enum { MOST = 6, TERMS = KERF_COUNT(exp_table) };
  const float rounder = 0x1.8p23f + 127;
  vf32 rounded[MOST], r[MOST], sums[MOST];
  UNROLL for (int i = 0; i < count; i++) {
    r[i] = vf_at_least(x[i], vf_splat(LEAST_EXPONENT));
    rounded[i] = vf_multiply_add(r[i], vf_splat(LOG2_E), vf_splat(rounder));
  }
  UNROLL for (int i = 0; i < count; i++) {
    vf32 n = rounded[i] - rounder;
    r[i] = vf_fma(n, vf_splat(-LN2_LOW), vf_fma(n, vf_splat(-LN2_HIGH), r[i]));
    sums[i] = vf_splat(exp_table[TERMS - 1]);
  }
  UNROLL for (int t = TERMS - 2; t >= -1; t--) {
    UNROLL for (int i = 0; i < count; i++) sums[i] =
        vf_fma(sums[i], r[i], vf_splat(t < 0 ? 1 : exp_table[t]));
  }
  UNROLL for (int i = 0; i < count; i++) x[i] =
      sums[i] * (vf32)(((vu32)rounded[i] << 23) & ~(vu32)(x[i] < LEAST_EXPONENT));
}

// The weights are added in the order of the keys, so that masked keys leave a sum's bits alone.
INLINE void weigh_keys(float *scores, vf32 shift, vf32 *sum, int count) {
  vf32 x[6];
  UNROLL for (int64_t i = 0; i < count; i++) x[i] = vf_load(scores + i * PANEL) - shift;
  exponentials(x, count);
  UNROLL for (int64_t i = 0; i < count; i++) {
    vf_store(scores + i * PANEL, x[i]);
    *sum += x[i];
  }
}

// Turns one vector's scores into weights. Returns the factor by which the earlier blocks' shrink.
static vf32 weigh(const kerf_attend *a, int64_t vector) {
  float *scores = a->scores + vector * LANES;
  const int64_t count = a->count;
  // A NaN may be missed here, but it reaches the sum.
  vf32 before = vf_load(a->largest + vector * LANES), largest = before, other = before;
  for (int64_t key = 0; key < count; key += 2) {
    largest = vf_at_least(largest, vf_load(scores + key * PANEL));
    other = vf_at_least(other, vf_load(scores + kerf_min(key + 1, count - 1) * PANEL));
  }
  largest = vf_at_least(largest, other);
  vf32 shift = vf_select(largest == -INFINITY, vf_splat(0), largest), factor = before - shift;
  exponentials(&factor, 1);
  vf32 sum = vf_splat(0);
  int64_t key = 0;
  for (; key + 6 <= count; key += 6) weigh_keys(scores + key * PANEL, shift, &sum, 6);
  for (; key < count; key++) weigh_keys(scores + key * PANEL, shift, &sum, 1);
  vf_store(a->largest + vector * LANES, largest);
  vf_store(a->totals + vector * LANES, vf_load(a->totals + vector * LANES) * factor + sum);
  return factor;
}

INLINE void attend(const kerf_attend *block, int vectors) {
  const kerf_attend a = *block;  // The stores cannot alias a copy.
  FOR_EACH_TILE(key, a.count, score_tile(&a, key, ROWS, vectors))
  adjust_scores(&a, vectors);
  vf32 factors[TILE_VECTORS];
  for (int j = 0; j < vectors; j++) factors[j] = weigh(block, j);
  FOR_EACH_TILE(column, a.width, mix_tile(&a, factors, column, ROWS, vectors))
}

#define DEFINE_ATTEND(vectors)                                                       \
  static __attribute__((noinline)) void attend_##vectors(const kerf_attend *block) { \
    if ((vectors) <= TILE_VECTORS) attend(block, vectors);                           \
  }
DEFINE_ATTEND(1)
DEFINE_ATTEND(2)
DEFINE_ATTEND(3)
DEFINE_ATTEND(4)

void PER_ISA(attend)(const kerf_attend *block) {
  static void (*const by_width[])(const kerf_attend *) = {attend_1, attend_2, attend_3, attend_4};
  by_width[kerf_ceil_div(block->lanes, LANES) - 1](block);
}

void PER_ISA(scale_panel)(float *panel, int64_t rows, const float *factors) {
  vf32 by[TILE_VECTORS];
  UNROLL for (int64_t j = 0; j < TILE_VECTORS; j++) by[j] = vf_load(factors + j * LANES);
  for (; rows > 0; rows--, panel += PANEL) {
    UNROLL for (int64_t j = 0; j < TILE_VECTORS; j++)
        vf_store(panel + j * LANES, vf_load(panel + j * LANES) * by[j]);
  }
}
