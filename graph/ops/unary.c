// Elementwise ops of one operand. Floats are worked out in double precision and rounded once.
#include <math.h>

#include "graph/ops/common/elementwise.h"
#include "graph/ops/common/special.h"

static double negate(double x) { return -x; }
static double sign(double x) { return x == 0 || isnan(x) ? x : copysign(1, x); }
static double reciprocal_sqrt(double x) { return 1 / sqrt(x); }
static double logistic(double x) { return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x)); }

// Plain lgamma writes the sign to a global.
static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

static bool is_negative(kerf_dtype dtype, uint64_t x) {
  return kerf_dtype_is_signed(dtype) && (int64_t)x < 0;
}

static uint64_t abs_integer(kerf_dtype dtype, uint64_t x, KERF_UNUSED uint64_t y) {
  return is_negative(dtype, x) ? -x : x;
}

static uint64_t negate_integer(KERF_UNUSED kerf_dtype dtype, uint64_t x, KERF_UNUSED uint64_t y) {
  return -x;
}

static uint64_t sign_integer(kerf_dtype dtype, uint64_t x, KERF_UNUSED uint64_t y) {
  return is_negative(dtype, x) ? UINT64_MAX : x != 0;
}

static uint64_t invert(kerf_dtype dtype, uint64_t x, KERF_UNUSED uint64_t y) {
  return dtype == KERF_BOOL ? !x : ~x;
}

static uint64_t count_ones(kerf_dtype dtype, uint64_t x, KERF_UNUSED uint64_t y) {
  return (uint64_t)__builtin_popcountll(x << (64 - kerf_dtype_bits(dtype)));
}

static uint64_t count_leading_zeros(kerf_dtype dtype, uint64_t x, KERF_UNUSED uint64_t y) {
  int bits = kerf_dtype_bits(dtype);
  return (uint64_t)(x == 0 ? bits : __builtin_clzll(x << (64 - bits)));
}

static kerf_status is_finite_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(kerf_demand_float_operands(op));
  return kerf_infer_one(out, &(kerf_type){KERF_BOOL, *kerf_operand_shape(op, 0)});
}

static kerf_scalar is_finite(KERF_UNUSED const kerf_attrs *attrs, KERF_UNUSED kerf_dtype dtype,
                             const kerf_scalar *operands) {
  return (kerf_scalar){.u = isfinite(operands[0].f) != 0};
}

#define UNARY(opcode, name, ...)                                                              \
  {                                                                                           \
    KERF_ELEMENTWISE_ROW(opcode, name, 1, kerf_elementwise_shape), .element = { __VA_ARGS__ } \
  }

const kerf_op_def kerf_unary_ops[] = {
    UNARY(ABS, "abs", .unary = fabs, .integer = abs_integer, .gradients = {"x < 0 ? -g : g"}),
    UNARY(NEGATE, "negate", .unary = negate, .integer = negate_integer, .gradients = {"-g"}),
    UNARY(SIGN, "sign", .unary = sign, .integer = sign_integer, .gradients = {"0"}),
    UNARY(CEIL, "ceil", .unary = ceil, .gradients = {"0"}),
    UNARY(FLOOR, "floor", .unary = floor, .gradients = {"0"}),
    UNARY(ROUND_AFZ, "round_nearest_afz", .unary = round, .gradients = {"0"}),
    UNARY(ROUND_EVEN, "round_nearest_even", .unary = nearbyint, .gradients = {"0"}),
    UNARY(SQRT, "sqrt", .unary = sqrt, .gradients = {"0.5 * g / r"}),
    UNARY(RSQRT, "rsqrt", .unary = reciprocal_sqrt, .gradients = {"-0.5 * g * r / x"}),
    UNARY(CBRT, "cbrt", .unary = cbrt, .gradients = {"g / (3 * r * r)"}),
    UNARY(EXP, "exponential", .unary = exp, .gradients = {"g * r"}),
    UNARY(EXPM1, "exponential_minus_one", .unary = expm1, .gradients = {"g * (r + 1)"}),
    UNARY(LOG, "log", .unary = log, .gradients = {"g / x"}),
    UNARY(LOG1P, "log_plus_one", .unary = log1p, .gradients = {"g / (x + 1)"}),
    UNARY(LOGISTIC, "logistic", .unary = logistic, .gradients = {"g * r * (1 - r)"}),
    UNARY(SIN, "sine", .unary = sin, .gradients = {"g * cosine(x)"}),
    UNARY(COS, "cosine", .unary = cos, .gradients = {"-g * sine(x)"}),
    UNARY(TAN, "tan", .unary = tan, .gradients = {"g * (1 + r * r)"}),
    UNARY(ASIN, "asin", .unary = asin, .gradients = {"g * rsqrt(1 - x * x)"}),
    UNARY(ACOS, "acos", .unary = acos, .gradients = {"-g * rsqrt(1 - x * x)"}),
    UNARY(ATAN, "atan", .unary = atan, .gradients = {"g / (1 + x * x)"}),
    UNARY(SINH, "sinh", .unary = sinh, .gradients = {"g * cosh(x)"}),
    UNARY(COSH, "cosh", .unary = cosh, .gradients = {"g * sinh(x)"}),
    UNARY(TANH, "tanh", .unary = tanh, .gradients = {"g * (1 - r) * (1 + r)"}),
    UNARY(ASINH, "asinh", .unary = asinh, .gradients = {"g * rsqrt(x * x + 1)"}),
    UNARY(ACOSH, "acosh", .unary = acosh, .gradients = {"g * rsqrt(x * x - 1)"}),
    UNARY(ATANH, "atanh", .unary = atanh, .gradients = {"g / (1 - x * x)"}),
    UNARY(ERF, "erf", .unary = erf, .gradients = {"1.1283791670955126 * g * exponential(-x * x)"}),
    UNARY(ERFC, "erfc", .unary = erfc,
          .gradients = {"-1.1283791670955126 * g * exponential(-x * x)"}),
    UNARY(ERF_INV, "erf_inv", .unary = kerf_erf_inv,
          .gradients = {"0.886226925452758 * g * exponential(r * r)"}),
    UNARY(LGAMMA, "lgamma", .unary = log_gamma, .gradients = {"g * digamma(x)"}),
    UNARY(DIGAMMA, "digamma", .unary = kerf_digamma, .gradients = {"g * polygamma(1, x)"}),
    UNARY(BESSEL_I1E, "bessel_i1e", .unary = kerf_bessel_i1e),
    {KERF_ELEMENTWISE_ROW(IS_FINITE, "is_finite", 1, is_finite_shape),
     .element = {.general = is_finite}},
    UNARY(NOT, "not", .integer = invert, .boolean = invert),
    UNARY(POPCNT, "popcnt", .integer = count_ones),
    UNARY(CLZ, "count_leading_zeros", .integer = count_leading_zeros),
};
