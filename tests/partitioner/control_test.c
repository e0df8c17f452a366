// Loops, branches and checks.
#include "graph/evaluate.h"
#include "graph/passes/loops.h"
#include "tests/partitioner/devices.h"
#include "tests/partitioner/sketch.h"

enum { TRIPS = 3 };

typedef kerf_value *(*loop_body)(sketch *s, kerf_value *counter, kerf_value *x,
                                 kerf_value *const *captured);

static kerf_value *index_of(sketch *s, int value) {
  return kerf_build_splat(&s->b, &(kerf_type){KERF_I32}, value);
}

static kerf_value *repeat(sketch *s, kerf_value *x, loop_body step, kerf_value *const *captured) {
  kerf_builder *b = &s->b;
  kerf_value *state[] = {index_of(s, 0), x};
  kerf_block *outer = b->block;
  kerf_block *regions[2];
  for (int r = 0; r < 2; r++) {
    b->block = regions[r] = kerf_block_new(b);
    kerf_value *counter = kerf_block_add_arg(b, b->block, &state[0]->type);
    kerf_value *carried = kerf_block_add_arg(b, b->block, &x->type);
    if (r == 0) {
      sketch_return(s, kerf_build_compare(b, KERF_LT, counter, index_of(s, TRIPS)));
    } else {
      sketch_return(s, kerf_build_binary(b, KERF_OP_ADD, counter, index_of(s, 1)));
      sketch_return(s, step(s, counter, carried, captured));
    }
  }
  b->block = outer;
  kerf_op *loop = kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, 2, 2, state, regions});
  REQUIRE(loop);
  return loop->results[1];
}

static kerf_value *stacked_mlp(sketch *s, kerf_value *counter, kerf_value *x,
                               kerf_value *const *stacks) {
  for (int i = 0; i < 2; i++) {
    const int64_t *dims = stacks[i]->type.shape.dims;
    kerf_value *operands[] = {stacks[i], counter, index_of(s, 0), index_of(s, 0)};
    kerf_attrs attrs = {.type = {KERF_F32, KERF_SHAPE(1, dims[1], dims[2])}};
    kerf_value *weight = kerf_build(&s->b, KERF_OP_DYNAMIC_SLICE, &attrs, operands, 4);
    weight = kerf_build_reshape(&s->b, weight, KERF_SHAPE(dims[1], dims[2]));
    x = kerf_build_unary(&s->b, KERF_OP_TANH, sketch_matmul(s, x, weight));
  }
  return x;
}

static sketch *loop_over_stacked_layers(void) {
  sketch *s = sketch_new();
  kerf_value *stacks[] = {sketch_weight(s, "up", KERF_SHAPE(TRIPS, 4, 10)),
                          sketch_weight(s, "down", KERF_SHAPE(TRIPS, 10, 4))};
  sketch_return(s, repeat(s, sketch_input(s, "x", KERF_SHAPE(5, 4)), stacked_mlp, stacks));
  return s;
}

static void stacked_layers_in_a_loop_are_split(void) {
  sketch *s = loop_over_stacked_layers();
  CU_ASSERT_EQUAL(kerf_graph_flops(s->b.graph), TRIPS * 2 * 2 * 5 * 4 * 10);
  kerf_plan *plan = plan_for(s, "data=2,model=3");
  CU_ASSERT(costs(plan, "all_reduce=3"));
  CU_ASSERT_EQUAL(variable_box(plan, "up", 0).shape.dims[2], 4);
  CU_ASSERT_EQUAL(variable_box(plan, "down", 2).shape.dims[1], 3);
  CU_ASSERT(runs_right(s, plan));
}

static kerf_value *times_captured(sketch *s, kerf_value *counter, kerf_value *x,
                                  kerf_value *const *captured) {
  (void)counter;
  return sketch_matmul(s, x, captured[0]);
}

static kerf_value *inner_loop(sketch *s, kerf_value *counter, kerf_value *x,
                              kerf_value *const *captured) {
  (void)counter;
  return repeat(s, x, times_captured, captured);
}

static void a_captured_value_is_gathered_outside_all_loops(void) {
  sketch *s = sketch_on("a=2");
  kerf_value *x = sketch_shard(s, sketch_input(s, "x", KERF_SHAPE(31, 3)), "a,");
  kerf_value *weight = sketch_shard(s, sketch_weight(s, "w", KERF_SHAPE(3, 3)), "a,");
  sketch_return(s, repeat(s, x, inner_loop, &weight));
  kerf_plan *plan = plan_for(s, NULL);
  CU_ASSERT(costs(plan, "all_gather=1"));
  CU_ASSERT(runs_right(s, plan));
}

static kerf_value *transposed(sketch *s, kerf_value *counter, kerf_value *x,
                              kerf_value *const *captured) {
  (void)counter;
  (void)captured;
  return kerf_build_transpose(&s->b, x, KERF_LIST(1, 0));
}

static void a_carried_value_keeps_one_sharding(void) {
  sketch *s = sketch_on("a=2");
  kerf_value *x = sketch_shard(s, sketch_input(s, "x", KERF_SHAPE(5, 5)), "a,");
  sketch_return(s, repeat(s, x, transposed, NULL));
  kerf_plan *plan = plan_for(s, NULL);
  CU_ASSERT(costs(plan, "all_to_all=3"));
  CU_ASSERT(runs_right(s, plan));
}

static void all_devices_take_the_branch_that_split_data_picks(void) {
  sketch *s = sketch_on("a=3");
  kerf_builder *b = &s->b;
  kerf_value *votes = sketch_shard(s, sketch_indices(s, "votes", KERF_SHAPE(3), 1), "a");
  kerf_value *x = sketch_shard(s, sketch_input(s, "x", KERF_SHAPE(4, 4)), "a,");
  kerf_value *index = kerf_build_combine(b, KERF_OP_ADD, votes, KERF_LIST(0));
  kerf_block *branches[2];
  for (int r = 0; r < 2; r++) {
    b->block = branches[r] = kerf_block_new(b);
    sketch_return(s, kerf_build_transpose(b, x, KERF_LIST(r, 1 - r)));
  }
  b->block = b->graph->body;
  kerf_op *choice = kerf_build_op(b, &(kerf_op_spec){KERF_OP_CASE, 1, 2, &index, branches});
  REQUIRE(choice);
  sketch_return(s, choice->results[0]);
  kerf_plan *plan = plan_for(s, NULL);
  for (int vote = 0; vote < 2; vote++) {
    kerf_store_double(KERF_I32, s->args.at[0].data, 2, vote);
    CU_ASSERT(runs_right(s, plan));
  }
}

static void a_check_sees_every_device_s_shard(void) {
  for (int last = 0; last < 2; last++) {
    sketch *s = sketch_new();
    float data[] = {0, 0, 0, (float)last};
    kerf_tensor tensor = {{KERF_F32, KERF_SHAPE(4)}, data};
    kerf_value *operands[] = {
        kerf_build_unary(&s->b, KERF_OP_BARRIER, kerf_build_constant(&s->b, &tensor)),
        kerf_build_splat(&s->b, &tensor.type, 0)};
    kerf_attrs exact = {.check.rule = KERF_CHECK_EXACT};
    REQUIRE(kerf_build_op(&s->b, &(kerf_op_spec){KERF_OP_CHECK, 2, 0, operands, NULL, &exact}));
    kerf_plan *plan = plan_for(s, "other=2,data=2");
    kerf_graph *local;
    REQUIRE_OK(kerf_lower(&test_arena, plan, 1, &local));
    CU_ASSERT_EQUAL(count_ops(local->body, KERF_OP_ALL_TO_ALL), 1);
    CU_ASSERT_EQUAL(count_ops(local->body, KERF_OP_CHECK), 0);
    kerf_status status = run_on_devices(&test_arena, plan, NULL, NULL);
    CU_ASSERT(last ? test_is_error(status, KERF_CHECK_FAILED, "") : test_is_ok(status));
  }
}

static void a_loop_spans_just_the_stages_that_it_uses(void) {
  sketch *s = loop_over_stacked_layers();
  kerf_plan *plan =
      config_plan(s, "place: [{match: up, device: /task:1}, {match: down, device: /task:2}]", 3);
  CU_ASSERT(runs_right(s, plan));
  for (int device = 0; device < 3; device++)
    CU_ASSERT_EQUAL(count_ops(graph_of_device(plan, device)->body, KERF_OP_WHILE), device > 0);

  plan = config_plan(s, "place: [{match: '{up,down}', device: /task:1}]\nmicrobatches: 2", 2);
  CU_ASSERT(costs(plan, ""));
  CU_ASSERT_EQUAL(count_ops(graph_of_device(plan, 1)->body, KERF_OP_WHILE), 2);
  CU_ASSERT(runs_right(s, plan));
}

TEST_MAIN(TEST(a_loop_spans_just_the_stages_that_it_uses), TEST(stacked_layers_in_a_loop_are_split),
          TEST(a_captured_value_is_gathered_outside_all_loops),
          TEST(a_carried_value_keeps_one_sharding),
          TEST(all_devices_take_the_branch_that_split_data_picks),
          TEST(a_check_sees_every_device_s_shard))
