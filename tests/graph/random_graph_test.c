#include "tests/graph/random_graph.h"

#include <math.h>
#include <string.h>

#include "graph/build.h"
#include "graph/ops.h"
#include "tests/support/test.h"

enum { SEEDS = 300, STEPS = 12 };

static kerf_graph *copy_of(const kerf_graph *graph) {
  kerf_graph *copy = kerf_graph_new(&test_arena);
  kerf_builder b = kerf_builder_for(copy);
  copy->body =
      kerf_copy_block(&b, graph->body, KERF_NEW(&test_arena, kerf_value *, graph->value_count));
  REQUIRE_OK(kerf_builder_take_status(&b));
  return copy;
}

// A copy numbers its values in another order, since the generator adds arguments as it goes.
static void a_copy_verifies_prints_hashes_and_runs_the_same(void) {
  uint64_t last_hash = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    random_graph random = random_graph_new(&test_arena, seed, STEPS);
    kerf_graph *copy = copy_of(random.graph);
    REQUIRE_OK(kerf_verify(random.graph));
    REQUIRE_OK(kerf_verify(copy));
    CU_ASSERT_STRING_EQUAL(kerf_print(&test_arena, copy), kerf_print(&test_arena, random.graph));
    CU_ASSERT_EQUAL(kerf_graph_hash(copy), kerf_graph_hash(random.graph));
    CU_ASSERT_NOT_EQUAL(kerf_graph_hash(copy), last_hash);
    last_hash = kerf_graph_hash(copy);
    kerf_tensor *results = random_graph_results(&test_arena, copy);
    REQUIRE_OK(kerf_evaluate(&(kerf_eval){.arena = &test_arena}, copy, random.args, results));
    CU_ASSERT(random_graph_agrees(&random, results));
    kerf_arena_release(&test_arena);
  }
}

static void the_graphs_reach_every_op_that_is_not_elementwise(void) {
  bool seen[KERF_OP_COUNT] = {0};
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    const kerf_block *body = random_graph_new(&test_arena, seed, STEPS).graph->body;
    for (int i = 0; i < body->ops.count; i++) seen[body->ops.at[i]->code] = true;
    kerf_arena_release(&test_arena);
  }
  for (int code = 0; code < KERF_OP_COUNT; code++)
    CU_ASSERT(seen[code] ||
              kerf_op_def_of((kerf_opcode)code)->traits &
                  (KERF_ELEMENTWISE | KERF_SIDE_EFFECT | KERF_PER_DEVICE | KERF_OF_BACK_END));
}

// Else a test that uses the graphs could pass with wrong answers.
static void tolerances_are_small_beside_the_values(void) {
  int results = 0, tight = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    random_graph random = random_graph_new(&test_arena, seed, STEPS);
    for (int r = 0; r < random.graph->body->results.count; r++) {
      const kerf_tensor *result = &random.expected[r];
      double largest = 0;
      for (int64_t i = 0; i < kerf_shape_count(&result->type.shape); i++)
        largest = fmax(largest, fabs(kerf_load_double(result->type.dtype, result->data, i)));
      if (result->type.dtype != KERF_F32 || largest == 0) continue;
      results++;
      tight += random.tolerances[r] < 1e-3 * largest;
    }
    kerf_arena_release(&test_arena);
  }
  CU_ASSERT(results > SEEDS && tight > 0.9 * results);
}

TEST_MAIN(TEST(a_copy_verifies_prints_hashes_and_runs_the_same),
          TEST(the_graphs_reach_every_op_that_is_not_elementwise),
          TEST(tolerances_are_small_beside_the_values))
