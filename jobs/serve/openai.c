// /v1/embeddings and /v1/models, as OpenAI's API has them.
#include <math.h>
#include <microhttpd.h>
#include <nettle/base64.h>
#include <string.h>

#include "formats/json_values.h"
#include "jobs/serve/service.h"

typedef struct embedding_options {
  int dimensions;
  bool is_base64;
} embedding_options;

static bool read_embeddings(kerf_request *r, const json_t *body) {
  if (!kerf_request_use(r, KERF_TASK_EMBED)) return false;
  embedding_options *options = r->options = KERF_NEW(&r->arena, embedding_options, 1);
  const json_t *format = kerf_member(body, "encoding_format");
  const char *name = format ? json_string_value(format) : "float";
  options->is_base64 = name && strcmp(name, "base64") == 0;
  if (!options->is_base64 && (!name || strcmp(name, "float") != 0))
    return kerf_refuse(r, MHD_HTTP_BAD_REQUEST, "encoding_format",
                       "'encoding_format' must be \"float\" or \"base64\"");
  return kerf_read_dimensions(r, body, &options->dimensions) && kerf_read_text_settings(r, body) &&
         kerf_request_take_texts(r, "input", json_object_get(body, "input"));
}

// Scales the first values up to the length of the whole, so that a unit vector stays one.
static void shorten(float *vector, int width, int kept) {
  double whole = 0, part = 0;
  for (int i = 0; i < width; i++) {
    whole += (double)vector[i] * vector[i];
    if (i < kept) part = whole;
  }
  for (int i = 0; i < kept && kept < width && part > 0; i++)
    vector[i] = (float)(vector[i] * sqrt(whole / part));
}

static void append_base64(kerf_arena *scratch, kerf_text *text, const unsigned char *bytes,
                          size_t count) {
  char *digits = KERF_NEW(scratch, char, BASE64_ENCODE_RAW_LENGTH(count) + 1);
  base64_encode_raw(digits, count, bytes);
  kerf_text_printf(text, "\"%s\"", digits);
}

static void write_embeddings(kerf_request *r) {
  const embedding_options *options = r->options;
  kerf_text *reply = &r->reply;
  kerf_text_printf(reply, "{\"object\":\"list\",\"data\":[");
  for (int i = 0; i < r->items.count; i++) {
    float *vector = kerf_request_floats(r, i);
    shorten(vector, (int)(r->items.at[i].answer.body.length / sizeof *vector), options->dimensions);
    kerf_text_printf(reply, "%s{\"object\":\"embedding\",\"index\":%d,\"embedding\":", i ? "," : "",
                     i);
    if (options->is_base64)
      append_base64(&r->scratch, reply, (const unsigned char *)vector,
                    sizeof *vector * options->dimensions);
    else
      kerf_format_vector(reply, vector, options->dimensions);
    kerf_text_append(reply, "}", 1);
  }
  kerf_text_printf(reply, "],\"model\":");
  kerf_reply_json(r, kerf_json_text(r->service->model_name));
  kerf_text_printf(reply,
                   ",\"usage\":{\"prompt_tokens\":%" PRId64 ",\"total_tokens\":%" PRId64 "}}",
                   r->tokens, r->tokens);
}

static void write_models(kerf_request *r) {
  kerf_reply_json(r, json_pack("{ss, s[{so, ss, si, ss}]}", "object", "list", "data", "id",
                               kerf_json_text(r->service->model_name), "object", "model", "created",
                               0, "owned_by", "kerf"));
}

void kerf_write_openai_error(kerf_request *r) {
  bool is_busy = r->status == MHD_HTTP_TOO_MANY_REQUESTS;
  const char *type = r->status >= MHD_HTTP_INTERNAL_SERVER_ERROR ? "server_error"
                     : is_busy                                   ? "rate_limit_error"
                                                                 : "invalid_request_error";
  const char *code = is_busy                              ? "rate_limit_exceeded"
                     : r->status == MHD_HTTP_UNAUTHORIZED ? "invalid_api_key"
                                                          : NULL;
  kerf_reply_json(
      r, json_pack("{s{so, ss, ss?, ss?}}", "error", "message", kerf_json_text(r->error), "type",
                   type, "param", r->field, "code", code));
}

const kerf_endpoint kerf_openai_endpoints[] = {
    {"POST", "/v1/embeddings", read_embeddings, write_embeddings, kerf_write_openai_error},
    {"POST", "/embeddings", read_embeddings, write_embeddings, kerf_write_openai_error},
    {"GET", "/v1/models", NULL, write_models, kerf_write_openai_error},
    {0}};
