// How often loops run, for the plan's counts.
#ifndef KERF_GRAPH_PASSES_LOOPS_H
#define KERF_GRAPH_PASSES_LOOPS_H

#include "graph/graph.h"

// The trips of a `while` whose integer counter steps by a constant from one constant to another.
// Negative for any other.
int64_t kerf_known_trips(const kerf_op *loop);
// Those, or else the trips of its attribute, or 1.
int64_t kerf_loop_trips(const kerf_op *loop);
// Whether those trips are exact: a wide integer goes up by one while it is below the limit.
bool kerf_loop_counts_up(const kerf_op *loop);
// By value id: how many times one run computes the value, by the trips of the loops around it.
double *kerf_count_trips(kerf_arena *arena, const kerf_graph *graph);
// As kerf_graph_flops, for one op with its regions.
double kerf_op_flops(const kerf_op *op);
// The same for a whole graph.
double kerf_graph_flops(const kerf_graph *graph);

#endif
