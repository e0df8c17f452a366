// Priorities, with which annotations say which of them is to spread first.
#ifndef KERF_PARTITIONER_PROPAGATE_PRIORITIES_H
#define KERF_PARTITIONER_PROPAGATE_PRIORITIES_H

#include "partitioner/propagate/propagate.h"

// Propagates the splits that the edges have, each after those of lower priority numbers, and keeps
// the outcome.
kerf_propagator *kerf_propagate_by_priority(kerf_arena *scratch, kerf_network *network);

#endif
