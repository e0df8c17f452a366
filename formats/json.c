#include "formats/json.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/shape.h"
#include "base/text.h"
#include "formats/recognize.h"

// The index of a checkpoint with 100,000 tensors has about 10 MB.
enum { MAX_JSON_BYTES = 100 << 20 };

// Jansson reports a failed allocation as a fault in the text, and only errno tells them apart.
static kerf_status parse(const char *text, size_t size, size_t flags, json_error_t *error,
                         json_t **out) {
  errno = 0;
  *out = json_loadb(text, size, flags, error);
  return !*out && errno == ENOMEM ? kerf_out_of_memory() : NULL;
}

// Each stand-in is as long as its word, so that errors keep their columns.
static void replace_python_words(char *text, size_t size) {
  static const char *const words[][2] = {{"Infinity", "1.7e308 "}, {"NaN", "[] "}};
  bool is_quoted = false;
  for (size_t at = 0; at < size; at++) {
    if (text[at] == '"') is_quoted = !is_quoted;
    if (text[at] == '\\') at++;
    for (size_t w = 0; !is_quoted && w < KERF_COUNT(words); w++) {
      size_t length = strlen(words[w][0]);
      if (at + length <= size && memcmp(text + at, words[w][0], length) == 0)
        memcpy(text + at, words[w][1], length);
    }
  }
}

kerf_status kerf_json_parse(const char *text, size_t size, size_t flags, json_error_t *error,
                            json_t **out) {
  KERF_TRY(parse(text, size, flags, error, out));
  if (*out || size == 0) return NULL;
  char *copy = kerf_alloc(size);
  if (!copy) return kerf_out_of_memory();
  replace_python_words(memcpy(copy, text, size), size);
  kerf_status status = parse(copy, size, flags, error, out);
  kerf_free(copy);
  return status;
}

static kerf_status read_guarded(json_t *object, kerf_json_reader read, void *context) {
  KERF_RETURN_GUARDED(scratch, read(context, object));
}

static kerf_status read_and_free(const char *path, json_t *root, bool admits_list,
                                 kerf_json_reader read, void *context) {
  kerf_status status = json_is_object(root) || admits_list
                           ? read_guarded(root, read, context)
                           : KERF_ERROR_IN(path, KERF_INVALID, "does not hold a JSON object");
  json_decref(root);
  return status;
}

static kerf_status read_open_file(kerf_arena *scratch, const kerf_file *file, bool is_settings,
                                  kerf_json_reader read, void *context) {
  kerf_recognition found;
  KERF_TRY(kerf_recognize(file, &found));
  if (found.kind != KERF_FILE_TEXT)
    return KERF_ERROR_IN(file->path, KERF_INVALID, "%s",
                         found.advice ? found.advice : "is a binary file, not JSON");
  if (file->size > MAX_JSON_BYTES)
    return KERF_ERROR_IN(file->path, KERF_UNSUPPORTED, "is past the limit of %d MB for JSON",
                         MAX_JSON_BYTES >> 20);
  const kerf_text_file *text;
  KERF_TRY(kerf_file_read_text(file, scratch, &text));
  json_error_t error;
  json_t *root;
  KERF_TRY(kerf_json_parse(text->text, text->size, is_settings ? JSON_DECODE_INT_AS_REAL : 0,
                           &error, &root));
  if (root) return read_and_free(file->path, root, is_settings, read, context);
  kerf_loc loc = {text, kerf_max(error.line, 1), kerf_max(error.column, 1)};
  return KERF_ERROR_AT(loc, KERF_INVALID, "is not valid JSON: %s", error.text);
}

static kerf_status read_file_guarded(const kerf_file *file, bool is_settings, kerf_json_reader read,
                                     void *context) {
  KERF_RETURN_GUARDED(scratch, read_open_file(scratch, file, is_settings, read, context));
}

static kerf_status read_path(const char *path, bool is_settings, kerf_json_reader read,
                             void *context) {
  kerf_file file;
  KERF_TRY(kerf_file_open(path, &file));
  kerf_status status = read_file_guarded(&file, is_settings, read, context);
  kerf_file_close(&file);
  return status;
}

kerf_status kerf_json_read_file(const char *path, kerf_json_reader read, void *context) {
  return read_path(path, false, read, context);
}

kerf_status kerf_json_read_settings(const char *path, kerf_json_reader read, void *context) {
  return kerf_path_exists(path) ? read_path(path, true, read, context) : read(context, NULL);
}

static kerf_status keep(void *slot, json_t *root) {
  *(json_t **)slot = json_incref(root);
  return NULL;
}

kerf_status kerf_json_load_settings(const char *path, json_t **out) {
  return kerf_json_read_settings(path, keep, out);
}

kerf_status kerf_json_read_header(const char *path, const char *text, size_t size,
                                  kerf_json_reader read, void *context) {
  json_error_t error;
  json_t *root;
  KERF_TRY(parse(text, size, JSON_REJECT_DUPLICATES, &error, &root));
  if (root) return read_and_free(path, root, false, read, context);
  return KERF_ERROR_IN(path, KERF_INVALID, "has a malformed header: %s, at byte %d of it",
                       error.text, error.position);
}

const char *kerf_json_get_text(const json_t *object, const char *key, const char *fallback) {
  const json_t *value = json_object_get(object, key);
  return json_is_string(value) ? json_string_value(value) : fallback;
}

bool kerf_json_get_flag(const json_t *object, const char *key, bool fallback) {
  const json_t *value = json_object_get(object, key);
  return json_is_boolean(value) ? json_is_true(value) : fallback;
}

int64_t kerf_json_get_count(const json_t *value, int64_t fallback) {
  double number = json_number_value(value);
  bool is_count = json_is_number(value) && number >= 0 && number == floor(number);
  return is_count ? (int64_t)fmin(number, 0x1p53) : fallback;
}

bool kerf_json_is_set(const json_t *value) {
  if (json_is_object(value)) return json_object_size(value) > 0;
  if (json_is_array(value)) return json_array_size(value) > 0;
  if (json_is_string(value)) return json_string_length(value) > 0;
  return json_is_true(value) || json_number_value(value) != 0;
}

kerf_status kerf_json_refuse_keys(const char *path, const json_t *object, const char *const *keys) {
  for (; *keys; keys++)
    if (kerf_json_is_set(json_object_get(object, *keys)))
      return KERF_ERROR_IN(path, KERF_UNSUPPORTED, "%s is set, which kerf does not support", *keys);
  return NULL;
}

kerf_status kerf_json_admit_keys(const char *path, const char *title, const json_t *object,
                                 const char *const *keys) {
  const char *key;
  const json_t *value;
  json_object_foreach((json_t *)object, key, value) {
    if (!json_is_null(value) && !kerf_is_listed(key, keys))
      return KERF_ERROR_IN(path, KERF_UNSUPPORTED, "%s has %s, which kerf does not support", title,
                           key);
  }
  return NULL;
}
