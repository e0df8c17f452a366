#include "graph/build.h"

#include "graph/ops.h"

kerf_graph *kerf_graph_new(kerf_arena *arena) {
  kerf_graph *graph = KERF_NEW(arena, kerf_graph, 1);
  graph->arena = arena;
  graph->body = KERF_NEW(arena, kerf_block, 1);
  return graph;
}

kerf_builder kerf_builder_for(kerf_graph *graph) {
  return (kerf_builder){.graph = graph, .block = graph->body};
}

void kerf_builder_follow(kerf_builder *b, const kerf_op *op) {
  b->loc = op->loc;
  b->scope = op->scope;
  b->placement = op->placement;
  b->phase = op->phase;
}

kerf_status kerf_builder_take_status(kerf_builder *b) {
  kerf_status status = b->status;
  b->status = NULL;
  return status;
}

kerf_block *kerf_block_new(kerf_builder *b) { return KERF_NEW(b->graph->arena, kerf_block, 1); }

static kerf_value *new_value(kerf_builder *b, const kerf_block *block, const kerf_type *type) {
  kerf_value *value = KERF_NEW(b->graph->arena, kerf_value, 1);
  value->type = *type;
  value->block = block;
  value->id = b->graph->value_count++;
  return value;
}

static const kerf_type placeholder_type = {.dtype = KERF_F32};

static kerf_value *placeholder(kerf_builder *b) { return new_value(b, NULL, &placeholder_type); }

kerf_value *kerf_block_add_arg(kerf_builder *b, kerf_block *block, const kerf_type *type) {
  if (!b->status) b->status = kerf_shape_verify(&type->shape, b->loc);
  kerf_value *arg = new_value(b, block, b->status ? &placeholder_type : type);
  arg->index = block->args.count;
  KERF_PUSH(b->graph->arena, block->args, arg);
  return arg;
}

void kerf_block_add_result(kerf_builder *b, kerf_block *block, kerf_value *value) {
  KERF_PUSH(b->graph->arena, block->results, value);
}

static kerf_op *new_op(kerf_builder *b, const kerf_op_spec *spec) {
  static const kerf_attrs no_attrs;
  kerf_arena *arena = b->graph->arena;
  kerf_op *op = KERF_NEW(arena, kerf_op, 1);
  *op = (kerf_op){.code = spec->code,
                  .position = b->block->ops.count,
                  .operand_count = spec->operand_count,
                  .region_count = spec->region_count,
                  .operands = KERF_NEW(arena, kerf_value *, spec->operand_count),
                  .regions = KERF_NEW(arena, kerf_block *, spec->region_count),
                  .attrs = &no_attrs,
                  .loc = b->loc,
                  .scope = b->scope,
                  .placement = b->placement,
                  .phase = b->phase};
  for (int i = 0; i < op->operand_count; i++) op->operands[i] = spec->operands[i];
  for (int i = 0; i < op->region_count; i++) op->regions[i] = spec->regions[i];
  if (spec->attrs && kerf_op_def_of(op->code)->attrs)
    op->attrs =
        b->borrows_attrs ? spec->attrs : kerf_arena_copy(arena, spec->attrs, sizeof *spec->attrs);
  return op;
}

kerf_op *kerf_build_op(kerf_builder *b, const kerf_op_spec *spec) {
  if (!b->status && b->graph->op_count >= KERF_MAX_OPS)
    b->status = KERF_ERROR_AT(b->loc, KERF_UNSUPPORTED, "the function is past the limit of %d ops",
                              KERF_MAX_OPS);
  if (b->status) return NULL;
  kerf_arena *arena = b->graph->arena;
  kerf_op *op = new_op(b, spec);
  kerf_inferred inferred = {.arena = arena};
  b->status = kerf_infer_op(op, &inferred);
  if (b->status) return NULL;
  op->result_count = inferred.count;
  op->results = KERF_NEW(arena, kerf_value *, inferred.count);
  for (int i = 0; i < inferred.count; i++) {
    op->results[i] = new_value(b, b->block, &inferred.types[i]);
    op->results[i]->op = op;
    op->results[i]->index = i;
  }
  KERF_PUSH(arena, b->block->ops, op);
  b->graph->op_count++;
  return op;
}

kerf_value *kerf_build(kerf_builder *b, kerf_opcode code, const kerf_attrs *attrs,
                       kerf_value *const *operands, int operand_count) {
  kerf_op_spec spec = {
      .code = code, .operand_count = operand_count, .operands = operands, .attrs = attrs};
  kerf_op *op = kerf_build_op(b, &spec);
  return op && op->result_count > 0 ? op->results[0] : placeholder(b);
}

static void map_to_copy(kerf_value **map, const kerf_value *old, kerf_value *copy) {
  copy->sharding = old->sharding;
  copy->name = old->name;
  map[old->id] = copy;
}

kerf_op *kerf_copy_op(kerf_builder *b, const kerf_op *op, kerf_value **map) {
  kerf_value **operands = KERF_NEW(b->graph->arena, kerf_value *, op->operand_count);
  kerf_block **regions = KERF_NEW(b->graph->arena, kerf_block *, op->region_count);
  for (int i = 0; i < op->operand_count; i++) operands[i] = map[op->operands[i]->id];
  for (int i = 0; i < op->region_count; i++) regions[i] = kerf_copy_block(b, op->regions[i], map);
  kerf_builder there = *b;
  kerf_builder_follow(&there, op);
  kerf_op *copy = kerf_build_op(
      &there,
      &(kerf_op_spec){op->code, op->operand_count, op->region_count, operands, regions, op->attrs});
  b->status = there.status;
  for (int i = 0; i < op->result_count; i++)
    map_to_copy(map, op->results[i], copy ? copy->results[i] : placeholder(b));
  return copy;
}

kerf_block *kerf_copy_block(kerf_builder *b, const kerf_block *block, kerf_value **map) {
  kerf_block *outer = b->block, *copy = kerf_block_new(b);
  b->block = copy;
  for (int i = 0; i < block->args.count; i++)
    map_to_copy(map, block->args.at[i], kerf_block_add_arg(b, copy, &block->args.at[i]->type));
  for (int i = 0; i < block->ops.count; i++) kerf_copy_op(b, block->ops.at[i], map);
  for (int i = 0; i < block->results.count; i++)
    kerf_block_add_result(b, copy, map[block->results.at[i]->id]);
  b->block = outer;
  return copy;
}
