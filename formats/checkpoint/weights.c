#include "formats/checkpoint/weights.h"

#include <string.h>

#include "base/text.h"
#include "formats/recognize.h"

// The spellings that checkpoints converted from TensorFlow have.
static const struct {
  const char *old, *usual;
} old_suffixes[] = {{".gamma", ".weight"}, {".beta", ".bias"}};

static const char *usual_name(kerf_arena *arena, const char *name, const char *const *prefixes) {
  static const char adapter_prefix[] = "base_model.model.", wrapped[] = ".base_layer";  // PEFT's.
  if (kerf_starts_with(name, adapter_prefix)) name += strlen(adapter_prefix);
  while (*prefixes && !kerf_starts_with(name, *prefixes)) prefixes++;
  if (*prefixes) name += strlen(*prefixes);
  const char *part = strstr(name, wrapped);
  if (part)
    name = kerf_arena_printf(arena, "%.*s%s", (int)(part - name), name, part + strlen(wrapped));
  const char *dot = strrchr(name, '.');
  for (size_t i = 0; dot && i < KERF_COUNT(old_suffixes); i++)
    if (strcmp(dot, old_suffixes[i].old) == 0)
      return kerf_arena_printf(arena, "%.*s%s", (int)(dot - name), name, old_suffixes[i].usual);
  return name;
}

const kerf_variable *kerf_weights_find(const kerf_weights *self, const char *name) {
  return kerf_map_get(&self->tensors, name, strlen(name));
}

void kerf_weights_put(kerf_weights *self, kerf_arena *arena, const char *name,
                      const kerf_variable *tensor) {
  kerf_map_put(&self->tensors, arena, name, strlen(name), (void *)tensor);
}

static kerf_status index_tensors(kerf_weights *self, kerf_arena *arena,
                                 const char *const *prefixes) {
  const kerf_tensor_file *file = self->file;
  self->names = KERF_NEW(arena, const char *, file->count);
  for (int i = 0; i < file->count; i++) {
    const kerf_variable *tensor = &file->tensors[i];
    if (!tensor->name) continue;
    const char *name = usual_name(arena, tensor->name, prefixes);
    const kerf_variable *twin = kerf_weights_find(self, name);
    if (twin)
      return KERF_ERROR_AT(tensor->loc, KERF_INVALID, "'%s' and '%s' are both the weight '%s'",
                           twin->name, tensor->name, name);
    kerf_weights_put(self, arena, name, tensor);
    self->names[self->name_count++] = name;
  }
  return NULL;
}

// Weights that kerf cannot read must not pass for a folder that has none.
static kerf_status refuse_other_weights(kerf_arena *arena, const char *folder) {
  static const char resave[] =
      "holds the weights, and kerf reads safetensors; load the model in Transformers and save it "
      "with save_pretrained";
  static const struct {
    const char *name, *advice;
  } others[] = {{"pytorch_model.bin", kerf_pickle_advice},
                {"pytorch_model.bin.index.json", resave},
                {"tf_model.h5", resave},
                {"flax_model.msgpack", resave}};
  for (size_t i = 0; i < KERF_COUNT(others); i++) {
    const char *path = kerf_path_join(arena, folder, others[i].name);
    if (kerf_path_exists(path))
      return KERF_ERROR_IN(path, KERF_UNSUPPORTED, "%s", others[i].advice);
  }
  return NULL;
}

static void close_weights(kerf_model *model) {
  for (kerf_weights *weights = model->importer; weights; weights = weights->next)
    kerf_tensor_file_close(weights->file);
}

kerf_status kerf_weights_open_file(kerf_model *model, const char *path, const char *const *prefixes,
                                   kerf_weights **out) {
  kerf_weights *self = *out = KERF_NEW(&model->arena, kerf_weights, 1);
  self->path = path;
  if (!path) return NULL;
  KERF_TRY(kerf_tensor_file_open(self->path, &self->file));
  self->next = model->importer;
  model->importer = self;
  model->close = close_weights;
  return index_tensors(self, &model->arena, prefixes);
}

kerf_status kerf_weights_open(kerf_model *model, const char *folder, const char *const *prefixes,
                              kerf_weights **out) {
  const char *path;
  KERF_TRY(kerf_tensor_file_in_folder(&model->arena, folder, &path));
  if (path && kerf_ends_with(path, "/adapter_model.safetensors")) path = NULL;
  if (!path) KERF_TRY(refuse_other_weights(&model->arena, folder));
  return kerf_weights_open_file(model, path, prefixes, out);
}

kerf_status kerf_weights_bind(const kerf_weights *self, kerf_arena *arena, const char *name,
                              const char *needed_by, kerf_variable *variable) {
  const kerf_variable *tensor = kerf_weights_find(self, name);
  if (!tensor) {
    const char *nearest = kerf_nearest_names(arena, name, self->names, self->name_count);
    return KERF_ERROR_IN(self->path, KERF_INVALID,
                         "the weight '%s' is missing, and config.json describes a %s that needs "
                         "it%s%s",
                         name, needed_by, *nearest ? "; the nearest names are " : "", nearest);
  }
  if (tensor->type.dtype == KERF_U8) KERF_TRY(kerf_tensor_usable(tensor));
  if (!kerf_dtype_is_float(tensor->type.dtype))
    return KERF_ERROR_AT(tensor->loc, KERF_UNSUPPORTED, "the weight '%s' is %s, and must be floats",
                         tensor->name, KERF_TYPE_TEXT(&tensor->type));
  variable->type.dtype = tensor->type.dtype;
  if (!kerf_type_equal(&tensor->type, &variable->type))
    return KERF_ERROR_AT(
        tensor->loc, KERF_INVALID,
        "the weight '%s' has the wrong shape: it is %s, and config.json implies %s", tensor->name,
        KERF_TYPE_TEXT(&tensor->type), KERF_TYPE_TEXT(&variable->type));
  const char *own_name = variable->name;
  *variable = *tensor;
  variable->name = own_name;
  return NULL;
}
