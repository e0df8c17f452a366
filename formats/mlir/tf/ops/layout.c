// TensorFlow's ops that move elements about.
#include "formats/mlir/tf/ops/ops.h"

static kerf_value *expand(mlir_site *s, kerf_value *x, int dim) {
  return kerf_build_reshape(s->b, x, kerf_tf_insert_dim(s, x->type.shape, dim, 1));
}

static kerf_value *squeeze(mlir_site *s, kerf_value *x, kerf_list dims) {
  return kerf_build_reshape(s->b, x, kerf_tf_remove_dims(x->type.shape, dims));
}

static void lower_expand_dims(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  site_emit(s, expand(s, x, kerf_tf_new_dim(s, kerf_tf_integer(s, s->in.at[1]), x)));
}

static void lower_squeeze(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_list dims = kerf_site_list(s, "squeeze_dims");
  bool takes_all = !dims.count;
  for (int i = 0; i < dims.count; i++) dims.at[i] = kerf_site_dim(s, dims.at[i], x);
  for (int d = 0; takes_all && d < rank_of(x); d++)
    if (shape_of(x)->dims[d] == 1) kerf_list_push(&dims, d);
  site_emit(s, squeeze(s, x, dims));
}

static void lower_transpose(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_list order = kerf_site_fold(s, s->in.at[1], rank_of(x));
  for (int d = 0; d < order.count; d++) order.at[d] = kerf_site_dim(s, order.at[d], x);
  site_emit(s, kerf_build_transpose(s->b, x, order));
}

static void lower_reverse(mlir_site *s) {
  site_emit(s, kerf_nn_reverse(s->b, s->in.at[0], kerf_tf_axes(s, s->in.at[1], s->in.at[0])));
}

static void lower_broadcast_to(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_shape shape = kerf_tf_shape(s, s->in.at[1]);
  site_emit(s, kerf_build_broadcast(s->b, x, shape,
                                    kerf_list_range(shape.rank - rank_of(x), shape.rank)));
}

static void lower_tile(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_list multiples = kerf_site_fold(s, s->in.at[1], rank_of(x));
  for (int d = 0; d < multiples.count && !site_failed(s); d++) {
    if (multiples.at[d] == 1) continue;
    kerf_shape copies = kerf_tf_insert_dim(s, x->type.shape, d, multiples.at[d]);
    kerf_shape tiled = x->type.shape;
    tiled.dims[d] = tf_times(tiled.dims[d], multiples.at[d]);
    x = kerf_build_broadcast(s->b, x, copies, kerf_list_others(copies.rank, KERF_LIST(d)));
    x = kerf_build_reshape(s->b, x, tiled);
  }
  site_emit(s, x);
}

// The variant says whether the axis is the first operand, or the last.
static void lower_concat(mlir_site *s) {
  int first = site_variant(s), count = s->in.count - 1;
  int64_t axis = kerf_tf_integer(s, s->in.at[first ? 0 : count]);
  int dim = kerf_site_dim(s, axis, s->in.at[first]);
  site_emit(s, kerf_build_concatenate(s->b, s->in.at + first, count, dim));
}

static void lower_pack(mlir_site *s) {
  int dim = kerf_tf_new_dim(s, kerf_site_int_or(s, "axis", 0), s->in.at[0]);
  for (int i = 0; i < s->in.count; i++) s->in.at[i] = expand(s, s->in.at[i], dim);
  site_emit(s, kerf_build_concatenate(s->b, s->in.at, s->in.count, dim));
}

static void emit_equal_parts(mlir_site *s, kerf_value *x, int dim) {
  int64_t count = s->op->results.count, size = shape_of(x)->dims[dim];
  if (!SITE_REQUIRE(s, count ? size % count == 0 : !size,
                    "cannot cut dimension %d of %s into %" PRId64 " equal parts", dim,
                    KERF_TYPE_TEXT(&x->type), count))
    return;
  for (int64_t i = 0; i < count; i++)
    site_emit(s, kerf_nn_slice(s->b, x, dim, i * (size / count), size / count));
}

static void lower_unpack(mlir_site *s) {
  int dim = kerf_site_dim(s, kerf_site_int_or(s, "axis", 0), s->in.at[0]);
  emit_equal_parts(s, s->in.at[0], dim);
  for (int i = 0; i < s->out.count; i++) s->out.at[i] = squeeze(s, s->out.at[i], KERF_LIST(dim));
}

static void lower_split(mlir_site *s) {
  kerf_value *x = s->in.at[1];
  emit_equal_parts(s, x, kerf_site_dim(s, kerf_tf_integer(s, s->in.at[0]), x));
}

// One size may be -1, for whatever remains.
static void lower_split_v(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  tf_integers sizes = kerf_tf_integers(s, s->in.at[1]);
  int dim = kerf_site_dim(s, kerf_tf_integer(s, s->in.at[2]), x);
  int64_t rest = shape_of(x)->dims[dim], start = 0;
  for (int i = 0; i < sizes.count; i++) rest -= kerf_max(sizes.at[i], 0);
  for (int i = 0; i < sizes.count && !site_failed(s); i++) {
    int64_t size = sizes.at[i] == -1 ? rest : sizes.at[i];
    site_emit(s, kerf_nn_slice(s->b, x, dim, start, size));
    start += size;
  }
  if (start != shape_of(x)->dims[dim])
    kerf_site_fail(s, KERF_INVALID, "has sizes that do not add up to dimension %d of %s", dim,
                   KERF_TYPE_TEXT(&x->type));
}

// Reads a pair of sizes for each of `count` dimensions.
static kerf_window read_margins(mlir_site *s, kerf_value *pairs, int count) {
  kerf_window margins;
  kerf_site_padding(s, pairs, count, &margins);
  for (int d = 0; d < count; d++)
    if (margins.low.at[d] < 0 || margins.high.at[d] < 0)
      kerf_site_fail(s, KERF_INVALID, "has negative padding");
  return margins;
}

kerf_value *kerf_tf_pad(mlir_site *s, kerf_value *x, kerf_value *paddings, kerf_value *filler) {
  kerf_window margins = read_margins(s, paddings, rank_of(x));
  return kerf_nn_pad(s->b, x, filler, margins.low, margins.high);
}

static void lower_pad(mlir_site *s) {
  site_emit(s, kerf_tf_pad(s, s->in.at[0], s->in.at[1], s->in.count == 3 ? s->in.at[2] : NULL));
}

static void lower_mirror_pad(mlir_site *s) {
  static const char *const modes[] = {"SYMMETRIC", "REFLECT", NULL};
  int skipped = kerf_site_case(s, "mode", modes, -1);  // Whether the edge is not repeated.
  kerf_value *x = s->in.at[0];
  kerf_window margins = read_margins(s, s->in.at[1], rank_of(x));
  for (int d = 0; d < margins.low.count; d++) {
    int64_t low = margins.low.at[d], high = margins.high.at[d], size = shape_of(x)->dims[d];
    if (!low && !high) continue;
    kerf_value *before = kerf_nn_slice(s->b, x, d, skipped, low);
    kerf_value *after = kerf_nn_slice(s->b, x, d, size - skipped - high, high);
    kerf_value *parts[] = {kerf_nn_reverse(s->b, before, KERF_LIST(d)), x, NULL};
    parts[2] = kerf_nn_reverse(s->b, after, KERF_LIST(d));
    x = kerf_build_concatenate(s->b, parts, 3, d);
  }
  site_emit(s, x);
}

// The variant says whether it goes from space to depth, or back.
static void lower_space_and_depth(mlir_site *s) {
  kerf_value *x = kerf_tf_to_channels_last(s, s->in.at[0]);
  int64_t block = kerf_site_int(s, "block_size");
  if (!SITE_REQUIRE(s, rank_of(x) == 4 && block > 0, "needs rank 4 and a positive block_size"))
    return;
  const int64_t *in = shape_of(x)->dims, area = tf_times(block, block);
  bool to_depth = site_variant(s);
  if (!SITE_REQUIRE(s, to_depth ? in[1] % block == 0 && in[2] % block == 0 : in[3] % area == 0,
                    "has a block_size that does not divide %s", KERF_TYPE_TEXT(&s->in.at[0]->type)))
    return;
  kerf_shape cut = to_depth ? KERF_SHAPE(in[0], in[1] / block, block, in[2] / block, block, in[3])
                            : KERF_SHAPE(in[0], in[1], in[2], block, block, in[3] / area);
  kerf_shape joined =
      to_depth ? KERF_SHAPE(in[0], in[1] / block, in[2] / block, tf_times(in[3], area))
               : KERF_SHAPE(in[0], tf_times(in[1], block), tf_times(in[2], block), in[3] / area);
  x = kerf_nn_move_dim(s->b, kerf_build_reshape(s->b, x, cut), 2, 3);
  site_emit(s, kerf_tf_from_channels_last(s, kerf_build_reshape(s->b, x, joined)));
}

// Returns a block's size in each spatial dimension, and sets the `margins` of every dimension.
static kerf_list read_blocks(mlir_site *s, int sign, kerf_window *margins) {
  int rank = rank_of(s->in.at[0]);
  kerf_list blocks = kerf_site_fold(s, s->in.at[1], KERF_DYNAMIC);
  kerf_window spatial = read_margins(s, s->in.at[2], blocks.count);
  *margins = (kerf_window){.low = {rank}, .high = {rank}};
  for (int i = 0; i < blocks.count; i++) {
    if (!SITE_REQUIRE(s, blocks.count < rank && blocks.at[i] > 0, "has a bad block_shape"))
      return (kerf_list){0};
    margins->low.at[1 + i] = sign * spatial.low.at[i];
    margins->high.at[1 + i] = sign * spatial.high.at[i];
  }
  return blocks;
}

// Each position within a block becomes a part of the batch, the last dimension's varying fastest.
static void lower_space_to_batch(mlir_site *s) {
  kerf_window margins;
  kerf_list blocks = read_blocks(s, 1, &margins);
  kerf_value *x = kerf_nn_pad(s->b, s->in.at[0], NULL, margins.low, margins.high);
  for (int d = blocks.count; d > 0 && !site_failed(s); d--) {
    int64_t block = blocks.at[d - 1];
    kerf_shape shape = x->type.shape;
    shape.dims[d] /= block;
    x = kerf_build_reshape(s->b, x, kerf_tf_insert_dim(s, shape, d + 1, block));
    shape.dims[0] = tf_times(shape.dims[0], block);
    x = kerf_build_reshape(s->b, kerf_nn_move_dim(s->b, x, d + 1, 0), shape);
  }
  site_emit(s, x);
}

static void lower_batch_to_space(mlir_site *s) {
  kerf_window crops;
  kerf_list blocks = read_blocks(s, -1, &crops);
  kerf_value *x = s->in.at[0];
  for (int d = 1; d <= blocks.count && !site_failed(s); d++) {
    int64_t block = blocks.at[d - 1];
    kerf_shape shape = x->type.shape;
    shape.dims[0] /= block;
    x = kerf_build_reshape(s->b, x, kerf_tf_insert_dim(s, shape, 0, block));
    shape.dims[d] = tf_times(shape.dims[d], block);
    x = kerf_build_reshape(s->b, kerf_nn_move_dim(s->b, x, 0, d + 1), shape);
  }
  site_emit(s, kerf_nn_pad(s->b, x, NULL, crops.low, crops.high));
}

// A negative count of diagonals keeps them all.
static void lower_band_part(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value *x = s->in.at[0];
  if (!SITE_REQUIRE(s, rank_of(x) >= 2, "needs matrices")) return;
  int row = rank_of(x) - 2;
  kerf_type matrix = {KERF_I64, KERF_SHAPE(shape_of(x)->dims[row], shape_of(x)->dims[row + 1])};
  kerf_value *in_band = kerf_build_splat(b, &(kerf_type){KERF_BOOL, matrix.shape}, 1);
  for (int side = 0; side < 2; side++) {
    int64_t diagonals = kerf_tf_integer(s, s->in.at[1 + side]);
    if (diagonals < 0) continue;
    kerf_value *away = kerf_build_iota(b, &matrix, side);
    away = kerf_build_binary(b, KERF_OP_SUBTRACT, away, kerf_build_iota(b, &matrix, 1 - side));
    in_band = kerf_build_binary(b, KERF_OP_AND, in_band,
                                kerf_nn_compare(s->b, away, KERF_LE, (double)diagonals));
  }
  in_band = kerf_build_broadcast(b, in_band, x->type.shape, KERF_LIST(row, row + 1));
  site_emit(s, kerf_tf_or_zero(s, in_band, x));
}

const mlir_rule kerf_tf_layout_rules[] = {
    {"tf.ExpandDims", lower_expand_dims, 2, "`reshape`", MLIR_MOVES},
    {"tf.Squeeze", lower_squeeze, 1, "`reshape`", MLIR_MOVES},
    {"tf.Transpose", lower_transpose, 2, "`transpose`", MLIR_MOVES},
    {"tf.ReverseV2", lower_reverse, 2, "`reverse`"},
    {"tf.BroadcastTo", lower_broadcast_to, 2, "`broadcast_in_dim`", MLIR_MOVES},
    {"tf.Tile", lower_tile, 2, "`broadcast_in_dim`, `reshape`", MLIR_MOVES},
    {"tf.Concat", lower_concat, 2, "`concatenate`", MLIR_MORE_OPERANDS, .variant = true},
    {"tf.ConcatV2", lower_concat, 2, "`concatenate`", MLIR_MORE_OPERANDS},
    {"tf.Pack", lower_pack, 1, "`concatenate`", MLIR_MORE_OPERANDS | MLIR_MOVES},
    {"tf.Unpack", lower_unpack, 1, "`slice`", MLIR_MOVES},
    {"tf.Split", lower_split, 2, "`slice`", MLIR_MOVES},
    {"tf.SplitV", lower_split_v, 3, "`slice`", MLIR_MOVES},
    {"tf.Pad", lower_pad, 2, "`pad`"},
    {"tf.PadV2", lower_pad, 3, "`pad`", MLIR_MOVES},
    {"tf.MirrorPad", lower_mirror_pad, 2, "`reverse`, `concatenate`", MLIR_MOVES},
    {"tf.SpaceToDepth", lower_space_and_depth, 1, "`transpose`", MLIR_MOVES, .variant = true},
    {"tf.DepthToSpace", lower_space_and_depth, 1, "`transpose`", MLIR_MOVES},
    {"tf.SpaceToBatchND", lower_space_to_batch, 3, "`pad`, `transpose`"},
    {"tf.BatchToSpaceND", lower_batch_to_space, 3, "`transpose`, `pad`"},
    {"tf.MatrixBandPart", lower_band_part, 3, "`select`"},
    {NULL},
};
