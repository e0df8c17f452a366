// What the server does with a request once it has all of it: parse, queue, and answer.
// Each request has a thread of its own.
#ifndef KERF_JOBS_SERVE_SERVICE_H
#define KERF_JOBS_SERVE_SERVICE_H

#include <jansson.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "jobs/serve/metrics.h"
#include "jobs/text/answers.h"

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
  const kerf_string *pieces;  // The vocabulary.
  sem_t parsers;        // Parsing takes tens of times a body's size, so few requests do it at once.
  atomic_int admitted;  // Texts.
  atomic_int computing;  // Requests.
  kerf_metrics metrics;
} kerf_service;

typedef struct kerf_request kerf_request;

// One path of the API.
typedef struct kerf_endpoint {
  const char *method, *path;
  // Adds the request's texts, or refuses. NULL if there is no body.
  bool (*read)(kerf_request *request, const json_t *body);
  void (*write)(kerf_request *request);  // NULL if `read` chooses it, or writes the reply itself.
  void (*write_error)(kerf_request *request);
} kerf_endpoint;

// Each list ends with a NULL path.
extern const kerf_endpoint kerf_openai_endpoints[], kerf_tei_endpoints[], kerf_rerank_endpoints[],
    kerf_describing_endpoints[];
void kerf_write_openai_error(kerf_request *request);
void kerf_write_tei_error(kerf_request *request);

struct kerf_request {
  kerf_service *service;
  const kerf_endpoint *endpoint;
  int socket;
  kerf_arena arena;
  kerf_arena scratch;  // Holds the body, until that is read.
  kerf_text body;
  json_t *json;  // A tree in use, which must be freed if an arena runs out.

  // From `read`.
  kerf_recipe recipe;  // For the texts that are added next.
  KERF_ARRAY(kerf_item) items;
  int64_t load;  // In the queue. A text with a large result counts as several.
  void (*write)(kerf_request *request);
  void *options;  // The endpoint's own, for `write`.

  int admitted, truncated;
  int64_t tokens;

  const char *content_type;   // The default is JSON.
  int status;                 // Of HTTP; 0 until it is refused or answered.
  const char *error, *field;  // The second may be NULL.
  kerf_text reply;
};

void kerf_service_start(kerf_service *service);  // After its first four fields are set.

// Returns NULL if there is no memory.
kerf_request *kerf_request_new(kerf_service *service, const kerf_endpoint *endpoint, int socket);
// Its texts count against the queue until this is called.
void kerf_request_free(kerf_request *request);
// Sets `status` and `reply`, for a refused request too. It blocks while the replicas work.
void kerf_request_answer(kerf_request *request);

// The rest are for code under a guard. Those that return a bool give false if they refuse.
bool kerf_refuse(kerf_request *request, int status, const char *field, const char *format, ...)
    KERF_PRINTF(4);
// Chooses the task, if the model can do it.
bool kerf_request_use(kerf_request *request, kerf_text_task task);
// Refuses a list that has no texts, or too many.
bool kerf_request_check_count(kerf_request *request, const char *field, size_t count);
// Copies a JSON string for the request's life.
kerf_string kerf_request_keep(kerf_request *request, const json_t *string);
void kerf_request_add(kerf_request *request, kerf_string text, kerf_string pair);
// Adds a string, or each of a list of strings.
bool kerf_request_take_texts(kerf_request *request, const char *field, const json_t *texts);
// Counts the load against the queue. It is done after `read`, unless that has done it.
bool kerf_request_admit(kerf_request *request);
static inline float *kerf_request_floats(const kerf_request *request, int index) {
  return (float *)request->items.at[index].answer.body.bytes;
}

// A member of an object, or else of its `parameters`; NULL if it is absent or null.
const json_t *kerf_member(const json_t *object, const char *key);
bool kerf_read_flag(kerf_request *request, const json_t *body, const char *key, bool *out);
// Reads truncate, truncation_direction and prompt_name into the recipe.
bool kerf_read_text_settings(kerf_request *request, const json_t *body);
// Reads `dimensions`. Its default is the model's width.
bool kerf_read_dimensions(kerf_request *request, const json_t *body, int *out);
bool kerf_read_rerank(kerf_request *request, const json_t *body);  // As /rerank does.

void kerf_reply_json(kerf_request *request, json_t *value);  // Appends it, and consumes it.

#endif
