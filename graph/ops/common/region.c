#include "graph/ops/common/region.h"

#include <string.h>

#include "graph/frame.h"
#include "graph/ops/common/elementwise.h"
#include "graph/ops/common/walk.h"

typedef struct nest {
  const kerf_block *block;
  const struct nest *outer;
} nest;

static bool defined_within(const nest *blocks, kerf_value *const *values, int count) {
  for (int i = 0; i < count; i++) {
    const nest *at = blocks;
    while (at && at->block != values[i]->block) at = at->outer;
    if (!at) return false;
  }
  return true;
}

static bool is_closed(const kerf_block *block, const nest *outer) {
  nest at = {block, outer};
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    if (!defined_within(&at, op->operands, op->operand_count)) return false;
    for (int r = 0; r < op->region_count; r++)
      if (!is_closed(op->regions[r], &at)) return false;
  }
  return defined_within(&at, block->results.at, block->results.count);
}

static kerf_status demand_scalars(const kerf_op *op, const char *verb, const kerf_values *values,
                                  int count) {
  KERF_DEMAND(op, values->count == count, "the region %s %d values instead of %d", verb,
              values->count, count);
  for (int i = 0; i < count; i++)
    KERF_DEMAND(op, values->at[i]->type.shape.rank == 0, "the region %s %s, which is no scalar",
                verb, KERF_TYPE_TEXT(&values->at[i]->type));
  return NULL;
}

kerf_status kerf_demand_scalar_region(const kerf_op *op, int region, int arg_count,
                                      int result_count) {
  const kerf_block *block = op->regions[region];
  KERF_TRY(demand_scalars(op, "takes", &block->args, arg_count));
  KERF_TRY(demand_scalars(op, "returns", &block->results, result_count));
  KERF_DEMAND(op, is_closed(block, NULL), "the region uses a value from outside itself");
  return NULL;
}

kerf_status kerf_demand_comparator(const kerf_op *op, int region, int count) {
  const kerf_block *block = op->regions[region];
  KERF_TRY(kerf_demand_scalar_region(op, region, 2 * count, 1));
  for (int i = 0; i < 2 * count; i++)
    KERF_TRY(kerf_demand_scalar(op, "an argument of the comparison", &block->args.at[i]->type,
                                kerf_operand_type(op, i / 2)->dtype));
  return kerf_demand_scalar(op, "the comparison's result", &block->results.at[0]->type, KERF_BOOL);
}

static bool is_promotable(kerf_dtype from, kerf_dtype to) {
  return kerf_dtype_is_float(from) == kerf_dtype_is_float(to) &&
         kerf_dtype_is_integer(from) == kerf_dtype_is_integer(to) &&
         kerf_dtypes[from].size <= kerf_dtypes[to].size;
}

kerf_status kerf_infer_accumulators(const kerf_op *op, int region, int count,
                                    const kerf_shape *shape, kerf_inferred *out) {
  const kerf_block *block = op->regions[region];
  KERF_TRY(kerf_demand_scalar_region(op, region, 2 * count, count));
  kerf_type *types = kerf_infer_results(out, count);
  for (int i = 0; i < count; i++) {
    kerf_dtype input = kerf_operand_type(op, i)->dtype, dtype = block->results.at[i]->type.dtype;
    KERF_DEMAND(op, is_promotable(input, dtype), "the region works on %s, but the input is %s",
                kerf_dtype_name(dtype), kerf_dtype_name(input));
    for (int k = i; k < 2 * count; k += count)
      KERF_TRY(
          kerf_demand_scalar(op, "an argument of the region", &block->args.at[k]->type, dtype));
    types[i] = (kerf_type){dtype, *shape};
  }
  return NULL;
}

kerf_status kerf_demand_reduce_operands(const kerf_op *op) {
  int count = op->operand_count / 2;
  KERF_DEMAND(op, count > 0 && op->operand_count % 2 == 0,
              "needs an initial value for each input, but has %d operands", op->operand_count);
  for (int i = 0; i < count; i++)
    KERF_TRY(kerf_demand_scalar(op, "an initial value", kerf_operand_type(op, count + i),
                                kerf_operand_type(op, i)->dtype));
  return kerf_demand_same_shapes(op, 0, count);
}

// A region of constants and elementwise ops on scalars runs on registers: one for each argument,
// then one for each op. Any other region runs in a frame, on tensors.
typedef struct kerf_call_plan {
  kerf_scalar *registers;
  const kerf_op_def **defs;  // By position; NULL for a constant.
  kerf_frame *frame;
  kerf_tensor *arg_tensors, *result_tensors;
} call_plan;

static bool fits_registers(const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    if (op->code != KERF_OP_CONSTANT && !kerf_op_is(op, KERF_ELEMENTWISE)) return false;
    if (op->results[0]->type.shape.rank > 0) return false;
  }
  return true;
}

static kerf_scalar *register_of(const kerf_callable *callable, const kerf_value *value) {
  int index = value->op ? callable->block->args.count + value->op->position : value->index;
  return &callable->plan->registers[index];
}

static kerf_tensor *new_scalar_tensors(kerf_arena *arena, const kerf_values *values) {
  kerf_tensor *tensors = KERF_NEW(arena, kerf_tensor, values->count);
  for (int i = 0; i < values->count; i++)
    tensors[i] = (kerf_tensor){values->at[i]->type, KERF_NEW(arena, kerf_scalar, 1)};
  return tensors;
}

kerf_callable kerf_callable_of(kerf_eval *eval, const kerf_block *region) {
  kerf_arena *arena = eval->arena;
  call_plan *plan = KERF_NEW(arena, call_plan, 1);
  plan->registers = KERF_NEW(arena, kerf_scalar, region->args.count + region->ops.count);
  kerf_callable callable = {plan->registers, KERF_NEW(arena, kerf_scalar, region->results.count),
                            region, plan};
  if (!fits_registers(region)) {
    plan->frame = kerf_frame_plan(eval, region);
    plan->arg_tensors = new_scalar_tensors(arena, &region->args);
    plan->result_tensors = new_scalar_tensors(arena, &region->results);
    return callable;
  }
  plan->defs = KERF_NEW(arena, const kerf_op_def *, region->ops.count);
  for (int i = 0; i < region->ops.count; i++) {
    const kerf_op *op = region->ops.at[i];
    if (op->code == KERF_OP_CONSTANT)
      *register_of(&callable, op->results[0]) =
          kerf_load(op->attrs->type.dtype, op->attrs->constant.data, 0);
    else
      plan->defs[i] = kerf_op_def_of(op->code);
  }
  return callable;
}

static kerf_status run_in_frame(const kerf_callable *callable) {
  const kerf_tensor *args = callable->plan->arg_tensors, *results = callable->plan->result_tensors;
  for (int i = 0; i < callable->block->args.count; i++)
    kerf_store(args[i].type.dtype, args[i].data, 0, callable->args[i]);
  KERF_TRY(kerf_frame_run(callable->plan->frame, args, results));
  for (int i = 0; i < callable->block->results.count; i++)
    callable->results[i] = kerf_load(results[i].type.dtype, results[i].data, 0);
  return NULL;
}

kerf_status kerf_callable_run(const kerf_callable *callable) {
  if (callable->plan->frame) return run_in_frame(callable);
  const kerf_block *block = callable->block;
  kerf_scalar operands[KERF_MAX_ELEMENTWISE_OPERANDS] = {0};
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    const kerf_op_def *def = callable->plan->defs[i];
    if (!def) continue;
    for (int k = 0; k < op->operand_count; k++)
      operands[k] = *register_of(callable, op->operands[k]);
    kerf_scalar exact = kerf_apply_element(def, op->attrs, op->operands[0]->type.dtype, operands);
    *register_of(callable, op->results[0]) = kerf_scalar_round(op->results[0]->type.dtype, exact);
  }
  for (int i = 0; i < block->results.count; i++)
    callable->results[i] = *register_of(callable, block->results.at[i]);
  return NULL;
}

kerf_accumulator kerf_region_accumulator(kerf_eval *eval, const kerf_op *op,
                                         const kerf_tensor *operands, const kerf_tensor *results) {
  int count = op->result_count;
  kerf_accumulator accumulator = {op, operands, results,
                                  .region = kerf_callable_of(eval, op->regions[0]),
                                  .initial = KERF_NEW(eval->arena, kerf_scalar, count)};
  for (int i = 0; i < count; i++)
    accumulator.initial[i] = kerf_load_as(results[i].type.dtype, &operands[count + i], 0);
  kerf_opcode combiner;
  if (kerf_region_combiner(op->regions[0], &combiner))
    accumulator.combiner = kerf_op_def_of(combiner);
  accumulator.values = accumulator.region.args;
  return accumulator;
}

kerf_accumulator kerf_combiner_accumulator(kerf_eval *eval, const kerf_op *op, kerf_opcode combiner,
                                           const kerf_tensor *operands,
                                           const kerf_tensor *results) {
  kerf_accumulator accumulator = {op,
                                  operands,
                                  results,
                                  kerf_op_def_of(combiner),
                                  .initial = KERF_NEW(eval->arena, kerf_scalar, 1),
                                  .values = KERF_NEW(eval->arena, kerf_scalar, 2)};
  accumulator.initial[0] = kerf_combiner_identity(combiner, results->type.dtype);
  return accumulator;
}

// `values` holds the running values, and after them the elements that are being folded in.
kerf_status kerf_accumulate(const kerf_accumulator *accumulator, int64_t base,
                            const int64_t *offsets, int64_t count, int64_t target) {
  int width = accumulator->op->result_count;
  const kerf_tensor *results = accumulator->results;
  kerf_scalar *values = accumulator->values;
  memcpy(values, accumulator->initial, (size_t)width * sizeof *values);
  for (int64_t n = 0; n < count; n++) {
    for (int i = 0; i < width; i++)
      values[width + i] = offsets[n] < 0 ? accumulator->initial[i]
                                         : kerf_load_as(results[i].type.dtype,
                                                        &accumulator->inputs[i], base + offsets[n]);
    if (accumulator->combiner) {
      values[0] = kerf_apply_element(accumulator->combiner, NULL, results->type.dtype, values);
    } else {
      KERF_TRY(kerf_callable_run(&accumulator->region));
      memcpy(values, accumulator->region.results, (size_t)width * sizeof *values);
    }
  }
  for (int i = 0; i < width; i++)
    kerf_store(results[i].type.dtype, results[i].data, target, values[i]);
  return NULL;
}
