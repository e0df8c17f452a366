// The double's NVRTC.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/backends/double/inside.h"

enum { NVRTC_COMPILATION = 6, NVRTC_INTERNAL = 11 };
static const int architectures[] = {OLD_TOOLKIT ? 70 : 75, 80, 90};
static const char failure_log[] =
    "kerf.cu(1): warning: one\nkerf.cu(2): error: as the test asked\n";

const char *nvrtcGetErrorString(KERF_UNUSED unsigned error) { return "NVRTC_ERROR_INTERNAL_ERROR"; }

unsigned nvrtcVersion(int *major, int *minor) {
  MAY_FAIL(NVRTC_INTERNAL);
  *major = OLD_TOOLKIT ? 98 : 99;
  *minor = 0;
  return 0;
}

unsigned nvrtcGetNumSupportedArchs(int *count) {
  MAY_FAIL(NVRTC_INTERNAL);
  *count = KERF_COUNT(architectures);
  return 0;
}

unsigned nvrtcGetSupportedArchs(int *out) {
  MAY_FAIL(NVRTC_INTERNAL);
  memcpy(out, architectures, sizeof architectures);
  return 0;
}

// A program is its source.
unsigned nvrtcCreateProgram(nvrtcProgram *program, const char *source, KERF_UNUSED const char *name,
                            int header_count, const char *const *headers,
                            const char *const *names) {
  MAY_FAIL(NVRTC_INTERNAL);
  DEMAND(header_count == 0 && !headers && !names);
  *program = (nvrtcProgram)strdup(source);
  return 0;
}

unsigned nvrtcDestroyProgram(nvrtcProgram *program) {
  free(*program);
  *program = NULL;
  return 0;
}

static bool has_option(int count, const char *const *options, const char *wanted) {
  while (count-- > 0)
    if (strcmp(options[count], wanted) == 0) return true;
  return false;
}

static void end_process(KERF_UNUSED int number) { _exit(4); }

// The real compiler ends the process on these signals while it works.
static void take_signals(void) {
  struct sigaction action = {.sa_handler = end_process}, terminate, interrupt;
  sigaction(SIGTERM, &action, &terminate);
  sigaction(SIGINT, &action, &interrupt);
  const char *target = getenv("KERF_DOUBLE_SIGNAL");
  if (target) DEMAND(kill((pid_t)strtol(target, NULL, 10), SIGTERM) == 0 && raise(SIGTERM) == 0);
  sigaction(SIGTERM, &terminate, NULL);
  sigaction(SIGINT, &interrupt, NULL);
}

unsigned nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  MAY_FAIL(NVRTC_COMPILATION);
  char target[40];
  (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%d", capability());
  DEMAND(has_option(count, options, target));
  take_signals();
  if (OLD_TOOLKIT) {
    DEMAND(dlopen("libnvrtc-builtins.so.98.0", RTLD_NOW));
    DEMAND(!strstr((const char *)program, "0x1p") || has_option(count, options, "--std=c++17"));
  }
  return strstr((const char *)program, "#error") ? NVRTC_COMPILATION : 0;
}

unsigned nvrtcGetProgramLogSize(KERF_UNUSED nvrtcProgram program, size_t *bytes) {
  *bytes = sizeof failure_log;
  return 0;
}

unsigned nvrtcGetProgramLog(KERF_UNUSED nvrtcProgram program, char *log) {
  memcpy(log, failure_log, sizeof failure_log);
  return 0;
}

unsigned nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
  MAY_FAIL(NVRTC_INTERNAL);
  *bytes = strlen((const char *)program) + 1;
  return 0;
}

unsigned nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
  MAY_FAIL(NVRTC_INTERNAL);
  memcpy(cubin, program, strlen((const char *)program) + 1);
  return 0;
}

unsigned nvrtcGetPTXSize(nvrtcProgram program, size_t *bytes) {
  return nvrtcGetCUBINSize(program, bytes);
}

unsigned nvrtcGetPTX(nvrtcProgram program, char *ptx) { return nvrtcGetCUBIN(program, ptx); }
