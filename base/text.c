#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/shape.h"

enum {
  SUGGESTIONS = 3,
  COMPARED_LENGTH = 128  // Longer names are compared by their ends, where they tend to differ.
};

static char *make_room(kerf_text *text, size_t length) {
  if (text->length + length >= text->capacity) {
    size_t capacity = 2 * (text->length + length) + 64;
    char *larger = KERF_NEW(text->arena, char, capacity);
    if (text->length) memcpy(larger, text->data, text->length);
    text->data = larger;
    text->capacity = capacity;
  }
  text->length += length;
  text->data[text->length] = '\0';
  return text->data + text->length - length;
}

void kerf_text_append(kerf_text *text, const char *bytes, size_t length) {
  char *room = make_room(text, length);
  if (length) memcpy(room, bytes, length);
}

void kerf_text_printf(kerf_text *text, const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t length = (size_t)vsnprintf(NULL, 0, format, args);
  va_end(args);
  char *room = make_room(text, length);
  va_start(args, format);
  vsnprintf(room, length + 1, format, args);
  va_end(args);
}

static const char *compared_part(const char *name) {
  size_t length = strlen(name);
  return length > COMPARED_LENGTH ? name + length - COMPARED_LENGTH : name;
}

// Levenshtein's, without regard to case.
static int64_t edit_distance(const char *a, const char *b) {
  int64_t row[COMPARED_LENGTH + 1];
  size_t length = strlen(b);
  for (size_t j = 0; j <= length; j++) row[j] = (int64_t)j;
  for (; *a; a++) {
    int64_t diagonal = row[0]++;
    for (size_t j = 1; j <= length; j++) {
      int64_t replace = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
      diagonal = row[j];
      row[j] = kerf_min(replace, kerf_min(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

const char *kerf_nearest_names(kerf_arena *arena, const char *wanted, const char *const *names,
                               int count) {
  int64_t *distances = KERF_NEW(arena, int64_t, count);
  for (int i = 0; i < count; i++)
    distances[i] =
        names[i] ? edit_distance(compared_part(wanted), compared_part(names[i])) : INT64_MAX;
  kerf_text text = {.arena = arena};
  for (int shown = 0; shown < SUGGESTIONS && shown < count; shown++) {
    int best = 0;
    for (int i = 1; i < count; i++)
      if (distances[i] < distances[best]) best = i;
    if (distances[best] == INT64_MAX) break;
    distances[best] = INT64_MAX;
    kerf_text_printf(&text, "%s'%s'", shown ? ", " : "", names[best]);
  }
  return text.data ? text.data : "";
}

const char *kerf_without_numbers(kerf_arena *arena, const char *name) {
  char *pattern = kerf_arena_string(arena, name, strlen(name)), *end = pattern;
  for (const char *at = name; *at; at++) {
    size_t digits = strspn(at, "0123456789");
    *end++ = (char)(digits ? '*' : *at);
    at += digits ? digits - 1 : 0;
  }
  *end = '\0';
  return pattern;
}

bool kerf_is_listed(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names) != 0) names++;
  return *names != NULL;
}

bool kerf_starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool kerf_ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), suffix_length = strlen(suffix);
  return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *kerf_printable(kerf_arena *arena, const char *text) {
  char *copy = kerf_arena_string(arena, text, strlen(text));
  for (char *at = copy; *at; at++)
    if ((unsigned char)*at < ' ' || *at == '\x7f') *at = '?';
  return copy;
}
