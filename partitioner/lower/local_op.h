// One op on one device's shards.
#ifndef KERF_PARTITIONER_LOWER_LOCAL_OP_H
#define KERF_PARTITIONER_LOWER_LOCAL_OP_H

#include "partitioner/core/network.h"
#include "partitioner/lower/exchange.h"

typedef struct kerf_local_op {
  const kerf_node *node;
  const kerf_split *splits;  // By factor.
  kerf_value **operands;     // In the shardings that the splits give. They may be overwritten.
  kerf_value **region_map;   // Scratch for copying regions, by value id.
  kerf_value **results;      // Filled in, unless the builder fails.
  kerf_axis_set partial;     // Filled in: the axes over which the results are yet to be reduced.
} kerf_local_op;

// Partial sums of a 16-bit float type come out as f32, so that the total is rounded only once.
void kerf_emit_local_op(kerf_emitter *e, kerf_local_op *local);

// For a node whose result is a partial sum: zeroes its whole operands on all but one device.
void kerf_count_totals_once(kerf_emitter *e, const kerf_node *node, kerf_value **operands);

// For split forms: the device's part of a tensor of the node, and the op itself with `attrs`.
kerf_box kerf_local_box(const kerf_emitter *e, const kerf_local_op *local, int tensor);
void kerf_build_local_op(kerf_emitter *e, const kerf_local_op *local, const kerf_attrs *attrs);
// The op on the device's shards, with the `given` attributes made to fit them. NULL says that the
// device is idle.
void kerf_emit_shard(kerf_emitter *e, kerf_local_op *local, const kerf_attrs *given);
// An idle device's results are empty, or else partial, and then must leave the total as it is.
kerf_value *kerf_idle_result(kerf_emitter *e, const kerf_local_op *local, int result);

#endif
