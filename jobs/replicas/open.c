// Forming the replicas, and loading the model into each.
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/shape.h"
#include "formats/file.h"
#include "formats/import.h"
#include "jobs/download.h"
#include "jobs/replicas/replicas.h"
#include "runtime/bindings/copies.h"
#include "runtime/session/module.h"

enum {
  TOKENS_PER_THREAD = 512,
  MOST_DEFAULT_TOKENS = 16384,
  PROBE_TOKENS = 16,
  MOST_WIDE_TOKENS = 2048,  // Where each token has a logit for each word.
  ROWS_PER_STAGE = 4
};

typedef struct opening {
  kerf_text_runner *all;
  const char *folder;
  kerf_replicas_use use;
  kerf_text_options options;
} opening;

static kerf_status read_options(const kerf_text_options *given, opening *o) {
  KERF_TRY(kerf_copy_options(given, &o->options, sizeof o->options));
  kerf_runner_options *runner = &o->all->runner_options;
  KERF_TRY(kerf_copy_options(o->options.runner, runner, sizeof *runner));
  runner->size = sizeof *runner;
  o->all->callers_stopper = o->options.stopper;
  if (!o->folder) return KERF_ERROR(KERF_INVALID, "the model's path is NULL");
  if ((unsigned)o->options.task > KERF_TASK_EMBED_TOKENS)
    return KERF_ERROR(KERF_UNSUPPORTED, "unknown task %d", (int)o->options.task);
  if (o->options.max_tokens < 0 || o->options.batch_tokens < 0)
    return KERF_ERROR(KERF_INVALID, "a number of tokens is negative");
  if (o->options.batch_tokens > KERF_MAX_BATCH_TOKENS)
    return KERF_ERROR(KERF_UNSUPPORTED, "--batch-tokens is past the limit of %d",
                      KERF_MAX_BATCH_TOKENS);
  return NULL;
}

static kerf_status form_groups(kerf_text_runner *all, const kerf_runner_options *options) {
  kerf_session *session = all->session;
  int ranks = kerf_session_size(session);
  // A placement file names the devices of the whole job.
  all->grouping = (kerf_grouping){1, ranks, options->mesh, ranks};
  KERF_TRY(kerf_session_agree(
      session, options->config
                   ? NULL
                   : kerf_group_ranks(&all->arena, options->mesh, ranks, &all->grouping)));
  KERF_TRY(kerf_session_compare(session, &(kerf_claim){"the mesh", all->grouping.count}, 1));
  for (int rank = 0; rank < ranks; rank++)
    all->threads += kerf_session_rank_info(session, rank)->threads;
  kerf_world *part;
  kerf_status status = kerf_world_split(session->world, all->grouping.ranks_each, &part);
  if (!status) status = kerf_session_borrow(part, session, &all->own_session);
  return kerf_session_agree(session, status);
}

// Encoding a fixed text also shows whether the prompt is valid, and the limit leaves room for text.
static kerf_status describe_settings(kerf_arena *arena, const kerf_text_runner *all,
                                     uint64_t *out) {
  static const char sample[] = "The Quick brown fox, 1999: na\xC3\xAFve \xE4\xB8\xAD";
  const kerf_text_model *model = all->main->model;
  kerf_string text = {sample, strlen(sample)};
  kerf_encoding encoding;
  KERF_TRY_IN(kerf_text_model_encode(model, arena, text,
                                     all->task == KERF_TASK_PREDICT ? &text : NULL, &encoding),
              "trying the prompt and the token limit");
  bool has_text = false;
  *out = kerf_hash((uint64_t)model->max_tokens, model->prompt, strlen(model->prompt));
  for (int i = 0; i < encoding.count; i++) {
    *out = kerf_hash(*out, &encoding.tokens[i].id, sizeof encoding.tokens[i].id);
    has_text |= encoding.tokens[i].text >= 0;
  }
  if (has_text && encoding.count <= model->max_tokens) return NULL;
  return KERF_ERROR(KERF_INVALID, "a limit of %d tokens leaves no room for text",
                    model->max_tokens);
}

static void offer(const opening *o, kerf_text_task task, const kerf_text_model *model) {
  kerf_text_runner *all = o->all;
  bool uses_gpus = all->session->gpu_lists[0]->computes;
  bool is_wide = task == KERF_TASK_PREDICT ? model->fills_masks : model->is_sparse;
  int64_t suited = uses_gpus ? MOST_DEFAULT_TOKENS
                             : (int64_t)all->threads / all->grouping.count * TOKENS_PER_THREAD;
  int batch_tokens = o->options.batch_tokens;
  if (!batch_tokens)
    batch_tokens = (int)kerf_min(suited, is_wide ? MOST_WIDE_TOKENS : MOST_DEFAULT_TOKENS);
  if (model->takes_one_text) batch_tokens = 1;
  int stages = all->grouping.stages, packed_rows = stages > 1 ? stages * ROWS_PER_STAGE : 1;
  kerf_batch_limits limits = {model->max_tokens,
                              batch_tokens,
                              kerf_result_size_of(model, task),
                              model->pad_id,
                              model->is_exported ? 0 : packed_rows,
                              uses_gpus};
  size_t inputs = kerf_input_count(kerf_most_tokens(&limits), kerf_most_texts(&limits));
  all->functions[task] =
      (kerf_text_function){model, NULL, limits, NULL, KERF_NEW(&all->arena, int32_t, inputs)};
}

static kerf_status read_function(const opening *o, kerf_text_task task) {
  static const kerf_text_purpose purposes[] = {[KERF_TASK_EMBED] = KERF_FOR_VECTORS,
                                               [KERF_TASK_PREDICT] = KERF_FOR_HEAD,
                                               [KERF_TASK_EMBED_TOKENS] = KERF_FOR_TOKEN_VECTORS};
  kerf_arena *arena = &o->all->arena;
  kerf_text_model *model = KERF_NEW(arena, kerf_text_model, 1);
  KERF_TRY(kerf_read_text_model(arena, o->folder, purposes[task], o->options.prompt, model));
  if (task == KERF_TASK_PREDICT && model->head < KERF_HEAD_SEQUENCE && !model->fills_masks)
    return KERF_ERROR(KERF_INVALID, "the model has no head to predict with; it only embeds texts");
  int limit = o->options.max_tokens;
  if (limit > model->max_tokens)
    return KERF_ERROR(KERF_INVALID, "--max-tokens is %d, but the model takes at most %d", limit,
                      model->max_tokens);
  if (limit) model->max_tokens = limit;
  offer(o, task, model);
  return NULL;
}

static void try_function(const opening *o, kerf_text_task task) {
  kerf_status status = read_function(o, task);
  if (status)
    o->all->functions[task].why_not =
        kerf_arena_printf(&o->all->arena, "%s", kerf_status_message(status));
  kerf_status_free(status);
}

static kerf_status read_for_server(const opening *o) {
  kerf_text_function *functions = o->all->functions, *vectors = &functions[KERF_TASK_EMBED];
  try_function(o, KERF_TASK_PREDICT);
  const kerf_text_model *head = functions[KERF_TASK_PREDICT].model;
  o->all->task = head && !head->fills_masks ? KERF_TASK_PREDICT : KERF_TASK_EMBED;
  if (o->all->task == KERF_TASK_EMBED)
    KERF_TRY(read_function(o, KERF_TASK_EMBED));
  else if (head->head == KERF_HEAD_SEQUENCE && head->label_count == 1)
    vectors->why_not = "the model is a reranker; use /rerank";
  else
    try_function(o, KERF_TASK_EMBED);
  // A head that cannot be run is not to be taken for none.
  if (!head && vectors->model->head >= KERF_HEAD_SEQUENCE)
    return read_function(o, KERF_TASK_PREDICT);
  functions[KERF_TASK_EMBED_TOKENS].why_not =
      vectors->model ? "the model has no vector for each token" : vectors->why_not;
  if (vectors->model && vectors->model->token_width)
    offer(o, KERF_TASK_EMBED_TOKENS, vectors->model);
  return NULL;
}

static kerf_status read_settings(const opening *o) {
  kerf_text_runner *all = o->all;
  all->task = o->options.task;
  KERF_TRY(o->use == KERF_USE_FOR_SERVER ? read_for_server(o) : read_function(o, all->task));
  all->main = &all->functions[all->task];
  all->queue = kerf_queue_new(&all->arena, all->grouping.count);
  return describe_settings(&all->arena, all, &all->fingerprint.settings);
}

// Runs a fixed text, whose result is the model's fingerprint.
static kerf_status warm_up(kerf_arena *scratch, const opening *o) {
  kerf_text_runner *all = o->all;
  const kerf_batch_limits *limits = &all->main->limits;
  int32_t count = (int32_t)kerf_min(PROBE_TOKENS, limits->max_tokens);
  kerf_token tokens[PROBE_TOKENS] = {0};
  for (int i = 0; i < count; i++)
    tokens[i].id =
        (i + 1) *
        (all->main->model->is_exported ? 1 : all->main->model->vocabulary / (PROBE_TOKENS + 1));
  int64_t floats = (int64_t)kerf_result_floats(limits->result, 1, count);
  kerf_sequence probe = {{tokens, count}, KERF_NEW(scratch, float, floats)};
  kerf_model *model;
  kerf_status status = kerf_import_for_texts(o->folder, &model);
  KERF_TRY(kerf_module_adopt(all->own_session, model, status, &all->module));
  KERF_TRY(kerf_function_compute(
      all, all->task, &(kerf_batch){1, count, limits->packed_rows > 0, 1, count, &probe}));
  memcpy(all->fingerprint.values, probe.result,
         (size_t)kerf_min(floats, KERF_FINGERPRINT_SIZE) * sizeof(float));
  return NULL;
}

// Each host may have its own copy of the model.
static kerf_status compare_replicas(kerf_arena *scratch, const kerf_text_runner *all) {
  kerf_session *session = all->session;
  int ranks = kerf_session_size(session), step = all->grouping.ranks_each;
  kerf_fingerprint *each = KERF_NEW(scratch, kerf_fingerprint, ranks);
  KERF_TRY(kerf_session_all_gather(session, &all->fingerprint, each, sizeof *each));
  for (int rank = step; rank < ranks; rank += step) {
    if (!kerf_fingerprints_match(&each[0], &each[rank]))
      return KERF_ERROR(KERF_INVALID,
                        "the ranks disagree on the model: rank %d on %s computes other results "
                        "than rank 0 on %s",
                        rank, kerf_session_rank_info(session, rank)->host,
                        kerf_session_rank_info(session, 0)->host);
  }
  return NULL;
}

static kerf_status digest_tokenizer(kerf_arena *scratch, const kerf_text_runner *all,
                                    uint64_t *hash) {
  for (const char *const *name = kerf_tokenizer_file_names; *name; name++) {
    const char *path = kerf_path_join(scratch, all->main->model->tokenizer_folder, *name);
    if (kerf_path_exists(path)) KERF_TRY(kerf_path_digest(path, hash));
  }
  return NULL;
}

static kerf_status compare_tokenizers(kerf_arena *scratch, const kerf_text_runner *all) {
  if (kerf_session_size(all->session) == 1) return NULL;
  kerf_claim claim = {"the tokenizer and its settings", all->fingerprint.settings};
  KERF_TRY(kerf_session_agree(all->session, digest_tokenizer(scratch, all, &claim.hash)));
  return kerf_session_compare(all->session, &claim, 1);
}

static kerf_status open_replicas(kerf_arena *scratch, void *context) {
  opening *o = context;
  kerf_text_runner *all = o->all;
  kerf_session *session = all->session;
  KERF_TRY(kerf_download_model(session, &all->arena,
                               (kerf_hub_options){.notifier = session->announcer}, &o->folder));
  KERF_TRY(form_groups(all, &all->runner_options));
  KERF_TRY(kerf_session_agree(session, read_settings(o)));
  KERF_TRY(compare_tokenizers(scratch, all));
  KERF_TRY(kerf_session_agree(session, warm_up(scratch, o)));
  KERF_TRY(compare_replicas(scratch, all));
  uint64_t *content = o->use == KERF_USE_FOR_FILE ? &all->content : NULL;
  KERF_TRY(kerf_runner_compare_weights(all->main->runner, session, content));
  return content ? kerf_session_agree(session, digest_tokenizer(scratch, all, content)) : NULL;
}

kerf_status kerf_replicas_open(kerf_session *session, const char *model,
                               const kerf_text_options *options, kerf_replicas_use use,
                               kerf_text_runner **out) {
  opening o = {kerf_alloc_zeroed(sizeof *o.all), model, use};
  if (o.all) o.all->session = session;
  kerf_status status =
      kerf_session_agree(session, o.all ? read_options(options, &o) : kerf_out_of_memory());
  if (!status) status = kerf_run_job(session, open_replicas, &o);
  if (status) kerf_text_runner_destroy(o.all);
  *out = status ? NULL : o.all;
  return status;
}

kerf_status kerf_text_runner_create(kerf_session *session, const char *model,
                                    const kerf_text_options *options, kerf_text_runner **out) {
  return kerf_replicas_open(session, model, options, KERF_USE_BY_TASK, out);
}

void kerf_text_runner_destroy(kerf_text_runner *runner) {
  if (!runner) return;
  kerf_world_bear_losses(runner->session->world, false);
  for (int i = 0; i < KERF_TASK_COUNT; i++) kerf_runner_destroy(runner->functions[i].runner);
  kerf_module_destroy(runner->module);
  kerf_session_destroy(runner->own_session);
  kerf_arena_release(&runner->arena);
  kerf_arena_release(&runner->answers);
  kerf_free(runner);
}

int kerf_text_runner_width(const kerf_text_runner *runner) {
  kerf_result_size size = runner->main->limits.result;
  return runner->task == KERF_TASK_PREDICT ? 0 : size.per_text + size.per_token;
}
