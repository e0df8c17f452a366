// No call has two arguments that build ops: C leaves their order open, and ranks that were built
// by different compilers must get the same graph.
#include "graph/nn/layers.h"

#include <float.h>
#include <math.h>

static kerf_list dims_between(int first, int end) {
  kerf_list dims = {0};
  for (int d = first; d < end; d++) kerf_list_push(&dims, d);
  return dims;
}

// `y` has the last dimensions of `x`.
static kerf_value *with_trailing(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y) {
  int rank = x->type.shape.rank;
  kerf_list dims = dims_between(rank - y->type.shape.rank, rank);
  y = kerf_build_convert(b, y, KERF_F32);
  return kerf_build_binary(b, code, x, kerf_build_broadcast(b, y, x->type.shape, dims));
}

kerf_value *kerf_layer_with_rows(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y) {
  kerf_list dims = dims_between(0, x->type.shape.rank - 1);
  return kerf_build_binary(b, code, x, kerf_build_broadcast(b, y, x->type.shape, dims));
}

static kerf_value *combine_rows(kerf_builder *b, kerf_opcode combiner, kerf_value *x) {
  return kerf_build_combine(b, combiner, x, KERF_LIST(x->type.shape.rank - 1));
}

static kerf_value *mean_of_rows(kerf_builder *b, kerf_value *x) {
  if (b->status) return x;
  int64_t length = x->type.shape.dims[x->type.shape.rank - 1];
  return kerf_build_with(b, KERF_OP_DIVIDE, combine_rows(b, KERF_OP_ADD, x), (double)length);
}

// x / 2 * (1 + gate), where the gate runs from -1 to 1.
static kerf_value *gated(kerf_builder *b, kerf_value *x, kerf_value *gate) {
  kerf_value *half = kerf_build_with(b, KERF_OP_MULTIPLY, x, 0.5);
  return kerf_build_binary(b, KERF_OP_MULTIPLY, half, kerf_build_with(b, KERF_OP_ADD, gate, 1));
}

kerf_value *kerf_layer_gelu(kerf_builder *b, kerf_value *x) {
  kerf_value *scaled = kerf_build_with(b, KERF_OP_MULTIPLY, x, M_SQRT1_2);
  return gated(b, x, kerf_build_unary(b, KERF_OP_ERF, scaled));
}

kerf_value *kerf_layer_gelu_tanh(kerf_builder *b, kerf_value *x) {
  kerf_value *square = kerf_build_binary(b, KERF_OP_MULTIPLY, x, x);
  kerf_value *cube = kerf_build_binary(b, KERF_OP_MULTIPLY, square, x);
  kerf_value *sum =
      kerf_build_binary(b, KERF_OP_ADD, x, kerf_build_with(b, KERF_OP_MULTIPLY, cube, 0.044715));
  return gated(b, x, kerf_layer_tanh(b, kerf_build_with(b, KERF_OP_MULTIPLY, sum, sqrt(M_2_PI))));
}

kerf_value *kerf_layer_relu(kerf_builder *b, kerf_value *x) {
  return kerf_build_with(b, KERF_OP_MAXIMUM, x, 0);
}

kerf_value *kerf_layer_silu(kerf_builder *b, kerf_value *x) {
  return kerf_build_binary(b, KERF_OP_MULTIPLY, x, kerf_layer_sigmoid(b, x));
}

kerf_value *kerf_layer_tanh(kerf_builder *b, kerf_value *x) {
  return kerf_build_unary(b, KERF_OP_TANH, x);
}

kerf_value *kerf_layer_sigmoid(kerf_builder *b, kerf_value *x) {
  return kerf_build_unary(b, KERF_OP_LOGISTIC, x);
}

kerf_value *kerf_layer_pick(kerf_builder *b, kerf_value *x, int dim, int64_t index) {
  kerf_box box = {.shape = x->type.shape};
  box.start[dim] = index;
  box.shape.dims[dim] = 1;
  kerf_shape rest = {0};
  for (int d = 0; d < box.shape.rank; d++)
    if (d != dim) rest.dims[rest.rank++] = box.shape.dims[d];
  return kerf_build_reshape(b, kerf_build_slice(b, x, &box), rest);
}

kerf_value *kerf_layer_differs(kerf_builder *b, kerf_value *x, double value) {
  return kerf_build_compare(b, KERF_NE, x, kerf_build_splat(b, &x->type, value));
}

kerf_value *kerf_layer_unit_length(kerf_builder *b, kerf_value *x) {
  kerf_value *squares = combine_rows(b, KERF_OP_ADD, kerf_build_binary(b, KERF_OP_MULTIPLY, x, x));
  kerf_value *length = kerf_build_unary(b, KERF_OP_SQRT, squares);
  return kerf_layer_with_rows(b, KERF_OP_DIVIDE, x,
                              kerf_build_with(b, KERF_OP_MAXIMUM, length, 1e-12));
}

kerf_value *kerf_layer_add_trailing(kerf_builder *b, kerf_value *x, kerf_value *y) {
  return with_trailing(b, KERF_OP_ADD, x, y);
}

kerf_value *kerf_layer_dense(kerf_builder *b, kerf_value *x, kerf_value *weight, kerf_value *bias) {
  kerf_list none = {0};
  kerf_value *product = kerf_build_dot(b, x, kerf_build_convert(b, weight, KERF_F32), none, none,
                                       KERF_LIST(x->type.shape.rank - 1), KERF_LIST(1));
  return bias ? with_trailing(b, KERF_OP_ADD, product, bias) : product;
}

kerf_value *kerf_layer_norm(kerf_builder *b, kerf_value *x, kerf_value *scale, kerf_value *offset,
                            double epsilon) {
  kerf_value *centered = kerf_layer_with_rows(b, KERF_OP_SUBTRACT, x, mean_of_rows(b, x));
  kerf_value *variance =
      mean_of_rows(b, kerf_build_binary(b, KERF_OP_MULTIPLY, centered, centered));
  kerf_value *inverse =
      kerf_build_unary(b, KERF_OP_RSQRT, kerf_build_with(b, KERF_OP_ADD, variance, epsilon));
  kerf_value *normal = kerf_layer_with_rows(b, KERF_OP_MULTIPLY, centered, inverse);
  return with_trailing(b, KERF_OP_ADD, with_trailing(b, KERF_OP_MULTIPLY, normal, scale), offset);
}

// The lowest finite float, as in Transformers' own attention: it absorbs any score, so a row that
// is all padding attends evenly, where minus infinity would give NaN.
kerf_value *kerf_layer_mask_bias(kerf_builder *b, kerf_value *mask) {
  kerf_type type = {KERF_F32, mask->type.shape};
  kerf_value *kept = kerf_layer_differs(b, mask, 0);
  kerf_value *zero = kerf_build_splat(b, &type, 0);
  return kerf_build_select(b, kept, zero, kerf_build_splat(b, &type, -FLT_MAX));
}

static kerf_value *softmax(kerf_builder *b, kerf_value *x) {
  kerf_value *shifted =
      kerf_layer_with_rows(b, KERF_OP_SUBTRACT, x, combine_rows(b, KERF_OP_MAXIMUM, x));
  kerf_value *powers = kerf_build_unary(b, KERF_OP_EXP, shifted);
  return kerf_layer_with_rows(b, KERF_OP_DIVIDE, powers, combine_rows(b, KERF_OP_ADD, powers));
}

kerf_value *kerf_layer_attention(kerf_builder *b, kerf_value *query, kerf_value *key,
                                 kerf_value *value, kerf_value *mask_bias,
                                 kerf_value *distance_bias, int64_t heads) {
  if (b->status) return query;
  kerf_shape flat = query->type.shape;
  int64_t head_size = flat.dims[2] / heads;
  kerf_shape by_head = KERF_SHAPE(flat.dims[0], flat.dims[1], heads, head_size);
  query = kerf_build_reshape(b, query, by_head);
  key = kerf_build_reshape(b, key, by_head);
  value = kerf_build_reshape(b, value, by_head);

  // batch x head x query x key
  kerf_value *scores =
      kerf_build_dot(b, query, key, KERF_LIST(0, 2), KERF_LIST(0, 2), KERF_LIST(3), KERF_LIST(3));
  scores = kerf_build_with(b, KERF_OP_MULTIPLY, scores, 1 / sqrt((double)head_size));
  if (distance_bias) scores = with_trailing(b, KERF_OP_ADD, scores, distance_bias);
  if (mask_bias) {
    kerf_value *spread = kerf_build_broadcast(b, mask_bias, scores->type.shape, KERF_LIST(0, 3));
    scores = kerf_build_binary(b, KERF_OP_ADD, scores, spread);
  }
  kerf_value *mixed = kerf_build_dot(b, softmax(b, scores), value, KERF_LIST(0, 1), KERF_LIST(0, 2),
                                     KERF_LIST(3), KERF_LIST(1));
  return kerf_build_reshape(b, kerf_build_transpose(b, mixed, KERF_LIST(0, 2, 1, 3)), flat);
}
