#include "jobs/text/rows.h"

#include <string.h>

#include "base/shape.h"

enum { WINDOW_OVERLAP = 128 };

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

// Each row has the whole question, and a part of the context that overlaps the last row's.
static kerf_status add_windows(const kerf_encoding *whole, kerf_arena *arena, int max_tokens,
                               kerf_rows *out) {
  int first = 0, context = 0;
  while (first < whole->count && whole->tokens[first].text != 1) first++;
  while (first + context < whole->count && whole->tokens[first + context].text == 1) context++;
  int after = whole->count - first - context, room = max_tokens - first - after;
  if (room < 1)
    return KERF_ERROR(KERF_INVALID,
                      "the question leaves no room for its context in the model's %d tokens",
                      max_tokens);
  for (int start = 0;; start += room - (int)kerf_min(WINDOW_OVERLAP, room / 2)) {
    int taken = (int)kerf_min(room, context - start);
    kerf_token *tokens = KERF_NEW(arena, kerf_token, first + taken + after);
    memcpy(tokens, whole->tokens, first * sizeof *tokens);
    memcpy(tokens + first, whole->tokens + first + start, taken * sizeof *tokens);
    memcpy(tokens + first + taken, whole->tokens + first + context, after * sizeof *tokens);
    KERF_PUSH(arena, *out, (kerf_encoding){tokens, first + taken + after});
    if (start + room >= context) return NULL;
  }
}

kerf_status kerf_encode_rows(const kerf_text_model *model, kerf_arena *arena, kerf_string text,
                             const kerf_string *pair, bool in_windows, kerf_rows *out) {
  *out = (kerf_rows){0};
  if (in_windows && !pair)
    return KERF_ERROR(
        KERF_INVALID,
        "this model finds answers: give the question as --text and its context as --text-pair");
  kerf_text_model limited = *model;
  if (in_windows) limited.max_tokens = 0;
  kerf_encoding whole;
  KERF_TRY(encode(&limited, arena, text, pair, &whole));
  if (in_windows) return add_windows(&whole, arena, model->max_tokens, out);
  KERF_PUSH(arena, *out, whole);
  return NULL;
}
