// Packing a right operand into the panels that kerf_strip describes.
#ifndef KERF_KERNELS_CPU_MATMUL_PACK_H
#define KERF_KERNELS_CPU_MATMUL_PACK_H

#include "kernels/cpu/isa.h"

// In floats, of one packed k x n matrix.
static inline int64_t kerf_packed_count(const kerf_isa *isa, int64_t k, int64_t n) {
  return k * kerf_round_up(n, isa->lanes);
}

// Packs `rows` x `columns` of a matrix, as the rows from `start` on of panels that are `depth`
// deep.
typedef struct kerf_packing {
  const float *from;
  const kerf_matrices *strides;
  int64_t rows, columns;
  float *panels;
  int64_t depth, start;
} kerf_packing;
void kerf_pack_panels(const kerf_isa *isa, const kerf_packing *packing);

#endif
