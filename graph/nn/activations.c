// Activation functions.
#include <math.h>

#include "graph/nn/nn.h"

// x / 2 * (1 + gate), where the gate runs from -1 to 1.
static kerf_value *gated(kerf_builder *b, kerf_value *x, kerf_value *gate) {
  kerf_value *half = kerf_build_with(b, KERF_OP_MULTIPLY, x, 0.5);
  return kerf_build_binary(b, KERF_OP_MULTIPLY, half, kerf_build_with(b, KERF_OP_ADD, gate, 1));
}

kerf_value *kerf_nn_gelu(kerf_builder *b, kerf_value *x) {
  kerf_value *scaled = kerf_build_with(b, KERF_OP_MULTIPLY, x, M_SQRT1_2);
  return gated(b, x, kerf_build_unary(b, KERF_OP_ERF, scaled));
}

kerf_value *kerf_nn_gelu_tanh(kerf_builder *b, kerf_value *x) {
  kerf_value *square = kerf_build_binary(b, KERF_OP_MULTIPLY, x, x);
  kerf_value *cube = kerf_build_binary(b, KERF_OP_MULTIPLY, square, x);
  kerf_value *sum =
      kerf_build_binary(b, KERF_OP_ADD, x, kerf_build_with(b, KERF_OP_MULTIPLY, cube, 0.044715));
  return gated(b, x, kerf_nn_tanh(b, kerf_build_with(b, KERF_OP_MULTIPLY, sum, sqrt(M_2_PI))));
}

kerf_value *kerf_nn_relu(kerf_builder *b, kerf_value *x) {
  return kerf_build_with(b, KERF_OP_MAXIMUM, x, 0);
}

kerf_value *kerf_nn_silu(kerf_builder *b, kerf_value *x) {
  return kerf_build_binary(b, KERF_OP_MULTIPLY, x, kerf_nn_sigmoid(b, x));
}

kerf_value *kerf_nn_tanh(kerf_builder *b, kerf_value *x) {
  return kerf_build_unary(b, KERF_OP_TANH, x);
}

kerf_value *kerf_nn_sigmoid(kerf_builder *b, kerf_value *x) {
  return kerf_build_unary(b, KERF_OP_LOGISTIC, x);
}

static kerf_value *below_largest(kerf_builder *b, kerf_value *x, kerf_list dims) {
  kerf_value *largest = kerf_build_combine(b, KERF_OP_MAXIMUM, x, dims);
  return kerf_build_binary(b, KERF_OP_SUBTRACT, x, kerf_nn_unreduce(b, largest, dims, x));
}

kerf_value *kerf_nn_plain_softmax(kerf_builder *b, kerf_value *x, int dim) {
  kerf_value *powers = kerf_build_unary(b, KERF_OP_EXP, below_largest(b, x, KERF_LIST(dim)));
  kerf_value *total = kerf_build_combine(b, KERF_OP_ADD, powers, KERF_LIST(dim));
  return kerf_build_binary(b, KERF_OP_DIVIDE, powers,
                           kerf_nn_unreduce(b, total, KERF_LIST(dim), x));
}

kerf_value *kerf_nn_log_softmax(kerf_builder *b, kerf_value *x, int dim) {
  x = below_largest(b, x, KERF_LIST(dim));
  kerf_value *total =
      kerf_build_combine(b, KERF_OP_ADD, kerf_build_unary(b, KERF_OP_EXP, x), KERF_LIST(dim));
  total = kerf_nn_unreduce(b, kerf_build_unary(b, KERF_OP_LOG, total), KERF_LIST(dim), x);
  return kerf_build_binary(b, KERF_OP_SUBTRACT, x, total);
}
