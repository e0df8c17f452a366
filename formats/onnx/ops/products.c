// Matrix products.
#include <ctype.h>
#include <string.h>

#include "formats/onnx/site.h"

kerf_value *onnx_matmul(onnx_site *s, kerf_value *x, kerf_value *y, kerf_dtype dtype) {
  kerf_value *both[] = {x, y};
  ONNX_DEMAND(s, onnx_rank(x) > 0 && onnx_rank(y) > 0, "cannot multiply a scalar");
  int batch =
      onnx_rank(x) > 1 && onnx_rank(y) > 2 ? (int)kerf_max(onnx_rank(x), onnx_rank(y)) - 2 : 0;
  kerf_attrs attrs = {{dtype, {batch}}};
  for (int d = 0; d < batch; d++) {
    int64_t *size = &attrs.type.shape.dims[d];
    *size = 1;
    for (int i = 0; i < 2; i++)
      if (*size == 1 && batch + 2 - d <= onnx_rank(both[i]))
        *size = onnx_size(s, both[i], d - batch - 2);
  }
  for (int i = 0; i < 2 && batch; i++) {
    kerf_shape shape = attrs.type.shape;
    for (int d = -2; d < 0; d++) onnx_add_size(s, &shape, onnx_size(s, both[i], d));
    both[i] = kerf_build_broadcast(s->b, both[i], shape,
                                   kerf_list_range(shape.rank - onnx_rank(both[i]), shape.rank));
  }
  int summed[] = {onnx_rank(both[0]) - 1, (int)kerf_max(onnx_rank(both[1]) - 2, 0)};
  for (int i = 0; i < 2; i++)
    for (int d = batch; d < onnx_rank(both[i]); d++)
      if (d != summed[i]) onnx_add_size(s, &attrs.type.shape, onnx_size(s, both[i], d));
  attrs.dot.lhs_batch = attrs.dot.rhs_batch = kerf_list_range(0, batch);
  attrs.dot.lhs_contracting = KERF_LIST(summed[0]);
  attrs.dot.rhs_contracting = KERF_LIST(summed[1]);
  return kerf_build(s->b, KERF_OP_DOT, &attrs, both, 2);
}

static void matmul(onnx_site *s) {
  s->out[0] = onnx_matmul(s, s->in[0], s->in[1], s->in[0]->type.dtype);
}

static kerf_value *scaled(onnx_site *s, kerf_value *x, double factor) {
  ONNX_REFUSE_IF(s, !kerf_dtype_is_float(x->type.dtype) && factor != floor(factor),
                 "scales integers by a fraction");
  return factor == 1 ? x : kerf_build_with(s->b, KERF_OP_MULTIPLY, x, factor);
}

static void gemm(onnx_site *s) {
  onnx_find(s, "broadcast");
  ONNX_DEMAND(s, onnx_rank(s->in[0]) > 0 && onnx_rank(s->in[1]) == 2, "needs a matrix");
  kerf_list none = {0},
            left = KERF_LIST(kerf_max(onnx_rank(s->in[0]) - 1 - !!onnx_int(s, "transA", 0), 0)),
            right = KERF_LIST(!!onnx_int(s, "transB", 0));
  kerf_value *x = scaled(s, kerf_build_dot(s->b, s->in[0], s->in[1], none, none, left, right),
                         onnx_real(s, "alpha", 1));
  double beta = onnx_real(s, "beta", 1);
  s->out[0] =
      s->in[2] && beta != 0 ? kerf_nn_binary(s->b, KERF_OP_ADD, x, scaled(s, s->in[2], beta)) : x;
}

// Every row meets every group's weights, and then keeps its own. Gathering weights would cost more.
static void grouped_matmul(onnx_site *s) {
  ONNX_DEMAND(s, onnx_rank(s->in[0]) == 2 && onnx_rank(s->in[1]) == 3,
              "needs a matrix, and a stack of them");
  kerf_list none = {0};
  kerf_value *all = kerf_build_dot(s->b, s->in[0], s->in[1], none, none, KERF_LIST(1),
                                   KERF_LIST(onnx_int(s, "transB", 0) ? 2 : 1));
  if (s->in[3]) all = kerf_nn_binary(s->b, KERF_OP_ADD, all, s->in[3]);
  ONNX_DEMAND(s, onnx_rank(s->in[2]) == 2, "needs groups for each row");
  s->out[0] = kerf_nn_index_select(s->b, all, s->in[2], 1, 1);
}

// A tensor with a label for each dimension. Those of an ellipsis count down from KERF_MAX_RANK.
typedef struct labelled {
  kerf_value *x;
  kerf_list labels;
} labelled;
enum { LABELS = 128 };

static kerf_list read_labels(onnx_site *s, const char *term, int rank) {
  kerf_list labels = {0};
  int letters = 0;
  for (const char *at = term; *at; at++) letters += isalpha((unsigned char)*at) != 0;
  ONNX_DEMAND(s, letters <= rank && rank <= KERF_MAX_RANK,
              "has an equation that does not fit its inputs");
  for (const char *at = term; *at; at++) {
    for (int d = rank - letters; at == strchr(term, '.') && d > 0; d--)
      kerf_list_push(&labels, KERF_MAX_RANK - d);
    if (isalpha((unsigned char)*at)) kerf_list_push(&labels, *at & (LABELS - 1));
  }
  ONNX_DEMAND(s, labels.count == rank, "has an equation that does not fit its inputs");
  return labels;
}

// Takes diagonals, and sums over what nothing else needs or what only broadcasts.
static void prune(onnx_site *s, labelled *t, const int *uses, const int64_t *sizes) {
  for (int d = t->labels.count - 1; d >= 0; d--) {
    int64_t label = t->labels.at[d];
    int first = kerf_list_find(&t->labels, label);
    if (first == d && uses[label] > 0 && onnx_size(s, t->x, d) == sizes[label]) continue;
    if (first < d) {
      kerf_value *rows = onnx_count(s, KERF_I32, onnx_size(s, t->x, first), first, t->labels.count);
      t->x = ONNX_FORMULA(
          s, "xij",
          (t->x, rows, onnx_count(s, KERF_I32, onnx_size(s, t->x, d), d, t->labels.count)),
          "i = j ? x : 0");
    }
    t->x = kerf_build_combine(s->b, KERF_OP_ADD, t->x, KERF_LIST(d));
    memmove(t->labels.at + d, t->labels.at + d + 1,
            (size_t)(--t->labels.count - d) * sizeof *t->labels.at);
  }
}

static labelled contract(onnx_site *s, labelled x, labelled y, const int *uses) {
  kerf_list shared[2][2] = {0};  // Summed and then batch dimensions, of each side.
  kerf_shape labels = {0};
  for (int d = 0; d < x.labels.count; d++) {
    int other = kerf_list_find(&y.labels, x.labels.at[d]), stays = uses[x.labels.at[d]] > 0;
    if (other < 0) continue;
    kerf_list_push(&shared[stays][0], d);
    kerf_list_push(&shared[stays][1], other);
    if (stays) onnx_add_size(s, &labels, x.labels.at[d]);
  }
  for (int side = 0; side < 2; side++) {
    const kerf_list *own = side ? &y.labels : &x.labels;
    for (int d = 0; d < own->count; d++)
      if (kerf_list_find(side ? &x.labels : &y.labels, own->at[d]) < 0)
        onnx_add_size(s, &labels, own->at[d]);
  }
  labelled product = {
      kerf_build_dot(s->b, x.x, y.x, shared[1][0], shared[1][1], shared[0][0], shared[0][1])};
  for (int d = 0; d < labels.rank; d++) kerf_list_push(&product.labels, labels.dims[d]);
  return product;
}

static kerf_list result_labels(onnx_site *s, const char *stated, const int *uses) {
  kerf_shape implied = {0};
  int rank = 0;
  for (int label = 0; label < LABELS; label++) {
    bool is_ellipsis = label < KERF_MAX_RANK && uses[label];
    if (is_ellipsis || (uses[label] == 1 && !stated)) onnx_add_size(s, &implied, label);
    rank += is_ellipsis && stated && strchr(stated, '.');
  }
  for (const char *at = stated; at && *at; at++) rank += isalpha((unsigned char)*at) != 0;
  if (stated) return read_labels(s, stated, rank);
  kerf_list labels = {0};
  for (int d = 0; d < implied.rank; d++) kerf_list_push(&labels, implied.dims[d]);
  return labels;
}

static void einsum(onnx_site *s) {
  const onnx_attr *equation = onnx_find(s, "equation");
  ONNX_DEMAND(s, equation && equation->texts.count, "needs an equation");
  char *rest = kerf_arena_printf(s->arena, "%s", *equation->texts.at), *terms = strsep(&rest, ">");
  labelled *inputs = KERF_NEW(s->arena, labelled, s->in_count);
  int uses[LABELS] = {0};  // By the inputs that are yet to come, and by the result.
  int64_t sizes[LABELS] = {0};
  for (int i = 0; i < s->in_count; i++) {
    ONNX_DEMAND(s, terms && s->in[i], "has an equation that does not fit its inputs");
    inputs[i] = (labelled){s->in[i], read_labels(s, strsep(&terms, ","), onnx_rank(s->in[i]))};
    for (int d = 0; d < inputs[i].labels.count; d++) {
      int64_t label = inputs[i].labels.at[d], size = onnx_size(s, s->in[i], d);
      if (uses[label]++ == 0 || sizes[label] == 1) sizes[label] = size;
      ONNX_DEMAND(s, size == 1 || size == sizes[label], "gives one label two sizes");
    }
  }
  kerf_list order = result_labels(s, rest, uses);
  for (int d = 0; d < order.count; d++) uses[order.at[d]]++;
  labelled total = {0};
  for (int i = 0; i < s->in_count; i++) {
    for (int d = 0; d < inputs[i].labels.count; d++) uses[inputs[i].labels.at[d]]--;
    for (int d = 0; d < total.labels.count; d++) uses[total.labels.at[d]]++;
    prune(s, &inputs[i], uses, sizes);
    for (int d = 0; d < total.labels.count; d++) uses[total.labels.at[d]]--;
    total = i ? contract(s, total, inputs[i], uses) : inputs[i];
    prune(s, &total, uses, sizes);
  }
  for (int d = 0; d < order.count; d++) order.at[d] = kerf_list_find(&total.labels, order.at[d]);
  s->out[0] = kerf_build_transpose(s->b, total.x, order);
}

const onnx_rule kerf_onnx_products[] = {{"MatMul", matmul, 2},
                                        {"Gemm", gemm, 2, ONNX_WIDENS},
                                        {"GroupedMatMul", grouped_matmul, 3, ONNX_WIDENS},
                                        {"Einsum", einsum, 1, ONNX_WIDENS},
                                        {0}};
