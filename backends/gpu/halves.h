// Keeps a graph's activations in 16 bits between its products.
#ifndef KERF_BACKENDS_GPU_HALVES_H
#define KERF_BACKENDS_GPU_HALVES_H

#include "graph/graph.h"

// For a graph whose dense layers have operands of `half` already, and that does not train. A layer
// becomes the op dense, attention takes and gives `half`, and with `has_library` so do the
// convolutions that one can do. The ops between them still compute in f32. A result stays in f32
// if no later product reads it, or if ranks are about to add it up.
//
// It runs under the caller's guard, and replaces `*graph`.
KERF_MUST_USE kerf_status kerf_store_halves(kerf_arena *arena, kerf_dtype half, bool has_library,
                                            kerf_graph **graph);

#endif
