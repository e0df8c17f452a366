// The double's cuBLAS and cuBLASLt.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/backends/double/inside.h"

enum { INVALID_VALUE = 7, EXECUTION_FAILED = 13, ALGORITHM = 77 };

struct cublasContext {
  CUstream stream;
  void *workspace;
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
  MAY_FAIL(EXECUTION_FAILED);
  *handle = (struct cublasContext){stream};
  return 0;
}

unsigned cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t bytes) {
  MAY_FAIL(EXECUTION_FAILED);
  DEMAND(is_on_device(workspace, bytes));
  handle->workspace = workspace;
  return 0;
}

// Stored by columns, as `rows` x `columns`.
typedef struct matrices {
  array memory;
  bool is_transposed;
  int64_t rows, columns, leading, stride;
} matrices;

typedef struct product {
  matrices a, b, c;
  int batch, k;
  unsigned epilogue;
  array bias;
} product;

// `rows` x `columns` is its shape once `operation` is done on it.
static matrices checked(const void *at, unsigned type, unsigned operation, int64_t rows,
                        int64_t columns, int64_t leading, long long stride, int batch) {
  DEMAND(type == KERF_CUDA_R_32F || type == KERF_CUDA_R_16F || type == KERF_CUDA_R_16BF);
  DEMAND(operation == KERF_CUBLAS_OP_N || operation == KERF_CUBLAS_OP_T);
  bool flips = operation == KERF_CUBLAS_OP_T;
  kerf_dtype dtype = type == KERF_CUDA_R_32F   ? KERF_F32
                     : type == KERF_CUDA_R_16F ? KERF_F16
                                               : KERF_BF16;
  matrices x = {{0}, flips, flips ? columns : rows, flips ? rows : columns, leading, stride};
  DEMAND(rows > 0 && columns > 0 && leading >= x.rows && stride >= 0);
  x.memory = array_at(at, dtype, (batch - 1) * stride + (x.columns - 1) * leading + x.rows);
  return x;
}

static int64_t index_of(const matrices *x, int64_t batch, int64_t row, int64_t column) {
  return batch * x->stride +
         (x->is_transposed ? row * x->leading + column : column * x->leading + row);
}

static double activated(unsigned epilogue, double x) {
  if (epilogue & KERF_CUBLASLT_EPILOGUE_GELU)
    return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
  return epilogue & KERF_CUBLASLT_EPILOGUE_RELU ? fmax(x, 0) : x;
}

static void multiply(void *work) {
  const product *p = work;
  if (!backing()) return;
  double *a = fetch(p->a.memory), *b = fetch(p->b.memory), *c = fetch(p->c.memory);
  double *bias = p->bias.at ? fetch(p->bias) : NULL;
  for (int64_t at = 0; at < p->batch * p->c.rows * p->c.columns; at++) {
    int64_t i = at % p->c.rows, j = at / p->c.rows % p->c.columns,
            batch = at / p->c.rows / p->c.columns;
    double sum = bias ? bias[i] : 0;
    for (int k = 0; k < p->k; k++)
      sum += a[index_of(&p->a, batch, i, k)] * b[index_of(&p->b, batch, k, j)];
    c[index_of(&p->c, batch, i, j)] = activated(p->epilogue, sum);
  }
  deliver(p->epilogue ? "cublasLt" : "cublas", p->c.memory, c);
  free(a);
  free(b);
  free(bias);
}

static bool is_plain(const void *alpha, const void *beta) {
  return *(const float *)alpha == 1 && *(const float *)beta == 0;
}

unsigned cublasGemmStridedBatchedEx(cublasHandle_t handle, unsigned op_a, unsigned op_b, int m,
                                    int n, int k, const void *alpha, const void *a, unsigned a_type,
                                    int lda, long long a_stride, const void *b, unsigned b_type,
                                    int ldb, long long b_stride, const void *beta, void *c,
                                    unsigned c_type, int ldc, long long c_stride, int batch,
                                    unsigned compute_type, int algorithm) {
  MAY_FAIL(EXECUTION_FAILED);
  check_object(handle);
  DEMAND(a_type == b_type && c_type == KERF_CUDA_R_32F && compute_type == KERF_CUBLAS_COMPUTE_32F);
  DEMAND(is_plain(alpha, beta) && algorithm == KERF_CUBLAS_GEMM_DEFAULT);
  DEMAND(batch == 1 || c_stride >= (long long)ldc * n);
  DEMAND(handle->workspace || !is_capturing());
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

// A description or a preference: its attributes, by number.
enum { ATTRIBUTES = 9 };
typedef uint64_t attributes[ATTRIBUTES];

typedef struct layout {
  unsigned type;
  int64_t rows, columns, leading;
} layout;

static unsigned destroy(void *object) {
  free_object(object);
  return 0;
}

unsigned cublasLtCreate(cublasLtHandle_t *handle) {
  MAY_FAIL(KERF_CUBLAS_STATUS_ALLOC_FAILED);
  *handle = new_object(0);
  return 0;
}

unsigned cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *out, unsigned compute, unsigned scale) {
  MAY_FAIL(KERF_CUBLAS_STATUS_ALLOC_FAILED);
  DEMAND(compute == KERF_CUBLAS_COMPUTE_32F && scale == KERF_CUDA_R_32F);
  uint64_t *made = *out = new_object(sizeof(attributes));
  made[KERF_CUBLASLT_MATMUL_DESC_EPILOGUE] = KERF_CUBLASLT_EPILOGUE_DEFAULT;
  return 0;
}

unsigned cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *out) {
  MAY_FAIL(KERF_CUBLAS_STATUS_ALLOC_FAILED);
  *out = new_object(sizeof(attributes));
  return 0;
}

unsigned cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *out, unsigned type, uint64_t rows,
                                    uint64_t columns, int64_t leading) {
  MAY_FAIL(KERF_CUBLAS_STATUS_ALLOC_FAILED);
  *(layout *)(*out = new_object(sizeof(layout))) =
      (layout){type, (int64_t)rows, (int64_t)columns, leading};
  return 0;
}

unsigned cublasLtDestroy(cublasLtHandle_t handle) { return destroy(handle); }
unsigned cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t x) { return destroy(x); }
unsigned cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t x) { return destroy(x); }
unsigned cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t x) { return destroy(x); }

static unsigned set(uint64_t *object, unsigned name, const void *value, size_t bytes,
                    bool is_wide) {
  check_object(object);
  DEMAND(name < ATTRIBUTES && bytes == (is_wide ? 8 : 4));
  memcpy(&object[name], value, bytes);
  return 0;
}

unsigned cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmul, unsigned name,
                                        const void *value, size_t bytes) {
  MAY_FAIL(INVALID_VALUE);
  return set(matmul, name, value, bytes, name == KERF_CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}

unsigned cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference, unsigned name,
                                              const void *value, size_t bytes) {
  MAY_FAIL(INVALID_VALUE);
  return set(preference, name, value, bytes, name == KERF_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

// The algorithm needs all the alignment and the workspace that it was promised.
unsigned cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul,
                                        KERF_UNUSED cublasLtMatrixLayout_t a,
                                        KERF_UNUSED cublasLtMatrixLayout_t b,
                                        cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                        cublasLtMatmulPreference_t preference, int most,
                                        cublasLtMatmulHeuristicResult_t *out, int *count) {
  check_object(handle);
  check_object(matmul);
  const uint64_t *asked = preference;
  DEMAND(most > 0 && c == d && asked[KERF_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES]);
  *out = (kerf_lt_heuristic){{ALGORITHM, asked[KERF_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES],
                              asked[KERF_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES]}};
  *count = !getenv("KERF_DOUBLE_DECLINE");
  return 0;
}

static matrices laid_out(const void *at, const layout *l, uint64_t operation, uint64_t alignment) {
  bool flips = operation == KERF_CUBLAS_OP_T;
  DEMAND((uintptr_t)at % alignment == 0);
  return checked(at, l->type, (unsigned)operation, flips ? l->columns : l->rows,
                 flips ? l->rows : l->columns, l->leading, 0, 1);
}

unsigned cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul, const void *alpha,
                        const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
                        cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                        cublasLtMatrixLayout_t c_layout, void *d, cublasLtMatrixLayout_t d_layout,
                        const cublasLtMatmulAlgo_t *chosen, void *workspace, size_t workspace_bytes,
                        CUstream stream) {
  MAY_FAIL(EXECUTION_FAILED);
  (void)should_fail("tensor cores");
  check_object(handle);
  const uint64_t *algorithm = chosen, *said = matmul;
  DEMAND(algorithm[0] == ALGORITHM && workspace_bytes >= algorithm[2]);
  DEMAND(is_on_device(workspace, workspace_bytes));
  DEMAND(is_plain(alpha, beta) && c == d && c_layout == d_layout);
  product p = {laid_out(a, a_layout, said[KERF_CUBLASLT_MATMUL_DESC_TRANSA], algorithm[1]),
               laid_out(b, b_layout, said[KERF_CUBLASLT_MATMUL_DESC_TRANSB], algorithm[1]),
               laid_out(d, d_layout, KERF_CUBLAS_OP_N, algorithm[1]), 1,
               .epilogue = (unsigned)said[KERF_CUBLASLT_MATMUL_DESC_EPILOGUE]};
  p.k = (int)(p.a.is_transposed ? p.a.rows : p.a.columns);
  DEMAND(p.c.rows * p.k == p.a.rows * p.a.columns && p.c.columns * p.k == p.b.rows * p.b.columns);
  DEMAND(p.k == (p.b.is_transposed ? p.b.columns : p.b.rows));
  if (p.epilogue & KERF_CUBLASLT_EPILOGUE_BIAS)
    p.bias = array_at((void *)(uintptr_t)said[KERF_CUBLASLT_MATMUL_DESC_BIAS_POINTER],
                      p.c.memory.dtype, p.c.rows);
  enqueue(stream, multiply, &p, sizeof p);
  return 0;
}
