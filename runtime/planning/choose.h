// Asking the planner. Rank 0 searches and tells the others, so ranks of different kinds agree.
#ifndef KERF_RUNTIME_PLANNING_CHOOSE_H
#define KERF_RUNTIME_PLANNING_CHOOSE_H

#include "runtime/runner/pipeline.h"

// Collective, before the first compile. Sets the runner's choice for the signature in hand.
KERF_MUST_USE kerf_status kerf_runner_choose(kerf_runner *runner);

// The rest is local, and runs under the caller's guard.
//
// The figures for `ranks` ranks, each with at most the runner's memory limit.
kerf_cluster kerf_runner_cluster(const kerf_runner *runner, kerf_arena *arena, int ranks,
                                 const char **source);
// Whether the model, the options and the config all leave the mesh open.
bool kerf_planner_decides(const kerf_runner *runner, const kerf_graph *graph);
// `graph` is as imported. `*out` is all zero if the planner has nothing to decide.
KERF_MUST_USE kerf_status kerf_choose_for(const kerf_pipeline *p, const kerf_graph *graph,
                                          const kerf_cluster *cluster, kerf_choice *out);
kerf_profiler kerf_profiler_of(const kerf_runner *runner);

// Whether the options, the config or the model give a mesh.
bool kerf_mesh_is_stated(const kerf_runner *runner);

#endif
