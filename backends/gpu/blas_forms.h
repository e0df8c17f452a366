// Restates a legal graph's dense layers for a GPU's BLAS.
#ifndef KERF_BACKENDS_GPU_BLAS_FORMS_H
#define KERF_BACKENDS_GPU_BLAS_FORMS_H

#include "graph/graph.h"

// Layers that share their input, as attention's three projections do, become one product and one
// addition of the biases. Products of f16 or bf16 values get operands of that type, for the tensor
// cores, and the others get `lowered`, which may be f32. It runs under the caller's guard.
KERF_MUST_USE kerf_status kerf_restate_for_blas(kerf_arena *arena, kerf_arena *scratch,
                                                const kerf_graph *graph, kerf_dtype lowered,
                                                kerf_graph **out);

#endif
