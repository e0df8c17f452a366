// Lowering the ops of manual code; see graph/manual.h.
#ifndef KERF_PARTITIONER_LOWER_MANUAL_OPS_H
#define KERF_PARTITIONER_LOWER_MANUAL_OPS_H

#include "partitioner/lower/local_op.h"

// As kerf_emit_local_op, for an op with the trait KERF_PER_DEVICE.
void kerf_emit_manual_op(kerf_emitter *e, kerf_local_op *local);
// The members of an `exchange` that the device takes part in.
kerf_group kerf_manual_group(kerf_emitter *e, const kerf_op *op);

#endif
