// TensorFlow passes axes and sizes as operands. They are folded, since kerf's shapes are static.
#include "formats/mlir/tf/ops/ops.h"
#include "graph/evaluate.h"

tf_integers kerf_tf_integers(mlir_site *s, kerf_value *value) {
  enum { MAX_COUNT = 1 << 16 };
  tf_integers values = {0};
  kerf_tensor tensor;
  int64_t count = kerf_shape_count(shape_of(value));
  if (!SITE_REQUIRE(s, kerf_dtype_is_integer(value->type.dtype), "needs integers, not %s",
                    KERF_TYPE_TEXT(&value->type)) ||
      !kerf_site_try(s, kerf_fold(s->scratch, value, MAX_COUNT, KERF_FOLD_ARGUMENTS, &tensor)))
    return values;
  if (count && !tensor.data)
    kerf_site_fail(s, KERF_UNSUPPORTED,
                   "has a size that depends on data; sizes must follow from the inputs' shapes");
  for (int64_t i = 0; tensor.data && i < count; i++)
    KERF_PUSH(s->scratch, values, tf_times(kerf_load(value->type.dtype, tensor.data, i).i, 1));
  return values;
}

int64_t kerf_tf_integer(mlir_site *s, kerf_value *value) {
  tf_integers values = kerf_tf_integers(s, value);
  return SITE_REQUIRE(s, values.count == 1, "needs one number, not %d", values.count) ? *values.at
                                                                                      : 0;
}

kerf_shape kerf_tf_shape(mlir_site *s, kerf_value *value) {
  kerf_shape shape = kerf_mlir_shape_of_list(kerf_site_fold(s, value, KERF_DYNAMIC));
  return kerf_site_try(s, kerf_shape_verify(&shape, s->op->loc)) ? shape : (kerf_shape){0};
}

kerf_list kerf_tf_axes(mlir_site *s, kerf_value *value, const kerf_value *x) {
  tf_integers written = kerf_tf_integers(s, value);
  bool named[KERF_MAX_RANK] = {0};
  for (int i = 0; i < written.count; i++) named[kerf_site_dim(s, written.at[i], x)] = true;
  kerf_list axes = {0};
  for (int d = 0; d < rank_of(x); d++)
    if (named[d]) kerf_list_push(&axes, d);
  return axes;
}

int kerf_tf_new_dim(mlir_site *s, int64_t dim, const kerf_value *x) {
  int64_t from_start = dim < 0 ? dim + rank_of(x) + 1 : dim;
  return SITE_REQUIRE(s, from_start >= 0 && from_start <= rank_of(x) && rank_of(x) < KERF_MAX_RANK,
                      "cannot add dimension %" PRId64 " to %s", dim, KERF_TYPE_TEXT(&x->type))
             ? (int)from_start
             : 0;
}

void kerf_tf_emit_integers(mlir_site *s, const int64_t *values, kerf_shape shape) {
  kerf_tensor tensor = {{kerf_site_result_type(s, s->out.count).dtype, shape}};
  kerf_dtype dtype = tensor.type.dtype;
  tensor.data = kerf_arena_alloc(s->scratch, kerf_type_bytes(&tensor.type), 1);
  for (int64_t i = 0; i < kerf_shape_count(&shape); i++) {
    kerf_store(dtype, tensor.data, i, (kerf_scalar){.i = values[i]});
    if (!kerf_dtype_is_integer(dtype) || kerf_load(dtype, tensor.data, i).i != values[i])
      kerf_site_fail(s, KERF_INVALID, "gives %" PRId64 ", which does not fit %s", values[i],
                     kerf_dtype_name(dtype));
  }
  site_emit(s, kerf_build_constant(s->b, &tensor));
}
