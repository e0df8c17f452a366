// The order of a device's ops. Lowering builds them in an order in which their operands exist, and
// says for which moment each is meant. The moments are the same on all devices, so sorting by them
// leaves all collectives in one order, and no wait can be part of a cycle.
#ifndef KERF_PARTITIONER_LOWER_OP_ORDER_H
#define KERF_PARTITIONER_LOWER_OP_ORDER_H

#include "graph/graph.h"

typedef struct kerf_moment {
  int beat;  // The micro-batch plus the wave.
  int step;  // In the walk of one micro-batch, which goes wave by wave.
} kerf_moment;

typedef struct kerf_op_order {
  kerf_arena *arena;
  kerf_block *block;
  kerf_moment now;
  KERF_ARRAY(struct kerf_timed_op) ops;
} kerf_op_order;

// The ops that the block gains from here on are meant for `moment`. Returns the moment before.
kerf_moment kerf_op_order_move(kerf_op_order *op_order, kerf_moment moment);
// Sorts the block. Ops of one moment keep their order.
void kerf_op_order_finish(kerf_op_order *op_order);

#endif
