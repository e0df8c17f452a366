// The passes between a runner's function and the graph of each device. They run under the caller's
// guard, and write the IR after each pass if the runner's options ask.
#ifndef KERF_RUNTIME_RUNNER_PIPELINE_H
#define KERF_RUNTIME_RUNNER_PIPELINE_H

#include "runtime/runner/runner.h"

typedef enum kerf_purpose {
  KERF_TO_RUN,
  KERF_TO_EXPLAIN,    // The plan also lists its collectives and fallbacks.
  KERF_TO_READ_STATE  // In place of the function, the graph of kerf_runner_build_reader.
} kerf_purpose;

typedef struct kerf_pipeline {
  const kerf_runner *runner;
  kerf_arena *arena;
  kerf_purpose purpose;
  const kerf_choice *choice;  // The planner's; may be NULL.
} kerf_pipeline;

// The graph for the runner's signature.
KERF_MUST_USE kerf_status kerf_pipeline_import(const kerf_pipeline *p, kerf_graph **out);
KERF_MUST_USE kerf_status kerf_pipeline_options(const kerf_pipeline *p, int ranks,
                                                kerf_partition_options *out);
// Simplifies the imported graph, and splits it over a mesh that fits `ranks`.
KERF_MUST_USE kerf_status kerf_pipeline_partition(const kerf_pipeline *p, const kerf_graph *graph,
                                                  int ranks, kerf_plan **out);
KERF_MUST_USE kerf_status kerf_pipeline_lower(const kerf_pipeline *p, const kerf_plan *plan,
                                              int device, kerf_graph **out);

#endif
