// What the server does with a request once it has all of it: parse, tokenize, queue, and answer.
// Each request has a thread of its own.
#ifndef KERF_JOBS_SERVE_SERVICE_H
#define KERF_JOBS_SERVE_SERVICE_H

#include <jansson.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "jobs/replicas/replicas.h"

// libmicrohttpd has renamed these between versions.
enum { KERF_HTTP_TOO_LARGE = 413, KERF_HTTP_UNPROCESSABLE = 422 };

typedef struct kerf_serve_limits {
  size_t max_body;
  int max_batch, max_queue;  // In texts: of a request, and of all that are not yet answered.
  double client_timeout;
} kerf_serve_limits;

typedef struct kerf_service {
  const kerf_text_runner *replicas;
  const char *model_name;
  kerf_serve_limits limits;
  sem_t parsers;        // Parsing takes tens of times a body's size, so few requests do it at once.
  atomic_int admitted;  // Texts.
  atomic_int computing;  // Requests.
} kerf_service;

typedef struct kerf_request kerf_request;

// One path of the API.
typedef struct kerf_endpoint {
  const char *method, *path;
  // Fills in the group of fields that is marked below, or refuses. NULL if there is no body.
  bool (*read)(kerf_request *request, const json_t *body);
  void (*write)(kerf_request *request);
  void (*write_error)(kerf_request *request);
} kerf_endpoint;

extern const kerf_endpoint kerf_embeddings_endpoint, kerf_models_endpoint, kerf_rerank_endpoint;
void kerf_write_openai_error(kerf_request *request);

struct kerf_request {
  kerf_service *service;
  const kerf_endpoint *endpoint;
  int socket;
  kerf_arena arena;
  kerf_arena scratch;  // Holds the body, until that is tokenized.
  kerf_text body;
  json_t *json;  // A tree in use, which must be freed if an arena runs out.

  // From `read`. The strings may point into the tree.
  int count;
  kerf_string *texts;
  kerf_string query;             // Its `bytes` is NULL unless each text makes a pair with it.
  const char *why_not_truncate;  // NULL if that is allowed.
  void *options;                 // The endpoint's own, for `write`.

  kerf_item *items;
  int admitted, truncated;
  int64_t tokens;

  int status;                 // Of HTTP; 0 until it is refused or answered.
  const char *error, *field;  // The second may be NULL.
  kerf_text reply;
};

void kerf_service_start(kerf_service *service);  // After its first three fields are set.

// Returns NULL if there is no memory.
kerf_request *kerf_request_new(kerf_service *service, const kerf_endpoint *endpoint, int socket);
// Its texts count against the queue until this is called.
void kerf_request_free(kerf_request *request);
// Sets `status` and `reply`, for a refused request too. It blocks while the replicas work.
void kerf_request_answer(kerf_request *request);

// The rest are for code under a guard. Those that return a bool give false if they refuse.
bool kerf_refuse(kerf_request *request, int status, const char *field, const char *format, ...)
    KERF_PRINTF(4);
// Sets `count` and `texts` from a list of strings.
bool kerf_request_take_texts(kerf_request *request, const char *field, const json_t *list);
// A member of an object, or NULL if it is absent or null.
const json_t *kerf_member(const json_t *object, const char *key);
void kerf_reply_json(kerf_request *request, json_t *value);  // Appends it, and consumes it.

#endif
