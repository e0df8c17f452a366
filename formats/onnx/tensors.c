// Where the elements of an ONNX tensor are: in the file, in a file beside it, or in a list.
#include <stdlib.h>
#include <string.h>

#include "formats/onnx/proto.h"

const char *kerf_onnx_dtype(int64_t element_type, kerf_dtype *out) {
  static const char *const names[] = {"sequence, map or optional",
                                      "f32",
                                      "ui8",
                                      "i8",
                                      "ui16",
                                      "i16",
                                      "i32",
                                      "i64",
                                      "string",
                                      "i1",
                                      "f16",
                                      "f64",
                                      "ui32",
                                      "ui64",
                                      "complex64",
                                      "complex128",
                                      "bf16",
                                      "float8e4m3fn",
                                      "float8e4m3fnuz",
                                      "float8e5m2",
                                      "float8e5m2fnuz",
                                      "uint4",
                                      "int4",
                                      "float4e2m1",
                                      "float8e8m0",
                                      "uint2",
                                      "int2"};
  const char *name = (uint64_t)element_type < KERF_COUNT(names) ? names[element_type] : "unknown";
  return kerf_dtype_parse(name, strlen(name), out) ? NULL : name;
}

static const char *external_entry(const onnx_tensor *t, const char *key) {
  for (int i = 0; i < t->external.count; i += 2)
    if (strcmp(t->external.at[i], key) == 0) return t->external.at[i + 1];
  return NULL;
}

// With links followed. It is "" if there is no such file.
static const char *real_path(kerf_arena *arena, const char *path) {
  char real[PATH_MAX];
  return kerf_arena_printf(arena, "%s", realpath(path, real) ? real : "");
}

static bool is_in_folder(kerf_arena *arena, const char *real, const char *folder) {
  return kerf_starts_with(real, kerf_path_join(arena, real_path(arena, folder), ""));
}

// The hub's cache links a model's files to one other folder, so the model's own target counts too.
static kerf_status open_data(kerf_arena *arena, onnx_file *onnx, const char *location,
                             const kerf_file **out) {
  if ((*out = kerf_map_get(&onnx->data_files, location, strlen(location)))) return NULL;
  const char *model = onnx->place.path, *folder = kerf_folder_of(arena, model);
  const char *path = kerf_path_join(arena, folder, location), *real = real_path(arena, path);
  bool climbs = *location == '/' || strstr(kerf_arena_printf(arena, "/%s/", location), "/../");
  if (climbs || (*real && !is_in_folder(arena, real, folder) &&
                 !is_in_folder(arena, real, kerf_folder_of(arena, real_path(arena, model)))))
    return KERF_ERROR_IN(model, KERF_INVALID,
                         "its external data '%s' is outside the model's folder",
                         kerf_printable(arena, location));
  kerf_file *file = kerf_arena_copy(arena, &(kerf_file){.descriptor = -1}, sizeof *file);
  KERF_PUSH(arena, onnx->opened, file);
  kerf_map_put(&onnx->data_files, arena, location, strlen(location), file);
  *out = file;
  KERF_TRY_IN(kerf_file_open(path, file), "opening the external data of %s", model);
  return NULL;
}

// Negative unless it is all a number.
static int64_t external_number(const onnx_tensor *t, const char *key, int64_t otherwise) {
  const char *text = external_entry(t, key);
  char *end;
  if (!text) return otherwise;
  int64_t number = strtoll(text, &end, 10);
  return *end || end == text ? -1 : number;
}

static kerf_status find_outside(kerf_arena *arena, onnx_file *onnx, onnx_tensor *t, int64_t bytes) {
  kerf_file_extent *extent = &t->stored.extent;
  KERF_TRY(open_data(arena, onnx, external_entry(t, "location"), &extent->file));
  extent->offset = external_number(t, "offset", 0);
  extent->size = extent->stored_size = external_number(t, "length", bytes);
  if (extent->offset >= 0 && extent->offset <= extent->file->size - bytes) return NULL;
  return KERF_ERROR_IN(extent->file->path, KERF_INVALID,
                       "ends before the tensor '%s' does; it may be cut off",
                       kerf_printable(arena, t->stored.name));
}

kerf_status kerf_onnx_locate(kerf_arena *arena, onnx_file *onnx, onnx_tensor *t) {
  kerf_stored *stored = &t->stored;
  kerf_loc loc = {&onnx->place};
  KERF_TRY(kerf_shape_verify(&stored->type.shape, loc));
  if ((stored->foreign_dtype = kerf_onnx_dtype(t->element_type, &stored->type.dtype))) return NULL;
  int64_t size = (int64_t)kerf_dtype_size(stored->type.dtype),
          bytes = (int64_t)kerf_type_bytes(&stored->type);
  if (external_entry(t, "location")) KERF_TRY(find_outside(arena, onnx, t, bytes));
  int64_t found = stored->extent.file ? stored->extent.size : t->listed.count * size;
  if (found != bytes)
    return KERF_ERROR_AT(loc, KERF_INVALID, "the tensor '%s' is %s, but has %" PRId64 " bytes",
                         kerf_printable(arena, stored->name), KERF_TYPE_TEXT(&stored->type), found);
  if (stored->extent.file) {
    t->value = kerf_stored_variable(arena, stored);
    return NULL;
  }
  char *data = kerf_arena_alloc(arena, (size_t)bytes + 1, 1);
  for (int i = 0; i < t->listed.count; i++) {
    if (stored->type.dtype == KERF_BOOL) t->listed.at[i] = t->listed.at[i] != 0;
    memcpy(data + i * size, &t->listed.at[i], (size_t)size);
  }
  t->value = (kerf_variable){stored->name, stored->type, .loc = loc};
  kerf_variable_from_memory(&t->value, data, false);
  return NULL;
}
