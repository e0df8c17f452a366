#include "kernels/cpu/vector/tiling.h"

#include <stdlib.h>

enum {
  STRIDED_TILE_COLUMNS = 64,  // Leaves a tile enough rows to use the cache lines it reads.
  SMALL_TILE = 64,
  LONG_PROGRAM = 64,
  WIDEST_COMPACT_ROW = 48
};

static bool dims_merge(const kerf_vprogram *program, int outer, int inner) {
  for (int s = 0; s < program->slot_count; s++) {
    const int64_t *strides = program->slots[s].row_strides;
    if (strides[outer] != strides[inner] * program->rows.dims[inner]) return false;
  }
  return true;
}

static bool stores_sums(const kerf_vprogram *program) {
  for (int s = 0; s < program->slot_count; s++)
    if (program->slots[s].sums) return true;
  return false;
}

// A tile's rows differ only in the last dimension. Where that is short and their order is free, a
// longer one takes its place.
static void merge_rows(kerf_vplan *plan, kerf_arena *arena, const kerf_vprogram *program) {
  typedef struct dim {
    int64_t size;
    int innermost;  // The program's dimension that ends it.
  } dim;
  dim dims[KERF_MAX_RANK] = {{1}};
  int rank = 0;
  for (int d = 0; d < program->rows.rank; d++) {
    if (program->rows.dims[d] == 1) continue;
    if (rank == 0 || !dims_merge(program, dims[rank - 1].innermost, d)) dims[rank++].size = 1;
    dims[rank - 1] = (dim){dims[rank - 1].size * program->rows.dims[d], d};
  }
  for (int d = rank - 2; d >= 0 && !plan->host_stride && !stores_sums(program); d--) {
    dim last = dims[rank - 1];
    if (last.size * plan->columns >= SMALL_TILE || dims[d].size <= last.size) continue;
    dims[rank - 1] = dims[d];
    dims[d] = last;
  }
  plan->rank = rank ? rank : 1;
  int64_t *sizes = KERF_NEW(arena, int64_t, plan->rank);
  for (int d = 0; d < plan->rank; d++) sizes[d] = dims[d].size;
  kerf_vslot_strides *slots = KERF_NEW(arena, kerf_vslot_strides, program->slot_count);
  for (int s = 0; s < program->slot_count; s++) {
    const kerf_vslot *slot = &program->slots[s];
    int64_t size = kerf_dtypes[slot->dtype].size, *rows = KERF_NEW(arena, int64_t, plan->rank);
    for (int d = 0; d < rank; d++) rows[d] = slot->row_strides[dims[d].innermost] * size;
    slots[s] = (kerf_vslot_strides){rows, slot->column_stride * size};
  }
  plan->dims = sizes;
  plan->slots = slots;
}

// A reduction gives its total to one vector's worth of columns.
static bool should_be_compact(const kerf_vplan *plan, const kerf_vprogram *program,
                              const kerf_lane_program *code, int64_t widest_lane) {
  int64_t lanes = plan->lanes * (int64_t)sizeof(float) / widest_lane;
  for (int i = 0; i < code->count; i++)
    if (code->at[i].code == KERF_V_SOFTMAX || code->at[i].code == KERF_V_STORE_TILE) return false;
  return plan->columns % lanes != 0 &&
         plan->columns <= (plan->reduces ? lanes : WIDEST_COMPACT_ROW) &&
         plan->dims[plan->rank - 1] > 1 && plan->tile_columns == plan->columns &&
         !stores_sums(program);
}

void kerf_choose_tiling(const kerf_cpu *cpu, kerf_arena *arena, const kerf_vprogram *program,
                        const kerf_lane_program *code, kerf_vplan *plan) {
  merge_rows(plan, arena, program);
  // A step's operands and result, and one more live value, fill the first cache. On Zen 3, GELU
  // ran 9% slower with a quarter of that, and with twice as much.
  int64_t size = sizeof(float);
  for (int i = 0; i < code->count; i++) size = kerf_max(size, kerf_dtypes[code->at[i].dtype].size);
  int64_t elements = kerf_max((int64_t)cpu->l1_bytes / 4, 4096) / size;
  if (code->count > LONG_PROGRAM) elements /= 2;  // It has more values live at once.
  int64_t run = plan->dims[plan->rank - 1], widest = elements;
  for (int s = 0; s < plan->slot_count && run > 1; s++) {
    if (llabs(program->slots[s].column_stride) > 1) widest = STRIDED_TILE_COLUMNS;
  }
  if (plan->host_stride) widest = kerf_min(widest, plan->host_stride);
  if (plan->reduces) widest = KERF_LONGEST_ROW_IN_ONE_PASS;
  plan->tile_columns = kerf_min(plan->columns, widest);
  plan->is_compact = should_be_compact(plan, program, code, size);
  plan->register_columns = kerf_round_up(plan->tile_columns, plan->is_compact ? 1 : plan->lanes);
  plan->tile_rows = kerf_max(elements / plan->register_columns, 1);
  if (plan->host_stride) plan->tile_rows = kerf_round_up(plan->tile_rows, cpu->isa->tile_rows);
  plan->tile_rows = kerf_min(plan->tile_rows, run);
  if (plan->reduces && plan->tile_columns < plan->columns) plan->tile_rows = 1;
}
