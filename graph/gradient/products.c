// The gradients of a product are products of the same kind.
#include "graph/gradient/tape.h"

typedef struct side {
  kerf_list batch, contracting, free;
} side;

static side side_of(const kerf_op *op, int operand) {
  const kerf_attrs *a = op->attrs;
  side s = {operand ? a->dot.rhs_batch : a->dot.lhs_batch,
            operand ? a->dot.rhs_contracting : a->dot.lhs_contracting};
  kerf_list bound = s.batch;
  for (int i = 0; i < s.contracting.count; i++) kerf_list_push(&bound, s.contracting.at[i]);
  s.free = kerf_list_others(op->operands[operand]->type.shape.rank, bound);
  return s;
}

// The new product has the batch's dimensions, the operand's free ones, and then its contracted
// ones in the order that the other operand has them.
static kerf_value *dot_gradient(const kerf_backward *k, int operand) {
  side own = side_of(k->op, operand), other = side_of(k->op, !operand);
  kerf_value *factor = k->x[!operand];
  kerf_list dims = own.batch;
  for (int i = 0; i < own.free.count; i++) kerf_list_push(&dims, own.free.at[i]);
  for (int d = 0; d < factor->type.shape.rank; d++) {
    int pair = kerf_list_find(&other.contracting, d);
    if (pair >= 0) kerf_list_push(&dims, own.contracting.at[pair]);
  }
  int first = own.batch.count + (operand ? 0 : own.free.count);
  kerf_attrs attrs = {{factor->type.dtype, {dims.count}},
                      .dot = {kerf_list_range(0, own.batch.count), other.batch,
                              kerf_list_range(first, first + other.free.count), other.free,
                              k->op->attrs->dot.is_precise}};
  kerf_list order = dims;
  for (int i = 0; i < dims.count; i++) {
    attrs.type.shape.dims[i] = k->x[operand]->type.shape.dims[dims.at[i]];
    order.at[dims.at[i]] = i;
  }
  kerf_value *operands[] = {kerf_build_convert(k->b, k->g, factor->type.dtype), factor};
  return kerf_build_transpose(k->b, kerf_build(k->b, KERF_OP_DOT, &attrs, operands, 2), order);
}

void kerf_dot_gradient(const kerf_backward *k) {
  for (int i = 0; i < 2; i++)
    if (kerf_wants(k, i)) kerf_give(k, i, dot_gradient(k, i));
}

// Dimension `from` has `groups` parts. They become the major factor of dimension `to`.
static kerf_value *move_groups(kerf_builder *b, kerf_value *x, int from, int to, int64_t groups) {
  if (groups == 1 || b->status) return x;
  kerf_shape shape = x->type.shape, split = {shape.rank + 1};
  shape.dims[from] /= groups;
  for (int d = 0; d < split.rank; d++)
    split.dims[d] = d == from ? groups : shape.dims[d - (d > from)];
  shape.dims[to] *= groups;
  return kerf_build_reshape(b, kerf_nn_move_dim(b, kerf_build_reshape(b, x, split), from, to),
                            shape);
}

static kerf_value *swap_dims(kerf_builder *b, kerf_value *x, int first, int second) {
  kerf_list order = kerf_list_range(0, x->type.shape.rank);
  order.at[first] = second;
  order.at[second] = first;
  return b->status ? x : kerf_build_transpose(b, x, order);
}

// Along one spatial dimension, with the gaps between their elements.
typedef struct extents {
  int64_t input, filter, output;
} extents;

static extents extents_of(const kerf_backward *k, int d) {
  const kerf_window *w = &k->op->attrs->convolution.window;
  return (extents){(k->x[0]->type.shape.dims[d + 1] - 1) * w->input_dilations.at[d] + 1,
                   (k->x[1]->type.shape.dims[d] - 1) * w->dilations.at[d] + 1,
                   (k->g->type.shape.dims[d + 1] - 1) * w->strides.at[d] + 1};
}

static kerf_value *input_gradient(const kerf_backward *k, kerf_value *g) {
  kerf_builder *b = k->b;
  kerf_attrs attrs = *k->op->attrs;
  kerf_window *w = &attrs.convolution.window;
  int last = g->type.shape.rank - 1;
  int64_t batch_groups = attrs.convolution.batch_groups;
  w->strides = w->input_dilations;
  w->input_dilations = k->op->attrs->convolution.window.strides;
  for (int d = 0; d < last - 1; d++) {
    extents e = extents_of(k, d);
    w->high.at[d] = e.input - e.output + w->low.at[d];
    w->low.at[d] = e.filter - 1 - w->low.at[d];
  }
  attrs.convolution.feature_groups *= batch_groups;
  attrs.convolution.batch_groups = 1;
  attrs.type = k->x[0]->type;
  attrs.type.shape.dims[0] /= batch_groups;
  attrs.type.shape.dims[last] *= batch_groups;
  kerf_value *filter = move_groups(b, k->x[1], last, last - 1, attrs.convolution.feature_groups);
  filter = kerf_nn_reverse(b, swap_dims(b, filter, last - 1, last), kerf_list_range(0, last - 1));
  return move_groups(b, kerf_build(b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){g, filter}, 2),
                     last, 0, batch_groups);
}

// The input's features are the batch, and the gradient is the filter.
static kerf_value *filter_gradient(const kerf_backward *k, kerf_value *g) {
  kerf_builder *b = k->b;
  const kerf_attrs *old = k->op->attrs;
  kerf_attrs attrs = *old;
  kerf_window *w = &attrs.convolution.window;
  int last = g->type.shape.rank - 1;
  const int64_t *dims = k->x[1]->type.shape.dims;
  w->strides = w->dilations;
  w->dilations = old->convolution.window.strides;
  attrs.convolution.feature_groups = old->convolution.batch_groups;
  attrs.convolution.batch_groups = old->convolution.feature_groups;
  attrs.type = k->x[1]->type;
  attrs.type.shape.dims[0] = dims[last - 1];
  for (int d = 0; d < last - 1; d++) {
    extents e = extents_of(k, d);
    w->high.at[d] = e.output - e.input + e.filter - 1 - w->low.at[d];
    attrs.type.shape.dims[d + 1] = dims[d];
  }
  kerf_value *operands[] = {swap_dims(b, k->x[0], 0, last), NULL};
  operands[1] = kerf_nn_move_dim(b, g, 0, last - 1);
  return kerf_nn_move_dim(b, kerf_build(b, KERF_OP_CONVOLUTION, &attrs, operands, 2), 0, last - 1);
}

void kerf_convolution_gradient(const kerf_backward *k) {
  if (!kerf_shape_count(&k->x[0]->type.shape) || !kerf_shape_count(&k->x[1]->type.shape)) return;
  kerf_value *g = kerf_build_convert(k->b, k->g, k->x[0]->type.dtype);
  if (kerf_wants(k, 0)) kerf_give(k, 0, input_gradient(k, g));
  if (kerf_wants(k, 1)) kerf_give(k, 1, filter_gradient(k, g));
}
