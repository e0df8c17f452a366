#include "backends/devices/nvidia.h"

#include "base/memory.h"

typedef struct nvidia_plan {
  enum { BY_CUBLAS, BY_LT, BY_CUDNN } library;
  kerf_gemm gemm;
  kerf_lt_plan lt;
  kerf_cudnn_plan cudnn;
} nvidia_plan;

kerf_status kerf_nvidia_open(kerf_nvidia *n) {
  KERF_TRY(kerf_cublas_open(n->toolkit, n->stream, n->workspace, &n->cublas));
  return kerf_lt_open(n->toolkit, &n->lt);
}

void kerf_nvidia_close(kerf_nvidia *n) {
  kerf_cudnn_close(&n->cudnn);
  kerf_lt_close(&n->lt);
  kerf_cublas_close(&n->cublas);
}

static kerf_status choose(kerf_nvidia *n, const kerf_library_call *call, nvidia_plan *plan,
                          bool *can) {
  if (plan->library == BY_CUBLAS) {
    *can = n->cublas.handle;
  } else if (plan->library == BY_CUDNN) {
    if (!n->has_sought_cudnn) kerf_cudnn_open(n->toolkit, n->stream, &n->cudnn);
    n->has_sought_cudnn = true;
    *can = n->cudnn.handle && kerf_cudnn_choose(&n->cudnn, call, &plan->cudnn);
  } else if (n->lt.handle) {
    KERF_TRY(kerf_lt_describe(&n->lt, call, &plan->lt));
    *can = kerf_lt_choose(&n->lt, &plan->lt);
  }
  return NULL;
}

kerf_status kerf_nvidia_plan(kerf_nvidia *n, const kerf_library_call *call, void **out) {
  nvidia_plan *plan = kerf_alloc(sizeof *plan);
  if (!plan) return kerf_out_of_memory();
  *plan = (nvidia_plan){call->kind != KERF_CALL_GEMM ? BY_CUDNN
                        : call->gemm.is_layer        ? BY_LT
                                                     : BY_CUBLAS,
                        call->gemm};
  bool can = false;
  kerf_status status = choose(n, call, plan, &can);
  if (can)
    *out = plan;
  else
    kerf_nvidia_drop(n, plan);
  return status;
}

kerf_status kerf_nvidia_call(const kerf_nvidia *n, void *planned, void *const *buffers) {
  nvidia_plan *plan = planned;
  switch (plan->library) {
    case BY_CUBLAS:
      return kerf_cublas_multiply(&n->cublas, &plan->gemm, buffers[0], buffers[1], buffers[2]);
    case BY_LT: return kerf_lt_run(&n->lt, &plan->lt, buffers, n->workspace, n->stream);
    default: return kerf_cudnn_run(&n->cudnn, &plan->cudnn, buffers, n->workspace);
  }
}

void kerf_nvidia_drop(const kerf_nvidia *n, void *planned) {
  nvidia_plan *plan = planned;
  kerf_lt_drop(&n->lt, &plan->lt);
  kerf_cudnn_drop(&n->cudnn, &plan->cudnn);
  kerf_free(plan);
}
