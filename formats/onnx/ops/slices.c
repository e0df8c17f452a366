// Ops that cut tensors, pad them and join them, and sequences of the parts.
#include <stdlib.h>
#include <string.h>

#include "formats/onnx/site.h"

enum { MOST_PARTS = 1 << 16 };

static void slice(onnx_site *s) {
  kerf_value *x = s->in[0];
  onnx_numbers starts = onnx_list(s, "starts", s->in[1]), ends = onnx_list(s, "ends", s->in[2]);
  onnx_numbers steps = onnx_settle(s, s->in[4]);
  kerf_list axes = onnx_axes(s, onnx_list(s, "axes", s->in[3]), onnx_rank(x));
  ONNX_DEMAND(s,
              starts.count == ends.count && starts.count <= axes.count &&
                  (steps.count < 0 || steps.count == starts.count),
              "needs a start, an end and a step for each axis");
  for (int i = 0; i < starts.count; i++) {
    int dim = (int)axes.at[i];
    int64_t size = onnx_size(s, x, dim), step = steps.count < 0 ? 1 : steps.at[i], back = step < 0;
    ONNX_DEMAND(s, step != 0, "has a step of 0");
    int64_t start =
        kerf_min(kerf_max(starts.at[i] + (starts.at[i] < 0 ? size : 0), 0), size - back);
    int64_t end = kerf_min(kerf_max(ends.at[i] + (ends.at[i] < 0 ? size : 0), -back), size - back);
    int64_t count = kerf_ceil_div(kerf_max(back ? start - end : end - start, 0), llabs(step));
    x = kerf_nn_every(s->b, x, dim,
                      (kerf_range){back ? start + (count - 1) * step : start, count,
                                   count > 1 ? llabs(step) : 1});
    if (back) x = kerf_nn_reverse(s->b, x, KERF_LIST(dim));
  }
  s->out[0] = x;
}

// With no sizes, into parts of `each` and a smaller last one.
static kerf_values cut(onnx_site *s, int dim, onnx_numbers sizes, int64_t count, int64_t each) {
  kerf_values parts = {0};
  int64_t size = onnx_size(s, s->in[0], dim), at = 0;
  ONNX_REFUSE_IF(s, count > MOST_PARTS, "has more than %d parts", MOST_PARTS);
  for (int i = 0; i < (sizes.count > 0 ? sizes.count : count); i++) {
    int64_t length = sizes.count > 0 ? sizes.at[i] : kerf_min(each, size - at);
    kerf_value *part = kerf_nn_part_of_layer(s->b, s->in[0], dim, at, length);
    KERF_PUSH(s->arena, parts, part);
    at += length;
  }
  ONNX_DEMAND(s, at == size, "has parts that add up to %" PRId64 ", not %" PRId64, at, size);
  return parts;
}

static void split(onnx_site *s) {
  int dim = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(s->in[0]));
  ONNX_DEMAND(s, s->out_count > 0 && onnx_int(s, "num_outputs", s->out_count) == s->out_count,
              "needs an output for each part");
  kerf_values parts = cut(s, dim, onnx_list(s, "split", s->in[1]), s->out_count,
                          kerf_ceil_div(onnx_size(s, s->in[0], dim), s->out_count));
  ONNX_DEMAND(s, parts.count == s->out_count, "needs an output for each part");
  for (int i = 0; i < parts.count; i++) s->out[i] = parts.at[i];
}

static void join(onnx_site *s, kerf_value **parts, int count, bool stacks) {
  for (int i = 0; i < count; i++) ONNX_DEMAND(s, parts[i], "leaves an input out");
  ONNX_DEMAND(s, count > 0, "has nothing to join");
  int dim = onnx_axis(s, onnx_int(s, "axis", 1), onnx_rank(*parts) + stacks);
  s->out[0] = (stacks ? kerf_nn_stack : kerf_build_concatenate)(s->b, parts, count, dim);
}

static void concatenate(onnx_site *s) { join(s, s->in, s->in_count, false); }

typedef enum padding { CONSTANT, REFLECT, EDGE, WRAP } padding;

static kerf_value *pad_along(onnx_site *s, kerf_value *x, int dim, const int64_t amounts[2],
                             padding mode, kerf_value *filler) {
  int64_t size = onnx_size(s, x, dim), total = size + amounts[0] + amounts[1];
  kerf_list low = {onnx_rank(x)}, high = low;
  low.at[dim] = amounts[0], high.at[dim] = amounts[1];
  if (!amounts[0] && !amounts[1]) return x;
  if (mode == CONSTANT) return kerf_nn_pad(s->b, x, filler, low, high);
  if (amounts[0] < 0 || amounts[1] < 0) {
    x = pad_along(s, x, dim, (int64_t[]){kerf_min(amounts[0], 0), kerf_min(amounts[1], 0)},
                  CONSTANT, NULL);
    return pad_along(s, x, dim, (int64_t[]){kerf_max(amounts[0], 0), kerf_max(amounts[1], 0)}, mode,
                     NULL);
  }
  ONNX_DEMAND(s, size > 0, "has nothing to pad with");
  kerf_value *at = kerf_build_with(s->b, KERF_OP_SUBTRACT, onnx_count(s, KERF_I64, total, 0, 1),
                                   (double)amounts[0]);
  double period = (double)(mode == WRAP ? size : kerf_max(2 * size - 2, 1));
  if (mode != EDGE)
    at = ONNX_FORMULA(s, "i", (at), "remainder(remainder(i, %a) + %a, %a)", period, period, period);
  if (mode == REFLECT) at = ONNX_FORMULA(s, "i", (at), "minimum(i, %a - i)", period);
  return kerf_nn_index_select(s->b, x, at, dim, 0);  // A gather clamps its indices.
}

static void pad(onnx_site *s) {
  kerf_value *x = s->in[0];
  padding mode = onnx_choice(s, "mode", KERF_NAMES("constant", "reflect", "edge", "wrap"));
  onnx_numbers pads = onnx_list(s, "pads", s->in[1]);
  kerf_list axes = onnx_axes(s, onnx_settle(s, s->in[3]), onnx_rank(x));
  ONNX_DEMAND(s, pads.count == 2 * axes.count, "needs two amounts for each axis");
  kerf_value *filler =
      s->in[2] && kerf_shape_count(&s->in[2]->type.shape)
          ? onnx_reshape(s, s->in[2], (kerf_shape){0})
          : kerf_build_splat(s->b, &(kerf_type){x->type.dtype}, onnx_real(s, "value", 0));
  for (int i = 0; i < axes.count; i++)
    x = pad_along(s, x, (int)axes.at[i], (int64_t[]){pads.at[i], pads.at[axes.count + i]}, mode,
                  filler);
  s->out[0] = x;
}

static void crop_or_pad(onnx_site *s) {
  kerf_value *x = s->in[0];
  onnx_numbers sizes = onnx_settle(s, s->in[1]);
  kerf_list axes = onnx_axes(s, onnx_list(s, "axes", NULL), onnx_rank(x));
  ONNX_DEMAND(s, sizes.count == axes.count, "needs a size for each axis");
  for (int i = 0; i < axes.count; i++) {
    int64_t more = sizes.at[i] - onnx_size(s, x, axes.at[i]);
    x = pad_along(s, x, (int)axes.at[i], (int64_t[]){more / 2, more - more / 2}, CONSTANT, NULL);
  }
  s->out[0] = x;
}

static kerf_values items_of(onnx_site *s) {
  const kerf_values *items = onnx_items(s->in[0]);
  ONNX_DEMAND(s, items, "needs a sequence");
  return *items;
}

static void make_sequence(onnx_site *s) {
  onnx_find(s, "dtype");
  for (int i = 0; i < s->in_count; i++) ONNX_DEMAND(s, s->in[i], "leaves an input out");
  s->out[0] = onnx_sequence(s, (kerf_values){s->in, s->in_count});
}

static void split_to_sequence(onnx_site *s) {
  int dim = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(s->in[0]));
  bool is_listed = s->in[1] && onnx_rank(s->in[1]) > 0,
       drops = !onnx_int(s, "keepdims", 1) && !s->in[1];
  int64_t each = is_listed ? 1 : onnx_scalar(s, NULL, s->in[1], 1);
  ONNX_DEMAND(s, each > 0, "has parts of no size");
  kerf_values parts = cut(s, dim, onnx_settle(s, is_listed ? s->in[1] : NULL),
                          is_listed ? 0 : kerf_ceil_div(onnx_size(s, s->in[0], dim), each), each);
  for (int i = 0; i < parts.count && drops; i++)
    parts.at[i] = kerf_nn_pick(s->b, parts.at[i], dim, 0);
  s->out[0] = onnx_sequence(s, parts);
}

static void join_sequence(onnx_site *s) {
  kerf_values items = items_of(s);
  join(s, items.at, items.count, onnx_int(s, "new_axis", 0));
}

static void sequence_length(onnx_site *s) {
  s->out[0] = kerf_build_splat(s->b, &(kerf_type){KERF_I64}, items_of(s).count);
}

static int position_in(onnx_site *s, int count, const kerf_value *given, bool may_be_end) {
  ONNX_DEMAND(s, !onnx_items(given), "needs a position");
  int64_t at = onnx_scalar(s, NULL, given, count - !may_be_end);
  at += at < 0 ? count : 0;
  ONNX_DEMAND(s, at >= 0 && at < count + may_be_end, "has a position outside its sequence");
  return (int)at;
}

static void sequence_at(onnx_site *s) {
  kerf_values items = items_of(s);
  s->out[0] = items.at[position_in(s, items.count, s->in[1], false)];
}

static void edit_sequence(onnx_site *s) {
  kerf_values items = items_of(s), edited = {0};
  bool inserts = s->rule->needs == 2;
  int at = position_in(s, items.count, s->in[1 + inserts], inserts);
  ONNX_DEMAND(s, !inserts || !onnx_items(s->in[1]), "needs a tensor");
  for (int i = 0; i <= items.count; i++) {
    if (i == at && inserts) KERF_PUSH(s->arena, edited, s->in[1]);
    if (i < items.count && (i != at || inserts)) KERF_PUSH(s->arena, edited, items.at[i]);
  }
  s->out[0] = onnx_sequence(s, edited);
}

const onnx_rule kerf_onnx_slices[] = {{"Slice", slice, 1},
                                      {"Split", split, 1},
                                      {"Concat", concatenate, 1},
                                      {"Pad", pad, 1},
                                      {"CenterCropPad", crop_or_pad, 2},
                                      {"SequenceEmpty", make_sequence},
                                      {"SequenceConstruct", make_sequence, 1},
                                      {"SplitToSequence", split_to_sequence, 1},
                                      {"ConcatFromSequence", join_sequence, 1, ONNX_SEQUENCES},
                                      {"SequenceLength", sequence_length, 1, ONNX_SEQUENCES},
                                      {"SequenceAt", sequence_at, 2, ONNX_SEQUENCES},
                                      {"SequenceInsert", edit_sequence, 2, ONNX_SEQUENCES},
                                      {"SequenceErase", edit_sequence, 1, ONNX_SEQUENCES},
                                      {0}};
