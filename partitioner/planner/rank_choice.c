// Which ranks a plan uses, and where in its mesh.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "partitioner/planner/choice.h"

typedef struct address {
  double key;  // The lowest comes first.
  int rank;
} address;

static int by_key(const void *left, const void *right) {
  const address *a = left, *b = right;
  if (a->key != b->key) return a->key < b->key ? -1 : 1;
  return a->rank - b->rank;
}

static int *in_order(kerf_arena *arena, address *addresses, int count) {
  qsort(addresses, (size_t)count, sizeof *addresses, by_key);
  int *ranks = KERF_NEW(arena, int, count);
  for (int i = 0; i < count; i++) ranks[i] = addresses[i].rank;
  return ranks;
}

static double fastest_first(const kerf_cluster *cluster, int rank) {
  // Among equals, a host fills before the next one is used.
  return -cluster->ranks[rank].per_second[KERF_RATE_MATMUL] + cluster->hosts[rank] * 1e-3;
}

static double largest_first(const kerf_cluster *cluster, int rank) {
  double memory = cluster->ranks[rank].memory;
  return (memory > 0 ? -memory : -0x1p50) + cluster->hosts[rank];
}

static double nearest_first(const kerf_cluster *cluster, int rank) { return cluster->hosts[rank]; }

kerf_rank_orders kerf_list_rank_orders(kerf_arena *arena, const kerf_cluster *cluster) {
  static double (*const keys[])(const kerf_cluster *, int) = {fastest_first, largest_first,
                                                              nearest_first};
  int count = cluster->rank_count;
  address *addresses = KERF_NEW(arena, address, count);
  kerf_rank_orders orders = {0};
  for (size_t k = 0; k < KERF_COUNT(keys); k++) {
    for (int rank = 0; rank < count; rank++)
      addresses[rank] = (address){keys[k](cluster, rank), rank};
    const int *order = in_order(arena, addresses, count);
    bool is_new = true;
    for (int i = 0; i < orders.count; i++)
      is_new &= memcmp(orders.at[i], order, (size_t)count * sizeof *order) != 0;
    if (is_new) KERF_PUSH(arena, orders, order);
  }
  return orders;
}

kerf_choice kerf_choose_ranks(kerf_arena *arena, const kerf_cluster *cluster,
                              const kerf_shape_choice *shape, const int *order) {
  int used = kerf_ranks_used(shape), per_stage = used / shape->stages;
  address *addresses = KERF_NEW(arena, address, used);
  for (int i = 0; i < used; i++) addresses[i] = (address){cluster->hosts[order[i]], order[i]};
  kerf_choice choice = {*shape, in_order(arena, addresses, used),
                        KERF_NEW(arena, double, shape->stages)};
  double fastest = 0;
  for (int i = 0; i < used; i++) {
    double speed = cluster->ranks[choice.ranks[i]].per_second[KERF_RATE_MATMUL];
    double *share = &choice.shares[i / per_stage];
    *share = i % per_stage == 0 ? speed : fmin(*share, speed);
    fastest = fmax(fastest, speed);
  }
  for (int s = 0; s < shape->stages; s++) choice.shares[s] /= fastest;
  return choice;
}
