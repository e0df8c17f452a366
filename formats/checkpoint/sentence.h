// What sentence-transformers' files say about making a vector or a score of a text's tokens.
#ifndef KERF_FORMATS_CHECKPOINT_SENTENCE_H
#define KERF_FORMATS_CHECKPOINT_SENTENCE_H

#include "base/text.h"
#include "formats/checkpoint/config.h"
#include "formats/checkpoint/folders.h"
#include "formats/checkpoint/network/pooling.h"
#include "formats/tokenizer/tokenizer.h"

typedef enum kerf_step_module {
  KERF_MODULE_ENCODER,
  KERF_MODULE_POOLING,
  KERF_MODULE_DENSE,
  KERF_MODULE_NORMALIZE
} kerf_step_module;

// A module, which makes a named feature of the one that an earlier step made.
typedef struct kerf_sentence_step {
  kerf_step_module module;
  const char *name;    // Its folder in the checkpoint, such as 2_Dense.
  const char *output;  // The feature's name.
  int input;           // An earlier step.
  int64_t width;       // Of the feature,
  bool is_per_token;   // which has a vector for each token, or one for the text.

  KERF_ARRAY(kerf_pooling_mode) poolings;  // Their results are joined.
  bool pools_prompt;
  int saturations;  // SPLADE pools log(1 + max(x, 0)), with the logarithm taken so many times.

  bool has_bias;               // Of a Dense module.
  kerf_activation activation;  // May be NULL.
} kerf_sentence_step;

// What a step gives, cut to `width`.
typedef struct kerf_feature {
  int step;
  int64_t width;
  const char *missing;  // The error if no step gives it; else NULL.
} kerf_feature;

typedef struct kerf_sentence_config {
  // The encoder comes first. It gives the tokens after `layers` layers, or else its pooler's
  // vector.
  KERF_ARRAY(kerf_sentence_step) steps;
  int64_t layers;
  bool predicts_words;  // The encoder gives its words' logits instead.
  kerf_feature for_text, for_tokens;
  bool is_sparse;
  bool has_chat_template;  // sentence-transformers would put it around each text.
  kerf_tokenizer_files tokenizer;
  const char *prompt;            // The default one, or "".
  kerf_texts named_prompts;      // A name, and then its prompt.
  const char *score_activation;  // A cross-encoder's, as a Python name; or NULL.
} kerf_sentence_config;

// sentence-transformers follows a checkpoint's files only in the class that saved them, so a
// cross-encoder's prompt is not for its vectors.
typedef enum kerf_text_purpose {
  KERF_FOR_VECTORS,
  KERF_FOR_TOKEN_VECTORS,
  KERF_FOR_HEAD  // Vectors too, if the model has no head.
} kerf_text_purpose;

// Without those files a text's vector is the mean of its tokens'. Under the caller's guard.
KERF_MUST_USE kerf_status kerf_read_sentence_config(kerf_arena *arena,
                                                    const kerf_checkpoint_folders *folders,
                                                    const kerf_encoder_config *encoder,
                                                    kerf_text_purpose purpose,
                                                    kerf_sentence_config *out);
// The names that the Transformer module's settings may have, in order; the list ends with NULL.
extern const char *const kerf_sentence_settings_files[];

#endif
