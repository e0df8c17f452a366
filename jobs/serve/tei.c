// The paths of text-embeddings-inference that give vectors and labels.
#include <math.h>
#include <microhttpd.h>

#include "formats/json_values.h"
#include "jobs/serve/service.h"

typedef struct tei_options {
  int dimensions;
  bool normalizes, is_list;
} tei_options;

static tei_options *new_options(kerf_request *r, void (*write)(kerf_request *)) {
  r->write = write;
  return r->options = KERF_NEW(&r->arena, tei_options, 1);
}

static bool read_inputs(kerf_request *r, const json_t *body, kerf_text_task task) {
  return kerf_request_use(r, task) && kerf_read_text_settings(r, body) &&
         kerf_request_take_texts(r, "inputs", json_object_get(body, "inputs"));
}

static int width_of(const kerf_request *r) {
  return r->service->replicas->functions[KERF_TASK_EMBED].model->width;
}

static double dot(const float *a, const float *b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += (double)a[i] * b[i];
  return sum;
}

// A vector that the model has normalized keeps its bits.
static void normalize(float *vector, int width) {
  double length = sqrt(dot(vector, vector, width));
  for (int i = 0; i < width && length > 0 && fabs(length - 1) > 1e-6; i++)
    vector[i] = (float)(vector[i] / length);
}

static void write_vectors(kerf_request *r) {
  const tei_options *options = r->options;
  for (int i = 0; i < r->items.count; i++) {
    if (options->normalizes) normalize(kerf_request_floats(r, i), options->dimensions);
    kerf_text_append(&r->reply, i ? "," : "[", 1);
    kerf_format_vector(&r->reply, kerf_request_floats(r, i), options->dimensions);
  }
  kerf_text_append(&r->reply, "]", 1);
}

static bool read_embed(kerf_request *r, const json_t *body) {
  tei_options *options = new_options(r, write_vectors);
  options->normalizes = true;
  return read_inputs(r, body, KERF_TASK_EMBED) &&
         kerf_read_flag(r, body, "normalize", &options->normalizes) &&
         kerf_read_dimensions(r, body, &options->dimensions);
}

// The replicas have written each text's JSON.
static void write_values(kerf_request *r) {
  const tei_options *options = r->options;
  for (int i = 0; i < r->items.count; i++) {
    kerf_string json = r->items.at[i].answer.body;
    kerf_text_append(&r->reply, i ? "," : "[", options->is_list);
    kerf_text_append(&r->reply, json.bytes, json.length);
  }
  kerf_text_append(&r->reply, "]", options->is_list);
}

static bool read_embed_all(kerf_request *r, const json_t *body) {
  new_options(r, write_values)->is_list = true;
  r->recipe.form = KERF_FORM_JSON;
  return read_inputs(r, body, KERF_TASK_EMBED_TOKENS);
}

static void write_sparse(kerf_request *r) {
  for (int i = 0; i < r->items.count; i++) {
    const float *vector = kerf_request_floats(r, i);
    kerf_text_printf(&r->reply, "%s[", i ? "," : "[");
    for (int k = 0, count = 0, width = width_of(r); k < width; k++) {
      if (vector[k] == 0) continue;
      kerf_text_printf(&r->reply, "%s{\"index\":%d,\"value\":", count++ ? "," : "", k);
      kerf_format_float(&r->reply, vector[k]);
      kerf_text_append(&r->reply, "}", 1);
    }
    kerf_text_append(&r->reply, "]", 1);
  }
  kerf_text_append(&r->reply, "]", 1);
}

static bool read_embed_sparse(kerf_request *r, const json_t *body) {
  r->write = write_sparse;
  return read_inputs(r, body, KERF_TASK_EMBED) &&
         (r->service->replicas->functions[KERF_TASK_EMBED].model->is_sparse ||
          kerf_refuse(r, MHD_HTTP_FAILED_DEPENDENCY, NULL,
                      "the model has no SPLADE pooling, so its vectors are dense; use /embed"));
}

static void write_similarity(kerf_request *r) {
  int count = r->items.count - 1, width = width_of(r);
  float *cosines = KERF_NEW(&r->arena, float, count);
  for (int i = 0; i <= count; i++) normalize(kerf_request_floats(r, i), width);
  for (int i = 0; i < count; i++)
    cosines[i] = (float)dot(kerf_request_floats(r, count), kerf_request_floats(r, i), width);
  kerf_format_vector(&r->reply, cosines, count);
}

static bool read_similarity(kerf_request *r, const json_t *body) {
  const json_t *inputs = json_object_get(body, "inputs"),
               *source = json_object_get(inputs, "source_sentence");
  r->write = write_similarity;
  if (!json_is_string(source))
    return kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, "inputs",
                       "'inputs' needs 'source_sentence', a string, and 'sentences', a list");
  return kerf_request_use(r, KERF_TASK_EMBED) && kerf_read_text_settings(r, body) &&
         kerf_request_take_texts(r, "sentences", json_object_get(inputs, "sentences")) &&
         kerf_request_take_texts(r, "source_sentence", source);
}

// A string, a list of one or two, or an object with `text` and `text_pair`.
static bool add_text_or_pair(kerf_request *r, const json_t *input) {
  const json_t *text = json_is_array(input)    ? json_array_get(input, 0)
                       : json_is_object(input) ? json_object_get(input, "text")
                                               : input,
               *pair = json_is_array(input) ? json_array_get(input, 1)
                                            : json_object_get(input, "text_pair");
  if (!json_is_string(text) || (pair && !json_is_string(pair)) || json_array_size(input) > 2)
    return kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, "inputs",
                       "'inputs' must be a string, a pair [first, second], or a batch such as "
                       "[[text], [first, second]]");
  kerf_request_add(r, kerf_request_keep(r, text),
                   pair ? kerf_request_keep(r, pair) : (kerf_string){0});
  return true;
}

static bool read_predict(kerf_request *r, const json_t *body) {
  const json_t *inputs = json_object_get(body, "inputs"), *first = json_array_get(inputs, 0);
  bool is_batch = first && !json_is_string(first);
  // Hugging Face's own API, whose clients send `parameters`, always answers with a list of lists.
  new_options(r, write_values)->is_list = is_batch || json_object_get(body, "parameters");
  r->recipe.form = KERF_FORM_JSON;
  if (!kerf_request_use(r, KERF_TASK_PREDICT) || !kerf_read_text_settings(r, body) ||
      !kerf_read_flag(r, body, "raw_scores", &r->recipe.keeps_logits))
    return false;
  if (!is_batch) return add_text_or_pair(r, inputs);
  bool is_sound = kerf_request_check_count(r, "inputs", json_array_size(inputs));
  for (size_t i = 0; is_sound && i < json_array_size(inputs); i++)
    is_sound = add_text_or_pair(r, json_array_get(inputs, i));
  return is_sound;
}

static bool read_by_model(kerf_request *r, const json_t *body) {
  const kerf_text_runner *replicas = r->service->replicas;
  if (json_object_get(body, "query")) return kerf_read_rerank(r, body);
  if (json_object_get(json_object_get(body, "inputs"), "source_sentence"))
    return read_similarity(r, body);
  if (replicas->task == KERF_TASK_PREDICT) return read_predict(r, body);
  return replicas->main->model->is_sparse ? read_embed_sparse(r, body) : read_embed(r, body);
}

void kerf_write_tei_error(kerf_request *r) {
  const char *type = r->status == MHD_HTTP_TOO_MANY_REQUESTS       ? "Overloaded"
                     : r->status == MHD_HTTP_FAILED_DEPENDENCY     ? "Backend"
                     : r->status >= MHD_HTTP_INTERNAL_SERVER_ERROR ? "Unhealthy"
                                                                   : "Validation";
  kerf_reply_json(r, json_pack("{so, ss}", "error", kerf_json_text(r->error), "error_type", type));
}

const kerf_endpoint kerf_tei_endpoints[] = {
    {"POST", "/", read_by_model, NULL, kerf_write_tei_error},
    {"POST", "/embed", read_embed, NULL, kerf_write_tei_error},
    {"POST", "/embed_all", read_embed_all, NULL, kerf_write_tei_error},
    {"POST", "/embed_sparse", read_embed_sparse, NULL, kerf_write_tei_error},
    {"POST", "/similarity", read_similarity, NULL, kerf_write_tei_error},
    {"POST", "/predict", read_predict, NULL, kerf_write_tei_error},
    {0}};
