#include "tests/formats/mlir/reading.h"

#include <stdlib.h>
#include <string.h>

#include "formats/import.h"
#include "formats/mlir/mlir.h"

static kerf_model *current;

__attribute__((destructor)) static void forget_model(void) {
  kerf_model_free(current);
  current = NULL;
}

kerf_status reading_of(const char *text, kerf_model **out) {
  forget_model();
  *out = current = kerf_model_new();
  size_t size = strlen(text);
  kerf_text_file file = {"test.mlir", kerf_arena_string(&current->arena, text, size), size};
  return kerf_read_mlir(current, kerf_arena_copy(&current->arena, &file, sizeof file));
}

kerf_status reading_of_file(const char *path, kerf_model **out) {
  forget_model();
  KERF_TRY(kerf_import(path, &current));
  *out = current;
  return NULL;
}

kerf_status reading_graph(const kerf_model *model, const kerf_function *function,
                          const kerf_type *types, kerf_graph **out) {
  kerf_type *own = KERF_NEW(&test_arena, kerf_type, function->arg_count);
  for (int i = 0; i < function->arg_count; i++) own[i] = function->args[i].type;
  KERF_TRY(kerf_model_graph(model, function, types ? types : own, &test_arena, out));
  return kerf_verify(*out);
}

kerf_status reading_first_graph(const char *text, const kerf_type *types, kerf_graph **out) {
  kerf_model *model;
  KERF_TRY(reading_of(text, &model));
  return reading_graph(model, &model->functions.at[0], types, out);
}

kerf_status reading_run(const kerf_graph *graph, kerf_checks *checks, kerf_tensor **results) {
  const kerf_values *values = &graph->body->results;
  kerf_tensor *tensors = KERF_NEW(&test_arena, kerf_tensor, values->count);
  for (int i = 0; i < values->count; i++) {
    tensors[i].type = values->at[i]->type;
    tensors[i].data = kerf_arena_alloc(&test_arena, kerf_type_bytes(&tensors[i].type), 1);
  }
  if (results) *results = tensors;
  return kerf_evaluate(&(kerf_eval){&test_arena, checks}, graph, NULL, tensors);
}

kerf_status reading_check(const kerf_model *model, double tolerance) {
  int run = 0;
  for (int i = 0; i < model->functions.count; i++) {
    if (!model->functions.at[i].is_test) continue;
    kerf_graph *graph;
    kerf_checks checks = {tolerance};
    KERF_TRY(reading_graph(model, &model->functions.at[i], NULL, &graph));
    kerf_status status = reading_run(graph, &checks, NULL);
    KERF_TRY(kerf_status_first(status, checks.first_failure));
    run += checks.run;
  }
  return run ? NULL : KERF_ERROR(KERF_CHECK_FAILED, "no check ran");
}
