#include "compiler/rewrite/movement_forms.h"

#include "graph/nn/nn.h"
#include "graph/ops/common/family.h"
#include "graph/passes/analysis.h"

enum { SHORT_ROW = 64, FEWEST_REPEATS = 16 };

static kerf_value *iota_line(kerf_builder *b, const kerf_op *op) {
  kerf_attrs attrs = *op->attrs;
  if (attrs.type.shape.rank == 1) return NULL;
  attrs.type.shape = KERF_SHAPE(attrs.type.shape.dims[attrs.iota.dim]);
  attrs.iota.dim = 0;
  return kerf_build_broadcast(b, kerf_build(b, op->code, &attrs, NULL, 0), op->attrs->type.shape,
                              KERF_LIST(op->attrs->iota.dim));
}

static kerf_value *crop_and_pad(kerf_rewriter *r, const kerf_op *op) {
  kerf_attrs attrs = *op->attrs;
  kerf_value *x[] = {kerf_mapped(r, op->operands[0]), kerf_mapped(r, op->operands[1])};
  bool crops = false;
  for (int d = 0; d < attrs.pad.low.count; d++) {
    int64_t *low = &attrs.pad.low.at[d], *high = &attrs.pad.high.at[d],
            step = attrs.pad.interior.at[d] + 1;
    if (*low >= 0 && *high >= 0) continue;
    int64_t first = kerf_ceil_div(kerf_max(-*low, 0), step),
            last = kerf_ceil_div(kerf_max(-*high, 0), step);
    int64_t size = op->operands[0]->type.shape.dims[d] - first - last;
    if (size < 1)
      return kerf_build_broadcast(&r->b, x[1], op->results[0]->type.shape, (kerf_list){0});
    x[0] = kerf_nn_slice(&r->b, x[0], d, first, size);
    *low += first * step;
    *high += last * step;
    crops = true;
  }
  return crops ? kerf_build(&r->b, op->code, &attrs, x, 2) : NULL;
}

// A group's mean is repeated over the group's few channels, and then over all the positions. Once
// the first repetition is stored, a row has all the channels.
static kerf_value *broadcast_in_stages(kerf_rewriter *r, const kerf_op *op) {
  const kerf_shape *shape = &op->attrs->type.shape, *from = &op->operands[0]->type.shape;
  kerf_shape staged = *shape;
  int64_t runs[3] = {1, 1, 1};  // From the end: repeated, varying, repeated.
  for (int d = shape->rank - 1, run = 0; d >= 0; d--) {
    int at = kerf_list_find(&op->attrs->dims, d);
    bool varies = at >= 0 && from->dims[at] > 1;
    if (shape->dims[d] > 1 && varies == (run % 2 == 0)) run++;
    if (run < 3) runs[run] *= shape->dims[d];
    if (run > 0 && !varies) staged.dims[d] = 1;
  }
  if (runs[0] < 2 || runs[0] >= SHORT_ROW || runs[1] < 2 || runs[2] < FEWEST_REPEATS) return NULL;
  kerf_value *x =
      kerf_build_broadcast(&r->b, kerf_mapped(r, op->operands[0]), staged, op->attrs->dims);
  x = kerf_build(&r->b, KERF_OP_RESHAPE, &(kerf_attrs){x->type}, &x, 1);
  return kerf_build_broadcast(&r->b, x, *shape, kerf_list_range(0, shape->rank));
}

static kerf_value *scatter_negated(kerf_rewriter *r, const kerf_op *op) {
  const kerf_block *region = op->regions[0];
  const kerf_op *difference = kerf_made_by(region->results.at[0], KERF_OP_SUBTRACT);
  if (op->result_count != 1 || !difference || difference->operands[0] != region->args.at[0] ||
      difference->operands[1] != region->args.at[1] ||
      op->operands[2]->type.dtype != op->results[0]->type.dtype)
    return NULL;
  kerf_value *x[3];
  for (int i = 0; i < 3; i++) x[i] = kerf_mapped(r, op->operands[i]);
  x[2] = kerf_build_unary(&r->b, KERF_OP_NEGATE, x[2]);
  kerf_block *sum = kerf_build_binary_region(&r->b, KERF_OP_ADD, NULL, x[2]->type.dtype);
  const kerf_op *built = kerf_build_op(&r->b, &(kerf_op_spec){op->code, 3, 1, x, &sum, op->attrs});
  return built ? built->results[0] : NULL;
}

kerf_value *kerf_legalize_movement(kerf_rewriter *r, const kerf_op *op) {
  switch (op->code) {
    case KERF_OP_IOTA: return iota_line(&r->b, op);
    case KERF_OP_PAD: return crop_and_pad(r, op);
    case KERF_OP_BROADCAST: return broadcast_in_stages(r, op);
    case KERF_OP_SCATTER: return scatter_negated(r, op);
    default: return NULL;
  }
}

const kerf_op *kerf_stack_of(const kerf_value *value, const bool *fixed) {
  while (value->op && (kerf_only_moves(value->op) || value->op->code == KERF_OP_CONVERT))
    value = value->op->operands[0];
  const kerf_op *slice = kerf_made_by(value, KERF_OP_DYNAMIC_SLICE);
  if (!slice || !fixed[slice->operands[0]->id] || value->type.shape.rank == 0) return NULL;
  kerf_shape entry = slice->operands[0]->type.shape;
  entry.dims[0] = 1;
  return kerf_shape_equal(&entry, &value->type.shape) ? slice : NULL;
}

// Builds the ops from the stack to `x` again, with their conversions done first, on the stack.
static kerf_value *from_converted_stack(kerf_builder *b, const kerf_value *x, kerf_dtype dtype) {
  const kerf_op *op = x->op;
  if (op->code == KERF_OP_CONVERT) return from_converted_stack(b, op->operands[0], dtype);
  kerf_value *operands[KERF_MAX_RANK + 1];
  for (int i = 1; i < op->operand_count; i++) operands[i] = op->operands[i];
  operands[0] = op->code == KERF_OP_DYNAMIC_SLICE ? kerf_build_convert(b, op->operands[0], dtype)
                                                  : from_converted_stack(b, op->operands[0], dtype);
  kerf_attrs attrs = *op->attrs;
  attrs.type.dtype = dtype;
  return kerf_build(b, op->code, &attrs, operands, op->operand_count);
}

kerf_value *kerf_convert_before_slicing(kerf_builder *b, kerf_value *x, kerf_dtype dtype,
                                        bool is_stacked) {
  for (const kerf_value *at = x; is_stacked && !kerf_made_by(at, KERF_OP_DYNAMIC_SLICE);
       at = at->op->operands[0])
    is_stacked = at->op->code != KERF_OP_CONVERT || at->type.dtype == dtype;  // Others would round.
  return is_stacked ? from_converted_stack(b, x, dtype) : kerf_build_convert(b, x, dtype);
}
