// The three tensor formats.
//
// A parser checks the file's headers and appends its tensors, in `arena` and under the caller's
// guard. A writer leaves errors of the disk in `file`, and may take temporary memory from `arena`.
#ifndef KERF_FORMATS_TENSORS_CODECS_H
#define KERF_FORMATS_TENSORS_CODECS_H

#include "base/text.h"
#include "formats/tensor_file.h"
#include "formats/tensors/stored.h"

KERF_MUST_USE kerf_status kerf_safetensors_parse(kerf_arena *arena, const kerf_file *file,
                                                 kerf_stored_list *out);
KERF_MUST_USE kerf_status kerf_npy_parse(kerf_arena *arena, const kerf_file *file,
                                         kerf_stored_list *out);
KERF_MUST_USE kerf_status kerf_npz_parse(kerf_arena *arena, const kerf_file *file,
                                         kerf_stored_list *out);

KERF_MUST_USE kerf_status kerf_safetensors_write(kerf_arena *arena, kerf_replacement *file,
                                                 const kerf_named_tensor *tensors, int count);
KERF_MUST_USE kerf_status kerf_npy_write(kerf_arena *arena, kerf_replacement *file,
                                         const kerf_named_tensor *tensors, int count);
KERF_MUST_USE kerf_status kerf_npz_write(kerf_arena *arena, kerf_replacement *file,
                                         const kerf_named_tensor *tensors, int count);

// For a writer that has one tensor's data at a time: it is to follow in the `order` given here.
KERF_MUST_USE kerf_status kerf_safetensors_write_header(kerf_arena *arena, kerf_replacement *file,
                                                        const kerf_named_tensor *tensors, int count,
                                                        int *order);

// That header, padded to a multiple of `alignment`. It has no data if a name is not UTF-8.
kerf_text kerf_safetensors_header(kerf_arena *arena, const kerf_named_tensor *tensors, int count,
                                  size_t alignment, int *order);

// For npz, whose members are npy files. Parsing fills in `stored` from its `extent`.
KERF_MUST_USE kerf_status kerf_npy_parse_header(kerf_arena *arena, kerf_stored *stored);
kerf_text kerf_npy_header(kerf_arena *arena, const kerf_type *type);

#endif
