// A checkpoint that is read to be fine-tuned: with another head, with dropout, and with adapters.
//
// Its packed functions take two more arguments, which may be left out. `dropout_keys` has a random
// i32 for each token, and turns dropout on. `places` lists the tokens of each row that `logits` is
// for.
#ifndef KERF_FORMATS_CHECKPOINT_TUNING_H
#define KERF_FORMATS_CHECKPOINT_TUNING_H

#include "formats/checkpoint/sentence.h"
#include "graph/model.h"

static const double KERF_LORA_SCALE = 2;  // An adapter adds this times B times A to its weight.

// Where a variable belongs in a checkpoint's files.
typedef struct kerf_origin {
  const char *tensor;  // Without the encoder's prefix. NULL for an adapter's A or B.
  int part, parts;     // The variable is one of so many equal runs of the tensor's rows.
  int adapter;         // The index of the variable A that adapts it, which B follows; or 0.
  bool is_in_head, is_new;
} kerf_origin;

typedef struct kerf_tuning {
  const char *architecture;  // After the family's class prefix.
  int labels;
  bool keeps_head;  // Otherwise the last layer of the checkpoint's own is replaced.
  int lora_rank;    // Or 0.
  double dropout;   // Negative for the config's own rates.
  uint64_t seed;    // Of new weights.
  // May be set once the model is read, if its table of words is cut down: each word's row there.
  const int32_t *word_rows;

  // These are filled in, and last as long as the model.
  const kerf_encoder_config *config;
  const kerf_sentence_config *sentence;
  int word_table;                   // The index of that variable.
  KERF_ARRAY(kerf_origin) origins;  // For each variable.
} kerf_tuning;

// As kerf_read_checkpoint. `tuning` is lent for the model's life.
KERF_MUST_USE kerf_status kerf_read_checkpoint_to_tune(kerf_model *model, const char *folder,
                                                       kerf_tuning *tuning);

#endif
