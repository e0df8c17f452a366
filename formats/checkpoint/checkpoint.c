// Opens a checkpoint's files, and gives the model its functions.
#include "formats/checkpoint/checkpoint.h"

#include <string.h>

#include "base/text.h"
#include "formats/checkpoint/encoder.h"
#include "formats/checkpoint/exported.h"
#include "formats/checkpoint/lora.h"
#include "formats/file.h"

// A Dense module's tensors join the encoder's, under the name of its folder.
static kerf_status add_module_weights(kerf_model *model, kerf_weights *all, const char *top,
                                      const char *module) {
  kerf_arena *arena = &model->arena;
  const char *folder = kerf_path_join(arena, top, module);
  kerf_weights *own;
  KERF_TRY(kerf_weights_open(model, folder, KERF_NAMES(""), &own));
  if (all->path && !own->path)
    return KERF_ERROR_IN(folder, KERF_INVALID,
                         "lacks model.safetensors; load the model in sentence-transformers, and "
                         "save it with save_pretrained");
  for (int i = 0; i < own->name_count; i++)
    kerf_weights_put(all, arena, kerf_arena_printf(arena, "%s.%s", module, own->names[i]),
                     kerf_weights_find(own, own->names[i]));
  return NULL;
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

static kerf_status read_sentence(kerf_model *model, const kerf_checkpoint_folders *folders,
                                 kerf_encoder *encoder) {
  kerf_sentence_config *sentence = &encoder->sentence;
  KERF_TRY(kerf_read_sentence_config(&model->arena, folders, &encoder->config, KERF_FOR_VECTORS,
                                     sentence));
  bool skips_prompt = false;
  for (int i = 0; i < sentence->steps.count; i++) {
    const kerf_sentence_step *step = &sentence->steps.at[i];
    if (step->module == KERF_MODULE_DENSE)
      KERF_TRY(add_module_weights(model, encoder->weights, folders->top, step->name));
    skips_prompt |= step->module == KERF_MODULE_POOLING && !step->pools_prompt;
  }
  return skips_prompt && *sentence->prompt ? count_prompt_tokens(&model->arena, encoder) : NULL;
}

kerf_status kerf_read_checkpoint_to_tune(kerf_model *model, const char *folder,
                                         kerf_tuning *tuning) {
  kerf_encoder *encoder = KERF_NEW(&model->arena, kerf_encoder, 1);
  kerf_checkpoint_folders folders;
  KERF_TRY(kerf_find_checkpoint_folders(&model->arena, folder, &folders));
  if (folders.graph && tuning)
    return KERF_ERROR_IN(folder, KERF_UNSUPPORTED,
                         "holds an exported graph; fine-tuning needs a checkpoint's safetensors");
  if (folders.graph) {
    KERF_TRY(kerf_open_exported(model, &folders, &encoder->config));
    KERF_TRY(kerf_weights_open_file(model, NULL, NULL, &encoder->weights));
    encoder->weights->path = folders.graph;
    return kerf_encoder_declare(model, encoder, read_sentence(model, &folders, encoder));
  }
  KERF_TRY(kerf_read_encoder_config(&model->arena, folders.base, &encoder->config));
  if (tuning) {
    encoder->tuning = tuning;
    encoder->config.architecture = kerf_architecture_named(tuning->architecture);
    encoder->config.labels = tuning->labels;
    tuning->config = &encoder->config;
    tuning->sentence = &encoder->sentence;
  }
  const char *const *prefixes = encoder->config.family->weight_prefixes;
  KERF_TRY(kerf_weights_open(model, folders.base, prefixes, &encoder->weights));
  if (tuning && !encoder->weights->path)
    return KERF_ERROR_IN(folder, KERF_INVALID, "has no weights to fine-tune");
  if (folders.has_adapter)
    KERF_TRY(kerf_merge_adapter(model, folders.encoder, prefixes, encoder->weights));
  return kerf_encoder_declare(model, encoder, read_sentence(model, &folders, encoder));
}

kerf_status kerf_read_checkpoint(kerf_model *model, const char *folder) {
  return kerf_read_checkpoint_to_tune(model, folder, NULL);
}
