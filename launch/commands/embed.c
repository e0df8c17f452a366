// kerf embed
#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "formats/vector_file.h"
#include "launch/commands/text_job.h"
#include "launch/report/meter.h"
#include "launch/report/print.h"
#include "launch/stop.h"

typedef struct embed_options {
  kerf_texts texts;
  kerf_corpus_options corpus;
  kerf_text_options text;
} embed_options;

#define FIELD(name) offsetof(embed_options, name)
static const kerf_option own_options[] = {
    {"--text", "\"TEXT\"", kerf_take_texts, FIELD(texts), "A text to embed; repeatable"},
    {"--input", "FILE", kerf_take_text, FIELD(corpus.input),
     "A text on each line, or JSONL or CSV; - is standard input"},
    {"--field", "NAME", kerf_take_text, FIELD(corpus.field),
     "The JSONL field or CSV column that holds the text"},
    {"--format", "NAME", kerf_take_text, FIELD(corpus.format),
     "Of the input: lines, jsonl or csv; the default goes by its name"},
    {"--encoding", "NAME", kerf_take_text, FIELD(corpus.encoding),
     "Of the input, if not UTF-8: windows-1252, shift_jis, UTF-16LE"},
    {"--quoting", "NAME", kerf_take_text, FIELD(corpus.quoting),
     "Of CSV: csv, or none if quotes are part of the texts"},
    {"--header-line", "N", kerf_take_count, FIELD(corpus.header_line),
     "Of CSV, where titles above the header leave a doubt"},
    {"--output", "FILE", kerf_take_text, FIELD(corpus.output),
     ".npy, .safetensors or .jsonl; the default is JSONL on standard output"},
    {"--resume", NULL, kerf_take_switch, FIELD(corpus.resume), "Goes on with an unfinished output"},
    KERF_TEXT_OPTIONS(embed_options)};

typedef struct printer {
  const kerf_corpus_options *options;
  bool as_json;
  kerf_meter meter;
  kerf_text line;
} printer;

static kerf_status print_row(void *context, int64_t index, const float *vector, int width) {
  printer *p = context;
  p->line.length = 0;
  if (p->as_json) {
    kerf_text_printf(&p->line, "%s", index ? ",\n" : "{\"embeddings\": [\n");
    kerf_format_vector(&p->line, vector, width);
  } else {
    kerf_format_vector_line(&p->line, index, vector, width);
  }
  if (fwrite(p->line.data, p->line.length, 1, stdout) == 1 && fflush(stdout) == 0) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "cannot write to standard output: %s", strerror(errno));
}

// The rows may have opened the object already.
static void print_json(const printer *p, const kerf_corpus_progress *at) {
  json_t *summary = json_pack(
      "{sI, sI, sI, si, si, si, sI, sI, sI, sf, sf}", "texts", (json_int_t)at->written, "resumed",
      (json_int_t)at->resumed, "truncated", (json_int_t)at->truncated, "max_tokens", at->max_tokens,
      "width", at->width, "replicas", at->replicas, "batches", (json_int_t)at->batches, "tokens",
      (json_int_t)at->tokens, "padded_tokens", (json_int_t)at->padded_tokens, "seconds",
      at->seconds, "texts_per_second", (double)(at->written - at->resumed) / at->seconds);
  (void)fputs(p->options->output ? "{" : at->written ? "\n], " : "{\"embeddings\": [], ", stdout);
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
  else if (p->options->input || p->options->output || progress->truncated)
    kerf_print_corpus_summary(progress);
}

static kerf_status embed_main(kerf_cli *cli) {
  embed_options *o = cli->options.own;
  kerf_corpus_options *corpus = &o->corpus;
  if (corpus->output && strcmp(corpus->output, "-") == 0) corpus->output = NULL;
  printer p = {corpus, cli->options.json, kerf_meter_new(!corpus->output), {&cli->arena}};
  corpus->size = sizeof *corpus;
  corpus->texts = o->texts.at;
  corpus->text_count = o->texts.count;
  corpus->on_vector = corpus->output ? NULL : print_row;
  corpus->on_progress = show_progress;
  corpus->context = &p;
  // Only a file has anything to save, and a pipe that is full could hold up the stop.
  if (corpus->output) corpus->stopper = kerf_stop_texts_on_signal;
  kerf_cli_begin_text_job(cli, &o->text);
  return kerf_embed_corpus(cli->session, cli->options.files.at[0], &o->text, corpus);
}

const kerf_command kerf_embed_command = {KERF_EMBED,
                                         "embed",
                                         "MODEL",
                                         "Turns texts into vectors",
                                         embed_main,
                                         own_options,
                                         KERF_COUNT(own_options),
                                         sizeof(embed_options)};
