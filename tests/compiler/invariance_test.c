// A sequence's result has the same bits on any threads, in any batch, and with any masked padding.
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "tests/compiler/harness.h"

enum { HEADS = 2, WIDTH = 40, INNER = 72 };

static kerf_value *project(kerf_builder *b, kerf_value *x, kerf_value *weight) {
  kerf_list none = {0};
  return kerf_build_dot(b, x, weight, none, none, KERF_LIST(2), KERF_LIST(0));
}

static kerf_value *attend(kerf_builder *b, kerf_value *x, kerf_value *mask, kerf_value **weights) {
  const int64_t *dims = x->type.shape.dims;
  kerf_value *parts[3];
  for (int i = 0; i < 3; i++)
    parts[i] = kerf_build_reshape(b, project(b, x, weights[i]),
                                  KERF_SHAPE(dims[0], dims[1], HEADS, WIDTH / HEADS));
  kerf_list by_head = KERF_LIST(0, 2), last = KERF_LIST(3);
  kerf_value *scores = kerf_build_dot(b, parts[0], parts[1], by_head, by_head, last, last);
  kerf_value *bias =
      kerf_build_with(b, KERF_OP_MULTIPLY, kerf_build_with(b, KERF_OP_SUBTRACT, mask, 1), 1e9);
  scores = kerf_build_binary(b, KERF_OP_ADD, kerf_build_with(b, KERF_OP_MULTIPLY, scores, 1.7),
                             kerf_build_broadcast(b, bias, scores->type.shape, KERF_LIST(0, 3)));
  kerf_value *mixed = kerf_build_dot(b, layer_softmax(b, scores), parts[2], KERF_LIST(0, 1),
                                     by_head, last, KERF_LIST(1));
  return kerf_build_reshape(b, kerf_build_transpose(b, mixed, KERF_LIST(0, 2, 1, 3)),
                            x->type.shape);
}

static kerf_value *gelu(kerf_builder *b, kerf_value *x) {
  kerf_value *erf =
      kerf_build_unary(b, KERF_OP_ERF, kerf_build_with(b, KERF_OP_MULTIPLY, x, M_SQRT1_2));
  return kerf_build_binary(b, KERF_OP_MULTIPLY, kerf_build_with(b, KERF_OP_MULTIPLY, x, 0.5),
                           kerf_build_with(b, KERF_OP_ADD, erf, 1));
}

// A layer, and the sum over each sequence's tokens. The weights come first, so that they are the
// same for every shape.
static kerf_graph *pooled_layer(int64_t batch, int64_t length) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *weights[5];
  for (int i = 0; i < 5; i++)
    weights[i] = layer_weight(&b, KERF_SHAPE(i == 4 ? INNER : WIDTH, i == 3 ? INNER : WIDTH));
  kerf_value *x = layer_input(&b, KERF_SHAPE(batch, length, WIDTH));
  kerf_value *mask = layer_input(&b, KERF_SHAPE(batch, length));
  x = layer_softmax(&b, kerf_build_binary(&b, KERF_OP_ADD, attend(&b, x, mask, weights), x));
  x = project(&b, gelu(&b, project(&b, x, weights[3])), weights[4]);
  x = kerf_build_binary(&b, KERF_OP_MULTIPLY, x,
                        kerf_build_broadcast(&b, mask, x->type.shape, KERF_LIST(0, 1)));
  return finish_graph(&b, kerf_build_combine(&b, KERF_OP_ADD, x, KERF_LIST(1)));
}

typedef struct setting {
  int threads;
  int64_t batch, padding;
} setting;

// The sequence is the last of the batch.
static const float *result_for(const kerf_isa *isa, int64_t tokens, setting s) {
  int64_t length = tokens + s.padding, first = (s.batch - 1) * length;
  kerf_graph *graph = pooled_layer(s.batch, length);
  kerf_tensor *args = random_args(graph);
  float *x = args[0].data, *mask = args[1].data;
  kerf_random random = {7};
  for (int64_t i = 0; i < tokens * WIDTH; i++)
    x[first * WIDTH + i] = (float)(4 * kerf_random_unit(&random) - 2);
  for (int64_t i = 0; i < s.batch * length; i++) mask[i] = i < first + tokens ? 1 : 0;
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(s.threads, NULL, &pool));
  kerf_cpu cpu = cpu_with(pool);
  cpu.isa = isa;
  const float *result = engine_results(&cpu, graph, args)->data;
  kerf_pool_destroy(pool);
  return result + (s.batch - 1) * WIDTH;
}

static void expect_same_bits(const kerf_isa *isa, int64_t tokens, const setting *settings,
                             size_t count) {
  const float *alone = result_for(isa, tokens, (setting){1, 1, 0});
  for (int i = 0; i < WIDTH; i++) CU_ASSERT(isfinite(alone[i]) && alone[i] != 0);
  for (size_t i = 0; i < count; i++)
    CU_ASSERT(memcmp((const void *)alone, (const void *)result_for(isa, tokens, settings[i]),
                     WIDTH * sizeof(float)) == 0);
}

static void threads_batch_and_padding_change_no_bit(void) {
  static const setting settings[] = {{3, 1, 0}, {1, 5, 0}, {1, 1, 3}, {1, 1, 29}, {2, 3, 64}};
  static const int64_t lengths[] = {1, 2, 11, 45, 130};
  for (const kerf_isa *const *isa = kerf_supported_isas(); *isa; isa++)
    for (size_t i = 0; i < KERF_COUNT(lengths); i++)
      expect_same_bits(*isa, lengths[i], settings, KERF_COUNT(settings));
}

static void padding_past_a_slice_of_the_keys_changes_no_bit(void) {
  expect_same_bits(kerf_supported_isas()[0], 600, &(setting){2, 1, 440}, 1);
}

TEST_MAIN(TEST(threads_batch_and_padding_change_no_bit),
          TEST(padding_past_a_slice_of_the_keys_changes_no_bit))
