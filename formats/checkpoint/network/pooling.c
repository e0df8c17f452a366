// Sums here are reductions and never dots, which --precision would round.
#include "formats/checkpoint/network/pooling.h"

#include <stdlib.h>

static kerf_value *or_else(kerf_builder *b, kerf_value *kept, kerf_value *x, double other) {
  kept = kerf_build_broadcast(b, kept, x->type.shape, KERF_LIST(0, 1));
  return kerf_build_select(b, kept, x, kerf_build_splat(b, &x->type, other));
}

static kerf_value *over_tokens(kerf_builder *b, const kerf_layout *layout, kerf_opcode combiner,
                               kerf_value *x) {
  if (!layout->ranges) return kerf_build_combine(b, combiner, x, KERF_LIST(1));
  return kerf_nn_combine_segments(b, combiner, x, layout->owners,
                                  layout->ranges->type.shape.dims[1]);
}

static kerf_value *columns(kerf_builder *b, const kerf_layout *layout) {
  return kerf_build_iota(b, &(kerf_type){KERF_I32, layout->ids->type.shape}, 1);
}

static kerf_value *unmasked(kerf_builder *b, const kerf_layout *layout) {
  if (layout->mask) return kerf_nn_compare(b, layout->mask, KERF_NE, 0);
  return kerf_build_splat(b, &(kerf_type){KERF_BOOL, layout->ids->type.shape}, 1);
}

kerf_value *kerf_token_ranges(kerf_builder *b, const kerf_layout *layout) {
  kerf_value *ranges = kerf_nn_pad(b, layout->ranges, NULL, KERF_LIST(0, 0, 0), KERF_LIST(0, 1, 0));
  return kerf_nn_index_select(b, ranges, layout->owners, 1, 1);
}

kerf_value *kerf_pooled_token(kerf_builder *b, const kerf_layout *layout, kerf_pooling_mode mode,
                              kerf_value *kept) {
  bool is_first = mode == KERF_POOL_FIRST;
  kerf_value *places = or_else(b, kept, columns(b, layout), is_first ? INT32_MAX : -1);
  return over_tokens(b, layout, is_first ? KERF_OP_MINIMUM : KERF_OP_MAXIMUM, places);
}

kerf_value *kerf_token_positions(kerf_builder *b, const kerf_layout *layout) {
  kerf_value *places = columns(b, layout), *starts;
  if (layout->ranges) {
    starts = kerf_nn_pick(b, kerf_token_ranges(b, layout), 2, 0);
  } else {
    starts = kerf_pooled_token(b, layout, KERF_POOL_FIRST, unmasked(b, layout));
    starts = kerf_nn_unreduce(b, starts, KERF_LIST(1), places);
  }
  return kerf_build_binary(b, KERF_OP_SUBTRACT, places, starts);
}

kerf_value *kerf_text_tokens(kerf_builder *b, const kerf_layout *layout, int skipped) {
  kerf_value *kept = unmasked(b, layout);
  if (!skipped) return kept;
  return kerf_build_binary(b, KERF_OP_AND, kept,
                           kerf_nn_compare(b, kerf_token_positions(b, layout), KERF_GE, skipped));
}

static kerf_value *shifted(kerf_builder *b, kerf_value *x, int64_t distance) {
  if (b->status) return x;
  kerf_list low = {x->type.shape.rank}, high = low;
  int64_t length = x->type.shape.dims[1], moved = kerf_min(llabs(distance), length);
  if (moved == length) return kerf_build_splat(b, &x->type, 0);
  (distance > 0 ? &high : &low)->at[1] = moved;
  return kerf_nn_pad(b, kerf_nn_slice(b, x, 1, distance > 0 ? moved : 0, length - moved), NULL, low,
                     high);
}

kerf_value *kerf_neighbours(kerf_builder *b, const kerf_layout *layout, kerf_value *x,
                            int64_t distance) {
  if (distance == 0) return x;
  x = shifted(b, x, distance);
  if (!layout->ranges) return x;
  return or_else(
      b, kerf_build_compare(b, KERF_EQ, layout->owners, shifted(b, layout->owners, distance)), x,
      0);
}

kerf_value *kerf_zero_missing_tokens(kerf_builder *b, const kerf_layout *layout, kerf_value *tokens,
                                     kerf_value *x) {
  tokens = kerf_build_convert(b, tokens, KERF_U32);  // What is negative becomes large.
  return or_else(b, kerf_nn_compare(b, tokens, KERF_LT, (double)layout->ids->type.shape.dims[1]), x,
                 0);
}

static kerf_value *pool_one(kerf_builder *b, const kerf_layout *layout, kerf_pooling_mode mode,
                            kerf_value *x, kerf_value *kept) {
  kerf_value *token = kerf_pooled_token(b, layout, mode, kept);
  if (layout->ranges)
    return kerf_zero_missing_tokens(b, layout, token, kerf_nn_index_select(b, x, token, 1, 1));
  token = kerf_nn_unreduce(b, token, KERF_LIST(1), kept);
  kerf_value *is_chosen = kerf_build_compare(b, KERF_EQ, token, columns(b, layout));
  return over_tokens(b, layout, KERF_OP_ADD, or_else(b, is_chosen, x, 0));
}

kerf_value *kerf_pool_tokens(kerf_builder *b, const kerf_layout *layout, kerf_pooling_mode mode,
                             kerf_value *x, kerf_value *kept) {
  if (b->status) return x;
  if (mode == KERF_POOL_FIRST || mode == KERF_POOL_LAST) return pool_one(b, layout, mode, x, kept);
  if (mode == KERF_POOL_MAX)
    return kerf_build_with(b, KERF_OP_MAXIMUM,
                           over_tokens(b, layout, KERF_OP_MAXIMUM, or_else(b, kept, x, -1e9)),
                           -1e9);
  kerf_value *weights = kerf_build_convert(b, kept, KERF_F32);
  if (mode == KERF_POOL_WEIGHTED) {
    weights = kerf_build_convert(b, kerf_token_positions(b, layout), KERF_F32);
    weights = or_else(b, kept, kerf_build_with(b, KERF_OP_ADD, weights, 1), 0);
    x = kerf_nn_with_rows(b, KERF_OP_MULTIPLY, x, weights);
  }
  kerf_value *sum = over_tokens(b, layout, KERF_OP_ADD, or_else(b, kept, x, 0));
  if (mode == KERF_POOL_SUM) return sum;
  kerf_value *total =
      kerf_build_with(b, KERF_OP_MAXIMUM, over_tokens(b, layout, KERF_OP_ADD, weights), 1e-9);
  if (mode == KERF_POOL_OVER_ROOT) total = kerf_build_unary(b, KERF_OP_SQRT, total);
  return kerf_nn_with_rows(b, KERF_OP_DIVIDE, sum, total);
}
