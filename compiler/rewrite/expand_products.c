// Products as multiplications and sums. Those fuse, so no term is ever stored.
#include "compiler/rewrite/expansions.h"
#include "graph/ops/common/family.h"

// Up to so many terms are added one by one, with vectors across the result.
enum { MOST_WRITTEN_OUT_TERMS = 8, MOST_TAPS = 512 };

static kerf_value *in_sum_type(kerf_builder *b, const kerf_op *op, kerf_value *x) {
  kerf_dtype dtype = op->results[0]->type.dtype;
  return kerf_build_convert(b, x, dtype == KERF_F16 || dtype == KERF_BF16 ? KERF_F32 : dtype);
}

static kerf_value *add_term(kerf_builder *b, kerf_value *total, kerf_value *term) {
  return total ? kerf_build_binary(b, KERF_OP_ADD, total, term) : term;
}

// The operands have one shape. Their products are summed along its last dimension.
static kerf_value *sum_products(kerf_builder *b, kerf_value *x, kerf_value *y) {
  if (b->status) return x;
  int last = x->type.shape.rank - 1;
  if (x->type.shape.dims[last] > MOST_WRITTEN_OUT_TERMS)
    return kerf_build_combine(b, KERF_OP_ADD, kerf_build_binary(b, KERF_OP_MULTIPLY, x, y),
                              KERF_LIST(last));
  kerf_value *total = NULL;
  for (int64_t k = 0; k < x->type.shape.dims[last]; k++) {
    kerf_value *factor = kerf_nn_pick(b, x, last, k);
    total = add_term(b, total,
                     kerf_build_binary(b, KERF_OP_MULTIPLY, factor, kerf_nn_pick(b, y, last, k)));
  }
  return total;
}

// As batch x free x contracted, with the contracted elements side by side if they are many.
static kerf_value *as_rows(kerf_builder *b, kerf_value *x, kerf_list batch,
                           const kerf_list *contracted) {
  kerf_list free = kerf_other_dims(x->type.shape.rank, &batch, contracted), order = {0};
  const kerf_list *groups[] = {&batch, &free, contracted};
  kerf_shape shape = KERF_SHAPE(1, 1, 1);
  for (int g = 0; g < 3; g++) {
    for (int i = 0; i < groups[g]->count; i++) {
      kerf_list_push(&order, groups[g]->at[i]);
      shape.dims[g] *= x->type.shape.dims[groups[g]->at[i]];
    }
  }
  x = kerf_build_reshape(b, kerf_build_transpose(b, x, order), shape);
  if (shape.dims[2] <= MOST_WRITTEN_OUT_TERMS) return x;
  return kerf_build(b, KERF_OP_RESHAPE, &(kerf_attrs){x->type}, &x, 1);
}

bool kerf_expand_dot(kerf_builder *b, const kerf_op *op, kerf_value *const *x, kerf_value **out) {
  const kerf_attrs *attrs = op->attrs;
  kerf_value *lhs =
      as_rows(b, in_sum_type(b, op, x[0]), attrs->dot.lhs_batch, &attrs->dot.lhs_contracting);
  kerf_value *rhs =
      as_rows(b, in_sum_type(b, op, x[1]), attrs->dot.rhs_batch, &attrs->dot.rhs_contracting);
  const int64_t *left = lhs->type.shape.dims;
  kerf_shape terms = KERF_SHAPE(left[0], left[1], rhs->type.shape.dims[1], left[2]);
  if (b->status ||
      (double)kerf_shape_count(&lhs->type.shape) * (double)terms.dims[2] > KERF_MAX_ELEMENTS)
    return false;
  lhs = kerf_build_broadcast(b, lhs, terms, KERF_LIST(0, 1, 3));
  kerf_value *sums = sum_products(b, lhs, kerf_build_broadcast(b, rhs, terms, KERF_LIST(0, 2, 3)));
  *out = kerf_build_convert(b, kerf_build_reshape(b, sums, attrs->type.shape), attrs->type.dtype);
  return true;
}

static kerf_value *padded_input(kerf_builder *b, const kerf_window *window, kerf_value *x) {
  int rank = x->type.shape.rank;
  kerf_attrs attrs = {.pad = {{rank}, {rank}, {rank}}};
  bool pads = false;
  for (int d = 0; d < rank - 2; d++) {
    pads |= (attrs.pad.low.at[d + 1] = window->low.at[d]) != 0;
    pads |= (attrs.pad.high.at[d + 1] = window->high.at[d]) != 0;
    pads |= (attrs.pad.interior.at[d + 1] = window->input_dilations.at[d] - 1) != 0;
  }
  if (!pads) return x;
  kerf_value *operands[] = {x, kerf_build_splat(b, &(kerf_type){x->type.dtype}, 0)};
  return kerf_build(b, KERF_OP_PAD, &attrs, operands, 2);
}

// A term for each tap: the input as that tap sees it, times the tap's matrix for each group.
bool kerf_expand_convolution(kerf_builder *b, const kerf_op *op, kerf_value *const *x,
                             kerf_value **out) {
  const kerf_window *window = &op->attrs->convolution.window;
  kerf_shape taps = x[1]->type.shape, terms = op->attrs->type.shape;
  int last = terms.rank - 1;
  int64_t groups = op->attrs->convolution.feature_groups, depth = taps.dims[last - 1];
  int64_t features = terms.dims[last] / groups;
  taps.rank -= 2;
  if (op->attrs->convolution.batch_groups != 1 || terms.rank + 2 > KERF_MAX_RANK ||
      kerf_shape_count(&taps) > MOST_TAPS)
    return false;
  terms.dims[last] = groups;
  kerf_shape grouped = terms;
  grouped.dims[grouped.rank++] = depth;
  terms.dims[terms.rank++] = features;
  terms.dims[terms.rank++] = depth;
  kerf_list of_input = kerf_list_others(terms.rank, KERF_LIST(last + 1));
  kerf_value *input = padded_input(b, window, in_sum_type(b, op, x[0])), *total = NULL;
  kerf_value *filter = kerf_build_reshape(
      b, in_sum_type(b, op, x[1]), KERF_SHAPE(kerf_shape_count(&taps), depth, groups, features));
  filter = kerf_nn_move_dim(b, filter, 1, 3);
  filter = kerf_build(b, KERF_OP_RESHAPE, &(kerf_attrs){filter->type}, &filter, 1);
  int64_t tap[KERF_MAX_RANK] = {0};
  do {
    kerf_value *seen = input;
    for (int d = 0; d < taps.rank; d++)
      seen = kerf_nn_every(
          b, seen, d + 1,
          (kerf_range){tap[d] * window->dilations.at[d], terms.dims[d + 1], window->strides.at[d]});
    seen = kerf_build_broadcast(b, kerf_build_reshape(b, seen, grouped), terms, of_input);
    kerf_value *matrices = kerf_nn_pick(b, filter, 0, kerf_shape_offset(&taps, tap));
    matrices = kerf_build_broadcast(b, matrices, terms, kerf_list_range(last, terms.rank));
    total = add_term(b, total, sum_products(b, seen, matrices));
  } while (kerf_shape_next(&taps, tap));
  *out = kerf_build_convert(b, kerf_build_reshape(b, total, op->attrs->type.shape),
                            op->attrs->type.dtype);
  return true;
}
