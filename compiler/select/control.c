// Loops and branches become jumps. A tensor that they update stays in one buffer where it can, so
// that filling a table row by row takes linear time.
#include "compiler/select/selector.h"
#include "graph/ops.h"

static kerf_step *new_label(kerf_selector *s) { return kerf_new_step(s, KERF_STEP_LABEL, NULL); }

// Without `index` it is a jump to its one target.
static kerf_step *emit_branch(kerf_selector *s, const kerf_value *index, kerf_step **targets,
                              int count) {
  kerf_step *step = kerf_new_step(s, KERF_STEP_BRANCH, NULL);
  if (index) kerf_add_ref(s, step, kerf_place(s, index));
  step->branch.index_dtype = index ? index->type.dtype : KERF_I32;
  step->branch.count = count;
  step->branch.targets = kerf_arena_copy(s->scratch, targets, (size_t)count * sizeof(kerf_step *));
  kerf_finish_all(s);
  kerf_emit_step(s, step);
  return step;
}

static void mark_state(const kerf_ref *state, int count, bool is_state) {
  for (int i = 0; i < count; i++)
    if (state[i].buffer) state[i].buffer->is_state = is_state;
}

// A next value may be a view of the old state, which must be saved before any of it is overwritten.
void kerf_carry_state(kerf_selector *s, const kerf_ref *state, kerf_value *const *next, int count) {
  kerf_step **saved = KERF_NEW(s->scratch, kerf_step *, count);
  bool *in_place = KERF_NEW(s->scratch, bool, count);
  mark_state(state, count, true);
  for (int i = 0; i < count; i++) {
    const kerf_buffer *from = kerf_place(s, next[i]).buffer;
    in_place[i] = !from || (from == state[i].buffer && kerf_is_whole(s, next[i]));
    if (in_place[i] || !from->is_state) continue;
    kerf_ref spare = kerf_new_buffer(s, kerf_type_bytes(&next[i]->type), KERF_ACTIVATIONS);
    saved[i] = kerf_copy_value(s, next[i], spare, NULL);
  }
  mark_state(state, count, false);
  for (int i = 0; i < count; i++) {
    if (in_place[i]) continue;
    kerf_step *step = kerf_copy_value(s, next[i], state[i], NULL);
    if (!saved[i]) continue;
    step->refs.at[0] = saved[i]->refs.at[1];
    kerf_shape_strides(&step->copy.shape, step->copy.from_strides);
  }
}

static void count_results_ahead(kerf_selector *s, const kerf_block *block, int change) {
  for (int i = 0; i < block->results.count; i++)
    kerf_home_of(s, block->results.at[i])->uses_ahead += change;
}

static void count_block_ahead(kerf_selector *s, const kerf_block *block, int change) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    kerf_count_uses_ahead(s, op, change);
    for (int r = 0; r < op->region_count && kerf_op_is(op, KERF_CONTROL_FLOW); r++)
      count_block_ahead(s, op->regions[r], change);
  }
  count_results_ahead(s, block, change);
}

static void select_loop_region(kerf_selector *s, const kerf_block *region) {
  const kerf_block *outer = s->block;
  s->block = region;
  kerf_select_block(s, region);
  count_results_ahead(s, region, -1);
  s->block = outer;
}

void kerf_select_while(kerf_selector *s, const kerf_op *loop) {
  const kerf_block *condition = loop->regions[0], *body = loop->regions[1];
  kerf_ref *state = KERF_NEW(s->scratch, kerf_ref, loop->result_count);
  kerf_finish_all(s);
  for (int i = 0; i < loop->result_count; i++) {
    state[i] = kerf_start_as(s, loop->results[i], loop->operands[i]);
    s->homes[condition->args.at[i]->id].ref = s->homes[body->args.at[i]->id].ref = state[i];
    s->homes[body->args.at[i]->id].owner = body;
  }
  kerf_step *top = kerf_new_step(s, KERF_STEP_LABEL, loop), *trip = new_label(s),
            *end = new_label(s);
  kerf_emit_step(s, top);
  select_loop_region(s, condition);
  emit_branch(s, condition->results.at[0], (kerf_step *[]){end, trip}, 2);
  kerf_emit_step(s, trip);
  select_loop_region(s, body);
  kerf_carry_state(s, state, body->results.at, loop->result_count);
  top->loop_end = emit_branch(s, NULL, &top, 1);
  kerf_emit_step(s, end);
}

// The value from before a branch that `value` is, or is an update of, if the branches alone use it.
static const kerf_value *updated_table(const kerf_selector *s, const kerf_value *value) {
  if (!kerf_is_whole(s, value)) return NULL;
  if (kerf_home_of(s, value)->ref.buffer) return kerf_may_overwrite(s, value, 0) ? value : NULL;
  value = kerf_view_of(s, value)->base;
  const kerf_op *op = value->op;
  const kerf_value *table = NULL;
  for (int r = 0; op && op->code == KERF_OP_CASE && r < op->region_count && !table; r++)
    table = updated_table(s, op->regions[r]->results.at[value->index]);
  if (op && (op->code == KERF_OP_WHILE || op->code == KERF_OP_SCATTER ||
             op->code == KERF_OP_DYNAMIC_UPDATE_SLICE))
    table = updated_table(s, op->operands[value->index]);
  return table && kerf_type_bytes(&table->type) == kerf_type_bytes(&value->type) ? table : NULL;
}

static kerf_ref *place_case_results(kerf_selector *s, const kerf_op *op) {
  kerf_ref *results = KERF_NEW(s->scratch, kerf_ref, op->result_count);
  for (int i = 0; i < op->result_count; i++) {
    const kerf_value *table = updated_table(s, op->results[i]);
    results[i] = kerf_allocate(s, op->results[i]);
    if (!table || kerf_home_of(s, table)->ref.buffer->is_state) continue;
    results[i] = s->homes[op->results[i]->id].ref = kerf_home_of(s, table)->ref;
    kerf_home_of(s, table)->is_overwritten = true;
    results[i].buffer->is_state = true;  // No other result may take it.
  }
  mark_state(results, op->result_count, false);
  return results;
}

// Only one branch runs, so the uses in the others do not count as lying ahead.
void kerf_select_case(kerf_selector *s, const kerf_op *op) {
  kerf_step **labels = KERF_NEW(s->scratch, kerf_step *, op->region_count), *end = new_label(s);
  for (int r = 0; r < op->region_count; r++) {
    labels[r] = new_label(s);
    count_block_ahead(s, op->regions[r], -1);
  }
  emit_branch(s, op->operands[0], labels, op->region_count);
  const kerf_ref *results = place_case_results(s, op);
  for (int r = 0; r < op->region_count; r++) {
    kerf_emit_step(s, labels[r]);
    count_block_ahead(s, op->regions[r], 1);
    kerf_select_block(s, op->regions[r]);
    count_results_ahead(s, op->regions[r], -1);
    kerf_carry_state(s, results, op->regions[r]->results.at, op->result_count);
    emit_branch(s, NULL, &end, 1);
  }
  kerf_emit_step(s, end);
}
