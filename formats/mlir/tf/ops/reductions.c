// TensorFlow's reductions, and softmax with its losses.
#include "formats/mlir/tf/ops/ops.h"

static void emit_reduced(mlir_site *s, kerf_value *reduced, kerf_list axes) {
  kerf_shape kept = s->in.at[0]->type.shape;
  for (int i = 0; i < axes.count; i++) kept.dims[axes.at[i]] = 1;
  site_emit(
      s, kerf_site_int_or(s, "keep_dims", 0) ? kerf_build_reshape(s->b, reduced, kept) : reduced);
}

static void lower_reduction(mlir_site *s) {
  kerf_list axes = kerf_tf_axes(s, s->in.at[1], s->in.at[0]);
  emit_reduced(s, kerf_build_combine(s->b, (kerf_opcode)site_variant(s), s->in.at[0], axes), axes);
}

static void lower_mean(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_list axes = kerf_tf_axes(s, s->in.at[1], x);
  double count = 1;
  for (int i = 0; i < axes.count; i++) count *= (double)shape_of(x)->dims[axes.at[i]];
  kerf_value *wide = kerf_dtype_is_float(x->type.dtype) ? kerf_nn_widen(s->b, x)
                                                        : kerf_build_convert(s->b, x, KERF_I64);
  kerf_value *mean = kerf_build_with(s->b, KERF_OP_DIVIDE,
                                     kerf_build_combine(s->b, KERF_OP_ADD, wide, axes), count);
  emit_reduced(s, kerf_build_convert(s->b, mean, x->type.dtype), axes);
}

// The least index at which the extreme, or a NaN, stands.
static void lower_arg_extreme(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value *x = s->in.at[0];
  int dim = kerf_site_dim(s, kerf_tf_integer(s, s->in.at[1]), x);
  int64_t size = shape_of(x)->dims[dim];
  if (!SITE_REQUIRE(s, size > 0, "has nothing to choose from in dimension %d", dim)) return;
  kerf_value *extreme = kerf_build_combine(b, (kerf_opcode)site_variant(s), x, KERF_LIST(dim));
  kerf_value *hit =
      kerf_build_compare(b, KERF_EQ, x, kerf_nn_unreduce(s->b, extreme, KERF_LIST(dim), x));
  hit = kerf_build_binary(b, KERF_OP_OR, hit, kerf_build_compare(b, KERF_NE, x, x));
  kerf_type type = {size > INT32_MAX ? KERF_I64 : KERF_I32, x->type.shape};
  kerf_value *index = kerf_build_iota(b, &type, dim);
  index = kerf_build_select(b, hit, index, kerf_site_like(s, index, (double)size));
  index = kerf_build_combine(b, KERF_OP_MINIMUM, index, KERF_LIST(dim));
  site_emit(s, kerf_build_convert(b, index, kerf_site_result_type(s, 0).dtype));
}

static void lower_cumulative(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  int dim = kerf_site_dim(s, kerf_tf_integer(s, s->in.at[1]), x);
  bool reverse = kerf_site_int_or(s, "reverse", 0);
  kerf_attrs attrs = {.scan = {(kerf_opcode)site_variant(s), dim, reverse}};
  if (kerf_site_int_or(s, "exclusive", 0) && shape_of(x)->dims[dim] > 0) {
    kerf_list low = {rank_of(x)}, high = low;
    low.at[dim] = reverse ? -1 : 1;
    high.at[dim] = -low.at[dim];
    double identity = attrs.scan.combiner == KERF_OP_MULTIPLY;
    x = kerf_nn_pad(s->b, x, kerf_build_splat(s->b, &(kerf_type){x->type.dtype}, identity), low,
                    high);
  }
  site_emit(s, kerf_build(s->b, KERF_OP_SCAN, &attrs, &x, 1));
}

static void lower_l2_loss(mlir_site *s) {
  kerf_value *x = s->in.at[0], *sum = kerf_build_binary(s->b, KERF_OP_MULTIPLY, x, x);
  sum = kerf_build_combine(s->b, KERF_OP_ADD, sum, kerf_list_range(0, rank_of(x)));
  site_emit(s, kerf_build_with(s->b, KERF_OP_MULTIPLY, sum, 0.5));
}

// Over the last dimension, and in f32 at least.
kerf_value *kerf_tf_softmax(mlir_site *s, kerf_value *logits, bool logarithm) {
  kerf_value *x = kerf_nn_widen(s->b, logits);
  x = (logarithm ? kerf_nn_log_softmax : kerf_nn_plain_softmax)(s->b, x, kerf_site_dim(s, -1, x));
  return kerf_build_convert(s->b, x, logits->type.dtype);
}

static void lower_softmax(mlir_site *s) {
  site_emit(s, kerf_tf_softmax(s, s->in.at[0], site_variant(s)));
}

// The results are the loss of each row, and its gradient. `scores` are the logarithms of the
// probabilities, weighted by the labels.
static void emit_loss(mlir_site *s, kerf_value *scores, kerf_value *labels) {
  kerf_value *sum = kerf_build_combine(s->b, KERF_OP_ADD, scores, KERF_LIST(1));
  site_emit(s, kerf_build_unary(s->b, KERF_OP_NEGATE, sum));
  site_emit(
      s, kerf_build_binary(s->b, KERF_OP_SUBTRACT, kerf_tf_softmax(s, s->in.at[0], false), labels));
}

static void lower_cross_entropy(mlir_site *s) {
  kerf_nn_broadcast(s->b, s->in.at, 2);
  kerf_value *labels = s->in.at[1], *logs = kerf_tf_softmax(s, s->in.at[0], true);
  emit_loss(s, kerf_build_binary(s->b, KERF_OP_MULTIPLY, labels, logs), labels);
}

static void lower_sparse_cross_entropy(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value *logits = s->in.at[0];
  kerf_value *labels = kerf_nn_unreduce(s->b, s->in.at[1], KERF_LIST(1), logits);
  kerf_value *is_label =
      kerf_build_compare(b, KERF_EQ, labels, kerf_build_iota(b, &labels->type, 1));
  kerf_value *scores = kerf_tf_or_zero(s, is_label, kerf_tf_softmax(s, logits, true));
  emit_loss(s, scores, kerf_build_convert(b, is_label, logits->type.dtype));
}

const mlir_rule kerf_tf_reduction_rules[] = {
    {"tf.Sum", lower_reduction, 2, "`combine`", .variant = KERF_OP_ADD},
    {"tf.Prod", lower_reduction, 2, "`combine`", .variant = KERF_OP_MULTIPLY},
    {"tf.Max", lower_reduction, 2, "`combine`", .variant = KERF_OP_MAXIMUM},
    {"tf.Min", lower_reduction, 2, "`combine`", .variant = KERF_OP_MINIMUM},
    {"tf.All", lower_reduction, 2, "`combine`", .variant = KERF_OP_AND},
    {"tf.Any", lower_reduction, 2, "`combine`", .variant = KERF_OP_OR},
    {"tf.Mean", lower_mean, 2, "`combine`, `divide`"},
    {"tf.ArgMax", lower_arg_extreme, 2, "`combine`, twice", .variant = KERF_OP_MAXIMUM},
    {"tf.ArgMin", lower_arg_extreme, 2, "`combine`, twice", .variant = KERF_OP_MINIMUM},
    {"tf.Cumsum", lower_cumulative, 2, "`scan`", .variant = KERF_OP_ADD},
    {"tf.Cumprod", lower_cumulative, 2, "`scan`", .variant = KERF_OP_MULTIPLY},
    {"tf.L2Loss", lower_l2_loss, 1, "`combine`"},
    {"tf.Softmax", lower_softmax, 1, "`combine` and elementwise ops"},
    {"tf.LogSoftmax", lower_softmax, 1, "`combine` and elementwise ops", .variant = true},
    {"tf.SoftmaxCrossEntropyWithLogits", lower_cross_entropy, 2, "`combine` and elementwise ops"},
    {"tf.SparseSoftmaxCrossEntropyWithLogits", lower_sparse_cross_entropy, 2,
     "`combine` and elementwise ops"},
    {NULL},
};
