#include "formats/json_values.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "formats/tokenizer/unicode.h"

static json_t *mended_string(const char *text, size_t bytes) {
  static const char replacement[] = "\xef\xbf\xbd";
  json_t *string = json_stringn(text, bytes);
  if (string) return string;
  const char *last = text + bytes;
  char *mended = kerf_alloc(bytes * sizeof replacement), *end = mended;
  if (!mended) return NULL;
  while (text < last) {
    size_t length = kerf_utf8_valid_prefix(text, (size_t)(last - text));
    end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
    text += length ? length : 1;
  }
  string = json_stringn(mended, (size_t)(end - mended));
  kerf_free(mended);
  return string;
}

json_t *kerf_json_text(const char *text) {
  return text ? mended_string(text, strlen(text)) : json_null();
}

void kerf_format_string(kerf_text *text, const char *bytes, size_t length) {
  size_t room = strlen("\\u0000") * length + 2;
  char *escaped = KERF_NEW(text->arena, char, room);
  json_t *string = mended_string(bytes, length);
  size_t used = json_dumpb(string, escaped, room, JSON_ENCODE_ANY);
  json_decref(string);
  if (!used) kerf_arena_run_out();
  kerf_text_append(text, escaped, used);
}

json_t *kerf_json_number(double number) {
  if (isfinite(number)) return json_real(number);
  return json_string(isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
}

json_t *kerf_json_element(const kerf_tensor *tensor, int64_t index) {
  kerf_dtype dtype = tensor->type.dtype;
  kerf_scalar value = kerf_load(dtype, tensor->data, index);
  if (dtype == KERF_BOOL) return json_boolean(value.u);
  if (kerf_dtype_is_float(dtype)) return kerf_json_number(value.f);
  if (dtype != KERF_U64 || value.i >= 0) return json_integer(value.i);
  return json_sprintf("%" PRIu64, value.u);
}

json_t *kerf_json_elements(const kerf_tensor *tensor) {
  json_t *values = json_array();
  for (int64_t i = 0, count = kerf_shape_count(&tensor->type.shape); i < count; i++) {
    if (json_array_append_new(values, kerf_json_element(tensor, i)) == 0) continue;
    json_decref(values);
    return NULL;
  }
  return values;
}
