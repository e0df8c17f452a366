// Setting up a job over a corpus: its options, its input and its model.
#include "jobs/text/corpus.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/inputs.h"
#include "base/map.h"
#include "base/shape.h"
#include "jobs/text/results.h"

static const double SAVE_EVERY = 0.5, SAVE_SHARE = 0.05;

typedef struct request {
  kerf_corpus corpus;
  const char *model;
  kerf_text_options text;
} request;

static bool writes_parts(const kerf_corpus_options *o) {
  return o->output && kerf_ends_with(o->output, "/");
}

static kerf_status check_input_options(const kerf_corpus_options *o) {
  if (o->input_count > 0 && o->text_count)
    return KERF_ERROR(KERF_INVALID, "the job needs --text or --input, not both");
  if (o->input_count <= 0 && o->text_count <= 0)
    return KERF_ERROR(KERF_INVALID,
                      "the job needs --text or --input; '--input -' reads standard input");
  if (o->text_count && (o->field_count || o->pair_field || o->id_field || o->format ||
                        o->encoding || o->quoting || o->header_line))
    return KERF_ERROR(KERF_INVALID,
                      "--field, --pair-field, --id-field, --format, --encoding, --quoting and "
                      "--header-line are for --input");
  if (o->window_overlap < KERF_NO_OVERLAP)
    return KERF_ERROR(KERF_INVALID, "the overlap is negative");
  return NULL;
}

static kerf_status choose_recipe(const kerf_corpus_options *o, kerf_text_task task,
                                 kerf_recipe *out) {
  if (o->resume && !o->output) return KERF_ERROR(KERF_INVALID, "--resume needs --output FILE");
  if ((o->output != NULL) + (o->on_vector != NULL) + (o->on_rows != NULL) > 1)
    return KERF_ERROR(KERF_INVALID, "the job takes one of an output, on_vector and on_rows");
  if (o->output_format && !writes_parts(o))
    return KERF_ERROR(KERF_INVALID, "--output-format is for --output DIR/, which ends in a slash");
  if (o->output_format && !kerf_is_listed(o->output_format, KERF_NAMES("jsonl", "parquet")))
    return KERF_ERROR(KERF_INVALID, "--output-format takes jsonl or parquet, not '%s'",
                      o->output_format);
  if (writes_parts(o) && o->text_count)
    return KERF_ERROR(KERF_INVALID, "--output DIR/ needs --input");
  bool takes_floats = o->output ? kerf_vector_file_takes_floats(o->output) : o->on_vector != NULL;
  int overlap = o->window_overlap ? (int)kerf_max(o->window_overlap, 0) : KERF_USUAL_OVERLAP;
  *out = (kerf_recipe){task, takes_floats ? KERF_FORM_FLOATS : KERF_FORM_ROWS, .overlap = overlap,
                       .in_windows = o->in_windows || o->window_overlap};
  const char *lost = task == KERF_TASK_PREDICT        ? "predictions"
                     : task == KERF_TASK_EMBED_TOKENS ? "a vector for each token"
                     : o->id_field                    ? "ids"
                     : out->in_windows                ? "windows"
                                                      : NULL;
  if (takes_floats && lost)
    return KERF_ERROR(KERF_INVALID,
                      "an array of vectors has no place for %s; write .jsonl or .parquet", lost);
  if (out->in_windows && task == KERF_TASK_EMBED_TOKENS)
    return KERF_ERROR(KERF_UNSUPPORTED, "--windows cannot go with --per-token");
  return NULL;
}

static kerf_status list_input(kerf_arena *scratch, request *r) {
  kerf_corpus *c = &r->corpus;
  const kerf_corpus_options *o = &c->options;
  kerf_source *source = &c->source;
  bool leads = kerf_session_leads(c->session);
  if (!leads && !writes_parts(o)) return NULL;
  KERF_TRY(check_input_options(o));
  KERF_TRY(choose_recipe(o, r->text.task, &source->recipe));
  const char **fields = KERF_NEW(&c->arena, const char *, kerf_max(o->field_count, 0) + 1);
  for (int i = 0; i < o->field_count; i++) fields[i] = o->fields[i];
  source->options =
      (kerf_records_options){NULL,          o->format,   fields,
                             o->encoding,   o->quoting,  o->header_line,
                             o->pair_field, o->id_field, .notifier = c->session->announcer};
  source->texts = o->texts;
  source->pairs = o->pairs;
  source->total = o->text_count;
  if (leads && writes_parts(o)) KERF_TRY(kerf_probe_parts(scratch, c));
  KERF_TRY(kerf_source_list(source, o->inputs, o->input_count, writes_parts(o) ? o->output : NULL));
  if (!o->output || writes_parts(o)) return NULL;
  KERF_TRY(kerf_vector_file_probe(o->output));
  for (int i = 0; i < source->paths.count; i++)
    if (strcmp(source->paths.at[i], "-") != 0)
      KERF_TRY(kerf_refuse_same_file(source->paths.at[i], o->output));
  return NULL;
}

static kerf_status survey_share(kerf_source *source, int first, int step, bool takes_pipes) {
  for (int i = first; i < source->paths.count; i += step) {
    KERF_TRY(kerf_source_survey(source, i));
    if (source->surveys[i].rows < 0 && !takes_pipes)
      return KERF_ERROR_IN(source->paths.at[i], KERF_INVALID,
                           "is a pipe, and with --output DIR/ each rank reads the files itself");
  }
  return NULL;
}

static kerf_status survey_together(kerf_arena *scratch, kerf_corpus *c) {
  kerf_source *source = &c->source;
  int rank = kerf_session_rank(c->session), ranks = kerf_session_size(c->session);
  kerf_claim claim = {"the files of the input, which each must see"};
  for (int i = 0; i < source->paths.count; i++) {
    struct stat info = {0};
    (void)stat(source->paths.at[i], &info);
    claim.hash = kerf_hash(claim.hash + (uint64_t)info.st_size, source->paths.at[i],
                           strlen(source->paths.at[i]));
  }
  KERF_TRY(kerf_session_compare(c->session, &claim, 1));
  source->options.notifier = c->session->notifier;
  KERF_TRY(kerf_session_agree(c->session, survey_share(source, rank, ranks, false)));
  int64_t share = kerf_ceil_div(source->paths.count, ranks);
  kerf_survey *mine = KERF_NEW(scratch, kerf_survey, share),
              *all = KERF_NEW(scratch, kerf_survey, share * ranks);
  for (int i = rank; i < source->paths.count; i += ranks) mine[i / ranks] = source->surveys[i];
  KERF_TRY(kerf_session_all_gather(c->session, mine, all, share * sizeof *mine));
  for (int i = 0; i < source->paths.count; i++)
    source->surveys[i] = all[i % ranks * share + i / ranks];
  return NULL;
}

// Plain vectors keep the model's own fingerprint, which released resume records hold.
static kerf_status describe_rows(kerf_corpus *c) {
  const kerf_recipe *recipe = &c->source.recipe;
  const kerf_text_model *model = c->replicas->main->model;
  const char *id = c->options.id_field;
  c->fingerprint = c->replicas->fingerprint;
  int64_t kind[] = {recipe->task, recipe->in_windows ? recipe->overlap : KERF_NO_WINDOWS,
                    id && kerf_type_is_number(c->source.id_type.name)};
  uint64_t *hash = &c->fingerprint.settings;
  if (recipe->task != KERF_TASK_EMBED || recipe->in_windows || id)
    *hash = kerf_hash(kerf_hash(*hash, kind, sizeof kind), id ? id : "", id ? strlen(id) : 0);
  for (int i = 0; recipe->task == KERF_TASK_PREDICT && i < model->label_count; i++)
    *hash = kerf_hash(*hash + model->scoring, model->labels[i], strlen(model->labels[i]));
  if (recipe->task != KERF_TASK_PREDICT && model->head >= KERF_HEAD_SEQUENCE)
    kerf_notify(&c->session->announcer,
                "the model has a head, which is left out: these are its encoder's vectors%s%s%s. "
                "'kerf predict' runs the head",
                recipe->task ? "" : ", with ", recipe->task ? "" : model->pooling,
                recipe->task ? "" : " pooling");
  const kerf_column_type *columns = kerf_result_columns(&c->arena, model, recipe, NULL, "");
  for (; id && columns->name; columns++)
    if (strcasecmp(columns->name, id) == 0)
      return KERF_ERROR(KERF_INVALID, "--id-field cannot be '%s', since each row has its own", id);
  return NULL;
}

static kerf_status prepare(kerf_arena *scratch, void *context) {
  request *r = context;
  kerf_corpus *c = &r->corpus;
  kerf_session *session = c->session;
  KERF_TRY(
      kerf_session_compare(session, &(kerf_claim){"the output", writes_parts(&c->options)}, 1));
  KERF_TRY(kerf_session_agree(session, list_input(scratch, r)));
  KERF_TRY(writes_parts(&c->options)
               ? survey_together(scratch, c)
               : KERF_ON_RANK_0(session, survey_share(&c->source, 0, 1, true)));
  kerf_source_sum_up(&c->source);
  c->has_file = c->options.output != NULL;
  KERF_TRY(kerf_world_broadcast(session->world, &c->has_file, sizeof c->has_file));
  KERF_TRY(kerf_replicas_open(session, r->model, &r->text,
                              c->has_file ? KERF_USE_FOR_FILE : KERF_USE_BY_TASK, &c->replicas));
  c->started_at = kerf_now();
  return kerf_session_agree(session, describe_rows(c));
}

kerf_status kerf_run_corpus(kerf_session *session, const char *model,
                            const kerf_text_options *text_options,
                            const kerf_corpus_options *options) {
  KERF_USE_OWN_MODES;
  request r = {{.session = session}, model};
  kerf_corpus *c = &r.corpus;
  KERF_TRY(kerf_session_agree(
      session, kerf_status_first(kerf_copy_options(options, &c->options, sizeof c->options),
                                 kerf_copy_options(text_options, &r.text, sizeof r.text))));
  r.text.size = sizeof r.text;
  kerf_status status = kerf_run_job(session, prepare, &r);
  if (!status) status = writes_parts(&c->options) ? kerf_write_parts(c) : kerf_write_in_order(c);
  kerf_text_runner_destroy(c->replicas);
  kerf_source_close(&c->source);
  kerf_arena_release(&c->arena);
  return status;
}

void kerf_corpus_report(const kerf_corpus *c, kerf_corpus_progress progress) {
  if (!c->options.on_progress) return;
  kerf_totals totals = kerf_queue_totals(c->replicas->queue, KERF_ALL_REPLICAS);
  progress.total = c->source.total;
  progress.computed = progress.resumed + totals.texts;
  progress.batches = totals.batches;
  progress.tokens = totals.tokens;
  progress.padded_tokens = totals.padded_tokens;
  progress.max_tokens = c->replicas->main->limits.max_tokens;
  progress.width = kerf_text_runner_width(c->replicas);
  progress.replicas = c->replicas->grouping.count;
  progress.seconds = kerf_now() - c->started_at;
  c->options.on_progress(c->options.context, &progress);
}

kerf_status kerf_output_open(const kerf_corpus *c, const char *path, bool resumes,
                             kerf_tally *tally, kerf_output *out) {
  *out = (kerf_output){.next_save = kerf_now() + SAVE_EVERY};
  return kerf_vector_file_open(path, kerf_text_runner_width(c->replicas), &c->fingerprint,
                               c->replicas->content, resumes, tally, &out->file);
}

kerf_status kerf_output_save_if_due(kerf_output *output) {
  double now = kerf_now();
  if (!output->file || now < output->next_save) return NULL;
  KERF_TRY(kerf_vector_file_save(output->file));
  output->next_save = now + fmax(SAVE_EVERY, (kerf_now() - now) / SAVE_SHARE);
  return NULL;
}

kerf_status kerf_output_finish(const kerf_corpus *c, kerf_output *output) {
  KERF_RETURN_GUARDED(
      scratch,
      kerf_vector_file_finish(
          output->file, kerf_result_columns(scratch, c->replicas->main->model, &c->source.recipe,
                                            c->options.id_field, c->source.id_type.name)));
}
