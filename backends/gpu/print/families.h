// The printers of each family of ops. The printer has the op's operands and results as its buffers.
#ifndef KERF_BACKENDS_GPU_PRINT_FAMILIES_H
#define KERF_BACKENDS_GPU_PRINT_FAMILIES_H

#include "backends/gpu/print/region.h"
#include "graph/ops/common/family.h"

typedef const kerf_gpu_kernel *kerf_gpu_op_printer(kerf_gpu_printer *p, const kerf_op *op);

kerf_gpu_op_printer kerf_gpu_print_iota, kerf_gpu_print_map, kerf_gpu_print_bitcast,
    kerf_gpu_print_pad;                                                   // pointwise.c
kerf_gpu_op_printer kerf_gpu_print_dot, kerf_gpu_print_convolution;       // contraction.c
kerf_gpu_op_printer kerf_gpu_print_reduce, kerf_gpu_print_reduce_window,  // reduction.c
    kerf_gpu_print_select_and_scatter;
kerf_gpu_op_printer kerf_gpu_print_gather, kerf_gpu_print_scatter;  // indexing.c
kerf_gpu_op_printer kerf_gpu_print_scan, kerf_gpu_print_top_k;      // ordering.c
kerf_gpu_op_printer kerf_gpu_print_random_bits;                     // random.c

static inline int kerf_gpu_result_buffer(const kerf_op *op, int result) {
  return op->operand_count + result;
}

// The offset in a dense tensor of `shape`, where `index` counts through just its `dims`.
const char *kerf_gpu_offset_along(kerf_gpu_printer *p, const char *index, const kerf_shape *shape,
                                  const kerf_list *dims);

#endif
