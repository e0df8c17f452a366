// NVIDIA's libraries for one GPU, and which of them gets a call. The GPU's context must be current.
#ifndef KERF_BACKENDS_DEVICES_NVIDIA_H
#define KERF_BACKENDS_DEVICES_NVIDIA_H

#include "backends/devices/cublas.h"
#include "backends/devices/cublaslt.h"
#include "backends/devices/cudnn.h"

// The caller sets the first three.
typedef struct kerf_nvidia {
  const kerf_toolkit *toolkit;  // NVRTC's, since a newer library may have dropped the GPU too.
  CUstream stream;
  void *workspace;  // KERF_WORKSPACE_BYTES of the device's memory.
  kerf_cublas cublas;
  kerf_lt lt;
  kerf_cudnn cudnn;
  bool has_sought_cudnn;  // It takes long to load, and most runs have no use for it.
} kerf_nvidia;

KERF_MUST_USE kerf_status kerf_nvidia_open(kerf_nvidia *nvidia);
void kerf_nvidia_close(kerf_nvidia *nvidia);

// As their namesakes in device.h.
KERF_MUST_USE kerf_status kerf_nvidia_plan(kerf_nvidia *nvidia, const kerf_library_call *call,
                                           void **plan);
KERF_MUST_USE kerf_status kerf_nvidia_call(const kerf_nvidia *nvidia, void *plan,
                                           void *const *buffers);
void kerf_nvidia_drop(const kerf_nvidia *nvidia, void *plan);

#endif
