// Making JSON values of what JSON cannot always hold. Each returns NULL if there is no memory.
#ifndef KERF_FORMATS_JSON_VALUES_H
#define KERF_FORMATS_JSON_VALUES_H

#include <jansson.h>

#include "base/shape.h"
#include "base/text.h"

// Each byte that is not UTF-8 becomes U+FFFD. NULL gives null.
json_t *kerf_json_text(const char *text);
json_t *kerf_json_number(double number);  // "nan", "inf" and "-inf" are strings.
json_t *kerf_json_element(const kerf_tensor *tensor, int64_t index);
json_t *kerf_json_elements(const kerf_tensor *tensor);  // A flat array.

// Appends a string as kerf_json_text makes it, under the caller's guard. It may hold NULs.
void kerf_format_string(kerf_text *text, const char *bytes, size_t length);

#endif
