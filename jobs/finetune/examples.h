// The records of a fine-tuning job, with their labels and their tokens. Only rank 0 has them, and
// it holds them all. Everything here runs under the caller's guard.
#ifndef KERF_JOBS_FINETUNE_EXAMPLES_H
#define KERF_JOBS_FINETUNE_EXAMPLES_H

#include "formats/checkpoint/text_model.h"
#include "formats/records/records.h"
#include "kerf/finetune.h"

typedef enum kerf_objective {
  KERF_ONE_LABEL,
  KERF_MANY_LABELS,  // Each is there or not.
  KERF_RELEVANCE,    // From 0 to 1.
  KERF_NUMBER,
  KERF_TAGS,
  KERF_MASKED_WORDS,
  KERF_PAIRS  // Each text is to be nearer to its pair than to the others of the batch.
} kerf_objective;

static inline bool kerf_has_values(kerf_objective objective) {
  return objective >= KERF_MANY_LABELS && objective <= KERF_NUMBER;
}

enum { KERF_NO_TARGET = -1 };

typedef struct kerf_tagged_token {
  int32_t id, type;
  int32_t target;  // Its tag, or for KERF_MASKED_WORDS its id; or KERF_NO_TARGET.
} kerf_tagged_token;

typedef struct kerf_token_list {
  kerf_tagged_token *at;
  int count;
} kerf_token_list;

typedef struct kerf_example {
  const char *path;
  int64_t line;
  kerf_string text, pair;  // Until it is tokenized.
  kerf_texts names;        // Of its labels, as the record spells them.
  bool has_list;

  int *labels;  // For each of those.
  float value;
  uint64_t text_hash;
  kerf_token_list tokens[2];  // The second is for KERF_PAIRS.
} kerf_example;

typedef KERF_ARRAY(kerf_example) kerf_examples;

typedef struct kerf_dataset {
  kerf_arena arena, texts;  // The second is released once they are tokenized.
  kerf_records *records;    // While one is open.
  kerf_examples train, eval;
  kerf_objective objective;
  kerf_texts labels;
  bool keeps_head;  // The checkpoint's own is for these labels.
  uint64_t hash;    // Of all examples.
} kerf_dataset;
void kerf_dataset_release(kerf_dataset *data);

KERF_MUST_USE kerf_status kerf_read_examples(kerf_dataset *data,
                                             const kerf_finetune_options *options,
                                             const kerf_notifier *notifier);
// Settles the objective and the labels. `base` is the checkpoint as it comes.
KERF_MUST_USE kerf_status kerf_find_labels(kerf_dataset *data, const kerf_finetune_options *options,
                                           const kerf_text_model *base);
KERF_MUST_USE kerf_status kerf_tokenize_examples(kerf_dataset *data, const kerf_text_model *model,
                                                 const kerf_notifier *notifier);

#define KERF_BAD_EXAMPLE(example, ...)                                                        \
  kerf_error_at((kerf_loc){&(kerf_text_file){.path = (example)->path}, (int)(example)->line}, \
                KERF_INVALID, __VA_ARGS__)

#endif
