// Tensors that stay split over the devices: inputs that each rank gives its own part of, results
// that are never gathered, and state that stays where it is from one run to the next.
//
// A shard is a box of a tensor, stored dense and row-major. With one device on each rank and no
// pipeline, a rank has at most one shard of a tensor. The library owns the structs here, and later
// versions may add to the end of each.
#ifndef KERF_SHARDS_H
#define KERF_SHARDS_H

#include "kerf/kerf.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kerf_shard_info {
  kerf_box box;  // Never empty.
  // This rank's place among those that hold the same box, and their number. The shards with
  // `replica` 0 cover a result or a state exactly once.
  int replica, replica_count;
} kerf_shard_info;

// What this rank holds of one tensor. No box is listed twice.
typedef struct kerf_layout_info {
  const char *name;  // Of an input or a state, one that leads to it. A result may have none.
  kerf_type type;    // Of the whole.
  int shard_count;
  const kerf_shard_info *const *shards;
  // Of a state: the name that it was given a value by, else `name`; and whether it has a value yet.
  const char *given_as;
  bool has_value;
} kerf_layout_info;

// The index of the argument that `name` leads to; -1 if it leads to none, as for a variable that no
// argument stands for. An ambiguous name is an error.
kerf_status kerf_runner_find_argument(const kerf_runner *runner, const char *name, int *out);

// Inputs and results. These two are collective, and come before the first compile.
//
// `split` names the mesh axes for each dimension, as in "data,null" or "null,data+model"; those
// left out at the end are whole. The elements are dealt out as evenly as they can be, and the first
// devices get any extra. NULL leaves the split to the model, the placement file and propagation.
//
// `type` is that of the whole input; NULL stands for the model's own. To change it later, call
// kerf_runner_set_input with a tensor that has no data.
kerf_status kerf_runner_shard_input(kerf_runner *runner, const char *name, const kerf_type *type,
                                    const char *split);
kerf_status kerf_runner_shard_result(kerf_runner *runner, int index, const char *split);

// The layouts of the last compile or run, which last until a compile for other types. A tensor that
// is not sharded has one shard, on rank 0. NULL if there is no such input or result.
const kerf_layout_info *kerf_runner_input_layout(const kerf_runner *runner, const char *name);
const kerf_layout_info *kerf_runner_result_layout(const kerf_runner *runner, int index);

// Each rank gives all the shards of its layout, and replicas must hold the same values. As with a
// whole input, a shard stays set and each run reads it in place; a run refuses one whose shape is
// not its box's. A NULL `tensor` takes it away again.
kerf_status kerf_runner_set_input_shard(kerf_runner *runner, const char *name, int shard,
                                        const kerf_tensor *tensor);
// As kerf_runner_set_result and kerf_runner_result, for one of this rank's shards.
kerf_status kerf_runner_set_result_shard(kerf_runner *runner, int index, int shard,
                                         const kerf_tensor *tensor);
const kerf_tensor *kerf_runner_result_shard(const kerf_runner *runner, int index, int shard);

// State: the model's mutable variables, and the arguments that are bound to results.
//
// Collective, before the first compile. Each run leaves the result at `index` on its devices as the
// next run's value of the argument `name`, and does not return it. The argument gets its first
// value as a mutable variable does, before or after this call: as a weight, or as an input.
kerf_status kerf_runner_bind_state(kerf_runner *runner, const char *name, int index);

// Finds the result to bind to each of the arguments that `names` lead to, as docs/training.md
// describes: by the placement file's `feedback`, else by name, else in order. It refuses a pairing
// that has a rival. `results[i]` is -1 for a name that leads to a mutable variable, or to nothing.
// It is not collective.
kerf_status kerf_runner_match_state(const kerf_runner *runner, const char *const *names, int count,
                                    int *results);

// Writes the elements of `box`, dense and row-major, to `out`. See kerf_status_new for failing.
typedef kerf_status (*kerf_box_reader)(void *context, const kerf_box *box, void *out);
// As kerf_runner_set_weight, but each rank calls `read` for just the boxes that it needs, on the
// calling thread, in any compile or run. `context` is lent for the runner's life. A NULL `read`
// gives zeros, and a NULL `type` stands for the model's own. It replaces any earlier weight.
kerf_status kerf_runner_set_weight_reader(kerf_runner *runner, const char *name,
                                          const kerf_type *type, kerf_box_reader read,
                                          void *context);

// Collective, after a compile or a run. Gathers all of one state, by its place in the list below,
// into rank 0's `out`. Unlike kerf_runner_read_variables, it needs no room for the others.
kerf_status kerf_runner_gather_state(kerf_runner *runner, int state, void *out);

// The rest are not collective. All ranks list the same states in the same order, bound arguments
// first. A layout has shards from the first compile on, and lasts until a compile for other types.
int kerf_runner_state_count(const kerf_runner *runner);
const kerf_layout_info *kerf_runner_state_layout(const kerf_runner *runner, int state);  // Or NULL.
// These copy one shard out of its device, or into it. All replicas must be given the same values.
kerf_status kerf_runner_read_state_shard(kerf_runner *runner, int state, int shard, void *out);
kerf_status kerf_runner_write_state_shard(kerf_runner *runner, int state, int shard,
                                          const void *data);

#ifdef __cplusplus
}
#endif
#endif
