// The ops that move elements about. A dynamic one is its static twin with folded operands.
#include <assert.h>

#include "formats/mlir/legalize/site.h"

static kerf_shape folded_shape(mlir_site *s, kerf_value *sizes) {
  return kerf_mlir_shape_of_list(kerf_site_fold(s, sizes, KERF_DYNAMIC));
}

static void emit_iota(mlir_site *s, kerf_shape shape) {
  kerf_attrs attrs = {.type = {kerf_site_result_type(s, 0).dtype, shape}};
  attrs.iota.dim = kerf_site_int(s, "iota_dimension");
  site_emit(s, kerf_build(s->b, KERF_OP_IOTA, &attrs, NULL, 0));
}

static void lower_iota(mlir_site *s) { emit_iota(s, kerf_site_static_result_type(s).shape); }

static void lower_dynamic_iota(mlir_site *s) { emit_iota(s, folded_shape(s, s->in.at[0])); }

static void lower_reshape(mlir_site *s) {
  site_emit(s, kerf_build_reshape(s->b, s->in.at[0], kerf_site_static_result_type(s).shape));
}

static void lower_dynamic_reshape(mlir_site *s) {
  kerf_shape shape = folded_shape(s, s->in.at[1]);
  // PyTorch and TensorFlow may leave one size as -1, for whatever remains.
  int64_t *open = NULL;
  for (int d = 0; d < shape.rank && !open; d++)
    if (shape.dims[d] == -1) open = &shape.dims[d];
  if (open) {
    *open = 1;
    if (!kerf_site_try(s, kerf_shape_verify(&shape, s->op->loc))) return;
    int64_t rest = kerf_shape_count(&shape);
    *open = rest ? kerf_shape_count(shape_of(s->in.at[0])) / rest : 0;
  }
  site_emit(s, kerf_build_reshape(s->b, s->in.at[0], shape));
}

static void lower_bitcast(mlir_site *s) {
  kerf_attrs attrs = {.type = {kerf_site_result_type(s, 0).dtype, s->in.at[0]->type.shape}};
  kerf_dtype from = s->in.at[0]->type.dtype, to = attrs.type.dtype;
  size_t from_bits = from == KERF_BOOL ? 1 : 8 * kerf_dtype_size(from);
  size_t to_bits = to == KERF_BOOL ? 1 : 8 * kerf_dtype_size(to);
  assert(to_bits > 0);
  if (from_bits > to_bits) kerf_site_push_dim(s, &attrs.type.shape, (int64_t)(from_bits / to_bits));
  if (from_bits < to_bits && attrs.type.shape.rank) attrs.type.shape.rank--;
  site_emit(s, kerf_build(s->b, KERF_OP_BITCAST, &attrs, s->in.at, 1));
}

static void emit_broadcast(mlir_site *s, kerf_shape shape) {
  kerf_list dims = kerf_site_full_list(s, "broadcast_dimensions", rank_of(s->in.at[0]));
  site_emit(s, kerf_build_broadcast(s->b, s->in.at[0], shape, dims));
}

static void lower_broadcast_in_dim(mlir_site *s) {
  emit_broadcast(s, kerf_site_static_result_type(s).shape);
}

static void lower_dynamic_broadcast(mlir_site *s) {
  emit_broadcast(s, folded_shape(s, s->in.at[1]));
}

static void lower_broadcast(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_shape shape = kerf_mlir_shape_of_list(kerf_site_list(s, "broadcast_sizes"));
  int first = shape.rank;
  for (int d = 0; d < rank_of(x); d++) kerf_site_push_dim(s, &shape, shape_of(x)->dims[d]);
  site_emit(s, kerf_build_broadcast(s->b, x, shape, kerf_list_range(first, shape.rank)));
}

static void lower_transpose(mlir_site *s) {
  kerf_list permutation = kerf_site_full_list(s, "permutation", rank_of(s->in.at[0]));
  site_emit(s, kerf_build_transpose(s->b, s->in.at[0], permutation));
}

static void lower_reverse(mlir_site *s) {
  kerf_attrs attrs = {.dims = kerf_site_list(s, "dimensions")};
  site_emit(s, kerf_build(s->b, KERF_OP_REVERSE, &attrs, s->in.at, 1));
}

static void lower_concatenate(mlir_site *s) {
  kerf_attrs attrs = {.dim = kerf_site_int(s, "dimension")};
  site_emit(s, kerf_build(s->b, KERF_OP_CONCATENATE, &attrs, s->in.at, s->in.count));
}

static void emit_slice(mlir_site *s, kerf_list start, kerf_list limit, kerf_list strides) {
  kerf_value *x = s->in.at[0];
  kerf_attrs attrs = {.type = x->type, .slice = {start, strides}};
  for (int d = 0; d < rank_of(x); d++) {
    if (!SITE_REQUIRE(s,
                      start.at[d] >= 0 && start.at[d] <= limit.at[d] &&
                          limit.at[d] <= shape_of(x)->dims[d] && strides.at[d] > 0,
                      "cannot take %" PRId64 ":%" PRId64 ":%" PRId64 " from dimension %d of %s",
                      start.at[d], limit.at[d], strides.at[d], d, KERF_TYPE_TEXT(&x->type)))
      return;
    attrs.type.shape.dims[d] = kerf_ceil_div(limit.at[d] - start.at[d], strides.at[d]);
  }
  site_emit(s, kerf_build(s->b, KERF_OP_SLICE, &attrs, &x, 1));
}

static void lower_slice(mlir_site *s) {
  int rank = rank_of(s->in.at[0]);
  kerf_list start = kerf_site_full_list(s, "start_indices", rank);
  kerf_list limit = kerf_site_full_list(s, "limit_indices", rank);
  emit_slice(s, start, limit, kerf_site_list_or(s, "strides", rank, 1));
}

// The sizes of a slice whose start depends on data. Exporters write its limit as start + sizes.
static kerf_shape moving_slice_shape(mlir_site *s, const kerf_value *start,
                                     const kerf_value *limit) {
  const kerf_op *sum = limit->op;
  for (int i = 0; sum && sum->code == KERF_OP_ADD && i < 2; i++)
    if (sum->operands[i] == start) return folded_shape(s, sum->operands[1 - i]);
  kerf_shape stated = kerf_site_result_type(s, 0).shape;
  if (kerf_shape_is_static(&stated)) return stated;
  kerf_site_fail(s, KERF_UNSUPPORTED, "has a size that depends on data");
  return (kerf_shape){0};
}

static void lower_real_dynamic_slice(mlir_site *s) {
  kerf_value *x = s->in.at[0], *start = s->in.at[1], *limit = s->in.at[2];
  int rank = rank_of(x);
  kerf_list strides = kerf_site_fold(s, s->in.at[3], rank);
  if (kerf_site_can_fold(s, start) && kerf_site_can_fold(s, limit)) {
    kerf_list starts = kerf_site_fold(s, start, rank), limits = kerf_site_fold(s, limit, rank);
    emit_slice(s, starts, limits, strides);
    return;
  }
  kerf_attrs attrs = {.type = {x->type.dtype, moving_slice_shape(s, start, limit)}};
  kerf_value *operands[1 + KERF_MAX_RANK] = {x};
  for (int d = 0; d < rank; d++) {
    if (strides.at[d] != 1)
      kerf_site_fail(s, KERF_UNSUPPORTED, "has a stride, and a start that depends on data");
    kerf_value *one = kerf_build_slice(s->b, start, &(kerf_box){{d}, KERF_SHAPE(1)});
    operands[1 + d] = kerf_build_reshape(s->b, one, (kerf_shape){0});
  }
  site_emit(s, kerf_build(s->b, KERF_OP_DYNAMIC_SLICE, &attrs, operands, 1 + rank));
}

static void lower_set_dimension_size(mlir_site *s) {
  kerf_box box = {.shape = s->in.at[0]->type.shape};
  int dim = kerf_site_dim(s, kerf_site_int(s, "dimension"), s->in.at[0]);
  box.shape.dims[dim] = kerf_site_fold(s, s->in.at[1], 1).at[0];
  site_emit(s, kerf_build_slice(s->b, s->in.at[0], &box));
}

static void lower_pad(mlir_site *s) {
  int rank = rank_of(s->in.at[0]);
  kerf_attrs attrs = {0};
  attrs.pad.low = kerf_site_full_list(s, "edge_padding_low", rank);
  attrs.pad.high = kerf_site_full_list(s, "edge_padding_high", rank);
  attrs.pad.interior = kerf_site_list_or(s, "interior_padding", rank, 0);
  site_emit(s, kerf_build(s->b, KERF_OP_PAD, &attrs, s->in.at, 2));
}

static void lower_dynamic_pad(mlir_site *s) {
  int rank = rank_of(s->in.at[0]);
  kerf_attrs attrs = {0};
  attrs.pad.low = kerf_site_fold(s, s->in.at[2], rank);
  attrs.pad.high = kerf_site_fold(s, s->in.at[3], rank);
  attrs.pad.interior = kerf_site_fold(s, s->in.at[4], rank);
  site_emit(s, kerf_build(s->b, KERF_OP_PAD, &attrs, s->in.at, 2));
}

const mlir_rule kerf_mlir_layout_rules[] = {
    {"iota", lower_iota, 0, "`iota`"},
    {"dynamic_iota", lower_dynamic_iota, 1, "`iota`"},
    {"reshape", lower_reshape, 1, "`reshape`", MLIR_MOVES | MLIR_KEEPS_AXES},
    {"dynamic_reshape", lower_dynamic_reshape, 2, "`reshape`", MLIR_MOVES | MLIR_KEEPS_AXES},
    {"bitcast_convert", lower_bitcast, 1, "`bitcast_convert`", MLIR_TAKES_STORED},
    {"broadcast", lower_broadcast, 1, "`broadcast_in_dim`", MLIR_MOVES},
    {"broadcast_in_dim", lower_broadcast_in_dim, 1, "`broadcast_in_dim`", MLIR_MOVES},
    {"dynamic_broadcast_in_dim", lower_dynamic_broadcast, 2, "`broadcast_in_dim`", MLIR_MOVES},
    {"transpose", lower_transpose, 1, "`transpose`", MLIR_MOVES | MLIR_KEEPS_AXES},
    {"reverse", lower_reverse, 1, "`reverse`", MLIR_MOVES},
    {"concatenate", lower_concatenate, 1, "`concatenate`", MLIR_MORE_OPERANDS | MLIR_MOVES},
    {"slice", lower_slice, 1, "`slice`", MLIR_MOVES},
    {"real_dynamic_slice", lower_real_dynamic_slice, 4, "`slice` or `dynamic_slice`", MLIR_MOVES},
    {"set_dimension_size", lower_set_dimension_size, 2, "`slice`"},
    {"pad", lower_pad, 2, "`pad`", MLIR_MOVES},
    {"dynamic_pad", lower_dynamic_pad, 5, "`pad`", MLIR_MOVES},
    {NULL},
};
