// Prepares weights: reads just the boxes of the variables that a device uses, runs the ops that
// depend on nothing else, and packs the results. It does one weight, or one part, at a time, so
// that loading needs little more memory than the weights themselves.
#ifndef KERF_RUNTIME_EXECUTE_PREPARE_H
#define KERF_RUNTIME_EXECUTE_PREPARE_H

#include "compiler/program.h"
#include "runtime/execute/weights.h"

// By value id: for each fixed value and mutable variable, a hash of how it is computed.
uint64_t *kerf_hash_fixed_values(kerf_arena *arena, const kerf_device_program *program);
uint64_t kerf_weight_key(const uint64_t *hashes, const kerf_weight_need *need);

// Fills those of the program's weights that are not filled yet; all of them are in `store`.
// Adds their size to `*bytes`.
KERF_MUST_USE kerf_status kerf_fill_weights(const kerf_cpu *cpu, const kerf_weight_store *store,
                                            const kerf_device_program *program,
                                            const uint64_t *hashes, size_t *bytes);

#endif
