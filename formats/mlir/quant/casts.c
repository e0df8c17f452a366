// Between real numbers and stored integers, and the ops that do only that.
#include <string.h>

#include "formats/mlir/quant/quant.h"
#include "formats/mlir/tf/ops/ops.h"

static bool all_equal(const double *values, int count) {
  for (int i = 1; i < count; i++)
    if (values[i] != values[0]) return false;
  return true;
}

// Applies the scales or the zero points to `x`, each along its index of the axis.
static kerf_value *apply(mlir_site *s, kerf_opcode code, kerf_value *x, const mlir_quant *quant,
                         const double *values) {
  int count = quant->scales.count;
  if (all_equal(values, count)) return values[0] ? kerf_build_with(s->b, code, x, values[0]) : x;
  kerf_tensor vector = {{x->type.dtype, KERF_SHAPE(count)}, KERF_NEW(s->scratch, double, count)};
  for (int i = 0; i < count; i++) kerf_store_double(x->type.dtype, vector.data, i, values[i]);
  kerf_value *spread = kerf_build_broadcast(s->b, kerf_build_constant(s->b, &vector), x->type.shape,
                                            KERF_LIST(quant->axis));
  return kerf_build_binary(s->b, code, x, spread);
}

static bool fits_axis(mlir_site *s, const kerf_value *x, const mlir_quant *quant) {
  int count = quant->scales.count;
  return SITE_REQUIRE(s,
                      quant->axis == KERF_NO_DIM ||
                          (quant->axis < rank_of(x) && shape_of(x)->dims[quant->axis] == count),
                      "has %d scales for dimension %" PRId64 " of %s", count, quant->axis,
                      KERF_TYPE_TEXT(&x->type));
}

kerf_value *kerf_dequantize(mlir_site *s, kerf_value *x, const mlir_quant *quant) {
  if (!quant || !fits_axis(s, x, quant)) return x;
  // A 16-bit float might not hold the integer exactly until its zero point is taken off.
  x = kerf_build_convert(s->b, x, quant->real == KERF_F64 ? KERF_F64 : KERF_F32);
  x = apply(s, KERF_OP_SUBTRACT, x, quant, quant->zero_points.at);
  x = kerf_build_convert(s->b, x, quant->real);
  return apply(s, KERF_OP_MULTIPLY, x, quant, quant->scales.at);
}

kerf_value *kerf_quantize(mlir_site *s, kerf_value *x, const mlir_quant *quant) {
  if (!quant || !fits_axis(s, x, quant) ||
      !SITE_REQUIRE(s, x->type.dtype == quant->real, "gives %s for a type that quantizes %s",
                    KERF_TYPE_TEXT(&x->type), kerf_dtype_name(quant->real)))
    return x;
  bool is_tflite = !strncmp(s->op->kind->spelling, "tfl.", strlen("tfl."));
  x = kerf_nn_widen(s->b, apply(s, KERF_OP_DIVIDE, x, quant, quant->scales.at));
  if (is_tflite) x = kerf_build_unary(s->b, KERF_OP_ROUND_AFZ, x);
  x = apply(s, KERF_OP_ADD, x, quant, quant->zero_points.at);
  if (!is_tflite) x = kerf_build_unary(s->b, KERF_OP_ROUND_EVEN, x);
  x = kerf_build_with(s->b, KERF_OP_MAXIMUM, x, (double)quant->least);
  x = kerf_build_with(s->b, KERF_OP_MINIMUM, x, (double)quant->most);
  return kerf_build_convert(s->b, x, quant->stored);
}

kerf_value *kerf_quant_reinterpret(mlir_site *s, kerf_value *x) {
  kerf_type type = {kerf_site_result_type(s, 0).dtype, x->type.shape};
  if (type.dtype == x->type.dtype ||
      !SITE_REQUIRE(s,
                    kerf_dtype_is_integer(x->type.dtype) && kerf_dtype_is_integer(type.dtype) &&
                        kerf_dtype_size(x->type.dtype) == kerf_dtype_size(type.dtype),
                    "cannot store %s as %s", KERF_TYPE_TEXT(&x->type), kerf_dtype_name(type.dtype)))
    return x;
  return kerf_build(s->b, KERF_OP_BITCAST, &(kerf_attrs){.type = type}, &x, 1);
}

// kerf_quant_lower does the work on both sides of this.
static void lower_cast(mlir_site *s) {
  kerf_dtype result = kerf_site_result_type(s, 0).dtype;
  if (SITE_REQUIRE(s, kerf_dtype_is_float(s->in.at[0]->type.dtype) && kerf_dtype_is_float(result),
                   "needs float or quantized types"))
    site_emit(s, kerf_build_convert(s->b, s->in.at[0], result));
}

static void lower_storage_cast(mlir_site *s) {
  site_emit(s, kerf_quant_reinterpret(s, s->in.at[0]));
}

const mlir_rule kerf_quant_rules[] = {
    {"uniform_quantize", lower_cast, 1, "elementwise ops; ties go to even"},
    {"uniform_dequantize", lower_cast, 1, "elementwise ops"},
    {"quantfork.qcast", lower_cast, 1, "elementwise ops; ties go to even"},
    {"quantfork.dcast", lower_cast, 1, "elementwise ops"},
    {"quantfork.scast", lower_storage_cast, 1, "its operand's bits", MLIR_TAKES_STORED},
    {"quantfork.stats", lower_cast, 1, "its operand"},
    {"tfl.quantize", lower_cast, 1, "elementwise ops; ties go away from zero"},
    {"tfl.dequantize", lower_cast, 1, "elementwise ops"},
    {NULL},
};
