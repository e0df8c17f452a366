// kerf bench --precision all: what each precision gains and loses on the user's own texts.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/shape.h"
#include "jobs/text/source.h"
#include "launch/commands/text_job.h"
#include "launch/report/print.h"

enum { MOST_TEXTS = 1000, WARM_UP_TEXTS = 32 };
static const char *const precisions[] = {"f32", "bf16", "int16", "int8"};

typedef struct trial {
  double rate, least_cosine, mean_cosine;
  const char *refusal;
} trial;

typedef struct comparison {
  const kerf_texts *fields;
  kerf_texts texts;
  float *exact, *vectors;
  trial trials[KERF_COUNT(precisions)];
} comparison;

// A file is sampled evenly, since its first texts may be unlike the rest.
static kerf_status sample(kerf_cli *cli, comparison *c, kerf_source *source) {
  kerf_texts inputs = {0}, fields = *c->fields;
  for (int i = 0; i < cli->options.values.count; i++)
    if (!cli->options.values.at[i].is_weight)
      KERF_PUSH(&cli->arena, inputs, cli->options.values.at[i].text);
  KERF_PUSH(&cli->arena, fields, NULL);
  source->options = (kerf_records_options){.fields = fields.at, .notifier = cli->notifier};
  KERF_TRY(kerf_source_list(source, inputs.at, inputs.count, NULL));
  for (int i = 0; i < source->paths.count; i++) KERF_TRY(kerf_source_survey(source, i));
  kerf_source_sum_up(source);
  for (kerf_question q; c->texts.count < MOST_TEXTS;) {
    if (source->total > MOST_TEXTS)
      KERF_TRY(kerf_source_seek(source, source->total * c->texts.count / MOST_TEXTS));
    KERF_TRY(kerf_source_next(source, &cli->arena, &q));
    if (!q.text.bytes) break;
    KERF_PUSH(&cli->arena, c->texts, q.text.bytes);
  }
  return c->texts.count ? NULL
                        : KERF_ERROR(KERF_INVALID, "--precision all needs texts from --input");
}

static kerf_status read_texts(kerf_cli *cli, void *context) {
  kerf_source source = {0};
  kerf_status status = sample(cli, context, &source);
  kerf_source_close(&source);
  return status;
}

static double cosine(const float *a, const float *b, int width) {
  double both = 0, first = 0, second = 0;
  for (int i = 0; i < width; i++)
    both += (double)a[i] * b[i], first += (double)a[i] * a[i], second += (double)b[i] * b[i];
  return first == 0 && second == 0 ? 1 : both / sqrt(first * second);
}

static kerf_status measure(kerf_cli *cli, comparison *c, kerf_text_runner *runner, trial *out) {
  int count = c->texts.count, width = kerf_text_runner_width(runner);
  c->vectors = KERF_NEW(&cli->arena, float, (size_t)count *width);
  if (!c->exact) c->exact = c->vectors;
  KERF_TRY(kerf_embed(runner, c->texts.at, (int)kerf_min(count, WARM_UP_TEXTS), c->vectors));
  double start = kerf_now();
  KERF_TRY(kerf_embed(runner, c->texts.at, count, c->vectors));
  *out = (trial){count / (kerf_now() - start), 1};
  for (size_t i = 0; i < (size_t)count; i++) {
    double near = cosine(c->exact + i * width, c->vectors + i * width, width);
    if (!(near >= out->least_cosine)) out->least_cosine = near;
    out->mean_cosine += near / count;
  }
  return NULL;
}

static kerf_status report(kerf_cli *cli, void *context) {
  const comparison *c = context;
  kerf_table table = {&cli->arena, "<>>>>"};
  kerf_table_row(&table, "precision\ttexts/s\ttimes f32\tleast cosine\tmean cosine");
  json_t *list = json_array();
  for (size_t i = 0; i < KERF_COUNT(precisions); i++) {
    const trial *t = &c->trials[i];
    if (t->refusal) kerf_notify(&cli->notifier, "%s is left out: %s", precisions[i], t->refusal);
    if (t->refusal) continue;
    kerf_table_row(&table, "%s\t%.1f\t%.2f\t%.7f\t%.7f", precisions[i], t->rate,
                   t->rate / c->trials->rate, t->least_cosine, t->mean_cosine);
    json_array_append_new(
        list, json_pack("{ss, sf, so, so}", "precision", precisions[i], "texts_per_second", t->rate,
                        "least_cosine", kerf_json_number(t->least_cosine), "mean_cosine",
                        kerf_json_number(t->mean_cosine)));
  }
  if (cli->options.json)
    return kerf_json_print(json_pack("{si, so}", "texts", c->texts.count, "precisions", list),
                           false);
  json_decref(list);
  printf("%d texts\n", c->texts.count);
  kerf_table_print(&table, 0);
  return NULL;
}

kerf_status kerf_cli_bench_precisions(kerf_cli *cli, const kerf_texts *fields, const char *prompt) {
  comparison c = {fields};
  KERF_TRY(kerf_cli_lead(cli, read_texts, &c));
  for (size_t i = 0; i < KERF_COUNT(precisions); i++) {
    kerf_text_options options = {.prompt = prompt};
    kerf_text_runner *runner;
    cli->options.precision = precisions[i];
    kerf_cli_begin_text_job(cli, &options);
    kerf_status status =
        kerf_text_runner_create(cli->session, cli->options.files.at[0], &options, &runner);
    if (!status) status = measure(cli, &c, runner, &c.trials[i]);
    kerf_text_runner_destroy(runner);
    if (status && (i == 0 || kerf_status_code(status) != KERF_UNSUPPORTED)) return status;
    if (status)
      c.trials[i].refusal = kerf_arena_printf(&cli->arena, "%s", kerf_status_message(status));
    kerf_status_free(status);
  }
  return kerf_cli_lead(cli, report, &c);
}
