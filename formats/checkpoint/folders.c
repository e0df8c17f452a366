#include "formats/checkpoint/folders.h"

#include <string.h>

#include "formats/file.h"
#include "formats/graph_folder.h"
#include "formats/hub/hub.h"
#include "formats/json.h"

typedef struct finder {
  kerf_arena *arena;
  const char *path;  // Of the file being read.
  kerf_checkpoint_folders *out;
} finder;

static kerf_status read_first_module(void *context, json_t *root) {
  const finder *f = context;
  const char *name = kerf_json_get_text(json_array_get(root, 0), "path", "");
  if (*name) f->out->encoder = kerf_path_join(f->arena, f->out->top, name);
  return NULL;
}

static kerf_status read_base(void *context, json_t *adapter) {
  const finder *f = context;
  const char *name = kerf_json_get_text(adapter, "base_model_name_or_path", "");
  if (!*name) return KERF_ERROR_IN(f->path, KERF_INVALID, "has no base_model_name_or_path");
  const char *base = kerf_arena_printf(f->arena, "%s", name);
  if (!kerf_path_is_folder(name)) {
    kerf_snapshot snapshot;
    KERF_TRY_IN(kerf_hub_download(f->arena, kerf_arena_printf(f->arena, "hf:%s", name),
                                  &(kerf_hub_options){0}, &snapshot),
                "looking for the base_model_name_or_path of %s, which is no folder here", f->path);
    base = snapshot.folder;
  }
  f->out->base = base;
  return NULL;
}

bool kerf_has_tokenizer(kerf_arena *arena, const char *folder) {
  for (const char *const *name = KERF_NAMES("tokenizer.json", "vocab.txt", "vocab.json"); *name;
       name++)
    if (kerf_path_exists(kerf_path_join(arena, folder, *name))) return true;
  return false;
}

kerf_status kerf_find_checkpoint_folders(kerf_arena *arena, const char *top,
                                         kerf_checkpoint_folders *out) {
  const char *graph = kerf_path_is_folder(top) ? kerf_graph_in_folder(arena, top) : top;
  if (graph == top) {
    top = kerf_folder_of(arena, graph);
    if (!kerf_has_tokenizer(arena, top)) top = kerf_path_join(arena, top, "..");
    if (!kerf_has_tokenizer(arena, top))
      return KERF_ERROR_IN(graph, KERF_INVALID,
                           "is not a checkpoint folder, which text needs for its tokenizer, and "
                           "has no tokenizer.json beside it");
  }
  *out = (kerf_checkpoint_folders){top, top, .graph = graph};
  finder f = {arena, kerf_path_join(arena, top, "modules.json"), out};
  KERF_TRY(kerf_json_read_settings(f.path, read_first_module, &f));
  out->base = out->encoder;
  f.path = kerf_path_join(arena, out->encoder, "adapter_config.json");
  out->has_adapter = kerf_path_exists(f.path);
  if (!out->has_adapter || kerf_path_exists(kerf_path_join(arena, out->encoder, "config.json")))
    return NULL;
  return kerf_json_read_settings(f.path, read_base, &f);
}
