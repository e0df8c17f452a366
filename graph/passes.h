// Passes that know no devices. Each builds a new graph in `arena`, under the caller's guard, with
// the same arguments and results. Annotations on arguments and variables carry over.
#ifndef KERF_GRAPH_PASSES_H
#define KERF_GRAPH_PASSES_H

#include "graph/graph.h"

// Drops dead ops and merges equal ones, folds small constants, turns the usual reductions into
// `combine` and `pool`, cancels layout changes, takes values that a loop only passes along out of
// its state, and folds scales that follow a convolution into its filter.
KERF_MUST_USE kerf_status kerf_simplify(kerf_arena *arena, const kerf_graph *graph,
                                        kerf_graph **out);

// Tags the ops of an imported training step with their phases, in place. Any other graph, with
// state or without, stays all forward.
void kerf_guess_phases(kerf_arena *scratch, kerf_graph *graph);

// Copies `graph` with all that it points to in its own arena, which is also used as scratch, and in
// `origin`, that of the graph which it was made from. Both may then be released. The copy has no
// shardings.
KERF_MUST_USE kerf_status kerf_graph_detach(kerf_arena *arena, const kerf_graph *graph,
                                            const kerf_arena *origin, const kerf_graph **out);

#endif
