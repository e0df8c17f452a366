// The order in which a run takes its examples. It depends on nothing but the position, so a resumed
// run needs no history, and a rank can work out just its own rows.
#ifndef KERF_JOBS_TRAIN_ORDER_H
#define KERF_JOBS_TRAIN_ORDER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct kerf_order {
  int64_t count;  // Of examples; at least 1.
  bool is_shuffled;
  uint64_t seed;
} kerf_order;

// Each pass of `count` positions has every example once. Shuffled, each has an order of its own.
// Checkpoints rely on this function never changing.
int64_t kerf_example_at(const kerf_order *order, int64_t position);

#endif
