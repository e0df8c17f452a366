// TensorFlow's convolutions and their gradients. The variant says whether one is depthwise.
#include "formats/mlir/tf/ops/ops.h"

// A forward convolution, in kerf's layout.
typedef struct convolution {
  kerf_shape input, filter, output;
  kerf_window window;  // Over every dimension.
  int64_t groups;
  int last;
} convolution;

static tf_sliding read_sliding(mlir_site *s, const kerf_value *image) {
  kerf_list strides = kerf_site_full_list(s, "strides", rank_of(image));
  kerf_list dilations = kerf_site_list_or(s, "dilations", rank_of(image), 1);
  strides = kerf_tf_list_to_channels_last(s, strides);
  return (tf_sliding){strides, kerf_tf_list_to_channels_last(s, dilations), site_variant(s)};
}

static convolution describe(mlir_site *s, kerf_shape input, kerf_shape filter,
                            const tf_sliding *how) {
  convolution c = {input, filter, .groups = 1, .last = input.rank - 1};
  if (!SITE_REQUIRE(s,
                    input.rank >= 3 && input.rank < KERF_MAX_RANK && filter.rank == input.rank &&
                        how->strides.count == input.rank,
                    "needs an input and a filter of one rank, which is at least 3"))
    return c;
  int64_t channels = input.dims[c.last], *features = c.filter.dims + c.last - 1;
  if (!SITE_REQUIRE(s,
                    features[0] > 0 && channels > 0 &&
                        (how->is_depthwise ? channels == features[0] : channels % features[0] == 0),
                    "has an input of %" PRId64 " channels, but a filter for %" PRId64, channels,
                    features[0]))
    return c;
  if (how->is_depthwise) {  // Its filter ends in channels x multiplier.
    features[1] = tf_times(features[0], features[1]);
    features[0] = 1;
  }
  c.groups = channels / features[0];
  kerf_list size = KERF_LIST(1);
  for (int d = 0; d < c.last; d++) kerf_list_push(&size, d < c.last - 1 ? filter.dims[d] : 1);
  c.window = kerf_tf_window(s, &input, size, how->strides, how->dilations, &c.output);
  for (int d = 0; d <= c.last; d += c.last)
    if (how->strides.at[d] != 1 || c.window.low.at[d] || c.window.high.at[d])
      kerf_site_fail(s, KERF_INVALID, "has strides or padding in the batch or the channels");
  c.output.dims[c.last] = features[1];
  return c;
}

static kerf_list spatial_part(kerf_list list) {
  kerf_list part = {0};
  for (int d = 1; d < list.count - 1; d++) kerf_list_push(&part, list.at[d]);
  return part;
}

static kerf_value *convolve(mlir_site *s, kerf_value *x, kerf_value *filter, const kerf_window *w,
                            const int64_t groups[2], kerf_shape result) {
  kerf_window window = {.strides = spatial_part(w->strides),
                        .low = spatial_part(w->low),
                        .high = spatial_part(w->high),
                        .input_dilations = spatial_part(w->input_dilations),
                        .dilations = spatial_part(w->dilations)};
  kerf_attrs attrs = {.type = {x->type.dtype, result},
                      .convolution = {window, groups[0], groups[1]}};
  return kerf_build(s->b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){x, filter}, 2);
}

kerf_value *kerf_tf_convolve(mlir_site *s, kerf_value *x, kerf_value *filter,
                             const tf_sliding *how) {
  convolution c = describe(s, x->type.shape, filter->type.shape, how);
  filter = kerf_build_reshape(s->b, filter, c.filter);
  return convolve(s, x, filter, &c.window, (int64_t[]){c.groups, 1}, c.output);
}

static void lower_convolution(mlir_site *s) {
  kerf_value *x = kerf_tf_to_channels_last(s, s->in.at[0]);
  tf_sliding how = read_sliding(s, x);
  site_emit(s, kerf_tf_from_channels_last(s, kerf_tf_convolve(s, x, s->in.at[1], &how)));
}

static bool is_gradient_of(mlir_site *s, const kerf_value *gradient, const convolution *c) {
  kerf_type wanted = {gradient->type.dtype, c->output};
  return SITE_REQUIRE(s, kerf_type_equal(&gradient->type, &wanted),
                      "has a gradient of %s, but the convolution gives %s (both channels last)",
                      KERF_TYPE_TEXT(&gradient->type), KERF_TYPE_TEXT(&wanted));
}

// Reverses the filter, and swaps inputs and outputs within each group.
static kerf_value *backward_filter(mlir_site *s, const convolution *c, kerf_value *filter) {
  int inputs = c->last - 1, outputs = c->last;
  kerf_shape grouped = c->filter, swapped = c->filter;
  grouped.dims[outputs] /= c->groups;
  swapped.dims[inputs] = grouped.dims[outputs];
  swapped.dims[outputs] = c->input.dims[c->last];
  filter = kerf_build_reshape(s->b, filter, kerf_tf_insert_dim(s, grouped, outputs, c->groups));
  kerf_list order = kerf_list_range(0, inputs);
  for (int d = outputs + 1; d >= inputs; d--) kerf_list_push(&order, d);
  filter = kerf_build_reshape(s->b, kerf_build_transpose(s->b, filter, order), swapped);
  return kerf_nn_reverse(s->b, filter, kerf_list_range(0, inputs));
}

// The first operand is the input's shape, or only its height and width.
static kerf_shape input_shape(mlir_site *s, const kerf_value *gradient, const kerf_value *filter) {
  kerf_list sizes = kerf_site_fold(s, s->in.at[0], KERF_DYNAMIC);
  kerf_shape shape = kerf_mlir_shape_of_list(kerf_tf_list_to_channels_last(s, sizes));
  if (shape.rank == 2)
    shape = KERF_SHAPE(shape_of(gradient)->dims[0], sizes.at[0], sizes.at[1],
                       shape_of(filter)->dims[2]);
  kerf_site_try(s, kerf_shape_verify(&shape, s->op->loc));
  return shape;
}

kerf_value *kerf_tf_convolve_backward(mlir_site *s, kerf_value *gradient, kerf_value *filter,
                                      const tf_sliding *how) {
  convolution c = describe(s, input_shape(s, gradient, filter), filter->type.shape, how);
  if (!is_gradient_of(s, gradient, &c)) return gradient;
  kerf_window window = kerf_tf_backward_window(&c.window, &c.input, &c.output);
  return convolve(s, gradient, backward_filter(s, &c, filter), &window, (int64_t[]){c.groups, 1},
                  c.input);
}

static void lower_input_gradient(mlir_site *s) {
  kerf_value *gradient = kerf_tf_to_channels_last(s, s->in.at[2]);
  tf_sliding how = read_sliding(s, gradient);
  gradient = kerf_tf_convolve_backward(s, gradient, s->in.at[1], &how);
  site_emit(s, kerf_tf_from_channels_last(s, gradient));
}

// The gradient slides over the input, with the batch as the features that are summed over.
static void lower_filter_gradient(mlir_site *s) {
  kerf_value *x = kerf_tf_to_channels_last(s, s->in.at[0]);
  kerf_value *gradient = kerf_tf_to_channels_last(s, s->in.at[2]);
  kerf_shape written = kerf_tf_shape(s, s->in.at[1]);
  tf_sliding how = read_sliding(s, x);
  convolution c = describe(s, x->type.shape, written, &how);
  if (!is_gradient_of(s, gradient, &c)) return;
  kerf_window window = c.window;
  window.strides = c.window.dilations;
  window.dilations = c.window.strides;
  kerf_shape result = {c.last + 1, {c.filter.dims[c.last - 1]}};
  result.dims[c.last] = c.filter.dims[c.last];
  for (int d = 1; d < c.last; d++) {
    result.dims[d] = window.size.at[d];
    int64_t needed = tf_times(c.output.dims[d] - 1, window.dilations.at[d]) +
                     tf_times(window.size.at[d] - 1, window.strides.at[d]) + 1;
    window.high.at[d] = needed - c.input.dims[d] - window.low.at[d];
  }
  kerf_list swapped = kerf_list_range(0, c.last + 1);
  swapped.at[0] = c.last;
  swapped.at[c.last] = 0;
  x = kerf_build_transpose(s->b, x, swapped);
  x = convolve(s, x, kerf_nn_move_dim(s->b, gradient, 0, c.last - 1), &window,
               (int64_t[]){1, c.groups}, result);
  site_emit(s, kerf_build_reshape(s->b, kerf_nn_move_dim(s->b, x, 0, c.last - 1), written));
}

const mlir_rule kerf_tf_convolution_rules[] = {
    {"tf.Conv2D", lower_convolution, 2, "`convolution`"},
    {"tf.Conv2DBackpropInput", lower_input_gradient, 3, "`convolution`"},
    {"tf.Conv2DBackpropFilter", lower_filter_gradient, 3, "`convolution`"},
    {"tf.Conv3D", lower_convolution, 2, "`convolution`"},
    {"tf.Conv3DBackpropInputV2", lower_input_gradient, 3, "`convolution`"},
    {"tf.Conv3DBackpropFilterV2", lower_filter_gradient, 3, "`convolution`"},
    {"tf.DepthwiseConv2dNative", lower_convolution, 2, "`convolution`", .variant = true},
    {"tf.DepthwiseConv2dNativeBackpropInput", lower_input_gradient, 3, "`convolution`",
     .variant = true},
    {"tf.DepthwiseConv2dNativeBackpropFilter", lower_filter_gradient, 3, "`convolution`",
     .variant = true},
    {NULL},
};
