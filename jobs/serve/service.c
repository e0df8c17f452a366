#include "jobs/serve/service.h"

#include <float.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/shape.h"

enum { LEAST_PARSERS = 2, MOST_PARSERS = 16, THREADS_PER_PARSER = 32 };
enum { FLOATS_PER_LOAD = 8192, MOST_ADDED_TOKENS = 8 };
// A client that closes only its own side looks the same as one that is gone. So a request is
// dropped for that only once it has had to wait.
static const double LOOK_UP_EVERY = 0.1, HANG_UP_COUNTS_AFTER = 1;

void kerf_service_start(kerf_service *service) {
  int parsers = LEAST_PARSERS + service->replicas->threads / THREADS_PER_PARSER;
  service->metrics.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  sem_init(&service->parsers, 0, (unsigned)kerf_min(parsers, MOST_PARSERS));
}

kerf_request *kerf_request_new(kerf_service *service, const kerf_endpoint *endpoint, int socket) {
  kerf_request *r = kerf_alloc(sizeof *r);
  if (r)
    *r = (kerf_request){service,
                        endpoint,
                        socket,
                        .body = {&r->scratch},
                        .write = endpoint->write,
                        .reply = {&r->arena}};
  return r;
}

static void forget_input(kerf_request *r) {
  json_decref(r->json);
  r->json = NULL;
  kerf_arena_release(&r->scratch);
  r->body = (kerf_text){&r->scratch};
}

void kerf_request_free(kerf_request *r) {
  atomic_fetch_sub(&r->service->admitted, r->admitted);
  forget_input(r);
  for (int i = 0; i < r->items.count; i++) kerf_free(kerf_request_floats(r, i));
  kerf_arena_release(&r->arena);
  kerf_free(r);
}

bool kerf_refuse(kerf_request *r, int status, const char *field, const char *format, ...) {
  char message[512];
  va_list args;
  va_start(args, format);
  (void)vsnprintf(message, sizeof message, format, args);
  va_end(args);
  r->error = kerf_arena_printf(&r->arena, "%s", message);
  r->status = status;
  r->field = field;
  return false;
}

bool kerf_request_use(kerf_request *r, kerf_text_task task) {
  const kerf_text_function *function = &r->service->replicas->functions[task];
  r->recipe.task = task;
  return function->model ||
         kerf_refuse(r, MHD_HTTP_FAILED_DEPENDENCY, NULL, "%s", function->why_not);
}

bool kerf_request_check_count(kerf_request *r, const char *field, size_t count) {
  int most = r->service->limits.max_batch;
  if (count == 0)
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, field, "'%s' must hold at least one text", field);
  return count <= (size_t)most ||
         kerf_refuse(r, KERF_HTTP_TOO_LARGE, field,
                     "'%s' has %zu texts, past the limit of %d for a request", field, count, most);
}

kerf_string kerf_request_keep(kerf_request *r, const json_t *string) {
  size_t length = json_string_length(string);
  return (kerf_string){kerf_arena_string(&r->arena, json_string_value(string), length), length};
}

void kerf_request_add(kerf_request *r, kerf_string text, kerf_string pair) {
  const kerf_text_runner *replicas = r->service->replicas;
  const kerf_batch_limits *limits = &replicas->functions[r->recipe.task].limits;
  kerf_question question = {r->recipe, text, pair};
  KERF_PUSH(&r->arena, r->items, (kerf_item){question, kerf_weight_of(replicas, &question)});
  int64_t tokens =
      kerf_min((int64_t)(text.length + pair.length) + MOST_ADDED_TOKENS, limits->max_tokens);
  size_t floats = kerf_result_floats(limits->result, 1, (int)tokens);
  r->load += r->recipe.form == KERF_FORM_JSON && r->recipe.task == KERF_TASK_PREDICT
                 ? 1
                 : kerf_max((int64_t)floats / FLOATS_PER_LOAD, 1);
}

bool kerf_request_take_texts(kerf_request *r, const char *field, const json_t *texts) {
  if (!json_is_string(texts) && !json_is_array(texts))
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, field, "'%s' must be a string or a list of strings",
                       field);
  size_t count = json_is_array(texts) ? json_array_size(texts) : 1;
  if (!kerf_request_check_count(r, field, count)) return false;
  for (size_t i = 0; i < count; i++) {
    const json_t *text = json_is_array(texts) ? json_array_get(texts, i) : texts;
    // Clients that send ids have made them with OpenAI's vocabulary.
    if (json_is_integer(text) || json_is_integer(json_array_get(text, 0)))
      return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, field,
                         "'%s' holds token ids, which mean other words to this model; send the "
                         "text. In LangChain, set check_embedding_ctx_length=False",
                         field);
    if (!json_is_string(text))
      return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, field, "%s[%zu] is not a string", field, i);
    kerf_request_add(r, kerf_request_keep(r, text), (kerf_string){0});
  }
  return true;
}

void kerf_reply_json(kerf_request *r, json_t *value) {
  size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(FLT_DECIMAL_DIG);
  r->json = value;
  size_t length = value ? json_dumpb(value, NULL, 0, flags) : 0;
  char *text = KERF_NEW(&r->scratch, char, length + 1);
  if (length && json_dumpb(value, text, length, flags) == length)
    kerf_text_append(&r->reply, text, length);
  else
    r->status = MHD_HTTP_INTERNAL_SERVER_ERROR;
  forget_input(r);
}

bool kerf_request_admit(kerf_request *r) {
  kerf_service *service = r->service;
  int before = atomic_load(&service->admitted), most = service->limits.max_queue;
  if (r->admitted) return true;
  if (r->load > most && r->items.count > 1)
    return kerf_refuse(r, KERF_HTTP_TOO_LARGE, NULL,
                       "the answer could be too large for the queue; send fewer texts at a time");
  int load = (int)kerf_min(r->load, most);
  do {
    if (load > most - before)
      return kerf_refuse(r, MHD_HTTP_TOO_MANY_REQUESTS, NULL,
                         "the server is busy: its queue holds %d of at most %d texts; try again",
                         before, most);
  } while (!atomic_compare_exchange_weak(&service->admitted, &before, before + load));
  r->admitted = load;
  return true;
}

static bool parse(kerf_request *r) {
  json_error_t error;
  const char *text = r->body.length ? r->body.data : "";
  size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  r->json = json_loadb(text + mark, r->body.length - mark, JSON_ALLOW_NUL, &error);
  if (!r->json)
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, NULL,
                       "the body is not valid JSON: %s, at line %d, column %d", error.text,
                       error.line, error.column);
  if (!json_is_object(r->json))
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, NULL, "the body must be a JSON object");
  return r->endpoint->read(r, r->json) && kerf_request_admit(r);
}

static kerf_status parse_guarded(kerf_request *r) {
  KERF_RETURN_GUARDED(scratch, (parse(r), NULL));
}

static bool has_hung_up(int socket) { return poll(&(struct pollfd){socket, POLLRDHUP}, 1, 0) > 0; }

static void compute(kerf_request *r) {
  kerf_queue *queue = r->service->replicas->queue;
  double last_look = kerf_now() + HANG_UP_COUNTS_AFTER;
  kerf_queue_push(queue, r->items.at, r->items.count, false);
  for (int done = 0; done < r->items.count;) {
    if (kerf_queue_await(queue, &r->items.at[done], LOOK_UP_EVERY)) {
      done++;
    } else if (kerf_queue_is_closed(queue)) {
      r->status = MHD_HTTP_SERVICE_UNAVAILABLE;
      r->error = "the server has failed, and is ending";
      return;
    }
    if (r->status || done == r->items.count || kerf_now() - last_look < LOOK_UP_EVERY) continue;
    last_look = kerf_now();
    if (!has_hung_up(r->socket)) continue;
    kerf_queue_withdraw(queue, r->items.at, r->items.count);
    r->status = MHD_HTTP_REQUEST_TIMEOUT;
    r->error = "the client closed its side of the connection while the request was waiting";
  }
}

static void sum_up(kerf_request *r) {
  for (int i = 0; i < r->items.count && !r->status; i++) {
    const kerf_answer *answer = &r->items.at[i].answer;
    r->tokens += answer->tokens;
    r->truncated += answer->is_truncated;
    int status = answer->is_truncated && r->recipe.refuses_to_cut ? KERF_HTTP_TOO_LARGE
                 : answer->code <= KERF_UNSUPPORTED               ? MHD_HTTP_BAD_REQUEST
                                                                  : MHD_HTTP_SERVICE_UNAVAILABLE;
    if (answer->code)
      kerf_refuse(r, status, NULL, "text %d: %s%s", i,
                  answer->body.bytes ? answer->body.bytes : "out of memory",
                  status == KERF_HTTP_TOO_LARGE ? ", and 'truncate' is false" : "");
  }
}

static void write_reply(kerf_request *r) {
  sum_up(r);
  void (*write)(kerf_request *) = r->status ? r->endpoint->write_error : r->write;
  if (!r->status) r->status = MHD_HTTP_OK;
  if (write) write(r);
}

static kerf_status write_guarded(kerf_request *r) {
  KERF_RETURN_GUARDED(scratch, (write_reply(r), NULL));
}

void kerf_request_answer(kerf_request *r) {
  kerf_service *service = r->service;
  kerf_status failure = NULL;
  if (!r->status && r->endpoint->read) {
    atomic_fetch_add(&service->computing, 1);
    while (sem_wait(&service->parsers) != 0) continue;
    failure = parse_guarded(r);
    forget_input(r);
    sem_post(&service->parsers);
    if (!failure && !r->status) compute(r);
    atomic_fetch_sub(&service->computing, 1);
  }
  if (!failure) failure = write_guarded(r);
  if (failure) r->status = MHD_HTTP_INTERNAL_SERVER_ERROR;
  if (r->status == MHD_HTTP_INTERNAL_SERVER_ERROR) r->reply.length = 0;
  kerf_status_free(failure);
}
