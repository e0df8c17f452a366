// The planner: searches for the mesh, the ranks and the splits of weights that run a graph in the
// least predicted time, within each rank's memory. docs/planner.md explains the search.
//
// The same problem gives the same choice. All of it runs under the caller's guard.
#ifndef KERF_PARTITIONER_PLANNER_PLANNER_H
#define KERF_PARTITIONER_PLANNER_PLANNER_H

#include "partitioner/planner/forecast.h"

typedef enum kerf_goal { KERF_FOR_LATENCY, KERF_FOR_THROUGHPUT } kerf_goal;

typedef struct kerf_problem {
  const kerf_graph *graph;         // Simplified.
  kerf_partition_options options;  // The config and the names; the rest is the planner's.
  const kerf_cluster *cluster;
  kerf_goal goal;
  kerf_profiler profiler;
} kerf_problem;

// Without pointers, so that ranks can exchange it as bytes.
typedef struct kerf_shape_choice {
  int stages, data, model;  // All 0 keeps the mesh of the options.
  int microbatches;         // 0 leaves it to the partitioner.
  kerf_weight_choice weights;
  int sequence;  // 0 is no such axis.
} kerf_shape_choice;

typedef struct kerf_choice {
  kerf_shape_choice shape;
  int *ranks;      // At each place of the mesh. The other ranks idle.
  double *shares;  // Of the work, for each stage.
} kerf_choice;

static inline int kerf_ranks_used(const kerf_shape_choice *shape) {
  return shape->stages * shape->data * shape->model * (shape->sequence ? shape->sequence : 1);
}

// Sets the options that make kerf_partition follow the choice, which must outlive them.
void kerf_apply_choice(const kerf_choice *choice, kerf_partition_options *options);

typedef struct kerf_verdict {
  // What the search minimises: the goal's time, and a little more for each thing that complicates
  // the plan, so that the simpler one wins a near tie.
  double score;
  double memory_used;  // As a forecast's.
} kerf_verdict;

// The ways of splitting the weights that the search considers for `graph`, the usual one first.
typedef KERF_ARRAY(kerf_weight_choice) kerf_weight_choices;
kerf_weight_choices kerf_list_weight_choices(kerf_arena *arena, const kerf_graph *graph);

// If nothing fits, the error is KERF_NO_MEMORY, and says how many such ranks would do.
KERF_MUST_USE kerf_status kerf_search_plan(kerf_arena *arena, const kerf_problem *problem,
                                           kerf_choice *out);

// Keeps the mesh of the problem's options, and splits more of the weights if that makes it fit.
KERF_MUST_USE kerf_status kerf_fit_weights(kerf_arena *arena, const kerf_problem *problem,
                                           kerf_choice *out);

#endif
