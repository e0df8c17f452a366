// Which ranks a plan uses, and where in its mesh.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "partitioner/planner/choice.h"

typedef struct seat {
  double key;  // The lowest comes first.
  int rank;
} seat;

static int by_key(const void *left, const void *right) {
  const seat *a = left, *b = right;
  if (a->key != b->key) return a->key < b->key ? -1 : 1;
  return a->rank - b->rank;
}

static int *in_order(kerf_arena *arena, seat *seats, int count) {
  qsort(seats, (size_t)count, sizeof *seats, by_key);
  int *ranks = KERF_NEW(arena, int, count);
  for (int i = 0; i < count; i++) ranks[i] = seats[i].rank;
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
  seat *seats = KERF_NEW(arena, seat, count);
  kerf_rank_orders orders = {0};
  for (size_t k = 0; k < KERF_COUNT(keys); k++) {
    for (int rank = 0; rank < count; rank++) seats[rank] = (seat){keys[k](cluster, rank), rank};
    const int *order = in_order(arena, seats, count);
    bool is_new = true;
    for (int i = 0; i < orders.count; i++)
      is_new &= memcmp(orders.at[i], order, (size_t)count * sizeof *order) != 0;
    if (is_new) KERF_PUSH(arena, orders, order);
  }
  return orders;
}

kerf_choice kerf_seat_ranks(kerf_arena *arena, const kerf_cluster *cluster,
                            const kerf_shape_choice *shape, const int *order) {
  int used = kerf_ranks_used(shape), per_stage = shape->data * shape->model;
  seat *seats = KERF_NEW(arena, seat, used);
  for (int i = 0; i < used; i++) seats[i] = (seat){cluster->hosts[order[i]], order[i]};
  kerf_choice choice = {*shape, in_order(arena, seats, used),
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
