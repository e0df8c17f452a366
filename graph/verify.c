#include "graph/ops/common/family.h"

// The blocks around the op being checked, innermost first, and how far each has got.
typedef struct scope {
  const kerf_block *block;
  int position;
  const struct scope *outer;
} scope;

typedef struct verifier {
  kerf_arena *scratch;
  const kerf_graph *graph;
  bool *defined;  // By id.
} verifier;

static bool is_visible(const verifier *v, const scope *at, const kerf_value *value) {
  while (at && at->block != value->block) at = at->outer;
  if (!at || value->id < 0 || value->id >= v->graph->value_count) return false;
  return v->defined[value->id] && (!value->op || value->op->position < at->position);
}

static kerf_status verify_uses(const verifier *v, const scope *at, kerf_value *const *values,
                               int count, const char *what, kerf_loc loc) {
  for (int i = 0; i < count; i++)
    if (!values[i] || !is_visible(v, at, values[i]))
      return KERF_ERROR_AT(loc, KERF_INVALID, "%s %d is not defined before it is used", what, i);
  return NULL;
}

// The values are the results of `op`, or without one the arguments of `block`.
static kerf_status verify_definitions(verifier *v, const kerf_block *block, const kerf_op *op,
                                      kerf_value *const *values, int count, kerf_loc loc) {
  for (int i = 0; i < count; i++) {
    const kerf_value *value = values[i];
    if (value->block != block || value->op != op || value->index != i)
      return KERF_ERROR_AT(loc, KERF_INVALID, "a value has moved from where it was built");
    if (value->id < 0 || value->id >= v->graph->value_count || v->defined[value->id])
      return KERF_ERROR_AT(loc, KERF_INVALID, "value id %d is out of range or taken", value->id);
    v->defined[value->id] = true;
    KERF_TRY(kerf_shape_verify(&value->type.shape, loc));
  }
  return NULL;
}

static kerf_status verify_result_types(const verifier *v, const kerf_op *op) {
  kerf_arena_mark mark = kerf_arena_here(v->scratch);
  kerf_inferred inferred = {.arena = v->scratch};
  KERF_TRY(kerf_infer_op(op, &inferred));
  KERF_DEMAND(op, op->result_count == inferred.count, "has %d results, but must have %d",
              op->result_count, inferred.count);
  for (int i = 0; i < op->result_count; i++)
    KERF_TRY(kerf_demand_type(op, "a result", &op->results[i]->type, &inferred.types[i]));
  kerf_arena_rewind(v->scratch, mark);
  return NULL;
}

static kerf_status verify_block(verifier *v, const kerf_block *block, const scope *outer,
                                kerf_loc loc) {
  scope at = {.block = block, .outer = outer};
  KERF_TRY(verify_definitions(v, block, NULL, block->args.at, block->args.count, loc));
  for (; at.position < block->ops.count; at.position++) {
    const kerf_op *op = block->ops.at[at.position];
    KERF_DEMAND(op, op->position == at.position, "has moved from where it was built");
    KERF_TRY(verify_uses(v, &at, op->operands, op->operand_count, "operand", op->loc));
    for (int r = 0; r < op->region_count; r++)
      KERF_TRY(verify_block(v, op->regions[r], &at, op->loc));
    KERF_TRY(verify_definitions(v, block, op, op->results, op->result_count, op->loc));
    KERF_TRY(verify_result_types(v, op));
  }
  return verify_uses(v, &at, block->results.at, block->results.count, "result", loc);
}

static kerf_status verify_graph(kerf_arena *scratch, const kerf_graph *graph) {
  verifier v = {scratch, graph, KERF_NEW(scratch, bool, graph->value_count)};
  return verify_block(&v, graph->body, NULL, (kerf_loc){0});
}

kerf_status kerf_verify(const kerf_graph *graph) {
  KERF_RETURN_GUARDED(scratch, verify_graph(scratch, graph));
}
