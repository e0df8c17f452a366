// TensorFlow's pools and their gradients, and resizing.
#include "formats/mlir/tf/ops/ops.h"

// `lists` are the operands that hold the sizes and the strides, or NULL if attributes do.
static kerf_window read_window(mlir_site *s, const kerf_shape *input, kerf_value **lists,
                               kerf_shape *positions) {
  static const char *const names[] = {"ksize", "strides"};
  kerf_list read[2];
  for (int i = 0; i < 2; i++)
    read[i] =
        kerf_tf_list_to_channels_last(s, lists ? kerf_site_fold(s, lists[i], input->rank)
                                               : kerf_site_full_list(s, names[i], input->rank));
  return kerf_tf_window(s, input, read[0], read[1], kerf_tf_point_window(input->rank).dilations,
                        positions);
}

static kerf_value *pool(mlir_site *s, kerf_opcode combiner, kerf_value *x, const kerf_window *w) {
  return kerf_build(s->b, KERF_OP_POOL, &(kerf_attrs){.pool = {combiner, *w}}, &x, 1);
}

static void lower_max_pool(mlir_site *s) {
  kerf_value *x = kerf_tf_to_channels_last(s, s->in.at[0]);
  kerf_window window =
      read_window(s, shape_of(x), s->in.count == 3 ? s->in.at + 1 : NULL, &(kerf_shape){0});
  site_emit(s, kerf_tf_from_channels_last(s, pool(s, KERF_OP_MAXIMUM, x, &window)));
}

// Divides each position by how many elements of the input, padding apart, its window holds.
static kerf_value *per_element(mlir_site *s, kerf_value *x, const kerf_window *window,
                               kerf_shape input) {
  double full = 1;
  bool is_padded = false;
  for (int d = 0; d < input.rank; d++) {
    full *= (double)window->size.at[d];
    is_padded |= window->low.at[d] || window->high.at[d];
    if (window->size.at[d] == 1) input.dims[d] = 1;
  }
  if (!is_padded) return kerf_build_with(s->b, KERF_OP_DIVIDE, x, full);
  kerf_value *ones = kerf_build_splat(s->b, &(kerf_type){x->type.dtype, input}, 1);
  return kerf_nn_binary(s->b, KERF_OP_DIVIDE, x, pool(s, KERF_OP_ADD, ones, window));
}

static kerf_value *average(mlir_site *s, kerf_value *x, const kerf_window *window) {
  kerf_value *sums = pool(s, KERF_OP_ADD, kerf_nn_widen(s->b, x), window);
  return kerf_build_convert(s->b, per_element(s, sums, window, x->type.shape), x->type.dtype);
}

static void lower_average_pool(mlir_site *s) {
  kerf_value *x = kerf_tf_to_channels_last(s, s->in.at[0]);
  kerf_window window = read_window(s, shape_of(x), NULL, &(kerf_shape){0});
  site_emit(s, kerf_tf_from_channels_last(s, average(s, x, &window)));
}

kerf_value *kerf_tf_pool(mlir_site *s, kerf_value *x, bool averages, kerf_list size,
                         kerf_list strides) {
  if (!SITE_REQUIRE(s, rank_of(x) == size.count, "needs an input of rank %d", size.count)) return x;
  kerf_list ones = kerf_tf_point_window(size.count).dilations;
  kerf_window window = kerf_tf_window(s, shape_of(x), size, strides, ones, &(kerf_shape){0});
  return averages ? average(s, x, &window) : pool(s, KERF_OP_MAXIMUM, x, &window);
}

static void lower_average_pool_grad(mlir_site *s) {
  kerf_list sizes = kerf_tf_list_to_channels_last(s, kerf_site_fold(s, s->in.at[0], KERF_DYNAMIC));
  kerf_shape input = kerf_mlir_shape_of_list(sizes), positions;
  kerf_value *x = kerf_nn_widen(s->b, kerf_tf_to_channels_last(s, s->in.at[1]));
  kerf_site_try(s, kerf_shape_verify(&input, s->op->loc));
  kerf_window window = read_window(s, &input, NULL, &positions);
  if (!SITE_REQUIRE(s, kerf_shape_equal(shape_of(x), &positions),
                    "has a gradient that does not fit the pool's result"))
    return;
  kerf_window backward = kerf_tf_backward_window(&window, &input, &positions);
  x = pool(s, KERF_OP_ADD, per_element(s, x, &window, input), &backward);
  site_emit(s, kerf_tf_from_channels_last(s, kerf_build_convert(s->b, x, s->in.at[1]->type.dtype)));
}

// The operands are the pool's input, its result and the gradient.
static void lower_max_pool_grad(mlir_site *s) {
  kerf_dtype dtype = s->in.at[0]->type.dtype;
  kerf_value *operands[3] = {kerf_tf_to_channels_last(s, s->in.at[0])};
  operands[1] = kerf_tf_to_channels_last(s, s->in.at[2]);
  operands[2] = kerf_site_scalar(s, dtype, 0);
  kerf_attrs attrs = {.window = read_window(s, shape_of(operands[0]), NULL, &(kerf_shape){0})};
  kerf_block *regions[3] = {kerf_tf_scalar_region(s, dtype, KERF_OP_COMPARE)};
  regions[1] = kerf_tf_scalar_region(s, dtype, KERF_OP_ADD);
  kerf_values out =
      kerf_site_build(s, KERF_OP_SELECT_AND_SCATTER, &attrs, (kerf_values){operands, 3}, regions);
  if (out.count) site_emit(s, kerf_tf_from_channels_last(s, out.at[0]));
}

// Divides by a power of the sum of the squares of the nearby channels.
static void lower_local_response(mlir_site *s) {
  kerf_value *x = kerf_nn_widen(s->b, s->in.at[0]);
  int last = kerf_site_dim(s, -1, x);
  kerf_window window = kerf_tf_point_window(rank_of(x));
  window.low.at[last] = window.high.at[last] = kerf_site_int_or(s, "depth_radius", 5);
  window.size.at[last] = 2 * window.low.at[last] + 1;
  kerf_value *sum = pool(s, KERF_OP_ADD, kerf_build_binary(s->b, KERF_OP_MULTIPLY, x, x), &window);
  sum = kerf_build_with(s->b, KERF_OP_MULTIPLY, sum, kerf_site_real_or(s, "alpha", 1));
  sum = kerf_build_with(s->b, KERF_OP_ADD, sum, kerf_site_real_or(s, "bias", 1));
  sum = kerf_build_with(s->b, KERF_OP_POWER, sum, kerf_site_real_or(s, "beta", 0.5));
  x = kerf_build_binary(s->b, KERF_OP_DIVIDE, x, sum);
  site_emit(s, kerf_build_convert(s->b, x, s->in.at[0]->type.dtype));
}

// Where in a dimension of `x` each of `size` new elements is taken from, as f32. With
// `half_pixel_centers` an element covers the unit after its index.
static kerf_value *source_positions(mlir_site *s, const kerf_value *x, int dim, int64_t size) {
  int corners = kerf_site_int_or(s, "align_corners", 0) && size > 1;
  float scale = (float)(shape_of(x)->dims[dim] - corners) / (float)(size - corners);
  kerf_value *at = kerf_build_iota(s->b, &(kerf_type){KERF_F32, KERF_SHAPE(size)}, 0);
  if (kerf_site_int_or(s, "half_pixel_centers", 0))
    at = kerf_build_with(s->b, KERF_OP_ADD, at, 0.5);
  return kerf_build_with(s->b, KERF_OP_MULTIPLY, at, scale);
}

// The gather clamps the positions to the edges.
static kerf_value *sample(mlir_site *s, kerf_value *x, int dim, kerf_opcode round, kerf_value *at) {
  at = kerf_build_convert(s->b, kerf_build_unary(s->b, round, at), KERF_I32);
  return kerf_tf_gather(s, x, at, dim);
}

static kerf_value *interpolate(mlir_site *s, kerf_value *x, int dim, kerf_value *at) {
  kerf_builder *b = s->b;
  if (kerf_site_int_or(s, "half_pixel_centers", 0))
    at = kerf_build_with(s->b, KERF_OP_SUBTRACT, at, 0.5);
  x = kerf_build_convert(b, x, KERF_F32);
  kerf_value *low = sample(s, x, dim, KERF_OP_FLOOR, at);
  kerf_value *rise =
      kerf_build_binary(b, KERF_OP_SUBTRACT, sample(s, x, dim, KERF_OP_CEIL, at), low);
  kerf_value *part =
      kerf_build_binary(b, KERF_OP_SUBTRACT, at, kerf_build_unary(b, KERF_OP_FLOOR, at));
  part = kerf_build_broadcast(b, part, low->type.shape, KERF_LIST(dim));
  return kerf_build_binary(b, KERF_OP_ADD, low, kerf_build_binary(b, KERF_OP_MULTIPLY, rise, part));
}

// The variant says whether it is bilinear.
static void lower_resize(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_list sizes = kerf_site_fold(s, s->in.at[1], 2);
  kerf_opcode round = kerf_site_int_or(s, "align_corners", 0) ? KERF_OP_ROUND_AFZ : KERF_OP_FLOOR;
  if (!SITE_REQUIRE(s, rank_of(x) == 4 && sizes.at[0] > 0 && sizes.at[1] > 0,
                    "needs images, and a positive size"))
    return;
  for (int dim = 2; dim >= 1; dim--) {
    kerf_value *at = source_positions(s, x, dim, sizes.at[dim - 1]);
    x = site_variant(s) ? interpolate(s, x, dim, at) : sample(s, x, dim, round, at);
  }
  site_emit(s, x);
}

const mlir_rule kerf_tf_pooling_rules[] = {
    {"tf.MaxPool", lower_max_pool, 1, "`pool`"},
    {"tf.MaxPoolV2", lower_max_pool, 3, "`pool`"},
    {"tf.MaxPool3D", lower_max_pool, 1, "`pool`"},
    {"tf.MaxPoolGrad", lower_max_pool_grad, 3, "`select_and_scatter`"},
    {"tf.AvgPool", lower_average_pool, 1, "`pool`, `divide`"},
    {"tf.AvgPool3D", lower_average_pool, 1, "`pool`, `divide`"},
    {"tf.AvgPoolGrad", lower_average_pool_grad, 2, "`divide`, `pool`"},
    {"tf.LRN", lower_local_response, 1, "`pool` and elementwise ops"},
    {"tf.ResizeNearestNeighbor", lower_resize, 2, "`gather`", MLIR_MOVES},
    {"tf.ResizeBilinear", lower_resize, 2, "`gather` and elementwise ops", .variant = true},
    {NULL},
};
