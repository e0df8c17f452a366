// The gradient of a convolution's filter. The result is small and its sums are long, so the
// positions are cut into parts, whose number depends on the shapes alone. Each part's sums are
// computed by themselves; then they are added in order, and laid out as the result.
//
// A part's sums are features x (taps x channels) for each group: the transposed output gradient
// times the input's windows. A depthwise one's are taps x channels, with channels in the lanes.
#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/matmul/left.h"
#include "kernels/cpu/matmul/pack.h"
#include "kernels/cpu/split.h"

enum {
  // A block's two operands and its sums take about 350 KB, to stay in the L2. On Zen 2,
  // 192 to 576 columns and 112 to 208 positions were all within 3% for 3x3x64x64.
  BLOCK_ROWS = 132,
  BLOCK_COLUMNS = 192,
  SLICE_POSITIONS = 208,
  WINDOWS_AT_ONCE = 4 * KERF_MOST_TILE_ROWS,
  FEWEST_PART_POSITIONS = 512,
  MOST_PARTS = 64,  // They only serve to make about as many items.
  SUMMED_AT_ONCE = 4096
};

typedef struct gradient_kernel gradient_kernel;
typedef struct stage {
  kerf_split split;
  const gradient_kernel *kernel;
} stage;

struct gradient_kernel {
  kerf_kernel kernel;
  stage multiplying, adding;  // Buffers: input, output gradient, the parts' sums.
  const kerf_kernel *laying_out;
  const kerf_isa *isa;
  kerf_window_plan window;
  kerf_left left;
  int64_t features;
  int64_t groups, rows, columns, row_stride;  // Of one part's sums.
  int64_t block_rows, block_columns;
  int64_t parts, part_positions, part_floats;
  size_t sums_bytes;
};

typedef struct block {
  const float *input, *gradient;  // At the group's first channel, and the block's first feature.
  int64_t rows, column, columns;
  float *sums;
} block;

typedef struct block_scratch {
  float panels[SLICE_POSITIONS * BLOCK_COLUMNS];
  float transposed[BLOCK_ROWS][SLICE_POSITIONS];
  float windows[WINDOWS_AT_ONCE][BLOCK_COLUMNS];
  float for_reader[];
} block_scratch;

static void copy_windows(kerf_left_reader *reader, int64_t count, float (*to)[BLOCK_COLUMNS]) {
  kerf_left_next(reader, count);
  for (int64_t s = 0, column = 0; s < reader->segment_count; s++) {
    const kerf_segment *segment = &reader->segments[s];
    for (int64_t i = 0; i < count; i++)
      memcpy(to[i] + column, segment->rows[i], segment->depth * sizeof(float));
    column += segment->depth;
  }
}

static void pack_windows(kerf_left_reader *reader, int64_t depth, block_scratch *scratch) {
  const kerf_matrices strides = {.row_stride = BLOCK_COLUMNS, .column_stride = 1};
  for (int64_t start = 0; start < depth; start += WINDOWS_AT_ONCE) {
    int64_t count = kerf_min(WINDOWS_AT_ONCE, depth - start);
    for (int64_t i = 0; i < count; i += KERF_MOST_TILE_ROWS)
      copy_windows(reader, kerf_min(KERF_MOST_TILE_ROWS, count - i), scratch->windows + i);
    kerf_pack_panels(reader->isa, &(kerf_packing){scratch->windows[0], &strides, count,
                                                  reader->depth, scratch->panels, depth, start});
  }
}

static void multiply_slice(const gradient_kernel *self, const block *b, int64_t depth, bool adds,
                           const block_scratch *scratch) {
  kerf_segment segment = {.depth = depth};
  kerf_strip strip = {.columns = b->columns,
                      .segments = &segment,
                      .segment_count = 1,
                      .b = scratch->panels,
                      .b_depth = depth,
                      .partial_stride = self->row_stride,
                      .out_stride = self->row_stride,
                      .prefetch = scratch->panels};
  for (int64_t row = 0; row < b->rows; row += strip.rows) {
    strip.rows = kerf_strip_rows(self->isa, b->rows - row);
    for (int64_t i = 0; i < strip.rows; i++) segment.rows[i] = scratch->transposed[row + i];
    strip.out = b->sums + row * self->row_stride;
    strip.partial = adds ? strip.out : NULL;
    self->isa->multiply(&strip);
  }
}

static void multiply_part(const gradient_kernel *self, const block *b, int64_t first, int64_t end,
                          block_scratch *scratch) {
  kerf_left_reader reader = {self->isa, &self->left, b->input,   first,
                             end,       b->column,   b->columns, scratch->for_reader};
  kerf_left_begin(&reader);
  for (int64_t start = first; start < end; start += SLICE_POSITIONS) {
    int64_t depth = kerf_min(SLICE_POSITIONS, end - start);
    self->isa->gather(&(kerf_gather){b->rows, depth, b->gradient + start * self->features, 1,
                                     self->features, scratch->transposed[0], SLICE_POSITIONS});
    pack_windows(&reader, depth, scratch);
    multiply_slice(self, b, depth, start > first, scratch);
  }
}

static int64_t part_end(const gradient_kernel *self, int64_t part) {
  return kerf_min((part + 1) * self->part_positions, self->window.positions);
}

static void multiply_blocks(const kerf_share *share) {
  const gradient_kernel *self = ((const stage *)share->plan)->kernel;
  int64_t across = kerf_ceil_div(self->columns, self->block_columns);
  int64_t down = kerf_ceil_div(self->rows, self->block_rows);
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t column = item % across * self->block_columns;
    int64_t row = item / across % down * self->block_rows;
    int64_t group = item / across / down % self->groups, part = item / across / down / self->groups;
    int64_t feature = group * self->rows + row;
    block b = {.input = (const float *)share->buffers[0] + group * self->left.channels,
               .gradient = (const float *)share->buffers[1] + feature,
               .rows = kerf_min(self->block_rows, self->rows - row),
               .column = column,
               .columns = kerf_min(self->block_columns, self->columns - column),
               .sums = (float *)share->buffers[2] + part * self->part_floats +
                       feature * self->row_stride + column};
    multiply_part(self, &b, part * self->part_positions, part_end(self, part),
                  (block_scratch *)share->scratch);
  }
}

// The roles are swapped: the run of positions is the slide's window, and the output gradient there
// its filter. It slides over each line of the taps that are in reach.
static void add_depthwise_run(const gradient_kernel *self, const kerf_position *at,
                              kerf_slide slide, float *sums) {
  const kerf_window_plan *window = &self->window;
  const int64_t *size = window->sliding.size, *steps = window->input_steps;
  const float *corner = slide.input + kerf_position_offset(window, at);
  slide.positions = at->reach[2].count;
  slide.position_step = steps[2] * slide.channels;
  for (int64_t i = 0; i < at->reach[0].count; i++) {
    for (int64_t j = 0; j < at->reach[1].count; j++) {
      slide.input = corner + i * steps[0] * window->input_strides[0] +
                    j * steps[1] * window->input_strides[1];
      self->isa->slide(&slide);
      int64_t d = at->reach[0].first_tap + i * window->tap_steps[0];
      int64_t h = at->reach[1].first_tap + j * window->tap_steps[1];
      for (int64_t w = 0; w < slide.positions; w++) {
        int64_t tap = (d * size[1] + h) * size[2] + at->reach[2].first_tap;
        float *sum = sums + (tap + w * window->tap_steps[2]) * slide.channels;
        self->isa->sum(sum, (const float *[]){sum, slide.out + w * slide.channels}, 2,
                       slide.channels);
      }
    }
  }
}

static void multiply_depthwise(const kerf_share *share) {
  const gradient_kernel *self = ((const stage *)share->plan)->kernel;
  const kerf_window_plan *window = &self->window;
  for (int64_t part = share->first; part < share->end; part++) {
    float *sums = (float *)share->buffers[2] + part * self->part_floats;
    memset(sums, 0, self->part_floats * sizeof(float));
    int64_t done = part * self->part_positions, end = part_end(self, part);
    for (kerf_position at = kerf_position_at(window, done); done < end;) {
      int64_t run = kerf_min(kerf_position_run(window, &at), end - done);
      kerf_slide slide = {.combine = KERF_OP_MULTIPLY,
                          .channels = self->features,
                          .input = share->buffers[0],
                          .filter = (const float *)share->buffers[1] + done * self->features,
                          .taps = {1, 1, run},
                          .input_steps = {0, 0, window->position_step},
                          .filter_steps = {0, 0, self->features},
                          .out = (float *)share->scratch};
      add_depthwise_run(self, &at, slide, sums);
      kerf_position_advance(window, &at, run);
      done += run;
    }
  }
}

// Into the first part.
static void add_parts(const kerf_share *share) {
  const gradient_kernel *self = ((const stage *)share->plan)->kernel;
  int64_t first = share->first * SUMMED_AT_ONCE;
  float *sums = (float *)share->buffers[2] + first;
  const float *parts[MOST_PARTS];
  for (int64_t i = 0; i < self->parts; i++) parts[i] = sums + i * self->part_floats;
  self->isa->sum(sums, parts, (int)self->parts,
                 kerf_min(share->end * SUMMED_AT_ONCE, self->part_floats) - first);
}

static void run_gradient(const kerf_kernel *kernel, void *const *buffers, void *scratch) {
  const gradient_kernel *self = (const gradient_kernel *)kernel;
  const kerf_kernel *multiplying = &self->multiplying.split.kernel,
                    *adding = &self->adding.split.kernel;
  void *own[] = {buffers[0], buffers[1], scratch, buffers[2]};
  multiplying->run(multiplying, own, (char *)scratch + self->sums_bytes);
  if (self->parts > 1) adding->run(adding, own, NULL);
  self->laying_out->run(self->laying_out, own + 2, NULL);
}

static void cut_into_parts(gradient_kernel *self, int64_t blocks) {
  int64_t positions = self->window.positions;
  int64_t parts = kerf_min(kerf_ceil_div(MOST_PARTS, blocks), positions / FEWEST_PART_POSITIONS);
  self->part_positions = kerf_round_up(kerf_ceil_div(positions, kerf_max(parts, 1)), 16);
  self->parts = kerf_ceil_div(positions, self->part_positions);
}

static kerf_cpu_work plan_depthwise(gradient_kernel *self, kerf_copy *layout) {
  self->part_floats = self->window.taps * self->features;
  cut_into_parts(self, 1);
  *layout = (kerf_copy){KERF_SHAPE(self->part_floats), sizeof(float), {1}, {1}};
  return (kerf_cpu_work){
      multiply_depthwise, self->parts,
      kerf_fma_ns(self->isa, 3 * (double)self->part_floats * (double)self->part_positions),
      self->window.sliding.size[2] * self->features * sizeof(float)};
}

static kerf_cpu_work plan_products(gradient_kernel *self, kerf_copy *layout) {
  int64_t taps = self->window.taps, channels = self->window.sliding.channels / self->groups;
  self->left = (kerf_left){&self->window, channels};
  self->rows = self->features / self->groups;
  self->columns = taps * channels;
  self->row_stride = kerf_round_up(self->columns, self->isa->lanes);
  self->part_floats = self->features * self->row_stride;
  self->block_rows = kerf_even_part(self->rows, BLOCK_ROWS, 12);  // Whole strips and transposes.
  self->block_columns = kerf_even_part(self->columns, BLOCK_COLUMNS, self->isa->panel);
  int64_t blocks = self->groups * kerf_ceil_div(self->rows, self->block_rows) *
                   kerf_ceil_div(self->columns, self->block_columns);
  cut_into_parts(self, blocks);
  *layout = (kerf_copy){KERF_SHAPE(channels, taps, self->features),
                        sizeof(float),
                        {1, channels, self->row_stride},
                        {taps * self->features, self->features, 1}};
  double products = (double)(self->block_rows * self->block_columns * self->part_positions);
  return (kerf_cpu_work){
      multiply_blocks, self->parts * blocks, kerf_fma_ns(self->isa, products),
      sizeof(block_scratch) + kerf_left_scratch_bytes(&self->left, self->block_columns)};
}

const kerf_kernel *kerf_plan_filter_gradient(const kerf_cpu *cpu, kerf_arena *arena,
                                             const kerf_filter_gradient *gradient) {
  gradient_kernel *self = KERF_NEW(arena, gradient_kernel, 1);
  *self = (gradient_kernel){.multiplying.kernel = self,
                            .adding.kernel = self,
                            .isa = cpu->isa,
                            .window = kerf_window_of(&gradient->window),
                            .features = gradient->features,
                            .groups = gradient->groups};
  bool is_depthwise = self->groups == gradient->window.channels && self->groups == self->features;
  kerf_copy layout;
  const kerf_kernel *multiplying =
      kerf_split_work(&self->multiplying.split, cpu,
                      (is_depthwise ? plan_depthwise : plan_products)(self, &layout));
  double summed_bytes = (double)self->parts * SUMMED_AT_ONCE * sizeof(float);
  kerf_split_work(&self->adding.split, cpu,
                  (kerf_cpu_work){add_parts, kerf_ceil_div(self->part_floats, SUMMED_AT_ONCE),
                                  kerf_memory_ns(summed_bytes)});
  self->laying_out = kerf_plan_copy(cpu, arena, &layout);
  self->sums_bytes = kerf_align_up(self->parts * self->part_floats * sizeof(float), KERF_ALIGNMENT);
  self->kernel = (kerf_kernel){run_gradient, self->sums_bytes + multiplying->scratch_bytes};
  return &self->kernel;
}
