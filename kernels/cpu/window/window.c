#include "kernels/cpu/window/window.h"

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

kerf_window_plan kerf_window_of(const kerf_sliding *sliding) {
  kerf_window_plan window = {.sliding = *sliding,
                             .image_stride = sliding->channels,
                             .taps = 1,
                             .positions = sliding->batch};
  for (int d = KERF_SPATIAL_RANK - 1; d >= 0; d--) {
    int64_t common = greatest_common_divisor(sliding->dilations[d], sliding->input_dilations[d]);
    window.tap_steps[d] = sliding->input_dilations[d] / common;
    window.input_steps[d] = sliding->dilations[d] / common;
    window.input_strides[d] = window.image_stride;
    window.image_stride *= sliding->input[d];
    window.taps *= sliding->size[d];
    window.positions *= sliding->output[d];
  }
  window.position_step = sliding->strides[2] * sliding->channels;
  return window;
}

static kerf_reach reach_of(const kerf_window_plan *window, int d, int64_t index) {
  const kerf_sliding *s = &window->sliding;
  int64_t origin = index * s->strides[d] - s->padding[d], dilation = s->dilations[d];
  int64_t spread = s->input_dilations[d], last_input = (s->input[d] - 1) * spread;
  if (origin > last_input) return (kerf_reach){0};
  int64_t first = origin < 0 ? kerf_ceil_div(-origin, dilation) : 0, end = s->size[d];
  if (origin + (end - 1) * dilation > last_input) end = (last_input - origin) / dilation + 1;
  if (spread > 1) {
    while (first < end && (origin + first * dilation) % spread) first++;
  }
  if (first >= end) return (kerf_reach){0};
  if (spread == 1) return (kerf_reach){first, end - first, origin + first * dilation};
  return (kerf_reach){first, kerf_ceil_div(end - first, window->tap_steps[d]),
                      (origin + first * dilation) / spread};
}

kerf_position kerf_position_at(const kerf_window_plan *window, int64_t number) {
  kerf_position position;
  for (int d = KERF_SPATIAL_RANK - 1; d >= 0; d--) {
    position.index[d] = number % window->sliding.output[d];
    position.reach[d] = reach_of(window, d, position.index[d]);
    number /= window->sliding.output[d];
  }
  position.image = number;
  return position;
}

int64_t kerf_position_run(const kerf_window_plan *window, const kerf_position *position) {
  const kerf_sliding *s = &window->sliding;
  const kerf_reach *reach = &position->reach[2];
  if (reach->count < s->size[2] || s->input_dilations[2] > 1) return 1;
  int64_t room = s->input[2] - 1 - reach->first_input - (reach->count - 1) * s->dilations[2];
  return kerf_min(room / s->strides[2] + 1, s->output[2] - position->index[2]);
}

void kerf_position_advance(const kerf_window_plan *window, kerf_position *position, int64_t count) {
  for (int d = KERF_SPATIAL_RANK - 1; d >= 0; d--, count = 1) {
    position->index[d] += count;
    bool wraps = position->index[d] == window->sliding.output[d];
    if (wraps) position->index[d] = 0;
    position->reach[d] = reach_of(window, d, position->index[d]);
    if (!wraps) return;
  }
  position->image++;
}

int64_t kerf_position_offset(const kerf_window_plan *window, const kerf_position *position) {
  int64_t offset = position->image * window->image_stride;
  for (int d = 0; d < KERF_SPATIAL_RANK; d++) {
    offset += position->reach[d].first_input * window->input_strides[d];
  }
  return offset;
}
