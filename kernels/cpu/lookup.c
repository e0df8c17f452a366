// Gathers and scatters. Neighbouring elements that one index moves together are a run. The runs go
// by lines, whose places in the table are worked out a block at a time.
#include <string.h>

#include "graph/ops.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/vplan.h"

enum {
  BLOCK = 512,
  BLOCK_BYTES = 1 << 16,
  TILE_BYTES = 1 << 14,
  SHORT_LINE = 16,
  // Scatters of shorter runs spend their time on the indices, which every thread would read.
  SHORTEST_SHARED_RUN = 64,
  RUNS_AHEAD = 8,
  PREFETCHED_BYTES = 256
};
#define OUTSIDE INT64_MIN  // The offset of a run that a scatter skips.

typedef struct axis {
  int64_t size, index, table, dense;  // The last three are strides.
  int start;                          // That moves the same way, in a scatter; or -1.
} axis;

typedef struct lookup_kernel {
  kerf_split split;
  kerf_lookup spec;
  int64_t extents[KERF_MAX_RANK];  // Of the table, along each start.
  int64_t size;                    // Of an element.
  axis outer[KERF_MAX_RANK], line, run;
  int outer_rank;
  int64_t block, blocks_in_line, blocks;
  int64_t owned;  // Each item of a scatter updates the runs that start in this much of the table.
  kerf_scatter_loop scatter;
  const kerf_vplan *prologue;  // Its tile starts the scratch.
} lookup_kernel;

// A part of a line.
typedef struct block {
  int64_t count, index, table, dense;
  int64_t shifts[KERF_MAX_RANK];  // What the window adds to each start.
} block;

static void move_along(block *b, const axis *along, int64_t at) {
  b->index += at * along->index;
  b->table += at * along->table;
  b->dense += at * along->dense;
  if (along->start >= 0) b->shifts[along->start] = at;
}

static block block_at(const lookup_kernel *self, int64_t number) {
  int64_t first = number % self->blocks_in_line * self->block;
  block b = {kerf_min(self->block, self->line.size - first)};
  move_along(&b, &self->line, first);
  number /= self->blocks_in_line;
  for (int d = self->outer_rank - 1; d >= 0; number /= self->outer[d--].size)
    move_along(&b, &self->outer[d], number % self->outer[d].size);
  return b;
}

// Far outside any table, a start is cut short, so that sums cannot overflow.
static inline __attribute__((always_inline)) int64_t start_at(kerf_dtype dtype, const char *indices,
                                                              int64_t at) {
  if (dtype == KERF_I32) {
    int32_t start;
    memcpy(&start, indices + at * (int64_t)sizeof start, sizeof start);
    return start;
  }
  if (dtype == KERF_U8) return (uint8_t)indices[at];
  int64_t start;
  if (dtype == KERF_I64)
    memcpy(&start, indices + at * (int64_t)sizeof start, sizeof start);
  else
    start = kerf_load(dtype, indices, at).i;
  if (dtype == KERF_U64 && start < 0) return KERF_MAX_ELEMENTS;
  return kerf_max(kerf_min(start, KERF_MAX_ELEMENTS), -KERF_MAX_ELEMENTS);
}

static inline __attribute__((always_inline)) void locate_as(const lookup_kernel *self,
                                                            kerf_dtype dtype, const char *indices,
                                                            const block *b,
                                                            int64_t *restrict offsets) {
  const kerf_lookup *spec = &self->spec;
  const int64_t count = b->count, step = self->line.index, table = b->table,
                across = self->line.table;
  for (int64_t j = 0; j < count && spec->start_count == 0; j++) offsets[j] = table + j * across;
  for (int i = 0; i < spec->start_count; i++) {
    const int64_t at = b->index + i * spec->vector_stride, stride = spec->starts[i].stride;
    const int64_t reach = self->run.start == i ? self->run.size - 1 : 0;
    const int64_t shift = b->shifts[i] + reach, slope = self->line.start == i;
    const uint64_t room = (uint64_t)(self->extents[i] + reach);
    for (int64_t j = 0; j < count; j++) {
      int64_t start = start_at(dtype, indices, at + j * step),
              before = i ? offsets[j] : table + j * across;
      if (__builtin_expect((uint64_t)(start + shift + j * slope) < room && before != OUTSIDE, 1))
        offsets[j] = before + start * stride;
      else
        offsets[j] =
            spec->scatters ? OUTSIDE : before + (start < 0 ? 0 : spec->starts[i].largest * stride);
    }
  }
}

static void locate(const lookup_kernel *self, const char *indices, const block *b,
                   int64_t *offsets) {
  switch (self->spec.index_dtype) {
    case KERF_I32: locate_as(self, KERF_I32, indices, b, offsets); break;
    case KERF_U8: locate_as(self, KERF_U8, indices, b, offsets); break;
    case KERF_I64: locate_as(self, KERF_I64, indices, b, offsets); break;
    default: locate_as(self, self->spec.index_dtype, indices, b, offsets); break;
  }
}

static void prefetch_run(const char *run, int64_t bytes) {
  for (int64_t at = 0; at < kerf_min(bytes, PREFETCHED_BYTES); at += KERF_CACHE_LINE)
    __builtin_prefetch(run + at);
}

// With constant `bytes`, each memcpy becomes one move.
static inline __attribute__((always_inline)) void pick(const lookup_kernel *self, char *out,
                                                       const char *table, const int64_t *offsets,
                                                       int64_t count, int64_t bytes) {
  const int64_t size = self->size, step = self->line.dense * size;
  for (int64_t j = 0; j < count; j++) {
    if (bytes > (int64_t)sizeof(double) && j + RUNS_AHEAD < count)
      prefetch_run(table + offsets[j + RUNS_AHEAD] * size, bytes);
    memcpy(out + j * step, table + offsets[j] * size, bytes);
  }
}

static void gather_blocks(const kerf_share *share) {
  const lookup_kernel *self = share->plan;
  int64_t offsets[BLOCK], bytes = self->run.size * self->run.dense * self->size;
  for (int64_t item = share->first; item < share->end; item++) {
    block b = block_at(self, item);
    locate(self, share->buffers[1], &b, offsets);
    char *out = (char *)share->buffers[2] + b.dense * self->size;
    switch (bytes) {
      case 1: pick(self, out, share->buffers[0], offsets, b.count, 1); break;
      case 2: pick(self, out, share->buffers[0], offsets, b.count, 2); break;
      case 4: pick(self, out, share->buffers[0], offsets, b.count, 4); break;
      case 8: pick(self, out, share->buffers[0], offsets, b.count, 8); break;
      default: pick(self, out, share->buffers[0], offsets, b.count, bytes); break;
    }
  }
}

// For the 16-bit floats, which have no loop.
static void update_slowly(const kerf_lookup *spec, const kerf_scatter_block *b) {
  for (int64_t i = 0; i < b->count; i++) {
    for (int64_t j = 0, at = b->offsets[i]; at >= 0 && j < b->run; j++) {
      kerf_scalar old = kerf_load(spec->dtype, b->table, at + j);
      kerf_scalar next = kerf_load(spec->dtype, b->updates, i * b->step + j);
      kerf_store(spec->dtype, b->table, at + j,
                 kerf_apply_binary(spec->combiner, spec->dtype, old, next));
    }
  }
}

// `first` counts the updates' elements.
static void update_runs(const kerf_share *share, int64_t first, const int64_t *offsets,
                        int64_t count, int64_t run) {
  const lookup_kernel *self = share->plan;
  kerf_scatter_block b = {
      share->buffers[2], (char *)share->buffers[0] + first * self->size, offsets, count, run,
      self->line.dense};
  if (self->prologue) {
    b.updates = share->scratch;
    kerf_vplan_run(self->prologue,
                   &(kerf_region){first / run, count, 0, run, (float *)share->scratch,
                                  share->buffers + 3, share->scratch + TILE_BYTES});
  }
  if (self->scatter)
    self->scatter(&b);
  else
    update_slowly(&self->spec, &b);
}

// Each run may hang over the table's edge.
static void update_clipped_runs(const kerf_share *share, const block *b, const int64_t *offsets) {
  const lookup_kernel *self = share->plan;
  const axis *run = &self->run;
  for (int64_t j = 0; j < b->count; j++) {
    if (offsets[j] == OUTSIDE) continue;
    int64_t at = b->index + j * self->line.index + run->start * self->spec.vector_stride;
    int64_t start = start_at(self->spec.index_dtype, share->buffers[1], at);
    int64_t skipped = kerf_max(-start, 0) * run->dense, offset = offsets[j] + skipped;
    int64_t end = kerf_min(run->size, self->extents[run->start] - start) * run->dense;
    update_runs(share, b->dense + j * self->line.dense + skipped, &offset, 1, end - skipped);
  }
}

static void scatter_blocks(const kerf_share *share) {
  const lookup_kernel *self = share->plan;
  int64_t offsets[BLOCK];
  for (int64_t number = 0; number < self->blocks; number++) {
    block b = block_at(self, number);
    locate(self, share->buffers[1], &b, offsets);
    for (int64_t j = 0; j < b.count && self->split.items > 1; j++)
      if (offsets[j] < share->first * self->owned || offsets[j] >= share->end * self->owned)
        offsets[j] = OUTSIDE;
    if (self->run.start >= 0)
      update_clipped_runs(share, &b, offsets);
    else
      update_runs(share, b.dense, offsets, b.count, self->run.size * self->run.dense);
  }
}

// Lists the dimensions, merged where all strides allow. Returns whether a scatter's windows reach
// along an indexed dimension, and so may overlap in part.
static bool list_axes(lookup_kernel *self) {
  const kerf_lookup *spec = &self->spec;
  int64_t dense[KERF_MAX_RANK];
  bool overlaps = false;
  kerf_shape_strides(&spec->shape, dense);
  for (int i = 0; i < spec->start_count; i++) self->extents[i] = spec->starts[i].largest + 1;
  for (int d = 0; d < spec->shape.rank; d++) {
    axis next = {spec->shape.dims[d], spec->index_strides[d], spec->table_strides[d], dense[d], -1};
    if (next.size == 1) continue;
    for (int i = 0; spec->scatters && i < spec->start_count; i++)
      if (spec->starts[i].window_dim == d) self->extents[next.start = i] += next.size - 1;
    overlaps |= next.start >= 0;
    const axis *before = self->outer_rank ? &self->outer[self->outer_rank - 1] : NULL;
    if (before && before->start < 0 && next.start < 0 && before->index == next.index * next.size &&
        before->table == next.table * next.size)
      next.size *= self->outer[--self->outer_rank].size;
    self->outer[self->outer_rank++] = next;
  }
  return overlaps;
}

// Where windows overlap, the one with the later index must come later.
static void put_windows_inside(lookup_kernel *self) {
  int last = self->outer_rank - 1;
  while (last >= 0 && self->outer[last].index == 0 && self->outer[last].table != 0) last--;
  for (int d = last - 1; d >= 0; d--) {
    axis window = self->outer[d];
    if (window.start < 0) continue;
    memmove(&self->outer[d], &self->outer[d + 1], (size_t)(last - d) * sizeof window);
    self->outer[last--] = window;
  }
}

static void choose_run_and_line(lookup_kernel *self) {
  self->run = self->line = (axis){1, .dense = 1, .start = -1};
  while (self->outer_rank > 0 && self->run.start < 0) {
    const axis *last = &self->outer[self->outer_rank - 1];
    if (last->index != 0 || last->table != last->dense ||
        last->dense != self->run.size * self->run.dense)
      break;
    self->run = self->outer[--self->outer_rank];
  }
  if (self->outer_rank > 0) self->line = self->outer[--self->outer_rank];
  for (int d = self->outer_rank - 1; d >= 0 && !self->spec.scatters; d--) {
    axis longer = self->outer[d];
    if (self->line.size >= SHORT_LINE || longer.size <= self->line.size) continue;
    self->outer[d] = self->line;
    self->line = longer;
  }
}

const kerf_kernel *kerf_plan_lookup(const kerf_cpu *cpu, kerf_arena *arena,
                                    const kerf_lookup *lookup) {
  lookup_kernel *self = KERF_NEW(arena, lookup_kernel, 1);
  *self = (lookup_kernel){.spec = *lookup, .size = (int64_t)kerf_dtype_size(lookup->dtype)};
  bool overlaps = list_axes(self);
  put_windows_inside(self);
  choose_run_and_line(self);
  int64_t run = self->run.size * self->run.dense;
  self->block =
      kerf_min(kerf_min(BLOCK, self->line.size), kerf_ceil_div(BLOCK_BYTES, run * self->size));
  if (lookup->prologue.columns) {
    self->prologue = kerf_vplan_compile(cpu, arena, &lookup->prologue, run);
    self->block = kerf_min(self->block, TILE_BYTES / (run * self->size));
  }
  self->blocks = self->blocks_in_line = kerf_ceil_div(self->line.size, self->block);
  for (int d = 0; d < self->outer_rank; d++) self->blocks *= self->outer[d].size;
  double block_ns = (double)self->block * (2 + kerf_memory_ns(2 * (double)(run * self->size)));
  if (!lookup->scatters)
    return kerf_split_work(&self->split, cpu,
                           (kerf_cpu_work){gather_blocks, self->blocks, block_ns});
  self->scatter = cpu->isa->scatter_loop(lookup->combiner, lookup->dtype);
  // Two runs are then the same or apart, so each element gets its updates in order from one thread.
  bool shares = !overlaps && !self->prologue && run >= SHORTEST_SHARED_RUN;
  int64_t items = shares ? kerf_pool_threads(cpu->pool) : 1;
  self->owned = kerf_ceil_div(lookup->table_elements, items);
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){scatter_blocks, items, block_ns * (double)self->blocks / (double)items,
                      self->prologue ? TILE_BYTES + self->prologue->scratch_bytes : 0});
}
