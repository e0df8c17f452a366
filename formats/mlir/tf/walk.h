// What building a function of TensorFlow's keeps track of, beside legalize/site.h.
#ifndef KERF_FORMATS_MLIR_TF_WALK_H
#define KERF_FORMATS_MLIR_TF_WALK_H

#include "formats/mlir/tf/module.h"
#include "formats/mlir/tf/ops/ops.h"

// The replicas that run one program, and meet in its `CrossReplicaSum`s.
typedef struct tf_team {
  int size;
  int *next_meeting;                         // Of each replica.
  KERF_ARRAY(struct tf_arrival *) meetings;  // Each has an item for each replica.
} tf_team;

// Where the walk is. An op that changes this sets it back.
typedef struct tf_context {
  tf_team *team;  // NULL outside any.
  int replica;
  const mlir_attr *aliases;  // The `devices` of the replicate; or NULL.
  bool in_program;           // Inside what is placed as a whole, so ops' own devices do not count.
  bool is_trial;             // The graph is only built to see whether it can be.
} tf_context;

// What a handle stands for, if not for a variable.
typedef struct tf_object {
  kerf_values parts;  // The resources that are tiles of one, as `tiling` says.
  mlir_tiling tiling;
  struct tf_compiled *compiled;  // Of a status or a key; else NULL.
  int core;                      // Of a key; -1 for a status.
} tf_object;

typedef struct tf_promise {
  const mlir_op *op;
  kerf_block *block;
  kerf_value *value;  // NULL until it is kept.
} tf_promise;

typedef struct tf_walk {
  tf_context context;
  kerf_map placements;  // Those that the model lacks.
  KERF_ARRAY(tf_object) objects;
  kerf_map teams;  // From a program to its replicas, where they stand in no replicate.
  const tf_function *entry;
  kerf_value *const *fed;  // The inputs for the entry's feeds.
  kerf_block stand_ins;    // Its arguments are the promises'.
  KERF_ARRAY(tf_promise) promises;
  int64_t steps;
  int loop_depth;
} tf_walk;

// walk.c
// Starts the walk's `tf`, and returns the function's arguments: the caller's, and the handles.
kerf_values kerf_tf_start(mlir_site *s, const kerf_call *call);
// Counts the op, and moves the builder to the device that it names, if any.
void kerf_tf_enter_op(mlir_site *s);
// The device that `name`, which may be NULL or an alias, is for this replica; or NULL.
const char *kerf_tf_device(const mlir_site *s, const char *name);
// The device of a core of this replica, where nothing else names one.
const char *kerf_tf_core(mlir_site *s, int core, int cores);
// Returns NULL, as if nothing were placed, unless the devices differ.
const kerf_placement *kerf_tf_stage(mlir_site *s, const char *const *devices, int count,
                                    kerf_mesh mesh);
kerf_value *kerf_tf_handle(mlir_site *s, int64_t number);
kerf_value *kerf_tf_new_object(mlir_site *s, tf_object object);
// The number of a variable; or, with `*object` set, of no variable. Fails on an empty handle.
int kerf_tf_resolve(mlir_site *s, kerf_value *handle, const tf_object **object);

// promises.c. Cores and replicas run at once, but the text lists one after the other. So a result
// that needs what a later one gives is a stand-in at first, and is replaced at the end.
kerf_value *kerf_tf_promise(mlir_site *s, const kerf_type *type);
void kerf_tf_keep_promise(mlir_site *s, const kerf_value *stand_in, kerf_value *value);
// Replaces the stand-ins, in `results` too, and puts the ops in an order in which they can run.
void kerf_tf_settle(mlir_site *s, kerf_values results);

// tiles.c
// Reads a sharding, which is replicated after a failure.
mlir_tiling kerf_tf_tiling(mlir_site *s, const mlir_attr *attr);
// A tiling over devices in ascending order. With no `tiles` it is replicated.
mlir_tiling kerf_tf_even_tiling(mlir_site *s, kerf_list tiles, int count);
// Annotates `x` over the mesh of the builder's placement, or else the model's.
kerf_value *kerf_tf_annotate(mlir_site *s, kerf_value *x, const mlir_tiling *tiling);
bool kerf_tf_holds(const mlir_tiling *tiling, int device);
// `parts` has each device's share. With `whole`, which may be NULL, their padding is cut off.
kerf_value *kerf_tf_join(mlir_site *s, const mlir_tiling *tiling, kerf_value *const *parts,
                         const kerf_shape *whole);
kerf_type kerf_tf_tile_type(const mlir_tiling *tiling, kerf_type whole);
kerf_value *kerf_tf_tile(mlir_site *s, const mlir_tiling *tiling, kerf_value *x, int device);
// As those two, outside a program. They stay on the devices that their operands are on, if there
// is one for each tile, so that nothing has to move.
kerf_value *kerf_tf_join_in_place(mlir_site *s, const mlir_tiling *tiling,
                                  kerf_value *const *parts);
kerf_value *kerf_tf_tile_in_place(mlir_site *s, const mlir_tiling *tiling, kerf_value *x,
                                  int device);

// resources.c
kerf_value *kerf_tf_read(mlir_site *s, kerf_value *handle);
// Appends the numbers of the variables that `handle` stands for, if any.
void kerf_tf_list_variables(mlir_site *s, kerf_value *handle, tf_integers *out);
void kerf_tf_write(mlir_site *s, kerf_value *handle, kerf_value *value);

// replicas.c
tf_team *kerf_tf_new_team(mlir_site *s, int size);

#endif
