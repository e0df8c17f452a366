// Batch normalization, written out. Whatever is the same for a whole feature is worked out on the
// short vectors, so that it can be prepared ahead and folded into a convolution.
#include "graph/nn/nn.h"

// Applies `code` to a whole tensor and a vector of features.
static kerf_value *by_feature(kerf_builder *b, const kerf_batch_norm *n, kerf_opcode code,
                              kerf_value *x, kerf_value *features) {
  features = kerf_build_broadcast(b, features, n->x->type.shape, KERF_LIST(n->dim));
  return kerf_build_binary(b, code, x, features);
}

static kerf_value *sum_by_feature(kerf_builder *b, const kerf_batch_norm *n, kerf_value *x) {
  return kerf_build_combine(b, KERF_OP_ADD, x,
                            kerf_list_others(n->x->type.shape.rank, KERF_LIST(n->dim)));
}

static kerf_value *mean_of_sum(kerf_builder *b, const kerf_batch_norm *n, kerf_value *sum) {
  int64_t count =
      kerf_shape_count(&n->x->type.shape) / kerf_max(kerf_shape_count(&sum->type.shape), 1);
  return kerf_build_with(b, KERF_OP_DIVIDE, sum, (double)count);
}

static kerf_value *inverse_deviation(kerf_builder *b, const kerf_batch_norm *n) {
  return kerf_build_unary(b, KERF_OP_RSQRT,
                          kerf_build_with(b, KERF_OP_ADD, n->variance, n->epsilon));
}

static kerf_value *normalize(kerf_builder *b, const kerf_batch_norm *n, kerf_value *centered) {
  kerf_value *factor = kerf_build_binary(b, KERF_OP_MULTIPLY, n->scale, inverse_deviation(b, n));
  return by_feature(b, n, KERF_OP_ADD, by_feature(b, n, KERF_OP_MULTIPLY, centered, factor),
                    n->offset);
}

kerf_value *kerf_nn_batch_norm(kerf_builder *b, const kerf_batch_norm *n) {
  return normalize(b, n, by_feature(b, n, KERF_OP_SUBTRACT, n->x, n->mean));
}

kerf_value *kerf_nn_batch_norm_training(kerf_builder *b, kerf_batch_norm *n) {
  n->mean = mean_of_sum(b, n, sum_by_feature(b, n, n->x));
  kerf_value *centered = by_feature(b, n, KERF_OP_SUBTRACT, n->x, n->mean);
  kerf_value *squares = kerf_build_binary(b, KERF_OP_MULTIPLY, centered, centered);
  n->variance = mean_of_sum(b, n, sum_by_feature(b, n, squares));
  return normalize(b, n, centered);
}

// With z the normalized input and g the gradient of the output, the input's gradient is
// scale / deviation * (g - mean(g) - z * mean(g * z)).
void kerf_nn_batch_norm_gradient(kerf_builder *b, const kerf_batch_norm *n, kerf_value *gradient,
                                 kerf_value *out[3]) {
  kerf_value *inverse = inverse_deviation(b, n);
  kerf_value *z = by_feature(b, n, KERF_OP_SUBTRACT, n->x, n->mean);
  z = by_feature(b, n, KERF_OP_MULTIPLY, z, inverse);
  out[2] = sum_by_feature(b, n, gradient);
  out[1] = sum_by_feature(b, n, kerf_build_binary(b, KERF_OP_MULTIPLY, gradient, z));
  kerf_value *centered = by_feature(b, n, KERF_OP_SUBTRACT, gradient, mean_of_sum(b, n, out[2]));
  kerf_value *along_z = by_feature(b, n, KERF_OP_MULTIPLY, z, mean_of_sum(b, n, out[1]));
  kerf_value *rest = kerf_build_binary(b, KERF_OP_SUBTRACT, centered, along_z);
  out[0] = by_feature(b, n, KERF_OP_MULTIPLY, rest,
                      kerf_build_binary(b, KERF_OP_MULTIPLY, n->scale, inverse));
}
