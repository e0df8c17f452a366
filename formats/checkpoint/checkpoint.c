// Declares an encoder's variables, and finds each in the checkpoint's files.
#include "formats/checkpoint/checkpoint.h"

#include <string.h>

#include "formats/checkpoint/encoder.h"
#include "formats/checkpoint/lora.h"
#include "formats/checkpoint/positions.h"
#include "formats/checkpoint/weights.h"
#include "formats/file.h"

typedef enum module_kind { MATRIX, DENSE, NORM } module_kind;  // A matrix has no bias.

typedef struct module_spec {
  module_kind kind;
  kerf_encoder_size rows, columns;  // Of its weight. A bias has an element for each row.
  const char *name;                 // Unless the family gives it.
} module_spec;

static const module_spec embedding_specs[KERF_EMBEDDING_PARTS] = {
    [KERF_WORD_TABLE] = {MATRIX, KERF_SIZE_VOCABULARY, KERF_SIZE_HIDDEN,
                         "embeddings.word_embeddings"},
    [KERF_POSITION_TABLE] = {MATRIX, KERF_SIZE_POSITIONS, KERF_SIZE_HIDDEN,
                             "embeddings.position_embeddings"},
    [KERF_TOKEN_TYPE_TABLE] = {MATRIX, KERF_SIZE_TOKEN_TYPES, KERF_SIZE_HIDDEN,
                               "embeddings.token_type_embeddings"},
    [KERF_EMBEDDING_NORM] = {NORM, KERF_SIZE_HIDDEN, .name = "embeddings.LayerNorm"},
};

static const module_spec block_specs[KERF_BLOCK_PARTS] = {
    [KERF_QUERY] = {DENSE, KERF_SIZE_HIDDEN, KERF_SIZE_HIDDEN},
    [KERF_KEY] = {DENSE, KERF_SIZE_HIDDEN, KERF_SIZE_HIDDEN},
    [KERF_VALUE] = {DENSE, KERF_SIZE_HIDDEN, KERF_SIZE_HIDDEN},
    [KERF_ATTENTION_OUTPUT] = {DENSE, KERF_SIZE_HIDDEN, KERF_SIZE_HIDDEN},
    [KERF_ATTENTION_NORM] = {NORM, KERF_SIZE_HIDDEN},
    [KERF_EXPAND] = {DENSE, KERF_SIZE_INNER, KERF_SIZE_HIDDEN},
    [KERF_CONTRACT] = {DENSE, KERF_SIZE_HIDDEN, KERF_SIZE_INNER},
    [KERF_OUTPUT_NORM] = {NORM, KERF_SIZE_HIDDEN},
};

typedef struct importer {
  kerf_model *model;
  kerf_encoder *encoder;
  kerf_weights *weights;
  kerf_checkpoint_folders folders;
  const char *described;  // What the weights' config.json describes.
  size_t own_prefix;      // The length of what variables' names have before their tensors'.
} importer;

static kerf_status declare_variable(const importer *self, const char *module, const char *role,
                                    kerf_shape shape, int *index) {
  kerf_model *model = self->model;
  const kerf_encoder_config *config = &self->encoder->config;
  kerf_variable variable = {.name = kerf_arena_printf(&model->arena, "%s.%s", module, role),
                            .type = {config->dtype, shape},
                            .loc = config->loc};
  KERF_TRY_IN(kerf_shape_verify(&shape, config->loc), "declaring '%s'", variable.name);
  if (self->weights->path)
    KERF_TRY(kerf_weights_bind(self->weights, &model->arena, variable.name + self->own_prefix,
                               self->described, &variable));
  *index = model->variables.count;
  KERF_PUSH(&model->arena, model->variables, variable);
  return NULL;
}

static kerf_status declare_module(const importer *self, const char *name, module_kind kind,
                                  int64_t rows, int64_t columns, kerf_encoder_module *module) {
  *module = (kerf_encoder_module){name, .bias = -1};
  kerf_shape column = KERF_SHAPE(rows), matrix = KERF_SHAPE(rows, columns);
  KERF_TRY(declare_variable(self, name, "weight", kind == NORM ? column : matrix, &module->weight));
  return kind == MATRIX ? NULL : declare_variable(self, name, "bias", column, &module->bias);
}

static kerf_status declare_by_spec(const importer *self, const char *name, const module_spec *spec,
                                   kerf_encoder_module *module) {
  const int64_t *sizes = self->encoder->config.sizes;
  if (!sizes[spec->rows]) return NULL;
  return declare_module(self, name, spec->kind, sizes[spec->rows], sizes[spec->columns], module);
}

static kerf_status declare_layers(const importer *self) {
  kerf_arena *arena = &self->model->arena;
  kerf_encoder *encoder = self->encoder;
  const kerf_family *family = encoder->config.family;
  for (int part = 0; part < KERF_EMBEDDING_PARTS; part++)
    KERF_TRY(declare_by_spec(self, embedding_specs[part].name, &embedding_specs[part],
                             &encoder->embeddings[part]));
  if (family->distance_table)
    KERF_TRY(declare_module(self, family->distance_table, MATRIX, KERF_DISTANCE_BUCKETS,
                            encoder->config.sizes[KERF_SIZE_HEADS], &encoder->distances));
  int count = (int)encoder->config.sizes[KERF_SIZE_LAYERS] * KERF_BLOCK_PARTS;
  encoder->blocks = KERF_NEW(arena, kerf_encoder_module, count);
  for (int i = 0; i < count; i++) {
    int layer = i / KERF_BLOCK_PARTS, part = i % KERF_BLOCK_PARTS;
    const char *name =
        kerf_arena_printf(arena, "%s%d.%s", family->layers, layer, family->block_names[part]);
    KERF_TRY(declare_by_spec(self, name, &block_specs[part], &encoder->blocks[i]));
  }
  return NULL;
}

static kerf_status declare_head(const importer *self) {
  kerf_encoder *encoder = self->encoder;
  const kerf_architecture *architecture = encoder->config.architecture;
  const kerf_classifier *classifier = encoder->config.family->classifier;
  int64_t hidden = encoder->config.sizes[KERF_SIZE_HIDDEN];
  const char *output = architecture->head_module;
  if (architecture->head == KERF_HEAD_POOLER &&
      kerf_weights_find(self->weights, "pooler.dense.weight"))
    KERF_TRY(declare_module(self, "pooler.dense", DENSE, hidden, hidden, &encoder->pooler));
  if (architecture->head == KERF_HEAD_SEQUENCE) {
    KERF_TRY(declare_module(self, classifier->hidden, DENSE, hidden, hidden, &encoder->pooler));
    if (!output) output = classifier->output;
  }
  if (!output) return NULL;
  return declare_module(self, output, DENSE, encoder->config.sizes[KERF_SIZE_LABELS], hidden,
                        &encoder->head);
}

static kerf_status declare_dense_step(importer self, const kerf_sentence_step *step,
                                      kerf_encoder_module *module) {
  kerf_arena *arena = &self.model->arena;
  const char *folder = kerf_path_join(arena, self.folders.top, step->name);
  bool has_weights = self.weights->path;
  KERF_TRY(kerf_weights_open(self.model, folder, "", &self.weights));
  if (has_weights && !self.weights->path)
    return KERF_ERROR_IN(folder, KERF_INVALID,
                         "lacks model.safetensors; load the model in sentence-transformers, and "
                         "save it with save_pretrained");
  self.described = "Dense module";
  self.own_prefix = strlen(step->name) + 1;
  return declare_module(&self, kerf_arena_printf(arena, "%s.linear", step->name),
                        step->has_bias ? DENSE : MATRIX, step->width,
                        self.encoder->sentence.steps.at[step->input].width, module);
}

// As sentence-transformers counts them: without the separator at the end.
static kerf_status count_prompt_tokens(kerf_arena *arena, kerf_encoder *encoder) {
  const kerf_tokenizer *tokenizer;
  KERF_TRY(kerf_tokenizer_load(arena, encoder->sentence.tokenizer, &tokenizer));
  const char *prompt = encoder->sentence.prompt;
  kerf_encode_request request = {{prompt, strlen(prompt)},
                                 .max_tokens = kerf_tokenizer_max_tokens(tokenizer)};
  kerf_encoding encoding;
  KERF_TRY(kerf_tokenizer_encode(tokenizer, arena, &request, &encoding));
  encoder->prompt_tokens =
      encoding.count - (encoding.count && encoding.tokens[encoding.count - 1].text < 0);
  return NULL;
}

static kerf_status declare_sentence(const importer *self) {
  kerf_arena *arena = &self->model->arena;
  kerf_encoder *encoder = self->encoder;
  kerf_sentence_config *sentence = &encoder->sentence;
  KERF_TRY(kerf_read_sentence_config(arena, &self->folders, &encoder->config, KERF_FOR_VECTORS,
                                     sentence));
  encoder->steps = KERF_NEW(arena, kerf_encoder_module, sentence->steps.count);
  int64_t hidden = encoder->config.sizes[KERF_SIZE_HIDDEN];
  if (!sentence->steps.at[0].is_per_token) {
    encoder->steps[0] = encoder->pooler;
    if (!encoder->pooler.name || strcmp(encoder->pooler.name, "pooler.dense") != 0)
      KERF_TRY_IN(declare_module(self, "pooler.dense", DENSE, hidden, hidden, &encoder->steps[0]),
                  "building the pooler_output that modality_config asks for");
  }
  bool skips_prompt = false;
  for (int i = 0; i < sentence->steps.count; i++) {
    const kerf_sentence_step *step = &sentence->steps.at[i];
    if (step->module == KERF_MODULE_DENSE)
      KERF_TRY(declare_dense_step(*self, step, &encoder->steps[i]));
    skips_prompt |= step->module == KERF_MODULE_POOLING && !step->pools_prompt;
  }
  return skips_prompt && *sentence->prompt ? count_prompt_tokens(arena, encoder) : NULL;
}

kerf_status kerf_read_checkpoint(kerf_model *model, const char *folder) {
  kerf_arena *arena = &model->arena;
  kerf_encoder *encoder = KERF_NEW(arena, kerf_encoder, 1);
  const kerf_encoder_config *config = &encoder->config;
  importer self = {model, encoder};
  KERF_TRY(kerf_find_checkpoint_folders(arena, folder, &self.folders));
  KERF_TRY(kerf_read_encoder_config(arena, self.folders.base, &encoder->config));
  self.described =
      kerf_arena_printf(arena, "%s%s", config->family->class_prefix, config->architecture->name);
  const char *prefix = config->family->weight_prefix;
  KERF_TRY(kerf_weights_open(model, self.folders.base, prefix, &self.weights));
  if (self.folders.has_adapter)
    KERF_TRY(kerf_merge_adapter(model, self.folders.encoder, prefix, self.weights));
  KERF_TRY(declare_layers(&self));
  KERF_TRY(declare_head(&self));
  kerf_status problem = declare_sentence(&self);
  if (problem) {
    encoder->sentence_code = kerf_status_code(problem);
    encoder->sentence_error = kerf_arena_printf(arena, "%s", kerf_status_message(problem));
    kerf_status_free(problem);
  }
  kerf_encoder_declare_functions(model, encoder);
  model->build = kerf_encoder_build;
  return NULL;
}
