#include "partitioner/core/form_factors.h"

#include "graph/nn/folds.h"
#include "partitioner/core/slide.h"

static int add_form_factor(kerf_rule *rule, int64_t size, kerf_factor_kind kind) {
  int factor = kerf_rule_add_factor(rule, size, kind);
  rule->factors.at[factor].needs_form = true;
  return factor;
}

// A gather from a table that is split by rows: each device looks up the rows that it has and leaves
// zeros for the rest, so the sum over the devices is the result.
static void add_row_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_indexing *indexing = &op->attrs->indexing;
  if (op->operands[1]->type.dtype == KERF_U64) return;  // Its largest values fit no signed type.
  for (int k = 0; k < indexing->index_map.count; k++) {
    int64_t dim = indexing->index_map.at[k];
    if (kerf_list_find(&indexing->collapsed_dims, dim) < 0) continue;
    int64_t size = op->operands[0]->type.shape.dims[dim];
    kerf_rule_bind_operand(rule, 0, dim, add_form_factor(rule, size, KERF_FACTOR_REDUCTION));
  }
}

// Whether a reduction's region just picks among its arguments, as that of an argmax does. Then it
// does no harm that each device starts from the initial values.
static bool only_picks(const kerf_block *region) {
  for (int i = 0; i < region->ops.count; i++) {
    const kerf_op *op = region->ops.at[i];
    bool decides = op->code == KERF_OP_COMPARE || op->code == KERF_OP_AND || op->code == KERF_OP_OR;
    bool picks =
        op->code == KERF_OP_SELECT || op->code == KERF_OP_MAXIMUM || op->code == KERF_OP_MINIMUM;
    if (!decides && !picks) return false;
  }
  return true;
}

// A reduction that picks: each device picks from its shard, and then from the picks of all. Only
// the major reduced dimension is split, which keeps the elements in order.
static void add_pick_factor(const kerf_op *op, kerf_rule *rule) {
  const kerf_list *dims = &op->attrs->dims;
  if (dims->count == 0 || !only_picks(op->regions[0])) return;
  int64_t major = dims->at[0];
  for (int i = 1; i < dims->count; i++) major = kerf_min(major, dims->at[i]);
  int factor =
      add_form_factor(rule, op->operands[0]->type.shape.dims[major], KERF_FACTOR_REDUCTION);
  for (int i = 0; i < op->result_count; i++) kerf_rule_bind_operand(rule, i, major, factor);
}

// Each device takes the best k of its part of a row, and then the best k of those of all.
static void add_top_k_factor(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *shape = &op->operands[0]->type.shape;
  int factor = add_form_factor(rule, shape->dims[shape->rank - 1], KERF_FACTOR_REDUCTION);
  kerf_rule_bind_operand(rule, 0, shape->rank - 1, factor);
}

static bool has_u64_index(const kerf_op *op, int first, int count) {
  for (int i = first; i < first + count; i++)
    if (op->operands[i]->type.dtype == KERF_U64) return true;  // No signed type holds all of those.
  return false;
}

// Whether devices had better each scatter their own updates and combine the tables, than gather the
// updates. A 16-bit sum would be rounded at other points than on one device.
static bool combines_tables(const kerf_op *op, kerf_opcode *combiner) {
  const kerf_type *table = &op->operands[0]->type, *updates = &op->operands[2]->type;
  return op->result_count == 1 && table->dtype == op->results[0]->type.dtype &&
         table->dtype != KERF_F16 && table->dtype != KERF_BF16 &&
         kerf_shape_count(&table->shape) <= kerf_shape_count(&updates->shape) &&
         kerf_region_combiner(op->regions[0], combiner);
}

static void add_update_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_indexing *indexing = &op->attrs->indexing;
  const kerf_shape *updates = &op->operands[2]->type.shape;
  for (int d = 0, index_dim = 0; d < updates->rank; d++) {
    if (kerf_list_find(&indexing->window_dims, d) >= 0) continue;
    if (index_dim == indexing->index_vector_dim) index_dim++;
    if (rule->operands[2][d].count == 0) {
      int factor = add_form_factor(rule, updates->dims[d], KERF_FACTOR_REDUCTION);
      kerf_rule_bind_operand(rule, 1, index_dim, factor);
      kerf_rule_bind_operand(rule, 2, d, factor);
    }
    index_dim++;
  }
}

static void add_scatter_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_indexing *indexing = &op->attrs->indexing;
  if (combines_tables(op, &rule->combiner)) add_update_factors(op, rule);
  if (has_u64_index(op, op->result_count, 1)) return;
  for (int k = 0; k < indexing->index_map.count; k++) {
    int64_t dim = indexing->index_map.at[k];
    if (kerf_list_find(&indexing->collapsed_dims, dim) < 0) continue;
    int factor = add_form_factor(rule, op->results[0]->type.shape.dims[dim], KERF_FACTOR_PARALLEL);
    for (int i = 0; i < op->result_count; i++) {
      kerf_rule_bind_operand(rule, i, dim, factor);
      kerf_rule_bind_result(rule, i, dim, factor);
    }
  }
}

static void add_update_slice_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *whole = &op->results[0]->type.shape;
  for (int d = 0; d < whole->rank; d++) {
    if (rule->results[0][d].count > 0 || has_u64_index(op, 2 + d, 1)) continue;
    int factor = add_form_factor(rule, whole->dims[d], KERF_FACTOR_PARALLEL);
    kerf_rule_bind_operand(rule, 0, d, factor);
    kerf_rule_bind_result(rule, 0, d, factor);
  }
}

static void add_halo_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *result = &op->results[0]->type.shape;
  bool has_window =
      kerf_is_convolution(op) || op->code == KERF_OP_POOL || op->code == KERF_OP_REDUCE_WINDOW;
  // A scan's halo would be all that comes before it.
  if (op->code == KERF_OP_REDUCE_WINDOW &&
      kerf_window_scans(&op->attrs->window, &op->operands[0]->type.shape, &(kerf_scan_window){0}))
    return;
  for (int d = kerf_is_convolution(op); d < result->rank - kerf_is_convolution(op); d++) {
    if (rule->results[0][d].count > 0 || (has_window && kerf_slide_of(op, d).reach < 1)) continue;
    bool sums = kerf_splits_taps(op, d);
    int factor =
        add_form_factor(rule, result->dims[d], sums ? KERF_FACTOR_REDUCTION : KERF_FACTOR_PARALLEL);
    rule->factors.at[factor].has_halo = true;
    for (int i = 0; i < kerf_halo_operand_count(op); i++)
      kerf_rule_bind_operand(rule, i, d, factor);
    if (sums) kerf_rule_bind_operand(rule, 1, d - 1, factor);
    for (int i = 0; !sums && i < op->result_count; i++) kerf_rule_bind_result(rule, i, d, factor);
  }
}

// Where there are as many keys as queries, each device holds its own tokens' keys and values.
static void bind_keys_to_queries(const kerf_op *op, kerf_rule *rule) {
  int64_t dim = op->attrs->attention.dim, tokens = op->results[0]->type.shape.dims[dim];
  if (tokens < 2 || op->operands[KERF_KEYS]->type.shape.dims[dim] != tokens) return;
  int factor = rule->results[0][dim].at[0];
  rule->factors.at[factor].needs_form = true;
  kerf_rule_bind_operand(rule, KERF_KEYS, dim, factor);
  kerf_rule_bind_operand(rule, KERF_VALUES, dim, factor);
}

void kerf_add_form_factors(const kerf_op *op, kerf_rule *rule) {
  switch (op->code) {
    case KERF_OP_ATTENTION: bind_keys_to_queries(op, rule); break;
    case KERF_OP_GATHER: add_row_factors(op, rule); break;
    case KERF_OP_REDUCE: add_pick_factor(op, rule); break;
    case KERF_OP_TOP_K: add_top_k_factor(op, rule); break;
    case KERF_OP_SCATTER: add_scatter_factors(op, rule); break;
    case KERF_OP_DYNAMIC_UPDATE_SLICE: add_update_slice_factors(op, rule); break;
    case KERF_OP_CONVOLUTION:
    case KERF_OP_POOL:
    case KERF_OP_REDUCE_WINDOW:
    case KERF_OP_PAD:
    case KERF_OP_SLICE:
    case KERF_OP_CONCATENATE:
    case KERF_OP_REVERSE: add_halo_factors(op, rule); break;
    default: break;
  }
}
