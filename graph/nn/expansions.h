// Ops with regions, stated in plain ops on whole tensors.
#ifndef KERF_GRAPH_NN_EXPANSIONS_H
#define KERF_GRAPH_NN_EXPANSIONS_H

#include "graph/nn/folds.h"

// Builds the op's results from `x`, its operands in the new graph. Returns false if the op is not
// of a kind that it can restate, and then the op stays.
typedef bool kerf_expansion(kerf_builder *b, const kerf_op *op, kerf_value *const *x,
                            kerf_value **out);

// The second is for pool and reduce_window.
kerf_expansion kerf_expand_reduce, kerf_expand_window, kerf_expand_map;

// Whether `value` counts along `dim`, up from any start.
static inline bool kerf_counts_along(const kerf_value *value, int64_t dim) {
  const kerf_op *op = value->op;
  if (op && op->code == KERF_OP_BROADCAST) {
    int from = kerf_list_find(&op->attrs->dims, dim);
    return from >= 0 && op->operands[0]->type.shape.dims[from] == value->type.shape.dims[dim] &&
           kerf_counts_along(op->operands[0], from);
  }
  return op && op->code == KERF_OP_IOTA && op->attrs->iota.dim == dim &&
         kerf_dtype_is_integer(value->type.dtype) && kerf_dtype_size(value->type.dtype) >= 4 &&
         op->attrs->iota.start >= 0 &&
         op->attrs->iota.start + value->type.shape.dims[dim] <= INT32_MAX;
}

#endif
