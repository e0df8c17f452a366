// Rewrites a device's graph into the forms that the CPU kernels take.
#ifndef KERF_COMPILER_REWRITE_LEGALIZE_H
#define KERF_COMPILER_REWRITE_LEGALIZE_H

#include "graph/graph.h"

// Contractions, reductions and gradients' scatters of 16-bit floats are widened to f32. A dot of
// floats or of i8 becomes a plain matmul between transposes and reshapes, which are mostly views.
// Convolutions take the forms of convolution_forms.h. A reduction becomes one of the last
// dimensions, poolings, or reductions of neighbouring dimensions.
KERF_MUST_USE kerf_status kerf_legalize(kerf_arena *arena, kerf_arena *scratch,
                                        const kerf_graph *graph, kerf_graph **out);

// Whether the op is a product of i8 whose result fits i32.
bool kerf_multiplies_bytes(const kerf_op *op);

// Whether the dot is batch x m x k by batch x k x n.
bool kerf_is_plain_matmul(const kerf_op *dot);

#endif
