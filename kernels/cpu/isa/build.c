// The table of one build, the collectives' sum, and the loop that finds the FMA peak.
#include "kernels/cpu/isa/build.h"

INLINE void sum_vectors(float *out, const float *const *inputs, int input_count, size_t at,
                        int vectors, int64_t lanes) {
  vf32 sums[4];
  UNROLL for (int64_t j = 0; j < vectors; j++) {
    sums[j] = vf_load_lanes(inputs[0] + at + j * LANES, lanes);
  }
  for (int i = 1; i < input_count; i++) {
    UNROLL for (int64_t j = 0; j < vectors; j++) {
      sums[j] += vf_load_lanes(inputs[i] + at + j * LANES, lanes);
    }
  }
  UNROLL for (int64_t j = 0; j < vectors; j++) vf_store_lanes(out + at + j * LANES, sums[j], lanes);
}

static void sum(float *out, const float *const *inputs, int input_count, size_t count) {
  const size_t block = 4 * (size_t)LANES;
  size_t at = 0;
  for (; at + block <= count; at += block) sum_vectors(out, inputs, input_count, at, 4, LANES);
  for (; at < count; at += LANES)
    sum_vectors(out, inputs, input_count, at, 1, (int64_t)(count - at));
}

// As many chains as a tile has sums, which hides the latency.
static double spin(int steps) {
  enum { CHAINS = TILE_ROWS * TILE_VECTORS };
  volatile float seed = 0.999f;
  vf32 scale = vf_splat(seed), offset = 1.0f - scale, sums[CHAINS];
  UNROLL for (int j = 0; j < CHAINS; j++) sums[j] = vf_splat(seed + (float)j);
  for (int i = 0; i < steps; i++) {
    UNROLL for (int j = 0; j < CHAINS; j++) sums[j] = vf_multiply_add(sums[j], scale, offset);
  }
  UNROLL for (int j = 0; j < CHAINS; j++) offset += sums[j];
  for (int lane = 0; lane < LANES; lane++) seed += offset[lane];
  return 2.0 * LANES * CHAINS * steps;
}

#define QUOTE(word) #word
#define QUOTE_EXPANDED(word) QUOTE(word)

const kerf_isa PER_ISA(isa) = {.name = QUOTE_EXPANDED(KERF_ISA_NAME),
                               .lanes = LANES,
                               .panel = PANEL,
                               .tile_rows = TILE_ROWS,
                               .multiply = PER_ISA(multiply),
                               .multiply_small = PER_ISA(multiply_small),
                               .loop = PER_ISA(loop),
                               .conversion_loop = PER_ISA(conversion_loop),
                               .reduction_loop = PER_ISA(reduction_loop),
                               .scan_loop = PER_ISA(scan_loop),
                               .scatter_loop = PER_ISA(scatter_loop),
                               .attend = PER_ISA(attend),
                               .scale_panel = PER_ISA(scale_panel),
                               .slide = PER_ISA(slide),
                               .unslide = PER_ISA(unslide),
                               .transform = PER_ISA(transform),
                               .sum_squares = PER_ISA(sum_squares),
                               .gather = PER_ISA(gather),
                               .sum = sum,
                               .narrow = &PER_ISA(narrow),
                               .spin = spin};
