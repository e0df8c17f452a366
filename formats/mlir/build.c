// Builds a function's graph: the walk, with what the dialects add to it.
#include "formats/mlir/quant/quant.h"
#include "formats/mlir/tf/walk.h"

static kerf_status build_call(const kerf_model *model, kerf_builder *b, const kerf_call *call,
                              kerf_arena *scratch) {
  const mlir_function *function = call->function->body;
  if (function->reaches_unsupported) return kerf_mlir_refuse(scratch, function);
  mlir_walk walk = {.model = model,
                    .variables = call->variables,
                    .enter_op = kerf_tf_enter_op,
                    .lower_op = kerf_quant_lower};
  for (int i = 0; function->stores && i < model->variables.count; i++)
    if (model->variables.at[i].is_mutable && walk.variables[i])
      KERF_PUSH(scratch, walk.changing, i);

  mlir_site s = {.b = b, .scratch = scratch, .walk = &walk, .op = function->op};
  s.in = kerf_tf_start(&s, call);
  kerf_values results = kerf_site_call_entry(&s, function);
  kerf_tf_settle(&s, results);
  for (int i = 0; i < results.count; i++) call->results[i] = results.at[i];
  return kerf_builder_take_status(b);
}

kerf_status kerf_mlir_build(const kerf_model *model, kerf_builder *builder, const kerf_call *call) {
  KERF_RETURN_GUARDED(scratch, build_call(model, builder, call, scratch));
}
