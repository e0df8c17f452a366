// The kinds of encoder that kerf builds, by how each differs from BERT.
#ifndef KERF_FORMATS_CHECKPOINT_FAMILY_H
#define KERF_FORMATS_CHECKPOINT_FAMILY_H

#include "graph/nn/nn.h"

typedef enum kerf_block_part {
  KERF_QUERY,
  KERF_KEY,
  KERF_VALUE,
  KERF_ATTENTION_OUTPUT,
  KERF_ATTENTION_NORM,
  KERF_EXPAND,
  KERF_CONTRACT,
  KERF_OUTPUT_NORM,
  KERF_BLOCK_PARTS
} kerf_block_part;

// A classifier of whole sequences: two dense layers on the first token.
typedef struct kerf_classifier {
  const char *hidden;
  kerf_activation activation;
  const char *output;
} kerf_classifier;

typedef struct kerf_family {
  const char *model_type;
  const char *class_prefix;        // Of the names in `architectures`.
  const char *weight_prefix;       // A checkpoint with a task head keeps the encoder under this.
  const char *layers;              // Layer N's modules are under this, N and a dot.
  const char *const *block_names;  // KERF_BLOCK_PARTS of them.
  // Pairs of BERT's key in config.json and this family's, ending with NULL. May be NULL.
  const char *const *renamed_keys;
  const kerf_classifier *classifier;
  int vocabulary, layer_count, pad_id;  // Defaults.
  bool has_token_types;
  bool has_fixed_epsilon;       // Its norms ignore layer_norm_eps.
  bool positions_skip_padding;  // They count the other tokens, from the padding's id plus one.
  const char *distance_table;   // Adds to attention's scores by the distance between tokens.
} kerf_family;

extern const kerf_family kerf_families[];  // BERT is first. Ends with a NULL model_type.

#endif
