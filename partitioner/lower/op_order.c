#include "partitioner/lower/op_order.h"

#include <stdlib.h>

typedef struct kerf_timed_op {
  kerf_moment moment;
  kerf_op *op;
} timed_op;

kerf_moment kerf_timeline_move(kerf_timeline *timeline, kerf_moment moment) {
  kerf_moment before = timeline->now;
  for (int i = timeline->ops.count; i < timeline->block->ops.count; i++)
    KERF_PUSH(timeline->arena, timeline->ops, (timed_op){before, timeline->block->ops.at[i]});
  timeline->now = moment;
  return before;
}

static int earliest_first(const void *left, const void *right) {
  const timed_op *a = left;
  const timed_op *b = right;
  if (a->moment.beat != b->moment.beat) return a->moment.beat < b->moment.beat ? -1 : 1;
  if (a->moment.step != b->moment.step) return a->moment.step < b->moment.step ? -1 : 1;
  return a->op->position - b->op->position;
}

void kerf_timeline_finish(kerf_timeline *timeline) {
  kerf_timeline_move(timeline, timeline->now);
  if (timeline->ops.count == 0) return;
  qsort(timeline->ops.at, timeline->ops.count, sizeof(timed_op), earliest_first);
  for (int i = 0; i < timeline->ops.count; i++) {
    timeline->block->ops.at[i] = timeline->ops.at[i].op;
    timeline->block->ops.at[i]->position = i;
  }
}
