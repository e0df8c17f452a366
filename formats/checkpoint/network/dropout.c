// An element's fate follows from its token's key, its feature and its place in the network. So it
// is the same on any mesh, and wherever the token is packed.
#include <string.h>

#include "formats/checkpoint/network/net.h"

static const double SPREAD = 0x9e3779b1;  // Odd, and 2^32 over the golden ratio.

static double rate_at(const kerf_net *n, kerf_dropout_site site) {
  static const char *const keys[] = {"kerf.embedding_dropout", "attention_probs_dropout_prob",
                                     "kerf.attended_dropout", "kerf.output_dropout",
                                     "classifier_dropout"};
  if (!n->keys || !n->tuning || n->b->status) return 0;
  if (n->tuning->dropout >= 0) return n->tuning->dropout;
  double rate = kerf_setting_number(n->settings, keys[site],
                                    kerf_setting_number(n->settings, "hidden_dropout_prob", 0));
  if (rate >= 1) KERF_BAD_SETTING(n->settings, KERF_INVALID, "a rate of dropout must be below 1");
  return rate < 1 ? rate : 0;
}

// A number for each element of `shape`, and other numbers at any other place in the network.
static kerf_value *salts(const kerf_net *n, kerf_dropout_site site, kerf_shape shape) {
  const char *scope = n->b->scope ? n->b->scope : "";
  uint32_t place = (uint32_t)kerf_digest((uint64_t)n->layer << 8 | site, scope, strlen(scope));
  kerf_value *counts =
      kerf_build_iota(n->b, &(kerf_type){KERF_U32, KERF_SHAPE(kerf_shape_count(&shape))}, 0);
  counts = kerf_build_with(n->b, KERF_OP_ADD,
                           kerf_build_with(n->b, KERF_OP_MULTIPLY, counts, SPREAD), place);
  return kerf_build_reshape(n->b, counts, shape);
}

// Adds `part`, which lies along `dims` of the sum.
static kerf_value *add_along(kerf_builder *b, kerf_value *sum, kerf_value *part, kerf_list dims) {
  return kerf_build_binary(b, KERF_OP_ADD, sum,
                           kerf_build_broadcast(b, part, sum->type.shape, dims));
}

kerf_value *kerf_net_drop(kerf_net *n, kerf_dropout_site site, kerf_value *x) {
  double rate = rate_at(n, site);
  if (rate == 0) return x;
  kerf_value *keys = kerf_build_broadcast(n->b, n->keys, x->type.shape, KERF_LIST(0, 1));
  keys = add_along(n->b, keys, salts(n, site, KERF_SHAPE(kerf_width_of(x))), KERF_LIST(2));
  return kerf_nn_dropout(n->b, x, keys, rate);
}

kerf_value *kerf_net_drop_weights(kerf_net *n, kerf_value *query_keys, kerf_value *weights) {
  kerf_builder *b = n->b;
  double rate = rate_at(n, KERF_DROP_WEIGHTS);
  if (rate == 0) return weights;
  kerf_shape shape = weights->type.shape, by_query = shape, heads = {shape.rank - 3};
  int last = --by_query.rank;
  memcpy(heads.dims, shape.dims + 1, heads.rank * sizeof *heads.dims);
  kerf_value *keys = kerf_build_broadcast(b, query_keys, by_query, KERF_LIST(0, last - 1));
  keys = add_along(b, keys, salts(n, KERF_DROP_WEIGHTS, heads), kerf_list_range(1, last - 1));
  keys = kerf_build_broadcast(b, keys, shape, kerf_list_range(0, last));
  keys =
      add_along(b, keys, kerf_build_with(b, KERF_OP_MULTIPLY, n->keys, SPREAD), KERF_LIST(0, last));
  return kerf_nn_dropout(b, weights, keys, rate);
}
