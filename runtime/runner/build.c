// Builds the graph of a runner's function, around what the model's importer appends.
#include "graph/passes/analysis.h"
#include "runtime/bindings/state.h"

// A port's sharding refers to the mesh of its placement, so one op carries both.
static kerf_value *constrain(kerf_builder *b, const kerf_port *port, kerf_value *value) {
  if (!port->sharding && !port->placement) return value;
  b->loc = port->loc;
  b->placement = port->placement;
  value = kerf_build(b, KERF_OP_SHARD, NULL, &value, 1);
  value->sharding = port->sharding;
  b->placement = NULL;
  return value;
}

static kerf_value *build_input(kerf_builder *b, const kerf_slot *slot, kerf_input_type *input) {
  b->loc = slot->port->loc;
  kerf_value *value = kerf_block_add_arg(b, b->graph->body, &input->type);
  b->graph->body->known[value->index] = &input->value;
  value->name = slot->name;
  if (slot->port->placement) return constrain(b, slot->port, value);
  value->sharding = slot->port->sharding;
  return value;
}

static bool is_settled(const kerf_slot *slot) {
  return kerf_shape_is_static(&slot->weight.type.shape);
}

static kerf_value *build_weight(kerf_builder *b, const kerf_slot *slot) {
  const kerf_port *port = slot->port ? slot->port : slot->handle;
  b->loc = port ? port->loc : slot->declared->loc;
  // Other functions' variables may have no shape yet. This stands in, and any use of it is refused.
  if (!is_settled(slot)) return kerf_build_splat(b, &(kerf_type){slot->weight.type.dtype}, 0);
  b->placement = slot->weight.placement;
  kerf_value *value = kerf_build_variable(b, &slot->weight);
  if (port) value->sharding = port->sharding;
  b->placement = NULL;
  return value;
}

// NULL for an argument that was left out, or that stands for a variable.
static kerf_value *build_slot(kerf_builder *b, const kerf_runner *runner, int index) {
  const kerf_slot *slot = &runner->slots[index];
  if (!slot->port || slot->filling == KERF_BY_WEIGHT || kerf_slot_is_bound(slot))
    return build_weight(b, slot);
  kerf_input_type *input = &runner->signature[index];
  return input->given ? build_input(b, slot, input) : NULL;
}

// A variable that this function never uses needs no value, and is not read even by the reference.
static void drop_unused_variables(kerf_graph *graph, const int *uses) {
  kerf_block *body = graph->body;
  int kept = 0;
  for (int i = 0; i < body->ops.count; i++) {
    kerf_op *op = body->ops.at[i];
    if (op->code == KERF_OP_VARIABLE && !uses[op->results[0]->id]) continue;
    op->position = kept;
    body->ops.at[kept++] = op;
  }
  graph->op_count -= body->ops.count - kept;
  body->ops.count = kept;
}

// `first` and `last` hold each slot's value before and after the function.
static kerf_status finish_variables(kerf_builder *b, const kerf_runner *runner,
                                    kerf_value *const *first, kerf_value *const *last) {
  kerf_graph *graph = b->graph;
  for (int i = 0; i < runner->slot_count; i++) {
    const kerf_slot *slot = &runner->slots[i];
    if (last[i] == first[i]) continue;
    if (is_settled(slot) && !kerf_type_equal(&last[i]->type, &slot->weight.type))
      return KERF_ERROR_AT(slot->port ? slot->port->loc : slot->declared->loc, KERF_INVALID,
                           "'%s' is %s, but %s is stored in it", slot->name,
                           KERF_TYPE_TEXT(&slot->weight.type), KERF_TYPE_TEXT(&last[i]->type));
    kerf_block_add_result(b, graph->body, first[i]);
    kerf_block_add_result(b, graph->body, last[i]);
    graph->state_count++;
  }
  const int *uses = kerf_count_uses(graph->arena, graph);
  for (int i = runner->function->arg_count; i < runner->slot_count; i++)
    if (uses[first[i]->id] && !is_settled(&runner->slots[i]))
      return kerf_slot_is_missing(runner, &runner->slots[i]);
  drop_unused_variables(graph, uses);
  return NULL;
}

static kerf_builder start_graph(const kerf_runner *runner, kerf_arena *arena, kerf_graph **out) {
  *out = kerf_graph_new(arena);
  (*out)->mesh = runner->model->mesh;
  return kerf_builder_for(*out);
}

kerf_status kerf_runner_build(const kerf_runner *runner, kerf_arena *arena, kerf_graph **out) {
  const kerf_function *function = runner->function;
  for (const kerf_slot *slot = runner->slots; slot < runner->slots + runner->slot_count; slot++)
    if ((slot->handle || kerf_slot_is_bound(slot)) && !is_settled(slot))
      return kerf_slot_is_missing(runner, slot);
  kerf_builder b = start_graph(runner, arena, out);
  b.block->known = KERF_NEW(arena, kerf_known_value *, function->arg_count);
  kerf_value **first = KERF_NEW(arena, kerf_value *, runner->slot_count);
  for (int i = 0; i < runner->slot_count; i++) first[i] = build_slot(&b, runner, i);
  KERF_TRY(kerf_builder_take_status(&b));

  kerf_value **last =
      kerf_arena_copy(arena, first, (size_t)runner->slot_count * sizeof(kerf_value *));
  kerf_call call = {.function = function,
                    .args = first,
                    .variables = last + function->arg_count,
                    .results = KERF_NEW(arena, kerf_value *, function->result_count)};
  KERF_TRY(runner->gradients ? kerf_build_with_gradients(runner->gradients, &b, &call)
                             : runner->model->build(runner->model, &b, &call));
  b.scope = NULL;
  b.block->known = NULL;
  for (int i = 0; i < function->result_count; i++) {
    kerf_value *result = constrain(&b, &function->results[i], call.results[i]);
    const kerf_slot *state = runner->outlets[i].state;
    if (state)
      last[state - runner->slots] = result;
    else
      kerf_block_add_result(&b, b.graph->body, result);
  }
  KERF_TRY(kerf_builder_take_status(&b));
  return finish_variables(&b, runner, first, last);
}

kerf_status kerf_runner_build_reader(const kerf_runner *runner, kerf_arena *arena,
                                     kerf_graph **out) {
  kerf_builder b = start_graph(runner, arena, out);
  for (const kerf_slot *slot = runner->slots; slot < runner->slots + runner->slot_count; slot++)
    if (runner->read_alone ? slot == runner->read_alone : kerf_slot_has_state(slot))
      kerf_block_add_result(&b, b.block, build_weight(&b, slot));
  return kerf_builder_take_status(&b);
}
