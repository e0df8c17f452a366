// Loops, branches, and the ops that only mark a value. The evaluator itself runs the first two.
#include "graph/ops/common/family.h"

static kerf_status demand_types(const kerf_op *op, const char *what, const kerf_values *got,
                                kerf_value *const *want, int count) {
  KERF_DEMAND(op, got->count == count, "%s: there are %d instead of %d", what, got->count, count);
  for (int i = 0; i < count; i++)
    KERF_DEMAND(op, kerf_type_equal(&got->at[i]->type, &want[i]->type),
                "%s: number %d is %s, but must be %s", what, i, KERF_TYPE_TEXT(&got->at[i]->type),
                KERF_TYPE_TEXT(&want[i]->type));
  return NULL;
}

static kerf_status infer_like(kerf_inferred *out, const kerf_values *values) {
  kerf_type *types = kerf_infer_results(out, values->count);
  for (int i = 0; i < values->count; i++) types[i] = values->at[i]->type;
  return NULL;
}

static kerf_status while_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_block *condition = op->regions[0], *body = op->regions[1];
  int count = op->operand_count;
  KERF_TRY(demand_types(op, "the condition's arguments", &condition->args, op->operands, count));
  KERF_TRY(demand_types(op, "the body's arguments", &body->args, op->operands, count));
  KERF_TRY(demand_types(op, "the body's results", &body->results, op->operands, count));
  KERF_DEMAND(op, condition->results.count == 1, "the condition returns %d values instead of 1",
              condition->results.count);
  KERF_TRY(kerf_demand_scalar(op, "the condition", &condition->results.at[0]->type, KERF_BOOL));
  return infer_like(out, &body->results);
}

static kerf_status case_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_DEMAND(op, op->region_count > 0, "has no branches");
  KERF_TRY(kerf_demand_scalar(op, "the index", kerf_operand_type(op, 0), KERF_I32));
  const kerf_values *first = &op->regions[0]->results;
  for (int r = 0; r < op->region_count; r++) {
    KERF_DEMAND(op, op->regions[r]->args.count == 0, "branch %d has arguments", r);
    KERF_TRY(
        demand_types(op, "a branch's results", &op->regions[r]->results, first->at, first->count));
  }
  return infer_like(out, first);
}

static kerf_status unchanged_shape(const kerf_op *op, kerf_inferred *out) {
  return kerf_infer_one(out, kerf_operand_type(op, 0));
}

const kerf_op_def kerf_control_ops[] = {
    {.code = KERF_OP_WHILE,
     .name = "while",
     .attrs = KERF_ATTRS(KERF_ATTR("trips", INT, trips)),
     .traits = KERF_CONTROL_FLOW,
     .operand_count = KERF_ANY_COUNT,
     .region_count = 2,
     .infer = while_shape,
     .gradient = kerf_while_gradient},
    {.code = KERF_OP_CASE,
     .name = "case",
     .traits = KERF_CONTROL_FLOW,
     .operand_count = 1,
     .region_count = KERF_ANY_COUNT,
     .infer = case_shape,
     .gradient = kerf_case_gradient},
    {.code = KERF_OP_BARRIER,
     .name = "optimization_barrier",
     .operand_count = 1,
     .infer = unchanged_shape,
     .factors = kerf_pointwise_factors,
     .reference = kerf_copy_reference,
     .gradient = kerf_pass_gradient},
    {.code = KERF_OP_SHARD,
     .name = "shard",
     .attrs = KERF_ATTRS(KERF_ATTR("group", INT, group)),
     .operand_count = 1,
     .infer = unchanged_shape,
     .factors = kerf_pointwise_factors,
     .reference = kerf_copy_reference,
     .gradient = kerf_pass_gradient},
};
