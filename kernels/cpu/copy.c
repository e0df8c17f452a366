// Strided copies.
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/split.h"

// A copy goes by blocks of rows x columns, the two dimensions that come last once they are sorted.
// A transposed block is square enough to use each cache line that it touches in full.
enum { BLOCK_BYTES = 16384, TRANSPOSED_COLUMNS = 64, FEWEST_TO_FILL = 64 };

typedef struct axis {
  int64_t size, from, to;  // The strides are in bytes.
} axis;

typedef struct copy_kernel {
  kerf_split split;
  const kerf_isa *isa;
  int64_t element_size;
  axis rows, columns;
  int64_t block_rows, block_columns;
  int outer_rank;
  axis outer[];
} copy_kernel;

// With a constant `size`, each memcpy becomes one move.
static inline __attribute__((always_inline)) void copy_elements(char *to, const char *from,
                                                                axis rows, axis columns,
                                                                size_t size) {
  for (int64_t i = 0; i < rows.size; i++) {
    for (int64_t j = 0; j < columns.size; j++) {
      memcpy(to + i * rows.to + j * columns.to, from + i * rows.from + j * columns.from, size);
    }
  }
}

// Repeats the element at `from`, doubling what is there.
static void fill(char *to, const char *from, int64_t size, int64_t bytes) {
  memcpy(to, from, size);
  for (int64_t done = size; done < bytes; done *= 2)
    memcpy(to + done, to, kerf_min(done, bytes - done));
}

static void copy_block(const copy_kernel *self, char *to, const char *from, axis rows,
                       axis columns) {
  int64_t size = self->element_size;
  if (columns.from == size && columns.to == size) {
    copy_elements(to, from, rows, (axis){.size = 1}, columns.size * size);
  } else if (columns.from == 0 && columns.to == size && columns.size >= FEWEST_TO_FILL) {
    for (int64_t i = 0; i < rows.size; i++)
      fill(to + i * rows.to, from + i * rows.from, size, columns.size * size);
  } else if (size == sizeof(float) && columns.to == size) {
    self->isa->gather(&(kerf_gather){rows.size, columns.size, (const float *)from, rows.from / size,
                                     columns.from / size, (float *)to, rows.to / size});
  } else {
    switch (size) {
      case 1: copy_elements(to, from, rows, columns, 1); break;
      case 2: copy_elements(to, from, rows, columns, 2); break;
      case 4: copy_elements(to, from, rows, columns, 4); break;
      case 8: copy_elements(to, from, rows, columns, 8); break;
      default: copy_elements(to, from, rows, columns, size); break;
    }
  }
}

// Takes the next digit of `*index` as a block of `step` along `along`, and moves to its start.
static axis enter(axis along, int64_t step, int64_t *index, const char **from, char **to) {
  int64_t blocks = kerf_ceil_div(along.size, step), start = *index % blocks * step;
  *index /= blocks;
  *from += start * along.from;
  *to += start * along.to;
  along.size = kerf_min(step, along.size - start);
  return along;
}

static void copy_blocks(const kerf_share *share) {
  const copy_kernel *self = share->plan;
  for (int64_t item = share->first; item < share->end; item++) {
    const char *from = share->buffers[0];
    char *to = share->buffers[1];
    int64_t index = item;
    axis columns = enter(self->columns, self->block_columns, &index, &from, &to);
    axis rows = enter(self->rows, self->block_rows, &index, &from, &to);
    for (int d = self->outer_rank - 1; d >= 0; d--) enter(self->outer[d], 1, &index, &from, &to);
    copy_block(self, to, from, rows, columns);
  }
}

// Lists the dimensions in the destination's order, merged where both sides allow.
static int list_axes(const kerf_copy *copy, axis *axes) {
  int count = 0, merged = 0;
  int64_t size = (int64_t)copy->element_size;
  for (int d = 0; d < copy->shape.rank; d++) {
    axis next = {copy->shape.dims[d], copy->from_strides[d] * size, copy->to_strides[d] * size};
    if (next.size == 1) continue;
    int at = count++;
    for (; at > 0 && llabs(axes[at - 1].to) < llabs(next.to); at--) axes[at] = axes[at - 1];
    axes[at] = next;
  }
  for (int d = 0; d < count; d++) {
    axis next = axes[d];
    if (merged && axes[merged - 1].from == next.from * next.size &&
        axes[merged - 1].to == next.to * next.size) {
      next.size *= axes[--merged].size;
    }
    axes[merged++] = next;
  }
  return merged;
}

const kerf_kernel *kerf_plan_copy(const kerf_cpu *cpu, kerf_arena *arena, const kerf_copy *copy) {
  axis axes[KERF_MAX_RANK];
  int count = list_axes(copy, axes);
  int64_t size = (int64_t)copy->element_size;
  axis columns = count ? axes[--count] : (axis){1, size, size};
  bool transposes = false;
  for (int d = 0; d < count && llabs(columns.from) > size && !transposes; d++) {
    transposes = llabs(axes[d].from) == size;
    if (!transposes) continue;
    axis contiguous = axes[d];
    axes[d] = axes[count - 1];
    axes[count - 1] = contiguous;
  }
  axis rows = count ? axes[--count] : (axis){.size = 1};

  copy_kernel *self = kerf_arena_alloc(arena, 1, sizeof *self + count * sizeof(axis));
  int64_t elements = kerf_ceil_div(BLOCK_BYTES, size);
  self->isa = cpu->isa;
  self->element_size = size;
  self->rows = rows;
  self->columns = columns;
  self->block_columns = kerf_min(columns.size, transposes ? TRANSPOSED_COLUMNS : elements);
  self->block_rows = kerf_min(rows.size, kerf_ceil_div(elements, self->block_columns));
  self->outer_rank = count;
  int64_t blocks =
      kerf_ceil_div(rows.size, self->block_rows) * kerf_ceil_div(columns.size, self->block_columns);
  for (int d = 0; d < count; d++) {
    self->outer[d] = axes[d];
    blocks *= axes[d].size;
  }
  int64_t block_bytes = self->block_rows * self->block_columns * kerf_max(size, sizeof(float));
  double block_ns = kerf_memory_ns(2.0 * (double)(block_bytes + KERF_CACHE_LINE));
  return kerf_split_work(&self->split, cpu, (kerf_cpu_work){copy_blocks, blocks, block_ns});
}
