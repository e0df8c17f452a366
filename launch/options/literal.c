#include "launch/options/literal.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/shape.h"

bool kerf_literal_type(const char *text, kerf_type *out) {
  *out = (kerf_type){0};
  while (isdigit((unsigned char)*text)) {
    char *end;
    long long size = strtoll(text, &end, 10);
    if (*end != 'x' || out->shape.rank == KERF_MAX_RANK) return false;
    out->shape.dims[out->shape.rank++] = size;
    text = end + 1;
  }
  return kerf_dtype_parse(text, strcspn(text, "="), &out->dtype);
}

static kerf_scalar as_stored(kerf_dtype dtype, kerf_scalar value) {
  uint64_t element;
  kerf_store(dtype, &element, 0, value);
  return kerf_load(dtype, &element, 0);
}

// Refuses a value that the type would wrap, or round to infinity.
static bool read_element(const char *text, size_t length, kerf_dtype dtype, kerf_scalar *out) {
  if (dtype == KERF_BOOL) {
    out->u = *text == '1' || *text == 't';
    const char *word = length == 1 ? (out->u ? "1" : "0") : (out->u ? "true" : "false");
    return length == strlen(word) && strncmp(text, word, length) == 0;
  }
  char *end;
  errno = 0;
  if (kerf_dtype_is_float(dtype)) {
    out->f = strtod(text, &end);
    bool means_infinity = isinf(out->f) && errno == 0;
    return end == text + length && (means_infinity || !isinf(as_stored(dtype, *out).f));
  }
  bool is_signed = kerf_dtypes[dtype].kind == KERF_KIND_SIGNED;
  out->u = is_signed ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
  return end == text + length && errno == 0 && (is_signed || *text != '-') &&
         as_stored(dtype, *out).u == out->u;
}

kerf_status kerf_literal_values(const char *text, const kerf_tensor *tensor) {
  kerf_dtype dtype = tensor->type.dtype;
  int64_t count = kerf_shape_count(&tensor->type.shape), given = 0;
  kerf_scalar value = {0};
  for (bool more = *text; more; given++) {
    text += strspn(text, " ");
    size_t length = strcspn(text, ", ");
    if (length == 0 || !read_element(text, length, dtype, &value))
      return KERF_ERROR(KERF_INVALID, "'%.*s' is not a value of type %s", (int)length, text,
                        kerf_dtype_name(dtype));
    if (given < count) kerf_store(dtype, tensor->data, given, value);
    text += length + strspn(text + length, " ");
    more = *text;
    text += *text == ',';
  }
  if (given != count && given != 1)
    return KERF_ERROR(KERF_INVALID,
                      "%s takes %" PRId64 " values, or one for all, but %" PRId64 " were given",
                      KERF_TYPE_TEXT(&tensor->type), count, given);
  for (int64_t i = given; i < count; i++) kerf_store(dtype, tensor->data, i, value);
  return NULL;
}

const char *kerf_element_text(const kerf_tensor *tensor, int64_t index,
                              char buffer[KERF_ELEMENT_TEXT_SIZE]) {
  enum { PLAIN_DIGITS = 6 };  // With fewer, %g would print 100 as 1e+02.
  kerf_dtype dtype = tensor->type.dtype;
  kerf_scalar value = kerf_load(dtype, tensor->data, index);
  if (dtype == KERF_BOOL) return value.u ? "true" : "false";
  if (!kerf_dtype_is_float(dtype)) {
    if (kerf_dtypes[dtype].kind == KERF_KIND_SIGNED)
      (void)snprintf(buffer, KERF_ELEMENT_TEXT_SIZE, "%" PRId64, value.i);
    else
      (void)snprintf(buffer, KERF_ELEMENT_TEXT_SIZE, "%" PRIu64, value.u);
    return buffer;
  }
  if (isnan(value.f)) return "nan";
  for (int digits = PLAIN_DIGITS; digits <= DBL_DECIMAL_DIG; digits++) {
    (void)snprintf(buffer, KERF_ELEMENT_TEXT_SIZE, "%.*g", digits, value.f);
    if (as_stored(dtype, (kerf_scalar){.f = strtod(buffer, NULL)}).f == value.f) break;
  }
  return buffer;
}
