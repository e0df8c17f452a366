// Reading and running MLIR text, for the reader's tests.
#ifndef KERF_TESTS_FORMATS_MLIR_READING_H
#define KERF_TESTS_FORMATS_MLIR_READING_H

#include "graph/evaluate.h"
#include "graph/model.h"
#include "tests/support/test.h"

// Reads `text` as the file "test.mlir". The model lives until the next call of this or of
// reading_of_file.
KERF_MUST_USE kerf_status reading_of(const char *text, kerf_model **out);
KERF_MUST_USE kerf_status reading_of_file(const char *path, kerf_model **out);

// Builds and verifies the function's graph in the test's arena. NULL `types` are the ports' own.
KERF_MUST_USE kerf_status reading_graph(const kerf_model *model, const kerf_function *function,
                                        const kerf_type *types, kerf_graph **out);
// Reads `text`, and builds its first function.
KERF_MUST_USE kerf_status reading_first_graph(const char *text, const kerf_type *types,
                                              kerf_graph **out);
// Runs a graph that has no arguments. `results` may be NULL.
KERF_MUST_USE kerf_status reading_run(const kerf_graph *graph, kerf_checks *checks,
                                      kerf_tensor **results);
// Runs the model's test functions. Fails unless checks run and all of them hold.
KERF_MUST_USE kerf_status reading_check(const kerf_model *model, double tolerance);

#endif
