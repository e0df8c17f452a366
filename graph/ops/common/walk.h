// Walking over the elements of tensors, for the reference loops.
#ifndef KERF_GRAPH_OPS_COMMON_WALK_H
#define KERF_GRAPH_OPS_COMMON_WALK_H

#include "base/arena.h"
#include "base/shape.h"

// Element `index` of a view is at `start` + the sum of index[d] * strides[d], in elements.
typedef struct kerf_strided {
  void *data;
  int64_t start;
  int64_t strides[KERF_MAX_RANK];
} kerf_strided;

// The tensor from the index `corner` on; from its first element if that is NULL.
kerf_strided kerf_strided_of(const kerf_tensor *tensor, const int64_t *corner);
// Copies the elements at each index of `type`'s shape.
void kerf_copy_strided(const kerf_type *type, const kerf_strided *to, const kerf_strided *from);
void kerf_copy_element(const kerf_tensor *to, int64_t to_index, const kerf_tensor *from,
                       int64_t from_index);
// These three write all of a tensor.
void kerf_copy_view(const kerf_tensor *to, const kerf_strided *from);
void kerf_copy_tensor(const kerf_tensor *to, const kerf_tensor *from);
void kerf_fill_tensor(const kerf_tensor *tensor, const void *element);

// The offsets of the indices that are 0 outside some dimensions, in row-major order over those.
typedef struct kerf_offsets {
  int64_t count;
  int64_t *at;
} kerf_offsets;
kerf_offsets kerf_offsets_along(kerf_arena *arena, const kerf_shape *shape, const kerf_list *dims);

// An element, converted to `dtype`.
static inline kerf_scalar kerf_load_as(kerf_dtype dtype, const kerf_tensor *tensor, int64_t index) {
  kerf_scalar value = kerf_load(tensor->type.dtype, tensor->data, index);
  return dtype == tensor->type.dtype ? value
                                     : kerf_scalar_convert(tensor->type.dtype, value, dtype);
}

// An element of an integer tensor. One far outside any tensor is brought nearer, though still
// outside, so that adding an index to it cannot overflow.
int64_t kerf_load_index(const kerf_tensor *tensor, int64_t index);

static inline int64_t kerf_clamp(int64_t value, int64_t low, int64_t high) {
  return kerf_max(low, kerf_min(value, high));
}

#endif
