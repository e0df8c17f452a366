#include "backends/gpu/chains.h"

#include "compiler/select/vector_ops.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "graph/passes/rewrite.h"
#include "kernels/gpu/gpu.h"

// Each op adds at most two inputs, so that they fit a kernel's buffers.
enum { MOST_OPERANDS = 3, LONGEST_CHAIN = (KERF_GPU_MAX_BUFFERS - 4) / 2 };

typedef struct chain {
  KERF_ARRAY(const kerf_op *) ops;  // From the last one back.
} chain;

// By the old graph's value ids.
typedef struct finder {
  kerf_arena *arena;
  const bool *fixed;
  int *outside_uses;  // Those that are not by the ops of `user`.
  chain **user, **maker;
} finder;

static bool can_join(const finder *f, const kerf_op *op) {
  return kerf_op_is(op, KERF_ELEMENTWISE) && !kerf_has_vector_form(op) &&
         !f->fixed[op->results[0]->id];
}

// Backwards, so that an op joins a chain only if nothing else uses its result.
static void find_chains(finder *f, const kerf_block *block) {
  for (int i = block->ops.count - 1; i >= 0; i--) {
    const kerf_op *op = block->ops.at[i];
    for (int r = 0; kerf_op_is(op, KERF_CONTROL_FLOW) && r < op->region_count; r++)
      find_chains(f, op->regions[r]);
    if (!can_join(f, op)) continue;
    int id = op->results[0]->id;
    chain *own = f->user[id];
    if (!own || f->outside_uses[id] > 0 || own->ops.count == LONGEST_CHAIN)
      own = KERF_NEW(f->arena, chain, 1);
    f->maker[id] = own;
    KERF_PUSH(f->arena, own->ops, op);
    for (int k = 0; k < op->operand_count; k++) {
      const kerf_value *operand = op->operands[k];
      if (!f->user[operand->id] && operand->block == block) f->user[operand->id] = own;
      f->outside_uses[operand->id] -= f->user[operand->id] == own;
    }
  }
}

typedef struct joiner {
  kerf_rewriter *r;
  kerf_values inputs;          // Of the map.
  kerf_values known, scalars;  // Old values, and what the body has for each.
} joiner;

static kerf_value *note(joiner *j, kerf_value *old, kerf_value *scalar) {
  KERF_PUSH(j->r->scratch, j->known, old);
  KERF_PUSH(j->r->scratch, j->scalars, scalar);
  return scalar;
}

static kerf_value *scalar_for(joiner *j, kerf_value *old) {
  kerf_builder *b = &j->r->b;
  for (int i = 0; i < j->known.count; i++)
    if (j->known.at[i] == old) return j->scalars.at[i];
  kerf_attrs attrs = {.type = {old->type.dtype}, .constant = {kerf_splat_data(old), true}};
  if (attrs.constant.data) return note(j, old, kerf_build(b, KERF_OP_CONSTANT, &attrs, NULL, 0));
  KERF_PUSH(j->r->scratch, j->inputs, kerf_mapped(j->r, old));
  return note(j, old, kerf_block_add_arg(b, b->block, &attrs.type));
}

// Returns NULL if the chain has nothing but constants to work on.
static const kerf_op *build_map(kerf_rewriter *r, const chain *links) {
  joiner j = {r};
  kerf_block *outer = r->b.block, *body = r->b.block = kerf_block_new(&r->b);
  kerf_value *last = NULL;
  for (int i = links->ops.count - 1; i >= 0; i--) {
    const kerf_op *op = links->ops.at[i];
    kerf_value *operands[MOST_OPERANDS];
    for (int k = 0; k < op->operand_count; k++) operands[k] = scalar_for(&j, op->operands[k]);
    kerf_attrs attrs = *op->attrs;
    attrs.type.shape.rank = 0;
    last =
        note(&j, op->results[0], kerf_build(&r->b, op->code, &attrs, operands, op->operand_count));
  }
  kerf_block_add_result(&r->b, body, last);
  r->b.block = outer;
  if (j.inputs.count == 0) return NULL;
  return kerf_build_op(&r->b, &(kerf_op_spec){KERF_OP_MAP, j.inputs.count, 1, j.inputs.at, &body});
}

static bool has_uniform_operand(const kerf_op *op) {
  for (int k = 0; k < op->operand_count; k++)
    if (kerf_splat_data(op->operands[k])) return true;
  return false;
}

// A chain's other ops are copied too, and end up dead.
static void rewrite(kerf_rewriter *r, const kerf_op *op) {
  const finder *f = r->context;
  const chain *links = op->result_count == 1 ? f->maker[op->results[0]->id] : NULL;
  bool ends_one =
      links && links->ops.at[0] == op && (links->ops.count > 1 || has_uniform_operand(op));
  const kerf_op *map = ends_one ? build_map(r, links) : NULL;
  if (map)
    r->map[op->results[0]->id] = map->results[0];
  else
    kerf_rewrite_copy(r, op);
}

kerf_status kerf_join_chains(kerf_arena *arena, kerf_arena *scratch, const kerf_graph *graph,
                             kerf_graph **out) {
  finder f = {scratch, kerf_find_fixed_weights(scratch, graph), kerf_count_uses(scratch, graph),
              KERF_NEW(scratch, chain *, graph->value_count),
              KERF_NEW(scratch, chain *, graph->value_count)};
  find_chains(&f, graph->body);
  kerf_rewriter rewriter = {.rewrite = rewrite, .context = &f};
  return kerf_rewrite(&rewriter, arena, scratch, graph, out);
}
