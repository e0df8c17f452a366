// Combining all-reduces: small ones, whose time is all latency, and those of gradients. The choice
// is made on the network, and so is the same on every device.
#ifndef KERF_PARTITIONER_LOWER_COMBINE_ALL_REDUCES_H
#define KERF_PARTITIONER_LOWER_COMBINE_ALL_REDUCES_H

#include "partitioner/lower/local_op.h"

typedef enum kerf_batch_kind {
  KERF_BATCH_WHOLE,    // Its ops run, and their results are reduced.
  KERF_BATCH_PARTIAL,  // Its one op runs, and leaves its result for a bucket.
  KERF_BATCH_BUCKET    // The results of its ops, which have run, are reduced.
} kerf_batch_kind;

// One op; or several that do not depend on each other, each with one result that is partial over
// the same axes, or each an all-reduce of manual code over the same groups.
typedef struct kerf_op_batch {
  const kerf_op **ops;
  int count;
  kerf_batch_kind kind;
} kerf_op_batch;
typedef KERF_ARRAY(kerf_op_batch) kerf_batches;

// The block's ops, in an order in which they can run. Only ops near a batch are out of their own.
kerf_batches kerf_batch_ops(kerf_arena *scratch, const kerf_network *network,
                            const kerf_block *block);

// For bucket.c. The bytes of the all-reduce that the op ends in, if that is all that its result
// needs; else 0. And whether two ops that have one can share it.
size_t kerf_all_reduced_bytes(const kerf_network *network, const kerf_op *op);
bool kerf_reduce_alike(const kerf_network *network, const kerf_op *a, const kerf_op *b);
// Takes the batches of the graph's body, in which each gradient is alone, to batches with buckets.
kerf_batches kerf_fill_buckets(kerf_arena *scratch, const kerf_network *network,
                               const bool *is_gradient, const kerf_batches *batches);

// Replaces the partial results of a batch with their totals, in one all-reduce.
void kerf_reduce_together(kerf_emitter *e, kerf_local_op *locals, int count);

#endif
