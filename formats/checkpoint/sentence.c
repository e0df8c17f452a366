#include "formats/checkpoint/sentence.h"

#include <string.h>

#include "base/text.h"
#include "formats/checkpoint/sentence_modules.h"
#include "formats/file.h"
#include "formats/json.h"

const char *const kerf_sentence_settings_files[] = {
    "sentence_bert_config.json",       "sentence_roberta_config.json",
    "sentence_distilbert_config.json", "sentence_camembert_config.json",
    "sentence_albert_config.json",     "sentence_xlm-roberta_config.json",
    "sentence_xlnet_config.json",      NULL};

typedef struct reader {
  kerf_arena *arena;
  const kerf_checkpoint_folders *folders;
  const kerf_encoder_config *encoder;
  kerf_text_purpose purpose;
  kerf_sentence_config *out;
  const char *path;  // Of the file being read.
  bool scores;       // The text goes to the model's head.
} reader;

// The encoder's output is named alone, or by a path such as ["hidden_states", -2].
static kerf_status read_encoder_output(const reader *r, const json_t *output) {
  kerf_sentence_config *out = r->out;
  const char *name = json_string_value(json_is_array(output) ? json_array_get(output, 0) : output);
  const json_t *index = json_array_get(output, 1);
  double layers = json_number_value(index);
  if (layers < 0) layers += (double)out->layers + 1;
  if (!name) name = "";
  if (!index &&
      strcmp(name, r->scores || out->predicts_words ? "logits" : "last_hidden_state") == 0)
    return NULL;
  if (!r->scores && !index && strcmp(name, "pooler_output") == 0) {
    out->steps.at[0].is_per_token = false;
    return NULL;
  }
  if (!r->scores && strcmp(name, "hidden_states") == 0 && json_array_size(output) == 2 &&
      json_is_number(index) && layers >= 0 && layers <= (double)out->layers) {
    out->layers = (int64_t)layers;
    return NULL;
  }
  return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED,
                       "modality_config has a method_output_name that kerf does not support");
}

static kerf_status read_modality(const reader *r, const json_t *root) {
  const json_t *modalities = json_object_get(root, "modality_config");
  if (!modalities) return NULL;
  const json_t *text = json_object_get(modalities, "text");
  r->out->has_chat_template = json_object_get(modalities, "message") != NULL;
  if (strcmp(kerf_json_get_text(text, "method", ""), "forward") != 0)
    return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED,
                         "kerf supports a modality_config only for plain text, through the method "
                         "'forward'");
  r->out->steps.at[0].output =
      kerf_arena_printf(r->arena, "%s", kerf_json_get_text(root, "module_output_name", ""));
  return read_encoder_output(r, json_object_get(text, "method_output_name"));
}

// The tokenizer reads its own part of this file.
static kerf_status read_encoder_settings(void *context, json_t *root) {
  const reader *r = context;
  if (!json_object_size(root)) return NULL;
  r->out->tokenizer.sentence_settings = r->path;
  const char *wanted = r->scores ? "sequence-classification" : "feature-extraction";
  const char *task = kerf_json_get_text(root, "transformer_task", "feature-extraction");
  r->out->predicts_words |= !r->scores && strcmp(task, "fill-mask") == 0;
  if (strcmp(task, r->out->predicts_words ? "fill-mask" : wanted) != 0 &&
      (json_object_get(root, "transformer_task") || !r->out->predicts_words))
    return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED,
                         "the transformer_task '%s' is not supported here; kerf builds %s", task,
                         wanted);
  KERF_TRY(kerf_json_refuse_keys(r->path, root,
                                 KERF_NAMES("tokenizer_name_or_path", "query_expansion")));
  // These choose only how PyTorch computes, or are overruled as the model is loaded.
  const char *const *harmless =
      KERF_NAMES("trust_remote_code", "attn_implementation", "dtype", "torch_dtype", "device_map",
                 "low_cpu_mem_usage", "use_safetensors", "use_cache", "token", "revision",
                 "cache_dir", "local_files_only");
  for (const char *const *key =
           KERF_NAMES("model_args", "model_kwargs", "config_args", "config_kwargs");
       *key; key++)
    KERF_TRY(kerf_json_admit_keys(r->path, *key, json_object_get(root, *key), harmless));
  return read_modality(r, root);
}

static kerf_status read_steps(reader r) {
  kerf_sentence_config *out = r.out;
  KERF_TRY(kerf_starts_with_masked_lm(r.arena, r.folders->top, &out->predicts_words));
  for (const char *const *name = kerf_sentence_settings_files;
       *name && !out->tokenizer.sentence_settings; name++) {
    r.path = kerf_path_join(r.arena, r.folders->encoder, *name);
    KERF_TRY(kerf_json_read_settings(r.path, read_encoder_settings, &r));
  }
  if (out->predicts_words) out->steps.at[0].width = r.encoder->vocabulary;
  KERF_TRY(kerf_read_sentence_modules(r.arena, r.folders->top, out));
  r.path = kerf_path_join(r.arena, r.folders->top, "modules.json");
  if (r.scores && (out->steps.count > 1 || r.encoder->architecture->head != KERF_HEAD_SEQUENCE))
    return KERF_ERROR_IN(r.path, KERF_UNSUPPORTED,
                         "kerf builds a CrossEncoder only of one Transformer module, whose "
                         "architectures end in ForSequenceClassification");
  return NULL;
}

static kerf_feature find_feature(const reader *r, const char *name, bool is_per_token,
                                 int64_t cut) {
  int step = kerf_find_feature(r->out, name);
  if (step >= 0 && r->out->steps.at[step].is_per_token == is_per_token) {
    int64_t width = r->out->steps.at[step].width;
    return (kerf_feature){step, cut ? kerf_min(width, cut) : width};
  }
  kerf_status error =
      KERF_ERROR_IN(kerf_path_join(r->arena, r->folders->top, "modules.json"), KERF_UNSUPPORTED,
                    "no module gives %s one vector, with the module_output_name %s%s",
                    is_per_token ? "each token" : "a text", name,
                    is_per_token ? "" : "; `embed --per-token` gives a vector for each token");
  const char *message = kerf_arena_printf(r->arena, "%s", kerf_status_message(error));
  kerf_status_free(error);
  return (kerf_feature){.missing = message};
}

static void find_features(const reader *r, int64_t cut) {
  r->out->for_text = find_feature(r, KERF_TEXT_FEATURE, false, cut);
  r->out->for_tokens = find_feature(r, KERF_TOKEN_FEATURE, true, 0);
}

static kerf_status read_prompt(const reader *r, const json_t *root) {
  const char *name = kerf_json_get_text(root, "default_prompt_name", NULL);
  json_t *prompts = json_object_get(root, "prompts"), *prompt;
  const char *key;
  json_object_foreach(prompts, key, prompt) {
    KERF_PUSH(r->arena, r->out->named_prompts, kerf_arena_printf(r->arena, "%s", key));
    KERF_PUSH(
        r->arena, r->out->named_prompts,
        kerf_arena_printf(r->arena, "%s", json_is_string(prompt) ? json_string_value(prompt) : ""));
  }
  if (!name) return NULL;
  // sentence-transformers gives every model these two, which are empty by default.
  if (!json_object_get(prompts, name) && !kerf_is_listed(name, KERF_NAMES("query", "document")))
    return KERF_ERROR_IN(r->path, KERF_INVALID, "prompts lacks the default one, '%s'", name);
  r->out->prompt = kerf_arena_printf(r->arena, "%s", kerf_json_get_text(prompts, name, ""));
  return NULL;
}

static kerf_status find_chat_template(void *context, json_t *settings) {
  const reader *r = context;
  r->out->has_chat_template =
      kerf_json_is_set(json_object_get(settings, "chat_template")) ||
      kerf_path_exists(kerf_path_join(r->arena, r->out->tokenizer.folder, "chat_template.jinja"));
  return NULL;
}

static kerf_status use_default_steps(reader *r) {
  kerf_sentence_config *out = r->out;
  kerf_sentence_step pooling = {KERF_MODULE_POOLING, "", KERF_TEXT_FEATURE,
                                .width = r->encoder->hidden, .pools_prompt = true};
  const kerf_setting *is_causal = kerf_setting_of(&r->encoder->settings, "is_causal");
  bool pools_last = r->encoder->architecture->pools_last && (!is_causal || is_causal->is_set);
  KERF_PUSH(r->arena, pooling.poolings, pools_last ? KERF_POOL_LAST : KERF_POOL_MEAN);
  KERF_PUSH(r->arena, out->steps, pooling);
  find_features(r, 0);
  // Only Transformers' pipelines run such a head, and they use no template.
  if (r->scores && r->encoder->labels > 1) return NULL;
  return kerf_json_read_settings(
      kerf_path_join(r->arena, out->tokenizer.folder, "tokenizer_config.json"), find_chat_template,
      r);
}

static kerf_status read_model_settings(void *context, json_t *root) {
  reader *r = context;
  kerf_sentence_config *out = r->out;
  const char *type = kerf_json_get_text(root, "model_type", "SentenceTransformer");
  bool has_modules = kerf_path_exists(kerf_path_join(r->arena, r->folders->top, "modules.json"));
  bool is_cross = has_modules && strcmp(type, "CrossEncoder") == 0;
  out->is_sparse = has_modules && strcmp(type, "SparseEncoder") == 0;
  if (has_modules && !is_cross && !out->is_sparse && strcmp(type, "SentenceTransformer") != 0)
    return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED,
                         "the model_type '%s' is not supported; kerf builds a SentenceTransformer, "
                         "a SparseEncoder or a CrossEncoder",
                         type);
  r->scores = r->purpose == KERF_FOR_HEAD &&
              (is_cross || r->encoder->architecture->head >= KERF_HEAD_SEQUENCE);
  if (!has_modules || is_cross != r->scores) return use_default_steps(r);
  KERF_TRY(read_steps(*r));
  find_features(r, kerf_json_get_count(json_object_get(root, "truncate_dim"), 0));
  const char *activation = kerf_json_get_text(root, "activation_fn", NULL);
  if (activation) out->score_activation = kerf_arena_printf(r->arena, "%s", activation);
  return read_prompt(r, root);
}

// An adapter that was saved alone may have no tokenizer, and then takes its base's.
kerf_status kerf_read_sentence_config(kerf_arena *arena, const kerf_checkpoint_folders *folders,
                                      const kerf_encoder_config *encoder, kerf_text_purpose purpose,
                                      kerf_sentence_config *out) {
  *out = (kerf_sentence_config){
      .layers = encoder->layers,
      .tokenizer = {kerf_has_tokenizer(arena, folders->encoder) ? folders->encoder : folders->base,
                    encoder->settings.loc.file->path},
      .prompt = ""};
  KERF_PUSH(arena, out->steps,
            (kerf_sentence_step){KERF_MODULE_ENCODER, "", KERF_TOKEN_FEATURE,
                                 .width = encoder->hidden, .is_per_token = true});
  reader r = {arena,   folders,
              encoder, purpose,
              out,     kerf_path_join(arena, folders->top, "config_sentence_transformers.json")};
  return kerf_json_read_settings(r.path, read_model_settings, &r);
}
