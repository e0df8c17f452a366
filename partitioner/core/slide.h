// How a run of a result depends on a run of an operand, for windows, pads and slices.
#ifndef KERF_PARTITIONER_CORE_SLIDE_H
#define KERF_PARTITIONER_CORE_SLIDE_H

#include "graph/graph.h"

// Position i of a window covers `reach` places from `i * stride - low` on, in an input whose
// elements lie `spacing` apart.
typedef struct kerf_slide {
  int64_t stride, reach, low, spacing;
} kerf_slide;

static inline bool kerf_is_convolution(const kerf_op *op) {
  return op->code == KERF_OP_CONVOLUTION;
}

// NULL for an op without one. A convolution's starts at the input's second dimension.
static inline kerf_window *kerf_window_of(kerf_opcode code, kerf_attrs *attrs) {
  if (code == KERF_OP_CONVOLUTION) return &attrs->convolution.window;
  if (code == KERF_OP_POOL) return &attrs->pool.window;
  return code == KERF_OP_REDUCE_WINDOW ? &attrs->window : NULL;
}

// The gradient of a filter is a convolution whose window is larger than its result. There the
// window's taps are dealt out instead of its positions, and leave partial sums.
static inline bool kerf_splits_taps(const kerf_op *op, int dim) {
  return kerf_is_convolution(op) &&
         op->operands[1]->type.shape.dims[dim - 1] > op->results[0]->type.shape.dims[dim] &&
         2 * op->operands[1]->type.shape.dims[dim - 1] *
                 op->attrs->convolution.window.dilations.at[dim - 1] >
             op->operands[0]->type.shape.dims[dim];
}

static inline kerf_slide kerf_slide_of(const kerf_op *op, int dim) {
  kerf_attrs attrs = *op->attrs;
  if (op->code == KERF_OP_SLICE)
    return (kerf_slide){attrs.slice.strides.at[dim], 1, -attrs.slice.start.at[dim], 1};
  if (op->code == KERF_OP_PAD)
    return (kerf_slide){1, 1, attrs.pad.low.at[dim], attrs.pad.interior.at[dim] + 1};
  const kerf_window *window = kerf_window_of(op->code, &attrs);
  int d = dim - kerf_is_convolution(op);
  int64_t taps = kerf_is_convolution(op) ? op->operands[1]->type.shape.dims[d] : window->size.at[d];
  int64_t positions = op->results[0]->type.shape.dims[dim];
  int64_t stride = window->strides.at[d], dilation = window->dilations.at[d];
  int64_t low = window->low.at[d], spacing = window->input_dilations.at[d];
  if (kerf_splits_taps(op, dim))
    return (kerf_slide){dilation, (positions - 1) * stride + 1, low, spacing};
  return (kerf_slide){stride, (taps - 1) * dilation + 1, low, spacing};
}

// How many leading operands have the halos.
static inline int kerf_halo_operand_count(const kerf_op *op) {
  return op->code == KERF_OP_CONCATENATE ? op->operand_count : op->result_count;
}

#endif
