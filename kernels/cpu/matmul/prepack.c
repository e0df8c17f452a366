#include "kernels/cpu/matmul/prepack.h"

#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/isa.h"

// On Zen 2, prepacking takes 1024x1536x384 from 80 to 92 GFLOP/s. With a transposed left operand
// and Adam as its epilogue, 384x1024x1536 runs at 79, against 42 without either.
enum {
  FEWEST_ROWS_TO_PACK = 265,         // More than two blocks down.
  FEWEST_COLUMNS_TO_TRANSPOSE = 97,  // More than two of the narrowest blocks across.
  MOST_STAGED_ELEMENTS = 64 << 20    // A broadcast operand may be far larger than its memory.
};

typedef struct prepacked_kernel {
  kerf_kernel kernel;
  const kerf_kernel *packs[2];  // For each operand; NULL if it is read where it lies.
  size_t offsets[2], prepacked_bytes;
  const kerf_kernel *product;
  int buffer_count;
} prepacked_kernel;

static void run_prepacked(const kerf_kernel *kernel, void *const *buffers, void *scratch) {
  const prepacked_kernel *self = (const prepacked_kernel *)kernel;
  void *prepacked[2 + KERF_V_MAX_SLOTS], *rest = (char *)scratch + self->prepacked_bytes;
  memcpy(prepacked, buffers, self->buffer_count * sizeof *buffers);
  for (int i = 1; i >= 0; i--) {
    if (!self->packs[i]) continue;
    prepacked[i] = (char *)scratch + self->offsets[i];
    self->packs[i]->run(self->packs[i], (void *[]){buffers[i], prepacked[i]}, rest);
  }
  self->product->run(self->product, prepacked, rest);
}

static void add_pack(prepacked_kernel *self, int operand, const kerf_kernel *packer, size_t bytes) {
  self->packs[operand] = packer;
  self->offsets[operand] = self->prepacked_bytes;
  self->prepacked_bytes += kerf_align_up(bytes, KERF_ALIGNMENT);
  if (packer->scratch_bytes > self->kernel.scratch_bytes)
    self->kernel.scratch_bytes = packer->scratch_bytes;
}

// Each row is an odd number of cache lines, so that neighbours fall in different sets.
static void prepack_left(prepacked_kernel *self, const kerf_cpu *cpu, kerf_arena *arena,
                         kerf_matmul *matmul) {
  int rank = matmul->batch.rank;
  kerf_copy copy = {matmul->batch, sizeof(float)};
  copy.shape.dims[copy.shape.rank++] = matmul->m;
  copy.shape.dims[copy.shape.rank++] =
      (kerf_ceil_div(matmul->k, KERF_LINE_FLOATS) | 1) * KERF_LINE_FLOATS;
  size_t bytes = kerf_shape_count(&copy.shape) * sizeof(float);
  kerf_shape_strides(&copy.shape, copy.to_strides);
  copy.shape.dims[rank + 1] = matmul->k;
  memcpy(copy.from_strides, matmul->a.batch_strides, sizeof copy.from_strides);
  copy.from_strides[rank] = matmul->a.row_stride;
  copy.from_strides[rank + 1] = matmul->a.column_stride;
  add_pack(self, 0, kerf_plan_copy(cpu, arena, &copy), bytes);
  matmul->a = (kerf_matrices){.row_stride = copy.to_strides[rank], .column_stride = 1};
  memcpy(matmul->a.batch_strides, copy.to_strides, rank * sizeof(int64_t));
}

static void prepack_right(prepacked_kernel *self, const kerf_cpu *cpu, kerf_arena *arena,
                          kerf_matmul *matmul) {
  kerf_pack pack = {matmul->batch, matmul->k, matmul->n, matmul->b};
  add_pack(self, 1, kerf_plan_pack(cpu, arena, &pack), kerf_packed_bytes(cpu->isa, &pack));
  matmul->packed = true;
}

const kerf_kernel *kerf_plan_prepacked_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                              const kerf_matmul *matmul) {
  int64_t longest = MOST_STAGED_ELEMENTS / kerf_shape_count(&matmul->batch) / matmul->k;
  bool left = !matmul->arithmetic && matmul->a.column_stride != 1 && matmul->k > 1 &&
              matmul->n >= FEWEST_COLUMNS_TO_TRANSPOSE && matmul->m <= longest;
  bool right = !matmul->packed && matmul->m >= FEWEST_ROWS_TO_PACK && matmul->n <= longest;
  if (!left && !right) return NULL;
  prepacked_kernel *self = KERF_NEW(arena, prepacked_kernel, 1);
  *self = (prepacked_kernel){{run_prepacked}, .buffer_count = 2 + matmul->epilogue.slot_count};
  kerf_matmul prepacked = *matmul;
  if (left) prepack_left(self, cpu, arena, &prepacked);
  if (right) prepack_right(self, cpu, arena, &prepacked);
  self->product = kerf_plan_matmul(cpu, arena, &prepacked);
  if (self->product->scratch_bytes > self->kernel.scratch_bytes)
    self->kernel.scratch_bytes = self->product->scratch_bytes;
  self->kernel.scratch_bytes += self->prepacked_bytes;
  return &self->kernel;
}
