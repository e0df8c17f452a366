#include "jobs/serve/http.h"

#include <math.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "jobs/serve/socket.h"

// All bodies together may take as much as so many of the largest. Small ones always pass.
enum { BUFFERED_BODIES = 32, SMALL_BODY = 64 << 10 };
enum { STACK_BYTES = 1 << 20 };
static const double LINGER = 2, DRAIN_NAP = 0.01, PATIENCE_AFTER_FAILURE = 0.3;
static const double DRAIN_GRACE = 0.1;  // For requests that were sent, but are not yet read.

// What HTTP adds to a request.
typedef struct exchange {
  kerf_http *http;
  struct MHD_Connection *connection;
  kerf_request *request;
  double began;
  size_t buffered;
  bool has_unread_body;
} exchange;

static void write_health(kerf_request *r) { kerf_text_printf(&r->reply, "{\"status\":\"ok\"}"); }

static const kerf_endpoint health = {"GET", "/health", NULL, write_health, kerf_write_openai_error};
static const kerf_endpoint unknown = {.path = "other", .write_error = kerf_write_openai_error};

static const kerf_endpoint *find_endpoint(const char *path) {
  static const kerf_endpoint *const lists[] = {kerf_openai_endpoints, kerf_tei_endpoints,
                                               kerf_rerank_endpoints, kerf_describing_endpoints};
  for (size_t i = 0; i < KERF_COUNT(lists); i++)
    for (const kerf_endpoint *endpoint = lists[i]; endpoint->path; endpoint++)
      if (strcmp(path, endpoint->path) == 0) return endpoint;
  return strcmp(path, health.path) == 0 ? &health : &unknown;
}

static const char *header(const exchange *x, const char *name) {
  return MHD_lookup_connection_value(x->connection, MHD_HEADER_KIND, name);
}

// Its time depends only on the length of what was given.
static bool has_key(const exchange *x) {
  const char *key = x->http->api_key, *given = header(x, MHD_HTTP_HEADER_AUTHORIZATION);
  if (!given || strncasecmp(given, "Bearer ", strlen("Bearer ")) != 0) return false;
  given += strlen("Bearer");
  given += strspn(given, " ");
  size_t length = strlen(key), given_length = strlen(given);
  volatile size_t difference = length ^ given_length;
  for (size_t i = 0; i < given_length; i++)
    difference |= (unsigned char)(given[i] ^ key[i % length]);
  return difference == 0;
}

static bool refuse_large_body(kerf_request *r) {
  return kerf_refuse(r, KERF_HTTP_TOO_LARGE, NULL, "the body is past the limit of %zu bytes",
                     r->service->limits.max_body);
}

static bool check_headers(const exchange *x, const char *method) {
  kerf_request *r = x->request;
  const kerf_endpoint *endpoint = r->endpoint;
  const kerf_http *http = x->http;
  if (endpoint != &health && http->api_key && !has_key(x))
    return kerf_refuse(r, MHD_HTTP_UNAUTHORIZED, NULL,
                       "the API key is missing or wrong; send 'Authorization: Bearer KEY'");
  if (endpoint == &unknown)
    return kerf_refuse(r, MHD_HTTP_NOT_FOUND, NULL,
                       "no such path; among those there are: /v1/embeddings, /embed, /predict, "
                       "/rerank, /info and /health");
  if (strcmp(strcmp(method, "HEAD") == 0 ? "GET" : method, endpoint->method) != 0)
    return kerf_refuse(r, MHD_HTTP_METHOD_NOT_ALLOWED, NULL, "%s takes %s", endpoint->path,
                       endpoint->method);
  if (atomic_load(endpoint == &health ? &http->is_draining : &http->is_refusing))
    return kerf_refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, NULL, "the server is ending");
  const char *length = header(x, MHD_HTTP_HEADER_CONTENT_LENGTH);
  return !length || strtoull(length, NULL, 10) <= r->service->limits.max_body ||
         refuse_large_body(r);
}

static kerf_status check_guarded(const exchange *x, const char *method) {
  KERF_RETURN_GUARDED(scratch, (check_headers(x, method), NULL));
}

static bool gather(exchange *x, const char *piece, size_t bytes) {
  kerf_request *r = x->request;
  size_t most = r->service->limits.max_body;
  if (bytes > most - r->body.length) return refuse_large_body(r);
  x->buffered += bytes;
  size_t total = atomic_fetch_add(&x->http->buffered_bytes, bytes) + bytes;
  if (total / BUFFERED_BODIES > most && x->buffered > SMALL_BODY)
    return kerf_refuse(r, MHD_HTTP_TOO_MANY_REQUESTS, NULL,
                       "the server is busy with other large requests; try again");
  kerf_text_append(&r->body, piece, bytes);
  return true;
}

static kerf_status gather_guarded(exchange *x, const char *piece, size_t bytes) {
  KERF_RETURN_GUARDED(scratch, (gather(x, piece, bytes), NULL));
}

static bool add_headers(const exchange *x, struct MHD_Response *response) {
  const kerf_request *r = x->request;
  char truncated[16];
  (void)snprintf(truncated, sizeof truncated, "%d", r->truncated);
  const struct {
    bool applies;
    const char *name, *value;
  } headers[] = {
      {true, MHD_HTTP_HEADER_CONTENT_TYPE, r->content_type ? r->content_type : "application/json"},
      {r->status == MHD_HTTP_OK && r->items.count, "X-Truncated-Texts", truncated},
      {r->status == MHD_HTTP_UNAUTHORIZED, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer"},
      {r->status == MHD_HTTP_METHOD_NOT_ALLOWED, MHD_HTTP_HEADER_ALLOW, r->endpoint->method},
      {r->status == MHD_HTTP_TOO_MANY_REQUESTS, MHD_HTTP_HEADER_RETRY_AFTER, "1"},
      {atomic_load(&x->http->is_draining), MHD_HTTP_HEADER_CONNECTION, "close"}};
  for (size_t i = 0; i < KERF_COUNT(headers); i++)
    if (headers[i].applies &&
        MHD_add_response_header(response, headers[i].name, headers[i].value) != MHD_YES)
      return false;
  return true;
}

static unsigned timeout_of(const kerf_http *http) {
  return (unsigned)ceil(fmin(http->service->limits.client_timeout, 1e6));
}

static enum MHD_Result respond(exchange *x) {
  kerf_request *r = x->request;
  // The time in the queue is no fault of the client's.
  MHD_set_connection_option(x->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
  kerf_request_answer(r);
  kerf_metrics_count(&r->service->metrics, r->endpoint->path, r->status, kerf_now() - x->began);
  MHD_set_connection_option(x->connection, MHD_CONNECTION_OPTION_TIMEOUT, timeout_of(x->http));
  struct MHD_Response *response =
      MHD_create_response_from_buffer(r->reply.length, r->reply.data, MHD_RESPMEM_PERSISTENT);
  if (!response) return MHD_NO;
  enum MHD_Result result = add_headers(x, response)
                               ? MHD_queue_response(x->connection, (unsigned)r->status, response)
                               : MHD_NO;
  MHD_destroy_response(response);
  return result;
}

static enum MHD_Result outcome_of(kerf_status status) {
  enum MHD_Result result = status ? MHD_NO : MHD_YES;
  kerf_status_free(status);
  return result;
}

static int socket_of(struct MHD_Connection *connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

// A client may be silent for one timeout, and take another for its headers.
static void await_headers(kerf_http *http, struct MHD_Connection *connection) {
  kerf_deadlines_set(&http->deadlines, socket_of(connection), 2.0 * timeout_of(http));
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event) {
  (void)state;
  kerf_http *http = context;
  if (event == MHD_CONNECTION_NOTIFY_STARTED)
    await_headers(http, connection);
  else
    kerf_deadlines_clear(&http->deadlines, socket_of(connection));
}

static enum MHD_Result begin(kerf_http *http, struct MHD_Connection *connection, const char *path,
                             const char *method, void **state) {
  int socket = socket_of(connection);
  kerf_deadlines_clear(&http->deadlines, socket);
  exchange *x = kerf_alloc(sizeof *x);
  kerf_request *r = x ? kerf_request_new(http->service, find_endpoint(path), socket) : NULL;
  if (!r) {
    kerf_free(x);
    return MHD_NO;
  }
  *x = (exchange){http, connection, r, kerf_now()};
  *state = x;
  atomic_fetch_add(&http->active, 1);
  if (outcome_of(check_guarded(x, method)) == MHD_NO) return MHD_NO;
  x->has_unread_body = r->status != 0;
  return x->has_unread_body ? respond(x) : MHD_YES;
}

// The library calls this with the headers, with each piece of the body, and once after that. It can
// answer only at the first call or the last, so the rest of a body that is refused is dropped.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *bytes, void **state) {
  (void)version;
  KERF_USE_OWN_MODES;
  exchange *x = *state;
  if (!x) return begin(context, connection, path, method, state);
  if (*bytes == 0) return respond(x);
  if (kerf_now() - x->began > x->http->service->limits.client_timeout) return MHD_NO;
  size_t taken = *bytes;
  *bytes = 0;
  return x->request->status ? MHD_YES : outcome_of(gather_guarded(x, piece, taken));
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason) {
  kerf_http *http = context;
  exchange *x = *state;
  if (!x) return;
  if (x->has_unread_body && reason == MHD_REQUEST_TERMINATED_COMPLETED_OK)
    kerf_linger(x->request->socket, LINGER);
  atomic_fetch_sub(&http->buffered_bytes, x->buffered);
  kerf_request_free(x->request);
  kerf_free(x);
  *state = NULL;
  if (reason == MHD_REQUEST_TERMINATED_COMPLETED_OK) await_headers(http, connection);
  atomic_fetch_sub(&http->active, 1);
}

kerf_status kerf_http_start(kerf_http *http, int listening_socket) {
  http->deadlines.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  http->daemon =
      MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
                       0, NULL, NULL, on_request, http,                              //
                       MHD_OPTION_LISTEN_SOCKET, listening_socket,                   //
                       MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,            //
                       MHD_OPTION_NOTIFY_COMPLETED, on_end, http,                    //
                       MHD_OPTION_CONNECTION_LIMIT, (unsigned)KERF_MAX_CONNECTIONS,  //
                       MHD_OPTION_CONNECTION_TIMEOUT, timeout_of(http),              //
                       MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES, MHD_OPTION_END);
  return http->daemon ? NULL : KERF_ERROR(KERF_SYSTEM, "cannot start the HTTP server");
}

static double patience(const kerf_service *service) {
  return kerf_queue_is_closed(service->replicas->queue) ? PATIENCE_AFTER_FAILURE
                                                        : service->limits.client_timeout;
}

void kerf_http_stop(kerf_http *http, int listening_socket, double drain) {
  atomic_store(&http->is_draining, true);
  double start = kerf_now();
  do {
    kerf_deadlines_enforce(&http->deadlines);
    kerf_sleep(DRAIN_GRACE);
  } while (kerf_now() - start < drain && !kerf_queue_is_closed(http->service->replicas->queue));
  MHD_quiesce_daemon(http->daemon);
  shutdown(listening_socket, SHUT_RDWR);
  atomic_store(&http->is_refusing, true);
  double last_work = kerf_now();
  while (atomic_load(&http->active) > 0 && kerf_now() - last_work < patience(http->service)) {
    if (atomic_load(&http->service->computing) > 0) last_work = kerf_now();
    kerf_sleep(DRAIN_NAP);
  }
  MHD_stop_daemon(http->daemon);
}
