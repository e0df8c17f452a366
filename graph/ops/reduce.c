// Reductions over whole dimensions, and the combiners that the usual ones are made of.
#include <math.h>

#include "graph/ops/common/elementwise.h"
#include "graph/ops/common/region.h"
#include "graph/ops/common/walk.h"

static bool is_combiner(kerf_opcode code) {
  return code == KERF_OP_ADD || code == KERF_OP_MULTIPLY || code == KERF_OP_MAXIMUM ||
         code == KERF_OP_MINIMUM || code == KERF_OP_AND || code == KERF_OP_OR;
}

kerf_status kerf_demand_combiner(const kerf_op *op, kerf_opcode combiner, kerf_dtype dtype) {
  const kerf_op_def *def = kerf_op_def_of(combiner);
  KERF_DEMAND(op, is_combiner(combiner) && (def->element.binary || !kerf_dtype_is_float(dtype)),
              "%s is no combiner for %s", def->name, kerf_dtype_name(dtype));
  return NULL;
}

bool kerf_region_combiner(const kerf_block *region, kerf_opcode *combiner) {
  if (region->args.count != 2 || region->ops.count != 1 || region->results.count != 1) return false;
  const kerf_op *op = region->ops.at[0];
  if (!is_combiner(op->code) || region->results.at[0] != op->results[0]) return false;
  const kerf_value *x = op->operands[0], *y = op->operands[1];
  *combiner = op->code;
  return x != y && x->block == region && y->block == region;
}

kerf_scalar kerf_combiner_identity(kerf_opcode combiner, kerf_dtype dtype) {
  if (combiner == KERF_OP_AND)
    return dtype == KERF_BOOL ? (kerf_scalar){.u = 1} : kerf_scalar_from_bits(dtype, UINT64_MAX);
  if (combiner == KERF_OP_MAXIMUM && dtype == KERF_BOOL) return (kerf_scalar){.u = 0};
  // Converting an infinity to an integer type gives that end of its range.
  double value = 0;
  if (combiner == KERF_OP_MULTIPLY) value = 1;
  if (combiner == KERF_OP_MAXIMUM) value = -INFINITY;
  if (combiner == KERF_OP_MINIMUM) value = INFINITY;
  return kerf_scalar_convert(KERF_F64, (kerf_scalar){.f = value}, dtype);
}

static kerf_status kept_shape(const kerf_op *op, const kerf_list *dims, kerf_shape *out) {
  const kerf_shape *input = kerf_operand_shape(op, 0);
  kerf_list kept = kerf_other_dims(input->rank, dims, NULL);
  *out = kerf_select_dims(input, &kept);
  return kerf_demand_dims(op, "the dimensions", dims, input->rank);
}

static void bind_kept_dims(const kerf_op *op, kerf_rule *rule, const kerf_list *dims) {
  const kerf_shape *input = kerf_operand_shape(op, 0);
  kerf_list kept = kerf_other_dims(input->rank, dims, NULL);
  for (int d = 0; d < kept.count; d++) {
    int factor = kerf_rule_add_factor(rule, input->dims[kept.at[d]], KERF_FACTOR_PARALLEL);
    for (int i = 0; i < op->result_count; i++) {
      kerf_rule_bind_operand(rule, i, kept.at[d], factor);
      kerf_rule_bind_result(rule, i, d, factor);
    }
  }
}

static kerf_status reduce_dims(kerf_eval *eval, const kerf_accumulator *accumulator,
                               const kerf_list *dims) {
  const kerf_shape *input = &accumulator->inputs->type.shape;
  kerf_list kept = kerf_other_dims(input->rank, dims, NULL);
  kerf_list ascending = kerf_other_dims(input->rank, &kept, NULL);
  kerf_offsets bases = kerf_offsets_along(eval->arena, input, &kept);
  kerf_offsets reduced = kerf_offsets_along(eval->arena, input, &ascending);
  for (int64_t i = 0; i < bases.count; i++)
    KERF_TRY(kerf_accumulate(accumulator, bases.at[i], reduced.at, reduced.count, i));
  return NULL;
}

static kerf_status reduce_shape(const kerf_op *op, kerf_inferred *out) {
  kerf_shape shape;
  KERF_TRY(kerf_demand_reduce_operands(op));
  KERF_TRY(kept_shape(op, &op->attrs->dims, &shape));
  return kerf_infer_accumulators(op, 0, op->operand_count / 2, &shape, out);
}

static void reduce_factors(const kerf_op *op, kerf_rule *rule) {
  bind_kept_dims(op, rule, &op->attrs->dims);
}

static kerf_status reduce_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                    const kerf_tensor *results) {
  kerf_accumulator accumulator = kerf_region_accumulator(eval, op, operands, results);
  return reduce_dims(eval, &accumulator, &op->attrs->dims);
}

static kerf_status combine_shape(const kerf_op *op, kerf_inferred *out) {
  kerf_type type = *kerf_operand_type(op, 0);
  KERF_TRY(kerf_demand_combiner(op, op->attrs->combine.combiner, type.dtype));
  KERF_TRY(kept_shape(op, &op->attrs->combine.dims, &type.shape));
  KERF_TRY(kerf_demand_ascending(op, "the dimensions", &op->attrs->combine.dims));
  return kerf_infer_one(out, &type);
}

static void combine_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_list *dims = &op->attrs->combine.dims;
  bind_kept_dims(op, rule, dims);
  for (int i = 0; i < dims->count; i++) {
    int64_t size = kerf_operand_shape(op, 0)->dims[dims->at[i]];
    kerf_rule_bind_operand(rule, 0, dims->at[i],
                           kerf_rule_add_factor(rule, size, KERF_FACTOR_REDUCTION));
  }
  rule->combiner = op->attrs->combine.combiner;
}

static kerf_status combine_reference(kerf_eval *eval, const kerf_op *op,
                                     const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_accumulator accumulator =
      kerf_combiner_accumulator(eval, op, op->attrs->combine.combiner, operands, results);
  return reduce_dims(eval, &accumulator, &op->attrs->combine.dims);
}

const kerf_op_def kerf_reduce_ops[] = {
    {.code = KERF_OP_REDUCE,
     .name = "reduce",
     .attrs = KERF_ATTRS(KERF_ATTR("dims", LIST, dims)),
     .operand_count = KERF_ANY_COUNT,
     .region_count = 1,
     .infer = reduce_shape,
     .factors = reduce_factors,
     .reference = reduce_reference,
     .gradient = kerf_reduce_gradient},
    {.code = KERF_OP_COMBINE,
     .name = "combine",
     .attrs = KERF_ATTRS(KERF_ATTR("combiner", OPCODE, combine.combiner),
                         KERF_ATTR("dims", LIST, combine.dims)),
     .operand_count = 1,
     .infer = combine_shape,
     .factors = combine_factors,
     .reference = combine_reference,
     .gradient = kerf_combine_gradient},
};
