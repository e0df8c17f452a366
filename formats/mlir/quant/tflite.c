// TensorFlow Lite's ops, where they differ from TensorFlow's: by their layouts, the names of their
// attributes, or a bias and an activation of their own. tf/ops/synonyms.c has the others.
#include <math.h>

#include "formats/mlir/quant/quant.h"
#include "formats/mlir/tf/ops/ops.h"

// TensorFlow's list for NHWC, from a pair of attributes.
static kerf_list over_image(mlir_site *s, const char *height, const char *width) {
  int64_t down = kerf_site_int_or(s, height, 1);
  return KERF_LIST(1, down, kerf_site_int_or(s, width, 1), 1);
}

static tf_sliding read_sliding(mlir_site *s) {
  kerf_list strides = over_image(s, "stride_h", "stride_w");
  return (tf_sliding){strides, over_image(s, "dilation_h_factor", "dilation_w_factor")};
}

static kerf_value *clamp(mlir_site *s, kerf_value *x, double least, double most) {
  return kerf_build_with(s->b, KERF_OP_MINIMUM, kerf_build_with(s->b, KERF_OP_MAXIMUM, x, least),
                         most);
}

static void emit_activated(mlir_site *s, kerf_value *x) {
  enum { NONE, RELU, RELU_N1_TO_1, RELU6, TANH };
  static const char *const names[] = {"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", NULL};
  int activation = kerf_site_case(s, "fused_activation_function", names, NONE);
  if (activation == RELU) x = kerf_build_with(s->b, KERF_OP_MAXIMUM, x, 0);
  if (activation == RELU_N1_TO_1) x = clamp(s, x, -1, 1);
  if (activation == RELU6) x = clamp(s, x, 0, 6);
  if (activation == TANH) x = kerf_build_unary(s->b, KERF_OP_TANH, x);
  site_emit(s, x);
}

// The bias is the operand at `index`, unless that is `none`.
static void emit_biased(mlir_site *s, kerf_value *x, int index) {
  if (!SITE_REQUIRE(s, s->in.count <= index + 1, "takes at most %d operands", index + 1)) return;
  emit_activated(s,
                 s->in.count > index ? kerf_nn_binary(s->b, KERF_OP_ADD, x, s->in.at[index]) : x);
}

static void lower_no_value(mlir_site *s) { s->out = s->in; }

// Unsigned elements are printed as signed ones.
static void lower_quantized_constant(mlir_site *s) {
  site_emit(s, kerf_quant_reinterpret(s, kerf_site_constant(s, kerf_site_attr(s, "value"))));
}

static void lower_binary(mlir_site *s) {
  emit_activated(s, kerf_nn_binary(s->b, site_variant(s), s->in.at[0], s->in.at[1]));
}

// The filter is OHWI. A depthwise one, which the variant marks, is 1HWO: a group for each channel.
static void lower_convolution(mlir_site *s) {
  kerf_list order = site_variant(s) ? KERF_LIST(1, 2, 0, 3) : KERF_LIST(1, 2, 3, 0);
  kerf_value *filter = kerf_build_transpose(s->b, s->in.at[1], order);
  tf_sliding how = read_sliding(s);
  emit_biased(s, kerf_tf_convolve(s, s->in.at[0], filter, &how), 2);
}

// The operands are the result's shape, an OHWI filter, the input and the bias.
static void lower_transposed_convolution(mlir_site *s) {
  kerf_value *filter = kerf_build_transpose(s->b, s->in.at[1], KERF_LIST(1, 2, 0, 3));
  tf_sliding how = read_sliding(s);
  emit_biased(s, kerf_tf_convolve_backward(s, s->in.at[2], filter, &how), 3);
}

// The weights are outputs x inputs, and the input is read as rows of that many.
static void lower_fully_connected(mlir_site *s) {
  kerf_value *x = s->in.at[0], *weights = s->in.at[1];
  kerf_site_case(s, "weights_format", (const char *[]){"DEFAULT", NULL}, 0);
  int64_t count = kerf_shape_count(shape_of(x)), depth = shape_of(weights)->dims[1];
  if (!SITE_REQUIRE(s, rank_of(weights) == 2 && depth > 0 && count % depth == 0,
                    "cannot apply weights of %s to %s", KERF_TYPE_TEXT(&weights->type),
                    KERF_TYPE_TEXT(&x->type)))
    return;
  if (!kerf_site_int_or(s, "keep_num_dims", 0))
    x = kerf_build_reshape(s->b, x, KERF_SHAPE(count / depth, depth));
  kerf_list none = {0}, last = KERF_LIST(kerf_site_dim(s, -1, x));
  emit_biased(s, kerf_build_dot(s->b, x, weights, none, none, last, KERF_LIST(1)), 2);
}

// The variant says whether it takes the average.
static void lower_pool(mlir_site *s) {
  kerf_list size = over_image(s, "filter_height", "filter_width");
  emit_activated(s, kerf_tf_pool(s, s->in.at[0], site_variant(s), size, read_sliding(s).strides));
}

static void lower_concatenation(mlir_site *s) {
  int dim = kerf_site_dim(s, kerf_site_int(s, "axis"), s->in.at[0]);
  emit_activated(s, kerf_build_concatenate(s->b, s->in.at, s->in.count, dim));
}

// Where the scale stays, the integers are padded with their zero point.
static void lower_pad(mlir_site *s) {
  if (!SITE_REQUIRE(s, s->op->results.count == 1, "has one result")) return;
  const mlir_quant *from = s->op->operands.at[0].type->quant,
                   *to = s->op->results.at[0].type->quant;
  bool stays = kerf_quant_same(from, to) && to->axis == KERF_NO_DIM;
  kerf_value *x = kerf_dequantize(s, s->in.at[0], stays ? NULL : from);
  kerf_value *zero = kerf_site_scalar(s, x->type.dtype, stays ? to->zero_points.at[0] : 0);
  x = kerf_tf_pad(s, x, s->in.at[1], zero);
  site_emit(s, kerf_quantize(s, x, stays ? NULL : to));
}

static void lower_gather(mlir_site *s) {
  site_emit(s, kerf_tf_gather(s, s->in.at[0], s->in.at[1], kerf_site_int(s, "axis")));
}

static void lower_strided_slice(mlir_site *s) {
  if (kerf_site_int_or(s, "offset", 0))
    kerf_site_fail(s, KERF_UNSUPPORTED, "has ends that are offsets from the beginnings");
  kerf_tf_strided_slice(s);
}

static void lower_softmax(mlir_site *s) {
  kerf_value *x =
      kerf_build_with(s->b, KERF_OP_MULTIPLY, s->in.at[0], kerf_site_real_or(s, "beta", 1));
  site_emit(s, kerf_tf_softmax(s, x, false));
}

static void lower_hard_swish(mlir_site *s) {
  kerf_value *x = s->in.at[0], *gate = clamp(s, kerf_build_with(s->b, KERF_OP_ADD, x, 3), 0, 6);
  site_emit(
      s, kerf_build_with(s->b, KERF_OP_DIVIDE, kerf_nn_binary(s->b, KERF_OP_MULTIPLY, x, gate), 6));
}

// The variant is the least result.
static void lower_unit_relu(mlir_site *s) {
  site_emit(s, clamp(s, s->in.at[0], site_variant(s), 1));
}

static void lower_prelu(mlir_site *s) {
  kerf_value *x = s->in.at[0], *sloped = kerf_nn_binary(s->b, KERF_OP_MULTIPLY, x, s->in.at[1]);
  site_emit(s, kerf_build_select(s->b, kerf_nn_compare(s->b, x, KERF_GE, 0), x, sloped));
}

static void lower_gelu(mlir_site *s) {
  kerf_activation gelu = kerf_site_int_or(s, "approximate", 0) ? kerf_nn_gelu_tanh : kerf_nn_gelu;
  site_emit(s, gelu(s->b, s->in.at[0]));
}

#define ELEMENTWISE "elementwise ops"
const mlir_rule kerf_tflite_rules[] = {
    {"tfl.no_value", lower_no_value, 0, "nothing"},
    {"tfl.pseudo_qconst", lower_quantized_constant, 0, "`constant`", MLIR_TAKES_STORED},
    {"tfl.add", lower_binary, 2, ELEMENTWISE, .variant = KERF_OP_ADD},
    {"tfl.sub", lower_binary, 2, ELEMENTWISE, .variant = KERF_OP_SUBTRACT},
    {"tfl.mul", lower_binary, 2, ELEMENTWISE, .variant = KERF_OP_MULTIPLY},
    {"tfl.div", lower_binary, 2, ELEMENTWISE, .variant = KERF_OP_DIVIDE},
    {"tfl.conv_2d", lower_convolution, 2, "`convolution`", MLIR_MORE_OPERANDS},
    {"tfl.depthwise_conv_2d", lower_convolution, 2, "`convolution`", MLIR_MORE_OPERANDS,
     .variant = true},
    {"tfl.transpose_conv", lower_transposed_convolution, 3, "`convolution`", MLIR_MORE_OPERANDS},
    {"tfl.fully_connected", lower_fully_connected, 2, "`dot`", MLIR_MORE_OPERANDS},
    {"tfl.max_pool_2d", lower_pool, 1, "`pool`"},
    {"tfl.average_pool_2d", lower_pool, 1, "`pool`, `divide`", .variant = true},
    {"tfl.concatenation", lower_concatenation, 1, "`concatenate`", MLIR_MORE_OPERANDS},
    {"tfl.pad", lower_pad, 2, "`pad`", MLIR_TAKES_STORED},
    {"tfl.gather", lower_gather, 2, "`gather`", MLIR_MOVES},
    {"tfl.strided_slice", lower_strided_slice, 4, "`slice`", MLIR_MOVES},
    {"tfl.softmax", lower_softmax, 1, "`combine` and " ELEMENTWISE},
    {"tfl.hard_swish", lower_hard_swish, 1, ELEMENTWISE},
    {"tfl.relu_0_to_1", lower_unit_relu, 1, ELEMENTWISE},
    {"tfl.relu_n1_to_1", lower_unit_relu, 1, ELEMENTWISE, .variant = -1},
    {"tfl.prelu", lower_prelu, 2, ELEMENTWISE},
    {"tfl.gelu", lower_gelu, 1, ELEMENTWISE},
    {NULL},
};
