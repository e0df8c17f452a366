// /rerank, as text-embeddings-inference has it.
#include <math.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <strings.h>

#include "formats/json_values.h"
#include "jobs/serve/service.h"

enum { QUERY_BODIES = 8 };

typedef struct rerank_options {
  bool raw_scores, return_text;
} rerank_options;

typedef struct ranking {
  float logit;
  int index;
} ranking;

static bool read_flag(kerf_request *r, const json_t *body, const char *key, bool *out) {
  const json_t *value = kerf_member(body, key);
  if (value) *out = json_is_true(value);
  return !value || json_is_boolean(value) ||
         kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, key, "'%s' must be true or false", key);
}

static bool read_truncation(kerf_request *r, const json_t *body) {
  bool truncates = true;
  if (!read_flag(r, body, "truncate", &truncates)) return false;
  const json_t *direction = kerf_member(body, "truncation_direction");
  bool cuts_start = kerf_tokenizer_cuts_start(r->service->replicas->model.tokenizer);
  const char *own = cuts_start ? "left" : "right",
             *side = direction ? json_string_value(direction) : own;
  if (!side || (strcasecmp(side, "left") != 0 && strcasecmp(side, "right") != 0))
    return kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, NULL,
                       "'truncation_direction' must be \"Left\" or \"Right\"");
  if (strcasecmp(side, own) != 0)
    r->why_not_truncate = cuts_start ? "the model truncates only on the left"
                                     : "the model truncates only on the right";
  if (!truncates) r->why_not_truncate = "'truncate' is false";
  return true;
}

static bool read_rerank(kerf_request *r, const json_t *body) {
  if (r->service->replicas->task != KERF_TASK_PREDICT)
    return kerf_refuse(r, MHD_HTTP_FAILED_DEPENDENCY, NULL,
                       "the model is not a reranker: it has no head with one label");
  const json_t *query = json_object_get(body, "query"), *texts = json_object_get(body, "texts");
  if (!json_is_string(query) || !json_is_array(texts))
    return kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, NULL,
                       "the body needs 'query', a string, and 'texts', a list of strings");
  rerank_options *options = r->options = KERF_NEW(&r->arena, rerank_options, 1);
  if (!read_flag(r, body, "raw_scores", &options->raw_scores) ||
      !read_flag(r, body, "return_text", &options->return_text) || !read_truncation(r, body) ||
      !kerf_request_take_texts(r, "texts", texts))
    return false;
  r->query = (kerf_string){json_string_value(query), json_string_length(query)};
  // The query is tokenized again with each text.
  if (r->query.length * r->count > QUERY_BODIES * r->service->limits.max_body)
    return kerf_refuse(r, KERF_HTTP_TOO_LARGE, NULL,
                       "the query, once for each text, is past %d times the limit on a body",
                       QUERY_BODIES);
  for (int i = 0; i < r->count && options->return_text; i++)
    r->texts[i].bytes = kerf_arena_string(&r->arena, r->texts[i].bytes, r->texts[i].length);
  return true;
}

static int best_first(const void *a, const void *b) {
  const ranking *x = a, *y = b;
  if (isnan(x->logit) != isnan(y->logit)) return isnan(x->logit) ? 1 : -1;
  if (x->logit > y->logit || x->logit < y->logit) return x->logit > y->logit ? -1 : 1;
  return x->index - y->index;
}

static void write_rerank(kerf_request *r) {
  const rerank_options *options = r->options;
  // This API asks for logits by `raw_scores`, so a model without an activation gets a sigmoid.
  kerf_text_model model = r->service->replicas->model;
  if (model.scoring == KERF_SCORE_LOGITS) model.scoring = KERF_SCORE_SIGMOID;
  ranking *order = KERF_NEW(&r->arena, ranking, r->count);
  for (int i = 0; i < r->count; i++) order[i] = (ranking){*r->items[i].result, i};
  qsort(order, (size_t)r->count, sizeof *order, best_first);
  json_t *list = json_array();
  for (int i = 0; i < r->count; i++) {
    const kerf_string *text = &r->texts[order[i].index];
    float score = order[i].logit;
    if (!options->raw_scores) kerf_text_model_score(&model, &score);
    json_t *entry =
        json_pack("{si, so}", "index", order[i].index, "score", kerf_json_number(score));
    if (options->return_text)
      json_object_set_new(entry, "text", json_stringn(text->bytes, text->length));
    if (json_array_append_new(list, entry) != 0) r->status = MHD_HTTP_INTERNAL_SERVER_ERROR;
  }
  kerf_reply_json(r, list);
}

static void write_error(kerf_request *r) {
  const char *type = r->status == MHD_HTTP_TOO_MANY_REQUESTS       ? "Overloaded"
                     : r->status == MHD_HTTP_FAILED_DEPENDENCY     ? "Backend"
                     : r->status >= MHD_HTTP_INTERNAL_SERVER_ERROR ? "Unhealthy"
                                                                   : "Validation";
  kerf_reply_json(r, json_pack("{so, ss}", "error", kerf_json_text(r->error), "error_type", type));
}

const kerf_endpoint kerf_rerank_endpoint = {"POST", "/rerank", read_rerank, write_rerank,
                                            write_error};
