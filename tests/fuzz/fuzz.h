// What the fuzz targets share.
#ifndef KERF_TESTS_FUZZ_FUZZ_H
#define KERF_TESTS_FUZZ_FUZZ_H

#include "formats/tensors/codecs.h"
#include "graph/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_insist(kerf_status status);  // Aborts on an error.
// Makes up a rank and sizes where the function leaves them open.
kerf_status fuzz_build(const kerf_model *model, const kerf_function *function, kerf_arena *arena,
                       kerf_graph **out);

typedef kerf_status (*fuzz_tensor_parser)(kerf_arena *arena, const kerf_file *file,
                                          kerf_stored_list *out);

// Parses `data` as a file, and reads what it lists. Aborts if a part of a tensor differs from the
// same part of the whole, or if memory is left over.
int fuzz_tensor_file(fuzz_tensor_parser parse, const uint8_t *data, size_t size);

#endif
