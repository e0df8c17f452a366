#include "kernels/gpu/element.h"

#include <math.h>

#include "graph/ops/common/elementwise.h"

// The operands are $x and $y, of the $type float or double.
static const char *const float_forms[KERF_OP_COUNT] = {
    [KERF_OP_ABS] = "fabs($x)",
    [KERF_OP_NEGATE] = "-$x",
    [KERF_OP_SIGN] = "$x > 0 ? 1 : $x < 0 ? -1 : $x",
    [KERF_OP_CEIL] = "ceil($x)",
    [KERF_OP_FLOOR] = "floor($x)",
    [KERF_OP_ROUND_AFZ] = "round($x)",
    [KERF_OP_ROUND_EVEN] = "rint($x)",
    [KERF_OP_SQRT] = "sqrt($x)",
    [KERF_OP_RSQRT] = "1 / sqrt($x)",
    [KERF_OP_CBRT] = "cbrt($x)",
    [KERF_OP_EXP] = "exp($x)",
    [KERF_OP_EXPM1] = "expm1($x)",
    [KERF_OP_LOG] = "log($x)",
    [KERF_OP_LOG1P] = "log1p($x)",
    [KERF_OP_LOGISTIC] = "logistic_$type($x)",
    [KERF_OP_SIN] = "sin($x)",
    [KERF_OP_COS] = "cos($x)",
    [KERF_OP_TAN] = "tan($x)",
    [KERF_OP_ASIN] = "asin($x)",
    [KERF_OP_ACOS] = "acos($x)",
    [KERF_OP_ATAN] = "atan($x)",
    [KERF_OP_SINH] = "sinh($x)",
    [KERF_OP_COSH] = "cosh($x)",
    [KERF_OP_TANH] = "tanh_$type($x)",
    [KERF_OP_ASINH] = "asinh($x)",
    [KERF_OP_ACOSH] = "acosh($x)",
    [KERF_OP_ATANH] = "atanh($x)",
    [KERF_OP_ERF] = "erf($x)",
    [KERF_OP_ERFC] = "erfc($x)",
    [KERF_OP_IS_FINITE] = "fabs($x) < INFINITY",
    [KERF_OP_ADD] = "$x + $y",
    [KERF_OP_SUBTRACT] = "$x - $y",
    [KERF_OP_MULTIPLY] = "$x * $y",
    [KERF_OP_DIVIDE] = "$x / $y",
    [KERF_OP_REMAINDER] = "fmod($x, $y)",
    [KERF_OP_POWER] = "pow($x, $y)",
    [KERF_OP_MAXIMUM] = "maximum_$type($x, $y)",
    [KERF_OP_MINIMUM] = "minimum_$type($x, $y)",
    [KERF_OP_ATAN2] = "atan2($x, $y)",
};

// These lose too much in single precision.
static const char *const double_forms[KERF_OP_COUNT] = {
    [KERF_OP_ERF_INV] = "erf_inv_double($x)", [KERF_OP_LGAMMA] = "lgamma((double)$x)",
    [KERF_OP_DIGAMMA] = "digamma_double($x)", [KERF_OP_BESSEL_I1E] = "bessel_i1e_double($x)",
    [KERF_OP_ZETA] = "zeta_double($x, $y)",   [KERF_OP_POLYGAMMA] = "polygamma_double($x, $y)",
};

// $u and $v are $x and $y in an unsigned type, which wraps. The element has $bits, in a $mask.
static const char *const integer_forms[KERF_OP_COUNT] = {
    [KERF_OP_ABS] = "$x < 0 ? abs((i64)$x) : $u",
    [KERF_OP_NEGATE] = "-$u",
    [KERF_OP_SIGN] = "($x > 0) - ($x < 0)",
    [KERF_OP_NOT] = "~$u",
    [KERF_OP_POPCNT] = "popcount((u64)$x & $mask)",
    [KERF_OP_CLZ] = "clz((u64)$x & $mask) - (64 - $bits)",
    [KERF_OP_ADD] = "$u + $v",
    [KERF_OP_SUBTRACT] = "$u - $v",
    [KERF_OP_MULTIPLY] = "$u * $v",
    [KERF_OP_DIVIDE] = "$y == 0 ? $mask : $y < 0 && $v + 1 == 0 ? -$u : $x / $y",
    [KERF_OP_REMAINDER] = "$y == 0 ? $x : $y < 0 && $v + 1 == 0 ? 0 : $x % $y",
    [KERF_OP_POWER] = "$y < 0 && $x != 1 && $u + 1 != 0 ? 0 : power_u64($x, $y)",
    [KERF_OP_MAXIMUM] = "MOST($x, $y)",
    [KERF_OP_MINIMUM] = "LEAST($x, $y)",
    [KERF_OP_MULHI] = "$bits == 64 ? mul_hi(($wide)$x, ($wide)$y) : ($wide)$x * $y >> $bits % 64",
    [KERF_OP_AND] = "$x & $y",
    [KERF_OP_OR] = "$x | $y",
    [KERF_OP_XOR] = "$x ^ $y",
    [KERF_OP_SHIFT_LEFT] = "$v < $bits ? $u << $v : 0",
    [KERF_OP_SHIFT_RIGHT_LOGICAL] = "$v < $bits ? ($u & $mask) >> $v : 0",
    [KERF_OP_SHIFT_RIGHT_ARITHMETIC] = "(i$bits)$x >> LEAST($v, $bits - 1)",
};

static const char *const bool_forms[KERF_OP_COUNT] = {
    [KERF_OP_NOT] = "$x ^ 1",      [KERF_OP_ADD] = "$x | $y",     [KERF_OP_MULTIPLY] = "$x & $y",
    [KERF_OP_MAXIMUM] = "$x | $y", [KERF_OP_MINIMUM] = "$x & $y", [KERF_OP_AND] = "$x & $y",
    [KERF_OP_OR] = "$x | $y",      [KERF_OP_XOR] = "$x ^ $y",
};

static const char *print_integer(kerf_gpu_printer *p, kerf_opcode code, kerf_dtype dtype,
                                 const char *x, const char *y) {
  int bits = kerf_dtype_bits(dtype), held = bits == 64 ? 64 : 32;
  const char *value = KERF_GPU_FILL(
      p, (dtype == KERF_BOOL ? bool_forms : integer_forms)[code], {"x", x}, {"y", y},
      {"u", KERF_GPU_FORMAT(p, "(u%d)%s", held, x)}, {"v", KERF_GPU_FORMAT(p, "(u%d)%s", held, y)},
      {"bits", .number = bits}, {"wide", kerf_dtype_is_signed(dtype) ? "i64" : "u64"},
      {"mask", KERF_GPU_FORMAT(p, "0x%" PRIx64 "UL", UINT64_MAX >> (64 - bits))});
  return kerf_gpu_round(p, dtype, value);
}

// A signed integer that sorts as the float does in IEEE 754's total order.
static const char *order_key(kerf_gpu_printer *p, kerf_dtype dtype, const char *x) {
  return KERF_GPU_FILL(p, "((i$bits)$x ^ (i$bits)((u$bits)((i$bits)$x >> ($bits - 1)) >> 1))",
                       {"bits", .number = dtype == KERF_F64 ? 64 : 32},
                       {"x", kerf_gpu_to_bits(p, dtype == KERF_F64 ? dtype : KERF_F32, x)});
}

static const char *print_compare(kerf_gpu_printer *p, const kerf_attrs *attrs, kerf_dtype dtype,
                                 const char *x, const char *y) {
  static const char *const signs[] = {[KERF_EQ] = "==", [KERF_NE] = "!=", [KERF_LT] = "<",
                                      [KERF_LE] = "<=", [KERF_GT] = ">",  [KERF_GE] = ">="};
  bool by_key = kerf_dtype_is_float(dtype) && attrs->compare.total_order;
  return KERF_GPU_FORMAT(p, "%s %s %s", by_key ? order_key(p, dtype, x) : x,
                         signs[attrs->compare.direction], by_key ? order_key(p, dtype, y) : y);
}

static const char *print_next_after(kerf_gpu_printer *p, kerf_dtype dtype, const char *x,
                                    const char *y) {
  const char *bits = KERF_GPU_FILL(p, "$bits + (($x < $y) == ($x > 0) ? 1 : -1)", {"x", x},
                                   {"y", y}, {"bits", kerf_gpu_to_bits(p, dtype, x)});
  return KERF_GPU_FILL(
      p, "$x != $x || $y != $y ? NAN : $x == $y ? $y : $x == 0 ? copysign($least, $y) : $next",
      {"x", x}, {"y", y}, {"least", kerf_gpu_from_bits(p, dtype, "1")},
      {"next", kerf_gpu_from_bits(p, dtype, bits)});
}

static const char *print_reduced_precision(kerf_gpu_printer *p, const kerf_attrs *attrs,
                                           kerf_dtype dtype, const char *x) {
  const kerf_dtype_info *info = &kerf_dtypes[dtype];
  int64_t dropped = info->mantissa_bits - attrs->precision.mantissa_bits;
  const char *value = x;
  if (dropped > 0) {
    const char *bits = KERF_GPU_FILL(
        p,
        "($bits + (1UL << ($dropped - 1)) - 1 + ($bits >> $dropped & 1)) >> $dropped << $dropped",
        {"bits", kerf_gpu_to_bits(p, dtype, x)}, {"dropped", .number = dropped});
    value = kerf_gpu_from_bits(p, dtype, bits);
  }
  if (attrs->precision.exponent_bits < info->exponent_bits) {
    int largest = (1 << (attrs->precision.exponent_bits - 1)) - 1;
    value = KERF_GPU_FILL(
        p, "(fabs($x) >= $beyond ? $x * INFINITY : fabs($x) < $least ? $x * 0 : $x)", {"x", value},
        {"beyond", kerf_gpu_literal(p, dtype, (kerf_scalar){ldexp(2, largest)})},
        {"least", kerf_gpu_literal(p, dtype, (kerf_scalar){ldexp(2, -largest)})});
  }
  return KERF_GPU_FILL(p, "$x != $x ? $nan : $value", {"x", x}, {"value", value},
                       {"nan", attrs->precision.mantissa_bits > 0 ? x : "INFINITY"});
}

const char *kerf_gpu_print_element(kerf_gpu_printer *p, kerf_opcode code, const kerf_attrs *attrs,
                                   kerf_dtype dtype, const char *const *operands) {
  const char *x = operands[0], *y = operands[1] ? operands[1] : "0";
  switch (code) {
    case KERF_OP_COMPARE: return print_compare(p, attrs, dtype, x, y);
    case KERF_OP_SELECT: return KERF_GPU_FORMAT(p, "%s ? %s : %s", x, y, operands[2]);
    case KERF_OP_CONVERT: return kerf_gpu_convert(p, dtype, x, attrs->type.dtype);
    case KERF_OP_NEXT_AFTER: return print_next_after(p, dtype, x, y);
    case KERF_OP_REDUCE_PRECISION: return print_reduced_precision(p, attrs, dtype, x);
    default: break;
  }
  if (!kerf_dtype_is_float(dtype)) return print_integer(p, code, dtype, x, y);
  const kerf_gpu_hole holes[] = {{"x", x}, {"y", y}, {"type", kerf_gpu_type(dtype)}, {0}};
  if (float_forms[code]) return kerf_gpu_fill(p, float_forms[code], holes);
  return kerf_gpu_convert(p, KERF_F64, kerf_gpu_fill(p, double_forms[code], holes), dtype);
}

bool kerf_gpu_computes_in_f64(kerf_opcode code) { return double_forms[code] != NULL; }

const char *kerf_gpu_combined(kerf_gpu_printer *p, kerf_opcode combiner, kerf_dtype dtype,
                              const char *x, const char *y) {
  return kerf_gpu_print_element(p, combiner, &(kerf_attrs){0}, dtype, (const char *[]){x, y, NULL});
}

const char *kerf_gpu_identity(kerf_gpu_printer *p, kerf_opcode combiner, kerf_dtype dtype) {
  kerf_scalar identity = kerf_combiner_identity(combiner, dtype);
  if (combiner == KERF_OP_ADD && kerf_dtype_is_float(dtype)) identity.f = -0.0;
  return kerf_gpu_literal(p, dtype, identity);
}
