// Walks a graph's blocks and picks the steps for each op.
#include "compiler/select/selector.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

enum { FARTHEST_EPILOGUE = 64 };  // In ops, from its product.

bool kerf_has_empty_operand(const kerf_op *op) {
  for (int i = 0; i < op->operand_count; i++)
    if (kerf_elements(op->operands[i]) == 0) return true;
  return false;
}

bool kerf_has_types(const kerf_op *op, kerf_dtype operands, kerf_dtype result) {
  for (int i = 0; i < op->operand_count; i++)
    if (op->operands[i]->type.dtype != operands) return false;
  return op->results[0]->type.dtype == result;
}

static void start_collective(kerf_selector *s, const kerf_op *op) {
  kerf_step *step = kerf_emit_on_dense_tensors(s, KERF_STEP_START, op);
  step->exchange = KERF_NEW(s->scratch, kerf_exchange, 1);
  kerf_add_ref(s, step, kerf_new_buffer(s, 0, KERF_ACTIVATIONS));  // Sized once it is planned.
  step->exchange->scratch = step->refs.at[2].buffer;
  // A loop's state is left alone, since it is carried on as if nothing else shared its memory.
  const kerf_value *sent = op->operands[0], *base = kerf_view_of(s, sent)->base;
  const kerf_home *home = kerf_home_of(s, sent);
  bool is_fresh =
      base->op && (kerf_op_def_of(base->op->code)->flops || base->op->code == KERF_OP_CONCATENATE);
  step->exchange->may_overwrite =
      is_fresh && home->uses == 1 && home->owner == s->block && kerf_is_whole(s, sent);
  s->homes[op->results[0]->id].start = step;
  KERF_PUSH(s->scratch, s->unfinished, op->results[0]);
}

static bool is_view(const kerf_selector *s, const kerf_op *op) {
  return op->result_count == 1 && kerf_view_of(s, op->results[0])->base != op->results[0];
}

static bool needs_steps(const kerf_selector *s, const kerf_op *op) {
  if (kerf_op_has_effects(op)) return true;
  if (op->code == KERF_OP_CONSTANT || op->code == KERF_OP_VARIABLE || is_view(s, op)) return false;
  for (int i = 0; i < op->result_count; i++)
    if (!s->fixed[op->results[i]->id] && kerf_elements(op->results[i]) > 0) return true;
  return false;
}

static void select_op(kerf_selector *s, const kerf_op *op) {
  s->clock++;
  if (op->code == KERF_OP_WHILE)
    kerf_select_while(s, op);
  else if (op->code == KERF_OP_CASE)
    kerf_select_case(s, op);
  else if (kerf_op_is(op, KERF_COLLECTIVE))
    start_collective(s, op);
  else if (!s->target->backend->claim(s, op))
    kerf_emit_on_dense_tensors(s, KERF_STEP_OP, op);
}

void kerf_count_uses_ahead(kerf_selector *s, const kerf_op *op, int change) {
  for (int i = 0; i < op->operand_count && !is_view(s, op); i++)
    kerf_home_of(s, op->operands[i])->uses_ahead += change;
}

// A weight's gradient may not be read until the update. If its product waited for an epilogue that
// long, its operands would stay too.
static bool should_not_wait(const kerf_selector *s, const kerf_block *block, const kerf_op *op) {
  if (op->phase == KERF_FORWARD || !kerf_op_is_product(op) ||
      kerf_elements(op->operands[0]) + kerf_elements(op->operands[1]) <
          kerf_elements(op->results[0]) / 2)
    return false;
  for (int p = op->position + 1; p < kerf_min(op->position + FARTHEST_EPILOGUE, block->ops.count);
       p++) {
    const kerf_op *next = block->ops.at[p];
    for (int i = 0; i < next->operand_count && !is_view(s, next); i++)
      if (kerf_view_of(s, next->operands[i])->base == op->results[0]) return false;
  }
  return true;
}

void kerf_select_block(kerf_selector *s, const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    if (needs_steps(s, op)) {
      select_op(s, op);
      if (should_not_wait(s, block, op)) kerf_finish(s, op->results[0]);
    }
    kerf_count_uses_ahead(s, op, -1);
  }
  kerf_finish_all(s);
}

// A result that is a whole activation is computed straight into the caller's memory.
static void deliver_result(kerf_selector *s, const kerf_value *value, int allocation) {
  kerf_buffer *buffer = kerf_place(s, value).buffer;
  if (buffer && buffer->allocation == KERF_ACTIVATIONS && kerf_is_whole(s, value))
    buffer->allocation = allocation;
  else
    kerf_copy_value(s, value, kerf_new_buffer(s, kerf_type_bytes(&value->type), allocation), NULL);
}

// Last of all, so that the whole run sees the variables as they were when it started.
static void store_variables(kerf_selector *s, const kerf_graph *graph) {
  kerf_ref *state = KERF_NEW(s->scratch, kerf_ref, graph->state_count);
  kerf_value **next = KERF_NEW(s->scratch, kerf_value *, graph->state_count);
  for (int i = 0, at = kerf_own_result_count(graph); i < graph->state_count; i++) {
    state[i] = kerf_place(s, graph->body->results.at[at++]);
    next[i] = graph->body->results.at[at++];
  }
  kerf_carry_state(s, state, next, graph->state_count);
}

// A view passes its own uses on to its base, and is not a use itself.
static void count_uses_of_bases(kerf_selector *s, const kerf_graph *graph) {
  const int *uses = kerf_count_uses(s->scratch, graph);
  for (int id = 0; id < graph->value_count; id++) {
    const kerf_value *base = s->views[id].base;
    if (!base) continue;
    s->homes[base->id].uses += uses[id] - (base->id != id);
    s->homes[base->id].uses_ahead = s->homes[base->id].uses;
  }
}

void kerf_select_steps(const kerf_target *target, kerf_arena *arena, bool hoist,
                       kerf_device_program *program, kerf_schedule *schedule) {
  const kerf_graph *graph = program->graph;
  const kerf_block *body = graph->body;
  kerf_arena *scratch = schedule->scratch;
  bool *(*find_fixed)(kerf_arena *, const kerf_graph *) =
      target->backend->has_own_memory ? kerf_find_fixed_weights : kerf_find_fixed;
  kerf_selector s = {
      .target = target,
      .arena = arena,
      .scratch = scratch,
      .program = program,
      .schedule = schedule,
      .views = kerf_find_views(scratch, graph),
      .fixed = hoist ? find_fixed(scratch, graph) : KERF_NEW(scratch, bool, graph->value_count),
      .homes = KERF_NEW(scratch, kerf_home, graph->value_count)};
  count_uses_of_bases(&s, graph);
  int first_result = KERF_FIRST_ARG + body->args.count;
  for (int i = 0; i < first_result + kerf_own_result_count(graph); i++)
    KERF_PUSH(arena, program->allocations, NULL);
  for (int i = 0; i < body->args.count; i++)
    s.homes[body->args.at[i]->id].ref =
        kerf_new_buffer(&s, kerf_type_bytes(&body->args.at[i]->type), KERF_FIRST_ARG + i);
  s.block = body;
  kerf_select_block(&s, body);
  for (int i = 0; i < kerf_own_result_count(graph); i++)
    deliver_result(&s, body->results.at[i], first_result + i);
  store_variables(&s, graph);
}
