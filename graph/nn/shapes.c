// Broadcasting, slicing and picking.
#include "graph/nn/nn.h"
#include "graph/ops.h"

void kerf_nn_broadcast(kerf_builder *b, kerf_value **values, int count) {
  kerf_shape shape = {0};
  for (int i = 0; i < count; i++)
    while (shape.rank < values[i]->type.shape.rank) shape.dims[shape.rank++] = 1;
  for (int i = 0; i < count; i++) {
    int64_t *sizes = shape.dims + shape.rank - values[i]->type.shape.rank;
    for (int d = 0; d < values[i]->type.shape.rank; d++)
      if (sizes[d] == 1) sizes[d] = values[i]->type.shape.dims[d];
  }
  for (int i = 0; i < count; i++)
    values[i] = kerf_build_broadcast(
        b, values[i], shape, kerf_list_range(shape.rank - values[i]->type.shape.rank, shape.rank));
}

kerf_value *kerf_nn_binary(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y) {
  kerf_value *operands[] = {x, y};
  kerf_nn_broadcast(b, operands, 2);
  return kerf_build(b, code, NULL, operands, 2);
}

kerf_value *kerf_nn_unreduce(kerf_builder *b, kerf_value *x, kerf_list dims,
                             const kerf_value *like) {
  return kerf_build_broadcast(b, x, like->type.shape,
                              kerf_list_others(like->type.shape.rank, dims));
}

kerf_value *kerf_nn_compare(kerf_builder *b, kerf_value *x, kerf_direction direction, double y) {
  return kerf_build_compare(b, direction, x, kerf_build_splat(b, &x->type, y));
}

kerf_value *kerf_nn_move_dim(kerf_builder *b, kerf_value *x, int from, int to) {
  kerf_list order = {0};
  for (int d = 0, next = 0; d < x->type.shape.rank; d++) {
    if (d != to && next == from) next++;
    kerf_list_push(&order, d == to ? from : next++);
  }
  return kerf_build_transpose(b, x, order);
}

kerf_value *kerf_nn_every(kerf_builder *b, kerf_value *x, int dim, kerf_range range) {
  if (b->status || (range.size == x->type.shape.dims[dim] && range.step == 1)) return x;
  kerf_attrs attrs = {x->type, .slice = {{x->type.shape.rank}}};
  for (int d = 0; d < x->type.shape.rank; d++)
    kerf_list_push(&attrs.slice.strides, d == dim ? range.step : 1);
  attrs.slice.start.at[dim] = range.size ? range.start : 0;
  attrs.type.shape.dims[dim] = range.size;
  return kerf_build(b, KERF_OP_SLICE, &attrs, &x, 1);
}

kerf_value *kerf_nn_slice(kerf_builder *b, kerf_value *x, int dim, int64_t start, int64_t size) {
  kerf_box box = {.shape = x->type.shape};
  box.start[dim] = start;
  box.shape.dims[dim] = size;
  return kerf_build_slice(b, x, &box);
}

kerf_value *kerf_nn_add_dim(kerf_builder *b, kerf_value *x, int dim) {
  kerf_shape shape = x->type.shape;
  if (!b->status && shape.rank == KERF_MAX_RANK)
    b->status =
        KERF_ERROR_AT(b->loc, KERF_UNSUPPORTED, "a rank is past the limit of %d", KERF_MAX_RANK);
  if (b->status) return x;
  for (int d = shape.rank++; d > dim; d--) shape.dims[d] = shape.dims[d - 1];
  shape.dims[dim] = 1;
  return kerf_build_reshape(b, x, shape);
}

kerf_value *kerf_nn_stack(kerf_builder *b, kerf_value *const *parts, int count, int dim) {
  kerf_value **slabs = KERF_NEW(b->graph->arena, kerf_value *, count);
  for (int i = 0; i < count; i++) slabs[i] = kerf_nn_add_dim(b, parts[i], dim);
  return kerf_build_concatenate(b, slabs, count, dim);
}

kerf_value *kerf_nn_reverse(kerf_builder *b, kerf_value *x, kerf_list dims) {
  return dims.count ? kerf_build(b, KERF_OP_REVERSE, &(kerf_attrs){.dims = dims}, &x, 1) : x;
}

kerf_value *kerf_nn_pad(kerf_builder *b, kerf_value *x, kerf_value *filler, kerf_list low,
                        kerf_list high) {
  kerf_attrs attrs = {.pad = {low, high, {x->type.shape.rank}}};
  if (!filler) filler = kerf_build_splat(b, &(kerf_type){x->type.dtype}, 0);
  return kerf_build(b, KERF_OP_PAD, &attrs, (kerf_value *[]){x, filler}, 2);
}

kerf_value *kerf_nn_widen(kerf_builder *b, kerf_value *x) {
  bool is_narrow = x->type.dtype == KERF_F16 || x->type.dtype == KERF_BF16;
  return is_narrow ? kerf_build_convert(b, x, KERF_F32) : x;
}

kerf_value *kerf_nn_with_rows(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y) {
  return kerf_build_binary(b, code, x,
                           kerf_nn_unreduce(b, y, KERF_LIST(x->type.shape.rank - 1), x));
}

kerf_value *kerf_nn_pick(kerf_builder *b, kerf_value *x, int dim, int64_t index) {
  kerf_shape rest = {0};
  for (int d = 0; d < x->type.shape.rank; d++)
    if (d != dim) rest.dims[rest.rank++] = x->type.shape.dims[d];
  return kerf_build_reshape(b, kerf_nn_slice(b, x, dim, index, 1), rest);
}

kerf_value *kerf_nn_index_select(kerf_builder *b, kerf_value *x, kerf_value *indices, int dim,
                                 int batch) {
  const kerf_shape *table = &x->type.shape, *picks = &indices->type.shape;
  if (!b->status && table->rank - 1 + picks->rank - batch > KERF_MAX_RANK)
    b->status = KERF_ERROR_AT(b->loc, KERF_UNSUPPORTED, "the result's rank is past the limit of %d",
                              KERF_MAX_RANK);
  if (b->status) return x;
  kerf_attrs attrs = {.type = {x->type.dtype},
                      .indexing = {.collapsed_dims = KERF_LIST(dim),
                                   .operand_batch_dims = kerf_list_range(0, batch),
                                   .indices_batch_dims = kerf_list_range(0, batch),
                                   .index_map = KERF_LIST(dim),
                                   .index_vector_dim = picks->rank}};
  kerf_shape *shape = &attrs.type.shape;
  for (int d = 0; d < table->rank; d++) {
    for (int i = batch; d == dim && i < picks->rank; i++)
      shape->dims[shape->rank++] = picks->dims[i];
    if (d == dim) continue;
    if (d >= batch) kerf_list_push(&attrs.indexing.window_dims, shape->rank);
    shape->dims[shape->rank++] = (d < batch ? picks : table)->dims[d];
  }
  return kerf_build(b, KERF_OP_GATHER, &attrs, (kerf_value *[]){x, indices}, 2);
}

void kerf_nn_top_k(kerf_builder *b, kerf_value *x, int64_t k, bool largest, kerf_value *out[2]) {
  kerf_attrs attrs = {.top_k = {k, largest}};
  const kerf_op *op = kerf_build_op(b, &(kerf_op_spec){KERF_OP_TOP_K, 1, 0, &x, NULL, &attrs});
  for (int i = 0; i < 2; i++) out[i] = op ? op->results[i] : x;
}

kerf_value *kerf_nn_combine_segments(kerf_builder *b, kerf_opcode combiner, kerf_value *x,
                                     kerf_value *segments, int64_t count) {
  if (b->status) return x;
  kerf_type type = x->type;
  type.shape.dims[1] = count;
  kerf_scalar identity = kerf_combiner_identity(combiner, type.dtype);
  kerf_value *operands[] = {
      kerf_build_splat(b, &type, kerf_dtype_is_float(type.dtype) ? identity.f : (double)identity.i),
      segments, x};
  kerf_block *region = kerf_build_binary_region(b, combiner, NULL, type.dtype);
  kerf_attrs attrs = {.indexing = {kerf_list_range(2, type.shape.rank), KERF_LIST(1), KERF_LIST(0),
                                   KERF_LIST(0), KERF_LIST(1), 2}};
  const kerf_op *op =
      kerf_build_op(b, &(kerf_op_spec){KERF_OP_SCATTER, 3, 1, operands, &region, &attrs});
  return op ? op->results[0] : x;
}
