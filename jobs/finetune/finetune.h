// A fine-tuning job: what it has open, and its steps.
#ifndef KERF_JOBS_FINETUNE_FINETUNE_H
#define KERF_JOBS_FINETUNE_FINETUNE_H

#include "jobs/finetune/batches.h"
#include "jobs/finetune/saving.h"
#include "jobs/train/order.h"
#include "jobs/train/trainer.h"

// What rank 0 has found in the records, and tells the others.
typedef struct kerf_data_outline {
  kerf_objective objective;
  int labels, train_count, eval_count;
  bool keeps_head;
} kerf_data_outline;

typedef struct kerf_finetuner {
  kerf_session *session;
  const char *folder;
  kerf_finetune_options options;  // With the defaults filled in.
  kerf_arena arena, batch_arena, score_arena;
  kerf_data_outline found;
  kerf_tuning_step step;
  kerf_model *unfinished;  // Until the module has it.
  kerf_module *module;
  kerf_runner *runner;
  kerf_trainer *trainer;
  int64_t steps_in_epoch, steps, scored_at;

  // On rank 0.
  kerf_dataset data;
  kerf_text_model model;
  kerf_packing packing;
  kerf_training_batch batch;
  kerf_saving saving;
} kerf_finetuner;

// These are collective. The first sets the runner's inputs to a part of a step's batch; the second
// is a kerf_steering's `prepare`.
KERF_MUST_USE kerf_status kerf_bind_part(kerf_finetuner *f, int64_t step, int part,
                                         float earlier_loss);
KERF_MUST_USE kerf_status kerf_prepare_step(void *finetuner, int64_t step);
KERF_MUST_USE kerf_status kerf_score_model(kerf_finetuner *f, int64_t step);  // Unless it just has.
double kerf_share_kept_in_all_steps(const kerf_finetuner *f);  // By the decay of weights.

#endif
