// The passes between raising and legalizing. Each runs under the caller's guard, builds in `arena`,
// and leaves `*graph` if nothing changes.
#ifndef KERF_COMPILER_REWRITE_PASSES_H
#define KERF_COMPILER_REWRITE_PASSES_H

#include "compiler/backend.h"

// Writes out the trips of short loops of elementwise work, such as the rounds of a random
// generator, so that they fuse.
KERF_MUST_USE kerf_status kerf_unroll_short_loops(kerf_arena *arena, const kerf_graph **graph);

// Restates the ops that the back end does not keep: layer ops by their decompositions, and others
// as expansions.h says.
KERF_MUST_USE kerf_status kerf_expand(const kerf_target *target, kerf_arena *arena,
                                      const kerf_graph **graph);

// Computes only the part of each value that is used. A classifier that reads the first token so
// makes its last layer compute one row.
KERF_MUST_USE kerf_status kerf_compute_used_parts(kerf_arena *arena, const kerf_graph **graph);

// Makes a training step keep less of its forward pass. With `saves_memory` it keeps far less, and
// computes most of that pass twice. It comes after legalizing, since simplifying would undo it.
KERF_MUST_USE kerf_status kerf_recompute_activations(kerf_arena *arena, bool saves_memory,
                                                     kerf_graph **graph);

#endif
