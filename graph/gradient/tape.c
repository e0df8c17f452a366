#include "graph/gradient/tape.h"

#include "graph/gradient/gradient.h"
#include "graph/passes.h"

kerf_tape kerf_tape_for(kerf_builder *b, const kerf_graph *graph) {
  kerf_arena *arena = b->graph->arena;
  size_t count = (size_t)graph->value_count;
  kerf_value **values = KERF_NEW(arena, kerf_value *, 3 * count);
  return (kerf_tape){b,
                     values,
                     values + count,
                     values + 2 * count,
                     KERF_NEW(arena, bool, count),
                     KERF_NEW(arena, int, count),
                     .is_masked = KERF_NEW(arena, bool, count)};
}

// Returns whether that changes anything.
static bool pass_on(kerf_tape *t, const kerf_value *from, const kerf_value *to) {
  bool changes =
      t->is_active[from->id] && !t->is_active[to->id] && kerf_dtype_is_float(to->type.dtype);
  t->is_active[to->id] |= changes;
  return changes;
}

static void activate_loop(kerf_tape *t, const kerf_op *loop) {
  const kerf_block *body = loop->regions[1];
  for (int i = 0; i < loop->operand_count; i++) pass_on(t, loop->operands[i], body->args.at[i]);
  for (bool changes = true; changes;) {
    kerf_tape_activate(t, body);
    changes = false;
    for (int i = 0; i < loop->operand_count; i++)
      changes |= pass_on(t, body->results.at[i], body->args.at[i]);
  }
  for (int i = 0; i < loop->operand_count; i++) pass_on(t, body->args.at[i], loop->results[i]);
}

void kerf_tape_activate(kerf_tape *t, const kerf_block *block) {
  for (int at = 0; at < block->ops.count; at++) {
    const kerf_op *op = block->ops.at[at];
    if (op->code == KERF_OP_WHILE) activate_loop(t, op);
    for (int r = 0; op->code == KERF_OP_CASE && r < op->region_count; r++) {
      kerf_tape_activate(t, op->regions[r]);
      for (int i = 0; i < op->result_count; i++)
        pass_on(t, op->regions[r]->results.at[i], op->results[i]);
    }
    for (int i = 0; !kerf_op_is(op, KERF_CONTROL_FLOW) && i < op->operand_count; i++)
      for (int k = 0; k < op->result_count; k++) pass_on(t, op->operands[i], op->results[k]);
  }
}

// A check has run in the first forward pass, so it is left out of any that follows.
void kerf_tape_replay(kerf_tape *t, const kerf_block *block) {
  for (int i = 0; i < block->ops.count && !t->b->status; i++) {
    const kerf_op *op = block->ops.at[i];
    if (op->code == KERF_OP_WHILE)
      kerf_record_loop(t, op);
    else if (op->code != KERF_OP_CHECK || t->b->phase == KERF_FORWARD)
      kerf_copy_op(t->b, op, t->map);
  }
}

void kerf_tape_add(kerf_tape *t, const kerf_value *value, kerf_value *gradient) {
  if (!t->is_active[value->id]) return;
  kerf_value **sum = &t->sums[value->id];
  gradient = kerf_build_convert(t->b, gradient, value->type.dtype);
  *sum = *sum ? kerf_build_binary(t->b, KERF_OP_ADD, *sum, gradient) : gradient;
}

kerf_value *kerf_tape_sum(kerf_tape *t, const kerf_value *value) {
  return t->sums[value->id] ? t->sums[value->id] : kerf_build_splat(t->b, &value->type, 0);
}

void kerf_refuse_gradient(const kerf_backward *k, const char *why) {
  if (k->b->status) return;
  k->b->status = KERF_ERROR_AT(k->op->loc, KERF_UNSUPPORTED, "the op '%s' has no gradient%s",
                               kerf_op_def_of(k->op->code)->name, why);
}

static bool passes_gradient(const kerf_tape *t, const kerf_op *op) {
  for (int i = 0; i < op->result_count; i++)
    if (t->sums[op->results[i]->id] && kerf_shape_count(&op->results[i]->type.shape)) return true;
  return false;
}

void kerf_tape_go_back(kerf_tape *t, const kerf_block *block) {
  kerf_builder *b = t->b;
  for (int at = block->ops.count - 1; at >= 0 && !b->status; at--) {
    const kerf_op *op = block->ops.at[at];
    if (!passes_gradient(t, op)) continue;
    kerf_builder_follow(b, op);
    b->phase = KERF_BACKWARD;
    int first = op->results[0]->id;
    kerf_backward k = {t,
                       b,
                       op,
                       KERF_NEW(b->graph->arena, kerf_value *, op->operand_count),
                       t->map[first],
                       t->sums[first]};
    for (int i = 0; i < op->operand_count; i++) k.x[i] = t->map[op->operands[i]->id];
    const kerf_op_def *def = kerf_op_def_of(op->code);
    if (def->gradient || def->element.gradients[0])
      (def->gradient ? def->gradient : kerf_formula_gradient)(&k);
    else
      kerf_refuse_gradient(&k, "");
  }
}

// A builder for a graph with an argument in place of each value that is not NULL.
static kerf_builder start_inner(const kerf_builder *b, kerf_value *const *values, int count,
                                kerf_value ***args) {
  kerf_builder inner = *b;
  inner.graph = kerf_graph_new(b->graph->arena);
  inner.graph->mesh = b->graph->mesh;
  inner.block = inner.graph->body;
  inner.status = NULL;
  *args = KERF_NEW(b->graph->arena, kerf_value *, count);
  for (int i = 0; i < count; i++)
    if (values[i]) (*args)[i] = kerf_block_add_arg(&inner, inner.block, &values[i]->type);
  return inner;
}

void kerf_go_back_through(const kerf_backward *k, kerf_expansion *expansion) {
  const kerf_op *op = k->op;
  kerf_value **args, **results = KERF_NEW(k->b->graph->arena, kerf_value *, op->result_count);
  kerf_builder inner = start_inner(k->b, k->x, op->operand_count, &args);
  if (!expansion(&inner, op, args, results)) kerf_refuse_gradient(k, " with such a region");
  k->b->status = kerf_status_first(k->b->status, inner.status);
  if (k->b->status) return;
  kerf_tape t = kerf_tape_for(k->b, inner.graph);
  for (int i = 0; i < op->operand_count; i++) {
    t.map[args[i]->id] = k->x[i];
    t.is_active[args[i]->id] = kerf_wants(k, i);
  }
  kerf_tape_activate(&t, inner.block);
  kerf_tape_replay(&t, inner.block);
  for (int i = 0; i < op->result_count; i++)
    if (k->tape->sums[op->results[i]->id])
      kerf_tape_add(&t, results[i], k->tape->sums[op->results[i]->id]);
  kerf_tape_go_back(&t, inner.block);
  for (int i = 0; i < op->operand_count; i++)
    if (t.sums[args[i]->id]) kerf_give(k, i, t.sums[args[i]->id]);
}

// Simplifying names the usual reductions, and takes weights out of the state of loops.
static kerf_status build_simplified(kerf_builder *b, const kerf_derivation *d, kerf_graph **out) {
  kerf_value **args;
  kerf_builder inner = start_inner(b, d->inputs, d->count, &args);
  kerf_values results = {0};
  KERF_TRY(d->build(d->context, &inner, args, &results));
  for (int i = 0; i < results.count; i++)
    kerf_block_add_result(&inner, inner.graph->body, results.at[i]);
  KERF_TRY(kerf_builder_take_status(&inner));
  return kerf_simplify(b->graph->arena, inner.graph, out);
}

static kerf_status check_first_result(const kerf_builder *b, const kerf_derivation *d,
                                      const kerf_value *first) {
  if (!kerf_dtype_is_float(first->type.dtype))
    return KERF_ERROR_AT(b->loc, KERF_INVALID,
                         "a gradient is of the first result, which must be floats");
  if (!d->cotangent || kerf_type_equal(&d->cotangent->type, &first->type)) return NULL;
  return KERF_ERROR(KERF_INVALID, "the cotangent is %s, and must have the first result's type, %s",
                    KERF_TYPE_TEXT(&d->cotangent->type), KERF_TYPE_TEXT(&first->type));
}

kerf_status kerf_differentiate(kerf_builder *b, kerf_derivation *d) {
  kerf_graph *graph = NULL;
  KERF_TRY(build_simplified(b, d, &graph));
  const kerf_block *body = graph->body;
  if (!body->results.count)
    return KERF_ERROR_AT(b->loc, KERF_INVALID, "a function without results has no gradient");
  const kerf_value *first = body->results.at[0];
  KERF_TRY(check_first_result(b, d, first));
  kerf_tape t = kerf_tape_for(b, graph);
  for (int i = 0, arg = 0; i < d->count; i++) {
    if (!d->inputs[i]) continue;
    t.map[body->args.at[arg]->id] = d->inputs[i];
    t.is_active[body->args.at[arg++]->id] = d->is_wanted[i];
  }
  kerf_tape_activate(&t, body);
  kerf_tape_replay(&t, body);
  KERF_TRY(kerf_builder_take_status(b));
  d->results = KERF_NEW(b->graph->arena, kerf_value *, body->results.count);
  for (int i = 0; i < body->results.count; i++) d->results[i] = t.map[body->results.at[i]->id];
  kerf_builder outside = *b;
  b->phase = KERF_BACKWARD;
  kerf_tape_add(&t, first, d->cotangent ? d->cotangent : kerf_build_splat(b, &first->type, 1));
  kerf_tape_go_back(&t, body);
  d->gradients = KERF_NEW(b->graph->arena, kerf_value *, d->count);
  for (int i = 0, arg = 0; i < d->count; i++)
    if (d->inputs[i]) d->gradients[i] = t.sums[body->args.at[arg++]->id];
  kerf_status status = kerf_builder_take_status(b);
  *b = outside;
  return status;
}
