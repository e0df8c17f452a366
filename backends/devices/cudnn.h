// cuDNN 9, for attention and convolutions in 16 bits. The GPU's context must be current.
#ifndef KERF_BACKENDS_DEVICES_CUDNN_H
#define KERF_BACKENDS_DEVICES_CUDNN_H

#include "backends/devices/driver.h"
#include "backends/devices/nvidia_api.h"
#include "backends/devices/toolkit.h"

typedef struct kerf_cudnn {
  struct {
    KERF_CUDNN_FUNCTIONS(KERF_FUNCTION_POINTER)
  } call;
  cudnnHandle_t handle;  // NULL if the library is not installed, or cannot use the GPU.
  void *description;     // Of a GPU that is not there. It stands in for the handle, to plan.
} kerf_cudnn;

enum { KERF_MOST_DESCRIPTORS = 40, KERF_MOST_CUDNN_TENSORS = 12 };
typedef struct kerf_cudnn_plan {
  void *descriptors[KERF_MOST_DESCRIPTORS], *execution;
  int descriptor_count, tensor_count;
  struct {
    int buffer;  // Or -1 for the scale.
    int64_t offset;
  } tensors[KERF_MOST_CUDNN_TENSORS];
  float scale;
} kerf_cudnn_plan;

bool kerf_cudnn_load(const kerf_toolkit *toolkit, kerf_cudnn *out);  // This much needs no GPU.
void kerf_cudnn_open(const kerf_toolkit *toolkit, CUstream stream, kerf_cudnn *out);
void kerf_cudnn_close(kerf_cudnn *cudnn);

// Returns false if it has no engine for the call. `plan` starts as zeros, and is dropped even then.
bool kerf_cudnn_choose(const kerf_cudnn *cudnn, const kerf_library_call *call,
                       kerf_cudnn_plan *plan);
KERF_MUST_USE kerf_status kerf_cudnn_run(const kerf_cudnn *cudnn, kerf_cudnn_plan *plan,
                                         void *const *buffers, void *workspace);
void kerf_cudnn_drop(const kerf_cudnn *cudnn, kerf_cudnn_plan *plan);

#endif
