// A collective on a GPU's buffers works on copies in pinned memory. These come down and go back up
// in chunks, on queues of their own, so that the first chunk is on the wire while the others are
// still being copied, and the GPU goes on computing meanwhile.
#ifndef KERF_BACKENDS_GPU_STAGING_H
#define KERF_BACKENDS_GPU_STAGING_H

#include "backends/gpu/code.h"
#include "comm/collective.h"

// Returns the launch that must come just before each start of `collective`, which is from then on
// not done until its result is on the device. Buffers: the device's operand and its copy, then the
// result's copy and the device's result; all four are lent until then. A side with no bytes is not
// copied. It runs under the caller's guard.
const kerf_kernel *kerf_gpu_plan_staging(kerf_gpu_code *code, kerf_collective *collective,
                                         size_t operand_bytes, size_t result_bytes);

#endif
