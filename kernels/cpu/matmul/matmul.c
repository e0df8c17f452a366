// Cuts a batch of products into blocks that suit the caches and the threads.
#include "kernels/cpu/matmul/matmul.h"

#include "kernels/cpu/matmul/narrow.h"
#include "kernels/cpu/matmul/pack.h"
#include "kernels/cpu/matmul/prepack.h"
#include "kernels/cpu/matmul/product.h"
#include "kernels/cpu/split.h"

enum {
  // Fewer rows leave a task room for more columns, over which each strip's prefetch is spread. On
  // Zen 3, ResNet's 3x3 layer of 14x14x256 ran 4% faster with 132 than with 264.
  MOST_BLOCK_ROWS = 132,
  // The share of the L2 for one slice's panels; the next slice's and the left operand need the
  // rest. ResNet's 3x3 layer of 56x56x64 gained 5% over 2, and 4 cost 128x768x768 2%.
  L2_EIGHTHS = 3,
  MOST_BLOCK_COLUMNS = 512,
  TASKS_IN_A_BLOCK = 3,
  // With fewer rows than this, reading the right operand takes longer than multiplying by it.
  ROWS_TO_HIDE_MEMORY = 24,
  // Then a block is narrow, since the first is not prefetched. On Zen 2, 12x768x768 gains 3%.
  FEW_ROWS_COLUMNS = 32
};

typedef struct matmul_kernel {
  kerf_split split;
  kerf_product product;
  kerf_shape batch;
  int64_t m, n;
  kerf_matrices a, b;
  bool side_by_side;
  int64_t blocks_down, blocks_across;
} matmul_kernel;

typedef struct place {
  int64_t batch, row, column;
} place;

// A thread takes consecutive items. Rows that would fit one block are only cut for the threads'
// sake, and come first, so that each thread reads just its own part of the right operand.
static place place_of(const matmul_kernel *self, int64_t item) {
  int64_t blocks = self->blocks_down * self->blocks_across, index = item % blocks;
  bool rows_first = self->m <= MOST_BLOCK_ROWS;
  int64_t down = rows_first ? index % self->blocks_down : index / self->blocks_across;
  int64_t across = rows_first ? index / self->blocks_down : index % self->blocks_across;
  return (place){item / blocks, down * self->product.block_rows,
                 across * self->product.block_columns};
}

static const float *right_operand(const matmul_kernel *self, const float *b, place at) {
  const kerf_product *product = &self->product;
  if (product->unpacked) {
    return b + kerf_batch_offset(&self->batch, &self->b, at.batch) +
           at.column * self->b.column_stride;
  }
  return b + at.batch * kerf_packed_count(product->isa, product->k, self->n) +
         at.column * product->k;
}

static void multiply_blocks(const kerf_share *share) {
  const matmul_kernel *self = share->plan;
  const kerf_product *product = &self->product;
  for (int64_t item = share->first; item < share->end; item++) {
    place at = place_of(self, item);
    kerf_product_block block = {
        .a = (const float *)share->buffers[0] + kerf_batch_offset(&self->batch, &self->a, at.batch),
        .row = at.row,
        .rows = kerf_min(product->block_rows, self->m - at.row),
        .b = right_operand(self, share->buffers[1], at),
        .columns = kerf_min(product->block_columns, self->n - at.column),
        .epilogue_row = at.row + (self->side_by_side ? 0 : at.batch * self->m),
        .epilogue_column = at.column + (self->side_by_side ? at.batch * self->n : 0),
        .slots = share->buffers + 2};
    // The last block is followed by what comes next in memory: most often the next layer's weights.
    block.next_b = right_operand(self, share->buffers[1], place_of(self, item + 1));
    kerf_multiply_block(product, &block, share->scratch);
  }
}

static double block_ns(const kerf_product *product, const kerf_isa *isa, int64_t rows,
                       int64_t columns) {
  double elements =
      (double)kerf_max(rows, ROWS_TO_HIDE_MEMORY) * (double)kerf_round_up(columns, isa->lanes);
  return kerf_fma_ns(isa, elements * (double)product->k) + kerf_memory_ns((double)(rows * columns));
}

// Starts from the largest block whose panels fit the cache, and narrows it, and then shortens it,
// until it is about as long as a task.
static void choose_block(matmul_kernel *self, const kerf_cpu *cpu) {
  kerf_product *product = &self->product;
  const kerf_isa *isa = cpu->isa;
  double total_ns =
      (double)kerf_shape_count(&self->batch) * block_ns(product, isa, self->m, self->n);
  double task_ns = kerf_task_ns(cpu, total_ns);
  int64_t rows = kerf_min(self->m, kerf_even_part(self->m, MOST_BLOCK_ROWS, isa->tile_rows));
  int64_t columns =
      (int64_t)(cpu->l2_bytes * L2_EIGHTHS / 8 / sizeof(float)) / kerf_slice_depth(product->k);
  bool waits_for_memory = rows > isa->tile_rows && rows <= ROWS_TO_HIDE_MEMORY;
  columns = kerf_min(columns, waits_for_memory ? FEW_ROWS_COLUMNS : MOST_BLOCK_COLUMNS);
  columns =
      kerf_min(columns, (int64_t)(task_ns / block_ns(product, isa, rows, isa->panel)) * isa->panel);
  columns = kerf_min(self->n, kerf_even_part(self->n, columns, isa->panel));
  // Short blocks leave less time to prefetch the next panels, so a block may be as long as a few
  // tasks.
  double excess =
      block_ns(product, isa, rows, columns) / kerf_task_ns(cpu, TASKS_IN_A_BLOCK * total_ns);
  if (excess > 1) {
    int64_t limit = kerf_max((int64_t)((double)rows / excess), ROWS_TO_HIDE_MEMORY);
    rows = kerf_min(self->m, kerf_even_part(self->m, limit, isa->tile_rows));
  }
  product->block_rows = rows;
  product->block_columns = columns;
  self->blocks_down = kerf_ceil_div(self->m, rows);
  self->blocks_across = kerf_ceil_div(self->n, columns);
}

const kerf_kernel *kerf_plan_products(const kerf_cpu *cpu, kerf_arena *arena,
                                      const kerf_matmul *matmul, kerf_left left,
                                      bool side_by_side) {
  if (kerf_is_narrow(matmul->arithmetic))
    return kerf_plan_narrow_products(cpu, arena, matmul, left, side_by_side);
  int64_t words = kerf_operand_size(matmul->arithmetic) / (int64_t)sizeof(float);
  matmul_kernel *self = KERF_NEW(arena, matmul_kernel, 1);
  *self = (matmul_kernel){
      .product = {matmul->k * words, left, matmul->packed ? NULL : &self->b, .wide = words == 2},
      .batch = matmul->batch,
      .m = matmul->m,
      .n = matmul->n,
      .a = matmul->a,
      .b = matmul->b,
      .side_by_side = side_by_side};
  for (int d = 0; d < self->batch.rank; d++) self->a.batch_strides[d] *= words;
  kerf_product *product = &self->product;
  choose_block(self, cpu);
  kerf_plan_product(product, cpu, arena, &matmul->epilogue);
  int64_t blocks = kerf_shape_count(&self->batch) * self->blocks_down * self->blocks_across;
  double item_ns =
      block_ns(product, cpu->isa, product->block_rows, product->block_columns) +
      (double)(product->block_rows * product->block_columns) * product->epilogue->element_ns;
  return kerf_split_work(&self->split, cpu,
                         (kerf_cpu_work){multiply_blocks, blocks, item_ns, product->scratch_bytes});
}

const kerf_kernel *kerf_plan_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                    const kerf_matmul *matmul) {
  if (!matmul->packed && kerf_matmul_is_small(matmul))
    return kerf_plan_small_matmul(cpu, arena, matmul);
  const kerf_kernel *prepacked = kerf_plan_prepacked_matmul(cpu, arena, matmul);
  if (prepacked) return prepacked;
  kerf_left left = {.row_stride = matmul->a.row_stride, .column_stride = matmul->a.column_stride};
  if (matmul->arithmetic == KERF_F64_BY_F64) left.row_stride *= 2;
  return kerf_plan_products(cpu, arena, matmul, left, false);
}
