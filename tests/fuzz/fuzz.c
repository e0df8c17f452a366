#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "formats/recognize.h"

enum { MAX_READ_BYTES = 1 << 16 };

// The upper half of each dimension.
static kerf_box corner_of(const kerf_shape *shape) {
  kerf_box box = {.shape = *shape};
  for (int d = 0; d < shape->rank; d++) {
    box.start[d] = shape->dims[d] / 2;
    box.shape.dims[d] -= box.start[d];
  }
  return box;
}

static kerf_status read_tensor(kerf_arena *arena, const kerf_variable *tensor) {
  uint64_t identity;
  KERF_TRY(tensor->identify(tensor, &identity));
  size_t bytes = kerf_type_bytes(&tensor->type), size = kerf_dtype_size(tensor->type.dtype);
  if (bytes == 0 || bytes > MAX_READ_BYTES) return NULL;
  const kerf_shape *shape = &tensor->type.shape;
  char *whole = KERF_NEW(arena, char, bytes), *part = KERF_NEW(arena, char, bytes);
  kerf_box corner = corner_of(shape);
  KERF_TRY(tensor->read(tensor, &corner, part));
  KERF_TRY(tensor->read(tensor, &(kerf_box){.shape = *shape}, whole));
  whole += kerf_shape_offset(shape, corner.start) * size;
  int64_t index[KERF_MAX_RANK] = {0};
  do {
    if (memcmp(part, whole + kerf_shape_offset(shape, index) * size, size) != 0) abort();
    part += size;
  } while (kerf_shape_next(&corner.shape, index));
  return NULL;
}

static kerf_status parse_and_read(kerf_arena *arena, fuzz_tensor_parser parse,
                                  const kerf_file *file) {
  kerf_recognition found;
  KERF_TRY(kerf_recognize(file, &found));
  kerf_stored_list list = {0};
  KERF_TRY(parse(arena, file, &list));
  for (int i = 0; i < list.count; i++) {
    kerf_variable tensor = kerf_stored_variable(arena, &list.at[i]);
    kerf_status_free(read_tensor(arena, &tensor));
  }
  return NULL;
}

static kerf_status run_guarded(fuzz_tensor_parser parse, const kerf_file *file) {
  KERF_RETURN_GUARDED(scratch, parse_and_read(scratch, parse, file));
}

int fuzz_tensor_file(fuzz_tensor_parser parse, const uint8_t *data, size_t size) {
  kerf_file file = {"input", memfd_create("input", 0), (int64_t)size};
  if (file.descriptor < 0 || write(file.descriptor, data, size) != file.size) abort();
  size_t live_bytes = kerf_memory_now().live_bytes;
  kerf_status_free(run_guarded(parse, &file));
  if (kerf_memory_now().live_bytes != live_bytes) abort();
  kerf_file_close(&file);
  return 0;
}

void fuzz_insist(kerf_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", kerf_status_message(status));
  abort();
}

kerf_status fuzz_build(const kerf_model *model, const kerf_function *function, kerf_arena *arena,
                       kerf_graph **out) {
  kerf_type *types = KERF_NEW(arena, kerf_type, function->arg_count);
  for (int i = 0; i < function->arg_count; i++) {
    types[i] = function->args[i].type;
    if (types[i].shape.rank == KERF_DYNAMIC) types[i].shape = KERF_SHAPE(2, 3);
    for (int d = 0; d < types[i].shape.rank; d++)
      if (types[i].shape.dims[d] == KERF_DYNAMIC) types[i].shape.dims[d] = 3;
  }
  return kerf_model_graph(model, function, types, arena, out);
}
