#include "jobs/job.h"

typedef struct job {
  kerf_status (*body)(kerf_arena *scratch, void *context);
  void *context;
  bool has_returned;
} job;

static kerf_status run(kerf_arena *scratch, job *j) {
  kerf_status status = j->body(scratch, j->context);
  j->has_returned = true;
  return status;
}

static kerf_status run_guarded(job *j) { KERF_RETURN_GUARDED(scratch, run(scratch, j)); }

kerf_status kerf_run_job(kerf_session *session,
                         kerf_status (*body)(kerf_arena *scratch, void *context), void *context) {
  KERF_USE_OWN_MODES;
  job j = {body, context};
  kerf_status status = run_guarded(&j);
  if (!j.has_returned && kerf_session_size(session) > 1)
    kerf_world_fail(session->world, kerf_status_copy(status));
  return status;
}
