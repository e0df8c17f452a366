// Recognizes causal masks and sliding windows, however they are computed.
//
// It first proves that an element of the mask depends only on j - i, the distance from its query to
// its key. Then it evaluates the mask on each such diagonal, and looks for one run that is kept.
#include <math.h>
#include <string.h>

#include "compiler/raise/patterns.h"
#include "graph/ops/common/elementwise.h"
#include "graph/passes/analysis.h"

enum { MOST_VISITS = 96 };  // A mask takes a few dozen ops at most.

// A value that is per_query * i + per_key * j + a constant. One that is any function of j - i
// counts as `is_curved`, with two slopes of 0.
typedef struct form {
  bool is_known, is_curved;
  double per_query, per_key;
} form;

static bool is_diagonal(form f) { return f.is_known && f.per_query == -f.per_key; }

static bool is_wide_and_signed(kerf_dtype dtype) {
  return kerf_dtype_size(dtype) >= 4 && kerf_dtypes[dtype].kind != KERF_KIND_UNSIGNED;
}

static form form_of_constant(kerf_labelled x, const kerf_plane *plane) {
  const kerf_type *type = &x.value->type;
  const char *data = x.value->op->attrs->constant.data;
  int query = kerf_list_find(&x.labels, plane->query), key = kerf_list_find(&x.labels, plane->key);
  int64_t count = kerf_shape_count(&type->shape), size = (int64_t)kerf_dtype_size(type->dtype);
  if (query >= 0 && key >= 0) {
    int64_t columns = type->shape.dims[kerf_max(query, key)];
    int64_t rows = type->shape.dims[kerf_min(query, key)];
    bool repeats = count == rows * columns;
    for (int64_t i = 1; repeats && i < rows; i++)
      repeats = !memcmp(data + (i * columns + 1) * size, data + (i - 1) * columns * size,
                        (size_t)((columns - 1) * size));
    return (form){repeats, true};
  }
  int dim = (int)kerf_max(query, key);
  bool counts = dim >= 0 && count == type->shape.dims[dim];
  for (int64_t i = 1; counts && i < count; i++)
    counts = kerf_load_double(type->dtype, data, i) ==
             kerf_load_double(type->dtype, data, 0) + (double)i;
  return (form){counts, false, query >= 0, key >= 0};
}

static form form_of(kerf_labelled x, const kerf_plane *plane, int *visits);

static form form_of_elementwise(kerf_labelled x, const kerf_plane *plane, int *visits) {
  const kerf_op *op = x.value->op;
  form in[KERF_MAX_ELEMENTWISE_OPERANDS] = {{true}, {true}, {true}};
  bool are_diagonal = true, are_straight = true;
  for (int i = 0; i < op->operand_count && i < KERF_MAX_ELEMENTWISE_OPERANDS; i++) {
    in[i] = form_of(kerf_labelled_operand(x, i), plane, visits);
    are_diagonal &= is_diagonal(in[i]);
    are_straight &= in[i].is_known && !in[i].is_curved;
  }
  double sign = op->code == KERF_OP_ADD ? 1 : -1;
  form sum = {true, false, in[0].per_query + sign * in[1].per_query,
              in[0].per_key + sign * in[1].per_key};
  if (are_straight && op->code == KERF_OP_COMPARE) return (form){is_diagonal(sum), true};
  bool adds =
      op->code == KERF_OP_ADD || op->code == KERF_OP_SUBTRACT || op->code == KERF_OP_CONVERT;
  if (are_straight && adds && is_wide_and_signed(x.value->type.dtype)) return sum;
  return (form){are_diagonal, true};
}

static form form_of(kerf_labelled x, const kerf_plane *plane, int *visits) {
  x = kerf_peel(x, false);
  const kerf_op *op = x.value->op;
  if (!op || ++*visits > MOST_VISITS) return (form){false};
  if (kerf_splat_data(x.value)) return (form){true};
  if (op->code == KERF_OP_CONSTANT) return form_of_constant(x, plane);
  if (op->code == KERF_OP_IOTA) {
    int64_t label = x.labels.at[op->attrs->iota.dim];
    bool is_query = label == plane->query, is_key = label == plane->key;
    bool is_exact = kerf_dtype_size(x.value->type.dtype) >= 4;
    return (form){is_exact && (is_query || is_key || label == KERF_NO_LABEL), false, is_query,
                  is_key};
  }
  for (int d = 0; op->code == KERF_OP_SLICE && d < x.labels.count; d++)
    if (op->attrs->slice.strides.at[d] != 1) return (form){false};
  if (op->code == KERF_OP_SLICE) return form_of(kerf_labelled_operand(x, 0), plane, visits);
  return kerf_op_is(op, KERF_ELEMENTWISE) ? form_of_elementwise(x, plane, visits) : (form){false};
}

// The element at `offset`, in row-major order, of a value that has a form.
static kerf_scalar element_at(const kerf_value *value, int64_t offset) {
  const kerf_op *op = value->op;
  kerf_dtype dtype = value->type.dtype;
  if (op->code == KERF_OP_CONSTANT)
    return kerf_load(dtype, op->attrs->constant.data, op->attrs->constant.splat ? 0 : offset);
  if (op->code == KERF_OP_RESHAPE) return element_at(op->operands[0], offset);
  if (kerf_op_is(op, KERF_ELEMENTWISE)) {
    kerf_scalar in[KERF_MAX_ELEMENTWISE_OPERANDS] = {0};
    for (int i = 0; i < op->operand_count; i++) in[i] = element_at(op->operands[i], offset);
    return kerf_scalar_round(dtype, kerf_apply_element(kerf_op_def_of(op->code), op->attrs,
                                                       op->operands[0]->type.dtype, in));
  }
  int64_t index[KERF_MAX_RANK] = {0}, from[KERF_MAX_RANK] = {0};
  for (int d = value->type.shape.rank - 1; d >= 0; offset /= value->type.shape.dims[d--])
    index[d] = offset % value->type.shape.dims[d];
  if (op->code == KERF_OP_IOTA) {
    kerf_scalar position = {.i = op->attrs->iota.start + index[op->attrs->iota.dim]};
    return kerf_scalar_round(dtype, kerf_scalar_convert(KERF_I64, position, dtype));
  }
  const kerf_shape *shape = &op->operands[0]->type.shape;
  for (int d = 0; d < shape->rank; d++) {
    if (op->code == KERF_OP_SLICE)
      from[d] = op->attrs->slice.start.at[d] + index[d];
    else if (op->code == KERF_OP_TRANSPOSE)
      from[op->attrs->dims.at[d]] = index[d];
    else if (shape->dims[d] > 1)
      from[d] = index[op->attrs->dims.at[d]];
  }
  return element_at(op->operands[0], kerf_shape_offset(shape, from));
}

static double mask_at(kerf_labelled mask, const kerf_plane *plane, int64_t i, int64_t j) {
  int64_t index[KERF_MAX_RANK] = {0};
  for (int d = 0; d < mask.labels.count; d++)
    index[d] = mask.labels.at[d] == plane->query ? i : mask.labels.at[d] == plane->key ? j : 0;
  kerf_scalar element = element_at(mask.value, kerf_shape_offset(&mask.value->type.shape, index));
  return kerf_scalar_convert(mask.value->type.dtype, element, KERF_F64).f;
}

// Both ends of each diagonal are evaluated, since integers that overflow are not straight.
static bool measure(kerf_labelled mask, const kerf_plane *plane, double inside, kerf_band *band) {
  *band = (kerf_band){KERF_NO_LIMIT, -KERF_NO_LIMIT, NAN};
  for (int64_t gap = 1 - plane->m; gap < plane->n; gap++) {
    int64_t first = kerf_max(-gap, 0), last = kerf_min(plane->m, plane->n - gap) - 1;
    double value = mask_at(mask, plane, first, first + gap);
    if (value != mask_at(mask, plane, last, last + gap)) return false;
    if (value != inside) {
      if (!isnan(band->outside) && value != band->outside) return false;
      band->outside = value;
      continue;
    }
    if (band->low != KERF_NO_LIMIT && band->high != gap - 1) return false;
    band->low = kerf_min(band->low, gap);
    band->high = gap;
  }
  if (band->low > band->high) return false;
  if (band->low == 1 - plane->m) band->low = -KERF_NO_LIMIT;
  if (band->high == plane->n - 1) band->high = KERF_NO_LIMIT;
  return true;
}

// A model's layers share their mask, which is measured once.
typedef struct measured {
  kerf_band band;
  int query, key;  // Dimensions.
  double inside;
} measured;

const kerf_band *kerf_find_band(kerf_rewriter *r, kerf_labelled mask, const kerf_plane *plane,
                                double inside) {
  mask = kerf_peel(mask, false);
  measured found = {.query = kerf_list_find(&mask.labels, plane->query),
                    .key = kerf_list_find(&mask.labels, plane->key),
                    .inside = inside};
  if (found.query < 0 || found.key < 0) return NULL;
  kerf_band **known = &((kerf_raiser *)r->context)->bands[mask.value->id];
  const measured *old = (const measured *)*known;
  if (old && old->query == found.query && old->key == found.key && old->inside == inside)
    return *known;
  if (!is_diagonal(form_of(mask, plane, &(int){0})) || !measure(mask, plane, inside, &found.band))
    return NULL;
  return *known = kerf_arena_copy(r->scratch, &found, sizeof found);
}
