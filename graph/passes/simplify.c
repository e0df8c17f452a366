// The simplifier's driver: peepholes, merging of equal ops, and loop state.
#include "graph/passes/simplify.h"

#include "base/map.h"
#include "graph/ops.h"
#include "graph/passes.h"

// Larger constants are weights: hashing them costs time, and they are never equal.
enum { LARGEST_MERGED_CONSTANT = 4096 };

static kerf_peephole *const peepholes[] = {
    kerf_fold_splats,   kerf_drop_identity,   kerf_name_reduction,
    kerf_expand_power,  kerf_merge_layouts,   kerf_absorb_padding,
    kerf_unmerge_batch, kerf_sink_broadcasts, kerf_sink_transposes};

// An op that later equal ones may reuse, and what it was simplified to.
typedef struct known_op {
  uint64_t hash;
  const kerf_op *op;
  const kerf_block *block;
  kerf_value *result;
} known_op;

typedef struct simplifier {
  kerf_map known_ops;
  const int *uses;  // By the old graph's value ids.
} simplifier;

static bool may_merge(const kerf_op *op) {
  if (op->code == KERF_OP_CONSTANT)
    return op->attrs->constant.splat ||
           kerf_shape_count(&op->attrs->type.shape) <= LARGEST_MERGED_CONSTANT;
  return true;
}

static uint64_t hash_with_operands(const kerf_op *op) {
  uint64_t hash = kerf_op_hash(op);
  for (int i = 0; i < op->operand_count; i++)
    hash = kerf_hash(hash, &op->operands[i]->id, sizeof(int));
  return hash;
}

static bool same_operands(const kerf_op *a, const kerf_op *b) {
  if (a->operand_count != b->operand_count) return false;
  for (int i = 0; i < a->operand_count; i++)
    if (a->operands[i] != b->operands[i]) return false;
  return true;
}

// Annotations belong to one value, and barriers and effects to one place in the program.
static bool is_untouchable(const kerf_op *op) {
  return op->result_count != 1 || op->results[0]->sharding || op->code == KERF_OP_BARRIER ||
         op->code == KERF_OP_SHARD || kerf_op_is(op, KERF_CONTROL_FLOW) || kerf_op_has_effects(op);
}

static kerf_value *simplify_op(kerf_rewriter *r, const kerf_op *op) {
  if (!may_merge(op)) return op->results[0];
  kerf_map *known_ops = &((simplifier *)r->context)->known_ops;
  uint64_t hash = hash_with_operands(op);
  const known_op *equal = kerf_map_get(known_ops, &hash, sizeof hash);
  bool visible = equal && (equal->block == r->b.block || equal->block == r->b.graph->body);
  if (visible && equal->op->placement == op->placement && same_operands(equal->op, op) &&
      kerf_op_same(equal->op, op))
    return equal->result;

  kerf_value *result = NULL;
  for (size_t i = 0; i < KERF_COUNT(peepholes) && !result; i++) result = peepholes[i](r, op);
  known_op *known = KERF_NEW(r->scratch, known_op, 1);
  *known = (known_op){hash, op, r->b.block, result ? result : op->results[0]};
  kerf_map_put(known_ops, r->scratch, &known->hash, sizeof hash, known);
  return known->result;
}

kerf_value *kerf_emit(kerf_rewriter *r, kerf_opcode code, const kerf_attrs *attrs,
                      kerf_value *const *operands, int operand_count) {
  kerf_value *value = kerf_build(&r->b, code, attrs, operands, operand_count);
  return r->b.status ? value : simplify_op(r, value->op);
}

kerf_value *kerf_emit_splat(kerf_rewriter *r, const kerf_type *type, const void *element) {
  kerf_attrs attrs = {.type = *type, .constant = {element, true}};
  return kerf_emit(r, KERF_OP_CONSTANT, &attrs, NULL, 0);
}

kerf_value *kerf_emit_broadcast(kerf_rewriter *r, kerf_value *x, const kerf_shape *shape,
                                const kerf_list *dims) {
  kerf_attrs attrs = {.type = {x->type.dtype, *shape}, .dims = *dims};
  return kerf_emit(r, KERF_OP_BROADCAST, &attrs, &x, 1);
}

static bool is_passed_along(const kerf_op *loop, int index) {
  const kerf_value *next = loop->regions[1]->results.at[index];
  return next == loop->regions[1]->args.at[index] || next == loop->operands[index];
}

static kerf_block *rewrite_loop_region(kerf_rewriter *r, const kerf_op *loop, int region) {
  const kerf_block *old = loop->regions[region];
  kerf_block *block = kerf_block_new(&r->b);
  for (int i = 0; i < old->args.count; i++)
    r->map[old->args.at[i]->id] = is_passed_along(loop, i)
                                      ? kerf_mapped(r, loop->operands[i])
                                      : kerf_block_add_arg(&r->b, block, &old->args.at[i]->type);
  kerf_rewrite_ops(r, old, block);
  for (int i = 0; i < old->results.count && !r->b.status; i++)
    if (region == 0 || !is_passed_along(loop, i))
      kerf_block_add_result(&r->b, block, kerf_mapped(r, old->results.at[i]));
  return block;
}

// Frameworks thread a loop's weights through its state. Used directly, they stay variables.
static void rewrite_loop(kerf_rewriter *r, const kerf_op *loop) {
  kerf_values state = {0};
  for (int i = 0; i < loop->operand_count; i++)
    if (!is_passed_along(loop, i)) KERF_PUSH(r->scratch, state, kerf_mapped(r, loop->operands[i]));
  kerf_block *regions[2];
  for (int region = 0; region < 2; region++) regions[region] = rewrite_loop_region(r, loop, region);
  kerf_op_spec spec = {KERF_OP_WHILE, state.count, 2, state.at, regions, loop->attrs};
  const kerf_op *copy = kerf_build_op(&r->b, &spec);
  for (int i = 0, kept = 0; copy && i < loop->result_count; i++)
    r->map[loop->results[i]->id] =
        is_passed_along(loop, i) ? kerf_mapped(r, loop->operands[i]) : copy->results[kept++];
}

static void rewrite(kerf_rewriter *r, const kerf_op *op) {
  if (op->code == KERF_OP_WHILE) {
    rewrite_loop(r, op);
    return;
  }
  const kerf_op *copy = kerf_rewrite_copy(r, op);
  if (!copy || is_untouchable(copy)) return;
  const simplifier *self = r->context;
  bool may_swap = op->code == KERF_OP_TRANSPOSE && kerf_made_by(op->operands[0], KERF_OP_DOT) &&
                  self->uses[op->operands[0]->id] == 1;
  kerf_value *swapped = may_swap ? kerf_swap_factors(r, copy) : NULL;
  r->map[op->results[0]->id] = swapped ? swapped : simplify_op(r, copy);
}

static kerf_status simplify(kerf_arena *arena, kerf_arena *scratch, const kerf_graph *graph,
                            kerf_graph **out) {
  kerf_graph *simpler = NULL;
  KERF_TRY(kerf_use_integer_products(arena, scratch, graph, &graph));
  simplifier self = {.uses = kerf_count_uses(scratch, graph)};
  kerf_rewriter rewriter = {.rewrite = rewrite, .context = &self};
  KERF_TRY(kerf_rewrite(&rewriter, arena, scratch, graph, &simpler));
  return kerf_fold_scales(arena, scratch, simpler, out);
}

kerf_status kerf_simplify(kerf_arena *arena, const kerf_graph *graph, kerf_graph **out) {
  KERF_RETURN_GUARDED(scratch, simplify(arena, scratch, graph, out));
}
