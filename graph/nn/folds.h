// Reductions, scans and windows in plain ops on whole tensors, for any associative way to combine
// two elements. The elements keep their order, and the work is linear in their number.
#ifndef KERF_GRAPH_NN_FOLDS_H
#define KERF_GRAPH_NN_FOLDS_H

#include "graph/nn/nn.h"

// Tensors of one shape, whose elements go together.
enum { KERF_WIDEST_TUPLE = 8 };
typedef struct kerf_tuple {
  kerf_value *at[KERF_WIDEST_TUPLE];
} kerf_tuple;

typedef struct kerf_folder {
  kerf_builder *b;
  const kerf_block *region;  // Takes two tuples of scalars, and returns one. Or else NULL, and then
  kerf_opcode combiner;      // this combines single values.
  int count;
  bool swaps;  // The region gets the later tuple first.
} kerf_folder;

// Whether the region is made of elementwise ops and constants alone.
bool kerf_region_is_elementwise(const kerf_block *region);
// Builds such a region on tensors of one shape. Returns a table of its values, for kerf_lifted.
kerf_value **kerf_lift_region(kerf_builder *b, const kerf_block *region, kerf_value *const *args);
static inline kerf_value *kerf_lifted(kerf_value *const *table, const kerf_value *value) {
  return table[value->op ? value->block->args.count + value->op->position : value->index];
}

kerf_tuple kerf_fold_pair(const kerf_folder *f, kerf_tuple x, kerf_tuple y);
// Dimension `dim`, which is not empty, gets size 1.
kerf_tuple kerf_fold_reduce(const kerf_folder *f, kerf_tuple x, int dim);
kerf_tuple kerf_fold_scan(const kerf_folder *f, kerf_tuple x, int dim, bool reverse);
// Folds a window of `taps` at each of the `positions` along `dim`. The work for each element grows
// with the logarithm of a long window.
kerf_tuple kerf_fold_window(const kerf_folder *f, kerf_tuple x, int dim, kerf_range positions,
                            kerf_range taps);

// A window that covers all up to each position, or all from it on, as frameworks spell a scan.
typedef struct kerf_scan_window {
  int dim;
  bool reverse;
} kerf_scan_window;
bool kerf_window_scans(const kerf_window *window, const kerf_shape *input, kerf_scan_window *out);

#endif
