// Keeps a state that has diverged out of checkpoints and outputs. The loss cannot tell: it is that
// of the state before the step.
#ifndef KERF_JOBS_TRAIN_HEALTH_H
#define KERF_JOBS_TRAIN_HEALTH_H

#include "jobs/train/scope.h"

// Both are collective. The first sets a flag for each state whose shards on this rank are finite
// now; the second refuses one that has a flag and no longer is.
KERF_MUST_USE kerf_status kerf_find_finite_state(kerf_train_scope *scope, const bool **flags);
KERF_MUST_USE kerf_status kerf_require_finite_state(kerf_train_scope *scope, const bool *flags,
                                                    int64_t step);

#endif
