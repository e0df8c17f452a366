// Raising layer ops from plain ones.
#ifndef KERF_COMPILER_RAISE_RAISE_H
#define KERF_COMPILER_RAISE_RAISE_H

#include "graph/graph.h"

// Replaces each spelling of attention, softmax and normalization with its op, unless something else
// uses the values inside it, as a training step's backward pass does. It runs under the caller's
// guard, builds in `arena`, and leaves `*graph` if nothing changes.
KERF_MUST_USE kerf_status kerf_raise_layers(kerf_arena *arena, const kerf_graph **graph);

#endif
