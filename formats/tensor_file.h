// Files of named tensors: safetensors, npy and npz.
#ifndef KERF_FORMATS_TENSOR_FILE_H
#define KERF_FORMATS_TENSOR_FILE_H

#include "base/arena.h"
#include "graph/variable.h"

// An open file. Each tensor is a variable that reads its boxes on demand, with a few large reads,
// and whose `loc` names the file. An npy file has one tensor, with a NULL name.
typedef struct kerf_tensor_file {
  int count;
  const kerf_variable *tensors;
} kerf_tensor_file;

// Reads and checks the header alone; a file that is cut off is refused here. `path` may also be a
// `.safetensors.index.json`, or a folder that holds one or a safetensors file.
KERF_MUST_USE kerf_status kerf_tensor_file_open(const char *path, kerf_tensor_file **out);
void kerf_tensor_file_close(kerf_tensor_file *file);  // NULL is fine.

// Files that are closed together. `{0}` is none.
typedef KERF_ARRAY(kerf_tensor_file *) kerf_tensor_files;
// Opens a file and adds it to `files`, under the caller's guard.
KERF_MUST_USE kerf_status kerf_tensor_files_add(kerf_arena *arena, kerf_tensor_files *files,
                                                const char *path, const kerf_tensor_file **out);
void kerf_tensor_files_close(kerf_tensor_files *files);
// Reads all of one of a file's tensors into `arena`.
KERF_MUST_USE kerf_status kerf_tensor_read_whole(kerf_arena *arena, const kerf_variable *stored,
                                                 kerf_tensor *out);

// A tensor of an element type that kerf lacks is listed as ui8, so that the rest of its file stays
// usable, and reading it fails. This gives that error for one of a file's `tensors` ahead of time.
KERF_MUST_USE kerf_status kerf_tensor_usable(const kerf_variable *tensor);

// Whether reading a few rows of one of a file's `tensors` reads no others. That is not so if it is
// compressed, or in column-major order.
bool kerf_tensor_has_loose_rows(const kerf_variable *tensor);

// Sets `out` to the file in `folder` that opening it would read, in `arena`; NULL if there is none.
KERF_MUST_USE kerf_status kerf_tensor_file_in_folder(kerf_arena *arena, const char *folder,
                                                     const char **out);

typedef struct kerf_named_tensor {
  const char *name;
  const char *own_name;  // Goes in the file's metadata under `name`, where it has any. May be NULL.
  kerf_tensor tensor;
} kerf_named_tensor;

// Says before a long run whether writing could work: the extension, the folder, and the count.
KERF_MUST_USE kerf_status kerf_tensor_file_can_write(const char *path, int count);
// The extension picks the format. The file is replaced whole, or left as it was.
KERF_MUST_USE kerf_status kerf_tensor_file_write(const char *path, const kerf_named_tensor *tensors,
                                                 int count);

// Writes the elements of the tensor at `index`, densely, to `out`.
typedef kerf_status (*kerf_tensor_source)(void *context, int index, void *out);
// As kerf_tensor_file_write, for tensors without data: `source` gives each once, in any order. For
// a safetensors file only one is in memory at a time.
KERF_MUST_USE kerf_status kerf_tensor_file_stream(const char *path,
                                                  const kerf_named_tensor *tensors, int count,
                                                  kerf_tensor_source source, void *context);

#endif
