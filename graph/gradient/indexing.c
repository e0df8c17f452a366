// The gradients of ops that choose elements by the data.
#include "graph/gradient/tape.h"

// The size of a window along each of the operand's dimensions. `dense` holds the windows.
static kerf_list window_sizes(const kerf_indexing *indexing, int rank, const kerf_shape *dense) {
  kerf_list sizes = {rank};
  for (int d = 0, next = 0; d < rank; d++) {
    bool is_dropped = kerf_list_find(&indexing->collapsed_dims, d) >= 0 ||
                      kerf_list_find(&indexing->operand_batch_dims, d) >= 0;
    sizes.at[d] = is_dropped ? 1 : dense->dims[indexing->window_dims.at[next++]];
  }
  return sizes;
}

// Applies `code` to each index and the number for its dimension of the operand.
static kerf_value *with_each(kerf_builder *b, kerf_opcode code, kerf_value *indices,
                             const kerf_indexing *indexing, const kerf_list *by_dim) {
  kerf_list numbers = indexing->index_map;
  for (int i = 0; i < numbers.count; i++) numbers.at[i] = by_dim->at[numbers.at[i]];
  if (numbers.count == 1) return kerf_build_with(b, code, indices, (double)numbers.at[0]);
  kerf_value *vector =
      kerf_build_constant(b, &(kerf_tensor){{KERF_I64, KERF_SHAPE(numbers.count)}, numbers.at});
  vector = kerf_build_convert(b, vector, indices->type.dtype);
  return kerf_build_binary(
      b, code, indices,
      kerf_build_broadcast(b, vector, indices->type.shape, KERF_LIST(indexing->index_vector_dim)));
}

// A type that holds the indices, and any size.
static kerf_value *widened(kerf_builder *b, kerf_value *indices) {
  if (indices->type.dtype == KERF_U64)
    indices = kerf_build_with(b, KERF_OP_MINIMUM, indices, (double)KERF_MAX_ELEMENTS);
  return kerf_build_convert(b, indices, KERF_I64);
}

static kerf_value *scatter(const kerf_backward *k, kerf_block *region, kerf_value *into,
                           kerf_value *indices, kerf_value *updates) {
  kerf_attrs attrs = {.indexing = k->op->attrs->indexing};
  const kerf_op *op = kerf_build_op(
      k->b, &(kerf_op_spec){KERF_OP_SCATTER, 3, 1, (kerf_value *[]){into, indices, updates},
                            &region, &attrs});
  return op ? op->results[0] : into;
}

static kerf_block *adding(kerf_builder *b, const kerf_value *like) {
  return kerf_build_binary_region(b, KERF_OP_ADD, NULL, like->type.dtype);
}

// A gather moves a window that is outside to the edge, where a scatter would drop it.
void kerf_gather_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  const kerf_indexing *indexing = &k->op->attrs->indexing;
  const kerf_value *table = k->op->operands[0];
  kerf_list last = window_sizes(indexing, table->type.shape.rank, &k->g->type.shape);
  for (int d = 0; d < last.count; d++) last.at[d] = table->type.shape.dims[d] - last.at[d];
  bool fits = k->x[1]->type.dtype == KERF_I32 && kerf_shape_count(&table->type.shape) <= INT32_MAX;
  kerf_value *indices =
      kerf_build_with(b, KERF_OP_MAXIMUM, fits ? k->x[1] : widened(b, k->x[1]), 0);
  indices = with_each(b, KERF_OP_MINIMUM, indices, indexing, &last);
  kerf_value *sum = kerf_tape_sum(k->tape, table);
  k->tape->sums[table->id] = scatter(k, adding(b, sum), sum, indices, k->g);
}

// For each of a scatter's updates, the element of `x` that it goes to, or 0 if it is dropped.
static kerf_value *at_targets(const kerf_backward *k, kerf_value *x) {
  kerf_builder *b = k->b;
  const kerf_indexing *indexing = &k->op->attrs->indexing;
  kerf_list margins = window_sizes(indexing, x->type.shape.rank, &k->x[2]->type.shape);
  for (int d = 0; d < margins.count; d++)
    margins.at[d] *= kerf_list_find(&indexing->index_map, d) >= 0;
  kerf_value *indices =
      kerf_build_with(b, KERF_OP_MINIMUM, widened(b, k->x[1]), (double)KERF_MAX_ELEMENTS);
  kerf_value *operands[] = {kerf_nn_pad(b, x, NULL, margins, margins), NULL};
  operands[1] = with_each(b, KERF_OP_ADD, indices, indexing, &margins);
  return kerf_build(b, KERF_OP_GATHER,
                    &(kerf_attrs){{x->type.dtype, k->x[2]->type.shape}, .indexing = *indexing},
                    operands, 2);
}

static kerf_value *only_where(kerf_builder *b, kerf_value *x, kerf_value *first,
                              kerf_value *second) {
  kerf_value *is_equal = kerf_build_compare(b, KERF_EQ, first, second);
  return kerf_build_select(b, is_equal, x, kerf_build_splat(b, &x->type, 0));
}

// The updates are numbered, to see which was written last.
static void overwrite_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  const kerf_shape *shape = &k->x[2]->type.shape;
  kerf_value *numbers =
      kerf_build_iota(b, &(kerf_type){KERF_I64, KERF_SHAPE(kerf_shape_count(shape))}, 0);
  numbers = kerf_build_reshape(b, kerf_build_with(b, KERF_OP_ADD, numbers, 1), *shape);
  kerf_value *none = kerf_build_splat(b, &(kerf_type){KERF_I64, k->g->type.shape}, 0);
  kerf_value *last = scatter(k, kerf_build_binary_region(b, KERF_OP_MAXIMUM, NULL, KERF_I64), none,
                             k->x[1], numbers);
  kerf_give(k, 0, only_where(b, k->g, last, none));
  kerf_value *reached = at_targets(k, k->g);
  kerf_give(k, 2, only_where(b, reached, at_targets(k, last), numbers));
}

// Equal extremes share the gradient.
static void extreme_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  kerf_dtype dtype = k->g->type.dtype;
  kerf_value *hits[] = {k->result, at_targets(k, k->result)};
  for (ptrdiff_t i = 0; i < 2; i++)
    hits[i] = kerf_build_convert(
        b, kerf_build_compare(b, KERF_EQ, hits[i], kerf_build_convert(b, k->x[2 * i], dtype)),
        dtype);
  kerf_value *share = kerf_build_binary(b, KERF_OP_DIVIDE, k->g,
                                        scatter(k, adding(b, k->g), hits[0], k->x[1], hits[1]));
  kerf_give(k, 0, kerf_build_binary(b, KERF_OP_MULTIPLY, hits[0], share));
  kerf_give(k, 2, kerf_build_binary(b, KERF_OP_MULTIPLY, hits[1], at_targets(k, share)));
}

void kerf_scatter_gradient(const kerf_backward *k) {
  const kerf_block *region = k->op->regions[0];
  kerf_opcode combiner = KERF_OP_COUNT;
  bool is_single = k->op->result_count == 1,
       combines = is_single && kerf_region_combiner(region, &combiner);
  if (is_single && region->results.at[0] == region->args.at[1]) {
    overwrite_gradient(k);
  } else if (combines && combiner == KERF_OP_ADD) {
    kerf_give(k, 0, k->g);
    kerf_give(k, 2, at_targets(k, k->g));
  } else if (combines && combiner != KERF_OP_MULTIPLY) {
    extreme_gradient(k);
  } else {
    kerf_refuse_gradient(k, " unless it sets, adds, or takes a maximum or a minimum");
  }
}

// Sorts again with each element's place beside it, and then sorts the gradients by those places.
void kerf_sort_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  const kerf_op *op = k->op;
  int count = op->operand_count;
  kerf_value **operands = KERF_NEW(b->graph->arena, kerf_value *, count + 1);
  for (int i = 0; i < count; i++) operands[i] = k->x[i];
  operands[count] =
      kerf_build_iota(b, &(kerf_type){KERF_I32, k->x[0]->type.shape}, (int)op->attrs->dim);
  kerf_block *order = kerf_copy_block(b, op->regions[0], k->tape->map);
  for (int i = 0; i < 2; i++) kerf_block_add_arg(b, order, &(kerf_type){KERF_I32});
  const kerf_op *again =
      kerf_build_op(b, &(kerf_op_spec){KERF_OP_SORT, count + 1, 1, operands, &order, op->attrs});
  for (int i = 0; again && i < count; i++) {
    kerf_value *pair[] = {again->results[count], k->tape->sums[op->results[i]->id]};
    if (!pair[1] || !kerf_wants(k, i)) continue;
    order =
        kerf_build_binary_region(b, KERF_OP_COMPARE, &(kerf_attrs){.compare = {KERF_LT}}, KERF_I32);
    for (int side = 0; side < 2; side++)
      kerf_block_add_arg(b, order, &(kerf_type){pair[1]->type.dtype});
    const kerf_op *back =
        kerf_build_op(b, &(kerf_op_spec){KERF_OP_SORT, 2, 1, pair, &order, op->attrs});
    if (back) kerf_give(k, i, back->results[1]);
  }
}

static bool gather_top(kerf_builder *b, const kerf_op *op, kerf_value *const *x, kerf_value **out) {
  int last = x[0]->type.shape.rank - 1;
  kerf_nn_top_k(b, x[0], op->attrs->top_k.k, op->attrs->top_k.largest, out);
  out[0] = kerf_nn_index_select(b, x[0], out[1], last, last);
  return true;
}

void kerf_top_k_gradient(const kerf_backward *k) { kerf_go_back_through(k, gather_top); }
