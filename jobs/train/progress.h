// What rank 0 records as the steps go by: their times, and the log.
#ifndef KERF_JOBS_TRAIN_PROGRESS_H
#define KERF_JOBS_TRAIN_PROGRESS_H

#include <stdio.h>

#include "jobs/train/metrics.h"

enum { KERF_TIMED_STEPS = 1024 };

// Start with the first three fields.
typedef struct kerf_progress {
  const kerf_metrics *metrics;
  const char *log_path;  // May be NULL.
  int64_t first;         // Steps that were taken before this run.
  FILE *log;
  int64_t step;
  double started_at, stepped_at;
  double seconds[KERF_TIMED_STEPS];  // Of the last steps.
} kerf_progress;

// Starts the clock. A resumed run's log keeps the steps up to `first`, and loses any later ones.
KERF_MUST_USE kerf_status kerf_progress_start(kerf_progress *self);
// After each run of the step.
KERF_MUST_USE kerf_status kerf_progress_note(kerf_progress *self);
// Both are 0 before the first step. The rate counts the saves too.
double kerf_progress_rate(const kerf_progress *self);
double kerf_progress_median_seconds(const kerf_progress *self);
// Closes the log. It may be called twice.
void kerf_progress_close(kerf_progress *self);

#endif
