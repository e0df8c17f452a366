// Runs a vector program as a kernel of its own.
#include "base/memory.h"
#include "graph/ops.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/vplan.h"

// A row that reduces and is longer than SPAN_COLUMNS is itself shared among the threads, in spans
// that depend on its length alone, so that its sum does not depend on the number of threads.
enum { SPAN_COLUMNS = 1 << 16, MOST_SPANS = 1 << 13 };

typedef struct program_kernel {
  kerf_split split;
  const kerf_vplan *plan;
  int64_t rows;
  int64_t item_rows, item_columns, items_across;
  bool sums[KERF_V_MAX_SLOTS];  // By slot. If any does, an item is one run of rows.
} program_kernel;

static void clear_sums(const program_kernel *self, const kerf_region *region) {
  const kerf_vplan *plan = self->plan;
  for (int s = 0; s < plan->slot_count; s++) {
    if (!self->sums[s]) continue;
    int64_t offset = kerf_strided_offset(plan->rank, plan->dims, plan->slots[s].rows, region->row);
    float *sums = (float *)((char *)region->slots[s] + offset) + region->column;
    for (int64_t i = 0; i < region->columns; i++) sums[i] = -0.0f;
  }
}

static void run_items(const kerf_share *share) {
  const program_kernel *self = share->plan;
  for (int64_t item = share->first, count; item < share->end; item += count) {
    int64_t row = item / self->items_across * self->item_rows;
    int64_t across = item % self->items_across, column = across * self->item_columns;
    count = kerf_min(share->end - item, self->items_across - across);
    kerf_region region = {
        .row = row,
        .rows = kerf_min(self->item_rows, self->rows - row),
        .column = column,
        .columns = kerf_min(count * self->item_columns, self->plan->columns - column),
        .slots = share->buffers,
        .scratch = share->scratch};
    clear_sums(self, &region);
    kerf_vplan_run(self->plan, &region);
  }
}

typedef struct span_job {
  const program_kernel *kernel;
  void *const *slots;
  char *scratch;
  kerf_scalar *parts;  // One for each span.
  int64_t row;
  int pass;
  uint64_t totals[KERF_V_MAX_REDUCTIONS];
} span_job;

static void run_span(void *context, int64_t index, int thread) {
  span_job *job = context;
  const program_kernel *self = job->kernel;
  int64_t column = index * self->item_columns;
  kerf_region region = {.row = job->row,
                        .rows = 1,
                        .column = column,
                        .columns = kerf_min(self->item_columns, self->plan->columns - column),
                        .slots = job->slots,
                        .scratch = job->scratch + thread * self->split.thread_bytes};
  job->parts[index] = kerf_vplan_sweep(self->plan, job->pass, &region, job->totals);
}

static size_t parts_bytes(const program_kernel *self) {
  return kerf_align_up(self->items_across * sizeof(kerf_scalar), KERF_ALIGNMENT);
}

static void run_long_rows(const kerf_kernel *kernel, void *const *buffers, void *scratch) {
  const program_kernel *self = (const program_kernel *)kernel;
  span_job job = {self, buffers, (char *)scratch + parts_bytes(self), scratch};
  for (job.row = 0; job.row < self->rows; job.row++) {
    for (job.pass = 0; job.pass < self->plan->pass_count; job.pass++) {
      kerf_pool_run(self->split.pool, self->items_across, run_span, &job);
      if (job.pass + 1 == self->plan->pass_count) continue;
      const kerf_vpass *pass = &self->plan->passes[job.pass];
      kerf_scalar total = job.parts[0];
      for (int64_t i = 1; i < self->items_across; i++)
        total = kerf_apply_binary(pass->combiner, pass->lane, total, job.parts[i]);
      kerf_store(pass->lane, &job.totals[job.pass], 0, total);
    }
  }
}

static bool last_rows_join_columns(const kerf_vprogram *program) {
  int last = program->rows.rank - 1;
  if (last < 0) return false;
  if (program->columns == 1 || program->rows.dims[last] == 1) return true;
  for (int s = 0; s < program->slot_count; s++) {
    const kerf_vslot *slot = &program->slots[s];
    if (slot->row_strides[last] != slot->column_stride * program->columns) return false;
  }
  return true;
}

// Makes an elementwise program's rows as long as its slots allow, so that vectors are full.
static void widen_rows(kerf_vprogram *program, kerf_vslot *slots) {
  if (kerf_vprogram_reduces(program)) return;
  for (int s = 0; s < program->slot_count; s++) slots[s] = program->slots[s];
  program->slots = slots;
  while (last_rows_join_columns(program)) {
    int last = --program->rows.rank;
    for (int s = 0; s < program->slot_count && program->columns == 1; s++) {
      slots[s].column_stride = slots[s].row_strides[last];
    }
    program->columns *= program->rows.dims[last];
  }
}

const kerf_kernel *kerf_plan_vprogram(const kerf_cpu *cpu, kerf_arena *arena,
                                      const kerf_vprogram *program) {
  kerf_vprogram wide = *program;
  kerf_vslot slots[KERF_V_MAX_SLOTS];
  widen_rows(&wide, slots);
  const kerf_vplan *plan = kerf_vplan_compile(cpu, arena, &wide, 0);

  program_kernel *self = KERF_NEW(arena, program_kernel, 1);
  self->plan = plan;
  self->rows = kerf_shape_count(&wide.rows);
  self->item_rows = plan->tile_rows;
  self->item_columns = plan->tile_columns;
  for (int s = 0; s < program->slot_count; s++) {
    self->sums[s] = program->slots[s].sums;
    if (self->sums[s]) self->item_rows = KERF_V_SUMMED_ROWS;
  }
  if (plan->reduces) {
    int64_t span = kerf_round_up(kerf_ceil_div(plan->columns, MOST_SPANS), SPAN_COLUMNS);
    self->item_columns = kerf_min(plan->columns, span);
  }
  self->items_across = kerf_ceil_div(plan->columns, self->item_columns);
  int64_t elements = self->item_rows * kerf_round_up(self->item_columns, plan->lanes);
  kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){run_items, kerf_ceil_div(self->rows, self->item_rows) * self->items_across,
                      (double)elements * plan->element_ns, plan->scratch_bytes});
  if (plan->reduces && self->items_across > 1) {
    self->split.kernel.run = run_long_rows;
    self->split.kernel.scratch_bytes += parts_bytes(self);
  }
  return &self->split.kernel;
}
