// cuBLASLt, for dense layers. The GPU's context must be current for all of these.
#ifndef KERF_BACKENDS_DEVICES_CUBLASLT_H
#define KERF_BACKENDS_DEVICES_CUBLASLT_H

#include "backends/devices/driver.h"
#include "backends/devices/nvidia_api.h"
#include "backends/devices/toolkit.h"

typedef struct kerf_lt {
  struct {
    KERF_CUBLASLT_FUNCTIONS(KERF_FUNCTION_POINTER)
  } call;
  cublasLtHandle_t handle;  // NULL if the library is not installed, which is no error.
} kerf_lt;

typedef struct kerf_lt_plan {
  cublasLtMatmulDesc_t matmul;
  cublasLtMatrixLayout_t weight, input, output;
  cublasLtMatmulPreference_t preference;
  kerf_lt_heuristic choice;
  bool has_bias;
} kerf_lt_plan;

bool kerf_lt_load(const kerf_toolkit *toolkit, kerf_lt *out);  // This much needs no GPU.
KERF_MUST_USE kerf_status kerf_lt_open(const kerf_toolkit *toolkit, kerf_lt *out);
void kerf_lt_close(kerf_lt *lt);

// `plan` starts as zeros, and is dropped even after a failure. Describing needs no GPU.
KERF_MUST_USE kerf_status kerf_lt_describe(const kerf_lt *lt, const kerf_library_call *call,
                                           kerf_lt_plan *plan);
bool kerf_lt_choose(const kerf_lt *lt, kerf_lt_plan *plan);  // Whether there is an algorithm.
KERF_MUST_USE kerf_status kerf_lt_run(const kerf_lt *lt, const kerf_lt_plan *plan,
                                      void *const *buffers, void *workspace, CUstream stream);
void kerf_lt_drop(const kerf_lt *lt, kerf_lt_plan *plan);

#endif
