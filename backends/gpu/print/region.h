// The regions of ops, which work on scalars, as text.
#ifndef KERF_BACKENDS_GPU_PRINT_REGION_H
#define KERF_BACKENDS_GPU_PRINT_REGION_H

#include "graph/graph.h"
#include "kernels/gpu/element.h"

// Whether every value in the region is one element, and every op has a form.
bool kerf_gpu_can_print_region(const kerf_block *region);
// Statements that run the region on `args`, and then assign to each of `results`.
const char *kerf_gpu_print_region(kerf_gpu_printer *p, const kerf_block *region,
                                  const char *const *args, const char *const *results);

#endif
