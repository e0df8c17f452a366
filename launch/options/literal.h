// Tensors written out on the command line: 2x2xf32=1,2,3,4.
#ifndef KERF_LAUNCH_OPTIONS_LITERAL_H
#define KERF_LAUNCH_OPTIONS_LITERAL_H

#include "base/arena.h"

// Whether `text`, up to its first '=', is a type. Its size is not held to the limits here.
bool kerf_literal_type(const char *text, kerf_type *out);
// Fills `tensor` from a list of one value for each element, or of one value for all.
KERF_MUST_USE kerf_status kerf_literal_values(const char *text, const kerf_tensor *tensor);

// A short text that reads back as the element.
enum { KERF_ELEMENT_TEXT_SIZE = 32 };
const char *kerf_element_text(const kerf_tensor *tensor, int64_t index,
                              char buffer[KERF_ELEMENT_TEXT_SIZE]);

#endif
