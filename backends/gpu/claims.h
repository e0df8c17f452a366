// What the files of the GPUs' back end share.
#ifndef KERF_BACKENDS_GPU_CLAIMS_H
#define KERF_BACKENDS_GPU_CLAIMS_H

#include "backends/gpu/code.h"
#include "compiler/select/selector.h"

// calls.c: the steps that a GPU's library may do. Each returns false if none can take the op.
// `op` is a dense, or the dot that `matmul` describes.
bool kerf_select_gemm(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul);
bool kerf_select_dense(kerf_selector *s, const kerf_op *op);
bool kerf_describe_library_convolution(const kerf_op *op, kerf_convolution *out);
bool kerf_select_half_convolution(kerf_selector *s, const kerf_op *op);
// This one takes any that the plain kernel does.
void kerf_select_attention(kerf_selector *s, const kerf_op *op);

// The back end's `plan`: prints the steps' kernels, and adds the copies to and from the host.
void kerf_offload(const kerf_target *target, kerf_arena *arena, kerf_schedule *schedule,
                  kerf_device_program *program);

#endif
