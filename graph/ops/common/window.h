// The geometry of sliding windows, for pooling and convolution.
#ifndef KERF_GRAPH_OPS_COMMON_WINDOW_H
#define KERF_GRAPH_OPS_COMMON_WINDOW_H

#include "graph/ops/common/family.h"

// The attributes of the kerf_window at `field`, but for its size.
#define KERF_WINDOW_ATTRS(field)                                                \
  KERF_ATTR("strides", LIST, field.strides), KERF_ATTR("low", LIST, field.low), \
      KERF_ATTR("high", LIST, field.high),                                      \
      KERF_ATTR("input_dilations", LIST, field.input_dilations),                \
      KERF_ATTR("dilations", LIST, field.dilations)

// Checks the window, whose size may be 0, and gives the number of its positions along each
// dimension of `input`.
kerf_status kerf_window_positions(const kerf_op *op, const kerf_window *window,
                                  const kerf_shape *input, kerf_shape *positions);
// Whether each position along `dim` covers just the element of the same index.
bool kerf_window_is_pointwise(const kerf_window *window, int dim);

// The elements under a window.
typedef struct kerf_taps {
  const kerf_window *window;
  kerf_shape input;
  int64_t strides[KERF_MAX_RANK];  // Of the input.
  int64_t count;
  int64_t *offsets;  // In row-major order; -1 for padding, and for the holes of a dilated input.
} kerf_taps;

kerf_taps kerf_taps_new(kerf_arena *arena, const kerf_window *window, const kerf_shape *input);
// Sets the offsets to those of the window at `position`.
void kerf_taps_move(const kerf_taps *taps, const int64_t *position);

#endif
