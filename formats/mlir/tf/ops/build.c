// Shorthands for building, with TensorFlow's conventions.
#include "formats/mlir/tf/ops/ops.h"

kerf_value *kerf_tf_or_zero(mlir_site *s, kerf_value *condition, kerf_value *x) {
  return kerf_build_select(s->b, condition, x, kerf_site_like(s, x, 0));
}

kerf_window kerf_tf_point_window(int rank) {
  kerf_list ones = {0};
  while (ones.count < rank) kerf_list_push(&ones, 1);
  return (kerf_window){ones, ones, {rank}, {rank}, ones, ones};
}

kerf_shape kerf_tf_insert_dim(mlir_site *s, kerf_shape shape, int dim, int64_t size) {
  if (!kerf_site_push_dim(s, &shape, size) || dim >= shape.rank) return shape;
  for (int d = shape.rank - 1; d > dim; d--) shape.dims[d] = shape.dims[d - 1];
  shape.dims[dim] = size;
  return shape;
}

kerf_shape kerf_tf_remove_dims(kerf_shape shape, kerf_list dims) {
  kerf_list kept = kerf_list_others(shape.rank, dims);
  for (int i = 0; i < kept.count; i++) kept.at[i] = shape.dims[kept.at[i]];
  return kerf_mlir_shape_of_list(kept);
}

kerf_block *kerf_tf_scalar_region(mlir_site *s, kerf_dtype dtype, kerf_opcode code) {
  kerf_block *outer, *block = kerf_site_enter(s, (kerf_values){0}, &outer);
  kerf_value *first = kerf_block_add_arg(s->b, block, &(kerf_type){dtype});
  kerf_value *result = kerf_block_add_arg(s->b, block, &(kerf_type){dtype});
  if (code == KERF_OP_COMPARE)
    result = kerf_build_compare(s->b, KERF_GE, first, result);
  else if (code != KERF_OP_SELECT)
    result = kerf_build_binary(s->b, code, first, result);
  kerf_site_leave(s, outer, (kerf_values){&result, 1});
  return block;
}
