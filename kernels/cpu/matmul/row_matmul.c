// Two products with a vector program between them, a band of rows at a time.
#include "base/memory.h"
#include "kernels/cpu/matmul/pack.h"
#include "kernels/cpu/matmul/product.h"
#include "kernels/cpu/split.h"

// A task packs its own keys and values, so it takes at least this many rows to repay that.
enum { FEWEST_ITEM_ROWS = 48 };

typedef struct row_matmul_kernel {
  kerf_split split;
  kerf_product scores, mix;  // The second only if `width` is not 0.
  kerf_shape batch;
  int64_t m, n, width;
  kerf_matrices a, b, values, out;
  int64_t item_rows, items_down;
  size_t mix_offset, keys_offset, values_offset;  // In scratch, after the scores'.
} row_matmul_kernel;

// One index of the batch.
typedef struct head {
  int64_t index;
  const float *a, *keys, *values;
  void *out;
} head;

static head head_at(const row_matmul_kernel *self, void *const *buffers, int64_t index) {
  head at = {index, (float *)buffers[0] + kerf_batch_offset(&self->batch, &self->a, index),
             (float *)buffers[1] + kerf_batch_offset(&self->batch, &self->b, index)};
  if (!self->width) return at;
  at.values = (float *)buffers[2] + kerf_batch_offset(&self->batch, &self->values, index);
  at.out = (float *)buffers[3] + kerf_batch_offset(&self->batch, &self->out, index);
  return at;
}

static void pack_operands(const row_matmul_kernel *self, const head *at, char *scratch) {
  const kerf_isa *isa = self->scores.isa;
  kerf_pack_panels(isa, &(kerf_packing){at->keys, &self->b, self->scores.k, self->n,
                                        (float *)(scratch + self->keys_offset), self->scores.k});
  if (!self->width) return;
  kerf_pack_panels(isa, &(kerf_packing){at->values, &self->values, self->n, self->width,
                                        (float *)(scratch + self->values_offset), self->n});
}

// A head's rows are short and far apart, which the hardware's prefetcher does not follow.
static kerf_prefetch_rows rows_to_prefetch(const float *data, int64_t row_stride,
                                           int64_t column_stride, int64_t row, int64_t columns) {
  return (kerf_prefetch_rows){data + row * row_stride, row_stride,
                              column_stride == 1 ? columns : 0};
}

// Each of the two products prefetches two of the next head's matrices.
static void attend_band(const row_matmul_kernel *self, const kerf_share *share, const head *now,
                        const head *next, int64_t row, int64_t rows) {
  const kerf_matrices *a = &self->a, *b = &self->b, *values = &self->values, *out = &self->out;
  kerf_prefetch_rows prefetches[] = {
      rows_to_prefetch(next->a, a->row_stride, a->column_stride, row, self->scores.k),
      rows_to_prefetch(next->keys, b->column_stride, b->row_stride, row, self->scores.k)};
  kerf_product_block scores = {.a = now->a,
                               .row = row,
                               .rows = rows,
                               .b = (const float *)(share->scratch + self->keys_offset),
                               .columns = self->n,
                               .epilogue_row = now->index * self->m + row,
                               .slots = share->buffers + 4,
                               .prefetches = prefetches,
                               .prefetch_count = KERF_COUNT(prefetches)};
  kerf_multiply_block(&self->scores, &scores, share->scratch);
  if (!self->width) return;
  prefetches[0] =
      rows_to_prefetch(next->values, values->row_stride, values->column_stride, row, self->width);
  prefetches[1] =
      rows_to_prefetch(next->out, out->row_stride, out->column_stride, row, self->width);
  kerf_product_block mix = {.a = (const float *)share->scratch,
                            .rows = rows,
                            .b = (const float *)(share->scratch + self->values_offset),
                            .columns = self->width,
                            .epilogue_row = row,
                            .slots = &now->out,
                            .prefetches = prefetches,
                            .prefetch_count = KERF_COUNT(prefetches)};
  kerf_multiply_block(&self->mix, &mix, share->scratch + self->mix_offset);
}

static void attend(const kerf_share *share) {
  const row_matmul_kernel *self = share->plan;
  int64_t band = self->scores.block_rows, heads = self->split.items / self->items_down;
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t index = item / self->items_down, first = item % self->items_down * self->item_rows;
    int64_t end = kerf_min(first + self->item_rows, self->m);
    head now = head_at(self, share->buffers, index);
    head next = head_at(self, share->buffers, kerf_min(index + 1, heads - 1));
    if (kerf_share_must_prepare(share, index)) pack_operands(self, &now, share->scratch);
    for (int64_t row = first; row < end; row += band) {
      attend_band(self, share, &now, &next, row, kerf_min(band, end - row));
    }
  }
}

static void plan_mix(row_matmul_kernel *self, const kerf_cpu *cpu, kerf_arena *arena) {
  self->mix = (kerf_product){.k = self->n,
                             .left = {.row_stride = self->scores.sums_stride, .column_stride = 1},
                             .block_rows = self->scores.block_rows,
                             .block_columns = self->width,
                             .may_be_padded = true};
  kerf_plan_stored_product(&self->mix, cpu, arena, self->m, &self->out);
}

static size_t packed_bytes(const kerf_isa *isa, int64_t k, int64_t n) {
  return kerf_align_up(kerf_packed_count(isa, k, n) * sizeof(float), KERF_ALIGNMENT);
}

const kerf_kernel *kerf_plan_row_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                        const kerf_row_matmul *spec) {
  const kerf_matmul *scores = &spec->scores;
  int64_t m = scores->m, k = scores->k, n = scores->n, width = spec->width;
  // A band's scores take half of the first cache. On Zen 3, a quarter to four times the whole
  // cache were all within 3% for BERT's heads.
  int64_t band =
      kerf_even_part(m, (int64_t)(cpu->l1_bytes / 2 / sizeof(float)) / n, cpu->isa->tile_rows);
  row_matmul_kernel *self = KERF_NEW(arena, row_matmul_kernel, 1);
  *self = (row_matmul_kernel){.scores = {.k = k,
                                         .left = {.row_stride = scores->a.row_stride,
                                                  .column_stride = scores->a.column_stride},
                                         .block_rows = kerf_min(band, m),
                                         .block_columns = n,
                                         .keeps_sums = true},
                              .batch = scores->batch,
                              .m = m,
                              .n = n,
                              .width = width,
                              .a = scores->a,
                              .b = scores->b,
                              .values = spec->values,
                              .out = spec->out};
  kerf_plan_product(&self->scores, cpu, arena, &scores->epilogue);
  if (width) plan_mix(self, cpu, arena);
  self->mix_offset = self->scores.scratch_bytes;
  self->keys_offset = self->mix_offset + self->mix.scratch_bytes;
  self->values_offset = self->keys_offset + packed_bytes(cpu->isa, k, n);

  int64_t batches = kerf_shape_count(&self->batch);
  double row_ns = (double)self->scores.sums_stride *
                  (kerf_fma_ns(cpu->isa, (double)(k + width)) + self->scores.epilogue->element_ns);
  double task_ns = kerf_task_ns(cpu, (double)(batches * m) * row_ns);
  self->item_rows =
      kerf_even_part(m, kerf_max((int64_t)(task_ns / row_ns), FEWEST_ITEM_ROWS), band);
  self->items_down = kerf_ceil_div(m, self->item_rows);
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){attend, batches * self->items_down, (double)self->item_rows * row_ns,
                      self->values_offset + packed_bytes(cpu->isa, n, width), .holds = true});
}
