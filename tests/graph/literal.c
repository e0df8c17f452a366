#include "tests/graph/literal.h"

#include <math.h>
#include <stdio.h>

kerf_builder *new_builder(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  return kerf_arena_copy(&test_arena, &b, sizeof b);
}

kerf_value *literal(kerf_builder *b, kerf_dtype dtype, kerf_shape shape, const double *numbers,
                    size_t count) {
  REQUIRE((int64_t)count == kerf_shape_count(&shape));
  kerf_tensor tensor = {{dtype, shape}, KERF_NEW(&test_arena, kerf_scalar, count)};
  for (size_t i = 0; i < count; i++) kerf_store_double(dtype, tensor.data, (int64_t)i, numbers[i]);
  return kerf_build_constant(b, &tensor);
}

kerf_value *counting(kerf_builder *b, kerf_dtype dtype, kerf_shape shape) {
  kerf_attrs attrs = {.type = {dtype, KERF_SHAPE(kerf_shape_count(&shape))}, .iota = {.start = 1}};
  return kerf_build_reshape(b, kerf_build(b, KERF_OP_IOTA, &attrs, NULL, 0), shape);
}

kerf_block *binary_region(kerf_builder *b, kerf_opcode code, kerf_dtype dtype) {
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  kerf_value *x = kerf_block_add_arg(b, region, &(kerf_type){.dtype = dtype});
  kerf_value *y = kerf_block_add_arg(b, region, &x->type);
  kerf_block_add_result(b, region, kerf_build_binary(b, code, x, y));
  b->block = outer;
  return region;
}

kerf_block *compare_region(kerf_builder *b, kerf_direction direction, const kerf_dtype *dtypes,
                           int count) {
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  for (int i = 0; i < 2 * count; i++)
    kerf_block_add_arg(b, region, &(kerf_type){.dtype = dtypes[i / 2]});
  kerf_value **args = region->args.at;
  kerf_block_add_result(b, region, kerf_build_compare(b, direction, args[0], args[1]));
  b->block = outer;
  return region;
}

kerf_op *build_with_region(kerf_builder *b, kerf_opcode code, const kerf_attrs *attrs,
                           kerf_block *region, kerf_value *const *operands, int operand_count) {
  kerf_op *op = kerf_build_op(b, &(kerf_op_spec){code, operand_count, 1, operands, &region, attrs});
  REQUIRE_OK(kerf_builder_take_status(b));
  return op;
}

kerf_tensor value_of(kerf_builder *b, const kerf_value *value) {
  kerf_tensor tensor;
  REQUIRE_OK(kerf_builder_take_status(b));
  REQUIRE_OK(kerf_fold(&test_arena, value, KERF_MAX_ELEMENTS, KERF_FOLD_BARRIERS, &tensor));
  REQUIRE(tensor.data);
  return tensor;
}

bool holds(kerf_builder *b, const kerf_value *value, const double *numbers, size_t count) {
  kerf_tensor tensor = value_of(b, value);
  if (kerf_shape_count(&tensor.type.shape) != (int64_t)count) {
    printf("\n%s does not have %zu elements\n", KERF_TYPE_TEXT(&tensor.type), count);
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    double got = kerf_load_double(tensor.type.dtype, tensor.data, (int64_t)i), want = numbers[i];
    if (isnan(want) ? isnan(got) : got == want && !signbit(got) == !signbit(want)) continue;
    printf("\nelement %zu is %.17g, expected %.17g\n", i, got, want);
    return false;
  }
  return true;
}
