// Collectives. Their shape rules hold the operand and the result to the counts; the evaluator's
// caller moves the data.
#include "graph/ops/common/family.h"

static kerf_status demand_group(const kerf_op *op) {
  const kerf_attrs *attrs = op->attrs;
  int members = attrs->collective.member_count, self = attrs->collective.self;
  KERF_DEMAND(op, members >= 1 && members <= KERF_MAX_DEVICES && attrs->collective.devices,
              "needs from 1 to %d members", KERF_MAX_DEVICES);
  KERF_DEMAND(op, self >= 0 && self < members, "is member %d of %d", self, members);
  KERF_DEMAND(op, attrs->collective.channel >= 0, "the channel is negative");
  for (int m = 0; m < members; m++) {
    int device = attrs->collective.devices[m];
    KERF_DEMAND(op, device >= 0 && device < KERF_MAX_DEVICES, "there is no device %d", device);
  }
  KERF_DEMAND(op, attrs->type.dtype == kerf_operand_type(op, 0)->dtype,
              "the operand and the result differ in element type");
  return NULL;
}

static kerf_status demand_elements(const kerf_op *op, const kerf_type *type, int64_t count) {
  KERF_DEMAND(op, kerf_shape_count(&type->shape) == count, "%s must have %" PRId64 " elements",
              KERF_TYPE_TEXT(type), count);
  return NULL;
}

// `type` holds all the members' parts.
static kerf_status demand_parts(const kerf_op *op, const kerf_type *type, const int64_t *counts) {
  KERF_DEMAND(op, counts, "needs a count for each member");
  int64_t total = 0;
  for (int m = 0; m < op->attrs->collective.member_count; m++) {
    KERF_DEMAND(op, counts[m] >= 0 && counts[m] <= KERF_MAX_ELEMENTS,
                "the count %" PRId64 " is out of range", counts[m]);
    total += counts[m];
  }
  return demand_elements(op, type, total);
}

// `whole` holds all the parts, and `part` this member's.
static kerf_status demand_split(const kerf_op *op, const kerf_type *whole, const kerf_type *part) {
  const int64_t *counts = op->attrs->collective.counts;
  KERF_TRY(demand_group(op));
  KERF_TRY(demand_parts(op, whole, counts));
  return demand_elements(op, part, counts[op->attrs->collective.self]);
}

static kerf_status all_reduce_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *result = &op->attrs->type;
  KERF_TRY(demand_group(op));
  KERF_TRY(kerf_demand_combiner(op, op->attrs->collective.combiner, result->dtype));
  KERF_TRY(demand_elements(op, kerf_operand_type(op, 0), kerf_shape_count(&result->shape)));
  return kerf_infer_one(out, result);
}

static kerf_status reduce_scatter_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(demand_split(op, kerf_operand_type(op, 0), &op->attrs->type));
  KERF_TRY(kerf_demand_combiner(op, op->attrs->collective.combiner, op->attrs->type.dtype));
  return kerf_infer_one(out, &op->attrs->type);
}

static kerf_status all_gather_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(demand_split(op, &op->attrs->type, kerf_operand_type(op, 0)));
  return kerf_infer_one(out, &op->attrs->type);
}

static kerf_status share_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *result = &op->attrs->type;
  KERF_TRY(demand_group(op));
  if (op->attrs->collective.self == 0)
    KERF_TRY(demand_elements(op, kerf_operand_type(op, 0), kerf_shape_count(&result->shape)));
  return kerf_infer_one(out, result);
}

static kerf_status all_to_all_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(demand_group(op));
  KERF_TRY(demand_parts(op, kerf_operand_type(op, 0), op->attrs->collective.counts));
  KERF_TRY(demand_parts(op, &op->attrs->type, op->attrs->collective.receive_counts));
  return kerf_infer_one(out, &op->attrs->type);
}

static kerf_status collective_reference(kerf_eval *eval, const kerf_op *op,
                                        const kerf_tensor *operands, const kerf_tensor *results) {
  KERF_DEMAND(op, eval->collective, "cannot run without the other devices");
  return eval->collective(eval->context, op, operands, results);
}

#define GROUP_ATTRS                                               \
  KERF_TYPE_ATTR, KERF_ATTR("channel", ENUM, collective.channel), \
      KERF_ATTR("self", ENUM, collective.self), KERF_ATTR("group", GROUP, collective)
#define COMBINER_ATTR KERF_ATTR("combiner", OPCODE, collective.combiner)
#define COLLECTIVE(opcode, op_name, shape_rule, ...)                                           \
  {                                                                                            \
    .code = KERF_OP_##opcode, .name = (op_name), .traits = KERF_COLLECTIVE | KERF_SIDE_EFFECT, \
    .attrs = KERF_ATTRS(__VA_ARGS__), .operand_count = 1, .infer = (shape_rule),               \
    .reference = collective_reference                                                          \
  }

const kerf_op_def kerf_collective_ops[] = {
    COLLECTIVE(ALL_REDUCE, "all_reduce", all_reduce_shape, GROUP_ATTRS, COMBINER_ATTR),
    COLLECTIVE(REDUCE_SCATTER, "reduce_scatter", reduce_scatter_shape, GROUP_ATTRS, COMBINER_ATTR),
    COLLECTIVE(ALL_GATHER, "all_gather", all_gather_shape, GROUP_ATTRS),
    COLLECTIVE(SHARE, "share", share_shape, GROUP_ATTRS),
    COLLECTIVE(ALL_TO_ALL, "all_to_all", all_to_all_shape, GROUP_ATTRS),
};
