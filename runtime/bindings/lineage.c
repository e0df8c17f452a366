#include "runtime/bindings/lineage.h"

#include <stdlib.h>
#include <string.h>

enum { FARTHEST = 32 };

typedef struct tracer {
  const kerf_graph *graph;
  kerf_lineage *lineage;
  int result;
  int *seen_for;     // By value: the last result whose walk came by, plus 1,
  uint8_t *seen_at;  // and the least distance at which it did.
} tracer;

// An op that only renames or converts its operand adds no distance.
static bool is_transparent(const kerf_op *op) {
  return op->code == KERF_OP_RESHAPE || op->code == KERF_OP_CONVERT || op->code == KERF_OP_SHARD ||
         op->code == KERF_OP_BARRIER || op->code == KERF_OP_BROADCAST ||
         op->code == KERF_OP_TO_MANUAL || op->code == KERF_OP_FROM_MANUAL;
}

static void walk(tracer *t, const kerf_value *value, int distance) {
  if (distance > FARTHEST) return;
  if (t->seen_for[value->id] == t->result + 1 && t->seen_at[value->id] <= distance) return;
  t->seen_for[value->id] = t->result + 1;
  t->seen_at[value->id] = (uint8_t)distance;
  const kerf_op *op = value->op;
  if (!op && value->block == t->graph->body) {
    kerf_descendants *known = &t->lineage->descendants[value->index];
    if (!known->count || known->at[known->count - 1].result != t->result)
      KERF_PUSH(t->graph->arena, *known, (kerf_descendant){t->result, KERF_UNRELATED});
    int *nearest = &known->at[known->count - 1].distance;
    *nearest = (int)kerf_min(*nearest, distance ? distance : KERF_UNCHANGED);
  }
  if (!op || op->code == KERF_OP_DOT || op->code == KERF_OP_CONVOLUTION) return;
  if (op->code == KERF_OP_WHILE) {
    walk(t, op->operands[value->index], distance + 1);
  } else if (op->code == KERF_OP_CASE) {
    for (int i = 0; i < op->region_count; i++)
      walk(t, op->regions[i]->results.at[value->index], distance + 1);
  } else {
    bool is_boundary = op->code == KERF_OP_TO_MANUAL || op->code == KERF_OP_FROM_MANUAL;
    for (int i = 0; i < op->operand_count; i++)
      if (is_boundary ||
          kerf_shape_count(&op->operands[i]->type.shape) == kerf_shape_count(&value->type.shape))
        walk(t, op->operands[i], distance + !is_transparent(op));
  }
}

static kerf_type *guess_types(kerf_arena *arena, const kerf_function *function) {
  kerf_type *types = KERF_NEW(arena, kerf_type, function->arg_count);
  for (int i = 0; i < function->arg_count; i++) {
    types[i] = function->args[i].type;
    if (types[i].shape.rank == KERF_DYNAMIC) types[i].shape.rank = 0;
    for (int d = 0; d < types[i].shape.rank; d++)
      if (types[i].shape.dims[d] == KERF_DYNAMIC) types[i].shape.dims[d] = 2;
  }
  return types;
}

kerf_status kerf_trace_lineage(kerf_arena *arena, const kerf_model *model,
                               const kerf_function *function, kerf_lineage *out) {
  int results = function->result_count;
  *out = (kerf_lineage){KERF_NEW(arena, kerf_descendants, function->arg_count),
                        KERF_NEW(arena, int, results)};
  for (int r = 0; r < results; r++) out->values[r] = r;
  kerf_graph *graph;
  kerf_status status =
      kerf_model_graph(model, function, guess_types(arena, function), arena, &graph);
  if (kerf_status_code(status) == KERF_NO_MEMORY) return status;
  kerf_status_free(status);
  if (!graph) return NULL;
  tracer t = {graph, out, .seen_for = KERF_NEW(arena, int, graph->value_count),
              .seen_at = KERF_NEW(arena, uint8_t, graph->value_count)};
  for (t.result = 0; t.result < results; t.result++) {
    const kerf_value *value = graph->body->results.at[t.result];
    out->values[t.result] = value->id;
    walk(&t, value, 0);
  }
  return NULL;
}

static int by_result(const void *left, const void *right) {
  return ((const kerf_descendant *)left)->result - ((const kerf_descendant *)right)->result;
}

int kerf_lineage_distance(const kerf_lineage *lineage, int argument, int result) {
  const kerf_descendants *known = &lineage->descendants[argument];
  const kerf_descendant *found = known->count ? bsearch(&(kerf_descendant){result}, known->at,
                                                        known->count, sizeof *found, by_result)
                                              : NULL;
  return found ? found->distance : KERF_UNRELATED;
}
