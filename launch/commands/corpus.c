// kerf embed and kerf predict
#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "formats/vector_file.h"
#include "launch/commands/text_job.h"
#include "launch/report/meter.h"
#include "launch/report/print.h"
#include "launch/stop.h"

typedef struct corpus_options {
  kerf_texts texts, pairs, inputs, fields;
  bool per_token;
  kerf_corpus_options corpus;
  kerf_text_options text;
} corpus_options;

static kerf_status take_overlap(const kerf_option_parser *p, void *field) {
  *(int *)field = KERF_NO_OVERLAP;
  return strcmp(p->value, "0") == 0 ? NULL : kerf_take_count(p, field);
}

#define FIELD(name) offsetof(corpus_options, name)
// The first is only embed's, and the last two are only predict's.
static const kerf_option own_options[] = {
    {"--per-token", NULL, kerf_take_switch, FIELD(per_token), "Gives a vector for each token"},
    {"--text", "\"TEXT\"", kerf_take_texts, FIELD(texts), "A text; repeatable"},
    {"--input", "PATH", kerf_take_texts, FIELD(inputs),
     "Lines, JSONL, CSV or Parquet, a folder of them, or -; repeatable"},
    {"--field", "NAME", kerf_take_texts, FIELD(fields),
     "The field or column that holds the text; several are joined"},
    {"--id-field", "NAME", kerf_take_text, FIELD(corpus.id_field),
     "Is copied to each row of the output"},
    {"--format", "NAME", kerf_take_text, FIELD(corpus.format),
     "Of the input: lines, jsonl, csv or parquet; the default goes by its name"},
    {"--encoding", "NAME", kerf_take_text, FIELD(corpus.encoding),
     "Of the input, if not UTF-8: windows-1252, shift_jis, UTF-16LE"},
    {"--quoting", "NAME", kerf_take_text, FIELD(corpus.quoting),
     "Of CSV: csv, or none if quotes are part of the texts"},
    {"--header-line", "N", kerf_take_count, FIELD(corpus.header_line),
     "Of CSV, where titles above the header leave a doubt"},
    {"--output", "PATH", kerf_take_text, FIELD(corpus.output),
     ".jsonl, .parquet, DIR/, or for vectors .npy or .safetensors; the default is to print"},
    {"--output-format", "NAME", kerf_take_text, FIELD(corpus.output_format),
     "Of the parts in DIR/: jsonl (the default) or parquet"},
    {"--resume", NULL, kerf_take_switch, FIELD(corpus.resume), "Goes on with an unfinished output"},
    {"--windows", NULL, kerf_take_switch, FIELD(corpus.in_windows),
     "Gives a row for each window of a long text, and cuts nothing off"},
    {"--window-overlap", "N", take_overlap, FIELD(corpus.window_overlap),
     "The tokens that two windows share; default 128"},
    KERF_TEXT_OPTIONS(corpus_options),
    {"--text-pair", "\"TEXT\"", kerf_take_texts, FIELD(pairs), "The second text for each --text"},
    {"--pair-field", "NAME", kerf_take_text, FIELD(corpus.pair_field),
     "Holds the second text: a passage to score, or a question's context"}};

typedef struct printer {
  const kerf_corpus_options *options;
  bool as_json, predicts;
  kerf_meter meter;
  kerf_text line;
} printer;

static kerf_status print(const char *bytes, size_t length) {
  if (fwrite(bytes, length, 1, stdout) == 1 && fflush(stdout) == 0) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "cannot write to standard output: %s", strerror(errno));
}

static const char *list_name(const printer *p) {
  return p->options->on_vector ? "embeddings" : "rows";
}

static void start_entry(printer *p, int64_t index) {
  p->line.length = 0;
  kerf_text_printf(&p->line, index ? "," : "{\"%s\": [", list_name(p));
  kerf_text_append(&p->line, "\n", 1);
}

static kerf_status print_vector(void *context, int64_t index, const float *vector, int width) {
  printer *p = context;
  start_entry(p, index);
  kerf_format_vector(&p->line, vector, width);
  return print(p->line.data, p->line.length);
}

static kerf_status print_rows(void *context, int64_t index, const char *lines, size_t bytes) {
  printer *p = context;
  if (!p->as_json) return print(lines, bytes);
  start_entry(p, index);
  size_t start = p->line.length;
  kerf_text_append(&p->line, lines, bytes - 1);
  for (char *end = p->line.data + start; (end = strchr(end, '\n'));) *end = ',';
  return print(p->line.data, p->line.length);
}

// The rows may have opened the object already.
static void print_json(const printer *p, const kerf_corpus_progress *at) {
  json_t *summary = json_pack(
      "{sI, sI, sI, si, si, si, sI, sI, sI, sf, sf}", "texts", (json_int_t)at->written, "resumed",
      (json_int_t)at->resumed, "truncated", (json_int_t)at->truncated, "max_tokens", at->max_tokens,
      "width", at->width, "replicas", at->replicas, "batches", (json_int_t)at->batches, "tokens",
      (json_int_t)at->tokens, "padded_tokens", (json_int_t)at->padded_tokens, "seconds",
      at->seconds, "texts_per_second", (double)(at->written - at->resumed) / at->seconds);
  printf(p->options->output ? "{" : at->written ? "\n], " : "{\"%s\": [], ", list_name(p));
  json_dumpf(summary, stdout, JSON_EMBED | JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
  json_decref(summary);
  puts("}");
}

static void show_progress(void *context, const kerf_corpus_progress *progress) {
  printer *p = context;
  kerf_meter_show(&p->meter, progress);
  if (!progress->is_complete) return;
  if (p->as_json)
    print_json(p, progress);
  else if (!p->meter.is_silent &&
           (p->options->input_count || p->options->output || progress->truncated))
    kerf_print_corpus_summary(p->predicts ? "predicted" : "embedded", progress);
}

static kerf_status corpus_main(kerf_cli *cli) {
  corpus_options *o = cli->options.own;
  kerf_corpus_options *corpus = &o->corpus;
  bool predicts = cli->options.command->id == KERF_PREDICT;
  if (o->pairs.count) KERF_TRY(kerf_pair_up(&cli->arena, &o->texts, &o->pairs));
  if (corpus->output && strcmp(corpus->output, "-") == 0) corpus->output = NULL;
  printer p = {corpus, cli->options.json, predicts, kerf_meter_new(!corpus->output), {&cli->arena}};
  o->text.task = predicts       ? KERF_TASK_PREDICT
                 : o->per_token ? KERF_TASK_EMBED_TOKENS
                                : KERF_TASK_EMBED;
  corpus->size = sizeof *corpus;
  corpus->inputs = o->inputs.at;
  corpus->input_count = o->inputs.count;
  corpus->fields = o->fields.at;
  corpus->field_count = o->fields.count;
  corpus->texts = o->texts.at;
  corpus->pairs = o->pairs.at;
  corpus->text_count = o->texts.count;
  bool lists_vectors = p.as_json && o->text.task == KERF_TASK_EMBED && !corpus->id_field &&
                       !corpus->in_windows && !corpus->window_overlap;
  if (!corpus->output && lists_vectors) corpus->on_vector = print_vector;
  if (!corpus->output && !lists_vectors) corpus->on_rows = print_rows;
  corpus->on_progress = show_progress;
  corpus->context = &p;
  // Only a file has anything to save, and a pipe that is full could hold up the stop.
  if (corpus->output) corpus->stopper = kerf_stop_texts_on_signal;
  kerf_cli_begin_text_job(cli, &o->text);
  return kerf_run_corpus(cli->session, cli->options.files.at[0], &o->text, corpus);
}

const kerf_command kerf_embed_command = {KERF_EMBED,
                                         "embed",
                                         "MODEL",
                                         "Turns texts into vectors",
                                         corpus_main,
                                         own_options,
                                         KERF_COUNT(own_options) - 2,
                                         sizeof(corpus_options)};
const kerf_command kerf_predict_command = {
    KERF_PREDICT,
    "predict",
    "MODEL",
    "Finds labels, entities, answers, scores or masked words in texts",
    corpus_main,
    own_options + 1,
    KERF_COUNT(own_options) - 1,
    sizeof(corpus_options)};
