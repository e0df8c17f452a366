// Micro-batches: a model whose rows are independent runs as several smaller ones.
//
// The micro-batches are found as the devices of a mesh over which the batch is split. The rows are
// independent if those devices would need no collective.
#ifndef KERF_PARTITIONER_LOWER_MICROBATCH_H
#define KERF_PARTITIONER_LOWER_MICROBATCH_H

#include "partitioner/stages/assignment.h"

typedef struct kerf_microbatches {
  int count;
  kerf_network *rows;         // Or NULL. Its device m has micro-batch m,
  const kerf_graph **graphs;  // whose graph is here. Equal ones in a row are one.
  const char *shortfall;      // Why there are fewer than were asked for, or NULL.
} kerf_microbatches;

// If `asked` is 0, there are as many as suit the pipeline that `whole` makes, if it makes one.
// A training step gets no graphs: `whole` itself is unrolled, as unroll.h says.
KERF_MUST_USE kerf_status kerf_split_rows(kerf_arena *arena, kerf_assignment *whole,
                                          kerf_stage_table *table, int asked,
                                          kerf_microbatches *out);

#endif
