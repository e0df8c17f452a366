// The vector interpreter: walks a region tile by tile, and calls each step's loop.
#include <math.h>
#include <string.h>

#include "graph/ops.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/vplan.h"

// A tile's rows differ only in the last of the plan's dimensions.
typedef struct cursor {
  char *bases[KERF_BASE_SLOTS + KERF_V_MAX_SLOTS];
  int64_t rows, column;
} cursor;

static void start_at(cursor *at, const kerf_vplan *plan, const kerf_region *region, int64_t row) {
  at->bases[KERF_BASE_REGISTERS] = region->scratch;
  at->bases[KERF_BASE_CONSTANTS] = plan->constants;
  at->bases[KERF_BASE_TILE] =
      plan->host_stride
          ? (char *)region->tile + (row - region->row) * plan->host_stride * plan->host_size
          : NULL;
  for (int s = 0; s < plan->slot_count; s++) {
    const kerf_vslot_strides *strides = &plan->slots[s];
    at->bases[KERF_BASE_SLOTS + s] =
        (char *)region->slots[s] + region->column * strides->column +
        kerf_strided_offset(plan->rank, plan->dims, strides->rows, row);
  }
  at->column = region->column;
}

static void advance(cursor *at, const kerf_vplan *plan, int64_t columns) {
  if (plan->host_stride) at->bases[KERF_BASE_TILE] += columns * plan->host_size;
  for (int s = 0; s < plan->slot_count; s++) {
    at->bases[KERF_BASE_SLOTS + s] += columns * plan->slots[s].column;
  }
  at->column += columns;
}

static void run_tile(const kerf_vpass *pass, const cursor *at, int64_t tile_columns) {
  for (const kerf_vstep *step = pass->steps; step != pass->steps + pass->step_count; step++) {
    // A row's one value is stored by the tile that starts the row, so that threads never race.
    if (step->out.base >= KERF_BASE_SLOTS && step->out.column_stride == 0 && at->column) continue;
    int64_t rows = step->by_row ? at->rows : 1;
    int64_t columns = step->by_column ? tile_columns : step->lanes;
    if (columns == step->dense_columns) {
      step->loop(step, at->bases, 1, rows * columns);
    } else {
      step->loop(step, at->bases, rows, columns);
    }
  }
}

static kerf_scalar sweep(const kerf_vplan *plan, int pass_index, cursor *at, int64_t columns) {
  const kerf_vpass *pass = &plan->passes[pass_index];
  kerf_scalar total = {0};
  for (int64_t done = 0; done < columns; done += plan->tile_columns) {
    if (done) advance(at, plan, plan->tile_columns);
    run_tile(pass, at, kerf_min(plan->tile_columns, columns - done));
    if (pass_index == plan->pass_count - 1) continue;
    const kerf_vplace *result = &pass->steps[pass->step_count - 1].out;
    kerf_scalar part = kerf_load(pass->lane, kerf_row_of(result, at->bases, 0), 0);
    total = done ? kerf_apply_binary(pass->combiner, pass->lane, total, part) : part;
  }
  return total;
}

kerf_scalar kerf_vplan_sweep(const kerf_vplan *plan, int pass, const kerf_region *region,
                             uint64_t *totals) {
  cursor at;
  start_at(&at, plan, region, region->row);
  at.bases[KERF_BASE_TOTALS] = (char *)totals;
  at.rows = 1;
  return sweep(plan, pass, &at, region->columns);
}

void kerf_vplan_run(const kerf_vplan *plan, const kerf_region *region) {
  uint64_t totals[KERF_V_MAX_REDUCTIONS];
  cursor at;
  at.bases[KERF_BASE_TOTALS] = (char *)totals;
  int64_t end = region->row + region->rows, run = plan->dims[plan->rank - 1];
  for (int64_t row = region->row; row < end; row += at.rows) {
    at.rows = kerf_min(plan->tile_rows, end - row);
    if (plan->rank > 1) at.rows = kerf_min(at.rows, run - row % run);
    for (int pass = 0; pass < plan->pass_count; pass++) {
      start_at(&at, plan, region, row);
      kerf_scalar total = sweep(plan, pass, &at, region->columns);
      if (pass + 1 < plan->pass_count) kerf_store(plan->passes[pass].lane, &totals[pass], 0, total);
    }
  }
}
