// The stages of a tokenizer, in the order that a text meets them: added tokens are cut out, the
// rest is normalized and split into words, a model gives each word's tokens, and a template puts
// special tokens around them. Each stage reads its own part of tokenizer.json.
#ifndef KERF_FORMATS_TOKENIZER_STAGES_H
#define KERF_FORMATS_TOKENIZER_STAGES_H

#include "base/map.h"
#include "formats/json.h"
#include "formats/tokenizer/span.h"
#include "formats/tokenizer/tokenizer.h"

// The state of one encoding.
typedef struct kerf_tokenizing {
  kerf_arena *arena;
  kerf_status status;    // The first error. The stages carry on, and their results are dropped.
  kerf_extents matches;  // Of the last kerf_pattern_find.
  void *regex_state;
  KERF_ARRAY(kerf_token) tokens;
} kerf_tokenizing;

// A tokenizer that is being read from a file.
typedef struct kerf_tokenizer_source {
  kerf_arena *arena;
  const char *path;
  kerf_tokenizer *tokenizer;
} kerf_tokenizer_source;

// One of these is set.
typedef struct kerf_pattern {
  const char *literal;
  const void *regex;
  bool (*is_member)(int32_t code);      // Each such character is a match.
  int (*scan)(kerf_span text, int at);  // Returns where a match at `at` ends; `at` for none.
} kerf_pattern;

KERF_MUST_USE kerf_status kerf_pattern_read(const kerf_tokenizer_source *source, const json_t *json,
                                            kerf_pattern *out);
void kerf_pattern_find(const kerf_pattern *pattern, kerf_tokenizing *work, kerf_span text);

typedef struct kerf_added_token {
  int32_t id;
  bool single_word, strip_left, strip_right;
} kerf_added_token;

typedef struct kerf_added_tokens {
  kerf_map by_text;
  int longest[256];  // In bytes, by the first byte.
} kerf_added_tokens;

typedef struct kerf_added_spec {
  const char *content;
  kerf_added_token token;  // Its id is the one that a file lists, which only orders new tokens.
  bool normalized, special;
} kerf_added_spec;

// `json` is an object, or the content alone. `special` holds unless the object says otherwise.
kerf_added_spec kerf_added_spec_of(const json_t *json, int64_t id, bool special);
// Comes after the normalizers and the model. The spec has the token's true id.
KERF_MUST_USE kerf_status kerf_added_token_add(const kerf_tokenizer_source *source,
                                               const kerf_added_spec *spec);
// Returns the first such token at or after `from`, and its bytes in `found`; or NULL.
const kerf_added_token *kerf_added_token_find(const kerf_added_tokens *tokens, kerf_span text,
                                              int from, kerf_extent *found);

typedef struct kerf_normalizer kerf_normalizer;
struct kerf_normalizer {
  kerf_span (*apply)(const kerf_normalizer *self, kerf_tokenizing *work, kerf_span text);
  void (*put_char)(kerf_span_writer *out, int32_t code, kerf_extent origin);
  kerf_pattern pattern;
  const char *content;
  const struct kerf_charsmap *charsmap;
  bool compatibility, compose, left, right;
};

KERF_MUST_USE kerf_status kerf_normalizer_read(const kerf_tokenizer_source *source,
                                               const json_t *json);
// `settings` are those of tokenizer_config.json.
void kerf_normalizer_add_bert(const kerf_tokenizer_source *source, const json_t *settings);
void kerf_normalizer_add_lower_case(const kerf_tokenizer_source *source);
kerf_span kerf_normalize(const kerf_tokenizer *tokenizer, kerf_tokenizing *work, kerf_span text);
kerf_span kerf_replace(kerf_tokenizing *work, kerf_span text, const kerf_pattern *pattern,
                       const char *content);
kerf_span kerf_normal_form(const kerf_normalizer *self, kerf_tokenizing *work, kerf_span text);
KERF_MUST_USE kerf_status kerf_charsmap_read(const kerf_tokenizer_source *source,
                                             const json_t *json, kerf_normalizer *out);

typedef enum kerf_split_rule {
  KERF_SPLIT_NEVER,
  KERF_SPLIT_REMOVED,
  KERF_SPLIT_ISOLATED,
  KERF_SPLIT_WITH_PREVIOUS,
  KERF_SPLIT_WITH_NEXT,
  KERF_SPLIT_CONTIGUOUS
} kerf_split_rule;

// A pre-tokenizer does these to each piece, in this order.
typedef struct kerf_splitter {
  const char *space;   // Replaces spaces, or NULL.
  const char *prefix;  // Goes before a piece that lacks it, or NULL.
  bool prefix_first_only;
  kerf_pattern pattern;
  bool invert;
  kerf_split_rule rule;
  bool spell_bytes;  // Each byte becomes a printable character.
} kerf_splitter;

KERF_MUST_USE kerf_status kerf_splitter_read(const kerf_tokenizer_source *source,
                                             const json_t *json);
void kerf_splitter_add_bert(const kerf_tokenizer_source *source);
void kerf_splitter_add_byte_level(const kerf_tokenizer_source *source, bool adds_prefix,
                                  bool splits);
void kerf_splitter_add_sentencepiece(const kerf_tokenizer_source *source, bool adds_prefix);
kerf_spans kerf_split_words(const kerf_tokenizer *tokenizer, kerf_tokenizing *work, kerf_span text);

typedef struct kerf_piece {
  int32_t id;
  double score;
} kerf_piece;

typedef struct kerf_word_model kerf_word_model;
struct kerf_word_model {
  // Appends to the work's tokens.
  void (*tokenize)(const kerf_word_model *self, kerf_tokenizing *work, kerf_span word);
  kerf_map pieces;
  int longest;                  // The bytes of the longest piece.
  int32_t unknown;              // -1 if there is none.
  const char *prefix, *suffix;  // Of pieces that go on with a word, and of those that end one.
  bool byte_fallback;
  int max_word_chars;                // WordPiece
  kerf_map merges;                   // BPE
  int merge_count;                   // BPE
  bool fuse_unknown, ignore_merges;  // BPE
  const uint8_t *starts;             // Unigram: a bit by the hash of each start of each piece.
  double unknown_score;              // Unigram
};

KERF_MUST_USE kerf_status kerf_vocabulary_add(const kerf_tokenizer_source *source, kerf_string text,
                                              int64_t id, double score);
// From an object that maps pieces to ids.
KERF_MUST_USE kerf_status kerf_vocabulary_read(const kerf_tokenizer_source *source,
                                               const json_t *json);
const kerf_piece *kerf_vocabulary_find(const kerf_word_model *model, const char *bytes, int length);
KERF_MUST_USE kerf_status kerf_vocabulary_id(const kerf_tokenizer_source *source, const char *text,
                                             int32_t *out);
// The id of the piece <0xNN> for each byte. False if the model does not fall back on those.
bool kerf_vocabulary_spell(const kerf_word_model *model, const char *bytes, int length,
                           int32_t *ids);
void kerf_put_token(kerf_tokenizing *work, int32_t id, kerf_span word, int begin, int end);

// These two follow the vocabulary. `json` is the model's, or NULL for the defaults.
KERF_MUST_USE kerf_status kerf_wordpiece_read(const kerf_tokenizer_source *source,
                                              const json_t *json, const char *unknown);
KERF_MUST_USE kerf_status kerf_bpe_read(const kerf_tokenizer_source *source, const json_t *json);
KERF_MUST_USE kerf_status kerf_bpe_read_merges(const kerf_tokenizer_source *source,
                                               const json_t *merges);
// `line` is two pieces with a space between them.
KERF_MUST_USE kerf_status kerf_bpe_add_merge_line(const kerf_tokenizer_source *source,
                                                  kerf_string line);
KERF_MUST_USE kerf_status kerf_unigram_read(const kerf_tokenizer_source *source,
                                            const json_t *json);

// Each entry is a special token, or stands for all of text 0 or text 1 with a type.
typedef KERF_ARRAY(kerf_token) kerf_template;

// `json` is the post-processor.
KERF_MUST_USE kerf_status kerf_template_read(const kerf_tokenizer_source *source,
                                             const json_t *json);
void kerf_template_set_bert(const kerf_tokenizer_source *source, int32_t first, int32_t separator);
void kerf_template_set_roberta(const kerf_tokenizer_source *source, int32_t first,
                               int32_t separator);

typedef struct kerf_spelling {
  const char *text;
  int32_t id, length;
} kerf_spelling;

struct kerf_tokenizer {
  kerf_added_tokens raw_added, normalized_added;
  KERF_ARRAY(kerf_normalizer) normalizers;
  KERF_ARRAY(kerf_splitter) splitters;
  kerf_word_model model;
  kerf_template single, pair;
  KERF_ARRAY(kerf_spelling) spellings;  // Of the pieces, and then of the added tokens.
  int32_t id_limit, mask_id;
  int max_tokens;
  bool has_regex, cuts_start, pads_start;
};

enum { KERF_MAX_TOKEN_ID = 1 << 30, KERF_MAX_ADDED_BYTES = 1024 };

#define KERF_BAD_TOKENIZER(source, ...) KERF_ERROR_IN((source)->path, KERF_INVALID, __VA_ARGS__)
#define KERF_UNKNOWN_STAGE(source, stage, type)   \
  KERF_ERROR_IN((source)->path, KERF_UNSUPPORTED, \
                "the %s '%s' is not supported; docs/text.md lists those that are", stage, type)

#endif
