// Ops that work element by element.
#include <math.h>
#include <string.h>

#include "formats/onnx/site.h"

static void by_code(onnx_site *s) {
  kerf_value *x = s->in[0];
  if (s->rule->needs == 1 && s->in_count == 1 && s->rule->code < KERF_OP_ADD)
    x = kerf_build_unary(s->b, s->rule->code, x);
  for (int i = 1; i < s->in_count; i++) {
    ONNX_DEMAND(s, s->in[i], "leaves an input out");
    x = kerf_nn_binary(s->b, s->rule->code, x, s->in[i]);
  }
  s->out[0] = x;
}

static void by_formula(onnx_site *s) {
  s->out[0] = kerf_nn_formula(s->b, "xyz", s->in, "%s", s->rule->formula);
}

// The formula has `a` and `b` for the attributes alpha and beta, or their like.
static void with_numbers(onnx_site *s) {
  static const struct {
    const char *op, *names[2];
    double defaults[2];
  } rows[] = {{"Selu", {"alpha", "gamma"}, {1.67326319217681884765625, 1.05070102214813232421875}},
              {"HardSigmoid", {"alpha", "beta"}, {0.2F, 0.5}},
              {"LeakyRelu", {"alpha"}, {0.01F}},
              {"Shrink", {"lambd", "bias"}, {0.5, 0}},
              {NULL, {"alpha"}, {1}}};
  size_t row = 0;
  while (rows[row].op && strcmp(rows[row].op, s->rule->name) != 0) row++;
  kerf_value *values[] = {s->in[0], s->in[1], NULL, NULL};
  for (int i = 0; i < 2; i++)
    values[2 + i] = kerf_build_splat(s->b, &s->in[0]->type,
                                     onnx_real(s, rows[row].names[i], rows[row].defaults[i]));
  s->out[0] = kerf_nn_formula(s->b, "xyab", values, "%s", s->rule->formula);
}

static void mean(onnx_site *s) {
  by_code(s);
  s->out[0] = kerf_build_with(s->b, KERF_OP_DIVIDE, s->out[0], s->in_count);
}

// Exporters spell squares and cubes so, and a product is far cheaper.
static void power(onnx_site *s) {
  kerf_value *x = s->in[0], *y = s->in[1];
  onnx_numbers known =
      onnx_fold(s, kerf_shape_count(&y->type.shape) == 1 && onnx_rank(y) <= onnx_rank(x) ? y : NULL,
                KERF_FOLD_CONSTANTS);
  if (known.count == 1 && (*known.reals == 2 || *known.reals == 3)) {
    s->out[0] = ONNX_FORMULA(s, "x", (x), *known.reals == 2 ? "x * x" : "x * x * x");
    return;
  }
  kerf_dtype dtype = kerf_dtype_is_float(y->type.dtype) && !kerf_dtype_is_float(x->type.dtype)
                         ? KERF_F64
                         : x->type.dtype;
  y = kerf_build_convert(s->b, y, dtype);
  s->out[0] = kerf_build_convert(
      s->b, kerf_nn_binary(s->b, KERF_OP_POWER, kerf_build_convert(s->b, x, dtype), y),
      x->type.dtype);
}

static void modulo(onnx_site *s) {
  kerf_value *rest = s->out[0] = kerf_nn_binary(s->b, KERF_OP_REMAINDER, s->in[0], s->in[1]);
  if (onnx_int(s, "fmod", 0)) return;
  s->out[0] = ONNX_FORMULA(s, "ry", (rest, s->in[1]),
                           "r = 0 ? (y < 0 ? -0.0 : 0) : xor(r < 0, y < 0) ? r + y : r");
}

static void shift(onnx_site *s) {
  bool is_signed = kerf_dtypes[s->in[0]->type.dtype].kind == KERF_KIND_SIGNED;
  kerf_opcode right = is_signed ? KERF_OP_SHIFT_RIGHT_ARITHMETIC : KERF_OP_SHIFT_RIGHT_LOGICAL;
  s->out[0] = kerf_nn_binary(
      s->b, onnx_choice(s, "direction", KERF_NAMES("LEFT", "RIGHT")) ? right : KERF_OP_SHIFT_LEFT,
      s->in[0], s->in[1]);
}

static void clip(onnx_site *s) {
  kerf_value *x = s->in[0];
  for (int i = 0; i < 2; i++) {
    kerf_opcode code = i ? KERF_OP_MINIMUM : KERF_OP_MAXIMUM;
    double bound = onnx_real(s, i ? "max" : "min", NAN);
    if (!isnan(bound)) x = kerf_build_with(s->b, code, x, bound);
    if (s->in[1 + i]) x = kerf_nn_binary(s->b, code, x, s->in[1 + i]);
  }
  s->out[0] = x;
}

static void is_infinite(onnx_site *s) {
  kerf_value *x = s->in[0];
  s->out[0] = ONNX_FORMULA(s, "x", (x), "or(x = %s, x = %s)",
                           onnx_int(s, "detect_positive", 1) ? "inf" : "nan",
                           onnx_int(s, "detect_negative", 1) ? "-inf" : "nan");
}

static void gelu(onnx_site *s) {
  s->out[0] =
      (onnx_choice(s, "approximate", KERF_NAMES("none", "tanh")) ? kerf_nn_gelu_tanh
                                                                 : kerf_nn_gelu)(s->b, s->in[0]);
  if (s->rule->needs == 2) s->out[0] = kerf_nn_binary(s->b, KERF_OP_MULTIPLY, s->out[0], s->in[1]);
}

// Before opset 7 a list of slopes was for the channels.
static void parametric_relu(onnx_site *s) {
  if (s->opset < 7 && onnx_rank(s->in[1]) == 1 && onnx_rank(s->in[0]) > 1)
    s->in[1] = onnx_along(s, s->in[1], 1, onnx_rank(s->in[0]));
  by_formula(s);
}

// The two attributes matter only for 8-bit floats.
static void cast(onnx_site *s) {
  onnx_find(s, "saturate"), onnx_find(s, "round_mode");
  s->out[0] = kerf_build_convert(s->b, s->in[0],
                                 s->in[1] ? s->in[1]->type.dtype : onnx_type(s, "to", KERF_F32));
}

static void bit_cast(onnx_site *s) {
  kerf_attrs attrs = {{onnx_type(s, "to", KERF_F32), s->in[0]->type.shape}};
  kerf_value *x =
      s->in[0]->type.dtype == KERF_BOOL ? kerf_build_convert(s->b, s->in[0], KERF_U8) : s->in[0];
  s->out[0] = attrs.type.dtype == KERF_BOOL ? kerf_build_convert(s->b, x, KERF_BOOL)
                                            : kerf_build(s->b, KERF_OP_BITCAST, &attrs, &x, 1);
}

static void dropout(onnx_site *s) {
  onnx_find(s, "seed"), onnx_find(s, "ratio");
  if (onnx_scalar(s, NULL, s->in[2], s->opset < 7 && !onnx_int(s, "is_test", 0))) {
    onnx_numbers ratio = onnx_settle(s, s->in[1]);
    ONNX_REFUSE_IF(s, ratio.count != 1 || *ratio.reals != 0,
                   "is random in training mode; export the model for inference");
  }
  s->out[0] = s->in[0];
  s->out[1] = kerf_build_splat(
      s->b, &(kerf_type){s->opset < 10 ? s->in[0]->type.dtype : KERF_BOOL, s->in[0]->type.shape},
      1);
}

#define UNARY(name, code) \
  { name, by_code, 1, 0, KERF_OP_##code }
#define BINARY(name, code) \
  { name, by_code, 2, 0, KERF_OP_##code }
#define FORMULA(name, needs, text) \
  { name, by_formula, needs, .formula = (text) }
#define ACTIVATION(name, text) \
  { name, with_numbers, 1, ONNX_WIDENS, .formula = (text) }
#define SOFTPLUS "maximum(x, 0) + log_plus_one(exponential(-abs(x)))"

// clang-format off
const onnx_rule kerf_onnx_elementwise[] = {
    UNARY("Neg", NEGATE), UNARY("Ceil", CEIL), UNARY("Floor", FLOOR), UNARY("Round", ROUND_EVEN),
    UNARY("Sqrt", SQRT), UNARY("Exp", EXP), UNARY("Expm1", EXPM1), UNARY("Log", LOG),
    UNARY("Log1p", LOG1P), UNARY("Sigmoid", LOGISTIC), UNARY("Sin", SIN), UNARY("Cos", COS),
    UNARY("Tan", TAN), UNARY("Asin", ASIN), UNARY("Acos", ACOS), UNARY("Atan", ATAN),
    UNARY("Sinh", SINH), UNARY("Cosh", COSH), UNARY("Tanh", TANH), UNARY("Asinh", ASINH),
    UNARY("Acosh", ACOSH), UNARY("Atanh", ATANH), UNARY("Erf", ERF), UNARY("Not", NOT),
    UNARY("BitwiseNot", NOT), UNARY("Abs", ABS), UNARY("Sign", SIGN),
    UNARY("Sum", ADD), UNARY("Max", MAXIMUM), UNARY("Min", MINIMUM),
    BINARY("Add", ADD), BINARY("Sub", SUBTRACT), BINARY("Mul", MULTIPLY), BINARY("Div", DIVIDE),
    BINARY("And", AND), BINARY("Or", OR), BINARY("Xor", XOR), BINARY("BitwiseAnd", AND),
    BINARY("BitwiseOr", OR), BINARY("BitwiseXor", XOR),
    FORMULA("Equal", 2, "x = y"), FORMULA("Less", 2, "x < y"), FORMULA("LessOrEqual", 2, "x <= y"),
    FORMULA("Greater", 2, "x > y"), FORMULA("GreaterOrEqual", 2, "x >= y"),
    FORMULA("Where", 3, "x ? y : z"), FORMULA("IsNaN", 1, "not(x = x)"),
    FORMULA("Reciprocal", 1, "1 / x"), FORMULA("Relu", 1, "maximum(x, 0)"),
    {"Softplus", by_formula, 1, ONNX_WIDENS, .formula = SOFTPLUS},
    {"Mish", by_formula, 1, ONNX_WIDENS, .formula = "x * tanh(" SOFTPLUS ")"},
    {"Softsign", by_formula, 1, ONNX_WIDENS, .formula = "x / (1 + abs(x))"},
    {"HardSwish", by_formula, 1, ONNX_WIDENS, .formula = "x * minimum(maximum(x / 6 + 0.5, 0), 1)"},
    ACTIVATION("Elu", "x < 0 ? a * exponential_minus_one(x) : x"),
    ACTIVATION("Celu", "x < 0 ? a * exponential_minus_one(x / a) : x"),
    ACTIVATION("Selu", "b * (x > 0 ? x : a * exponential_minus_one(x))"),
    ACTIVATION("HardSigmoid", "minimum(maximum(a * x + b, 0), 1)"),
    ACTIVATION("LeakyRelu", "x < 0 ? a * x : x"),
    ACTIVATION("ThresholdedRelu", "x > a ? x : 0"),
    ACTIVATION("Shrink", "x < 0 - a ? x + b : x > a ? x - b : 0"),
    ACTIVATION("Swish", "x * logistic(a * x)"),
    {"SwiGLU", with_numbers, 2, ONNX_WIDENS, .formula = "x * logistic(a * x) * y"},
    {"PRelu", parametric_relu, 2, .formula = "x < 0 ? x * y : x"},
    {"Gelu", gelu, 1, ONNX_WIDENS}, {"GeGLU", gelu, 2, ONNX_WIDENS},
    {"Mean", mean, 1, ONNX_WIDENS, KERF_OP_ADD}, {"Pow", power, 2, ONNX_WIDENS}, {"Mod", modulo, 2},
    {"BitShift", shift, 2}, {"Clip", clip, 1}, {"IsInf", is_infinite, 1}, {"Cast", cast, 1},
    {"CastLike", cast, 2}, {"BitCast", bit_cast, 1}, {"Dropout", dropout, 1},
    {0}};
// clang-format on
