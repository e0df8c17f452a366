// Packs one row of a left operand: rounds it, or finds its scale and quantizes it.
#include "kernels/cpu/isa/functions.h"
#include "kernels/cpu/isa/narrow/mix.h"

typedef uint8_t lane_bytes __attribute__((vector_size(LANES)));
typedef int8_t signed_lane_bytes __attribute__((vector_size(LANES)));
typedef int16_t lane_shorts __attribute__((vector_size(2 * LANES)));

// The vector at `at` of a row of `k`, which is padded with zeros.
INLINE vf32 load_padded(const float *row, int64_t k, int64_t at) {
  if (__builtin_expect(at + LANES <= k, 1)) return vf_load(row + at);
  return at < k ? vf_load_first(row + at, (int)(k - at)) : vf_splat(0);
}

static void pack_floats(kerf_arithmetic arithmetic, int64_t k, const float *row, char *to) {
  for (int64_t at = 0; at < padded_depth(k); at += LANES) {
    vf32 x = load_padded(row, k, at);
    if (arithmetic == KERF_BF16_BY_BF16) x = vf_round_to_bf16(x);
    if (form_of(arithmetic) == DOT_BF16) {
      lane_shorts halves = __builtin_convertvector((vi32)x >> 16, lane_shorts);
      memcpy(to + 2 * at, &halves, sizeof halves);
    } else {
      vf_store(to + WORD * at, x);
    }
  }
}

static void pack_integers(int64_t k, const int8_t *row, char *to) {
  for (int64_t at = 0; at < padded_depth(k); at += LANES) {
    signed_lane_bytes x = {0};
    if (at + LANES <= k) {
      memcpy(&x, row + at, sizeof x);
    } else if (at < k) {
      memcpy(&x, row + at, k - at);
    }
    if (form_of(KERF_EXACT_I8) == DOT_SHORTS) {
      lane_shorts wide = __builtin_convertvector(x, lane_shorts);
      memcpy(to + 2 * at, &wide, sizeof wide);
    } else {
      lane_bytes moved = (lane_bytes)x ^ (uint8_t)LEFT_OFFSET;
      memcpy(to + at, &moved, sizeof moved);
    }
  }
}

// Whole vectors run over into the next part, so each part's end goes first and is overwritten.
static void mix_row(const float *row, const float *gains, int64_t k, float *mixed) {
  const int64_t end = padded_depth(k), part = end / PARTS;
  for (int64_t at = (part - 1) & -LANES; at >= 0; at -= LANES) {
    vf32 x[PARTS];
    if ((PARTS - 1) * part + at + LANES <= k) {
      UNROLL for (int i = 0; i < PARTS; i++) {
        x[i] = vf_load(row + i * part + at) * vf_load(gains + i * part + at);
      }
    } else {
      UNROLL for (int i = 0; i < PARTS; i++) {
        x[i] = load_padded(row, k, i * part + at) * load_padded(gains, k, i * part + at);
      }
    }
    mix(x);
    UNROLL for (int i = 0; i < PARTS; i++) vf_store(mixed + i * part + at, x[i]);
  }
  for (int64_t at = end; at % QUANTIZED_AT_ONCE; at += LANES) vf_store(mixed + at, vf_splat(0));
}

// Of magnitudes. Taken as integers, a NaN's is larger than any number's.
INLINE vf32 larger(vf32 a, vf32 b) { return (vf32)vi_larger((vi32)a, (vi32)b); }

INLINE float largest_lane(vf32 x) {
  UNROLL for (int level = 0; level < __builtin_ctz(LANES); level++) x =
      larger(x, vf_swap(x, 1 << level));
  return x[0];
}

static float largest_of(const float *row, int64_t k) {
  vf32 largest[4] = {0};
  for (int64_t at = 0; at < k; at += 4 * (int64_t)LANES) {
    UNROLL for (int64_t u = 0; u < 4; u++) {
      largest[u] = larger(largest[u], vf_abs(vf_load(row + at + u * LANES)));
    }
  }
  return largest_lane(larger(larger(largest[0], largest[1]), larger(largest[2], largest[3])));
}

// The greatest length of what one 16-bit lane takes from a run, after scaling by `inverse`.
static float longest_run(const float *row, int64_t k, float inverse) {
  vf32 longest = vf_splat(0);
  for (int64_t run = 0; run < k; run += RUN_DEPTH) {
    vf32 x = vf_load(row + run) * inverse, squares = x * x;
    UNROLL for (int64_t at = LANES; at < RUN_DEPTH; at += LANES) {
      x = vf_load(row + run + at) * inverse;
      squares = vf_multiply_add(x, x, squares);
    }
    UNROLL for (int level = 0; level < __builtin_ctz(LANES); level++) {
      if (level != 1) squares += vf_swap(squares, 1 << level);
    }
    longest = vf_at_least(longest, squares);
  }
  return sqrtf(largest_lane(longest));
}

// Returns the scale: the least at which each element fits a byte and each run is short enough.
static float quantize(int64_t k, const float *row, char *to) {
  float scale = largest_of(row, k) * (1.0f / INT8_MAX);
  if (isinf(scale)) scale = NAN;
  if (scale < SMALLEST_SCALE) scale = SMALLEST_SCALE;
  if (form_of(KERF_SCALED_I8) == BOUNDED) {
    float excess = longest_run(row, k, 1 / scale) * (1 / LONGEST_UNROUNDED);
    if (excess > 1) scale *= excess;
  }
  const float inverse = 1 / scale;
  for (int64_t at = 0; at < k; at += 4 * (int64_t)LANES) {
    vi32 x[4];
    UNROLL for (int64_t u = 0; u < 4; u++) x[u] =
        nearest_integer(vf_load(row + at + u * LANES) * inverse);
    vf_store(to + at, (vf32)(vi_narrow(x) ^ LEFT_OFFSET * 0x01010101U));
  }
  return scale;
}

// The sum of the squares, after scaling by `inverse`.
static float squares_of(const float *row, int64_t k, float inverse) {
  vf32 sums[4] = {0};
  for (int64_t at = 0; at < k; at += 4 * (int64_t)LANES) {
    UNROLL for (int64_t u = 0; u < 4; u++) {
      vf32 x = vf_load(row + at + u * LANES) * inverse;
      sums[u] = vf_multiply_add(x, x, sums[u]);
    }
  }
  vf32 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  UNROLL for (int level = 0; level < __builtin_ctz(LANES); level++) sum += vf_swap(sum, 1 << level);
  return sum[0];
}

// Returns the scale.
static float pack_pairs(int64_t k, const float *from, const float *gains, char *to, float *row) {
  const int64_t end = kerf_round_up(k, QUANTIZED_AT_ONCE);
  vf32 magnitudes = vf_splat(SMALLEST_SCALE);
  for (int64_t at = 0; at < end; at += LANES) {
    vf32 x = load_padded(from, k, at) * load_padded(gains, k, at);
    magnitudes = larger(magnitudes, vf_abs(x));
    vf_store(row + at, x);
  }
  float largest = largest_lane(magnitudes), length = sqrtf(squares_of(row, end, 1 / largest));
  float scale = largest * (length > PAIRS_LENGTH / INT16_MAX ? length * (1 / PAIRS_LENGTH)
                                                             : 1.0f / INT16_MAX);
  scale = (scale < SMALLEST_SCALE ? SMALLEST_SCALE : scale) + length * 0;
  const float inverse = 1 / scale;
  for (int64_t at = 0; at < end; at += 2 * (int64_t)LANES)
    vf_store(to + 2 * at,
             (vf32)vi_narrow_to_shorts(nearest_integer(vf_load(row + at) * inverse),
                                       nearest_integer(vf_load(row + at + LANES) * inverse)));
  return scale;
}

void PER_ISA(pack_row)(kerf_arithmetic arithmetic, int64_t k, const void *from, const float *gains,
                       char *to, float *scratch) {
  float scale = 1;
  if (arithmetic == KERF_SCALED_I8) {
    mix_row(from, gains, k, scratch);
    scale = quantize(padded_depth(k), scratch, to + WORD);
  } else if (arithmetic == KERF_SCALED_I16) {
    scale = pack_pairs(k, from, gains, to + WORD, scratch);
  } else if (arithmetic == KERF_EXACT_I8) {
    pack_integers(k, from, to + WORD);
  } else {
    pack_floats(arithmetic, k, from, to + WORD);
  }
  memcpy(to, &scale, WORD);
}
