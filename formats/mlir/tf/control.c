// TensorFlow's calls, loops and conditionals, with functions or with regions; and the ops that only
// pass values on or order others.
#include "formats/mlir/tf/walk.h"

// The op's function or region `index`.
static const mlir_function *callee_at(const mlir_site *s, int index) {
  return kerf_mlir_callee_at(s->frame->function->module, s->op, index);
}

static int part_count(const mlir_site *s) {
  return s->op->kind->rule->callee ? kerf_mlir_callee_count(s->op) : s->op->regions.count;
}

static kerf_values run_part(mlir_site *s, int index, kerf_values args) {
  if (s->op->kind->rule->callee) return kerf_site_call(s, callee_at(s, index), args);
  return kerf_site_run(s, &s->op->regions.at[index], args);
}

static void lower_call(mlir_site *s) { s->out = run_part(s, 0, s->in); }

// The last operand says which TPU runs it.
static void lower_tpu_call(mlir_site *s) {
  s->out = run_part(s, 0, some_of(s->in, 0, s->in.count - 1));
}

static void lower_ordinal(mlir_site *s) {
  site_emit(s, kerf_build_splat(s->b, &(kerf_type){KERF_I32, {1, {1}}}, 0));
}

// A module that was exported for several platforms may be told first which of them runs it.
static void lower_call_module(mlir_site *s) {
  const mlir_attr *platforms = kerf_mlir_field_of_kind(&s->op->attrs, "platforms", MLIR_ATTR_LIST);
  const mlir_types *wanted = &callee_at(s, 0)->type->members;
  kerf_values args = {0};
  if (platforms && wanted->count == s->op->operands.count + 1) {
    int index = (int)kerf_max(platforms->list.count - 1, 0);
    while (index > 0 && (platforms->list.at[index]->kind != MLIR_ATTR_TEXT ||
                         strcmp(platforms->list.at[index]->text, "CPU") != 0))
      index--;
    KERF_PUSH(s->scratch, args, kerf_site_scalar(s, wanted->at[0]->tensor.dtype, index));
  }
  kerf_site_append(s, &args, s->in);
  s->out = run_part(s, 0, args);
}

// A scalar is true unless it is zero, and any other tensor unless it is empty.
static kerf_value *truth_of(mlir_site *s, kerf_value *x) {
  if (rank_of(x)) return kerf_site_scalar(s, KERF_BOOL, kerf_shape_count(shape_of(x)) > 0);
  return x->type.dtype == KERF_BOOL ? x : kerf_nn_compare(s->b, x, KERF_NE, 0);
}

static void lower_to_bool(mlir_site *s) { site_emit(s, truth_of(s, s->in.at[0])); }

// Only a branch that is known to be taken is built, since the others may not fit these shapes.
static void emit_branches(mlir_site *s, kerf_value *index) {
  kerf_values args = some_of(s->in, 1, s->in.count - 1), before = {0};
  int count = part_count(s);
  if (kerf_site_can_fold(s, index)) {
    int64_t taken = kerf_tf_integer(s, index);
    s->out = run_part(s, taken >= 0 && taken < count ? (int)taken : count - 1, args);
    return;
  }
  kerf_site_save_variables(s, &before);
  kerf_block *outer, **branches = KERF_NEW(s->scratch, kerf_block *, count + 1);
  for (int i = 0; i < count && !site_failed(s); i++) {
    kerf_values variables = before;
    kerf_site_restore_variables(s, &variables);
    branches[i] = kerf_site_enter(s, (kerf_values){0}, &outer);
    kerf_values results = run_part(s, i, args);
    kerf_site_save_variables(s, &results);
    kerf_site_leave(s, outer, results);
  }
  s->out = kerf_site_build(s, KERF_OP_CASE, NULL, (kerf_values){&index, 1}, branches);
  kerf_site_restore_variables(s, &s->out);
}

static void lower_if(mlir_site *s) {
  kerf_value *is_false = kerf_build_unary(s->b, KERF_OP_NOT, truth_of(s, s->in.at[0]));
  emit_branches(s, kerf_build_convert(s->b, is_false, KERF_I32));
}

static void lower_case(mlir_site *s) { emit_branches(s, s->in.at[0]); }

// What the body only passes along is not carried but taken from outside, so that handles and sizes
// stay known inside.
static bool is_carried(const mlir_site *s, int index) {
  const mlir_function *body = s->op->kind->rule->callee ? callee_at(s, 1) : NULL;
  return body ? !kerf_tf_passes_along(body, body->body, index)
              : !kerf_tf_passes_along(s->frame->function, &s->op->regions.at[1], index);
}

// From the values of all the loop's operands to its state.
static kerf_values pack_state(mlir_site *s, kerf_values values) {
  kerf_values state = {0};
  if (!SITE_REQUIRE(s, values.count == s->in.count, "has a body that gives %d values for %d",
                    values.count, s->in.count))
    return state;
  for (int i = 0; i < values.count; i++)
    if (is_carried(s, i)) KERF_PUSH(s->scratch, state, values.at[i]);
  kerf_site_save_variables(s, &state);
  return state;
}

static kerf_values unpack_state(mlir_site *s, kerf_values state) {
  kerf_values values = {0};
  kerf_site_restore_variables(s, &state);
  for (int i = 0, next = 0; i < s->in.count && !site_failed(s); i++)
    KERF_PUSH(s->scratch, values, is_carried(s, i) ? state.at[next++] : s->in.at[i]);
  return values;
}

static kerf_block *build_condition(mlir_site *s, kerf_values like) {
  kerf_block *outer, *block = kerf_site_enter(s, like, &outer);
  kerf_values args = unpack_state(s, block->args), results = run_part(s, 0, args);
  kerf_values after = pack_state(s, args);
  kerf_value *goes_on = NULL;
  if (SITE_REQUIRE(s, results.count, "needs a condition")) goes_on = truth_of(s, results.at[0]);
  for (int i = 0; i < after.count; i++)
    if (after.at[i] != block->args.at[i])
      kerf_site_fail(s, KERF_UNSUPPORTED, "stores to a variable in its condition");
  for (int i = 1; i < results.count; i++)
    if (results.count != 1 + args.count || results.at[i] != args.at[i - 1])
      kerf_site_fail(s, KERF_UNSUPPORTED, "has a condition that changes the loop's values");
  kerf_site_leave(s, outer, (kerf_values){&goes_on, goes_on != NULL});
  return block;
}

static void lower_while(mlir_site *s) {
  if (!SITE_REQUIRE(s, part_count(s) == 2 && s->in.count == s->op->operands.count,
                    "needs a condition, a body, and tensors"))
    return;
  kerf_values state = pack_state(s, s->in);
  s->walk->tf->loop_depth++;
  kerf_block *outer, *regions[3] = {build_condition(s, state)};
  regions[1] = kerf_site_enter(s, state, &outer);
  kerf_site_leave(s, outer, pack_state(s, run_part(s, 1, unpack_state(s, regions[1]->args))));
  s->walk->tf->loop_depth--;
  s->out = unpack_state(s, kerf_site_build(s, KERF_OP_WHILE, NULL, state, regions));
}

static void lower_identity(mlir_site *s) { s->out = s->in; }

static void lower_first(mlir_site *s) { site_emit(s, s->in.at[0]); }

static void lower_no_layout(mlir_site *s) {
  site_emit(s, kerf_build_splat(s->b, &(kerf_type){KERF_I64, KERF_SHAPE(0)}, 0));
}

static void lower_placeholder(mlir_site *s) {
  kerf_site_fail(s, KERF_UNSUPPORTED, "has no value; make it an argument of the function");
}

static void lower_nothing(mlir_site *s) { (void)s; }

static void lower_opaque(mlir_site *s) { site_emit(s, kerf_tf_handle(s, TF_NO_VARIABLE)); }

// One that the shapes decide, and that is sure to run, fails before anything does.
static void insist(mlir_site *s, kerf_value *holds) {
  if (!rank_of(holds) && kerf_site_can_fold(s, holds)) {
    if (kerf_site_fold(s, holds, 1).at[0]) return;
    if (!s->walk->depth)
      kerf_site_fail(s, KERF_INVALID, "does not hold for inputs of these shapes");
  }
  kerf_value *operands[] = {holds, kerf_site_like(s, holds, 1)};
  kerf_site_build(s, KERF_OP_CHECK, &(kerf_attrs){.check = {KERF_CHECK_EXACT}},
                  (kerf_values){operands, 2}, NULL);
}

static void lower_assert(mlir_site *s) { insist(s, s->in.at[0]); }

static void lower_check_numerics(mlir_site *s) {
  insist(s, kerf_build_unary(s->b, KERF_OP_IS_FINITE, s->in.at[0]));
  s->out = s->in;
}

#define ANY (MLIR_MORE_OPERANDS | MLIR_HANDLES)
#define SAME (MLIR_HANDLES | MLIR_PASSES_ON)
#define CALLEES "the callee's ops"

const mlir_rule kerf_tf_control_rules[] = {
    {"tf_executor.graph", NULL, 0, "its islands' ops"},
    {"tf_executor.island", NULL, 0, "its ops"},
    {"tf_executor.fetch", NULL, 0, "the results of its graph", MLIR_RETURNS},
    {"tf_executor.yield", NULL, 0, "the results of its island", MLIR_RETURNS},
    {"tf_saved_model.asset", NULL, 0, "nothing"},
    {"tf_saved_model.session_initializer", NULL, 0, "the variables' first values"},
    {"tf.PartitionedCall", lower_call, 0, CALLEES, ANY, .callee = "f"},
    {"tf.StatefulPartitionedCall", lower_call, 0, CALLEES, ANY, .callee = "f"},
    {"tf.TPUPartitionedCall", lower_tpu_call, 1, CALLEES, ANY, .callee = "f"},
    {"tf.BatchFunction", lower_call, 0, CALLEES, ANY, .callee = "f"},
    {"tf.TPUOrdinalSelector", lower_ordinal, 0, "0"},
    {"tf.LegacyCall", lower_call, 0, CALLEES, ANY, .callee = "f"},
    {"tf.XlaLaunch", lower_call, 0, CALLEES, ANY, .callee = "function"},
    {"tf.XlaCallModule", lower_call_module, 0, CALLEES, ANY, .callee = "_entry_function"},
    {"tf.If", lower_if, 1, "`case`", ANY, .callee = "then_branch", .other_callee = "else_branch"},
    {"tf.IfRegion", lower_if, 1, "`case`", 0, 2},
    {"tf.Case", lower_case, 1, "`case`", ANY, .callee = "branches"},
    {"tf.CaseRegion", lower_case, 1, "`case`", MLIR_MORE_REGIONS, 1},
    {"tf.While", lower_while, 0, "`while`", ANY, .callee = "cond", .other_callee = "body"},
    {"tf.WhileRegion", lower_while, 0, "`while`", ANY, 2},
    {"tf.ToBool", lower_to_bool, 1, "`compare`"},
    {"tf.Identity", lower_identity, 1, "its operand", SAME},
    {"tf.IdentityN", lower_identity, 0, "its operands", SAME | MLIR_MORE_OPERANDS},
    {"tf.EnsureShape", lower_identity, 1, "its operand", SAME},
    {"tf.GuaranteeConst", lower_identity, 1, "its operand", SAME},
    {"tf.PlaceholderWithDefault", lower_identity, 1, "its operand", SAME},
    {"tf.PreventGradient", lower_identity, 1, "its operand", SAME},
    {"tf.Snapshot", lower_identity, 1, "its operand", SAME},
    {"tf.StopGradient", lower_identity, 1, "its operand", SAME},
    {"tf.Placeholder", lower_placeholder, 0, "an error, unless nothing uses it"},
    {"tf.NoOp", lower_nothing, 0, "nothing"},
    {"tf.TPUGetLayoutOp", lower_no_layout, 1, "an empty list", MLIR_HANDLES},
    {"tf.TPUCopyWithLayout", lower_first, 2, "its first operand"},
    {"tf.TPUReshardVariables", lower_nothing, 0, "nothing", ANY},
    {"tf.PrintV2", lower_nothing, 1, "nothing", MLIR_HANDLES},
    {"tf.StringFormat", lower_opaque, 0, "a string with no text", ANY},
    {"tf.TPUCompilationResult", lower_opaque, 0, "a string with no text"},
    {"tf.Assert", lower_assert, 1, "`check`", ANY},
    {"tf.CheckNumerics", lower_check_numerics, 1, "`check`"},
    {NULL},
};
