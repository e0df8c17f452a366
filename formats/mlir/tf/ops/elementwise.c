// TensorFlow's elementwise ops, but for those that are synonyms of another dialect's.
#include "formats/mlir/tf/ops/ops.h"

static const double selu_alpha = 1.6732632423543772, selu_scale = 1.0507009873554805;
static const double default_leak = 0.2;

// Broadcasts the operands, and returns them.
static kerf_value **operands(mlir_site *s) {
  kerf_nn_broadcast(s->b, s->in.at, s->in.count);
  return s->in.at;
}

static void lower_compare(mlir_site *s) {
  kerf_value **in = operands(s);
  site_emit(s, kerf_build_compare(s->b, (kerf_direction)site_variant(s), in[0], in[1]));
}

static void lower_is_nan(mlir_site *s) {
  site_emit(s, kerf_build_compare(s->b, KERF_NE, s->in.at[0], s->in.at[0]));
}

static void lower_select_v2(mlir_site *s) {
  kerf_value **in = operands(s);
  site_emit(s, kerf_build_select(s->b, in[0], in[1], in[2]));
}

// A vector of conditions chooses rows.
static void lower_select(mlir_site *s) {
  kerf_value **in = s->in.at;
  in[0] = kerf_build_broadcast(s->b, in[0], in[1]->type.shape, kerf_list_range(0, rank_of(in[0])));
  site_emit(s, kerf_build_select(s->b, in[0], in[1], in[2]));
}

static void lower_add_n(mlir_site *s) {
  kerf_value *sum = s->in.at[0];
  for (int i = 1; i < s->in.count; i++)
    sum = kerf_build_binary(s->b, KERF_OP_ADD, sum, s->in.at[i]);
  site_emit(s, sum);
}

static void lower_filled_like(mlir_site *s) {
  site_emit(s, kerf_site_like(s, s->in.at[0], site_variant(s)));
}

static void lower_clip(mlir_site *s) {
  kerf_value *capped = kerf_nn_binary(s->b, KERF_OP_MINIMUM, s->in.at[0], s->in.at[2]);
  site_emit(s, kerf_nn_binary(s->b, KERF_OP_MAXIMUM, capped, s->in.at[1]));
}

static void lower_reciprocal(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  site_emit(s, kerf_build_binary(s->b, KERF_OP_DIVIDE, kerf_site_like(s, x, 1), x));
}

static void lower_squared_difference(mlir_site *s) {
  kerf_value *gap = kerf_nn_binary(s->b, KERF_OP_SUBTRACT, s->in.at[0], s->in.at[1]);
  site_emit(s, kerf_build_binary(s->b, KERF_OP_MULTIPLY, gap, gap));
}

static void lower_zero_if_second_is(mlir_site *s) {
  kerf_value **in = operands(s);
  kerf_value *result = kerf_build_binary(s->b, (kerf_opcode)site_variant(s), in[0], in[1]);
  site_emit(s, kerf_tf_or_zero(s, kerf_nn_compare(s->b, in[1], KERF_NE, 0), result));
}

static void lower_x_log_y(mlir_site *s) {
  kerf_value **in = operands(s);
  kerf_value *log = kerf_build_unary(s->b, (kerf_opcode)site_variant(s), in[1]);
  kerf_value *product = kerf_build_binary(s->b, KERF_OP_MULTIPLY, in[0], log);
  site_emit(s, kerf_tf_or_zero(s, kerf_nn_compare(s->b, in[0], KERF_NE, 0), product));
}

// Whether rounding the quotient towards zero, which left `remainder`, went above its floor.
static kerf_value *rounded_up(mlir_site *s, kerf_value *remainder, kerf_value *divisor) {
  kerf_value *is_negative = kerf_nn_compare(s->b, remainder, KERF_LT, 0);
  kerf_value *signs_differ =
      kerf_build_compare(s->b, KERF_NE, is_negative, kerf_nn_compare(s->b, divisor, KERF_LT, 0));
  return kerf_build_binary(s->b, KERF_OP_AND, signs_differ,
                           kerf_nn_compare(s->b, remainder, KERF_NE, 0));
}

static void lower_floor_div(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value **in = operands(s), *quotient = kerf_build_binary(b, KERF_OP_DIVIDE, in[0], in[1]);
  if (kerf_dtype_is_float(quotient->type.dtype)) {
    site_emit(s, kerf_build_unary(b, KERF_OP_FLOOR, quotient));
    return;
  }
  kerf_value *excess = rounded_up(s, kerf_build_binary(b, KERF_OP_REMAINDER, in[0], in[1]), in[1]);
  excess = kerf_build_convert(b, excess, quotient->type.dtype);
  site_emit(s, kerf_build_binary(b, KERF_OP_SUBTRACT, quotient, excess));
}

static void lower_floor_mod(mlir_site *s) {
  kerf_value **in = operands(s), *rest = kerf_build_binary(s->b, KERF_OP_REMAINDER, in[0], in[1]);
  kerf_value *wrapped = kerf_build_binary(s->b, KERF_OP_ADD, rest, in[1]);
  site_emit(s, kerf_build_select(s->b, rounded_up(s, rest, in[1]), wrapped, rest));
}

static void lower_right_shift(mlir_site *s) {
  bool is_signed = kerf_dtypes[s->in.at[0]->type.dtype].kind == KERF_KIND_SIGNED;
  kerf_opcode code = is_signed ? KERF_OP_SHIFT_RIGHT_ARITHMETIC : KERF_OP_SHIFT_RIGHT_LOGICAL;
  site_emit(s, kerf_nn_binary(s->b, code, s->in.at[0], s->in.at[1]));
}

// Clears the bits of the mantissa that `to` lacks. A NaN is kept, since it might have no others.
static kerf_value *truncate_mantissa(mlir_site *s, kerf_value *x, kerf_dtype to) {
  static const kerf_dtype bits_by_size[] = {[2] = KERF_U16, [4] = KERF_U32, [8] = KERF_U64};
  int dropped = kerf_dtypes[x->type.dtype].mantissa_bits - kerf_dtypes[to].mantissa_bits;
  if (!kerf_dtype_is_float(x->type.dtype) || !kerf_dtype_is_float(to) || dropped <= 0) return x;
  kerf_type type = {bits_by_size[kerf_dtype_size(x->type.dtype)], x->type.shape};
  kerf_value *bits = kerf_build(s->b, KERF_OP_BITCAST, &(kerf_attrs){.type = type}, &x, 1);
  bits = kerf_build_with(s->b, KERF_OP_SHIFT_RIGHT_LOGICAL, bits, dropped);
  bits = kerf_build_with(s->b, KERF_OP_SHIFT_LEFT, bits, dropped);
  kerf_value *cut = kerf_build(s->b, KERF_OP_BITCAST, &(kerf_attrs){.type = x->type}, &bits, 1);
  return kerf_build_select(s->b, kerf_build_compare(s->b, KERF_NE, x, x), x, cut);
}

// It also casts a resource to another statement of its type.
static void lower_cast(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_dtype to = kerf_site_result_type(s, 0).dtype;
  if (site_failed(s)) return;
  if (s->op->operands.at[0].type->handle != s->op->results.at[0].type->handle)
    kerf_site_fail(s, KERF_UNSUPPORTED, "casts between a handle and another type");
  if (kerf_site_int_or(s, "Truncate", 0)) x = truncate_mantissa(s, x, to);
  site_emit(s, kerf_build_convert(s->b, x, to));
}

static void lower_relu(mlir_site *s) {
  kerf_value *x = kerf_build_with(s->b, KERF_OP_MAXIMUM, s->in.at[0], 0);
  site_emit(s, site_variant(s) ? kerf_build_with(s->b, KERF_OP_MINIMUM, x, site_variant(s)) : x);
}

static kerf_value *positive_or(mlir_site *s, kerf_value *x, kerf_value *negative, double scale) {
  negative = kerf_build_with(s->b, KERF_OP_MULTIPLY, negative, scale);
  return kerf_build_select(s->b, kerf_nn_compare(s->b, x, KERF_GT, 0), x, negative);
}

static void lower_leaky_relu(mlir_site *s) {
  site_emit(s,
            positive_or(s, s->in.at[0], s->in.at[0], kerf_site_real_or(s, "alpha", default_leak)));
}

static kerf_value *elu(mlir_site *s, double alpha) {
  return positive_or(s, s->in.at[0], kerf_build_unary(s->b, KERF_OP_EXPM1, s->in.at[0]), alpha);
}

static void lower_elu(mlir_site *s) { site_emit(s, elu(s, 1)); }

static void lower_selu(mlir_site *s) {
  site_emit(s, kerf_build_with(s->b, KERF_OP_MULTIPLY, elu(s, selu_alpha), selu_scale));
}

// As max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
static void lower_softplus(mlir_site *s) {
  static const kerf_opcode steps[] = {KERF_OP_ABS, KERF_OP_NEGATE, KERF_OP_EXP, KERF_OP_LOG1P};
  kerf_value *x = s->in.at[0], *tail = x;
  for (size_t i = 0; i < KERF_COUNT(steps); i++) tail = kerf_build_unary(s->b, steps[i], tail);
  site_emit(
      s, kerf_build_binary(s->b, KERF_OP_ADD, kerf_build_with(s->b, KERF_OP_MAXIMUM, x, 0), tail));
}

static void lower_softsign(mlir_site *s) {
  kerf_value *x = s->in.at[0], *size = kerf_build_unary(s->b, KERF_OP_ABS, x);
  site_emit(
      s, kerf_build_binary(s->b, KERF_OP_DIVIDE, x, kerf_build_with(s->b, KERF_OP_ADD, size, 1)));
}

// The operands are the gradient and the activation's input.
static void lower_relu_grad(mlir_site *s) {
  kerf_value *x = s->in.at[1], *passes = kerf_nn_compare(s->b, x, KERF_GT, 0);
  if (site_variant(s))
    passes = kerf_build_binary(s->b, KERF_OP_AND, passes,
                               kerf_nn_compare(s->b, x, KERF_LT, site_variant(s)));
  site_emit(s, kerf_tf_or_zero(s, passes, s->in.at[0]));
}

static void emit_scaled_gradient(mlir_site *s, kerf_value *slope) {
  site_emit(s, kerf_build_binary(s->b, KERF_OP_MULTIPLY, s->in.at[0], slope));
}

static void emit_sloped_gradient(mlir_site *s, double above_zero, kerf_value *below_zero) {
  kerf_value *x = s->in.at[1], *is_above = kerf_nn_compare(s->b, x, KERF_GT, 0);
  emit_scaled_gradient(
      s, kerf_build_select(s->b, is_above, kerf_site_like(s, x, above_zero), below_zero));
}

static void lower_leaky_relu_grad(mlir_site *s) {
  double leak = kerf_site_real_or(s, "alpha", default_leak);
  emit_sloped_gradient(s, 1, kerf_site_like(s, s->in.at[1], leak));
}

// These have the activation's result in place of its input. The variant says whether it is scaled.
static void lower_elu_grad(mlir_site *s) {
  double scale = site_variant(s) ? selu_scale : 1, alpha = site_variant(s) ? selu_alpha : 1;
  emit_sloped_gradient(s, scale, kerf_build_with(s->b, KERF_OP_ADD, s->in.at[1], scale * alpha));
}

static void lower_softplus_grad(mlir_site *s) {
  emit_scaled_gradient(s, kerf_build_unary(s->b, KERF_OP_LOGISTIC, s->in.at[1]));
}

// The operands are the result `y` of the function that is the variant, and the gradient.
static void lower_grad_from_result(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value *y = s->in.at[0], *square = kerf_build_binary(b, KERF_OP_MULTIPLY, y, y), *slope;
  switch (site_variant(s)) {
    case KERF_OP_TANH:
      slope = kerf_build_binary(b, KERF_OP_SUBTRACT, kerf_site_like(s, y, 1), square);
      break;
    case KERF_OP_LOGISTIC: slope = kerf_build_binary(b, KERF_OP_SUBTRACT, y, square); break;
    case KERF_OP_SQRT:
      slope = kerf_build_binary(b, KERF_OP_DIVIDE, kerf_site_like(s, y, 0.5), y);
      break;
    default:
      slope = kerf_build_binary(b, KERF_OP_MULTIPLY, square, y);
      slope = kerf_build_with(s->b, KERF_OP_MULTIPLY, slope, -0.5);
  }
  site_emit(s, kerf_build_binary(b, KERF_OP_MULTIPLY, slope, s->in.at[1]));
}

#define ELEMENTWISE "elementwise ops"

const mlir_rule kerf_tf_elementwise_rules[] = {
    {"tf.Equal", lower_compare, 2, "`compare`", .variant = KERF_EQ},
    {"tf.NotEqual", lower_compare, 2, "`compare`", .variant = KERF_NE},
    {"tf.Less", lower_compare, 2, "`compare`", .variant = KERF_LT},
    {"tf.LessEqual", lower_compare, 2, "`compare`", .variant = KERF_LE},
    {"tf.Greater", lower_compare, 2, "`compare`", .variant = KERF_GT},
    {"tf.GreaterEqual", lower_compare, 2, "`compare`", .variant = KERF_GE},
    {"tf.IsNan", lower_is_nan, 1, "`compare`"},
    {"tf.Select", lower_select, 3, "`select`"},
    {"tf.SelectV2", lower_select_v2, 3, "`select`"},
    {"tf.AddN", lower_add_n, 1, "`add`", MLIR_MORE_OPERANDS},
    {"tf.ZerosLike", lower_filled_like, 1, "`constant`", .variant = 0},
    {"tf.OnesLike", lower_filled_like, 1, "`constant`", .variant = 1},
    {"tf.ClipByValue", lower_clip, 3, "`minimum`, `maximum`"},
    {"tf.Inv", lower_reciprocal, 1, "`divide`"},
    {"tf.Reciprocal", lower_reciprocal, 1, "`divide`"},
    {"tf.SquaredDifference", lower_squared_difference, 2, ELEMENTWISE},
    {"tf.DivNoNan", lower_zero_if_second_is, 2, ELEMENTWISE, .variant = KERF_OP_DIVIDE},
    {"tf.MulNoNan", lower_zero_if_second_is, 2, ELEMENTWISE, .variant = KERF_OP_MULTIPLY},
    {"tf.Xlogy", lower_x_log_y, 2, ELEMENTWISE, .variant = KERF_OP_LOG},
    {"tf.Xlog1py", lower_x_log_y, 2, ELEMENTWISE, .variant = KERF_OP_LOG1P},
    {"tf.FloorDiv", lower_floor_div, 2, ELEMENTWISE},
    {"tf.FloorMod", lower_floor_mod, 2, ELEMENTWISE},
    {"tf.RightShift", lower_right_shift, 2, ELEMENTWISE},
    {"tf.Cast", lower_cast, 1, "`convert`", MLIR_HANDLES},
    {"tf.Relu", lower_relu, 1, "`maximum`"},
    {"tf.Relu6", lower_relu, 1, "`maximum`, `minimum`", .variant = 6},
    {"tf.LeakyRelu", lower_leaky_relu, 1, ELEMENTWISE},
    {"tf.Elu", lower_elu, 1, ELEMENTWISE},
    {"tf.Selu", lower_selu, 1, ELEMENTWISE},
    {"tf.Softplus", lower_softplus, 1, ELEMENTWISE},
    {"tf.Softsign", lower_softsign, 1, ELEMENTWISE},
    {"tf.ReluGrad", lower_relu_grad, 2, "`select`"},
    {"tf.Relu6Grad", lower_relu_grad, 2, "`select`", .variant = 6},
    {"tf.LeakyReluGrad", lower_leaky_relu_grad, 2, ELEMENTWISE},
    {"tf.EluGrad", lower_elu_grad, 2, ELEMENTWISE},
    {"tf.SeluGrad", lower_elu_grad, 2, ELEMENTWISE, .variant = true},
    {"tf.SoftplusGrad", lower_softplus_grad, 2, ELEMENTWISE},
    {"tf.TanhGrad", lower_grad_from_result, 2, ELEMENTWISE, .variant = KERF_OP_TANH},
    {"tf.SigmoidGrad", lower_grad_from_result, 2, ELEMENTWISE, .variant = KERF_OP_LOGISTIC},
    {"tf.SqrtGrad", lower_grad_from_result, 2, ELEMENTWISE, .variant = KERF_OP_SQRT},
    {"tf.RsqrtGrad", lower_grad_from_result, 2, ELEMENTWISE, .variant = KERF_OP_RSQRT},
    {NULL},
};
