#include "formats/checkpoint/text_model.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/checkpoint/sentence.h"
#include "formats/file.h"
#include "formats/hub/hub.h"
#include "formats/json.h"

enum { MAX_LABELS = 1 << 20 };

typedef struct reader {
  kerf_arena *arena;
  const char *folder;
  kerf_text_purpose purpose;
  const kerf_sentence_config *sentence;
  kerf_text_model *out;
} reader;

static void read_labels(const reader *r, json_t *names) {
  int count = r->out->label_count;
  const char **labels = KERF_NEW(r->arena, const char *, count);
  for (int i = 0; i < count; i++) {
    const char *name = kerf_json_get_text(names, kerf_arena_printf(r->arena, "%d", i), NULL);
    labels[i] =
        name ? kerf_arena_printf(r->arena, "%s", name) : kerf_arena_printf(r->arena, "LABEL_%d", i);
  }
  r->out->labels = labels;
}

static kerf_status read_activation(const reader *r, const char *name) {
  static const char *const names[] = {[KERF_SCORE_SOFTMAX] = ".Softmax",
                                      [KERF_SCORE_SIGMOID] = ".Sigmoid",
                                      [KERF_SCORE_LOGITS] = ".Identity",
                                      [KERF_SCORE_TANH] = ".Tanh",
                                      [KERF_SCORE_RELU] = ".ReLU"};
  for (kerf_scoring scoring = 0; scoring < KERF_COUNT(names); scoring++) {
    r->out->scoring = scoring;
    if (kerf_starts_with(name, "torch.") && kerf_ends_with(name, names[scoring])) return NULL;
  }
  return KERF_ERROR_IN(r->folder, KERF_UNSUPPORTED,
                       "the cross-encoder's activation_fn '%s' is not supported", name);
}

// As sentence-transformers scores a cross-encoder, and else as Transformers' pipelines do.
static kerf_status read_scoring(const reader *r, const json_t *config) {
  if (r->out->head != KERF_HEAD_SEQUENCE || r->purpose == KERF_FOR_VECTORS) return NULL;
  const char *activation = kerf_json_get_text(config, "sbert_ce_default_activation_function", "");
  activation = kerf_json_get_text(json_object_get(config, "sentence_transformers"), "activation_fn",
                                  activation);
  if (r->sentence->score_activation) activation = r->sentence->score_activation;
  if (*activation) return read_activation(r, activation);
  const char *problem = kerf_json_get_text(config, "problem_type", "");
  if (r->out->label_count == 1 || strcmp(problem, "multi_label_classification") == 0)
    r->out->scoring = KERF_SCORE_SIGMOID;
  if (strcmp(problem, "regression") == 0) r->out->scoring = KERF_SCORE_LOGITS;
  return NULL;
}

static kerf_status read_head(void *context, json_t *config) {
  const reader *r = context;
  read_labels(r, json_object_get(config, "id2label"));
  return read_scoring(r, config);
}

kerf_status kerf_read_text_model(kerf_arena *arena, const char *folder, kerf_text_purpose purpose,
                                 kerf_text_model *out) {
  kerf_checkpoint_folders folders;
  kerf_encoder_config config;
  kerf_sentence_config sentence;
  if (!kerf_path_is_folder(folder))
    return KERF_ERROR_IN(folder, KERF_INVALID,
                         "is not a checkpoint folder, which text needs for its tokenizer%s",
                         kerf_hub_hint(arena, folder));
  KERF_TRY(kerf_find_checkpoint_folders(arena, folder, &folders));
  KERF_TRY(kerf_read_encoder_config(arena, folders.base, &config));
  KERF_TRY(kerf_read_sentence_config(arena, &folders, &config, purpose, &sentence));
  if (config.sizes[KERF_SIZE_LABELS] > MAX_LABELS)
    return KERF_ERROR_AT(config.loc, KERF_UNSUPPORTED, "has more than %d labels", MAX_LABELS);
  *out = (kerf_text_model){.max_tokens = (int)kerf_longest_sequence(&config),
                           .pad_id = config.pad_id,
                           .vocabulary = (int32_t)config.sizes[KERF_SIZE_VOCABULARY],
                           .token_types = (int32_t)config.sizes[KERF_SIZE_TOKEN_TYPES],
                           .prompt = sentence.prompt,
                           .width = (int)sentence.width,
                           .head = config.architecture->head,
                           .label_count = (int)config.sizes[KERF_SIZE_LABELS]};
  KERF_TRY(kerf_tokenizer_load(arena, sentence.tokenizer, &out->tokenizer));
  out->tokenizer_folder = sentence.tokenizer.folder;
  int limit = kerf_tokenizer_max_tokens(out->tokenizer);
  if (limit) out->max_tokens = (int)kerf_min(out->max_tokens, limit);
  return kerf_json_read_settings(config.loc.file->path, read_head,
                                 &(reader){arena, folder, purpose, &sentence, out});
}

// A tokenizer may have tokens that its model lacks, and most texts never meet them.
static kerf_status fit_to_model(const kerf_text_model *model, kerf_encoding *encoding) {
  kerf_token *tokens = (kerf_token *)encoding->tokens;
  for (int i = 0; i < encoding->count; i++) {
    if (model->token_types < 2) tokens[i].type = 0;
    if (tokens[i].id >= model->vocabulary)
      return KERF_ERROR(KERF_INVALID,
                        "the tokenizer gives the id %d for byte %d of the text, and the model's "
                        "vocab_size is %d",
                        tokens[i].id, tokens[i].begin, model->vocabulary);
  }
  return NULL;
}

kerf_status kerf_text_model_encode(const kerf_text_model *model, kerf_arena *arena,
                                   kerf_string text, const kerf_string *second,
                                   kerf_encoding *out) {
  kerf_encode_request request = {text, {0}, model->max_tokens};
  if (second) request.second = (kerf_string){second->bytes ? second->bytes : "", second->length};
  if (*model->prompt) {
    kerf_text whole = {.arena = arena};
    kerf_text_printf(&whole, "%s", model->prompt);
    kerf_text_append(&whole, text.bytes, text.length);
    request.text = (kerf_string){whole.data, whole.length};
  }
  KERF_TRY(kerf_tokenizer_encode(model->tokenizer, arena, &request, out));
  return fit_to_model(model, out);
}

void kerf_text_model_score(const kerf_text_model *model, float *row) {
  int count = model->label_count;
  for (int i = 0; i < count; i++) {
    if (model->scoring == KERF_SCORE_SIGMOID) row[i] = (float)(1 / (1 + exp(-(double)row[i])));
    if (model->scoring == KERF_SCORE_TANH) row[i] = tanhf(row[i]);
    if (model->scoring == KERF_SCORE_RELU && row[i] < 0) row[i] = 0;
  }
  if (model->scoring == KERF_SCORE_SOFTMAX) kerf_softmax_of(row, count);
}

void kerf_softmax_of(float *row, int count) {
  double largest = -INFINITY, sum = 0;
  for (int i = 0; i < count; i++) largest = fmax(largest, row[i]);
  for (int i = 0; i < count; i++) sum += exp(row[i] - largest);
  for (int i = 0; i < count; i++) row[i] = (float)(exp(row[i] - largest) / sum);
}
