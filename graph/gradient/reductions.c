// The gradients of reductions, windows and layers.
#include "graph/gradient/tape.h"

void kerf_reduce_gradient(const kerf_backward *k) {
  if (kerf_shape_count(&k->x[0]->type.shape))
    kerf_go_back_through(k, kerf_expand_reduce);
  else
    for (int i = 0; i < k->op->result_count; i++) {
      kerf_value *g = kerf_tape_sum(k->tape, k->op->results[i]);
      kerf_give(k, k->op->result_count + i,
                kerf_build_combine(k->b, KERF_OP_ADD, g, kerf_list_range(0, g->type.shape.rank)));
    }
}

void kerf_window_gradient(const kerf_backward *k) { kerf_go_back_through(k, kerf_expand_window); }
void kerf_map_gradient(const kerf_backward *k) { kerf_go_back_through(k, kerf_expand_map); }

static bool decompose(kerf_builder *b, const kerf_op *op, kerf_value *const *x, kerf_value **out) {
  *out = kerf_op_def_of(op->code)->decompose(b, op->attrs, x);
  return true;
}

void kerf_decomposed_gradient(const kerf_backward *k) { kerf_go_back_through(k, decompose); }

// A tree of multiplications has the right gradient even where a factor is 0.
static bool multiply_in_pairs(kerf_builder *b, const kerf_op *op, kerf_value *const *x,
                              kerf_value **out) {
  kerf_tuple tuple = {{x[0]}};
  for (int i = 0; i < op->attrs->combine.dims.count; i++)
    tuple = kerf_fold_reduce(&(kerf_folder){b, NULL, KERF_OP_MULTIPLY, 1}, tuple,
                             (int)op->attrs->combine.dims.at[i]);
  *out = kerf_build_reshape(b, tuple.at[0], op->results[0]->type.shape);
  return true;
}

// Equal extremes share the gradient.
void kerf_combine_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  kerf_value *x = k->x[0];
  kerf_list dims = k->op->attrs->combine.dims;
  kerf_opcode combiner = k->op->attrs->combine.combiner;
  if (!kerf_shape_count(&x->type.shape)) return;
  if (combiner == KERF_OP_MULTIPLY) {
    kerf_go_back_through(k, multiply_in_pairs);
  } else if (combiner == KERF_OP_ADD) {
    kerf_give(k, 0, kerf_nn_unreduce(b, k->g, dims, x));
  } else {
    kerf_value *hits = kerf_build_compare(b, KERF_EQ, x, kerf_nn_unreduce(b, k->result, dims, x));
    hits = kerf_build_convert(b, hits, x->type.dtype);
    kerf_value *share =
        kerf_build_binary(b, KERF_OP_DIVIDE, k->g, kerf_build_combine(b, KERF_OP_ADD, hits, dims));
    kerf_give(k, 0,
              kerf_build_binary(b, KERF_OP_MULTIPLY, hits, kerf_nn_unreduce(b, share, dims, x)));
  }
}

static bool is_dilated(const kerf_window *window) {
  for (int d = 0; d < window->size.count; d++)
    if (window->dilations.at[d] > 1 || window->input_dilations.at[d] > 1) return true;
  return false;
}

// Each element gets the sum of the windows that it is in, which is a pooling too.
static kerf_value *sum_pool_gradient(const kerf_backward *k) {
  kerf_attrs attrs = *k->op->attrs;
  const kerf_window *old = &k->op->attrs->pool.window;
  kerf_window *w = &attrs.pool.window;
  w->strides = old->input_dilations;
  w->input_dilations = old->strides;
  for (int d = 0; d < w->size.count; d++) {
    w->low.at[d] = (w->size.at[d] - 1) * w->dilations.at[d] - old->low.at[d];
    w->high.at[d] = (k->x[0]->type.shape.dims[d] - 1) * old->input_dilations.at[d] -
                    (k->g->type.shape.dims[d] - 1) * old->strides.at[d] + old->low.at[d];
  }
  return kerf_build(k->b, KERF_OP_POOL, &attrs, &k->g, 1);
}

void kerf_pool_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  kerf_opcode combiner = k->op->attrs->pool.combiner;
  kerf_attrs attrs = {.window = k->op->attrs->pool.window};
  kerf_dtype dtype = k->g->type.dtype;
  if (!kerf_shape_count(&k->x[0]->type.shape)) return;
  if (combiner == KERF_OP_MULTIPLY || (combiner != KERF_OP_ADD && is_dilated(&attrs.window)) ||
      kerf_window_scans(&attrs.window, &k->x[0]->type.shape, &(kerf_scan_window){0})) {
    kerf_window_gradient(k);
  } else if (combiner == KERF_OP_ADD) {
    kerf_give(k, 0, sum_pool_gradient(k));
  } else {
    kerf_attrs keeps_first = {.compare = {combiner == KERF_OP_MAXIMUM ? KERF_GE : KERF_LE}};
    kerf_block *regions[] = {kerf_build_binary_region(b, KERF_OP_COMPARE, &keeps_first, dtype),
                             NULL};
    regions[1] = kerf_build_binary_region(b, KERF_OP_ADD, NULL, dtype);
    kerf_value *operands[] = {k->x[0], k->g, kerf_build_splat(b, &(kerf_type){dtype}, 0)};
    const kerf_op *op = kerf_build_op(
        b, &(kerf_op_spec){KERF_OP_SELECT_AND_SCATTER, 3, 2, operands, regions, &attrs});
    if (op) kerf_give(k, 0, op->results[0]);
  }
}

void kerf_scan_gradient(const kerf_backward *k) {
  kerf_attrs attrs = *k->op->attrs;
  attrs.scan.reverse = !attrs.scan.reverse;
  if (attrs.scan.combiner == KERF_OP_ADD)
    kerf_give(k, 0, kerf_build(k->b, KERF_OP_SCAN, &attrs, &k->g, 1));
  else
    kerf_decomposed_gradient(k);
}

static kerf_value *times(kerf_builder *b, kerf_value *x, kerf_value *y) {
  return kerf_build_binary(b, KERF_OP_MULTIPLY, x, y);
}

static kerf_value *sum_of_rows(kerf_builder *b, kerf_value *x) {
  return kerf_build_combine(b, KERF_OP_ADD, x, KERF_LIST(x->type.shape.rank - 1));
}

static kerf_value *mean_of_rows(kerf_builder *b, kerf_value *x) {
  if (b->status) return x;
  return kerf_build_with(b, KERF_OP_MULTIPLY, sum_of_rows(b, x),
                         1.0 / (double)x->type.shape.dims[x->type.shape.rank - 1]);
}

void kerf_softmax_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  kerf_value *common = sum_of_rows(b, times(b, k->g, k->result));
  kerf_give(k, 0, times(b, k->result, kerf_nn_with_rows(b, KERF_OP_SUBTRACT, k->g, common)));
}

// It reads only the input, so that the forward pass need not keep its own result.
void kerf_norm_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  kerf_value *x = k->x[0], *g = k->g;
  if (k->op->attrs->norm.centers) x = kerf_nn_with_rows(b, KERF_OP_SUBTRACT, x, mean_of_rows(b, x));
  kerf_value *variance =
      kerf_build_with(b, KERF_OP_ADD, mean_of_rows(b, times(b, x, x)), k->op->attrs->norm.epsilon);
  kerf_value *along =
      kerf_build_binary(b, KERF_OP_DIVIDE, mean_of_rows(b, times(b, g, x)), variance);
  if (k->op->attrs->norm.centers) g = kerf_nn_with_rows(b, KERF_OP_SUBTRACT, g, mean_of_rows(b, g));
  g = kerf_build_binary(b, KERF_OP_SUBTRACT, g, kerf_nn_with_rows(b, KERF_OP_MULTIPLY, x, along));
  kerf_give(
      k, 0,
      kerf_nn_with_rows(b, KERF_OP_MULTIPLY, g, kerf_build_unary(b, KERF_OP_RSQRT, variance)));
}
