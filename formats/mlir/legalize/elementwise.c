// Elementwise ops. Most are kerf's own, by the same name, and need no row here.
#include <math.h>

#include "formats/mlir/legalize/site.h"

static void build_compare(mlir_site *s, kerf_direction direction, bool total_order) {
  kerf_attrs attrs = {.compare = {direction, total_order}};
  site_emit(s, kerf_build(s->b, KERF_OP_COMPARE, &attrs, s->in.at, s->in.count));
}

static void lower_compare(mlir_site *s) {
  static const char *const directions[] = {[KERF_EQ] = "EQ",
                                           [KERF_NE] = "NE",
                                           [KERF_LT] = "LT",
                                           [KERF_LE] = "LE",
                                           [KERF_GT] = "GT",
                                           [KERF_GE] = "GE",
                                           NULL};
  static const char *const orders[] = {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", NULL};
  enum { TOTAL_ORDER = 2 };
  kerf_direction direction = kerf_site_case(s, "comparison_direction", directions, -1);
  bool total_order = kerf_site_case(s, "compare_type", orders, 0) == TOTAL_ORDER;
  build_compare(s, direction, total_order && kerf_dtype_is_float(s->in.at[0]->type.dtype));
}

static void lower_select(mlir_site *s) {
  kerf_value **in = s->in.at;
  site_emit(s, kerf_build_select(s->b, kerf_site_spread(s, in[0], in[1]), in[1], in[2]));
}

static void lower_clamp(mlir_site *s) {
  kerf_value *x = s->in.at[1];
  x = kerf_build_binary(s->b, KERF_OP_MAXIMUM, x, kerf_site_spread(s, s->in.at[0], x));
  site_emit(s, kerf_build_binary(s->b, KERF_OP_MINIMUM, x, kerf_site_spread(s, s->in.at[2], x)));
}

static void lower_convert(mlir_site *s) {
  site_emit(s, kerf_build_convert(s->b, s->in.at[0], kerf_site_result_type(s, 0).dtype));
}

static void lower_reduce_precision(mlir_site *s) {
  kerf_attrs attrs = {0};
  attrs.precision.exponent_bits = kerf_site_int(s, "exponent_bits");
  attrs.precision.mantissa_bits = kerf_site_int(s, "mantissa_bits");
  site_emit(s, kerf_build(s->b, KERF_OP_REDUCE_PRECISION, &attrs, s->in.at, 1));
}

static void lower_square(mlir_site *s) {
  site_emit(s, kerf_build_binary(s->b, KERF_OP_MULTIPLY, s->in.at[0], s->in.at[0]));
}

// A number as the exact sum of two f64.
typedef struct two_parts {
  kerf_value *high, *low;
} two_parts;

// Into halves of 26 bits, whose products are exact (Veltkamp).
static two_parts split(mlir_site *s, kerf_value *x) {
  kerf_value *scaled =
      kerf_build_binary(s->b, KERF_OP_MULTIPLY, x, kerf_site_like(s, x, 0x1p27 + 1));
  kerf_value *high = kerf_build_binary(s->b, KERF_OP_SUBTRACT, scaled,
                                       kerf_build_binary(s->b, KERF_OP_SUBTRACT, scaled, x));
  return (two_parts){high, kerf_build_binary(s->b, KERF_OP_SUBTRACT, x, high)};
}

// What rounding took from `product`, which is x * y (Dekker).
static kerf_value *product_error(mlir_site *s, kerf_value *x, kerf_value *y, kerf_value *product) {
  two_parts a = split(s, x), b = split(s, y);
  kerf_value *pairs[][2] = {{a.high, b.high}, {a.high, b.low}, {a.low, b.high}, {a.low, b.low}};
  kerf_value *error = kerf_build_unary(s->b, KERF_OP_NEGATE, product);
  for (size_t i = 0; i < KERF_COUNT(pairs); i++)
    error = kerf_build_binary(s->b, KERF_OP_ADD, error,
                              kerf_build(s->b, KERF_OP_MULTIPLY, NULL, pairs[i], 2));
  return error;
}

// The product is not rounded, so the result is within one unit in the last place even where the sum
// cancels. A product of narrower floats is exact as an f64.
static void lower_fma(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_dtype dtype = s->in.at[0]->type.dtype;
  kerf_value *wide[3];
  for (int i = 0; i < 3; i++) {
    if (!SITE_REQUIRE(s, kerf_dtype_is_float(dtype) && s->in.at[i]->type.dtype == dtype,
                      "needs floats of one type"))
      return;
    wide[i] = kerf_build_convert(b, s->in.at[i], KERF_F64);
  }
  kerf_value *product = kerf_build_binary(b, KERF_OP_MULTIPLY, wide[0], wide[1]);
  kerf_value *sum = kerf_build_binary(b, KERF_OP_ADD, product, wide[2]);
  if (dtype == KERF_F64) {
    kerf_value *error = product_error(s, wide[0], wide[1], product);
    kerf_value *is_usable = kerf_build_unary(b, KERF_OP_IS_FINITE, error);
    sum = kerf_build_select(b, is_usable, kerf_build_binary(b, KERF_OP_ADD, sum, error), sum);
  }
  site_emit(s, kerf_build_convert(b, sum, dtype));
}

static void lower_real(mlir_site *s) { site_emit(s, s->in.at[0]); }

static void lower_imag(mlir_site *s) { site_emit(s, kerf_site_like(s, s->in.at[0], 0)); }

static void emit_equals(mlir_site *s, kerf_value *x, double value) {
  site_emit(s, kerf_build_compare(s->b, KERF_EQ, x, kerf_site_like(s, x, value)));
}

static void lower_is_inf(mlir_site *s) {
  emit_equals(s, kerf_build_unary(s->b, KERF_OP_ABS, s->in.at[0]), INFINITY);
}

static void lower_is_pos_inf(mlir_site *s) { emit_equals(s, s->in.at[0], INFINITY); }

static void lower_is_neg_inf(mlir_site *s) { emit_equals(s, s->in.at[0], -INFINITY); }

static void lower_elementwise(mlir_site *s) {
  kerf_opcode code = s->op->kind->code;
  if (code == KERF_OP_COMPARE)
    lower_compare(s);
  else if (SITE_REQUIRE(s, code != KERF_OP_CONVERT && code != KERF_OP_REDUCE_PRECISION,
                        "is not an op"))
    site_emit(s, kerf_build(s->b, code, NULL, s->in.at, s->in.count));
}

// Where an operand's dimensions go: by default to the last ones, as in NumPy.
static kerf_list broadcast_dims(mlir_site *s, const kerf_value *x, int rank) {
  kerf_list stated = kerf_site_list(s, "broadcast_dimensions");
  bool applies = rank_of(x) < rank && stated.count == rank_of(x);
  for (int i = 0; applies && i < stated.count; i++)
    applies = SITE_REQUIRE(s, stated.at[i] >= 0 && stated.at[i] < rank,
                           "broadcasts to a dimension that its result lacks");
  return applies ? stated : kerf_list_range(rank - rank_of(x), rank);
}

static void lower_broadcasting(mlir_site *s) {
  kerf_shape shape = {0};
  for (int i = 0; i < s->in.count; i++)
    while (shape.rank < rank_of(s->in.at[i])) shape.dims[shape.rank++] = 1;
  for (int i = 0; i < s->in.count; i++) {
    kerf_list dims = broadcast_dims(s, s->in.at[i], shape.rank);
    for (int d = 0; d < dims.count; d++)
      if (shape.dims[dims.at[d]] == 1) shape.dims[dims.at[d]] = shape_of(s->in.at[i])->dims[d];
  }
  for (int i = 0; i < s->in.count; i++)
    s->in.at[i] =
        kerf_build_broadcast(s->b, s->in.at[i], shape, broadcast_dims(s, s->in.at[i], shape.rank));
  lower_elementwise(s);
}

const mlir_rule kerf_mlir_elementwise_rule = {"", lower_elementwise, 1, "", MLIR_MORE_OPERANDS};
const mlir_rule kerf_mlir_broadcasting_rule = {"", lower_broadcasting, 2, "", MLIR_MORE_OPERANDS};

const mlir_rule kerf_mlir_elementwise_rules[] = {
    {"compare", lower_compare, 2, "`compare`"},
    {"select", lower_select, 3, "`select`", MLIR_MOVES},
    {"clamp", lower_clamp, 3, "`maximum`, `minimum`"},
    {"convert", lower_convert, 1, "`convert`"},
    {"reduce_precision", lower_reduce_precision, 1, "`reduce_precision`"},
    {"square", lower_square, 1, "`multiply`"},
    {"fma", lower_fma, 3, "f64 arithmetic that keeps the whole product"},
    {"real", lower_real, 1, "its operand, if that is real"},
    {"conj", lower_real, 1, "its operand, if that is real"},
    {"imag", lower_imag, 1, "zeros, if its operand is real"},
    {"is_inf", lower_is_inf, 1, "`compare`"},
    {"is_pos_inf", lower_is_pos_inf, 1, "`compare`"},
    {"is_neg_inf", lower_is_neg_inf, 1, "`compare`"},
    {NULL},
};
