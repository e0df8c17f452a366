#include "partitioner/lower/local_op.h"

#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/forms/forms.h"
#include "partitioner/lower/manual_ops.h"

kerf_box kerf_local_box(const kerf_emitter *e, const kerf_local_op *local, int tensor) {
  kerf_split sharding[KERF_MAX_RANK];
  kerf_node_sharding(e->grid, local->node, local->splits, tensor, sharding);
  return kerf_sharding_box(e->grid, sharding, local->node->tensors[tensor]->shape, e->device);
}

void kerf_build_local_op(kerf_emitter *e, const kerf_local_op *local, const kerf_attrs *attrs) {
  const kerf_op *op = local->node->op;
  kerf_block **regions = KERF_NEW(e->scratch, kerf_block *, op->region_count);
  for (int r = 0; r < op->region_count; r++)
    regions[r] = kerf_copy_block(&e->builder, op->regions[r], local->region_map);
  const kerf_op *built =
      kerf_build_op(&e->builder, &(kerf_op_spec){op->code, op->operand_count, op->region_count,
                                                 local->operands, regions, attrs});
  for (int i = 0; built && i < op->result_count; i++) local->results[i] = built->results[i];
}

// Whether the device's share of some factor is empty.
static bool is_idle(const kerf_emitter *e, const kerf_local_op *local) {
  const kerf_rule *rule = local->node->rule;
  for (int f = 0; f < rule->factors.count; f++) {
    if (local->splits[f].count == 0 || rule->factors.at[f].has_halo) continue;
    kerf_shape factor = KERF_SHAPE(rule->factors.at[f].size);
    if (kerf_sharding_box(e->grid, &local->splits[f], &factor, e->device).shape.dims[0] == 0)
      return true;
  }
  return false;
}

static kerf_dtype local_dtype(const kerf_local_op *local, int result) {
  kerf_dtype dtype = local->node->op->results[result]->type.dtype;
  return local->partial && (dtype == KERF_F16 || dtype == KERF_BF16) ? KERF_F32 : dtype;
}

kerf_value *kerf_idle_result(kerf_emitter *e, const kerf_local_op *local, int result) {
  const kerf_node *node = local->node;
  kerf_attrs attrs = {.type = {local_dtype(local, result),
                               kerf_local_box(e, local, node->operand_count + result).shape}};
  uint64_t *element = KERF_NEW(e->builder.graph->arena, uint64_t, 1);
  if (local->partial)
    kerf_store(attrs.type.dtype, element, 0,
               kerf_combiner_identity(node->rule->combiner, attrs.type.dtype));
  attrs.constant.data = element;
  attrs.constant.splat = true;
  return kerf_build(&e->builder, KERF_OP_CONSTANT, &attrs, NULL, 0);
}

void kerf_emit_shard(kerf_emitter *e, kerf_local_op *local, const kerf_attrs *given) {
  const kerf_op *op = local->node->op;
  if (!given || is_idle(e, local)) {
    for (int i = 0; i < op->result_count; i++) local->results[i] = kerf_idle_result(e, local, i);
    return;
  }
  const kerf_op_def *def = kerf_op_def_of(op->code);
  kerf_box box = kerf_local_box(e, local, op->operand_count);
  if (op->code == KERF_OP_CONSTANT && !op->attrs->constant.splat) {
    kerf_value *whole = kerf_build(&e->builder, op->code, op->attrs, NULL, 0);
    local->results[0] = kerf_build_slice(&e->builder, whole, &box);
    return;
  }
  kerf_attrs attrs = *given;
  attrs.type.shape = box.shape;
  if (def->localize) def->localize(op, &box, &attrs);
  if (local_dtype(local, 0) != op->results[0]->type.dtype) {
    attrs.type.dtype = KERF_F32;
    // A contraction can widen its result by itself; any other op needs wider operands.
    for (int i = 0; !def->flops && i < op->operand_count; i++)
      local->operands[i] = kerf_build_convert(&e->builder, local->operands[i], KERF_F32);
  }
  kerf_build_local_op(e, local, &attrs);
}

static bool needs_form(const kerf_local_op *local) {
  const kerf_rule *rule = local->node->rule;
  for (int f = 0; f < rule->factors.count; f++)
    if (local->splits[f].count > 0 && rule->factors.at[f].needs_form) return true;
  return false;
}

void kerf_emit_local_op(kerf_emitter *e, kerf_local_op *local) {
  const kerf_op *op = local->node->op;
  local->partial = kerf_node_partial(local->node, local->splits);
  if (op->code == KERF_OP_SHARD) {
    local->results[0] = local->operands[0];
  } else if (kerf_op_is(op, KERF_PER_DEVICE)) {
    kerf_emit_manual_op(e, local);
  } else if (!kerf_split_axes(local->splits, local->node->rule->factors.count)) {
    kerf_build_local_op(e, local, op->attrs);
  } else if (needs_form(local)) {
    kerf_emit_split_form(e, local);
  } else {
    kerf_emit_shard(e, local, op->attrs);
  }
}

// Where a total is added to a partial sum, all devices but one add zeros.
void kerf_count_totals_once(kerf_emitter *e, const kerf_node *node, kerf_value **operands) {
  if (kerf_grid_origin(e->grid, node->partial_axes, e->device) == e->device) return;
  for (int t = 0; t < node->operand_count; t++)
    if (!node->tensors[t]->partial_axes)
      operands[t] = kerf_build_splat(&e->builder, &operands[t]->type, 0);
}
