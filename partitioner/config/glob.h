// Globs over names. `*` is any text, dots included; `?` is any byte; `{3..11}` is a whole number in
// that range; `{query,key}` is one of those words.
#ifndef KERF_PARTITIONER_CONFIG_GLOB_H
#define KERF_PARTITIONER_CONFIG_GLOB_H

#include "base/arena.h"

// Refuses a brace that is not closed, and a range that is malformed or runs backward.
KERF_MUST_USE kerf_status kerf_glob_verify(const char *pattern, kerf_loc loc);
// For a verified pattern. It never backtracks, and leaves `scratch` as it was.
bool kerf_glob_matches(kerf_arena *scratch, const char *pattern, const char *name);

#endif
