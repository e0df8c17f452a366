// Views. Reshapes, transposes, broadcasts, slices and reversals move no data: each value is read
// through strides from a base, the value that some kernel really writes, densely.
#ifndef KERF_COMPILER_SELECT_VIEW_H
#define KERF_COMPILER_SELECT_VIEW_H

#include "graph/graph.h"

// In elements. A splat constant is its own base, of one element, with strides of 0.
typedef struct kerf_view {
  const kerf_value *base;
  int64_t offset;
  int64_t strides[KERF_MAX_RANK];
} kerf_view;

// Returns each value's view, by id. A reshape that no strides can express is its own base.
// A reshape to the same shape asks for a dense value, and is a view only of one.
kerf_view *kerf_find_views(kerf_arena *arena, const kerf_graph *graph);

// A walk over a tensor in row-major order, in as few loops as can be, the innermost first.
typedef struct kerf_walk_order {
  int count;
  struct {
    int64_t size, stride;
  } loops[KERF_MAX_RANK + 1];
} kerf_walk_order;

kerf_walk_order kerf_order_of(const kerf_shape *shape, const int64_t *strides);
kerf_walk_order kerf_dense_order(int64_t elements);
// Adds an innermost loop that visits each element `times` over.
kerf_walk_order kerf_order_repeated(kerf_walk_order order, int64_t times);
bool kerf_order_equal(const kerf_walk_order *a, const kerf_walk_order *b);
bool kerf_order_is_dense(const kerf_walk_order *order);
// How far apart in memory two elements are that lie `step` apart in the walk. The step starts one
// of the loops, or divides it.
int64_t kerf_order_stride(const kerf_walk_order *order, int64_t step);

#endif
