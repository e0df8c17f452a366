// Packs the columns of a right operand, one in each lane: rounds them, or quantizes them.
#include "kernels/cpu/isa/functions.h"
#include "kernels/cpu/isa/narrow/mix.h"

INLINE vf32 element(const kerf_narrow_columns *c, int64_t row) {
  return row < c->k ? vf_load(c->from + row * c->width) : vf_splat(0);
}

INLINE char *word_row(const kerf_narrow_columns *c, int64_t index) {
  return c->to + index * c->width * WORD;
}

static void pack_floats(const kerf_narrow_columns *c) {
  for (int64_t at = 0; at < padded_depth(c->k); at += 2) {
    char *to = word_row(c, HEADER_WORDS + at / 2);
    vf32 first = element(c, at), second = element(c, at + 1);
    if (c->arithmetic == KERF_F32_BY_F16) {
      vf_to_f16(to, first);
      vf_to_f16(to + sizeof(vf32) / 2, second);
    } else {
      vf_store(to, (vf32)((vu32)vf_round_to_bf16(first) >> 16 | (vu32)vf_round_to_bf16(second)));
    }
  }
}

static void mix_columns(kerf_narrow_columns *c) {
  const int64_t part = padded_depth(c->k) / PARTS;
  for (int64_t at = 0; at < part; at++) {
    vf32 x[PARTS];
    UNROLL for (int i = 0; i < PARTS; i++) x[i] = element(c, i * part + at);
    mix(x);
    UNROLL for (int i = 0; i < PARTS; i++) vf_store(c->from + (i * part + at) * c->width, x[i]);
  }
  c->k = padded_depth(c->k);
}

// The scale at which the largest element is 127; NaN if there is a NaN or an infinity.
// BOUNDED holds the sum of two neighbours to that too, so that vi_pair_bytes cannot saturate: it
// is at most 128 after rounding, and 255 * 128 fits.
static vf32 scale_of(const kerf_narrow_columns *c) {
  vf32 largest = vf_splat(0), spoilt = vf_splat(0);
  for (int64_t at = 0; at < c->k; at += 2) {
    vf32 first = element(c, at) * (1.0f / 127), second = element(c, at + 1) * (1.0f / 127);
    vf32 here = vf_at_least(vf_abs(first), vf_abs(second));
    if (form_of(KERF_SCALED_I8) == BOUNDED) here = vf_at_least(here, vf_abs(first + second));
    largest = vf_at_least(largest, here);
    spoilt += (first + second) * 0;
  }
  return vf_at_least(largest, vf_splat(SMALLEST_SCALE)) + spoilt;
}

// Raises the scale until what each 16-bit lane takes from each run is short enough.
static vf32 bound_runs(const kerf_narrow_columns *c, vf32 scale) {
  vf32 inverse = 1.0f / scale, longest = vf_splat(0);
  for (int64_t run = 0; run < c->k; run += RUN_DEPTH) {
    vf32 squares[4] = {0};
    for (int64_t at = run; at < run + RUN_DEPTH; at += 4) {
      UNROLL for (int u = 0; u < 4; u++) {
        vf32 x = element(c, at + u) * inverse;
        squares[u] = vf_multiply_add(x, x, squares[u]);
      }
    }
    longest = vf_at_least(longest, vf_at_least(squares[0] + squares[1], squares[2] + squares[3]));
  }
  vf32 excess = vf_sqrt(longest) / LONGEST_UNROUNDED;
  return scale * vf_at_least(excess, vf_splat(1));
}

// Packs up to a run's depth from `start` on, and takes LEFT_OFFSET's products in each
// 16-bit lane from `sums`.
static void pack_run(const kerf_narrow_columns *c, vf32 inverse, int64_t start, int64_t index,
                     vu32 sums[2]) {
  const narrow_form form = form_of(c->arithmetic);
  const bool crossed = form == DOT_SHORTS;
  for (int64_t at = start; at < kerf_min(start + RUN_DEPTH, 4 * step_count(form, c->k)); at += 4) {
    vu32 bytes[4];
    UNROLL for (int u = 0; u < 4; u++) {
      vu32 x = (vu32)nearest_integer(element(c, at + u) * inverse);
      sums[u / 2] -= x * LEFT_OFFSET;
      bytes[u] = x & 0xff;
    }
    vu32 middle = crossed ? bytes[2] << 8 | bytes[1] << 16 : bytes[1] << 8 | bytes[2] << 16;
    vf_store(word_row(c, index++), (vf32)(bytes[0] | middle | bytes[3] << 24));
  }
}

// Returns what makes up for LEFT_OFFSET in each column.
static vu32 pack_integers(const kerf_narrow_columns *c, vf32 scale) {
  const bool bounded = form_of(c->arithmetic) == BOUNDED;
  vu32 total = {0};
  for (int64_t at = 0, index = HEADER_WORDS; at < padded_depth(c->k); at += RUN_DEPTH) {
    vu32 sums[2] = {0};
    pack_run(c, 1.0f / scale, at, index + bounded, sums);
    if (bounded) vf_store(word_row(c, index), (vf32)((sums[0] & 0xffff) | sums[1] << 16));
    index += RUN_STEPS + bounded;
    total += sums[0] + sums[1];
  }
  return total;
}

// Returns the scale.
static vf32 pack_pairs(const kerf_narrow_columns *c) {
  vf32 largest = vf_splat(SMALLEST_SCALE), squares[4] = {0};
  for (int64_t at = 0; at < c->k; at++) largest = vf_at_least(largest, vf_abs(element(c, at)));
  vf32 inverse = 1.0f / largest;
  for (int64_t at = 0; at < c->k; at += 4) {
    UNROLL for (int u = 0; u < 4; u++) {
      vf32 x = element(c, at + u) * inverse;
      squares[u] += x * x;
    }
  }
  vf32 length = vf_sqrt((squares[0] + squares[1]) + (squares[2] + squares[3]));
  vf32 scale = largest * vf_at_least(length * (1 / PAIRS_LENGTH), vf_splat(1.0f / INT16_MAX));
  scale = vf_at_least(scale, vf_splat(SMALLEST_SCALE)) + length * 0;
  inverse = 1.0f / scale;
  for (int64_t at = 0; at < padded_depth(c->k); at += 2) {
    vi32 first = nearest_integer(element(c, at) * inverse),
         second = nearest_integer(element(c, at + 1) * inverse);
    vf_store(word_row(c, HEADER_WORDS + at / 2),
             (vf32)(((vu32)first & 0xffff) | (vu32)second << 16));
  }
  return scale;
}

// Puts each column's words of two steps side by side.
static void pair_steps(const kerf_narrow_columns *c) {
  for (int64_t step = 0; step < step_count(form_of(c->arithmetic), c->k); step += 2) {
    char *first = word_row(c, HEADER_WORDS + step), *second = word_row(c, HEADER_WORDS + step + 1);
    vf32 x = vf_load(first), y = vf_load(second);
    vf_store(first, vf_zip_low(x, y));
    vf_store(second, vf_zip_high(x, y));
  }
}

void PER_ISA(pack_columns)(const kerf_narrow_columns *columns) {
  kerf_narrow_columns c = *columns;  // The stores cannot alias a copy.
  const narrow_form form = form_of(c.arithmetic);
  vf32 scale = vf_splat(1);
  if (c.arithmetic == KERF_SCALED_I8) {
    mix_columns(&c);
    scale = scale_of(&c);
  }
  if (form == BOUNDED) scale = bound_runs(&c, scale);
  vu32 total = {0};
  if (form == DOT_PAIRS) {
    scale = pack_pairs(&c);
  } else if (is_integer(form)) {
    total = pack_integers(&c, scale);
  } else {
    pack_floats(&c);
  }
  if (takes_squares(form)) pair_steps(&c);
  vf_store(word_row(&c, 0), scale * (form == DOT_PAIRS ? 1 : 1.0f / PARTS));
  vf_store(word_row(&c, 1), (vf32)total);
}
