// Compiles trials for NVIDIA's GPUs, which takes none.
#include <stdlib.h>
#include <string.h>

#include "backends/devices/nvrtc.h"
#include "tests/kernels/gpu/trial.h"

enum { NEWEST_DRIVER = 14000 };

// ptxas has a line for each function, after one with its name.
static bool reports_no_spills(const char *log) {
  static const char none[] = " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
  static const char *const held[] = {"matmul", "convolution", "depthwise", "attention"};
  static const char heading[] = "Function properties for ";
  bool clean = strstr(log, heading) != NULL;
  for (const char *at = log; (at = strstr(at, heading));) {
    at += strlen(heading);
    const char *line = strchr(at, '\n') + 1, *end = line + strcspn(line, "\n");
    bool spills = !memmem(line, (size_t)(end - line), none, strlen(none));
    for (size_t i = 0; spills && i < KERF_COUNT(held); i++) {
      if (strncmp(at, held[i], strlen(held[i])) != 0) continue;
      printf("\n%.*s\n", (int)(end - at), at);
      clean = false;
    }
  }
  return clean;
}

static bool compiles_for(const kerf_nvrtc *nvrtc, const char *source) {
  const char *options[] = {nvrtc->target, KERF_GPU_CUDA_OPTIONS, "--disable-warnings",
                           "--ptxas-options=-v"};
  nvrtcProgram program = NULL;
  REQUIRE(nvrtc->call.nvrtcCreateProgram(&program, source, "kerf.cu", 0, NULL, NULL) == 0);
  bool compiled = nvrtc->call.nvrtcCompileProgram(program, KERF_COUNT(options), options) == 0;
  size_t bytes = 0;
  nvrtc->call.nvrtcGetProgramLogSize(program, &bytes);
  char *log = KERF_NEW(&test_arena, char, bytes + 1);
  nvrtc->call.nvrtcGetProgramLog(program, log);
  nvrtc->call.nvrtcDestroyProgram(&program);
  if (!compiled || getenv("KERF_TEST_VERBOSE")) printf("\n%s\n", log);
  return compiled && reports_no_spills(log);
}

bool compiles_without_spills(const char *source) {
  for (int capability = 80; capability <= 90; capability += 10) {
    kerf_nvrtc nvrtc;
    kerf_status absent = kerf_nvrtc_open(NEWEST_DRIVER, capability, &nvrtc);
    if (absent || nvrtc.makes_ptx) {
      test_skip(absent ? kerf_status_message(absent) : "NVRTC is too old for sm_90");
      kerf_status_free(absent);
      return true;
    }
    if (!compiles_for(&nvrtc, source)) return false;
  }
  return true;
}
