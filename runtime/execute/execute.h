// Runs programs. The devices of a rank take turns on one thread: each goes on until it has to
// wait for a collective, so a mesh of any size runs on any number of ranks.
#ifndef KERF_RUNTIME_EXECUTE_EXECUTE_H
#define KERF_RUNTIME_EXECUTE_EXECUTE_H

#include "compiler/program.h"
#include "runtime/execute/engine.h"

typedef struct kerf_run {
  const kerf_engine_options *options;
  kerf_device_program *const *programs;  // With all their allocations filled in.
  int count;
  kerf_collective **awaited;  // Room for `count`.
  kerf_eval eval;             // For the ops that have no kernel.

  int in_flight;
  double wait_seconds;
} kerf_run;

// Under the caller's guard.
KERF_MUST_USE kerf_status kerf_run_programs(kerf_run *run);
// Queues these of a GPU's launches: a whole stretch, or kernels and copies that are in none.
void kerf_queue_launches(kerf_device_program *program, int first, int end);

#endif
