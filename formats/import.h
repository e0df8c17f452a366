// Opening a model.
#ifndef KERF_FORMATS_IMPORT_H
#define KERF_FORMATS_IMPORT_H

#include "graph/model.h"

// Reads the MLIR text of `source`. If that is NULL, opens the path: an MLIR text file, an ONNX
// file, a folder or an hf: name. The caller frees the model with kerf_model_free.
KERF_MUST_USE kerf_status kerf_import_source(const kerf_text_file *source, kerf_model **out);
KERF_MUST_USE static inline kerf_status kerf_import(const char *path, kerf_model **out) {
  return kerf_import_source(&(kerf_text_file){path}, out);
}
KERF_MUST_USE kerf_status kerf_import_into(kerf_model *model, const char *path);  // An empty one.
// With the functions of text_model.h, even if it is an exported graph.
KERF_MUST_USE kerf_status kerf_import_for_texts(const char *path, kerf_model **out);

#endif
