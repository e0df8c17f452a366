// The parts of an ONNX file that kerf uses, as they are stated there.
#ifndef KERF_FORMATS_ONNX_PROTO_H
#define KERF_FORMATS_ONNX_PROTO_H

#include "base/map.h"
#include "formats/tensors/stored.h"

enum { ONNX_NEWEST_OPSET = 29, ONNX_LONGEST_TEXT = 1 << 16 };

typedef KERF_ARRAY(int64_t) onnx_integers;
typedef KERF_ARRAY(double) onnx_reals;

typedef struct onnx_tensor {
  kerf_stored stored;  // Its extent has no file if the elements are listed, or not yet found.
  int64_t element_type;
  onnx_integers listed;  // Integers, or the bits of floats.
  kerf_texts external;   // Keys and values, in turn.
  kerf_variable value;   // Filled in once the file is read.
  int variable;          // Its index among the model's, or -1 if it becomes a constant.
} onnx_tensor;

typedef struct onnx_graph onnx_graph;

typedef struct onnx_attr {
  const char *name, *reference;  // The second is to an attribute of the function around it.
  onnx_integers integers;        // A single value is a list of one.
  onnx_reals reals;
  kerf_texts texts;
  const onnx_tensor *tensor;
  const onnx_graph *graph;
} onnx_attr;
typedef KERF_ARRAY(onnx_attr) onnx_attrs;

typedef struct onnx_node {
  const char *name, *op, *domain, *overload;
  const char *modules;         // PyTorch's list of those that the node is in, or NULL.
  kerf_texts inputs, outputs;  // One that is left out is "".
  onnx_attrs attrs;
} onnx_node;

typedef struct onnx_port {
  const char *name;
  int64_t element_type;  // 0 if it is not a tensor.
  kerf_shape shape;      // May hold KERF_DYNAMIC.
} onnx_port;

// Or a function, whose ports have only names.
struct onnx_graph {
  KERF_ARRAY(onnx_node) nodes;
  KERF_ARRAY(onnx_port) inputs, outputs;
  KERF_ARRAY(onnx_tensor *) initializers;
  const char *name, *domain, *overload;  // These and the rest are of a function.
  onnx_attrs defaults;
  int64_t opset;  // Of the default domain; 0 if it names none.
};

typedef struct onnx_file {
  kerf_text_file place;
  kerf_file file;
  kerf_map data_files;  // By their names in the file.
  KERF_ARRAY(kerf_file *) opened;
  int64_t opset;
  const onnx_graph *graph;
  kerf_map functions;                 // By kerf_onnx_function_key.
  KERF_ARRAY(onnx_tensor *) tensors;  // All of them, wherever they are.
} onnx_file;

// All of this runs under the caller's guard. The first needs `file` open.
KERF_MUST_USE kerf_status kerf_onnx_parse(kerf_arena *arena, onnx_file *onnx);
const char *kerf_onnx_function_key(kerf_arena *arena, const char *domain, const char *name,
                                   const char *overload);

// tensors.c. The first fills in the tensor's `value`, and opens its external data.
KERF_MUST_USE kerf_status kerf_onnx_locate(kerf_arena *arena, onnx_file *onnx, onnx_tensor *tensor);
// Returns NULL, or else the name of an element type that kerf lacks.
const char *kerf_onnx_dtype(int64_t element_type, kerf_dtype *out);

#endif
