#include "formats/import.h"

#include <errno.h>
#include <string.h>

#include "formats/checkpoint/checkpoint.h"
#include "formats/graph_folder.h"
#include "formats/hub/hub.h"
#include "formats/mlir/mlir.h"
#include "formats/onnx/onnx.h"
#include "formats/recognize.h"

static const char tensors_advice[] =
    "holds tensors, not a model; name the checkpoint's folder, or name an MLIR text file and pass "
    "this one with --weights or --input";

// Returns why the file is not MLIR text, or NULL.
static const char *advice_for(const char *path, kerf_recognition found) {
  switch (found.kind) {
    case KERF_FILE_TEXT:
      return kerf_path_ends_with(path, ".json")
                 ? "is JSON, not a model; for a checkpoint, name the folder that holds config.json"
                 : NULL;
    case KERF_FILE_SAFETENSORS:
    case KERF_FILE_NPY: return tensors_advice;
    case KERF_FILE_ZIP:
      return kerf_path_ends_with(path, ".npz")
                 ? tensors_advice
                 : "is a zip archive, as PyTorch and Keras save; export the model as MLIR text "
                   "(see docs/models.md)";
    case KERF_FILE_FOREIGN: return found.advice;
    default:
      return "is a binary file, or text in UTF-16; a model is an MLIR text file in UTF-8, an ONNX "
             "file or a "
             "checkpoint folder";
  }
}

static kerf_status import_folder(kerf_model *model, const char *folder) {
  const char *graph = kerf_graph_in_folder(&model->arena, folder);
  return graph ? kerf_read_with_weights(model, graph) : kerf_read_checkpoint(model, folder);
}

static kerf_status import_path(kerf_model *model, const char *path, kerf_file *file) {
  path = kerf_arena_printf(&model->arena, "%s", path);
  if (!model->path) model->path = path;
  if (kerf_path_is_folder(path)) return import_folder(model, path);
  if (kerf_is_hub_name(path)) {
    kerf_snapshot snapshot;
    KERF_TRY(kerf_hub_download(&model->arena, path, &(kerf_hub_options){0}, &snapshot));
    return import_folder(model, snapshot.folder);
  }
  const char *hint = kerf_hub_hint(&model->arena, path);
  if (*hint) return KERF_ERROR_IN(path, KERF_INVALID, "cannot open: %s%s", strerror(ENOENT), hint);
  KERF_TRY(kerf_file_open(path, file));
  kerf_recognition found;
  KERF_TRY(kerf_recognize(file, &found));
  if (found.kind == KERF_FILE_ONNX) return kerf_read_onnx(model, path);
  const char *advice = advice_for(path, found);
  if (advice) return KERF_ERROR_IN(path, KERF_INVALID, "%s", advice);
  const kerf_text_file *text;
  KERF_TRY(kerf_file_read_text(file, &model->arena, &text));
  return kerf_read_mlir(model, text);
}

static kerf_status import_text(kerf_model *model, const kerf_text_file *given) {
  model->path = kerf_arena_printf(&model->arena, "%s", given->path);
  kerf_text_file text = {model->path, kerf_arena_string(&model->arena, given->text, given->size),
                         given->size};
  return kerf_read_mlir(model, kerf_arena_copy(&model->arena, &text, sizeof text));
}

static kerf_status import_guarded(kerf_model *model, const kerf_text_file *source,
                                  kerf_file *file) {
  KERF_RETURN_GUARDED(
      scratch, source->text ? import_text(model, source) : import_path(model, source->path, file));
}

static kerf_status import_into(kerf_model *model, const kerf_text_file *source) {
  kerf_file file = {.descriptor = -1};
  kerf_status status = import_guarded(model, source, &file);
  kerf_file_close(&file);
  return status;
}

kerf_status kerf_import_into(kerf_model *model, const char *path) {
  return import_into(model, &(kerf_text_file){path});
}

static kerf_status import_for_texts(kerf_model *model, const kerf_text_file *source) {
  KERF_RETURN_GUARDED(scratch, kerf_read_checkpoint(model, model->path = kerf_arena_printf(
                                                               &model->arena, "%s", source->path)));
}

static kerf_status import_new(kerf_status (*import)(kerf_model *, const kerf_text_file *),
                              const kerf_text_file *source, kerf_model **out) {
  *out = NULL;
  kerf_model *model = kerf_model_new();
  if (!model) return kerf_out_of_memory();
  kerf_status status = import(model, source);
  if (status)
    kerf_model_free(model);
  else
    *out = model;
  return status;
}

kerf_status kerf_import_source(const kerf_text_file *source, kerf_model **out) {
  return import_new(import_into, source, out);
}

kerf_status kerf_import_for_texts(const char *path, kerf_model **out) {
  return import_new(import_for_texts, &(kerf_text_file){path}, out);
}
