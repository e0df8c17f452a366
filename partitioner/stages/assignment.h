// A graph with all that is decided about it: where each value lives, in which order the ops run,
// and how each stage splits them.
#ifndef KERF_PARTITIONER_STAGES_ASSIGNMENT_H
#define KERF_PARTITIONER_STAGES_ASSIGNMENT_H

#include "partitioner/core/network.h"
#include "partitioner/propagate/matcher.h"
#include "partitioner/stages/stage_table.h"

typedef struct kerf_assignment {
  const kerf_graph *graph;
  int *stages;  // By value id, as is the next.
  // It is not made on its own stage and sent, but on each stage that uses it, for just the part
  // that is used: an argument, a cheap op, or a slice or concatenation of what lives elsewhere.
  bool *is_deferred;
  kerf_map control_stages;  // An op of control flow, by its address, to the stage that follows it.
  // By position in the body: the most transfers on a path to the op. One micro-batch's ops of a
  // wave run beside the next one's of the wave before.
  int *waves;
  int wave_count;
  // By stage. Each covers the whole graph, as if it all ran on that stage's mesh, and decides for
  // the ops that do. Stages with one mesh share it.
  KERF_ARRAY(kerf_network *) networks;
} kerf_assignment;

// All of it on stage 0, without its network.
kerf_assignment kerf_one_stage(kerf_arena *arena, const kerf_graph *graph);
// Fills in all but the networks. It may add stages to the stage table.
void kerf_assign_stages(kerf_arena *arena, const kerf_graph *graph, kerf_stage_table *table,
                        kerf_matcher *matcher, const kerf_partition_options *options,
                        kerf_assignment *out);

// The same for a graph whose values have their stages. `microbatches` has one for each op of its
// body, and each comes a wave after the one before.
enum { KERF_ALL_ROWS = -1 };
void kerf_adopt_stages(kerf_arena *arena, const kerf_graph *graph, kerf_stage_table *table,
                       int *stages, const int *microbatches, kerf_assignment *out);

// The stage with every device that takes part in a loop or a branch.
int kerf_control_stage(const kerf_assignment *assignment, const kerf_op *op);
// Whether the value is a slice or a concatenation, whose boxes are boxes of its operands.
bool kerf_is_made_of_boxes(const kerf_value *value);

#endif
