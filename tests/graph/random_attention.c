#include "tests/graph/random_attention.h"

#include <float.h>
#include <math.h>

#include "graph/nn/nn.h"

enum { COLUMNS = 5 };

static kerf_value *input(kerf_builder *b, kerf_shape shape) {
  return kerf_block_add_arg(b, b->block, &(kerf_type){KERF_F32, shape});
}

static kerf_shape thinned(kerf_random *random, kerf_shape shape, unsigned dims) {
  for (int d = 0; d < shape.rank; d++)
    if ((dims >> d & 1) && PICK(random, 0, 1)) shape.dims[d] = 1;
  return shape;
}

// Texts of random lengths, end to end. Some reach past the keys, and some have none.
static kerf_value *random_ranges(kerf_builder *b, kerf_random *random, kerf_shape shape,
                                 int64_t n) {
  int32_t *ranges = KERF_NEW(b->graph->arena, int32_t, kerf_shape_count(&shape));
  for (int64_t i = 0; i < kerf_shape_count(&shape); i += 2) {
    bool goes_on = i > 0 && kerf_random_between(random, 0, 20) > 0;
    ranges[i] = goes_on ? ranges[i - 2] : (int32_t)kerf_random_between(random, -2, n);
    ranges[i + 1] = goes_on ? ranges[i - 1] : (int32_t)kerf_random_between(random, 0, n);
  }
  return kerf_build_constant(b, &(kerf_tensor){{KERF_I32, shape}, ranges});
}

kerf_value *random_attention(kerf_builder *b, kerf_random *random, bool is_square) {
  int dim = (int)PICK(random, 0, 1, 2);
  kerf_shape query = KERF_SHAPE(2, 2, 2, PICK(random, 1, 8, 19)), keys = thinned(random, query, 7);
  int64_t m = query.dims[dim] = PICK(random, 1, 1, 5, 17, 70),
          n = keys.dims[dim] = is_square ? m : PICK(random, 1, 9, 70, 200);
  kerf_attrs attrs = {.attention = kerf_plain_attention(dim, 0.7)};
  kerf_attention_attrs *a = &attrs.attention;
  a->fill = ((const double[]){-INFINITY, -FLT_MAX, -2})[PICK(random, 0, 1, 2)];
  if (PICK(random, 0, 1)) a->low = kerf_random_between(random, -m, 3);
  if (PICK(random, 0, 1)) a->high = kerf_random_between(random, -3, n);
  a->adds_fill = PICK(random, 0, 1);
  a->bias_count = PICK(random, 0, 1, 2);
  a->has_mask = PICK(random, 0, 1);
  a->has_ranges = PICK(random, 0, 0, 1);
  a->zeros_if_empty = PICK(random, 0, 1);
  kerf_value *operands[KERF_MOST_ATTENTION_OPERANDS] = {input(b, query)};
  operands[KERF_KEYS] = input(b, keys);
  keys.dims[3] = PICK(random, 1, 8, 14);
  operands[KERF_VALUES] = input(b, keys);
  int count = KERF_FIRST_BIAS;
  query.dims[3] = n;
  a->has_distances = a->bias_count > 0 && PICK(random, 0, 1);
  for (kerf_shape table = query; a->has_distances && count < kerf_attention_mask(a); count++) {
    table.dims[dim] = count == KERF_FIRST_BIAS ? m : n;
    table.dims[3] = COLUMNS;
    operands[count] = input(b, thinned(random, table, 7));
  }
  while (count < kerf_attention_ranges(a)) operands[count++] = input(b, thinned(random, query, 15));
  if (a->has_mask) operands[count - 1] = kerf_nn_relu(b, operands[count - 1]);
  query.dims[3] = 2;
  if (a->has_ranges) operands[count++] = random_ranges(b, random, thinned(random, query, 7), n);
  if (a->has_distances) {
    int32_t columns[] = {4, 0, 0, 1, 2, 3, 3, 4, 1};
    a->first_distance = -4;
    operands[count++] =
        kerf_build_constant(b, &(kerf_tensor){{KERF_I32, KERF_SHAPE(1, 1, 1, 9)}, columns});
  }
  return kerf_build(b, KERF_OP_ATTENTION, &attrs, operands, count);
}
