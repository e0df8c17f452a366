// What config.json says about an encoder.
#ifndef KERF_FORMATS_CHECKPOINT_CONFIG_H
#define KERF_FORMATS_CHECKPOINT_CONFIG_H

#include "formats/checkpoint/families/family.h"
#include "formats/checkpoint/settings.h"

typedef enum kerf_head {
  KERF_HEAD_NONE,      // last_hidden_state
  KERF_HEAD_POOLER,    // last_hidden_state, and pooler_output if the weights have a pooler.
  KERF_HEAD_SEQUENCE,  // logits, of the pooled first token.
  KERF_HEAD_TOKENS,    // logits, of each token.
  KERF_HEAD_SPAN       // start_logits and end_logits.
} kerf_head;

typedef struct kerf_architecture {
  const char *name;  // After the family's class prefix.
  kerf_head head;
  int labels;           // 0 if config.json decides.
  bool predicts_words;  // It has the function `logits`.
  bool pools_last;      // Without modules.json, a text's vector is that of its last token.
} kerf_architecture;

// An exported graph that stands in for a family.
typedef struct kerf_exported {
  const struct kerf_model
      *model;          // Its variables are the encoder's first. NULL if it was only surveyed.
  bool gives_vectors;  // It pools a text's tokens itself.
  int64_t width;       // Of those.
  bool
      takes_one_text;  // It is fixed to that, or else the texts of a batch would affect each other.
} kerf_exported;

// What all families have. Each reads the rest from `settings`, as it builds.
typedef struct kerf_encoder_config {
  kerf_settings settings;
  const kerf_family *family;
  const kerf_architecture *architecture;
  int64_t vocabulary, positions, token_types, hidden, layers, labels;
  int32_t pad_id;
  kerf_dtype dtype;  // What the weights are said to be stored as.
  kerf_exported exported;
} kerf_encoder_config;

// Refuses by name any setting that would change the answer and that kerf does not build.
KERF_MUST_USE kerf_status kerf_read_encoder_config(kerf_arena *arena, const char *folder,
                                                   kerf_encoder_config *out);
// For an exported graph, whose config.json may be of any model, or missing.
KERF_MUST_USE kerf_status kerf_read_any_config(kerf_arena *arena, const char *folder,
                                               kerf_encoder_config *out);
const kerf_architecture *kerf_architecture_named(const char *name);  // NULL is the bare model.
int64_t kerf_longest_sequence(const kerf_encoder_config *config);

#endif
