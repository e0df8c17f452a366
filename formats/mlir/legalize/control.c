// Calls, loops and conditionals. Mutable variables go through them as extra state.
#include "formats/mlir/legalize/site.h"

static void lower_call(mlir_site *s) {
  s->out = kerf_site_call(s, kerf_mlir_callee(s->frame->function->module, s->op), s->in);
}

static void lower_inline_region(mlir_site *s) {
  s->out = kerf_site_run(s, &s->op->regions.at[0], s->in);
}

static void lower_assuming(mlir_site *s) {
  s->out = kerf_site_run(s, &s->op->regions.at[0], (kerf_values){0});
}

// The arguments for one of a loop's regions. A value that the body only passes along is taken from
// outside, so that a size which is carried that way stays known.
static kerf_values loop_args(mlir_site *s, kerf_values carried) {
  kerf_values args = {0};
  kerf_site_append(s, &args, carried);
  kerf_site_restore_variables(s, &args);
  const mlir_region *region = &s->op->regions.at[1];
  const mlir_block *body = &region->at[0];
  if (site_failed(s) || region->count > 1 || !body->ops.count) return args;
  const mlir_values *returned = &body->ops.at[body->ops.count - 1]->operands;
  if (returned->count != args.count || body->args.count != args.count) return args;
  for (int i = 0; i < args.count && body->args.at[i].type->kind == MLIR_TYPE_TENSOR; i++)
    if (returned->at[i].slot == body->args.at[i].slot &&
        kerf_dtype_is_integer(args.at[i]->type.dtype) && rank_of(args.at[i]) <= 1)
      args.at[i] = s->in.at[i];
  return args;
}

static bool variables_are(mlir_site *s, kerf_values state) {
  kerf_values now = {0};
  kerf_site_save_variables(s, &now);
  for (int i = 0; i < now.count; i++)
    if (now.at[i] != state.at[state.count - now.count + i]) return false;
  return true;
}

// A condition can store nothing. So if it draws random numbers, the count of draws goes up after
// it instead: in the body, and behind the loop.
static void lower_while(mlir_site *s) {
  kerf_site_save_variables(s, &s->in);
  kerf_block *outer, *condition = kerf_site_enter(s, s->in, &outer);
  kerf_values args = loop_args(s, condition->args);
  kerf_value **draws = s->frame->function->draws ? kerf_site_draw_count(s) : NULL;
  kerf_value *draws_before = draws ? *draws : NULL;
  kerf_site_leave(s, outer, kerf_site_run(s, &s->op->regions.at[0], args));
  bool condition_draws = draws && *draws != draws_before;
  if (draws) *draws = draws_before;
  if (!site_failed(s) && !variables_are(s, condition->args))
    kerf_site_fail(s, KERF_UNSUPPORTED, "stores to a variable in its condition");

  kerf_block *body = kerf_site_enter(s, s->in, &outer);
  kerf_values next = kerf_site_run(s, &s->op->regions.at[1], loop_args(s, body->args));
  if (condition_draws) kerf_site_count_draw(s);
  kerf_site_save_variables(s, &next);
  kerf_site_leave(s, outer, next);

  s->out = kerf_site_build(s, KERF_OP_WHILE, NULL, s->in, (kerf_block *[]){condition, body, NULL});
  kerf_site_restore_variables(s, &s->out);
  if (condition_draws) kerf_site_count_draw(s);
}

static void build_case(mlir_site *s, kerf_value *index) {
  const mlir_op *op = s->op;
  // Until 2022 each branch took one operand of its own.
  bool has_operands = op->operands.count == 1 + op->regions.count;
  if (!SITE_REQUIRE(s, has_operands || op->operands.count == 1, "has the wrong number of operands"))
    return;
  kerf_values before = {0};
  kerf_site_save_variables(s, &before);
  kerf_block *outer, **branches = KERF_NEW(s->scratch, kerf_block *, op->regions.count + 1);
  for (int i = 0; i < op->regions.count && !site_failed(s); i++) {
    kerf_values args = {0}, variables = before;
    if (has_operands) args = kerf_site_gather(s, &(mlir_values){&op->operands.at[1 + i], 1});
    kerf_site_restore_variables(s, &variables);
    branches[i] = kerf_site_enter(s, (kerf_values){0}, &outer);
    kerf_values results = kerf_site_run(s, &op->regions.at[i], args);
    kerf_site_save_variables(s, &results);
    kerf_site_leave(s, outer, results);
  }
  s->out = kerf_site_build(s, KERF_OP_CASE, NULL, (kerf_values){&index, 1}, branches);
  kerf_site_restore_variables(s, &s->out);
}

static void lower_case(mlir_site *s) { build_case(s, s->in.at[0]); }

static void lower_if(mlir_site *s) {
  if (!SITE_REQUIRE(s, s->in.at[0]->type.dtype == KERF_BOOL, "needs an i1 condition")) return;
  kerf_value *is_false = kerf_build_unary(s->b, KERF_OP_NOT, s->in.at[0]);
  build_case(s, kerf_build_convert(s->b, is_false, KERF_I32));
}

// A scan is a loop over one dimension. Its state is the count of steps, the outputs and the
// carries.
typedef struct scan {
  kerf_values inputs;
  int dim, output_count;
  int64_t length;
} scan;

// `x`, and the starts of its slice at `position`.
static kerf_values slice_operands(mlir_site *s, kerf_values head, int dim, kerf_value *position) {
  kerf_values operands = {0};
  kerf_site_append(s, &operands, head);
  for (int d = 0; d < rank_of(head.at[0]); d++)
    KERF_PUSH(s->scratch, operands, d == dim ? position : kerf_site_scalar(s, KERF_I64, 0));
  return operands;
}

static kerf_value *take_slice(mlir_site *s, kerf_value *x, int dim, kerf_value *position) {
  kerf_attrs attrs = {.type = x->type};
  attrs.type.shape.dims[dim] = 1;
  kerf_values operands = slice_operands(s, (kerf_values){&x, 1}, dim, position);
  kerf_shape without_dim = {0};
  for (int d = 0; d < rank_of(x); d++)
    if (d != dim) without_dim.dims[without_dim.rank++] = shape_of(x)->dims[d];
  return kerf_build_reshape(
      s->b, kerf_build(s->b, KERF_OP_DYNAMIC_SLICE, &attrs, operands.at, operands.count),
      without_dim);
}

static kerf_value *put_slice(mlir_site *s, kerf_value *x, kerf_value *slice, int dim,
                             kerf_value *position) {
  kerf_shape shape = x->type.shape;
  shape.dims[dim] = 1;
  kerf_value *head[] = {x, kerf_build_reshape(s->b, slice, shape)};
  kerf_values operands = slice_operands(s, (kerf_values){head, 2}, dim, position);
  return kerf_build(s->b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, operands.at, operands.count);
}

static kerf_values scan_step(mlir_site *s, const scan *plan, kerf_values state) {
  kerf_values args = {0}, next = {0};
  kerf_site_restore_variables(s, &state);
  if (site_failed(s)) return next;
  kerf_value *count = state.at[0], *position = count;
  if (kerf_site_int_or(s, "is_reverse", 0))
    position = kerf_build_binary(s->b, KERF_OP_SUBTRACT,
                                 kerf_site_like(s, count, (double)plan->length - 1), count);
  for (int i = 0; i < plan->inputs.count; i++)
    KERF_PUSH(s->scratch, args, take_slice(s, plan->inputs.at[i], plan->dim, position));
  int carry_count = state.count - 1 - plan->output_count;
  kerf_site_append(s, &args, some_of(state, 1 + plan->output_count, carry_count));
  kerf_values results = kerf_site_run(s, &s->op->regions.at[0], args);
  if (!SITE_REQUIRE(s, results.count == state.count - 1, "needs a region with %d results",
                    state.count - 1))
    return next;
  KERF_PUSH(s->scratch, next,
            kerf_build_binary(s->b, KERF_OP_ADD, count, kerf_site_like(s, count, 1)));
  for (int i = 0; i < plan->output_count; i++)
    KERF_PUSH(s->scratch, next, put_slice(s, state.at[1 + i], results.at[i], plan->dim, position));
  kerf_site_append(s, &next, some_of(results, plan->output_count, carry_count));
  kerf_site_save_variables(s, &next);
  return next;
}

// A size that an output leaves open is taken to be the first input's.
static kerf_value *empty_scan_output(mlir_site *s, const scan *plan, int index) {
  kerf_type type = kerf_site_result_type(s, index);
  const kerf_shape *input = shape_of(plan->inputs.at[0]);
  if (type.shape.rank == KERF_DYNAMIC) type.shape = *input;
  for (int d = 0; d < type.shape.rank && d < input->rank; d++)
    if (type.shape.dims[d] == KERF_DYNAMIC) type.shape.dims[d] = input->dims[d];
  kerf_value *output = kerf_build_splat(s->b, &type, 0);
  kerf_site_has_dims(s, output, KERF_LIST(plan->dim));
  return output;
}

static void lower_scan(mlir_site *s) {
  int64_t input_count = kerf_site_full_list(s, "operandSegmentSizes", 2).at[0];
  int carry_count = s->in.count - (int)input_count;
  if (!SITE_REQUIRE(
          s, input_count >= 1 && input_count <= s->in.count && carry_count <= s->op->results.count,
          "needs an input, and a result for each carry"))
    return;
  scan plan = {some_of(s->in, 0, (int)input_count),
               .output_count = s->op->results.count - carry_count};
  plan.dim = kerf_site_dim(s, kerf_site_int(s, "dimension"), s->in.at[0]);
  plan.length = shape_of(s->in.at[0])->dims[plan.dim];
  for (int i = 0; i < input_count; i++)
    if (!SITE_REQUIRE(
            s,
            plan.dim < rank_of(s->in.at[i]) && shape_of(s->in.at[i])->dims[plan.dim] == plan.length,
            "needs inputs of one length"))
      return;
  kerf_values state = {0};
  KERF_PUSH(s->scratch, state, kerf_site_scalar(s, KERF_I64, 0));
  for (int i = 0; i < plan.output_count; i++)
    KERF_PUSH(s->scratch, state, empty_scan_output(s, &plan, i));
  kerf_site_append(s, &state, some_of(s->in, (int)input_count, carry_count));
  if (plan.length) {
    kerf_site_save_variables(s, &state);
    kerf_block *outer, *condition = kerf_site_enter(s, state, &outer);
    kerf_value *goes_on = kerf_site_scalar(s, KERF_I64, (double)plan.length);
    if (!site_failed(s))
      goes_on = kerf_build_compare(s->b, KERF_LT, condition->args.at[0], goes_on);
    kerf_site_leave(s, outer, (kerf_values){&goes_on, 1});
    kerf_block *body = kerf_site_enter(s, state, &outer);
    kerf_site_leave(s, outer, scan_step(s, &plan, body->args));
    state = kerf_site_build(s, KERF_OP_WHILE, NULL, state, (kerf_block *[]){condition, body, NULL});
    kerf_site_restore_variables(s, &state);
  }
  if (!site_failed(s)) s->out = some_of(state, 1, state.count - 1);
}

const mlir_rule kerf_mlir_control_rules[] = {
    {"builtin.module", NULL, 0, "a scope for symbols"},
    {"func.func", NULL, 0, "a function of the model"},
    {"return", NULL, 0, "the results of its region", MLIR_RETURNS},
    {"func.call", lower_call, 0, "the callee's ops", MLIR_MORE_OPERANDS | MLIR_HANDLES,
     .callee = "callee"},
    {"composite", lower_call, 0, "the decomposition's ops", MLIR_MORE_OPERANDS,
     .callee = "decomposition"},
    {"fusion", lower_inline_region, 0, "the region's ops", MLIR_MORE_OPERANDS, 1},
    {"shape.assuming", lower_assuming, 1, "the region's ops", 0, 1},
    {"while", lower_while, 0, "`while`", MLIR_MORE_OPERANDS, 2},
    {"case", lower_case, 1, "`case`", MLIR_MORE_OPERANDS | MLIR_MORE_REGIONS, 1},
    {"if", lower_if, 1, "`case`", MLIR_MORE_OPERANDS, 2},
    {"scan", lower_scan, 1, "`while`", MLIR_MORE_OPERANDS, 1},
    {"cf.br", NULL, 0, "a `while` around a `case` of the blocks"},
    {"cf.cond_br", NULL, 0, "a `while` around a `case` of the blocks"},
    {NULL},
};
