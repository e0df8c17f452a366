// Reductions over sliding windows, and the op that carries a gradient back through one.
#include "graph/ops/common/region.h"
#include "graph/ops/common/walk.h"
#include "graph/ops/common/window.h"

static kerf_status pooled_shape(const kerf_op *op, const kerf_window *window, kerf_shape *out) {
  const kerf_shape *input = kerf_operand_shape(op, 0);
  KERF_TRY(kerf_window_positions(op, window, input, out));
  return kerf_demand_list(op, "the window's size", &window->size, input->rank, 1);
}

static void bind_pointwise_dims(const kerf_op *op, kerf_rule *rule, const kerf_window *window,
                                int operand_count) {
  for (int d = 0; d < window->size.count; d++)
    if (kerf_window_is_pointwise(window, d)) kerf_rule_share_dim(rule, op, operand_count, d);
}

static kerf_status reduce_windows(kerf_eval *eval, const kerf_accumulator *accumulator,
                                  const kerf_window *window) {
  kerf_taps taps = kerf_taps_new(eval->arena, window, &accumulator->inputs->type.shape);
  int64_t position[KERF_MAX_RANK] = {0}, target = 0;
  do {
    kerf_taps_move(&taps, position);
    KERF_TRY(kerf_accumulate(accumulator, 0, taps.offsets, taps.count, target++));
  } while (kerf_shape_next(&accumulator->results->type.shape, position));
  return NULL;
}

static kerf_status reduce_window_shape(const kerf_op *op, kerf_inferred *out) {
  kerf_shape shape;
  KERF_TRY(kerf_demand_reduce_operands(op));
  KERF_TRY(pooled_shape(op, &op->attrs->window, &shape));
  return kerf_infer_accumulators(op, 0, op->operand_count / 2, &shape, out);
}

static void reduce_window_factors(const kerf_op *op, kerf_rule *rule) {
  bind_pointwise_dims(op, rule, &op->attrs->window, op->result_count);
}

static kerf_status reduce_window_reference(kerf_eval *eval, const kerf_op *op,
                                           const kerf_tensor *operands,
                                           const kerf_tensor *results) {
  kerf_accumulator accumulator = kerf_region_accumulator(eval, op, operands, results);
  return reduce_windows(eval, &accumulator, &op->attrs->window);
}

static kerf_status pool_shape(const kerf_op *op, kerf_inferred *out) {
  kerf_type type = *kerf_operand_type(op, 0);
  KERF_TRY(kerf_demand_combiner(op, op->attrs->pool.combiner, type.dtype));
  KERF_TRY(pooled_shape(op, &op->attrs->pool.window, &type.shape));
  return kerf_infer_one(out, &type);
}

static void pool_factors(const kerf_op *op, kerf_rule *rule) {
  bind_pointwise_dims(op, rule, &op->attrs->pool.window, 1);
}

static kerf_status pool_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                  const kerf_tensor *results) {
  kerf_accumulator accumulator =
      kerf_combiner_accumulator(eval, op, op->attrs->pool.combiner, operands, results);
  return reduce_windows(eval, &accumulator, &op->attrs->pool.window);
}

static kerf_status select_and_scatter_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *input = kerf_operand_type(op, 0);
  kerf_type source = *input;
  KERF_TRY(pooled_shape(op, &op->attrs->window, &source.shape));
  KERF_TRY(kerf_demand_type(op, "the source", kerf_operand_type(op, 1), &source));
  KERF_TRY(kerf_demand_scalar(op, "the initial value", kerf_operand_type(op, 2), input->dtype));
  KERF_TRY(kerf_demand_comparator(op, 0, 1));
  return kerf_infer_accumulators(op, 1, 1, &input->shape, out);
}

static void select_and_scatter_factors(const kerf_op *op, kerf_rule *rule) {
  bind_pointwise_dims(op, rule, &op->attrs->window, 2);
}

// Gives the offset of the element that `keeps` prefers, or -1 if the window covers only padding.
static kerf_status select_in_window(const kerf_callable *keeps, const kerf_tensor *input,
                                    const kerf_taps *taps, int64_t *selected) {
  *selected = -1;
  for (int64_t n = 0; n < taps->count; n++) {
    int64_t candidate = taps->offsets[n];
    if (candidate < 0) continue;
    if (*selected >= 0) {
      keeps->args[0] = kerf_load(input->type.dtype, input->data, *selected);
      keeps->args[1] = kerf_load(input->type.dtype, input->data, candidate);
      KERF_TRY(kerf_callable_run(keeps));
      if (keeps->results[0].u) continue;
    }
    *selected = candidate;
  }
  return NULL;
}

static kerf_status select_and_scatter_reference(kerf_eval *eval, const kerf_op *op,
                                                const kerf_tensor *operands,
                                                const kerf_tensor *results) {
  const kerf_tensor *input = &operands[0], *source = &operands[1];
  kerf_dtype dtype = results->type.dtype;
  kerf_scalar initial;
  kerf_store(dtype, &initial, 0, kerf_load_as(dtype, &operands[2], 0));
  kerf_fill_tensor(results, &initial);
  kerf_callable keeps = kerf_callable_of(eval, op->regions[0]);
  kerf_callable scatter = kerf_callable_of(eval, op->regions[1]);
  kerf_taps taps = kerf_taps_new(eval->arena, &op->attrs->window, &input->type.shape);
  int64_t position[KERF_MAX_RANK] = {0}, count = kerf_shape_count(&source->type.shape);
  for (int64_t i = 0; i < count; i++, kerf_shape_next(&source->type.shape, position)) {
    int64_t selected;
    kerf_taps_move(&taps, position);
    KERF_TRY(select_in_window(&keeps, input, &taps, &selected));
    if (selected < 0) continue;
    scatter.args[0] = kerf_load(dtype, results->data, selected);
    scatter.args[1] = kerf_load_as(dtype, source, i);
    KERF_TRY(kerf_callable_run(&scatter));
    kerf_store(dtype, results->data, selected, scatter.results[0]);
  }
  return NULL;
}

const kerf_op_def kerf_pooling_ops[] = {
    {.code = KERF_OP_REDUCE_WINDOW,
     .name = "reduce_window",
     .attrs = KERF_ATTRS(KERF_ATTR("size", LIST, window.size), KERF_WINDOW_ATTRS(window)),
     .operand_count = KERF_ANY_COUNT,
     .region_count = 1,
     .infer = reduce_window_shape,
     .factors = reduce_window_factors,
     .reference = reduce_window_reference,
     .gradient = kerf_window_gradient},
    {.code = KERF_OP_POOL,
     .name = "pool",
     .attrs = KERF_ATTRS(KERF_ATTR("combiner", OPCODE, pool.combiner),
                         KERF_ATTR("size", LIST, pool.window.size), KERF_WINDOW_ATTRS(pool.window)),
     .operand_count = 1,
     .infer = pool_shape,
     .factors = pool_factors,
     .reference = pool_reference,
     .gradient = kerf_pool_gradient},
    {.code = KERF_OP_SELECT_AND_SCATTER,
     .name = "select_and_scatter",
     .attrs = KERF_ATTRS(KERF_ATTR("size", LIST, window.size), KERF_WINDOW_ATTRS(window)),
     .operand_count = 3,
     .region_count = 2,
     .infer = select_and_scatter_shape,
     .factors = select_and_scatter_factors,
     .reference = select_and_scatter_reference},
};
