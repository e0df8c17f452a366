// As with cuBLAS, this asks for the transpose of the result. Its rows are then the layer's
// features, which is where the library adds a bias.
#include "backends/devices/cublaslt.h"

#include <stdio.h>

#include "backends/devices/cublas.h"

static kerf_status check(const char *call, unsigned result) {
  if (result == 0) return NULL;
  return KERF_ERROR(result == KERF_CUBLAS_STATUS_ALLOC_FAILED ? KERF_NO_MEMORY : KERF_SYSTEM,
                    "%s failed with cuBLAS status %u", call, result);
}
#define LT(lt, name, ...) check(#name, (lt)->call.name(__VA_ARGS__))
#define SET(lt, plan, name, type, value)                                                   \
  LT(lt, cublasLtMatmulDescSetAttribute, (plan)->matmul, KERF_CUBLASLT_MATMUL_DESC_##name, \
     &(type){value}, sizeof(type))
#define PREFER(lt, plan, attribute, type, value)                                              \
  LT(lt, cublasLtMatmulPreferenceSetAttribute, (plan)->preference, attribute, &(type){value}, \
     sizeof(type))

bool kerf_lt_load(const kerf_toolkit *toolkit, kerf_lt *out) {
  static const char *const symbols[] = {KERF_CUBLASLT_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  char file[32];
  (void)snprintf(file, sizeof file, "libcublasLt.so.%d", toolkit->major);
  return kerf_toolkit_has(toolkit, file, symbols, &out->call);
}

kerf_status kerf_lt_open(const kerf_toolkit *toolkit, kerf_lt *out) {
  cublasLtHandle_t handle = NULL;
  if (kerf_lt_load(toolkit, out)) KERF_TRY(LT(out, cublasLtCreate, &handle));
  out->handle = handle;
  return NULL;
}

void kerf_lt_close(kerf_lt *lt) {
  if (lt->handle) lt->call.cublasLtDestroy(lt->handle);
}

static kerf_status lay_out(const kerf_lt *lt, kerf_dtype dtype, kerf_gemm_operand x, int rows,
                           int columns, cublasLtMatrixLayout_t *out) {
  return LT(lt, cublasLtMatrixLayoutCreate, out, kerf_cuda_type(dtype),
            x.is_transposed ? rows : columns, x.is_transposed ? columns : rows, x.leading);
}

// Parts of a sum may meet only in f32.
static kerf_status state_preferences(const kerf_lt *lt, int alignment, kerf_lt_plan *plan) {
  KERF_TRY(LT(lt, cublasLtMatmulPreferenceCreate, &plan->preference));
  for (unsigned attribute = KERF_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
       attribute <= KERF_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES; attribute++)
    KERF_TRY(PREFER(lt, plan, attribute, uint32_t, alignment));
  KERF_TRY(PREFER(lt, plan, KERF_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
                  KERF_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
  return PREFER(lt, plan, KERF_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t,
                KERF_WORKSPACE_BYTES);
}

kerf_status kerf_lt_describe(const kerf_lt *lt, const kerf_library_call *call, kerf_lt_plan *plan) {
  static const uint32_t activations[] = {0, KERF_CUBLASLT_EPILOGUE_RELU,
                                         KERF_CUBLASLT_EPILOGUE_GELU};
  const kerf_gemm *g = &call->gemm;
  uint32_t epilogue = activations[g->activation] | (g->has_bias ? KERF_CUBLASLT_EPILOGUE_BIAS : 0);
  plan->has_bias = g->has_bias;
  KERF_TRY(
      LT(lt, cublasLtMatmulDescCreate, &plan->matmul, KERF_CUBLAS_COMPUTE_32F, KERF_CUDA_R_32F));
  KERF_TRY(SET(lt, plan, TRANSA, int32_t, kerf_cublas_operation(g->b)));
  KERF_TRY(SET(lt, plan, TRANSB, int32_t, kerf_cublas_operation(g->a)));
  if (epilogue) KERF_TRY(SET(lt, plan, EPILOGUE, uint32_t, epilogue));
  // The choice of an algorithm goes by how the bias is aligned, and does not read it.
  if (g->has_bias) KERF_TRY(SET(lt, plan, BIAS_POINTER, uintptr_t, call->alignment));
  KERF_TRY(lay_out(lt, g->dtype, g->b, g->k, g->n, &plan->weight));
  KERF_TRY(lay_out(lt, g->dtype, g->a, g->m, g->k, &plan->input));
  KERF_TRY(lay_out(lt, g->dtype, (kerf_gemm_operand){false, g->n}, g->m, g->n, &plan->output));
  return state_preferences(lt, call->alignment, plan);
}

bool kerf_lt_choose(const kerf_lt *lt, kerf_lt_plan *plan) {
  int count = 0;
  unsigned result = lt->call.cublasLtMatmulAlgoGetHeuristic(
      lt->handle, plan->matmul, plan->weight, plan->input, plan->output, plan->output,
      plan->preference, 1, &plan->choice, &count);
  return result == 0 && count > 0 && plan->choice.state == 0;
}

kerf_status kerf_lt_run(const kerf_lt *lt, const kerf_lt_plan *plan, void *const *buffers,
                        void *workspace, CUstream stream) {
  static const float one = 1, zero = 0;
  void *out = buffers[2 + plan->has_bias];
  if (plan->has_bias) KERF_TRY(SET(lt, plan, BIAS_POINTER, void *, buffers[2]));
  return LT(lt, cublasLtMatmul, lt->handle, plan->matmul, &one, buffers[1], plan->weight,
            buffers[0], plan->input, &zero, out, plan->output, out, plan->output,
            plan->choice.algorithm, workspace, KERF_WORKSPACE_BYTES, stream);
}

void kerf_lt_drop(const kerf_lt *lt, kerf_lt_plan *plan) {
  cublasLtMatrixLayout_t layouts[] = {plan->weight, plan->input, plan->output};
  for (size_t i = 0; i < KERF_COUNT(layouts); i++)
    if (layouts[i]) lt->call.cublasLtMatrixLayoutDestroy(layouts[i]);
  if (plan->preference) lt->call.cublasLtMatmulPreferenceDestroy(plan->preference);
  if (plan->matmul) lt->call.cublasLtMatmulDescDestroy(plan->matmul);
}
