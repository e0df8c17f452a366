#include "base/child.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// The child writes it after the bytes that follow it, so `is_whole` says that it finished. Its exit
// status could not: a program that ignores SIGCHLD gets none.
typedef struct answer {
  size_t bytes;
  kerf_code code;
  bool is_whole;
} answer;

static kerf_status write_answer(kerf_arena *arena, kerf_child_work work, void *context, int file) {
  void *data = NULL;
  size_t bytes = 0;
  kerf_status status = work(context, arena, &data, &bytes);
  if (status) {
    data = (void *)kerf_status_message(status);
    bytes = strlen(data) + 1;
  }
  answer head = {bytes, kerf_status_code(status), true};
  if (pwrite(file, data, bytes, sizeof head) != (ssize_t)bytes) return status;
  return pwrite(file, &head, sizeof head, 0) < 0 ? NULL : status;
}

static kerf_status work_guarded(kerf_child_work work, void *context, int file) {
  KERF_RETURN_GUARDED(scratch, write_answer(scratch, work, context, file));
}

static kerf_status run_child(const char *title, kerf_child_work work, void *context, int file) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(work_guarded(work, context, file) != NULL);
  }
  int error = errno;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (child < 0) return KERF_ERROR(KERF_SYSTEM, "cannot start %s: %s", title, strerror(error));
  while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
  return NULL;
}

static kerf_status read_answer(const char *title, int file, kerf_arena *arena, void **data,
                               size_t *bytes) {
  answer head = {0};
  if (pread(file, &head, sizeof head, 0) == sizeof head && head.is_whole) {
    *bytes = head.bytes;
    *data = KERF_NEW(arena, char, head.bytes);
    if (pread(file, *data, head.bytes, sizeof head) == (ssize_t)head.bytes)
      return head.code ? kerf_error_from_message(head.code, *data) : NULL;
  }
  return KERF_ERROR(KERF_SYSTEM, "%s crashed, or was killed for lack of memory", title);
}

static kerf_status read_guarded(const char *title, int file, kerf_arena *arena, void **data,
                                size_t *bytes) {
  KERF_RETURN_GUARDED(scratch, read_answer(title, file, arena, data, bytes));
}

kerf_status kerf_call_in_child(const char *title, kerf_child_work work, void *context,
                               kerf_arena *arena, void **data, size_t *bytes) {
  int file = memfd_create("kerf-answer", MFD_CLOEXEC);
  if (file < 0) return KERF_ERROR(KERF_SYSTEM, "cannot start %s: %s", title, strerror(errno));
  kerf_status status = run_child(title, work, context, file);
  if (!status) status = read_guarded(title, file, arena, data, bytes);
  close(file);
  return status;
}
