// Random graphs, simplified and run on every instruction set, against the reference.
// KERF_TEST_SEEDS sets how many.
#include <stdlib.h>

#include "graph/passes.h"
#include "tests/compiler/harness.h"
#include "tests/graph/random_graph.h"

static void random_graphs_match_the_reference(void) {
  const char *asked = getenv("KERF_TEST_SEEDS");
  uint64_t seeds = asked ? strtoull(asked, NULL, 10) : 400;
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(2, NULL, &pool));
  kerf_cpu cpu = cpu_with(pool);
  for (uint64_t seed = 0; seed < seeds; seed++) {
    kerf_arena_mark mark = kerf_arena_here(&test_arena);
    random_graph random = random_graph_new(&test_arena, seed, 4 + (int)(seed % 24));
    kerf_graph *simplified = NULL;
    REQUIRE_OK(kerf_simplify(&test_arena, random.graph, &simplified));
    REQUIRE_OK(kerf_verify(simplified));
    CU_ASSERT(random_graph_agrees(&random, reference_results(simplified, random.args)));
    for (const kerf_isa *const *isa = kerf_supported_isas(); *isa; isa++) {
      cpu.isa = *isa;
      CU_ASSERT(random_graph_agrees(&random, engine_results(&cpu, simplified, random.args)));
    }
    kerf_arena_rewind(&test_arena, mark);
  }
  kerf_pool_destroy(pool);
}

TEST_MAIN(TEST(random_graphs_match_the_reference))
