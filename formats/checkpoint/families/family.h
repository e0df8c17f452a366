// The kinds of model that kerf builds from a checkpoint. Each is a few functions over network/.
#ifndef KERF_FORMATS_CHECKPOINT_FAMILIES_FAMILY_H
#define KERF_FORMATS_CHECKPOINT_FAMILIES_FAMILY_H

#include "graph/build.h"

typedef struct kerf_net kerf_net;
typedef kerf_value *(*kerf_net_step)(kerf_net *n, kerf_value *x);

typedef struct kerf_family {
  const char *model_type;
  const char *class_prefix;  // Of the names in `architectures`.
  // A checkpoint with a task head keeps the encoder under one of these. They end with NULL.
  const char *const *weight_prefixes;
  const char *defaults;  // Where they are not BERT's; see kerf_settings_add_defaults.

  // Sets the fields of the net that are not BERT's, and gives the first layer's input.
  kerf_value *(*start)(kerf_net *n);
  kerf_net_step layer;
  // Gives the logits of the architecture's head. That of a whole text gets its pooled token.
  kerf_net_step head;
  kerf_net_step word_logits;  // The head of a language model.
  kerf_net_step pooler;       // Gives pooler_output from the first token. May be NULL.
  const char *final_norm;     // May be NULL.

  bool positions_skip_padding;  // They count the other tokens, from the padding's id plus one.
  bool has_rotary_positions, is_decoder;
} kerf_family;

extern const kerf_family *const kerf_families[];  // BERT is first. Ends with NULL.

#endif
