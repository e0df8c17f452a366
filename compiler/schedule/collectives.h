// Plans a collective op on the comm layer.
#ifndef KERF_COMPILER_SCHEDULE_COLLECTIVES_H
#define KERF_COMPILER_SCHEDULE_COLLECTIVES_H

#include "compiler/schedule.h"

// Fills in the exchange of the start `step`, and sizes its scratch.
KERF_MUST_USE kerf_status kerf_plan_exchange(const kerf_target *target, kerf_arena *arena,
                                             const kerf_step *step);
// The collective that a start step stands for.
kerf_collective_spec kerf_exchange_spec(const kerf_target *target, kerf_arena *arena,
                                        const kerf_step *step);

#endif
