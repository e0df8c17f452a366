#include "formats/mlir/parse/numeral.h"

#include <fenv.h>
#include <stdlib.h>

static bool is_hex(mlir_word digits) { return digits.length > 2 && digits.at[1] == 'x'; }

static mlir_word without_sign(mlir_word numeral) {
  size_t sign = *numeral.at == '-' || *numeral.at == '+';
  return (mlir_word){numeral.at + sign, numeral.length - sign};
}

kerf_dtype kerf_numeral_dtype(mlir_word numeral) {
  if (is_letter(*numeral.at)) return KERF_BOOL;
  mlir_word digits = without_sign(numeral);
  if (is_hex(digits)) return KERF_I64;
  for (size_t i = 0; i < digits.length; i++)
    if (!is_digit(digits.at[i])) return KERF_F64;
  return KERF_I64;
}

static bool read_magnitude(mlir_word digits, uint64_t *out) {
  unsigned base = is_hex(digits) ? 16 : 10;
  *out = 0;
  for (size_t i = base == 16 ? 2 : 0; i < digits.length; i++) {
    unsigned digit = (unsigned)hex_digit(digits.at[i]);
    if (digit >= base || __builtin_mul_overflow(*out, base, out) ||
        __builtin_add_overflow(*out, digit, out))
      return false;
  }
  return true;
}

static uint64_t bits_of(double value) { return (kerf_scalar){.f = value}.u; }

static double read_rounding(const char *text, int direction) {
  fesetround(direction);
  double value = strtod(text, NULL);
  fesetround(FE_TONEAREST);
  return value;
}

// Returns a double that rounds to the same `dtype` as the decimal itself does. The lexer has ended
// the numeral where strtod does.
static double read_float(mlir_word text, kerf_dtype dtype) {
  double nearest = strtod(text.at, NULL);
  bool may_be_tie = (bits_of(nearest) & ((UINT64_C(1) << 28) - 1)) == 0;
  if (dtype == KERF_F64 || !may_be_tie) return nearest;
  // Of the doubles around an inexact number, the odd one is no tie of any narrower type.
  double below = read_rounding(text.at, FE_DOWNWARD);
  return bits_of(below) & 1 ? below : read_rounding(text.at, FE_UPWARD);
}

static void store_bits(uint64_t bits, size_t size, void *out) {
  kerf_dtype carrier = size == 1 ? KERF_U8 : size == 2 ? KERF_U16 : size == 4 ? KERF_U32 : KERF_U64;
  kerf_store(carrier, out, 0, (kerf_scalar){.u = bits});
}

bool kerf_numeral_store(mlir_word numeral, kerf_dtype dtype, void *out) {
  size_t size = kerf_dtype_size(dtype);
  if (is_letter(*numeral.at)) {
    store_bits(*numeral.at == 't', size, out);
    return dtype == KERF_BOOL;
  }
  bool negative = *numeral.at == '-';
  mlir_word digits = without_sign(numeral);
  if (kerf_dtype_is_float(dtype) && !is_hex(digits)) {
    double value = read_float(digits, dtype);
    kerf_store(dtype, out, 0, (kerf_scalar){.f = negative ? -value : value});
    return true;
  }
  // MLIR's integers are signless: an i8 may be written as anything from -128 to 255.
  uint64_t magnitude, all_ones = dtype == KERF_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size);
  uint64_t most_negative = kerf_dtypes[dtype].kind == KERF_KIND_SIGNED ? all_ones / 2 + 1 : 0;
  if (!read_magnitude(digits, &magnitude) || magnitude > (negative ? most_negative : all_ones))
    return false;
  store_bits((negative ? 0 - magnitude : magnitude) & all_ones, size, out);
  return true;
}
