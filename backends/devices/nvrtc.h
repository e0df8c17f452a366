// NVRTC, the CUDA toolkit's compiler. It needs no GPU.
#ifndef KERF_BACKENDS_DEVICES_NVRTC_H
#define KERF_BACKENDS_DEVICES_NVRTC_H

#include "backends/devices/cuda_api.h"
#include "backends/devices/driver.h"
#include "backends/devices/toolkit.h"

typedef struct kerf_nvrtc {
  struct {
    KERF_NVRTC_FUNCTIONS(KERF_FUNCTION_POINTER)
  } call;
  kerf_toolkit toolkit;  // The one that it came from.
  // A GPU that is newer than NVRTC gets PTX, which its driver then compiles.
  bool makes_ptx;
  char target[40], toolchain[128];
} kerf_nvrtc;

// Takes the first toolkit that can compile for the GPU. `capability` is the GPU's, as 90.
KERF_MUST_USE kerf_status kerf_nvrtc_open(int driver_version, int capability, kerf_nvrtc *out);
// Under the caller's guard. It compiles in a child process: NVRTC takes over SIGTERM and SIGINT
// while it works, and would end a job that wants to save its state first.
KERF_MUST_USE kerf_status kerf_nvrtc_compile(const kerf_nvrtc *nvrtc, kerf_arena *arena,
                                             const char *source, kerf_binary *out);

#endif
