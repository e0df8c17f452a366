// The modules of modules.json that follow the Transformer.
#ifndef KERF_FORMATS_CHECKPOINT_SENTENCE_MODULES_H
#define KERF_FORMATS_CHECKPOINT_SENTENCE_MODULES_H

#include "formats/checkpoint/sentence.h"

#define KERF_TOKEN_FEATURE "token_embeddings"
#define KERF_TEXT_FEATURE "sentence_embedding"

// Appends their steps to that of the encoder. Under the caller's guard.
KERF_MUST_USE kerf_status kerf_read_sentence_modules(kerf_arena *arena, const char *folder,
                                                     kerf_sentence_config *out);
// Whether the first module is the older class that gives the logits of words.
KERF_MUST_USE kerf_status kerf_starts_with_masked_lm(kerf_arena *arena, const char *folder,
                                                     bool *out);
// The last step that makes the feature, or -1.
int kerf_find_feature(const kerf_sentence_config *config, const char *name);

#endif
