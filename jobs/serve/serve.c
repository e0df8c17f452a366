// A server from start to end.
#include <string.h>

#include "base/clock.h"
#include "base/shape.h"
#include "jobs/serve/http.h"
#include "jobs/serve/socket.h"
#include "jobs/text/results.h"

enum { DEFAULT_PORT = 8080, HIGHEST_PORT = 65535 };
static const kerf_serve_limits default_limits = {16 << 20, 2048, 8192, 30};
static const double WAKE_EVERY = 0.05;

typedef struct server {
  kerf_serve_options options;
  kerf_arena arena;
  kerf_listener listener;
} server;

static kerf_serve_limits limits_of(const kerf_serve_options *o) {
  kerf_serve_limits limits = {o->max_body, o->max_batch, o->max_queue, o->client_timeout};
  if (!limits.max_body) limits.max_body = default_limits.max_body;
  if (!limits.max_batch) limits.max_batch = default_limits.max_batch;
  if (!limits.max_queue)
    limits.max_queue = (int)kerf_max(default_limits.max_queue, limits.max_batch);
  if (!limits.client_timeout) limits.client_timeout = default_limits.client_timeout;
  limits.max_batch = (int)kerf_min(limits.max_batch, limits.max_queue);
  return limits;
}

static kerf_status listen_as_asked(server *s, const kerf_notifier *notifier) {
  const kerf_serve_options *o = &s->options;
  if (o->port < KERF_ANY_PORT || o->port > HIGHEST_PORT)
    return KERF_ERROR(KERF_INVALID, "there is no port %d", o->port);
  if (o->max_batch < 0 || o->max_queue < 0 || !(o->client_timeout >= 0) || !(o->drain >= 0))
    return KERF_ERROR(KERF_INVALID, "a limit of the server is negative");
  if (o->api_key && !*o->api_key) return KERF_ERROR(KERF_INVALID, "the API key is empty");
  int port = o->port == KERF_ANY_PORT ? 0 : o->port ? o->port : DEFAULT_PORT;
  KERF_TRY(kerf_listen(&s->arena, o->host ? o->host : "127.0.0.1", port, &s->listener));
  if (!s->listener.is_loopback && !o->api_key)
    kerf_notify(notifier, "anyone who can reach %s may use it; --api-key sets a key",
                s->listener.url);
  return NULL;
}

static kerf_status listen_guarded(server *s, const kerf_notifier *notifier) {
  KERF_RETURN_GUARDED(scratch, listen_as_asked(s, notifier));
}

static kerf_status serve(kerf_text_runner *replicas, void *context) {
  server *s = context;
  const kerf_serve_options *o = &s->options;
  const kerf_text_model *model = replicas->main->model;
  kerf_service service = {replicas, o->model_name, limits_of(o),
                          kerf_tokenizer_pieces(model->tokenizer, &s->arena, model->vocabulary)};
  kerf_service_start(&service);
  kerf_http http = {&service, o->api_key};
  KERF_TRY(kerf_http_start(&http, s->listener.descriptor));
  const char *path = replicas->task != KERF_TASK_PREDICT ? "/v1/embeddings"
                     : model->head == KERF_HEAD_SEQUENCE && model->label_count == 1 ? "/rerank"
                                                                                    : "/predict";
  if (strcmp(path, "/predict") == 0)
    kerf_notify(&replicas->session->announcer,
                "the model has a head: /predict gives its %s, and /v1/embeddings only its "
                "encoder's vectors",
                kerf_result_key(model, replicas->task));
  kerf_server_info info = {s->listener.url, path, s->listener.port, replicas->grouping.count};
  kerf_status status = o->on_ready ? o->on_ready(o->context, &info) : NULL;
  while (!status && !kerf_replicas_should_stop(replicas) &&
         !kerf_queue_is_closed(replicas->queue)) {
    kerf_deadlines_enforce(&http.deadlines);
    kerf_sleep(WAKE_EVERY);
  }
  kerf_http_stop(&http, s->listener.descriptor, status ? 0 : o->drain);
  return status;
}

kerf_status kerf_serve(kerf_session *session, const char *model,
                       const kerf_text_options *text_options, const kerf_serve_options *options) {
  KERF_USE_OWN_MODES;
  server s = {.listener.descriptor = -1};
  KERF_TRY(kerf_session_agree(session, kerf_copy_options(options, &s.options, sizeof s.options)));
  const char *name = s.options.model_name ? s.options.model_name : model;
  s.options.model_name = name && kerf_starts_with(name, "hf:") ? name + strlen("hf:") : name;
  kerf_text_runner *replicas = NULL;
  kerf_status status = KERF_ON_RANK_0(session, listen_guarded(&s, &session->announcer));
  if (!status)
    status = kerf_replicas_open(session, model, text_options, KERF_USE_FOR_SERVER, &replicas);
  // A parcel is one batch, so that a new request soon has its turn.
  int64_t batch = status ? 0 : replicas->main->limits.batch_tokens;
  if (!status)
    status = kerf_run_text_job(replicas,
                               (kerf_text_job){serve, .context = &s, .rules = {batch, batch},
                                               .stopper = s.options.stopper, .survives = true});
  kerf_text_runner_destroy(replicas);
  kerf_listener_close(&s.listener);
  kerf_arena_release(&s.arena);
  return status;
}
