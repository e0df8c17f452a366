// Every rank encodes the texts, so that all know how many batches there are.
#include "launch/commands/run_texts.h"

#include <string.h>

#include "jobs/replicas/batch.h"
#include "launch/commands/text_job.h"
#include "launch/report/findings.h"
#include "launch/report/results.h"
#include "runtime/profile/timeline.h"

enum { MAX_ROWS = 32 };

// A long context takes several rows.
typedef struct row {
  kerf_predicted *item;
  kerf_sequence sequence;
} row;

typedef struct batcher {
  kerf_cli *cli;
  kerf_text_model model;
  KERF_ARRAY(kerf_predicted) items;
  KERF_ARRAY(row) rows;
  int first, count;  // The rows of the batch.
  kerf_batch batch;
  bool pads_start;
} batcher;

static kerf_status list_items(batcher *b, const kerf_run_texts *options) {
  kerf_texts texts = options->texts, pairs = options->pairs;
  KERF_TRY(kerf_pair_up(&b->cli->arena, &texts, &pairs));
  for (int i = 0; i < texts.count; i++)
    KERF_PUSH(&b->cli->arena, b->items,
              (kerf_predicted){{texts.at[i], pairs.count ? pairs.at[i] : NULL}});
  return NULL;
}

static kerf_status add_rows(batcher *b, kerf_predicted *item, bool runs_head) {
  kerf_arena *arena = &b->cli->arena;
  const char *text = item->findings.text, *pair = item->findings.pair;
  kerf_rows rows;
  KERF_TRY((runs_head ? kerf_encode_for_head : kerf_encode_rows)(
      &b->model, arena, (kerf_string){text, strlen(text)},
      pair ? &(kerf_string){pair, strlen(pair)} : NULL, KERF_NO_WINDOWS, &rows));
  for (int i = 0; i < rows.count; i++) KERF_PUSH(arena, b->rows, (row){item, {rows.at[i]}});
  item->is_truncated = rows.at[0].truncated;
  if (item->is_truncated && b->cli->leads)
    kerf_notify(&b->cli->notifier, "text %d was cut to the model's %d tokens", b->rows.count,
                b->model.max_tokens);
  return NULL;
}

static kerf_status make_rows(batcher *b, const kerf_run_texts *options, bool runs_head) {
  KERF_TRY(list_items(b, options));
  for (int i = 0; i < b->items.count; i++)
    KERF_TRY_IN(add_rows(b, &b->items.at[i], runs_head), "encoding text %d", i + 1);
  return NULL;
}

static kerf_status bind_batch(kerf_cli *cli, void *context) {
  batcher *b = context;
  row *rows = b->rows.at + b->first;
  b->batch = (kerf_batch){b->count, 1, .first = &rows->sequence};
  for (int r = 0; r < b->count; r++) {
    b->batch.length = (int)kerf_max(b->batch.length, rows[r].sequence.encoding.count);
    rows[r].sequence.next = r + 1 < b->count ? &rows[r + 1].sequence : NULL;
  }
  int32_t *inputs =
      KERF_NEW(&cli->arena, int32_t, kerf_input_count((size_t)b->count * b->batch.length, 0));
  return kerf_batch_bind(&b->batch, (kerf_padding){b->model.pad_id, b->pads_start}, inputs,
                         cli->runner);
}

static kerf_status read_batch(kerf_cli *cli, void *context) {
  const batcher *b = context;
  kerf_result_size size = kerf_result_size_of(&b->model, KERF_TASK_PREDICT);
  for (kerf_sequence *s = b->batch.first; s; s = s->next)
    s->result = KERF_NEW(&cli->arena, float, kerf_result_floats(size, 1, s->encoding.count));
  kerf_batch_collect(&b->batch, size, cli->runner);
  for (const row *r = b->rows.at + b->first; r < b->rows.at + b->first + b->count; r++)
    kerf_read_findings(&cli->arena, &b->model, &r->sequence.encoding, r->sequence.result,
                       &r->item->findings);
  return NULL;
}

static kerf_status print(kerf_cli *cli, void *context) {
  const batcher *b = context;
  return kerf_print_findings(&cli->arena, cli->options.json, &b->model, b->items.at,
                             b->items.count);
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
  if (cli->options.trace) KERF_TRY(kerf_write_timeline(cli->runner, cli->options.trace));
  return kerf_cli_lead(cli, print, b);
}

kerf_status kerf_use_texts(kerf_cli *cli, const kerf_run_texts *options, bool *is_answered) {
  const kerf_options *o = &cli->options;
  for (int i = 0; i < o->values.count; i++)
    if (!o->values.at[i].is_weight)
      return KERF_ERROR(KERF_INVALID, "--text makes the inputs, so --input cannot go with it");
  batcher b = {cli};
  bool embeds =
      o->function && strcmp(o->function + (*o->function == '@'), KERF_EMBED_FUNCTION) == 0;
  KERF_TRY(kerf_session_agree(
      cli->session,
      kerf_read_text_model(&cli->arena, o->files.at[0], embeds ? KERF_FOR_VECTORS : KERF_FOR_HEAD,
                           options->prompt, &b.model)));
  bool has_head = b.model.head != KERF_HEAD_NONE && b.model.head != KERF_HEAD_POOLER;
  *is_answered = has_head && !o->function && !o->output && !o->expect;
  KERF_TRY(kerf_session_agree(cli->session, make_rows(&b, options, *is_answered)));
  if (*is_answered) return run_in_batches(&b);
  b.count = b.rows.count;
  b.pads_start = kerf_tokenizer_pads_start(b.model.tokenizer);
  return kerf_cli_lead(cli, bind_batch, &b);
}
