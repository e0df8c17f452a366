// Finding the layers of a training step's backward pass.
#ifndef KERF_PARTITIONER_STAGES_BACKWARD_H
#define KERF_PARTITIONER_STAGES_BACKWARD_H

#include "partitioner/core/network.h"

// Gives each node the index of a node that it belongs with. In a forward pass that is itself. The
// backward pass and the update get the nodes of the forward pass that they retrace, so that a cut
// between two indices leaves each layer with its gradients and its optimizer's state.
int *kerf_fold_backward_pass(kerf_arena *arena, const kerf_network *network);

#endif
