// What the rules for TensorFlow's arithmetic share. Errors stick, as legalize/site.h says.
#ifndef KERF_FORMATS_MLIR_TF_OPS_OPS_H
#define KERF_FORMATS_MLIR_TF_OPS_OPS_H

#include "formats/mlir/legalize/site.h"

typedef KERF_ARRAY(int64_t) tf_integers;

// A product of sizes. One that is past every limit stays just so, and does not overflow.
static inline int64_t tf_times(int64_t a, int64_t b) {
  int64_t product, most = 2 * KERF_MAX_ELEMENTS;
  if (__builtin_mul_overflow(a, b, &product)) return most;
  return kerf_max(kerf_min(product, most), -most);
}

// operands.c: those that the shapes of the inputs must decide.
// Any number of them, each clamped to twice KERF_MAX_ELEMENTS.
tf_integers kerf_tf_integers(mlir_site *s, kerf_value *value);
int64_t kerf_tf_integer(mlir_site *s, kerf_value *value);
kerf_shape kerf_tf_shape(mlir_site *s, kerf_value *value);  // Verified.
// Dimensions of `x`, in ascending order and once each. A negative one counts from the end.
kerf_list kerf_tf_axes(mlir_site *s, kerf_value *value, const kerf_value *x);
// A place for a new dimension of `x`. After a failure it is 0.
int kerf_tf_new_dim(mlir_site *s, int64_t dim, const kerf_value *x);
// Emits a constant of `shape`, with the element type of the op's next result.
void kerf_tf_emit_integers(mlir_site *s, const int64_t *values, kerf_shape shape);

// build.c
kerf_value *kerf_tf_or_zero(mlir_site *s, kerf_value *condition, kerf_value *x);
kerf_window kerf_tf_point_window(int rank);  // One that changes nothing, to be widened.
kerf_shape kerf_tf_insert_dim(mlir_site *s, kerf_shape shape, int dim, int64_t size);
kerf_shape kerf_tf_remove_dims(kerf_shape shape, kerf_list dims);
// A region of two scalars. KERF_OP_COMPARE is `>=`, and KERF_OP_SELECT gives the second.
kerf_block *kerf_tf_scalar_region(mlir_site *s, kerf_dtype dtype, kerf_opcode code);

// What TensorFlow Lite's ops share with these. Images have their channels last, and the lists have
// an entry for each dimension. The op's own `padding` applies.
typedef struct tf_sliding {
  kerf_list strides, dilations;
  bool is_depthwise;
} tf_sliding;
kerf_value *kerf_tf_convolve(mlir_site *s, kerf_value *x, kerf_value *filter,
                             const tf_sliding *how);
// The gradient of a convolution's input. The op's first operand is that input's shape.
kerf_value *kerf_tf_convolve_backward(mlir_site *s, kerf_value *gradient, kerf_value *filter,
                                      const tf_sliding *how);
kerf_value *kerf_tf_pool(mlir_site *s, kerf_value *x, bool averages, kerf_list size,
                         kerf_list strides);
kerf_value *kerf_tf_pad(mlir_site *s, kerf_value *x, kerf_value *paddings, kerf_value *filler);
kerf_value *kerf_tf_softmax(mlir_site *s, kerf_value *logits, bool logarithm);
void kerf_tf_strided_slice(mlir_site *s);

// indexing.c
kerf_value *kerf_tf_gather(mlir_site *s, kerf_value *table, kerf_value *indices, int64_t dim);
// Combines rows of `x` with `updates`, by the `code` of kerf_tf_scalar_region.
kerf_value *kerf_tf_scatter_rows(mlir_site *s, kerf_opcode code, kerf_value *x, kerf_value *indices,
                                 kerf_value *updates);

// images.c: tensors with a batch, spatial dimensions and channels, in the op's `data_format`.
bool kerf_tf_channels_first(mlir_site *s);
kerf_value *kerf_tf_to_channels_last(mlir_site *s, kerf_value *x);
kerf_value *kerf_tf_from_channels_last(mlir_site *s, kerf_value *x);
kerf_list kerf_tf_list_to_channels_last(mlir_site *s, kerf_list list);
// The window over every dimension of `input`, with the op's padding, and the shape
// of its `positions`. All of them have the channels last.
kerf_window kerf_tf_window(mlir_site *s, const kerf_shape *input, kerf_list size, kerf_list strides,
                           kerf_list dilations, kerf_shape *positions);
// The window that carries a gradient from the `positions` back to the `input`.
kerf_window kerf_tf_backward_window(const kerf_window *forward, const kerf_shape *input,
                                    const kerf_shape *positions);

#endif
