// Peepholes on arithmetic.
#include "graph/nn/folds.h"
#include "graph/ops.h"
#include "graph/passes/simplify.h"

enum { MOST_ELEMENTWISE_OPERANDS = 3 };

// Runs the op's own reference loop on one element.
static kerf_value *fold_elementwise(kerf_rewriter *r, const kerf_op *op) {
  kerf_value *scalars[MOST_ELEMENTWISE_OPERANDS];
  kerf_tensor operands[MOST_ELEMENTWISE_OPERANDS];
  for (int i = 0; i < op->operand_count; i++) {
    operands[i] =
        (kerf_tensor){{op->operands[i]->type.dtype}, (void *)kerf_splat_data(op->operands[i])};
    if (!operands[i].data) return NULL;
  }
  for (int i = 0; i < op->operand_count; i++)
    scalars[i] = kerf_emit_splat(r, &operands[i].type, operands[i].data);
  kerf_attrs attrs = *op->attrs;
  attrs.type.shape.rank = 0;
  const kerf_value *scalar = kerf_build(&r->b, op->code, &attrs, scalars, op->operand_count);
  if (r->b.status) return NULL;
  kerf_tensor result = {scalar->type, KERF_NEW(r->b.graph->arena, kerf_scalar, 1)};
  r->b.status = kerf_evaluate_op(&(kerf_eval){.arena = r->scratch}, scalar->op, operands, &result);
  return kerf_emit_splat(r, &op->results[0]->type, result.data);
}

// One element of a table, as a round of a random generator picks its rotation.
static kerf_value *pick_constant(kerf_rewriter *r, const kerf_op *slice) {
  const kerf_type *table = &slice->operands[0]->type;
  size_t size = kerf_dtype_size(table->dtype);
  const char *data = slice->operands[0]->op->attrs->constant.data;
  data += size * (size_t)kerf_shape_offset(&table->shape, slice->attrs->slice.start.at);
  return kerf_emit_splat(r, &slice->results[0]->type,
                         kerf_arena_copy(r->b.graph->arena, data, size));
}

kerf_value *kerf_fold_splats(kerf_rewriter *r, const kerf_op *op) {
  if (kerf_op_is(op, KERF_ELEMENTWISE)) return fold_elementwise(r, op);
  if (op->code == KERF_OP_SLICE && kerf_shape_count(&op->results[0]->type.shape) == 1 &&
      kerf_made_by(op->operands[0], KERF_OP_CONSTANT) && !kerf_splat_data(op->operands[0]))
    return pick_constant(r, op);
  bool moves = kerf_only_moves(op) || op->code == KERF_OP_DYNAMIC_SLICE;
  const void *element = moves ? kerf_splat_data(op->operands[0]) : NULL;
  return element ? kerf_emit_splat(r, &op->results[0]->type, element) : NULL;
}

static bool is_identity_of(kerf_opcode combiner, const kerf_value *value) {
  const void *element = kerf_splat_data(value);
  if (!element) return false;
  kerf_dtype dtype = value->type.dtype;
  kerf_scalar got = kerf_load(dtype, element, 0), wanted = kerf_combiner_identity(combiner, dtype);
  if (kerf_dtype_is_float(dtype)) return got.f == wanted.f;
  return got.u == kerf_scalar_convert(dtype, wanted, dtype).u;
}

// Adding zero is not among these, since it changes a negative zero.
kerf_value *kerf_drop_identity(kerf_rewriter *r, const kerf_op *op) {
  (void)r;
  kerf_value *const *x = op->operands;
  if (op->code == KERF_OP_CONVERT && x[0]->type.dtype == op->results[0]->type.dtype) return x[0];
  if (op->code == KERF_OP_SELECT && kerf_splat_data(x[0]))
    return x[kerf_load(KERF_BOOL, kerf_splat_data(x[0]), 0).u ? 1 : 2];
  if (op->code != KERF_OP_MULTIPLY && op->code != KERF_OP_MAXIMUM && op->code != KERF_OP_MINIMUM)
    return NULL;
  if (is_identity_of(op->code, x[1])) return x[0];
  return is_identity_of(op->code, x[0]) ? x[1] : NULL;
}

static kerf_list ascending(const kerf_list *dims, int rank) {
  kerf_list sorted = {0};
  for (int d = 0; d < rank; d++)
    if (kerf_list_find(dims, d) >= 0) kerf_list_push(&sorted, d);
  return sorted;
}

kerf_value *kerf_name_reduction(kerf_rewriter *r, const kerf_op *op) {
  kerf_opcode combiner = KERF_OP_ADD;
  if (op->code != KERF_OP_REDUCE && op->code != KERF_OP_REDUCE_WINDOW) return NULL;
  kerf_value *input = op->operands[0], *initial = op->operands[1];
  kerf_dtype dtype = op->results[0]->type.dtype;
  if (input->type.dtype != dtype || initial->type.dtype != dtype ||
      !kerf_region_combiner(op->regions[0], &combiner))
    return NULL;
  if (op->code == KERF_OP_REDUCE_WINDOW) {
    if (!is_identity_of(combiner, initial)) return NULL;
    kerf_scan_window scan;
    if (!kerf_window_scans(&op->attrs->window, &input->type.shape, &scan))
      return kerf_emit(r, KERF_OP_POOL, &(kerf_attrs){.pool = {combiner, op->attrs->window}},
                       &input, 1);
    kerf_attrs attrs = {.scan = {combiner, scan.dim, scan.reverse}};
    return kerf_emit(r, KERF_OP_SCAN, &attrs, &input, 1);
  }
  kerf_attrs attrs = {.combine = {combiner, ascending(&op->attrs->dims, input->type.shape.rank)}};
  kerf_value *combined = kerf_emit(r, KERF_OP_COMBINE, &attrs, &input, 1);
  if (is_identity_of(combiner, initial)) return combined;
  initial = kerf_emit_broadcast(r, initial, &combined->type.shape, &(kerf_list){0});
  return kerf_emit(r, combiner, NULL, (kerf_value *[]){initial, combined}, 2);
}

// PyTorch spells the square in a norm, and the cube in tanh GELU, as powers.
kerf_value *kerf_expand_power(kerf_rewriter *r, const kerf_op *op) {
  kerf_dtype dtype = op->results[0]->type.dtype;
  if (op->code != KERF_OP_POWER || (dtype != KERF_F32 && dtype != KERF_F64)) return NULL;
  const void *element = kerf_splat_data(op->operands[1]);
  double exponent = element ? kerf_load(dtype, element, 0).f : 0;
  if (exponent != 2 && exponent != 3) return NULL;
  kerf_value *x = op->operands[0], *power = x;
  for (int i = 1; i < (int)exponent; i++)
    power = kerf_emit(r, KERF_OP_MULTIPLY, NULL, (kerf_value *[]){power, x}, 2);
  return power;
}
