// Shapes are known while building, so what TensorFlow computes of them becomes constants.
#include <math.h>

#include "formats/mlir/tf/ops/ops.h"
#include "graph/evaluate.h"

static void lower_shape(mlir_site *s) {
  for (int i = 0; i < s->in.count; i++)
    kerf_tf_emit_integers(s, shape_of(s->in.at[i])->dims, KERF_SHAPE(rank_of(s->in.at[i])));
}

static void lower_rank(mlir_site *s) {
  kerf_tf_emit_integers(s, &(int64_t){rank_of(s->in.at[0])}, (kerf_shape){0});
}

static void lower_size(mlir_site *s) {
  kerf_tf_emit_integers(s, &(int64_t){kerf_shape_count(shape_of(s->in.at[0]))}, (kerf_shape){0});
}

// Pads the two shapes to one rank, and returns the sizes that they broadcast to.
static kerf_list align_shapes(mlir_site *s, kerf_shape shapes[2]) {
  for (int i = 0; i < 2; i++) shapes[i] = kerf_tf_shape(s, s->in.at[i]);
  for (int i = 0; i < 2; i++)
    while (shapes[i].rank < shapes[1 - i].rank) shapes[i] = kerf_tf_insert_dim(s, shapes[i], 0, 1);
  kerf_list common = {0};
  for (int d = 0; d < shapes[0].rank; d++) {
    int64_t a = shapes[0].dims[d], b = shapes[1].dims[d];
    if (a != b && a != 1 && b != 1)
      kerf_site_fail(s, KERF_INVALID, "cannot broadcast the sizes %" PRId64 " and %" PRId64, a, b);
    kerf_list_push(&common, a == 1 ? b : a);
  }
  return common;
}

static void lower_broadcast_args(mlir_site *s) {
  kerf_list common = align_shapes(s, (kerf_shape[2]){0});
  kerf_tf_emit_integers(s, common.at, KERF_SHAPE(common.count));
}

// For each operand of a broadcast, the dimensions over which its gradient is summed.
static void lower_broadcast_gradient_args(mlir_site *s) {
  kerf_shape shapes[2];
  align_shapes(s, shapes);
  bool same = kerf_shape_equal(&shapes[0], &shapes[1]) &&
              kerf_shape_equal(shape_of(s->in.at[0]), shape_of(s->in.at[1]));
  for (int i = 0; i < 2; i++) {
    kerf_list summed = {0};
    for (int d = 0; d < shapes[i].rank && !same; d++)
      if (shapes[i].dims[d] == 1) kerf_list_push(&summed, d);
    kerf_tf_emit_integers(s, summed.at, KERF_SHAPE(summed.count));
  }
}

static void lower_invert_permutation(mlir_site *s) {
  tf_integers order = kerf_tf_integers(s, s->in.at[0]);
  int64_t *inverse = KERF_NEW(s->scratch, int64_t, order.count);
  bool *seen = KERF_NEW(s->scratch, bool, order.count);
  for (int i = 0; i < order.count; i++) {
    int64_t to = order.at[i];
    if (!SITE_REQUIRE(s, to >= 0 && to < order.count && !seen[to], "needs a permutation")) return;
    seen[to] = true;
    inverse[to] = i;
  }
  kerf_tf_emit_integers(s, inverse, KERF_SHAPE(order.count));
}

// Where each operand of a concatenation starts. The operands are the axis and their shapes.
static void lower_concat_offset(mlir_site *s) {
  int64_t start[KERF_MAX_RANK] = {0}, axis = kerf_tf_integer(s, s->in.at[0]);
  for (int i = 1; i < s->in.count; i++) {
    kerf_shape shape = kerf_tf_shape(s, s->in.at[i]);
    int64_t dim = axis < 0 ? axis + shape.rank : axis;
    if (!SITE_REQUIRE(s, dim >= 0 && dim < shape.rank, "has an axis out of range")) return;
    kerf_tf_emit_integers(s, start, KERF_SHAPE(shape.rank));
    start[dim] += shape.dims[dim];
  }
}

static void lower_fill(mlir_site *s) {
  kerf_shape shape = kerf_tf_shape(s, s->in.at[0]);
  site_emit(s, kerf_build_broadcast(s->b, s->in.at[1], shape, (kerf_list){0}));
}

static double folded_real(mlir_site *s, kerf_value *value) {
  kerf_tensor tensor = {0};
  if (!SITE_REQUIRE(s, kerf_shape_count(shape_of(value)) == 1, "needs scalars")) return 0;
  if (kerf_dtype_is_integer(value->type.dtype)) return (double)kerf_tf_integer(s, value);
  if (kerf_site_try(s, kerf_fold(s->scratch, value, KERF_MAX_RANK, KERF_FOLD_ARGUMENTS, &tensor)) &&
      tensor.data)
    return kerf_load_double(value->type.dtype, tensor.data, 0);
  kerf_site_fail(s, KERF_UNSUPPORTED, "has a size that depends on data");
  return 0;
}

static int64_t range_length(mlir_site *s) {
  kerf_shape stated = kerf_site_result_type(s, 0).shape;
  if (stated.rank == 1 && kerf_shape_is_static(&stated)) return stated.dims[0];
  double start = folded_real(s, s->in.at[0]), limit = folded_real(s, s->in.at[1]);
  double delta = folded_real(s, s->in.at[2]), steps = delta != 0 ? (limit - start) / delta : -1;
  if (s->in.at[0]->type.dtype == KERF_F32) steps = (float)steps;
  return SITE_REQUIRE(s, steps >= 0 && steps <= (double)KERF_MAX_ELEMENTS,
                      "cannot go from %g to %g in steps of %g", start, limit, delta)
             ? (int64_t)ceil(steps)
             : 0;
}

static void lower_range(mlir_site *s) {
  kerf_type type = {s->in.at[0]->type.dtype, KERF_SHAPE(0)};
  type.shape.dims[0] = range_length(s);
  kerf_value *steps = kerf_build_iota(s->b, &type, 0);
  steps = kerf_nn_binary(s->b, KERF_OP_MULTIPLY, steps, s->in.at[2]);
  site_emit(s, kerf_nn_binary(s->b, KERF_OP_ADD, steps, s->in.at[0]));
}

const mlir_rule kerf_tf_shape_rules[] = {
    {"tf.Shape", lower_shape, 1, "`constant`", MLIR_TAKES_STORED},
    {"tf.ShapeN", lower_shape, 1, "`constant`", MLIR_MORE_OPERANDS},
    {"tf.Rank", lower_rank, 1, "`constant`"},
    {"tf.Size", lower_size, 1, "`constant`"},
    {"tf.BroadcastArgs", lower_broadcast_args, 2, "`constant`"},
    {"tf.BroadcastGradientArgs", lower_broadcast_gradient_args, 2, "`constant`"},
    {"tf.InvertPermutation", lower_invert_permutation, 1, "`constant`"},
    {"tf.ConcatOffset", lower_concat_offset, 2, "`constant`", MLIR_MORE_OPERANDS},
    {"tf.Fill", lower_fill, 2, "`broadcast_in_dim`"},
    {"tf.Range", lower_range, 3, "`iota`"},
    {NULL},
};
