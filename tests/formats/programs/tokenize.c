// Prints a folder's tokens for each line of standard input, for comparison with `tokenizers`.
//
// usage: tokenize FOLDER MAX_TOKENS
// A line is a JSON list of one or two texts. Its answer is ID:TYPE for each token.
#include <stdio.h>
#include <stdlib.h>

#include "formats/json.h"
#include "formats/tokenizer/tokenizer.h"

static kerf_string text_at(const json_t *list, size_t index) {
  const json_t *text = json_array_get(list, index);
  return (kerf_string){json_string_value(text), json_string_length(text)};
}

static kerf_status answer(kerf_arena *arena, const kerf_tokenizer *tokenizer, const json_t *list,
                          int max_tokens) {
  kerf_encode_request request = {text_at(list, 0), text_at(list, 1), max_tokens};
  kerf_encoding encoding;
  KERF_TRY(kerf_tokenizer_encode(tokenizer, arena, &request, &encoding));
  for (int i = 0; i < encoding.count; i++)
    printf("%s%d:%d", i ? " " : "", encoding.tokens[i].id, encoding.tokens[i].type);
  printf("\n");
  return NULL;
}

static kerf_status answer_all(kerf_arena *arena, const char *folder, int max_tokens) {
  const kerf_tokenizer *tokenizer;
  KERF_TRY(kerf_tokenizer_load(arena, (kerf_tokenizer_files){folder}, &tokenizer));
  kerf_arena_mark mark = kerf_arena_here(arena);
  for (json_t *list; (list = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL));) {
    kerf_status status = answer(arena, tokenizer, list, max_tokens);
    json_decref(list);
    KERF_TRY(status);
    kerf_arena_rewind(arena, mark);
  }
  return NULL;
}

static kerf_status run(const char *folder, int max_tokens) {
  KERF_RETURN_GUARDED(scratch, answer_all(scratch, folder, max_tokens));
}

int main(int argc, char **argv) {
  kerf_status status = argc == 3 ? run(argv[1], (int)strtol(argv[2], NULL, 10))
                                 : KERF_ERROR(KERF_INVALID, "usage: tokenize FOLDER MAX_TOKENS");
  if (!status) return 0;
  fprintf(stderr, "%s\n", kerf_status_message(status));
  kerf_status_free(status);
  return 2;
}
