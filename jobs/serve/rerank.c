// Ranking texts for a query: /rerank as text-embeddings-inference has it, and /v1/rerank as Cohere
// and Jina do.
#include <math.h>
#include <microhttpd.h>
#include <stdlib.h>

#include "base/shape.h"
#include "formats/json_values.h"
#include "jobs/serve/service.h"

enum { QUERY_BODIES = 8 };

typedef struct rerank_options {
  bool raw_scores, returns_texts;
  int64_t kept;
} rerank_options;

typedef struct ranking {
  float logit, score;
  int index;
} ranking;

static const kerf_text_model *model_of(const kerf_request *r) {
  return r->service->replicas->functions[KERF_TASK_PREDICT].model;
}

static bool read_texts(kerf_request *r, const json_t *body, const char *field) {
  const kerf_text_model *model = model_of(r);
  if (!model || model->head != KERF_HEAD_SEQUENCE || model->label_count > 2)
    return kerf_refuse(r, MHD_HTTP_FAILED_DEPENDENCY, NULL,
                       "the model is not a reranker: it has no head with one label or two");
  const json_t *query = json_object_get(body, "query"), *texts = json_object_get(body, field);
  size_t count = json_array_size(texts);
  if (!json_is_string(query) || !json_is_array(texts))
    return kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, NULL,
                       "the body needs 'query', a string, and '%s', a list of strings", field);
  if (!kerf_request_use(r, KERF_TASK_PREDICT) || !kerf_read_text_settings(r, body) ||
      !kerf_request_check_count(r, field, count))
    return false;
  // The query is tokenized again with each text.
  if (json_string_length(query) * count > QUERY_BODIES * r->service->limits.max_body)
    return kerf_refuse(r, KERF_HTTP_TOO_LARGE, NULL,
                       "the query, once for each text, is past %d times the limit on a body",
                       QUERY_BODIES);
  kerf_string kept = kerf_request_keep(r, query);
  for (size_t i = 0; i < count; i++) {
    const json_t *text = json_array_get(texts, i);
    if (json_is_object(text)) text = json_object_get(text, "text");
    if (!json_is_string(text))
      return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, field, "%s[%zu] is not a string", field, i);
    kerf_request_add(r, kept, kerf_request_keep(r, text));
  }
  return true;
}

static int best_first(const void *a, const void *b) {
  const ranking *x = a, *y = b;
  if (isnan(x->logit) != isnan(y->logit)) return isnan(x->logit) ? 1 : -1;
  if (x->logit > y->logit || x->logit < y->logit) return x->logit > y->logit ? -1 : 1;
  return x->index - y->index;
}

// Of two labels, the second is "relevant". These APIs ask for logits by `raw_scores`, so a model
// without an activation gets a sigmoid, or a softmax.
static const ranking *rank(kerf_request *r) {
  kerf_text_model model = *model_of(r);
  int last = model.label_count - 1;
  if (model.scoring == KERF_SCORE_LOGITS)
    model.scoring = last ? KERF_SCORE_SOFTMAX : KERF_SCORE_SIGMOID;
  ranking *order = KERF_NEW(&r->arena, ranking, r->items.count);
  for (int i = 0; i < r->items.count; i++) {
    float *logits = kerf_request_floats(r, i);
    float logit = logits[last] - (last && model.scoring == KERF_SCORE_SOFTMAX ? logits[0] : 0);
    kerf_text_model_score(&model, logits);
    order[i] = (ranking){logit, logits[last], i};
  }
  qsort(order, (size_t)r->items.count, sizeof *order, best_first);
  return order;
}

// `around_text` is what goes before and after it.
static void write_ranking(kerf_request *r, const char *score_key,
                          const char *const around_text[2]) {
  const rerank_options *options = r->options;
  const ranking *order = rank(r);
  for (int i = 0; i < kerf_min(r->items.count, options->kept); i++) {
    kerf_string text = r->items.at[order[i].index].question.pair;
    kerf_text_printf(&r->reply, "%s{\"index\":%d,\"%s\":", i ? "," : "[", order[i].index,
                     score_key);
    kerf_format_float(&r->reply, options->raw_scores ? order[i].logit : order[i].score);
    kerf_text_printf(&r->reply, "%s", options->returns_texts ? around_text[0] : "");
    if (options->returns_texts) kerf_format_string(&r->reply, text.bytes, text.length);
    kerf_text_printf(&r->reply, "%s}", options->returns_texts ? around_text[1] : "");
  }
  kerf_text_append(&r->reply, "]", 1);
}

static void write_list(kerf_request *r) { write_ranking(r, "score", KERF_NAMES(",\"text\":", "")); }

bool kerf_read_rerank(kerf_request *r, const json_t *body) {
  rerank_options *options = r->options = KERF_NEW(&r->arena, rerank_options, 1);
  options->kept = INT64_MAX;
  r->write = write_list;
  return read_texts(r, body, "texts") &&
         kerf_read_flag(r, body, "raw_scores", &options->raw_scores) &&
         kerf_read_flag(r, body, "return_text", &options->returns_texts);
}

static bool read_documents(kerf_request *r, const json_t *body) {
  rerank_options *options = r->options = KERF_NEW(&r->arena, rerank_options, 1);
  if (!read_texts(r, body, "documents")) return false;
  const json_t *top = kerf_member(body, "top_n"), *most = kerf_member(body, "max_tokens_per_doc");
  options->kept = top ? json_integer_value(top) : INT64_MAX;
  if (options->kept < 1)
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, "top_n", "'top_n' must be a whole number from 1");
  if (kerf_member(body, "rank_fields") ||
      (most && json_integer_value(most) < model_of(r)->max_tokens))
    return kerf_refuse(
        r, MHD_HTTP_BAD_REQUEST, NULL,
        "'rank_fields', and a 'max_tokens_per_doc' below the model's %d, are not supported",
        model_of(r)->max_tokens);
  return kerf_read_flag(r, body, "return_documents", &options->returns_texts);
}

static void write_results(kerf_request *r) {
  kerf_text_printf(&r->reply, "{\"model\":");
  kerf_reply_json(r, kerf_json_text(r->service->model_name));
  kerf_text_printf(&r->reply, ",\"usage\":{\"total_tokens\":%" PRId64 "},\"results\":", r->tokens);
  write_ranking(r, "relevance_score", KERF_NAMES(",\"document\":{\"text\":", "}"));
  kerf_text_append(&r->reply, "}", 1);
}

// Cohere's clients read the first, and Jina's the second.
static void write_error(kerf_request *r) {
  kerf_reply_json(r, json_pack("{so, so}", "message", kerf_json_text(r->error), "detail",
                               kerf_json_text(r->error)));
}

const kerf_endpoint kerf_rerank_endpoints[] = {
    {"POST", "/rerank", kerf_read_rerank, NULL, kerf_write_tei_error},
    {"POST", "/v1/rerank", read_documents, write_results, write_error},
    {"POST", "/v2/rerank", read_documents, write_results, write_error},
    {0}};
