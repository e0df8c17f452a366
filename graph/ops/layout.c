// Ops that rearrange or repeat all the elements of one operand.
#include "graph/ops/common/family.h"
#include "graph/ops/common/walk.h"

static int logical_bits(kerf_dtype dtype) {
  return dtype == KERF_BOOL ? 1 : 8 * kerf_dtypes[dtype].size;
}

// The type with the narrower elements has one more dimension, which runs over the parts of a wider
// element from its lowest bits up.
static kerf_status bitcast_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *from = kerf_operand_type(op, 0), *to = &op->attrs->type;
  bool narrowing = logical_bits(to->dtype) < logical_bits(from->dtype);
  const kerf_type *wide = narrowing ? from : to, *narrow = narrowing ? to : from;
  int parts = logical_bits(wide->dtype) / logical_bits(narrow->dtype);
  kerf_shape outer = narrow->shape;
  bool fits = parts == 1 || (outer.rank > 0 && outer.dims[--outer.rank] == parts);
  KERF_DEMAND(op, fits && kerf_shape_equal(&outer, &wide->shape), "%s cannot hold the bits of %s",
              KERF_TYPE_TEXT(to), KERF_TYPE_TEXT(from));
  return kerf_infer_one(out, to);
}

static void bitcast_factors(const kerf_op *op, kerf_rule *rule) {
  int64_t rank = kerf_min(kerf_operand_shape(op, 0)->rank, op->attrs->type.shape.rank);
  for (int d = 0; d < rank; d++) kerf_rule_share_dim(rule, op, 1, d);
}

static kerf_status bitcast_reference(KERF_UNUSED kerf_eval *eval, KERF_UNUSED const kerf_op *op,
                                     const kerf_tensor *operands, const kerf_tensor *results) {
  const uint8_t *from = operands->data;
  uint8_t *to = results->data;
  size_t bytes = kerf_type_bytes(&results->type);
  if ((operands->type.dtype == KERF_BOOL) == (results->type.dtype == KERF_BOOL)) {
    kerf_copy_tensor(results, operands);
  } else if (results->type.dtype == KERF_BOOL) {  // A bool stands for a bit, but takes a byte.
    for (size_t i = 0; i < bytes; i++) to[i] = (from[i / 8] >> (i % 8)) & 1;
  } else {
    for (size_t i = 0; i < bytes; i++) {
      to[i] = 0;
      for (size_t bit = 0; bit < 8; bit++) to[i] |= (uint8_t)((from[8 * i + bit] & 1) << bit);
    }
  }
  return NULL;
}

static kerf_status reshape_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *from = kerf_operand_type(op, 0), *to = &op->attrs->type;
  KERF_DEMAND(op, kerf_shape_count(&from->shape) == kerf_shape_count(&to->shape),
              "%s and %s differ in their number of elements", KERF_TYPE_TEXT(from),
              KERF_TYPE_TEXT(to));
  return kerf_infer_declared(op, out, &(kerf_type){from->dtype, to->shape});
}

// One side of a reshape, as its dimensions are cut into factors from the major end.
typedef struct cursor {
  const kerf_shape *shape;
  kerf_dim_factors *factors;
  int dim;
  int64_t left;  // Of that dimension; 0 past the last one.
} cursor;

static void next_dim(cursor *c) {
  c->dim++;
  c->left = c->dim < c->shape->rank ? c->shape->dims[c->dim] : 0;
}

static void take_factor(kerf_rule *rule, cursor *c, int factor) {
  KERF_PUSH(rule->arena, c->factors[c->dim], factor);
  c->left /= rule->factors.at[factor].size;
  if (c->left == 1) next_dim(c);
}

// Returns the size of what was left of the dimension.
static int64_t keep_rest_whole(kerf_rule *rule, cursor *c) {
  int64_t size = c->left;
  take_factor(rule, c, kerf_rule_add_factor(rule, size, KERF_FACTOR_WHOLE));
  return size;
}

static void reshape_factors(const kerf_op *op, kerf_rule *rule) {
  if (kerf_shape_count(&op->attrs->type.shape) == 0) return;
  cursor from = {kerf_operand_shape(op, 0), rule->operands[0], .dim = -1};
  cursor to = {&op->attrs->type.shape, rule->results[0], .dim = -1};
  next_dim(&from);
  next_dim(&to);
  while (from.left > 0 && to.left > 0) {
    int64_t shared = kerf_gcd(from.left, to.left);
    // A leading dimension of size 1 is usually a batch, which may be split like any other.
    bool leading_one = rule->factors.count == 0 && (from.left == 1 || to.left == 1);
    if (shared > 1 || from.left == to.left || leading_one) {
      int factor = kerf_rule_add_factor(rule, shared, KERF_FACTOR_PARALLEL);
      take_factor(rule, &from, factor);
      take_factor(rule, &to, factor);
    } else if (from.left == 1 || to.left == 1) {
      next_dim(from.left == 1 ? &from : &to);
    } else {
      // The sides share nothing more until a dimension of each ends at the same element.
      int64_t from_size = 1, to_size = 1;
      do {
        if (from_size <= to_size)
          from_size *= keep_rest_whole(rule, &from);
        else
          to_size *= keep_rest_whole(rule, &to);
      } while (from_size != to_size);
    }
  }
}

static kerf_status broadcast_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *from = kerf_operand_type(op, 0), *to = &op->attrs->type;
  const kerf_list *dims = &op->attrs->dims;
  KERF_TRY(kerf_demand_dims(op, "the dimensions", dims, to->shape.rank));
  KERF_TRY(kerf_demand_list(op, "the dimensions", dims, from->shape.rank, 0));
  for (int d = 0; d < dims->count; d++)
    KERF_DEMAND(op, from->shape.dims[d] == 1 || from->shape.dims[d] == to->shape.dims[dims->at[d]],
                "dimension %d of %s does not fit dimension %" PRId64 " of %s", d,
                KERF_TYPE_TEXT(from), dims->at[d], KERF_TYPE_TEXT(to));
  return kerf_infer_declared(op, out, &(kerf_type){from->dtype, to->shape});
}

static void broadcast_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *shape = &op->attrs->type.shape;
  for (int d = 0; d < shape->rank; d++) {
    int factor = kerf_rule_add_factor(rule, shape->dims[d], KERF_FACTOR_PARALLEL);
    kerf_rule_bind_result(rule, 0, d, factor);
    int source = kerf_list_find(&op->attrs->dims, d);
    if (source >= 0 && kerf_operand_shape(op, 0)->dims[source] == shape->dims[d])
      kerf_rule_bind_operand(rule, 0, source, factor);
  }
}

static kerf_status broadcast_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                       const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_strided dense = kerf_strided_of(operands, NULL), from = {.data = operands->data};
  for (int d = 0; d < operands->type.shape.rank; d++)
    if (operands->type.shape.dims[d] != 1) from.strides[op->attrs->dims.at[d]] = dense.strides[d];
  kerf_copy_view(results, &from);
  return NULL;
}

static kerf_status transpose_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *from = kerf_operand_type(op, 0);
  const kerf_list *permutation = &op->attrs->dims;
  KERF_TRY(kerf_demand_dims(op, "the permutation", permutation, from->shape.rank));
  KERF_TRY(kerf_demand_list(op, "the permutation", permutation, from->shape.rank, 0));
  return kerf_infer_one(out,
                        &(kerf_type){from->dtype, kerf_select_dims(&from->shape, permutation)});
}

static void transpose_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *shape = &op->results[0]->type.shape;
  for (int d = 0; d < shape->rank; d++) {
    int factor = kerf_rule_add_factor(rule, shape->dims[d], KERF_FACTOR_PARALLEL);
    kerf_rule_bind_operand(rule, 0, op->attrs->dims.at[d], factor);
    kerf_rule_bind_result(rule, 0, d, factor);
  }
}

static kerf_status transpose_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                       const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_strided dense = kerf_strided_of(operands, NULL), from = dense;
  for (int d = 0; d < operands->type.shape.rank; d++)
    from.strides[d] = dense.strides[op->attrs->dims.at[d]];
  kerf_copy_view(results, &from);
  return NULL;
}

static kerf_status reverse_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *type = kerf_operand_type(op, 0);
  KERF_TRY(kerf_demand_dims(op, "the dimensions", &op->attrs->dims, type->shape.rank));
  return kerf_infer_one(out, type);
}

static void reverse_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < kerf_operand_shape(op, 0)->rank; d++)
    if (!kerf_list_has(&op->attrs->dims, d)) kerf_rule_share_dim(rule, op, 1, d);
}

static kerf_status reverse_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                     const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_strided from = kerf_strided_of(operands, NULL);
  for (int i = 0; i < op->attrs->dims.count; i++) {
    int64_t d = op->attrs->dims.at[i];
    from.start += (operands->type.shape.dims[d] - 1) * from.strides[d];
    from.strides[d] = -from.strides[d];
  }
  kerf_copy_view(results, &from);
  return NULL;
}

const kerf_op_def kerf_layout_ops[] = {
    {.code = KERF_OP_BITCAST,
     .name = "bitcast_convert",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR),
     .operand_count = 1,
     .infer = bitcast_shape,
     .factors = bitcast_factors,
     .reference = bitcast_reference},
    {.code = KERF_OP_RESHAPE,
     .name = "reshape",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR),
     .operand_count = 1,
     .infer = reshape_shape,
     .factors = reshape_factors,
     .reference = kerf_copy_reference,
     .gradient = kerf_pass_gradient},
    {.code = KERF_OP_BROADCAST,
     .name = "broadcast_in_dim",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_ATTR("dims", LIST, dims)),
     .operand_count = 1,
     .infer = broadcast_shape,
     .factors = broadcast_factors,
     .reference = broadcast_reference,
     .gradient = kerf_broadcast_gradient},
    {.code = KERF_OP_TRANSPOSE,
     .name = "transpose",
     .attrs = KERF_ATTRS(KERF_ATTR("dims", LIST, dims)),
     .operand_count = 1,
     .infer = transpose_shape,
     .factors = transpose_factors,
     .reference = transpose_reference,
     .gradient = kerf_transpose_gradient},
    {.code = KERF_OP_REVERSE,
     .name = "reverse",
     .attrs = KERF_ATTRS(KERF_ATTR("dims", LIST, dims)),
     .operand_count = 1,
     .infer = reverse_shape,
     .factors = reverse_factors,
     .reference = reverse_reference,
     .gradient = kerf_reverse_gradient},
};
