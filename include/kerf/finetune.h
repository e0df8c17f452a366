// Fine-tunes a checkpoint on records, and writes another. docs/finetuning.md describes the tasks.
//
// The rules at the top of kerf/kerf.h hold here too. An error names an option as the kerf program
// spells it: `--label-field` for `label_field`.
#ifndef KERF_FINETUNE_H
#define KERF_FINETUNE_H

#include "kerf/train.h"

#ifdef __cplusplus
extern "C" {
#endif

// For a number whose default is not 0, this asks for 0.
enum { KERF_ZERO = -1 };

typedef struct kerf_score {
  const char *name;  // "loss", "accuracy", "f1" and so on.
  double value;
} kerf_score;

typedef struct kerf_finetune_options {
  size_t size;
  const char *task;           // "classify", "tag", "embed", "rerank" or "mlm".
  const char *const *inputs;  // Files or folders, which only rank 0 reads.
  int input_count;
  const char *const *fields;  // They are joined into the text.
  int field_count;
  const char *pair_field, *label_field;
  const char *labels;  // Their names, with commas between. The default is those of the input.
  const char *eval;    // Records to score after each epoch. May be NULL.
  const char *format, *encoding, *quoting;
  int header_line;
  const char *prompt;
  int max_tokens;
  const char *output;  // A folder that does not exist yet, or is empty.

  int epochs, steps;                   // The default is 3 epochs.
  int batch;                           // Records in a step, over all ranks. The default is 8.
  int accumulate;                      // Takes a step's records in so many parts.
  int warmup;                          // Steps.
  double learning_rate, weight_decay;  // The default rate is 5e-5.
  double clip;                         // The greatest length of all gradients. The default is 1.
  double dropout;                      // The default is the model's own rates.
  int64_t seed;                        // The default is 42.
  bool keep_order;                     // Of the records, which are otherwise shuffled.
  const char *const *freeze;           // Patterns of variables.
  int freeze_count;
  int lora;  // The adapters' rank. With it, only they and the head are trained.

  // The mesh, the precision and so on. The default mesh has all ranks along `data`.
  const kerf_runner_options *runner;
  // For its checkpoints, log, on_step and stopper. The rest is ignored. A run that is stopped saves
  // a checkpoint if it has a folder for that, and writes no output.
  const kerf_train_options *train;
  // These run on rank 0. The second runs at the end, if nothing has failed.
  void (*on_scores)(void *context, int64_t step, const kerf_score *scores, int count);
  void (*on_end)(void *context, const kerf_train_progress *progress);
  void *context;
} kerf_finetune_options;

// Collective. It checks all records before the first step.
kerf_status kerf_finetune(kerf_session *session, const char *model,
                          const kerf_finetune_options *options);

#ifdef __cplusplus
}
#endif

#endif
