// Ops that make tensors, tell their shapes, or lay their elements out anew.
#include <math.h>
#include <string.h>

#include "formats/onnx/site.h"

static void identity(onnx_site *s) { s->out[0] = s->in[0]; }

static void constant(onnx_site *s) {
  const onnx_attr *a = s->attrs.count == 1 ? onnx_find(s, s->attrs.at->name) : NULL;
  ONNX_DEMAND(s, a, "needs one value");
  if (a->tensor) {
    s->out[0] = onnx_tensor_value(s, a->tensor);
    return;
  }
  bool is_integer = kerf_starts_with(a->name, "value_int");
  ONNX_REFUSE_IF(s, !is_integer && !kerf_starts_with(a->name, "value_float"),
                 "has '%s', which kerf does not support", a->name);
  int count = is_integer ? a->integers.count : a->reals.count;
  kerf_shape shape = {kerf_ends_with(a->name, "s") || count != 1, {count}};
  s->out[0] = is_integer && count
                  ? kerf_build_constant(s->b, &(kerf_tensor){{KERF_I64, shape}, a->integers.at})
                  : onnx_constant(s, is_integer ? KERF_I64 : KERF_F32, shape, a->reals.at);
}

static void constant_of_shape(onnx_site *s) {
  const onnx_attr *a = onnx_find(s, "value");
  kerf_value *x = a && a->tensor ? onnx_tensor_value(s, a->tensor)
                                 : kerf_build_splat(s->b, &(kerf_type){KERF_F32}, 0);
  x = onnx_reshape(s, x, (kerf_shape){0});
  s->out[0] =
      kerf_build_broadcast(s->b, x, onnx_shape(s, onnx_settle(s, s->in[0])), (kerf_list){0});
}

static void shape(onnx_site *s) {
  int rank = onnx_rank(s->in[0]);
  int64_t ends[] = {onnx_int(s, "start", 0), onnx_int(s, "end", rank)};
  for (int i = 0; i < 2; i++)
    ends[i] = kerf_max(kerf_min(ends[i] < 0 ? ends[i] + rank : ends[i], rank), 0);
  s->out[0] = kerf_build_constant(
      s->b, &(kerf_tensor){{KERF_I64, KERF_SHAPE(kerf_max(ends[1] - ends[0], 0))},
                           s->in[0]->type.shape.dims + ends[0]});
}

static void size(onnx_site *s) {
  s->out[0] = kerf_build_splat(s->b, &(kerf_type){KERF_I64},
                               (double)kerf_shape_count(&s->in[0]->type.shape));
}

static void range(onnx_site *s) {
  double numbers[3];
  onnx_find(s, "stash_type");
  for (int i = 0; i < 3; i++) {
    s->in[i] = onnx_reshape(s, s->in[i], (kerf_shape){0});
    numbers[i] = *onnx_settle(s, s->in[i]).reals;
  }
  double count = fmax(ceil((numbers[1] - numbers[0]) / numbers[2]), 0);
  ONNX_DEMAND(s, count <= (double)KERF_MAX_ELEMENTS, "has no end, or too many elements");
  kerf_value *steps = onnx_count(s, s->in[0]->type.dtype, (int64_t)count, 0, 1);
  s->out[0] = numbers[0] == 0 && numbers[2] == 1
                  ? steps
                  : ONNX_FORMULA(s, "iad", (steps, s->in[0], s->in[2]), "a + i * d");
}

static void reshape(onnx_site *s) {
  kerf_shape wanted = onnx_shape(s, onnx_list(s, "shape", s->in[1]));
  bool copies = !onnx_int(s, "allowzero", 0);
  for (int d = 0; d < wanted.rank && copies; d++)
    if (wanted.dims[d] == 0) wanted.dims[d] = onnx_size(s, s->in[0], d);
  s->out[0] = onnx_reshape(s, s->in[0], wanted);
}

static void flatten(onnx_site *s) {
  kerf_shape flat = KERF_SHAPE(1, 1);
  int rank = onnx_rank(s->in[0]);
  int64_t axis = onnx_int(s, "axis", 1);
  if (axis != rank) axis = onnx_axis(s, axis, rank);
  for (int d = 0; d < rank; d++) flat.dims[d >= axis] *= s->in[0]->type.shape.dims[d];
  s->out[0] = onnx_reshape(s, s->in[0], flat);
}

static void squeeze(onnx_site *s) {
  const kerf_shape *given = &s->in[0]->type.shape;
  onnx_numbers named = onnx_list(s, "axes", s->in[1]);
  kerf_list axes = onnx_axes(s, named, given->rank);
  kerf_shape left = {0};
  for (int d = 0; d < given->rank; d++)
    if (kerf_list_find(&axes, d) < 0 || (named.count < 0 && given->dims[d] != 1))
      onnx_add_size(s, &left, given->dims[d]);
  s->out[0] = onnx_reshape(s, s->in[0], left);
}

static void unsqueeze(onnx_site *s) {
  onnx_numbers named = onnx_list(s, "axes", s->in[1]);
  ONNX_DEMAND(s, named.count >= 0, "needs its axes");
  kerf_shape wider = {onnx_rank(s->in[0]) + named.count};
  kerf_list axes = onnx_axes(s, named, wider.rank);
  for (int d = 0, old = 0; d < wider.rank; d++)
    wider.dims[d] = kerf_list_find(&axes, d) < 0 ? s->in[0]->type.shape.dims[old++] : 1;
  s->out[0] = onnx_reshape(s, s->in[0], wider);
}

static void transpose(onnx_site *s) {
  onnx_numbers named = onnx_list(s, "perm", NULL);
  kerf_list order = onnx_axes(s, named, onnx_rank(s->in[0]));
  for (int d = 0; named.count < 0 && d < order.count; d++) order.at[d] = order.count - 1 - d;
  s->out[0] = kerf_build_transpose(s->b, s->in[0], order);
}

static void expand(onnx_site *s) {
  kerf_value *both[] = {
      s->in[0],
      kerf_build_splat(s->b, &(kerf_type){KERF_BOOL, onnx_shape(s, onnx_settle(s, s->in[1]))}, 0)};
  kerf_nn_broadcast(s->b, both, 2);
  s->out[0] = both[0];
}

static void tile(onnx_site *s) {
  onnx_numbers repeats = onnx_settle(s, s->in[1]);
  kerf_value *x = s->in[0];
  ONNX_DEMAND(s, repeats.count == onnx_rank(x), "needs a count for each dimension");
  for (int d = 0; d < repeats.count; d++) {
    if (repeats.at[d] == 1) continue;
    kerf_shape joined = x->type.shape, copies = kerf_nn_add_dim(s->b, x, d)->type.shape;
    copies.dims[d] = repeats.at[d];
    x = kerf_build_broadcast(s->b, x, copies, kerf_list_others(copies.rank, KERF_LIST(d)));
    onnx_check(s);
    joined.dims[d] *= repeats.at[d];
    x = onnx_reshape(s, x, joined);
  }
  s->out[0] = x;
}

static void move_blocks(onnx_site *s) {
  kerf_value *x = s->in[0];
  int64_t side = onnx_int(s, "blocksize", 0);
  ONNX_DEMAND(s, onnx_rank(x) == 4 && side > 0 && side < 1 << 10,
              "needs images, and a block's size");
  bool depth_leads = onnx_choice(s, "mode", KERF_NAMES("DCR", "CRD"));
  int64_t batch = onnx_size(s, x, 0), depth = onnx_size(s, x, 1), rows = onnx_size(s, x, 2),
          columns = onnx_size(s, x, 3);
  if (kerf_starts_with(s->rule->name, "Depth")) {
    depth /= side * side;
    x = onnx_reshape(s, x,
                     depth_leads ? KERF_SHAPE(batch, depth, side, side, rows, columns)
                                 : KERF_SHAPE(batch, side, side, depth, rows, columns));
    x = kerf_build_transpose(
        s->b, x, depth_leads ? KERF_LIST(0, 1, 4, 2, 5, 3) : KERF_LIST(0, 3, 4, 1, 5, 2));
    s->out[0] = onnx_reshape(s, x, KERF_SHAPE(batch, depth, rows * side, columns * side));
  } else {
    x = onnx_reshape(s, x, KERF_SHAPE(batch, depth, rows / side, side, columns / side, side));
    x = kerf_build_transpose(
        s->b, x, depth_leads ? KERF_LIST(0, 1, 3, 5, 2, 4) : KERF_LIST(0, 3, 5, 1, 2, 4));
    s->out[0] =
        onnx_reshape(s, x, KERF_SHAPE(batch, depth * side * side, rows / side, columns / side));
  }
}

// Each element's column less its row.
static kerf_value *diagonals(onnx_site *s, const kerf_value *x) {
  kerf_value *rows = onnx_count(s, KERF_I64, onnx_size(s, x, -2), 0, 2);
  return kerf_nn_binary(s->b, KERF_OP_SUBTRACT, onnx_count(s, KERF_I64, onnx_size(s, x, -1), 1, 2),
                        rows);
}

static void eye_like(onnx_site *s) {
  kerf_value *ones =
      kerf_nn_compare(s->b, diagonals(s, s->in[0]), KERF_EQ, (double)onnx_int(s, "k", 0));
  s->out[0] = kerf_build_convert(s->b, ones, onnx_type(s, "dtype", s->in[0]->type.dtype));
}

static void triangle(onnx_site *s) {
  kerf_value *offset = s->in[1] ? s->in[1] : kerf_build_splat(s->b, &(kerf_type){KERF_I64}, 0);
  s->out[0] = ONNX_FORMULA(s, "xdk", (s->in[0], diagonals(s, s->in[0]), offset),
                           onnx_int(s, "upper", 1) ? "d >= k ? x : 0" : "d <= k ? x : 0");
}

static void has_element(onnx_site *s) {
  s->out[0] = kerf_build_splat(s->b, &(kerf_type){KERF_BOOL}, s->in[0] != NULL);
}

// clang-format off
const onnx_rule kerf_onnx_shapes[] = {
    {"Identity", identity, 1, ONNX_SEQUENCES}, {"OptionalGetElement", identity, 1, ONNX_SEQUENCES},
    {"OptionalHasElement", has_element, 0, ONNX_SEQUENCES}, {"Constant", constant},
    {"ConstantOfShape", constant_of_shape, 1}, {"Shape", shape, 1}, {"Size", size, 1},
    {"Range", range, 3, ONNX_WIDENS}, {"Reshape", reshape, 1}, {"Flatten", flatten, 1},
    {"Squeeze", squeeze, 1}, {"Unsqueeze", unsqueeze, 1}, {"Transpose", transpose, 1},
    {"Expand", expand, 2}, {"Tile", tile, 2}, {"DepthToSpace", move_blocks, 1},
    {"SpaceToDepth", move_blocks, 1}, {"EyeLike", eye_like, 1}, {"Trilu", triangle, 1},
    {0}};
// clang-format on
