// The top level of a saved model: the names of its globals, and its session initializers. These
// run once before anything else, so what they store is worked out here, as the first values.
#include "formats/mlir/legalize/rules.h"
#include "formats/mlir/tf/module.h"
#include "graph/evaluate.h"

typedef struct tf_initializer {
  const mlir_module *module;
  const mlir_attr *symbol;
  const mlir_function *function;
} tf_initializer;

static void add_initializer(kerf_model *model, mlir_module *module, const mlir_attr *symbol) {
  tf_initializer initializer = {module, symbol};
  KERF_PUSH(&model->arena, ((tf_model *)model->importer)->initializers,
            kerf_arena_copy(&model->arena, &initializer, sizeof initializer));
}

bool kerf_tf_read_top_level(kerf_model *model, mlir_module *module, const mlir_op *op) {
  if (!op_is(op, "tf_saved_model.session_initializer")) return op_is(op, "tf_saved_model.asset");
  ((tf_model *)model->importer)->is_used = true;
  const mlir_attr *one = kerf_mlir_field(&op->attrs, "initializer");  // Until 2021.
  const mlir_attr *all = kerf_mlir_field_of_kind(&op->attrs, "initializers", MLIR_ATTR_LIST);
  if (one) add_initializer(model, module, one);
  for (int i = 0; all && i < all->list.count; i++) add_initializer(model, module, all->list.at[i]);
  return true;
}

const char *kerf_tf_variable_name(const mlir_op *global, const char *symbol) {
  static const char prefix[] = "__sm_node";  // Then a number and "__".
  const mlir_attr *names =
      kerf_mlir_field_of_kind(&global->attrs, "tf_saved_model.exported_names", MLIR_ATTR_LIST);
  if (names && names->list.count && names->list.at[0]->kind == MLIR_ATTR_TEXT)
    return names->list.at[0]->text;
  if (strncmp(symbol, prefix, strlen(prefix)) != 0) return symbol;
  const char *rest = strstr(symbol + strlen(prefix), "__");
  return rest && rest[2] ? rest + 2 : symbol;
}

kerf_status kerf_tf_find_initializers(kerf_model *model) {
  const tf_model *tf = model->importer;
  for (int i = 0; i < tf->initializers.count; i++) {
    tf_initializer *it = tf->initializers.at[i];
    const char *name = it->symbol->kind == MLIR_ATTR_TEXT ? it->symbol->text : "";
    it->function = kerf_map_get(&it->module->functions, name, strlen(name));
    if (!it->function || !it->function->body || it->function->type->results.count)
      return KERF_ERROR_AT(it->symbol->loc, KERF_INVALID,
                           "an initializer must be a function without results, and @%s is not",
                           name);
    it->function->tf->is_initializer = true;
  }
  return NULL;
}

// One that restores a checkpoint is left out: the caller gives those values.
static bool is_skipped(const mlir_function *function) {
  const char *type = kerf_mlir_field_text(&function->op->attrs, "tf_saved_model.initializer_type");
  return !function->stores ||
         (type && !strcmp(type, "restore_op") && function->reaches_unsupported);
}

// As a constant, so that what is made of it can be folded; NULL if it has no value.
static kerf_status first_value(kerf_builder *b, const kerf_variable *variable, kerf_value **out) {
  if (!variable->read) return NULL;
  kerf_attrs attrs = {.type = variable->type};
  void *data = kerf_arena_alloc(b->graph->arena, kerf_type_bytes(&variable->type), 1);
  attrs.constant.data = data;
  *out = kerf_build(b, KERF_OP_CONSTANT, &attrs, NULL, 0);
  return variable->read(variable, &(kerf_box){.shape = variable->type.shape}, data);
}

static kerf_status keep_value(kerf_model *model, kerf_variable *variable, const kerf_value *value) {
  const kerf_op *op = value->op;
  kerf_tensor tensor;
  variable->type = value->type;
  if (op && op->code == KERF_OP_CONSTANT && op->attrs->constant.splat) {
    size_t size = kerf_dtype_size(value->type.dtype);
    kerf_variable_from_memory(variable,
                              kerf_arena_copy(&model->arena, op->attrs->constant.data, size), true);
    return NULL;
  }
  KERF_TRY(kerf_fold(&model->arena, value, KERF_MAX_ELEMENTS, KERF_FOLD_BARRIERS, &tensor));
  if (!tensor.data)
    return KERF_ERROR_AT(op ? op->loc : variable->loc, KERF_UNSUPPORTED,
                         "the first value of '%s' must follow from constants, without control flow",
                         variable->name);
  kerf_variable_from_memory(variable, tensor.data, false);
  return NULL;
}

static kerf_status run_initializer(kerf_model *model, kerf_arena *scratch,
                                   const mlir_function *function) {
  size_t count = (size_t)model->variables.count;
  kerf_builder b = kerf_builder_for(kerf_graph_new(scratch));
  kerf_value **first = KERF_NEW(scratch, kerf_value *, count);
  for (size_t i = 0; i < count; i++) KERF_TRY(first_value(&b, &model->variables.at[i], &first[i]));
  kerf_function described = {function->name, function->op->loc, .body = function};
  kerf_call call = {&described,
                    .variables = kerf_arena_copy(scratch, first, count * sizeof(kerf_value *))};
  KERF_TRY(kerf_mlir_build(model, &b, &call));
  for (size_t i = 0; i < count; i++)
    if (call.variables[i] != first[i])
      KERF_TRY(keep_value(model, &model->variables.at[i], call.variables[i]));
  return NULL;
}

kerf_status kerf_tf_initialize(kerf_model *model, kerf_arena *scratch) {
  const tf_model *tf = model->importer;
  for (int i = 0; i < tf->initializers.count; i++) {
    const mlir_function *function = tf->initializers.at[i]->function;
    if (!is_skipped(function))
      KERF_TRY_IN(run_initializer(model, scratch, function), "running the initializer @%s",
                  function->name);
  }
  return NULL;
}
