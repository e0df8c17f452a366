#include "formats/graph_folder.h"

#include <string.h>

#include "base/map.h"
#include "formats/file.h"
#include "formats/import.h"
#include "formats/tensor_file.h"

static bool has(kerf_arena *arena, const char *folder, const char *name) {
  return kerf_path_exists(kerf_path_join(arena, folder, name));
}

const char *kerf_graph_in_folder(kerf_arena *arena, const char *folder) {
  if (has(arena, folder, "config.json") && (has(arena, folder, "model.safetensors") ||
                                            has(arena, folder, "model.safetensors.index.json")))
    return NULL;
  for (const char *const *name = KERF_NAMES("model.onnx", "onnx/model.onnx", "model.mlir"); *name;
       name++)
    if (has(arena, folder, *name)) return kerf_path_join(arena, folder, *name);
  kerf_texts names = {0};
  const char *only = NULL;
  kerf_status_free(kerf_list_folder(arena, folder, &names));
  for (int i = 0; i < names.count; i++) {
    if (!kerf_path_ends_with(names.at[i], ".onnx") && !kerf_path_ends_with(names.at[i], ".mlir"))
      continue;
    if (only) return NULL;
    only = kerf_path_join(arena, folder, names.at[i]);
  }
  return only;
}

// A function of the inner model, and for each of its arguments a variable's index, or -1.
typedef struct filled_function {
  const kerf_function *inner;
  int *variables;
} filled_function;

static kerf_status build(const kerf_model *model, kerf_builder *b, const kerf_call *call) {
  const filled_function *f = call->function->body;
  kerf_value **args = KERF_NEW(b->graph->arena, kerf_value *, f->inner->arg_count);
  for (int i = 0, given = 0; i < f->inner->arg_count; i++)
    args[i] = f->variables[i] < 0 ? call->args[given++] : call->variables[f->variables[i]];
  return model->inner->build(model->inner, b,
                             &(kerf_call){f->inner, args, call->variables, call->results});
}

// By its place, by its name, or by the last parts of that.
static const kerf_variable *find_weight(kerf_arena *arena, const kerf_map *tensors,
                                        const kerf_port *port, int index) {
  const char *place = kerf_arena_printf(arena, "arg%d", index);
  const kerf_variable *found = kerf_map_get(tensors, place, strlen(place));
  for (const char *name = port->name; name && !found; name = strchr(name, '.')) {
    name += *name == '.';
    found = kerf_map_get(tensors, name, strlen(name));
  }
  return found;
}

static kerf_status add_function(kerf_model *model, const kerf_function *inner,
                                const kerf_map *tensors) {
  kerf_arena *arena = &model->arena;
  filled_function filled = {inner, KERF_NEW(arena, int, inner->arg_count)};
  KERF_ARRAY(kerf_port) left = {0};
  for (int i = 0; i < inner->arg_count; i++) {
    const kerf_port *port = &inner->args[i];
    const kerf_variable *weight = find_weight(arena, tensors, port, i);
    filled.variables[i] = weight ? model->variables.count : -1;
    if (!weight) KERF_PUSH(arena, left, *port);
    if (!weight) continue;
    if (weight->type.dtype != port->type.dtype ||
        !kerf_shape_admits(&port->type.shape, &weight->type.shape))
      return KERF_ERROR_AT(weight->loc, KERF_INVALID,
                           "the weight '%s' is %s, but the model takes %s", weight->name,
                           KERF_TYPE_TEXT(&weight->type), KERF_TYPE_TEXT(&port->type));
    KERF_PUSH(arena, model->variables, *weight);
  }
  kerf_function function = *inner;
  function.args = left.at, function.arg_count = left.count;
  function.body = kerf_arena_copy(arena, &filled, sizeof filled);
  KERF_PUSH(arena, model->functions, function);
  return NULL;
}

static void close_weights(kerf_model *model) { kerf_tensor_file_close(model->importer); }

kerf_status kerf_read_with_weights(kerf_model *model, const char *path) {
  kerf_arena *arena = &model->arena;
  const char *weights = NULL;
  if (kerf_path_ends_with(path, ".mlir"))
    KERF_TRY(kerf_tensor_file_in_folder(arena, kerf_folder_of(arena, path), &weights));
  if (!weights) return kerf_import_into(model, path);
  KERF_TRY(kerf_import(path, &model->inner));
  kerf_tensor_file *file;
  KERF_TRY(kerf_tensor_file_open(weights, &file));
  model->importer = file, model->close = close_weights, model->build = build,
  model->mesh = model->inner->mesh;
  kerf_map tensors = {0};
  for (int i = 0; i < file->count; i++)
    kerf_map_put(&tensors, arena, file->tensors[i].name, strlen(file->tensors[i].name),
                 (void *)&file->tensors[i]);
  for (int i = 0; i < model->inner->variables.count; i++)
    KERF_PUSH(arena, model->variables, model->inner->variables.at[i]);
  for (int i = 0; i < model->inner->unsupported.count; i++)
    KERF_PUSH(arena, model->unsupported, model->inner->unsupported.at[i]);
  const kerf_function *main = kerf_main_function(model->inner);
  return main ? add_function(model, main, &tensors)
              : KERF_ERROR_IN(path, KERF_INVALID, "has no function main");
}
