// Building text in an arena, and suggesting names.
#ifndef KERF_BASE_TEXT_H
#define KERF_BASE_TEXT_H

#include "base/arena.h"

// Start with `{.arena = arena}`. After any append, `data` ends with a NUL.
typedef struct kerf_text {
  kerf_arena *arena;
  char *data;
  size_t length, capacity;
} kerf_text;

void kerf_text_append(kerf_text *text, const char *bytes, size_t length);
void kerf_text_printf(kerf_text *text, const char *format, ...) KERF_PRINTF(2);

// Without control characters, which could forge a line or steer a terminal.
const char *kerf_printable(kerf_arena *arena, const char *text);
// With a `*` for each run of digits, so that the names in repeated layers become one.
const char *kerf_without_numbers(kerf_arena *arena, const char *name);

// Returns up to three of `names`, nearest to `wanted` first, as "'a', 'b', 'c'"; "" if none.
const char *kerf_nearest_names(kerf_arena *arena, const char *wanted, const char *const *names,
                               int count);

typedef KERF_ARRAY(const char *) kerf_texts;

// A list of names that ends with NULL, and whether one holds a name.
#define KERF_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
bool kerf_is_listed(const char *name, const char *const *names);
bool kerf_starts_with(const char *text, const char *prefix);
bool kerf_ends_with(const char *text, const char *suffix);

#endif
