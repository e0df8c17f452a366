// The layers of a transformer.
#include <float.h>
#include <math.h>

#include "graph/nn/nn.h"

// `y` has the last dimensions of `x`.
static kerf_value *with_trailing(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y) {
  int rank = x->type.shape.rank;
  kerf_list dims = kerf_list_range(rank - y->type.shape.rank, rank);
  y = kerf_build_convert(b, y, KERF_F32);
  return kerf_build_binary(b, code, x, kerf_build_broadcast(b, y, x->type.shape, dims));
}

kerf_value *kerf_nn_unit_length(kerf_builder *b, kerf_value *x) {
  kerf_value *squares =
      kerf_build_combine(b, KERF_OP_ADD, kerf_build_binary(b, KERF_OP_MULTIPLY, x, x),
                         KERF_LIST(x->type.shape.rank - 1));
  kerf_value *length = kerf_build_unary(b, KERF_OP_SQRT, squares);
  return kerf_nn_with_rows(b, KERF_OP_DIVIDE, x,
                           kerf_build_with(b, KERF_OP_MAXIMUM, length, 1e-12));
}

kerf_value *kerf_nn_add_trailing(kerf_builder *b, kerf_value *x, kerf_value *y) {
  return with_trailing(b, KERF_OP_ADD, x, y);
}

kerf_value *kerf_nn_dense(kerf_builder *b, kerf_value *x, kerf_value *weight, kerf_value *bias) {
  kerf_list none = {0};
  kerf_value *product = kerf_build_dot(b, x, kerf_build_convert(b, weight, KERF_F32), none, none,
                                       KERF_LIST(x->type.shape.rank - 1), KERF_LIST(1));
  return bias ? with_trailing(b, KERF_OP_ADD, product, bias) : product;
}

kerf_value *kerf_nn_layer_norm(kerf_builder *b, kerf_value *x, kerf_value *scale,
                               kerf_value *offset, double epsilon) {
  x = kerf_build(b, KERF_OP_NORM, &(kerf_attrs){.norm = {true, epsilon}}, &x, 1);
  return with_trailing(b, KERF_OP_ADD, with_trailing(b, KERF_OP_MULTIPLY, x, scale), offset);
}

// The lowest finite float, as in Transformers' own attention: it absorbs any score, so a row that
// is all padding attends evenly, where minus infinity would give NaN.
kerf_value *kerf_nn_mask_bias(kerf_builder *b, kerf_value *mask) {
  kerf_type type = {KERF_F32, mask->type.shape};
  kerf_value *kept = kerf_nn_compare(b, mask, KERF_NE, 0);
  kerf_value *zero = kerf_build_splat(b, &type, 0);
  return kerf_build_select(b, kept, zero, kerf_build_splat(b, &type, -FLT_MAX));
}

kerf_value *kerf_nn_attention(kerf_builder *b, kerf_value *query, kerf_value *key,
                              kerf_value *value, kerf_value *mask_bias, kerf_value *distance_bias,
                              int64_t heads) {
  if (b->status) return query;
  kerf_shape flat = query->type.shape;
  int64_t batch = flat.dims[0], length = flat.dims[1], head_size = flat.dims[2] / heads;
  kerf_value *operands[KERF_MOST_ATTENTION_OPERANDS] = {query, key, value};
  int count = KERF_FIRST_BIAS;
  for (int i = 0; i < count; i++)
    operands[i] = kerf_build_reshape(b, operands[i], KERF_SHAPE(batch, length, heads, head_size));
  if (distance_bias) {
    distance_bias = kerf_nn_move_dim(b, kerf_build_convert(b, distance_bias, KERF_F32), 0, 1);
    operands[count++] = kerf_build_reshape(b, distance_bias, KERF_SHAPE(1, length, heads, length));
  }
  if (mask_bias)
    operands[count++] = kerf_build_reshape(b, mask_bias, KERF_SHAPE(batch, 1, 1, length));
  kerf_attrs attrs = {.attention = kerf_plain_attention(1, 1 / sqrt((double)head_size))};
  attrs.attention.bias_count = count - KERF_FIRST_BIAS;
  return kerf_build_reshape(b, kerf_build(b, KERF_OP_ATTENTION, &attrs, operands, count), flat);
}
