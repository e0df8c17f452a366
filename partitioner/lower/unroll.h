// Micro-batches of a training step. Its rows meet in each gradient, so they cannot run as separate
// models. The step is written out once for each micro-batch, in one graph that adds the gradients
// up.
#ifndef KERF_PARTITIONER_LOWER_UNROLL_H
#define KERF_PARTITIONER_LOWER_UNROLL_H

#include "partitioner/stages/assignment.h"

// `rows` has a device for each micro-batch. The ops of `*step` keep their stages, and it becomes
// the new graph. Any op that needs all the rows gets them, so the results are those of the whole
// batch.
KERF_MUST_USE kerf_status kerf_unroll_step(kerf_arena *arena, const kerf_network *rows,
                                           kerf_stage_table *table, kerf_assignment *step);

#endif
