// The geometry of a sliding window: which of its taps land on the input.
#ifndef KERF_KERNELS_CPU_WINDOW_WINDOW_H
#define KERF_KERNELS_CPU_WINDOW_WINDOW_H

#include "kernels/cpu/isa.h"

// Along each dimension, the taps that land on the input are evenly spaced, and so are the input
// positions that they land on.
typedef struct kerf_window_plan {
  kerf_sliding sliding;
  int64_t tap_steps[KERF_SPATIAL_RANK], input_steps[KERF_SPATIAL_RANK];
  int64_t input_strides[KERF_SPATIAL_RANK], image_stride, position_step;  // In elements.
  int64_t taps, positions;  // Positions of all images.
} kerf_window_plan;
kerf_window_plan kerf_window_of(const kerf_sliding *sliding);

// Those taps, for one output position along one dimension.
typedef struct kerf_reach {
  int64_t first_tap, count, first_input;
} kerf_reach;

typedef struct kerf_position {
  int64_t image, index[KERF_SPATIAL_RANK];
  kerf_reach reach[KERF_SPATIAL_RANK];
} kerf_position;

kerf_position kerf_position_at(const kerf_window_plan *window, int64_t number);
// How many positions from this one on have the same taps in reach, `position_step` apart.
int64_t kerf_position_run(const kerf_window_plan *window, const kerf_position *position);
// Moves on by `count`, which reaches at most the end of the last dimension.
void kerf_position_advance(const kerf_window_plan *window, kerf_position *position, int64_t count);
// Of the input that the first tap in reach lands on.
int64_t kerf_position_offset(const kerf_window_plan *window, const kerf_position *position);

#endif
