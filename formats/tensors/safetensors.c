// safetensors: an 8-byte length, a JSON header of that length, and the tensors' bytes end to end.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "formats/json.h"
#include "formats/tensors/codecs.h"

enum {
  LENGTH_BYTES = 8,
  MAX_HEADER_BYTES = 100000000  // The format's own limit.
};

static const char metadata_key[] = "__metadata__";

typedef struct parser {
  kerf_arena *arena;
  const kerf_file *file;
  int64_t data_offset;
  kerf_stored_list *out;
} parser;

static kerf_status malformed(const parser *p, const char *name, const char *how) {
  return KERF_ERROR_IN(p->file->path, KERF_INVALID, "has a malformed header: tensor '%s' %s", name,
                       how);
}

static bool read_sizes(const json_t *array, int64_t *out) {
  for (size_t i = 0; i < json_array_size(array); i++) {
    const json_t *item = json_array_get(array, i);
    out[i] = json_integer_value(item);
    if (!json_is_integer(item) || out[i] < 0) return false;
  }
  return json_is_array(array);
}

static kerf_status parse_type(const parser *p, const json_t *entry, kerf_stored *stored) {
  const char *dtype = json_string_value(json_object_get(entry, "dtype"));
  if (!dtype) return malformed(p, stored->name, "has no dtype");
  int found = 0;
  while (found < KERF_DTYPE_COUNT && strcmp(kerf_dtypes[found].safetensors, dtype) != 0) found++;
  if (found == KERF_DTYPE_COUNT) stored->foreign_dtype = kerf_arena_printf(p->arena, "%s", dtype);
  stored->type.dtype = stored->foreign_dtype ? KERF_U8 : found;

  const json_t *dims = json_object_get(entry, "shape");
  if (json_array_size(dims) > KERF_MAX_RANK)
    return KERF_ERROR_IN(p->file->path, KERF_UNSUPPORTED,
                         "tensor '%s' has rank %zu, past the limit of %d", stored->name,
                         json_array_size(dims), KERF_MAX_RANK);
  stored->type.shape.rank = (int)json_array_size(dims);
  if (!read_sizes(dims, stored->type.shape.dims))
    return malformed(p, stored->name, "has no list of sizes as its shape");
  kerf_loc loc = {&(kerf_text_file){.path = p->file->path}};
  KERF_TRY_IN(kerf_shape_verify(&stored->type.shape, loc), "reading tensor '%s'", stored->name);
  return NULL;
}

static kerf_status parse_entry(const parser *p, const char *name, const json_t *entry) {
  kerf_stored stored = {.name = kerf_arena_printf(p->arena, "%s", name)};
  KERF_TRY(parse_type(p, entry, &stored));
  const json_t *offsets = json_object_get(entry, "data_offsets");
  int64_t range[2] = {0};
  if (json_array_size(offsets) != 2 || !read_sizes(offsets, range) || range[0] > range[1])
    return malformed(p, name, "has no start and end as its data_offsets");
  int64_t bytes = range[1] - range[0], available = p->file->size - p->data_offset;
  if (!stored.foreign_dtype && bytes != (int64_t)kerf_type_bytes(&stored.type))
    return KERF_ERROR_IN(p->file->path, KERF_INVALID,
                         "tensor '%s' is %s, which takes %zu bytes, but it has %" PRId64, name,
                         KERF_TYPE_TEXT(&stored.type), kerf_type_bytes(&stored.type), bytes);
  if (range[1] > available)
    return KERF_ERROR_IN(p->file->path, KERF_INVALID,
                         "is cut off: tensor '%s' ends at byte %" PRId64
                         " of the data, and there are %" PRId64,
                         name, range[1], available);
  stored.extent = (kerf_file_extent){p->file, p->data_offset + range[0], bytes, bytes};
  KERF_PUSH(p->arena, *p->out, stored);
  return NULL;
}

static int by_position(const void *a, const void *b) {
  const kerf_file_extent *x = &(*(const kerf_stored *const *)a)->extent;
  const kerf_file_extent *y = &(*(const kerf_stored *const *)b)->extent;
  if (x->offset != y->offset) return x->offset < y->offset ? -1 : 1;
  return (x->size > y->size) - (x->size < y->size);
}

// The format allows neither overlaps nor gaps, and either means that the offsets are wrong.
static kerf_status check_layout(const parser *p, int first) {
  int count = p->out->count - first;
  const kerf_stored **sorted = KERF_NEW(p->arena, const kerf_stored *, count);
  for (int i = 0; i < count; i++) sorted[i] = &p->out->at[first + i];
  qsort(sorted, count, sizeof *sorted, by_position);
  int64_t end = p->data_offset;
  const char *previous = "";
  for (int i = 0; i < count; i++) {
    const kerf_file_extent *extent = &sorted[i]->extent;
    if (extent->size == 0) continue;
    if (extent->offset < end)
      return KERF_ERROR_IN(p->file->path, KERF_INVALID, "tensors '%s' and '%s' overlap", previous,
                           sorted[i]->name);
    if (extent->offset > end) return malformed(p, sorted[i]->name, "has a gap before it");
    end += extent->size;
    previous = sorted[i]->name;
  }
  if (end == p->file->size) return NULL;
  return KERF_ERROR_IN(p->file->path, KERF_INVALID,
                       "has %" PRId64 " bytes after its last tensor that its header does not list",
                       p->file->size - end);
}

static kerf_status parse_header(void *context, json_t *header) {
  const parser *p = context;
  int first = p->out->count;
  const char *name;
  json_t *entry;
  json_object_foreach(header, name, entry) {
    if (strcmp(name, metadata_key) != 0) KERF_TRY(parse_entry(p, name, entry));
  }
  return check_layout(p, first);
}

kerf_status kerf_safetensors_parse(kerf_arena *arena, const kerf_file *file,
                                   kerf_stored_list *out) {
  uint64_t length;
  KERF_TRY(kerf_file_read(file, 0, &length, LENGTH_BYTES));
  if (length > MAX_HEADER_BYTES)
    return KERF_ERROR_IN(
        file->path, KERF_INVALID,
        "is not a safetensors file, or is damaged: it gives its header %" PRIu64 " bytes", length);
  parser p = {arena, file, LENGTH_BYTES + (int64_t)length, out};
  if (p.data_offset > file->size)
    return KERF_ERROR_IN(file->path, KERF_INVALID,
                         "is cut off: its header needs %" PRId64 " bytes, and there are %" PRId64,
                         p.data_offset, file->size);
  char *text = kerf_alloc(length + 1);
  if (!text) return kerf_out_of_memory();
  kerf_status status = kerf_file_read(file, LENGTH_BYTES, text, (int64_t)length);
  if (!status) status = kerf_json_read_header(file->path, text, length, parse_header, &p);
  kerf_free(text);
  return status;
}

// Returns NULL if Jansson had no memory.
static json_t *describe(const kerf_type *type, size_t offset) {
  json_t *dims = json_array();
  int failed = 0;
  for (int d = 0; d < type->shape.rank; d++)
    failed |= json_array_append_new(dims, json_integer(type->shape.dims[d]));
  json_t *entry = json_pack("{s:s,s:o,s:[I,I]}", "dtype", kerf_dtypes[type->dtype].safetensors,
                            "shape", dims, "data_offsets", (json_int_t)offset,
                            (json_int_t)offset + (json_int_t)kerf_type_bytes(type));
  if (!failed) return entry;
  json_decref(entry);
  return NULL;
}

// Returns text for free(), or NULL.
static char *format_header(const kerf_named_tensor *tensors, const size_t *offsets, int count) {
  json_t *header = json_object(), *metadata = json_object();
  int failed = 0;
  for (int i = 0; i < count; i++) {
    const kerf_named_tensor *t = &tensors[i];
    failed |= json_object_set_new(header, t->name, describe(&t->tensor.type, offsets[i]));
    // A name that is not UTF-8 cannot stand in JSON, and is left out of the metadata.
    if (t->own_name) json_object_set_new(metadata, t->name, json_string(t->own_name));
  }
  if (json_object_size(metadata)) failed |= json_object_set(header, metadata_key, metadata);
  char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
  json_decref(metadata);
  json_decref(header);
  return text;
}

kerf_text kerf_safetensors_header(kerf_arena *arena, const kerf_named_tensor *tensors, int count,
                                  size_t alignment, int *order) {
  // Wide elements go first, so that each tensor is aligned for readers that map the file.
  int placed = 0;
  size_t *offsets = KERF_NEW(arena, size_t, count), end = 0;
  for (size_t size = 8; size > 0; size /= 2)
    for (int i = 0; i < count; i++) {
      if (kerf_dtype_size(tensors[i].tensor.type.dtype) != size) continue;
      order[placed++] = i;
      offsets[i] = end;
      end += kerf_type_bytes(&tensors[i].tensor.type);
    }

  kerf_text text = {.arena = arena};
  char *json = format_header(tensors, offsets, count);
  if (!json) return text;
  uint64_t length = kerf_align_up(LENGTH_BYTES + strlen(json), alignment) - LENGTH_BYTES;
  kerf_text_append(&text, (const char *)&length, LENGTH_BYTES);
  kerf_text_printf(&text, "%-*s", (int)length, json);
  free(json);
  return text;
}

kerf_status kerf_safetensors_write_header(kerf_arena *arena, kerf_replacement *file,
                                          const kerf_named_tensor *tensors, int count, int *order) {
  kerf_text header = kerf_safetensors_header(arena, tensors, count, sizeof(double), order);
  if (!header.data)
    return KERF_ERROR_IN(file->path, KERF_INVALID,
                         "cannot write the header: a name is not UTF-8, or memory ran out");
  kerf_replacement_write(file, header.data, header.length);
  return NULL;
}

kerf_status kerf_safetensors_write(kerf_arena *arena, kerf_replacement *file,
                                   const kerf_named_tensor *tensors, int count) {
  int *order = KERF_NEW(arena, int, count);
  KERF_TRY(kerf_safetensors_write_header(arena, file, tensors, count, order));
  for (int i = 0; i < count; i++) {
    const kerf_tensor *tensor = &tensors[order[i]].tensor;
    kerf_replacement_write(file, tensor->data, kerf_type_bytes(&tensor->type));
  }
  return NULL;
}
