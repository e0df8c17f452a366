// Expansions: ways to state an op in plain ops that have kernels, for back ends that have none for
// the op itself.
#ifndef KERF_COMPILER_REWRITE_EXPANSIONS_H
#define KERF_COMPILER_REWRITE_EXPANSIONS_H

#include "graph/nn/expansions.h"

// expand_sort.c: a sort whose comparator orders by keys becomes top-k and gathers.
kerf_expansion kerf_expand_sort;
// expand_products.c: multiplications and sums, for integers and for very small sizes.
kerf_expansion kerf_expand_dot, kerf_expand_convolution;
// expand_random.c
kerf_expansion kerf_expand_random_bits;

#endif
