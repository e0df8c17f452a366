// Choosing how an op runs when its tensors disagree.
#ifndef KERF_PARTITIONER_PROPAGATE_CONFLICT_H
#define KERF_PARTITIONER_PROPAGATE_CONFLICT_H

#include "partitioner/core/network.h"

// Fills `best` with the node's own splits and as many of its tensors' as fit, in the way that moves
// the least. Both arrays are by factor; `candidate` is scratch.
void kerf_choose_splits(const kerf_network *network, const kerf_node *node, kerf_split *best,
                        kerf_split *candidate);

// Once annotations have spread: a contraction of a split operand with a whole one gathers the split
// one, where that moves less than to reduce the result.
void kerf_drop_costly_reductions(kerf_arena *scratch, kerf_network *network);

#endif
