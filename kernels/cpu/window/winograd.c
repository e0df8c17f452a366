#include "kernels/cpu/window/winograd.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/matmul/pack.h"
#include "kernels/cpu/matmul/product.h"
#include "kernels/cpu/split.h"

enum {
  FILTER_TAPS = KERF_FILTER_SIDE * KERF_FILTER_SIDE,
  FEWEST_CHANNELS = 32,  // With fewer, or fewer features, the transforms cost what is saved.
  // The filter is four times as large, and a smaller image is done sooner than that is read.
  FEWEST_POSITIONS = 144,
  NARROWEST_IMAGE = 6,
  // A block has at least this many squares, to hide the reading of its filters.
  BLOCK_SQUARES = 30,
  BLOCK_COLUMNS = 64,
  // The most that a patch's sum of squares may be, over that of one of its middle pixels. An even
  // patch has 36, and errs by up to 5e-6. The error grows with the root, so here it is 4e-5.
  MOST_IMBALANCE = 2048
};

bool kerf_winograd_pays(const kerf_convolution *convolution) {
  const kerf_sliding *window = &convolution->window;
  for (int d = 0; d < KERF_SPATIAL_RANK; d++) {
    if (window->strides[d] != 1 || window->dilations[d] != 1 || window->input_dilations[d] != 1 ||
        window->size[d] != (d ? KERF_FILTER_SIDE : 1) || (d && window->output[d] < NARROWEST_IMAGE))
      return false;
  }
  return window->input[0] == 1 && window->output[0] == 1 && window->padding[0] == 0 &&
         convolution->groups == 1 &&
         kerf_min(window->channels, convolution->features) >= FEWEST_CHANNELS &&
         window->output[1] * window->output[2] >= FEWEST_POSITIONS;
}

typedef struct filter_kernel {
  kerf_split split;
  const kerf_isa *isa;
  kerf_pack pack;
} filter_kernel;

// An item is one row of one panel.
static void transform_filters(const kerf_share *share) {
  const filter_kernel *self = share->plan;
  const kerf_pack *pack = &self->pack;
  const float *taps[FILTER_TAPS];
  for (int tap = 0; tap < FILTER_TAPS; tap++) {
    taps[tap] = (const float *)share->buffers[0] + tap * pack->from.batch_strides[0];
  }
  int64_t matrix = kerf_packed_count(self->isa, pack->k, pack->n);
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t row = item % pack->k, column = item / pack->k * self->isa->panel;
    int64_t count = kerf_min(self->isa->panel, pack->n - column);
    float *to = (float *)share->buffers[1] + column * pack->k +
                row * kerf_round_up(count, self->isa->lanes);
    self->isa->transform(&(kerf_transform){KERF_TRANSFORM_FILTER, taps,
                                           row * pack->from.row_stride + column, count, to,
                                           KERF_PATCH_SIDE * matrix, matrix});
    int64_t width = kerf_round_up(count, self->isa->lanes);
    float *plain = (float *)share->buffers[1] + KERF_PATCH_POINTS * matrix +
                   column * FILTER_TAPS * pack->k + row * width;
    self->isa->gather(&(kerf_gather){FILTER_TAPS, count,
                                     taps[0] + row * pack->from.row_stride + column,
                                     pack->from.batch_strides[0], 1, plain, pack->k * width, true});
  }
}

const kerf_kernel *kerf_plan_winograd_filter(const kerf_cpu *cpu, kerf_arena *arena,
                                             const kerf_pack *pack) {
  filter_kernel *self = KERF_NEW(arena, filter_kernel, 1);
  self->isa = cpu->isa;
  self->pack = *pack;
  double bytes = (double)cpu->isa->panel * (FILTER_TAPS + KERF_WINOGRAD_MATRICES) * sizeof(float);
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){transform_filters, pack->k * kerf_ceil_div(pack->n, cpu->isa->panel),
                      kerf_memory_ns(bytes)});
}

// An item is a block of squares and of features. A thread's scratch holds, for each point, a matrix
// of transformed inputs and one of their products; then a band of finished squares; and then a flag
// for each square that needs the plain sum.
typedef struct winograd_kernel {
  kerf_split split;
  kerf_product product;
  kerf_sliding window;
  const kerf_vplan *epilogue;
  const float *zeros;  // One for each channel.
  int64_t features, squares_down, squares_across, squares, blocks_across;
  int64_t inputs_stride, products_stride, band_stride;  // In floats.
  size_t products_offset, band_offset, flags_offset, rest_offset;
} winograd_kernel;

typedef struct corner {
  int64_t image, y, x;
} corner;

static corner corner_of(const winograd_kernel *self, int64_t square) {
  int64_t band = square / self->squares_across;
  return (corner){band / self->squares_down, band % self->squares_down * KERF_OUTPUT_SIDE,
                  square % self->squares_across * KERF_OUTPUT_SIDE};
}

static void find_patch(const winograd_kernel *self, const float *input, corner at,
                       const float **patch) {
  const kerf_sliding *window = &self->window;
  int64_t height = window->input[1], width = window->input[2];
  for (int64_t i = 0, y = at.y - window->padding[1]; i < KERF_PATCH_SIDE; i++, y++) {
    for (int64_t j = 0, x = at.x - window->padding[2]; j < KERF_PATCH_SIDE; j++, x++) {
      bool inside = y >= 0 && y < height && x >= 0 && x < width;
      *patch++ =
          inside ? input + ((at.image * height + y) * width + x) * window->channels : self->zeros;
    }
  }
}

typedef struct block {
  int64_t square, squares, column, columns;
} block;

static block block_of(const winograd_kernel *self, int64_t item) {
  const kerf_product *product = &self->product;
  int64_t square = item / self->blocks_across * product->block_rows;
  int64_t column = item % self->blocks_across * product->block_columns;
  return (block){square, kerf_min(product->block_rows, self->squares - square), column,
                 kerf_min(product->block_columns, self->features - column)};
}

// A row or a column of the patch that starts at `start`: `wanted`, or the nearest in the image.
static int64_t inside(int64_t wanted, int64_t start, int64_t size) {
  wanted = kerf_max(0, kerf_min(start + wanted, size - 1)) - start;
  return kerf_max(0, kerf_min(wanted, KERF_PATCH_SIDE - 1));
}

// Each output's window holds one of the four middle pixels, so those say how small it can be.
static bool needs_plain_sum(const winograd_kernel *self, corner at, const float *const *patch) {
  const kerf_sliding *window = &self->window;
  const kerf_isa *isa = self->product.isa;
  float whole = isa->sum_squares(patch, KERF_PATCH_POINTS, window->channels);
  if (!isfinite(whole)) return true;
  for (int i = 0; i < 4; i++) {
    int64_t y = inside(2 + i / 2, at.y - window->padding[1], window->input[1]);
    int64_t x = inside(2 + i % 2, at.x - window->padding[2], window->input[2]);
    if (whole >
        MOST_IMBALANCE * isa->sum_squares(&patch[y * KERF_PATCH_SIDE + x], 1, window->channels))
      return true;
  }
  return false;
}

static bool *flags_of(const winograd_kernel *self, const kerf_share *share) {
  return (bool *)(share->scratch + self->flags_offset);
}

static void transform_inputs(const winograd_kernel *self, const kerf_share *share, block b) {
  const float *patch[KERF_PATCH_POINTS];
  for (int64_t i = 0; i < b.squares; i++) {
    corner at = corner_of(self, b.square + i);
    find_patch(self, share->buffers[0], at, patch);
    self->product.isa->transform(
        &(kerf_transform){KERF_TRANSFORM_INPUT, patch, 0, self->window.channels,
                          (float *)share->scratch + i * self->product.left.row_stride,
                          KERF_PATCH_SIDE * self->inputs_stride, self->inputs_stride});
    flags_of(self, share)[i] = needs_plain_sum(self, at, patch);
  }
}

static float *products_of(const winograd_kernel *self, const kerf_share *share, int point) {
  return (float *)(share->scratch + self->products_offset) + point * self->products_stride;
}

static void multiply_points(const winograd_kernel *self, const kerf_share *share, block b,
                            int64_t next_column) {
  const kerf_product *product = &self->product;
  const float *filters = share->buffers[1];
  int64_t matrix = kerf_packed_count(product->isa, product->k, self->features);
  for (int point = 0; point < KERF_PATCH_POINTS; point++) {
    void *out = products_of(self, share, point);
    kerf_product_block part = {.a = (const float *)share->scratch + point * self->inputs_stride,
                               .rows = b.squares,
                               .b = filters + point * matrix + b.column * product->k,
                               .columns = kerf_round_up(b.columns, product->isa->lanes),
                               .slots = &out};
    part.next_b =
        point + 1 < KERF_PATCH_POINTS ? part.b + matrix : filters + next_column * product->k;
    kerf_multiply_block(product, &part, share->scratch + self->rest_offset);
  }
}

// Squares that lie side by side make a band, whose rows are runs of the epilogue's rows.
static void finish_band(const winograd_kernel *self, const kerf_share *share, block b) {
  const int64_t *output = self->window.output;
  corner at = corner_of(self, b.square);
  for (int64_t i = 0; i < KERF_OUTPUT_SIDE && at.y + i < output[1]; i++) {
    kerf_vplan_run(self->epilogue,
                   &(kerf_region){.row = (at.image * output[1] + at.y + i) * output[2] + at.x,
                                  .rows = kerf_min(b.squares * KERF_OUTPUT_SIDE, output[2] - at.x),
                                  .column = b.column,
                                  .columns = b.columns,
                                  .tile = (float *)(share->scratch + self->band_offset) +
                                          i * self->band_stride,
                                  .slots = share->buffers + 2,
                                  .scratch = share->scratch + self->rest_offset});
  }
}

static void sum_plainly(const winograd_kernel *self, const kerf_share *share, block b,
                        int64_t square, float *to) {
  const kerf_isa *isa = self->product.isa;
  const int64_t channels = self->window.channels;
  const float *patch[KERF_PATCH_POINTS];
  find_patch(self, share->buffers[0], corner_of(self, square), patch);
  const float *filter = (const float *)share->buffers[1] +
                        KERF_PATCH_POINTS * kerf_packed_count(isa, channels, self->features) +
                        b.column * FILTER_TAPS * channels;
  for (int y = 0; y < KERF_OUTPUT_SIDE; y++) {
    kerf_segment taps[FILTER_TAPS];
    for (int tap = 0; tap < FILTER_TAPS; tap++) {
      int first = (y + tap / KERF_FILTER_SIDE) * KERF_PATCH_SIDE + tap % KERF_FILTER_SIDE;
      taps[tap] = (kerf_segment){.depth = channels};
      memcpy(taps[tap].rows, &patch[first], KERF_OUTPUT_SIDE * sizeof *patch);
    }
    isa->multiply(&(kerf_strip){KERF_OUTPUT_SIDE, b.columns, taps, FILTER_TAPS, filter,
                                FILTER_TAPS * channels, .out = to + y * self->band_stride,
                                .out_stride = self->product.block_columns, .prefetch = filter});
  }
}

static void transform_outputs(const winograd_kernel *self, const kerf_share *share, block b) {
  const float *points[KERF_PATCH_POINTS];
  for (int point = 0; point < KERF_PATCH_POINTS; point++) {
    points[point] = products_of(self, share, point);
  }
  int64_t stride = self->product.block_columns;
  block band = b;
  for (int64_t done = 0; done < b.squares; done += band.squares) {
    band.square = b.square + done;
    band.squares =
        kerf_min(b.squares - done, self->squares_across - band.square % self->squares_across);
    for (int64_t i = 0; i < band.squares; i++) {
      float *to = (float *)(share->scratch + self->band_offset) + i * KERF_OUTPUT_SIDE * stride;
      if (flags_of(self, share)[done + i])
        sum_plainly(self, share, b, band.square + i, to);
      else
        self->product.isa->transform(&(kerf_transform){KERF_TRANSFORM_OUTPUT, points,
                                                       (done + i) * stride, b.columns, to,
                                                       self->band_stride, stride});
    }
    finish_band(self, share, band);
  }
}

static void convolve_blocks(const kerf_share *share) {
  const winograd_kernel *self = share->plan;
  for (int64_t item = share->first; item < share->end; item++) {
    block b = block_of(self, item);
    if (kerf_share_must_prepare(share, b.square)) transform_inputs(self, share, b);
    multiply_points(self, share, b, block_of(self, item + 1).column);
    transform_outputs(self, share, b);
  }
}

static double block_ns(const winograd_kernel *self, const kerf_isa *isa, int64_t squares,
                       int64_t columns) {
  return kerf_fma_ns(isa, (double)(KERF_PATCH_POINTS * squares * columns * self->window.channels));
}

static void plan_products(winograd_kernel *self, const kerf_cpu *cpu, kerf_arena *arena) {
  const kerf_isa *isa = cpu->isa;
  double task_ns = kerf_task_ns(cpu, block_ns(self, isa, self->squares, self->features));
  int64_t rows =
      kerf_min(self->squares, kerf_even_part(self->squares, BLOCK_SQUARES, cpu->isa->tile_rows));
  int64_t panels = (int64_t)(task_ns / block_ns(self, isa, rows, isa->panel));
  int64_t columns =
      kerf_even_part(self->features, kerf_min(panels * isa->panel, BLOCK_COLUMNS), isa->panel);
  self->product = (kerf_product){
      .k = self->window.channels,
      .left = {.row_stride = kerf_round_up(self->window.channels, isa->lanes), .column_stride = 1},
      .block_rows = rows,
      .block_columns = columns};
  kerf_plan_stored_product(&self->product, cpu, arena, rows,
                           &(kerf_matrices){.row_stride = columns, .column_stride = 1});
  self->blocks_across = kerf_ceil_div(self->features, columns);
}

// An odd number of cache lines, so that the points of one square fall in different sets.
static int64_t spread_stride(int64_t floats) {
  return (kerf_ceil_div(floats, KERF_LINE_FLOATS) | 1) * KERF_LINE_FLOATS;
}

// Returns a thread's bytes.
static size_t lay_out_scratch(winograd_kernel *self) {
  const kerf_product *product = &self->product;
  int64_t band_squares = kerf_min(product->block_rows, self->squares_across);
  self->inputs_stride = spread_stride(product->block_rows * product->left.row_stride);
  self->products_stride = spread_stride(product->block_rows * product->block_columns);
  self->band_stride = spread_stride(band_squares * KERF_OUTPUT_SIDE * product->block_columns);
  self->products_offset = KERF_PATCH_POINTS * self->inputs_stride * sizeof(float);
  self->band_offset =
      self->products_offset + KERF_PATCH_POINTS * self->products_stride * sizeof(float);
  self->flags_offset = self->band_offset + KERF_OUTPUT_SIDE * self->band_stride * sizeof(float);
  self->rest_offset = self->flags_offset + kerf_round_up(product->block_rows, KERF_CACHE_LINE);
  return self->rest_offset +
         kerf_max((int64_t)product->scratch_bytes, (int64_t)self->epilogue->scratch_bytes);
}

const kerf_kernel *kerf_plan_winograd(const kerf_cpu *cpu, kerf_arena *arena,
                                      const kerf_convolution *convolution) {
  const kerf_sliding *window = &convolution->window;
  winograd_kernel *self = KERF_NEW(arena, winograd_kernel, 1);
  *self = (winograd_kernel){.window = *window,
                            .zeros = KERF_NEW(arena, float, window->channels),
                            .features = convolution->features,
                            .squares_down = kerf_ceil_div(window->output[1], KERF_OUTPUT_SIDE),
                            .squares_across = kerf_ceil_div(window->output[2], KERF_OUTPUT_SIDE)};
  self->squares = window->batch * self->squares_down * self->squares_across;
  plan_products(self, cpu, arena);
  int64_t rows = self->product.block_rows, columns = self->product.block_columns;
  self->epilogue = kerf_vplan_compile(cpu, arena, &convolution->epilogue, columns);
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){convolve_blocks, kerf_ceil_div(self->squares, rows) * self->blocks_across,
                      block_ns(self, cpu->isa, rows, columns), lay_out_scratch(self),
                      .holds = true});
}
