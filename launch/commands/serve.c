// kerf serve
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/shape.h"
#include "launch/report/print.h"
#include "launch/serve/http.h"
#include "launch/serve/socket.h"
#include "launch/stop.h"

enum { DEFAULT_PORT = 8080, HIGHEST_PORT = 65535 };
static const kerf_serve_limits default_limits = {2 << 20, 2048, 8192, 30};
static const double LOOK_UP_EVERY = 0.05;

typedef struct port_option {
  bool is_given;
  int number;
} port_option;

typedef struct serve_options {
  port_option port;
  const char *host, *api_key;
  kerf_serve_limits limits;
  kerf_replica_options replicas;
} serve_options;

typedef struct server {
  const kerf_cli *cli;
  const char *model_name, *api_key;
  kerf_listener listener;
} server;

static kerf_status take_port(const kerf_option_parser *p, void *field) {
  char *end;
  long number = strtol(p->value, &end, 10);
  if (*end || number < 0 || number > HIGHEST_PORT)
    return kerf_refuse_value(p, "a number from 0 to 65535");
  *(port_option *)field = (port_option){true, (int)number};
  return NULL;
}

#define FIELD(name) offsetof(serve_options, name)
static const kerf_option own_options[] = {
    {"--port", "N", take_port, FIELD(port), "Default 8080; 0 takes any that is free"},
    {"--host", "ADDRESS", kerf_take_text, FIELD(host),
     "To listen on; default 127.0.0.1, and 0.0.0.0 is every interface"},
    {"--api-key", "KEY", kerf_take_text, FIELD(api_key),
     "That clients must send; the default is $KERF_API_KEY, else none"},
    {"--max-body", "SIZE", kerf_take_size, FIELD(limits.max_body),
     "Of a request; default 2M. More gets 413"},
    {"--max-batch", "N", kerf_take_count, FIELD(limits.max_batch),
     "Texts in a request; default 2048. More gets 413"},
    {"--max-queue", "N", kerf_take_count, FIELD(limits.max_queue),
     "Texts that are not yet answered; default 8192. More gets 429"},
    {"--client-timeout", "SECONDS", kerf_take_seconds, FIELD(limits.client_timeout),
     "For a silent client, and for sending a body; default 30"},
    KERF_REPLICA_OPTIONS(serve_options)};

static kerf_serve_limits limits_of(const serve_options *o) {
  kerf_serve_limits limits = o->limits;
  if (!limits.max_body) limits.max_body = default_limits.max_body;
  if (!limits.max_batch) limits.max_batch = default_limits.max_batch;
  if (!limits.max_queue)
    limits.max_queue = (int)kerf_max(default_limits.max_queue, limits.max_batch);
  if (!limits.client_timeout) limits.client_timeout = default_limits.client_timeout;
  limits.max_batch = (int)kerf_min(limits.max_batch, limits.max_queue);
  return limits;
}

static void prepare_process(void) {
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
  }
  (void)signal(SIGPIPE, SIG_IGN);
}

static kerf_status prepare(kerf_cli *cli, void *context) {
  server *s = context;
  const serve_options *o = cli->options.own;
  s->api_key = o->api_key ? o->api_key : getenv("KERF_API_KEY");
  if (s->api_key && !*s->api_key)
    return KERF_ERROR(KERF_INVALID, "KERF_API_KEY is empty; unset it to serve without a key");
  prepare_process();
  KERF_TRY(kerf_listen(&cli->arena, o->host ? o->host : "127.0.0.1",
                       o->port.is_given ? o->port.number : DEFAULT_PORT, &s->listener));
  if (!s->listener.is_loopback && !s->api_key)
    kerf_notify(&cli->notifier, "anyone who can reach %s may use it; --api-key sets a key",
                s->listener.url);
  return NULL;
}

static kerf_status announce(const server *s, const kerf_replicas *replicas) {
  const char *path = (replicas->reranks ? kerf_rerank_endpoint : kerf_embeddings_endpoint).path;
  int count = replicas->grouping.count;
  if (s->cli->options.json)
    KERF_TRY(kerf_json_print(json_pack("{ss, si, ss, si}", "url", s->listener.url, "port",
                                       s->listener.port, "path", path, "replicas", count),
                             false));
  else
    printf("listening on %s (POST %s; %d replica%s)\n", s->listener.url, path, count,
           count == 1 ? "" : "s");
  (void)fflush(stdout);
  return NULL;
}

static kerf_status serve(const kerf_replicas *replicas, void *context) {
  server *s = context;
  kerf_service service = {replicas, s->model_name, limits_of(s->cli->options.own)};
  kerf_service_start(&service);
  kerf_http http = {&service, s->api_key};
  KERF_TRY(kerf_http_start(&http, s->listener.descriptor));
  kerf_status status = announce(s, replicas);
  while (!status && !kerf_stop_is_wished() && !kerf_queue_is_closed(replicas->queue)) {
    kerf_lobby_drop_late(&http.lobby);
    kerf_sleep(LOOK_UP_EVERY);
  }
  kerf_http_stop(&http, s->listener.descriptor);
  return status;
}

static kerf_status serve_main(kerf_cli *cli) {
  const serve_options *o = cli->options.own;
  const char *model = cli->model_name;
  server s = {cli, strncmp(model, "hf:", 3) == 0 ? model + 3 : model, .listener.descriptor = -1};
  kerf_status status = kerf_cli_lead(cli, prepare, &s);
  kerf_front front = {serve, &s, .may_rerank = true, .catches_signals = true};
  if (!status) status = kerf_replicas_run(cli, &o->replicas, &front);
  kerf_listener_close(&s.listener);
  return status;
}

const kerf_command kerf_serve_command = {KERF_SERVE,
                                         "serve",
                                         "MODEL",
                                         "Answers HTTP requests for vectors or rankings",
                                         serve_main,
                                         own_options,
                                         KERF_COUNT(own_options),
                                         sizeof(serve_options)};
