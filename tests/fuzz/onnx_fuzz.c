// Reads an ONNX file and builds its graph. Aborts if that fails its verifier, or if memory is left.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "formats/onnx/onnx.h"
#include "tests/fuzz/fuzz.h"

static kerf_status exercise(kerf_model *model, const char *path, kerf_arena *arena) {
  KERF_TRY(kerf_read_onnx(model, path));
  kerf_graph *graph;
  KERF_TRY(fuzz_build(model, &model->functions.at[0], arena, &graph));
  fuzz_insist(kerf_verify(graph));
  return NULL;
}

static kerf_status exercise_guarded(kerf_model *model, const char *path) {
  KERF_RETURN_GUARDED(scratch, exercise(model, path, scratch));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int descriptor = memfd_create("input", 0);
  if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size) abort();
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  size_t before = kerf_memory_now().live_bytes;
  kerf_model *model = kerf_model_new();
  kerf_status_free(exercise_guarded(model, path));
  kerf_model_free(model);
  close(descriptor);
  if (kerf_memory_now().live_bytes != before) abort();
  return 0;
}
