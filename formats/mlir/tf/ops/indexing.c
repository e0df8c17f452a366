// TensorFlow's ops that index by data. As under XLA, a gather clamps an index that is out of range,
// and a scatter drops it.
#include "formats/mlir/tf/ops/ops.h"

kerf_value *kerf_tf_gather(mlir_site *s, kerf_value *table, kerf_value *indices, int64_t dim) {
  return kerf_site_index_select(s, table, indices, dim, kerf_site_int_or(s, "batch_dims", 0));
}

static void lower_gather(mlir_site *s) {
  int64_t dim = s->in.count == 3 ? kerf_tf_integer(s, s->in.at[2]) : 0;
  site_emit(s, kerf_tf_gather(s, s->in.at[0], s->in.at[1], dim));
}

// For indices into the first `depth` dimensions of `x`, that follow `batch` dimensions of their
// own. Sets the `shape` of all the slices together.
static kerf_indexing leading_indexing(mlir_site *s, const kerf_value *x, const kerf_value *indices,
                                      int batch, int64_t depth, kerf_shape *shape) {
  kerf_indexing indexing = {.index_vector_dim = batch};
  *shape = (kerf_shape){0};
  if (!SITE_REQUIRE(s, batch >= 0 && depth <= rank_of(x), "has indices that do not fit %s",
                    KERF_TYPE_TEXT(&x->type)))
    return indexing;
  *shape = indices->type.shape;
  shape->rank = batch;
  for (int64_t d = depth; d < rank_of(x); d++) kerf_site_push_dim(s, shape, shape_of(x)->dims[d]);
  indexing.window_dims = kerf_list_range(batch, shape->rank);
  indexing.collapsed_dims = indexing.index_map = kerf_list_range(0, depth);
  return indexing;
}

// The last dimension of the indices holds the coordinates.
static kerf_indexing nd_indexing(mlir_site *s, const kerf_value *x, const kerf_value *indices,
                                 kerf_shape *shape) {
  int last = rank_of(indices) - 1;
  return leading_indexing(s, x, indices, last, last < 0 ? 0 : shape_of(indices)->dims[last], shape);
}

static void lower_gather_nd(mlir_site *s) {
  kerf_attrs attrs = {.type = {s->in.at[0]->type.dtype}};
  attrs.indexing = nd_indexing(s, s->in.at[0], s->in.at[1], &attrs.type.shape);
  site_emit(s, kerf_build(s->b, KERF_OP_GATHER, &attrs, s->in.at, 2));
}

static kerf_value *scatter(mlir_site *s, kerf_opcode code, kerf_indexing indexing,
                           kerf_value *operands[3]) {
  kerf_block *regions[] = {kerf_tf_scalar_region(s, operands[0]->type.dtype, code), NULL};
  kerf_values out = kerf_site_build(s, KERF_OP_SCATTER, &(kerf_attrs){.indexing = indexing},
                                    (kerf_values){operands, 3}, regions);
  return out.count ? out.at[0] : operands[0];
}

kerf_value *kerf_tf_scatter_rows(mlir_site *s, kerf_opcode code, kerf_value *x, kerf_value *indices,
                                 kerf_value *updates) {
  kerf_shape shape;
  kerf_indexing indexing = leading_indexing(s, x, indices, rank_of(indices), 1, &shape);
  if (!rank_of(updates)) updates = kerf_build_broadcast(s->b, updates, shape, (kerf_list){0});
  return scatter(s, code, indexing, (kerf_value *[]){x, indices, updates});
}

static void emit_scatter_nd(mlir_site *s, kerf_value *operands[3]) {
  kerf_indexing indexing = nd_indexing(s, operands[0], operands[1], &(kerf_shape){0});
  site_emit(s, scatter(s, (kerf_opcode)site_variant(s), indexing, operands));
}

static void lower_tensor_scatter(mlir_site *s) { emit_scatter_nd(s, s->in.at); }

static void lower_scatter_nd(mlir_site *s) {
  kerf_type type = {s->in.at[1]->type.dtype, kerf_tf_shape(s, s->in.at[2])};
  emit_scatter_nd(s, (kerf_value *[]){kerf_build_splat(s->b, &type, 0), s->in.at[0], s->in.at[1]});
}

// The type of `count` rows, of which `data` has one for each of the `indices`.
static kerf_type rows_type(mlir_site *s, const kerf_value *data, const kerf_value *indices,
                           int64_t count) {
  kerf_shape row = kerf_tf_remove_dims(data->type.shape, kerf_list_range(0, rank_of(indices)));
  return (kerf_type){data->type.dtype, kerf_tf_insert_dim(s, row, 0, count)};
}

static void lower_segment_sum(mlir_site *s) {
  kerf_value *data = s->in.at[0], *ids = s->in.at[1];
  kerf_type type = rows_type(s, data, ids, kerf_tf_integer(s, s->in.at[2]));
  site_emit(s, kerf_tf_scatter_rows(s, KERF_OP_ADD, kerf_build_splat(s->b, &type, 0), ids, data));
}

// The operands are lists of indices, and then the rows for each. A later list wins.
static void lower_dynamic_stitch(mlir_site *s) {
  int lists = s->in.count / 2;
  int64_t rows = 0;
  if (!SITE_REQUIRE(s, s->in.count % 2 == 0, "needs data for each list of indices")) return;
  for (int i = 0; i < lists; i++) {
    tf_integers indices = kerf_tf_integers(s, s->in.at[i]);
    for (int j = 0; j < indices.count; j++) rows = kerf_max(rows, indices.at[j] + 1);
  }
  kerf_type type = rows_type(s, s->in.at[lists], s->in.at[0], rows);
  kerf_value *merged = kerf_build_splat(s->b, &type, 0);
  for (int i = 0; i < lists; i++)
    merged = kerf_tf_scatter_rows(s, KERF_OP_SELECT, merged, s->in.at[i], s->in.at[lists + i]);
  site_emit(s, merged);
}

static void lower_one_hot(mlir_site *s) {
  kerf_value *indices = s->in.at[0];
  if (kerf_dtype_size(indices->type.dtype) < sizeof(int32_t))  // The depth might not fit.
    indices = kerf_build_convert(s->b, indices, KERF_I32);
  int dim = kerf_tf_new_dim(s, kerf_site_int_or(s, "axis", -1), indices);
  kerf_type type = indices->type;
  type.shape = kerf_tf_insert_dim(s, type.shape, dim, kerf_tf_integer(s, s->in.at[1]));
  kerf_value *positions = kerf_build_iota(s->b, &type, dim);
  kerf_value *is_hot = kerf_build_compare(
      s->b, KERF_EQ, positions, kerf_nn_unreduce(s->b, indices, KERF_LIST(dim), positions));
  kerf_value *on = kerf_site_spread(s, s->in.at[2], is_hot);
  site_emit(s, kerf_build_select(s->b, is_hot, on, kerf_site_spread(s, s->in.at[3], is_hot)));
}

static void lower_top_k(mlir_site *s) {
  kerf_site_top_k(s, kerf_tf_integer(s, s->in.at[1]), true);
  if (s->out.count == 2)
    s->out.at[1] = kerf_build_convert(s->b, s->out.at[1], kerf_site_result_type(s, 1).dtype);
}

const mlir_rule kerf_tf_indexing_rules[] = {
    {"tf.Gather", lower_gather, 2, "`gather`"},
    {"tf.GatherV2", lower_gather, 3, "`gather`"},
    {"tf.GatherNd", lower_gather_nd, 2, "`gather`"},
    {"tf.ScatterNd", lower_scatter_nd, 3, "`scatter`", .variant = KERF_OP_ADD},
    {"tf.TensorScatterAdd", lower_tensor_scatter, 3, "`scatter`", .variant = KERF_OP_ADD},
    {"tf.TensorScatterUpdate", lower_tensor_scatter, 3, "`scatter`", .variant = KERF_OP_SELECT},
    {"tf.UnsortedSegmentSum", lower_segment_sum, 3, "`scatter`"},
    {"tf.DynamicStitch", lower_dynamic_stitch, 2, "`scatter`", MLIR_MORE_OPERANDS},
    {"tf.OneHot", lower_one_hot, 4, "`iota`, `select`"},
    {"tf.TopKV2", lower_top_k, 2, "`top_k`"},
    {NULL},
};
