// The stage table: the stages of a plan, from its mesh and from the devices that are named.
#ifndef KERF_PARTITIONER_STAGES_STAGE_TABLE_H
#define KERF_PARTITIONER_STAGES_STAGE_TABLE_H

#include "base/map.h"
#include "partitioner/config/config.h"

typedef struct kerf_stage_table {
  kerf_arena *arena;
  kerf_plan *plan;  // It holds the stages.
  int ranks;
  int pipeline_count;  // The first stages: the mesh's slices along `stage`, or the whole mesh.
  bool is_staged;      // Else there is just that one stage.
  int host;            // Device 0 alone, if it is staged.
  kerf_map named;      // A config's rule or a model's placement, by its address, to its stage.
} kerf_stage_table;

// Fills in the plan's device count and stages, and its notice of devices that the job lacks.
KERF_MUST_USE kerf_status kerf_stage_table_init(kerf_stage_table *table, kerf_arena *arena,
                                                const kerf_graph *graph,
                                                const kerf_partition_options *options,
                                                kerf_plan *plan);

enum { KERF_NO_STAGE = -1 };
// `key` is a rule, a placement or NULL. Returns KERF_NO_STAGE if it names no device.
int kerf_stage_table_find(const kerf_stage_table *table, const void *key);
// A stage with all the devices of the two.
int kerf_stage_table_join(kerf_stage_table *table, int a, int b);

// The index of `device` in the stage, or -1.
int kerf_stage_member(const kerf_stage *stage, int device);
// Where the model itself puts the op, or the variable that it reads. May be NULL.
const kerf_placement *kerf_placement_of(const kerf_op *op);

#endif
