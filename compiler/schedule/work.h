// The work of a kernel step as the model states it, whichever device runs it.
#ifndef KERF_COMPILER_SCHEDULE_WORK_H
#define KERF_COMPILER_SCHEDULE_WORK_H

#include "compiler/backend.h"

// Fills in the task's rate, its arithmetic and the bytes that it touches.
void kerf_describe_work(const kerf_step *step, kerf_timed_task *task);

static inline double kerf_volume(const int64_t *sizes) {
  return (double)sizes[0] * (double)sizes[1] * (double)sizes[2];
}

#endif
