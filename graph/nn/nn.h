// The layers of neural networks, and the handling of shapes around them, on a plain builder. Every
// importer builds with these. Errors go to the builder.
//
// No call here has two arguments that build ops. C leaves their order open, and ranks that were
// built by different compilers must get the same graph.
#ifndef KERF_GRAPH_NN_NN_H
#define KERF_GRAPH_NN_NN_H

#include "graph/build.h"

// shapes.c
// Broadcasts the values to one shape, as NumPy does.
void kerf_nn_broadcast(kerf_builder *b, kerf_value **values, int count);
// Broadcasts so, and then applies an elementwise op.
kerf_value *kerf_nn_binary(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y);
// Broadcasts the result of a reduction over `dims` back to the shape of `like`.
kerf_value *kerf_nn_unreduce(kerf_builder *b, kerf_value *x, kerf_list dims,
                             const kerf_value *like);
// `y` has one element for each row of `x`.
kerf_value *kerf_nn_with_rows(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y);
kerf_value *kerf_nn_compare(kerf_builder *b, kerf_value *x, kerf_direction direction, double y);
kerf_value *kerf_nn_move_dim(kerf_builder *b, kerf_value *x, int from, int to);
kerf_value *kerf_nn_slice(kerf_builder *b, kerf_value *x, int dim, int64_t start, int64_t size);
typedef struct kerf_range {
  int64_t start, size, step;
} kerf_range;
kerf_value *kerf_nn_every(kerf_builder *b, kerf_value *x, int dim, kerf_range range);
// Takes position `index` of dimension `dim`, and drops that dimension.
kerf_value *kerf_nn_pick(kerf_builder *b, kerf_value *x, int dim, int64_t index);
kerf_value *kerf_nn_add_dim(kerf_builder *b, kerf_value *x, int dim);  // Of size 1.
kerf_value *kerf_nn_stack(kerf_builder *b, kerf_value *const *parts, int count,
                          int dim);  // Along a new one.
kerf_value *kerf_nn_reverse(kerf_builder *b, kerf_value *x, kerf_list dims);
// `filler` is a scalar, or NULL for zeros.
kerf_value *kerf_nn_pad(kerf_builder *b, kerf_value *x, kerf_value *filler, kerf_list low,
                        kerf_list high);
// The result has the indices' own dimensions in place of `dim`. The first `batch` dimensions of `x`
// and of the indices go together; there are at most `dim` of them.
kerf_value *kerf_nn_index_select(kerf_builder *b, kerf_value *x, kerf_value *indices, int dim,
                                 int batch);
// Combines batch x sequence x anything into batch x `count` x the same, in order. `segments` is
// batch x sequence, and says where each position goes; one past `count` goes nowhere.
kerf_value *kerf_nn_combine_segments(kerf_builder *b, kerf_opcode combiner, kerf_value *x,
                                     kerf_value *segments, int64_t count);
// The `k` largest or smallest elements along the last dimension, in order, and their i32 indices.
// The lower index wins a tie.
void kerf_nn_top_k(kerf_builder *b, kerf_value *x, int64_t k, bool largest, kerf_value *out[2]);
// Converts a 16-bit float to f32, in which sums are taken.
kerf_value *kerf_nn_widen(kerf_builder *b, kerf_value *x);

// formula.c. Builds an elementwise formula in C's notation, with `=` for `==`, after formatting it
// as printf does. It may call ops by name. Each of `letters` stands for one of `values`, which are
// broadcast as in NumPy.
//   KERF_FORMULA(b, "xm", (x, mean), "(x - m) / %a", deviation)
kerf_value *kerf_nn_formula(kerf_builder *b, const char *letters, kerf_value *const *values,
                            const char *format, ...) KERF_PRINTF(4);
#define KERF_UNWRAP(...) __VA_ARGS__
#define KERF_FORMULA(b, letters, values, ...) \
  kerf_nn_formula(b, letters, (kerf_value *[]){KERF_UNWRAP values}, __VA_ARGS__)

// activations.c
typedef kerf_value *(*kerf_activation)(kerf_builder *b, kerf_value *x);
kerf_value *kerf_nn_gelu(kerf_builder *b, kerf_value *x);
kerf_value *kerf_nn_gelu_tanh(kerf_builder *b, kerf_value *x);
kerf_value *kerf_nn_relu(kerf_builder *b, kerf_value *x);
kerf_value *kerf_nn_silu(kerf_builder *b, kerf_value *x);
kerf_value *kerf_nn_tanh(kerf_builder *b, kerf_value *x);
kerf_value *kerf_nn_sigmoid(kerf_builder *b, kerf_value *x);
// Along `dim`, in plain ops. Unlike the op `softmax`, these can be split along that dimension.
kerf_value *kerf_nn_plain_softmax(kerf_builder *b, kerf_value *x, int dim);
kerf_value *kerf_nn_log_softmax(kerf_builder *b, kerf_value *x, int dim);

// layers.c. These work on the last dimension. Activations are f32, and weights any float type.
kerf_value *kerf_nn_add_trailing(kerf_builder *b, kerf_value *x, kerf_value *y);
kerf_value *kerf_nn_unit_length(kerf_builder *b, kerf_value *x);
// The weight is outputs x inputs, as PyTorch has it. The bias may be NULL.
kerf_value *kerf_nn_dense(kerf_builder *b, kerf_value *x, kerf_value *weight, kerf_value *bias);
// To a mean of 0 and a variance of 1, or else to a mean square of 1.
kerf_value *kerf_nn_normalize(kerf_builder *b, kerf_value *x, bool centers, double epsilon);
// The offset may be NULL.
kerf_value *kerf_nn_scale_and_shift(kerf_builder *b, kerf_value *x, kerf_value *scale,
                                    kerf_value *offset);
// Turns a batch x sequence mask of integers into what attention adds to its scores.
kerf_value *kerf_nn_mask_bias(kerf_builder *b, kerf_value *mask);
// Rotary positions turn each element of a head's first half with its partner in the second half.
// `angles` is sequence x half a head, or batch x sequence x half a head. `x` is batch x sequence x
// any dimensions of heads x a head.
typedef struct kerf_rotation {
  kerf_value *cosines, *sines;
} kerf_rotation;
kerf_rotation kerf_nn_rotation(kerf_builder *b, kerf_value *angles, double magnitude);
kerf_value *kerf_nn_rotate(kerf_builder *b, kerf_value *x, kerf_rotation rotation);

// Zeroes a share `rate` of the elements, and scales the rest up. Each has a u32 among `keys`, and
// that alone decides its fate.
kerf_value *kerf_nn_dropout(kerf_builder *b, kerf_value *x, kerf_value *keys, double rate);

// graph/ops/attention.c: the two halves of that op, around its softmax. The scores are the batch's
// and the heads' dimensions x queries x keys.
kerf_value *kerf_attention_scores(kerf_builder *b, const kerf_attention_attrs *attrs,
                                  kerf_value *const *operands);
kerf_value *kerf_attention_mix(kerf_builder *b, const kerf_attention_attrs *attrs,
                               kerf_value *weights, kerf_value *values);
// The op for a run of its queries and a run of its keys and values. The other operands have just
// those queries, but all the keys.
kerf_value *kerf_attend_to_span(kerf_builder *b, kerf_attention_attrs attrs,
                                kerf_value *const *operands, int64_t first_query,
                                int64_t first_key);
// Partial results are joined one by one, starting from `{0}`, until they cover all the keys.
typedef struct kerf_joined_attention {
  kerf_value *sum, *largest, *total;
} kerf_joined_attention;
void kerf_join_attention(kerf_builder *b, kerf_joined_attention *all, kerf_value *partial);
kerf_value *kerf_finish_attention(kerf_builder *b, const kerf_attention_attrs *attrs,
                                  kerf_joined_attention all);

// As kerf_nn_slice. Some of a dense layer's features become a layer of their own, so that joined
// queries, keys and values can each be split by heads.
kerf_value *kerf_nn_part_of_layer(kerf_builder *b, kerf_value *x, int dim, int64_t start,
                                  int64_t size);

// fourier.c
typedef struct kerf_complex {
  kerf_value *real, *imaginary;
} kerf_complex;
// From and to a tensor whose dimension `dim` has the two parts.
kerf_complex kerf_complex_parts(kerf_builder *b, kerf_value *x, int dim);
kerf_value *kerf_complex_join(kerf_builder *b, kerf_complex z, int dim);
// The inverse is divided by the length.
kerf_complex kerf_nn_fft(kerf_builder *b, kerf_complex x, int dim, bool is_inverse);
// Of `n` real numbers, from its first n / 2 + 1 elements.
kerf_complex kerf_nn_whole_spectrum(kerf_builder *b, kerf_complex half, int dim, int64_t n);
kerf_value *kerf_decompose_fft(kerf_builder *b, const kerf_attrs *attrs,
                               kerf_value *const *operands);

// complex.c. A real number has no imaginary part.
kerf_complex kerf_complex_convert(kerf_builder *b, kerf_complex z, kerf_dtype dtype);
// The elementwise op of that name. One with one operand ignores `y`. For an op that is not defined
// on complex numbers, the result has no parts.
kerf_complex kerf_complex_function(kerf_builder *b, const char *name, kerf_complex x,
                                   kerf_complex y);

// batch_norm.c. All but `x` are vectors over its dimension `dim`.
typedef struct kerf_batch_norm {
  kerf_value *x, *scale, *offset, *mean, *variance;
  int dim;
  double epsilon;
} kerf_batch_norm;
kerf_value *kerf_nn_batch_norm(kerf_builder *b, const kerf_batch_norm *n);
// Normalizes by the batch's own mean and variance, which it stores in `n`.
kerf_value *kerf_nn_batch_norm_training(kerf_builder *b, kerf_batch_norm *n);
// Gives the gradients of `x`, of the scale and of the offset.
void kerf_nn_batch_norm_gradient(kerf_builder *b, const kerf_batch_norm *n, kerf_value *gradient,
                                 kerf_value *out[3]);

#endif
