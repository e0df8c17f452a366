// The op attention. graph/opcode.h says what it computes.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "graph/nn/nn.h"
#include "graph/ops/common/family.h"

static const kerf_attention_attrs *attrs_of(const kerf_op *op) { return &op->attrs->attention; }

static bool has_row_for_each_key(const kerf_attention_attrs *a, int operand) {
  return operand == KERF_KEYS || operand == KERF_VALUES ||
         (a->has_distances && a->bias_count > 1 && operand == KERF_FIRST_BIAS + 1);
}

// Each dimension of the operand has the size in `shape`, or 1 where `may_repeat` allows.
static kerf_status demand_fit(const kerf_op *op, int operand, kerf_dtype dtype,
                              const kerf_shape *shape, unsigned may_repeat) {
  kerf_type want = {dtype, *shape};
  const kerf_shape *got = kerf_operand_shape(op, operand);
  for (int d = 0; d < shape->rank && got->rank == shape->rank; d++)
    if (got->dims[d] == 1 && (may_repeat >> d & 1)) want.shape.dims[d] = 1;
  return kerf_demand_type(op, "an operand", kerf_operand_type(op, operand), &want);
}

static kerf_status demand_tables(const kerf_op *op, int64_t keys) {
  const kerf_attention_attrs *a = attrs_of(op);
  KERF_DEMAND(op, a->bias_count > 0, "has distances, and no table");
  kerf_shape shape = *kerf_operand_shape(op, KERF_QUERIES), list = shape;
  int last = shape.rank - 1, distances = kerf_attention_distances(a);
  shape.dims[last] = kerf_max(kerf_operand_shape(op, KERF_FIRST_BIAS)->dims[last], 1);
  for (int i = KERF_FIRST_BIAS; i < kerf_attention_mask(a); i++) {
    if (has_row_for_each_key(a, i)) shape.dims[a->dim] = keys;
    KERF_TRY(demand_fit(op, i, KERF_F32, &shape, (1U << last) - 1));
  }
  for (int d = 0; d < last; d++) list.dims[d] = 1;
  list.dims[last] = kerf_max(kerf_operand_shape(op, distances)->dims[last], 1);
  return demand_fit(op, distances, KERF_I32, &list, 0);
}

static kerf_status attention_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_attention_attrs *a = attrs_of(op);
  KERF_DEMAND(op, a->bias_count >= 0 && a->bias_count <= KERF_MOST_ATTENTION_BIASES,
              "takes at most %d biases", KERF_MOST_ATTENTION_BIASES);
  KERF_DEMAND(op, op->operand_count == kerf_attention_operand_count(a),
              "takes %d operands, but has %d", kerf_attention_operand_count(a), op->operand_count);
  kerf_shape query = *kerf_operand_shape(op, KERF_QUERIES), shape = query;
  int last = query.rank - 1;
  KERF_TRY(kerf_demand_dim(op, "the dimension of the queries", a->dim, last));
  const kerf_shape *value = kerf_operand_shape(op, KERF_VALUES);
  KERF_DEMAND(op, value->rank == query.rank, "the values and the queries differ in rank");
  unsigned leading = (1U << last) - 1, batch = leading & ~(1U << a->dim);
  kerf_dtype dtype = kerf_operand_type(op, KERF_QUERIES)->dtype;
  if (a->is_partial || (dtype != KERF_F16 && dtype != KERF_BF16)) dtype = KERF_F32;
  KERF_TRY(demand_fit(op, KERF_QUERIES, dtype, &shape, 0));
  shape.dims[a->dim] = value->dims[a->dim];
  KERF_TRY(demand_fit(op, KERF_KEYS, dtype, &shape, batch));
  shape.dims[last] = value->dims[last];
  KERF_TRY(demand_fit(op, KERF_VALUES, dtype, &shape, batch));
  shape = query;
  shape.dims[last] = value->dims[a->dim];
  if (a->has_distances) KERF_TRY(demand_tables(op, value->dims[a->dim]));
  for (int i = a->has_distances ? kerf_attention_mask(a) : KERF_FIRST_BIAS;
       i < kerf_attention_ranges(a); i++)
    KERF_TRY(demand_fit(op, i, KERF_F32, &shape, ~0U));
  shape.dims[last] = 2;
  if (a->has_ranges) KERF_TRY(demand_fit(op, kerf_attention_ranges(a), KERF_I32, &shape, leading));
  shape.dims[last] = value->dims[last] + (a->is_partial ? 2 : 0);
  return kerf_infer_one(out, &(kerf_type){dtype, shape});
}

// Each query is computed by itself, from all the keys of its batch.
static void attention_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *query = kerf_operand_shape(op, KERF_QUERIES);
  for (int d = 0; d < query->rank - 1; d++) {
    int factor = kerf_rule_add_factor(rule, query->dims[d], KERF_FACTOR_PARALLEL);
    kerf_rule_bind_result(rule, 0, d, factor);
    for (int i = 0; i < op->operand_count; i++) {
      bool holds_keys = d == attrs_of(op)->dim && has_row_for_each_key(attrs_of(op), i);
      if (!holds_keys && kerf_operand_shape(op, i)->dims[d] == query->dims[d])
        kerf_rule_bind_operand(rule, i, d, factor);
    }
  }
}

static int64_t shifted_limit(int64_t limit, int64_t start) {
  return llabs(limit) == KERF_NO_LIMIT ? limit : kerf_min(limit + start, KERF_NO_LIMIT);
}

// For queries that start `by` positions after the keys do.
static void shift(kerf_attention_attrs *a, int64_t by) {
  a->low = shifted_limit(a->low, by);
  a->high = shifted_limit(a->high, by);
  if (a->has_distances) a->first_distance += by;
}

static void localize_attention(const kerf_op *op, const kerf_box *result, kerf_attrs *local) {
  shift(&local->attention, result->start[attrs_of(op)->dim]);
}

kerf_value *kerf_attend_to_span(kerf_builder *b, kerf_attention_attrs a,
                                kerf_value *const *operands, int64_t first_query,
                                int64_t first_key) {
  if (b->status) return operands[KERF_QUERIES];
  int count = kerf_attention_operand_count(&a), last = operands[KERF_KEYS]->type.shape.rank - 1;
  int64_t keys = operands[KERF_KEYS]->type.shape.dims[a.dim];
  kerf_value *parts[KERF_MOST_ATTENTION_OPERANDS] = {0};
  for (int i = 0; i < count; i++) {
    int along = i < KERF_FIRST_BIAS || i >= kerf_attention_ranges(&a) ? KERF_NO_DIM
                : has_row_for_each_key(&a, i)                         ? (int)a.dim
                : a.has_distances && i < kerf_attention_mask(&a)      ? KERF_NO_DIM
                                                                      : last;
    bool is_cut = along != KERF_NO_DIM && operands[i]->type.shape.dims[along] > 1;
    parts[i] = is_cut ? kerf_nn_slice(b, operands[i], along, first_key, keys) : operands[i];
  }
  if (a.has_ranges && first_key) {
    kerf_value **ranges = &parts[kerf_attention_ranges(&a)];
    int32_t start[] = {(int32_t)first_key, 0};
    kerf_value *by = kerf_build_constant(b, &(kerf_tensor){{KERF_I32, KERF_SHAPE(2)}, start});
    *ranges = kerf_nn_binary(b, KERF_OP_SUBTRACT, *ranges, by);
  }
  shift(&a, first_query - first_key);
  return kerf_build(b, KERF_OP_ATTENTION, &(kerf_attrs){.attention = a}, parts, count);
}

void kerf_join_attention(kerf_builder *b, kerf_joined_attention *all, kerf_value *partial) {
  if (b->status) return;
  int last = partial->type.shape.rank - 1;
  int64_t width = partial->type.shape.dims[last] - 2;
  kerf_joined_attention own;
  own.sum = kerf_nn_slice(b, partial, last, 0, width);
  own.largest = kerf_nn_slice(b, partial, last, width, 1);
  own.total = kerf_nn_slice(b, partial, last, width + 1, 1);
  if (!all->sum) {
    *all = own;
    return;
  }
  kerf_value *top =
      KERF_FORMULA(b, "ao", (all->largest, own.largest), "maximum(maximum(a, o), %a)", -FLT_MAX);
  kerf_value *old = KERF_FORMULA(b, "at", (all->largest, top), "exponential(a - t)");
  kerf_value *added = KERF_FORMULA(b, "ot", (own.largest, top), "exponential(o - t)");
  all->sum = KERF_FORMULA(b, "axoy", (all->sum, old, own.sum, added), "a * x + o * y");
  all->total = KERF_FORMULA(b, "axoy", (all->total, old, own.total, added), "a * x + o * y");
  all->largest = top;
}

kerf_value *kerf_finish_attention(kerf_builder *b, const kerf_attention_attrs *a,
                                  kerf_joined_attention all) {
  kerf_value *share =
      KERF_FORMULA(b, "t", (all.total), a->zeros_if_empty ? "t = 0 ? t : 1 / t" : "1 / t");
  return kerf_nn_binary(b, KERF_OP_MULTIPLY, all.sum, share);
}

// Counts only the keys inside the window.
static double attention_flops(const kerf_op *op) {
  const kerf_attention_attrs *a = attrs_of(op);
  const kerf_shape *query = kerf_operand_shape(op, KERF_QUERIES);
  const kerf_shape *value = kerf_operand_shape(op, KERF_VALUES);
  int64_t m = query->dims[a->dim], n = value->dims[a->dim], last = query->rank - 1;
  double keys = 0, batch = 1;
  for (int d = 0; d < last; d++) batch *= d == a->dim ? 1 : (double)query->dims[d];
  for (int64_t i = 0, step = kerf_ceil_div(m, 1024); i < m; i += step)
    keys += (double)kerf_min(step, m - i) *
            (double)kerf_max(kerf_min(i + a->high + 1, n) - kerf_max(i + a->low, 0), 0);
  return 2 * batch * keys * (double)(query->dims[last] + value->dims[last]);
}

// Moves the dimension of the queries next to the last, and repeats the rest to fit `scores`.
static kerf_value *by_head(kerf_builder *b, kerf_value *x, int dim, kerf_shape shape, int kept) {
  x = kerf_nn_move_dim(b, x, dim, shape.rank - 2);
  for (int d = shape.rank - kept; d < shape.rank && !b->status; d++)
    shape.dims[d] = x->type.shape.dims[d];
  return kerf_build_broadcast(b, x, shape, kerf_list_range(0, shape.rank));
}

static kerf_value *apply_window(kerf_builder *b, const kerf_attention_attrs *a,
                                kerf_value *scores) {
  kerf_shape shape = scores->type.shape;
  kerf_type plane = {KERF_I64, KERF_SHAPE(shape.dims[shape.rank - 2], shape.dims[shape.rank - 1])};
  kerf_value *key = kerf_build_iota(b, &plane, 1);
  kerf_value *gap = kerf_build_binary(b, KERF_OP_SUBTRACT, key, kerf_build_iota(b, &plane, 0));
  kerf_value *from = kerf_nn_compare(b, gap, KERF_GE, (double)a->low);
  kerf_value *inside =
      kerf_build_binary(b, KERF_OP_AND, from, kerf_nn_compare(b, gap, KERF_LE, (double)a->high));
  inside = kerf_build_broadcast(b, inside, shape, kerf_list_range(shape.rank - 2, shape.rank));
  kerf_value *outside = a->adds_fill ? kerf_build_with(b, KERF_OP_ADD, scores, a->fill)
                                     : kerf_build_splat(b, &scores->type, a->fill);
  return kerf_build_select(b, inside, scores, outside);
}

static kerf_value *apply_ranges(kerf_builder *b, kerf_value *ranges, kerf_value *scores) {
  int last = scores->type.shape.rank - 1;
  kerf_type type = {KERF_I64, scores->type.shape};
  kerf_value *keys =
      kerf_build_iota(b, &(kerf_type){KERF_I64, KERF_SHAPE(type.shape.dims[last])}, 0);
  ranges = kerf_build_convert(b, ranges, KERF_I64);
  kerf_value *gap = kerf_nn_binary(b, KERF_OP_SUBTRACT, keys, kerf_nn_slice(b, ranges, last, 0, 1));
  kerf_value *from = kerf_nn_compare(b, gap, KERF_GE, 0);
  gap = kerf_nn_binary(b, KERF_OP_SUBTRACT, gap, kerf_nn_slice(b, ranges, last, 1, 1));
  kerf_value *inside = kerf_build_binary(b, KERF_OP_AND, from, kerf_nn_compare(b, gap, KERF_LT, 0));
  return kerf_build_select(b, inside, scores, kerf_build_splat(b, &scores->type, -INFINITY));
}

// Gives what the table `operand` adds to each score.
static kerf_value *look_up_bias(kerf_builder *b, const kerf_attention_attrs *a,
                                kerf_value *const *operands, int operand, kerf_shape shape) {
  kerf_value *table = by_head(b, operands[operand], (int)a->dim, shape, 2);
  if (b->status) return table;
  int last = shape.rank - 1;
  int64_t rows = table->type.shape.dims[last - 1], width = table->type.shape.dims[last];
  kerf_type plane = {KERF_I64, KERF_SHAPE(shape.dims[last - 1], shape.dims[last])};
  kerf_value *query = kerf_build_iota(b, &plane, 0), *key = kerf_build_iota(b, &plane, 1);
  kerf_value *gap = kerf_build_binary(b, KERF_OP_SUBTRACT, key, query);
  gap = kerf_build_with(b, KERF_OP_SUBTRACT, gap, (double)a->first_distance);
  kerf_value *list = operands[kerf_attention_distances(a)];
  list = kerf_build_reshape(b, list, KERF_SHAPE(list->type.shape.dims[last]));
  kerf_value *index = kerf_build_convert(b, kerf_build_take(b, list, gap), KERF_I64);
  index = kerf_build_with(b, KERF_OP_MAXIMUM, index, 0);
  index = kerf_build_with(b, KERF_OP_MINIMUM, index, (double)(width - 1));
  kerf_value *row = has_row_for_each_key(a, operand) ? key : query;
  row = kerf_build_with(b, KERF_OP_MULTIPLY, row, rows > 1 ? (double)width : 0);
  index = kerf_build_binary(b, KERF_OP_ADD, index, row);
  shape.dims[--shape.rank - 1] = rows * width;
  return kerf_nn_index_select(b, kerf_build_reshape(b, table, shape), index, last - 1, 0);
}

static kerf_value *zero_empty_rows(kerf_builder *b, kerf_value *scores, kerf_value *weights) {
  kerf_list last = KERF_LIST(scores->type.shape.rank - 1);
  kerf_value *largest = kerf_build_combine(b, KERF_OP_MAXIMUM, scores, last);
  kerf_value *is_empty = kerf_nn_compare(b, largest, KERF_EQ, -INFINITY);
  is_empty = kerf_nn_unreduce(b, is_empty, last, scores);
  return kerf_build_select(b, is_empty, kerf_build_splat(b, &scores->type, 0), weights);
}

kerf_value *kerf_attention_scores(kerf_builder *b, const kerf_attention_attrs *a,
                                  kerf_value *const *operands) {
  int dim = (int)a->dim, last = operands[KERF_QUERIES]->type.shape.rank - 1;
  kerf_list batch = kerf_list_range(0, last - 1);
  kerf_value *queries =
      kerf_nn_move_dim(b, kerf_nn_widen(b, operands[KERF_QUERIES]), dim, last - 1);
  kerf_value *keys = by_head(b, kerf_nn_widen(b, operands[KERF_KEYS]), dim, queries->type.shape, 2);
  kerf_value *scores =
      kerf_build_dot(b, queries, keys, batch, batch, KERF_LIST(last), KERF_LIST(last));
  if (b->status) return scores;
  kerf_shape shape = scores->type.shape;
  if (a->scale != 1) scores = kerf_build_with(b, KERF_OP_MULTIPLY, scores, a->scale);
  for (int i = KERF_FIRST_BIAS; i < kerf_attention_mask(a); i++)
    scores = kerf_build_binary(b, KERF_OP_ADD, scores,
                               a->has_distances ? look_up_bias(b, a, operands, i, shape)
                                                : by_head(b, operands[i], dim, shape, 0));
  if (a->low > -KERF_NO_LIMIT || a->high < KERF_NO_LIMIT) scores = apply_window(b, a, scores);
  if (a->has_mask) {
    kerf_value *kept = kerf_nn_compare(b, operands[kerf_attention_mask(a)], KERF_NE, 0);
    kept = by_head(b, kept, dim, shape, 0);
    scores = kerf_build_select(b, kept, scores, kerf_build_splat(b, &scores->type, a->fill));
  }
  if (a->has_ranges)
    scores = apply_ranges(b, by_head(b, operands[kerf_attention_ranges(a)], dim, shape, 1), scores);
  return scores;
}

kerf_value *kerf_attention_mix(kerf_builder *b, const kerf_attention_attrs *a, kerf_value *weights,
                               kerf_value *values) {
  if (b->status) return weights;
  int last = weights->type.shape.rank - 1;
  kerf_list batch = kerf_list_range(0, last - 1);
  values = by_head(b, values, (int)a->dim, weights->type.shape, 2);
  kerf_value *mixed =
      kerf_build_dot(b, weights, values, batch, batch, KERF_LIST(last), KERF_LIST(last - 1));
  return b->status ? mixed : kerf_nn_move_dim(b, mixed, last - 1, (int)a->dim);
}

static kerf_value *mix_partly(kerf_builder *b, const kerf_attention_attrs *a, kerf_value *scores,
                              kerf_value *values) {
  int last = scores->type.shape.rank - 1;
  kerf_value *parts[3] = {NULL, kerf_build_combine(b, KERF_OP_MAXIMUM, scores, KERF_LIST(last))};
  kerf_value *finite = kerf_build_with(b, KERF_OP_MAXIMUM, parts[1], -FLT_MAX);
  kerf_value *weights = kerf_nn_with_rows(b, KERF_OP_SUBTRACT, scores, finite);
  weights = KERF_FORMULA(b, "x", (weights), "exponential(x)");
  parts[0] = kerf_attention_mix(b, a, weights, values);
  parts[2] = kerf_build_combine(b, KERF_OP_ADD, weights, KERF_LIST(last));
  for (int i = 1; i < 3; i++)
    parts[i] = kerf_nn_move_dim(b, kerf_nn_add_dim(b, parts[i], last), last - 1, (int)a->dim);
  return kerf_build_concatenate(b, parts, 3, last);
}

static kerf_value *decompose_attention(kerf_builder *b, const kerf_attrs *attrs,
                                       kerf_value *const *operands) {
  const kerf_attention_attrs *a = &attrs->attention;
  kerf_value *scores = kerf_attention_scores(b, a, operands);
  if (b->status) return scores;
  if (a->is_partial) return mix_partly(b, a, scores, operands[KERF_VALUES]);
  kerf_value *weights = kerf_nn_plain_softmax(b, scores, scores->type.shape.rank - 1);
  if (a->zeros_if_empty) weights = zero_empty_rows(b, scores, weights);
  kerf_value *mixed = kerf_attention_mix(b, a, weights, kerf_nn_widen(b, operands[KERF_VALUES]));
  return kerf_build_convert(b, mixed, operands[KERF_VALUES]->type.dtype);
}

#define ATTR(name, kind) KERF_ATTR(#name, kind, attention.name)
const kerf_op_def kerf_attention_ops[] = {
    {.code = KERF_OP_ATTENTION,
     .name = "attention",
     .attrs =
         KERF_ATTRS(ATTR(dim, INT), ATTR(scale, DOUBLE), ATTR(low, INT), ATTR(high, INT),
                    ATTR(fill, DOUBLE), ATTR(bias_count, INT), ATTR(adds_fill, BOOL),
                    ATTR(has_mask, BOOL), ATTR(has_ranges, BOOL), ATTR(zeros_if_empty, BOOL),
                    ATTR(has_distances, BOOL), ATTR(first_distance, INT), ATTR(is_partial, BOOL)),
     .operand_count = KERF_ANY_COUNT,
     .infer = attention_shape,
     .factors = attention_factors,
     .localize = localize_attention,
     .reference = kerf_decomposed_reference,
     .decompose = decompose_attention,
     .flops = attention_flops,
     .gradient = kerf_decomposed_gradient},
};
