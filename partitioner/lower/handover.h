// Arguments and results that stay sharded: how they are split, and which device has which box.
#ifndef KERF_PARTITIONER_LOWER_HANDOVER_H
#define KERF_PARTITIONER_LOWER_HANDOVER_H

#include "partitioner/lower/lower.h"

// Refuses a split with too many dimensions, or with an axis that the mesh lacks.
KERF_MUST_USE kerf_status kerf_verify_handovers(const kerf_graph *graph,
                                                const kerf_partition_options *options);
// Gives the edges of the arguments and the results their stated splits.
void kerf_seed_handovers(kerf_network *network, const kerf_partition_options *options);

// An empty tensor has no shards, so it counts as whole.
bool kerf_stays_sharded(const kerf_plan *plan, kerf_end end);
// The sharding, on its own stage, of a micro-batch's part of a tensor that stays sharded.
void kerf_handover_sharding(const kerf_plan *plan, kerf_end end, int microbatch, kerf_split *out);

static inline const kerf_value *kerf_value_at(const kerf_graph *graph, kerf_end end) {
  return (end.is_result ? graph->body->results : graph->body->args).at[end.index];
}

// The box of an argument or a result of the whole graph that belongs to a micro-batch.
kerf_box kerf_rows_of(const kerf_network *rows, const kerf_value *value, int microbatch);
// Whether the micro-batch has a part in the tensor. All read an argument that has no rows, but
// only the first gives such a result.
bool kerf_has_part(const kerf_plan *plan, kerf_end end, int microbatch);

#endif
