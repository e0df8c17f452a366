// kerf finetune
#include "kerf/finetune.h"

#include <stdio.h>
#include <string.h>

#include "base/inputs.h"
#include "formats/file.h"
#include "jobs/job.h"
#include "launch/options/training.h"
#include "launch/report/curves.h"
#include "launch/report/print.h"
#include "launch/report/training.h"
#include "launch/stop.h"

typedef struct finetune_options {
  kerf_texts inputs, fields, frozen;
  const char *html;
  kerf_finetune_options tune;
  kerf_train_options job;
} finetune_options;

static kerf_status take_number_or_zero(const kerf_option_parser *p, void *field) {
  KERF_TRY(kerf_take_tolerance(p, field));
  if (*(double *)field == 0) *(double *)field = KERF_ZERO;
  return NULL;
}

static kerf_status take_rate(const kerf_option_parser *p, void *field) {
  KERF_TRY(kerf_take_tolerance(p, field));
  return *(double *)field > 0 ? NULL : kerf_refuse_value(p, "a number above 0");
}

static kerf_status take_count_or_zero(const kerf_option_parser *p, void *field) {
  return strcmp(p->value, "0") == 0 ? NULL : kerf_take_count(p, field);
}

static kerf_status take_seed(const kerf_option_parser *p, void *field) {
  int seed = KERF_ZERO;
  KERF_TRY(take_count_or_zero(p, &seed));
  *(int64_t *)field = seed;
  return NULL;
}

#define FIELD(name) offsetof(finetune_options, name)
static const kerf_option own_options[] = {
    {"--task", "NAME", kerf_take_text, FIELD(tune.task), "classify, tag, embed, rerank or mlm"},
    {"--input", "PATH", kerf_take_texts, FIELD(inputs),
     "Lines, JSONL, CSV or Parquet, or a folder of them; repeatable"},
    {"--field", "NAME", kerf_take_texts, FIELD(fields),
     "The field or column that holds the text; several are joined"},
    {"--pair-field", "NAME", kerf_take_text, FIELD(tune.pair_field), "Holds the second text"},
    {"--label-field", "NAME", kerf_take_text, FIELD(tune.label_field),
     "Holds a label, a list of labels or tags, or a number"},
    {"--labels", "A,B,...", kerf_take_text, FIELD(tune.labels),
     "The labels in order, which names those that are numbers"},
    {"--eval", "PATH", kerf_take_text, FIELD(tune.eval), "Records to score after each epoch"},
    {"--format", "NAME", kerf_take_text, FIELD(tune.format), "As for kerf embed"},
    {"--encoding", "NAME", kerf_take_text, FIELD(tune.encoding), "As for kerf embed"},
    {"--quoting", "NAME", kerf_take_text, FIELD(tune.quoting), "As for kerf embed"},
    {"--header-line", "N", kerf_take_count, FIELD(tune.header_line), "As for kerf embed"},
    {"--prompt", "\"TEXT\"", kerf_take_text, FIELD(tune.prompt),
     "Goes before each text, in place of the model's own prompt"},
    {"--max-tokens", "N", kerf_take_count, FIELD(tune.max_tokens),
     "Truncates texts sooner than the model does"},
    {"--output", "DIR", kerf_take_text, FIELD(tune.output),
     "A new folder for the tuned checkpoint"},
    {"--epochs", "N", kerf_take_count, FIELD(tune.epochs), "Default 3"},
    {"--steps", "N", kerf_take_count, FIELD(tune.steps), "In place of --epochs"},
    {"--batch", "N", kerf_take_count, FIELD(tune.batch),
     "Records in a step, over all ranks; default 8"},
    {"--accumulate", "N", kerf_take_count, FIELD(tune.accumulate),
     "Takes a batch in so many parts, to save memory"},
    {"--learning-rate", "RATE", take_rate, FIELD(tune.learning_rate),
     "Default 5e-5; it falls to 0 at the end"},
    {"--warmup", "N", take_count_or_zero, FIELD(tune.warmup),
     "Steps in which the rate rises first; default 0"},
    {"--weight-decay", "RATE", kerf_take_tolerance, FIELD(tune.weight_decay),
     "Of matrices; default 0"},
    {"--clip", "LENGTH", take_number_or_zero, FIELD(tune.clip),
     "Of all gradients together; default 1, and 0 is none"},
    {"--dropout", "RATE", take_number_or_zero, FIELD(tune.dropout),
     "In place of the model's own rates"},
    {"--seed", "N", take_seed, FIELD(tune.seed),
     "Of the order, the dropout and new weights; default 42"},
    {"--keep-order", NULL, kerf_take_switch, FIELD(tune.keep_order),
     "Does not shuffle the records"},
    {"--freeze", "PATTERN", kerf_take_texts, FIELD(frozen),
     "Variables that are not trained; repeatable"},
    {"--lora", "RANK", kerf_take_count, FIELD(tune.lora),
     "Trains only the head, and adapters that are merged at the end"},
    KERF_CHECKPOINT_OPTIONS(finetune_options),
    {"--html", "FILE", kerf_take_text, FIELD(html),
     "Writes the curves of the loss and the scores as one web page"}};

enum { MOST_CURVES = 8 };

// The first curve is the loss of the steps, and the others are scores.
typedef struct watcher {
  kerf_cli *cli;
  kerf_step_line line;
  kerf_curve curves[MOST_CURVES];
  const char *names[MOST_CURVES];
  int score_count;
  kerf_train_progress end;
} watcher;

static void add_point(kerf_arena *arena, kerf_curve *curve, int64_t step, double value) {
  KERF_PUSH(arena, curve->steps, (double)step);
  KERF_PUSH(arena, curve->values, value);
}

static kerf_status note_step(void *context, const kerf_train_progress *progress) {
  watcher *w = context;
  add_point(&w->cli->arena, w->curves, progress->step, progress->loss);
  return kerf_show_step(&w->line, progress);
}

static void note_scores(void *context, int64_t step, const kerf_score *scores, int count) {
  watcher *w = context;
  kerf_end_step_line(&w->line);
  w->line.is_open = false;
  w->score_count = count;
  (void)fprintf(stderr, "held out, after step %" PRId64 ":", step);
  for (int i = 0; i < count; i++) {
    w->names[i] = scores[i].name;
    w->curves[i + 1].name = kerf_arena_printf(&w->cli->arena, "Held-out %s", scores[i].name);
    add_point(&w->cli->arena, &w->curves[i + 1], step, scores[i].value);
    (void)fprintf(stderr, " %s %.4f%s", scores[i].name, scores[i].value,
                  i + 1 < count ? "," : "\n");
  }
}

static void note_end(void *context, const kerf_train_progress *progress) {
  watcher *w = context;
  w->end = *progress;
  if (progress->checkpoint)
    w->end.checkpoint = kerf_printable(&w->cli->arena, progress->checkpoint);
}

static kerf_status print_json(const watcher *w, const char *output) {
  json_t *epochs = json_array();
  for (int at = 0; w->score_count && at < w->curves[1].steps.count; at++) {
    json_t *scores = json_pack("{sI}", "step", (json_int_t)w->curves[1].steps.at[at]);
    for (int i = 0; i < w->score_count; i++)
      json_object_set_new(scores, w->names[i], kerf_json_number(w->curves[i + 1].values.at[at]));
    json_array_append_new(epochs, scores);
  }
  return kerf_json_print(
      json_pack("{so, sI, sI, so, sf, so, so}", "output", kerf_json_text(output), "step",
                (json_int_t)w->end.step, "first_step", (json_int_t)w->end.first_step, "loss",
                w->end.has_loss ? kerf_json_number(w->end.loss) : json_null(), "steps_per_second",
                w->end.steps_per_second, "checkpoint", kerf_json_text(w->end.checkpoint), "scores",
                epochs),
      false);
}

static kerf_status report(kerf_cli *cli, void *context) {
  const watcher *w = context;
  const finetune_options *o = cli->options.own;
  bool has_steps = w->curves->values.count > 0;
  if (o->html)
    KERF_TRY(kerf_write_curves(&cli->arena, o->html, w->curves + !has_steps,
                               has_steps + w->score_count));
  if (cli->options.json) return print_json(w, w->end.stopped_by ? NULL : o->tune.output);
  if (!w->end.stopped_by)
    printf("the tuned model is in %s\n", kerf_printable(&cli->arena, o->tune.output));
  else
    printf("stopped at step %" PRId64 " of %" PRId64 "; --resume goes on from %s\n", w->end.step,
           w->end.last_step, w->end.checkpoint);
  return NULL;
}

static kerf_status protect_inputs(KERF_UNUSED kerf_cli *cli, void *context) {
  const finetune_options *o = context;
  for (int i = 0; i <= o->inputs.count; i++) {
    const char *input = i < o->inputs.count ? o->inputs.at[i] : o->tune.eval;
    if (input) KERF_TRY(kerf_inputs_add_path(input));
  }
  if (o->job.log) KERF_TRY(kerf_refuse_overwriting_input(o->job.log));
  return o->html ? kerf_replacement_probe(o->html) : NULL;
}

static kerf_status finetune_main(kerf_cli *cli) {
  finetune_options *o = cli->options.own;
  kerf_finetune_options *tune = &o->tune;
  kerf_runner_options runner = kerf_cli_runner_options(cli);
  watcher w = {cli, .curves = {{"Training loss"}}};
  o->job.size = sizeof o->job;
  o->job.on_step = note_step;
  o->job.context = tune->context = &w;
  // Without a checkpoint there is nothing to save, and a signal ends the job at once.
  if (o->job.checkpoint) o->job.stopper = kerf_stop_training_on_signal;
  kerf_ask_stopper(&o->job.stopper);
  tune->size = sizeof *tune;
  tune->inputs = o->inputs.at;
  tune->input_count = o->inputs.count;
  tune->fields = o->fields.at;
  tune->field_count = o->fields.count;
  tune->freeze = o->frozen.at;
  tune->freeze_count = o->frozen.count;
  tune->runner = &runner;
  tune->train = &o->job;
  tune->on_scores = note_scores;
  tune->on_end = note_end;
  KERF_TRY(kerf_cli_lead(cli, protect_inputs, o));
  kerf_status status = kerf_finetune(cli->session, cli->options.files.at[0], tune);
  kerf_end_step_line(&w.line);
  return status ? status : kerf_cli_lead(cli, report, &w);
}

const kerf_command kerf_finetune_command = {KERF_FINETUNE,
                                            "finetune",
                                            "MODEL",
                                            "Trains a checkpoint on records, and writes another",
                                            finetune_main,
                                            own_options,
                                            KERF_COUNT(own_options),
                                            sizeof(finetune_options)};
