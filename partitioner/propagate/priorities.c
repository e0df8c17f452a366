#include "partitioner/propagate/priorities.h"

#include <stdlib.h>

// A dimension that stays whole and closed until its turn.
typedef struct waiting {
  int priority, dim;
  kerf_edge *edge;
  kerf_split split;
  bool closed;
} waiting;

typedef KERF_ARRAY(waiting) queue;

static void hold_back(kerf_arena *scratch, kerf_edge *edge, queue *later) {
  for (int d = 0; d < edge->shape->rank; d++) {
    int priority = edge->value->sharding->dims[d].priority;
    if (priority == 0 || edge->sharding[d].count == 0) continue;
    KERF_PUSH(scratch, *later,
              (waiting){priority, d, edge, edge->sharding[d], edge->closed_dims >> d & 1});
    edge->replicated |= kerf_split_axes(&edge->sharding[d], 1);  // Or another dimension takes them.
    edge->closed_dims |= 1U << d;
    edge->sharding[d] = (kerf_split){0};
  }
}

static void release(kerf_propagator *p, const waiting *w) {
  w->edge->replicated &= ~kerf_split_axes(&w->split, 1);
  w->edge->closed_dims &= ~(1U << w->dim);
  kerf_seed_dimension(p, w->edge, w->dim, &w->split);
  w->edge->closed_dims |= (unsigned)w->closed << w->dim;
}

static int by_priority(const void *left, const void *right) {
  int a = ((const waiting *)left)->priority, b = ((const waiting *)right)->priority;
  return (a > b) - (a < b);
}

kerf_propagator *kerf_propagate_by_priority(kerf_arena *scratch, kerf_network *network) {
  queue later = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    if (edge->value && edge->value->sharding && !edge->is_pinned) hold_back(scratch, edge, &later);
  }
  if (later.count > 0) qsort(later.at, later.count, sizeof *later.at, by_priority);
  kerf_propagator *p = kerf_propagator_new(scratch, network);
  for (int i = 0; i < later.count; i++) {
    if (i == 0 || later.at[i].priority != later.at[i - 1].priority)
      kerf_propagate_contractions_last(p);
    release(p, &later.at[i]);
  }
  kerf_propagate_contractions_last(p);
  kerf_propagator_keep(p);
  return p;
}
