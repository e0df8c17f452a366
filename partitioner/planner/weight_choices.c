// The ways of splitting a graph's weights that are worth a try. Weights of about one size get the
// same treatment, which keeps the list short however many layers there are.
#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "partitioner/planner/planner.h"

// Of each kind of weight, only the largest sizes get a choice of their own.
enum { MOST_SIZES = 3 };

// Bit i stands for the sizes from 2^i up to the next.
typedef struct census {
  const bool *fixed;
  uint64_t layers, tables;
} census;

static uint64_t size_class(const kerf_value *value) {
  int64_t count = kerf_shape_count(&value->type.shape);
  return count > 0 ? UINT64_C(1) << (63 - __builtin_clzll((uint64_t)count)) : 0;
}

static void count_weights(void *context, const kerf_op *op) {
  census *c = context;
  if (op->code == KERF_OP_GATHER && c->fixed[op->operands[0]->id])
    c->tables |= size_class(op->operands[0]);
  if (!kerf_op_is_product(op)) return;
  for (int i = 0; i < 2; i++)
    if (c->fixed[op->operands[i]->id] && !c->fixed[op->operands[1 - i]->id])
      c->layers |= size_class(op->operands[i]);
}

// Fills `sizes` with 0, and then the largest classes. Returns how many that makes.
static int list_sizes(uint64_t classes, int64_t sizes[MOST_SIZES + 1]) {
  int count = 0;
  sizes[count++] = 0;
  for (int bit = 62; bit >= 0 && count <= MOST_SIZES; bit--)
    if (classes >> bit & 1) sizes[count++] = INT64_C(1) << bit;
  return count;
}

kerf_weight_choices kerf_list_weight_choices(kerf_arena *arena, const kerf_graph *graph) {
  census c = {kerf_find_fixed(arena, graph)};
  kerf_walk(graph->body, count_weights, &c);
  int64_t layers[MOST_SIZES + 1], tables[MOST_SIZES + 1];
  // Leaving out no layer is the same as splitting from the smallest up.
  int layer_count = list_sizes(c.layers & (c.layers - 1), layers);
  int table_count = list_sizes(c.tables, tables);
  kerf_weight_choices choices = {0};
  for (int t = 0; t < table_count; t++)
    for (int l = 0; l < layer_count; l++)
      for (int lone = 0; lone < KERF_LONE_LAYER_RULES; lone++)
        KERF_PUSH(arena, choices, (kerf_weight_choice){lone, layers[l], tables[t]});
  return choices;
}
