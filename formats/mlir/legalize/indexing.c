// The ops that index by data: dynamic slices, gather and scatter.
#include "formats/mlir/legalize/site.h"

static void lower_dynamic_slice(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_list sizes = kerf_site_full_list(s, "slice_sizes", rank_of(x));
  kerf_attrs attrs = {.type = {x->type.dtype, kerf_mlir_shape_of_list(sizes)}};
  site_emit(s, kerf_build(s->b, KERF_OP_DYNAMIC_SLICE, &attrs, s->in.at, s->in.count));
}

static void lower_dynamic_update_slice(mlir_site *s) {
  site_emit(s, kerf_build(s->b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, s->in.at, s->in.count));
}

// `names` are those of the lists of kerf_indexing, in its order.
static kerf_indexing read_indexing(mlir_site *s, const char *const names[5]) {
  kerf_indexing indexing = {.index_vector_dim = kerf_site_int_or(s, "index_vector_dim", 0)};
  indexing.window_dims = kerf_site_list(s, names[0]);
  indexing.collapsed_dims = kerf_site_list(s, names[1]);
  indexing.operand_batch_dims = kerf_site_list(s, names[2]);
  indexing.indices_batch_dims = kerf_site_list(s, names[3]);
  indexing.index_map = kerf_site_list(s, names[4]);
  return indexing;
}

static void emit_gather(mlir_site *s, const kerf_indexing *indexing, kerf_list slice_sizes) {
  kerf_value *x = s->in.at[0], *indices = s->in.at[1];
  kerf_list window = {0}, batch = {0};
  for (int d = 0; d < slice_sizes.count; d++) {
    if (kerf_list_find(&indexing->collapsed_dims, d) < 0 &&
        kerf_list_find(&indexing->operand_batch_dims, d) < 0)
      kerf_list_push(&window, slice_sizes.at[d]);
    else if (slice_sizes.at[d] > 1)
      kerf_site_fail(s, KERF_INVALID, "drops dimension %d, whose slice is longer than 1", d);
  }
  for (int d = 0; d < rank_of(indices); d++)
    if (d != indexing->index_vector_dim) kerf_list_push(&batch, shape_of(indices)->dims[d]);

  kerf_attrs attrs = {.type = {x->type.dtype}, .indexing = *indexing};
  for (int d = 0, next_window = 0, next_batch = 0; d < window.count + batch.count; d++) {
    bool in_window = kerf_list_find(&indexing->window_dims, d) >= 0;
    if (!SITE_REQUIRE(s, in_window ? next_window < window.count : next_batch < batch.count,
                      "has offset_dims that do not fit its slices"))
      return;
    kerf_site_push_dim(s, &attrs.type.shape,
                       in_window ? window.at[next_window++] : batch.at[next_batch++]);
  }
  site_emit(s, kerf_build(s->b, KERF_OP_GATHER, &attrs, s->in.at, 2));
}

// With a third operand it is `dynamic_gather`.
static void lower_gather(mlir_site *s) {
  static const char *const names[] = {"offset_dims", "collapsed_slice_dims",
                                      "operand_batching_dims", "start_indices_batching_dims",
                                      "start_index_map"};
  kerf_indexing indexing = read_indexing(s, names);
  int rank = rank_of(s->in.at[0]);
  emit_gather(s, &indexing,
              s->in.count == 3 ? kerf_site_fold(s, s->in.at[2], rank)
                               : kerf_site_full_list(s, "slice_sizes", rank));
}

kerf_value *kerf_site_index_select(mlir_site *s, kerf_value *x, kerf_value *indices, int64_t dim,
                                   int64_t batch) {
  dim = kerf_site_dim(s, dim, x);
  if (batch < 0) batch += rank_of(indices);
  if (!SITE_REQUIRE(s, batch >= 0 && batch <= dim && batch <= rank_of(indices),
                    "has batch_dims out of range"))
    return x;
  return kerf_nn_index_select(s->b, x, indices, (int)dim, (int)batch);
}

static void lower_torch_index_select(mlir_site *s) {
  int64_t dim = kerf_site_int(s, "dim"), batch = kerf_site_int(s, "batch_dims");
  site_emit(s, kerf_site_index_select(s, s->in.at[0], s->in.at[1], dim, batch));
}

static void lower_scatter(mlir_site *s) {
  static const char *const names[] = {"update_window_dims", "inserted_window_dims",
                                      "input_batching_dims", "scatter_indices_batching_dims",
                                      "scatter_dims_to_operand_dims"};
  if (!SITE_REQUIRE(s, s->in.count % 2, "needs an update for each input")) return;
  kerf_attrs attrs = {.indexing = read_indexing(s, names)};
  kerf_block *region = kerf_site_scalar_region(s, 0);
  int count = s->in.count / 2;
  kerf_values operands = kerf_site_promote(s, some_of(s->in, 0, count), region);
  KERF_PUSH(s->scratch, operands, s->in.at[count]);
  kerf_site_append(s, &operands, kerf_site_promote(s, some_of(s->in, count + 1, count), region));
  s->out = kerf_site_build(s, KERF_OP_SCATTER, &attrs, operands, (kerf_block *[]){region, NULL});
}

const mlir_rule kerf_mlir_indexing_rules[] = {
    {"dynamic_slice", lower_dynamic_slice, 1, "`dynamic_slice`", MLIR_MORE_OPERANDS | MLIR_MOVES},
    {"dynamic_update_slice", lower_dynamic_update_slice, 2, "`dynamic_update_slice`",
     MLIR_MORE_OPERANDS | MLIR_MOVES},
    {"gather", lower_gather, 2, "`gather`", MLIR_MOVES},
    {"dynamic_gather", lower_gather, 3, "`gather`", MLIR_MOVES},
    {"torch_index_select", lower_torch_index_select, 2, "`gather`"},
    {"scatter", lower_scatter, 3, "`scatter`", MLIR_MORE_OPERANDS, 1},
    {NULL},
};
