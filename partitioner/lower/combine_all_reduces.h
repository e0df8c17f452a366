// Combining all-reduces: small ones, whose time is all latency, and those of gradients. The choice
// is made on the network, and so is the same on every device.
#ifndef KERF_PARTITIONER_LOWER_COMBINE_ALL_REDUCES_H
#define KERF_PARTITIONER_LOWER_COMBINE_ALL_REDUCES_H

#include "partitioner/core/all_reduce.h"
#include "partitioner/lower/local_op.h"

// The last bucket has no backward pass left to hide behind. At 1 Gbit/s this one takes 8 ms, which
// is still about a hundred of the link's latencies.
enum { KERF_BUCKET_BYTES = 1 << 20 };

typedef enum kerf_op_group_kind {
  KERF_GROUP_WHOLE,    // Its ops run, and their results are reduced.
  KERF_GROUP_PARTIAL,  // Its one op runs, and leaves its result for a bucket.
  KERF_GROUP_BUCKET    // The results of its ops, which have run, are reduced.
} kerf_op_group_kind;

// One op; or several that do not depend on each other, each with one result that is partial over
// the same axes, or each an all-reduce of manual code over the same groups.
typedef struct kerf_op_group {
  const kerf_op **ops;
  int count;
  kerf_op_group_kind kind;
} kerf_op_group;
typedef KERF_ARRAY(kerf_op_group) kerf_op_groups;

// The block's ops, in an order in which they can run. Only ops near a group are out of their own.
kerf_op_groups kerf_group_ops(kerf_arena *scratch, const kerf_network *network,
                              const kerf_block *block);

// Takes the groups of the graph's body, in which each gradient is alone, to groups with buckets.
kerf_op_groups kerf_fill_buckets(kerf_arena *scratch, const kerf_network *network,
                                 const bool *is_gradient, const kerf_op_groups *groups);

// Replaces the partial results of a group with their totals, in one all-reduce.
void kerf_reduce_together(kerf_emitter *e, kerf_local_op *locals, int count);
// The same in one reduce-scatter, which leaves each result in its edge's sharding.
void kerf_scatter_together(kerf_emitter *e, kerf_local_op *locals, int count);

#endif
