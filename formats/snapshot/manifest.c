// The manifest is JSON. Its own checksum covers its compact form with sorted keys.
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "formats/file.h"
#include "formats/json.h"
#include "formats/snapshot/snapshot.h"

enum { VERSION = 1 };
static const char format_name[] = "kerf-checkpoint", file_name[] = "manifest.json";

static int add_to_crc(const char *text, size_t size, void *crc) {
  *(uLong *)crc = crc32_z(*(uLong *)crc, (const Bytef *)text, size);
  return 0;
}

static json_int_t checksum_of(const json_t *root) {
  uLong crc = 0;
  return json_dump_callback(root, add_to_crc, &crc, JSON_COMPACT | JSON_SORT_KEYS) == 0
             ? (json_int_t)crc
             : -1;
}

static json_t *json_tensor(const kerf_variable *tensor) {
  json_t *dims = json_array();
  for (int d = 0; d < tensor->type.shape.rank; d++) {
    if (json_array_append_new(dims, json_integer(tensor->type.shape.dims[d])) == 0) continue;
    json_decref(dims);
    return NULL;
  }
  return json_pack("{ss, ss, so}", "name", tensor->name, "dtype",
                   kerf_dtype_name(tensor->type.dtype), "shape", dims);
}

// Returns text for free(), or NULL.
static char *manifest_text(const kerf_manifest *manifest) {
  json_t *files = json_array(), *tensors = json_array();
  int failed = 0;
  for (int rank = 0; rank < manifest->files.count; rank++) {
    const kerf_file_sum *sum = &manifest->files.at[rank];
    failed |= json_array_append_new(
        files, json_pack("{si, sI, sI}", "rank", rank, "bytes", (json_int_t)sum->bytes, "crc32",
                         (json_int_t)sum->crc));
  }
  for (int i = 0; i < manifest->tensors.count; i++)
    failed |= json_array_append_new(tensors, json_tensor(&manifest->tensors.at[i]));
  json_t *root = json_pack("{ss, si, sI, ss, so, so}", "format", format_name, "version", VERSION,
                           "step", (json_int_t)manifest->step, "data", manifest->data, "files",
                           files, "tensors", tensors);
  failed |= json_object_set_new(root, "weights", json_sprintf("%016" PRIx64, manifest->weights));
  json_int_t checksum = checksum_of(root);
  failed |= checksum < 0 || json_object_set_new(root, "crc32", json_integer(checksum));
  char *text = failed ? NULL : json_dumps(root, JSON_INDENT(1));
  json_decref(root);
  return text;
}

kerf_status kerf_manifest_write(kerf_arena *arena, const char *folder,
                                const kerf_manifest *manifest) {
  const char *path = kerf_path_join(arena, folder, file_name);
  char *text = manifest_text(manifest);
  if (!text)
    return KERF_ERROR_IN(path, KERF_INVALID,
                         "cannot write: a name is not UTF-8, or memory ran out");
  kerf_status status = kerf_file_replace(path, text, strlen(text));
  free(text);
  return status;
}

typedef struct reader {
  kerf_arena *arena;
  kerf_loc loc;
  kerf_manifest *out;
} reader;

static bool read_tensor(const reader *r, json_t *entry) {
  const char *name, *dtype;
  json_t *dims;
  kerf_variable tensor = {.loc = r->loc};
  if (json_unpack(entry, "{ss, ss, so}", "name", &name, "dtype", &dtype, "shape", &dims) != 0 ||
      !kerf_dtype_parse(dtype, strlen(dtype), &tensor.type.dtype) ||
      json_array_size(dims) > KERF_MAX_RANK)
    return false;
  tensor.name = kerf_arena_printf(r->arena, "%s", name);
  tensor.type.shape.rank = (int)json_array_size(dims);
  for (int d = 0; d < tensor.type.shape.rank; d++)
    tensor.type.shape.dims[d] = json_integer_value(json_array_get(dims, d));
  KERF_PUSH(r->arena, r->out->tensors, tensor);
  return true;
}

static bool read_fields(const reader *r, json_t *root) {
  json_int_t step, bytes, crc;
  const char *data;
  json_t *files, *tensors;
  if (json_unpack(root, "{sI, ss, so, so}", "step", &step, "data", &data, "files", &files,
                  "tensors", &tensors) != 0)
    return false;
  *r->out = (kerf_manifest){step, kerf_arena_printf(r->arena, "%s", data),
                            strtoull(kerf_json_get_text(root, "weights", "0"), NULL, 16)};
  for (size_t i = 0; i < json_array_size(files); i++) {
    if (json_unpack(json_array_get(files, i), "{sI, sI}", "bytes", &bytes, "crc32", &crc) != 0)
      return false;
    KERF_PUSH(r->arena, r->out->files, (kerf_file_sum){bytes, (uint32_t)crc});
  }
  for (size_t i = 0; i < json_array_size(tensors); i++)
    if (!read_tensor(r, json_array_get(tensors, i))) return false;
  return step >= 0 && r->out->files.count > 0;
}

static kerf_status read_root(void *context, json_t *root) {
  const reader *r = context;
  const char *format;
  json_int_t version;
  if (json_unpack(root, "{ss, sI}", "format", &format, "version", &version) != 0 ||
      strcmp(format, format_name) != 0)
    return KERF_ERROR_AT(r->loc, KERF_INVALID, "is damaged, or is not a checkpoint's manifest");
  if (version != VERSION)
    return KERF_ERROR_AT(r->loc, KERF_UNSUPPORTED,
                         "has version %lld of the format, and this kerf reads version %d",
                         (long long)version, VERSION);
  json_int_t stated = json_integer_value(json_object_get(root, "crc32"));
  json_object_del(root, "crc32");
  if (checksum_of(root) != stated)
    return KERF_ERROR_AT(r->loc, KERF_INVALID, "is damaged: it does not match its checksum");
  if (!read_fields(r, root))
    return KERF_ERROR_AT(r->loc, KERF_INVALID, "is damaged: a field is missing or malformed");
  for (int i = 0; i < r->out->tensors.count; i++)
    KERF_TRY(kerf_shape_verify(&r->out->tensors.at[i].type.shape, r->loc));
  return NULL;
}

kerf_status kerf_manifest_read(kerf_arena *arena, const char *folder, kerf_manifest *out) {
  kerf_text_file *file = KERF_NEW(arena, kerf_text_file, 1);
  file->path = kerf_path_join(arena, folder, file_name);
  return kerf_json_read_file(file->path, read_root, &(reader){arena, {file}, out});
}
