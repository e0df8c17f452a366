// State: mutable variables, and arguments that are bound to results. The engine keeps each device's
// share of it, except under the reference, for which rank 0 keeps it whole in its slots.
#ifndef KERF_RUNTIME_BINDINGS_STATE_H
#define KERF_RUNTIME_BINDINGS_STATE_H

#include "runtime/runner/runner.h"

static inline bool kerf_slot_has_state(const kerf_slot *slot) {
  return slot->weight.is_mutable && slot->weight.read &&
         kerf_shape_is_static(&slot->weight.type.shape);
}

// Collective, before the first compile. Gives all ranks what rank 0's inputs hold for variables.
KERF_MUST_USE kerf_status kerf_share_first_values(kerf_runner *runner);
// Refuses a graph that reads a variable with no value. One that it only overwrites starts as zeros.
KERF_MUST_USE kerf_status kerf_require_values(kerf_runner *runner, kerf_arena *scratch,
                                              const kerf_graph *graph);

// For the reference, on rank 0: before it first evaluates `graph`, and after each time.
KERF_MUST_USE kerf_status kerf_hold_state(kerf_runner *runner);
void kerf_update_state(const kerf_graph *graph, const kerf_tensor *results);

#endif
