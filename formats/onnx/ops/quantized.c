// Quantized ops. Most are a float op between a dequantization and a quantization, and
// graph/passes/integer_products.c takes their products back to the integers.
#include <string.h>

#include "formats/onnx/site.h"

enum { UNSIGNED_OFFSET = 128 };

// A scale or a zero point, to broadcast over `x`. The integer kernels need one that is the same
// everywhere to say so.
static kerf_value *spread(onnx_site *s, kerf_value *numbers, const kerf_value *x, int64_t axis,
                          int64_t block, kerf_dtype dtype) {
  onnx_numbers known = onnx_fold(s, block ? NULL : numbers, KERF_FOLD_WEIGHTS);
  bool is_uniform = known.count > 0;
  for (int i = 1; i < known.count; i++) is_uniform &= known.reals[i] == *known.reals;
  if (is_uniform) return kerf_build_splat(s->b, &(kerf_type){dtype, x->type.shape}, *known.reals);
  numbers = kerf_build_convert(s->b, numbers, dtype);
  if (kerf_shape_count(&numbers->type.shape) == 1) return onnx_reshape(s, numbers, (kerf_shape){0});
  int dim = onnx_axis(s, axis, onnx_rank(x));
  if (block) {
    kerf_value *blocks = kerf_build_with(
        s->b, KERF_OP_DIVIDE, onnx_count(s, KERF_I64, onnx_size(s, x, dim), 0, 1), (double)block);
    return kerf_nn_index_select(s->b, numbers, blocks, onnx_axis(s, dim, onnx_rank(numbers)), 0);
  }
  return onnx_rank(numbers) > 1
             ? numbers
             : kerf_build_broadcast(s->b, numbers, x->type.shape, KERF_LIST(dim));
}

// Each takes a tensor, its scale, and its zero point or NULL.
static kerf_value *dequantized(onnx_site *s, kerf_value *const *t, int64_t axis, int64_t block) {
  ONNX_DEMAND(s, t[0] && t[1], "needs a scale for each tensor");
  kerf_value *x = kerf_build_convert(s->b, t[0], KERF_F32);
  if (t[2])
    x = kerf_nn_binary(s->b, KERF_OP_SUBTRACT, x, spread(s, t[2], x, axis, block, KERF_F32));
  return kerf_nn_binary(s->b, KERF_OP_MULTIPLY, x, spread(s, t[1], x, axis, block, KERF_F32));
}

static kerf_value *quantized(onnx_site *s, kerf_value *const *t, int64_t axis, int64_t block,
                             kerf_dtype dtype) {
  ONNX_DEMAND(s, t[1] && kerf_dtype_is_integer(dtype = t[2] ? t[2]->type.dtype : dtype),
              "needs a scale, and an integer type");
  kerf_value *x =
      kerf_dtype_is_float(t[0]->type.dtype) ? t[0] : kerf_build_convert(s->b, t[0], KERF_F32);
  x = ONNX_FORMULA(s, "xs", (x, spread(s, t[1], x, axis, block, x->type.dtype)),
                   "round_nearest_even(x / s)");
  x = kerf_nn_widen(s->b, x);
  if (t[2])
    x = kerf_nn_binary(s->b, KERF_OP_ADD, x, spread(s, t[2], x, axis, block, x->type.dtype));
  return kerf_build_convert(s->b, x, dtype);  // That saturates.
}

static void dequantize(onnx_site *s) {
  kerf_value *x = dequantized(s, s->in, onnx_int(s, "axis", 1), onnx_int(s, "block_size", 0));
  s->out[0] = kerf_build_convert(s->b, x, onnx_type(s, "output_dtype", s->in[1]->type.dtype));
}

static void quantize(onnx_site *s) {
  onnx_find(s, "saturate");
  s->in[0] = kerf_build_convert(s->b, s->in[0], onnx_type(s, "precision", s->in[1]->type.dtype));
  s->out[0] = quantized(s, s->in, onnx_int(s, "axis", 1), onnx_int(s, "block_size", 0),
                        onnx_type(s, "output_dtype", KERF_U8));
}

static void quantize_dynamically(onnx_site *s, kerf_value *x, kerf_value **out) {
  kerf_value *ends[2];
  for (int i = 0; i < 2; i++) {
    kerf_opcode code = i ? KERF_OP_MAXIMUM : KERF_OP_MINIMUM;
    ends[i] = kerf_build_combine(s->b, code, x,
                                 kerf_list_range(kerf_max(onnx_rank(x) - 1, 0), onnx_rank(x)));
    ends[i] = kerf_build_with(
        s->b, code, kerf_build_combine(s->b, code, ends[i], kerf_list_range(0, onnx_rank(ends[i]))),
        0);
  }
  out[1] = kerf_nn_formula(s->b, "ab", ends, "a = b ? 1 : (b - a) / 255");
  out[2] = kerf_build_convert(
      s->b, ONNX_FORMULA(s, "as", (ends[0], out[1]), "round_nearest_even(0 - a / s)"), KERF_U8);
  out[0] = quantized(s, (kerf_value *[]){x, out[1], out[2]}, 0, 0, KERF_U8);
}

static void dynamic_quantize(onnx_site *s) { quantize_dynamically(s, s->in[0], s->out); }

// Makes `x` an i8 and its zero point an i32, or NULL where that is known to be 0.
static void make_signed(onnx_site *s, kerf_value **x, kerf_value **zero) {
  bool is_unsigned = (*x)->type.dtype == KERF_U8;
  ONNX_DEMAND(s, is_unsigned || (*x)->type.dtype == KERF_I8, "needs 8-bit integers");
  *zero = *zero ? kerf_build_convert(s->b, *zero, KERF_I32)
                : kerf_build_splat(s->b, &(kerf_type){KERF_I32}, 0);
  if (is_unsigned) {
    *x = kerf_build_convert(s->b, kerf_build_with(s->b, KERF_OP_XOR, *x, UNSIGNED_OFFSET), KERF_I8);
    *zero = kerf_build_with(s->b, KERF_OP_SUBTRACT, *zero, UNSIGNED_OFFSET);
  }
  onnx_numbers known = onnx_fold(s, *zero, KERF_FOLD_WEIGHTS);
  bool is_zero = known.count >= 0;
  for (int i = 0; i < known.count; i++) is_zero &= known.at[i] == 0;
  if (is_zero) *zero = NULL;
}

static kerf_value *sums_along(onnx_site *s, kerf_value *x, kerf_list dims) {
  return onnx_keep_dims(
      s, kerf_build_combine(s->b, KERF_OP_ADD, kerf_build_convert(s->b, x, KERF_I32), dims), dims,
      x);
}

// The sum over k terms of (a - p)(b - q) is sum(ab) - p sum(b) - q (sum(a) - kp).
static kerf_value *integer_matmul(onnx_site *s, kerf_value *a, kerf_value *b, kerf_value *p,
                                  kerf_value *q) {
  make_signed(s, &a, &p), make_signed(s, &b, &q);
  kerf_value *total = onnx_matmul(s, a, b, KERF_I32);
  kerf_shape shape = total->type.shape;
  if (onnx_rank(a) == 1 || onnx_rank(b) == 1) {
    if (onnx_rank(a) == 1) a = kerf_nn_add_dim(s->b, a, 0);
    if (onnx_rank(b) == 1) b = kerf_nn_add_dim(s->b, b, 1);
    total = onnx_matmul(s, a, b, KERF_I32);
  }
  if (p && onnx_rank(p) == 1) p = onnx_along(s, p, 0, 2);
  if (p)
    total = ONNX_FORMULA(s, "tpb", (total, p, sums_along(s, b, KERF_LIST(onnx_rank(b) - 2))),
                         "t - p * b");
  kerf_value *rows = q ? sums_along(s, a, KERF_LIST(onnx_rank(a) - 1)) : NULL;
  if (q && p) rows = ONNX_FORMULA(s, "ap", (rows, p), "a - %" PRId64 " * p", onnx_size(s, a, -1));
  return onnx_reshape(s, q ? ONNX_FORMULA(s, "tqa", (total, q, rows), "t - q * a") : total, shape);
}

static void matmul_integer(onnx_site *s) {
  s->out[0] = integer_matmul(s, s->in[0], s->in[1], s->in[2], s->in[3]);
}

static void convolve_integer(onnx_site *s) {
  kerf_value *a = s->in[0], *b = s->in[1], *p = s->in[2], *q = s->in[3];
  make_signed(s, &a, &p), make_signed(s, &b, &q);
  if (p) p = onnx_reshape(s, p, (kerf_shape){0});
  kerf_value *filler = p ? kerf_build_convert(s->b, p, KERF_I8) : NULL,
             *total = onnx_convolve(s, a, b, filler, KERF_I32);
  int rank = onnx_rank(a);
  if (p)
    total = ONNX_FORMULA(
        s, "tpb", (total, p, onnx_along(s, sums_along(s, b, kerf_list_range(1, rank)), 1, rank)),
        "t - p * b");
  kerf_value *windows =
      q ? onnx_convolve(s, a, kerf_build_splat(s->b, &b->type, 1), filler, KERF_I32) : NULL;
  if (q && p)
    windows = ONNX_FORMULA(s, "ap", (windows, p), "a - %" PRId64 " * p",
                           kerf_shape_count(&b->type.shape) / kerf_max(onnx_size(s, b, 0), 1));
  s->out[0] =
      q ? ONNX_FORMULA(s, "tqa", (total, onnx_along(s, q, 1, rank), windows), "t - q * a") : total;
}

// QLinearX is the op X on inputs that each have a scale and a zero point. The result's two follow.
static void linear_op(onnx_site *s) {
  const char *op = s->rule->name + strlen("QLinear");
  bool is_convolution = strcmp(op, "Conv") == 0;
  int count = (int)strlen(s->rule->formula);  // A letter for each input.
  kerf_value *inputs[3] = {0}, **result = s->in + 3L * count;
  for (int i = 0; i < count; i++)
    inputs[i] = dequantized(s, s->in + 3L * i, !i ? -2 : is_convolution ? 0 : -1, 0);
  if (is_convolution && s->in[8])
    inputs[2] =
        ONNX_FORMULA(s, "bxw", (kerf_build_convert(s->b, s->in[8], KERF_F32), s->in[1], s->in[4]),
                     "b * (x * w)");
  ONNX_REFUSE_IF(s, onnx_int(s, "channels_last", 0), "has its channels last");
  int64_t opset = s->opset;
  s->opset = onnx_int(s, "opset", opset);
  kerf_value *x = onnx_apply(s, op, inputs, count + is_convolution);
  s->opset = opset;
  s->out[0] = quantized(s, (kerf_value *[]){x, result[0], result[1]}, -2, 0, s->in[0]->type.dtype);
}

static void linear_concatenate(onnx_site *s) {
  kerf_values parts = {0};
  for (int i = 2; i + 2 < s->in_count; i += 3) {
    kerf_value *part = dequantized(s, s->in + i, 0, 0);
    KERF_PUSH(s->arena, parts, part);
  }
  ONNX_DEMAND(s, parts.count, "has nothing to join");
  s->out[0] = quantized(
      s, (kerf_value *[]){onnx_apply(s, "Concat", parts.at, parts.count), s->in[0], s->in[1]}, 0, 0,
      KERF_U8);
}

static void linear_gemm(onnx_site *s) {
  kerf_value *inputs[3] = {dequantized(s, s->in, 0, 0)};
  inputs[1] = dequantized(s, s->in + 3, onnx_int(s, "transB", 0) ? 0 : 1, 0);
  if (s->in[6])
    inputs[2] =
        ONNX_FORMULA(s, "bxw", (kerf_build_convert(s->b, s->in[6], KERF_F32), s->in[1], s->in[4]),
                     "b * (x * w * %a)", onnx_real(s, "alpha", 1));
  s->out[0] = onnx_apply(s, "Gemm", inputs, 3);
  if (s->in[7])
    s->out[0] =
        quantized(s, (kerf_value *[]){s->out[0], s->in[7], s->in[8]}, 0, 0, s->in[0]->type.dtype);
}

kerf_value *onnx_scaled_matmul(onnx_site *s, kerf_value *const *in) {
  ONNX_DEMAND(s, in[2] && in[3], "needs a scale for each tensor");
  kerf_value *x =
      kerf_build_convert(s->b, integer_matmul(s, in[0], in[1], in[4], in[5]), in[2]->type.dtype);
  x = ONNX_FORMULA(s, "xab", (x, in[2], in[3]), "x * (a * b)");
  return in[6] ? kerf_nn_binary(s->b, KERF_OP_ADD, x, in[6]) : x;
}

static void matmul_to_float(onnx_site *s) { s->out[0] = onnx_scaled_matmul(s, s->in); }

static void dynamic_matmul(onnx_site *s) {
  kerf_value *a[3];
  quantize_dynamically(s, s->in[0], a);
  s->out[0] = onnx_scaled_matmul(
      s, (kerf_value *[]){a[0], s->in[1], a[1], s->in[2], a[2], s->in[3], s->in[4]});
}

const onnx_rule kerf_onnx_quantized[] = {{"QuantizeLinear", quantize, 2},
                                         {"DequantizeLinear", dequantize, 2},
                                         {"DynamicQuantizeLinear", dynamic_quantize, 1},
                                         {"MatMulInteger", matmul_integer, 2},
                                         {"ConvInteger", convolve_integer, 2},
                                         {"QLinearMatMul", linear_op, 1, .formula = "xy"},
                                         {"QLinearConv", linear_op, 1, .formula = "xy"},
                                         {0}};

const onnx_rule kerf_onnx_microsoft_quantized[] = {
    {"QuantizeLinear", quantize, 2},
    {"DequantizeLinear", dequantize, 2},
    {"MatMulIntegerToFloat", matmul_to_float, 4},
    {"DynamicQuantizeMatMul", dynamic_matmul, 3},
    {"QGemm", linear_gemm, 5},
    {"QLinearConcat", linear_concatenate, 3},
    {"QLinearAdd", linear_op, 1, .formula = "xy"},
    {"QLinearMul", linear_op, 1, .formula = "xy"},
    {"QLinearSigmoid", linear_op, 1, .formula = "x"},
    {"QLinearLeakyRelu", linear_op, 1, .formula = "x"},
    {"QLinearSoftmax", linear_op, 1, .formula = "x"},
    {"QLinearAveragePool", linear_op, 1, .formula = "x"},
    {"QLinearGlobalAveragePool", linear_op, 1, .formula = "x"},
    {0}};
