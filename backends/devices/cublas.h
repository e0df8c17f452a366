// cuBLAS. The GPU's context must be current for all of these.
#ifndef KERF_BACKENDS_DEVICES_CUBLAS_H
#define KERF_BACKENDS_DEVICES_CUBLAS_H

#include "backends/devices/cuda_api.h"
#include "backends/devices/driver.h"
#include "backends/devices/toolkit.h"

typedef struct kerf_cublas {
  struct {
    KERF_CUBLAS_FUNCTIONS(KERF_FUNCTION_POINTER)
  } call;
  cublasHandle_t handle;  // NULL if the library is not installed, which is no error.
} kerf_cublas;

static inline unsigned kerf_cuda_type(kerf_dtype dtype) {
  return dtype == KERF_F16    ? KERF_CUDA_R_16F
         : dtype == KERF_BF16 ? KERF_CUDA_R_16BF
                              : KERF_CUDA_R_32F;
}
static inline int kerf_cublas_operation(kerf_gemm_operand x) {
  return x.is_transposed ? KERF_CUBLAS_OP_T : KERF_CUBLAS_OP_N;
}

KERF_MUST_USE kerf_status kerf_cublas_open(const kerf_toolkit *toolkit, CUstream stream,
                                           void *workspace, kerf_cublas *out);
void kerf_cublas_close(kerf_cublas *cublas);
KERF_MUST_USE kerf_status kerf_cublas_multiply(const kerf_cublas *cublas, const kerf_gemm *gemm,
                                               const void *a, const void *b, void *c);

#endif
