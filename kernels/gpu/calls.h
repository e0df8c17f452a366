// The work that a GPU's library may do in place of a kernel. Each has a plain kernel too, which
// takes the same buffers. Sizes and strides are in elements, and all sums are taken in f32.
#ifndef KERF_KERNELS_GPU_CALLS_H
#define KERF_KERNELS_GPU_CALLS_H

#include "kernels/gpu/gpu.h"

typedef struct kerf_gemm_operand {
  bool is_transposed;  // It is stored by columns.
  int leading;         // The stride from one stored row, or column, to the next.
  int64_t batch_stride;
} kerf_gemm_operand;

// A dense c = a b for each of a batch. Buffers: a, b, the bias if there is one, c.
typedef struct kerf_gemm {
  kerf_dtype dtype;  // Of both operands: f32, f16 or bf16.
  int batch, m, k, n;
  kerf_gemm_operand a, b;
  // The op dense: a single product, whose bias and result have the operands' type. Else c is f32.
  bool is_layer, has_bias;
  kerf_dense_activation activation;
} kerf_gemm;

// Attention as a library sees it: batch x heads x positions x a contiguous width, where each query
// sees all the keys of its own sequence.
enum { KERF_HEADS_OUT = KERF_VALUES + 1, KERF_HEADS_TENSORS };
typedef struct kerf_heads {
  int64_t batch, heads, key_heads;
  struct {
    int64_t batch, head, row;
  } strides[KERF_HEADS_TENSORS];
  // The most that one index of the batch holds. With 0 nothing is masked, and there is no table.
  // With 1 the keys end in padding. With more, sequences lie end to end.
  int64_t sequences;
} kerf_heads;

// Only a run's data shows whether a mask has such a form. So a table of i32 says, for each index of
// the batch, how many leading queries the library covers; and for each sequence, its lengths and
// where it starts in each tensor. These are its parts, each kerf_table_pitch long.
enum { KERF_COVERED, KERF_QUERY_LENGTHS, KERF_KEY_LENGTHS, KERF_FIRST_OFFSETS };
enum { KERF_TABLE_PARTS = KERF_FIRST_OFFSETS + KERF_HEADS_TENSORS };
static inline int64_t kerf_table_pitch(const kerf_heads *heads) {
  return 4 * kerf_ceil_div(heads->batch * heads->sequences + 1, 4);
}

typedef enum kerf_call_kind {
  KERF_CALL_GEMM,
  KERF_CALL_ATTENTION,   // Its buffers end with the table, if it has one.
  KERF_CALL_CONVOLUTION  // Buffers: input, a dense features x window x channels filter, output.
} kerf_call_kind;

typedef struct kerf_library_call {
  kerf_call_kind kind;
  kerf_dtype dtype;  // Of the operands. Only a gemm's may be f32.
  int alignment;     // Of every buffer, in bytes.
  kerf_gemm gemm;
  kerf_attention attention;
  kerf_heads heads;
  kerf_convolution convolution;  // With one group, no holes, no cropping and no epilogue.
} kerf_library_call;

// Returns false if the attention has no such form.
bool kerf_describe_heads(const kerf_attention *attention, kerf_heads *out);
// Buffers: the operand that follows the values, the table.
const kerf_gpu_kernel *kerf_gpu_plan_table(kerf_arena *arena, const kerf_library_call *call);
// The queries that the library does not cover. Buffers: the call's.
const kerf_gpu_kernel *kerf_gpu_plan_uncovered(kerf_arena *arena, const kerf_library_call *call);

const kerf_gpu_kernel *kerf_gpu_plan_gemm(kerf_arena *arena, const kerf_gemm *gemm);
const kerf_gpu_kernel *kerf_gpu_plan_half_convolution(kerf_arena *arena,
                                                      const kerf_library_call *call);

#endif
