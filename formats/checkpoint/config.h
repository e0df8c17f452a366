// What config.json says about an encoder.
#ifndef KERF_FORMATS_CHECKPOINT_CONFIG_H
#define KERF_FORMATS_CHECKPOINT_CONFIG_H

#include "formats/checkpoint/family.h"

typedef enum kerf_encoder_size {
  KERF_SIZE_NONE,
  KERF_SIZE_VOCABULARY,
  KERF_SIZE_POSITIONS,
  KERF_SIZE_TOKEN_TYPES,
  KERF_SIZE_HIDDEN,
  KERF_SIZE_INNER,
  KERF_SIZE_HEADS,
  KERF_SIZE_LAYERS,
  KERF_SIZE_LABELS,
  KERF_SIZE_COUNT
} kerf_encoder_size;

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
  const char *head_module;  // The dense layer that gives the logits, if not the family's own.
  int labels;               // 0 if config.json decides.
  bool pools_last;          // Without modules.json, a text's vector is that of its last token.
} kerf_architecture;

typedef struct kerf_encoder_config {
  kerf_loc loc;  // Names config.json.
  const kerf_family *family;
  const kerf_architecture *architecture;
  int64_t sizes[KERF_SIZE_COUNT];
  int32_t pad_id;
  double norm_epsilon;
  kerf_activation activation;
  kerf_dtype dtype;  // What the weights are said to be stored as.
} kerf_encoder_config;

// Refuses by name any setting that would change the answer and that kerf does not build.
KERF_MUST_USE kerf_status kerf_read_encoder_config(kerf_arena *arena, const char *folder,
                                                   kerf_encoder_config *out);
int64_t kerf_longest_sequence(const kerf_encoder_config *config);

#endif
