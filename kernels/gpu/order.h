// Sorting rows of u64 keys, stably and in ascending order.
#ifndef KERF_KERNELS_GPU_ORDER_H
#define KERF_KERNELS_GPU_ORDER_H

#include "kernels/gpu/printer.h"

// Only the first `kept` of each row are wanted. The arrays are rows x columns, in the scratch.
typedef struct kerf_gpu_ordering {
  int64_t rows, columns, kept;
  const char *keys, *indices[2];
} kerf_gpu_ordering;

// It comes before the printer's first kernel ends. A kernel of the caller's then fills the keys.
kerf_gpu_ordering kerf_gpu_new_ordering(kerf_gpu_printer *p, int64_t rows, int64_t columns,
                                        int64_t kept);
// Prints the kernels that sort, and returns the array whose rows start with their sorted columns.
const char *kerf_gpu_print_ordering(kerf_gpu_printer *p, const kerf_gpu_ordering *ordering);

#endif
