#include "formats/onnx/site.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FOLDED = 1 << 16, SEQUENCE_ID = -1 };

void onnx_fail(onnx_site *s, kerf_code code, const char *format, ...) {
  char why[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(why, sizeof why, format, arguments);
  va_end(arguments);
  if (!s->b->status) s->b->status = KERF_ERROR(code, "%s", kerf_printable(s->arena, why));
  longjmp(s->escape, 1);
}

void onnx_check(onnx_site *s) {
  if (s->b->status) longjmp(s->escape, 1);
}

const onnx_attr *onnx_find(onnx_site *s, const char *name) {
  for (int i = 0; name && i < s->attrs.count; i++)
    if (strcmp(s->attrs.at[i].name, name) == 0) return s->is_read[i] = true, &s->attrs.at[i];
  return NULL;
}

static int64_t bounded(int64_t number) {
  return kerf_max(kerf_min(number, KERF_MAX_ELEMENTS), -KERF_MAX_ELEMENTS);
}

int64_t onnx_int(onnx_site *s, const char *name, int64_t otherwise) {
  const onnx_attr *a = onnx_find(s, name);
  ONNX_DEMAND(s, !a || a->integers.count == 1, "'%s' must be one integer", name);
  return a ? bounded(*a->integers.at) : otherwise;
}

double onnx_real(onnx_site *s, const char *name, double otherwise) {
  const onnx_attr *a = onnx_find(s, name);
  ONNX_DEMAND(s, !a || a->reals.count == 1, "'%s' must be one float", name);
  return a ? *a->reals.at : otherwise;
}

int onnx_choice(onnx_site *s, const char *name, const char *const *words) {
  const onnx_attr *a = onnx_find(s, name);
  if (!a || !a->texts.count) return 0;
  for (int i = 0; words[i]; i++)
    if (strcmp(words[i], *a->texts.at) == 0) return i;
  onnx_fail(s, KERF_UNSUPPORTED, "'%s' is '%s', which kerf does not support", name, *a->texts.at);
}

kerf_dtype onnx_type(onnx_site *s, const char *name, kerf_dtype otherwise) {
  int64_t element_type = onnx_int(s, name, 0);
  const char *foreign = element_type ? kerf_onnx_dtype(element_type, &otherwise) : NULL;
  ONNX_REFUSE_IF(s, foreign, "'%s' is the type %s, which kerf does not support", name, foreign);
  return otherwise;
}

const onnx_graph *onnx_body(onnx_site *s, const char *name) {
  const onnx_attr *a = onnx_find(s, name);
  ONNX_DEMAND(s, a && a->graph, "needs the graph '%s'", name);
  return a->graph;
}

static onnx_numbers new_numbers(const onnx_site *s, int64_t count) {
  return (onnx_numbers){(int)count, KERF_NEW(s->arena, int64_t, count + 1),
                        KERF_NEW(s->arena, double, count + 1)};
}

onnx_numbers onnx_fold(onnx_site *s, const kerf_value *value, kerf_fold_reach reach) {
  onnx_check(s);
  if (!value) return (onnx_numbers){-1};
  kerf_tensor tensor;
  int64_t count = kerf_shape_count(&value->type.shape);
  if (count == 0) return new_numbers(s, 0);
  s->b->status = kerf_fold(s->arena, value, MOST_FOLDED, reach, &tensor);
  onnx_check(s);
  if (!tensor.data) return (onnx_numbers){-1};
  onnx_numbers found = new_numbers(s, count);
  for (int i = 0; i < count; i++) {
    found.reals[i] = kerf_load_double(tensor.type.dtype, tensor.data, i);
    found.at[i] = bounded(kerf_scalar_convert(KERF_F64, (kerf_scalar){found.reals[i]}, KERF_I64).i);
  }
  return found;
}

onnx_numbers onnx_settle(onnx_site *s, const kerf_value *value) {
  onnx_numbers found = onnx_fold(s, value, KERF_FOLD_ARGUMENTS);
  ONNX_REFUSE_IF(s, value && found.count < 0, "has a size that depends on data");
  return found;
}

onnx_numbers onnx_list(onnx_site *s, const char *name, const kerf_value *input) {
  const onnx_attr *a = onnx_find(s, name);
  if (!a) return onnx_settle(s, input);
  onnx_numbers found = new_numbers(s, kerf_max(a->integers.count, a->reals.count));
  for (int i = 0; i < a->integers.count; i++)
    found.reals[i] = (double)(found.at[i] = bounded(a->integers.at[i]));
  for (int i = 0; i < a->reals.count; i++) found.reals[i] = a->reals.at[i];
  return found;
}

int64_t onnx_scalar(onnx_site *s, const char *name, const kerf_value *input, int64_t otherwise) {
  onnx_numbers found = onnx_list(s, name, input);
  ONNX_DEMAND(s, found.count < 0 || found.count == 1, "needs one number, not %d", found.count);
  return found.count < 0 ? otherwise : *found.at;
}

int onnx_axis(onnx_site *s, int64_t axis, int rank) {
  ONNX_DEMAND(s, axis >= -rank && axis < rank, "needs the axis %" PRId64 " of a tensor of rank %d",
              axis, rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

int64_t onnx_size(onnx_site *s, const kerf_value *x, int64_t axis) {
  return x->type.shape.dims[onnx_axis(s, axis, onnx_rank(x))];
}

kerf_list onnx_axes(onnx_site *s, onnx_numbers axes, int rank) {
  ONNX_REFUSE_IF(s, rank > KERF_MAX_RANK, "a rank is past the limit of %d", KERF_MAX_RANK);
  kerf_list list = kerf_list_range(0, axes.count < 0 ? rank : 0);
  for (int i = 0; i < axes.count; i++) {
    int axis = onnx_axis(s, axes.at[i], rank);
    ONNX_DEMAND(s, kerf_list_find(&list, axis) < 0, "names the axis %d twice", axis);
    kerf_list_push(&list, axis);
  }
  return list;
}

void onnx_add_size(onnx_site *s, kerf_shape *shape, int64_t size) {
  ONNX_REFUSE_IF(s, shape->rank == KERF_MAX_RANK, "a rank is past the limit of %d", KERF_MAX_RANK);
  shape->dims[shape->rank++] = size;
}

kerf_shape onnx_shape(onnx_site *s, onnx_numbers sizes) {
  kerf_shape shape = {0};
  for (int d = 0; d < sizes.count; d++) onnx_add_size(s, &shape, sizes.at[d]);
  return shape;
}

kerf_value *onnx_reshape(onnx_site *s, kerf_value *x, kerf_shape shape) {
  double others = 1;
  int open = -1;
  for (int d = 0; d < shape.rank; d++) {
    if (shape.dims[d] == -1 && open < 0)
      open = d;
    else
      others *= (double)shape.dims[d];
  }
  if (open >= 0)
    shape.dims[open] =
        others > 0 ? (int64_t)((double)kerf_shape_count(&x->type.shape) / others) : 0;
  x = kerf_build_reshape(s->b, x, shape);
  onnx_check(s);
  return x;
}

static kerf_shape line(onnx_site *s, int64_t size, int axis, int rank) {
  kerf_shape shape = {0};
  axis = onnx_axis(s, axis, rank);
  for (int d = 0; d < rank; d++) onnx_add_size(s, &shape, d == axis ? size : 1);
  return shape;
}

kerf_value *onnx_along(onnx_site *s, kerf_value *vector, int axis, int rank) {
  int64_t count = kerf_shape_count(&vector->type.shape);
  if (count == 1) return onnx_reshape(s, vector, (kerf_shape){0});
  kerf_shape shape = line(s, count, axis, rank);
  return kerf_build_broadcast(s->b, onnx_reshape(s, vector, KERF_SHAPE(count)), shape,
                              KERF_LIST(onnx_axis(s, axis, rank)));
}

kerf_value *onnx_keep_dims(onnx_site *s, kerf_value *reduced, kerf_list dims,
                           const kerf_value *like) {
  kerf_shape shape = like->type.shape;
  for (int i = 0; i < dims.count; i++) shape.dims[dims.at[i]] = 1;
  return onnx_reshape(s, reduced, shape);
}

kerf_value *onnx_count(onnx_site *s, kerf_dtype dtype, int64_t size, int axis, int rank) {
  return kerf_build_iota(s->b, &(kerf_type){dtype, line(s, size, axis, rank)},
                         onnx_axis(s, axis, rank));
}

kerf_value *onnx_constant(onnx_site *s, kerf_dtype dtype, kerf_shape shape, const double *values) {
  kerf_tensor tensor = {{dtype, shape}};
  tensor.data = kerf_arena_alloc(s->arena, kerf_type_bytes(&tensor.type) + 1, 1);
  for (int64_t i = 0; i < kerf_shape_count(&shape); i++)
    kerf_store_double(dtype, tensor.data, i, values[i]);
  return kerf_build_constant(s->b, &tensor);
}

typedef struct sequence {
  kerf_value header;
  kerf_values items;
} sequence;

kerf_value *onnx_sequence(onnx_site *s, kerf_values items) {
  return kerf_arena_copy(s->arena, &(sequence){{.id = SEQUENCE_ID}, items}, sizeof(sequence));
}

const kerf_values *onnx_items(const kerf_value *value) {
  return value && value->id == SEQUENCE_ID ? &((const sequence *)value)->items : NULL;
}
