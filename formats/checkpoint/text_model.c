#include "formats/checkpoint/text_model.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/checkpoint/exported.h"
#include "formats/checkpoint/sentence.h"
#include "formats/file.h"
#include "formats/hub/hub.h"
#include "formats/json.h"

enum { MAX_LABELS = 1 << 20 };

static void read_labels(kerf_arena *arena, const kerf_settings *s, kerf_text_model *out) {
  const char **labels = KERF_NEW(arena, const char *, out->label_count);
  for (int i = 0; i < out->label_count; i++) {
    const kerf_setting *name = kerf_setting_of(s, kerf_arena_printf(arena, "id2label.%d", i));
    labels[i] = name && name->text ? name->text : kerf_arena_printf(arena, "LABEL_%d", i);
  }
  out->labels = labels;
}

// As sentence-transformers scores a cross-encoder, and else as Transformers' pipelines do.
static kerf_scoring read_scoring(const kerf_settings *s, const char *activation, int label_count) {
  static const char *const names[] = {[KERF_SCORE_SOFTMAX] = ".Softmax",
                                      [KERF_SCORE_SIGMOID] = ".Sigmoid",
                                      [KERF_SCORE_LOGITS] = ".Identity",
                                      [KERF_SCORE_TANH] = ".Tanh",
                                      [KERF_SCORE_RELU] = ".ReLU"};
  if (!activation)
    activation =
        kerf_setting_text(s, "sentence_transformers.activation_fn",
                          kerf_setting_text(s, "sbert_ce_default_activation_function", ""));
  for (kerf_scoring scoring = 0; scoring < KERF_COUNT(names); scoring++)
    if (kerf_starts_with(activation, "torch.") && kerf_ends_with(activation, names[scoring]))
      return scoring;
  if (*activation)
    KERF_BAD_SETTING(s, KERF_UNSUPPORTED, "the cross-encoder's activation_fn '%s' is not supported",
                     activation);
  const char *problem = kerf_setting_text(s, "problem_type", "");
  if (strcmp(problem, "regression") == 0) return KERF_SCORE_LOGITS;
  return label_count == 1 || strcmp(problem, "multi_label_classification") == 0
             ? KERF_SCORE_SIGMOID
             : KERF_SCORE_SOFTMAX;
}

static kerf_status load_tokenizer(kerf_arena *arena, const kerf_encoder_config *config,
                                  const kerf_sentence_config *sentence, kerf_text_model *out) {
  KERF_TRY(kerf_tokenizer_load(arena, sentence->tokenizer, &out->tokenizer));
  out->tokenizer_folder = sentence->tokenizer.folder;
  int limit = kerf_tokenizer_max_tokens(out->tokenizer);
  if (limit) out->max_tokens = (int)kerf_min(out->max_tokens, limit);
  // Rotary positions count only the distances between tokens.
  if (!kerf_tokenizer_pads_start(out->tokenizer) || config->family->has_rotary_positions)
    return NULL;
  return KERF_ERROR_IN(out->tokenizer_folder, KERF_UNSUPPORTED,
                       "padding_side is left, so in this family a text's result would depend on "
                       "the other texts of its batch");
}

static void describe_pooling(const kerf_sentence_config *sentence, kerf_text_model *out) {
  out->pooling = "cls";
  for (int i = 0; i < sentence->steps.count; i++) {
    const kerf_sentence_step *step = &sentence->steps.at[i];
    if (step->module != KERF_MODULE_POOLING) continue;
    if (!step->pools_prompt) out->unpooled_prompt = sentence->prompt;
    kerf_pooling_mode mode = step->poolings.at[0];
    out->pooling = step->saturations         ? "splade"
                   : mode == KERF_POOL_FIRST ? "cls"
                   : mode == KERF_POOL_LAST  ? "last_token"
                                             : "mean";
  }
}

kerf_status kerf_text_model_set_prompt(kerf_text_model *model, const char *prompt) {
  model->prompt = prompt;
  if (!model->unpooled_prompt || strcmp(prompt, model->unpooled_prompt) == 0) return NULL;
  return KERF_ERROR(
      KERF_UNSUPPORTED,
      "the model's pooling has include_prompt false, and kerf can leave out only its default "
      "prompt; make this one the default_prompt_name in config_sentence_transformers.json");
}

kerf_status kerf_read_text_model(kerf_arena *arena, const char *folder, kerf_text_purpose purpose,
                                 const char *prompt, kerf_text_model *out) {
  kerf_checkpoint_folders folders;
  kerf_encoder_config config;
  kerf_sentence_config sentence;
  if (!kerf_path_exists(folder))
    return KERF_ERROR_IN(folder, KERF_INVALID,
                         "is not a checkpoint folder, which text needs for its tokenizer%s",
                         kerf_hub_hint(arena, folder));
  KERF_TRY(kerf_find_checkpoint_folders(arena, folder, &folders));
  KERF_TRY(folders.graph ? kerf_survey_exported(arena, &folders, &config)
                         : kerf_read_encoder_config(arena, folders.base, &config));
  KERF_TRY(kerf_read_sentence_config(arena, &folders, &config, purpose, &sentence));
  if (config.labels > MAX_LABELS)
    return KERF_ERROR_AT(config.settings.loc, KERF_UNSUPPORTED, "has more than %d labels",
                         MAX_LABELS);
  if (sentence.has_chat_template && !prompt)
    return KERF_ERROR_IN(sentence.tokenizer.folder, KERF_UNSUPPORTED,
                         "has a chat_template, which sentence-transformers would put around each "
                         "text as a message, and kerf does not support. Give what should go before "
                         "each text with --prompt, or --prompt '' for the plain text");
  kerf_feature feature =
      purpose == KERF_FOR_TOKEN_VECTORS ? sentence.for_tokens : sentence.for_text;
  if (feature.missing && purpose != KERF_FOR_HEAD)
    return kerf_error_from_message(KERF_UNSUPPORTED, feature.missing);
  *out = (kerf_text_model){.max_tokens = (int)kerf_longest_sequence(&config),
                           .pad_id = config.pad_id,
                           .vocabulary = (int32_t)config.vocabulary,
                           .token_types = (int32_t)config.token_types,
                           .prompt = sentence.prompt,
                           .named_prompts = sentence.named_prompts,
                           .width = (int)sentence.for_text.width,
                           .token_width = (int)sentence.for_tokens.width,
                           .is_sparse = sentence.is_sparse,
                           .is_exported = folders.graph != NULL,
                           .takes_one_text = config.exported.takes_one_text,
                           .head = config.architecture->head,
                           .label_count = (int)config.labels};
  KERF_TRY(load_tokenizer(arena, &config, &sentence, out));
  describe_pooling(&sentence, out);
  if (prompt) KERF_TRY(kerf_text_model_set_prompt(out, kerf_arena_printf(arena, "%s", prompt)));
  out->fills_masks = config.architecture->predicts_words && !config.family->is_decoder &&
                     kerf_tokenizer_mask_id(out->tokenizer) >= 0;
  if (out->fills_masks && purpose == KERF_FOR_HEAD)
    out->pieces = kerf_tokenizer_pieces(out->tokenizer, arena, out->vocabulary);
  if (config.exported.gives_vectors) out->width = (int)config.exported.width;
  read_labels(arena, &config.settings, out);
  if (out->head == KERF_HEAD_SEQUENCE && purpose == KERF_FOR_HEAD)
    out->scoring = read_scoring(&config.settings, sentence.score_activation, out->label_count);
  return *config.settings.status;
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
  kerf_encode_request request = {text, {0}, model->max_tokens, model->cuts_other_side};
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
