// The cost model's smallest parts: how long each task of a device takes.
#ifndef KERF_PARTITIONER_PLANNER_COST_H
#define KERF_PARTITIONER_PLANNER_COST_H

#include "partitioner/planner/cluster.h"

double kerf_kernel_seconds(const kerf_timed_task *task, const kerf_rank_rates *rates);

typedef struct kerf_exchange_cost {
  double busy;     // The rank's own thread copies and adds for this long.
  double wire;     // The link between hosts is taken for this long.
  double latency;  // And the result is there this much later.
} kerf_exchange_cost;

// `crowd` ranks of the member's host take the same step at once.
kerf_exchange_cost kerf_cost_of_exchange(const kerf_traffic *traffic, const kerf_cluster *cluster,
                                         int crowd);

#endif
