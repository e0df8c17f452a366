// Manual code (see graph/manual.h), which says for itself how it is split over some axes. Plans
// keep those axes out of it, and may split it over the others.
#ifndef KERF_PARTITIONER_PROPAGATE_MANUAL_H
#define KERF_PARTITIONER_PROPAGATE_MANUAL_H

#include "partitioner/lower/local_op.h"

// Gives the boundaries of manual code their splits, and marks the axes along which each value
// differs. It comes before all other seeds.
KERF_MUST_USE kerf_status kerf_seed_manual(kerf_network *network);

// As kerf_emit_local_op, for an op with the trait KERF_PER_DEVICE.
void kerf_emit_manual_op(kerf_emitter *e, kerf_local_op *local);
// The members of an `exchange` that the device takes part in.
kerf_group kerf_manual_group(kerf_emitter *e, const kerf_op *op);

#endif
