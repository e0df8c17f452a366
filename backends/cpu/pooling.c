// The CPU's steps for pooling and for its gradient.
#include "backends/cpu/claims.h"
#include "compiler/select/fusion.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

bool kerf_cpu_claim_pool(kerf_selector *s, const kerf_op *op) {
  kerf_pooling pooling;
  if (!kerf_has_types(op, KERF_F32, KERF_F32) || !kerf_describe_pool(op, &pooling)) return false;
  if (!kerf_fusion_takes_sums(s, op, &pooling))
    kerf_emit_on_dense_tensors(s, KERF_STEP_POOLING, op)->pooling = pooling;
  return true;
}

bool kerf_cpu_claim_unpool(kerf_selector *s, const kerf_op *op) {
  const kerf_block *keeps = op->regions[0];
  const kerf_op *compare = kerf_made_by(keeps->results.at[0], KERF_OP_COMPARE);
  kerf_opcode combiner;
  if (!kerf_has_types(op, KERF_F32, KERF_F32) || !compare ||
      compare->operands[0] != keeps->args.at[0] || compare->operands[1] != keeps->args.at[1] ||
      compare->attrs->compare.total_order || !kerf_region_combiner(op->regions[1], &combiner) ||
      combiner != KERF_OP_ADD)
    return false;
  kerf_direction direction = compare->attrs->compare.direction;
  kerf_unpooling unpooling = {.keeps_less = direction == KERF_LT || direction == KERF_LE,
                              .keeps_equal = direction == KERF_GE || direction == KERF_LE};
  if (direction == KERF_EQ || direction == KERF_NE ||
      !kerf_describe_pooled(&op->operands[0]->type.shape, &op->operands[1]->type.shape,
                            &op->attrs->window, &unpooling.window))
    return false;
  kerf_emit_on_dense_tensors(s, KERF_STEP_UNPOOLING, op)->unpooling = unpooling;
  return true;
}
