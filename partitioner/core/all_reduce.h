// Which ops of a network end in an all-reduce, or in a reduce-scatter.
#ifndef KERF_PARTITIONER_CORE_ALL_REDUCE_H
#define KERF_PARTITIONER_CORE_ALL_REDUCE_H

#include "partitioner/core/network.h"

bool kerf_is_written_all_reduce(const kerf_op *op);  // In manual code.
// The bytes of the all-reduce that the op ends in, if that is all that its result needs; else 0.
size_t kerf_all_reduced_bytes(const kerf_network *network, const kerf_op *op);
size_t kerf_reduce_scattered_bytes(const kerf_network *network, const kerf_op *op);  // Likewise.
// Whether two such ops can share one collective.
bool kerf_reduce_alike(const kerf_network *network, const kerf_op *a, const kerf_op *b);

#endif
