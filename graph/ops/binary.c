// Elementwise ops of two operands. Where StableHLO leaves a result open, as for a division by zero
// or a shift by the whole width, it is XLA's.
#include <math.h>

#include "graph/ops/common/elementwise.h"
#include "graph/ops/common/special.h"

static double add(double x, double y) { return x + y; }
static double subtract(double x, double y) { return x - y; }
static double multiply(double x, double y) { return x * y; }
static double divide(double x, double y) { return x / y; }

// Unlike fmax, a NaN wins, and +0 is above -0.
static double maximum(double x, double y) {
  return x > y || isnan(x) || (x == y && signbit(y)) ? x : y;
}

static double minimum(double x, double y) {
  return x < y || isnan(x) || (x == y && signbit(x)) ? x : y;
}

static uint64_t add_integer(KERF_UNUSED kerf_dtype dtype, uint64_t x, uint64_t y) { return x + y; }

static uint64_t subtract_integer(KERF_UNUSED kerf_dtype dtype, uint64_t x, uint64_t y) {
  return x - y;
}

static uint64_t multiply_integer(KERF_UNUSED kerf_dtype dtype, uint64_t x, uint64_t y) {
  return x * y;
}

static uint64_t divide_integer(kerf_dtype dtype, uint64_t x, uint64_t y) {
  if (y == 0) return UINT64_MAX;
  if (!kerf_dtype_is_signed(dtype)) return x / y;
  return (int64_t)y == -1 ? -x : (uint64_t)((int64_t)x / (int64_t)y);
}

static uint64_t remainder_integer(kerf_dtype dtype, uint64_t x, uint64_t y) {
  return x - divide_integer(dtype, x, y) * y;
}

static uint64_t power_integer(kerf_dtype dtype, uint64_t x, uint64_t y) {
  // Only 1 and -1 have a negative power that is not a fraction, and for those the low bit decides.
  if (kerf_dtype_is_signed(dtype) && (int64_t)y < 0 && x != 1 && (int64_t)x != -1) return 0;
  uint64_t power = 1;
  for (; y != 0; y >>= 1, x *= x)
    if (y & 1) power *= x;
  return power;
}

static bool is_below(kerf_dtype dtype, uint64_t x, uint64_t y) {
  return kerf_dtype_is_signed(dtype) ? (int64_t)x < (int64_t)y : x < y;
}

static uint64_t maximum_integer(kerf_dtype dtype, uint64_t x, uint64_t y) {
  return is_below(dtype, x, y) ? y : x;
}

static uint64_t minimum_integer(kerf_dtype dtype, uint64_t x, uint64_t y) {
  return is_below(dtype, x, y) ? x : y;
}

static uint64_t multiply_high(kerf_dtype dtype, uint64_t x, uint64_t y) {
  __uint128_t product = kerf_dtype_is_signed(dtype)
                            ? (__uint128_t)((__int128_t)(int64_t)x * (int64_t)y)
                            : (__uint128_t)x * y;
  return (uint64_t)(product >> kerf_dtype_bits(dtype));
}

static uint64_t and_bits(KERF_UNUSED kerf_dtype dtype, uint64_t x, uint64_t y) { return x & y; }
static uint64_t or_bits(KERF_UNUSED kerf_dtype dtype, uint64_t x, uint64_t y) { return x | y; }
static uint64_t xor_bits(KERF_UNUSED kerf_dtype dtype, uint64_t x, uint64_t y) { return x ^ y; }

static uint64_t shift_left(kerf_dtype dtype, uint64_t x, uint64_t y) {
  return y < (uint64_t)kerf_dtype_bits(dtype) ? x << y : 0;
}

static uint64_t shift_right_logical(kerf_dtype dtype, uint64_t x, uint64_t y) {
  int bits = kerf_dtype_bits(dtype);
  return y < (uint64_t)bits ? (x & (UINT64_MAX >> (64 - bits))) >> y : 0;
}

// The top bit is copied even if the type is unsigned.
static uint64_t shift_right_arithmetic(kerf_dtype dtype, uint64_t x, uint64_t y) {
  bool top_bit = (x >> (kerf_dtype_bits(dtype) - 1)) & 1;
  return top_bit ? ~shift_right_logical(dtype, ~x, y) : shift_right_logical(dtype, x, y);
}

static kerf_status next_after_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(kerf_demand_float_operands(op));
  return kerf_infer_one(out, kerf_operand_type(op, 0));
}

static kerf_scalar next_after(KERF_UNUSED const kerf_attrs *attrs, kerf_dtype dtype,
                              const kerf_scalar *operands) {
  double from = operands[0].f, toward = operands[1].f;
  if (isnan(from) || isnan(toward)) return (kerf_scalar){.f = NAN};
  if (from == toward) return operands[1];
  if (from == 0) return (kerf_scalar){.f = copysign(kerf_scalar_from_bits(dtype, 1).f, toward)};
  uint64_t bits = kerf_scalar_to_bits(dtype, operands[0]);
  bool outward = (from < toward) == (from > 0);
  return kerf_scalar_from_bits(dtype, outward ? bits + 1 : bits - 1);
}

#define BINARY(opcode, name, ...)                                                             \
  {                                                                                           \
    KERF_ELEMENTWISE_ROW(opcode, name, 2, kerf_elementwise_shape), .element = { __VA_ARGS__ } \
  }

const kerf_op_def kerf_binary_ops[] = {
    BINARY(ADD, "add", .binary = add, .integer = add_integer, .boolean = or_bits,
           .gradients = {"g", "g"}),
    BINARY(SUBTRACT, "subtract", .binary = subtract, .integer = subtract_integer,
           .gradients = {"g", "-g"}),
    BINARY(MULTIPLY, "multiply", .binary = multiply, .integer = multiply_integer,
           .boolean = and_bits, .gradients = {"g * y", "g * x"}),
    BINARY(DIVIDE, "divide", .binary = divide, .integer = divide_integer,
           .gradients = {"g / y", "-g / y * r"}),
    BINARY(REMAINDER, "remainder", .binary = fmod, .integer = remainder_integer,
           .gradients = {"g", "g * (r - x) / y"}),
    BINARY(POWER, "power", .binary = pow, .integer = power_integer,
           .gradients = {"y = 0 ? 0 : g * y * power(x, y - 1)", "g * r * log(x = 0 ? 1 : x)"}),
    BINARY(MAXIMUM, "maximum", .binary = maximum, .integer = maximum_integer, .boolean = or_bits,
           .gradients = {"y < x ? g : x = y ? 0.5 * g : 0", "x < y ? g : x = y ? 0.5 * g : 0"}),
    BINARY(MINIMUM, "minimum", .binary = minimum, .integer = minimum_integer, .boolean = and_bits,
           .gradients = {"x < y ? g : x = y ? 0.5 * g : 0", "y < x ? g : x = y ? 0.5 * g : 0"}),
    BINARY(ATAN2, "atan2", .binary = atan2,
           .gradients = {"g * y / (x * x + y * y)", "-g * x / (x * x + y * y)"}),
    {KERF_ELEMENTWISE_ROW(NEXT_AFTER, "next_after", 2, next_after_shape),
     .element = {.general = next_after, .gradients = {"g", "0"}}},
    BINARY(ZETA, "zeta", .binary = kerf_zeta, .gradients = {"", "-g * x * zeta(x + 1, y)"}),
    BINARY(POLYGAMMA, "polygamma", .binary = kerf_polygamma,
           .gradients = {"", "g * polygamma(x + 1, y)"}),
    BINARY(MULHI, "mulhi", .integer = multiply_high),
    BINARY(AND, "and", .integer = and_bits, .boolean = and_bits),
    BINARY(OR, "or", .integer = or_bits, .boolean = or_bits),
    BINARY(XOR, "xor", .integer = xor_bits, .boolean = xor_bits),
    BINARY(SHIFT_LEFT, "shift_left", .integer = shift_left),
    BINARY(SHIFT_RIGHT_LOGICAL, "shift_right_logical", .integer = shift_right_logical),
    BINARY(SHIFT_RIGHT_ARITHMETIC, "shift_right_arithmetic", .integer = shift_right_arithmetic),
};
