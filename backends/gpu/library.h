// Launches that a GPU's library does if it can, and that a plain kernel does otherwise.
#ifndef KERF_BACKENDS_GPU_LIBRARY_H
#define KERF_BACKENDS_GPU_LIBRARY_H

#include "backends/gpu/code.h"

// These two run under the caller's guard. The first needs no open device.
const kerf_kernel *kerf_gpu_plan_call(kerf_gpu_code *code, kerf_arena *scratch,
                                      const kerf_library_call *call);
// Asks the libraries for a plan of each call, and wants the kernels for what they leave. The first
// call of each form on a device is also tried on an example, and a wrong answer is an error.
KERF_MUST_USE kerf_status kerf_gpu_load_calls(kerf_gpu_code *code, kerf_arena *scratch);
void kerf_gpu_unload_calls(kerf_gpu_code *code);

#endif
