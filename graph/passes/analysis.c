#include "graph/passes/analysis.h"

#include "graph/ops.h"
#include "graph/variable.h"

void kerf_walk(const kerf_block *block, void (*visit)(void *context, const kerf_op *op),
               void *context) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    visit(context, op);
    for (int r = 0; r < op->region_count; r++) kerf_walk(op->regions[r], visit, context);
  }
}

static void count_results(int *uses, const kerf_block *block) {
  for (int i = 0; i < block->results.count; i++) uses[block->results.at[i]->id]++;
}

static void count_operands(void *context, const kerf_op *op) {
  int *uses = context;
  for (int i = 0; i < op->operand_count; i++) uses[op->operands[i]->id]++;
  for (int r = 0; r < op->region_count; r++) count_results(uses, op->regions[r]);
}

int *kerf_count_uses(kerf_arena *arena, const kerf_graph *graph) {
  int *uses = KERF_NEW(arena, int, graph->value_count);
  kerf_walk(graph->body, count_operands, uses);
  count_results(uses, graph->body);
  return uses;
}

bool kerf_is_state(const kerf_value *value) {
  return kerf_made_by(value, KERF_OP_VARIABLE) && value->op->attrs->variable.source->is_mutable;
}

static void mark_fixed(void *context, const kerf_op *op) {
  bool *fixed = context;
  if (op->code == KERF_OP_BARRIER || kerf_op_is(op, KERF_CONTROL_FLOW) || kerf_op_has_effects(op))
    return;
  if (op->result_count == 1 && kerf_is_state(op->results[0])) return;
  for (int i = 0; i < op->operand_count; i++)
    if (!fixed[op->operands[i]->id]) return;
  for (int i = 0; i < op->result_count; i++) fixed[op->results[i]->id] = true;
}

bool *kerf_find_fixed(kerf_arena *arena, const kerf_graph *graph) {
  bool *fixed = KERF_NEW(arena, bool, graph->value_count);
  kerf_walk(graph->body, mark_fixed, fixed);
  return fixed;
}

// Goes backwards, from an answer that is fixed to all that it is made of.
static void mark_answers(const kerf_block *block, const bool *fixed, bool *answers) {
  for (int i = block->ops.count - 1; i >= 0; i--) {
    const kerf_op *op = block->ops.at[i];
    bool leads_to_one = op->code == KERF_OP_CHECK;
    for (int r = 0; r < op->region_count; r++) mark_answers(op->regions[r], fixed, answers);
    for (int k = 0; k < op->result_count; k++)
      leads_to_one |= fixed[op->results[k]->id] && answers[op->results[k]->id];
    for (int k = 0; leads_to_one && k < op->operand_count; k++) answers[op->operands[k]->id] = true;
  }
}

typedef struct sorting {
  bool *fixed;
  const bool *answers;
} sorting;

static void mark_weight(void *context, const kerf_op *op) {
  sorting *s = context;
  bool is_source = op->code == KERF_OP_CONSTANT || op->code == KERF_OP_VARIABLE;
  for (int i = 0; !is_source && i < op->result_count; i++)
    if (s->answers[op->results[i]->id]) return;
  mark_fixed(s->fixed, op);
}

bool *kerf_find_fixed_weights(kerf_arena *arena, const kerf_graph *graph) {
  const kerf_block *body = graph->body;
  bool *answers = KERF_NEW(arena, bool, graph->value_count);
  for (int i = 0; i < body->results.count; i++) answers[body->results.at[i]->id] = true;
  mark_answers(body, kerf_find_fixed(arena, graph), answers);
  sorting s = {KERF_NEW(arena, bool, graph->value_count), answers};
  kerf_walk(body, mark_weight, &s);
  return s.fixed;
}

const void *kerf_splat_data(const kerf_value *value) {
  const kerf_op *op = kerf_made_by(value, KERF_OP_CONSTANT);
  if (!op) return NULL;
  bool uniform = op->attrs->constant.splat || kerf_shape_count(&value->type.shape) == 1;
  return uniform ? op->attrs->constant.data : NULL;
}

bool kerf_trains(const kerf_graph *graph) {
  for (int i = graph->body->ops.count - 1; graph->state_count > 0 && i >= 0; i--)
    if (graph->body->ops.at[i]->phase == KERF_UPDATE) return true;
  return false;
}

bool kerf_only_moves(const kerf_op *op) {
  return op->code == KERF_OP_RESHAPE || op->code == KERF_OP_TRANSPOSE ||
         op->code == KERF_OP_BROADCAST || op->code == KERF_OP_SLICE || op->code == KERF_OP_REVERSE;
}

kerf_dtype kerf_widened_from(const kerf_value *value) {
  while (value->op && (kerf_only_moves(value->op) || value->op->code == KERF_OP_DYNAMIC_SLICE))
    value = value->op->operands[0];
  const kerf_op *op = value->op;
  if (op && op->code == KERF_OP_CONVERT) return op->operands[0]->type.dtype;
  if (!op || op->code != KERF_OP_CONCATENATE) return KERF_F32;
  kerf_dtype shared = kerf_widened_from(op->operands[0]);
  for (int i = 1; i < op->operand_count && shared != KERF_F32; i++)
    if (kerf_widened_from(op->operands[i]) != shared) return KERF_F32;
  return shared;
}

int64_t kerf_reduced_columns(const kerf_op *op) {
  if (op->code != KERF_OP_COMBINE) return 0;
  const kerf_shape *shape = &op->operands[0]->type.shape;
  int64_t columns = 1;
  bool trailing = true;
  for (int d = shape->rank - 1; d >= 0; d--) {
    if (shape->dims[d] == 1) continue;
    bool reduced = kerf_list_find(&op->attrs->combine.dims, d) >= 0;
    if (reduced && !trailing) return 0;
    trailing = reduced;
    if (reduced) columns *= shape->dims[d];
  }
  return columns;
}
