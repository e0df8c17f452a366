#include "base/thread.h"

#include <sched.h>
#include <string.h>

#include "base/modes.h"

static cpu_set_t first_cpus;

// Before a session binds the main thread.
__attribute__((constructor)) static void remember_cpus(void) {
  (void)sched_getaffinity(0, sizeof first_cpus, &first_cpus);
}

static void *run(void *context) {
  const kerf_thread *thread = context;
  KERF_USE_OWN_MODES;
  // If this fails, it costs only speed.
  (void)sched_setaffinity(0, sizeof first_cpus, &first_cpus);
  return thread->main(thread->context);
}

kerf_status kerf_thread_start(kerf_status (*main)(void *context), void *context, kerf_thread *out) {
  *out = (kerf_thread){main, context};
  int error = pthread_create(&out->handle, NULL, run, out);
  out->is_running = error == 0;
  return error ? KERF_ERROR(KERF_SYSTEM, "cannot start a thread: %s", strerror(error)) : NULL;
}

kerf_status kerf_thread_join(kerf_thread *thread) {
  void *outcome = NULL;
  if (thread->is_running) pthread_join(thread->handle, &outcome);
  thread->is_running = false;
  return outcome;
}
