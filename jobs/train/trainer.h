// A training run: its options, and what it has open.
#ifndef KERF_JOBS_TRAIN_TRAINER_H
#define KERF_JOBS_TRAIN_TRAINER_H

#include "jobs/train/checkpoint.h"
#include "jobs/train/feed.h"
#include "jobs/train/progress.h"

// For a job that makes its own batches. The step's first result is then its only metric.
typedef struct kerf_steering {
  // Collective. Sets the runner's inputs for the step after so many. It may run the runner itself.
  kerf_status (*prepare)(void *context, int64_t steps);
  void *context;
  const char *data;  // Describes all that decides the steps. A run resumes only with the same.
} kerf_steering;

struct kerf_trainer {
  kerf_train_scope scope;
  kerf_train_options options;  // With the defaults filled in.
  kerf_feed feed;
  kerf_steering steering;  // May be set before the run.
  kerf_checkpoints checkpoints;
  kerf_metrics metrics;
  kerf_progress progress;  // Rank 0's.
  kerf_train_progress status;
  const bool *was_finite;  // See health.h. NULL if the state is not watched.
  double saved_at;
  bool has_run;
};

// Collective. Refuses a state that is no longer finite.
KERF_MUST_USE kerf_status kerf_require_health(kerf_trainer *trainer);
// Collective. Rank 0 runs `lead`, which may call kerf_fetch_state, while the others stand by.
KERF_MUST_USE kerf_status kerf_with_state_at_hand(kerf_train_scope *scope,
                                                  kerf_status (*lead)(void *context),
                                                  void *context);
KERF_MUST_USE kerf_status kerf_fetch_state(const kerf_train_scope *scope, int state, void *out);
// Collective. Writes the state to a file, one tensor at a time.
KERF_MUST_USE kerf_status kerf_write_state(kerf_train_scope *scope, const char *path);

#endif
