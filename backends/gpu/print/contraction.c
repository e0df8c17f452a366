// The dots and convolutions that the compiler's f32 forms do not cover.
#include "backends/gpu/print/families.h"
#include "backends/gpu/print/windows.h"

// Integers wrap, so their sums need no more bits than the result has.
static kerf_dtype sum_dtype(const kerf_op *op) {
  kerf_dtype from = op->operands[0]->type.dtype, to = op->results[0]->type.dtype;
  if (!kerf_dtype_is_float(to)) return kerf_dtype_size(to) == 8 ? KERF_U64 : KERF_U32;
  bool wide = to == KERF_F64 || (from != KERF_F32 && kerf_dtype_size(from) >= 4);
  return wide ? KERF_F64 : KERF_F32;
}

static const kerf_gpu_kernel *print_product(kerf_gpu_printer *p, const kerf_op *op,
                                            kerf_gpu_product *product, const char *place) {
  const char *index = KERF_GPU_FILL(p, place, {"batch", .number = product->batch},
                                    {"m", .number = product->m}, {"n", .number = product->n});
  product->finish =
      kerf_gpu_store(p, kerf_gpu_result_buffer(op, 0), index,
                     kerf_gpu_convert(p, product->dtype, "sum", op->results[0]->type.dtype));
  return kerf_gpu_print_product(p, product);
}

static int64_t size_along(const kerf_shape *shape, const kerf_list *dims) {
  kerf_shape chosen = kerf_select_dims(shape, dims);
  return kerf_shape_count(&chosen);
}

// Gives the size of the operand's free dimensions too, which the variable `free_index` counts.
static kerf_gpu_factor factor_of(kerf_gpu_printer *p, const kerf_op *op, int operand,
                                 const char *free_index, int64_t *free_size) {
  const kerf_shape *shape = kerf_operand_shape(op, operand);
  const kerf_list *batch = operand ? &op->attrs->dot.rhs_batch : &op->attrs->dot.lhs_batch;
  const kerf_list *depth =
      operand ? &op->attrs->dot.rhs_contracting : &op->attrs->dot.lhs_contracting;
  kerf_list rest = kerf_other_dims(shape->rank, batch, depth);
  *free_size = size_along(shape, &rest);
  const char *index =
      KERF_GPU_FORMAT(p, "%s + %s + %s", kerf_gpu_offset_along(p, "batch", shape, batch),
                      kerf_gpu_offset_along(p, free_index, shape, &rest),
                      kerf_gpu_offset_along(p, "depth", shape, depth));
  return (kerf_gpu_factor){kerf_gpu_load_as(p, sum_dtype(op), operand, index),
                           .deep = kerf_list_has(depth, shape->rank - 1)};
}

const kerf_gpu_kernel *kerf_gpu_print_dot(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_shape *left = kerf_operand_shape(op, 0);
  kerf_gpu_product product = {.kind = "matmul",
                              .dtype = sum_dtype(op),
                              .batch = size_along(left, &op->attrs->dot.lhs_batch),
                              .k = size_along(left, &op->attrs->dot.lhs_contracting)};
  product.a = factor_of(p, op, 0, "row", &product.m);
  product.b = factor_of(p, op, 1, "column", &product.n);
  return print_product(p, op, &product, "(batch * $m + row) * $n + column");
}

const kerf_gpu_kernel *kerf_gpu_print_convolution(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_shape *input = kerf_operand_shape(op, 0), *filter = kerf_operand_shape(op, 1);
  const kerf_shape *output = &op->results[0]->type.shape;
  int last = input->rank - 1;
  int64_t batch_groups = op->attrs->convolution.batch_groups;
  kerf_gpu_filtering filtering = {.channels = input->dims[last],
                                  .features = filter->dims[last],
                                  .groups = op->attrs->convolution.feature_groups * batch_groups,
                                  .group_channels = filter->dims[last - 1],
                                  .group_stride = batch_groups > 1
                                                      ? kerf_shape_count(input) / batch_groups
                                                      : filter->dims[last - 1]};
  kerf_window window = op->attrs->convolution.window;
  kerf_gpu_add_plain_dim(&filtering.pixels, output->dims[0]);
  for (int d = 1; d < last; d++) {
    window.size.at[d - 1] = filter->dims[d - 1];
    kerf_gpu_add_sliding_dim(&filtering.pixels, &window, d - 1, input->dims[d], output->dims[d]);
  }
  kerf_gpu_product product = kerf_gpu_implicit_product(p, &filtering, sum_dtype(op));
  return print_product(p, op, &product, "(row * $batch + batch) * $n + column");
}
