#include "partitioner/planner/cost.h"

#include <math.h>

// A kernel that touches less finds its activations in cache.
static const double CACHED_BYTES = 8 << 20;
// Past a core's own cache they come from the shared one, so many times as fast as from memory.
static const double OWN_CACHE_BYTES = 1 << 20, SHARED_CACHE_SPEEDUP = 2;
// What a message costs its sender or its receiver, as a part of the latency within a host.
static const double MESSAGE_OVERHEAD = 0.25;
// A byte for another host passes through the system's network stack, at both ends.
static const double FAR_COPIES = 3;

double kerf_kernel_seconds(const kerf_timed_task *task, const kerf_rank_rates *rates) {
  const double *rate = rates->per_second;
  double arithmetic = task->flops / rate[task->rate] + task->vector_ops / rate[KERF_RATE_VECTOR];
  // The weights of a loop are as likely to be in cache as its activations.
  double reused = task->activation_bytes + (task->reuses_weights ? task->weight_bytes : 0);
  double uncached =
      (task->reuses_weights ? 0 : task->weight_bytes) + fmax(reused - CACHED_BYTES, 0);
  double shared = fmin(reused, CACHED_BYTES) - OWN_CACHE_BYTES;
  uncached += fmax(shared, 0) / SHARED_CACHE_SPEEDUP;
  // Prefetching hides the smaller of the two, but never quite when they are about equal.
  return task->trips *
         (1 / rate[KERF_RATE_LAUNCHES] + hypot(arithmetic, uncached / rate[KERF_RATE_MEMORY]));
}

kerf_exchange_cost kerf_cost_of_exchange(const kerf_traffic *traffic, const kerf_cluster *cluster,
                                         int crowd) {
  const kerf_link_rates *near = &cluster->links[KERF_NEAR], *far = &cluster->links[KERF_FAR];
  double near_bytes = fmax(traffic->sent[KERF_NEAR], traffic->received[KERF_NEAR]);
  double far_bytes = fmax(traffic->sent[KERF_FAR], traffic->received[KERF_FAR]);
  double latency = (near_bytes > 0 ? near->latency : 0) + (far_bytes > 0 ? far->latency : 0);
  return (kerf_exchange_cost){
      .busy = (near_bytes + FAR_COPIES * far_bytes) / near->bytes_per_second +
              traffic->messages * MESSAGE_OVERHEAD * near->latency,
      .wire = crowd * far_bytes / far->bytes_per_second,
      .latency = traffic->rounds * latency};
}
