// A test double of the CUDA driver, NVRTC, cuBLAS, cuBLASLt and cuDNN, as one library.
//
// It has two GPUs. It holds its caller to the documented rules, and aborts on a breach: the right
// context is current, copies stay inside their allocations, cuBLAS's leading dimensions fit, a
// capture holds no wait, copy or allocation, a graph's memory is not freed, and nothing is left
// when a context goes. Its streams are as lazy as CUDA allows, so work that does not wait for what
// it needs gets the wrong data. Kernels really run, on the first OpenCL device.
//
//   KERF_DOUBLE_DRY      If set, nothing is compiled, computed or copied, so OpenCL is not needed.
//   KERF_DOUBLE_FAIL     "NAME N": call N, from 1, of the functions that start with NAME fails.
//   KERF_DOUBLE_SPOIL    If set, every download gives wrong bytes.
//   KERF_DOUBLE_WRONG    cublas, cublasLt or cudnn: that library gets one element wrong.
//   KERF_DOUBLE_DECLINE  If set, cuBLASLt has no algorithm and cuDNN no engine.
//   KERF_DOUBLE_SIGNAL   A process that gets SIGTERM, with the compiler, during each compile.
//   KERF_DOUBLE_MIG      If set, the GPUs are instances of one card, and share its bus.
//   KERF_DOUBLE_SM       The GPUs' compute capability, by default 90.
//   KERF_DOUBLE_VERSION  CUDA's. It has all its libraries at 99000, no cuBLAS at 95000, and no
//                        NVRTC either at 90000.
//
// The folder old/lib has NVRTC 98. Like CUDA 11's, it reads hexadecimal floats only as C++17, and
// still compiles for sm_70. Like CUDA 13's, it looks for its builtins by name alone.
#ifndef KERF_TESTS_BACKENDS_DOUBLE_DOUBLE_H
#define KERF_TESTS_BACKENDS_DOUBLE_DOUBLE_H

#include <stdbool.h>

// Counts calls from 0 again, and returns whether a failure has been made since the last time.
bool double_rewind(void);
// The calls since then of the functions that start with `name`. 16-bit products are "tensor".
int double_calls(const char *name);

#endif
