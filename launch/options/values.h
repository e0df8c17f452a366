// Giving the runner what --weights, --state and --input name.
#ifndef KERF_LAUNCH_OPTIONS_VALUES_H
#define KERF_LAUNCH_OPTIONS_VALUES_H

#include "launch/cli.h"

// One of those, taken apart.
typedef struct kerf_value_spec {
  const char *name;    // NULL if none was given.
  const char *path;    // NULL for a literal.
  kerf_type type;      // Of a literal,
  const char *values;  // whose values may be NULL.
} kerf_value_spec;
KERF_MUST_USE kerf_status kerf_parse_value_spec(kerf_arena *arena, const char *text,
                                                kerf_value_spec *out);

// Collective. Every rank binds the weights, of which it reads only headers; rank 0 reads the
// inputs.
KERF_MUST_USE kerf_status kerf_bind_values(kerf_cli *cli);
// As that, for a run whose state comes from a checkpoint.
KERF_MUST_USE kerf_status kerf_bind_values_but_state(kerf_cli *cli);

#endif
