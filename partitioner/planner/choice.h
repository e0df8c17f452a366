// What the search needs to know about single choices.
#ifndef KERF_PARTITIONER_PLANNER_CHOICE_H
#define KERF_PARTITIONER_PLANNER_CHOICE_H

#include "base/map.h"
#include "partitioner/planner/planner.h"

// The parts of a lane's time and memory that scale in different ways.
typedef struct kerf_outline {
  double scaling;    // Seconds that shrink with the batch: arithmetic, and collectives.
  double streaming;  // Seconds to read the weights once.
  double weight_bytes, activation_bytes;
} kerf_outline;

typedef struct kerf_trial {
  kerf_verdict verdict;
  kerf_outline outline;  // Of the first stage.
  double *memory_used;   // For each of the choice's stages; the caller provides the room.
  int64_t effort;        // Roughly the ops that were partitioned and compiled.
} kerf_trial;

// Partitions the graph as `choice` says, and predicts its run. `known` and `arena` remember the
// forecasts of earlier trials, since many choices come to the same plan; `known` may be NULL.
KERF_MUST_USE kerf_status kerf_try_choice(const kerf_problem *problem, const kerf_choice *choice,
                                          kerf_arena *arena, kerf_map *known, kerf_trial *out);

// The score of a plan of this shape, given its time for one request and its period.
double kerf_score(kerf_goal goal, const kerf_shape_choice *shape, double seconds, double period);

// Orders in which to take ranks, each a permutation of them.
typedef KERF_ARRAY(const int *) kerf_rank_orders;
kerf_rank_orders kerf_list_rank_orders(kerf_arena *arena, const kerf_cluster *cluster);
// Takes the first ranks of `order`, keeps those of one host together, and gives each stage a share
// by its speed.
kerf_choice kerf_choose_ranks(kerf_arena *arena, const kerf_cluster *cluster,
                              const kerf_shape_choice *shape, const int *order);

#endif
