// The layouts and the windows that TensorFlow's convolutions and pools share. Everything is brought
// to channels last, and simplification cancels the transposes between one op and the next.
#include "formats/mlir/tf/ops/ops.h"

bool kerf_tf_channels_first(mlir_site *s) {
  static const char *const formats[] = {"NHWC",          "NCHW",           "NDHWC", "NCDHW",
                                        "CHANNELS_LAST", "CHANNELS_FIRST", NULL};
  return kerf_site_case(s, "data_format", formats, 0) % 2;
}

kerf_value *kerf_tf_to_channels_last(mlir_site *s, kerf_value *x) {
  return kerf_tf_channels_first(s) && rank_of(x) > 2 ? kerf_nn_move_dim(s->b, x, 1, rank_of(x) - 1)
                                                     : x;
}

kerf_value *kerf_tf_from_channels_last(mlir_site *s, kerf_value *x) {
  return kerf_tf_channels_first(s) && rank_of(x) > 2 ? kerf_nn_move_dim(s->b, x, rank_of(x) - 1, 1)
                                                     : x;
}

kerf_list kerf_tf_list_to_channels_last(mlir_site *s, kerf_list list) {
  if (!kerf_tf_channels_first(s) || list.count <= 2) return list;
  int64_t channels = list.at[1];
  for (int d = 1; d < list.count - 1; d++) list.at[d] = list.at[d + 1];
  list.at[list.count - 1] = channels;
  return list;
}

static int64_t reach_of(const kerf_window *window, int dim) {
  return tf_times(window->size.at[dim] - 1, window->dilations.at[dim]) + 1;
}

static void read_explicit_padding(mlir_site *s, int rank, kerf_window *window) {
  kerf_list pairs = kerf_site_list(s, "explicit_paddings");
  if (!SITE_REQUIRE(s, pairs.count == 2 * rank, "needs %d explicit_paddings", 2 * rank)) return;
  for (int i = 0; i < pairs.count; i++)
    (i % 2 ? &window->high : &window->low)->at[i / 2] = pairs.at[i];
  window->low = kerf_tf_list_to_channels_last(s, window->low);
  window->high = kerf_tf_list_to_channels_last(s, window->high);
}

kerf_window kerf_tf_window(mlir_site *s, const kerf_shape *input, kerf_list size, kerf_list strides,
                           kerf_list dilations, kerf_shape *positions) {
  enum { VALID, SAME, EXPLICIT };
  static const char *const paddings[] = {"VALID", "SAME", "EXPLICIT", NULL};
  int rank = input->rank, padding = kerf_site_case(s, "padding", paddings, -1);
  kerf_window window = {size, strides, {rank}, {rank}, {rank}, dilations};
  if (padding == EXPLICIT) read_explicit_padding(s, rank, &window);
  *positions = (kerf_shape){rank};
  for (int d = 0; d < rank; d++) {
    int64_t length = input->dims[d], stride = strides.at[d], reach = reach_of(&window, d);
    if (!SITE_REQUIRE(s, stride > 0 && size.at[d] > 0 && window.dilations.at[d] > 0,
                      "needs positive sizes, strides and dilations"))
      return window;
    window.input_dilations.at[d] = 1;
    if (padding == SAME) {  // An odd extra goes at the end.
      int64_t total = kerf_max((kerf_ceil_div(length, stride) - 1) * stride + reach - length, 0);
      window.low.at[d] = total / 2;
      window.high.at[d] = total - total / 2;
    }
    int64_t room = length + window.low.at[d] + window.high.at[d] - reach;
    positions->dims[d] = room < 0 ? 0 : room / stride + 1;
  }
  return window;
}

kerf_window kerf_tf_backward_window(const kerf_window *forward, const kerf_shape *input,
                                    const kerf_shape *positions) {
  kerf_window window = *forward;
  window.strides = forward->input_dilations;
  window.input_dilations = forward->strides;
  for (int d = 0; d < input->rank; d++) {
    int64_t span = kerf_max(tf_times(positions->dims[d] - 1, forward->strides.at[d]) + 1, 0);
    window.low.at[d] = reach_of(forward, d) - 1 - forward->low.at[d];
    window.high.at[d] = input->dims[d] + forward->low.at[d] - span;
  }
  return window;
}
