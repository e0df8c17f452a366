// Loads the weights that are a variable as it is stored, or only packed. All of them are cut into
// parts that fit a core's cache, which the pool's threads read and pack side by side.
#ifndef KERF_RUNTIME_EXECUTE_LOAD_H
#define KERF_RUNTIME_EXECUTE_LOAD_H

#include "compiler/program.h"

typedef struct kerf_weight_load {
  const kerf_weight_need *need;
  char *out;
} kerf_weight_load;

// The box of its variable that the op names.
kerf_box kerf_variable_box(const kerf_op *variable);

bool kerf_loads_in_parts(const kerf_weight_need *need);
// After a failure, any of the weights may be unfinished.
KERF_MUST_USE kerf_status kerf_load_in_parts(const kerf_cpu *cpu, kerf_arena *scratch,
                                             const kerf_weight_load *loads, int count);

#endif
