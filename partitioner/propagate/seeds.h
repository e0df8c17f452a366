// Seeds: the first splits, from which propagation finds the rest.
#ifndef KERF_PARTITIONER_PROPAGATE_SEEDS_H
#define KERF_PARTITIONER_PROPAGATE_SEEDS_H

#include "partitioner/partition.h"
#include "partitioner/propagate/propagate.h"

// Gives the edges what the user has said: pinned variables, else the config, else annotations.
KERF_MUST_USE kerf_status kerf_seed_stated(kerf_network *network,
                                           const kerf_partition_options *options);

// Propagates the stated seeds, and then the meanings of the axes `data`, `sequence` and `model`
// wherever they leave room. An axis of the annotations' own mesh means only what they say.
void kerf_seed_and_propagate(kerf_arena *scratch, kerf_network *network);

// The three meanings. Each seeds the mesh's `axis`, propagates it, and keeps the outcome.
void kerf_split_batch(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis);
void kerf_split_tokens(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis);
void kerf_split_weights(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis);

// Whether an operand or a result of `node` has to move between devices along `axis`. Reducing a
// partial result does not count.
bool kerf_node_moves_data(const kerf_grid *grid, const kerf_node *node, int axis);

#endif
