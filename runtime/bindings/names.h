// Looking up dotted names whose leading parts may be left out where that is unambiguous.
#ifndef KERF_RUNTIME_BINDINGS_NAMES_H
#define KERF_RUNTIME_BINDINGS_NAMES_H

#include "base/map.h"

// Start with `{.arena = arena}`.
typedef struct kerf_names {
  kerf_arena *arena;
  kerf_map entries;
  KERF_ARRAY(const char *) all;
} kerf_names;

// A whole name wins over the tail of another, and a reserved name over both.
typedef enum kerf_name_strength {
  KERF_NAME_TAIL,
  KERF_NAME_WHOLE,
  KERF_NAME_RESERVED
} kerf_name_strength;

// `name` must outlive the table. A target may have several names.
void kerf_names_add(kerf_names *names, const char *name, kerf_name_strength strength, int target);
// Sets `*target` to -1 for a name that nothing has. One that fits several targets is an error.
KERF_MUST_USE kerf_status kerf_names_find(const kerf_names *names, const char *name, kerf_loc loc,
                                          int *target);
// Whether `name` finds `target` and nothing else.
bool kerf_names_lead_to(const kerf_names *names, const char *name, int target);
// The error for a name that nothing has, with the nearest that something does.
KERF_MUST_USE kerf_status kerf_names_unknown(const kerf_names *names, const char *name,
                                             kerf_loc loc);

#endif
