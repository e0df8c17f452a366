// Threads for a job's own work, beside those that compute.
#ifndef KERF_BASE_THREAD_H
#define KERF_BASE_THREAD_H

#include <pthread.h>

#include "base/status.h"

// `{0}` has not started. It must not move while it runs.
typedef struct kerf_thread {
  kerf_status (*main)(void *context);
  void *context;
  pthread_t handle;
  bool is_running;
} kerf_thread;

// The thread may use all the CPUs that the process started with, though its parent is bound to one.
KERF_MUST_USE kerf_status kerf_thread_start(kerf_status (*main)(void *context), void *context,
                                            kerf_thread *out);
// Returns what `main` did, or NULL if the thread is not running.
KERF_MUST_USE kerf_status kerf_thread_join(kerf_thread *thread);

#endif
