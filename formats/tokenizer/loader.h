// What the files that load a tokenizer share. They follow Transformers 5, in which a tokenizer's
// class decides how much of tokenizer.json counts: the generic class takes all of it, while BERT's
// and the others take only the vocabulary, and build the other stages from their settings.
#ifndef KERF_FORMATS_TOKENIZER_LOADER_H
#define KERF_FORMATS_TOKENIZER_LOADER_H

#include "formats/tokenizer/stages.h"

// What special tokens are for, in the order in which new ones get their ids.
typedef enum kerf_token_role {
  KERF_ROLE_BEGIN,
  KERF_ROLE_END,
  KERF_ROLE_UNKNOWN,
  KERF_ROLE_SEPARATOR,
  KERF_ROLE_PAD,
  KERF_ROLE_CLASS,
  KERF_ROLE_MASK,
  KERF_ROLE_COUNT
} kerf_token_role;

typedef struct kerf_tokenizer_loader kerf_tokenizer_loader;

typedef enum kerf_template_kind {
  KERF_TEMPLATE_OF_FILE,
  KERF_TEMPLATE_OF_BERT,
  KERF_TEMPLATE_OF_ROBERTA,  // It has two separators between the texts of a pair.
  KERF_TEMPLATE_OF_FILE_OR_BERT
} kerf_template_kind;

typedef struct kerf_tokenizer_class {
  const char *const *names;  // Without "Tokenizer".
  const char *model;         // As tokenizer.json names it; NULL for the generic class.
  // Makes the stages. `model` is tokenizer.json's, or NULL if there is no such file.
  kerf_status (*build)(kerf_tokenizer_loader *loader, const json_t *model);
  const char *const *roles;  // The default token for each role, or NULL.
  kerf_template_kind template;
  kerf_token_role first, separator;
  bool gives_types, pads_start;
  int unknown_id;                   // Of a Unigram model; -1 if it is that of the unknown token.
  const char *const *extra_tokens;  // Its default special tokens without a role, or NULL.
} kerf_tokenizer_class;

struct kerf_tokenizer_loader {
  kerf_tokenizer_source source;  // Its path is that of the file in hand.
  kerf_tokenizer_files files;
  const kerf_tokenizer_class *class;
  const char *settings_path;
  // The loader owns these trees. All but the first two are NULL if their file is absent.
  json_t *settings;  // tokenizer_config.json, and what other files overrule in it.
  json_t *call;      // What sentence-transformers passes with each text.
  json_t *config, *sentence, *special_map, *added_ids, *whole;
  json_t *stage;   // The last one that a class has spelled out.
  kerf_map added;  // From a token's text to its kerf_added_spec.
};

// classes.c
KERF_MUST_USE kerf_status kerf_tokenizer_choose_class(kerf_tokenizer_loader *loader);
// load.c: each reads a model's vocabulary, from `model` or else from the older files.
KERF_MUST_USE kerf_status kerf_load_whole(kerf_tokenizer_loader *loader, const json_t *model);
KERF_MUST_USE kerf_status kerf_load_wordpiece(kerf_tokenizer_loader *loader, const json_t *model);
KERF_MUST_USE kerf_status kerf_load_bpe(kerf_tokenizer_loader *loader, const json_t *model);
KERF_MUST_USE kerf_status kerf_load_unigram(kerf_tokenizer_loader *loader, const json_t *model);

// settings.c: reads the side files, merges the settings, and picks the class.
KERF_MUST_USE kerf_status kerf_tokenizer_read_settings(kerf_tokenizer_loader *loader);
// Applies those that act on the finished stages: limits, sides, token types.
KERF_MUST_USE kerf_status kerf_tokenizer_apply_settings(kerf_tokenizer_loader *loader);

// special.c: the token that has a role, or NULL.
const char *kerf_role_token(const kerf_tokenizer_loader *loader, kerf_token_role role);
// Adds the tokens that any of the files list, and the template of a class that has its own.
KERF_MUST_USE kerf_status kerf_tokenizer_add_tokens(kerf_tokenizer_loader *loader);

#endif
