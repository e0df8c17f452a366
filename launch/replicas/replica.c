#include "launch/replicas/replica.h"

#include <string.h>

#include "base/map.h"
#include "base/shape.h"
#include "formats/file.h"
#include "kerf/kerf_mpi.h"
#include "runtime/bindings/copies.h"

enum {
  TOKENS_PER_THREAD = 512,
  MOST_DEFAULT_TOKENS = 16384,
  PROBE_TOKENS = 16,
  SPARE_EXECUTABLES = 4
};

// What rank 0 tells the others.
typedef struct briefing {
  kerf_batch_limits limits;
  int replica_count;
  bool reranks;
  int32_t probe[PROBE_TOKENS];
} briefing;

typedef struct opening {
  kerf_replica *replica;
  const kerf_replica_options *options;
  bool may_rerank;
  briefing briefing;
} opening;

static kerf_status form_groups(kerf_cli *cli, kerf_replica *replica) {
  const kerf_options *o = &cli->options;
  kerf_grouping *grouping = &replica->all.grouping;
  int ranks = kerf_session_size(cli->session);
  // A placement file names the devices of the whole job.
  *grouping = (kerf_grouping){1, ranks, o->mesh};
  KERF_TRY(kerf_session_agree(
      cli->session, o->config ? NULL : kerf_group_ranks(&cli->arena, o->mesh, ranks, grouping)));
  for (int rank = 0; rank < ranks; rank++)
    replica->all.threads += kerf_session_rank_info(cli->session, rank)->threads;
  if (ranks == 1) {
    replica->session = cli->session;
    return NULL;
  }
  MPI_Comm own;
  KERF_TRY(kerf_job_split(cli->job, 0, &replica->post.comm));
  KERF_TRY(kerf_job_split(cli->job, replica->rank / grouping->ranks_each, &own));
  kerf_session_options options = {
      .size = sizeof options, .transport = o->transport, .timeout_seconds = o->timeout};
  kerf_status status = kerf_session_create_within(cli->session, own, &options, &replica->session);
  return kerf_session_agree(cli->session, status);
}

static kerf_status apply_options(const kerf_replica_options *options, kerf_text_model *model) {
  if (options->max_tokens > model->max_tokens)
    return KERF_ERROR(KERF_INVALID, "--max-tokens is %d, but the model takes at most %d",
                      options->max_tokens, model->max_tokens);
  if (options->batch_tokens > KERF_MAX_BATCH_TOKENS)
    return KERF_ERROR(KERF_UNSUPPORTED, "--batch-tokens is past the limit of %d",
                      KERF_MAX_BATCH_TOKENS);
  if (options->max_tokens) model->max_tokens = options->max_tokens;
  if (options->prompt) model->prompt = options->prompt;
  return NULL;
}

static bool uses_gpus(const kerf_cli *cli) {
  return cli->options.device && strcmp(cli->options.device, "cpu") != 0;
}

static int default_batch_tokens(const kerf_cli *cli, const kerf_replicas *all) {
  if (uses_gpus(cli)) return MOST_DEFAULT_TOKENS;
  int64_t threads = all->threads / all->grouping.count;
  return (int)kerf_min(threads * TOKENS_PER_THREAD, MOST_DEFAULT_TOKENS);
}

// Encoding a fixed text also shows whether the prompt is valid, and the limit leaves room for text.
static kerf_status describe_settings(kerf_arena *arena, const kerf_replicas *all, uint64_t *out) {
  static const char sample[] = "The Quick brown fox, 1999: na\xC3\xAFve \xE4\xB8\xAD";
  const kerf_text_model *model = &all->model;
  kerf_string text = {sample, strlen(sample)};
  kerf_encoding encoding;
  KERF_TRY_IN(kerf_text_model_encode(model, arena, text, all->reranks ? &text : NULL, &encoding),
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

static kerf_status read_text_model(kerf_cli *cli, void *context) {
  opening *o = context;
  kerf_replicas *all = &o->replica->all;
  kerf_text_model *model = &all->model;
  const char *folder = cli->options.files.at[0];
  KERF_TRY(kerf_read_text_model(&cli->arena, folder,
                                o->may_rerank ? KERF_FOR_HEAD : KERF_FOR_VECTORS, model));
  all->reranks = o->may_rerank && model->head == KERF_HEAD_SEQUENCE && model->label_count == 1;
  if (o->may_rerank && !all->reranks && model->head >= KERF_HEAD_SEQUENCE)
    KERF_TRY(kerf_read_text_model(&cli->arena, folder, KERF_FOR_VECTORS, model));
  KERF_TRY(apply_options(o->options, model));
  KERF_TRY(describe_settings(&cli->arena, all, &all->fingerprint.settings));
  int batch_tokens =
      o->options->batch_tokens ? o->options->batch_tokens : default_batch_tokens(cli, all);
  o->briefing.limits = (kerf_batch_limits){model->max_tokens, batch_tokens,
                                           all->reranks ? 1 : model->width, uses_gpus(cli)};
  o->briefing.reranks = all->reranks;
  int32_t step = model->vocabulary / (PROBE_TOKENS + 1);
  for (int i = 0; i < PROBE_TOKENS; i++) o->briefing.probe[i] = (i + 1) * step;
  all->queue = kerf_queue_new(&cli->arena, &o->briefing.limits, model->pad_id);
  return NULL;
}

static kerf_status share_briefing(kerf_cli *cli, opening *o) {
  int ranks = kerf_session_size(cli->session);
  briefing *all = KERF_NEW(&cli->arena, briefing, ranks);
  o->briefing.replica_count = o->replica->all.grouping.count;
  KERF_TRY(kerf_session_all_gather(cli->session, &o->briefing, all, sizeof *all));
  for (int rank = 1; rank < ranks; rank++)
    if (all[rank].replica_count != all[0].replica_count)
      return KERF_ERROR(KERF_INVALID, "ranks 0 and %d were given different meshes", rank);
  o->briefing = all[0];
  o->replica->all.limits = all[0].limits;
  o->replica->all.reranks = all[0].reranks;
  return NULL;
}

// On a CPU there is room for a full batch of each length and a few others, which a job fills early.
// An executable of MiniLM takes under 1 MB, and 5 ms to compile again; a GPU's takes far longer.
static int executables_to_keep(const kerf_batch_limits *limits) {
  return limits->is_coarse ? kerf_shape_total(limits) + 1
                           : kerf_class_count(limits) + SPARE_EXECUTABLES;
}

static kerf_status load(kerf_cli *cli, kerf_replica *replica) {
  kerf_runner_options options = kerf_cli_runner_options(cli);
  options.function = replica->all.reranks ? NULL : KERF_EMBED_FUNCTION;
  options.mesh = replica->all.grouping.mesh;
  options.max_executables = executables_to_keep(&replica->all.limits);
  if (replica->rank >= replica->all.grouping.ranks_each) options.dump_ir = NULL;
  KERF_TRY(kerf_module_load(replica->session, cli->options.files.at[0], &replica->module));
  return kerf_runner_create(replica->module, &options, &replica->runner);
}

static kerf_status set_inputs(const kerf_replica *replica, int rows, int length, int32_t *values) {
  static const char *const names[] = {"input_ids", "attention_mask", "token_type_ids"};
  for (size_t i = 0; i < KERF_COUNT(names); i++) {
    kerf_tensor tensor = {{KERF_I32, KERF_SHAPE(rows, length)},
                          values ? values + i * rows * length : NULL};
    KERF_TRY(kerf_runner_set_input(replica->runner, names[i], &tensor));
  }
  return NULL;
}

static bool leads(const kerf_replica *replica) { return kerf_session_rank(replica->session) == 0; }

kerf_status kerf_replica_compute(kerf_replica *replica, const float **results) {
  kerf_batch_input *input = replica->batch.input;
  if (leads(replica)) KERF_TRY(set_inputs(replica, input->rows, input->length, input->values));
  KERF_TRY(kerf_runner_run(replica->runner));
  *results = leads(replica) ? kerf_runner_result(replica->runner, 0)->data : NULL;
  return NULL;
}

// The first compile fixes how the weights are split, so it is for a large batch of the longest
// texts. A memory limit that is too low shows here too, and not hours into a job.
static kerf_status compile_longest(kerf_replica *replica) {
  const kerf_batch_limits *limits = &replica->all.limits;
  int rows = kerf_class_rows(limits, kerf_class_count(limits) - 1, INT32_MAX);
  if (leads(replica)) KERF_TRY(set_inputs(replica, rows, limits->max_tokens, NULL));
  return kerf_runner_compile(replica->runner);
}

static kerf_status warm_up(kerf_cli *cli, kerf_replica *replica, const briefing *told) {
  KERF_TRY(load(cli, replica));
  kerf_status status = compile_longest(replica);
  if (kerf_status_code(status) == KERF_NO_MEMORY && replica->all.grouping.count > 1)
    return kerf_status_while(status,
                             "loading one of %d replicas; --mesh model=N splits each over N ranks",
                             replica->all.grouping.count);
  KERF_TRY(status);
  replica->batch = kerf_batch_new(&cli->arena, &told->limits);
  kerf_batch_input *input = replica->batch.input;
  input->rows = 1;
  input->length = (int)kerf_min(PROBE_TOKENS, told->limits.max_tokens);
  for (int i = 0; i < input->length; i++) {
    input->values[i] = told->probe[i];
    input->values[input->length + i] = 1;
  }
  const float *results;
  KERF_TRY(kerf_replica_compute(replica, &results));
  size_t count = (size_t)kerf_min(told->limits.width, KERF_FINGERPRINT_SIZE);
  if (results) memcpy(replica->all.fingerprint.values, results, count * sizeof *results);
  return NULL;
}

// Each host may have its own copy of the model.
static kerf_status compare_replicas(kerf_cli *cli, const kerf_replica *replica) {
  int ranks = kerf_session_size(cli->session), step = replica->all.grouping.ranks_each;
  kerf_fingerprint *all = KERF_NEW(&cli->arena, kerf_fingerprint, ranks);
  KERF_TRY(kerf_session_all_gather(cli->session, &replica->all.fingerprint, all, sizeof *all));
  for (int rank = step; rank < ranks; rank += step) {
    all[rank].settings = all[0].settings;
    if (!kerf_fingerprints_match(&all[0], &all[rank]))
      return KERF_ERROR(KERF_INVALID,
                        "the ranks disagree on the model: rank %d on %s computes other results "
                        "than rank 0 on %s",
                        rank, kerf_session_rank_info(cli->session, rank)->host,
                        kerf_session_rank_info(cli->session, 0)->host);
  }
  return NULL;
}

static kerf_status digest_tokenizer(kerf_cli *cli, void *context) {
  kerf_replicas *all = context;
  for (const char *const *name = kerf_tokenizer_file_names; *name; name++) {
    const char *path = kerf_path_join(&cli->arena, all->model.tokenizer_folder, *name);
    if (kerf_path_exists(path)) KERF_TRY(kerf_path_digest(path, &all->content));
  }
  return NULL;
}

kerf_status kerf_replica_open(kerf_cli *cli, const kerf_replica_options *options,
                              const kerf_front *front, kerf_replica *out) {
  *out = (kerf_replica){.rank = kerf_session_rank(cli->session), .post = {.session = cli->session}};
  opening o = {out, options, front->may_rerank};
  KERF_TRY(form_groups(cli, out));
  KERF_TRY(kerf_cli_lead(cli, read_text_model, &o));
  KERF_TRY(share_briefing(cli, &o));
  KERF_TRY(kerf_session_agree(cli->session, warm_up(cli, out, &o.briefing)));
  KERF_TRY(compare_replicas(cli, out));
  uint64_t *content = front->needs_content ? &out->all.content : NULL;
  KERF_TRY(kerf_runner_compare_weights(out->runner, cli->session, content));
  return content ? kerf_cli_lead(cli, digest_tokenizer, &out->all) : NULL;
}

void kerf_replica_close(kerf_cli *cli, kerf_replica *replica) {
  kerf_runner_destroy(replica->runner);
  kerf_module_destroy(replica->module);
  if (replica->session != cli->session) kerf_session_destroy(replica->session);
}
