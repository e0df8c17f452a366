// From a file to a model: finds the symbols of the syntax tree, and describes them.
#include "formats/mlir/mlir.h"

#include <string.h>

#include "formats/mlir/devices.h"
#include "formats/mlir/legalize/rules.h"
#include "formats/mlir/tf/module.h"

typedef struct reader {
  kerf_model *model;
  kerf_arena *scratch;
  mlir_devices *devices;
  mlir_functions functions;
  mlir_tally unsupported;
  bool is_embedded;
} reader;

static kerf_status define_symbol(reader *r, kerf_map *symbols, const mlir_op *op, void *meaning,
                                 const char **name) {
  *name = kerf_mlir_field_text(&op->attrs, "sym_name");
  if (!*name) return KERF_ERROR_AT(op->loc, KERF_INVALID, "'%s' needs a name", op->kind->spelling);
  if (kerf_map_get(symbols, *name, strlen(*name)))
    return KERF_ERROR_AT(op->loc, KERF_INVALID, "@%s is defined twice", *name);
  kerf_map_put(symbols, &r->model->arena, *name, strlen(*name), meaning);
  return NULL;
}

static kerf_status read_programs(reader *r, const mlir_region *region) {
  for (const mlir_block *block = region->at; block < region->at + region->count; block++) {
    for (int i = 0; i < block->ops.count; i++) {
      mlir_op *op = block->ops.at[i];
      for (int j = 0; j < op->regions.count; j++) KERF_TRY(read_programs(r, &op->regions.at[j]));
      if (!op_is(op, "tf._TPUCompileMlir")) continue;
      if (r->is_embedded)
        return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED, "a TPU program cannot compile another");
      KERF_TRY(kerf_tf_read_program(r->model, r->scratch, op));
    }
  }
  return NULL;
}

static kerf_status read_function(reader *r, mlir_module *module, mlir_op *op) {
  mlir_function *function = KERF_NEW(&r->model->arena, mlir_function, 1);
  KERF_TRY(define_symbol(r, &module->functions, op, function, &function->name));
  const mlir_attr *type = kerf_mlir_field_of_kind(&op->attrs, "function_type", MLIR_ATTR_TYPE);
  if (!type) type = kerf_mlir_field_of_kind(&op->attrs, "type", MLIR_ATTR_TYPE);
  if (!type || type->type->kind != MLIR_TYPE_FUNCTION)
    return KERF_ERROR_AT(op->loc, KERF_INVALID, "@%s needs a function type", function->name);
  function->op = op;
  function->type = type->type;
  function->module = module;
  if (!op->regions.count) return NULL;
  const mlir_block *entry = &op->regions.at[0].at[0];
  if (!entry->ops.count && kerf_mlir_field(&op->attrs, "sym_visibility")) return NULL;
  function->body = &op->regions.at[0];
  if (entry->args.count != function->type->members.count)
    return KERF_ERROR_AT(op->loc, KERF_INVALID, "@%s has %d arguments, but its body takes %d",
                         function->name, function->type->members.count, entry->args.count);
  KERF_PUSH(r->scratch, r->functions, function);
  kerf_tf_flatten(r->model, r->scratch, op);
  return read_programs(r, function->body);
}

static kerf_status read_elided(const kerf_variable *self, const kerf_box *box, void *out) {
  (void)box, (void)out;
  return kerf_mlir_elided_error(self->loc);
}

static kerf_status identify_elided(const kerf_variable *self, uint64_t *out) {
  *out = 0;
  return kerf_mlir_elided_error(self->loc);
}

static kerf_status give_initial_value(reader *r, kerf_variable *variable, const mlir_attr *value) {
  if (value->kind == MLIR_ATTR_NUMBER) {
    void *element = KERF_NEW(&r->model->arena, kerf_scalar, 1);
    variable->type = (kerf_type){value->number.dtype};
    kerf_store(value->number.dtype, element, 0, value->number.value);
    kerf_variable_from_memory(variable, element, true);
  } else if (value->kind != MLIR_ATTR_ELEMENTS) {
    return KERF_ERROR_AT(value->loc, KERF_UNSUPPORTED, "kerf cannot read this initial value");
  } else if (value->elements.data) {
    variable->type = value->elements.type->tensor;
    kerf_variable_from_memory(variable, value->elements.data, value->elements.splat);
  } else {
    variable->type = value->elements.type->tensor;
    variable->read = read_elided;
    variable->identify = identify_elided;
  }
  return NULL;
}

static kerf_status read_global(reader *r, mlir_module *module, const mlir_op *op) {
  static const kerf_scalar zero;
  const mlir_attr *stated = kerf_mlir_field_of_kind(&op->attrs, "type", MLIR_ATTR_TYPE);
  const mlir_attr *value = kerf_mlir_field(&op->attrs, "initial_value");
  if (!value) value = kerf_mlir_field(&op->attrs, "value");
  const mlir_type *type = stated ? stated->type : &(mlir_type){MLIR_TYPE_UNSTATED};
  if (value && value->kind == MLIR_ATTR_ELEMENTS) type = value->elements.type;
  // Whatever uses it has the same type, and is refused.
  if (type->unsupported || type->handle) return NULL;
  if (type->is_complex)
    return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED,
                         "a variable cannot be complex; make it an argument");
  if (r->is_embedded)
    return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED, "a TPU program cannot have variables");

  kerf_variable variable = {.loc = op->loc};
  // A printed graph has no stores left: it only reads the value that a variable starts with.
  variable.is_mutable =
      kerf_mlir_field(&op->attrs, "is_mutable") && strcmp(op->kind->spelling, "kerf.global") != 0;
  int *index = kerf_arena_copy(&r->model->arena, &r->model->variables.count, sizeof *index);
  KERF_TRY(define_symbol(r, &module->variables, op, index, &variable.name));
  variable.name = kerf_tf_variable_name(op, variable.name);
  if (value) {
    KERF_TRY(give_initial_value(r, &variable, value));
  } else if (type->kind == MLIR_TYPE_TENSOR && kerf_shape_is_static(&type->tensor.shape)) {
    variable.type = type->tensor;
    if (variable.is_mutable) kerf_variable_from_memory(&variable, &zero, true);
  } else {
    return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED, "@%s needs a value or a static tensor type",
                         variable.name);
  }
  if (stated && (stated->type->tensor.dtype != variable.type.dtype ||
                 !kerf_shape_admits(&stated->type->tensor.shape, &variable.type.shape)))
    return KERF_ERROR_AT(op->loc, KERF_INVALID, "@%s is %s, but its value is %s", variable.name,
                         KERF_TYPE_TEXT(&stated->type->tensor), KERF_TYPE_TEXT(&variable.type));
  if (kerf_mlir_field(&op->attrs, "initializer"))
    KERF_PUSH(&r->model->arena, module->unsupported,
              (kerf_unsupported){"a variable with an initializer function", op->loc, 1});
  KERF_PUSH(&r->model->arena, r->model->variables, variable);
  return NULL;
}

static kerf_status read_mesh(reader *r, mlir_module *module, const mlir_op *op) {
  const mlir_attr *mesh = kerf_mlir_field_of_kind(&op->attrs, "mesh", MLIR_ATTR_MESH);
  if (!mesh) return KERF_ERROR_AT(op->loc, KERF_INVALID, "'sdy.mesh' needs a mesh");
  const char *name;
  return define_symbol(r, &module->meshes, op, (void *)mesh->mesh, &name);
}

static kerf_status read_module(reader *r, const mlir_block *block);

static kerf_status read_top_level_op(reader *r, mlir_module *module, mlir_op *op) {
  const char *name = op->kind->name;
  if (!strcmp(name, "util.global")) return read_global(r, module, op);
  if (!strcmp(name, "func.func")) return read_function(r, module, op);
  if (!strcmp(name, "sdy.mesh")) return read_mesh(r, module, op);
  if (!strcmp(name, "builtin.module")) {
    if (!r->is_embedded) kerf_tf_read_devices(r->model, &op->attrs);
    return op->regions.count ? read_module(r, &op->regions.at[0].at[0]) : NULL;
  }
  if (!r->is_embedded && kerf_tf_read_top_level(r->model, module, op)) return NULL;
  if (op->kind->rule)
    return KERF_ERROR_AT(op->loc, KERF_INVALID, "'%s' must be inside a function",
                         op->kind->spelling);
  KERF_PUSH(&r->model->arena, module->unsupported,
            (kerf_unsupported){op->kind->spelling, op->loc, 1});
  return NULL;
}

static kerf_status read_module(reader *r, const mlir_block *block) {
  mlir_module *module = KERF_NEW(&r->model->arena, mlir_module, 1);
  module->devices = r->devices;
  module->is_embedded = r->is_embedded;
  for (int i = 0; i < block->ops.count; i++)
    KERF_TRY(read_top_level_op(r, module, block->ops.at[i]));
  kerf_mlir_tally(r->scratch, &r->unsupported, &module->unsupported);
  return NULL;
}

static kerf_status read_and_survey(reader *r, const kerf_text_file *file) {
  mlir_parts parts;
  KERF_TRY(kerf_mlir_parse(&r->model->arena, r->scratch, file, &parts));
  r->devices = KERF_NEW(&r->model->arena, mlir_devices, 1);
  if (!r->is_embedded) KERF_TRY(kerf_mlir_find_devices(r->model, r->scratch, &parts, r->devices));
  for (int i = 0; i < parts.count; i++) KERF_TRY(read_module(r, &parts.at[i]));
  if (!r->functions.count)
    return KERF_ERROR_IN(file->path, KERF_INVALID, "the file defines no function");
  for (int i = 0; i < r->functions.count; i++)
    KERF_TRY(kerf_mlir_survey(&r->model->arena, r->functions.at[i]));
  return NULL;
}

kerf_status kerf_mlir_read_embedded(kerf_model *model, kerf_arena *scratch,
                                    const kerf_text_file *file, mlir_function **main) {
  reader r = {.model = model, .scratch = scratch, .is_embedded = true};
  KERF_TRY(read_and_survey(&r, file));
  for (int i = 0; i < r.functions.count; i++)
    if (!strcmp((*main = r.functions.at[i])->name, "main")) return NULL;
  return KERF_ERROR_IN(file->path, KERF_INVALID, "the module has no @main");
}

// An embedded module is no part of the model's own functions, but what it lacks is listed too.
static void tally_embedded(reader *r, const mlir_function *function, kerf_map *seen) {
  for (int i = 0; i < function->callees.count; i++)
    if (function->callees.at[i]->module != function->module)
      kerf_mlir_tally_reached(r->scratch, &r->unsupported, seen, function->callees.at[i]);
}

static void add_draw_count(const reader *r, const kerf_text_file *file) {
  static const uint64_t zero = 0;
  kerf_variable count = {MLIR_DRAW_COUNT, {KERF_U64}, .is_mutable = true, .loc = {file}};
  kerf_variable_from_memory(&count, &zero, true);
  bool draws = false;
  for (int i = 0; i < r->functions.count; i++) draws |= r->functions.at[i]->draws;
  if (draws) KERF_PUSH(&r->model->arena, r->model->variables, count);
}

static kerf_status read_file(kerf_model *model, const kerf_text_file *file, kerf_arena *scratch) {
  reader r = {.model = model, .scratch = scratch};
  kerf_map embedded = {0};
  model->importer = KERF_NEW(&model->arena, tf_model, 1);
  KERF_TRY(read_and_survey(&r, file));
  add_draw_count(&r, file);
  KERF_TRY(kerf_tf_link(model, scratch, &r.functions));
  for (int i = 0; i < r.functions.count; i++) {
    kerf_function described;
    KERF_TRY(kerf_mlir_describe(model, r.functions.at[i], &described));
    kerf_tf_add_function(model, r.functions.at[i], described);
    tally_embedded(&r, r.functions.at[i], &embedded);
    kerf_mlir_tally(scratch, &r.unsupported, &r.functions.at[i]->unsupported);
  }
  for (int i = 0; i < r.unsupported.entries.count; i++)
    KERF_PUSH(&model->arena, model->unsupported, *r.unsupported.entries.at[i]);
  model->build = kerf_mlir_build;
  return NULL;
}

kerf_status kerf_read_mlir(kerf_model *model, const kerf_text_file *file) {
  KERF_RETURN_GUARDED(scratch, read_file(model, file, scratch));
}
