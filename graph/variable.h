// A variable is a name, a type and a source of bytes, so that planning never needs the bytes.
#ifndef KERF_GRAPH_VARIABLE_H
#define KERF_GRAPH_VARIABLE_H

#include "base/shape.h"

typedef struct kerf_variable kerf_variable;
struct kerf_variable {
  const char *name;
  kerf_type type;
  bool is_mutable;
  kerf_loc loc;
  // Writes the elements of `box`, densely, to `out`. NULL if the variable has no value yet.
  kerf_status (*read)(const kerf_variable *self, const kerf_box *box, void *out);
  // Says cheaply where the bytes come from. Two processes that get the same answer read the same
  // bytes; two copies of a file give different answers. NULL if only some boxes can be read.
  kerf_status (*identify)(const kerf_variable *self, uint64_t *out);
  const void *source;                      // For those two.
  const struct kerf_placement *placement;  // Or NULL.
  // Threads may call `read` at once, and a few rows cost no more than their share.
  bool reads_in_parts;
  bool is_only_read;  // It is mutable, but its model stores to no variable.
};

// Gives `variable` the source `data`, which must outlive it: all its elements, or one for a splat.
void kerf_variable_from_memory(kerf_variable *variable, const void *data, bool splat);

// One process's share of hashing some variables. The sums of all `count` shares add up to a hash of
// all the names and bytes, whatever `count` is. Stored files hold such hashes.
typedef struct kerf_digest_share {
  int index, count;
  int64_t pieces;  // That have gone by.
  uint64_t sum;
} kerf_digest_share;
KERF_MUST_USE kerf_status kerf_variable_digest(const kerf_variable *variable,
                                               kerf_digest_share *share);

#endif
