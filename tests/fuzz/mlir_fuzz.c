// Reads MLIR text and builds each of its functions. Aborts if a graph fails its verifier, if its
// printed form does not read back, or if memory is left over.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "formats/mlir/mlir.h"
#include "tests/fuzz/fuzz.h"

static kerf_status read_text(kerf_model *model, const char *text, size_t size) {
  kerf_text_file file = {"fuzz.mlir", kerf_arena_string(&model->arena, text, size), size};
  return kerf_read_mlir(model, kerf_arena_copy(&model->arena, &file, sizeof file));
}

static void read_back(const kerf_graph *graph, kerf_arena *arena) {
  const char *text = kerf_print(arena, graph);
  kerf_model *model = kerf_model_new();
  kerf_graph *again;
  kerf_status status = read_text(model, text, strlen(text));
  if (!status) status = fuzz_build(model, &model->functions.at[0], arena, &again);
  // The printed form has one more level of regions, and may then be past a limit.
  if (kerf_status_code(status) == KERF_UNSUPPORTED)
    kerf_status_free(status);
  else
    fuzz_insist(status);
  kerf_model_free(model);
}

static kerf_status exercise(kerf_model *model, const char *text, size_t size, kerf_arena *arena) {
  KERF_TRY(read_text(model, text, size));
  for (int i = 0; i < model->functions.count; i++) {
    kerf_graph *graph;
    kerf_status status = fuzz_build(model, &model->functions.at[i], arena, &graph);
    if (!status) {
      fuzz_insist(kerf_verify(graph));
      read_back(graph, arena);
    }
    kerf_status_free(status);
  }
  return NULL;
}

static kerf_status exercise_guarded(kerf_model *model, const char *text, size_t size) {
  KERF_RETURN_GUARDED(scratch, exercise(model, text, size, scratch));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size_t before = kerf_memory_now().live_bytes;
  kerf_model *model = kerf_model_new();
  kerf_status_free(exercise_guarded(model, (const char *)data, size));
  kerf_model_free(model);
  if (kerf_memory_now().live_bytes != before) abort();
  return 0;
}
