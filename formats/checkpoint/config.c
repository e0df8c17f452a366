#include "formats/checkpoint/config.h"

#include <string.h>

#include "base/text.h"
#include "formats/file.h"

enum { MAX_LAYERS = 10000 };

static const kerf_architecture architectures[] = {
    {"Model", KERF_HEAD_POOLER},  // Also for a class that kerf does not know.
    {"ForCausalLM", KERF_HEAD_NONE, .predicts_words = true, .pools_last = true},
    {"ForPreTraining", KERF_HEAD_NONE, .predicts_words = true},
    {"ForMaskedLM", KERF_HEAD_NONE, .predicts_words = true},
    {"ForSequenceClassification", KERF_HEAD_SEQUENCE},
    {"ForNextSentencePrediction", KERF_HEAD_SEQUENCE, 2},
    {"ForTokenClassification", KERF_HEAD_TOKENS},
    {"ForQuestionAnswering", KERF_HEAD_SPAN, 2},
};

// These follow each family's own. Transformers leaves defaults out of some files that it saves.
static const char bert_defaults[] =
    "vocab_size=30522 max_position_embeddings=512 type_vocab_size=2 hidden_size=768 "
    "intermediate_size=3072 num_attention_heads=12 num_hidden_layers=12 hidden_act=gelu "
    "layer_norm_eps=1e-12 tie_word_embeddings=1 dtype=$torch_dtype hidden_dropout_prob=0.1 "
    "attention_probs_dropout_prob=0.1";

static void refuse_other_models(const kerf_settings *s, const kerf_family *family) {
  if (!family->has_rotary_positions)
    kerf_setting_choice(s, "position_embedding_type", KERF_NAMES("absolute"));
  if (!family->is_decoder) {
    kerf_setting_refuse(s, "is_decoder", "causal attention in this family");
    kerf_setting_refuse(s, "is_causal", "causal attention in this family");
  }
  kerf_setting_refuse(s, "add_cross_attention", "cross-attention");
  kerf_setting_refuse(s, "pruned_heads", "pruned attention heads");
  kerf_setting_refuse(s, "per_layer_config", "settings that differ from layer to layer");
  kerf_setting_refuse(s, "quantization_config", "quantized checkpoints");
  kerf_setting_refuse(s, "transformers_weights", "weights under another file name");
  kerf_setting_refuse(s, "configuration_files", "a config for each version of Transformers");
}

static const kerf_family *read_family(kerf_arena *arena, const kerf_settings *s) {
  // The oldest BERT checkpoints have no model_type, but any other JSON file has none either.
  if (!kerf_setting_of(s, "model_type") && !kerf_setting_of(s, "hidden_size"))
    KERF_BAD_SETTING(s, KERF_INVALID, "is not a model's config: it has no model_type");
  kerf_texts types = {0};
  for (const kerf_family *const *family = kerf_families; *family; family++)
    KERF_PUSH(arena, types, (*family)->model_type);
  KERF_PUSH(arena, types, NULL);
  return kerf_families[kerf_setting_choice(s, "model_type", types.at)];
}

// Transformers goes by model_type, so only the end of the name counts.
const kerf_architecture *kerf_architecture_named(const char *name) {
  for (size_t i = 0; name && i < KERF_COUNT(architectures); i++)
    if (kerf_ends_with(name, architectures[i].name)) return &architectures[i];
  return &architectures[0];
}

static const kerf_architecture *read_architecture(const kerf_settings *s) {
  const kerf_setting *list = kerf_setting_of(s, "architectures");
  const kerf_setting *first = kerf_setting_of(s, "architectures.0");
  if ((list && list->type != JSON_ARRAY) || (first && !first->text))
    KERF_BAD_SETTING(s, KERF_INVALID, "architectures must be a list of names");
  return kerf_architecture_named(first ? first->text : NULL);
}

static void read_sizes(const kerf_settings *s, kerf_encoder_config *out) {
  out->vocabulary = kerf_setting_size(s, "vocab_size", 0);
  out->positions = kerf_setting_size(s, "max_position_embeddings", 0);
  out->hidden = kerf_setting_size(s, "hidden_size", 0);
  out->layers = kerf_setting_size(s, "num_hidden_layers", 0);
  if (out->layers > MAX_LAYERS)
    KERF_BAD_SETTING(s, KERF_INVALID, "num_hidden_layers must be an integer from 1 to %d",
                     MAX_LAYERS);
  if (kerf_setting_is_on(s, "type_vocab_size"))
    out->token_types = kerf_setting_size(s, "type_vocab_size", 0);
  out->labels = kerf_setting_size(s, "num_labels", 2);
  const kerf_setting *names = kerf_setting_of(s, "id2label");
  if (names && names->type == JSON_OBJECT && names->is_set) out->labels = (int64_t)names->number;
  if (out->architecture->labels) out->labels = out->architecture->labels;
}

static void read_padding(const kerf_settings *s, kerf_encoder_config *out) {
  const kerf_setting *given = kerf_setting_of(s, "pad_token_id");
  double id =
      given && given->type == JSON_REAL ? given->number : out->family->positions_skip_padding;
  bool is_in_vocabulary = id >= 0 && id < (double)out->vocabulary;
  out->pad_id = is_in_vocabulary ? (int32_t)id : 0;
  if (out->family->positions_skip_padding && !(is_in_vocabulary && kerf_longest_sequence(out) > 0))
    KERF_BAD_SETTING(s, KERF_INVALID,
                     "pad_token_id must be below vocab_size, and leave room for a token in "
                     "max_position_embeddings");
}

typedef struct copier {
  kerf_arena *arena;
  kerf_settings *to;
} copier;

static kerf_status copy_settings(void *context, json_t *root) {
  const copier *c = context;
  if (!root) return NULL;  // An exported graph needs no config.
  if (!json_is_object(root))
    return KERF_ERROR_AT(c->to->loc, KERF_INVALID, "does not hold a JSON object");
  kerf_settings_add(c->to, c->arena, root);
  return NULL;
}

static const kerf_text_file *start_config(kerf_arena *arena, const char *folder,
                                          kerf_encoder_config *out) {
  kerf_text_file *file = KERF_NEW(arena, kerf_text_file, 1);
  file->path = kerf_path_join(arena, folder, "config.json");
  *out = (kerf_encoder_config){{.loc.file = file, .status = KERF_NEW(arena, kerf_status, 1)}};
  return file;
}

kerf_status kerf_read_any_config(kerf_arena *arena, const char *folder, kerf_encoder_config *out) {
  kerf_settings *s = &out->settings;
  KERF_TRY(kerf_json_read_settings(start_config(arena, folder, out)->path, copy_settings,
                                   &(copier){arena, s}));
  kerf_settings_add_defaults(s, arena,
                             "max_position_embeddings=$n_positions vocab_size=1073741824");
  out->family = kerf_families[0];
  for (const kerf_family *const *family = kerf_families; *family; family++)
    if (strcmp((*family)->model_type, kerf_setting_text(s, "model_type", "")) == 0)
      out->family = *family;
  kerf_settings_add_defaults(s, arena, bert_defaults);
  out->architecture = read_architecture(s);
  read_sizes(s, out);
  read_padding(s, out);
  return *s->status;
}

kerf_status kerf_read_encoder_config(kerf_arena *arena, const char *folder,
                                     kerf_encoder_config *out) {
  const kerf_text_file *file = start_config(arena, folder, out);
  if (!kerf_path_exists(file->path))
    return KERF_ERROR_IN(
        folder, KERF_INVALID,
        "is a folder without config.json; a model is a checkpoint folder, an ONNX file or an "
        "MLIR text file (see docs/models.md)");
  kerf_settings *s = &out->settings;
  KERF_TRY(kerf_json_read_settings(file->path, copy_settings, &(copier){arena, s}));
  out->family = read_family(arena, s);
  KERF_TRY(*s->status);
  kerf_settings_add_defaults(s, arena, out->family->defaults);
  kerf_settings_add_defaults(s, arena, bert_defaults);
  refuse_other_models(s, out->family);
  out->architecture = read_architecture(s);
  read_sizes(s, out);
  read_padding(s, out);
  const char *dtype = kerf_setting_text(s, "dtype", "float32");
  out->dtype = !strcmp(dtype, "float16")    ? KERF_F16
               : !strcmp(dtype, "bfloat16") ? KERF_BF16
                                            : KERF_F32;
  return *s->status;
}

int64_t kerf_longest_sequence(const kerf_encoder_config *config) {
  return config->positions - (config->family->positions_skip_padding ? config->pad_id + 1 : 0);
}
