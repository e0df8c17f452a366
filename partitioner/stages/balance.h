// The meaning of the axis `stage`: it cuts the ops, in their order, into runs of equal cost.
#ifndef KERF_PARTITIONER_STAGES_BALANCE_H
#define KERF_PARTITIONER_STAGES_BALANCE_H

#include "partitioner/core/network.h"
#include "partitioner/partition.h"

// Returns one of `count` stages for each value, by id. A weight goes with its first use, and a
// pinned variable stays where it is.
int *kerf_balance_stages(kerf_arena *arena, const kerf_network *network, int count,
                         const kerf_partition_options *options);

#endif
