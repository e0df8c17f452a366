// A folder that holds an exported graph: an ONNX file, or MLIR text beside its weights.
#ifndef KERF_FORMATS_GRAPH_FOLDER_H
#define KERF_FORMATS_GRAPH_FOLDER_H

#include "graph/model.h"

// The graph's path. NULL if the folder has none, or is a checkpoint with its own weights.
const char *kerf_graph_in_folder(kerf_arena *arena, const char *folder);
// Fills in the empty `model`. The arguments of MLIR text that a safetensors file beside it names
// become variables. Both run under the caller's guard.
KERF_MUST_USE kerf_status kerf_read_with_weights(kerf_model *model, const char *path);

#endif
