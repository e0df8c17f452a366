// Slices. A start may depend on data, as a loop's counter does, so long as the size does not.
#include "formats/mlir/tf/ops/ops.h"

// What is taken from one dimension.
typedef struct range {
  int64_t start, size, stride;
  kerf_value *moving_start;  // In place of `start`, or NULL.
} range;

// One number of a list. Looking into the list's parts keeps those that are constant so.
static kerf_value *item_of(mlir_site *s, kerf_value *list, int64_t index) {
  while (list->op && list->op->code == KERF_OP_CONCATENATE) {
    kerf_value *const *part = list->op->operands;
    for (; index >= shape_of(*part)->dims[0]; part++) index -= shape_of(*part)->dims[0];
    list = *part;
  }
  if (list->op && list->op->code == KERF_OP_RESHAPE && !rank_of(list->op->operands[0]))
    return list->op->operands[0];
  return kerf_build_reshape(s->b, kerf_nn_slice(s->b, list, 0, index, 1), (kerf_shape){0});
}

static bool is_list(mlir_site *s, const kerf_value *value, int64_t count) {
  return SITE_REQUIRE(s, kerf_shape_equal(shape_of(value), &KERF_SHAPE(count)),
                      "needs a list of %" PRId64 " numbers, not %s", count,
                      KERF_TYPE_TEXT(&value->type));
}

static kerf_value *take_moving_ranges(mlir_site *s, kerf_value *x, const range *ranges) {
  kerf_attrs attrs = {.type = x->type};
  kerf_value *operands[1 + KERF_MAX_RANK] = {x};
  bool moves = false;
  for (int d = 0; d < rank_of(x); d++) moves |= ranges[d].moving_start != NULL;
  for (int d = 0; moves && d < rank_of(x); d++) {
    kerf_value *start = ranges[d].moving_start;
    if (start) attrs.type.shape.dims[d] = ranges[d].size;
    operands[1 + d] =
        start ? kerf_build_convert(s->b, start, KERF_I64) : kerf_site_scalar(s, KERF_I64, 0);
  }
  return moves ? kerf_build(s->b, KERF_OP_DYNAMIC_SLICE, &attrs, operands, 1 + rank_of(x)) : x;
}

// The same elements with a positive stride. If that turns them round, `dim` joins `reversed`.
static range ascending(range r, int dim, kerf_list *reversed) {
  if (r.size <= 1) return (range){r.size ? r.start : 0, r.size, 1};
  if (r.stride > 0) return r;
  kerf_list_push(reversed, dim);
  return (range){r.start + (r.size - 1) * r.stride, r.size, -r.stride};
}

static kerf_value *take_ranges(mlir_site *s, kerf_value *x, const range *ranges) {
  x = take_moving_ranges(s, x, ranges);
  kerf_attrs attrs = {.type = x->type};
  kerf_list reversed = {0};
  bool is_whole = true;
  for (int d = 0; d < rank_of(x); d++) {
    range r = ascending(ranges[d], d, &reversed);
    is_whole &= !r.start && r.size == shape_of(x)->dims[d];
    attrs.type.shape.dims[d] = r.size;
    kerf_list_push(&attrs.slice.start, r.start);
    kerf_list_push(&attrs.slice.strides, r.stride);
  }
  if (!is_whole) x = kerf_build(s->b, KERF_OP_SLICE, &attrs, &x, 1);
  return kerf_nn_reverse(s->b, x, reversed);
}

static void lower_slice(mlir_site *s) {
  kerf_value *x = s->in.at[0];
  kerf_list sizes = kerf_site_fold(s, s->in.at[2], rank_of(x));
  range ranges[KERF_MAX_RANK] = {0};
  if (!is_list(s, s->in.at[1], rank_of(x))) return;
  for (int d = 0; d < rank_of(x); d++) {
    kerf_value *start = item_of(s, s->in.at[1], d);
    ranges[d] = (range){.size = sizes.at[d], .stride = 1};
    if (sizes.at[d] != -1 && !kerf_site_can_fold(s, start))
      ranges[d].moving_start = start;
    else
      ranges[d].start = kerf_tf_integer(s, start);
    if (sizes.at[d] == -1) ranges[d].size = shape_of(x)->dims[d] - ranges[d].start;
  }
  site_emit(s, take_ranges(s, x, ranges));
}

static bool has_bit(mlir_site *s, const char *mask, int index) {
  return (uint64_t)kerf_site_int_or(s, mask, 0) >> index & 1;
}

// `size` elements from `begin` on, which counts from the end of `length` if it is negative.
static range moving_range(mlir_site *s, kerf_value *begin, int64_t size, int64_t length) {
  kerf_value *wrapped = kerf_build_with(s->b, KERF_OP_ADD, begin, (double)length);
  return (range){0, size, 1,
                 kerf_build_select(s->b, kerf_nn_compare(s->b, begin, KERF_LT, 0), wrapped, begin)};
}

static range single_index(mlir_site *s, kerf_value *begin, int64_t length) {
  if (!kerf_site_can_fold(s, begin)) return moving_range(s, begin, 1, length);
  int64_t index = kerf_tf_integer(s, begin);
  if (index < -length || index >= length)
    kerf_site_fail(s, KERF_INVALID, "has the index %" PRId64 " for a dimension of %" PRId64, index,
                   length);
  return (range){index < 0 ? index + length : index, 1, 1};
}

// As Python bounds the ends of a slice.
static int64_t bounded(mlir_site *s, kerf_value *end, int64_t length, int64_t stride) {
  int64_t index = kerf_tf_integer(s, end), least = stride < 0 ? -1 : 0;
  return kerf_min(kerf_max(index < 0 ? index + length : index, least), length + least);
}

// What is added to `begin` to make `end`, as in x[i:i + 2]; or NULL.
static kerf_value *distance(const kerf_value *begin, const kerf_value *end) {
  for (int i = 0; end->op && end->op->code == KERF_OP_ADD && i < 2; i++)
    if (end->op->operands[i] == begin) return end->op->operands[1 - i];
  return NULL;
}

static range strided_range(mlir_site *s, int spec, int64_t length) {
  kerf_value *begin = item_of(s, s->in.at[1], spec), *end = item_of(s, s->in.at[2], spec);
  if (has_bit(s, "shrink_axis_mask", spec)) return single_index(s, begin, length);
  int64_t stride = kerf_tf_integer(s, item_of(s, s->in.at[3], spec));
  if (!SITE_REQUIRE(s, stride, "has a stride of 0")) return (range){.stride = 1};
  bool open_begin = has_bit(s, "begin_mask", spec), open_end = has_bit(s, "end_mask", spec);
  kerf_value *size = distance(begin, end);
  if (size && stride == 1 && !open_begin && !open_end && !kerf_site_can_fold(s, begin))
    return moving_range(s, begin, kerf_tf_integer(s, size), length);
  int64_t first = stride > 0 ? 0 : length - 1, limit = stride > 0 ? length : -1;
  if (!open_begin) first = bounded(s, begin, length, stride);
  if (!open_end) limit = bounded(s, end, length, stride);
  int64_t span = kerf_max(stride > 0 ? limit - first : first - limit, 0);
  return (range){first, kerf_ceil_div(span, stride > 0 ? stride : -stride), stride};
}

// Each number of the lists stands for a dimension, a new dimension, or an ellipsis.
// Fills in a range for each dimension of `x`, and returns the shape of the result.
static kerf_shape read_specs(mlir_site *s, const kerf_value *x, range *ranges) {
  enum { MAX_SPECS = 2 * KERF_MAX_RANK };
  kerf_shape shape = {0};
  int specs = (int)kerf_min(kerf_shape_count(shape_of(s->in.at[1])), MAX_SPECS);
  for (int i = 1; i < 4; i++)
    if (!is_list(s, s->in.at[i], specs)) return shape;
  int ellipsis = specs, unnamed = rank_of(x);  // Without one, it is at the end.
  for (int i = 0; i < specs; i++) {
    if (has_bit(s, "ellipsis_mask", i) && SITE_REQUIRE(s, ellipsis == specs, "has two ellipses"))
      ellipsis = i;
    else if (!has_bit(s, "new_axis_mask", i))
      unnamed--;
  }
  if (!SITE_REQUIRE(s, unnamed >= 0, "has too many indices for %s", KERF_TYPE_TEXT(&x->type)))
    return shape;
  for (int i = 0, d = 0; i <= specs; i++) {
    for (int n = i == ellipsis ? unnamed : 0; n > 0; n--, d++) {
      ranges[d] = (range){0, shape_of(x)->dims[d], 1};
      kerf_site_push_dim(s, &shape, ranges[d].size);
    }
    if (i == ellipsis || i == specs) continue;
    if (has_bit(s, "new_axis_mask", i)) {
      kerf_site_push_dim(s, &shape, 1);
      continue;
    }
    ranges[d] = strided_range(s, i, shape_of(x)->dims[d]);
    if (!has_bit(s, "shrink_axis_mask", i)) kerf_site_push_dim(s, &shape, ranges[d].size);
    d++;
  }
  return shape;
}

void kerf_tf_strided_slice(mlir_site *s) {
  range ranges[KERF_MAX_RANK] = {0};
  kerf_shape shape = read_specs(s, s->in.at[0], ranges);
  if (!site_failed(s))
    site_emit(s, kerf_build_reshape(s->b, take_ranges(s, s->in.at[0], ranges), shape));
}

// The first operand is the shape that was sliced, and the last is the gradient.
static void lower_strided_slice_grad(mlir_site *s) {
  kerf_value *gradient = s->in.at[4];
  kerf_value whole = {{gradient->type.dtype, kerf_tf_shape(s, s->in.at[0])}};
  range ranges[KERF_MAX_RANK] = {0};
  read_specs(s, &whole, ranges);
  kerf_attrs attrs = {0};
  kerf_list sizes = {0}, reversed = {0};
  for (int d = 0; d < rank_of(&whole) && !site_failed(s); d++) {
    if (ranges[d].moving_start)
      kerf_site_fail(s, KERF_UNSUPPORTED, "has a start that depends on data");
    range r = ascending(ranges[d], d, &reversed);
    int64_t end = r.size ? r.start + (r.size - 1) * r.stride + 1 : 0;
    kerf_list_push(&sizes, r.size);
    kerf_list_push(&attrs.pad.low, r.start);
    kerf_list_push(&attrs.pad.high, shape_of(&whole)->dims[d] - end);
    kerf_list_push(&attrs.pad.interior, r.stride - 1);
  }
  gradient = kerf_build_reshape(s->b, gradient, kerf_mlir_shape_of_list(sizes));
  kerf_value *operands[2] = {kerf_nn_reverse(s->b, gradient, reversed)};
  operands[1] = kerf_site_scalar(s, whole.type.dtype, 0);
  site_emit(s, kerf_build(s->b, KERF_OP_PAD, &attrs, operands, 2));
}

const mlir_rule kerf_tf_slicing_rules[] = {
    {"tf.Slice", lower_slice, 3, "`slice` or `dynamic_slice`", MLIR_MOVES},
    {"tf.StridedSlice", kerf_tf_strided_slice, 4, "`slice` or `dynamic_slice`"},
    {"tf.StridedSliceGrad", lower_strided_slice_grad, 5, "`pad`"},
    {NULL},
};
