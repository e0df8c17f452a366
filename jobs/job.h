// What all jobs share.
#ifndef KERF_JOBS_JOB_H
#define KERF_JOBS_JOB_H

#include "runtime/session/session.h"

// Runs `body` under a guard and in kerf's own modes. A rank that runs out of memory there leaves
// the others in the middle of their collective calls, so it then poisons the session.
KERF_MUST_USE kerf_status kerf_run_job(kerf_session *session,
                                       kerf_status (*body)(kerf_arena *scratch, void *context),
                                       void *context);

static inline bool kerf_session_leads(const kerf_session *session) {
  return kerf_session_rank(session) == 0;
}
// Collective. Rank 0 makes the call, and all ranks get its outcome.
#define KERF_ON_RANK_0(session, call) \
  kerf_session_agree(session, kerf_session_leads(session) ? (call) : NULL)

static inline int kerf_ask_stopper(const kerf_stopper *stopper) {
  return stopper->should_stop ? stopper->should_stop(stopper->context) : 0;
}

#endif
