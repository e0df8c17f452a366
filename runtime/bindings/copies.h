// Whether the ranks, which may each have their own copy of a file, read the same tensors.
#ifndef KERF_RUNTIME_BINDINGS_COPIES_H
#define KERF_RUNTIME_BINDINGS_COPIES_H

#include "base/arena.h"
#include "graph/variable.h"
#include "kerf/kerf.h"

typedef KERF_ARRAY(const kerf_variable *) kerf_variable_list;

// Collective. Refuses variables that differ between ranks in any byte; `what` is "the weights" or
// the like. Ranks that open the same files share the reading. If all do, and `hash` is NULL,
// nothing is read. Otherwise `*hash` covers all bytes, and is the same on any number of ranks.
KERF_MUST_USE kerf_status kerf_compare_copies(kerf_session *session, kerf_variable_list variables,
                                              const char *what, uint64_t *hash);

// As that, after the first compile, for the constant weights that the runner's function reads.
// `among` may be a larger session than the runner's, with a runner like it on each rank.
KERF_MUST_USE kerf_status kerf_runner_compare_weights(const kerf_runner *runner,
                                                      kerf_session *among, uint64_t *hash);

#endif
