// Manual code (see graph/manual.h), which says for itself how it is split over some axes. Plans
// keep those axes out of it, and may split it over the others.
#ifndef KERF_PARTITIONER_PROPAGATE_MANUAL_H
#define KERF_PARTITIONER_PROPAGATE_MANUAL_H

#include "partitioner/core/network.h"

// Gives the boundaries of manual code their splits, and marks the axes along which each value
// differs. It comes before all other seeds.
KERF_MUST_USE kerf_status kerf_seed_manual(kerf_network *network);

// The axes along which an exchange or a permute moves anything.
kerf_axis_set kerf_spanned_axes(const kerf_grid *grid, const kerf_op *op);

#endif
