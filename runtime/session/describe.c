#include "runtime/session/describe.h"

const kerf_mesh_info *kerf_describe_mesh(kerf_arena *arena, const kerf_mesh *mesh) {
  const kerf_mesh *kept = kerf_arena_copy(arena, mesh, sizeof *mesh);
  return KERF_NEW_INFO(arena, kerf_mesh_info, kept->axis_count, kept->names, kept->sizes);
}

static const char *axis_name(kerf_arena *arena, const kerf_mesh *mesh, kerf_axis axis) {
  const char *name = mesh->names[axis.index];
  if (axis.size == mesh->sizes[axis.index]) return name;
  return kerf_arena_printf(arena, "%s:(%d)%d", name, axis.pre_size, axis.size);
}

const char *const *const *kerf_describe_sharding(kerf_arena *arena, const kerf_mesh *mesh,
                                                 const kerf_sharding *sharding) {
  if (!sharding) return NULL;
  const char *const **dims = KERF_NEW(arena, const char *const *, sharding->rank);
  for (int d = 0; d < sharding->rank; d++) {
    const kerf_dim_sharding *dim = &sharding->dims[d];
    const char **names = KERF_NEW(arena, const char *, dim->axis_count + 1);
    for (int i = 0; i < dim->axis_count; i++) names[i] = axis_name(arena, mesh, dim->axes[i]);
    dims[d] = names;
  }
  return dims;
}

kerf_op_info *kerf_describe_ops(kerf_arena *arena, const char *name, kerf_loc first,
                                int64_t count) {
  const char *location = first.file ? first.file->path : "";
  if (first.line)
    location = kerf_arena_printf(arena, "%s:%d:%d", location, first.line, first.column);
  return KERF_NEW_INFO(arena, kerf_op_info, .name = name, .location = location, .count = count);
}

static const kerf_tensor_info *const *describe_ports(kerf_arena *arena, const kerf_mesh *mesh,
                                                     const kerf_port *ports, int count) {
  const kerf_tensor_info **infos = KERF_NEW(arena, const kerf_tensor_info *, count);
  for (int i = 0; i < count; i++)
    infos[i] = KERF_NEW_INFO(arena, kerf_tensor_info, .name = ports[i].name, .type = ports[i].type,
                             .shard = kerf_describe_sharding(arena, mesh, ports[i].sharding),
                             .is_optional = ports[i].optional);
  return infos;
}

const kerf_function_info *kerf_describe_function(kerf_arena *arena, const kerf_mesh *mesh,
                                                 const kerf_function *function) {
  kerf_function_info *info = KERF_NEW(arena, kerf_function_info, 1);
  *info = (kerf_function_info){
      .name = function->name,
      .is_public = function->is_public,
      .is_test = function->is_test,
      .argument_count = function->arg_count,
      .result_count = function->result_count,
      .arguments = describe_ports(arena, mesh, function->args, function->arg_count),
      .results = describe_ports(arena, mesh, function->results, function->result_count)};
  return info;
}

const kerf_module_info *kerf_describe_model(kerf_arena *arena, const kerf_model *model) {
  const kerf_function_info **functions =
      KERF_NEW(arena, const kerf_function_info *, model->functions.count);
  for (int i = 0; i < model->functions.count; i++)
    functions[i] = kerf_describe_function(arena, &model->mesh, &model->functions.at[i]);

  const kerf_tensor_info **variables =
      KERF_NEW(arena, const kerf_tensor_info *, model->variables.count);
  for (int i = 0; i < model->variables.count; i++) {
    const kerf_variable *variable = &model->variables.at[i];
    variables[i] = KERF_NEW_INFO(arena, kerf_tensor_info, .name = variable->name,
                                 .type = variable->type, .is_mutable = variable->is_mutable);
  }

  const kerf_op_info **unsupported =
      KERF_NEW(arena, const kerf_op_info *, model->unsupported.count);
  for (int i = 0; i < model->unsupported.count; i++) {
    const kerf_unsupported *op = &model->unsupported.at[i];
    unsupported[i] = kerf_describe_ops(arena, op->name, op->first, op->count);
  }

  return KERF_NEW_INFO(arena, kerf_module_info, .mesh = kerf_describe_mesh(arena, &model->mesh),
                       .function_count = model->functions.count, .functions = functions,
                       .variable_count = model->variables.count, .variables = variables,
                       .unsupported_count = model->unsupported.count, .unsupported = unsupported);
}
