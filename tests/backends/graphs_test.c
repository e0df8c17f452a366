// Graphs on a GPU, against the reference. KERF_TEST_SEEDS sets how many random ones.
#include <stdlib.h>

#include "graph/passes.h"
#include "tests/backends/gpu.h"
#include "tests/graph/random_graph.h"

static kerf_engine_stats expect_answer(const kerf_builder *b, const kerf_graph *graph,
                                       kerf_device *const *gpus, int count) {
  const kerf_tensor *args = random_args(graph), *want = reference_results(b->graph, args);
  outcome got = run_split(graph, args, gpus, count, KERF_F32_BY_F32);
  for (int i = 0; i < graph->body->results.count; i++)
    CU_ASSERT(is_close(&got.results[i], &want[i]));
  return got.stats;
}

static void an_encoder_copies_only_its_input_and_its_result(void) {
  enum { LAYERS = 3, RUNS = RUNS_OF_A_SPLIT };
  kerf_device *gpu = test_gpu();
  if (!gpu) return;
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(2, 7, 24));
  for (int layer = 0; layer < LAYERS; layer++) x = layer_encoder(&b, x, 3, false);
  kerf_engine_stats stats = expect_answer(&b, finish_graph(&b, x), &gpu, 1);
  CU_ASSERT(stats.gpu_launches > 0 && stats.gpu_launches <= (uint64_t)RUNS * LAYERS * 10);
  CU_ASSERT_EQUAL(stats.uploaded_bytes, RUNS * kerf_type_bytes(&x->type));
  CU_ASSERT_EQUAL(stats.downloaded_bytes, RUNS * kerf_type_bytes(&x->type));
}

static void weights_may_be_larger_than_the_devices_largest_buffer(void) {
  enum { WIDTH = 64, LAYERS = 5, LAYER_BYTES = WIDTH * WIDTH * sizeof(float) };
  kerf_device *gpu = test_gpu();
  if (!gpu) return;
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(3, WIDTH));
  for (int layer = 0; layer < LAYERS; layer++)
    x = kerf_build_unary(&b, KERF_OP_TANH, layer_dense(&b, x, WIDTH));
  uint64_t largest = gpu->facts.largest_block;
  gpu->facts.largest_block = (uint64_t)2 * LAYER_BYTES;
  kerf_engine_stats stats = expect_answer(&b, finish_graph(&b, x), &gpu, 1);
  gpu->facts.largest_block = largest;
  CU_ASSERT(stats.weight_bytes >= (size_t)LAYERS * LAYER_BYTES);
}

// A window of a larger input, transposed or not, so that its rows are not dense.
static kerf_value *operand(kerf_builder *b, kerf_dtype dtype, int64_t batch, int64_t rows,
                           int64_t columns, bool flips) {
  kerf_shape shape = flips ? KERF_SHAPE(batch, columns, rows) : KERF_SHAPE(batch, rows, columns);
  kerf_type whole = {dtype, KERF_SHAPE(batch, shape.dims[1] + 1, shape.dims[2] + 3)};
  kerf_value *x = kerf_block_add_arg(b, b->graph->body, &whole);
  x = kerf_build_slice(b, x, &(kerf_box){.shape = shape, .start = {0, 1, 1}});
  if (flips) x = kerf_build_transpose(b, x, KERF_LIST(0, 2, 1));
  x = batch > 1 ? x : kerf_build_reshape(b, x, KERF_SHAPE(rows, columns));
  return kerf_build_convert(b, x, KERF_F32);
}

static void blas_takes_operands_in_every_layout_and_type(void) {
  static const struct {
    kerf_dtype dtype;
    int64_t batch, m, k, n;
  } cases[] = {{KERF_F32, 1, 5, 7, 3}, {KERF_F32, 3, 2, 300, 4}, {KERF_F32, 1, 1, 6, 1},
               {KERF_F32, 1, 4, 1, 5}, {KERF_BF16, 1, 9, 16, 8}, {KERF_F16, 1, 3, 5, 2}};
  kerf_device *gpu = test_gpu();
  if (!gpu) return;
  if (!gpu->facts.has_blas) {
    test_skip("the device has no BLAS");
    return;
  }
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *product = NULL;
  for (size_t i = 0; i < 4 * KERF_COUNT(cases); i++) {
    if (product) kerf_block_add_result(&b, b.graph->body, product);
    __typeof__(cases[0]) c = cases[i / 4];
    kerf_list batch = c.batch > 1 ? KERF_LIST(0) : (kerf_list){0};
    kerf_value *x = operand(&b, c.dtype, c.batch, c.m, c.k, i & 1),
               *y = operand(&b, c.dtype, c.batch, c.k, c.n, i & 2);
    product =
        kerf_build_dot(&b, x, y, batch, batch, KERF_LIST(batch.count + 1), KERF_LIST(batch.count));
  }
  kerf_engine_stats stats = expect_answer(&b, finish_graph(&b, product), &gpu, 1);
  CU_ASSERT_EQUAL(stats.gpu_launches, KERF_COUNT(cases) * 4 * 2);  // Nothing is copied or widened.
}

// The sums are 1.1 MB, so they are staged in five chunks.
static void collectives_join_gpus_and_a_cpu_in_one_rank(void) {
  kerf_device *gpu = test_gpu();
  if (!gpu) return;
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(8801, 32));
  for (int layer = 0; layer < 2; layer++) {
    kerf_value *inner = kerf_build_unary(&b, KERF_OP_TANH, layer_dense(&b, x, 12));
    x = kerf_build_binary(&b, KERF_OP_ADD, x, layer_dense(&b, inner, 32));
  }
  kerf_engine_stats stats =
      expect_answer(&b, finish_graph(&b, x), (kerf_device *[]){gpu, NULL, gpu}, MOST_DEVICES);
  CU_ASSERT(stats.downloaded_bytes >= kerf_type_bytes(&x->type) * 2 * 2 * 2);
}

static void random_graphs_match_the_reference(void) {
  kerf_device *gpu = test_gpu();
  const char *asked = getenv("KERF_TEST_SEEDS");
  for (uint64_t seed = 0; gpu && seed < (asked ? strtoull(asked, NULL, 10) : 1); seed++) {
    kerf_arena_mark mark = kerf_arena_here(&test_arena);
    random_graph random = random_graph_new(&test_arena, seed, 4 + (int)(seed % 12));
    kerf_graph *simplified = NULL;
    REQUIRE_OK(kerf_simplify(&test_arena, random.graph, &simplified));
    outcome got = run_split(simplified, random.args, (kerf_device *[]){gpu, gpu},
                            1 + (seed % 3 == 2), KERF_F32_BY_F32);
    CU_ASSERT(random_graph_agrees(&random, got.results));
    kerf_arena_rewind(&test_arena, mark);
  }
}

TEST_MAIN(TEST(an_encoder_copies_only_its_input_and_its_result),
          TEST(weights_may_be_larger_than_the_devices_largest_buffer),
          TEST(blas_takes_operands_in_every_layout_and_type),
          TEST(collectives_join_gpus_and_a_cpu_in_one_rank),
          TEST(random_graphs_match_the_reference))
