// Peepholes on layout. Transposes and broadcasts sink towards their users, so that arithmetic runs
// on the smallest tensors, and the transposes between channels-first convolutions meet and cancel.
#include "graph/ops.h"
#include "graph/passes/simplify.h"

static bool counts_up(const kerf_list *list) {
  for (int i = 0; i < list->count; i++)
    if (list->at[i] != i) return false;
  return true;
}

// result[i] = table[indices[i]]
static kerf_list look_up(const kerf_list *table, const kerf_list *indices) {
  kerf_list result = {.count = indices->count};
  for (int i = 0; i < indices->count; i++) result.at[i] = table->at[indices->at[i]];
  return result;
}

// Takes a list by the dimensions of a transpose's result to one by those of its operand.
static kerf_list unpermute(const kerf_list *list, const kerf_list *permutation) {
  kerf_list result = {.count = list->count};
  for (int d = 0; d < list->count; d++) result.at[permutation->at[d]] = list->at[d];
  return result;
}

static kerf_value *emit_transpose(kerf_rewriter *r, kerf_value *x, kerf_list permutation) {
  return kerf_emit(r, KERF_OP_TRANSPOSE, &(kerf_attrs){.dims = permutation}, &x, 1);
}

static bool is_all_zeros(const kerf_list *list) {
  for (int i = 0; i < list->count; i++)
    if (list->at[i] != 0) return false;
  return true;
}

static bool changes_nothing(const kerf_op *op) {
  if (op->code == KERF_OP_PAD)
    return is_all_zeros(&op->attrs->pad.low) && is_all_zeros(&op->attrs->pad.high) &&
           is_all_zeros(&op->attrs->pad.interior);
  if (op->operand_count != 1 || !kerf_type_equal(&op->operands[0]->type, &op->results[0]->type))
    return false;
  if (op->code == KERF_OP_TRANSPOSE || op->code == KERF_OP_BROADCAST)
    return counts_up(&op->attrs->dims);
  return op->code == KERF_OP_RESHAPE || op->code == KERF_OP_SLICE ||
         op->code == KERF_OP_CONCATENATE;
}

kerf_value *kerf_merge_layouts(kerf_rewriter *r, const kerf_op *op) {
  if (changes_nothing(op)) return op->operands[0];
  const kerf_op *inner = op->operand_count == 1 ? kerf_made_by(op->operands[0], op->code) : NULL;
  if (!inner || inner->results[0]->sharding) return NULL;
  if (op->code == KERF_OP_RESHAPE) return kerf_emit(r, op->code, op->attrs, inner->operands, 1);
  if (op->code == KERF_OP_TRANSPOSE)
    return emit_transpose(r, inner->operands[0], look_up(&inner->attrs->dims, &op->attrs->dims));
  if (op->code != KERF_OP_BROADCAST) return NULL;
  kerf_list dims = look_up(&op->attrs->dims, &inner->attrs->dims);
  return kerf_emit_broadcast(r, inner->operands[0], &op->results[0]->type.shape, &dims);
}

// A convolution pads with zeros for nothing, where a pad before it would copy the image.
kerf_value *kerf_absorb_padding(kerf_rewriter *r, const kerf_op *op) {
  if (op->code != KERF_OP_CONVOLUTION) return NULL;
  const kerf_op *transpose = kerf_made_by(op->operands[0], KERF_OP_TRANSPOSE);
  const kerf_op *pad = kerf_made_by((transpose ? transpose : op)->operands[0], KERF_OP_PAD);
  const void *filler = pad ? kerf_splat_data(pad->operands[1]) : NULL;
  if (!filler || kerf_load_double(pad->results[0]->type.dtype, filler, 0) != 0) return NULL;
  kerf_attrs attrs = *op->attrs;
  kerf_window *window = &attrs.convolution.window;
  for (int d = 0; d < pad->attrs->pad.low.count; d++) {
    int64_t from = transpose ? transpose->attrs->dims.at[d] : d;
    int64_t low = pad->attrs->pad.low.at[from], high = pad->attrs->pad.high.at[from];
    if (low < 0 || high < 0 || pad->attrs->pad.interior.at[from] != 0) return NULL;
    if (low == 0 && high == 0) continue;
    if (d == 0 || d > window->low.count || window->input_dilations.at[d - 1] != 1) return NULL;
    window->low.at[d - 1] += low;
    window->high.at[d - 1] += high;
  }
  kerf_value *input = pad->operands[0];
  if (transpose) input = emit_transpose(r, input, transpose->attrs->dims);
  return kerf_emit(r, op->code, &attrs, (kerf_value *[]){input, op->operands[1]}, 2);
}

// JAX states a weight's gradient so. All of the optimizer would then read the state transposed.
kerf_value *kerf_swap_factors(kerf_rewriter *r, const kerf_op *transpose) {
  const kerf_op *dot = kerf_made_by(transpose->operands[0], KERF_OP_DOT);
  if (!dot || dot->results[0]->sharding || dot->placement != transpose->placement) return NULL;
  const kerf_attrs *old = dot->attrs;
  const kerf_list *dims = &transpose->attrs->dims;
  int batch = old->dot.lhs_batch.count, free = dims->count - batch;
  int of_lhs = dot->operands[0]->type.shape.rank - batch - old->dot.lhs_contracting.count;
  for (int d = 0; d < dims->count; d++)
    if (dims->at[d] != (d < batch ? d : batch + (d - batch + of_lhs) % free)) return NULL;
  kerf_attrs attrs = {.type = transpose->results[0]->type,
                      .dot = {old->dot.rhs_batch, old->dot.lhs_batch, old->dot.rhs_contracting,
                              old->dot.lhs_contracting, old->dot.is_precise}};
  return kerf_emit(r, KERF_OP_DOT, &attrs, (kerf_value *[]){dot->operands[1], dot->operands[0]}, 2);
}

// What `matrices`, of rank 3, was before its leading dimensions were merged; NULL if they were not.
static kerf_value *before_merging(const kerf_value *matrices) {
  const kerf_op *reshape = kerf_made_by(matrices, KERF_OP_RESHAPE);
  if (!reshape || matrices->sharding || matrices->type.shape.rank != 3) return NULL;
  const kerf_shape *old = &reshape->operands[0]->type.shape, *merged = &matrices->type.shape;
  bool keeps_matrices = old->rank > 3 && old->dims[old->rank - 2] == merged->dims[1] &&
                        old->dims[old->rank - 1] == merged->dims[2];
  return keeps_matrices && kerf_shape_count(merged) > 0 ? reshape->operands[0] : NULL;
}

// PyTorch merges batch and heads around a batched matmul. Kept apart they need no copy, and the
// heads can be split.
kerf_value *kerf_unmerge_batch(kerf_rewriter *r, const kerf_op *op) {
  if (op->code != KERF_OP_DOT || op->attrs->dot.lhs_contracting.count != 1 ||
      !kerf_list_equal(&op->attrs->dot.lhs_batch, &KERF_LIST(0)) ||
      !kerf_list_equal(&op->attrs->dot.rhs_batch, &KERF_LIST(0)))
    return NULL;
  kerf_value *x[] = {before_merging(op->operands[0]), before_merging(op->operands[1])};
  if (!x[0] || !x[1] || x[0]->type.shape.rank != x[1]->type.shape.rank) return NULL;
  kerf_attrs attrs = *op->attrs;
  attrs.type.shape = x[0]->type.shape;
  int batch = attrs.type.shape.rank - 2;
  for (int d = 1; d < batch; d++) {
    if (x[0]->type.shape.dims[d] != x[1]->type.shape.dims[d]) return NULL;
    kerf_list_push(&attrs.dot.lhs_batch, d);
  }
  attrs.dot.rhs_batch = attrs.dot.lhs_batch;
  attrs.dot.lhs_contracting.at[0] += batch - 1;
  attrs.dot.rhs_contracting.at[0] += batch - 1;
  for (int d = 0; d < 2; d++) attrs.type.shape.dims[batch + d] = op->attrs->type.shape.dims[1 + d];
  kerf_value *product = kerf_emit(r, KERF_OP_DOT, &attrs, x, 2);
  return kerf_emit(r, KERF_OP_RESHAPE, &(kerf_attrs){op->attrs->type}, &product, 1);
}

static const kerf_op *first_operand_made_by(const kerf_op *op, kerf_opcode code) {
  for (int i = 0; i < op->operand_count; i++)
    if (kerf_made_by(op->operands[i], code)) return op->operands[i]->op;
  return NULL;
}

// Returns what `like`, a transpose or a broadcast, would turn into `value`; NULL if nothing cheap.
static kerf_value *before_layout(kerf_rewriter *r, const kerf_op *like, const kerf_value *value) {
  const kerf_shape *shape = &like->operands[0]->type.shape;
  if (value->sharding || !value->op) return NULL;
  const kerf_op *op = value->op;
  if (kerf_splat_data(value))
    return kerf_emit_splat(r, &(kerf_type){value->type.dtype, *shape}, kerf_splat_data(value));
  if (op->code == like->code && kerf_list_equal(&op->attrs->dims, &like->attrs->dims) &&
      kerf_shape_equal(&op->operands[0]->type.shape, shape))
    return op->operands[0];
  if (op->code != KERF_OP_BROADCAST || like->code != KERF_OP_TRANSPOSE) return NULL;
  kerf_list dims = look_up(&like->attrs->dims, &op->attrs->dims);
  return kerf_emit_broadcast(r, op->operands[0], shape, &dims);
}

// Returns the elementwise `op` as it would be before `like`, or NULL.
static kerf_value *elementwise_before(kerf_rewriter *r, const kerf_op *op, const kerf_op *like) {
  kerf_value **operands = KERF_NEW(r->scratch, kerf_value *, op->operand_count);
  for (int i = 0; i < op->operand_count; i++) {
    operands[i] = before_layout(r, like, op->operands[i]);
    if (!operands[i]) return NULL;
  }
  kerf_attrs attrs = *op->attrs;
  if (op->code == KERF_OP_CONVERT) attrs.type.shape = like->operands[0]->type.shape;
  return kerf_emit(r, op->code, &attrs, operands, op->operand_count);
}

kerf_value *kerf_sink_broadcasts(kerf_rewriter *r, const kerf_op *op) {
  const kerf_op *broadcast = first_operand_made_by(op, KERF_OP_BROADCAST);
  if (!broadcast || !kerf_op_is(op, KERF_ELEMENTWISE)) return NULL;
  kerf_value *small = elementwise_before(r, op, broadcast);
  if (!small) return NULL;
  return kerf_emit_broadcast(r, small, &op->results[0]->type.shape, &broadcast->attrs->dims);
}

static kerf_value *concatenate_before(kerf_rewriter *r, const kerf_op *op,
                                      const kerf_list *permutation) {
  kerf_value **parts = KERF_NEW(r->scratch, kerf_value *, op->operand_count);
  for (int i = 0; i < op->operand_count; i++) {
    const kerf_op *transpose = kerf_made_by(op->operands[i], KERF_OP_TRANSPOSE);
    if (!transpose || !kerf_list_equal(&transpose->attrs->dims, permutation)) return NULL;
    parts[i] = transpose->operands[0];
  }
  kerf_attrs attrs = {.dim = permutation->at[op->attrs->dim]};
  return kerf_emit(r, op->code, &attrs, parts, op->operand_count);
}

static kerf_window unpermute_window(kerf_window w, const kerf_list *permutation) {
  kerf_list *lists[] = {&w.size, &w.strides, &w.low, &w.high, &w.dilations, &w.input_dilations};
  for (size_t i = 0; i < KERF_COUNT(lists); i++) *lists[i] = unpermute(lists[i], permutation);
  return w;
}

// For a pool or a pad.
static kerf_value *window_before(kerf_rewriter *r, const kerf_op *op, const kerf_op *transpose) {
  const kerf_list *permutation = &transpose->attrs->dims;
  kerf_attrs attrs = *op->attrs;
  if (op->code == KERF_OP_POOL) {
    attrs.pool.window = unpermute_window(attrs.pool.window, permutation);
  } else {
    attrs.pad.low = unpermute(&attrs.pad.low, permutation);
    attrs.pad.high = unpermute(&attrs.pad.high, permutation);
    attrs.pad.interior = unpermute(&attrs.pad.interior, permutation);
  }
  kerf_value *operands[] = {transpose->operands[0], op->operands[op->operand_count - 1]};
  return kerf_emit(r, op->code, &attrs, operands, op->operand_count);
}

// A slice is a view either way, so it only moves where it crops the gradient of a padded pooling.
static kerf_value *slice_before(kerf_rewriter *r, const kerf_op *op, const kerf_op *transpose) {
  const kerf_list *permutation = &transpose->attrs->dims;
  kerf_attrs attrs = *op->attrs;
  attrs.slice.start = unpermute(&op->attrs->slice.start, permutation);
  attrs.slice.strides = unpermute(&op->attrs->slice.strides, permutation);
  for (int d = 0; d < permutation->count; d++)
    attrs.type.shape.dims[permutation->at[d]] = op->attrs->type.shape.dims[d];
  return kerf_emit(r, op->code, &attrs, transpose->operands, 1);
}

// The regions pass to the new op, since the old one is dropped.
static kerf_value *unpool_before(kerf_rewriter *r, const kerf_op *op, const kerf_op *transpose) {
  const kerf_list *permutation = &transpose->attrs->dims;
  kerf_attrs attrs = {.window = unpermute_window(op->attrs->window, permutation)};
  kerf_list inverse = {permutation->count};
  for (int d = 0; d < inverse.count; d++) inverse.at[permutation->at[d]] = d;
  kerf_value *operands[] = {transpose->operands[0], emit_transpose(r, op->operands[1], inverse),
                            op->operands[2]};
  const kerf_op *before =
      kerf_build_op(&r->b, &(kerf_op_spec){op->code, 3, 2, operands, op->regions, &attrs});
  return before ? before->results[0] : NULL;
}

static kerf_value *combine_first(kerf_rewriter *r, const kerf_op *op, const kerf_op *transpose) {
  const kerf_list *permutation = &transpose->attrs->dims;
  kerf_list reduced = look_up(permutation, &op->attrs->combine.dims), kept = {0}, order = {0};
  kerf_attrs attrs = {.combine = {op->attrs->combine.combiner}};
  for (int d = 0; d < permutation->count; d++)
    kerf_list_push(kerf_list_find(&reduced, d) >= 0 ? &attrs.combine.dims : &kept, d);
  for (int d = 0; d < permutation->count; d++)
    if (kerf_list_find(&kept, permutation->at[d]) >= 0)
      kerf_list_push(&order, kerf_list_find(&kept, permutation->at[d]));
  return emit_transpose(r, kerf_emit(r, op->code, &attrs, transpose->operands, 1), order);
}

// The order in which a window is read decides between equal elements.
static bool keeps_window_order(const kerf_window *window, const kerf_list *order) {
  int64_t last = -1;
  for (int d = 0; d < order->count; d++) {
    if (window->size.at[d] == 1) continue;
    if (order->at[d] < last) return false;
    last = order->at[d];
  }
  return true;
}

kerf_value *kerf_sink_transposes(kerf_rewriter *r, const kerf_op *op) {
  const kerf_op *transpose = first_operand_made_by(op, KERF_OP_TRANSPOSE);
  if (!transpose || transpose->results[0]->sharding) return NULL;
  if (op->code == KERF_OP_COMBINE) return combine_first(r, op, transpose);
  kerf_value *before = NULL;
  if (kerf_op_is(op, KERF_ELEMENTWISE))
    before = elementwise_before(r, op, transpose);
  else if (op->code == KERF_OP_CONCATENATE)
    before = concatenate_before(r, op, &transpose->attrs->dims);
  else if (op->code == KERF_OP_POOL || op->code == KERF_OP_PAD)
    before = window_before(r, op, transpose);
  else if (op->code == KERF_OP_SLICE &&
           kerf_made_by(transpose->operands[0], KERF_OP_SELECT_AND_SCATTER))
    before = slice_before(r, op, transpose);
  else if (op->code == KERF_OP_SELECT_AND_SCATTER && op->operands[0]->op == transpose &&
           keeps_window_order(&op->attrs->window, &transpose->attrs->dims))
    before = unpool_before(r, op, transpose);
  return before ? emit_transpose(r, before, transpose->attrs->dims) : NULL;
}
