// The general matrix product. The result's dimensions are the batch's, then the left operand's free
// ones, then the right operand's.
#include "graph/ops/common/product.h"

// The roles of one operand's dimensions.
typedef struct side {
  const kerf_shape *shape;
  const kerf_list *batch, *contracting;
  kerf_list free;
} side;

static side side_of(const kerf_op *op, int operand) {
  const kerf_attrs *attrs = op->attrs;
  side s = {kerf_operand_shape(op, operand),
            operand == 0 ? &attrs->dot.lhs_batch : &attrs->dot.rhs_batch,
            operand == 0 ? &attrs->dot.lhs_contracting : &attrs->dot.rhs_contracting};
  s.free = kerf_other_dims(s.shape->rank, s.batch, s.contracting);
  return s;
}

static kerf_status demand_paired(const kerf_op *op, const char *what, const kerf_list *left,
                                 const kerf_list *right) {
  KERF_DEMAND(op, left->count == right->count, "the operands have %d and %d %s dimensions",
              left->count, right->count, what);
  for (int i = 0; i < left->count; i++) {
    int64_t left_size = kerf_operand_shape(op, 0)->dims[left->at[i]];
    int64_t right_size = kerf_operand_shape(op, 1)->dims[right->at[i]];
    KERF_DEMAND(op, left_size == right_size, "%s sizes differ: %" PRId64 " and %" PRId64, what,
                left_size, right_size);
  }
  return NULL;
}

static void append_dims(kerf_shape *to, const kerf_shape *from, const kerf_list *dims) {
  for (int i = 0; i < dims->count; i++) to->dims[to->rank++] = from->dims[dims->at[i]];
}

static kerf_status dot_shape(const kerf_op *op, kerf_inferred *out) {
  side left = side_of(op, 0), right = side_of(op, 1);
  KERF_TRY(kerf_demand_product_types(op));
  KERF_TRY(kerf_demand_disjoint_dims(op, "the left batch and contracting dimensions", left.batch,
                                     left.contracting, left.shape->rank));
  KERF_TRY(kerf_demand_disjoint_dims(op, "the right batch and contracting dimensions", right.batch,
                                     right.contracting, right.shape->rank));
  KERF_TRY(demand_paired(op, "batch", left.batch, right.batch));
  KERF_TRY(demand_paired(op, "contracting", left.contracting, right.contracting));
  int rank = left.batch->count + left.free.count + right.free.count;
  KERF_DEMAND(op, rank == op->attrs->type.shape.rank, "the result is %s, but must have rank %d",
              KERF_TYPE_TEXT(&op->attrs->type), rank);
  kerf_type type = {.dtype = op->attrs->type.dtype};
  append_dims(&type.shape, left.shape, left.batch);
  append_dims(&type.shape, left.shape, &left.free);
  append_dims(&type.shape, right.shape, &right.free);
  return kerf_infer_declared(op, out, &type);
}

static void dot_factors(const kerf_op *op, kerf_rule *rule) {
  side sides[] = {side_of(op, 0), side_of(op, 1)};
  const kerf_shape *result = &op->attrs->type.shape;
  // Factor d is the result's dimension d.
  for (int d = 0; d < result->rank; d++) kerf_rule_share_dim(rule, op, 0, d);
  int next = sides[0].batch->count;
  for (int operand = 0; operand < 2; operand++) {
    const side *s = &sides[operand];
    for (int i = 0; i < s->batch->count; i++)
      kerf_rule_bind_operand(rule, operand, s->batch->at[i], i);
    for (int i = 0; i < s->free.count; i++)
      kerf_rule_bind_operand(rule, operand, s->free.at[i], next++);
  }
  for (int i = 0; i < sides[0].contracting->count; i++) {
    int64_t size = sides[0].shape->dims[sides[0].contracting->at[i]];
    int factor = kerf_rule_add_factor(rule, size, KERF_FACTOR_REDUCTION);
    for (int operand = 0; operand < 2; operand++)
      kerf_rule_bind_operand(rule, operand, sides[operand].contracting->at[i], factor);
  }
}

static kerf_status dot_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                 const kerf_tensor *results) {
  kerf_arena *arena = eval->arena;
  side left = side_of(op, 0), right = side_of(op, 1);
  kerf_offsets left_batch = kerf_offsets_along(arena, left.shape, left.batch);
  kerf_offsets right_batch = kerf_offsets_along(arena, right.shape, right.batch);
  kerf_offsets rows = kerf_offsets_along(arena, left.shape, &left.free);
  kerf_offsets depth = kerf_offsets_along(arena, left.shape, left.contracting);
  kerf_plain_product product =
      kerf_product_new(arena, kerf_offsets_along(arena, right.shape, right.contracting),
                       kerf_offsets_along(arena, right.shape, &right.free), results);
  for (int64_t b = 0; b < left_batch.count; b++) {
    kerf_product_set_right(&product, &operands[1], right_batch.at[b]);
    for (int64_t i = 0; i < rows.count; i++) {
      kerf_scalar *row =
          kerf_product_add_row(&product, (b * rows.count + i) * product.columns.count);
      for (int64_t k = 0; k < depth.count; k++)
        row[k] = kerf_load_as(product.wide, operands, left_batch.at[b] + rows.at[i] + depth.at[k]);
    }
  }
  kerf_product_flush(&product);
  return NULL;
}

static double dot_flops(const kerf_op *op) {
  kerf_shape depth = kerf_select_dims(kerf_operand_shape(op, 0), &op->attrs->dot.lhs_contracting);
  return 2 * (double)kerf_shape_count(&op->attrs->type.shape) * (double)kerf_shape_count(&depth);
}

const kerf_op_def kerf_dot_ops[] = {
    {.code = KERF_OP_DOT,
     .name = "dot_general",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_ATTR("lhs_batch", LIST, dot.lhs_batch),
                         KERF_ATTR("rhs_batch", LIST, dot.rhs_batch),
                         KERF_ATTR("lhs_contracting", LIST, dot.lhs_contracting),
                         KERF_ATTR("rhs_contracting", LIST, dot.rhs_contracting),
                         KERF_ATTR("precise", BOOL, dot.is_precise)),
     .operand_count = 2,
     .infer = dot_shape,
     .factors = dot_factors,
     .reference = dot_reference,
     .flops = dot_flops,
     .gradient = kerf_dot_gradient},
};
