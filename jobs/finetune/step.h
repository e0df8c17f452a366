// The training step that kerf builds around a checkpoint: the loss, its gradients, and AdamW.
//
// The model's one function takes the six arguments of a packed batch (see tuning.h), and those
// below. With `dropout_keys` it trains, and gives the loss. Without them it changes nothing, and
// also gives what the model makes of each item of `weights`: its likeliest label, its logits if it
// has values, or its vector.
#ifndef KERF_JOBS_FINETUNE_STEP_H
#define KERF_JOBS_FINETUNE_STEP_H

#include "formats/checkpoint/tuning.h"
#include "jobs/finetune/examples.h"
#include "jobs/finetune/weights.h"

typedef enum kerf_step_argument {
  KERF_STEP_IDS,
  KERF_STEP_OWNERS,
  KERF_STEP_TYPES,
  KERF_STEP_RANGES,
  KERF_STEP_KEYS,
  KERF_STEP_PLACES,
  // Rows x items, which are the texts, the tokens or the places. The loss is their weighted sum.
  KERF_STEP_WEIGHTS,
  // An item's label. For KERF_PAIRS it is the flat index of a text's pair, and a pair has
  // KERF_IS_PAIR.
  KERF_STEP_TARGETS,
  KERF_STEP_VALUES,  // In place of targets, one for each label.
  // These are scalars. Without them the gradients are only added up, for a later run to use.
  KERF_STEP_SIZE,          // The learning rate, over Adam's correction of the mean.
  KERF_STEP_SPREAD_SCALE,  // Its correction of the spread.
  KERF_STEP_KEPT_SHARE,    // Of a matrix, after its decay.
  KERF_STEP_EARLIER_LOSS,  // Of the runs that have added up.
  KERF_STEP_ARGUMENTS
} kerf_step_argument;

enum { KERF_IS_PAIR = -2 };
static const double KERF_ADAM_BETAS[] = {0.9, 0.999};

typedef struct kerf_tuning_step {
  kerf_tuning tuning;
  kerf_objective objective;
  double clip;  // Or 0.
  bool accumulates;
  const char *const *frozen;  // Patterns.
  int frozen_count;

  // These are filled in. The checkpoint's variables come first in the model, all as f32.
  kerf_model checkpoint;
  const kerf_function *forward;
  bool *is_trained;
  kerf_word_subset words;               // Has no rows if the table is whole.
  int64_t trained_count, weight_count;  // Of elements.
} kerf_tuning_step;

// The first reads the checkpoint into a new model, which the caller frees even on failure. The
// second makes that the step. `step` is lent for the model's life. Call them under a guard.
KERF_MUST_USE kerf_status kerf_read_for_step(kerf_model **out, const char *folder,
                                             kerf_tuning_step *step);
void kerf_make_step(kerf_model *model, kerf_tuning_step *step, const bool *is_word_used);

#endif
