// What the files of the GPUs' back end share.
#ifndef KERF_BACKENDS_GPU_CLAIMS_H
#define KERF_BACKENDS_GPU_CLAIMS_H

#include "backends/gpu/code.h"
#include "compiler/select/selector.h"

// Emits a plain matmul for the GPU's library, or returns false if the library cannot take it.
bool kerf_select_gemm(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul);

// The back end's `plan`: prints the steps' kernels, and adds the copies to and from the host.
void kerf_offload(const kerf_target *target, kerf_arena *arena, kerf_schedule *schedule,
                  kerf_device_program *program);

#endif
