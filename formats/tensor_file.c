#include "formats/tensor_file.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "formats/json.h"
#include "formats/recognize.h"
#include "formats/records/records.h"
#include "formats/tensors/codecs.h"

typedef struct format {
  const char *extension;
  kerf_file_kind kind;
  bool holds_one;
  kerf_status (*parse)(kerf_arena *arena, const kerf_file *file, kerf_stored_list *out);
  kerf_status (*write)(kerf_arena *arena, kerf_replacement *file, const kerf_named_tensor *tensors,
                       int count);
} format;

static const format formats[] = {
    {".safetensors", KERF_FILE_SAFETENSORS, false, kerf_safetensors_parse, kerf_safetensors_write},
    {".npz", KERF_FILE_ZIP, false, kerf_npz_parse, kerf_npz_write},
    {".npy", KERF_FILE_NPY, true, kerf_npy_parse, kerf_npy_write},
};

typedef struct open_file {
  kerf_tensor_file listing;  // First, so that the caller's pointer is this one.
  kerf_arena arena;
  const char *path;
  KERF_ARRAY(kerf_file *) parts;
  kerf_stored_list stored;
} open_file;

static const format *format_by_extension(const char *path) {
  for (size_t i = 0; i < KERF_COUNT(formats); i++)
    if (kerf_path_ends_with(path, formats[i].extension)) return &formats[i];
  return NULL;
}

// The content picks the format. If that is unknown, the extension's parser says what is wrong.
static kerf_status add_part(open_file *self, const char *path) {
  kerf_file *file = KERF_NEW(&self->arena, kerf_file, 1);
  file->descriptor = -1;
  KERF_PUSH(&self->arena, self->parts, file);
  KERF_TRY(kerf_file_open(path, file));
  kerf_recognition found;
  KERF_TRY(kerf_recognize(file, &found));
  if (found.advice) return KERF_ERROR_IN(path, KERF_INVALID, "%s", found.advice);
  const format *chosen = found.kind == KERF_FILE_BINARY ? format_by_extension(path) : NULL;
  for (size_t i = 0; i < KERF_COUNT(formats); i++)
    if (formats[i].kind == found.kind) chosen = &formats[i];
  if (!chosen)
    return KERF_ERROR_IN(
        path, KERF_INVALID, "is not a safetensors, npy or npz file%s",
        kerf_names_records(&self->arena, path)
            ? ". For a file of texts, 'kerf predict' runs a model's head, 'kerf embed' "
              "gives vectors, and 'kerf finetune' trains"
            : "");
  return chosen->parse(&self->arena, file, &self->stored);
}

// Appends the tensors of the file `part` to `self`, and enters them in `held` by name.
static kerf_status add_indexed_part(open_file *self, const char *part, kerf_map *held) {
  if (strchr(part, '/') || !*part)
    return KERF_ERROR_IN(self->path, KERF_INVALID, "names '%s', which is not a file beside it",
                         part);
  const char *slash = strrchr(self->path, '/');
  int folder_length = slash ? (int)(slash + 1 - self->path) : 0, first = self->stored.count;
  char *path = kerf_arena_printf(&self->arena, "%.*s%s", folder_length, self->path, part);
  KERF_TRY_IN(add_part(self, path), "following %s", self->path);
  for (int i = first; i < self->stored.count; i++) {
    const char *name = self->stored.at[i].name;
    if (!name) return KERF_ERROR_IN(path, KERF_INVALID, "has no names, so no index can list it");
    kerf_map_put(held, &self->arena, name, strlen(name), path);
  }
  return NULL;
}

static kerf_status follow_index(void *context, json_t *index) {
  open_file *self = context;
  json_t *weight_map = json_object_get(index, "weight_map"), *value;
  if (!json_is_object(weight_map))
    return KERF_ERROR_IN(self->path, KERF_INVALID,
                         "is not the index of a safetensors checkpoint: it has no weight_map");
  kerf_map opened = {0}, held = {0};
  const char *name;
  json_object_foreach(weight_map, name, value) {
    const char *part = json_string_value(value);
    if (!part)
      return KERF_ERROR_IN(self->path, KERF_INVALID, "gives no file name for tensor '%s'", name);
    if (!kerf_map_get(&opened, part, strlen(part))) {
      KERF_TRY(add_indexed_part(self, part, &held));
      kerf_map_put(&opened, &self->arena, part, strlen(part), self);
    }
    if (!kerf_map_get(&held, name, strlen(name)))
      return KERF_ERROR_IN(self->path, KERF_INVALID, "puts tensor '%s' in %s, which lacks it", name,
                           part);
  }
  return NULL;
}

// Counts the visible files of `folder` that end with `suffix`, and copies the name of one.
static kerf_status count_files(const char *folder, const char *suffix, char name[NAME_MAX + 1],
                               int *count) {
  DIR *listing = opendir(folder);
  if (!listing) return KERF_ERROR_IN(folder, KERF_INVALID, "cannot list: %s", strerror(errno));
  for (const struct dirent *entry; (entry = readdir(listing));) {
    if (entry->d_name[0] == '.' || !kerf_path_ends_with(entry->d_name, suffix)) continue;
    memcpy(name, entry->d_name, strlen(entry->d_name) + 1);
    ++*count;
  }
  closedir(listing);
  return NULL;
}

kerf_status kerf_tensor_file_in_folder(kerf_arena *arena, const char *folder, const char **out) {
  // Transformers' own names, in its own order, and then any name that leaves no doubt.
  static const char *const usual[] = {"model.safetensors", "model.safetensors.index.json"};
  static const char *const suffixes[] = {".safetensors.index.json", ".safetensors"};
  for (size_t i = 0; i < KERF_COUNT(usual); i++) {
    *out = kerf_path_join(arena, folder, usual[i]);
    if (kerf_path_exists(*out)) return NULL;
  }
  *out = NULL;
  for (size_t i = 0; i < KERF_COUNT(suffixes) && !*out; i++) {
    char name[NAME_MAX + 1];
    int count = 0;
    KERF_TRY(count_files(folder, suffixes[i], name, &count));
    if (count > 1)
      return KERF_ERROR_IN(folder, KERF_INVALID,
                           "has %d *%s files, and neither %s nor %s to say which to read", count,
                           suffixes[i], usual[0], usual[1]);
    if (count == 1) *out = kerf_path_join(arena, folder, name);
  }
  return NULL;
}

static kerf_status list_tensors(open_file *self, kerf_arena *scratch) {
  kerf_variable *tensors = KERF_NEW(&self->arena, kerf_variable, self->stored.count);
  kerf_map seen = {0};
  for (int i = 0; i < self->stored.count; i++) {
    kerf_stored *stored = &self->stored.at[i];
    tensors[i] = kerf_stored_variable(&self->arena, stored);
    if (!stored->name) continue;
    if (kerf_map_get(&seen, stored->name, strlen(stored->name)))
      return KERF_ERROR_IN(self->path, KERF_INVALID, "has two tensors named '%s'", stored->name);
    kerf_map_put(&seen, scratch, stored->name, strlen(stored->name), stored);
  }
  self->listing = (kerf_tensor_file){self->stored.count, tensors};
  return NULL;
}

static kerf_status open_path(open_file *self, kerf_arena *scratch, const char *path) {
  self->path = kerf_arena_printf(&self->arena, "%s", path);
  if (kerf_path_is_folder(path)) {
    KERF_TRY(kerf_tensor_file_in_folder(&self->arena, path, &self->path));
    if (!self->path)
      return KERF_ERROR_IN(path, KERF_INVALID, "is a folder without a safetensors file");
  }
  KERF_TRY(kerf_path_ends_with(self->path, ".json")
               ? kerf_json_read_file(self->path, follow_index, self)
               : add_part(self, self->path));
  return list_tensors(self, scratch);
}

static kerf_status open_guarded(open_file *self, const char *path) {
  KERF_RETURN_GUARDED(scratch, open_path(self, scratch, path));
}

kerf_status kerf_tensor_file_open(const char *path, kerf_tensor_file **out) {
  *out = NULL;
  open_file *self = kerf_alloc_zeroed(sizeof *self);
  if (!self) return kerf_out_of_memory();
  kerf_status status = open_guarded(self, path);
  if (status)
    kerf_tensor_file_close(&self->listing);
  else
    *out = &self->listing;
  return status;
}

void kerf_tensor_file_close(kerf_tensor_file *file) {
  if (!file) return;
  open_file *self = (open_file *)file;
  for (int i = 0; i < self->parts.count; i++) kerf_file_close(self->parts.at[i]);
  kerf_arena_release(&self->arena);
  kerf_free(self);
}

kerf_status kerf_tensor_usable(const kerf_variable *tensor) {
  return kerf_stored_usable(tensor->source);
}

bool kerf_tensor_has_loose_rows(const kerf_variable *tensor) {
  const kerf_stored *stored = tensor->source;
  return !stored->extent.deflated && !(stored->column_major && stored->type.shape.rank > 1);
}

static kerf_status check_format(const char *path, const format *chosen, int count) {
  if (!chosen)
    return KERF_ERROR_IN(path, KERF_INVALID, "an output's name ends in .safetensors, .npz or .npy");
  if (chosen->holds_one && count != 1)
    return KERF_ERROR_IN(path, KERF_INVALID,
                         "an npy file holds one tensor, and there are %d; use .safetensors or .npz",
                         count);
  return NULL;
}

kerf_status kerf_tensor_file_can_write(const char *path, int count) {
  KERF_TRY(check_format(path, format_by_extension(path), count));
  return kerf_replacement_probe(path);
}

static kerf_status write_guarded(const format *chosen, kerf_replacement *file,
                                 const kerf_named_tensor *tensors, int count) {
  KERF_RETURN_GUARDED(scratch, chosen->write(scratch, file, tensors, count));
}

kerf_status kerf_tensor_file_write(const char *path, const kerf_named_tensor *tensors, int count) {
  const format *chosen = format_by_extension(path);
  KERF_TRY(check_format(path, chosen, count));
  kerf_replacement file;
  KERF_TRY(kerf_replacement_start(path, &file));
  return kerf_replacement_finish(&file, write_guarded(chosen, &file, tensors, count));
}

typedef struct stream {
  const kerf_named_tensor *tensors;
  int count;
  kerf_tensor_source source;
  void *context;
} stream;

static kerf_status stream_safetensors(kerf_arena *scratch, kerf_replacement *file,
                                      const stream *s) {
  int *order = KERF_NEW(scratch, int, s->count);
  KERF_TRY(kerf_safetensors_write_header(scratch, file, s->tensors, s->count, order));
  int64_t largest = 0;
  for (int i = 0; i < s->count; i++)
    largest = kerf_max(largest, (int64_t)kerf_type_bytes(&s->tensors[i].tensor.type));
  char *data = KERF_NEW(scratch, char, largest);
  for (int i = 0; i < s->count && !file->error; i++) {
    KERF_TRY(s->source(s->context, order[i], data));
    kerf_replacement_write(file, data, kerf_type_bytes(&s->tensors[order[i]].tensor.type));
  }
  return NULL;
}

static kerf_status stream_as(kerf_arena *scratch, const format *chosen, kerf_replacement *file,
                             const stream *s) {
  if (chosen->kind == KERF_FILE_SAFETENSORS) return stream_safetensors(scratch, file, s);
  kerf_named_tensor *whole = KERF_NEW(scratch, kerf_named_tensor, s->count);
  for (int i = 0; i < s->count; i++) {
    whole[i] = s->tensors[i];
    whole[i].tensor.data = KERF_NEW(scratch, char, kerf_type_bytes(&whole[i].tensor.type));
    KERF_TRY(s->source(s->context, i, whole[i].tensor.data));
  }
  return chosen->write(scratch, file, whole, s->count);
}

static kerf_status stream_guarded(const format *chosen, kerf_replacement *file, const stream *s) {
  KERF_RETURN_GUARDED(scratch, stream_as(scratch, chosen, file, s));
}

kerf_status kerf_tensor_file_stream(const char *path, const kerf_named_tensor *tensors, int count,
                                    kerf_tensor_source source, void *context) {
  const format *chosen = format_by_extension(path);
  KERF_TRY(check_format(path, chosen, count));
  kerf_replacement file;
  KERF_TRY(kerf_replacement_start(path, &file));
  return kerf_replacement_finish(
      &file, stream_guarded(chosen, &file, &(stream){tensors, count, source, context}));
}

kerf_status kerf_tensor_files_add(kerf_arena *arena, kerf_tensor_files *files, const char *path,
                                  const kerf_tensor_file **out) {
  KERF_PUSH(arena, *files, NULL);
  KERF_TRY(kerf_tensor_file_open(path, &files->at[files->count - 1]));
  *out = files->at[files->count - 1];
  return NULL;
}

void kerf_tensor_files_close(kerf_tensor_files *files) {
  while (files->count) kerf_tensor_file_close(files->at[--files->count]);
}

kerf_status kerf_tensor_read_whole(kerf_arena *arena, const kerf_variable *stored,
                                   kerf_tensor *out) {
  *out = (kerf_tensor){stored->type, kerf_arena_alloc(arena, kerf_type_bytes(&stored->type), 1)};
  return stored->read(stored, &(kerf_box){.shape = stored->type.shape}, out->data);
}
