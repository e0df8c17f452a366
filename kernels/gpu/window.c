#include "kernels/gpu/window.h"

#include <stdlib.h>

#include "kernels/gpu/calls.h"
#include "kernels/gpu/fold.h"
#include "kernels/gpu/passes.h"
#include "kernels/gpu/text.h"

// Of a depthwise convolution: the outputs of a work-item, and the inputs of a line that it holds.
enum { STRIP = 4, LONGEST_REACH = 48, MOST_UNROLLED_TAPS = 25, WIDTH = KERF_SPATIAL_RANK - 1 };

void kerf_gpu_add_plain_dim(kerf_gpu_window *window, int64_t size) {
  int d = window->input.rank;
  window->input.rank = window->output.rank = window->size.rank = d + 1;
  window->input.dims[d] = window->output.dims[d] = size;
  window->size.dims[d] = window->strides[d] = window->dilations[d] = window->input_dilations[d] = 1;
  window->padding[d] = 0;
}

kerf_gpu_tap kerf_gpu_print_tap(kerf_gpu_printer *p, const kerf_gpu_window *window,
                                const char *position, const char *tap) {
  if (kerf_shape_count(&window->input) == 0) return (kerf_gpu_tap){"false", "0"};
  kerf_gpu_tap found = {"true", "0"};
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(&window->input, strides);
  kerf_gpu_reach(p, kerf_shape_count(&window->input));
  for (int d = 0; d < window->input.rank; d++) {
    int64_t spread = window->input_dilations[d], last = (window->input.dims[d] - 1) * spread;
    int64_t reach = (window->output.dims[d] - 1) * window->strides[d] +
                    (window->size.dims[d] - 1) * window->dilations[d];
    kerf_gpu_reach(p, reach);
    const char *at = KERF_GPU_FILL(
        p, "($position * $stride + $tap * $dilation - $padding)",
        {"position", kerf_gpu_coordinate(p, position, &window->output, d)},
        {"tap", kerf_gpu_coordinate(p, tap, &window->size, d)},
        {"stride", .number = window->strides[d]}, {"dilation", .number = window->dilations[d]},
        {"padding", .number = window->padding[d]});
    const kerf_gpu_hole holes[] = {{"at", at},
                                   {"last", .number = last},
                                   {"spread", .number = spread},
                                   {"stride", .number = strides[d]},
                                   {"inside", found.inside},
                                   {"offset", found.offset},
                                   {0}};
    if (spread > 1)
      found.inside =
          kerf_gpu_fill(p, "$inside && (ux)$at <= $last && (ux)$at % $spread == 0", holes);
    else if (window->padding[d] > 0 || reach - window->padding[d] > last)
      found.inside = kerf_gpu_fill(p, "$inside && (ux)$at <= $last", holes);
    found.offset = kerf_gpu_fill(
        p, spread > 1 ? "$offset + $at / $spread * $stride" : "$offset + $at * $stride", holes);
  }
  return found;
}

kerf_gpu_product kerf_gpu_implicit_product(kerf_gpu_printer *p, const kerf_gpu_filtering *filtering,
                                           kerf_dtype dtype) {
  const kerf_gpu_window *pixels = &filtering->pixels;
  kerf_shape depth = KERF_SHAPE(kerf_shape_count(&pixels->size), filtering->group_channels);
  int64_t k = kerf_shape_count(&depth), n = filtering->features / filtering->groups;
  kerf_gpu_reach(p, kerf_shape_count(&pixels->input) * filtering->channels +
                        (filtering->groups - 1) * filtering->group_stride);
  kerf_gpu_reach(p, k * filtering->features);
  kerf_gpu_tap tap =
      kerf_gpu_print_tap(p, pixels, "row", kerf_gpu_coordinate(p, "depth", &depth, 0));
  const char *input =
      KERF_GPU_FILL(p, "($pixel) * $channels + batch * $group_stride + $channel",
                    {"pixel", tap.offset}, {"channels", .number = filtering->channels},
                    {"group_stride", .number = filtering->group_stride},
                    {"channel", kerf_gpu_coordinate(p, "depth", &depth, 1)});
  const char *filter =
      KERF_GPU_FILL(p, "depth * $features + batch * $n + column",
                    {"features", .number = filtering->features}, {"n", .number = n});
  return (kerf_gpu_product){
      .kind = "convolution",
      .dtype = dtype,
      .batch = filtering->groups,
      .m = kerf_shape_count(&pixels->output),
      .k = k,
      .n = n,
      .a = {KERF_GPU_FORMAT(p, "(%s ? %s : 0)", tap.inside, kerf_gpu_load_as(p, dtype, 0, input)),
            .deep = filtering->groups == 1 || filtering->group_channels > 1},
      .b = {kerf_gpu_load_as(p, dtype, 1, filter)},
      .side_by_side = filtering->groups > 1};
}

static kerf_gpu_window pixels_of(const kerf_sliding *sliding) {
  kerf_gpu_window window = {0};
  kerf_gpu_add_plain_dim(&window, sliding->batch);
  for (int i = 0; i < KERF_SPATIAL_RANK; i++) {
    kerf_gpu_add_plain_dim(&window, sliding->input[i]);
    window.output.dims[i + 1] = sliding->output[i];
    window.size.dims[i + 1] = sliding->size[i];
    window.strides[i + 1] = sliding->strides[i];
    window.padding[i + 1] = sliding->padding[i];
    window.dilations[i + 1] = sliding->dilations[i];
    window.input_dilations[i + 1] = sliding->input_dilations[i];
  }
  return window;
}

static bool is_depthwise(const kerf_convolution *convolution) {
  const kerf_sliding *window = &convolution->window;
  int64_t reach =
      (STRIP - 1) * window->strides[WIDTH] + (window->size[WIDTH] - 1) * window->dilations[WIDTH];
  return convolution->groups > 1 && convolution->groups == window->channels &&
         window->input_dilations[WIDTH] == 1 && reach < LONGEST_REACH;
}

static const kerf_gpu_kernel *print_depthwise(kerf_gpu_printer *p,
                                              const kerf_convolution *convolution) {
  const kerf_sliding *window = &convolution->window;
  kerf_gpu_window lines = pixels_of(window);
  int64_t taps = kerf_shape_count(&lines.size), features = convolution->features;
  kerf_gpu_reach(p, kerf_shape_count(&lines.input) * window->channels);
  kerf_gpu_reach(p,
                 (window->output[WIDTH] * window->strides[WIDTH] + llabs(window->padding[WIDTH])) *
                     window->channels);
  kerf_gpu_reach(p, taps * features);
  lines.input.rank = lines.output.rank = --lines.size.rank;
  kerf_gpu_tap tap = kerf_gpu_print_tap(p, &lines, "line", "tap");
  int64_t width = window->output[WIDTH], strips = kerf_ceil_div(width, STRIP);
  const char *finish = kerf_gpu_print_epilogue(
      kerf_gpu_passes_new(p, &convolution->epilogue),
      KERF_GPU_FORMAT(p, "line * %" PRId64 " + first + i", width), "feature", "sums[i]");
  const char *body = KERF_GPU_FILL(
      p, kerf_gpu_depthwise_text, {"strip", .number = STRIP}, {"strips", .number = strips},
      {"size", .number = window->size[WIDTH]}, {"stride", .number = window->strides[WIDTH]},
      {"dilation", .number = window->dilations[WIDTH]},
      {"padding", .number = window->padding[WIDTH]},
      {"input_width", .number = window->input[WIDTH]}, {"output_width", .number = width},
      {"channels", .number = window->channels}, {"features", .number = features},
      {"multiplier", .number = features / window->channels},
      {"lines", .number = kerf_shape_count(&lines.size)}, {"inside", tap.inside},
      {"input_line", tap.offset}, {"unroll", taps <= MOST_UNROLLED_TAPS ? "UNROLL" : "ROLLED"},
      {"finish", finish});
  return kerf_gpu_end_map(p, "depthwise", kerf_shape_count(&lines.output) * strips * features,
                          body);
}

static kerf_gpu_product product_of(kerf_gpu_printer *p, const kerf_convolution *convolution) {
  int64_t group_channels = convolution->window.channels / convolution->groups;
  kerf_gpu_filtering filtering = {.pixels = pixels_of(&convolution->window),
                                  .channels = convolution->window.channels,
                                  .features = convolution->features,
                                  .groups = convolution->groups,
                                  .group_channels = group_channels,
                                  .group_stride = group_channels};
  return kerf_gpu_implicit_product(p, &filtering, KERF_F32);
}

const kerf_gpu_kernel *kerf_gpu_plan_convolution(kerf_arena *arena,
                                                 const kerf_convolution *convolution) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  kerf_gpu_add_buffer(p, KERF_F32);
  kerf_gpu_add_buffer(p, KERF_F32);
  if (is_depthwise(convolution)) return print_depthwise(p, convolution);
  kerf_gpu_product product = product_of(p, convolution);
  product.finish =
      kerf_gpu_print_epilogue(kerf_gpu_passes_new(p, &convolution->epilogue), "row",
                              KERF_GPU_FORMAT(p, "batch * %" PRId64 " + column", product.n), "sum");
  return kerf_gpu_print_product(p, &product);
}

const kerf_gpu_kernel *kerf_gpu_plan_half_convolution(kerf_arena *arena,
                                                      const kerf_library_call *call) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  for (int i = 0; i < 3; i++) kerf_gpu_add_buffer(p, call->dtype);
  kerf_gpu_product product = product_of(p, &call->convolution);
  product.b = (kerf_gpu_factor){
      kerf_gpu_load(p, 1, KERF_GPU_FORMAT(p, "column * %" PRId64 " + depth", product.k)), true};
  product.finish =
      kerf_gpu_store(p, 2, KERF_GPU_FORMAT(p, "row * %" PRId64 " + column", product.n), "sum");
  return kerf_gpu_print_product(p, &product);
}

const kerf_gpu_kernel *kerf_gpu_plan_pooling(kerf_arena *arena, const kerf_pooling *pooling) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  int input = kerf_gpu_add_buffer(p, KERF_F32), output = kerf_gpu_add_buffer(p, KERF_F32);
  kerf_gpu_window window = pixels_of(&pooling->window);
  kerf_gpu_add_plain_dim(&window, pooling->window.channels);
  kerf_gpu_tap tap = kerf_gpu_print_tap(p, &window, "output", "element");
  const char *identity = kerf_gpu_identity(p, pooling->combine, KERF_F32);
  kerf_gpu_fold fold = {
      .kind = "pooling",
      .outputs = kerf_shape_count(&window.output),
      .length = kerf_shape_count(&window.size),
      .width = 1,
      .dtypes = &(kerf_dtype){KERF_F32},
      .order = KERF_GPU_COMMUTATIVE,
      .deep = pooling->window.channels == 1,
      .start = KERF_GPU_FORMAT(p, "s0 = %s;\n", identity),
      .load = KERF_GPU_FORMAT(p, "x0 = %s ? %s : %s;\n", tap.inside,
                              kerf_gpu_load(p, input, tap.offset), identity),
      .combine = KERF_GPU_FORMAT(p, "s0 = %s;\n",
                                 kerf_gpu_combined(p, pooling->combine, KERF_F32, "s0", "x0")),
      .store = kerf_gpu_store(p, output, "output", "s0")};
  return kerf_gpu_print_fold(p, &fold);
}
