// Each call is a graph of one operation. Any refusal while it is described means that this version
// has no engine for it: attention came in 9.13, and its lengths in 9.15.
#include "backends/devices/cudnn.h"

#include <assert.h>

enum { ALIGNMENT = 16, MOST_ENGINES = 8, SCALE = -1 };

// After the first refusal, nothing more is done.
typedef struct describer {
  const kerf_cudnn *cudnn;
  kerf_cudnn_plan *plan;
  unsigned refusal;
  void *current;
} describer;

static void begin(describer *d, unsigned kind) {
  d->current = NULL;
  if (!d->refusal) d->refusal = d->cudnn->call.cudnnBackendCreateDescriptor(kind, &d->current);
}

static void set(describer *d, unsigned name, unsigned type, int64_t count, const void *values) {
  if (!d->refusal)
    d->refusal = d->cudnn->call.cudnnBackendSetAttribute(d->current, name, type, count, values);
}

// The plan keeps the descriptor.
static void *keep(describer *d) {
  assert(d->plan->descriptor_count < KERF_MOST_DESCRIPTORS);
  if (d->current) d->plan->descriptors[d->plan->descriptor_count++] = d->current;
  return d->current;
}

static void *end(describer *d) {
  if (!d->refusal) d->refusal = d->cudnn->call.cudnnBackendFinalize(d->current);
  return keep(d);
}

#define BEGIN(d, kind) begin(d, KERF_CUDNN_BACKEND_##kind##_DESCRIPTOR)
#define SET_ALL(d, name, type, count, values) \
  set(d, KERF_CUDNN_ATTR_##name, KERF_CUDNN_TYPE_##type, count, values)
#define SET(d, name, type, c_type, value) SET_ALL(d, name, type, 1, &(c_type){value})
#define LINK(d, name, descriptor) SET(d, name, BACKEND_DESCRIPTOR, void *, descriptor)

typedef struct tensor {
  unsigned type;
  int buffer;
  int64_t offset;  // In bytes.
  int rank;
  int64_t dims[2 + KERF_SPATIAL_RANK], strides[2 + KERF_SPATIAL_RANK];
  void *starts;  // Of its sequences, or NULL.
} tensor;

static void *add_tensor(describer *d, tensor t) {
  kerf_cudnn_plan *plan = d->plan;
  plan->tensors[plan->tensor_count++] = (__typeof__(*plan->tensors)){t.buffer, t.offset};
  BEGIN(d, TENSOR);
  SET(d, TENSOR_UNIQUE_ID, INT64, int64_t, plan->tensor_count);
  SET(d, TENSOR_DATA_TYPE, DATA_TYPE, unsigned, t.type);
  SET(d, TENSOR_BYTE_ALIGNMENT, INT64, int64_t, t.buffer == SCALE ? sizeof(float) : ALIGNMENT);
  SET_ALL(d, TENSOR_DIMENSIONS, INT64, t.rank, t.dims);
  SET_ALL(d, TENSOR_STRIDES, INT64, t.rank, t.strides);
  if (t.buffer == SCALE) SET(d, TENSOR_IS_BY_VALUE, BOOLEAN, bool, true);
  if (t.starts) LINK(d, TENSOR_RAGGED_OFFSET_DESC, t.starts);
  return end(d);
}

static unsigned type_of(const kerf_library_call *call) {
  return call->dtype == KERF_F16 ? KERF_CUDNN_DATA_HALF : KERF_CUDNN_DATA_BFLOAT16;
}

static void *add_table_part(describer *d, const kerf_library_call *call, int part) {
  int64_t count = call->heads.batch * call->heads.sequences + (part >= KERF_FIRST_OFFSETS);
  return add_tensor(d, (tensor){KERF_CUDNN_DATA_INT32,
                                kerf_attention_operand_count(&call->attention.attrs) + 1,
                                part * kerf_table_pitch(&call->heads) * (int64_t)sizeof(int32_t),
                                4,
                                {count, 1, 1, 1},
                                {1, 1, 1, 1}});
}

static void *add_heads(describer *d, const kerf_library_call *call, int which) {
  const kerf_attention *a = &call->attention;
  const kerf_heads *h = &call->heads;
  bool holds_keys = which == KERF_KEYS || which == KERF_VALUES;
  return add_tensor(
      d,
      (tensor){
          type_of(call), which == KERF_HEADS_OUT ? kerf_attention_operand_count(&a->attrs) : which,
          .rank = 4,
          .dims = {h->batch * kerf_max(h->sequences, 1), holds_keys ? h->key_heads : h->heads,
                   holds_keys ? a->n : a->m, a->width},
          .strides = {h->strides[which].batch, h->strides[which].head, h->strides[which].row, 1},
          .starts = h->sequences > 1 ? add_table_part(d, call, KERF_FIRST_OFFSETS + which) : NULL});
}

static void *add_attention(describer *d, const kerf_library_call *call) {
  void *heads[KERF_HEADS_TENSORS], *lengths[2] = {0};
  for (int i = 0; i < KERF_HEADS_TENSORS; i++) heads[i] = add_heads(d, call, i);
  for (int i = 0; i < 2 && call->heads.sequences; i++)
    lengths[i] = add_table_part(d, call, KERF_QUERY_LENGTHS + i);
  d->plan->scale = (float)call->attention.attrs.scale;
  void *scale =
      add_tensor(d, (tensor){KERF_CUDNN_DATA_FLOAT, SCALE, 0, 4, {1, 1, 1, 1}, {1, 1, 1, 1}});
  BEGIN(d, OPERATION_SDPA_FWD);
  LINK(d, OPERATION_SDPA_FWD_QDESC, heads[KERF_QUERIES]);
  LINK(d, OPERATION_SDPA_FWD_KDESC, heads[KERF_KEYS]);
  LINK(d, OPERATION_SDPA_FWD_VDESC, heads[KERF_VALUES]);
  LINK(d, OPERATION_SDPA_FWD_ODESC, heads[KERF_HEADS_OUT]);
  LINK(d, OPERATION_SDPA_FWD_SCALEDESC, scale);
  if (lengths[0]) LINK(d, OPERATION_SDPA_FWD_SEQ_LEN_QDESC, lengths[0]);
  if (lengths[1]) LINK(d, OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, lengths[1]);
  return end(d);
}

// cuDNN lists the channels second, though they lie last.
static void *add_images(describer *d, const kerf_library_call *call, int buffer, int64_t count,
                        int64_t channels, const int64_t *sizes, int rank) {
  tensor t = {type_of(call), buffer, 0, 2 + rank, {count, channels}, {channels, 1}};
  for (int i = rank - 1; i >= 0; i--) {
    t.dims[2 + i] = sizes[i];
    t.strides[2 + i] = t.strides[0];
    t.strides[0] *= sizes[i];
  }
  return add_tensor(d, t);
}

static void *add_convolution(describer *d, const kerf_library_call *call) {
  const kerf_sliding *w = &call->convolution.window;
  int64_t features = call->convolution.features, after[KERF_SPATIAL_RANK];
  int first = w->input[0] == 1 && w->size[0] == 1 && w->output[0] == 1 && w->padding[0] == 0;
  int rank = KERF_SPATIAL_RANK - first;
  for (int i = 0; i < KERF_SPATIAL_RANK; i++) {
    // Of the paddings that give this output, the one nearest to that before.
    int64_t least = (w->output[i] - 1) * w->strides[i] + (w->size[i] - 1) * w->dilations[i] + 1 -
                    w->input[i] - w->padding[i];
    after[i] = kerf_min(kerf_max(w->padding[i], least), least + w->strides[i] - 1);
  }
  void *x = add_images(d, call, 0, w->batch, w->channels, w->input + first, rank);
  void *filter = add_images(d, call, 1, features, w->channels, w->size + first, rank);
  void *y = add_images(d, call, 2, w->batch, features, w->output + first, rank);
  BEGIN(d, CONVOLUTION);
  SET(d, CONVOLUTION_COMP_TYPE, DATA_TYPE, unsigned, KERF_CUDNN_DATA_FLOAT);
  SET(d, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, unsigned, KERF_CUDNN_CROSS_CORRELATION);
  SET(d, CONVOLUTION_SPATIAL_DIMS, INT64, int64_t, rank);
  SET_ALL(d, CONVOLUTION_PRE_PADDINGS, INT64, rank, w->padding + first);
  SET_ALL(d, CONVOLUTION_POST_PADDINGS, INT64, rank, after + first);
  SET_ALL(d, CONVOLUTION_DILATIONS, INT64, rank, w->dilations + first);
  SET_ALL(d, CONVOLUTION_FILTER_STRIDES, INT64, rank, w->strides + first);
  void *window = end(d);
  BEGIN(d, OPERATION_CONVOLUTION_FORWARD);
  LINK(d, OPERATION_CONVOLUTION_FORWARD_X, x);
  LINK(d, OPERATION_CONVOLUTION_FORWARD_W, filter);
  LINK(d, OPERATION_CONVOLUTION_FORWARD_Y, y);
  LINK(d, OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window);
  SET(d, OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, float, 1);
  SET(d, OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, float, 0);
  return end(d);
}

// Returns how many there are, the best first.
static int64_t find_engines(describer *d, void *operation, void **engines) {
  const kerf_cudnn *cudnn = d->cudnn;
  BEGIN(d, OPERATIONGRAPH);
  LINK(d, OPERATIONGRAPH_OPS, operation);
  if (cudnn->handle) SET(d, OPERATIONGRAPH_HANDLE, HANDLE, cudnnHandle_t, cudnn->handle);
  void *graph = end(d);
  BEGIN(d, ENGINEHEUR);
  LINK(d, ENGINEHEUR_OPERATION_GRAPH, graph);
  SET(d, ENGINEHEUR_MODE, HEUR_MODE, unsigned, KERF_CUDNN_HEUR_MODE_A);
  if (!cudnn->handle) LINK(d, ENGINEHEUR_DEVICEPROP, cudnn->description);
  void *heuristic = end(d);
  for (int i = 0; i < MOST_ENGINES; i++) {
    BEGIN(d, ENGINECFG);
    engines[i] = keep(d);
  }
  int64_t count = 0;
  if (!d->refusal)
    d->refusal = cudnn->call.cudnnBackendGetAttribute(heuristic, KERF_CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                      KERF_CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                                      MOST_ENGINES, &count, engines);
  return d->refusal ? 0 : kerf_min(count, MOST_ENGINES);
}

static bool try_engine(describer d, void *engine) {
  const kerf_cudnn *cudnn = d.cudnn;
  BEGIN(&d, EXECUTION_PLAN);
  LINK(&d, EXECUTION_PLAN_ENGINE_CONFIG, engine);
  if (cudnn->handle)
    SET(&d, EXECUTION_PLAN_HANDLE, HANDLE, cudnnHandle_t, cudnn->handle);
  else
    LINK(&d, EXECUTION_PLAN_DEVICEPROP, cudnn->description);
  d.plan->execution = end(&d);
  int64_t bytes = 0, count = 0;
  return !d.refusal &&
         !cudnn->call.cudnnBackendGetAttribute(d.current,
                                               KERF_CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                               KERF_CUDNN_TYPE_INT64, 1, &count, &bytes) &&
         bytes <= KERF_WORKSPACE_BYTES;
}

bool kerf_cudnn_choose(const kerf_cudnn *cudnn, const kerf_library_call *call,
                       kerf_cudnn_plan *plan) {
  if (call->alignment < ALIGNMENT) return false;
  describer d = {cudnn, plan};
  void *engines[MOST_ENGINES];
  int64_t count = find_engines(
      &d, call->kind == KERF_CALL_ATTENTION ? add_attention(&d, call) : add_convolution(&d, call),
      engines);
  for (int i = 0; i < count; i++)
    if (try_engine(d, engines[i])) return true;
  return false;
}

kerf_status kerf_cudnn_run(const kerf_cudnn *cudnn, kerf_cudnn_plan *plan, void *const *buffers,
                           void *workspace) {
  int64_t ids[KERF_MOST_CUDNN_TENSORS];
  void *addresses[KERF_MOST_CUDNN_TENSORS];
  for (int i = 0; i < plan->tensor_count; i++) {
    int buffer = plan->tensors[i].buffer;
    ids[i] = i + 1;
    addresses[i] =
        buffer == SCALE ? (void *)&plan->scale : (char *)buffers[buffer] + plan->tensors[i].offset;
  }
  kerf_cudnn_plan own = {0};
  describer d = {cudnn, &own};
  BEGIN(&d, VARIANT_PACK);
  SET_ALL(&d, VARIANT_PACK_UNIQUE_IDS, INT64, plan->tensor_count, ids);
  SET_ALL(&d, VARIANT_PACK_DATA_POINTERS, VOID_PTR, plan->tensor_count, addresses);
  SET(&d, VARIANT_PACK_WORKSPACE, VOID_PTR, void *, workspace);
  void *pack = end(&d);
  if (!d.refusal) d.refusal = cudnn->call.cudnnBackendExecute(cudnn->handle, plan->execution, pack);
  kerf_cudnn_drop(cudnn, &own);
  if (!d.refusal) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "cuDNN failed with %s",
                    cudnn->call.cudnnGetErrorString(d.refusal));
}

void kerf_cudnn_drop(const kerf_cudnn *cudnn, kerf_cudnn_plan *plan) {
  while (plan->descriptor_count > 0)
    cudnn->call.cudnnBackendDestroyDescriptor(plan->descriptors[--plan->descriptor_count]);
}

bool kerf_cudnn_load(const kerf_toolkit *toolkit, kerf_cudnn *out) {
  static const char *const symbols[] = {KERF_CUDNN_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  return kerf_toolkit_has(toolkit, "libcudnn.so.9", symbols, &out->call);
}

void kerf_cudnn_open(const kerf_toolkit *toolkit, CUstream stream, kerf_cudnn *out) {
  cudnnHandle_t handle = NULL;
  if (!kerf_cudnn_load(toolkit, out) || out->call.cudnnCreate(&handle) != 0) return;
  if (out->call.cudnnSetStream(handle, stream) == 0)
    out->handle = handle;
  else
    out->call.cudnnDestroy(handle);
}

void kerf_cudnn_close(kerf_cudnn *cudnn) {
  if (cudnn->handle) cudnn->call.cudnnDestroy(cudnn->handle);
}
