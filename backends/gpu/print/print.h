// GPU kernels for the ops that a CPU leaves to their reference loops, printed from the op itself.
#ifndef KERF_BACKENDS_GPU_PRINT_PRINT_H
#define KERF_BACKENDS_GPU_PRINT_PRINT_H

#include "graph/graph.h"
#include "kernels/gpu/gpu.h"

// Returns NULL if the op must run on the host, as a check does. Buffers: the op's
// operands and then its results, all dense; a result overlaps no operand.
const kerf_gpu_kernel *kerf_gpu_print_op(kerf_arena *arena, const kerf_op *op);

#endif
