#include "graph/ops/common/walk.h"

#include <string.h>

#include "base/limits.h"

kerf_strided kerf_strided_of(const kerf_tensor *tensor, const int64_t *corner) {
  kerf_strided view = {.data = tensor->data};
  kerf_shape_strides(&tensor->type.shape, view.strides);
  if (corner) view.start = kerf_shape_offset(&tensor->type.shape, corner);
  return view;
}

static char *address_of(const kerf_strided *view, const int64_t *index, int rank, int64_t size) {
  int64_t offset = view->start;
  for (int d = 0; d < rank; d++) offset += index[d] * view->strides[d];
  return (char *)view->data + offset * size;
}

void kerf_copy_strided(const kerf_type *type, const kerf_strided *to, const kerf_strided *from) {
  if (kerf_shape_count(&type->shape) == 0) return;
  int64_t size = kerf_dtypes[type->dtype].size;
  kerf_shape rows = type->shape;
  int64_t length = 1, to_step = size, from_step = size;
  if (rows.rank > 0) {
    rows.rank--;
    length = rows.dims[rows.rank];
    to_step *= to->strides[rows.rank];
    from_step *= from->strides[rows.rank];
  }
  int64_t index[KERF_MAX_RANK] = {0};
  do {
    char *target = address_of(to, index, rows.rank, size);
    const char *source = address_of(from, index, rows.rank, size);
    if (to_step == size && from_step == size) {
      memcpy(target, source, (size_t)(length * size));
    } else {
      for (int64_t i = 0; i < length; i++)
        memcpy(target + i * to_step, source + i * from_step, (size_t)size);
    }
  } while (kerf_shape_next(&rows, index));
}

void kerf_copy_element(const kerf_tensor *to, int64_t to_index, const kerf_tensor *from,
                       int64_t from_index) {
  int64_t size = kerf_dtypes[to->type.dtype].size;
  memcpy((char *)to->data + to_index * size, (const char *)from->data + from_index * size,
         (size_t)size);
}

void kerf_copy_view(const kerf_tensor *to, const kerf_strided *from) {
  kerf_strided dense = kerf_strided_of(to, NULL);
  kerf_copy_strided(&to->type, &dense, from);
}

void kerf_copy_tensor(const kerf_tensor *to, const kerf_tensor *from) {
  size_t bytes = kerf_type_bytes(&to->type);
  if (bytes > 0 && to->data != from->data) memcpy(to->data, from->data, bytes);
}

void kerf_fill_tensor(const kerf_tensor *tensor, const void *element) {
  kerf_copy_view(tensor, &(kerf_strided){.data = (void *)element});
}

kerf_offsets kerf_offsets_along(kerf_arena *arena, const kerf_shape *shape, const kerf_list *dims) {
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(shape, strides);
  kerf_offsets offsets = {.count = 1};
  for (int i = 0; i < dims->count; i++) offsets.count *= shape->dims[dims->at[i]];
  offsets.at = KERF_NEW(arena, int64_t, offsets.count);
  if (offsets.count == 0) return offsets;
  // Each more major dimension repeats what the table holds so far.
  int64_t filled = 1;
  for (int i = dims->count - 1; i >= 0; i--) {
    int64_t end = filled * shape->dims[dims->at[i]];
    for (int64_t n = filled; n < end; n++)
      offsets.at[n] = offsets.at[n - filled] + strides[dims->at[i]];
    filled = end;
  }
  return offsets;
}

int64_t kerf_load_index(const kerf_tensor *tensor, int64_t index) {
  const int64_t far = 2 * KERF_MAX_ELEMENTS;
  kerf_scalar value = kerf_load(tensor->type.dtype, tensor->data, index);
  if (kerf_dtypes[tensor->type.dtype].kind == KERF_KIND_SIGNED)
    return kerf_clamp(value.i, -far, far);
  return value.u > (uint64_t)far ? far : (int64_t)value.u;
}
