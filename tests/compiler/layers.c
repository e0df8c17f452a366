#include <math.h>

#include "base/random.h"
#include "graph/passes.h"
#include "graph/variable.h"
#include "tests/compiler/harness.h"

static int last_of(const kerf_value *x) { return x->type.shape.rank - 1; }
static int64_t width_of(const kerf_value *x) { return x->type.shape.dims[last_of(x)]; }

kerf_value *layer_input(kerf_builder *b, kerf_shape shape) {
  return kerf_block_add_arg(b, b->graph->body, &(kerf_type){KERF_F32, shape});
}

kerf_value *layer_weight(kerf_builder *b, kerf_shape shape) {
  kerf_random random = {(uint64_t)b->graph->value_count};
  int64_t count = kerf_shape_count(&shape);
  float *data = KERF_NEW(&test_arena, float, count);
  double scale = 1 / sqrt((double)count / (double)shape.dims[shape.rank - 1]);
  for (int64_t i = 0; i < count; i++)
    data[i] = (float)((2 * kerf_random_unit(&random) - 1) * scale);
  kerf_variable *variable = KERF_NEW(&test_arena, kerf_variable, 1);
  variable->name = kerf_arena_printf(&test_arena, "w%d", b->graph->value_count);
  variable->type = (kerf_type){KERF_F32, shape};
  kerf_variable_from_memory(variable, data, false);
  return kerf_build_variable(b, variable);
}

kerf_value *layer_per_feature(kerf_builder *b, kerf_opcode code, kerf_value *x) {
  kerf_value *vector = layer_weight(b, KERF_SHAPE(width_of(x)));
  return kerf_build_binary(b, code, x,
                           kerf_build_broadcast(b, vector, x->type.shape, KERF_LIST(last_of(x))));
}

kerf_value *layer_dense(kerf_builder *b, kerf_value *x, int64_t features) {
  kerf_value *weight = layer_weight(b, KERF_SHAPE(width_of(x), features));
  kerf_list none = {0};
  return layer_per_feature(
      b, KERF_OP_ADD,
      kerf_build_dot(b, x, weight, none, none, KERF_LIST(last_of(x)), KERF_LIST(0)));
}

static kerf_value *along_rows(kerf_builder *b, kerf_opcode combiner, kerf_value *x) {
  kerf_list rows = {0};
  for (int d = 0; d < last_of(x); d++) kerf_list_push(&rows, d);
  return kerf_build_broadcast(b, kerf_build_combine(b, combiner, x, KERF_LIST(last_of(x))),
                              x->type.shape, rows);
}

kerf_value *layer_softmax(kerf_builder *b, kerf_value *x) {
  x = kerf_build_binary(b, KERF_OP_SUBTRACT, x, along_rows(b, KERF_OP_MAXIMUM, x));
  x = kerf_build_unary(b, KERF_OP_EXP, x);
  return kerf_build_binary(b, KERF_OP_DIVIDE, x, along_rows(b, KERF_OP_ADD, x));
}

static kerf_value *mean(kerf_builder *b, kerf_value *x) {
  return kerf_build_with(b, KERF_OP_DIVIDE, along_rows(b, KERF_OP_ADD, x), (double)width_of(x));
}

kerf_value *layer_norm(kerf_builder *b, kerf_value *x) {
  x = kerf_build_binary(b, KERF_OP_SUBTRACT, x, mean(b, x));
  kerf_value *variance = mean(b, kerf_build_binary(b, KERF_OP_MULTIPLY, x, x));
  kerf_value *scale =
      kerf_build_unary(b, KERF_OP_RSQRT, kerf_build_with(b, KERF_OP_ADD, variance, 1e-5));
  x = kerf_build_binary(b, KERF_OP_MULTIPLY, x, scale);
  return layer_per_feature(b, KERF_OP_ADD, layer_per_feature(b, KERF_OP_MULTIPLY, x));
}

static kerf_value *attention(kerf_builder *b, kerf_value *x, int64_t heads, bool values_first) {
  const int64_t *dims = x->type.shape.dims;
  kerf_value *parts[3];
  for (int i = 0; i < 3; i++)
    parts[i] = kerf_build_reshape(b, layer_dense(b, x, dims[2]),
                                  KERF_SHAPE(dims[0], dims[1], heads, dims[2] / heads));
  kerf_list by_head = KERF_LIST(0, 2), leading = KERF_LIST(0, 1), last = KERF_LIST(3);
  kerf_value *weights =
      layer_softmax(b, kerf_build_dot(b, parts[0], parts[1], by_head, by_head, last, last));
  kerf_value *mixed =
      values_first ? kerf_build_dot(b, parts[2], weights, by_head, leading, KERF_LIST(1), last)
                   : kerf_build_dot(b, weights, parts[2], leading, by_head, last, KERF_LIST(1));
  mixed =
      kerf_build_transpose(b, mixed, values_first ? KERF_LIST(0, 3, 1, 2) : KERF_LIST(0, 2, 1, 3));
  return layer_dense(b, kerf_build_reshape(b, mixed, x->type.shape), dims[2]);
}

kerf_value *layer_encoder(kerf_builder *b, kerf_value *x, int64_t heads, bool values_first) {
  x = layer_norm(b, kerf_build_binary(b, KERF_OP_ADD, attention(b, x, heads, values_first), x));
  kerf_value *inner = layer_dense(b, x, 2 * width_of(x));
  kerf_value *gate = kerf_build_with(b, KERF_OP_ADD, kerf_build_unary(b, KERF_OP_ERF, inner), 1);
  inner = layer_dense(b, kerf_build_binary(b, KERF_OP_MULTIPLY, inner, gate), width_of(x));
  return layer_norm(b, kerf_build_binary(b, KERF_OP_ADD, inner, x));
}

kerf_graph *finish_graph(kerf_builder *b, kerf_value *result) {
  kerf_block_add_result(b, b->graph->body, result);
  REQUIRE_OK(kerf_builder_take_status(b));
  kerf_graph *simplified = NULL;
  REQUIRE_OK(kerf_simplify(&test_arena, b->graph, &simplified));
  REQUIRE_OK(kerf_verify(simplified));
  return simplified;
}
