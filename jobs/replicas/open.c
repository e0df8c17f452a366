// Forming the replicas, and loading the model into each.
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/shape.h"
#include "formats/file.h"
#include "jobs/download.h"
#include "jobs/replicas/replicas.h"
#include "runtime/bindings/copies.h"

enum {
  TOKENS_PER_THREAD = 512,
  MOST_DEFAULT_TOKENS = 16384,
  PROBE_TOKENS = 16,
  ROWS_PER_STAGE = 4,
  // An executable of MiniLM takes under 1 MB, and 5 ms to compile again; a GPU's takes far longer.
  KEPT_EXECUTABLES = 96
};

// What rank 0 has read from the model's folder, and tells the others.
typedef struct settings {
  kerf_batch_limits limits;
  int32_t vocabulary;
  kerf_text_task task;
} settings;

typedef struct opening {
  kerf_text_runner *all;
  const char *folder;
  kerf_replicas_use use;
  kerf_text_options options;
  kerf_runner_options runner_options;
  settings settings;
} opening;

static kerf_status read_options(const kerf_text_options *given, opening *o) {
  KERF_TRY(kerf_copy_options(given, &o->options, sizeof o->options));
  KERF_TRY(kerf_copy_options(o->options.runner, &o->runner_options, sizeof o->runner_options));
  o->runner_options.size = sizeof o->runner_options;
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
  const kerf_text_model *model = &all->model;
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

static kerf_status read_model(const opening *o) {
  static const kerf_text_purpose purposes[] = {[KERF_TASK_EMBED] = KERF_FOR_VECTORS,
                                               [KERF_TASK_PREDICT] = KERF_FOR_HEAD,
                                               [KERF_TASK_EMBED_TOKENS] = KERF_FOR_TOKEN_VECTORS};
  kerf_text_runner *all = o->all;
  kerf_text_model *model = &all->model;
  bool serves = o->use == KERF_USE_FOR_SERVER;
  all->task = serves ? KERF_TASK_PREDICT : o->options.task;
  KERF_TRY(
      kerf_read_text_model(&all->arena, o->folder, purposes[all->task], o->options.prompt, model));
  if (serves && (model->head != KERF_HEAD_SEQUENCE || model->label_count > 1)) {
    all->task = KERF_TASK_EMBED;
    return kerf_read_text_model(&all->arena, o->folder, KERF_FOR_VECTORS, o->options.prompt, model);
  }
  if (all->task != KERF_TASK_PREDICT || model->head >= KERF_HEAD_SEQUENCE) return NULL;
  return KERF_ERROR_IN(o->folder, KERF_INVALID,
                       "has no head to predict with; it can only embed texts");
}

static kerf_status read_settings(opening *o) {
  kerf_text_runner *all = o->all;
  kerf_text_model *model = &all->model;
  const kerf_text_options *options = &o->options;
  KERF_TRY(read_model(o));
  if (options->max_tokens > model->max_tokens)
    return KERF_ERROR(KERF_INVALID, "--max-tokens is %d, but the model takes at most %d",
                      options->max_tokens, model->max_tokens);
  if (options->max_tokens) model->max_tokens = options->max_tokens;
  KERF_TRY(describe_settings(&all->arena, all, &all->fingerprint.settings));

  bool uses_gpus = all->session->gpu_lists[0]->computes;
  int64_t suited = uses_gpus ? MOST_DEFAULT_TOKENS
                             : (int64_t)all->threads / all->grouping.count * TOKENS_PER_THREAD;
  int batch_tokens =
      options->batch_tokens ? options->batch_tokens : (int)kerf_min(suited, MOST_DEFAULT_TOKENS);
  int stages = all->grouping.stages, rows = uses_gpus    ? 0
                                            : stages > 1 ? stages * ROWS_PER_STAGE
                                                         : 1;
  o->settings = (settings){
      {model->max_tokens, batch_tokens, kerf_result_size_of(model, all->task), model->pad_id, rows},
      model->vocabulary,
      all->task};
  all->queue = kerf_queue_new(&all->arena, &o->settings.limits);
  return NULL;
}

static kerf_status load(const opening *o) {
  kerf_text_runner *all = o->all;
  kerf_runner_options options = o->runner_options;
  static const char *const functions[] = {[KERF_TASK_EMBED] = KERF_EMBED_FUNCTION,
                                          [KERF_TASK_PREDICT] = "main",
                                          [KERF_TASK_EMBED_TOKENS] = KERF_TOKENS_FUNCTION};
  options.function = kerf_arena_printf(&all->arena, "%s%s", functions[all->task],
                                       all->limits.packed_rows ? KERF_PACKED_SUFFIX : "");
  options.mesh = all->grouping.mesh;
  options.max_executables = KEPT_EXECUTABLES;
  if (kerf_session_rank(all->session) >= all->grouping.ranks_each) options.dump_ir = NULL;
  KERF_TRY(kerf_module_load(all->own_session, o->folder, &all->module));
  return kerf_runner_create(all->module, &options, &all->runner);
}

kerf_status kerf_replica_compute(kerf_text_runner *replicas) {
  const kerf_work *work = &replicas->work;
  bool leads = kerf_session_leads(replicas->own_session);
  if (leads)
    KERF_TRY(kerf_batch_bind(work->batch, (kerf_padding){replicas->limits.pad_id}, replicas->inputs,
                             replicas->runner));
  KERF_TRY(kerf_runner_run(replicas->runner));
  if (leads)
    kerf_batch_collect(work->batch, replicas->limits.result, replicas->runner, work->results);
  return NULL;
}

// The first compile fixes how the weights are split, so it is for a large batch of the longest
// texts. A memory limit that is too low shows here too, and not hours into a job.
static kerf_status compile_longest(const kerf_text_runner *all) {
  const kerf_batch_limits *limits = &all->limits;
  kerf_batch longest = kerf_largest_shape(limits, limits->max_tokens);
  longest.slots = longest.slots > 0;
  if (kerf_session_leads(all->own_session))
    KERF_TRY(kerf_batch_bind(&longest, (kerf_padding){0}, NULL, all->runner));
  kerf_status status = kerf_runner_compile(all->runner);
  if (kerf_status_code(status) != KERF_NO_MEMORY || all->grouping.count == 1) return status;
  return kerf_status_while(status,
                           "loading one of %d replicas; --mesh model=N splits each over N ranks",
                           all->grouping.count);
}

// Runs a fixed text, whose result is the model's fingerprint.
static kerf_status warm_up(const opening *o) {
  kerf_text_runner *all = o->all;
  KERF_TRY(load(o));
  KERF_TRY(compile_longest(all));
  int32_t count = (int32_t)kerf_min(PROBE_TOKENS, all->limits.max_tokens),
          probe[2 * PROBE_TOKENS] = {0};
  for (int i = 0; i < count; i++)
    probe[i] = (i + 1) * (o->settings.vocabulary / (PROBE_TOKENS + 1));
  *all->work.batch = (kerf_batch){1, count, all->limits.packed_rows > 0};
  kerf_batch_add(all->work.batch, count, probe);
  KERF_TRY(kerf_replica_compute(all));
  int64_t floats = (int64_t)kerf_result_floats(all->limits.result, 1, count);
  memcpy(all->fingerprint.values, all->work.results,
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
    each[rank].settings = each[0].settings;
    if (!kerf_fingerprints_match(&each[0], &each[rank]))
      return KERF_ERROR(KERF_INVALID,
                        "the ranks disagree on the model: rank %d on %s computes other results "
                        "than rank 0 on %s",
                        rank, kerf_session_rank_info(session, rank)->host,
                        kerf_session_rank_info(session, 0)->host);
  }
  return NULL;
}

static kerf_status digest_tokenizer(kerf_arena *scratch, kerf_text_runner *all) {
  for (const char *const *name = kerf_tokenizer_file_names; *name; name++) {
    const char *path = kerf_path_join(scratch, all->model.tokenizer_folder, *name);
    if (kerf_path_exists(path)) KERF_TRY(kerf_path_digest(path, &all->content));
  }
  return NULL;
}

static kerf_status open_replicas(kerf_arena *scratch, void *context) {
  opening *o = context;
  kerf_text_runner *all = o->all;
  kerf_session *session = all->session;
  KERF_TRY(kerf_download_model(session, &all->arena,
                               (kerf_hub_options){.notifier = session->announcer}, &o->folder));
  KERF_TRY(form_groups(all, &o->runner_options));
  KERF_TRY(KERF_ON_RANK_0(session, read_settings(o)));
  KERF_TRY(kerf_world_broadcast(session->world, &o->settings, sizeof o->settings));
  all->limits = o->settings.limits;
  all->task = o->settings.task;
  all->work = kerf_work_new(&all->arena, &all->limits);
  all->inputs =
      KERF_NEW(&all->arena, int32_t,
               kerf_input_count(kerf_most_tokens(&all->limits), kerf_most_texts(&all->limits)));
  KERF_TRY(kerf_session_agree(session, warm_up(o)));
  KERF_TRY(compare_replicas(scratch, all));
  uint64_t *content = o->use == KERF_USE_FOR_FILE ? &all->content : NULL;
  KERF_TRY(kerf_runner_compare_weights(all->runner, session, content));
  return content ? KERF_ON_RANK_0(session, digest_tokenizer(scratch, all)) : NULL;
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
  kerf_runner_destroy(runner->runner);
  kerf_module_destroy(runner->module);
  kerf_session_destroy(runner->own_session);
  kerf_arena_release(&runner->arena);
  kerf_arena_release(&runner->answers);
  kerf_free(runner);
}

int kerf_text_runner_width(const kerf_text_runner *runner) {
  kerf_result_size size = runner->limits.result;
  return runner->task == KERF_TASK_PREDICT ? 0 : size.per_text + size.per_token;
}
