// Moving a tensor from one sharding to another, by the cheapest route. The route depends on the
// shardings alone, so every device takes the same one.
#ifndef KERF_PARTITIONER_LOWER_RESHARD_H
#define KERF_PARTITIONER_LOWER_RESHARD_H

#include "partitioner/lower/exchange.h"

// A tensor as one device holds it.
typedef struct kerf_shard {
  kerf_value *value;
  const kerf_shape *shape;  // Of the whole tensor.
  const kerf_split *sharding;
  kerf_axis_set partial;  // Axes over which it has yet to be reduced, by `combiner`.
  kerf_opcode combiner;
} kerf_shard;

// Returns the device's shard in `sharding`, fully reduced.
kerf_value *kerf_reshard(kerf_emitter *e, const kerf_shard *shard, const kerf_split *sharding);

// Returns the device's shard of a tensor that device 0 alone has, as `whole`; others pass NULL.
kerf_value *kerf_hand_out(kerf_emitter *e, kerf_value *whole, const kerf_type *type,
                          const kerf_split *sharding);
// Returns the whole tensor on device 0, and NULL on the others. It must not be partial.
kerf_value *kerf_hand_in(kerf_emitter *e, const kerf_shard *shard);

#endif
