#include "partitioner/lower/op_order.h"

#include <stdlib.h>

typedef struct kerf_timed_op {
  kerf_moment moment;
  kerf_op *op;
} timed_op;

kerf_moment kerf_op_order_move(kerf_op_order *op_order, kerf_moment moment) {
  kerf_moment before = op_order->now;
  for (int i = op_order->ops.count; i < op_order->block->ops.count; i++)
    KERF_PUSH(op_order->arena, op_order->ops, (timed_op){before, op_order->block->ops.at[i]});
  op_order->now = moment;
  return before;
}

static int earliest_first(const void *left, const void *right) {
  const timed_op *a = left;
  const timed_op *b = right;
  if (a->moment.beat != b->moment.beat) return a->moment.beat < b->moment.beat ? -1 : 1;
  if (a->moment.step != b->moment.step) return a->moment.step < b->moment.step ? -1 : 1;
  return a->op->position - b->op->position;
}

void kerf_op_order_finish(kerf_op_order *op_order) {
  kerf_op_order_move(op_order, op_order->now);
  if (op_order->ops.count == 0) return;
  qsort(op_order->ops.at, op_order->ops.count, sizeof(timed_op), earliest_first);
  for (int i = 0; i < op_order->ops.count; i++) {
    op_order->block->ops.at[i] = op_order->ops.at[i].op;
    op_order->block->ops.at[i]->position = i;
  }
}
