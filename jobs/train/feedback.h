// Binding a step's results to the state that they are the next values of.
#ifndef KERF_JOBS_TRAIN_FEEDBACK_H
#define KERF_JOBS_TRAIN_FEEDBACK_H

#include "base/text.h"
#include "kerf/shards.h"

// Collective, under a guard. Binds a result to each argument among `names`, and tells the session's
// notifier the pairs. `results`, if it is not NULL, gets what kerf_runner_match_state gives.
KERF_MUST_USE kerf_status kerf_bind_feedback(kerf_arena *scratch, kerf_runner *runner,
                                             const kerf_texts *names, int *results);
// The name of the state whose next value the result is, or NULL.
const char *kerf_state_fed_by(const kerf_runner *runner, int result);

#endif
