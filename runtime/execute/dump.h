// The files of --dump-ir.
#ifndef KERF_RUNTIME_EXECUTE_DUMP_H
#define KERF_RUNTIME_EXECUTE_DUMP_H

#include "base/status.h"

enum { KERF_WHOLE_GRAPH = -1 };

typedef struct kerf_dump_place {
  const char *folder;
  int device;  // Or KERF_WHOLE_GRAPH.
} kerf_dump_place;

// Writes one pass's text to a file such as FOLDER/04-lower-device1.mlir. `place` is a
// kerf_dump_place.
KERF_MUST_USE kerf_status kerf_dump_pass(void *place, const char *name, const char *extension,
                                         const char *text);

#endif
