// Text to token ids, as Hugging Face's `tokenizers` gives them.
#ifndef KERF_FORMATS_TOKENIZER_TOKENIZER_H
#define KERF_FORMATS_TOKENIZER_TOKENIZER_H

#include "base/arena.h"

enum { KERF_MAX_TEXT_BYTES = 16 << 20 };

// It never changes once loaded, so any number of threads may encode with it.
typedef struct kerf_tokenizer kerf_tokenizer;

typedef struct kerf_tokenizer_files {
  const char *folder;
  const char *config;             // The model's config.json, or NULL. It may name the class.
  const char *sentence_settings;  // The sentence_bert_config.json that applies, or NULL.
} kerf_tokenizer_files;

// The files of a folder that may make up its tokenizer. The list ends with NULL.
extern const char *const kerf_tokenizer_file_names[];

// Builds the tokenizer that Transformers would from the folder's files, and refuses by name any
// setting that it cannot apply. The tokenizer lives in `arena`. Call it under a guard.
KERF_MUST_USE kerf_status kerf_tokenizer_load(kerf_arena *arena, kerf_tokenizer_files files,
                                              const kerf_tokenizer **out);
int kerf_tokenizer_max_tokens(const kerf_tokenizer *tokenizer);   // As its settings say; or 0.
bool kerf_tokenizer_cuts_start(const kerf_tokenizer *tokenizer);  // Of a text that is too long.
bool kerf_tokenizer_pads_start(const kerf_tokenizer *tokenizer);

// UTF-8, which may hold NULs.
typedef struct kerf_string {
  const char *bytes;
  size_t length;
} kerf_string;

// Lists how the vocabulary spells each id below `count`; one that it lacks is empty.
const kerf_string *kerf_tokenizer_pieces(const kerf_tokenizer *tokenizer, kerf_arena *arena,
                                         int count);
// The text of one such piece, which may be a part of a character.
const char *kerf_tokenizer_decode(const kerf_tokenizer *tokenizer, kerf_arena *arena,
                                  kerf_string piece);
int32_t kerf_tokenizer_mask_id(const kerf_tokenizer *tokenizer);  // Negative if it has none.

typedef struct kerf_encode_request {
  kerf_string text, second;  // `second.bytes` is NULL unless this is a pair.
  // Special tokens included; 0 is no limit. The longer text of a pair loses tokens first, from the
  // side that the tokenizer's settings name.
  int max_tokens;
  bool cuts_other_side;
} kerf_encode_request;

typedef struct kerf_token {
  int32_t id, type;    // For input_ids and token_type_ids.
  int32_t text;        // 0, or 1 in the second of a pair; -1 for a token that was put around them.
  int32_t word;        // The pieces of one word of a text share this number.
  int32_t begin, end;  // The bytes of that text that it stands for.
} kerf_token;

typedef struct kerf_encoding {
  const kerf_token *tokens;
  int count;
  bool truncated;
} kerf_encoding;

// Allocates the tokens from `arena`, and up to 150 bytes of scratch for each byte that it has to
// read to find them; call it under a guard, and rewind the arena between texts. It refuses invalid
// UTF-8, with the byte's offset, and a text past KERF_MAX_TEXT_BYTES.
KERF_MUST_USE kerf_status kerf_tokenizer_encode(const kerf_tokenizer *tokenizer, kerf_arena *arena,
                                                const kerf_encode_request *request,
                                                kerf_encoding *out);

#endif
