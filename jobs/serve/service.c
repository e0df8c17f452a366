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
// A client that closes only its own side looks the same as one that is gone. So a request is
// dropped for that only once it has had to wait.
static const double LOOK_UP_EVERY = 0.1, HANG_UP_COUNTS_AFTER = 1;

void kerf_service_start(kerf_service *service) {
  int parsers = LEAST_PARSERS + service->replicas->threads / THREADS_PER_PARSER;
  sem_init(&service->parsers, 0, (unsigned)kerf_min(parsers, MOST_PARSERS));
}

kerf_request *kerf_request_new(kerf_service *service, const kerf_endpoint *endpoint, int socket) {
  kerf_request *r = kerf_alloc(sizeof *r);
  if (r)
    *r = (kerf_request){service, endpoint, socket, .body = {&r->scratch}, .reply = {&r->arena}};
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

const json_t *kerf_member(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_null(value) ? NULL : value;
}

bool kerf_request_take_texts(kerf_request *r, const char *field, const json_t *list) {
  size_t count = json_array_size(list);
  int most = r->service->limits.max_batch;
  if (count == 0)
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, field, "'%s' must hold at least one text", field);
  if (count > (size_t)most)
    return kerf_refuse(r, KERF_HTTP_TOO_LARGE, field,
                       "'%s' has %zu texts, past the limit of %d for a request", field, count,
                       most);
  r->count = (int)count;
  r->texts = KERF_NEW(&r->arena, kerf_string, count);
  for (size_t i = 0; i < count; i++) {
    const json_t *text = json_array_get(list, i);
    if (!json_is_string(text))
      return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, field, "%s[%zu] is not a string", field, i);
    r->texts[i] = (kerf_string){json_string_value(text), json_string_length(text)};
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

static bool admit(kerf_request *r) {
  kerf_service *service = r->service;
  int before = atomic_load(&service->admitted);
  do {
    if (r->count > service->limits.max_queue - before)
      return kerf_refuse(r, MHD_HTTP_TOO_MANY_REQUESTS, NULL,
                         "the server is busy: its queue holds %d of at most %d texts; try again",
                         before, service->limits.max_queue);
  } while (!atomic_compare_exchange_weak(&service->admitted, &before, before + r->count));
  r->admitted = r->count;
  return true;
}

static bool tokenize(kerf_request *r, int index) {
  const kerf_text_runner *replicas = r->service->replicas;
  const kerf_string *text = &r->texts[index];
  kerf_arena_mark mark = kerf_arena_here(&r->scratch);
  kerf_encoding encoding;
  kerf_status status =
      kerf_text_model_encode(&replicas->model, &r->scratch, r->query.bytes ? r->query : *text,
                             r->query.bytes ? text : NULL, &encoding);
  if (status) {
    char why[256];
    (void)snprintf(why, sizeof why, "%s", kerf_status_message(status));
    kerf_status_free(status);
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, NULL, "text %d: %s", index, why);
  }
  if (encoding.truncated && r->why_not_truncate)
    return kerf_refuse(r, KERF_HTTP_TOO_LARGE, NULL,
                       "text %d is past the model's limit of %d tokens, and %s", index,
                       replicas->limits.max_tokens, r->why_not_truncate);
  r->items[index] = kerf_item_for(&r->arena, &encoding, replicas->limits.result);
  r->tokens += encoding.count;
  r->truncated += encoding.truncated;
  kerf_arena_rewind(&r->scratch, mark);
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
  if (!r->endpoint->read(r, r->json) || !admit(r)) return false;
  r->items = KERF_NEW(&r->arena, kerf_item, r->count);
  for (int i = 0; i < r->count; i++)
    if (!tokenize(r, i)) return false;
  return true;
}

static kerf_status parse_guarded(kerf_request *r) {
  KERF_RETURN_GUARDED(scratch, (parse(r), NULL));
}

static bool has_hung_up(int socket) { return poll(&(struct pollfd){socket, POLLRDHUP}, 1, 0) > 0; }

static void compute(kerf_request *r) {
  kerf_queue *queue = r->service->replicas->queue;
  double last_look = kerf_now() + HANG_UP_COUNTS_AFTER;
  kerf_queue_push(queue, r->items, r->count, false);
  for (int done = 0; done < r->count;) {
    if (kerf_queue_await(queue, &r->items[done], LOOK_UP_EVERY)) {
      done++;
    } else if (kerf_queue_is_closed(queue)) {
      r->status = MHD_HTTP_SERVICE_UNAVAILABLE;
      r->error = "the server has failed, and is ending";
      return;
    }
    if (r->status || done == r->count || kerf_now() - last_look < LOOK_UP_EVERY) continue;
    last_look = kerf_now();
    if (!has_hung_up(r->socket)) continue;
    kerf_queue_withdraw(queue, r->items, r->count);
    r->status = MHD_HTTP_REQUEST_TIMEOUT;
    r->error = "the client closed its side of the connection while the request was waiting";
  }
}

static kerf_status write_guarded(kerf_request *r) {
  void (*write)(kerf_request *) = r->status ? r->endpoint->write_error : r->endpoint->write;
  if (!r->status) r->status = MHD_HTTP_OK;
  KERF_RETURN_GUARDED(scratch, (write(r), NULL));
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
