// The paths that need no replica: /tokenize, /info and /metrics.
#include <microhttpd.h>
#include <string.h>

#include "base/shape.h"
#include "formats/json_values.h"
#include "jobs/serve/service.h"
#include "jobs/text/rows.h"

enum { TOKENIZED_BYTES_PER_LOAD = 128 };

static void put_token(kerf_request *r, const kerf_token *token, kerf_string text) {
  kerf_text *out = &r->reply;
  if (token->text < 0)
    text = r->service->pieces[token->id];
  else
    text = (kerf_string){text.bytes + token->begin, (size_t)kerf_max(token->end - token->begin, 0)};
  kerf_text_printf(out, "{\"id\":%d,\"text\":", token->id);
  kerf_format_string(out, text.bytes ? text.bytes : "", text.length);
  if (token->text < 0)
    kerf_text_printf(out, ",\"special\":true,\"start\":null,\"stop\":null}");
  else
    kerf_text_printf(out, ",\"special\":false,\"start\":%d,\"stop\":%d}", token->begin, token->end);
}

// The offsets are of bytes, and count the prompt too.
static kerf_status put_tokens(kerf_request *r, kerf_string text, bool has_specials) {
  kerf_text_model model;
  kerf_encoding encoding;
  KERF_TRY(kerf_model_for(r->service->replicas, &r->recipe, &model));
  model.max_tokens = 0;
  KERF_TRY(kerf_text_model_encode(&model, &r->scratch, text, NULL, &encoding));
  kerf_text whole = {&r->scratch};
  kerf_text_printf(&whole, "%s", model.prompt);
  kerf_text_append(&whole, text.bytes, text.length);
  kerf_text_append(&r->reply, "[", 1);
  for (int i = 0, count = 0; i < encoding.count; i++) {
    if (encoding.tokens[i].text < 0 && !has_specials) continue;
    kerf_text_append(&r->reply, ",", count++ > 0);
    put_token(r, &encoding.tokens[i], (kerf_string){whole.data, whole.length});
  }
  kerf_text_append(&r->reply, "]", 1);
  return NULL;
}

static bool read_tokenize(kerf_request *r, const json_t *body) {
  bool has_specials = true;
  if (!kerf_request_use(r, r->service->replicas->task) || !kerf_read_text_settings(r, body) ||
      !kerf_read_flag(r, body, "add_special_tokens", &has_specials) ||
      !kerf_request_take_texts(r, "inputs", json_object_get(body, "inputs")))
    return false;
  int count = r->items.count;
  r->items.count = 0;  // They go to no replica.
  r->load = kerf_max(count, (int64_t)r->body.length / TOKENIZED_BYTES_PER_LOAD);
  if (r->load > r->service->limits.max_queue)
    return kerf_refuse(r, KERF_HTTP_TOO_LARGE, NULL, "/tokenize takes at most %" PRId64 " bytes",
                       (int64_t)r->service->limits.max_queue * TOKENIZED_BYTES_PER_LOAD);
  if (!kerf_request_admit(r)) return false;
  for (int i = 0; i < count; i++) {
    kerf_text_append(&r->reply, i ? "," : "[", 1);
    kerf_status status = put_tokens(r, r->items.at[i].question.text, has_specials);
    if (!status) continue;
    r->reply.length = 0;
    kerf_refuse(r, MHD_HTTP_BAD_REQUEST, NULL, "text %d: %s", i, kerf_status_message(status));
    kerf_status_free(status);
    return false;
  }
  kerf_text_append(&r->reply, "]", 1);
  return true;
}

static json_t *describe_model(kerf_arena *arena, const kerf_text_runner *replicas) {
  const kerf_text_model *model = replicas->main->model;
  if (replicas->task != KERF_TASK_PREDICT)
    return json_pack("{s{ss}}", "embedding", "pooling", model->pooling);
  const char **numbers = KERF_NEW(arena, const char *, model->label_count);
  for (int i = 0; i < model->label_count; i++) numbers[i] = kerf_arena_printf(arena, "%d", i);
  json_t *labels = json_object(), *ids = json_object();
  for (int i = 0; i < model->label_count; i++) {
    json_object_set_new(labels, numbers[i], kerf_json_text(model->labels[i]));
    json_object_set_new(ids, model->labels[i], json_integer(i));
  }
  return json_pack("{s{so, so}}", model->label_count == 1 ? "reranker" : "classifier", "id2label",
                   labels, "label2id", ids);
}

static void write_info(kerf_request *r) {
  const kerf_service *service = r->service;
  const kerf_text_runner *replicas = service->replicas;
  const char *precision = replicas->runner_options.precision;
  bool is_f32 = !precision || strcmp(precision, "f32") == 0;
  json_t *type = describe_model(&r->arena, replicas);
  kerf_reply_json(
      r, json_pack("{so, sn, ss, so, si, si, si, sn, si, sb, si, ss, sn, sn}", "model_id",
                   kerf_json_text(service->model_name), "model_sha", "model_dtype",
                   is_f32 ? "float32" : precision, "model_type", type, "max_concurrent_requests",
                   service->limits.max_queue, "max_input_length", replicas->main->limits.max_tokens,
                   "max_batch_tokens", replicas->main->limits.batch_tokens, "max_batch_requests",
                   "max_client_batch_size", service->limits.max_batch, "auto_truncate", true,
                   "tokenization_workers", replicas->threads, "version", kerf_version(), "sha",
                   "docker_label"));
}

static void write_metrics(kerf_request *r) {
  r->content_type = "text/plain; version=0.0.4";
  kerf_metrics_write(&r->service->metrics, r->service->replicas, atomic_load(&r->service->admitted),
                     &r->reply);
}

const kerf_endpoint kerf_describing_endpoints[] = {
    {"POST", "/tokenize", read_tokenize, NULL, kerf_write_tei_error},
    {"GET", "/info", NULL, write_info, kerf_write_tei_error},
    {"GET", "/metrics", NULL, write_metrics, kerf_write_tei_error},
    {0}};
