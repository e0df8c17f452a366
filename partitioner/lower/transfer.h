// Transfers: boxes of a tensor go from one stage to another, as a message for each pair of devices.
// A device that is in both stages keeps what it has.
#ifndef KERF_PARTITIONER_LOWER_TRANSFER_H
#define KERF_PARTITIONER_LOWER_TRANSFER_H

#include "partitioner/lower/reshard.h"

typedef struct kerf_transfer {
  const kerf_stage *from, *to;
  const kerf_grid *grid;  // Of `from`.
  kerf_shard shard;       // Its value is NULL on a device that is not in `from`.
  kerf_dtype dtype;
  const kerf_box *wanted;  // By member of `to`.
} kerf_transfer;

// Every device calls this, with its number in the plan as the emitter's device. Sends, and returns
// the tiles that make up the device's box, without waiting for them.
kerf_tiles kerf_start_transfer(kerf_emitter *e, const kerf_transfer *transfer);

#endif
