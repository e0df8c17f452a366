// The partitioner: from one graph to a graph for each device of a mesh. It reads no variable's
// bytes and talks to no one; every rank derives the same plan. All of it lives in the arena that it
// is given, and runs under the caller's guard.
#ifndef KERF_PARTITIONER_PARTITION_H
#define KERF_PARTITIONER_PARTITION_H

#include <string.h>

#include "graph/graph.h"
#include "partitioner/config/hardware.h"

// A placement file, parsed.
typedef struct kerf_config kerf_config;
KERF_MUST_USE kerf_status kerf_config_read(kerf_arena *arena, const char *path, kerf_config **out);

// Reads "data=2,model=2".
KERF_MUST_USE kerf_status kerf_mesh_parse(kerf_arena *arena, const char *text, kerf_mesh *out);

// Settles the mesh from `asked` (--mesh), `config` and the model's `annotated` mesh; the first two
// may be NULL. With no word from any, the mesh is model=ranks. Refuses contradictions, and a mesh
// whose size is not a multiple of `ranks`; but it may be smaller if the config names devices or
// ranks.
KERF_MUST_USE kerf_status kerf_choose_mesh(const kerf_mesh *asked, const kerf_config *config,
                                           const kerf_mesh *annotated, int ranks, kerf_mesh *out);

// Devices that run ops together. Devices have numbers in the plan: rank r hosts the r-th of equal
// runs of them. Stages may share devices.
typedef struct kerf_stage {
  kerf_mesh mesh;  // It never has the axis `stage` of a pipeline.
  int device_count;
  const int *devices;  // They fill the mesh in row-major order.
  const char *name;    // The first that the config or the model gives it, or NULL.
} kerf_stage;
kerf_stage kerf_stage_copy(kerf_arena *arena, const kerf_stage *stage);  // With all it points to.

// Whether the config, which may be NULL, or the model puts anything on a named device.
bool kerf_names_devices(const kerf_graph *graph, const kerf_config *config);

// A variable, and where the plan puts it.
typedef struct kerf_placed_variable {
  const struct kerf_variable *variable;
  kerf_sharding sharding;  // Over its stage's mesh.
  int stage;               // Among the plan's.
} kerf_placed_variable;

// An argument or a variable of the model.
typedef struct kerf_model_name {
  const char *name;   // As the graph has it.
  const char *alias;  // "arg3", or NULL.
} kerf_model_name;

// What the axis `model` does with a layer whose split no later layer contracts away.
typedef enum kerf_lone_layers {
  KERF_SPLIT_MOST_LAYERS,  // The largest, until three quarters of the weights are split.
  KERF_SPLIT_NO_LONE_LAYERS,
  KERF_SPLIT_ALL_LAYERS,
  KERF_LONE_LAYER_RULES
} kerf_lone_layers;

// Which weights the axis `model` splits. All zero is the usual way. Sizes are in elements.
typedef struct kerf_weight_choice {
  kerf_lone_layers lone_layers;
  int64_t smallest_layer;  // A smaller one is split only by a larger one's split.
  int64_t smallest_table;  // That is split by rows. 0 leaves all tables whole.
} kerf_weight_choice;

// The mesh axes, by name, that split each of a tensor's leading dimensions.
typedef struct kerf_named_sharding {
  int rank, axis_count;
  const char *names[KERF_MAX_MESH_AXES];  // Major axis first.
  int dims[KERF_MAX_MESH_AXES];
} kerf_named_sharding;
// Reads "data,null" or "null,data+model".
KERF_MUST_USE kerf_status kerf_parse_named_sharding(kerf_arena *arena, const char *text,
                                                    kerf_named_sharding *out);

// How an argument or a result meets the caller: whole on device 0, or as the devices' own shards.
typedef struct kerf_handover {
  bool is_sharded;
  const kerf_named_sharding *split;  // NULL leaves it to propagation.
  const char *name;                  // For errors.
} kerf_handover;

typedef struct kerf_handovers {
  const kerf_handover *args, *results;  // In the graph's order. NULL if all of them are whole.
} kerf_handovers;

typedef struct kerf_partition_options {
  kerf_mesh mesh;             // From kerf_choose_mesh. The graph's own is the annotations'.
  const kerf_config *config;  // May be NULL.
  int ranks;  // That host the devices. 0 is as many as the mesh and the names ask for.
  kerf_hardware hardware;
  // The rank at each place of the mesh; the others idle. NULL leaves it to the config, else fills
  // the mesh with all ranks in order.
  const int *mesh_ranks;
  kerf_weight_choice weights;
  // For a mesh with the axis `stage`: the relative speed of each stage. NULL leaves it to the
  // config, else makes them equal.
  const double *stage_speeds;
  int microbatches;  // 0 leaves it to the config, else to the batch and the number of stages.
  // Variables that keep the place of an earlier plan, so that what was prepared is shared.
  const kerf_placed_variable *pinned;
  int pinned_count;
  // The stages and the device count of the plan that the pins are from. This plan starts with them.
  const kerf_stage *pinned_stages;
  int pinned_stage_count, pinned_device_count;
  const int *pinned_units;
  // For the config's rules, which may name a tensor by its alias, or one that the graph does not
  // use. Without these, they see only the graph's own names.
  const kerf_model_name *names;
  int name_count;
  // Leaves out the plan's collectives, fallbacks and `propagated`, which only explain it. That
  // saves over half the time.
  bool only_to_run;
  // Splits a training step's state over the axis `data`, as the config's `shard_state` does.
  bool shard_state;
  kerf_handovers handovers;  // They outlive the plan.
} kerf_partition_options;
bool kerf_shards_state(const kerf_partition_options *options);  // By their word or the config's.

// Collectives of one kind and size. Handing out inputs and gathering results are not listed.
typedef struct kerf_planned_collective {
  // "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "permute" or "transfer".
  const char *kind;
  int64_t bytes;  // Of one device's operand; the largest, if they differ.
  int64_t count;  // With micro-batches, and with loop trips where those are known.
  kerf_loc first;
} kerf_planned_collective;

typedef struct kerf_plan {
  kerf_mesh mesh;
  int device_count;  // The mesh's, or more if the config or the model names more.
  int rank_count;
  const int *units;  // What each device computes on. NULL if the job has no GPUs.
  // First the whole mesh, or else its slices along the axis `stage`, in order. Then
  // those that are named, and those that lowering needs; some may have no op.
  KERF_ARRAY(kerf_stage) stages;
  int microbatches;  // From 1. Each device's graph holds all of them.
  KERF_ARRAY(const char *) notices;
  KERF_ARRAY(kerf_placed_variable) variables;
  KERF_ARRAY(kerf_planned_collective) collectives;
  KERF_ARRAY(const kerf_op *) fallbacks;  // Ops that run on operands gathered for want of a rule.
  // The graph of the first micro-batch, with a sharding on every value that is on the first
  // stage's mesh. On one device, or `only_to_run`, just the graph.
  const kerf_graph *propagated;
  uint64_t hash;                     // Of the graph, the mesh and every decision; 0 on one device.
  struct kerf_decisions *decisions;  // For kerf_lower.
} kerf_plan;

static inline int kerf_plan_unit(const kerf_plan *plan, int device) {
  return plan->units ? plan->units[device] : KERF_CPU_UNIT;
}

// Whether all of the variables are on named devices, and none on the mesh.
static inline bool kerf_plan_is_placed_by_name(const kerf_plan *plan) {
  for (int i = 0; i < plan->mesh.axis_count; i++)
    if (strcmp(plan->mesh.names[i], "stage") == 0) return false;
  for (int i = 0; i < plan->variables.count; i++)
    if (plan->variables.at[i].stage == 0) return false;
  return plan->variables.count > 0;
}

// `graph` has been simplified. Annotations are on its arguments, variables and `shard` ops.
KERF_MUST_USE kerf_status kerf_partition(kerf_arena *arena, const kerf_graph *graph,
                                         const kerf_partition_options *options, kerf_plan **out);

// One of a graph's arguments, or one of its own results.
typedef struct kerf_end {
  bool is_result;
  int index;
} kerf_end;

// A box of an argument or a result, and the device whose graph takes or gives it.
typedef struct kerf_device_box {
  int device, microbatch;
  kerf_box box;
} kerf_device_box;
typedef KERF_ARRAY(kerf_device_box) kerf_device_boxes;
// A whole tensor is one piece, on device 0. A sharded one has its shards that are not empty, by
// micro-batch. Any two boxes are equal or apart.
kerf_device_boxes kerf_plan_pieces(kerf_arena *arena, const kerf_plan *plan, kerf_end end);

// Builds what `device` runs. Its arguments and results are its pieces of the whole graph's, in
// order. Device 0 hands out and gathers the whole ones with collectives. Variable ops name just the
// device's box. Checks run on device 0. All devices start their collectives in the same order, and
// take the same way through control flow. The graph has no annotations. On one device it may share
// its ops with the graph that was partitioned.
KERF_MUST_USE kerf_status kerf_lower(kerf_arena *arena, const kerf_plan *plan, int device,
                                     kerf_graph **out);

// The part of a tensor of `shape` that the mesh's `device`-th device holds.
kerf_box kerf_shard_box(const kerf_mesh *mesh, const kerf_sharding *sharding,
                        const kerf_shape *shape, int device);

#endif
