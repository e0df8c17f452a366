// The driver of narrow products. It takes the left operand's rows a band at a time: the threads
// pack the band together, and then multiply blocks of it by runs of panels.
#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/matmul/narrow.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/vplan.h"

enum {
  MOST_BLOCK_ROWS = 132,
  MOST_BLOCK_COLUMNS = 512,
  L2_QUARTERS = 1,  // For a block's panels; the next block's and the band need the rest.
  ROWS_TO_HIDE_MEMORY = 24,
  ALIASING_BYTES = 1024  // Rows that are a multiple of this apart compete for a few cache sets.
};

// A "stack" is the rows of one block. They are numbered through the whole batch.
typedef struct narrow_kernel {
  kerf_kernel kernel;
  kerf_split packing, multiplying;
  const kerf_isa *isa;
  kerf_matmul matmul;
  kerf_left left;
  bool side_by_side;
  const kerf_vplan *epilogue;
  kerf_narrow_sizes sizes;
  int64_t element_size, row_stride;  // Of the left operand, and of its packed rows, in bytes.
  int64_t block_rows, block_columns, blocks_down, blocks_across, tile_rows, tile_stride;
  int64_t stacks, band_stacks;
  // If a stack has just one block, the task that multiplies it also packs it, and there is one
  // band.
  bool shares_band;
  size_t band_bytes, own_offset, epilogue_offset;  // The last two in a thread's scratch.
} narrow_kernel;

// What the tasks of one band get as their only buffer.
typedef struct band {
  const narrow_kernel *self;
  void *const *buffers;
  int64_t first_stack, stacks;
  char *packed;
} band;

typedef struct stack {
  int64_t batch, row, rows;
} stack;

static stack stack_at(const narrow_kernel *self, int64_t index) {
  int64_t row = index % self->blocks_down * self->block_rows;
  return (stack){index / self->blocks_down, row, kerf_min(self->block_rows, self->matmul.m - row)};
}

static void copy_window(const narrow_kernel *self, const char *images, const kerf_position *at,
                        char *to) {
  const kerf_window_plan *window = self->left.window;
  const kerf_reach *reach = at->reach;
  const int64_t *size = window->sliding.size, tap_bytes = self->left.channels * self->element_size;
  int64_t steps[KERF_SPATIAL_RANK];
  for (int d = 0; d < KERF_SPATIAL_RANK; d++) {
    steps[d] = window->input_steps[d] * window->input_strides[d] * self->element_size;
  }
  int64_t taps = reach[0].count * reach[1].count * reach[2].count;
  if (taps < window->taps) memset(to, 0, window->taps * tap_bytes);
  if (taps == 0) return;
  int64_t joined = steps[2] == tap_bytes && window->tap_steps[2] == 1 ? reach[2].count : 1;
  const char *corner = images + kerf_position_offset(window, at) * self->element_size;
  for (int64_t i = 0; i < reach[0].count; i++) {
    for (int64_t j = 0; j < reach[1].count; j++) {
      int64_t d = reach[0].first_tap + i * window->tap_steps[0];
      int64_t h = reach[1].first_tap + j * window->tap_steps[1];
      int64_t tap = (d * size[1] + h) * size[2] + reach[2].first_tap;
      for (int64_t w = 0; w < reach[2].count; w += joined) {
        memcpy(to + (tap + w * window->tap_steps[2]) * tap_bytes,
               corner + i * steps[0] + j * steps[1] + w * steps[2], joined * tap_bytes);
      }
    }
  }
}

// Returns the row where it lies, or copied to `spare`, so that it is contiguous.
static const char *matrix_row(const narrow_kernel *self, const char *matrix, int64_t row,
                              char *spare) {
  const int64_t k = self->matmul.k, stride = self->left.column_stride;
  const char *from = matrix + row * self->left.row_stride * self->element_size;
  if (stride == 1) {
    const char *next = from + self->left.row_stride * self->element_size;
    for (int64_t at = 0; at < k * self->element_size; at += KERF_CACHE_LINE)
      __builtin_prefetch(next + at);
    return from;
  }
  if (self->element_size == 1) {
    for (int64_t i = 0; i < k; i++) spare[i] = from[i * stride];
  } else {
    self->isa->gather(&(kerf_gather){1, k, (const float *)from, 0, stride, (float *)spare});
  }
  return spare;
}

static void pack_rows(const band *b, stack rows, char *scratch, char *to) {
  const narrow_kernel *self = b->self;
  char *spare = scratch + self->sizes.scratch_bytes;
  const kerf_matmul *matmul = &self->matmul;
  const kerf_window_plan *window = self->left.window;
  const char *a = (const char *)b->buffers[0] +
                  kerf_batch_offset(&matmul->batch, &matmul->a, rows.batch) * self->element_size;
  size_t gains_offset = kerf_gains_offset(self->isa, kerf_shape_count(&matmul->batch), matmul->n,
                                          self->sizes.column_bytes);
  const float *gains =
      (const float *)((const char *)b->buffers[1] + gains_offset) + rows.batch * matmul->k;
  kerf_position position = window ? kerf_position_at(window, rows.row) : (kerf_position){0};
  for (int64_t i = 0; i < rows.rows; i++, to += self->row_stride) {
    const char *row = spare;
    if (window) {
      copy_window(self, a, &position, spare);
      kerf_position_advance(window, &position, 1);
    } else {
      row = matrix_row(self, a, rows.row + i, spare);
    }
    self->isa->narrow->pack_row(matmul->arithmetic, matmul->k, row, gains, to, (float *)scratch);
  }
}

// An item is a packed row of the band.
static void pack_band(const kerf_share *share) {
  const band *b = share->buffers[0];
  const narrow_kernel *self = b->self;
  int64_t end = kerf_min(share->end, b->stacks * self->block_rows);
  for (int64_t item = share->first, count; item < end; item += count) {
    int64_t skipped = item % self->block_rows;
    count = kerf_min(end - item, self->block_rows - skipped);
    stack rows = stack_at(self, b->first_stack + item / self->block_rows);
    rows.row += skipped;
    rows.rows = kerf_min(count, rows.rows - skipped);
    if (rows.rows > 0) pack_rows(b, rows, share->scratch, b->packed + item * self->row_stride);
  }
}

// An item is a block of the band.
static const char *panels_of(const band *b, int64_t item) {
  const narrow_kernel *self = b->self;
  int64_t batch = stack_at(self, b->first_stack + item / self->blocks_across).batch;
  int64_t column = batch * kerf_round_up(self->matmul.n, self->isa->lanes) +
                   item % self->blocks_across * self->block_columns;
  return (const char *)b->buffers[1] + column * self->sizes.column_bytes;
}

static void find_streams(const narrow_kernel *self, const kerf_region *region,
                         kerf_narrow_strip *strip) {
  const kerf_vplan *plan = self->epilogue;
  for (int s = 0; s < plan->slot_count && plan->rank == 1; s++) {
    int64_t row_stride = plan->slots[s].rows[0], size = plan->slots[s].column;
    if (!row_stride || size <= 0 || size > (int64_t)sizeof(float)) continue;
    const char *data =
        (const char *)region->slots[s] + region->row * row_stride + region->column * size;
    strip->streams[strip->stream_count++] = (kerf_stream){data, row_stride, size};
    if (strip->stream_count == KERF_MOST_STREAMS) return;
  }
}

static void move_down(kerf_narrow_strip *strip) {
  strip->a += strip->rows * strip->a_stride;
  strip->prefetch +=
      strip->columns * strip->column_bytes * strip->prefetch_step / KERF_PREFETCH_PERIOD;
  for (int s = 0; s < strip->stream_count; s++)
    strip->streams[s].data += strip->rows * strip->streams[s].row_stride;
}

// Runs the epilogue after every few strips, while their sums are in the first cache.
static void multiply_block(const narrow_kernel *self, kerf_narrow_strip strip, kerf_region region) {
  find_streams(self, &region, &strip);
  for (int64_t left = region.rows; left > 0; region.row += region.rows) {
    for (region.rows = 0; left > 0; region.rows += strip.rows, left -= strip.rows) {
      int64_t strips = kerf_ceil_div(left, self->sizes.strip_rows);
      strip.rows =
          strips > KERF_MOST_TILE_ROWS ? self->sizes.strip_rows : kerf_ceil_div(left, strips);
      if (region.rows + strip.rows > self->tile_rows) break;
      strip.out = region.tile + region.rows * strip.out_stride;
      self->isa->narrow->multiply(&strip);
      move_down(&strip);
    }
    kerf_vplan_run(self->epilogue, &region);
  }
}

// Each strip prefetches its part of the panels that this thread is likely to need next.
static void plan_prefetches(const band *b, int64_t next, int64_t rows, kerf_narrow_strip *strip) {
  strip->prefetch = next < b->stacks * b->self->blocks_across ? panels_of(b, next) : strip->b;
  if (strip->prefetch == strip->b) return;
  int64_t strips = kerf_ceil_div(rows, b->self->sizes.strip_rows);
  strip->prefetch_step = kerf_min(kerf_ceil_div(KERF_PREFETCH_PERIOD, strips), KERF_CACHE_LINE);
}

static void multiply_band(const kerf_share *share) {
  const band *b = share->buffers[0];
  const narrow_kernel *self = b->self;
  const kerf_matmul *matmul = &self->matmul;
  int64_t end = kerf_min(share->end, b->stacks * self->blocks_across);
  for (int64_t item = share->first; item < end; item++) {
    int64_t down = item / self->blocks_across;
    int64_t column = item % self->blocks_across * self->block_columns;
    stack rows = stack_at(self, b->first_stack + down);
    char *packed = self->shares_band ? b->packed + down * self->block_rows * self->row_stride
                                     : share->scratch + self->own_offset;
    if (!self->shares_band) pack_rows(b, rows, share->scratch, packed);
    kerf_narrow_strip strip = {.arithmetic = matmul->arithmetic,
                               .k = matmul->k,
                               .columns = kerf_min(self->block_columns, matmul->n - column),
                               .a = packed,
                               .b = panels_of(b, item),
                               .a_stride = self->row_stride,
                               .column_bytes = self->sizes.column_bytes,
                               .out_stride = self->tile_stride};
    plan_prefetches(b, item + 1, rows.rows, &strip);
    multiply_block(
        self, strip,
        (kerf_region){.row = rows.row + (self->side_by_side ? 0 : rows.batch * matmul->m),
                      .rows = rows.rows,
                      .column = column + (self->side_by_side ? rows.batch * matmul->n : 0),
                      .columns = strip.columns,
                      .tile = (float *)share->scratch,
                      .slots = b->buffers + 2,
                      .scratch = share->scratch + self->epilogue_offset});
  }
}

static void run_bands(const kerf_kernel *kernel, void *const *buffers, void *scratch) {
  const narrow_kernel *self = (const narrow_kernel *)kernel;
  const kerf_kernel *packing = &self->packing.kernel, *multiplying = &self->multiplying.kernel;
  char *rest = (char *)scratch + self->band_bytes;
  for (int64_t first = 0; first < self->stacks; first += self->band_stacks) {
    band b = {self, buffers, first, kerf_min(self->band_stacks, self->stacks - first), scratch};
    if (self->shares_band) packing->run(packing, (void *[]){&b}, rest);
    multiplying->run(multiplying, (void *[]){&b}, rest);
  }
}

static double block_ns(const narrow_kernel *self, int64_t rows, int64_t columns) {
  double elements = (double)kerf_max(rows, ROWS_TO_HIDE_MEMORY) *
                    (double)kerf_round_up(columns, self->isa->lanes);
  return kerf_fma_ns(self->isa, elements * (double)self->matmul.k) / self->sizes.speedup +
         kerf_memory_ns((double)(rows * columns));
}

// Starts from the largest block whose panels fit the cache. Until it is no longer than a task, it
// is shortened if it has all columns and the rows are many, and else narrowed first.
static void choose_block(narrow_kernel *self, const kerf_cpu *cpu) {
  const int64_t m = self->matmul.m, n = self->matmul.n, panel = self->isa->panel;
  int64_t batches = kerf_shape_count(&self->matmul.batch);
  double task_ns = kerf_task_ns(cpu, (double)batches * block_ns(self, m, n));
  int64_t rows = kerf_min(m, kerf_even_part(m, MOST_BLOCK_ROWS, self->sizes.strip_rows));
  int64_t columns = (int64_t)cpu->l2_bytes * L2_QUARTERS / 4 / self->sizes.column_bytes;
  columns = kerf_min(columns, MOST_BLOCK_COLUMNS);
  if (columns < n || m <= MOST_BLOCK_ROWS) {
    columns = kerf_min(columns, (int64_t)(task_ns / block_ns(self, rows, panel)) * panel);
  }
  columns = kerf_min(n, kerf_even_part(n, columns, panel));
  double excess = block_ns(self, rows, columns) / task_ns;
  if (excess > 1) {
    int64_t limit = kerf_max((int64_t)((double)rows / excess), ROWS_TO_HIDE_MEMORY);
    rows = kerf_min(m, kerf_even_part(m, limit, self->sizes.strip_rows));
  }
  self->block_rows = rows;
  self->block_columns = columns;
  self->blocks_down = kerf_ceil_div(m, rows);
  self->blocks_across = kerf_ceil_div(n, columns);
  self->stacks = self->band_stacks = batches * self->blocks_down;
}

static size_t aligned(int64_t bytes) { return kerf_align_up(bytes, KERF_ALIGNMENT); }

// A thread's scratch starts with the tile, whose place also serves while rows are packed.
static void plan_tasks(narrow_kernel *self, const kerf_cpu *cpu) {
  int64_t stack_bytes = self->block_rows * self->row_stride;
  int64_t spare_bytes = self->sizes.scratch_bytes + self->matmul.k * self->element_size;
  double row_ns = kerf_memory_ns((double)spare_bytes);
  double item_ns = block_ns(self, self->block_rows, self->block_columns) +
                   (double)(self->block_rows * self->block_columns) * self->epilogue->element_ns;
  self->own_offset = self->epilogue_offset =
      aligned(kerf_max(self->tile_rows * self->tile_stride * (int64_t)sizeof(float), spare_bytes));
  self->shares_band = self->blocks_across > 1;
  if (self->shares_band) {
    int64_t room = (int64_t)cpu->l2_bytes / 2 * kerf_pool_threads(cpu->pool);
    self->band_stacks = kerf_even_part(self->stacks, room / stack_bytes, 1);
    self->band_bytes = aligned(self->band_stacks * stack_bytes);
    kerf_split_work(
        &self->packing, cpu,
        (kerf_cpu_work){pack_band, self->band_stacks * self->block_rows, row_ns, spare_bytes});
  } else {
    self->epilogue_offset += aligned(stack_bytes);
    item_ns += (double)self->block_rows * row_ns;
  }
  kerf_split_work(&self->multiplying, cpu,
                  (kerf_cpu_work){multiply_band, self->band_stacks * self->blocks_across, item_ns,
                                  self->epilogue_offset + self->epilogue->scratch_bytes});
  self->kernel =
      (kerf_kernel){run_bands, self->band_bytes + self->multiplying.kernel.scratch_bytes};
}

const kerf_kernel *kerf_plan_narrow_products(const kerf_cpu *cpu, kerf_arena *arena,
                                             const kerf_matmul *matmul, kerf_left left,
                                             bool side_by_side) {
  narrow_kernel *self = KERF_NEW(arena, narrow_kernel, 1);
  *self = (narrow_kernel){.isa = cpu->isa,
                          .matmul = *matmul,
                          .left = left,
                          .side_by_side = side_by_side,
                          .sizes = cpu->isa->narrow->sizes(matmul->arithmetic, matmul->k),
                          .element_size = kerf_operand_size(matmul->arithmetic)};
  self->row_stride = kerf_round_up(self->sizes.row_bytes, KERF_CACHE_LINE);
  if (self->row_stride % ALIASING_BYTES == 0) self->row_stride += KERF_CACHE_LINE;
  choose_block(self, cpu);
  self->tile_stride = kerf_round_up(self->block_columns, cpu->isa->lanes);
  self->epilogue = kerf_vplan_compile(cpu, arena, &matmul->epilogue, self->tile_stride);
  self->tile_rows = kerf_max(self->epilogue->tile_rows, self->sizes.strip_rows);
  plan_tasks(self, cpu);
  return &self->kernel;
}
