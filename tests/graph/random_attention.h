// The op attention with random settings and shapes. Its f32 operands are new arguments.
#ifndef KERF_TESTS_GRAPH_RANDOM_ATTENTION_H
#define KERF_TESTS_GRAPH_RANDOM_ATTENTION_H

#include "base/random.h"
#include "graph/build.h"

#define PICK(random, ...) \
  ((const int64_t[]){__VA_ARGS__})[kerf_random_between(random, 0, KERF_ARITY(__VA_ARGS__) - 1)]

// If `is_square`, it has as many keys as queries.
kerf_value *random_attention(kerf_builder *b, kerf_random *random, bool is_square);

#endif
