// The double's NVRTC and cuBLAS.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/backends/double/inside.h"

enum { NVRTC_COMPILATION = 6, NVRTC_INTERNAL = 11, CUBLAS_EXECUTION_FAILED = 13 };
static const int architectures[] = {OLD_TOOLKIT ? 70 : 75, 80, 90};
static const char failure_log[] =
    "kerf.cu(1): warning: one\nkerf.cu(2): error: as the test asked\n";

const char *nvrtcGetErrorString(KERF_UNUSED unsigned error) { return "NVRTC_ERROR_INTERNAL_ERROR"; }

unsigned nvrtcVersion(int *major, int *minor) {
  MAY_FAIL(NVRTC_INTERNAL);
  *major = OLD_TOOLKIT ? 98 : 99;
  *minor = 0;
  return 0;
}

unsigned nvrtcGetNumSupportedArchs(int *count) {
  MAY_FAIL(NVRTC_INTERNAL);
  *count = KERF_COUNT(architectures);
  return 0;
}

unsigned nvrtcGetSupportedArchs(int *out) {
  MAY_FAIL(NVRTC_INTERNAL);
  memcpy(out, architectures, sizeof architectures);
  return 0;
}

// A program is its source.
unsigned nvrtcCreateProgram(nvrtcProgram *program, const char *source, KERF_UNUSED const char *name,
                            int header_count, const char *const *headers,
                            const char *const *names) {
  MAY_FAIL(NVRTC_INTERNAL);
  DEMAND(header_count == 0 && !headers && !names);
  *program = (nvrtcProgram)strdup(source);
  return 0;
}

unsigned nvrtcDestroyProgram(nvrtcProgram *program) {
  free(*program);
  *program = NULL;
  return 0;
}

static bool has_option(int count, const char *const *options, const char *wanted) {
  while (count-- > 0)
    if (strcmp(options[count], wanted) == 0) return true;
  return false;
}

static void end_process(KERF_UNUSED int number) { _exit(4); }

// The real compiler ends the process on these signals while it works.
static void take_signals(void) {
  struct sigaction action = {.sa_handler = end_process}, terminate, interrupt;
  sigaction(SIGTERM, &action, &terminate);
  sigaction(SIGINT, &action, &interrupt);
  const char *target = getenv("KERF_DOUBLE_SIGNAL");
  if (target) DEMAND(kill((pid_t)strtol(target, NULL, 10), SIGTERM) == 0 && raise(SIGTERM) == 0);
  sigaction(SIGTERM, &terminate, NULL);
  sigaction(SIGINT, &interrupt, NULL);
}

unsigned nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  MAY_FAIL(NVRTC_COMPILATION);
  char target[40];
  (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%d", capability());
  DEMAND(has_option(count, options, target));
  take_signals();
  if (OLD_TOOLKIT) {
    DEMAND(dlopen("libnvrtc-builtins.so.98.0", RTLD_NOW));
    DEMAND(!strstr((const char *)program, "0x1p") || has_option(count, options, "--std=c++17"));
  }
  return strstr((const char *)program, "#error") ? NVRTC_COMPILATION : 0;
}

unsigned nvrtcGetProgramLogSize(KERF_UNUSED nvrtcProgram program, size_t *bytes) {
  *bytes = sizeof failure_log;
  return 0;
}

unsigned nvrtcGetProgramLog(KERF_UNUSED nvrtcProgram program, char *log) {
  memcpy(log, failure_log, sizeof failure_log);
  return 0;
}

unsigned nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
  MAY_FAIL(NVRTC_INTERNAL);
  *bytes = strlen((const char *)program) + 1;
  return 0;
}

unsigned nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
  MAY_FAIL(NVRTC_INTERNAL);
  memcpy(cubin, program, strlen((const char *)program) + 1);
  return 0;
}

unsigned nvrtcGetPTXSize(nvrtcProgram program, size_t *bytes) {
  return nvrtcGetCUBINSize(program, bytes);
}

unsigned nvrtcGetPTX(nvrtcProgram program, char *ptx) { return nvrtcGetCUBIN(program, ptx); }

struct cublasContext {
  CUstream stream;
};

const char *cublasGetStatusName(KERF_UNUSED unsigned status) {
  return "CUBLAS_STATUS_EXECUTION_FAILED";
}

unsigned cublasCreate_v2(cublasHandle_t *handle) {
  MAY_FAIL(KERF_CUBLAS_STATUS_ALLOC_FAILED);
  *handle = new_object(sizeof **handle);
  return 0;
}

unsigned cublasDestroy_v2(cublasHandle_t handle) {
  free_object(handle);
  return 0;
}

unsigned cublasSetStream_v2(cublasHandle_t handle, CUstream stream) {
  MAY_FAIL(CUBLAS_EXECUTION_FAILED);
  handle->stream = stream;
  return 0;
}

// Stored by columns, as `rows` x `columns`.
typedef struct matrices {
  const void *at;
  kerf_dtype dtype;
  bool is_transposed;
  int64_t rows, columns, leading, stride;
} matrices;

typedef struct product {
  matrices a, b, c;
  int batch, k;
} product;

static size_t bytes_of(const matrices *x, int batch) {
  return (size_t)((batch - 1) * x->stride + (x->columns - 1) * x->leading + x->rows) *
         kerf_dtype_size(x->dtype);
}

// `rows` x `columns` is its shape once `operation` is done on it.
static matrices checked(const void *at, unsigned type, unsigned operation, int rows, int columns,
                        int leading, long long stride, int batch) {
  DEMAND(type == KERF_CUDA_R_32F || type == KERF_CUDA_R_16F || type == KERF_CUDA_R_16BF);
  DEMAND(operation == KERF_CUBLAS_OP_N || operation == KERF_CUBLAS_OP_T);
  bool flips = operation == KERF_CUBLAS_OP_T;
  kerf_dtype dtype = type == KERF_CUDA_R_32F   ? KERF_F32
                     : type == KERF_CUDA_R_16F ? KERF_F16
                                               : KERF_BF16;
  matrices x = {at, dtype, flips, flips ? columns : rows, flips ? rows : columns, leading, stride};
  DEMAND(rows > 0 && columns > 0 && leading >= x.rows && stride >= 0);
  DEMAND(is_on_device(at, bytes_of(&x, batch)) && (uintptr_t)at % kerf_dtype_size(dtype) == 0);
  return x;
}

static void *fetch(const matrices *x, int batch) {
  void *copy = malloc(bytes_of(x, batch));
  DEMAND(copy);
  must(kerf_device_read(backing(), copy, x->at, bytes_of(x, batch)));
  return copy;
}

static int64_t index_of(const matrices *x, int64_t batch, int64_t row, int64_t column) {
  return batch * x->stride +
         (x->is_transposed ? row * x->leading + column : column * x->leading + row);
}

static void multiply(void *work) {
  const product *p = work;
  if (!backing()) return;
  void *a = fetch(&p->a, p->batch), *b = fetch(&p->b, p->batch);
  float *c = fetch(&p->c, p->batch);
  for (int64_t at = 0; at < p->batch * p->c.rows * p->c.columns; at++) {
    int64_t i = at % p->c.rows, j = at / p->c.rows % p->c.columns,
            batch = at / p->c.rows / p->c.columns;
    double sum = 0;
    for (int k = 0; k < p->k; k++)
      sum += kerf_load(p->a.dtype, a, index_of(&p->a, batch, i, k)).f *
             kerf_load(p->b.dtype, b, index_of(&p->b, batch, k, j)).f;
    c[index_of(&p->c, batch, i, j)] = (float)sum;
  }
  must(kerf_device_write(backing(), (void *)p->c.at, c, bytes_of(&p->c, p->batch)));
  free(a);
  free(b);
  free(c);
}

unsigned cublasGemmStridedBatchedEx(cublasHandle_t handle, unsigned op_a, unsigned op_b, int m,
                                    int n, int k, const void *alpha, const void *a, unsigned a_type,
                                    int lda, long long a_stride, const void *b, unsigned b_type,
                                    int ldb, long long b_stride, const void *beta, void *c,
                                    unsigned c_type, int ldc, long long c_stride, int batch,
                                    unsigned compute_type, int algorithm) {
  MAY_FAIL(CUBLAS_EXECUTION_FAILED);
  check_object(handle);
  DEMAND(a_type == b_type && c_type == KERF_CUDA_R_32F && compute_type == KERF_CUBLAS_COMPUTE_32F);
  DEMAND(*(const float *)alpha == 1 && *(const float *)beta == 0 &&
         algorithm == KERF_CUBLAS_GEMM_DEFAULT);
  DEMAND(batch == 1 || c_stride >= (long long)ldc * n);
  if (a_type != KERF_CUDA_R_32F) (void)should_fail("tensor cores");
  product p = {checked(a, a_type, op_a, m, k, lda, a_stride, batch),
               checked(b, b_type, op_b, k, n, ldb, b_stride, batch),
               checked(c, c_type, KERF_CUBLAS_OP_N, m, n, ldc, c_stride, batch), batch, k};
  enqueue(handle->stream, multiply, &p, sizeof p);
  return 0;
}

unsigned cublasGemmEx(cublasHandle_t handle, unsigned op_a, unsigned op_b, int m, int n, int k,
                      const void *alpha, const void *a, unsigned a_type, int lda, const void *b,
                      unsigned b_type, int ldb, const void *beta, void *c, unsigned c_type, int ldc,
                      unsigned compute_type, int algorithm) {
  return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute_type,
                                    algorithm);
}
