// What this rank holds of an executable's inputs, results and state, worked out as it compiles.
#ifndef KERF_RUNTIME_BINDINGS_LAYOUT_H
#define KERF_RUNTIME_BINDINGS_LAYOUT_H

#include "runtime/runner/runner.h"

// One of the rank's devices, and a shard that it has.
typedef struct kerf_shard_holder {
  int device, shard;
} kerf_shard_holder;

typedef struct kerf_holding {
  bool exists;  // False for a weight, an input that was left out, and a result that is bound.
  kerf_layout_info info;
  KERF_ARRAY(kerf_shard_holder) holders;
  // By shard, as of the last run. A whole tensor that is empty has one of these, but no shard.
  kerf_tensor *tensors;
} kerf_holding;

// An argument or a result of one of the rank's graphs.
typedef struct kerf_tie {
  int index;      // Among the function's arguments or results.
  int shard;      // KERF_SPARE for a result that the caller does not get, such as a second replica.
  size_t offset;  // Of a result's place in the runner's memory.
} kerf_tie;
enum { KERF_SPARE = -1 };

// In the order that the program, or the reference, takes them.
typedef struct kerf_ties {
  int count;
  kerf_tie *at;
  kerf_tensor *tensors;
  void **data;
} kerf_ties;

typedef struct kerf_layouts {
  kerf_holding *slots, *results;  // By the runner's slots, and by the function's results.
  kerf_ties args, outs;
  size_t result_bytes;
} kerf_layouts;

// `graph` is the function's, for the runner's signature. `plan` is NULL under the reference; else
// the runner has pinned its variables. Under the caller's guard.
void kerf_lay_out(const kerf_runner *runner, kerf_arena *scratch, kerf_arena *arena,
                  const kerf_graph *graph, const kerf_plan *plan, kerf_layouts *out);

#endif
