// The blocked driver under matmul, convolution and attention. It computes one block of a product:
// for each slice of the depth, strips of the left operand pass over panels that stay in the L2.
#ifndef KERF_KERNELS_CPU_MATMUL_PRODUCT_H
#define KERF_KERNELS_CPU_MATMUL_PRODUCT_H

#include "kernels/cpu/matmul/chain.h"
#include "kernels/cpu/matmul/left.h"

typedef struct kerf_product {
  int64_t k;
  kerf_left left;
  const kerf_matrices *unpacked;      // The strides of the right operand; NULL if it is packed.
  int64_t block_rows, block_columns;  // At most.
  bool keeps_sums;     // Leaves the block's tile at the start of scratch, `sums_stride` apart.
  bool may_be_padded;  // Zeros that lengthen `k` must not move the slices, and so change the bits.

  bool wide;  // Of f64, which `k`, `left` and `sums_stride` count as two floats each.
  // Set by kerf_plan_product.
  const kerf_isa *isa;
  int64_t depth, sums_stride, epilogue_rows;
  const kerf_vplan *epilogue;
  const kerf_chain *chain;
  size_t left_offset, panels_offset, epilogue_offset, scratch_bytes;
} kerf_product;

// The depth of a slice. It fixes the order of the sums, so nothing but `k` may affect it.
int64_t kerf_slice_depth(int64_t k);

void kerf_plan_product(kerf_product *product, const kerf_cpu *cpu, kerf_arena *arena,
                       const kerf_vprogram *epilogue);
// With an epilogue that only stores, to its one slot: `rows` x `block_columns` of `out`.
void kerf_plan_stored_product(kerf_product *product, const kerf_cpu *cpu, kerf_arena *arena,
                              int64_t rows, const kerf_matrices *out);

typedef struct kerf_product_block {
  const float *a;  // The whole left operand, of which the block has `rows` from `row` on.
  int64_t row, rows;
  const float *b;  // At the block's first column, which starts a panel.
  int64_t columns;
  const float *next_b;  // Packed panels to prefetch for the next block, or NULL.
  int64_t epilogue_row, epilogue_column;
  void *const *slots;
  const kerf_prefetch_rows
      *prefetches;  // Level with its rows; or NULL, to prefetch its own operands ahead.
  int prefetch_count;
} kerf_product_block;
void kerf_multiply_block(const kerf_product *product, const kerf_product_block *block,
                         char *scratch);

#endif
