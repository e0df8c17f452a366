// Reading an ONNX file as a model. Its weights stay in the file, or in its external data.
#ifndef KERF_FORMATS_ONNX_ONNX_H
#define KERF_FORMATS_ONNX_ONNX_H

#include "graph/model.h"

// Fills in the empty `model`, under the caller's guard. `path` must last as long as the model.
KERF_MUST_USE kerf_status kerf_read_onnx(kerf_model *model, const char *path);

#endif
