// Random bits from a counter, in the order that graph/ops/rng.c gives them.
#include "backends/gpu/print/families.h"
#include "graph/ops/common/elementwise.h"
#include "graph/ops/rng.h"

enum { STATE, NEXT_STATE, BITS };

// Both set `bits` for the element `index`, and give the number of counters that the op uses.
static const char *by_threefry(kerf_gpu_printer *p, const kerf_type *type, int64_t *used) {
  kerf_shape shape = type->shape.rank > 0 ? type->shape : KERF_SHAPE(1), halved = shape;
  *used = kerf_shape_count(&shape);
  if (kerf_dtype_bits(type->dtype) == 64) return "const u64 bits = threefry(key, low + index);\n";
  int dim = kerf_threefry_pairing_dim(&shape);
  halved.dims[dim] = kerf_ceil_div(shape.dims[dim], 2);
  *used = kerf_shape_count(&halved);
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(&halved, strides);
  int64_t stride = strides[dim];
  strides[dim] = 0;
  return KERF_GPU_FILL(
      p,
      "const u64 bits = threefry(key, low + $others + $along / 2 * $stride) >> $along % 2 * 32;\n",
      {"others", kerf_gpu_offset(p, "index", &shape, strides)}, {"stride", .number = stride},
      {"along", kerf_gpu_coordinate(p, "index", &shape, dim)});
}

static const char *by_philox(kerf_gpu_printer *p, const kerf_type *type, int64_t *used) {
  int width = kerf_dtype_bits(type->dtype) == 64 ? 64 : 32, parts = 128 / width;
  *used = kerf_ceil_div(kerf_shape_count(&type->shape), parts);
  return KERF_GPU_FILL(
      p,
      "const u64 own = low + index / $parts, shift = index % $parts * $width;\n"
      "const u64 bits = philox(key, own, high + (own < low), shift >= 64) >> shift % 64;\n",
      {"parts", .number = parts}, {"width", .number = width});
}

const kerf_gpu_kernel *kerf_gpu_print_random_bits(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_type *type = &op->results[1]->type;
  int64_t used, count = kerf_shape_count(&type->shape);
  const char *bits =
      (op->attrs->rng_algorithm == KERF_RNG_THREE_FRY ? by_threefry : by_philox)(p, type, &used);
  p->dtypes[BITS] = kerf_unsigned_dtype(type->dtype);
  const char *body =
      KERF_GPU_FILL(p,
                    "const u64 key = b0[0], low = b0[1], high = b0[2 % $words];\n"
                    "$bits\n"
                    "if (index < $count) $store\n"
                    "if (index == 0) {\n"
                    "b1[0] = key;\n"
                    "b1[1] = low + $used;\n"
                    "if ($words == 3) b1[2] = high + (low + $used < low);\n"
                    "}\n",
                    {"words", .number = kerf_operand_shape(op, STATE)->dims[0]}, {"bits", bits},
                    {"count", .number = count}, {"store", kerf_gpu_store(p, BITS, "index", "bits")},
                    {"used", .number = used});
  return kerf_gpu_end_map(p, "random_bits", kerf_max(count, 1), body);
}
