// Parsing JSON with Jansson, from code that runs under an arena's guard.
#ifndef KERF_FORMATS_JSON_H
#define KERF_FORMATS_JSON_H

#include <jansson.h>

#include "base/arena.h"

// As json_loadb, but it also takes what Python writes for floats that JSON lacks: Infinity becomes
// a huge number, and NaN an empty list, which passes for no number and no text. `*out` is NULL for
// a syntax error; the only failure is a lack of memory.
KERF_MUST_USE kerf_status kerf_json_parse(const char *text, size_t size, size_t flags,
                                          json_error_t *error, json_t **out);

// Borrows `object` for the call. It may allocate from any arena.
typedef kerf_status (*kerf_json_reader)(void *context, json_t *object);

// Parses the file, which must hold an object, and passes that to `read`. The tree is freed on every
// path, an arena's running out of memory included. A syntax error has its line and column.
KERF_MUST_USE kerf_status kerf_json_read_file(const char *path, kerf_json_reader read,
                                              void *context);
// The same for an optional file that Python wrote. `read` gets NULL if the file is absent. It may
// hold a list, and all its numbers are reals, since Python's integers have no limit.
KERF_MUST_USE kerf_status kerf_json_read_settings(const char *path, kerf_json_reader read,
                                                  void *context);
// As kerf_json_read_settings, but the caller gets the tree, or NULL, and must release it.
KERF_MUST_USE kerf_status kerf_json_load_settings(const char *path, json_t **out);
// As kerf_json_read_file, for a header inside the binary file `path`. A key that is given twice is
// an error.
KERF_MUST_USE kerf_status kerf_json_read_header(const char *path, const char *text, size_t size,
                                                kerf_json_reader read, void *context);

// Each gives `fallback` for what is absent or of another type. `object` may be NULL.
const char *kerf_json_get_text(const json_t *object, const char *key, const char *fallback);
bool kerf_json_get_flag(const json_t *object, const char *key, bool fallback);
int64_t kerf_json_get_count(const json_t *value,
                            int64_t fallback);  // From 0; it saturates at 2^53.
bool kerf_json_is_set(const json_t *value);     // Whether Python takes it for true.

// These refuse a setting by name. `keys` ends with NULL, and `object` may be NULL. The first
// refuses any of `keys` that is set; the second refuses all other keys of the object called
// `title`.
KERF_MUST_USE kerf_status kerf_json_refuse_keys(const char *path, const json_t *object,
                                                const char *const *keys);
KERF_MUST_USE kerf_status kerf_json_admit_keys(const char *path, const char *title,
                                               const json_t *object, const char *const *keys);

#endif
