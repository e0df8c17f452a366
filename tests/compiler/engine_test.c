// What an engine's programs share, and what they cost.
#include "base/memory.h"
#include "graph/passes/analysis.h"
#include "graph/variable.h"
#include "tests/compiler/harness.h"

typedef struct fixture {
  kerf_engine_options options;
  kerf_engine *engine;
} fixture;

static fixture set_up(size_t memory_limit) {
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(1, NULL, &pool));
  fixture f = {{cpu_with(pool), .device_count = 1, .memory_limit = memory_limit}};
  REQUIRE_OK(kerf_world_create_alone(&(kerf_world_options){0}, &f.options.world));
  REQUIRE_OK(kerf_engine_create(&f.options, &f.engine));
  return f;
}

static void tear_down(const fixture *f) {
  kerf_engine_destroy(f->engine);
  kerf_world_destroy(f->options.world);
  kerf_pool_destroy(f->options.cpu.pool);
}

// The sine has no kernel, so it runs on the reference loop.
static const kerf_graph *encoder(int64_t length, int layers) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(1, length, 32));
  for (int layer = 0; layer < layers; layer++) x = layer_encoder(&b, x, 2, false);
  return finish_graph(&b, kerf_build_unary(&b, KERF_OP_SIN, x));
}

static kerf_rank_program *prepared(const fixture *f, const kerf_graph *graph) {
  kerf_rank_program *program = NULL;
  REQUIRE_OK(kerf_rank_program_compile(f->engine, &graph, NULL, &program));
  REQUIRE_OK(kerf_rank_program_prepare(program));
  return program;
}

static void programs_share_weights_until_the_last_one_goes(void) {
  fixture f = set_up(0);
  kerf_rank_program *first = prepared(&f, encoder(5, 1));
  kerf_engine_stats once = kerf_engine_stats_now(f.engine);
  const kerf_graph *longer = encoder(9, 1);
  kerf_rank_program *second = prepared(&f, longer);
  kerf_rank_program_destroy(first);
  CU_ASSERT(once.prepared_bytes > 0);
  CU_ASSERT_EQUAL(kerf_engine_stats_now(f.engine).prepared_bytes, once.prepared_bytes);
  CU_ASSERT_EQUAL(kerf_engine_stats_now(f.engine).weight_bytes, once.weight_bytes);

  const kerf_tensor *args = random_args(longer), *got = blank_results(longer);
  REQUIRE_OK(kerf_rank_program_run(second, (const void *[]){args->data}, &got->data, NULL));
  CU_ASSERT(is_close(got, reference_results(longer, args)));
  size_t allocations = kerf_memory_now().allocations;
  REQUIRE_OK(kerf_rank_program_run(second, (const void *[]){args->data}, &got->data, NULL));
  CU_ASSERT_EQUAL(kerf_memory_now().allocations, allocations);

  kerf_rank_program_destroy(second);
  CU_ASSERT_EQUAL(kerf_engine_stats_now(f.engine).weight_bytes, 0);
  tear_down(&f);
}

static void activations_do_not_grow_with_depth(void) {
  fixture f = set_up(0);
  kerf_workload shallow, deep;
  kerf_cluster one = kerf_cluster_of(&test_arena, 1, (kerf_rank_rates){0});
  REQUIRE_OK(kerf_survey_graph(kerf_target_for(&f.options.cpu, NULL, KERF_F32_BY_F32), &test_arena,
                               encoder(64, 3), &one, 1, &shallow));
  REQUIRE_OK(kerf_survey_graph(kerf_target_for(&f.options.cpu, NULL, KERF_F32_BY_F32), &test_arena,
                               encoder(64, 12), &one, 1, &deep));
  CU_ASSERT_EQUAL(deep.weight_bytes, 4 * shallow.weight_bytes);
  CU_ASSERT_EQUAL(deep.activation_bytes, shallow.activation_bytes);
  tear_down(&f);
}

static void expect_prepare_to_fail(const fixture *f, const kerf_graph *graph, kerf_code code,
                                   const char *message) {
  kerf_rank_program *program = NULL;
  REQUIRE_OK(kerf_rank_program_compile(f->engine, &graph, NULL, &program));
  EXPECT_ERROR(kerf_rank_program_prepare(program), code, message);
  CU_ASSERT_EQUAL(kerf_engine_stats_now(f->engine).weight_bytes, 0);
  kerf_rank_program_destroy(program);
  tear_down(f);
}

static void the_memory_limit_is_refused_before_anything_is_read(void) {
  fixture f = set_up(10000);
  expect_prepare_to_fail(&f, encoder(5, 1), KERF_NO_MEMORY, "memory limit is 10000");
}

static void find_last_variable(void *last, const kerf_op *op) {
  if (op->code == KERF_OP_VARIABLE) *(const kerf_variable **)last = op->attrs->variable.source;
}

static void a_weight_that_cannot_be_read_leaves_none_behind(void) {
  fixture f = set_up(0);
  const kerf_graph *graph = encoder(5, 1);
  kerf_variable *last = NULL;
  kerf_walk(graph->body, find_last_variable, &last);
  REQUIRE(last);
  last->read = NULL;
  expect_prepare_to_fail(&f, graph, KERF_INVALID, "has no value");
}

static kerf_status read_nothing(const kerf_variable *self, const kerf_box *box, void *out) {
  (void)box, (void)out;
  return KERF_ERROR(KERF_SYSTEM, "cannot read %s", self->name);
}

static void a_part_that_cannot_be_read_leaves_no_weight_behind(void) {
  fixture f = set_up(0);
  const kerf_graph *graph = encoder(5, 1);
  kerf_variable *last = NULL;
  kerf_walk(graph->body, find_last_variable, &last);
  REQUIRE(last && last->reads_in_parts);
  last->read = read_nothing;
  expect_prepare_to_fail(&f, graph, KERF_SYSTEM, "cannot read");
}

// Each weight is several parts, the last of them ragged: packed, packed transposed, and dense.
static void large_weights_load_in_parts(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_list none = {0};
  kerf_value *x = layer_dense(&b, layer_input(&b, KERF_SHAPE(150, 301)), 333);
  x = kerf_build_dot(&b, x, layer_weight(&b, KERF_SHAPE(275, 333)), none, none, KERF_LIST(1),
                     KERF_LIST(1));
  x = kerf_build_binary(&b, KERF_OP_ADD, x, layer_weight(&b, x->type.shape));
  expect_reference_answer(&b, finish_graph(&b, x));
}

// The run returns the old `a`, and swaps: a = transpose(b), b = a + 1.
static const kerf_graph *swapper(const kerf_variable *variables) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *first = kerf_build_variable(&b, &variables[0]);
  kerf_value *second = kerf_build_variable(&b, &variables[1]);
  kerf_value *results[] = {first, first, kerf_build_transpose(&b, second, KERF_LIST(1, 0)), second};
  for (size_t i = 0; i < KERF_COUNT(results); i++) kerf_block_add_result(&b, b.block, results[i]);
  b.graph->state_count = 2;
  return finish_graph(
      &b, kerf_build_binary(&b, KERF_OP_ADD, first, kerf_build_splat(&b, &first->type, 1)));
}

static void state_changes_after_each_run_and_outlives_its_program(void) {
  static const float initial[2][4] = {{1, 2, 3, 4}, {10, 20, 30, 40}};
  static const float wanted[3][4] = {{1, 2, 3, 4}, {10, 30, 20, 40}, {2, 4, 3, 5}};
  kerf_variable variables[2];
  for (int i = 0; i < 2; i++) {
    variables[i] = (kerf_variable){i ? "b" : "a", {KERF_F32, KERF_SHAPE(2, 2)}, true};
    kerf_variable_from_memory(&variables[i], initial[i], false);
  }
  fixture f = set_up(0);
  for (int run = 0; run < 3; run++) {
    float got[4] = {0};
    kerf_rank_program *program = prepared(&f, swapper(variables));
    REQUIRE_OK(kerf_rank_program_run(program, NULL, (void *[]){got}, NULL));
    for (int i = 0; i < 4; i++) CU_ASSERT_EQUAL(got[i], wanted[run][i]);
    kerf_rank_program_destroy(program);
  }
  tear_down(&f);
}

TEST_MAIN(TEST(state_changes_after_each_run_and_outlives_its_program),
          TEST(programs_share_weights_until_the_last_one_goes),
          TEST(activations_do_not_grow_with_depth),
          TEST(the_memory_limit_is_refused_before_anything_is_read),
          TEST(a_weight_that_cannot_be_read_leaves_none_behind),
          TEST(a_part_that_cannot_be_read_leaves_no_weight_behind),
          TEST(large_weights_load_in_parts))
