// A cluster as the planner sees it: how fast each rank computes, and how the ranks are joined.
// docs/planner.md describes the file.
#ifndef KERF_PARTITIONER_PLANNER_CLUSTER_H
#define KERF_PARTITIONER_PLANNER_CLUSTER_H

#include "graph/workload.h"

typedef struct kerf_rank_rates {
  double per_second[KERF_RATE_COUNT];
  double memory;  // In bytes; 0 is no limit.
} kerf_rank_rates;

// A link carries `bytes_per_second` each way at once. The ranks of a host share the far one.
typedef struct kerf_link_rates {
  double latency, bytes_per_second;
} kerf_link_rates;

typedef struct kerf_cluster {
  int rank_count;
  kerf_rank_rates *ranks;
  int *hosts;  // For each rank, the lowest rank on its host.
  kerf_link_rates links[KERF_REACH_COUNT];
} kerf_cluster;

// The stated defaults, for `threads` cores that run the kernels of `isa`.
kerf_rank_rates kerf_default_rates(const char *isa, int threads);
// Like ranks on one host, with the default links.
kerf_cluster kerf_cluster_of(kerf_arena *arena, int rank_count, kerf_rank_rates rates);
// The same kind of cluster with another number of ranks: the ranks and their hosts repeat.
kerf_cluster kerf_cluster_resized(kerf_arena *arena, const kerf_cluster *cluster, int rank_count);
int kerf_cluster_host_count(const kerf_cluster *cluster);

KERF_MUST_USE kerf_status kerf_cluster_read(kerf_arena *arena, const char *path, kerf_cluster *out);
const char *kerf_cluster_format(kerf_arena *arena, const kerf_cluster *cluster);

#endif
