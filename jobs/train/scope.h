// What the parts of a training run share.
#ifndef KERF_JOBS_TRAIN_SCOPE_H
#define KERF_JOBS_TRAIN_SCOPE_H

#include "base/text.h"
#include "formats/tensor_file.h"
#include "jobs/job.h"
#include "kerf/train.h"

typedef struct kerf_train_scope {
  kerf_session *session;
  kerf_runner *runner;
  bool leads;
  const kerf_notifier *notifier;  // Silent but on rank 0.
  kerf_arena arena;
  kerf_tensor_files files;
} kerf_train_scope;

// As kerf_session_agree, for files that all ranks open. If rank 0 has no error and another has, it
// says that `what` should be on a shared file system.
KERF_MUST_USE static inline kerf_status kerf_agree_on_files(const kerf_train_scope *scope,
                                                            kerf_status status, const char *what) {
  if (status && !scope->leads)
    status = kerf_status_while(
        status, "looking for %s on rank %d: all ranks must find that on a shared file system", what,
        kerf_session_rank(scope->session));
  return kerf_session_agree(scope->session, status);
}

#endif
