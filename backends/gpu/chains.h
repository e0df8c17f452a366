// Fuses, for a GPU, the elementwise ops that no vector program has: those on 64-bit types, the
// rarer functions, and much of the arithmetic of narrow integers.
#ifndef KERF_BACKENDS_GPU_CHAINS_H
#define KERF_BACKENDS_GPU_CHAINS_H

#include "graph/graph.h"

// Each chain of them that has one result becomes a `map`, with its uniform constants inside. It
// runs under the caller's guard.
KERF_MUST_USE kerf_status kerf_join_chains(kerf_arena *arena, kerf_arena *scratch,
                                           const kerf_graph *graph, kerf_graph **out);

#endif
