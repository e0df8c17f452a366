// Resource variables and iterators. A read gives the variable's value at this point of the walk,
// and a store replaces it, so the graph stays in SSA form.
#include "formats/mlir/tf/walk.h"

// Returns whether `handle` is a variable or the parts of one.
static bool resolve(mlir_site *s, kerf_value *handle, int *variable, const tf_object **whole) {
  *variable = kerf_tf_resolve(s, handle, whole);
  if (s->walk->first_local_id) kerf_site_fail(s, KERF_UNSUPPORTED, "is in a region over scalars");
  return SITE_REQUIRE(s, !*whole || (*whole)->parts.count, "needs a resource");
}

static kerf_value *read_variable(mlir_site *s, kerf_value *handle) {
  const tf_object *whole;
  int variable;
  if (!resolve(s, handle, &variable, &whole) ||
      !SITE_REQUIRE(s, !whole, "has a partitioned resource whose parts are partitioned") ||
      !SITE_REQUIRE(s, s->walk->variables[variable], "reads '%s', which has no value yet",
                    s->walk->model->variables.at[variable].name))
    return handle;
  return s->walk->variables[variable];
}

kerf_value *kerf_tf_read(mlir_site *s, kerf_value *handle) {
  const tf_object *whole;
  if (!resolve(s, handle, &(int){0}, &whole) || !whole) return read_variable(s, handle);
  kerf_value **parts = KERF_NEW(s->scratch, kerf_value *, whole->parts.count);
  for (int i = 0; i < whole->parts.count; i++) parts[i] = read_variable(s, whole->parts.at[i]);
  return kerf_tf_join_in_place(s, &whole->tiling, parts);
}

void kerf_tf_list_variables(mlir_site *s, kerf_value *handle, tf_integers *out) {
  const tf_object *whole;
  if (!kerf_site_can_fold(s, handle) || kerf_site_fold(s, handle, 1).at[0] < 0) return;
  int variable = kerf_tf_resolve(s, handle, &whole);
  if (variable != TF_NO_VARIABLE) KERF_PUSH(s->scratch, *out, variable);
  for (int i = 0; whole && i < whole->parts.count; i++) {
    variable = kerf_tf_resolve(s, whole->parts.at[i], &(const tf_object *){NULL});
    if (variable != TF_NO_VARIABLE) KERF_PUSH(s->scratch, *out, variable);
  }
}

static void write_variable(mlir_site *s, kerf_value *handle, kerf_value *value) {
  const tf_object *whole;
  int index;
  if (!resolve(s, handle, &index, &whole) ||
      !SITE_REQUIRE(s, !whole, "has a partitioned resource whose parts are partitioned"))
    return;
  const kerf_variable *variable = &s->walk->model->variables.at[index];
  const kerf_value *old = s->walk->variables[index];
  const kerf_type *type = old ? &old->type : &variable->type;
  if (!old && s->walk->depth)
    kerf_site_fail(s, KERF_UNSUPPORTED, "gives '%s' its first value in a loop or a branch",
                   variable->name);
  if (!SITE_REQUIRE(s, variable->is_mutable, "stores to '%s', which is not mutable",
                    variable->name) ||
      !SITE_REQUIRE(
          s, value->type.dtype == type->dtype && kerf_shape_admits(&type->shape, shape_of(value)),
          "stores %s to '%s', which is %s", KERF_TYPE_TEXT(&value->type), variable->name,
          KERF_TYPE_TEXT(type)))
    return;
  if (!old) KERF_PUSH(s->scratch, s->walk->changing, index);
  s->walk->variables[index] = value;
}

void kerf_tf_write(mlir_site *s, kerf_value *handle, kerf_value *value) {
  const tf_object *whole;
  if (!resolve(s, handle, &(int){0}, &whole) || !whole) write_variable(s, handle, value);
  for (int i = 0; whole && i < whole->parts.count && !site_failed(s); i++)
    write_variable(s, whole->parts.at[i], kerf_tf_tile_in_place(s, &whole->tiling, value, i));
}

static void lower_variable_handle(mlir_site *s) {
  if (s->frame->function->module->is_embedded)
    kerf_site_fail(s, KERF_UNSUPPORTED, "is inside a TPU program");
  site_emit(s, kerf_tf_handle(s, s->op->variable));
}

static void lower_read(mlir_site *s) { site_emit(s, kerf_tf_read(s, s->in.at[0])); }

static void lower_variable_shape(mlir_site *s) {
  const kerf_shape *shape = shape_of(kerf_tf_read(s, s->in.at[0]));
  kerf_tf_emit_integers(s, shape->dims, KERF_SHAPE(shape->rank));
}

// Reading a variable that has no value is an error before anything runs.
static void lower_is_initialized(mlir_site *s) { site_emit(s, kerf_site_scalar(s, KERF_BOOL, 1)); }

static void lower_gather(mlir_site *s) {
  kerf_value *table = kerf_tf_read(s, s->in.at[0]);
  site_emit(s, kerf_tf_gather(s, table, s->in.at[1], kerf_site_int_or(s, "batch_dims", 0)));
}

static void lower_assign(mlir_site *s) { kerf_tf_write(s, s->in.at[0], s->in.at[1]); }

// Returns the variable's next value.
static kerf_value *update(mlir_site *s, kerf_value *handle, kerf_opcode code, kerf_value *operand) {
  kerf_value *next = kerf_nn_binary(s->b, code, kerf_tf_read(s, handle), operand);
  kerf_tf_write(s, handle, next);
  return next;
}

static void lower_update(mlir_site *s) {
  update(s, s->in.at[0], (kerf_opcode)site_variant(s), s->in.at[1]);
}

static void lower_scatter(mlir_site *s) {
  kerf_value **in = s->in.at, *old = kerf_tf_read(s, in[0]);
  kerf_tf_write(s, in[0], kerf_tf_scatter_rows(s, (kerf_opcode)site_variant(s), old, in[1], in[2]));
}

// The operands are the variable, the rate and the gradient.
static void lower_gradient_descent(mlir_site *s) {
  kerf_value **in = s->in.at;
  update(s, in[0], KERF_OP_SUBTRACT, kerf_nn_binary(s->b, KERF_OP_MULTIPLY, in[2], in[1]));
}

// The operands are the variable, its velocity, the rate, the gradient and the momentum. The variant
// says whether the velocity includes the rate, as Keras has it.
static void lower_momentum(mlir_site *s) {
  kerf_value **in = s->in.at, *rate = kerf_build_unary(s->b, KERF_OP_NEGATE, in[2]);
  kerf_value *push = site_variant(s) ? kerf_nn_binary(s->b, KERF_OP_MULTIPLY, in[3], rate) : in[3];
  update(s, in[1], KERF_OP_MULTIPLY, in[4]);
  kerf_value *step = update(s, in[1], KERF_OP_ADD, push);
  if (kerf_site_int_or(s, "use_nesterov", 0))
    step = kerf_nn_binary(s->b, KERF_OP_ADD, kerf_nn_binary(s->b, KERF_OP_MULTIPLY, step, in[4]),
                          push);
  update(s, in[0], KERF_OP_ADD,
         site_variant(s) ? step : kerf_nn_binary(s->b, KERF_OP_MULTIPLY, step, rate));
}

static void lower_get_next(mlir_site *s) {
  const tf_walk *tf = s->walk->tf;
  if (tf->loop_depth > 0) {
    kerf_site_fail(s, KERF_UNSUPPORTED,
                   "is in a loop, where each trip would get the same batch; export one step, and "
                   "repeat it with kerf train");
    return;
  }
  for (int i = 0, first = 0; tf->fed && i < tf->entry->feeds.count; i++) {
    if (tf->entry->feeds.at[i] == s->op && !tf->context.is_trial) {
      for (int j = 0; j < s->op->results.count; j++) site_emit(s, tf->fed[first + j]);
      return;
    }
    first += tf->entry->feeds.at[i]->results.count;
  }
  kerf_site_fail(s, KERF_UNSUPPORTED,
                 "must be reached from a public function, outside any program");
}

#define READS (MLIR_HANDLES | MLIR_ACCESSES)
#define STORES (READS | MLIR_STORES)
#define NEXT_VALUE "the variable's next value"

const mlir_rule kerf_tf_resource_rules[] = {
    {"tf.VarHandleOp", lower_variable_handle, 0, "a variable of the model"},
    {"tf.ReadVariableOp", lower_read, 1, "the variable's value", READS},
    {"tf.VariableShape", lower_variable_shape, 1, "`constant`", MLIR_HANDLES},
    {"tf.VarIsInitializedOp", lower_is_initialized, 1, "true", MLIR_HANDLES},
    {"tf.ResourceGather", lower_gather, 2, "`gather`", READS},
    {"tf.AssignVariableOp", lower_assign, 2, NEXT_VALUE, STORES},
    {"tf.AssignAddVariableOp", lower_update, 2, NEXT_VALUE, STORES, .variant = KERF_OP_ADD},
    {"tf.AssignSubVariableOp", lower_update, 2, NEXT_VALUE, STORES, .variant = KERF_OP_SUBTRACT},
    {"tf.ResourceScatterAdd", lower_scatter, 3, NEXT_VALUE, STORES, .variant = KERF_OP_ADD},
    {"tf.ResourceScatterSub", lower_scatter, 3, NEXT_VALUE, STORES, .variant = KERF_OP_SUBTRACT},
    {"tf.ResourceScatterUpdate", lower_scatter, 3, NEXT_VALUE, STORES, .variant = KERF_OP_SELECT},
    {"tf.ResourceApplyGradientDescent", lower_gradient_descent, 3, NEXT_VALUE, STORES},
    {"tf.ResourceApplyMomentum", lower_momentum, 5, NEXT_VALUE, STORES},
    {"tf.ResourceApplyKerasMomentum", lower_momentum, 5, NEXT_VALUE, STORES, .variant = true},
    {"tf.IteratorGetNext", lower_get_next, 1, "inputs of the function", MLIR_HANDLES},
    {NULL},
};
