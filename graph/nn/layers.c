// The layers of a transformer.
#include <float.h>
#include <math.h>

#include "graph/nn/nn.h"
#include "graph/passes/analysis.h"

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
  // The floor comes before the root, whose gradient at 0 is infinite.
  squares = kerf_build_with(b, KERF_OP_MAXIMUM, squares, 1e-24);
  return kerf_nn_with_rows(b, KERF_OP_DIVIDE, x, kerf_build_unary(b, KERF_OP_SQRT, squares));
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

kerf_value *kerf_nn_scale_and_shift(kerf_builder *b, kerf_value *x, kerf_value *scale,
                                    kerf_value *offset) {
  x = with_trailing(b, KERF_OP_MULTIPLY, x, scale);
  return offset ? with_trailing(b, KERF_OP_ADD, x, offset) : x;
}

kerf_value *kerf_nn_normalize(kerf_builder *b, kerf_value *x, bool centers, double epsilon) {
  return kerf_build(b, KERF_OP_NORM, &(kerf_attrs){.norm = {centers, epsilon}}, &x, 1);
}

// The lowest finite float, as in Transformers' own attention: it absorbs any score, so a row that
// is all padding attends evenly, where minus infinity would give NaN.
kerf_value *kerf_nn_mask_bias(kerf_builder *b, kerf_value *mask) {
  kerf_type type = {KERF_F32, mask->type.shape};
  kerf_value *kept = kerf_nn_compare(b, mask, KERF_NE, 0);
  kerf_value *zero = kerf_build_splat(b, &type, 0);
  return kerf_build_select(b, kept, zero, kerf_build_splat(b, &type, -FLT_MAX));
}

kerf_rotation kerf_nn_rotation(kerf_builder *b, kerf_value *angles, double magnitude) {
  if (b->status) return (kerf_rotation){angles, angles};
  kerf_shape shape = angles->type.shape;
  int last = shape.rank - 1;
  shape.dims[shape.rank++] = shape.dims[last];
  shape.dims[last] = 2;
  kerf_list kept = kerf_list_others(shape.rank, KERF_LIST(last));
  kerf_value *parts[2];
  for (int i = 0; i < 2; i++) {
    float factors[] = {(float)(i ? -magnitude : magnitude), (float)magnitude};
    kerf_value *signs = kerf_build_constant(b, &(kerf_tensor){{KERF_F32, KERF_SHAPE(2)}, factors});
    signs = kerf_build_broadcast(b, signs, shape, KERF_LIST(last));
    parts[i] = kerf_build_unary(b, i ? KERF_OP_SIN : KERF_OP_COS, angles);
    parts[i] = kerf_build_binary(b, KERF_OP_MULTIPLY, signs,
                                 kerf_build_broadcast(b, parts[i], shape, kept));
  }
  return (kerf_rotation){parts[0], parts[1]};
}

kerf_value *kerf_nn_rotate(kerf_builder *b, kerf_value *x, kerf_rotation rotation) {
  if (b->status) return x;
  kerf_shape whole = x->type.shape, halves = whole;
  int last = whole.rank - 1;
  halves.dims[halves.rank++] = whole.dims[last] / 2;
  halves.dims[last] = 2;
  kerf_list dims = kerf_list_range(4 - rotation.cosines->type.shape.rank, 2);
  kerf_list_push(&dims, last);
  kerf_list_push(&dims, last + 1);
  x = kerf_build_reshape(b, x, halves);
  kerf_value *other = kerf_nn_reverse(b, x, KERF_LIST(last));
  x = kerf_build_binary(b, KERF_OP_MULTIPLY, x,
                        kerf_build_broadcast(b, rotation.cosines, halves, dims));
  other = kerf_build_binary(b, KERF_OP_MULTIPLY, other,
                            kerf_build_broadcast(b, rotation.sines, halves, dims));
  return kerf_build_reshape(b, kerf_build_binary(b, KERF_OP_ADD, x, other), whole);
}

// The constants are those of Wellons's hash lowbias32.
kerf_value *kerf_nn_dropout(kerf_builder *b, kerf_value *x, kerf_value *keys, double rate) {
  for (int round = 0; round < 2; round++) {
    kerf_value *high = kerf_build_with(b, KERF_OP_SHIFT_RIGHT_LOGICAL, keys, 16 - round);
    keys = kerf_build_with(b, KERF_OP_MULTIPLY, kerf_build_binary(b, KERF_OP_XOR, keys, high),
                           round ? 0x846ca68b : 0x7feb352d);
  }
  kerf_value *is_kept = kerf_nn_compare(b, keys, KERF_GE, floor(ldexp(rate, 32)));
  x = kerf_build_with(b, KERF_OP_MULTIPLY, x, 1 / (1 - rate));
  return kerf_build_select(b, is_kept, x, kerf_build_splat(b, &x->type, 0));
}

// Returns NULL, and builds nothing, unless `x` is a dense layer's output.
static kerf_value *narrower_layer(kerf_builder *b, const kerf_value *x, int64_t start, int64_t size,
                                  int reach) {
  const kerf_op *op = x->op;
  kerf_shape shape = x->type.shape;
  if (!op || !reach || !op->operand_count || !shape.rank) return NULL;
  int last = shape.rank - 1;
  kerf_value *first = op->operands[0], *second = op->operands[op->operand_count - 1], *part;
  if (op->code == KERF_OP_DOT) {
    const kerf_op *source = kerf_made_by(second, KERF_OP_TRANSPOSE);
    if (!kerf_made_by(source ? source->operands[0] : second, KERF_OP_VARIABLE) ||
        second->type.shape.rank != 2 || op->attrs->dot.rhs_contracting.count != 1 ||
        op->attrs->dot.rhs_batch.count)
      return NULL;
    kerf_attrs attrs = *op->attrs;
    attrs.type.shape.dims[last] = size;
    b->scope = op->scope;
    part = kerf_nn_slice(b, second, 1 - (int)attrs.dot.rhs_contracting.at[0], start, size);
    return kerf_build(b, KERF_OP_DOT, &attrs, (kerf_value *[]){first, part}, 2);
  }
  bool adds_bias = op->code == KERF_OP_ADD && kerf_made_by(second, KERF_OP_BROADCAST);
  const kerf_shape *before = &first->type.shape;
  if ((!adds_bias && op->code != KERF_OP_RESHAPE) || !before->rank ||
      before->dims[before->rank - 1] != shape.dims[last] ||
      !(part = narrower_layer(b, first, start, size, reach - 1)))
    return NULL;
  shape.dims[last] = size;
  if (!adds_bias) return kerf_build_reshape(b, part, shape);
  kerf_value *bias = second->op->operands[0];
  kerf_list dims = second->op->attrs->dims;
  int along = kerf_list_find(&dims, last);
  if (along >= 0 && bias->type.shape.dims[along] > 1)
    bias = kerf_nn_slice(b, bias, along, start, size);
  return kerf_build_binary(b, KERF_OP_ADD, part, kerf_build_broadcast(b, bias, shape, dims));
}

kerf_value *kerf_nn_part_of_layer(kerf_builder *b, kerf_value *x, int dim, int64_t start,
                                  int64_t size) {
  enum { MOST_OPS = 4 };
  bool is_features = !b->status && dim == x->type.shape.rank - 1 && start >= 0 && size > 0 &&
                     size <= x->type.shape.dims[dim] - start;
  const char *scope = b->scope;
  kerf_value *part = is_features ? narrower_layer(b, x, start, size, MOST_OPS) : NULL;
  b->scope = scope;
  return part ? part : kerf_nn_slice(b, x, dim, start, size);
}
