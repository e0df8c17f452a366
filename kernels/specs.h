// What the kernels compute, on any device. A kernel's buffers are those that its spec lists, and
// then one for each slot of its program. Strides are in elements unless a name says bytes. No
// tensor is empty.
#ifndef KERF_KERNELS_SPECS_H
#define KERF_KERNELS_SPECS_H

#include "kernels/vprogram.h"

// Copies between two strided layouts; a source stride may be 0 or negative. Buffers: from, to.
typedef struct kerf_copy {
  kerf_shape shape;
  size_t element_size;
  int64_t from_strides[KERF_MAX_RANK], to_strides[KERF_MAX_RANK];
} kerf_copy;

// Moves one of a kernel's first two buffers by start indices that are only known as it runs. Each
// start is a scalar in a buffer after those two, and is clamped to 0..largest.
typedef struct kerf_dynamic_offset {
  int moved;
  int count;
  struct {
    kerf_dtype dtype;
    int64_t largest, byte_stride;
  } starts[KERF_MAX_RANK];
} kerf_dynamic_offset;

// out[i] = table[clamp(indices[i])], on dense rows. Only GPUs have it. Buffers: table, indices,
// out.
typedef struct kerf_take {
  int64_t table_rows, index_count;
  size_t row_bytes;
  kerf_dtype index_dtype;  // Any integer type.
} kerf_take;

// Pairs each element of a dense tensor of `shape` with one of a table: at its offset through
// `table_strides`, plus a multiple of a stride for each of the starts in its index vector.
// A gather copies from the table, and clamps each start to 0..largest. Buffers: table, indices,
// out. A scatter updates a dense table, in order, and skips each element that falls outside it.
// Buffers: updates, indices, table. Only the CPU has these.
#define KERF_REPLACE \
  KERF_OP_SELECT  // As a scatter's combiner: the update takes the element's place.
typedef struct kerf_lookup {
  kerf_shape shape;
  int64_t table_strides[KERF_MAX_RANK], index_strides[KERF_MAX_RANK];
  int64_t table_elements, vector_stride;  // That is from one start to the next in the indices.
  kerf_dtype dtype, index_dtype;
  int start_count;
  struct kerf_start {
    int64_t largest, stride;
    int window_dim;  // Of `shape`, which moves the same way as this start; or KERF_NO_DIM.
  } starts[KERF_MAX_RANK];
  bool scatters;
  kerf_opcode combiner;
  // If it has instructions, it makes a scatter's updates, of f32, and ends by storing its tile.
  // Each of its rows is a whole window, along the last dimension, which no start moves along.
  kerf_vprogram prologue;
} kerf_lookup;

// Combines along the middle of a dense outer x length x inner tensor, in order, and writes each
// running value, or only the totals. The type is no 16-bit float. Sums and products of f32 run in
// f64. Only the CPU has it. Buffers: input, output.
typedef struct kerf_scan {
  int64_t outer, length, inner;
  kerf_dtype dtype;
  kerf_opcode combiner;
  bool reverse, only_totals;
} kerf_scan;

// The op top_k on dense rows. Only the CPU has it. Buffers: input, values, indices.
typedef struct kerf_top_k {
  int64_t rows, columns, k;
  kerf_dtype dtype;
  bool largest;
} kerf_top_k;

// What a product multiplies. Its operands are f32, and are rounded to the types named, but for
// exact bytes and f64. Floats are summed in f32. Only the CPU has any but the first, and for those
// the right operand is always packed.
typedef enum kerf_arithmetic {
  KERF_F32_BY_F32,
  KERF_F32_BY_F16,
  KERF_F32_BY_BF16,
  KERF_BF16_BY_BF16,  // Subnormal operands and sums may count as 0.
  // Each row of the left operand and each column of the right one gets a scale, which makes it
  // 8-bit integers. Their sums are exact, and are scaled back to f32. A NaN or an infinity makes
  // its whole row or column NaN. `k` is at most KERF_DEEPEST_SCALED.
  KERF_SCALED_I8,
  KERF_SCALED_I16,  // The same with 16-bit integers.
  KERF_EXACT_I8,    // The operands are i8, and the product is i32, which wraps.
  KERF_F64_BY_F64,  // The sums and the product are f64 too. The left operand's rows are contiguous.
  KERF_F16_BY_F16   // Only as a precision that is asked of GPUs. No kernel takes it.
} kerf_arithmetic;
enum { KERF_DEEPEST_SCALED = 1 << 17 };

// In bytes, before any packing.
static inline int64_t kerf_operand_size(kerf_arithmetic arithmetic) {
  if (arithmetic == KERF_F64_BY_F64) return sizeof(double);
  return arithmetic == KERF_EXACT_I8 ? 1 : (int64_t)sizeof(float);
}
static inline bool kerf_is_scaled(kerf_arithmetic arithmetic) {
  return arithmetic == KERF_SCALED_I8 || arithmetic == KERF_SCALED_I16;
}
static inline bool kerf_is_narrow(kerf_arithmetic arithmetic) {
  return arithmetic != KERF_F32_BY_F32 && arithmetic != KERF_F64_BY_F64;
}

// A matrix for each index of a batch shape, through any strides.
typedef struct kerf_matrices {
  int64_t batch_strides[KERF_MAX_RANK];
  int64_t row_stride, column_stride;
} kerf_matrices;

// Multiplies m x k by k x n. The product reaches memory only through the stores of `epilogue`,
// which reads it as its tile and has no row reduction. The epilogue's domain has as many elements
// as batch x m x n, in that order, and n columns. Buffers: a, b.
typedef struct kerf_matmul {
  kerf_shape batch;
  int64_t m, k, n;
  kerf_matrices a, b;
  bool packed;  // `b` comes from kerf_plan_pack, and its strides are ignored.
  kerf_vprogram epilogue;
  kerf_arithmetic arithmetic;
} kerf_matmul;

// As `scores`, whose `b` is not packed, but a few whole rows at a time, so that its epilogue may
// reduce rows. If `width` is not 0 the epilogue ends by storing its tile, and those rows are
// multiplied by the n x width `values` into the m x width `out` while they are still in cache.
// Only the CPU has it. Buffers: a, b, values, out; the last two are ignored if `width` is 0.
typedef struct kerf_row_matmul {
  kerf_matmul scores;
  int64_t width;
  kerf_matrices values, out;
} kerf_row_matmul;

// The op attention, for m queries and n keys in each index of the batch. The matrices have a row
// for each query, or for each key in the keys and the values; those of `out` are contiguous. A key
// outside the window may be left unread. Buffers: the op's operands, out.
typedef struct kerf_attention {
  kerf_attention_attrs attrs;
  kerf_shape batch;
  int64_t m, n, depth, width;
  int64_t distance_count, table_width;  // If it has distances.
  kerf_matrices operands[KERF_MOST_ATTENTION_OPERANDS], out;
  kerf_dtype dtype;  // Of the first three operands and the result. The CPU has only f32.
} kerf_attention;

// A window that slides over dense channels-last f32 images of up to three spatial dimensions;
// unused ones come first and have size 1. Output position p reads input positions
// p * strides - padding + w * dilations for each w below `size`, of an input that is first spread
// by `input_dilations`. Positions outside the input, or in its holes, are skipped.
enum { KERF_SPATIAL_RANK = 3 };
typedef struct kerf_sliding {
  int64_t batch, channels;  // Of the input.
  int64_t input[KERF_SPATIAL_RANK], output[KERF_SPATIAL_RANK], size[KERF_SPATIAL_RANK];
  int64_t strides[KERF_SPATIAL_RANK], padding[KERF_SPATIAL_RANK];  // Low side; may be negative.
  int64_t dilations[KERF_SPATIAL_RANK], input_dilations[KERF_SPATIAL_RANK];
} kerf_sliding;

// The filter is dense: window x (channels / groups) x features. The epilogue is a matmul's, with a
// row for each output position and `features` columns. Buffers: input, filter.
typedef struct kerf_convolution {
  kerf_sliding window;
  int64_t features, groups;
  kerf_vprogram epilogue;
  kerf_arithmetic arithmetic;  // A narrow depthwise one is computed in f32, and is never exact.
} kerf_convolution;

// `combine` is KERF_OP_ADD, KERF_OP_MAXIMUM or KERF_OP_MINIMUM, and a window wholly outside the
// input gives its identity: -0, -inf or +inf. Buffers: input, output.
typedef struct kerf_pooling {
  kerf_sliding window;
  kerf_opcode combine;
} kerf_pooling;

// The gradient of the filter of an f32 convolution with this window, features and groups, as
// (channels / groups) x window x features. Only the CPU has it. Buffers: the convolution's input,
// the dense gradient of its output, the result.
typedef struct kerf_filter_gradient {
  kerf_sliding window;
  int64_t features, groups;
} kerf_filter_gradient;

// The gradient of a max pooling. The result has the input's shape and starts as a scalar. Each
// window in turn selects an input, and adds its own element of the source there. It goes through
// its taps in order, and takes the next unless the one that it holds is greater. Only the CPU has
// it. Buffers: input, source, the scalar, the result.
typedef struct kerf_unpooling {
  kerf_sliding window;
  bool keeps_less, keeps_equal;  // Instead of greater; and as well.
} kerf_unpooling;

#endif
