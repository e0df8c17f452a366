// Moves slices up through the ops that make their operands. An op's sharding rule says along which
// dimensions a part of its result needs only the same part of its operands.
#include "compiler/rewrite/passes.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "graph/passes/rewrite.h"

typedef struct demand {
  kerf_arena *arena;
  const bool *fixed;
  kerf_box **used;  // By value id: a box around all that is read, and later all that is computed.
  bool narrows;
} demand;

static kerf_box whole(const kerf_value *value) { return (kerf_box){.shape = value->type.shape}; }

static bool is_whole(const demand *d, const kerf_value *value) {
  return !d->used[value->id] || kerf_shape_equal(&d->used[value->id]->shape, &value->type.shape);
}

static void add_use(demand *d, const kerf_value *value, kerf_box box) {
  kerf_box *used = d->used[value->id];
  if (!used) d->used[value->id] = kerf_arena_copy(d->arena, &box, sizeof box);
  for (int i = 0; used && i < box.shape.rank; i++) {
    int64_t end = kerf_max(used->start[i] + used->shape.dims[i], box.start[i] + box.shape.dims[i]);
    used->start[i] = kerf_min(used->start[i], box.start[i]);
    used->shape.dims[i] = end - used->start[i];
  }
}

static void use_results(demand *d, const kerf_block *block) {
  for (int i = 0; i < block->results.count; i++)
    add_use(d, block->results.at[i], whole(block->results.at[i]));
}

static void use_all(void *context, const kerf_op *op) {
  for (int i = 0; i < op->operand_count; i++)
    add_use(context, op->operands[i], whole(op->operands[i]));
  for (int r = 0; r < op->region_count; r++) use_results(context, op->regions[r]);
}

// The factor that is all of a dimension of the result, and all of any that it has in the operands;
// else -1.
static int plain_factor(const kerf_op *op, const kerf_rule *rule, int dim) {
  if (rule->results[0][dim].count != 1) return -1;
  int factor = rule->results[0][dim].at[0];
  for (int i = 0; i < op->operand_count; i++) {
    for (int d = 0; d < op->operands[i]->type.shape.rank; d++) {
      const kerf_dim_factors *factors = &rule->operands[i][d];
      for (int f = 0; f < factors->count; f++)
        if (factors->at[f] == factor && factors->count > 1) return -1;
    }
  }
  return rule->factors.at[factor].kind == KERF_FACTOR_PARALLEL ? factor : -1;
}

// What the op reads of an operand for `part` of its result. A slice has no rule here.
static kerf_box needed_of(const kerf_op *op, const kerf_rule *rule, const kerf_box *part,
                          int operand) {
  kerf_box box = whole(op->operands[operand]);
  for (int d = 0; d < box.shape.rank; d++) {
    if (!rule) {
      int64_t step = op->attrs->slice.strides.at[d];
      box.start[d] = op->attrs->slice.start.at[d] + part->start[d] * step;
      box.shape.dims[d] = (part->shape.dims[d] - 1) * step + 1;
    }
    for (int e = 0; rule && e < part->shape.rank; e++) {
      if (part->shape.dims[e] == op->results[0]->type.shape.dims[e] ||
          rule->operands[operand][d].count != 1 || rule->results[0][e].count != 1 ||
          rule->operands[operand][d].at[0] != rule->results[0][e].at[0])
        continue;
      box.start[d] = part->start[e];
      box.shape.dims[d] = part->shape.dims[e];
    }
  }
  return box;
}

static bool may_narrow(const demand *d, const kerf_op *op) {
  if (op->result_count != 1 && op->code != KERF_OP_TOP_K) return false;
  return op->region_count == 0 && !kerf_op_has_effects(op) && op->operand_count > 0 &&
         op->code != KERF_OP_BARRIER && !d->fixed[op->results[0]->id] &&
         kerf_shape_count(&op->results[0]->type.shape) > 0;
}

// Settles what the op computes, and passes its needs on. Less than half is not worth the slices.
static void settle(demand *d, const kerf_op *op) {
  bool has_results = op->result_count > 0;
  const kerf_value *first = has_results ? op->results[0] : NULL;
  if (has_results && op->code == KERF_OP_TOP_K && d->used[op->results[1]->id])
    add_use(d, first, *d->used[op->results[1]->id]);
  bool slices = op->code == KERF_OP_SLICE;
  if (!has_results || !may_narrow(d, op) || (is_whole(d, first) && !slices)) {
    for (int i = 0; i < op->result_count; i++) d->used[op->results[i]->id] = NULL;
    use_all(d, op);
    for (int r = 0; r < op->region_count; r++) kerf_walk(op->regions[r], use_all, d);
    return;
  }
  if (!d->used[first->id]) add_use(d, first, whole(first));
  kerf_box *part = d->used[first->id];
  const kerf_rule *rule = slices ? NULL : kerf_rule_of(d->arena, op);
  for (int i = 0; rule && i < part->shape.rank; i++) {
    int64_t size = first->type.shape.dims[i], end = part->start[i] + part->shape.dims[i];
    if (2 * part->shape.dims[i] <= size && plain_factor(op, rule, i) >= 0) continue;
    part->start[i] = 0;
    part->shape.dims[i] = op->code == KERF_OP_TOP_K && i == part->shape.rank - 1 ? end : size;
  }
  d->narrows |= !is_whole(d, first);
  for (int i = 1; i < op->result_count; i++) d->used[op->results[i]->id] = part;
  for (int i = 0; i < op->operand_count; i++) {
    kerf_box box = needed_of(op, rule, part, i);
    add_use(d, op->operands[i], kerf_shape_count(&box.shape) ? box : whole(op->operands[i]));
  }
}

static kerf_value *part_of(kerf_rewriter *r, const kerf_value *old, kerf_box box) {
  const demand *d = r->context;
  if (kerf_splat_data(old)) {
    kerf_attrs attrs = {{old->type.dtype, box.shape}, .constant = {kerf_splat_data(old), true}};
    return kerf_build(&r->b, KERF_OP_CONSTANT, &attrs, NULL, 0);
  }
  for (int i = 0; old->op && d->used[old->id] && i < box.shape.rank; i++)
    box.start[i] -= d->used[old->id]->start[i];
  return kerf_build_slice(&r->b, kerf_mapped(r, old), &box);
}

static void rewrite(kerf_rewriter *r, const kerf_op *op) {
  const demand *d = r->context;
  const kerf_box *part = op->result_count ? d->used[op->results[0]->id] : NULL;
  if (!part || r->b.block != r->b.graph->body) {
    kerf_rewrite_copy(r, op);
    return;
  }
  const kerf_op_def *def = kerf_op_def_of(op->code);
  const kerf_rule *rule = op->code == KERF_OP_SLICE ? NULL : kerf_rule_of(r->scratch, op);
  kerf_value **operands = KERF_NEW(r->scratch, kerf_value *, op->operand_count);
  for (int i = 0; i < op->operand_count; i++)
    operands[i] = part_of(r, op->operands[i], needed_of(op, rule, part, i));
  kerf_attrs attrs = *op->attrs;
  attrs.type.shape = part->shape;
  if (!rule) attrs.slice.start = (kerf_list){part->shape.rank};
  if (op->code == KERF_OP_TOP_K) attrs.top_k.k = part->shape.dims[part->shape.rank - 1];
  if (rule && def->localize) def->localize(op, part, &attrs);
  const kerf_op *built =
      kerf_build_op(&r->b, &(kerf_op_spec){op->code, op->operand_count, 0, operands, NULL, &attrs});
  for (int i = 0; built && i < op->result_count; i++)
    r->map[op->results[i]->id] = built->results[i];
}

kerf_status kerf_compute_used_parts(kerf_arena *arena, const kerf_graph **graph) {
  const kerf_block *body = (*graph)->body;
  bool has_slices = false;
  for (int i = 0; i < body->ops.count; i++) has_slices |= body->ops.at[i]->code == KERF_OP_SLICE;
  if (!has_slices) return NULL;
  demand d = {arena, kerf_find_fixed(arena, *graph),
              KERF_NEW(arena, kerf_box *, (*graph)->value_count)};
  use_results(&d, body);
  for (int i = body->ops.count - 1; i >= 0; i--) settle(&d, body->ops.at[i]);
  return d.narrows ? kerf_run_pass((kerf_rewriter){rewrite, &d}, arena, graph) : NULL;
}
