// A runner's function with gradients among its results.
#include "graph/gradient/gradient.h"

#include <string.h>

#include "partitioner/config/glob.h"
#include "runtime/runner/runner.h"
#include "runtime/session/describe.h"

// The inputs of a call are its function's arguments, and then the model's variables.
typedef struct kerf_gradients {
  const kerf_model *model;
  const kerf_function *function;  // The model's own.
  int count;
  bool *is_wanted;
} kerf_gradients;

// The result for one input, if that is wanted.
static kerf_port result_for(kerf_arena *arena, const kerf_gradients *self, const char *pattern,
                            int input) {
  const kerf_function *function = self->function;
  kerf_port port;
  const char *name;
  if (input < function->arg_count) {
    port = function->args[input];
    name = kerf_arena_printf(arena, "arg%d", input);
  } else {
    const kerf_variable *variable = &self->model->variables.at[input - function->arg_count];
    port = (kerf_port){name = variable->name, variable->type, variable->loc};
  }
  bool matches = (name && kerf_glob_matches(arena, pattern, name)) ||
                 (port.name && kerf_glob_matches(arena, pattern, port.name));
  if (!matches || !name || port.resource || !kerf_dtype_is_float(port.type.dtype))
    return (kerf_port){0};
  return (kerf_port){kerf_arena_printf(arena, "grad.%s", name), port.type, port.loc};
}

kerf_status kerf_add_gradients(kerf_runner *runner, const char *pattern) {
  kerf_arena *arena = &runner->arena;
  const kerf_function *own = runner->function;
  KERF_TRY(kerf_glob_verify(pattern, (kerf_loc){0}));
  if (own->result_count == 0 || !kerf_dtype_is_float(own->results[0].type.dtype))
    return KERF_ERROR_AT(own->loc, KERF_INVALID,
                         "a gradient is of the first result, which must be floats");
  kerf_gradients *self = KERF_NEW(arena, kerf_gradients, 1);
  *self = (kerf_gradients){runner->model, own, own->arg_count + runner->model->variables.count};
  self->is_wanted = KERF_NEW(arena, bool, self->count);
  KERF_ARRAY(kerf_port) args = {0}, results = {0};
  for (int i = 0; i < own->arg_count; i++) KERF_PUSH(arena, args, own->args[i]);
  KERF_PUSH(arena, args,
            (kerf_port){"cotangent", own->results[0].type, own->loc, .optional = true,
                        .is_ignored = true});
  for (int i = 0; i < own->result_count; i++) KERF_PUSH(arena, results, own->results[i]);
  for (int i = 0; i < self->count; i++) {
    kerf_port result = result_for(arena, self, pattern, i);
    if ((self->is_wanted[i] = result.name != NULL)) KERF_PUSH(arena, results, result);
  }
  if (results.count == own->result_count)
    return KERF_ERROR(
        KERF_INVALID,
        "--gradient '%s' matches no float argument or variable; 'kerf inspect' lists them",
        pattern);
  kerf_function *function = KERF_NEW(arena, kerf_function, 1);
  *function = (kerf_function){own->name,  own->loc,      own->is_public, false,
                              args.count, results.count, args.at,        results.at};
  runner->function = function;
  runner->function_info = kerf_describe_function(arena, &runner->model->mesh, function);
  runner->gradients = self;
  return NULL;
}

// The results go on with the last value of each mutable variable.
static kerf_status build_own(void *context, kerf_builder *b, kerf_value **inputs,
                             kerf_values *results) {
  const kerf_gradients *self = context;
  kerf_arena *arena = b->graph->arena;
  kerf_call call = {self->function, inputs, inputs + self->function->arg_count,
                    KERF_NEW(arena, kerf_value *, self->function->result_count)};
  KERF_TRY(self->model->build(self->model, b, &call));
  for (int i = 0; i < self->function->result_count; i++)
    KERF_PUSH(arena, *results, call.results[i]);
  for (int i = 0; i < self->model->variables.count; i++)
    if (self->model->variables.at[i].is_mutable) KERF_PUSH(arena, *results, call.variables[i]);
  return NULL;
}

kerf_status kerf_build_with_gradients(const kerf_gradients *self, kerf_builder *b,
                                      const kerf_call *call) {
  int args = self->function->arg_count, own_results = self->function->result_count;
  kerf_value **inputs = KERF_NEW(b->graph->arena, kerf_value *, self->count);
  for (int i = 0; i < self->count; i++)
    inputs[i] = i < args ? call->args[i] : call->variables[i - args];
  kerf_derivation d = {build_own, (void *)self,    self->count,
                       inputs,    self->is_wanted, call->args[args]};
  b->loc = self->function->loc;
  KERF_TRY(kerf_differentiate(b, &d));
  memcpy(call->results, d.results, own_results * sizeof(kerf_value *));
  for (int i = 0, next = own_results; i < self->model->variables.count; i++)
    if (self->model->variables.at[i].is_mutable) call->variables[i] = d.results[next++];
  for (int i = 0, next = own_results; i < self->count; i++) {
    if (!self->is_wanted[i]) continue;
    if (!inputs[i])
      return KERF_ERROR(KERF_INVALID, "%s needs a value for that argument",
                        call->function->results[next].name);
    call->results[next++] =
        d.gradients[i] ? d.gradients[i] : kerf_build_splat(b, &inputs[i]->type, 0);
  }
  return kerf_builder_take_status(b);
}
