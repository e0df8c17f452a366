// Halos: the parts of its neighbours' shards that a device needs beside its own.
#ifndef KERF_PARTITIONER_LOWER_FORMS_HALO_H
#define KERF_PARTITIONER_LOWER_FORMS_HALO_H

#include "partitioner/lower/exchange.h"

// The indices from `start` up to `end` along one dimension.
typedef struct kerf_index_range {
  int64_t start, end;
} kerf_index_range;

static inline int64_t kerf_span_size(kerf_index_range span) {
  return kerf_max(span.end - span.start, 0);
}
// What `device` holds of a dimension of `size`.
kerf_index_range kerf_span_of_split(const kerf_grid *grid, const kerf_split *split, int64_t size,
                                    int device);

typedef struct kerf_halo {
  int dim;
  int64_t size;                    // Of the whole dimension.
  const kerf_split *split;         // How the tensor is split along it: over `group`, or not at all.
  kerf_group group;                // In the order of the shards.
  const kerf_index_range *wanted;  // By member. Each lies within the dimension, or is empty.
} kerf_halo;

// Takes the device's shard, and returns the span that it wants. Only what it lacks is moved.
kerf_value *kerf_exchange_halo(kerf_emitter *e, const kerf_halo *halo, kerf_value *shard);

#endif
