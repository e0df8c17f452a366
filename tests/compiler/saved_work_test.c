// Work that the compiler leaves out: copies of a table that a loop updates, the packing of stacked
// weights on each trip, and rows that nothing reads.
#include "backends/backends.h"
#include "graph/nn/nn.h"
#include "tests/compiler/harness.h"

typedef kerf_value *(*trip)(kerf_builder *b, kerf_value *state, kerf_value *index,
                            kerf_value *other);

static kerf_value *loop(kerf_builder *b, int trips, kerf_value *state, trip body,
                        kerf_value *other) {
  kerf_block *outer = b->block, *regions[2];
  kerf_value *initial[] = {kerf_build_splat(b, &(kerf_type){KERF_I32}, 0), state};
  for (int r = 0; r < 2; r++) {
    b->block = regions[r] = kerf_block_new(b);
    kerf_value *index = kerf_block_add_arg(b, b->block, &initial[0]->type);
    kerf_value *old = kerf_block_add_arg(b, b->block, &state->type);
    kerf_block_add_result(
        b, b->block,
        r ? kerf_build_with(b, KERF_OP_ADD, index, 1) : kerf_nn_compare(b, index, KERF_LT, trips));
    if (r) kerf_block_add_result(b, b->block, body(b, old, index, other));
  }
  b->block = outer;
  const kerf_op *op = kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, 2, 2, initial, regions});
  REQUIRE(op);
  return op->results[1];
}

static kerf_value *entry_at(kerf_builder *b, kerf_value *stack, kerf_value *index) {
  kerf_attrs attrs = {stack->type};
  attrs.type.shape.dims[0] = 1;
  kerf_value *zero = kerf_build_splat(b, &index->type, 0), *x[] = {stack, index, zero, zero};
  return kerf_build(b, KERF_OP_DYNAMIC_SLICE, &attrs, x, 1 + attrs.type.shape.rank);
}

// Each row comes from the one before.
static kerf_value *next_row(kerf_builder *b, kerf_value *table, kerf_value *index,
                            KERF_UNUSED kerf_value *other) {
  kerf_value *row =
      kerf_nn_tanh(b, entry_at(b, table, kerf_build_with(b, KERF_OP_SUBTRACT, index, 1)));
  kerf_value *x[] = {table, row, index, kerf_build_splat(b, &index->type, 0)};
  return kerf_build(b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, x, 4);
}

static kerf_value *odd_rows(kerf_builder *b, kerf_value *table, kerf_value *index,
                            kerf_value *other) {
  kerf_value *is_odd = kerf_build_with(b, KERF_OP_AND, index, 1);
  kerf_block *outer = b->block, *branches[2];
  for (int r = 0; r < 2; r++) {
    b->block = branches[r] = kerf_block_new(b);
    kerf_block_add_result(b, b->block, r ? next_row(b, table, index, other) : table);
  }
  b->block = outer;
  return kerf_build_op(b, &(kerf_op_spec){KERF_OP_CASE, 1, 2, &is_odd, branches})->results[0];
}

static kerf_value *inner_loop(kerf_builder *b, kerf_value *table, KERF_UNUSED kerf_value *index,
                              kerf_value *other) {
  return loop(b, 5, table, odd_rows, other);
}

// It reads the old table after the update, which so may not be in place.
static kerf_value *reads_both(kerf_builder *b, kerf_value *table, kerf_value *index,
                              kerf_value *other) {
  return kerf_build_binary(b, KERF_OP_SUBTRACT, odd_rows(b, table, index, other), table);
}

// What a run of the graph does in all, by the planner's figures.
static kerf_timed_task total_work(const kerf_graph *graph) {
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(1, NULL, &pool));
  kerf_workload workload = {0};
  kerf_target target = {&kerf_cpu_backend, cpu_with(pool),      .devices_per_rank = 1,
                        .rank_count = 1,   .hosts = (int[]){0}, .workload = &workload};
  kerf_device_program *program;
  kerf_status status = kerf_compile_graph(&target, &test_arena, graph, true, &program);
  kerf_pool_destroy(pool);
  REQUIRE_OK(status);
  kerf_timed_task total = {0};
  for (const kerf_timed_task *task = workload.tasks.at;
       task < workload.tasks.at + workload.tasks.count; task++) {
    total.flops += task->trips * task->flops;
    total.activation_bytes += task->trips * task->activation_bytes;
  }
  return total;
}

static void a_table_is_updated_in_place_in_loops_and_branches(void) {
  static const trip bodies[] = {next_row, odd_rows, inner_loop, reads_both};
  for (size_t i = 0; i < KERF_COUNT(bodies); i++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *table = layer_input(&b, KERF_SHAPE(400, 64));
    const kerf_graph *graph = finish_graph(&b, loop(&b, 20, table, bodies[i], NULL));
    expect_reference_answer(&b, graph);
    double passes = total_work(graph).activation_bytes / (double)kerf_type_bytes(&table->type);
    CU_ASSERT(bodies[i] == reads_both ? passes > 20 : passes < 5);
  }
}

static kerf_value *stacked_layer(kerf_builder *b, kerf_value *x, kerf_value *index,
                                 kerf_value *stack) {
  kerf_value *weights = kerf_build_reshape(b, entry_at(b, stack, index), KERF_SHAPE(90, 90));
  return kerf_nn_tanh(b, kerf_nn_dense(b, x, weights, NULL));
}

static void stacked_weights_are_packed_once(void) {
  for (int narrow = 0; narrow < 2; narrow++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *x = layer_input(&b, KERF_SHAPE(2, 90)),
               *stack = layer_weight(&b, KERF_SHAPE(4, 90, 90));
    if (narrow) stack = kerf_build_convert(&b, stack, KERF_BF16);
    const kerf_graph *graph =
        finish_graph(&b, loop(&b, 6, x, stacked_layer, stack));  // Two are clamped.
    expect_reference_answer(&b, graph);
    CU_ASSERT(total_work(graph).activation_bytes < sizeof(float[90][90]));
  }
}

static void a_head_on_the_first_token_saves_most_of_the_last_layer(void) {
  double flops[2];
  for (int picks = 0; picks < 2; picks++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *x = layer_encoder(&b, layer_input(&b, KERF_SHAPE(2, 50, 64)), 2, false);
    const kerf_graph *graph = finish_graph(&b, picks ? kerf_nn_pick(&b, x, 1, 0) : x);
    expect_reference_answer(&b, graph);
    flops[picks] = total_work(graph).flops;
  }
  CU_ASSERT(flops[1] < flops[0] / 3);
}

TEST_MAIN(TEST(a_table_is_updated_in_place_in_loops_and_branches),
          TEST(stacked_weights_are_packed_once),
          TEST(a_head_on_the_first_token_saves_most_of_the_last_layer))
