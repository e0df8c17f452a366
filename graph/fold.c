// Working out a value from constants. The walk keeps its own stack, since a chain of ops may be far
// deeper than the thread's.
#include "base/map.h"
#include "graph/ops.h"
#include "graph/variable.h"

typedef struct folder {
  kerf_arena *scratch;
  int64_t max_elements;
  kerf_fold_reach reach;
  kerf_map results;                   // Of each op that has been reached, by its first result's id.
  KERF_ARRAY(const kerf_op *) order;  // Those ops, each after the ones that it uses.
} folder;

typedef struct visit {
  const kerf_op *op;
  int next_operand;
} visit;

static bool can_fold(const folder *f, const kerf_op *op) {
  if (!op || (op->code == KERF_OP_BARRIER && f->reach < KERF_FOLD_BARRIERS)) return false;
  const kerf_variable *variable = op->code == KERF_OP_VARIABLE ? op->attrs->variable.source : NULL;
  if (variable && (f->reach < KERF_FOLD_WEIGHTS || variable->is_mutable || !variable->read))
    return false;
  if (kerf_op_is(op, KERF_CONTROL_FLOW | KERF_PER_DEVICE) || kerf_op_has_effects(op)) return false;
  for (int i = 0; i < op->result_count; i++)
    if (kerf_shape_count(&op->results[i]->type.shape) > f->max_elements) return false;
  return true;
}

static kerf_known_value *known_argument(const folder *f, const kerf_value *value) {
  if (value->op || f->reach < KERF_FOLD_ARGUMENTS || !value->block || !value->block->known)
    return NULL;
  kerf_known_value *known = value->block->known[value->index];
  return known->is_known ? known : NULL;
}

static kerf_tensor *results_of(const folder *f, const kerf_op *op) {
  return kerf_map_get(&f->results, &op->results[0]->id, sizeof(int));
}

// Fills `order`, or returns false if `root` depends on something that cannot be folded.
static bool find_order(folder *f, const kerf_op *root) {
  KERF_ARRAY(visit) stack = {0};
  if (!can_fold(f, root)) return false;
  KERF_PUSH(f->scratch, stack, (visit){root, 0});
  while (stack.count > 0) {
    visit *top = &stack.at[stack.count - 1];
    if (top->next_operand < top->op->operand_count) {
      const kerf_value *operand = top->op->operands[top->next_operand++];
      const kerf_op *source = operand->op;
      if (known_argument(f, operand)) continue;
      if (!can_fold(f, source)) return false;
      if (!results_of(f, source)) KERF_PUSH(f->scratch, stack, (visit){source, 0});
      continue;
    }
    kerf_map_put(&f->results, f->scratch, &top->op->results[0]->id, sizeof(int),
                 KERF_NEW(f->scratch, kerf_tensor, top->op->result_count));
    KERF_PUSH(f->scratch, f->order, top->op);
    stack.count--;
  }
  return true;
}

static kerf_tensor tensor_of(const folder *f, const kerf_value *value) {
  kerf_known_value *known = known_argument(f, value);
  if (!known) return results_of(f, value->op)[value->index];
  known->is_used = true;
  return (kerf_tensor){value->type, known->data};
}

static kerf_status fold_op(const folder *f, const kerf_op *op) {
  kerf_tensor *operands = KERF_NEW(f->scratch, kerf_tensor, op->operand_count);
  kerf_tensor *results = results_of(f, op);
  for (int i = 0; i < op->operand_count; i++) operands[i] = tensor_of(f, op->operands[i]);
  for (int i = 0; i < op->result_count; i++) {
    results[i].type = op->results[i]->type;
    results[i].data = kerf_arena_alloc(f->scratch, kerf_type_bytes(&results[i].type), 1);
  }
  return kerf_evaluate_op(&(kerf_eval){.arena = f->scratch}, op, operands, results);
}

static kerf_status fold_value(folder *f, kerf_arena *arena, const kerf_value *value,
                              kerf_tensor *out) {
  if (!known_argument(f, value) && !find_order(f, value->op)) return NULL;
  for (int i = 0; i < f->order.count; i++) KERF_TRY(fold_op(f, f->order.at[i]));
  out->data = kerf_arena_copy(arena, tensor_of(f, value).data, kerf_type_bytes(&value->type));
  return NULL;
}

kerf_status kerf_fold(kerf_arena *arena, const kerf_value *value, int64_t max_elements,
                      kerf_fold_reach reach, kerf_tensor *out) {
  *out = (kerf_tensor){.type = value->type};
  KERF_RETURN_GUARDED(scratch,
                      fold_value(&(folder){scratch, max_elements, reach}, arena, value, out));
}
