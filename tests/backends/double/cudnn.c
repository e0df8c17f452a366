// The double's cuDNN. It computes from its descriptors alone.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/backends/double/inside.h"

enum { EXECUTION_FAILED = 5000, MOST_ATTRIBUTES = 8, MOST_VALUES = 12, MOST_DIMS = 5 };

typedef struct attribute {
  unsigned name;
  int64_t count;
  union {
    int64_t numbers[MOST_VALUES];
    void *pointers[MOST_VALUES];
    unsigned choice;
    float real;
  };
} attribute;

typedef struct descriptor {
  unsigned kind;
  bool is_final;
  attribute attributes[MOST_ATTRIBUTES + 1];  // They end with an empty one.
} descriptor;

struct cudnnContext {
  CUstream stream;
};

const char *cudnnGetErrorString(KERF_UNUSED unsigned status) {
  return "CUDNN_STATUS_EXECUTION_FAILED";
}

unsigned cudnnCreate(cudnnHandle_t *handle) {
  *handle = new_object(sizeof **handle);
  return 0;
}

unsigned cudnnDestroy(cudnnHandle_t handle) { return cudnnBackendDestroyDescriptor(handle); }

unsigned cudnnSetStream(cudnnHandle_t handle, CUstream stream) {
  handle->stream = stream;
  return 0;
}

unsigned cudnnBackendCreateDescriptor(unsigned kind, void **out) {
  ((descriptor *)(*out = new_object(sizeof(descriptor))))->kind = kind;
  return 0;
}

unsigned cudnnBackendDestroyDescriptor(void *object) {
  free_object(object);
  return 0;
}

static attribute *find(const descriptor *d, unsigned name) {
  DEMAND(d);
  const attribute *a = d->attributes;
  while (a->count && a->name != name) a++;
  return (attribute *)a;
}
#define GET(d, name) find(d, KERF_CUDNN_ATTR_##name)
#define LINKED(d, name) ((descriptor *)GET(d, name)->pointers[0])

unsigned cudnnBackendSetAttribute(void *object, unsigned name, unsigned type, int64_t count,
                                  const void *values) {
  descriptor *d = object;
  attribute *a = find(d, name);
  DEMAND(!d->is_final && count > 0 && count <= MOST_VALUES && a < d->attributes + MOST_ATTRIBUTES);
  bool is_wide = type == KERF_CUDNN_TYPE_INT64 || type == KERF_CUDNN_TYPE_VOID_PTR ||
                 type == KERF_CUDNN_TYPE_HANDLE || type == KERF_CUDNN_TYPE_BACKEND_DESCRIPTOR;
  *a = (attribute){name, count};
  memcpy(a->numbers, values,
         (size_t)count * (is_wide                           ? 8
                          : type == KERF_CUDNN_TYPE_BOOLEAN ? 1
                                                            : 4));
  DEMAND(type != KERF_CUDNN_TYPE_BACKEND_DESCRIPTOR || ((descriptor *)a->pointers[0])->is_final);
  return 0;
}

unsigned cudnnBackendFinalize(void *object) {
  DEMAND(!is_capturing() ||
         ((descriptor *)object)->kind == KERF_CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  ((descriptor *)object)->is_final = true;
  return 0;
}

// There are two engines, and the first wants more workspace than anyone has.
unsigned cudnnBackendGetAttribute(void *object, unsigned name, KERF_UNUSED unsigned type,
                                  int64_t most, int64_t *count, void *values) {
  const descriptor *d = object;
  DEMAND(d->is_final);
  if (name == KERF_CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    *(int64_t *)values = LINKED(d, EXECUTION_PLAN_ENGINE_CONFIG)->attributes[0].numbers[1];
    *count = 1;
    return 0;
  }
  DEMAND(name == KERF_CUDNN_ATTR_ENGINEHEUR_RESULTS && most >= 2);
  *count = getenv("KERF_DOUBLE_DECLINE") ? 0 : 2;
  for (int i = 0; i < *count; i++) {
    descriptor *engine = ((descriptor **)values)[i];
    engine->is_final = true;
    engine->attributes[0].pointers[0] =
        LINKED(LINKED(d, ENGINEHEUR_OPERATION_GRAPH), OPERATIONGRAPH_OPS);
    engine->attributes[0].numbers[1] = i ? 4096 : INT64_C(1) << 40;
  }
  return 0;
}

typedef struct tensor {
  void *at;
  kerf_dtype dtype;
  int rank;
  int64_t dims[MOST_DIMS], strides[MOST_DIMS];
  array starts;  // Of its sequences, if it is ragged.
} tensor;

static array all_of(const tensor *t) {
  int64_t last = 0;
  for (int d = 0; d < t->rank; d++) last += (t->dims[d] - 1) * t->strides[d];
  return array_at(t->at, t->dtype, last + 1);
}

static tensor bound(const descriptor *d, const descriptor *pack) {
  if (!d) return (tensor){0};
  const attribute *ids = GET(pack, VARIANT_PACK_UNIQUE_IDS);
  int i = 0;
  while (ids->numbers[i] != GET(d, TENSOR_UNIQUE_ID)->numbers[0]) DEMAND(++i < ids->count);
  unsigned type = GET(d, TENSOR_DATA_TYPE)->choice;
  tensor t = {GET(pack, VARIANT_PACK_DATA_POINTERS)->pointers[i],
              type == KERF_CUDNN_DATA_HALF       ? KERF_F16
              : type == KERF_CUDNN_DATA_BFLOAT16 ? KERF_BF16
              : type == KERF_CUDNN_DATA_INT32    ? KERF_I32
                                                 : KERF_F32,
              (int)GET(d, TENSOR_DIMENSIONS)->count};
  DEMAND((uintptr_t)t.at % (uintptr_t)GET(d, TENSOR_BYTE_ALIGNMENT)->numbers[0] == 0);
  memcpy(t.dims, GET(d, TENSOR_DIMENSIONS)->numbers, sizeof t.dims);
  memcpy(t.strides, GET(d, TENSOR_STRIDES)->numbers, sizeof t.strides);
  tensor starts = bound(LINKED(d, TENSOR_RAGGED_OFFSET_DESC), pack);
  DEMAND(!starts.at || (starts.dtype == KERF_I32 && starts.dims[0] == t.dims[0] + 1));
  if (starts.at) t.starts = all_of(&starts);
  return t;
}

enum { Q, K, V, O, QUERY_LENGTHS, KEY_LENGTHS, ATTENTION_TENSORS };
typedef struct attention {
  tensor x[ATTENTION_TENSORS];
  float scale;
} attention;

static int64_t number_in(array list, int64_t index) {
  double *numbers = fetch(list);
  int64_t number = (int64_t)numbers[index];
  free(numbers);
  return number;
}

// The part of a tensor that holds one sequence.
static array sequence_in(tensor t, int64_t index, int64_t length) {
  int64_t start = t.starts.at ? number_in(t.starts, index) : index * t.strides[0];
  DEMAND(length <= t.dims[2] && t.strides[3] == 1 && t.dtype != KERF_F32);
  t.at = (char *)t.at + start * (int64_t)kerf_dtype_size(t.dtype);
  t.dims[0] = 1;
  t.dims[2] = length;
  return all_of(&t);
}

static double *row_in(double *const *values, const attention *a, int which, int64_t head,
                      int64_t row) {
  const tensor *t = &a->x[which];
  return values[which] + head / (a->x[Q].dims[1] / t->dims[1]) * t->strides[1] +
         row * t->strides[2];
}

static void attend_in_sequence(const attention *a, int64_t index, int64_t m, int64_t n) {
  double *x[O + 1];
  for (int i = Q; i <= O; i++) x[i] = fetch(sequence_in(a->x[i], index, i == K || i == V ? n : m));
  int64_t width = a->x[Q].dims[3];
  for (int64_t at = 0; at < a->x[Q].dims[1] * m; at++) {
    int64_t head = at / m;
    double *query = row_in(x, a, Q, head, at % m), *out = row_in(x, a, O, head, at % m);
    double largest = -INFINITY, total = 0;
    memset(out, 0, (size_t)width * sizeof *out);
    for (int64_t key = 0; key < n; key++) {
      double score = 0;
      for (int64_t d = 0; d < width; d++)
        score += a->scale * query[d] * row_in(x, a, K, head, key)[d];
      double top = fmax(largest, score), shrink = exp(largest - top), weight = exp(score - top);
      for (int64_t d = 0; d < width; d++)
        out[d] = out[d] * shrink + weight * row_in(x, a, V, head, key)[d];
      total = total * shrink + weight;
      largest = top;
    }
    for (int64_t d = 0; d < width; d++) out[d] /= total;
  }
  deliver("cudnn", sequence_in(a->x[O], index, m), x[O]);
  for (int i = Q; i < O; i++) free(x[i]);
}

static void attend(void *work) {
  const attention *a = work;
  for (int64_t i = 0; backing() && i < a->x[Q].dims[0]; i++) {
    bool has_lengths = a->x[QUERY_LENGTHS].at;
    int64_t m = has_lengths ? number_in(all_of(&a->x[QUERY_LENGTHS]), i) : a->x[Q].dims[2];
    int64_t n = has_lengths ? number_in(all_of(&a->x[KEY_LENGTHS]), i) : a->x[K].dims[2];
    DEMAND(m >= 0 && (m == 0 || n > 0));
    if (m > 0) attend_in_sequence(a, i, m, n);
  }
}

static void queue_attention(CUstream stream, const descriptor *op, const descriptor *pack) {
  const descriptor *scale = LINKED(op, OPERATION_SDPA_FWD_SCALEDESC);
  const float *factor = bound(scale, pack).at;
  DEMAND(factor && GET(scale, TENSOR_IS_BY_VALUE)->choice);
  attention a = {{bound(LINKED(op, OPERATION_SDPA_FWD_QDESC), pack),
                  bound(LINKED(op, OPERATION_SDPA_FWD_KDESC), pack),
                  bound(LINKED(op, OPERATION_SDPA_FWD_VDESC), pack),
                  bound(LINKED(op, OPERATION_SDPA_FWD_ODESC), pack),
                  bound(LINKED(op, OPERATION_SDPA_FWD_SEQ_LEN_QDESC), pack),
                  bound(LINKED(op, OPERATION_SDPA_FWD_SEQ_LEN_KVDESC), pack)},
                 *factor};
  for (int i = Q; i <= O; i++) DEMAND(is_on_device(a.x[i].at, 0));
  DEMAND(a.x[Q].dims[1] % a.x[K].dims[1] == 0 && (!a.x[Q].starts.at || a.x[QUERY_LENGTHS].at));
  enqueue(stream, attend, &a, sizeof a);
}

typedef struct convolution {
  tensor x, w, y;
  attribute before, strides, dilations;
} convolution;

// The offset of element `index`, in row-major order, and its coordinates.
static int64_t locate(const tensor *t, int64_t index, int64_t *at) {
  int64_t offset = 0;
  for (int d = t->rank - 1; d >= 0; index /= t->dims[d--])
    offset += (at[d] = index % t->dims[d]) * t->strides[d];
  return offset;
}

static void convolve(void *work) {
  const convolution *c = work;
  if (!backing()) return;
  double *x = fetch(all_of(&c->x)), *w = fetch(all_of(&c->w)), *y = fetch(all_of(&c->y));
  int64_t taps = all_of(&c->w).count / c->w.dims[0], out[MOST_DIMS] = {0}, tap[MOST_DIMS] = {0};
  for (int64_t i = 0, count = all_of(&c->y).count; i < count; i++) {
    double *sum = &y[locate(&c->y, i, out)];
    *sum = 0;
    for (int64_t t = 0; t < taps; t++) {
      double weight = w[locate(&c->w, out[1] * taps + t, tap)];
      int64_t from = out[0] * c->x.strides[0] + tap[1] * c->x.strides[1];
      for (int d = 2; d < c->x.rank && from >= 0; d++) {
        int64_t at = out[d] * c->strides.numbers[d - 2] + tap[d] * c->dilations.numbers[d - 2] -
                     c->before.numbers[d - 2];
        from = at >= 0 && at < c->x.dims[d] ? from + at * c->x.strides[d] : -1;
      }
      if (from >= 0) *sum += weight * x[from];
    }
  }
  deliver("cudnn", all_of(&c->y), y);
  free(x);
  free(w);
}

static void queue_convolution(CUstream stream, const descriptor *op, const descriptor *pack) {
  const descriptor *window = LINKED(op, OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
  convolution c = {bound(LINKED(op, OPERATION_CONVOLUTION_FORWARD_X), pack),
                   bound(LINKED(op, OPERATION_CONVOLUTION_FORWARD_W), pack),
                   bound(LINKED(op, OPERATION_CONVOLUTION_FORWARD_Y), pack),
                   *GET(window, CONVOLUTION_PRE_PADDINGS),
                   *GET(window, CONVOLUTION_FILTER_STRIDES),
                   *GET(window, CONVOLUTION_DILATIONS)};
  DEMAND(GET(window, CONVOLUTION_CONV_MODE)->choice == KERF_CUDNN_CROSS_CORRELATION);
  DEMAND(GET(op, OPERATION_CONVOLUTION_FORWARD_ALPHA)->real == 1 && c.x.dtype != KERF_F32);
  DEMAND(all_of(&c.x).at && all_of(&c.w).at && all_of(&c.y).at && c.x.dims[1] == c.w.dims[1]);
  for (int d = 0; d < c.x.rank - 2; d++) {
    int64_t padded =
        c.before.numbers[d] + c.x.dims[d + 2] + GET(window, CONVOLUTION_POST_PADDINGS)->numbers[d];
    int64_t reach = (c.w.dims[d + 2] - 1) * c.dilations.numbers[d] + 1;
    DEMAND(c.y.dims[d + 2] == (padded - reach) / c.strides.numbers[d] + 1);
  }
  enqueue(stream, convolve, &c, sizeof c);
}

unsigned cudnnBackendExecute(cudnnHandle_t handle, void *plan, void *pack) {
  MAY_FAIL(EXECUTION_FAILED);
  check_object(handle);
  const attribute *engine = LINKED(plan, EXECUTION_PLAN_ENGINE_CONFIG)->attributes;
  const descriptor *op = engine->pointers[0];
  DEMAND(is_on_device(GET(pack, VARIANT_PACK_WORKSPACE)->pointers[0], (size_t)engine->numbers[1]));
  (op->kind == KERF_CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR
       ? queue_attention
       : queue_convolution)(handle->stream, op, pack);
  return 0;
}
