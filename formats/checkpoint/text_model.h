// What a checkpoint folder says about text: how to make its inputs, and how to read its results.
//
// A checkpoint's public functions take input_ids, attention_mask and token_type_ids, as batch x
// sequence; a model without token types ignores the last. `main` returns what the architecture
// does, and `embed` returns sentence vectors, batch x width. Each has a private twin for packed
// batches, which takes text_indices in place of the mask, and text_ranges: see kerf_layout.
#ifndef KERF_FORMATS_CHECKPOINT_TEXT_MODEL_H
#define KERF_FORMATS_CHECKPOINT_TEXT_MODEL_H

#include "formats/checkpoint/sentence.h"
#include "formats/tokenizer/tokenizer.h"

#define KERF_EMBED_FUNCTION "embed"
#define KERF_TOKENS_FUNCTION "embed_tokens"
// For each token: the probabilities of its likeliest words, and then their ids.
#define KERF_FILL_FUNCTION "fill_mask"
enum { KERF_FILLED_WORDS = 5 };
#define KERF_PACKED_SUFFIX ".packed"

// What turns a head's logits into scores.
typedef enum kerf_scoring {
  KERF_SCORE_SOFTMAX,
  KERF_SCORE_SIGMOID,
  KERF_SCORE_LOGITS,
  KERF_SCORE_TANH,
  KERF_SCORE_RELU
} kerf_scoring;

typedef struct kerf_text_model {
  const kerf_tokenizer *tokenizer;
  const char *tokenizer_folder;
  int max_tokens;  // Of a text or a pair, special tokens included.
  int32_t pad_id;
  int32_t vocabulary, token_types;  // How many of each the encoder has.
  const char *prompt;               // Goes before a text, or the first of a pair; often "".
  kerf_texts named_prompts;         // A name, and then its prompt.
  const char
      *unpooled_prompt;  // The prompt that pooling leaves out, which no other can replace; or NULL.
  bool cuts_other_side;  // Than the tokenizer's own.
  const char *pooling;   // "cls", "mean", "last_token" or "splade", whichever is nearest.
  int width;             // Of a text's vector; 0 if the model has none.
  int token_width;       // The same for a token's.
  bool is_sparse;        // Most of a vector is zeros.
  bool is_exported;      // Its encoder is an exported graph, which takes no packed batches.
  bool takes_one_text;   // In a batch.

  kerf_head head;             // A reranker is KERF_HEAD_SEQUENCE with one label.
  bool fills_masks;           // It has no other head.
  const kerf_string *pieces;  // The vocabulary, if it fills masks.
  int label_count;
  const char *const *labels;
  kerf_scoring scoring;
} kerf_text_model;

// Loads the tokenizer too, and reads no weights. All of it lives in `arena`; call it under a guard.
// `prompt` replaces the checkpoint's own prompt and its chat template, unless it is NULL.
KERF_MUST_USE kerf_status kerf_read_text_model(kerf_arena *arena, const char *folder,
                                               kerf_text_purpose purpose, const char *prompt,
                                               kerf_text_model *out);

// Gives the model another prompt, which is lent.
KERF_MUST_USE kerf_status kerf_text_model_set_prompt(kerf_text_model *model, const char *prompt);

// kerf_tokenizer_encode with the model's limit and prompt. `second` is NULL for a single
// text. Offsets count from the start of the prompt.
KERF_MUST_USE kerf_status kerf_text_model_encode(const kerf_text_model *model, kerf_arena *arena,
                                                 kerf_string text, const kerf_string *second,
                                                 kerf_encoding *out);

// Replaces one row of `label_count` logits with its scores.
void kerf_text_model_score(const kerf_text_model *model, float *row);
void kerf_softmax_of(float *row, int count);

#endif
