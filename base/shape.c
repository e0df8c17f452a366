#include "base/shape.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"

int kerf_list_find(const kerf_list *list, int64_t value) {
  for (int i = 0; i < list->count; i++)
    if (list->at[i] == value) return i;
  return -1;
}

void kerf_list_push(kerf_list *list, int64_t value) {
  assert(list->count < KERF_MAX_RANK);
  list->at[list->count++] = value;
}

kerf_list kerf_list_range(int64_t first, int64_t end) {
  kerf_list list = {0};
  for (int64_t i = first; i < end; i++) kerf_list_push(&list, i);
  return list;
}

kerf_list kerf_list_others(int rank, kerf_list dims) {
  kerf_list others = {0};
  for (int d = 0; d < rank; d++)
    if (kerf_list_find(&dims, d) < 0) kerf_list_push(&others, d);
  return others;
}

bool kerf_list_equal(const kerf_list *a, const kerf_list *b) {
  return a->count == b->count && memcmp(a->at, b->at, (size_t)a->count * sizeof *a->at) == 0;
}

kerf_status kerf_shape_verify(const kerf_shape *shape, kerf_loc loc) {
  if (shape->rank < 0) return KERF_ERROR_AT(loc, KERF_INVALID, "the tensor's rank is not known");
  if (shape->rank > KERF_MAX_RANK)
    return KERF_ERROR_AT(loc, KERF_UNSUPPORTED, "rank %d is past the limit of %d", shape->rank,
                         KERF_MAX_RANK);
  int64_t product = 1;  // Leaves out zeros, so that the strides of an empty tensor fit too.
  for (int d = 0; d < shape->rank; d++) {
    int64_t size = shape->dims[d];
    if (size < 0)
      return KERF_ERROR_AT(loc, KERF_INVALID, "dimension %d has the negative size %" PRId64, d,
                           size);
    if (size > KERF_MAX_ELEMENTS / product)
      return KERF_ERROR_AT(loc, KERF_UNSUPPORTED,
                           "the tensor is past the limit of %" PRId64 " elements",
                           KERF_MAX_ELEMENTS);
    product *= kerf_max(size, 1);
  }
  return NULL;
}

int64_t kerf_shape_count(const kerf_shape *shape) {
  int64_t count = 1;
  for (int d = 0; d < shape->rank; d++) count *= shape->dims[d];
  return count;
}

size_t kerf_type_bytes(const kerf_type *type) {
  return (size_t)kerf_shape_count(&type->shape) * kerf_dtype_size(type->dtype);
}

void kerf_shape_strides(const kerf_shape *shape, int64_t *strides) {
  int64_t stride = 1;
  for (int d = shape->rank - 1; d >= 0; d--) {
    strides[d] = stride;
    stride *= shape->dims[d];
  }
}

int64_t kerf_shape_offset(const kerf_shape *shape, const int64_t *index) {
  int64_t offset = 0;
  for (int d = 0; d < shape->rank; d++) offset = offset * shape->dims[d] + index[d];
  return offset;
}

bool kerf_shape_next(const kerf_shape *shape, int64_t *index) {
  for (int d = shape->rank - 1; d >= 0; d--) {
    if (++index[d] < shape->dims[d]) return true;
    index[d] = 0;
  }
  return false;
}

bool kerf_shape_equal(const kerf_shape *a, const kerf_shape *b) {
  if (a->rank != b->rank) return false;
  for (int d = 0; d < a->rank; d++)
    if (a->dims[d] != b->dims[d]) return false;
  return true;
}

bool kerf_type_equal(const kerf_type *a, const kerf_type *b) {
  return a->dtype == b->dtype && kerf_shape_equal(&a->shape, &b->shape);
}

bool kerf_shape_is_static(const kerf_shape *shape) {
  for (int d = 0; d < shape->rank; d++)
    if (shape->dims[d] == KERF_DYNAMIC) return false;
  return shape->rank != KERF_DYNAMIC;
}

bool kerf_shape_admits(const kerf_shape *declared, const kerf_shape *actual) {
  if (declared->rank == KERF_DYNAMIC) return true;
  if (declared->rank != actual->rank) return false;
  for (int d = 0; d < declared->rank; d++)
    if (declared->dims[d] != KERF_DYNAMIC && declared->dims[d] != actual->dims[d]) return false;
  return true;
}

const char *kerf_type_format(const kerf_type *type, char *buffer) {
  char *at = buffer, *end = buffer + KERF_TYPE_TEXT_SIZE;
  if (type->shape.rank == KERF_DYNAMIC) at = stpcpy(at, "*x");
  for (int d = 0; d < type->shape.rank; d++) {
    if (type->shape.dims[d] == KERF_DYNAMIC)
      at = stpcpy(at, "?x");
    else
      at += snprintf(at, (size_t)(end - at), "%" PRId64 "x", type->shape.dims[d]);
  }
  snprintf(at, (size_t)(end - at), "%s", kerf_dtype_name(type->dtype));
  return buffer;
}

kerf_box kerf_box_overlap(const kerf_box *frame, const kerf_box *other) {
  kerf_box box = {.shape.rank = frame->shape.rank};
  for (int d = 0; d < box.shape.rank; d++) {
    int64_t start = kerf_max(frame->start[d], other->start[d]);
    int64_t end =
        kerf_min(frame->start[d] + frame->shape.dims[d], other->start[d] + other->shape.dims[d]);
    box.start[d] = end > start ? start - frame->start[d] : 0;
    box.shape.dims[d] = kerf_max(end - start, 0);
  }
  return box;
}
