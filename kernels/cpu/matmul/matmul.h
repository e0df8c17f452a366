// A batch of products as one kernel: what matmul and convolution have in common.
#ifndef KERF_KERNELS_CPU_MATMUL_MATMUL_H
#define KERF_KERNELS_CPU_MATMUL_MATMUL_H

#include "kernels/cpu/matmul/left.h"

// As kerf_plan_matmul, but the rows of each left operand come from `left`, which counts an
// f64 as two floats. If `side_by_side`, the
// products of the batch follow one another along the epilogue's columns instead of its rows.
const kerf_kernel *kerf_plan_products(const kerf_cpu *cpu, kerf_arena *arena,
                                      const kerf_matmul *matmul, kerf_left left, bool side_by_side);

// For one that is not packed, and that kerf_matmul_is_small.
const kerf_kernel *kerf_plan_small_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                          const kerf_matmul *matmul);

#endif
