// Scans, and reductions along a middle dimension.
#include "kernels/cpu/split.h"

enum { NARROWEST_SHARE = 64 };

typedef struct scan_kernel {
  kerf_split split;
  kerf_scan spec;
  kerf_scan_loop loop;
  int64_t width, across;
} scan_kernel;

static void scan_blocks(const kerf_share *share) {
  const scan_kernel *self = share->plan;
  const kerf_scan *spec = &self->spec;
  int64_t size = (int64_t)kerf_dtype_size(spec->dtype),
          step = spec->reverse ? -spec->inner : spec->inner;
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t outer = item / self->across, column = item % self->across * self->width;
    int64_t from = (outer * spec->length + (spec->reverse ? spec->length - 1 : 0)) * spec->inner;
    int64_t to = spec->only_totals ? outer * spec->inner : from;
    self->loop(&(kerf_scan_block){(const char *)share->buffers[0] + (from + column) * size,
                                  (char *)share->buffers[1] + (to + column) * size, spec->length,
                                  kerf_min(self->width, spec->inner - column), step,
                                  spec->only_totals ? 0 : step});
  }
}

const kerf_kernel *kerf_plan_scan(const kerf_cpu *cpu, kerf_arena *arena, const kerf_scan *scan) {
  scan_kernel *self = KERF_NEW(arena, scan_kernel, 1);
  int64_t share =
      kerf_ceil_div(scan->inner, kerf_ceil_div(kerf_pool_threads(cpu->pool), scan->outer));
  self->spec = *scan;
  self->loop = cpu->isa->scan_loop(scan->combiner, scan->dtype);
  self->width =
      kerf_min(kerf_min(kerf_round_up(share, NARROWEST_SHARE), KERF_WIDEST_SCAN), scan->inner);
  self->across = kerf_ceil_div(scan->inner, self->width);
  double block_ns = (double)scan->length * (1 + (double)self->width / 2);
  return kerf_split_work(&self->split, cpu,
                         (kerf_cpu_work){scan_blocks, scan->outer * self->across, block_ns});
}
