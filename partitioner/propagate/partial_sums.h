// Adding partial sums before they are reduced.
#ifndef KERF_PARTITIONER_PROPAGATE_PARTIAL_SUMS_H
#define KERF_PARTITIONER_PROPAGATE_PARTIAL_SUMS_H

#include "partitioner/core/network.h"

// After propagation. Sets `partial_axes` of the edges that stay partial, and of the nodes that read
// them.
void kerf_merge_partial_sums(kerf_arena *scratch, kerf_network *network);

#endif
