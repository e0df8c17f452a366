// Splitting a training step's state over the axis `data`.
#ifndef KERF_PARTITIONER_PROPAGATE_STATE_AXIS_H
#define KERF_PARTITIONER_PROPAGATE_STATE_AXIS_H

#include "partitioner/propagate/propagate.h"

typedef struct kerf_state_split {
  kerf_edge *edge;
  int dim;
  kerf_split split;
} kerf_state_split;
typedef KERF_ARRAY(kerf_state_split) kerf_state_splits;

// Before propagation. Takes the axis off the state that was stated to have it, so that it is free
// for the batch.
kerf_state_splits kerf_withhold_state_splits(kerf_arena *scratch, kerf_network *network, int axis);
// After all other seeds. Gives those splits back; if the network shards its state, gives the rest
// of the state the axis too; and propagates them.
void kerf_split_state(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis,
                      kerf_state_splits splits);

#endif
