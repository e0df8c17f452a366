// Tokens such as [SEP], which stand for themselves wherever a text has them.
#include <string.h>

#include "base/shape.h"
#include "formats/tokenizer/stages.h"
#include "formats/tokenizer/unicode.h"

kerf_added_spec kerf_added_spec_of(const json_t *json, int64_t id, bool special) {
  special = kerf_json_get_flag(json, "special", special);
  kerf_added_token token = {(int32_t)kerf_min(kerf_max(id, -1), KERF_MAX_TOKEN_ID),
                            kerf_json_get_flag(json, "single_word", false),
                            kerf_json_get_flag(json, "lstrip", false),
                            kerf_json_get_flag(json, "rstrip", false)};
  return (kerf_added_spec){kerf_json_get_text(json, "content", json_string_value(json)), token,
                           kerf_json_get_flag(json, "normalized", !special), special};
}

kerf_status kerf_added_token_add(const kerf_tokenizer_source *source, const kerf_added_spec *spec) {
  kerf_tokenizer *tokenizer = source->tokenizer;
  const char *content = spec->content;
  int length = (int)strlen(content);
  kerf_added_token token = spec->token;
  kerf_arena *arena = source->arena;
  kerf_span text = kerf_span_of(arena, kerf_arena_string(arena, content, length), length);
  kerf_added_tokens *tokens = &tokenizer->raw_added;
  if (spec->normalized) {
    kerf_tokenizing work = {arena};
    text = kerf_normalize(tokenizer, &work, text);
    KERF_TRY(work.status);
    tokens = &tokenizer->normalized_added;
  }
  if (!text.length) return NULL;
  kerf_map_put(&tokens->by_text, arena, text.bytes, text.length,
               kerf_arena_copy(arena, &token, sizeof token));
  int *longest = &tokens->longest[(uint8_t)text.bytes[0]];
  *longest = (int)kerf_max(*longest, text.length);
  return NULL;
}

static const kerf_added_token *longest_at(const kerf_added_tokens *tokens, kerf_span text, int at,
                                          int *end) {
  int length = (int)kerf_min(tokens->longest[(uint8_t)text.bytes[at]], text.length - at);
  for (; length > 0; length--) {
    const kerf_added_token *token = kerf_map_get(&tokens->by_text, text.bytes + at, length);
    *end = at + length;
    if (token) return token;
  }
  return NULL;
}

static bool touches_a_word(kerf_span text, int begin, int end) {
  return (begin > 0 &&
          kerf_char_is_word(kerf_utf8_code(text.bytes + kerf_utf8_previous(text.bytes, begin)))) ||
         (end < text.length && kerf_char_is_word(kerf_utf8_code(text.bytes + end)));
}

const kerf_added_token *kerf_added_token_find(const kerf_added_tokens *tokens, kerf_span text,
                                              int from, kerf_extent *found) {
  for (int at = from, end; tokens->by_text.count && at < text.length; at++) {
    const kerf_added_token *token = longest_at(tokens, text, at, &end);
    if (!token) continue;
    if (token->single_word && touches_a_word(text, at, end)) {
      at = end - 1;
      continue;
    }
    if (token->strip_left)
      at = from + kerf_span_skip_space_back(kerf_span_part(text, from, at), at - from);
    *found = (kerf_extent){at, token->strip_right ? kerf_span_skip_space(text, end) : end};
    return token;
  }
  return NULL;
}
