// How well the model does on the records that are held out, on rank 0 and under a guard.
#ifndef KERF_JOBS_FINETUNE_SCORES_H
#define KERF_JOBS_FINETUNE_SCORES_H

#include "jobs/finetune/batches.h"

// Start with the first two fields.
typedef struct kerf_scoring_run {
  kerf_arena *arena;
  const kerf_dataset *data;
  double loss;
  int64_t items, right;
  int64_t (*by_label)[3];     // How often each was wanted, was given, and was both.
  KERF_ARRAY(float) outputs;  // Of each example so far: its logit, or its two vectors.
  int examples;
} kerf_scoring_run;

// The batches come in the order of the examples, and their weights are 1.
void kerf_score_batch(kerf_scoring_run *run, const kerf_training_batch *batch, int count,
                      float loss, const kerf_tensor *outputs);

enum { KERF_MOST_SCORES = 4 };
int kerf_finish_scores(const kerf_scoring_run *run,
                       kerf_score out[KERF_MOST_SCORES]);  // Returns how many.

#endif
