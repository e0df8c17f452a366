#include "graph/model.h"

#include <string.h>

#include "base/memory.h"

kerf_model *kerf_model_new(void) { return kerf_alloc_zeroed(sizeof(kerf_model)); }

void kerf_model_free(kerf_model *model) {
  if (!model) return;
  if (model->close) model->close(model);
  kerf_model_free(model->inner);
  kerf_arena_release(&model->arena);
  kerf_free(model);
}

const kerf_function *kerf_main_function(const kerf_model *model) {
  const kerf_function *found = NULL;
  for (int i = 0; i < model->functions.count; i++) {
    const kerf_function *f = &model->functions.at[i];
    if (strcmp(f->name, "main") == 0 || (f->is_public && !found)) found = f;
  }
  return found;
}

static kerf_status add_args(kerf_builder *b, const kerf_function *function,
                            const kerf_type *types) {
  for (int i = 0; i < function->arg_count; i++) {
    const kerf_port *port = &function->args[i];
    bool dtype_fits =
        types[i].dtype == port->type.dtype ||
        (port->any_index_type && (types[i].dtype == KERF_I32 || types[i].dtype == KERF_I64));
    if (!dtype_fits || !kerf_shape_admits(&port->type.shape, &types[i].shape))
      return KERF_ERROR_AT(port->loc, KERF_INVALID, "argument %d of @%s is %s, but was given %s", i,
                           function->name, KERF_TYPE_TEXT(&port->type), KERF_TYPE_TEXT(&types[i]));
    b->loc = port->loc;
    kerf_value *arg = kerf_block_add_arg(b, b->block, &types[i]);
    KERF_TRY(kerf_builder_take_status(b));
    arg->name = port->name;
    arg->sharding = port->sharding;
  }
  return NULL;
}

static kerf_value **add_variables(kerf_builder *b, const kerf_model *model) {
  kerf_value **values = KERF_NEW(b->graph->arena, kerf_value *, model->variables.count);
  for (int i = 0; i < model->variables.count; i++) {
    const kerf_variable *variable = &model->variables.at[i];
    b->loc = variable->loc;
    values[i] = kerf_build_variable(b, variable);
    if (variable->is_mutable) values[i] = kerf_build_unary(b, KERF_OP_BARRIER, values[i]);
  }
  return values;
}

static void add_results(kerf_builder *b, const kerf_call *call) {
  for (int i = 0; i < call->function->result_count; i++) {
    const kerf_port *port = &call->function->results[i];
    kerf_value *result = call->results[i];
    if (port->sharding) {
      b->loc = port->loc;
      result = kerf_build_unary(b, KERF_OP_SHARD, result);
      result->sharding = port->sharding;
    }
    kerf_block_add_result(b, b->graph->body, result);
  }
}

static kerf_status build_graph(const kerf_model *model, const kerf_function *function,
                               const kerf_type *types, kerf_arena *arena, kerf_graph **out) {
  kerf_graph *graph = kerf_graph_new(arena);
  graph->mesh = model->mesh;
  kerf_builder b = kerf_builder_for(graph);
  KERF_TRY(add_args(&b, function, types));
  kerf_call call = {.function = function,
                    .args = graph->body->args.at,
                    .variables = add_variables(&b, model),
                    .results = KERF_NEW(arena, kerf_value *, function->result_count)};
  KERF_TRY(kerf_builder_take_status(&b));
  b.loc = function->loc;
  KERF_TRY(model->build(model, &b, &call));
  add_results(&b, &call);
  KERF_TRY(kerf_builder_take_status(&b));
  *out = graph;
  return NULL;
}

kerf_status kerf_model_graph(const kerf_model *model, const kerf_function *function,
                             const kerf_type *types, kerf_arena *arena, kerf_graph **out) {
  *out = NULL;
  KERF_RETURN_GUARDED(scratch, build_graph(model, function, types, arena, out));
}
