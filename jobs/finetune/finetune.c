// A fine-tuning job from start to end.
#include "jobs/finetune/finetune.h"

#include <math.h>
#include <string.h>

#include "jobs/download.h"
#include "partitioner/config/config.h"
#include "runtime/runner/runner.h"

enum {
  DEFAULT_EPOCHS = 3,
  DEFAULT_BATCH = 8,
  DEFAULT_SEED = 42,
  MOST_RANK = 4096,
  KEPT_EXECUTABLES = 128
};
static const double DEFAULT_RATE = 5e-5;

static kerf_status check_task(const kerf_finetune_options *o) {
  if (!o->task || !kerf_is_listed(o->task, KERF_NAMES("classify", "tag", "embed", "rerank", "mlm")))
    return KERF_ERROR(KERF_INVALID, "fine-tuning needs --task classify, tag, embed, rerank or mlm");
  if (o->input_count <= 0 || !o->output)
    return KERF_ERROR(KERF_INVALID, "fine-tuning needs --input and --output");
  bool has_labels = !kerf_is_listed(o->task, KERF_NAMES("embed", "mlm"));
  if (has_labels != (o->label_field != NULL) || (!has_labels && o->labels))
    return KERF_ERROR(KERF_INVALID, "--task %s %s", o->task,
                      has_labels ? "needs --label-field" : "takes no labels");
  if (!o->pair_field && kerf_is_listed(o->task, KERF_NAMES("embed", "rerank")))
    return KERF_ERROR(KERF_INVALID, "--task %s needs --pair-field", o->task);
  if (o->pair_field && strcmp(o->task, "tag") == 0)
    return KERF_ERROR(KERF_INVALID, "--task tag takes no --pair-field");
  return NULL;
}

static kerf_status complete_options(kerf_finetune_options *o) {
  KERF_TRY(check_task(o));
  if (o->epochs < 0 || o->steps < 0 || o->batch < 0 || o->accumulate < 0 || o->warmup < 0 ||
      o->lora < 0 || o->max_tokens < 0 || o->field_count < 0 || !(o->learning_rate >= 0) ||
      !(o->weight_decay >= 0))
    return KERF_ERROR(KERF_INVALID, "a number among the options is negative");
  if (o->epochs && o->steps) return KERF_ERROR(KERF_INVALID, "give --epochs or --steps, not both");
  if (!(o->dropout < 1) || o->lora > MOST_RANK)
    return KERF_ERROR(KERF_INVALID, "--dropout must be below 1, and --lora at most %d", MOST_RANK);
  if (!o->epochs) o->epochs = DEFAULT_EPOCHS;
  if (!o->batch) o->batch = DEFAULT_BATCH;
  if (!o->accumulate) o->accumulate = 1;
  if (!o->learning_rate) o->learning_rate = DEFAULT_RATE;
  o->seed = o->seed ? kerf_max(o->seed, 0) : DEFAULT_SEED;
  o->clip = o->clip ? fmax(o->clip, 0) : 1;
  if (strcmp(o->task, "embed") == 0 && o->batch / o->accumulate < 2)
    return KERF_ERROR(
        KERF_INVALID,
        "--task embed tells the pairs of a batch apart, so each part of one needs two at least");
  return NULL;
}

static kerf_status read_data(kerf_arena *scratch, kerf_finetuner *f) {
  kerf_dataset *data = &f->data;
  kerf_text_model base;
  f->saving = (kerf_saving){&f->arena, f->folder, f->options.output, &f->step, data};
  KERF_TRY(kerf_check_output_folder(&f->saving));
  KERF_TRY(kerf_read_text_model(scratch, f->folder, KERF_FOR_HEAD, "", &base));
  KERF_TRY(kerf_read_examples(data, &f->options, &f->session->announcer));
  KERF_TRY(kerf_find_labels(data, &f->options, &base));
  f->found = (kerf_data_outline){data->objective, data->labels.count, data->train.count,
                                 data->eval.count, data->keeps_head};
  return NULL;
}

static kerf_status read_model(kerf_finetuner *f) {
  const kerf_finetune_options *o = &f->options;
  kerf_objective objective = f->found.objective;
  const char *architecture = objective == KERF_PAIRS          ? "Model"
                             : objective == KERF_MASKED_WORDS ? "ForMaskedLM"
                             : objective == KERF_TAGS         ? "ForTokenClassification"
                                                              : "ForSequenceClassification";
  f->step = (kerf_tuning_step){{architecture, f->found.labels, f->found.keeps_head, o->lora,
                                o->dropout ? fmax(o->dropout, 0) : -1, (uint64_t)o->seed},
                               objective,
                               o->clip,
                               o->accumulate > 1,
                               o->freeze,
                               o->freeze_count};
  return kerf_read_for_step(&f->unfinished, f->folder, &f->step);
}

static void mark_words(const kerf_examples *examples, bool *is_used) {
  for (const kerf_example *e = examples->at; e < examples->at + examples->count; e++)
    for (int side = 0; side < 2; side++)
      for (int i = 0; i < e->tokens[side].count; i++) is_used[e->tokens[side].at[i].id] = true;
}

static kerf_status make_module(kerf_arena *scratch, kerf_finetuner *f) {
  size_t words = (size_t)f->step.tuning.config->vocabulary;
  bool *is_used = KERF_NEW(scratch, bool, words);
  mark_words(&f->data.train, is_used);
  mark_words(&f->data.eval, is_used);
  KERF_TRY(kerf_world_broadcast(f->session->world, is_used, words));
  kerf_model *model = f->unfinished;
  kerf_make_step(model, &f->step, is_used);
  f->unfinished = NULL;
  return kerf_module_adopt(f->session, model, NULL, &f->module);
}

// The texts get the tokens that the tuned model will give them, since its own files are read.
static kerf_status tokenize(kerf_finetuner *f) {
  const kerf_finetune_options *o = &f->options;
  const kerf_encoder_config *config = f->step.tuning.config;
  KERF_TRY(kerf_write_draft(&f->saving));
  kerf_status status = kerf_read_text_model(
      &f->arena, f->saving.draft,
      f->found.objective == KERF_PAIRS ? KERF_FOR_VECTORS : KERF_FOR_HEAD, o->prompt, &f->model);
  kerf_remove_draft(&f->saving);
  KERF_TRY_IN(status, "reading the files that the tuned model will have");
  if (f->found.objective == KERF_MASKED_WORDS && !f->model.fills_masks)
    return KERF_ERROR_IN(f->folder, KERF_INVALID,
                         "--task mlm needs an encoder whose tokenizer has a mask token");
  if (o->max_tokens > f->model.max_tokens)
    return KERF_ERROR(KERF_INVALID, "--max-tokens is %d, but the model takes at most %d",
                      o->max_tokens, f->model.max_tokens);
  if (o->max_tokens) f->model.max_tokens = o->max_tokens;
  f->packing = (kerf_packing){&f->data, &f->model, config->hidden};
  return kerf_tokenize_examples(&f->data, &f->model, &f->session->announcer);
}

static void announce(kerf_finetuner *f) {
  static const char *const aims[] = {"one label for each text", "any labels for each text",
                                     "each pair's relevance",   "a number for each text",
                                     "a tag for each word",     "masked words",
                                     "each text's pair"};
  kerf_text text = {&f->arena};
  kerf_text_printf(&text, f->found.labels > 1 ? "%s, of %d," : "%s", aims[f->found.objective],
                   f->found.labels);
  kerf_notify(&f->session->announcer,
              "learning %s from %d records, in %" PRId64 " steps; %s%" PRId64 " of %" PRId64
              " weights are trained",
              text.data, f->found.train_count, f->steps,
              !f->found.labels      ? ""
              : f->found.keeps_head ? "the model's own head is kept, and "
                                    : "the head is new, and ",
              f->step.trained_count, f->step.weight_count);
}

static kerf_status make_runner(kerf_finetuner *f) {
  kerf_runner_options options;
  KERF_TRY(kerf_copy_options(f->options.runner, &options, sizeof options));
  if (options.precision &&
      (kerf_starts_with(options.precision, "int") || strcmp(options.precision, "f16") == 0))
    return KERF_ERROR(KERF_UNSUPPORTED, "fine-tuning takes --precision f32 or bf16");
  int ranks = kerf_session_size(f->session);
  options.size = sizeof options;
  options.function = options.gradient = NULL;
  options.max_executables = KEPT_EXECUTABLES;
  if (!options.mesh && !options.config)
    options.mesh = kerf_arena_printf(&f->arena, "data=%d", ranks);
  KERF_TRY(kerf_runner_create(f->module, &options, &f->runner));
  const kerf_mesh *mesh = f->runner->asked_mesh ? f->runner->asked_mesh : &f->runner->config->mesh;
  f->packing.row_multiple = 1;
  for (int i = 0; i < mesh->axis_count; i++)
    if (strcmp(mesh->names[i], "data") == 0) f->packing.row_multiple = mesh->sizes[i];
  return NULL;
}

static kerf_status make_trainer(kerf_finetuner *f) {
  const kerf_finetune_options *o = &f->options;
  kerf_train_options given;
  KERF_TRY(kerf_copy_options(o->train, &given, sizeof given));
  kerf_train_options options = {sizeof options,
                                f->steps,
                                .checkpoint = given.checkpoint,
                                given.checkpoint_steps,
                                given.checkpoint_seconds,
                                given.keep,
                                given.resume,
                                given.log,
                                NULL,
                                given.on_step,
                                given.context,
                                given.stopper};
  KERF_TRY(kerf_trainer_create(f->runner, &options, &f->trainer));
  const char *data = kerf_arena_printf(
      &f->arena,
      "%d records (%016" PRIx64 "), %" PRId64 " steps of %d in %d parts, seed %" PRId64
      "%s, rate %g, warm-up %d, decay %g, clip %g, dropout %g",
      f->found.train_count, f->data.hash, f->steps, o->batch, o->accumulate, o->seed,
      o->keep_order ? " in order" : "", o->learning_rate, o->warmup, o->weight_decay, o->clip,
      f->step.tuning.dropout);
  f->trainer->steering = (kerf_steering){kerf_prepare_step, f, data};
  f->scored_at = f->trainer->status.step < f->steps ? f->trainer->status.step : -1;
  // The first compile fixes how the state is split, so it is for a run that updates all of it.
  return kerf_bind_part(
      f, 0, (int)kerf_min(o->accumulate, kerf_min(o->batch, f->found.train_count)) - 1, 0);
}

static kerf_status save(void *context) {
  kerf_finetuner *f = context;
  f->saving.kept_share = kerf_share_kept_in_all_steps(f);
  KERF_TRY(kerf_write_draft(&f->saving));
  return kerf_finish_draft(&f->saving, f->module->model, &f->trainer->scope);
}

static kerf_status run(kerf_arena *scratch, void *context) {
  kerf_finetuner *f = context;
  kerf_session *session = f->session;
  const kerf_finetune_options *o = &f->options;
  KERF_TRY(kerf_session_agree(session, complete_options(&f->options)));
  KERF_TRY(kerf_download_model(session, &f->arena,
                               (kerf_hub_options){.notifier = session->announcer}, &f->folder));
  KERF_TRY(KERF_ON_RANK_0(session, read_data(scratch, f)));
  kerf_arena_release(scratch);
  KERF_TRY(kerf_world_broadcast(session->world, &f->found, sizeof f->found));
  f->steps_in_epoch = kerf_ceil_div(f->found.train_count, o->batch);
  f->steps = o->steps ? o->steps : o->epochs * f->steps_in_epoch;
  KERF_TRY(kerf_session_agree(session, read_model(f)));
  KERF_TRY(KERF_ON_RANK_0(session, tokenize(f)));
  KERF_TRY(make_module(scratch, f));
  KERF_TRY(make_runner(f));
  announce(f);
  KERF_TRY(make_trainer(f));
  KERF_TRY(kerf_trainer_run(f->trainer));
  if (!f->trainer->status.stopped_by) {
    KERF_TRY(kerf_require_health(f->trainer));
    KERF_TRY(kerf_with_state_at_hand(&f->trainer->scope, save, f));
    KERF_TRY(kerf_score_model(f, f->steps));
  }
  if (o->on_end && kerf_session_leads(session)) o->on_end(o->context, &f->trainer->status);
  return NULL;
}

kerf_status kerf_finetune(kerf_session *session, const char *model,
                          const kerf_finetune_options *options) {
  kerf_finetuner f = {session, model};
  KERF_TRY(
      kerf_session_agree(session, model ? kerf_copy_options(options, &f.options, sizeof f.options)
                                        : KERF_ERROR(KERF_INVALID, "the model's path is NULL")));
  kerf_status status = kerf_run_job(session, run, &f);
  kerf_remove_draft(&f.saving);
  kerf_runner_destroy(f.runner);
  kerf_trainer_destroy(f.trainer);
  kerf_module_destroy(f.module);
  kerf_model_free(f.unfinished);
  kerf_dataset_release(&f.data);
  kerf_arena_release(&f.batch_arena);
  kerf_arena_release(&f.score_arena);
  kerf_arena_release(&f.arena);
  return status;
}
