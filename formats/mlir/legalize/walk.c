// The walk over a function's syntax tree: values, ops, regions and calls.

#include <assert.h>
#include <string.h>

#include "formats/mlir/legalize/site.h"
#include "graph/evaluate.h"

static bool fits(const mlir_type *stated, const kerf_value *value) {
  return stated->kind == MLIR_TYPE_UNSTATED ||
         (stated->tensor.dtype == value->type.dtype &&
          kerf_shape_admits(&stated->tensor.shape, shape_of(value)));
}

// Holds the tensors from `values->at[*next]` on to `type`, and steps past them.
static void check_type(mlir_site *s, const mlir_type *type, const kerf_values *values, int *next,
                       const char *what) {
  if (type->kind == MLIR_TYPE_TUPLE) {
    for (int i = 0; i < type->members.count; i++)
      check_type(s, type->members.at[i], values, next, what);
    return;
  }
  assert(values->at && *next < values->count);
  const kerf_value *value = values->at[(*next)++];
  if (!site_failed(s) && !fits(type, value))
    kerf_site_fail(s, KERF_INVALID, "gives %s for %s %d, whose type says %s",
                   KERF_TYPE_TEXT(&value->type), what, *next - 1, KERF_TYPE_TEXT(&type->tensor));
}

static bool check_count(mlir_site *s, int64_t stated, int actual, const char *what) {
  return SITE_REQUIRE(s, stated == actual, "gives %d %ss, but the types say %" PRId64, actual, what,
                      stated);
}

void kerf_site_bind(mlir_site *s, const mlir_values *args, kerf_values values, const char *what) {
  int64_t leaves = 0;
  for (int i = 0; i < args->count; i++) leaves += args->at[i].type->leaves;
  if (!check_count(s, leaves, values.count, what)) return;
  for (int i = 0, next = 0; i < args->count; i++) {
    s->frame->slots[args->at[i].slot] = some_of(values, next, args->at[i].type->leaves);
    check_type(s, args->at[i].type, &values, &next, what);
  }
}

// A region over scalars may use nothing from outside, so it gets its own copy of a constant.
static kerf_value *copy_into_region(mlir_site *s, kerf_value *value) {
  enum { MAX_ELEMENTS = 1 << 16 };
  kerf_tensor tensor;
  if (!kerf_site_try(s, kerf_fold(s->scratch, value, MAX_ELEMENTS, KERF_FOLD_BARRIERS, &tensor)))
    return value;
  if (tensor.data) return kerf_build_constant(s->b, &tensor);
  kerf_site_fail(s, KERF_UNSUPPORTED, "uses a value from outside its region that is not constant");
  return value;
}

kerf_values kerf_site_gather(mlir_site *s, const mlir_values *operands) {
  kerf_values gathered = {0};
  for (int i = 0; i < operands->count && !site_failed(s); i++) {
    kerf_values held = s->frame->slots[operands->at[i].slot];
    if (held.count != operands->at[i].type->leaves)
      kerf_site_fail(s, KERF_INVALID, "uses a value that is not defined on the way to it");
    else if (held.count > KERF_MAX_OPS - gathered.count)
      kerf_site_fail(s, KERF_UNSUPPORTED, "is past the limit of %d operands", KERF_MAX_OPS);
    for (int j = 0; j < held.count && !site_failed(s); j++) {
      kerf_value *value = held.at[j];
      if (value->id < s->walk->first_local_id) value = copy_into_region(s, value);
      KERF_PUSH(s->scratch, gathered, value);
    }
  }
  return gathered;
}

static const char *scope_of(const mlir_site *s) {
  const char *outer = s->frame->scope, *own = s->op->location ? s->op->location->scope : NULL;
  if (!outer || !own) return outer ? outer : own;
  return kerf_arena_printf(s->b->graph->arena, "%s.%s", outer, own);
}

static bool check_arity(mlir_site *s, const char *what, int actual, int wanted, bool or_more) {
  return SITE_REQUIRE(s, actual == wanted || (or_more && actual > wanted), "takes %s%d %s, not %d",
                      or_more ? "at least " : "", wanted, what, actual);
}

void kerf_site_lower(mlir_site *s) {
  const mlir_rule *rule = s->op->kind->rule;
  if (check_arity(s, "operands", s->in.count, rule->operands, rule->traits & MLIR_MORE_OPERANDS) &&
      check_arity(s, "regions", s->op->regions.count, rule->regions,
                  rule->traits & MLIR_MORE_REGIONS))
    s->walk->lower_op(s);
}

static void run_op(const mlir_site *parent, const mlir_op *op) {
  mlir_site s = {parent->b, parent->scratch, parent->walk, parent->frame, op};
  const mlir_rule *rule = op->kind->rule;
  s.b->loc = op->loc;
  s.b->scope = scope_of(&s);
  s.walk->enter_op(&s);
  s.in = kerf_site_gather(&s, &op->operands);
  if (!SITE_REQUIRE(&s, rule->lower, "cannot stand here")) return;
  if (!kerf_site_lower_complex(&s)) kerf_site_lower(&s);
  if (site_failed(&s)) return;
  if (rule != &kerf_mlir_native_rule) kerf_site_annotate_results(&s);
  kerf_site_bind(&s, &op->results, s.out, "result");
  if (op->results.count > 0) s.frame->definitions[op->results.at[0].slot] = op;
  if (s.b->graph->value_count > KERF_MAX_OPS)
    kerf_site_fail(&s, KERF_UNSUPPORTED, "takes the function past the limit of %d ops",
                   KERF_MAX_OPS);
}

const mlir_op *kerf_site_run_ops(mlir_site *s, const mlir_block *block) {
  kerf_loc loc = s->b->loc;
  const char *scope = s->b->scope;
  const kerf_placement *placement = s->b->placement;
  for (int i = 0; i < block->ops.count - 1 && !site_failed(s); i++) {
    run_op(s, block->ops.at[i]);
    s->b->placement = placement;
  }
  s->b->loc = loc;
  s->b->scope = scope;
  if (!SITE_REQUIRE(s, block->ops.count, "has an empty block")) return NULL;
  return block->ops.at[block->ops.count - 1];
}

kerf_values kerf_site_run(mlir_site *s, const mlir_region *region, kerf_values args) {
  kerf_site_bind(s, &region->at[0].args, args, "argument");
  if (site_failed(s)) return (kerf_values){0};
  if (region->count > 1) return kerf_site_run_blocks(s, region);
  mlir_site last = *s;
  last.op = kerf_site_run_ops(s, &region->at[0]);
  if (!last.op || !SITE_REQUIRE(&last, last.op->kind->rule->traits & MLIR_RETURNS,
                                "ends its region, where a return must be"))
    return (kerf_values){0};
  return kerf_site_gather(&last, &last.op->operands);
}

kerf_values kerf_site_call(mlir_site *s, const mlir_function *callee, kerf_values args) {
  mlir_frame frame = {callee, KERF_NEW(s->scratch, kerf_values, callee->op->slot_count),
                      s->b->scope};
  frame.definitions = KERF_NEW(s->scratch, const mlir_op *, callee->op->slot_count);
  mlir_site inside = *s;
  inside.frame = &frame;
  kerf_values results = kerf_site_run(&inside, callee->body, args);

  inside.op = callee->op;
  const mlir_types *types = &callee->type->results;
  int64_t leaves = 0;
  for (int i = 0; i < types->count; i++) leaves += types->at[i]->leaves;
  if (!check_count(&inside, leaves, results.count, "result")) return (kerf_values){0};
  for (int i = 0, next = 0; i < types->count; i++)
    check_type(&inside, types->at[i], &results, &next, "result");
  return results;
}

kerf_block *kerf_site_enter(mlir_site *s, kerf_values like, kerf_block **outer) {
  if (++s->walk->depth > KERF_MAX_NESTING)
    kerf_site_fail(s, KERF_UNSUPPORTED, "makes regions nest past the limit of %d",
                   KERF_MAX_NESTING);
  *outer = s->b->block;
  s->b->block = kerf_block_new(s->b);
  for (int i = 0; i < like.count; i++) kerf_block_add_arg(s->b, s->b->block, &like.at[i]->type);
  return s->b->block;
}

void kerf_site_leave(mlir_site *s, kerf_block *outer, kerf_values results) {
  for (int i = 0; i < results.count; i++) kerf_block_add_result(s->b, s->b->block, results.at[i]);
  s->b->block = outer;
  s->walk->depth--;
}

kerf_block *kerf_site_scalar_region(mlir_site *s, int index) {
  const mlir_function *callee = kerf_mlir_callee(s->frame->function->module, s->op);
  const mlir_region *region = callee ? callee->body : &s->op->regions.at[index];
  int outer_first_id = s->walk->first_local_id;
  s->walk->first_local_id = s->b->graph->value_count;
  kerf_block *outer, *block = kerf_site_enter(s, (kerf_values){0}, &outer);
  const mlir_values *args = &region->at[0].args;
  kerf_values given = {0};
  // A comparator takes two elements of each tensor in turn, so the parts of its pairs alternate.
  int together = strcmp(s->op->kind->name, "sort") != 0 || args->count % 2 ? 1 : 2;
  for (int i = 0; i < args->count; i += together) {
    int first = block->args.count, parts = 1 + args->at[i].type->is_complex;
    for (int j = 0; j < together * parts; j++)
      kerf_block_add_arg(s->b, block, &(kerf_type){args->at[i + j % together].type->tensor.dtype});
    for (int j = 0; j < together * parts; j++)
      KERF_PUSH(s->scratch, given, block->args.at[first + j % parts * together + j / parts]);
  }
  kerf_site_leave(s, outer,
                  callee ? kerf_site_call(s, callee, given) : kerf_site_run(s, region, given));
  s->walk->first_local_id = outer_first_id;
  return block;
}

void kerf_site_save_variables(mlir_site *s, kerf_values *state) {
  if (s->walk->first_local_id) return;  // A region over scalars cannot touch them.
  for (int i = 0; i < s->walk->changing.count; i++)
    KERF_PUSH(s->scratch, *state, s->walk->variables[s->walk->changing.at[i]]);
}

void kerf_site_restore_variables(mlir_site *s, kerf_values *state) {
  if (s->walk->first_local_id || site_failed(s)) return;
  for (int i = s->walk->changing.count - 1; i >= 0; i--)
    s->walk->variables[s->walk->changing.at[i]] = state->at[--state->count];
  state->capacity = state->count;  // The items may be a block's own.
}
