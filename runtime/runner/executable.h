// An executable: a runner's function, compiled on this rank for one set of input types.
#ifndef KERF_RUNTIME_RUNNER_EXECUTABLE_H
#define KERF_RUNTIME_RUNNER_EXECUTABLE_H

#include "runtime/bindings/layout.h"

struct kerf_executable {
  kerf_arena arena;
  kerf_input_type *signature;
  kerf_rank_program *program;  // NULL with KERF_REFERENCE,
  const kerf_graph *graph;     // which evaluates this instead.
  kerf_layouts layouts;        // Not of the reader,
  void **gathered;             // which has this on rank 0: where its results go.
  bool has_checks;
  double flops;
};

// Collective. Compiles for the runner's signature, has the ranks compare what they made, and
// prepares the weights. Only if all of them succeed does it become the first of the runner's
// executables, in place of the last one if there is no room.
KERF_MUST_USE kerf_status kerf_runner_add_executable(kerf_runner *runner);
// Collective. Makes the runner's `reader` in the same way.
KERF_MUST_USE kerf_status kerf_runner_make_reader(kerf_runner *runner);
void kerf_executable_destroy(kerf_executable *executable);  // NULL is fine.

#endif
