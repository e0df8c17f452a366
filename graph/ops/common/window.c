#include "graph/ops/common/window.h"

static kerf_shape shape_of_window(const kerf_window *window) {
  kerf_shape shape = {.rank = window->size.count};
  for (int d = 0; d < shape.rank; d++) shape.dims[d] = window->size.at[d];
  return shape;
}

kerf_status kerf_window_positions(const kerf_op *op, const kerf_window *window,
                                  const kerf_shape *input, kerf_shape *positions) {
  int rank = input->rank;
  *positions = *input;
  KERF_TRY(kerf_demand_list(op, "the window's size", &window->size, rank, 0));
  KERF_TRY(kerf_demand_list(op, "the strides", &window->strides, rank, 1));
  KERF_TRY(kerf_demand_list(op, "the low padding", &window->low, rank, INT64_MIN));
  KERF_TRY(kerf_demand_list(op, "the high padding", &window->high, rank, INT64_MIN));
  KERF_TRY(kerf_demand_list(op, "the input's dilations", &window->input_dilations, rank, 1));
  KERF_TRY(kerf_demand_list(op, "the window's dilations", &window->dilations, rank, 1));
  kerf_shape size = shape_of_window(window);
  KERF_TRY_IN(kerf_shape_verify(&size, op->loc), "checking the window's size");
  for (int d = 0; d < rank; d++) {
    int64_t padded, reach;
    KERF_TRY(kerf_dilated_size(op, input->dims[d], window->input_dilations.at[d], &padded));
    KERF_TRY(kerf_dilated_size(op, size.dims[d], window->dilations.at[d], &reach));
    padded += window->low.at[d] + window->high.at[d];
    bool none = padded <= 0 || reach > padded;
    positions->dims[d] = none ? 0 : (padded - reach) / window->strides.at[d] + 1;
  }
  return NULL;
}

bool kerf_window_is_pointwise(const kerf_window *window, int dim) {
  return window->size.at[dim] == 1 && window->strides.at[dim] == 1 && window->low.at[dim] == 0 &&
         window->high.at[dim] == 0 && window->input_dilations.at[dim] == 1;
}

kerf_taps kerf_taps_new(kerf_arena *arena, const kerf_window *window, const kerf_shape *input) {
  kerf_shape size = shape_of_window(window);
  kerf_taps taps = {.window = window, .input = *input, .count = kerf_shape_count(&size)};
  kerf_shape_strides(input, taps.strides);
  taps.offsets = KERF_NEW(arena, int64_t, taps.count);
  return taps;
}

// The input's index along `dim` under the window's tap, or -1.
static int64_t index_under(const kerf_taps *taps, int dim, int64_t position, int64_t tap) {
  const kerf_window *window = taps->window;
  int64_t index =
      position * window->strides.at[dim] + tap * window->dilations.at[dim] - window->low.at[dim];
  int64_t dilation = window->input_dilations.at[dim];
  if (index < 0) return -1;
  if (dilation > 1) {
    if (index % dilation != 0) return -1;
    index /= dilation;
  }
  return index < taps->input.dims[dim] ? index : -1;
}

void kerf_taps_move(const kerf_taps *taps, const int64_t *position) {
  if (taps->count == 0) return;
  // Each more major dimension repeats the offsets so far. Its first tap comes last, since that one
  // overwrites them.
  int64_t *offsets = taps->offsets, filled = 1;
  offsets[0] = 0;
  for (int d = taps->input.rank - 1; d >= 0; d--) {
    for (int64_t tap = taps->window->size.at[d] - 1; tap >= 0; tap--) {
      int64_t index = index_under(taps, d, position[d], tap);
      for (int64_t n = 0; n < filled; n++)
        offsets[tap * filled + n] =
            index < 0 || offsets[n] < 0 ? -1 : offsets[n] + index * taps->strides[d];
    }
    filled *= taps->window->size.at[d];
  }
}
