// Raising layer ops from plain ones, and decomposing those that a back end does not keep.
#ifndef KERF_COMPILER_RAISE_RAISE_H
#define KERF_COMPILER_RAISE_RAISE_H

#include "compiler/backend.h"

// Both run under the caller's guard, build in `arena`, and leave `*graph` if nothing changes.
//
// Replaces each spelling of attention, softmax and normalization with its op, unless something else
// uses the values inside it, as a training step's backward pass does.
KERF_MUST_USE kerf_status kerf_raise_layers(kerf_arena *arena, const kerf_graph **graph);
KERF_MUST_USE kerf_status kerf_decompose_layers(const kerf_target *target, kerf_arena *arena,
                                                const kerf_graph **graph);

#endif
