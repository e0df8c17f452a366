// What the passes over a schedule share, and the two that matter most to a training step.
#ifndef KERF_COMPILER_SCHEDULE_STEPS_H
#define KERF_COMPILER_SCHEDULE_STEPS_H

#include "compiler/schedule.h"

// Moves the starts and waits of a training step, so that weights and gradients travel during
// arithmetic, and only a few are whole at once.
void kerf_prefetch_weights(kerf_schedule *schedule);

// Has values computed where they would be copied to: next states over the old, and gradients in
// their buckets. It comes after all passes that reorder steps.
void kerf_compute_in_place(kerf_schedule *schedule);

static inline bool kerf_is_control(const kerf_step *step) {
  return step->kind == KERF_STEP_LABEL || step->kind == KERF_STEP_BRANCH;
}

// The step's vector program, whose slots are its last refs; or NULL.
static inline kerf_vprogram *kerf_step_program(kerf_step *step) {
  if (step->call) return NULL;
  switch (step->kind) {
    case KERF_STEP_VPROGRAM: return &step->vprogram;
    case KERF_STEP_MATMUL: return &step->matmul.epilogue;
    case KERF_STEP_ROW_MATMUL: return &step->row_matmul.scores.epilogue;
    case KERF_STEP_CONVOLUTION: return &step->convolution.epilogue;
    case KERF_STEP_LOOKUP: return step->lookup.prologue.columns ? &step->lookup.prologue : NULL;
    default: return NULL;
  }
}

// The instruction that stores to the step's ref, or NULL.
static inline const kerf_vinstruction *kerf_store_to(kerf_step *step, int ref) {
  const kerf_vprogram *program = kerf_step_program(step);
  for (int i = 0; program && i < program->instruction_count; i++) {
    const kerf_vinstruction *store = &program->instructions[i];
    if (store->code == KERF_V_STORE &&
        (int)store->immediate == ref - (step->refs.count - program->slot_count))
      return store;
  }
  return NULL;
}

#endif
