// Gives each value of a graph its stage. docs/placement.md states the rules.
#ifndef KERF_PARTITIONER_STAGES_LOCATE_H
#define KERF_PARTITIONER_STAGES_LOCATE_H

#include "partitioner/core/network.h"
#include "partitioner/propagate/matcher.h"
#include "partitioner/stages/stage_table.h"

// Returns the stages by value id. `network` is for one device; `matcher` is NULL without a config.
int *kerf_locate_values(kerf_arena *arena, const kerf_network *network,
                        const kerf_stage_table *table, kerf_matcher *matcher,
                        const kerf_partition_options *options);

#endif
