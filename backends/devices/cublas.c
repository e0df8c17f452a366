#include "backends/devices/cublas.h"

#include <stdio.h>

static kerf_status check_cublas(const kerf_cublas *cublas, const char *call, unsigned result) {
  if (result == 0) return NULL;
  return KERF_ERROR(result == KERF_CUBLAS_STATUS_ALLOC_FAILED ? KERF_NO_MEMORY : KERF_SYSTEM,
                    "%s failed with %s", call, cublas->call.cublasGetStatusName(result));
}
#define CUBLAS(cublas, name, ...) check_cublas(cublas, #name, (cublas)->call.name(__VA_ARGS__))

// The default math mode keeps f32 as it is, and takes the tensor cores for f16 and bf16.
kerf_status kerf_cublas_open(const kerf_toolkit *toolkit, CUstream stream, void *workspace,
                             kerf_cublas *out) {
  static const char *const symbols[] = {KERF_CUBLAS_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  char file[32];
  (void)snprintf(file, sizeof file, "libcublas.so.%d", toolkit->major);
  if (!kerf_toolkit_has(toolkit, file, symbols, &out->call)) return NULL;
  cublasHandle_t handle = NULL;
  KERF_TRY(CUBLAS(out, cublasCreate, &handle));
  out->handle = handle;
  KERF_TRY(CUBLAS(out, cublasSetStream, handle, stream));
  // Else it would allocate one inside a recording. Setting the stream forgets it.
  return CUBLAS(out, cublasSetWorkspace, handle, workspace, KERF_WORKSPACE_BYTES);
}

void kerf_cublas_close(kerf_cublas *cublas) {
  if (cublas->handle) cublas->call.cublasDestroy(cublas->handle);
}

// cuBLAS goes by columns, and a matrix stored by rows is its transpose stored by columns. So this
// asks for the transpose of c, which is the product of the transposes of b and a.
kerf_status kerf_cublas_multiply(const kerf_cublas *cublas, const kerf_gemm *gemm, const void *a,
                                 const void *b, void *c) {
  static const float one = 1, zero = 0;
  unsigned type = kerf_cuda_type(gemm->dtype);
  unsigned op_a = kerf_cublas_operation(gemm->a), op_b = kerf_cublas_operation(gemm->b);
  if (gemm->batch == 1)
    return CUBLAS(cublas, cublasGemmEx, cublas->handle, op_b, op_a, gemm->n, gemm->m, gemm->k, &one,
                  b, type, gemm->b.leading, a, type, gemm->a.leading, &zero, c, KERF_CUDA_R_32F,
                  gemm->n, KERF_CUBLAS_COMPUTE_32F, KERF_CUBLAS_GEMM_DEFAULT);
  return CUBLAS(cublas, cublasGemmStridedBatchedEx, cublas->handle, op_b, op_a, gemm->n, gemm->m,
                gemm->k, &one, b, type, gemm->b.leading, gemm->b.batch_stride, a, type,
                gemm->a.leading, gemm->a.batch_stride, &zero, c, KERF_CUDA_R_32F, gemm->n,
                (long long)gemm->m * gemm->n, gemm->batch, KERF_CUBLAS_COMPUTE_32F,
                KERF_CUBLAS_GEMM_DEFAULT);
}
