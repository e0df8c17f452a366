#include "backends/devices/nvrtc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/child.h"
#include "kernels/gpu/gpu.h"

enum { MOST_ARCHITECTURES = 64 };

static kerf_status check(const kerf_nvrtc *nvrtc, const char *call, unsigned result) {
  if (result == 0) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "%s failed with %s", call,
                    nvrtc->call.nvrtcGetErrorString(result));
}
#define NVRTC(nvrtc, name, ...) check(nvrtc, #name, (nvrtc)->call.name(__VA_ARGS__))

// CUDA 11's NVRTC is libnvrtc.so.11.2 in all its later releases.
static kerf_status open_library(kerf_nvrtc *nvrtc) {
  static const char *const symbols[] = {KERF_NVRTC_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  const kerf_toolkit *toolkit = &nvrtc->toolkit;
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%slibnvrtc.so.%d%s", toolkit->folder, toolkit->major,
                 toolkit->major == 11 ? ".2" : "");
  return kerf_library_open("the CUDA toolkit's compiler, NVRTC", (const char *[]){path, NULL},
                           symbols, &nvrtc->call);
}

// NVRTC asks for its other half by name alone, which works if that is loaded already.
static void open_builtins(const kerf_nvrtc *nvrtc, int major, int minor) {
  Dl_info found;
  if (!dladdr((void *)nvrtc->call.nvrtcVersion, &found) || !strchr(found.dli_fname, '/')) return;
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d",
                 (int)(strrchr(found.dli_fname, '/') - found.dli_fname), found.dli_fname, major,
                 minor);
  (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static kerf_status choose_target(kerf_nvrtc *nvrtc, int capability) {
  int major = 0, minor = 0, count = 0, known[MOST_ARCHITECTURES], best = 0;
  KERF_TRY(NVRTC(nvrtc, nvrtcVersion, &major, &minor));
  KERF_TRY(NVRTC(nvrtc, nvrtcGetNumSupportedArchs, &count));
  if (count > MOST_ARCHITECTURES)
    best = capability;
  else
    KERF_TRY(NVRTC(nvrtc, nvrtcGetSupportedArchs, known));
  for (int i = 0; i < count && best != capability; i++)
    if (known[i] <= capability && known[i] > best) best = known[i];
  if (best == 0)
    return KERF_ERROR(KERF_UNSUPPORTED,
                      "NVRTC %d.%d cannot compile for sm_%d; set CUDA_HOME to an older toolkit",
                      major, minor, capability);
  open_builtins(nvrtc, major, minor);
  nvrtc->makes_ptx = best != capability;
  (void)snprintf(nvrtc->target, sizeof nvrtc->target, "--gpu-architecture=%s_%d",
                 nvrtc->makes_ptx ? "compute" : "sm", best);
  const char *options[] = {KERF_GPU_CUDA_OPTIONS};
  (void)snprintf(nvrtc->toolchain, sizeof nvrtc->toolchain, "NVRTC %d.%d %s %s %s", major, minor,
                 nvrtc->target, options[0], options[1]);
  _Static_assert(KERF_COUNT(options) == 2, "the cache's key has every option");
  return NULL;
}

kerf_status kerf_nvrtc_open(int driver_version, int capability, kerf_nvrtc *out) {
  kerf_status absent = NULL, unfit = NULL;
  for (int i = 0; kerf_toolkit_candidate(driver_version, i, &out->toolkit); i++) {
    kerf_status status = open_library(out);
    if (status) {
      absent = kerf_status_first(absent, status);
      continue;
    }
    status = choose_target(out, capability);
    if (kerf_status_code(status) == KERF_UNSUPPORTED) {
      unfit = kerf_status_first(unfit, status);
      continue;
    }
    kerf_status_free(kerf_status_first(unfit, absent));
    return status;
  }
  kerf_status reason = kerf_status_first(unfit, absent);
  kerf_status status = kerf_error_from_message(KERF_SYSTEM, kerf_status_message(reason));
  kerf_status_free(reason);
  return status;
}

typedef struct request {
  const kerf_nvrtc *nvrtc;
  const char *source;
} request;

// The program goes with the child process.
static kerf_status compile(void *context, kerf_arena *arena, void **data, size_t *bytes) {
  const request *asked = context;
  const kerf_nvrtc *nvrtc = asked->nvrtc;
  nvrtcProgram program = NULL;
  KERF_TRY(NVRTC(nvrtc, nvrtcCreateProgram, &program, asked->source, "kerf.cu", 0, NULL, NULL));
  const char *options[] = {nvrtc->target, KERF_GPU_CUDA_OPTIONS, "--disable-warnings"};
  unsigned result = nvrtc->call.nvrtcCompileProgram(program, KERF_COUNT(options), options);
  if (result != 0) {
    KERF_TRY(NVRTC(nvrtc, nvrtcGetProgramLogSize, program, bytes));
    char *log = KERF_NEW(arena, char, *bytes + 1);
    KERF_TRY(NVRTC(nvrtc, nvrtcGetProgramLog, program, log));
    return kerf_build_failure(*log ? log : nvrtc->call.nvrtcGetErrorString(result));
  }
  KERF_TRY(nvrtc->makes_ptx ? NVRTC(nvrtc, nvrtcGetPTXSize, program, bytes)
                            : NVRTC(nvrtc, nvrtcGetCUBINSize, program, bytes));
  *data = KERF_NEW(arena, char, *bytes);
  return nvrtc->makes_ptx ? NVRTC(nvrtc, nvrtcGetPTX, program, *data)
                          : NVRTC(nvrtc, nvrtcGetCUBIN, program, *data);
}

kerf_status kerf_nvrtc_compile(const kerf_nvrtc *nvrtc, kerf_arena *arena, const char *source,
                               kerf_binary *out) {
  void *data = NULL;
  KERF_TRY(
      kerf_call_in_child("NVRTC", compile, &(request){nvrtc, source}, arena, &data, &out->bytes));
  out->data = data;
  return NULL;
}
