// The pieces of words that a model knows.
#include <stdio.h>
#include <string.h>

#include "base/shape.h"
#include "formats/tokenizer/stages.h"

kerf_status kerf_vocabulary_add(const kerf_tokenizer_source *source, kerf_string text, int64_t id,
                                double score) {
  kerf_tokenizer *tokenizer = source->tokenizer;
  const char *key = kerf_arena_string(source->arena, text.bytes, text.length);
  if (id < 0 || id >= KERF_MAX_TOKEN_ID)
    return KERF_BAD_TOKENIZER(source, "the id of '%s' must be an integer from 0 to %d", key,
                              KERF_MAX_TOKEN_ID - 1);
  kerf_piece piece = {(int32_t)id, score};
  kerf_map_put(&tokenizer->model.pieces, source->arena, key, text.length,
               kerf_arena_copy(source->arena, &piece, sizeof piece));
  KERF_PUSH(source->arena, tokenizer->spellings,
            (kerf_spelling){key, (int32_t)id, (int32_t)text.length});
  tokenizer->model.longest = (int)kerf_max(tokenizer->model.longest, (int64_t)text.length);
  tokenizer->id_limit = (int32_t)kerf_max(tokenizer->id_limit, id + 1);
  return NULL;
}

kerf_status kerf_vocabulary_read(const kerf_tokenizer_source *source, const json_t *json) {
  if (!json_object_size(json))
    return KERF_BAD_TOKENIZER(source, "the vocabulary must be an object of tokens and their ids");
  const char *text;
  const json_t *id;
  json_object_foreach((json_t *)json, text, id) {
    kerf_string piece = {text, strlen(text)};
    KERF_TRY(kerf_vocabulary_add(source, piece, kerf_json_get_count(id, -1), 0));
  }
  return NULL;
}

const kerf_piece *kerf_vocabulary_find(const kerf_word_model *model, const char *bytes,
                                       int length) {
  return length <= model->longest ? kerf_map_get(&model->pieces, bytes, length) : NULL;
}

kerf_status kerf_vocabulary_id(const kerf_tokenizer_source *source, const char *text,
                               int32_t *out) {
  const kerf_piece *piece =
      kerf_vocabulary_find(&source->tokenizer->model, text, (int)strlen(text));
  if (!piece) return KERF_BAD_TOKENIZER(source, "the vocabulary lacks the token '%s'", text);
  *out = piece->id;
  return NULL;
}

bool kerf_vocabulary_spell(const kerf_word_model *model, const char *bytes, int length,
                           int32_t *ids) {
  for (int i = 0; model->byte_fallback && i < length; i++) {
    char name[8];
    int size = snprintf(name, sizeof name, "<0x%02X>", (uint8_t)bytes[i]);
    const kerf_piece *piece = kerf_vocabulary_find(model, name, size);
    if (!piece) return false;
    ids[i] = piece->id;
  }
  return model->byte_fallback;
}

void kerf_put_token(kerf_tokenizing *work, int32_t id, kerf_span word, int begin, int end) {
  kerf_extent origin = kerf_span_origin(word, begin, end);
  KERF_PUSH(work->arena, work->tokens, (kerf_token){id, .begin = origin.begin, .end = origin.end});
}

const kerf_string *kerf_tokenizer_pieces(const kerf_tokenizer *tokenizer, kerf_arena *arena,
                                         int count) {
  kerf_string *pieces = KERF_NEW(arena, kerf_string, count);
  for (int i = 0; i < count; i++) pieces[i].bytes = "";
  for (int i = 0; i < tokenizer->spellings.count; i++) {
    kerf_spelling one = tokenizer->spellings.at[i];
    if (one.id < count) pieces[one.id] = (kerf_string){one.text, (size_t)one.length};
  }
  return pieces;
}

int32_t kerf_tokenizer_mask_id(const kerf_tokenizer *tokenizer) { return tokenizer->mask_id; }
