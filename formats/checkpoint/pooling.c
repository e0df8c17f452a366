// Sums here are reductions and never dots, which --precision would round.
#include "formats/checkpoint/pooling.h"

#include <float.h>

static kerf_value *or_else(kerf_builder *b, kerf_value *kept, kerf_value *x, double other) {
  kept = kerf_build_broadcast(b, kept, x->type.shape, KERF_LIST(0, 1));
  return kerf_build_select(b, kept, x, kerf_build_splat(b, &x->type, other));
}

static kerf_value *over_tokens(kerf_builder *b, kerf_opcode combiner, kerf_value *x) {
  return kerf_build_combine(b, combiner, x, KERF_LIST(1));
}

// Counted from 1, and `other` for the tokens that are not kept.
static kerf_value *positions_or(kerf_builder *b, kerf_value *kept, double other) {
  kerf_value *positions = kerf_build_iota(b, &(kerf_type){KERF_F32, kept->type.shape}, 1);
  return or_else(b, kept, kerf_build_with(b, KERF_OP_ADD, positions, 1), other);
}

// The kept token with the least or the greatest position.
static kerf_value *pool_one(kerf_builder *b, kerf_opcode which, kerf_value *x, kerf_value *kept) {
  kerf_value *positions = positions_or(b, kept, which == KERF_OP_MINIMUM ? FLT_MAX : 0);
  kerf_value *chosen = over_tokens(b, which, positions);
  kerf_value *is_chosen = kerf_build_compare(
      b, KERF_EQ, positions, kerf_build_broadcast(b, chosen, kept->type.shape, KERF_LIST(0)));
  is_chosen = kerf_build_binary(b, KERF_OP_AND, is_chosen, kept);
  return over_tokens(b, KERF_OP_ADD, or_else(b, is_chosen, x, 0));
}

kerf_value *kerf_nn_pool(kerf_builder *b, kerf_pooling_mode pooling, kerf_value *x,
                         kerf_value *kept) {
  if (b->status) return x;
  if (pooling == KERF_POOL_FIRST) return pool_one(b, KERF_OP_MINIMUM, x, kept);
  if (pooling == KERF_POOL_LAST) return pool_one(b, KERF_OP_MAXIMUM, x, kept);
  if (pooling == KERF_POOL_MAX) return over_tokens(b, KERF_OP_MAXIMUM, or_else(b, kept, x, -1e9));
  kerf_value *weights = pooling == KERF_POOL_WEIGHTED ? positions_or(b, kept, 0)
                                                      : kerf_build_convert(b, kept, KERF_F32);
  if (pooling == KERF_POOL_WEIGHTED) x = kerf_nn_with_rows(b, KERF_OP_MULTIPLY, x, weights);
  kerf_value *sum = over_tokens(b, KERF_OP_ADD, or_else(b, kept, x, 0));
  kerf_value *total =
      kerf_build_with(b, KERF_OP_MAXIMUM, over_tokens(b, KERF_OP_ADD, weights), 1e-9);
  if (pooling == KERF_POOL_OVER_ROOT) total = kerf_build_unary(b, KERF_OP_SQRT, total);
  return kerf_nn_with_rows(b, KERF_OP_DIVIDE, sum, total);
}
