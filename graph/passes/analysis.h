// Facts about a graph's values, as arrays indexed by value id.
#ifndef KERF_GRAPH_PASSES_ANALYSIS_H
#define KERF_GRAPH_PASSES_ANALYSIS_H

#include "graph/graph.h"

// Calls `visit` on each op in the order of the text, an op before those in its regions.
void kerf_walk(const kerf_block *block, void (*visit)(void *context, const kerf_op *op),
               void *context);

// How often each value is an operand or a block's result.
int *kerf_count_uses(kerf_arena *arena, const kerf_graph *graph);
// Whether each value is the same on every run: it comes from constants and immutable
// variables alone.
bool *kerf_find_fixed(kerf_arena *arena, const kerf_graph *graph);
// The same, but for the ops that make a result or a check's operand out of such values alone. Those
// are all the work of a function without arguments, not the preparing of its weights.
bool *kerf_find_fixed_weights(kerf_arena *arena, const kerf_graph *graph);

// The op that made `value`, if it has that code; else NULL.
static inline const kerf_op *kerf_made_by(const kerf_value *value, kerf_opcode code) {
  return value->op && value->op->code == code ? value->op : NULL;
}
// Whether `value` is that of a mutable variable.
bool kerf_is_state(const kerf_value *value);
// The one element of a constant that has the same value everywhere; else NULL.
const void *kerf_splat_data(const kerf_value *value);

// Whether the op only shows its operand's elements in other places, as a view can.
bool kerf_only_moves(const kerf_op *op);
// The type that an f32 value was widened from, which holds it exactly; else f32.
kerf_dtype kerf_widened_from(const kerf_value *value);
// The elements in each row that `op` reduces; 0 if it is not a reduction of the last dimensions.
int64_t kerf_reduced_columns(const kerf_op *op);

#endif
