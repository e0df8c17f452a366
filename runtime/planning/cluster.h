// What a session knows of the cluster that it runs on. Only rank 0 plans, so only it keeps this.
#ifndef KERF_RUNTIME_PLANNING_CLUSTER_H
#define KERF_RUNTIME_PLANNING_CLUSTER_H

#include "partitioner/planner/cluster.h"
#include "runtime/session/session.h"

// The figures for `ranks` ranks, in `arena` and under the caller's guard. For the session's own
// number they are about its ranks, unless the job `is_imagined`; else about ranks of one core each,
// on this host. They are those that were saved, or else the defaults. `*source` says which, in
// words.
kerf_cluster kerf_session_cluster(const kerf_session *session, kerf_arena *arena, int ranks,
                                  bool is_imagined, const char **source);

#endif
