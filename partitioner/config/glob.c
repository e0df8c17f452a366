#include "partitioner/config/glob.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c) { return isdigit((unsigned char)c); }

// Reads "{low..high}".
static bool read_range(const char *brace, long long *low, long long *high) {
  char *end;
  if (!is_digit(brace[1])) return false;
  *low = strtoll(brace + 1, &end, 10);
  if (strncmp(end, "..", 2) != 0 || !is_digit(end[2])) return false;
  *high = strtoll(end + 2, &end, 10);
  return *end == '}' && *low <= *high;
}

kerf_status kerf_glob_verify(const char *pattern, kerf_loc loc) {
  for (const char *brace = strchr(pattern, '{'); brace; brace = strchr(brace + 1, '{')) {
    int length = 1 + (int)strcspn(brace + 1, "{}");
    if (brace[length] != '}')
      return KERF_ERROR_AT(loc, KERF_INVALID, "a '{' in '%s' is not closed", pattern);
    long long low;
    long long high;
    if (memmem(brace, length, "..", 2) && !read_range(brace, &low, &high))
      return KERF_ERROR_AT(loc, KERF_INVALID, "'%.*s' is not a range such as {0..5}", length + 1,
                           brace);
  }
  return NULL;
}

// Marks in `ends` where the braces can end, if they start at `name[at]`.
static void match_braces(const char *brace, const char *name, size_t at, bool *ends) {
  long long low;
  long long high;
  if (read_range(brace, &low, &high)) {
    if (!is_digit(name[at]) || (at > 0 && is_digit(name[at - 1]))) return;
    char *end;
    long long number = strtoll(name + at, &end, 10);
    if (number >= low && number <= high) ends[end - name] = true;
    return;
  }
  for (const char *word = brace; *word != '}';) {
    size_t length = strcspn(++word, ",}");
    if (strncmp(word, name + at, length) == 0) ends[at + length] = true;
    word += length;
  }
}

// Follows every place in the name that the pattern so far can end at.
bool kerf_glob_matches(kerf_arena *scratch, const char *pattern, const char *name) {
  kerf_arena_mark mark = kerf_arena_here(scratch);
  size_t length = strlen(name);
  bool *starts = KERF_NEW(scratch, bool, length + 1);
  bool *ends = KERF_NEW(scratch, bool, length + 1);
  starts[0] = true;
  for (const char *p = pattern; *p && memchr(starts, true, length + 1); p++) {
    memset(ends, false, length + 1);
    for (size_t at = 0; at <= length; at++) {
      if (*p == '*')
        ends[at] = starts[at] || (at > 0 && ends[at - 1]);
      else if (starts[at] && *p == '{')
        match_braces(p, name, at, ends);
      else if (starts[at] && at < length && (*p == '?' || *p == name[at]))
        ends[at + 1] = true;
    }
    if (*p == '{') p += strcspn(p, "}");
    memcpy(starts, ends, length + 1);
  }
  bool matches = starts[length];
  kerf_arena_rewind(scratch, mark);
  return matches;
}
