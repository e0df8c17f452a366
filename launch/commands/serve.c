// kerf serve
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "launch/commands/text_job.h"
#include "launch/report/print.h"
#include "launch/stop.h"

enum { HIGHEST_PORT = 65535 };

typedef struct serve_options {
  kerf_serve_options server;
  kerf_text_options text;
} serve_options;

static kerf_status take_port(const kerf_option_parser *p, void *field) {
  char *end;
  long number = strtol(p->value, &end, 10);
  if (*end || number < 0 || number > HIGHEST_PORT)
    return kerf_refuse_value(p, "a number from 0 to 65535");
  *(int *)field = number ? (int)number : KERF_ANY_PORT;
  return NULL;
}

#define FIELD(name) offsetof(serve_options, name)
static const kerf_option own_options[] = {
    {"--port", "N", take_port, FIELD(server.port), "Default 8080; 0 takes any that is free"},
    {"--host", "ADDRESS", kerf_take_text, FIELD(server.host),
     "To listen on; default 127.0.0.1, and 0.0.0.0 is every interface"},
    {"--api-key", "KEY", kerf_take_text, FIELD(server.api_key),
     "That clients must send; the default is $KERF_API_KEY, else none"},
    {"--max-body", "SIZE", kerf_take_size, FIELD(server.max_body),
     "Of a request; default 16M. More gets 413"},
    {"--max-batch", "N", kerf_take_count, FIELD(server.max_batch),
     "Texts in a request; default 2048. More gets 413"},
    {"--max-queue", "N", kerf_take_count, FIELD(server.max_queue),
     "Texts that are not yet answered; default 8192. More gets 429"},
    {"--client-timeout", "SECONDS", kerf_take_seconds, FIELD(server.client_timeout),
     "For a silent client, and for sending a body; default 30"},
    {"--drain", "SECONDS", kerf_take_seconds, FIELD(server.drain),
     "After SIGTERM, /health fails but requests are taken for so long"},
    KERF_TEXT_OPTIONS(serve_options)};

static kerf_status prepare(KERF_UNUSED kerf_cli *cli, void *context) {
  kerf_serve_options *server = context;
  if (!server->api_key) server->api_key = getenv("KERF_API_KEY");
  if (server->api_key && !*server->api_key)
    return KERF_ERROR(KERF_INVALID, "KERF_API_KEY is empty; unset it to serve without a key");
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
  }
  (void)signal(SIGPIPE, SIG_IGN);
  return NULL;
}

static kerf_status announce(void *context, const kerf_server_info *info) {
  const kerf_cli *cli = context;
  if (cli->options.json)
    KERF_TRY(kerf_json_print(json_pack("{ss, si, ss, si}", "url", info->url, "port", info->port,
                                       "path", info->path, "replicas", info->replicas),
                             false));
  else
    printf("listening on %s (POST %s; %d replica%s)\n", info->url, info->path, info->replicas,
           info->replicas == 1 ? "" : "s");
  (void)fflush(stdout);
  return NULL;
}

static kerf_status serve_main(kerf_cli *cli) {
  serve_options *o = cli->options.own;
  kerf_serve_options *server = &o->server;
  KERF_TRY(kerf_cli_lead(cli, prepare, server));
  server->size = sizeof *server;
  server->model_name = cli->model_name;
  server->on_ready = announce;
  server->context = cli;
  server->stopper = kerf_stop_texts_on_signal;
  kerf_cli_begin_text_job(cli, &o->text);
  return kerf_serve(cli->session, cli->options.files.at[0], &o->text, server);
}

const kerf_command kerf_serve_command = {KERF_SERVE,
                                         "serve",
                                         "MODEL",
                                         "Answers HTTP requests for vectors, labels or rankings",
                                         serve_main,
                                         own_options,
                                         KERF_COUNT(own_options),
                                         sizeof(serve_options)};
