// Waiting without hogging a core, and without hanging.
#ifndef KERF_COMM_WAIT_H
#define KERF_COMM_WAIT_H

#include "comm/state.h"

// Passes a little time, by spinning, yielding or sleeping, after `idle` seconds with no progress.
void kerf_rest(double idle, bool crowded);

// A copy of the world's failure. The first call notes in it that `collective` was under way.
KERF_MUST_USE kerf_status kerf_world_failure_in(kerf_world *world,
                                                const kerf_collective *collective);

KERF_MUST_USE kerf_status kerf_world_loss_of(const kerf_world *world, int rank);

// Tells the other ranks that this one is done. With `stay`, waits for as long as they are alive
// until they have said the same, and returns whether all did.
bool kerf_world_leave(kerf_world *world, bool stay);

#endif
