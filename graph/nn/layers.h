// The layers of a transformer, spelled in ordinary ops. Activations are f32; weights may be any
// float type. Errors go to the builder.
#ifndef KERF_GRAPH_NN_LAYERS_H
#define KERF_GRAPH_NN_LAYERS_H

#include "graph/build.h"

typedef kerf_value *(*kerf_activation)(kerf_builder *b, kerf_value *x);

kerf_value *kerf_layer_gelu(kerf_builder *b, kerf_value *x);
kerf_value *kerf_layer_gelu_tanh(kerf_builder *b, kerf_value *x);
kerf_value *kerf_layer_relu(kerf_builder *b, kerf_value *x);
kerf_value *kerf_layer_silu(kerf_builder *b, kerf_value *x);
kerf_value *kerf_layer_tanh(kerf_builder *b, kerf_value *x);
kerf_value *kerf_layer_sigmoid(kerf_builder *b, kerf_value *x);

// `y` has one element for each row of `x`.
kerf_value *kerf_layer_with_rows(kerf_builder *b, kerf_opcode code, kerf_value *x, kerf_value *y);
kerf_value *kerf_layer_differs(kerf_builder *b, kerf_value *x, double value);
// Takes position `index` of dimension `dim`, and drops that dimension.
kerf_value *kerf_layer_pick(kerf_builder *b, kerf_value *x, int dim, int64_t index);
// Adds `y`, which has the last dimensions of `x`.
kerf_value *kerf_layer_add_trailing(kerf_builder *b, kerf_value *x, kerf_value *y);
// These work on the last dimension. A dense layer's weight is outputs x inputs, as PyTorch has it,
// and its bias may be NULL.
kerf_value *kerf_layer_unit_length(kerf_builder *b, kerf_value *x);
kerf_value *kerf_layer_dense(kerf_builder *b, kerf_value *x, kerf_value *weight, kerf_value *bias);
kerf_value *kerf_layer_norm(kerf_builder *b, kerf_value *x, kerf_value *scale, kerf_value *offset,
                            double epsilon);

// Turns a batch x sequence mask of integers into what attention adds to its scores.
kerf_value *kerf_layer_mask_bias(kerf_builder *b, kerf_value *mask);
// Query, key, value and the result are batch x sequence x hidden. `distance_bias` is heads x
// sequence x sequence. Either bias may be NULL.
kerf_value *kerf_layer_attention(kerf_builder *b, kerf_value *query, kerf_value *key,
                                 kerf_value *value, kerf_value *mask_bias,
                                 kerf_value *distance_bias, int64_t heads);

#endif
