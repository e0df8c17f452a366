#include "formats/checkpoint/config.h"

#include <string.h>

#include "base/text.h"
#include "formats/file.h"
#include "formats/json.h"

enum { MAX_LAYERS = 10000, MAX_SIZE = 1 << 30 };

static const kerf_architecture architectures[] = {
    {"Model", KERF_HEAD_POOLER},  // Also for a class that kerf does not know.
    {"ForCausalLM", KERF_HEAD_NONE, .pools_last = true},
    {"ForPreTraining", KERF_HEAD_NONE},
    {"ForMaskedLM", KERF_HEAD_NONE},
    {"ForSequenceClassification", KERF_HEAD_SEQUENCE},
    {"ForNextSentencePrediction", KERF_HEAD_SEQUENCE, "cls.seq_relationship", 2},
    {"ForTokenClassification", KERF_HEAD_TOKENS, "classifier"},
    {"ForQuestionAnswering", KERF_HEAD_SPAN, "qa_outputs", 2},
};

// The defaults are Transformers', which leaves a default value out of some of the files it saves.
// Those that are 0 here are the family's.
static const struct {
  const char *key;
  kerf_encoder_size size;
  int64_t fallback, limit;
} size_settings[] = {
    {"vocab_size", KERF_SIZE_VOCABULARY, 0, MAX_SIZE},
    {"max_position_embeddings", KERF_SIZE_POSITIONS, 512, MAX_SIZE},
    {"type_vocab_size", KERF_SIZE_TOKEN_TYPES, 2, MAX_SIZE},
    {"hidden_size", KERF_SIZE_HIDDEN, 768, MAX_SIZE},
    {"intermediate_size", KERF_SIZE_INNER, 3072, MAX_SIZE},
    {"num_attention_heads", KERF_SIZE_HEADS, 12, MAX_SIZE},
    {"num_hidden_layers", KERF_SIZE_LAYERS, 0, MAX_LAYERS},
    {"num_labels", KERF_SIZE_LABELS, 2, MAX_SIZE},
};

static const struct {
  const char *name;
  kerf_activation build;
} activations[] = {
    {"gelu", kerf_nn_gelu},
    {"gelu_python", kerf_nn_gelu},
    {"gelu_new", kerf_nn_gelu_tanh},
    {"gelu_fast", kerf_nn_gelu_tanh},
    {"gelu_accurate", kerf_nn_gelu_tanh},
    {"gelu_pytorch_tanh", kerf_nn_gelu_tanh},
    {"relu", kerf_nn_relu},
    {"silu", kerf_nn_silu},
    {"swish", kerf_nn_silu},
    {"tanh", kerf_nn_tanh},
};

// Settings that must be absent, false or empty, with what they would turn on.
static const struct {
  const char *key, *meaning;
} refused_settings[] = {
    {"is_decoder", "causal attention"},
    {"is_causal", "causal attention"},
    {"add_cross_attention", "cross-attention"},
    {"pruned_heads", "pruned attention heads"},
    {"quantization_config", "quantized checkpoints"},
    {"transformers_weights", "weights under another file name"},
    {"configuration_files", "a config for each version of Transformers"},
};

typedef struct reader {
  kerf_arena *arena;
  const json_t *root;
  kerf_encoder_config *out;
} reader;

// A family with its own keys also answers to three of BERT's, which then come first.
static const char *own_key(const reader *r, const char *key) {
  if (json_object_get(r->root, key) &&
      kerf_is_listed(key, KERF_NAMES("hidden_size", "num_attention_heads", "num_hidden_layers")))
    return key;
  for (const char *const *pair = r->out->family->renamed_keys; pair && *pair; pair += 2)
    if (strcmp(pair[0], key) == 0) return pair[1];
  return key;
}

// Returns NULL for a setting that is absent or null.
static const json_t *setting(const reader *r, const char *key) {
  const json_t *value = json_object_get(r->root, key);
  return json_is_null(value) ? NULL : value;
}

// Leaves `*text` alone if the setting is absent.
static kerf_status read_text(const reader *r, const char *key, const char **text) {
  const json_t *value = setting(r, key);
  if (!value) return NULL;
  if (!json_is_string(value))
    return KERF_ERROR_AT(r->out->loc, KERF_INVALID, "%s must be a string", key);
  *text = json_string_value(value);
  return NULL;
}

static kerf_status unsupported(const reader *r, const char *key, const char *value,
                               const char *choices) {
  return KERF_ERROR_AT(r->out->loc, KERF_UNSUPPORTED,
                       "%s '%s' is not supported; kerf builds %s. Export other models as MLIR text "
                       "(see docs/models.md)",
                       key, value, choices);
}

static kerf_status require_text(const reader *r, const char *key, const char *wanted) {
  const char *text = wanted;
  KERF_TRY(read_text(r, key, &text));
  return strcmp(text, wanted) == 0 ? NULL : unsupported(r, key, text, wanted);
}

static kerf_status refuse_other_models(const reader *r) {
  // The oldest BERT checkpoints have no model_type, but any other JSON file has none either.
  if (!setting(r, "model_type") && !setting(r, "hidden_size"))
    return KERF_ERROR_AT(r->out->loc, KERF_INVALID,
                         "is not a model's config: it has no model_type");
  KERF_TRY(require_text(r, "position_embedding_type", "absolute"));
  for (size_t i = 0; i < KERF_COUNT(refused_settings); i++) {
    if (!kerf_json_is_set(setting(r, refused_settings[i].key))) continue;
    return KERF_ERROR_AT(r->out->loc, KERF_UNSUPPORTED, "%s is set, and kerf does not support %s",
                         refused_settings[i].key, refused_settings[i].meaning);
  }
  return NULL;
}

static kerf_status read_family(const reader *r) {
  const char *type = kerf_families[0].model_type;
  KERF_TRY(read_text(r, "model_type", &type));
  kerf_text choices = {.arena = r->arena};
  for (const kerf_family *family = kerf_families; family->model_type; family++) {
    r->out->family = family;
    if (strcmp(type, family->model_type) == 0) return NULL;
    kerf_text_printf(&choices, "%s%s", choices.length ? ", " : "", family->model_type);
  }
  return unsupported(r, "model_type", type, choices.data);
}

static kerf_status read_architecture(const reader *r) {
  const json_t *list = setting(r, "architectures");
  const char *name =
      json_array_size(list) ? json_string_value(json_array_get(list, 0)) : "BertModel";
  if (!name || (list && !json_is_array(list)))
    return KERF_ERROR_AT(r->out->loc, KERF_INVALID, "architectures must be a list of names");
  // Transformers goes by model_type, so only the end of the name counts.
  r->out->architecture = &architectures[0];
  for (size_t i = 0; i < KERF_COUNT(architectures); i++)
    if (kerf_ends_with(name, architectures[i].name)) r->out->architecture = &architectures[i];
  return NULL;
}

static kerf_status read_activation(const reader *r) {
  const char *name = activations[0].name;
  KERF_TRY(read_text(r, own_key(r, "hidden_act"), &name));
  kerf_text choices = {.arena = r->arena};
  for (size_t i = 0; i < KERF_COUNT(activations); i++) {
    r->out->activation = activations[i].build;
    if (strcmp(name, activations[i].name) == 0) return NULL;
    kerf_text_printf(&choices, "%s%s", i ? ", " : "", activations[i].name);
  }
  return unsupported(r, own_key(r, "hidden_act"), name, choices.data);
}

static kerf_status read_sizes(const reader *r) {
  const kerf_family *family = r->out->family;
  int64_t *sizes = r->out->sizes;
  for (size_t i = 0; i < KERF_COUNT(size_settings); i++) {
    const char *key = own_key(r, size_settings[i].key);
    if (size_settings[i].size == KERF_SIZE_TOKEN_TYPES && !family->has_token_types) continue;
    int64_t size = size_settings[i].fallback;
    if (size_settings[i].size == KERF_SIZE_VOCABULARY) size = family->vocabulary;
    if (size_settings[i].size == KERF_SIZE_LAYERS) size = family->layer_count;
    if (setting(r, key)) size = kerf_json_get_count(setting(r, key), 0);
    if (size < 1 || size > size_settings[i].limit)
      return KERF_ERROR_AT(r->out->loc, KERF_INVALID, "%s must be an integer from 1 to %" PRId64,
                           key, size_settings[i].limit);
    sizes[size_settings[i].size] = size;
  }
  size_t named_labels = json_object_size(setting(r, "id2label"));
  if (named_labels) sizes[KERF_SIZE_LABELS] = (int64_t)named_labels;
  if (r->out->architecture->labels) sizes[KERF_SIZE_LABELS] = r->out->architecture->labels;
  if (sizes[KERF_SIZE_HIDDEN] % sizes[KERF_SIZE_HEADS] == 0) return NULL;
  return KERF_ERROR_AT(r->out->loc, KERF_INVALID,
                       "hidden_size %" PRId64 " is not a multiple of num_attention_heads %" PRId64,
                       sizes[KERF_SIZE_HIDDEN], sizes[KERF_SIZE_HEADS]);
}

// MPNet's positions ignore the setting.
static kerf_status read_padding(const reader *r) {
  kerf_encoder_config *out = r->out;
  const json_t *value = out->family->distance_table ? NULL : setting(r, "pad_token_id");
  int64_t id = kerf_json_get_count(value, out->family->pad_id);
  bool is_in_vocabulary = id < out->sizes[KERF_SIZE_VOCABULARY];
  out->pad_id = is_in_vocabulary ? (int32_t)id : 0;
  if (!out->family->positions_skip_padding || (is_in_vocabulary && kerf_longest_sequence(out) > 0))
    return NULL;
  return KERF_ERROR_AT(out->loc, KERF_INVALID,
                       "pad_token_id must be below vocab_size, and leave room for a token in "
                       "max_position_embeddings");
}

static kerf_status read_number_formats(const reader *r) {
  const json_t *epsilon = r->out->family->has_fixed_epsilon ? NULL : setting(r, "layer_norm_eps");
  if (epsilon && (!json_is_number(epsilon) || json_number_value(epsilon) < 0))
    return KERF_ERROR_AT(r->out->loc, KERF_INVALID, "layer_norm_eps must be a number, at least 0");
  r->out->norm_epsilon = epsilon ? json_number_value(epsilon) : 1e-12;

  const char *dtype = "float32";
  KERF_TRY(read_text(r, "torch_dtype", &dtype));
  KERF_TRY(read_text(r, "dtype", &dtype));
  r->out->dtype = KERF_F32;
  if (strcmp(dtype, "float16") == 0) r->out->dtype = KERF_F16;
  if (strcmp(dtype, "bfloat16") == 0) r->out->dtype = KERF_BF16;
  return NULL;
}

static kerf_status read_settings(void *context, json_t *root) {
  reader *r = context;
  r->root = root;
  if (!json_is_object(root))
    return KERF_ERROR_AT(r->out->loc, KERF_INVALID, "does not hold a JSON object");
  KERF_TRY(read_family(r));
  KERF_TRY(refuse_other_models(r));
  KERF_TRY(read_architecture(r));
  KERF_TRY(read_activation(r));
  KERF_TRY(read_sizes(r));
  KERF_TRY(read_padding(r));
  return read_number_formats(r);
}

kerf_status kerf_read_encoder_config(kerf_arena *arena, const char *folder,
                                     kerf_encoder_config *out) {
  kerf_text_file *file = KERF_NEW(arena, kerf_text_file, 1);
  file->path = kerf_path_join(arena, folder, "config.json");
  *out = (kerf_encoder_config){.loc.file = file, .family = kerf_families};
  if (!kerf_path_exists(file->path))
    return KERF_ERROR_IN(folder, KERF_INVALID,
                         "is a folder without config.json; a model is a checkpoint folder or an "
                         "MLIR text file (see docs/models.md)");
  return kerf_json_read_settings(file->path, read_settings, &(reader){.arena = arena, .out = out});
}

int64_t kerf_longest_sequence(const kerf_encoder_config *config) {
  int64_t skipped = config->family->positions_skip_padding ? config->pad_id + 1 : 0;
  return config->sizes[KERF_SIZE_POSITIONS] - skipped;
}
