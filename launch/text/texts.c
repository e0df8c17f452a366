// Every rank encodes the texts, so that all know how many batches there are.
#include "launch/text/texts.h"

#include <string.h>

#include "launch/report/results.h"
#include "launch/report/timeline.h"

enum { MAX_ROWS = 32, WINDOW_OVERLAP = 128 };

typedef struct batcher {
  kerf_cli *cli;
  kerf_text_model model;
  KERF_ARRAY(kerf_text_item) items;
  KERF_ARRAY(kerf_text_row) rows;
  int first, count;  // The rows of the batch.
} batcher;

static kerf_status list_items(batcher *b, const kerf_text_options *options) {
  int texts = options->texts.count, pairs = options->pairs.count;
  if (!texts || (texts > 1 && pairs > 1 && texts != pairs))
    return KERF_ERROR(KERF_INVALID,
                      "there are %d --text and %d --text-pair; give as many of each, or one of "
                      "either to go with all of the other",
                      texts, pairs);
  for (int i = 0; i < kerf_max(texts, pairs); i++)
    KERF_PUSH(&b->cli->arena, b->items,
              (kerf_text_item){options->texts.at[i % texts],
                               pairs ? options->pairs.at[i % pairs] : NULL});
  return NULL;
}

static kerf_status encode(kerf_arena *arena, const kerf_text_model *model,
                          const kerf_text_item *item, kerf_encoding *out) {
  kerf_string pair = {item->pair, item->pair ? strlen(item->pair) : 0};
  return kerf_text_model_encode(model, arena, (kerf_string){item->text, strlen(item->text)},
                                item->pair ? &pair : NULL, out);
}

// Each row has the whole question, and a part of the context that overlaps the last row's.
static kerf_status add_windows(batcher *b, kerf_text_item *item) {
  kerf_arena *arena = &b->cli->arena;
  if (!item->pair)
    return KERF_ERROR(
        KERF_INVALID,
        "this model finds answers: give the question as --text and its context as --text-pair");
  kerf_text_model unlimited = b->model;
  unlimited.max_tokens = 0;
  kerf_encoding whole;
  KERF_TRY(encode(arena, &unlimited, item, &whole));
  int context = 0;
  for (int i = 0; i < whole.count; i++) context += whole.tokens[i].text == 1;
  int room = b->model.max_tokens - (whole.count - context);
  if (room < 1)
    return KERF_ERROR(KERF_INVALID,
                      "the question leaves no room for its context in the model's %d tokens",
                      b->model.max_tokens);
  for (int start = 0;; start += room - (int)kerf_min(WINDOW_OVERLAP, room / 2)) {
    kerf_token *tokens = KERF_NEW(arena, kerf_token, b->model.max_tokens);
    int count = 0;
    for (int i = 0, seen = 0; i < whole.count; i++) {
      bool is_context = whole.tokens[i].text == 1;
      if (!is_context || (seen >= start && seen < start + room)) tokens[count++] = whole.tokens[i];
      seen += is_context;
    }
    KERF_PUSH(arena, b->rows, (kerf_text_row){item, {tokens, count}});
    if (start + room >= context) return NULL;
  }
}

static kerf_status add_row(batcher *b, kerf_text_item *item) {
  kerf_text_row row = {item};
  KERF_TRY(encode(&b->cli->arena, &b->model, item, &row.encoding));
  KERF_PUSH(&b->cli->arena, b->rows, row);
  item->truncated = row.encoding.truncated;
  if (item->truncated && b->cli->leads)
    kerf_notify(&b->cli->notifier, "text %d was cut to the model's %d tokens", b->rows.count,
                b->model.max_tokens);
  return NULL;
}

static kerf_status make_rows(batcher *b, const kerf_text_options *options, bool in_windows) {
  KERF_TRY(list_items(b, options));
  for (int i = 0; i < b->items.count; i++)
    KERF_TRY_IN((in_windows ? add_windows : add_row)(b, &b->items.at[i]), "encoding text %d",
                i + 1);
  return NULL;
}

static kerf_status bind_batch(kerf_cli *cli, void *context) {
  static const char *const names[] = {"input_ids", "attention_mask", "token_type_ids"};
  const batcher *b = context;
  const kerf_text_row *rows = b->rows.at + b->first;
  int64_t length = 1;
  for (int r = 0; r < b->count; r++) length = kerf_max(length, rows[r].encoding.count);
  int64_t size = b->count * length;
  int32_t *ids = KERF_NEW(&cli->arena, int32_t, 3 * size), *mask = ids + size, *types = mask + size;
  for (int64_t at = 0; at < size; at++) {
    const kerf_encoding *encoding = &rows[at / length].encoding;
    mask[at] = at % length < encoding->count;
    ids[at] = mask[at] ? encoding->tokens[at % length].id : b->model.pad_id;
    types[at] = mask[at] ? encoding->tokens[at % length].type : 0;
  }
  for (int i = 0; i < 3; i++)
    KERF_TRY(kerf_runner_set_input(
        cli->runner, names[i],
        &(kerf_tensor){{KERF_I32, KERF_SHAPE(b->count, length)}, ids + i * size}));
  return NULL;
}

static kerf_status read_batch(kerf_cli *cli, void *context) {
  const batcher *b = context;
  for (int r = 0; r < b->count; r++)
    kerf_read_findings(cli, &b->model, &b->rows.at[b->first + r], r);
  return NULL;
}

static kerf_status print(kerf_cli *cli, void *context) {
  const batcher *b = context;
  return kerf_print_findings(cli, &b->model, b->items.at, b->items.count);
}

static kerf_status run_in_batches(batcher *b) {
  kerf_cli *cli = b->cli;
  KERF_TRY(kerf_prepare_outputs(cli));
  for (; b->first < b->rows.count; b->first += b->count) {
    b->count = (int)kerf_min(MAX_ROWS, b->rows.count - b->first);
    KERF_TRY(kerf_cli_lead(cli, bind_batch, b));
    KERF_TRY(kerf_runner_run(cli->runner));
    KERF_TRY(kerf_cli_lead(cli, read_batch, b));
  }
  if (cli->options.trace) KERF_TRY(kerf_write_timeline(cli));
  return kerf_cli_lead(cli, print, b);
}

kerf_status kerf_use_texts(kerf_cli *cli, const kerf_text_options *options, bool *is_answered) {
  const kerf_options *o = &cli->options;
  for (int i = 0; i < o->values.count; i++)
    if (!o->values.at[i].is_weight)
      return KERF_ERROR(KERF_INVALID, "--text makes the inputs, so --input cannot go with it");
  batcher b = {cli};
  bool embeds =
      o->function && strcmp(o->function + (*o->function == '@'), KERF_EMBED_FUNCTION) == 0;
  KERF_TRY(kerf_session_agree(
      cli->session, kerf_read_text_model(&cli->arena, o->files.at[0],
                                         embeds ? KERF_FOR_VECTORS : KERF_FOR_HEAD, &b.model)));
  bool has_head = b.model.head != KERF_HEAD_NONE && b.model.head != KERF_HEAD_POOLER;
  *is_answered = has_head && !o->function && !o->output && !o->expect;
  KERF_TRY(kerf_session_agree(
      cli->session, make_rows(&b, options, *is_answered && b.model.head == KERF_HEAD_SPAN)));
  if (*is_answered) return run_in_batches(&b);
  b.count = b.rows.count;
  return kerf_cli_lead(cli, bind_batch, &b);
}
