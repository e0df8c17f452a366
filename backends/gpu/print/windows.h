// An op's window, as the kernels describe one.
#ifndef KERF_BACKENDS_GPU_PRINT_WINDOWS_H
#define KERF_BACKENDS_GPU_PRINT_WINDOWS_H

#include "graph/opcode.h"
#include "kernels/gpu/window.h"

// Adds item `item` of the lists of `from` as the next dimension.
static inline void kerf_gpu_add_sliding_dim(kerf_gpu_window *to, const kerf_window *from, int item,
                                            int64_t input, int64_t output) {
  int d = to->input.rank;
  kerf_gpu_add_plain_dim(to, input);
  to->output.dims[d] = output;
  to->size.dims[d] = from->size.at[item];
  to->strides[d] = from->strides.at[item];
  to->padding[d] = from->low.at[item];
  to->dilations[d] = from->dilations.at[item];
  to->input_dilations[d] = from->input_dilations.at[item];
}

#endif
