#include "jobs/text/rows.h"

#include <string.h>

#include "base/shape.h"

static kerf_status encode(const kerf_text_model *model, kerf_arena *arena, kerf_string text,
                          const kerf_string *pair, kerf_encoding *out) {
  KERF_TRY(kerf_text_model_encode(model, arena, text, pair, out));
  int32_t prompt = (int32_t)strlen(model->prompt);
  if (prompt == 0) return NULL;
  kerf_token *tokens = kerf_arena_copy(arena, out->tokens, out->count * sizeof *tokens);
  for (kerf_token *token = tokens; token < tokens + out->count; token++) {
    if (token->text != 0) continue;
    if (token->end <= prompt) token->text = -1;
    token->begin = (int32_t)kerf_max(token->begin - prompt, 0);
    token->end = (int32_t)kerf_max(token->end - prompt, 0);
  }
  out->tokens = tokens;
  return NULL;
}

// Each row has a part of text number `cut`, and all that is around that text.
static kerf_status add_windows(const kerf_encoding *whole, kerf_arena *arena, int cut,
                               int max_tokens, int overlap, kerf_rows *out) {
  int first = 0, length = 0;
  while (first < whole->count && whole->tokens[first].text != cut) first++;
  while (first + length < whole->count && whole->tokens[first + length].text == cut) length++;
  int after = whole->count - first - length, room = max_tokens - first - after;
  if (room < (length > 0))
    return KERF_ERROR(KERF_INVALID,
                      "the question leaves no room for its context in the model's %d tokens",
                      max_tokens);
  for (int start = 0;; start += room - (int)kerf_min(overlap, room / 2)) {
    int taken = (int)kerf_min(room, length - start);
    kerf_token *tokens = KERF_NEW(arena, kerf_token, first + taken + after);
    memcpy(tokens, whole->tokens, first * sizeof *tokens);
    memcpy(tokens + first, whole->tokens + first + start, taken * sizeof *tokens);
    memcpy(tokens + first + taken, whole->tokens + first + length, after * sizeof *tokens);
    KERF_PUSH(arena, *out, (kerf_encoding){tokens, first + taken + after});
    if (start + room >= length) return NULL;
  }
}

kerf_status kerf_encode_rows(const kerf_text_model *model, kerf_arena *arena, kerf_string text,
                             const kerf_string *pair, int overlap, kerf_rows *out) {
  *out = (kerf_rows){0};
  kerf_text_model limited = *model;
  if (overlap >= 0) limited.max_tokens = 0;
  kerf_encoding whole;
  KERF_TRY(encode(&limited, arena, text, pair, &whole));
  if (overlap >= 0 && whole.count > model->max_tokens)
    return add_windows(&whole, arena, pair != NULL, model->max_tokens, overlap, out);
  KERF_PUSH(arena, *out, whole);
  return NULL;
}

kerf_status kerf_encode_for_head(const kerf_text_model *model, kerf_arena *arena, kerf_string text,
                                 const kerf_string *pair, int overlap, kerf_rows *out) {
  if (model->head == KERF_HEAD_SPAN && !pair)
    return KERF_ERROR(KERF_INVALID,
                      "this model finds answers, so each question needs its context: give that as "
                      "--text-pair or --pair-field");
  if (model->head == KERF_HEAD_SPAN && overlap < 0) overlap = KERF_USUAL_OVERLAP;
  return kerf_encode_rows(model, arena, text, pair, overlap, out);
}
