// Products in any arithmetic but f32's: 16-bit floats, and integers of 8 and 16 bits.
//
// Both operands are packed, the right one ahead of time and the left one as the kernel runs. A
// packed row or column has the whole depth and depends on no other, so that a row's result is the
// same in any batch. How it is laid out is known only to isa/narrow/.
//
// In scaled arithmetic each step of the depth also has a *gain*: the most that its weight is in any
// column, as a part of that column's largest. The weights are divided by it and the activations
// multiplied. So an input of 50,000 with weights of 1e-5 does not set the scale for its whole row.
#ifndef KERF_KERNELS_CPU_MATMUL_NARROW_H
#define KERF_KERNELS_CPU_MATMUL_NARROW_H

#include "kernels/cpu/matmul/left.h"

typedef struct kerf_narrow_sizes {
  int64_t row_bytes, column_bytes;
  int64_t depth;          // `k`, padded.
  int64_t scratch_bytes;  // For packing a row.
  double speedup;         // Over f32's multiplication: a rough guess.
  int strip_rows;         // The most that a strip may have.
} kerf_narrow_sizes;

// A vector's width of a panel's columns, from a k x width matrix of f32. Integers come as f32 too.
typedef struct kerf_narrow_columns {
  kerf_arithmetic arithmetic;
  int64_t k, width;
  float *from;  // It has room for the padded depth, and is overwritten.
  char *to;     // Four bytes into the panel for each column that comes before.
} kerf_narrow_columns;

// A matrix that the epilogue will load or store, from a strip's first element on. In bytes.
enum { KERF_MOST_STREAMS = 3 };
typedef struct kerf_stream {
  const char *data;
  int64_t row_stride, size;
} kerf_stream;

// A row of tiles: out = a * b, in whole vectors. `b` is panels of the ISA's `panel` columns, and
// the last few columns are panels of one vector each.
enum { KERF_PREFETCH_PERIOD = 2 * KERF_CACHE_LINE };
typedef struct kerf_narrow_strip {
  kerf_arithmetic arithmetic;
  int64_t rows, k, columns;
  const char *a, *b;
  int64_t a_stride, column_bytes;  // In bytes.
  float *out;                      // Holds i32 for KERF_EXACT_I8.
  int64_t out_stride;
  // Prefetches `prefetch_step` bytes from here on, for each KERF_PREFETCH_PERIOD that it reads of
  // `b`.
  const char *prefetch;
  int64_t prefetch_step;
  int stream_count;  // Each tile first prefetches its part of these.
  kerf_stream streams[KERF_MOST_STREAMS];
} kerf_narrow_strip;

struct kerf_narrow_loops {
  kerf_narrow_sizes (*sizes)(kerf_arithmetic arithmetic, int64_t k);
  void (*pack_row)(kerf_arithmetic arithmetic, int64_t k, const void *from, const float *gains,
                   char *to, float *scratch);
  void (*pack_columns)(const kerf_narrow_columns *columns);
  void (*multiply)(const kerf_narrow_strip *strip);
};

// Of the instruction sets' extensions. Only those of the machine's architecture are linked.
extern const kerf_narrow_loops kerf_avx2_vnni_narrow, kerf_avx512_vnni_narrow,
    kerf_avx512_bf16_narrow, kerf_avx512_amx_narrow, kerf_neon_dot_narrow, kerf_neon_mmla_narrow;

// The gains follow all the panels of a packed operand: `k` for each matrix.
static inline size_t kerf_gains_offset(const kerf_isa *isa, int64_t matrices, int64_t n,
                                       int64_t column_bytes) {
  return (size_t)(matrices * kerf_round_up(n, isa->lanes) * column_bytes);
}

// As kerf_packed_bytes, kerf_plan_pack and kerf_plan_products, which call them.
size_t kerf_narrow_packed_bytes(const kerf_isa *isa, const kerf_pack *pack);
const kerf_kernel *kerf_plan_narrow_pack(const kerf_cpu *cpu, kerf_arena *arena,
                                         const kerf_pack *pack);
const kerf_kernel *kerf_plan_narrow_products(const kerf_cpu *cpu, kerf_arena *arena,
                                             const kerf_matmul *matmul, kerf_left left,
                                             bool side_by_side);

#endif
