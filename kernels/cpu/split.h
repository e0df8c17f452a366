// What all kernels share: cutting their work into the pool's tasks.
#ifndef KERF_KERNELS_CPU_SPLIT_H
#define KERF_KERNELS_CPU_SPLIT_H

#include "kernels/cpu/isa.h"

// One task's part of a run: the items from `first` up to `end`.
typedef struct kerf_share {
  const void *plan;  // The struct that starts with the kerf_split.
  void *const *buffers;
  int64_t first, end;
  char *scratch;  // This thread's own.
} kerf_share;

// For items that need the same thing prepared in scratch. Returns whether this thread's last call
// in this run had another `key`, which is not negative. The workload must set `holds`.
bool kerf_share_must_prepare(const kerf_share *share, int64_t key);

// The start of a plan whose work is a number of independent items.
typedef struct kerf_split {
  kerf_kernel kernel;
  void (*work)(const kerf_share *share);
  kerf_pool *pool;
  int64_t items, items_per_task;
  size_t thread_bytes;
  bool holds;
} kerf_split;

typedef struct kerf_cpu_work {
  void (*work)(const kerf_share *share);
  int64_t items;
  double item_ns;  // A rough guess.
  size_t thread_bytes;
  bool holds;  // The work calls kerf_share_must_prepare.
} kerf_cpu_work;

// How long one task of a job of `total_ns` should be.
double kerf_task_ns(const kerf_cpu *cpu, double total_ns);
// Fills in `split`, and returns it as a kernel.
const kerf_kernel *kerf_split_work(kerf_split *split, const kerf_cpu *cpu, kerf_cpu_work workload);

// Rough costs, for sizing tasks. A core moves about 8 bytes of uncached memory in a nanosecond,
// and does about 6 vector FMAs.
static inline double kerf_memory_ns(double bytes) { return bytes / 8; }
static inline double kerf_fma_ns(const kerf_isa *isa, double count) {
  return count / (6.0 * isa->lanes);
}

// The size of the fewest equal parts of `count` that are each at most `limit`, rounded up to a
// multiple of `unit`.
int64_t kerf_even_part(int64_t count, int64_t limit, int64_t unit);

// A low strip has too few sums to hide an FMA's latency, so the last few share their rows evenly.
static inline int64_t kerf_strip_rows(const kerf_isa *isa, int64_t left) {
  int64_t strips = kerf_ceil_div(left, isa->tile_rows);
  return strips >= isa->tile_rows ? isa->tile_rows : kerf_ceil_div(left, strips);
}

// The offset, through `strides`, of the element of `dims` that is `index`th in row-major order.
int64_t kerf_strided_offset(int rank, const int64_t *dims, const int64_t *strides, int64_t index);

static inline int64_t kerf_batch_offset(const kerf_shape *batch, const kerf_matrices *matrices,
                                        int64_t index) {
  return kerf_strided_offset(batch->rank, batch->dims, matrices->batch_strides, index);
}

#endif
