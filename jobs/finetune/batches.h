// Packing examples into the arguments of a step, on rank 0.
#ifndef KERF_JOBS_FINETUNE_BATCHES_H
#define KERF_JOBS_FINETUNE_BATCHES_H

#include "jobs/finetune/step.h"

typedef struct kerf_packing {
  const kerf_dataset *data;
  const kerf_text_model *model;
  int64_t hidden;    // The model's width.
  int row_multiple;  // The size of the mesh axis `data`.
} kerf_packing;

// An example, and a random number from which its dropout and its masks follow.
typedef struct kerf_drawn {
  const kerf_example *example;
  uint64_t key;
} kerf_drawn;

// Where a sequence has gone.
typedef struct kerf_seat {
  int row, slot, offset;
} kerf_seat;

typedef struct kerf_training_batch {
  kerf_tensor args[KERF_STEP_ARGUMENTS];  // One that is left out has no data.
  kerf_seat *seats;                       // For each example; for KERF_PAIRS two each.
} kerf_training_batch;

// How many items the loss of these examples is a mean of.
int64_t kerf_count_items(const kerf_packing *packing, const kerf_drawn *drawn, int count);
// Each item gets `weight`. It leaves out the scalars.
kerf_training_batch kerf_pack_examples(kerf_arena *arena, const kerf_packing *packing,
                                       const kerf_drawn *drawn, int count, float weight);
// The first random number that a key gives for an index.
uint64_t kerf_subkey(uint64_t key, uint64_t index);

#endif
