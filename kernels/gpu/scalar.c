#include "kernels/gpu/scalar.h"

#include <math.h>

// `narrow` makes a stored element of a value, and `widen` a value of that.
static const struct {
  const char *value, *stored, *narrow, *widen;
} types[KERF_DTYPE_COUNT] = {
    [KERF_BOOL] = {"u32", "u8", "(u8)(bool)", "(u32)(bool)"},
    [KERF_I8] = {"i32", "i8", "(i8)", "(i32)"},
    [KERF_I16] = {"i32", "i16", "(i16)", "(i32)"},
    [KERF_I32] = {"i32", "i32", "(i32)", ""},
    [KERF_I64] = {"i64", "i64", "(i64)", ""},
    [KERF_U8] = {"u32", "u8", "(u8)", "(u32)"},
    [KERF_U16] = {"u32", "u16", "(u16)", "(u32)"},
    [KERF_U32] = {"u32", "u32", "(u32)", ""},
    [KERF_U64] = {"u64", "u64", "(u64)", ""},
    [KERF_F16] = {"float", "u16", "to_f16", "from_f16"},
    [KERF_BF16] = {"float", "u16", "to_bf16", "from_bf16"},
    [KERF_F32] = {"float", "float", "(float)", ""},
    [KERF_F64] = {"double", "double", "(double)", ""},
};

const char *kerf_gpu_type(kerf_dtype dtype) { return types[dtype].value; }
const char *kerf_gpu_stored_type(kerf_dtype dtype) { return types[dtype].stored; }

kerf_dtype kerf_gpu_bits_dtype(size_t size) {
  return size == 1 ? KERF_U8 : size == 2 ? KERF_U16 : size == 4 ? KERF_U32 : KERF_U64;
}

static const char *apply(kerf_gpu_printer *p, const char *function, const char *value) {
  return *function ? KERF_GPU_FORMAT(p, "%s(%s)", function, value) : value;
}

const char *kerf_gpu_load(kerf_gpu_printer *p, int buffer, const char *index) {
  return apply(p, types[p->dtypes[buffer]].widen, KERF_GPU_FORMAT(p, "b%d[%s]", buffer, index));
}

const char *kerf_gpu_load_as(kerf_gpu_printer *p, kerf_dtype dtype, int buffer, const char *index) {
  return kerf_gpu_convert(p, p->dtypes[buffer], kerf_gpu_load(p, buffer, index), dtype);
}

const char *kerf_gpu_load_index(kerf_gpu_printer *p, int buffer, const char *index, int64_t low,
                                int64_t high) {
  bool is_signed = kerf_dtypes[p->dtypes[buffer]].kind == KERF_KIND_SIGNED;
  return KERF_GPU_FILL(p, is_signed ? "(ix)MOST(LEAST($x, $high), $low)" : "(ix)LEAST($x, $high)",
                       {"x", kerf_gpu_load(p, buffer, index)}, {"low", .number = low},
                       {"high", .number = high});
}

const char *kerf_gpu_store(kerf_gpu_printer *p, int buffer, const char *index, const char *value) {
  return KERF_GPU_FORMAT(p, "b%d[%s] = %s;\n", buffer, index,
                         apply(p, types[p->dtypes[buffer]].narrow, value));
}

const char *kerf_gpu_round(kerf_gpu_printer *p, kerf_dtype dtype, const char *value) {
  return apply(p, types[dtype].widen, apply(p, types[dtype].narrow, value));
}

const char *kerf_gpu_to_bits(kerf_gpu_printer *p, kerf_dtype dtype, const char *value) {
  if (dtype == KERF_F32 || dtype == KERF_F64)
    return apply(p, dtype == KERF_F32 ? "as_uint" : "as_ulong", value);
  return kerf_gpu_round(p, kerf_gpu_bits_dtype(kerf_dtype_size(dtype)),
                        apply(p, types[dtype].narrow, value));
}

const char *kerf_gpu_from_bits(kerf_gpu_printer *p, kerf_dtype dtype, const char *bits) {
  if (!kerf_dtype_is_float(dtype)) return kerf_gpu_round(p, dtype, bits);
  bits = apply(p, types[kerf_gpu_bits_dtype(kerf_dtype_size(dtype))].narrow, bits);
  if (dtype == KERF_F32 || dtype == KERF_F64)
    return apply(p, dtype == KERF_F32 ? "as_float" : "as_double", bits);
  return apply(p, types[dtype].widen, bits);
}

const char *kerf_gpu_literal(kerf_gpu_printer *p, kerf_dtype dtype, kerf_scalar value) {
  if (kerf_dtype_is_float(dtype) && dtype != KERF_F64) dtype = KERF_F32;
  uint64_t element = 0;
  kerf_store(dtype, &element, 0, value);
  uint64_t bits = kerf_load(kerf_gpu_bits_dtype(kerf_dtype_size(dtype)), &element, 0).u;
  return kerf_gpu_from_bits(p, dtype, KERF_GPU_FORMAT(p, "0x%" PRIx64 "UL", bits));
}

static const char *saturate(kerf_gpu_printer *p, kerf_dtype from, const char *value,
                            kerf_dtype to) {
  bool is_signed = kerf_dtypes[to].kind == KERF_KIND_SIGNED;
  int bits = 8 * kerf_dtypes[to].size - is_signed;
  kerf_scalar beyond = {ldexp(1, bits)}, lowest = {is_signed ? -beyond.f : 0};
  return KERF_GPU_FILL(
      p, "(($x) >= $beyond ? $most : ($x) > $lowest ? ($type)($x) : ($x) == ($x) ? $least : 0)",
      {"x", value}, {"type", types[to].value}, {"beyond", kerf_gpu_literal(p, from, beyond)},
      {"lowest", kerf_gpu_literal(p, from, lowest)},
      {"most", kerf_gpu_literal(p, to, kerf_scalar_convert(KERF_F64, beyond, to))},
      {"least", kerf_gpu_literal(p, to, kerf_scalar_convert(KERF_F64, lowest, to))});
}

const char *kerf_gpu_convert(kerf_gpu_printer *p, kerf_dtype from, const char *value,
                             kerf_dtype to) {
  if (from == to) return value;
  if (to == KERF_BOOL) return KERF_GPU_FORMAT(p, "(u32)((%s) != 0)", value);
  if (kerf_dtype_is_float(from) && !kerf_dtype_is_float(to)) return saturate(p, from, value, to);
  if ((to == KERF_F16 || to == KERF_BF16) && from != KERF_F32 && kerf_dtype_size(from) >= 4) {
    const char *wide = from == KERF_F64 ? "double" : from == KERF_U64 ? "u64" : "i64";
    value = KERF_GPU_FORMAT(p, "odd_float_of_%s(%s)", wide, value);
  }
  return kerf_gpu_round(p, to, value);
}
