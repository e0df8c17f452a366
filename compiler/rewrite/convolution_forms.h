// The convolutions that differentiation makes, which are slow as they are stated.
#ifndef KERF_COMPILER_REWRITE_CONVOLUTION_FORMS_H
#define KERF_COMPILER_REWRITE_CONVOLUTION_FORMS_H

#include "graph/build.h"

// Whether the convolution is the gradient of another's filter: it sums over a batch of images as
// its features, and its "filter" is as large as an image.
bool kerf_is_filter_gradient(const kerf_op *convolution);

// Builds the convolution with a dense filter. An input with holes, as in the gradient of a strided
// convolution or in a transposed one, gives several without: each has just the taps that land on
// the input for one phase of the output positions, and their results are interleaved.
kerf_value *kerf_build_dense_convolution(kerf_builder *b, const kerf_attrs *attrs,
                                         kerf_value *input, kerf_value *filter);

#endif
