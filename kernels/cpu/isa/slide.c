// The loops of depthwise convolution and pooling, with channels in the lanes.
#include "kernels/cpu/isa/build.h"

enum { MOST_POSITIONS = 4, MOST_VECTORS = 4 };

// What is combined in registers at once. All but `lanes` are constants once inlined.
typedef struct patch {
  kerf_opcode combine;
  int positions, vectors;
  int64_t lanes;
} patch;

INLINE void add_tap(patch p, vf32 results[][MOST_VECTORS], const kerf_slide *s, int64_t input,
                    int64_t filter) {
  UNROLL for (int64_t j = 0; j < p.vectors; j++) {
    UNROLL for (int i = 0; i < p.positions; i++) {
      vf32 x = vf_load_lanes(s->input + input + i * s->position_step + j * LANES, p.lanes);
      if (p.combine == KERF_OP_MULTIPLY) {
        vf32 weight = vf_load_lanes(s->filter + filter + j * LANES, p.lanes);
        results[i][j] = vf_multiply_add(x, weight, results[i][j]);
      } else {
        results[i][j] = vf_combine(p.combine, results[i][j], x);
      }
    }
  }
}

INLINE void slide_patch(patch p, const kerf_slide *s, int64_t position, int64_t channel) {
  vf32 results[MOST_POSITIONS][MOST_VECTORS];
  vf32 start = p.combine == KERF_OP_MULTIPLY ? vf_splat(0) : vf_identity(p.combine);
  UNROLL for (int i = 0; i < p.positions; i++) {
    UNROLL for (int j = 0; j < p.vectors; j++) results[i][j] = start;
  }
  for (int64_t d = 0; d < s->taps[0]; d++) {
    for (int64_t h = 0; h < s->taps[1]; h++) {
      int64_t input =
          position * s->position_step + channel + d * s->input_steps[0] + h * s->input_steps[1];
      int64_t filter = channel + d * s->filter_steps[0] + h * s->filter_steps[1];
      for (int64_t w = 0; w < s->taps[2]; w++) {
        add_tap(p, results, s, input + w * s->input_steps[2], filter + w * s->filter_steps[2]);
      }
    }
  }
  UNROLL for (int i = 0; i < p.positions; i++) {
    float *out = s->out + (position + i) * s->channels + channel;
    UNROLL for (int64_t j = 0; j < p.vectors; j++)
        vf_store_lanes(out + j * LANES, results[i][j], p.lanes);
  }
}

INLINE void slide_channels(patch p, const kerf_slide *s, int64_t position) {
  int64_t channel = 0, width = (int64_t)p.vectors * LANES;
  for (; channel + width <= s->channels; channel += width) slide_patch(p, s, position, channel);
  for (; channel < s->channels; channel += LANES) {
    slide_patch((patch){p.combine, p.positions, 1, s->channels - channel}, s, position, channel);
  }
}

INLINE void slide_positions(kerf_opcode combine, const kerf_slide *s) {
  int64_t position = 0;
  for (; position + MOST_POSITIONS <= s->positions; position += MOST_POSITIONS) {
    slide_channels((patch){combine, MOST_POSITIONS, 2, LANES}, s, position);
  }
  for (; position < s->positions; position++) {
    slide_channels((patch){combine, 1, MOST_VECTORS, LANES}, s, position);
  }
}

void PER_ISA(slide)(const kerf_slide *slide) {
  const kerf_slide s = *slide;  // The stores cannot alias a copy.
  switch (s.combine) {
    case KERF_OP_MULTIPLY: slide_positions(KERF_OP_MULTIPLY, &s); break;
    case KERF_OP_ADD: slide_positions(KERF_OP_ADD, &s); break;
    case KERF_OP_MAXIMUM: slide_positions(KERF_OP_MAXIMUM, &s); break;
    default: slide_positions(KERF_OP_MINIMUM, &s); break;
  }
}
