// Building graphs. All of it allocates from the graph's arena.
//
// The first op that breaks its shape rule sets the builder's `status`. From then on each call does
// nothing and returns a placeholder, so a chain of calls needs one check, at its end.
#ifndef KERF_GRAPH_BUILD_H
#define KERF_GRAPH_BUILD_H

#include "graph/graph.h"

typedef struct kerf_builder {
  kerf_graph *graph;
  kerf_block *block;  // Where ops go. Set it to build a region, and set it back.
  kerf_loc loc;       // Given to new ops, as are the next three.
  const char *scope;
  const kerf_placement *placement;
  kerf_phase phase;
  kerf_status status;
  bool borrows_attrs;  // New ops point to the attributes that they are given, and copy none.
} kerf_builder;

kerf_builder kerf_builder_for(kerf_graph *graph);  // At the end of its body.
// Gives the ops that follow the location, scope, placement and phase of `op`.
void kerf_builder_follow(kerf_builder *b, const kerf_op *op);
KERF_MUST_USE kerf_status kerf_builder_take_status(kerf_builder *b);

kerf_block *kerf_block_new(kerf_builder *b);
kerf_value *kerf_block_add_arg(kerf_builder *b, kerf_block *block, const kerf_type *type);
void kerf_block_add_result(kerf_builder *b, kerf_block *block, kerf_value *value);

// The arrays and `attrs`, which may be NULL, are copied. The regions are finished blocks.
typedef struct kerf_op_spec {
  kerf_opcode code;
  int operand_count, region_count;
  kerf_value *const *operands;
  kerf_block *const *regions;
  const kerf_attrs *attrs;
} kerf_op_spec;

// Appends the op and works out its results. Returns NULL once the builder has failed.
kerf_op *kerf_build_op(kerf_builder *b, const kerf_op_spec *spec);
// For an op with one result and no region.
kerf_value *kerf_build(kerf_builder *b, kerf_opcode code, const kerf_attrs *attrs,
                       kerf_value *const *operands, int operand_count);

// For passes. `map` takes the old graph's value ids to new values, and gains the copies' results.
// Regions are copied whole; locations, scopes, names and annotations carry over.
kerf_op *kerf_copy_op(kerf_builder *b, const kerf_op *op, kerf_value **map);
kerf_block *kerf_copy_block(kerf_builder *b, const kerf_block *block, kerf_value **map);

// Shorthands. Those that would change nothing return their operand.
kerf_value *kerf_build_constant(kerf_builder *b, const kerf_tensor *tensor);  // Copies the data.
kerf_value *kerf_build_splat(kerf_builder *b, const kerf_type *type, double value);
kerf_value *kerf_build_variable(kerf_builder *b, const struct kerf_variable *variable);
kerf_value *kerf_build_iota(kerf_builder *b, const kerf_type *type, int dim);
kerf_value *kerf_build_unary(kerf_builder *b, kerf_opcode code, kerf_value *x);
kerf_value *kerf_build_binary(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y);
// As kerf_build_binary, with a splat of `y`.
kerf_value *kerf_build_with(kerf_builder *b, kerf_opcode code, kerf_value *x, double y);
kerf_value *kerf_build_compare(kerf_builder *b, kerf_direction direction, kerf_value *x,
                               kerf_value *y);
kerf_value *kerf_build_select(kerf_builder *b, kerf_value *condition, kerf_value *x, kerf_value *y);
kerf_value *kerf_build_convert(kerf_builder *b, kerf_value *x, kerf_dtype dtype);
kerf_value *kerf_build_reshape(kerf_builder *b, kerf_value *x, kerf_shape shape);
kerf_value *kerf_build_broadcast(kerf_builder *b, kerf_value *x, kerf_shape shape, kerf_list dims);
kerf_value *kerf_build_transpose(kerf_builder *b, kerf_value *x, kerf_list permutation);
kerf_value *kerf_build_slice(kerf_builder *b, kerf_value *x, const kerf_box *box);
kerf_value *kerf_build_concatenate(kerf_builder *b, kerf_value *const *parts, int count, int dim);
kerf_value *kerf_build_combine(kerf_builder *b, kerf_opcode combiner, kerf_value *x,
                               kerf_list dims);
// The result has the operands' element type.
kerf_value *kerf_build_dot(kerf_builder *b, kerf_value *lhs, kerf_value *rhs, kerf_list lhs_batch,
                           kerf_list rhs_batch, kerf_list lhs_contracting,
                           kerf_list rhs_contracting);
// A region that is one op of its two scalar arguments.
kerf_block *kerf_build_binary_region(kerf_builder *b, kerf_opcode code, const kerf_attrs *attrs,
                                     kerf_dtype dtype);
// A gather of rows: the result's shape is that of `indices`, then the table's but for its first.
kerf_value *kerf_build_take(kerf_builder *b, kerf_value *table, kerf_value *indices);

#endif
