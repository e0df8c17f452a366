#include "kernels/cpu/matmul/pack.h"

#include "kernels/cpu/matmul/narrow.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/window/winograd.h"

// Rows of a plain source that are read side by side, each as a stream of its own.
enum { ROWS_AT_ONCE = 16, BLOCK_ELEMENTS = 32768 };

void kerf_pack_panels(const kerf_isa *isa, const kerf_packing *packing) {
  int64_t row_stride = packing->strides->row_stride,
          column_stride = packing->strides->column_stride;
  int64_t step = column_stride == 1 ? ROWS_AT_ONCE : packing->rows;
  for (int64_t row = 0; row < packing->rows; row += step) {
    for (int64_t column = 0; column < packing->columns; column += isa->panel) {
      int64_t columns = kerf_min(isa->panel, packing->columns - column);
      int64_t width = kerf_round_up(columns, isa->lanes);
      isa->gather(&(kerf_gather){
          .rows = kerf_min(step, packing->rows - row),
          .columns = columns,
          .from = packing->from + row * row_stride + column * column_stride,
          .row_stride = row_stride,
          .column_stride = column_stride,
          .to = packing->panels + column * packing->depth + (packing->start + row) * width,
          .to_stride = width,
          .pad = true});
    }
  }
}

// A panel of f64 has as many columns as one of f32, and so is twice as large.
static void pack_wide_panels(const kerf_isa *isa, const kerf_packing *packing) {
  const kerf_matrices *strides = packing->strides;
  for (int64_t column = 0; column < packing->columns; column += isa->panel) {
    int64_t columns = kerf_min(isa->panel, packing->columns - column),
            width = kerf_round_up(columns, isa->lanes);
    double *to = (double *)packing->panels + column * packing->depth + packing->start * width;
    const double *from = (const double *)packing->from + column * strides->column_stride;
    for (int64_t row = 0; row < packing->rows; row++, to += width, from += strides->row_stride)
      for (int64_t j = 0; j < width; j++)
        to[j] = j < columns ? from[j * strides->column_stride] : 0;
  }
}

typedef struct pack_kernel {
  kerf_split split;
  const kerf_isa *isa;
  kerf_pack pack;
  int64_t block_rows, block_columns, blocks_down, blocks_across;
} pack_kernel;

static void pack_blocks(const kerf_share *share) {
  const pack_kernel *self = share->plan;
  const kerf_pack *pack = &self->pack;
  int64_t blocks = self->blocks_down * self->blocks_across;
  int64_t words = kerf_operand_size(pack->arithmetic) / (int64_t)sizeof(float);
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t batch = item / blocks, row = item % self->blocks_down * self->block_rows;
    int64_t column = item % blocks / self->blocks_down * self->block_columns;
    int64_t from = kerf_batch_offset(&pack->batch, &pack->from, batch) +
                   row * pack->from.row_stride + column * pack->from.column_stride;
    int64_t to = batch * kerf_packed_count(self->isa, pack->k, pack->n) + column * pack->k;
    (words == 2 ? pack_wide_panels : kerf_pack_panels)(
        self->isa, &(kerf_packing){.from = (const float *)share->buffers[0] + from * words,
                                   .strides = &pack->from,
                                   .rows = kerf_min(self->block_rows, pack->k - row),
                                   .columns = kerf_min(self->block_columns, pack->n - column),
                                   .panels = (float *)share->buffers[1] + to * words,
                                   .depth = pack->k,
                                   .start = row});
  }
}

size_t kerf_packed_bytes(const kerf_isa *isa, const kerf_pack *pack) {
  if (kerf_is_narrow(pack->arithmetic)) return kerf_narrow_packed_bytes(isa, pack);
  int64_t matrices = pack->winograd ? KERF_WINOGRAD_MATRICES : kerf_shape_count(&pack->batch);
  return matrices * kerf_packed_count(isa, pack->k, pack->n) * kerf_operand_size(pack->arithmetic);
}

const kerf_kernel *kerf_plan_pack(const kerf_cpu *cpu, kerf_arena *arena, const kerf_pack *pack) {
  if (kerf_is_narrow(pack->arithmetic)) return kerf_plan_narrow_pack(cpu, arena, pack);
  if (pack->winograd) return kerf_plan_winograd_filter(cpu, arena, pack);
  pack_kernel *self = KERF_NEW(arena, pack_kernel, 1);
  self->isa = cpu->isa;
  self->pack = *pack;
  // A block is long in the direction in which the source is contiguous.
  int64_t widest = pack->from.column_stride == 1 ? BLOCK_ELEMENTS / ROWS_AT_ONCE : 1;
  self->block_columns = kerf_even_part(pack->n, widest, cpu->isa->panel);
  self->block_rows = kerf_even_part(pack->k, BLOCK_ELEMENTS / self->block_columns, ROWS_AT_ONCE);
  self->blocks_down = kerf_ceil_div(pack->k, self->block_rows);
  self->blocks_across = kerf_ceil_div(pack->n, self->block_columns);
  int64_t blocks = kerf_shape_count(&pack->batch) * self->blocks_down * self->blocks_across;
  double bytes = (double)(self->block_rows * self->block_columns) * sizeof(float);
  return kerf_split_work(&self->split, cpu,
                         (kerf_cpu_work){pack_blocks, blocks, kerf_memory_ns(2 * bytes)});
}
