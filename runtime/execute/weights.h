// The prepared weights of an engine. A weight goes by a hash of how it is computed, so programs
// for different input shapes, and devices that share a rank, find each other's.
#ifndef KERF_RUNTIME_EXECUTE_WEIGHTS_H
#define KERF_RUNTIME_EXECUTE_WEIGHTS_H

#include "backends/devices/device.h"
#include "base/map.h"

typedef struct kerf_weight {
  uint64_t key;
  struct kerf_slab *slab;
  size_t offset, bytes;
  bool filled;
} kerf_weight;

// The weights that one program was the first to need, in one block, so that nearly all of it is on
// huge pages; or in several, if the device limits their size. It lasts while any program uses any
// of them.
typedef struct kerf_slab {
  struct kerf_slab *next;
  struct kerf_weight_store *store;
  int users;
  bool holds_state;
  kerf_arena arena;
  kerf_map weights;
  size_t bytes;
  kerf_memory memory;
} kerf_slab;

// `{device}` is empty.
typedef struct kerf_weight_store {
  kerf_device *device;
  kerf_slab *slabs;
  size_t bytes;
} kerf_weight_store;

kerf_weight *kerf_find_weight(const kerf_weight_store *store, uint64_t key);  // Or NULL.

static inline void *kerf_weight_data(const kerf_weight *weight) {
  return weight->slab->memory.at + weight->offset;
}

// Adds an empty slab with one user; NULL if there is no memory.
kerf_slab *kerf_open_slab(kerf_weight_store *store);
// Makes room for a weight, under the caller's guard.
kerf_weight *kerf_add_weight(kerf_slab *slab, uint64_t key, size_t bytes);
// Lets `key` find the weight too, under the caller's guard.
void kerf_alias_weight(const kerf_weight *weight, uint64_t key);
// Allocates the slab's memory, after which it takes no more weights.
KERF_MUST_USE kerf_status kerf_commit_slab(kerf_slab *slab);
// Drops one user.
void kerf_release_slab(kerf_slab *slab);
// Frees the slabs that are left, whoever uses them.
void kerf_clear_weights(kerf_weight_store *store);

#endif
