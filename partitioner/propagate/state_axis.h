// Splitting a training step's state over the axis `data`.
#ifndef KERF_PARTITIONER_PROPAGATE_STATE_AXIS_H
#define KERF_PARTITIONER_PROPAGATE_STATE_AXIS_H

#include "partitioner/propagate/propagate.h"

typedef struct kerf_state_cut {
  kerf_site *site;
  int dim;
  kerf_cut cut;
} kerf_state_cut;
typedef KERF_ARRAY(kerf_state_cut) kerf_state_cuts;

// Before propagation. Takes the axis off the state that was stated to have it, so that it is free
// for the batch.
kerf_state_cuts kerf_withhold_state_cuts(kerf_arena *scratch, kerf_network *network, int axis);
// After all other seeds. Gives those cuts back; if the network shards its state, gives the rest of
// the state the axis too; and propagates them.
void kerf_split_state(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis,
                      kerf_state_cuts cuts);

#endif
