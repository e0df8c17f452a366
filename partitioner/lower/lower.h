// What the rest of the partitioner needs of lowering.
#ifndef KERF_PARTITIONER_LOWER_LOWER_H
#define KERF_PARTITIONER_LOWER_LOWER_H

#include "partitioner/stages/assignment.h"

typedef struct kerf_decisions {
  kerf_stage_table table;
  kerf_assignment whole;  // Without networks if there are micro-batches.
  // On a mesh with a device for each micro-batch, which gives each its rows. NULL for just one.
  const kerf_network *rows;
  const kerf_assignment **parts;  // By micro-batch. Those with equal graphs share one.
  int part_count;  // It is 1 for a training step, whose one graph holds all its micro-batches.
  kerf_handovers handovers;
} kerf_decisions;

// Fills in the plan's collectives by lowering the first device of each stage, which has the largest
// shard of everything. So the list cannot differ from what runs.
KERF_MUST_USE kerf_status kerf_list_collectives(kerf_arena *arena, kerf_plan *plan);

// Builds the graph of one device of `rows` as a model of its own: from its shards of the arguments
// to its shards of the results, with the annotations and placements of the whole. If it needs the
// other devices, `*out` is NULL and `*mixed_at` says where.
KERF_MUST_USE kerf_status kerf_lower_rows(kerf_arena *arena, kerf_network *rows, int device,
                                          kerf_graph **out, kerf_loc *mixed_at);

#endif
