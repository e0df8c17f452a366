// A training run: its options, and what it has open.
#ifndef KERF_JOBS_TRAIN_TRAINER_H
#define KERF_JOBS_TRAIN_TRAINER_H

#include "jobs/train/checkpoint.h"
#include "jobs/train/feed.h"
#include "jobs/train/progress.h"

struct kerf_trainer {
  kerf_train_scope scope;
  kerf_train_options options;  // With the defaults filled in.
  kerf_feed feed;
  kerf_checkpoints checkpoints;
  kerf_metrics metrics;
  kerf_progress progress;  // Rank 0's.
  kerf_train_progress status;
  const bool *was_finite;  // See health.h. NULL if the state is not watched.
  double saved_at;
  bool has_run;
};

// Collective. Writes the state to a file, one tensor at a time.
KERF_MUST_USE kerf_status kerf_write_state(kerf_train_scope *scope, const char *path);

#endif
