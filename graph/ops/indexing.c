// Gather and scatter. Both pair windows of an indexed tensor with the elements of a dense one:
// gather's result, or scatter's updates. The dense tensor has window dimensions, and batch
// dimensions, which run over the index vectors.
#include "graph/ops/common/region.h"
#include "graph/ops/common/walk.h"

typedef struct geometry {
  const kerf_indexing *numbers;
  const kerf_shape *indexed, *indices, *dense;
  kerf_list indexed_window;  // The indexed tensor's dimension for each of `window_dims`.
  kerf_list dense_batch;     // The dense tensor's other dimensions.
  kerf_list indices_batch;   // The dimension of the indices for each of those.
} geometry;

static geometry geometry_of(const kerf_op *op, int indices_operand, const kerf_shape *dense) {
  const kerf_indexing *numbers = &op->attrs->indexing;
  geometry g = {numbers, kerf_operand_shape(op, 0), kerf_operand_shape(op, indices_operand), dense};
  g.indexed_window =
      kerf_other_dims(g.indexed->rank, &numbers->collapsed_dims, &numbers->operand_batch_dims);
  g.dense_batch = kerf_other_dims(dense->rank, &numbers->window_dims, NULL);
  g.indices_batch = kerf_other_dims(g.indices->rank, &KERF_LIST(numbers->index_vector_dim), NULL);
  return g;
}

static kerf_status check_dimension_numbers(const kerf_op *op, const geometry *g) {
  const kerf_indexing *numbers = g->numbers;
  const kerf_list *batching = &numbers->operand_batch_dims;
  KERF_TRY(kerf_demand_dims(op, "the window dimensions", &numbers->window_dims, g->dense->rank));
  KERF_TRY(kerf_demand_ascending(op, "the window dimensions", &numbers->window_dims));
  KERF_TRY(kerf_demand_disjoint_dims(op, "the collapsed and batching dimensions",
                                     &numbers->collapsed_dims, batching, g->indexed->rank));
  KERF_TRY(kerf_demand_disjoint_dims(op, "the indexed and batching dimensions", &numbers->index_map,
                                     batching, g->indexed->rank));
  KERF_TRY(kerf_demand_dims(op, "the batching dimensions of the indices",
                            &numbers->indices_batch_dims, g->indices->rank));
  KERF_TRY(kerf_demand_list(op, "the batching dimensions of the indices",
                            &numbers->indices_batch_dims, batching->count, 0));
  KERF_TRY(
      kerf_demand_dim(op, "index_vector_dim", numbers->index_vector_dim, g->indices->rank + 1));
  KERF_DEMAND(op, !kerf_list_has(&numbers->indices_batch_dims, numbers->index_vector_dim),
              "index_vector_dim is also a batching dimension");
  KERF_DEMAND(op, numbers->window_dims.count == g->indexed_window.count,
              "has %d window dimensions, but the operand keeps %d", numbers->window_dims.count,
              g->indexed_window.count);
  KERF_DEMAND(op, g->dense_batch.count == g->indices_batch.count,
              "the windows have %d batch dimensions, but the indices have %d", g->dense_batch.count,
              g->indices_batch.count);
  return NULL;
}

static kerf_status check_geometry(const kerf_op *op, const geometry *g, kerf_dtype index_dtype) {
  const kerf_indexing *numbers = g->numbers;
  KERF_DEMAND(op, kerf_dtype_is_integer(index_dtype), "the indices are %s, not integers",
              kerf_dtype_name(index_dtype));
  KERF_TRY(check_dimension_numbers(op, g));
  int64_t vector_dim = numbers->index_vector_dim;
  int64_t vector_size = vector_dim < g->indices->rank ? g->indices->dims[vector_dim] : 1;
  KERF_DEMAND(op, numbers->index_map.count == vector_size,
              "indexes %d dimensions with vectors of %" PRId64, numbers->index_map.count,
              vector_size);
  kerf_shape batching = kerf_select_dims(g->indexed, &numbers->operand_batch_dims);
  kerf_shape indices_batching = kerf_select_dims(g->indices, &numbers->indices_batch_dims);
  KERF_DEMAND(op, kerf_shape_equal(&batching, &indices_batching),
              "the operand and the indices differ in the size of a batching dimension");
  kerf_shape batch = kerf_select_dims(g->dense, &g->dense_batch);
  kerf_shape indices_batch = kerf_select_dims(g->indices, &g->indices_batch);
  KERF_DEMAND(op, kerf_shape_equal(&batch, &indices_batch),
              "the windows and the indices differ in the size of a batch dimension");
  for (int i = 0; i < g->indexed_window.count; i++) {
    int64_t size = g->dense->dims[numbers->window_dims.at[i]], dim = g->indexed_window.at[i];
    KERF_DEMAND(op, size <= g->indexed->dims[dim],
                "a window of %" PRId64 " does not fit dimension %" PRId64 ", of size %" PRId64,
                size, dim, g->indexed->dims[dim]);
  }
  return NULL;
}

// The indexed tensor's batching dimension that goes with batch dimension `i`, or -1.
static int64_t batching_dim_for(const geometry *g, int i) {
  int pair = kerf_list_find(&g->numbers->indices_batch_dims, g->indices_batch.at[i]);
  return pair < 0 ? -1 : g->numbers->operand_batch_dims.at[pair];
}

static bool window_is_whole(const geometry *g, int i) {
  return g->dense->dims[g->numbers->window_dims.at[i]] == g->indexed->dims[g->indexed_window.at[i]];
}

// Finds where the window at the index `batch` starts in the indexed tensor, which may be outside
// it. Returns the offset at which it starts in the dense tensor.
static int64_t locate_window(const geometry *g, const kerf_tensor *indices, const int64_t *batch,
                             int64_t *corner) {
  const kerf_indexing *numbers = g->numbers;
  int64_t in_indices[KERF_MAX_RANK + 1] = {0}, in_dense[KERF_MAX_RANK] = {0};
  for (int d = 0; d < g->indexed->rank; d++) corner[d] = 0;
  for (int i = 0; i < g->dense_batch.count; i++)
    in_indices[g->indices_batch.at[i]] = in_dense[g->dense_batch.at[i]] = batch[i];
  for (int i = 0; i < numbers->operand_batch_dims.count; i++)
    corner[numbers->operand_batch_dims.at[i]] = in_indices[numbers->indices_batch_dims.at[i]];
  for (int i = 0; i < numbers->index_map.count; i++) {
    in_indices[numbers->index_vector_dim] = i;
    corner[numbers->index_map.at[i]] =
        kerf_load_index(indices, kerf_shape_offset(g->indices, in_indices));
  }
  return kerf_shape_offset(g->dense, in_dense);
}

// The window in the indexed tensor's dimensions, and the dense tensor's stride for each.
static kerf_shape window_of(const geometry *g, int64_t *dense_strides) {
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(g->dense, strides);
  kerf_shape window = {.rank = g->indexed->rank};
  for (int d = 0; d < window.rank; d++) {
    int i = kerf_list_find(&g->indexed_window, d);
    window.dims[d] = i < 0 ? 1 : g->dense->dims[g->numbers->window_dims.at[i]];
    dense_strides[d] = i < 0 ? 0 : strides[g->numbers->window_dims.at[i]];
  }
  return window;
}

static kerf_status gather_shape(const kerf_op *op, kerf_inferred *out) {
  geometry g = geometry_of(op, 1, &op->attrs->type.shape);
  KERF_TRY(check_geometry(op, &g, kerf_operand_type(op, 1)->dtype));
  return kerf_infer_declared(op, out, &(kerf_type){kerf_operand_type(op, 0)->dtype, *g.dense});
}

static void gather_factors(const kerf_op *op, kerf_rule *rule) {
  geometry g = geometry_of(op, 1, &op->attrs->type.shape);
  for (int i = 0; i < g.dense_batch.count; i++) {
    int64_t dim = g.dense_batch.at[i], batching = batching_dim_for(&g, i);
    int factor = kerf_rule_add_factor(rule, g.dense->dims[dim], KERF_FACTOR_PARALLEL);
    kerf_rule_bind_result(rule, 0, dim, factor);
    kerf_rule_bind_operand(rule, 1, g.indices_batch.at[i], factor);
    if (batching >= 0) kerf_rule_bind_operand(rule, 0, batching, factor);
  }
  // Any start along a dimension that the window fills is clamped to 0, on a shard as on the whole.
  for (int i = 0; i < g.indexed_window.count; i++) {
    if (!window_is_whole(&g, i)) continue;
    int64_t dim = g.numbers->window_dims.at[i];
    int factor = kerf_rule_add_factor(rule, g.dense->dims[dim], KERF_FACTOR_PARALLEL);
    kerf_rule_bind_result(rule, 0, dim, factor);
    kerf_rule_bind_operand(rule, 0, g.indexed_window.at[i], factor);
  }
}

static kerf_status gather_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                    const kerf_tensor *operands, const kerf_tensor *results) {
  geometry g = geometry_of(op, 1, &results->type.shape);
  if (kerf_shape_count(g.indexed) == 0) {  // No index can be clamped into it.
    kerf_fill_tensor(results, &(kerf_scalar){0});
    return NULL;
  }
  kerf_strided from = kerf_strided_of(operands, NULL), to = {.data = results->data};
  kerf_type window = {results->type.dtype, window_of(&g, to.strides)};
  kerf_shape batches = kerf_select_dims(g.dense, &g.dense_batch);
  int64_t batch[KERF_MAX_RANK] = {0}, corner[KERF_MAX_RANK] = {0};
  do {
    to.start = locate_window(&g, &operands[1], batch, corner);
    for (int d = 0; d < window.shape.rank; d++)
      corner[d] = kerf_clamp(corner[d], 0, g.indexed->dims[d] - window.shape.dims[d]);
    from.start = kerf_shape_offset(g.indexed, corner);
    kerf_copy_strided(&window, &to, &from);
  } while (kerf_shape_next(&batches, batch));
  return NULL;
}

static geometry scatter_geometry(const kerf_op *op) {
  int count = op->operand_count / 2;
  return geometry_of(op, count, kerf_operand_shape(op, count + 1));
}

static kerf_status scatter_shape(const kerf_op *op, kerf_inferred *out) {
  int count = op->operand_count / 2;
  KERF_DEMAND(op, count > 0 && op->operand_count % 2 == 1,
              "needs inputs, indices and an update for each input, but has %d operands",
              op->operand_count);
  KERF_TRY(kerf_demand_same_shapes(op, 0, count));
  geometry g = scatter_geometry(op);
  for (int i = 0; i < count; i++)
    KERF_TRY(kerf_demand_type(op, "an update", kerf_operand_type(op, count + 1 + i),
                              &(kerf_type){kerf_operand_type(op, i)->dtype, *g.dense}));
  KERF_TRY(check_geometry(op, &g, kerf_operand_type(op, count)->dtype));
  return kerf_infer_accumulators(op, 0, count, g.indexed, out);
}

static int share_with_updates(kerf_rule *rule, const kerf_op *op, int64_t dim, int64_t update_dim) {
  int count = op->result_count, factor = rule->factors.count;
  kerf_rule_share_dim(rule, op, count, (int)dim);
  for (int i = 0; i < count; i++) kerf_rule_bind_operand(rule, count + 1 + i, update_dim, factor);
  return factor;
}

static void scatter_factors(const kerf_op *op, kerf_rule *rule) {
  geometry g = scatter_geometry(op);
  for (int i = 0; i < g.dense_batch.count; i++) {
    int64_t batching = batching_dim_for(&g, i);
    if (batching < 0) continue;
    int factor = share_with_updates(rule, op, batching, g.dense_batch.at[i]);
    kerf_rule_bind_operand(rule, op->result_count, g.indices_batch.at[i], factor);
  }
  for (int i = 0; i < g.indexed_window.count; i++)
    if (window_is_whole(&g, i) && !kerf_list_has(&g.numbers->index_map, g.indexed_window.at[i]))
      share_with_updates(rule, op, g.indexed_window.at[i], g.numbers->window_dims.at[i]);
}

typedef struct scatterer {
  kerf_callable region;
  int count;
  const kerf_tensor *updates, *results;
  kerf_shape window;
  int64_t update_strides[KERF_MAX_RANK];
} scatterer;

static kerf_status scatter_element(const scatterer *s, int64_t target, int64_t source) {
  for (int i = 0; i < s->count; i++) {
    kerf_dtype dtype = s->results[i].type.dtype;
    s->region.args[i] = kerf_load(dtype, s->results[i].data, target);
    s->region.args[s->count + i] = kerf_load_as(dtype, &s->updates[i], source);
  }
  KERF_TRY(kerf_callable_run(&s->region));
  for (int i = 0; i < s->count; i++)
    kerf_store(s->results[i].type.dtype, s->results[i].data, target, s->region.results[i]);
  return NULL;
}

// Drops each element that falls outside, and keeps the rest of its window.
static kerf_status scatter_window(const scatterer *s, const int64_t *corner, int64_t first_source) {
  const kerf_shape *shape = &s->results->type.shape;
  int64_t index[KERF_MAX_RANK] = {0};
  do {
    int64_t target = 0, source = first_source;
    for (int d = 0; d < shape->rank && target >= 0; d++) {
      int64_t at = corner[d] + index[d];
      target = at < 0 || at >= shape->dims[d] ? -1 : target * shape->dims[d] + at;
      source += index[d] * s->update_strides[d];
    }
    if (target >= 0) KERF_TRY(scatter_element(s, target, source));
  } while (kerf_shape_next(&s->window, index));
  return NULL;
}

static void copy_promoted(const kerf_tensor *to, const kerf_tensor *from) {
  kerf_dtype dtype = to->type.dtype;
  if (dtype == from->type.dtype) {
    kerf_copy_tensor(to, from);
    return;
  }
  int64_t count = kerf_shape_count(&to->type.shape);
  for (int64_t n = 0; n < count; n++) kerf_store(dtype, to->data, n, kerf_load_as(dtype, from, n));
}

static kerf_status scatter_reference(kerf_eval *eval, const kerf_op *op,
                                     const kerf_tensor *operands, const kerf_tensor *results) {
  int count = op->result_count;
  for (int i = 0; i < count; i++) copy_promoted(&results[i], &operands[i]);
  geometry g = scatter_geometry(op);
  if (kerf_shape_count(g.dense) == 0) return NULL;
  scatterer s = {kerf_callable_of(eval, op->regions[0]), count, &operands[count + 1], results};
  s.window = window_of(&g, s.update_strides);
  kerf_shape batches = kerf_select_dims(g.dense, &g.dense_batch);
  int64_t batch[KERF_MAX_RANK] = {0}, corner[KERF_MAX_RANK] = {0};
  do {
    int64_t first_source = locate_window(&g, &operands[count], batch, corner);
    KERF_TRY(scatter_window(&s, corner, first_source));
  } while (kerf_shape_next(&batches, batch));
  return NULL;
}

#define INDEXING_ATTRS                                                    \
  KERF_ATTR("window_dims", LIST, indexing.window_dims),                   \
      KERF_ATTR("collapsed_dims", LIST, indexing.collapsed_dims),         \
      KERF_ATTR("operand_batch_dims", LIST, indexing.operand_batch_dims), \
      KERF_ATTR("indices_batch_dims", LIST, indexing.indices_batch_dims), \
      KERF_ATTR("index_map", LIST, indexing.index_map),                   \
      KERF_ATTR("index_vector_dim", INT, indexing.index_vector_dim)

const kerf_op_def kerf_indexing_ops[] = {
    {.code = KERF_OP_GATHER,
     .name = "gather",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, INDEXING_ATTRS),
     .operand_count = 2,
     .infer = gather_shape,
     .factors = gather_factors,
     .reference = gather_reference,
     .gradient = kerf_gather_gradient},
    {.code = KERF_OP_SCATTER,
     .name = "scatter",
     .attrs = KERF_ATTRS(INDEXING_ATTRS),
     .operand_count = KERF_ANY_COUNT,
     .region_count = 1,
     .infer = scatter_shape,
     .factors = scatter_factors,
     .reference = scatter_reference,
     .gradient = kerf_scatter_gradient},
};
