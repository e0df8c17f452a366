// Opening a model.
#ifndef KERF_FORMATS_IMPORT_H
#define KERF_FORMATS_IMPORT_H

#include "graph/model.h"

// Reads the MLIR text of `source`. If that is NULL, opens the path: an MLIR text file, a checkpoint
// folder or an hf: name. The caller frees the model with kerf_model_free.
KERF_MUST_USE kerf_status kerf_import_source(const kerf_text_file *source, kerf_model **out);
KERF_MUST_USE static inline kerf_status kerf_import(const char *path, kerf_model **out) {
  return kerf_import_source(&(kerf_text_file){path}, out);
}

#endif
