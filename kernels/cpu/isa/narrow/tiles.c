// The narrow microkernel: one text, specialised for each form and each size of tile.
#include "kernels/cpu/isa/narrow/forms.h"

// The first three are constants once all is inlined, and then `sums` are registers. An array
// in here would keep clang from seeing that.
typedef struct tile {
  narrow_form form;
  int rows, vectors;
  vu32 (*sums)[TILE_VECTORS];
  const char **a;  // Each row's steps, which have been read up to `at` bytes.
  int64_t at;
  const char *b, *prefetch;
  int64_t prefetch_step;
} tile;

#define FOR_EACH_VECTOR(t, j) UNROLL for (int64_t j = 0; j < (t)->vectors; j++)
#define FOR_EACH_SUM(t, i, j) UNROLL for (int64_t i = 0; i < (t)->rows; i++) FOR_EACH_VECTOR(t, j)

INLINE vu32 splat_word(const char *from) {
  uint32_t word;
  memcpy(&word, from, sizeof word);
  return (vu32){0} + word;
}

INLINE vu32 panel_words(const char *row, int64_t j) {
  return (vu32)vf_load(row + j * sizeof(vf32));
}

// Of the forms that take a step in two halves. The second bf16 goes first, as in AVX-512 BF16, so
// that both forms give the same bits.
INLINE int half_in_row(narrow_form form, int half) { return form == WIDEN_BF16 ? 1 - half : half; }

// It is read each time, since AVX2 has no register to keep it in.
INLINE vu32 high_halves(void) {
#define FOUR(x) x, x, x, x
  static const volatile union {
    uint32_t lanes[16];
    vu32 vector;
  } mask = {{FOUR(0xffff0000), FOUR(0xffff0000), FOUR(0xffff0000), FOUR(0xffff0000)}};
  return mask.vector;
}

INLINE vu32 right_vector(const tile *t, int64_t j, int half) {
  vu32 words = panel_words(t->b, j);
  switch (t->form) {
    case WIDEN_F16: return (vu32)vf_from_f16(t->b + (2 * j + half) * sizeof(vf32) / 2);
    case WIDEN_BF16: return half ? words << 16 : words & high_halves();
    case DOT_SHORTS: return (vu32)(half ? odd_bytes(words) : even_bytes(words));
    default: return words;
  }
}

// Given the choice of which operand to overwrite, GCC 12 moves the sums about and spills some. So
// there `sum` is updated in place, by the x86 `instruction` that does as `plainly` says.
#if defined(__AVX2__) && !defined(__clang__)
#define UPDATE(sum, instruction, a, b, plainly) \
  __asm__ volatile(instruction : "+v"(sum) : "v"(a), "v"(b))
#else
#define UPDATE(sum, instruction, a, b, plainly) ((sum) = (vu32)(plainly))
#endif

INLINE vu32 add_products(narrow_form form, vu32 sum, vu32 a, vu32 b) {
#if defined(KERF_DOT_BF16) && !defined(KERF_DOT_SQUARES)
  if (form == DOT_BF16) {
    UPDATE(sum, "vdpbf16ps %2, %1, %0", a, b, vf_dot_bf16((vf32)sum, a, b));
    return sum;
  }
#endif
#ifdef SATURATES
  if (form == DOT_SHORTS || form == DOT_PAIRS) {
    vu32 pairs = vi_pair_shorts((vi16)a, (vi16)b);
    UPDATE(sum, "vpaddd %1, %0, %0", pairs, pairs, sum + pairs);
    return sum;
  }
  if (form == BOUNDED) {
    vu16 pairs = vi_pair_bytes(a, b);
    UPDATE(sum, "vpaddw %1, %0, %0", pairs, pairs, (vu16)sum + pairs);
    return sum;
  }
#else
  if (form == DOT_BYTES) return vi_dot_bytes(sum, a, b);
  if (form == DOT_PAIRS) return vi_dot_shorts(sum, a, b);
#endif
  UPDATE(sum, "vfmadd231ps %2, %1, %0", a, b, vf_multiply_add((vf32)a, (vf32)b, (vf32)sum));
  return sum;
}

INLINE void add_step(tile *t) {
  UNROLL for (int half = 0; half < row_step_bytes(t->form) / WORD; half++) {
    vu32 right[TILE_VECTORS];
    FOR_EACH_VECTOR(t, j) right[j] = right_vector(t, j, half);
    UNROLL for (int i = 0; i < t->rows; i++) {
      vu32 left = splat_word(t->a[i] + t->at + (int64_t)half_in_row(t->form, half) * WORD);
      FOR_EACH_VECTOR(t, j) {
        t->sums[i][j] = add_products(t->form, t->sums[i][j], left, right[j]);
      }
    }
  }
  t->at += row_step_bytes(t->form);
  t->b += t->vectors * sizeof(vf32);
}

// Rows i and i + 1 share their sums: the first has both rows' first two columns, and the second
// their last two. An odd row pairs with itself.
INLINE void add_squares(tile *t) {
#ifdef KERF_DOT_SQUARES
  UNROLL for (int i = 0; i < t->rows; i += 2) {
    const char *first = t->a[i] + t->at, *second = t->a[i + (i + 1 < t->rows)] + t->at;
    vu32 left =
        (vu32)vcombine_u8(vld1_u8((const uint8_t *)first), vld1_u8((const uint8_t *)second));
    FOR_EACH_VECTOR(t, j) UNROLL for (int half = 0; half < 2; half++) {
      t->sums[i + half][j] = add_square_products(t->form == DOT_BYTES, t->sums[i + half][j], left,
                                                 panel_words(t->b, half * t->vectors + j));
    }
  }
#endif
  t->at += 2 * WORD;
  t->b += 2 * t->vectors * sizeof(vf32);
}

INLINE void unpair_rows(const tile *t) {
  UNROLL for (int i = 0; i < t->rows; i += 2) FOR_EACH_VECTOR(t, j) {
    vu32 x = t->sums[i][j], y = t->sums[i + 1][j];
    t->sums[i][j] = (vu32){x[0], x[1], y[0], y[1]};
    t->sums[i + 1][j] = (vu32){x[2], x[3], y[2], y[3]};
  }
}

INLINE void add_two_steps(tile *t) {
  UNROLL for (int bytes = 0; bytes < 2 * t->vectors * (int)sizeof(vf32);
              bytes += KERF_PREFETCH_PERIOD) {
    __builtin_prefetch(t->prefetch, 0, 2);
    t->prefetch += t->prefetch_step;
  }
  if (takes_squares(t->form)) {
    add_squares(t);
    return;
  }
  add_step(t);
  add_step(t);
}

// `count` is even.
INLINE void add_steps(tile *t, int64_t count) {
  const int64_t end = count * row_step_bytes(t->form);
  do add_two_steps(t);
  while (t->at != end);
}

// The registers hold one run's 16-bit sums, and the 32-bit ones wait in memory.
INLINE void add_runs(tile *t, int64_t steps) {
#ifdef SATURATES
  volatile vu32 totals[TILE_ROWS][TILE_VECTORS];
  FOR_EACH_SUM(t, i, j) totals[i][j] = (vu32){0};
  for (; steps > 0; steps -= RUN_STEPS) {
    FOR_EACH_SUM(t, i, j) t->sums[i][j] = panel_words(t->b, j);
    t->b += t->vectors * sizeof(vf32);
    UNROLL for (int step = 0; step < RUN_STEPS; step += 2) add_two_steps(t);
    FOR_EACH_SUM(t, i, j) totals[i][j] += vi_pair_shorts((vi16)t->sums[i][j], (vi16){0} + 1);
  }
  FOR_EACH_SUM(t, i, j) t->sums[i][j] = totals[i][j];
#else
  (void)t, (void)steps;
#endif
}

// A packed row starts with its scale.
INLINE vu32 scaled_back(vu32 sum, vu32 column_scales, const char *row) {
  return (vu32)(__builtin_convertvector((vi32)sum, vf32) * (vf32)column_scales *
                (vf32)splat_word(row));
}

INLINE void finish(const tile *t, const kerf_narrow_strip *strip, const char *panel, float *out) {
  const bool scaled = is_integer(t->form) && kerf_is_scaled(strip->arithmetic);
  const int64_t stride = strip->out_stride;
  FOR_EACH_SUM(t, i, j) {
    vu32 sum = t->sums[i][j];
    if (scaled) sum = scaled_back(sum, panel_words(panel, j), t->a[i] - WORD);
    vf_store(out + i * stride + j * LANES, (vf32)sum);
  }
}

INLINE void multiply_tile(narrow_form form, int rows, int vectors, const kerf_narrow_strip *strip,
                          int64_t column) {
  vu32 sums[TILE_ROWS][TILE_VECTORS];
  const char *a[TILE_ROWS];
  const int64_t offset = column * strip->column_bytes;
  tile t = {form,
            rows,
            vectors,
            sums,
            .a = a,
            .b = strip->b + offset + sizeof(vf32) * HEADER_WORDS * vectors,
            .prefetch = strip->prefetch + offset * strip->prefetch_step / KERF_PREFETCH_PERIOD,
            .prefetch_step = strip->prefetch_step};
  UNROLL for (int i = 0; i < rows; i++) a[i] = strip->a + i * strip->a_stride + WORD;
  FOR_EACH_SUM(&t, i, j) {
    sums[i][j] = form == DOT_BYTES ? panel_words(strip->b + offset, vectors + j) : (vu32){0};
  }
  if (takes_squares(form) && rows % 2) FOR_EACH_VECTOR(&t, j) sums[rows][j] = (vu32){0};
  if (form == BOUNDED) {
    add_runs(&t, step_count(form, strip->k));
  } else {
    add_steps(&t, step_count(form, strip->k));
  }
  if (takes_squares(form)) unpair_rows(&t);
  finish(&t, strip, strip->b + offset, strip->out + column);
}

#define DEFINE_TILE(form, rows, vectors)                                                  \
  static void form##_##rows##x##vectors(const kerf_narrow_strip *strip, int64_t column) { \
    multiply_tile(form, rows, vectors, strip, column);                                    \
  }
#define NAME_TILE(form, rows, vectors) form##_##rows##x##vectors,
#define EACH_HEIGHT(X, form, vectors) \
  X(form, 1, vectors)                 \
  X(form, 2, vectors)                 \
  X(form, 3, vectors) X(form, 4, vectors) X(form, 5, vectors) X(form, 6, vectors)
#define EACH_TILE(X, form) EACH_HEIGHT(X, form, 1) EACH_HEIGHT(X, form, TILE_VECTORS)

#if defined(SATURATES)
#define EACH_OWN_FORM(X) X(DOT_SHORTS) X(BOUNDED)
#elif defined(KERF_DOT_TILES)
#define EACH_OWN_FORM(X)
#elif defined(KERF_DOT_BF16)
#define EACH_OWN_FORM(X) X(DOT_BYTES) X(DOT_BF16)
#else
#define EACH_OWN_FORM(X) X(DOT_BYTES)
#endif
#define EACH_FORM(X) X(WIDEN_F16) X(WIDEN_BF16) X(DOT_PAIRS) EACH_OWN_FORM(X)

#define DEFINE_FORM(form) EACH_TILE(DEFINE_TILE, form)
#define NAME_FORM(form) [form] = {EACH_TILE(NAME_TILE, form)},
EACH_FORM(DEFINE_FORM)

// Without this, the epilogue waits for memory while the multiplier is idle.
INLINE void prefetch_streams(const kerf_narrow_strip *strip, int64_t column, int64_t columns) {
  for (int s = 0; s < strip->stream_count; s++) {
    const kerf_stream *stream = &strip->streams[s];
    int64_t end = (column + columns) * stream->size;
    for (int64_t at = kerf_round_up(column * stream->size, KERF_CACHE_LINE); at < end;
         at += KERF_CACHE_LINE) {
      for (int64_t i = 0; i < strip->rows; i++)
        __builtin_prefetch(stream->data + i * stream->row_stride + at, 0, 2);
    }
  }
}

#ifdef KERF_DOT_TILES
#include "kernels/cpu/isa/narrow/amx.h"
#endif

static void multiply(const kerf_narrow_strip *strip) {
#ifdef KERF_DOT_TILES
  if (takes_amx(form_of(strip->arithmetic))) {
    multiply_with_amx(strip);
    return;
  }
#endif
  typedef void (*tile_function)(const kerf_narrow_strip *, int64_t);
  static const tile_function tiles[][2 * TILE_ROWS] = {EACH_FORM(NAME_FORM)};
  const tile_function *thin = &tiles[form_of(strip->arithmetic)][strip->rows - 1];
  for (int64_t column = 0, width; column < strip->columns; column += width) {
    width = strip->columns - column > PANEL - LANES ? PANEL : LANES;
    prefetch_streams(strip, column, width);
    thin[width == PANEL ? TILE_ROWS : 0](strip, column);
  }
}

#ifdef __AVX2__
static const double PAIRS_SPEEDUP = 1.6;
#else
static const double PAIRS_SPEEDUP = 0.3;  // No instruction multiplies and adds them.
#endif

static kerf_narrow_sizes sizes(kerf_arithmetic arithmetic, int64_t k) {
  const narrow_form form = form_of(arithmetic);
  const int64_t steps = step_count(form, k),
                runs = form == BOUNDED ? kerf_ceil_div(k, RUN_DEPTH) : 0;
  kerf_narrow_sizes result = {.row_bytes = WORD + steps * row_step_bytes(form),
                              .column_bytes = (HEADER_WORDS + steps + runs) * WORD,
                              .depth = padded_depth(k),
                              .speedup = form == DOT_BYTES   ? 3
                                         : form == DOT_PAIRS ? PAIRS_SPEEDUP
                                                             : 1,
                              .strip_rows = TILE_ROWS};
  if (form == BOUNDED) result.speedup = 2;
#ifdef KERF_DOT_TILES
  if (takes_amx(form)) result.speedup = form == DOT_BYTES ? 8 : 5, result.strip_rows = 2 * AMX_SIDE;
#endif
  if (kerf_is_scaled(arithmetic)) {
    result.row_bytes = WORD + kerf_round_up(k, QUANTIZED_AT_ONCE) * (form == DOT_PAIRS ? 2 : 1);
    result.scratch_bytes = (kerf_round_up(k, QUANTIZED_AT_ONCE) + LANES) * WORD;
  }
  return result;
}

const kerf_narrow_loops PER_ISA(narrow) = {sizes, PER_ISA(pack_row), PER_ISA(pack_columns),
                                           multiply};
