#include "graph/passes/loops.h"

#include <math.h>

#include "graph/ops.h"

// Of a scalar; NaN if it is no constant.
static double constant_value(const kerf_value *value) {
  if (!value->op || value->op->code != KERF_OP_CONSTANT) return NAN;
  return kerf_load_double(value->type.dtype, value->op->attrs->constant.data, 0);
}

// What each trip adds to the state `index`, or NaN.
static double step_of(const kerf_block *body, int index) {
  const kerf_value *counter = body->args.at[index];
  const kerf_op *next = body->results.at[index]->op;
  if (!next || (next->code != KERF_OP_ADD && next->code != KERF_OP_SUBTRACT)) return NAN;
  if (next->operands[0] == counter)
    return (next->code == KERF_OP_ADD ? 1 : -1) * constant_value(next->operands[1]);
  if (next->code != KERF_OP_ADD || next->operands[1] != counter) return NAN;
  return constant_value(next->operands[0]);
}

static bool holds(kerf_direction direction, double difference) {
  const bool outcomes[] = {
      [KERF_EQ] = difference == 0, [KERF_NE] = difference != 0,  [KERF_LT] = (difference < 0),
      [KERF_LE] = difference <= 0, [KERF_GT] = (difference > 0), [KERF_GE] = difference >= 0};
  return outcomes[direction];
}

int64_t kerf_known_trips(const kerf_op *loop) {
  const kerf_block *condition = loop->regions[0];
  const kerf_op *test = condition->results.at[0]->op;
  if (!test || test->code != KERF_OP_COMPARE) return -1;
  int side = test->operands[0]->op ? 1 : 0;
  const kerf_value *counter = test->operands[side];
  int index = counter->index;
  if (index >= condition->args.count || condition->args.at[index] != counter ||
      !kerf_dtype_is_integer(counter->type.dtype))
    return -1;
  // These are of the first operand less the second.
  double sign = side ? -1 : 1, step = sign * step_of(loop->regions[1], index);
  double start =
      sign * (constant_value(loop->operands[index]) - constant_value(test->operands[!side]));
  kerf_direction direction = test->attrs->compare.direction;
  if (!(fabs(start) < 0x1p52)) return -1;
  if (!holds(direction, start)) return 0;
  double trips = ceil(-start / step);
  trips += holds(direction, start + trips * step) && direction != KERF_NE;
  return trips > 0 && trips < 0x1p52 && !holds(direction, start + trips * step) ? (int64_t)trips
                                                                                : -1;
}

int64_t kerf_loop_trips(const kerf_op *loop) {
  int64_t known = kerf_known_trips(loop);
  return known >= 0 ? known : kerf_max(loop->attrs->trips, 1);
}

bool kerf_loop_counts_up(const kerf_op *loop) {
  if (kerf_known_trips(loop) < 2) return false;
  const kerf_op *test = loop->regions[0]->results.at[0]->op;
  const kerf_value *counter = test->operands[0];
  return test->attrs->compare.direction == KERF_LT && !counter->op &&
         fabs(constant_value(test->operands[1])) < 0x1p52 &&
         step_of(loop->regions[1], counter->index) == 1;
}

static double block_flops(const kerf_block *block) {
  double flops = 0;
  for (int i = 0; i < block->ops.count; i++) flops += kerf_op_flops(block->ops.at[i]);
  return flops;
}

double kerf_op_flops(const kerf_op *op) {
  const kerf_op_def *def = kerf_op_def_of(op->code);
  if (def->flops) return def->flops(op);
  if (op->code == KERF_OP_WHILE)
    return (double)kerf_loop_trips(op) *
           (block_flops(op->regions[0]) + block_flops(op->regions[1]));
  double costliest = 0;
  for (int r = 0; op->code == KERF_OP_CASE && r < op->region_count; r++)
    costliest = fmax(costliest, block_flops(op->regions[r]));
  return costliest;
}

double kerf_graph_flops(const kerf_graph *graph) { return block_flops(graph->body); }

static void count_trips(const kerf_block *block, double trips, double *out) {
  for (int i = 0; i < block->args.count; i++) out[block->args.at[i]->id] = trips;
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    for (int k = 0; k < op->result_count; k++) out[op->results[k]->id] = trips;
    double inner = op->code == KERF_OP_WHILE ? (double)kerf_loop_trips(op) : 1;
    for (int r = 0; r < op->region_count; r++) count_trips(op->regions[r], trips * inner, out);
  }
}

double *kerf_count_trips(kerf_arena *arena, const kerf_graph *graph) {
  double *trips = KERF_NEW(arena, double, graph->value_count);
  count_trips(graph->body, 1, trips);
  return trips;
}
