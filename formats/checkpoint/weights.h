// A folder's weights, by the names that Transformers gives them today.
#ifndef KERF_FORMATS_CHECKPOINT_WEIGHTS_H
#define KERF_FORMATS_CHECKPOINT_WEIGHTS_H

#include "base/map.h"
#include "formats/tensor_file.h"
#include "graph/model.h"

typedef struct kerf_weights {
  const char *path;  // NULL if the folder has no weights.
  kerf_tensor_file *file;
  kerf_map tensors;    // By their usual names.
  const char **names;  // The same names, for suggestions.
  int name_count;
  struct kerf_weights *next;  // Of the model's.
} kerf_weights;

// The model owns them, and closes them. Their usual names lack any of `prefixes`, which ends with
// NULL.
KERF_MUST_USE kerf_status kerf_weights_open(kerf_model *model, const char *folder,
                                            const char *const *prefixes, kerf_weights **out);
// The same for one file. With a NULL `path` there are no weights.
KERF_MUST_USE kerf_status kerf_weights_open_file(kerf_model *model, const char *path,
                                                 const char *const *prefixes, kerf_weights **out);
// Adds the tensor, or replaces the one of that name.
void kerf_weights_put(kerf_weights *self, kerf_arena *arena, const char *name,
                      const kerf_variable *tensor);
const kerf_variable *kerf_weights_find(const kerf_weights *self, const char *name);
// Gives `variable`, which has its shape, the element type and source of the tensor `name`.
// `needed_by` is what config.json describes.
KERF_MUST_USE kerf_status kerf_weights_bind(const kerf_weights *self, kerf_arena *arena,
                                            const char *name, const char *needed_by,
                                            kerf_variable *variable);

#endif
