// The shorthands of build.h. Each leaves the judging of its arguments to the op's shape rule.
#include "graph/build.h"
#include "graph/ops/common/family.h"
#include "graph/variable.h"

static bool is_identity(const kerf_list *dims, int rank) {
  for (int i = 0; i < dims->count; i++)
    if (dims->at[i] != i) return false;
  return dims->count == rank;
}

// Adds a dimension to a shape that the builder has yet to verify.
static void append_dim(kerf_builder *b, kerf_shape *shape, int64_t size) {
  if (shape->rank < KERF_MAX_RANK)
    shape->dims[shape->rank++] = size;
  else if (!b->status)
    b->status = KERF_ERROR_AT(b->loc, KERF_UNSUPPORTED, "the result's rank is past the limit of %d",
                              KERF_MAX_RANK);
}

kerf_value *kerf_build_constant(kerf_builder *b, const kerf_tensor *tensor) {
  kerf_attrs attrs = {.type = tensor->type};
  if (!b->status) b->status = kerf_shape_verify(&tensor->type.shape, b->loc);
  if (!b->status && kerf_type_bytes(&tensor->type) > 0)
    attrs.constant.data =
        kerf_arena_copy(b->graph->arena, tensor->data, kerf_type_bytes(&tensor->type));
  attrs.constant.splat = !b->status && kerf_shape_count(&tensor->type.shape) == 1;
  return kerf_build(b, KERF_OP_CONSTANT, &attrs, NULL, 0);
}

kerf_value *kerf_build_splat(kerf_builder *b, const kerf_type *type, double value) {
  kerf_scalar *element = KERF_NEW(b->graph->arena, kerf_scalar, 1);
  kerf_store_double(type->dtype, element, 0, value);
  kerf_attrs attrs = {.type = *type, .constant = {element, true}};
  return kerf_build(b, KERF_OP_CONSTANT, &attrs, NULL, 0);
}

kerf_value *kerf_build_variable(kerf_builder *b, const kerf_variable *variable) {
  kerf_attrs attrs = {.type = variable->type,
                      .variable = {variable, {.count = variable->type.shape.rank}}};
  return kerf_build(b, KERF_OP_VARIABLE, &attrs, NULL, 0);
}

kerf_value *kerf_build_iota(kerf_builder *b, const kerf_type *type, int dim) {
  return kerf_build(b, KERF_OP_IOTA, &(kerf_attrs){.type = *type, .iota = {.dim = dim}}, NULL, 0);
}

kerf_value *kerf_build_unary(kerf_builder *b, kerf_opcode code, kerf_value *x) {
  return kerf_build(b, code, NULL, &x, 1);
}

kerf_value *kerf_build_binary(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y) {
  return kerf_build(b, code, NULL, (kerf_value *[]){x, y}, 2);
}

kerf_value *kerf_build_with(kerf_builder *b, kerf_opcode code, kerf_value *x, double y) {
  return kerf_build_binary(b, code, x, kerf_build_splat(b, &x->type, y));
}

kerf_value *kerf_build_compare(kerf_builder *b, kerf_direction direction, kerf_value *x,
                               kerf_value *y) {
  kerf_attrs attrs = {.compare = {.direction = direction}};
  return kerf_build(b, KERF_OP_COMPARE, &attrs, (kerf_value *[]){x, y}, 2);
}

kerf_value *kerf_build_select(kerf_builder *b, kerf_value *condition, kerf_value *x,
                              kerf_value *y) {
  return kerf_build(b, KERF_OP_SELECT, NULL, (kerf_value *[]){condition, x, y}, 3);
}

kerf_value *kerf_build_convert(kerf_builder *b, kerf_value *x, kerf_dtype dtype) {
  if (x->type.dtype == dtype) return x;
  return kerf_build(b, KERF_OP_CONVERT, &(kerf_attrs){.type = {dtype, x->type.shape}}, &x, 1);
}

kerf_value *kerf_build_reshape(kerf_builder *b, kerf_value *x, kerf_shape shape) {
  if (kerf_shape_equal(&x->type.shape, &shape)) return x;
  return kerf_build(b, KERF_OP_RESHAPE, &(kerf_attrs){.type = {x->type.dtype, shape}}, &x, 1);
}

kerf_value *kerf_build_broadcast(kerf_builder *b, kerf_value *x, kerf_shape shape, kerf_list dims) {
  if (kerf_shape_equal(&x->type.shape, &shape) && is_identity(&dims, shape.rank)) return x;
  kerf_attrs attrs = {.type = {x->type.dtype, shape}, .dims = dims};
  return kerf_build(b, KERF_OP_BROADCAST, &attrs, &x, 1);
}

kerf_value *kerf_build_transpose(kerf_builder *b, kerf_value *x, kerf_list permutation) {
  if (is_identity(&permutation, x->type.shape.rank)) return x;
  return kerf_build(b, KERF_OP_TRANSPOSE, &(kerf_attrs){.dims = permutation}, &x, 1);
}

kerf_value *kerf_build_slice(kerf_builder *b, kerf_value *x, const kerf_box *box) {
  kerf_attrs attrs = {.type = {x->type.dtype, box->shape}};
  bool whole = kerf_shape_equal(&x->type.shape, &box->shape);
  for (int d = 0; d < x->type.shape.rank; d++) {
    kerf_list_push(&attrs.slice.start, box->start[d]);
    kerf_list_push(&attrs.slice.strides, 1);
    whole = whole && box->start[d] == 0;
  }
  return whole ? x : kerf_build(b, KERF_OP_SLICE, &attrs, &x, 1);
}

kerf_value *kerf_build_concatenate(kerf_builder *b, kerf_value *const *parts, int count, int dim) {
  if (count == 1 && dim >= 0 && dim < parts[0]->type.shape.rank) return parts[0];
  return kerf_build(b, KERF_OP_CONCATENATE, &(kerf_attrs){.dim = dim}, parts, count);
}

kerf_value *kerf_build_combine(kerf_builder *b, kerf_opcode combiner, kerf_value *x,
                               kerf_list dims) {
  if (dims.count == 0) return x;
  return kerf_build(b, KERF_OP_COMBINE, &(kerf_attrs){.combine = {combiner, dims}}, &x, 1);
}

kerf_value *kerf_build_dot(kerf_builder *b, kerf_value *lhs, kerf_value *rhs, kerf_list lhs_batch,
                           kerf_list rhs_batch, kerf_list lhs_contracting,
                           kerf_list rhs_contracting) {
  const kerf_shape *left = &lhs->type.shape, *right = &rhs->type.shape;
  kerf_attrs attrs = {.type = {.dtype = lhs->type.dtype},
                      .dot = {lhs_batch, rhs_batch, lhs_contracting, rhs_contracting}};
  kerf_list rows = kerf_other_dims(left->rank, &lhs_batch, &lhs_contracting);
  kerf_list columns = kerf_other_dims(right->rank, &rhs_batch, &rhs_contracting);
  for (int i = 0; i < lhs_batch.count; i++)
    if (lhs_batch.at[i] >= 0 && lhs_batch.at[i] < left->rank)
      append_dim(b, &attrs.type.shape, left->dims[lhs_batch.at[i]]);
  for (int i = 0; i < rows.count; i++) append_dim(b, &attrs.type.shape, left->dims[rows.at[i]]);
  for (int i = 0; i < columns.count; i++)
    append_dim(b, &attrs.type.shape, right->dims[columns.at[i]]);
  return kerf_build(b, KERF_OP_DOT, &attrs, (kerf_value *[]){lhs, rhs}, 2);
}

kerf_value *kerf_build_take(kerf_builder *b, kerf_value *table, kerf_value *indices) {
  kerf_attrs attrs = {.type = {table->type.dtype, indices->type.shape},
                      .indexing = {.collapsed_dims = KERF_LIST(0),
                                   .index_map = KERF_LIST(0),
                                   .index_vector_dim = indices->type.shape.rank}};
  for (int d = 1; d < table->type.shape.rank; d++) {
    kerf_list_push(&attrs.indexing.window_dims, attrs.type.shape.rank);
    append_dim(b, &attrs.type.shape, table->type.shape.dims[d]);
  }
  return kerf_build(b, KERF_OP_GATHER, &attrs, (kerf_value *[]){table, indices}, 2);
}

kerf_block *kerf_build_binary_region(kerf_builder *b, kerf_opcode code, const kerf_attrs *attrs,
                                     kerf_dtype dtype) {
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  for (int i = 0; i < 2; i++) kerf_block_add_arg(b, region, &(kerf_type){dtype});
  kerf_block_add_result(b, region, kerf_build(b, code, attrs, region->args.at, 2));
  b->block = outer;
  return region;
}
