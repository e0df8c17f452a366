// The ops whose elements depend on their place in a line: scans, and top_k, which sorts become.
#include <math.h>

#include "backends/gpu/print/families.h"
#include "graph/ops/common/elementwise.h"
#include "kernels/gpu/order.h"

enum { SHORTEST_CUT = 64 };

// Where lines are too few to fill the GPU, each is cut into about as many runs as a run is long. A
// first kernel totals each run, and the second starts a run from the totals before it.
const kerf_gpu_kernel *kerf_gpu_print_scan(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_shape *shape = kerf_operand_shape(op, 0);
  kerf_dtype dtype = p->dtypes[0];
  int64_t strides[KERF_MAX_RANK], length = shape->dims[op->attrs->scan.dim];
  kerf_shape_strides(shape, strides);
  int64_t lines = kerf_shape_count(shape) / length, run = length;
  if (length >= SHORTEST_CUT && lines < (int64_t)KERF_GPU_ENOUGH_GROUPS * KERF_GPU_MAX_GROUP_SIZE)
    run = (int64_t)sqrt((double)length);
  int64_t runs = kerf_ceil_div(length, run);
  kerf_opcode combiner = op->attrs->scan.combiner;
  const char *totals =
      kerf_gpu_add_scratch(p, kerf_gpu_type(dtype), kerf_gpu_value_size(dtype), lines * runs);
  for (int stores = runs == 1; stores < 2; stores++) {
    const char *body = KERF_GPU_FILL(
        p,
        "const ix line = index % $lines, run = index / $lines;\n"
        "$type total = $identity, x;\n"
        "for (ix before = 0; $stores && before < run; before++)\n"
        "x = $totals[before * $lines + line], total = $combined;\n"
        "for (ix nth = run * $run; nth < LEAST(run * $run + $run, $length); nth++) {\n"
        "const ix along = $reverse ? $length - 1 - nth : nth;\n"
        "const ix at = (line / $inner * $length + along) * $inner + line % $inner;\n"
        "x = $load, total = $combined;\n"
        "if ($stores) $store"
        "}\n"
        "if (!$stores) $totals[index] = total;\n",
        {"lines", .number = lines}, {"run", .number = run}, {"length", .number = length},
        {"inner", .number = strides[op->attrs->scan.dim]}, {"stores", .number = stores},
        {"reverse", .number = op->attrs->scan.reverse}, {"type", kerf_gpu_type(dtype)},
        {"identity", kerf_gpu_identity(p, combiner, dtype)}, {"totals", totals},
        {"combined", kerf_gpu_combined(p, combiner, dtype, "total", "x")},
        {"load", kerf_gpu_load(p, 0, "at")}, {"store", kerf_gpu_store(p, 1, "at", "total")});
    kerf_gpu_end_map(p, "scan", lines * runs, body);
  }
  return p->first;
}

const kerf_gpu_kernel *kerf_gpu_print_top_k(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_shape *shape = kerf_operand_shape(op, 0);
  int64_t columns = shape->dims[shape->rank - 1], k = op->attrs->top_k.k;
  int64_t rows = kerf_shape_count(shape) / columns;
  kerf_dtype dtype = p->dtypes[0];
  p->dtypes[0] = p->dtypes[1] = kerf_gpu_bits_dtype(kerf_dtype_size(dtype));
  const char *key = kerf_dtype_is_float(dtype)    ? "x & sign ? x ^ (2 * sign - 1) : x | sign"
                    : kerf_dtype_is_signed(dtype) ? "x ^ sign"
                                                  : "x";
  kerf_gpu_ordering ordering = kerf_gpu_new_ordering(p, rows, columns, k);
  kerf_gpu_end_map(p, "keys", rows * columns,
                   KERF_GPU_FORMAT(p,
                                   "const u64 x = b0[index], sign = (u64)1 << %zu;\n"
                                   "%s[index] = %s(%s);\n",
                                   8 * kerf_dtype_size(dtype) - 1, ordering.keys,
                                   op->attrs->top_k.largest ? "~" : "", key));
  const char *body = KERF_GPU_FILL(p,
                                   "const ix row = index / $k * $columns;\n"
                                   "const i32 column = $sorted[row + index % $k];\n"
                                   "b1[index] = b0[row + column];\n"
                                   "b2[index] = column;\n",
                                   {"k", .number = k}, {"columns", .number = columns},
                                   {"sorted", kerf_gpu_print_ordering(p, &ordering)});
  return kerf_gpu_end_map(p, "top_k", rows * k, body);
}
