// kerf embed
#include "launch/embed/embed.h"

#include <string.h>

#include "base/inputs.h"

typedef struct embed_options {
  kerf_texts texts;
  kerf_records_options input;
  const char *output;
  bool resume;
  kerf_replica_options replicas;
} embed_options;

#define FIELD(name) offsetof(embed_options, name)
static const kerf_option own_options[] = {
    {"--text", "\"TEXT\"", kerf_take_texts, FIELD(texts), "A text to embed; repeatable"},
    {"--input", "FILE", kerf_take_text, FIELD(input.path),
     "A text on each line, or JSONL or CSV; - is standard input"},
    {"--field", "NAME", kerf_take_text, FIELD(input.field),
     "The JSONL field or CSV column that holds the text"},
    {"--format", "NAME", kerf_take_text, FIELD(input.format),
     "Of the input: lines, jsonl or csv; the default goes by its name"},
    {"--encoding", "NAME", kerf_take_text, FIELD(input.encoding),
     "Of the input, if not UTF-8: windows-1252, shift_jis, UTF-16LE"},
    {"--quoting", "NAME", kerf_take_text, FIELD(input.quoting),
     "Of CSV: csv, or none if quotes are part of the texts"},
    {"--header-line", "N", kerf_take_count, FIELD(input.header_line),
     "Of CSV, where titles above the header leave a doubt"},
    {"--output", "FILE", kerf_take_text, FIELD(output),
     ".npy, .safetensors or .jsonl; the default is JSONL on standard output"},
    {"--resume", NULL, kerf_take_switch, FIELD(resume), "Goes on with an unfinished output"},
    KERF_REPLICA_OPTIONS(embed_options)};

static kerf_status check_usage(const embed_options *o, const char *output) {
  const kerf_records_options *input = &o->input;
  if (!input->path == !o->texts.count)
    return KERF_ERROR(KERF_INVALID, "'kerf embed' needs --text or --input%s",
                      input->path ? ", not both" : "; '--input -' reads standard input");
  if (!input->path &&
      (input->field || input->format || input->encoding || input->quoting || input->header_line))
    return KERF_ERROR(KERF_INVALID,
                      "--field, --format, --encoding, --quoting and --header-line are for --input");
  if (o->resume && !output) return KERF_ERROR(KERF_INVALID, "--resume needs --output FILE");
  return NULL;
}

static kerf_status prepare(kerf_cli *cli, void *context) {
  kerf_embed_job *job = context;
  const embed_options *o = cli->options.own;
  KERF_TRY(check_usage(o, job->output));
  kerf_records_options input = o->input;
  if (input.path && strcmp(input.path, "-") != 0) KERF_TRY(kerf_inputs_add_path(input.path));
  if (job->output) KERF_TRY(kerf_vector_file_probe(job->output));
  input.notifier = cli->notifier;
  return kerf_source_open(o->texts, input, &job->source);
}

static kerf_status embed_main(kerf_cli *cli) {
  const embed_options *o = cli->options.own;
  kerf_embed_job job = {.output = o->output && strcmp(o->output, "-") != 0 ? o->output : NULL,
                        .resumes = o->resume,
                        .json = cli->options.json,
                        .notifier = cli->notifier};
  kerf_status status = kerf_cli_lead(cli, prepare, &job);
  // Only a file has anything to save, and a pipe that is full could hold up the stop.
  kerf_front front = {kerf_embed, &job, .catches_signals = job.output != NULL,
                      .needs_content = job.output != NULL};
  if (!status) status = kerf_replicas_run(cli, &o->replicas, &front);
  kerf_source_close(&job.source);
  return status;
}

const kerf_command kerf_embed_command = {KERF_EMBED,
                                         "embed",
                                         "MODEL",
                                         "Turns texts into vectors",
                                         embed_main,
                                         own_options,
                                         KERF_COUNT(own_options),
                                         sizeof(embed_options)};
