// Writing the tuned checkpoint, on rank 0 and under a guard. It is made in a hidden folder beside
// its place, which takes that place when it is whole.
#ifndef KERF_JOBS_FINETUNE_SAVING_H
#define KERF_JOBS_FINETUNE_SAVING_H

#include "jobs/finetune/step.h"
#include "jobs/train/scope.h"

typedef struct kerf_saving {
  kerf_arena *arena;
  const char *base, *output;  // Folders.
  const kerf_tuning_step *step;
  const kerf_dataset *data;
  double kept_share;  // Of a matrix, after the decay of all steps.
  const char *draft;  // The hidden folder, while there is one.
} kerf_saving;

KERF_MUST_USE kerf_status kerf_check_output_folder(const kerf_saving *saving);
// Makes the draft with all but the weights.
KERF_MUST_USE kerf_status kerf_write_draft(kerf_saving *saving);
// Under kerf_with_state_at_hand. Adds the weights, and puts the draft in its place.
KERF_MUST_USE kerf_status kerf_finish_draft(kerf_saving *saving, const kerf_model *model,
                                            const kerf_train_scope *scope);
void kerf_remove_draft(kerf_saving *saving);  // If there is one.

#endif
