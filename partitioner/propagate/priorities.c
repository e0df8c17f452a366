#include "partitioner/propagate/priorities.h"

#include <stdlib.h>

// A dimension that stays whole and closed until its turn.
typedef struct waiting {
  int priority, dim;
  kerf_site *site;
  kerf_cut cut;
  bool closed;
} waiting;

typedef KERF_ARRAY(waiting) queue;

static void hold_back(kerf_arena *scratch, kerf_site *site, queue *later) {
  for (int d = 0; d < site->shape->rank; d++) {
    int priority = site->value->sharding->dims[d].priority;
    if (priority == 0 || site->layout[d].count == 0) continue;
    KERF_PUSH(scratch, *later,
              (waiting){priority, d, site, site->layout[d], site->closed_dims >> d & 1});
    site->replicated |= kerf_cut_axes(&site->layout[d], 1);  // Or another dimension takes them.
    site->closed_dims |= 1U << d;
    site->layout[d] = (kerf_cut){0};
  }
}

static void release(kerf_propagator *p, const waiting *w) {
  w->site->replicated &= ~kerf_cut_axes(&w->cut, 1);
  w->site->closed_dims &= ~(1U << w->dim);
  kerf_seed_dimension(p, w->site, w->dim, &w->cut);
  w->site->closed_dims |= (unsigned)w->closed << w->dim;
}

static int by_priority(const void *left, const void *right) {
  int a = ((const waiting *)left)->priority, b = ((const waiting *)right)->priority;
  return (a > b) - (a < b);
}

kerf_propagator *kerf_propagate_by_priority(kerf_arena *scratch, kerf_network *network) {
  queue later = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_site *site = &network->sites[id];
    if (site->value && site->value->sharding && !site->is_pinned) hold_back(scratch, site, &later);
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
