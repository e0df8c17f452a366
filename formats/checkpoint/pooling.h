// The ways to make one vector of a sequence's. Errors go to the builder.
#ifndef KERF_FORMATS_CHECKPOINT_POOLING_H
#define KERF_FORMATS_CHECKPOINT_POOLING_H

#include "graph/nn/nn.h"

typedef enum kerf_pooling_mode {
  KERF_POOL_FIRST,
  KERF_POOL_MAX,
  KERF_POOL_MEAN,
  KERF_POOL_OVER_ROOT,  // The sum, over the square root of the count.
  KERF_POOL_WEIGHTED,   // A mean in which each token weighs its position, counted from 1.
  KERF_POOL_LAST
} kerf_pooling_mode;

// Takes batch x sequence x width to batch x width. `kept` is batch x sequence, of booleans.
kerf_value *kerf_nn_pool(kerf_builder *b, kerf_pooling_mode pooling, kerf_value *x,
                         kerf_value *kept);

#endif
