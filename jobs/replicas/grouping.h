// How a mesh divides a job's ranks into replicas.
#ifndef KERF_JOBS_REPLICAS_GROUPING_H
#define KERF_JOBS_REPLICAS_GROUPING_H

#include "base/arena.h"

typedef struct kerf_grouping {
  int count;         // Of replicas.
  int ranks_each;    // They are consecutive, so that a replica keeps to as few hosts as it can.
  const char *mesh;  // Of one replica; may be NULL.
  int stages;        // Of that mesh.
} kerf_grouping;

// The axis `data` counts replicas, and the other axes split each. Without that axis there are as
// many replicas as fit. `text` is the mesh, or NULL.
KERF_MUST_USE kerf_status kerf_group_ranks(kerf_arena *arena, const char *text, int ranks,
                                           kerf_grouping *out);

#endif
