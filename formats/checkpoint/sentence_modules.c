#include "formats/checkpoint/sentence_modules.h"

#include <string.h>

#include "base/text.h"
#include "formats/file.h"
#include "formats/json.h"

enum { MAX_WIDTH = 1 << 24, MAX_MODULES = 256 };

typedef struct reader {
  kerf_arena *arena;
  const char *folder;
  kerf_sentence_config *out;
  const char *path;    // Of the file being read.
  const char *module;  // Its folder's name.
} reader;

int kerf_find_feature(const kerf_sentence_config *config, const char *name) {
  int step = config->steps.count - 1;
  while (step >= 0 && strcmp(config->steps.at[step].output, name) != 0) step--;
  return step;
}

// The step starts with the width and the kind of its input.
static kerf_status start_step(const reader *r, kerf_step_module module, const char *input,
                              const char *output, kerf_sentence_step *out) {
  int from = kerf_find_feature(r->out, input);
  if (from < 0)
    return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED,
                         "the module_input_name '%s' is not one that an earlier module gives",
                         input);
  const kerf_sentence_step *source = &r->out->steps.at[from];
  *out = (kerf_sentence_step){module, r->module,     kerf_arena_printf(r->arena, "%s", output),
                              from,   source->width, source->is_per_token};
  return NULL;
}

static const char *input_name(const json_t *root) {
  return kerf_json_get_text(root, "module_input_name", KERF_TEXT_FEATURE);
}

static kerf_status start_named_step(const reader *r, kerf_step_module module, const json_t *root,
                                    kerf_sentence_step *out) {
  const char *output = kerf_json_get_text(root, "module_output_name", input_name(root));
  return start_step(r, module, input_name(root), output, out);
}

static const char *last_name(const char *dotted) {
  const char *dot = strrchr(dotted, '.');
  return dot ? dot + 1 : dotted;
}

// In the order in which the results of several flags are joined.
static const struct {
  const char *name, *flag;
  kerf_pooling_mode pooling;
} poolings[] = {
    {"cls", "pooling_mode_cls_token", KERF_POOL_FIRST},
    {"max", "pooling_mode_max_tokens", KERF_POOL_MAX},
    {"mean", "pooling_mode_mean_tokens", KERF_POOL_MEAN},
    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", KERF_POOL_OVER_ROOT},
    {"weightedmean", "pooling_mode_weightedmean_tokens", KERF_POOL_WEIGHTED},
    {"lasttoken", "pooling_mode_lasttoken", KERF_POOL_LAST},
};

static kerf_status add_pooling(const reader *r, const json_t *name, kerf_sentence_step *step) {
  const char *text = json_is_string(name) ? json_string_value(name) : "";
  for (size_t i = 0; i < KERF_COUNT(poolings); i++) {
    if (strcmp(text, poolings[i].name) != 0) continue;
    KERF_PUSH(r->arena, step->poolings, poolings[i].pooling);
    return NULL;
  }
  return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED, "the pooling_mode '%s' is not supported", text);
}

static kerf_status read_pooling(void *context, json_t *root) {
  const reader *r = context;
  if (!root) return KERF_ERROR_IN(r->path, KERF_INVALID, "is missing, and modules.json needs it");
  kerf_sentence_step step = {0};
  KERF_TRY(start_step(r, KERF_MODULE_POOLING, KERF_TOKEN_FEATURE, KERF_TEXT_FEATURE, &step));
  if (!step.is_per_token)
    return KERF_ERROR_IN(r->path, KERF_INVALID, "has no vector for each token to pool");
  const json_t *mode = json_object_get(root, "pooling_mode");
  if (json_is_string(mode)) KERF_TRY(add_pooling(r, mode, &step));
  for (size_t i = 0; i < json_array_size(mode); i++)
    KERF_TRY(add_pooling(r, json_array_get(mode, i), &step));
  bool is_named = step.poolings.count;
  for (size_t i = 0; !is_named && i < KERF_COUNT(poolings); i++)
    if (kerf_json_is_set(json_object_get(root, poolings[i].flag)))
      KERF_PUSH(r->arena, step.poolings, poolings[i].pooling);
  if (!step.poolings.count) KERF_PUSH(r->arena, step.poolings, KERF_POOL_MEAN);
  step.pools_prompt = kerf_json_get_flag(root, "include_prompt", true);
  step.width *= step.poolings.count;
  step.is_per_token = false;
  KERF_PUSH(r->arena, r->out->steps, step);
  return NULL;
}

static kerf_status read_splade(void *context, json_t *root) {
  const reader *r = context;
  kerf_sentence_step step = {0};
  KERF_TRY(start_step(r, KERF_MODULE_POOLING, KERF_TOKEN_FEATURE, KERF_TEXT_FEATURE, &step));
  const char *strategy = kerf_json_get_text(root, "pooling_strategy", "max");
  const char *activation = kerf_json_get_text(root, "activation_function", "relu");
  if (!step.is_per_token || !kerf_is_listed(strategy, KERF_NAMES("max", "sum")) ||
      !kerf_is_listed(activation, KERF_NAMES("relu", "log1p_relu")))
    return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED,
                         "SpladePooling needs tokens, a pooling_strategy of max or sum, and an "
                         "activation_function of relu or log1p_relu");
  KERF_PUSH(r->arena, step.poolings, strcmp(strategy, "max") ? KERF_POOL_SUM : KERF_POOL_MAX);
  step.saturations = strcmp(activation, "relu") ? 2 : 1;
  step.pools_prompt = true;
  step.is_per_token = false;
  KERF_PUSH(r->arena, r->out->steps, step);
  return NULL;
}

static kerf_status read_dense(void *context, json_t *root) {
  static const struct {
    const char *name;
    kerf_activation build;
  } activations[] = {{"Identity", NULL},     {"Tanh", kerf_nn_tanh}, {"ReLU", kerf_nn_relu},
                     {"GELU", kerf_nn_gelu}, {"SiLU", kerf_nn_silu}, {"Sigmoid", kerf_nn_sigmoid}};
  const reader *r = context;
  if (!root) return KERF_ERROR_IN(r->path, KERF_INVALID, "is missing, and modules.json needs it");
  KERF_TRY(kerf_json_refuse_keys(r->path, root, KERF_NAMES("use_residual")));
  kerf_sentence_step step = {0};
  KERF_TRY(start_named_step(r, KERF_MODULE_DENSE, root, &step));
  int64_t inputs = step.width;
  step.width = kerf_json_get_count(json_object_get(root, "out_features"), 0);
  step.has_bias = kerf_json_get_flag(root, "bias", true);
  if (kerf_json_get_count(json_object_get(root, "in_features"), 0) != inputs || step.width < 1 ||
      step.width > MAX_WIDTH)
    return KERF_ERROR_IN(r->path, KERF_INVALID,
                         "in_features must be %" PRId64 ", and out_features from 1 to %d", inputs,
                         MAX_WIDTH);
  const char *name = kerf_json_get_text(root, "activation_function", "torch.nn.Tanh");
  for (size_t i = 0; i < KERF_COUNT(activations) && kerf_starts_with(name, "torch."); i++) {
    if (strcmp(last_name(name), activations[i].name) != 0) continue;
    step.activation = activations[i].build;
    KERF_PUSH(r->arena, r->out->steps, step);
    return NULL;
  }
  return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED, "the activation_function '%s' is not supported",
                       name);
}

// sentence-transformers passes over a Normalize whose input is not there.
static kerf_status read_normalize(void *context, json_t *root) {
  const reader *r = context;
  if (kerf_find_feature(r->out, input_name(root)) < 0) return NULL;
  kerf_sentence_step step = {0};
  KERF_TRY(start_named_step(r, KERF_MODULE_NORMALIZE, root, &step));
  KERF_PUSH(r->arena, r->out->steps, step);
  return NULL;
}

static kerf_status read_module(reader r, const json_t *module, bool is_first) {
  static const struct {
    const char *kind;
    kerf_json_reader read;
  } kinds[] = {{"Pooling", read_pooling},
               {"SpladePooling", read_splade},
               {"Dense", read_dense},
               {"Normalize", read_normalize}};
  const char *type = kerf_json_get_text(module, "type", "");
  // A class of another package is the checkpoint's own code, whatever it is called.
  const char *kind = kerf_starts_with(type, "sentence_transformers.") ? last_name(type) : "";
  if (kerf_is_listed(
          kind, is_first ? KERF_NAMES("Transformer", "MLMTransformer") : KERF_NAMES("Dropout")))
    return NULL;
  for (size_t i = 0; !is_first && i < KERF_COUNT(kinds); i++) {
    if (strcmp(kind, kinds[i].kind) != 0) continue;
    r.module = kerf_arena_printf(r.arena, "%s", kerf_json_get_text(module, "path", ""));
    r.path = kerf_path_join(r.arena, kerf_path_join(r.arena, r.folder, r.module), "config.json");
    return kerf_json_read_settings(r.path, kinds[i].read, &r);
  }
  return KERF_ERROR_IN(
      r.path, KERF_UNSUPPORTED,
      "the module '%s' is not supported there; kerf builds a Transformer, and then "
      "any of Pooling, SpladePooling, Dense, Normalize and Dropout",
      type);
}

static kerf_status read_modules(void *context, json_t *root) {
  const reader *r = context;
  if (!json_is_array(root)) return KERF_ERROR_IN(r->path, KERF_INVALID, "must hold a list");
  if (json_array_size(root) > MAX_MODULES)
    return KERF_ERROR_IN(r->path, KERF_UNSUPPORTED, "has more than %d modules", MAX_MODULES);
  for (size_t i = 0; i < json_array_size(root); i++)
    KERF_TRY(read_module(*r, json_array_get(root, i), i == 0));
  return NULL;
}

kerf_status kerf_read_sentence_modules(kerf_arena *arena, const char *folder,
                                       kerf_sentence_config *out) {
  reader r = {arena, folder, out, kerf_path_join(arena, folder, "modules.json")};
  return kerf_json_read_settings(r.path, read_modules, &r);
}

static kerf_status read_first_type(void *out, json_t *root) {
  *(bool *)out =
      kerf_ends_with(kerf_json_get_text(json_array_get(root, 0), "type", ""), ".MLMTransformer");
  return NULL;
}

kerf_status kerf_starts_with_masked_lm(kerf_arena *arena, const char *folder, bool *out) {
  return kerf_json_read_settings(kerf_path_join(arena, folder, "modules.json"), read_first_type,
                                 out);
}
