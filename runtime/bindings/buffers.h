// The caller's own memory for shards and for results: checking it against a layout before a run.
#ifndef KERF_RUNTIME_BINDINGS_BUFFERS_H
#define KERF_RUNTIME_BINDINGS_BUFFERS_H

#include "runtime/bindings/layout.h"

// Whether the caller has given this rank memory for any result.
bool kerf_lends_results(const kerf_runner *runner);
// Points the ties at the caller's memory, or else the runner's. Refuses a shard that is missing, a
// tensor of the wrong type, and a result that overlaps another tensor. Local; it allocates nothing.
KERF_MUST_USE kerf_status kerf_point_at_buffers(const kerf_runner *runner,
                                                const kerf_layouts *layouts);
// Copies results into the caller's memory, if the run left them in the runner's. It does so on a
// GPU, where a download into memory that is not pinned would block the rank's other devices.
void kerf_deliver_results(const kerf_layouts *layouts);

#endif
