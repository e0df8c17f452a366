// Convolutions and pooling. ONNX has the features before the spatial dimensions, and kerf after;
// simplifying cancels the transposes between layers.
#include <string.h>

#include "formats/onnx/site.h"

enum { LARGEST_STEP = 1 << 20, MOST_UNROLLED_TAPS = 1024 };
typedef enum auto_pad { NOT_SET, VALID, SAME_UPPER, SAME_LOWER } auto_pad;

static kerf_value *features_last(onnx_site *s, kerf_value *x) {
  ONNX_DEMAND(s, onnx_rank(x) > 2, "needs a batch, features and a spatial dimension");
  return kerf_nn_move_dim(s->b, x, 1, onnx_rank(x) - 1);
}

static kerf_value *features_first(onnx_site *s, kerf_value *x) {
  onnx_check(s);
  return kerf_nn_move_dim(s->b, x, onnx_rank(x) - 1, 1);
}

// Part `part` of an attribute that has `parts` lists of a number for each spatial dimension.
static kerf_list spatial_part(onnx_site *s, const char *name, int rank, int64_t otherwise, int part,
                              int parts) {
  onnx_numbers given = onnx_list(s, name, NULL);
  kerf_list list = {0};
  ONNX_DEMAND(s, given.count <= 0 || given.count == rank * parts, "'%s' needs %d numbers", name,
              rank * parts);
  for (int d = 0; d < rank; d++) {
    kerf_list_push(&list, given.count > 0 ? given.at[part * rank + d] : otherwise);
    ONNX_DEMAND(s, list.at[d] >= otherwise && list.at[d] <= LARGEST_STEP,
                "'%s' has a number that is out of range", name);
  }
  return list;
}

static kerf_list spatial(onnx_site *s, const char *name, int rank, int64_t otherwise) {
  return spatial_part(s, name, rank, otherwise, 0, 1);
}

static kerf_window read_window(onnx_site *s, int rank, const kerf_value *filter, auto_pad *mode) {
  kerf_window w = {spatial(s, "kernel_shape", rank, 1),
                   spatial(s, "strides", rank, 1),
                   spatial_part(s, "pads", rank, 0, 0, 2),
                   spatial_part(s, "pads", rank, 0, 1, 2),
                   spatial(s, NULL, rank, 1),
                   spatial(s, "dilations", rank, 1)};
  for (int d = 0; filter && d < rank; d++) w.size.at[d] = onnx_size(s, filter, d + 2);
  *mode = onnx_choice(s, "auto_pad", KERF_NAMES("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"));
  return w;
}

static int64_t reach_of(const kerf_window *w, int d) {
  return (w->size.at[d] - 1) * w->dilations.at[d] + 1;
}

static void share_padding(kerf_window *w, int d, int64_t total, bool more_above) {
  int64_t half = (total - (total < 0)) / 2;
  w->low.at[d] = more_above ? half : total - half;
  w->high.at[d] = total - w->low.at[d];
}

// `x` has its features last.
static kerf_window sliding_window(onnx_site *s, const kerf_value *x, const kerf_value *filter,
                                  auto_pad *mode) {
  kerf_window w = read_window(s, onnx_rank(x) - 2, filter, mode);
  for (int d = 0; *mode != NOT_SET && d < w.size.count; d++) {
    int64_t size = onnx_size(s, x, d + 1), step = w.strides.at[d];
    int64_t total = (kerf_ceil_div(size, step) - 1) * step + reach_of(&w, d) - size;
    share_padding(&w, d, *mode == VALID ? 0 : kerf_max(total, 0), *mode == SAME_UPPER);
  }
  return w;
}

static int64_t positions(const kerf_window *w, int d, int64_t size) {
  int64_t room =
      (size - 1) * w->input_dilations.at[d] + 1 + w->low.at[d] + w->high.at[d] - reach_of(w, d);
  return room < 0 || size == 0 ? 0 : room / w->strides.at[d] + 1;
}

// With a number for the batch and one for the features.
static kerf_list framed(kerf_list list, int64_t number) {
  kerf_list whole = KERF_LIST(number);
  for (int d = 0; d <= list.count; d++)
    kerf_list_push(&whole, d < list.count ? list.at[d] : number);
  return whole;
}

// Both are in kerf's layouts, and so is the result.
static kerf_value *slide(onnx_site *s, kerf_value *x, kerf_value *filter, kerf_window w,
                         kerf_dtype dtype) {
  kerf_attrs attrs = {{dtype, x->type.shape}, .convolution = {w, onnx_int(s, "group", 1), 1}};
  for (int d = 0; d < w.size.count; d++)
    attrs.type.shape.dims[d + 1] = positions(&w, d, onnx_size(s, x, d + 1));
  attrs.type.shape.dims[w.size.count + 1] = onnx_size(s, filter, -1);
  return kerf_build(s->b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){x, filter}, 2);
}

static kerf_value *convolve(onnx_site *s, kerf_value *x, kerf_value *filter, kerf_value *filler,
                            kerf_dtype dtype) {
  x = features_last(s, x);
  ONNX_DEMAND(s, onnx_rank(filter) == onnx_rank(x), "needs a filter of its input's rank");
  kerf_window w = sliding_window(s, x, filter, &(auto_pad){0});
  if (filler) {
    x = kerf_nn_pad(s->b, x, filler, framed(w.low, 0), framed(w.high, 0));
    w.low = w.high = (kerf_list){w.size.count};
  }
  kerf_list order = kerf_list_range(2, onnx_rank(filter));
  kerf_list_push(&order, 1), kerf_list_push(&order, 0);
  return slide(s, x, kerf_build_transpose(s->b, filter, order), w, dtype);
}

kerf_value *onnx_convolve(onnx_site *s, kerf_value *x, kerf_value *filter, kerf_value *filler,
                          kerf_dtype dtype) {
  return features_first(s, convolve(s, x, filter, filler, dtype));
}

static void finish(onnx_site *s, kerf_value *x, kerf_value *bias) {
  s->out[0] = features_first(s, bias ? kerf_nn_binary(s->b, KERF_OP_ADD, x, bias) : x);
}

static void convolution(onnx_site *s) {
  finish(s, convolve(s, s->in[0], s->in[1], NULL, s->in[0]->type.dtype), s->in[2]);
}

static void transposed_convolution(onnx_site *s) {
  kerf_value *x = features_last(s, s->in[0]), *filter = s->in[1];
  int rank = onnx_rank(x) - 2;
  auto_pad mode;
  ONNX_DEMAND(s, onnx_rank(filter) == rank + 2 && rank + 3 <= KERF_MAX_RANK,
              "needs a filter of its input's rank");
  kerf_window w = read_window(s, rank, filter, &mode);
  kerf_list extra = spatial(s, "output_padding", rank, 0), order = kerf_list_range(3, rank + 3);
  onnx_numbers wanted = onnx_list(s, "output_shape", NULL);
  kerf_shape grouped = KERF_SHAPE(onnx_int(s, "group", 1), -1, onnx_size(s, filter, 1)), laid = {0};
  for (int d = 0; d < rank; d++) {
    int64_t size = onnx_size(s, x, d + 1),
            whole = (size - 1) * w.strides.at[d] + extra.at[d] + reach_of(&w, d);
    if (wanted.count >= rank || mode >= SAME_UPPER)
      share_padding(&w, d,
                    whole - (wanted.count >= rank ? wanted.at[wanted.count - rank + d]
                                                  : size * w.strides.at[d]),
                    mode == SAME_UPPER);
    w.low.at[d] = reach_of(&w, d) - 1 - w.low.at[d];
    w.high.at[d] = reach_of(&w, d) - 1 - w.high.at[d] + extra.at[d];
    onnx_add_size(s, &grouped, w.size.at[d]), onnx_add_size(s, &laid, w.size.at[d]);
  }
  kerf_list_push(&order, 1), kerf_list_push(&order, 0), kerf_list_push(&order, 2);
  filter = onnx_reshape(s, filter, grouped);
  onnx_add_size(s, &laid, onnx_size(s, filter, 1)), onnx_add_size(s, &laid, -1);
  filter = kerf_nn_reverse(s->b, onnx_reshape(s, kerf_build_transpose(s->b, filter, order), laid),
                           kerf_list_range(0, rank));
  w.input_dilations = w.strides;
  w.strides = spatial(s, NULL, rank, 1);
  finish(s, slide(s, x, filter, w, x->type.dtype), s->in[2]);
}

static void causal_convolution(onnx_site *s) {
  kerf_value *x = s->in[0], *past = s->in[3];
  kerf_list one = KERF_LIST(1), zero = KERF_LIST(0);
  kerf_window w = {KERF_LIST(onnx_size(s, s->in[1], 2)), one, zero, zero, one,
                   spatial(s, "dilation", 1, 1)};
  int64_t history = reach_of(&w, 0) - 1, channels = onnx_size(s, x, 1);
  if (!past)
    past = kerf_build_splat(
        s->b, &(kerf_type){x->type.dtype, KERF_SHAPE(onnx_size(s, x, 0), channels, history)}, 0);
  kerf_attrs attrs = {features_last(s, x)->type, .convolution = {w, channels, 1}};
  x = kerf_build_concatenate(s->b, (kerf_value *[]){past, x}, 2, 2);
  s->out[1] = kerf_nn_slice(s->b, x, 2, onnx_size(s, x, 2) - history, history);
  x = features_last(s, x);
  finish(
      s,
      kerf_build(s->b, KERF_OP_CONVOLUTION, &attrs,
                 (kerf_value *[]){x, kerf_build_transpose(s->b, s->in[1], KERF_LIST(2, 1, 0))}, 2),
      s->in[2]);
  if (onnx_choice(s, "activation", KERF_NAMES("none", "silu", "swish")))
    s->out[0] = kerf_nn_silu(s->b, s->out[0]);
}

static kerf_value *pool_with(onnx_site *s, kerf_opcode combiner, kerf_value *x,
                             const kerf_window *w) {
  kerf_attrs attrs = {
      .pool = {combiner,
               {framed(w->size, 1), framed(w->strides, 1), framed(w->low, 0), framed(w->high, 0),
                framed(w->input_dilations, 1), framed(w->dilations, 1)}}};
  return kerf_build(s->b, KERF_OP_POOL, &attrs, &x, 1);
}

// With `ceil_mode` there is one more window, if that starts before the padding above.
static kerf_window rounded_up(onnx_site *s, const kerf_value *x, kerf_window w, auto_pad mode) {
  for (int d = 0; onnx_int(s, "ceil_mode", 0) && mode == NOT_SET && d < w.size.count; d++) {
    int64_t size = onnx_size(s, x, d + 1), next = positions(&w, d, size) * w.strides.at[d];
    int64_t short_by = next + reach_of(&w, d) - size - w.low.at[d] - w.high.at[d];
    if (short_by < w.strides.at[d] && next < size + w.low.at[d]) w.high.at[d] += short_by;
  }
  return w;
}

// The first largest element of each window, by its flat position in the input as ONNX lays it out.
static kerf_value *places_of_largest(onnx_site *s, kerf_value *x, kerf_value *largest,
                                     const kerf_window *w, bool is_transposed) {
  int rank = onnx_rank(x), count = w->size.count;
  kerf_list order = kerf_list_range(0, rank);
  kerf_shape stored = s->in[0]->type.shape, taps = {count};
  for (int d = 0; d < count; d++) {
    stored.dims[order.at[d + 2] = is_transposed ? rank - 1 - d : d + 2] = onnx_size(s, x, d + 1);
    taps.dims[d] = w->size.at[d];
  }
  s->b->status = kerf_shape_verify(&taps, s->b->loc);
  onnx_check(s);
  ONNX_REFUSE_IF(s, kerf_shape_count(&taps) > MOST_UNROLLED_TAPS,
                 "gives indices of too large a window");
  kerf_value *at =
      onnx_reshape(s, onnx_count(s, KERF_I64, kerf_shape_count(&stored), 0, 1), stored);
  kerf_value *both[] = {x, features_last(s, kerf_build_transpose(s->b, at, order))};
  for (int i = 0; i < 2; i++)
    both[i] =
        kerf_nn_pad(s->b, both[i], kerf_build_splat(s->b, &(kerf_type){both[i]->type.dtype}, -i),
                    framed(w->low, 0), framed(w->high, 0));
  kerf_value *found = kerf_build_splat(s->b, &(kerf_type){KERF_I64, largest->type.shape}, -1);
  int64_t tap[KERF_MAX_RANK] = {0};
  do {
    kerf_value *values[] = {found, largest, both[0], both[1]};
    for (int i = 0; i < 2 * count; i++)
      values[2 + i % 2] =
          kerf_nn_every(s->b, values[2 + i % 2], i / 2 + 1,
                        (kerf_range){tap[i / 2] * w->dilations.at[i / 2],
                                     onnx_size(s, largest, i / 2 + 1), w->strides.at[i / 2]});
    found = kerf_nn_formula(s->b, "fmxi", values, "and(f < 0, x = m) ? i : f");
  } while (kerf_shape_next(&taps, tap));
  return features_first(s, found);
}

static void max_pool(onnx_site *s) {
  kerf_value *x = features_last(s, s->in[0]);
  auto_pad mode;
  kerf_window w = sliding_window(s, x, NULL, &mode);
  w = rounded_up(s, x, w, mode);
  kerf_value *largest = pool_with(s, KERF_OP_MAXIMUM, x, &w);
  bool is_transposed = onnx_int(s, "storage_order", 0);
  finish(s, largest, NULL);
  if (onnx_wants(s, 1)) s->out[1] = places_of_largest(s, x, largest, &w, is_transposed);
}

static void average_pool(onnx_site *s) {
  kerf_value *x = features_last(s, s->in[0]);
  auto_pad mode;
  kerf_window stated = sliding_window(s, x, NULL, &mode), w = rounded_up(s, x, stated, mode),
              counted = w;
  kerf_type type = x->type;
  type.shape.dims[0] = type.shape.dims[w.size.count + 1] = 1;
  for (int d = 0; onnx_int(s, "count_include_pad", 0) && d < w.size.count; d++) {
    type.shape.dims[d + 1] += stated.low.at[d] + stated.high.at[d];
    counted.low.at[d] = 0;
    counted.high.at[d] -= stated.high.at[d];
  }
  kerf_value *counts = pool_with(s, KERF_OP_ADD, kerf_build_splat(s->b, &type, 1), &counted);
  finish(s, kerf_nn_binary(s->b, KERF_OP_DIVIDE, pool_with(s, KERF_OP_ADD, x, &w), counts), NULL);
}

static void norm_pool(onnx_site *s) {
  double order = (double)onnx_int(s, "p", 2);
  kerf_value *x = ONNX_FORMULA(s, "x", (features_last(s, s->in[0])), "power(abs(x), %a)", order);
  kerf_list dims = kerf_list_range(1, onnx_rank(x) - 1);
  auto_pad mode;
  if (kerf_starts_with(s->rule->name, "Global")) {
    x = onnx_keep_dims(s, kerf_build_combine(s->b, KERF_OP_ADD, x, dims), dims, x);
  } else {
    kerf_window w = sliding_window(s, x, NULL, &mode);
    w = rounded_up(s, x, w, mode);
    x = pool_with(s, KERF_OP_ADD, x, &w);
  }
  finish(s, kerf_build_with(s->b, KERF_OP_POWER, x, 1 / order), NULL);
}

static void global_pool(onnx_site *s) {
  kerf_value *x = features_last(s, s->in[0]);
  kerf_list dims = kerf_list_range(1, onnx_rank(x) - 1);
  double count = 1;
  for (int i = 0; i < dims.count; i++) count *= (double)onnx_size(s, x, dims.at[i]);
  x = kerf_build_combine(s->b, s->rule->code, x, dims);
  if (s->rule->code == KERF_OP_ADD) x = kerf_build_with(s->b, KERF_OP_DIVIDE, x, count);
  s->out[0] = onnx_keep_dims(s, x, kerf_list_range(2, onnx_rank(s->in[0])), s->in[0]);
}

// Each tap's columns are spread over the image, and added up.
static void columns_to_image(onnx_site *s) {
  kerf_shape image = onnx_shape(s, onnx_settle(s, s->in[1])),
             taps = onnx_shape(s, onnx_settle(s, s->in[2]));
  s->b->status = kerf_shape_verify(&taps, s->b->loc);
  onnx_check(s);
  int rank = image.rank;
  ONNX_DEMAND(s,
              taps.rank == rank && rank + 3 <= KERF_MAX_RANK &&
                  kerf_shape_count(&taps) <= MOST_UNROLLED_TAPS,
              "needs a small block of its image's rank");
  kerf_window w = read_window(s, rank, NULL, &(auto_pad){0});
  kerf_shape laid = KERF_SHAPE(onnx_size(s, s->in[0], 0), -1, kerf_shape_count(&taps));
  for (int d = 0; d < rank; d++)
    w.size.at[d] = taps.dims[d], onnx_add_size(s, &laid, positions(&w, d, image.dims[d]));
  kerf_value *x = onnx_reshape(s, s->in[0], laid),
             *zero = kerf_build_splat(s->b, &(kerf_type){x->type.dtype}, 0), *total = zero;
  int64_t tap[KERF_MAX_RANK] = {0};
  do {
    kerf_attrs attrs = {.pad = {{rank + 2}, {rank + 2}, {rank + 2}}};
    for (int d = 0; d < rank; d++) {
      int64_t low = attrs.pad.low.at[d + 2] = tap[d] * w.dilations.at[d] - w.low.at[d];
      attrs.pad.interior.at[d + 2] = w.strides.at[d] - 1;
      attrs.pad.high.at[d + 2] = image.dims[d] - low - (laid.dims[d + 3] - 1) * w.strides.at[d] - 1;
    }
    kerf_value *part = kerf_nn_pick(s->b, x, 2, kerf_shape_offset(&taps, tap));
    total = kerf_nn_binary(s->b, KERF_OP_ADD, total,
                           kerf_build(s->b, KERF_OP_PAD, &attrs, (kerf_value *[]){part, zero}, 2));
  } while (kerf_shape_next(&taps, tap));
  s->out[0] = total;
}

const onnx_rule kerf_onnx_windows[] = {
    {"Conv", convolution, 2, ONNX_WIDENS},
    {"ConvTranspose", transposed_convolution, 2, ONNX_WIDENS},
    {"CausalConvWithState", causal_convolution, 2, ONNX_WIDENS},
    {"MaxPool", max_pool, 1},
    {"AveragePool", average_pool, 1, ONNX_WIDENS},
    {"LpPool", norm_pool, 1, ONNX_WIDENS},
    {"GlobalLpPool", norm_pool, 1, ONNX_WIDENS},
    {"GlobalMaxPool", global_pool, 1, 0, KERF_OP_MAXIMUM},
    {"GlobalAveragePool", global_pool, 1, ONNX_WIDENS, KERF_OP_ADD},
    {"Col2Im", columns_to_image, 3, ONNX_WIDENS},
    {0}};
