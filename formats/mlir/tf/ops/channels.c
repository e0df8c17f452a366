// TensorFlow's ops with a vector over the channels: biases and batch normalization.
#include "formats/mlir/tf/ops/ops.h"

static void lower_bias_add(mlir_site *s) {
  kerf_value *x = kerf_tf_to_channels_last(s, s->in.at[0]), *bias = s->in.at[1];
  int64_t channels = shape_of(x)->dims[kerf_site_dim(s, -1, x)];
  if (SITE_REQUIRE(s, kerf_shape_equal(shape_of(bias), &KERF_SHAPE(channels)),
                   "has a bias of %s for %" PRId64 " channels", KERF_TYPE_TEXT(&bias->type),
                   channels))
    site_emit(s, kerf_tf_from_channels_last(s, kerf_nn_binary(s->b, KERF_OP_ADD, x, bias)));
}

static void lower_bias_add_grad(mlir_site *s) {
  kerf_value *x = kerf_tf_to_channels_last(s, s->in.at[0]);
  site_emit(s, kerf_build_combine(s->b, KERF_OP_ADD, x, kerf_list_range(0, rank_of(x) - 1)));
}

// With the channels last, and in the type of the statistics.
static kerf_value *normal_form(mlir_site *s, kerf_value *x, const kerf_value *statistic) {
  return kerf_build_convert(s->b, kerf_tf_to_channels_last(s, x), statistic->type.dtype);
}

static kerf_batch_norm batch_norm_of(mlir_site *s, kerf_value *x, kerf_value *scale) {
  kerf_batch_norm n = {normal_form(s, x, scale), scale};
  n.dim = kerf_site_dim(s, -1, n.x);
  n.epsilon = kerf_site_real_or(s, "epsilon", 1e-4);
  return n;
}

// In the form of the op's first operand.
static void emit_images(mlir_site *s, kerf_value *y) {
  y = kerf_build_convert(s->b, y, s->in.at[0]->type.dtype);
  site_emit(s, kerf_tf_from_channels_last(s, y));
}

// The last results are scratch space of any shape.
static void emit_reserve_space(mlir_site *s) {
  while (s->out.count < s->op->results.count && !site_failed(s)) {
    kerf_type type = kerf_site_result_type(s, s->out.count);
    if (type.shape.rank == KERF_DYNAMIC) type.shape = KERF_SHAPE(0);
    for (int d = 0; d < type.shape.rank; d++) type.shape.dims[d] = kerf_max(type.shape.dims[d], 0);
    site_emit(s, kerf_build_splat(s->b, &type, 0));
  }
}

static kerf_value *running_average(mlir_site *s, kerf_value *old, kerf_value *batch) {
  double factor = kerf_site_real_or(s, "exponential_avg_factor", 1);
  if (factor == 1) return batch;  // The old one may then be empty.
  old = kerf_build_with(s->b, KERF_OP_MULTIPLY, old, 1 - factor);
  return kerf_build_binary(s->b, KERF_OP_ADD, old,
                           kerf_build_with(s->b, KERF_OP_MULTIPLY, batch, factor));
}

// The operands are the input, the scale, the offset, the mean and the variance. The results are the
// output, the next mean and variance, and those that the gradient needs.
static void lower_batch_norm(mlir_site *s) {
  kerf_value **in = s->in.at;
  kerf_batch_norm n = batch_norm_of(s, in[0], in[1]);
  n.offset = in[2];
  n.mean = in[3];
  n.variance = in[4];
  if (kerf_site_int_or(s, "is_training", 1)) {
    emit_images(s, kerf_nn_batch_norm_training(s->b, &n));
    int64_t count =
        kerf_shape_count(shape_of(n.x)) / kerf_max(kerf_shape_count(shape_of(n.scale)), 1);
    double unbias = (double)count / (double)kerf_max(count - 1, 1);
    site_emit(s, running_average(s, in[3], n.mean));
    site_emit(
        s, running_average(s, in[4], kerf_build_with(s->b, KERF_OP_MULTIPLY, n.variance, unbias)));
  } else {
    emit_images(s, kerf_nn_batch_norm(s->b, &n));
    kerf_site_append(s, &s->out, some_of(s->in, 3, 2));
  }
  site_emit(s, n.mean);
  site_emit(s, n.variance);
  emit_reserve_space(s);
}

// The operands are the gradient, the input, the scale, the mean and the variance.
static void lower_batch_norm_grad(mlir_site *s) {
  kerf_value **in = s->in.at, *gradients[3];
  kerf_batch_norm n = batch_norm_of(s, in[1], in[2]);
  n.mean = in[3];
  n.variance = in[4];
  if (!kerf_site_int_or(s, "is_training", 1))
    kerf_site_fail(s, KERF_UNSUPPORTED, "is supported only with is_training");
  kerf_nn_batch_norm_gradient(s->b, &n, normal_form(s, in[0], in[2]), gradients);
  emit_images(s, gradients[0]);
  kerf_site_append(s, &s->out, (kerf_values){gradients + 1, 2});
  emit_reserve_space(s);
}

const mlir_rule kerf_tf_channel_rules[] = {
    {"tf.BiasAdd", lower_bias_add, 2, "`add`"},
    {"tf.BiasAddV1", lower_bias_add, 2, "`add`"},
    {"tf.BiasAddGrad", lower_bias_add_grad, 1, "`combine`"},
    {"tf.FusedBatchNorm", lower_batch_norm, 5, "`combine` and elementwise ops"},
    {"tf.FusedBatchNormV2", lower_batch_norm, 5, "`combine` and elementwise ops"},
    {"tf.FusedBatchNormV3", lower_batch_norm, 5, "`combine` and elementwise ops"},
    {"tf.FusedBatchNormGrad", lower_batch_norm_grad, 5, "`combine` and elementwise ops"},
    {"tf.FusedBatchNormGradV2", lower_batch_norm_grad, 5, "`combine` and elementwise ops"},
    {"tf.FusedBatchNormGradV3", lower_batch_norm_grad, 6, "`combine` and elementwise ops"},
    {NULL},
};
