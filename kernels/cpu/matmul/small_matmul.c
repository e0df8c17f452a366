// A large batch of small products. A task does many of them, and then their epilogue as one.
#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/matmul/matmul.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/vplan.h"

enum { FEWEST_PRODUCTS = 16, LONGEST_SIDE = 16, DEEPEST = 128, GROUP_BYTES = 12 << 10 };

typedef struct small_kernel {
  kerf_split split;
  const kerf_isa *isa;
  kerf_matmul spec;  // Without the last dimension of its batch, which is `line`.
  kerf_small_products products;
  const kerf_vplan *epilogue;
  int64_t size, line, group, groups_in_line;
  size_t copy_offset, epilogue_offset;
} small_kernel;

bool kerf_matmul_is_small(const kerf_matmul *matmul) {
  return !kerf_is_narrow(matmul->arithmetic) &&
         kerf_shape_count(&matmul->batch) >= FEWEST_PRODUCTS && matmul->m <= LONGEST_SIDE &&
         matmul->n <= LONGEST_SIDE && matmul->k <= DEEPEST;
}

// Makes the rows of the right operands contiguous.
static inline __attribute__((always_inline)) void copy_right(kerf_small_products *p, int64_t across,
                                                             char *copy, int64_t size) {
  const kerf_small_products from = *p;
  p->b = copy;
  p->b_row_stride = p->n * size;
  p->b_step = p->k * p->n * size;
  for (int64_t at = 0; at < from.k * from.n; at++) {
    const char *element = from.b + at / from.n * from.b_row_stride + at % from.n * across * size;
    for (int64_t i = 0; i < from.count; i++)
      memcpy(copy + (i * from.k * from.n + at) * size, element + i * from.b_step, size);
  }
}

static void multiply_groups(const kerf_share *share) {
  const small_kernel *self = share->plan;
  const kerf_matmul *spec = &self->spec;
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t outer = item / self->groups_in_line, first = item % self->groups_in_line * self->group;
    kerf_small_products p = self->products;
    p.count = kerf_min(self->group, self->line - first);
    p.a = (char *)share->buffers[0] +
          kerf_batch_offset(&spec->batch, &spec->a, outer) * self->size + first * p.a_step;
    p.b = (char *)share->buffers[1] +
          kerf_batch_offset(&spec->batch, &spec->b, outer) * self->size + first * p.b_step;
    p.out = share->scratch;
    if (spec->b.column_stride != 1 && p.n > 1 && p.wide)
      copy_right(&p, spec->b.column_stride, share->scratch + self->copy_offset, sizeof(double));
    else if (spec->b.column_stride != 1 && p.n > 1)
      copy_right(&p, spec->b.column_stride, share->scratch + self->copy_offset, sizeof(float));
    self->isa->multiply_small(&p);
    kerf_vplan_run(self->epilogue,
                   &(kerf_region){(outer * self->line + first) * p.m, p.count * p.m, 0, p.n,
                                  (float *)share->scratch, share->buffers + 2,
                                  share->scratch + self->epilogue_offset});
  }
}

const kerf_kernel *kerf_plan_small_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                          const kerf_matmul *matmul) {
  small_kernel *self = KERF_NEW(arena, small_kernel, 1);
  int64_t size = kerf_operand_size(matmul->arithmetic), m = matmul->m, k = matmul->k, n = matmul->n;
  int64_t stride = kerf_round_up(n, cpu->isa->lanes * (int64_t)sizeof(float) / size);
  *self = (small_kernel){.isa = cpu->isa, .spec = *matmul, .size = size, .line = 1};
  int last = matmul->batch.rank;
  while (self->line == 1) self->line = matmul->batch.dims[last = --self->spec.batch.rank];
  self->products = (kerf_small_products){0,
                                         m,
                                         k,
                                         n,
                                         size == sizeof(double),
                                         .a_step = matmul->a.batch_strides[last] * size,
                                         .a_row_stride = matmul->a.row_stride * size,
                                         .a_column_stride = matmul->a.column_stride * size,
                                         .b_step = matmul->b.batch_strides[last] * size,
                                         .b_row_stride = matmul->b.row_stride * size,
                                         .out_stride = stride * size};
  self->group =
      kerf_min(kerf_ceil_div(GROUP_BYTES, (m * stride + m * k + k * n) * size), self->line);
  self->groups_in_line = kerf_ceil_div(self->line, self->group);
  self->epilogue = kerf_vplan_compile(cpu, arena, &matmul->epilogue, stride);
  self->copy_offset = kerf_align_up(self->group * m * stride * size, KERF_ALIGNMENT);
  self->epilogue_offset =
      self->copy_offset + kerf_align_up(self->group * k * n * size, KERF_ALIGNMENT);
  double group_ns = (double)(self->group * m) * (kerf_fma_ns(cpu->isa, 3 * (double)(k * stride)) +
                                                 (double)n * self->epilogue->element_ns);
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){multiply_groups, kerf_shape_count(&self->spec.batch) * self->groups_in_line,
                      group_ns, self->epilogue_offset + self->epilogue->scratch_bytes});
}
