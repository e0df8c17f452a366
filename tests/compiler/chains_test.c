// The chains that are joined for a GPU. KERF_TEST_SEEDS sets how many random graphs.
#include "backends/gpu/chains.h"

#include <stdlib.h>

#include "graph/passes/analysis.h"
#include "tests/compiler/harness.h"
#include "tests/graph/random_graph.h"

static const kerf_graph *joined(const kerf_graph *graph) {
  kerf_graph *out = NULL;
  REQUIRE_OK(kerf_join_chains(&test_arena, &test_arena, graph, &out));
  REQUIRE_OK(kerf_verify(out));
  return out;
}

static void a_chain_ends_where_a_value_has_another_use(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  const kerf_type type = {KERF_F64, KERF_SHAPE(3, 5)};
  kerf_value *x = kerf_block_add_arg(&b, b.block, &type);
  kerf_value *kept = kerf_build_binary(&b, KERF_OP_ADD, x, kerf_build_splat(&b, &type, 2));
  kerf_value *twice = kerf_build_unary(&b, KERF_OP_SIN, kept);
  kerf_value *square = kerf_build_binary(&b, KERF_OP_MULTIPLY, twice, twice);
  kerf_block_add_result(&b, b.block, kept);
  kerf_block_add_result(&b, b.block, kerf_build_compare(&b, KERF_LT, square, x));
  REQUIRE_OK(kerf_builder_take_status(&b));
  const kerf_block *body = joined(b.graph)->body;
  REQUIRE(body->ops.count == 2);
  for (int i = 0; i < 2; i++) {
    const kerf_op *map = kerf_made_by(body->results.at[i], KERF_OP_MAP);
    CU_ASSERT(map && map->operand_count == 1 + i && map->regions[0]->ops.count == 2 + i);
  }
}

static void a_long_chain_is_cut_to_fit_a_kernel(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  const kerf_type type = {KERF_I64, KERF_SHAPE(2)}, condition = {KERF_BOOL, type.shape};
  kerf_value *x = kerf_block_add_arg(&b, b.block, &type);
  for (int i = 0; i < 100; i++) {
    kerf_value *other = kerf_block_add_arg(&b, b.block, &type);
    x = kerf_build_select(&b, kerf_block_add_arg(&b, b.block, &condition), x, other);
  }
  kerf_block_add_result(&b, b.block, x);
  const kerf_block *body = joined(b.graph)->body;
  CU_ASSERT_EQUAL(body->ops.count, 4);
  for (int i = 0; i < body->ops.count; i++) CU_ASSERT(body->ops.at[i]->operand_count < 63);
}

static void random_graphs_keep_their_answers(void) {
  const char *asked = getenv("KERF_TEST_SEEDS");
  for (uint64_t seed = 0; seed < (asked ? strtoull(asked, NULL, 10) : 300); seed++) {
    kerf_arena_mark mark = kerf_arena_here(&test_arena);
    random_graph random = random_graph_new(&test_arena, seed, 16);
    CU_ASSERT(random_graph_agrees(&random, reference_results(joined(random.graph), random.args)));
    kerf_arena_rewind(&test_arena, mark);
  }
}

TEST_MAIN(TEST(a_chain_ends_where_a_value_has_another_use),
          TEST(a_long_chain_is_cut_to_fit_a_kernel), TEST(random_graphs_keep_their_answers))
