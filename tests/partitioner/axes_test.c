// The meanings of the axes `data` and `model`.
#include <string.h>

#include "graph/passes/loops.h"
#include "tests/partitioner/sketch.h"

static const encoder_size usual = {
    .batch = 2, .length = 5, .heads = 4, .head_size = 6, .layers = 2};

static void a_layer_costs_two_all_reduces(void) {
  static const char *const meshes[] = {"model=2", "model=3", "model=5", "data=2,model=2",
                                       "model=3,data=2"};
  sketch *s = sketch_encoder(usual, false);
  for (size_t i = 0; i < KERF_COUNT(meshes); i++) {
    kerf_plan *plan = plan_for(s, meshes[i]);
    CU_ASSERT(costs(plan, "all_reduce=4"));
    CU_ASSERT(runs_right(s, plan));
  }
}

static void attention_is_cut_by_whole_heads(void) {
  encoder_size size = {.batch = 1, .length = 3, .heads = 12, .head_size = 4, .layers = 1};
  kerf_plan *plan = plan_for(sketch_encoder(size, false), "model=5");
  static const int64_t starts[] = {0, 12, 24, 32, 40, 48};
  for (int device = 0; device < 5; device++) {
    kerf_box key = variable_box(plan, "layer.0.key.weight", device);
    CU_ASSERT_EQUAL(key.start[0], starts[device]);
    CU_ASSERT_EQUAL(key.shape.dims[0], starts[device + 1] - starts[device]);
    CU_ASSERT_EQUAL(variable_box(plan, "layer.0.value.bias", device).start[0], starts[device]);
    CU_ASSERT_EQUAL(variable_box(plan, "layer.0.output.weight", device).start[1], starts[device]);
    CU_ASSERT_EQUAL(variable_box(plan, "layer.0.output.bias", device).shape.dims[0], 48);
    CU_ASSERT_EQUAL(variable_box(plan, "table", device).shape.dims[1], 48);
  }
}

static void an_all_reduce_follows_its_matmul_directly(void) {
  kerf_graph *local;
  REQUIRE_OK(kerf_lower(&test_arena, plan_for(sketch_encoder(usual, false), "model=2"), 1, &local));
  CU_ASSERT_EQUAL(count_ops(local->body, KERF_OP_ALL_REDUCE), 4);
  CU_ASSERT_EQUAL(count_ops(local->body, KERF_OP_SLICE), 0);
  for (int i = 0; i < local->body->ops.count; i++) {
    const kerf_op *op = local->body->ops.at[i];
    if (op->code == KERF_OP_ALL_REDUCE) CU_ASSERT_EQUAL(op->operands[0]->op->code, KERF_OP_DOT);
  }
}

static void a_pooler_and_class_head_stay_whole(void) {
  encoder_size size = usual;
  size.has_class_head = true;
  sketch *s = sketch_encoder(size, false);
  kerf_plan *plan = plan_for(s, "model=2");
  CU_ASSERT(costs(plan, "all_reduce=4"));
  CU_ASSERT_EQUAL(variable_box(plan, "pooler.weight", 1).shape.dims[0], 24);
  CU_ASSERT(runs_right(s, plan));
}

static void a_lone_layer_is_split_since_it_is_the_bulk(void) {
  sketch *s = sketch_new();
  sketch_return(s, sketch_dense(s, "only", sketch_input(s, "x", KERF_SHAPE(3, 8)), 7));
  kerf_plan *plan = plan_for(s, "model=2");
  CU_ASSERT_EQUAL(variable_box(plan, "only.weight", 1).shape.dims[0], 3);
  CU_ASSERT(costs(plan, ""));
  CU_ASSERT(runs_right(s, plan));
}

static void any_batch_splits_with_no_collective(void) {
  for (int batch = 1; batch <= 3; batch++) {
    encoder_size size = usual;
    size.batch = batch;
    sketch *s = sketch_encoder(size, false);
    kerf_plan *plan = plan_for(s, "data=2");
    CU_ASSERT(costs(plan, ""));
    CU_ASSERT(runs_right(s, plan));
    kerf_graph *second;
    REQUIRE_OK(kerf_lower(&test_arena, plan, 1, &second));
    int rows = batch / 2;
    CU_ASSERT_EQUAL(kerf_graph_flops(second) * batch, kerf_graph_flops(s->b.graph) * rows);

    plan = plan_for(s, "data=2,model=3");
    CU_ASSERT(costs(plan, "all_reduce=4"));
    CU_ASSERT(runs_right(s, plan));
  }
}

static void weights_may_be_arguments(void) {
  sketch *s = sketch_encoder(usual, true);
  CU_ASSERT(costs(plan_for(s, "data=2"), ""));
  kerf_plan *plan = plan_for(s, "data=2,model=2");
  CU_ASSERT(costs(plan, "all_reduce=4"));
  CU_ASSERT(runs_right(s, plan));
}

static void variables_are_split_alike_for_any_input_shape(void) {
  encoder_size size = usual;
  size.has_class_head = true;
  kerf_plan *first = plan_for(sketch_encoder(size, false), "data=2,model=3");
  size.batch = size.length = 1;
  kerf_plan *second = plan_for(sketch_encoder(size, false), "data=2,model=3");
  REQUIRE(first->variables.count == second->variables.count);
  for (int i = 0; i < first->variables.count; i++) {
    const char *name = first->variables.at[i].variable->name;
    kerf_box a = variable_box(first, name, 5);
    kerf_box b = variable_box(second, name, 5);
    CU_ASSERT(kerf_shape_equal(&a.shape, &b.shape) && !memcmp(a.start, b.start, sizeof a.start));
  }
}

static void pinned_variables_keep_their_sharding(void) {
  sketch *s = sketch_encoder(usual, false);
  kerf_plan *first = plan_for(s, "model=3");
  kerf_partition_options options = {first->mesh, .pinned = first->variables.at,
                                    .pinned_count = first->variables.count};
  options.only_to_run = true;
  CU_ASSERT_EQUAL(plan_with(s, &options)->hash, first->hash);

  // A pin that cuts through heads is kept too, at the price of a transfer.
  for (int i = 0; i < first->variables.count; i++)
    if (strcmp(first->variables.at[i].variable->name, "layer.0.key.weight") == 0)
      first->variables.at[i].sharding.dims[0].grain = 1;
  kerf_plan *second = plan_with(s, &options);
  CU_ASSERT_EQUAL(variable_box(second, "layer.0.key.weight", 1).start[0], 8);
  CU_ASSERT_NOT_EQUAL(second->hash, first->hash);
  CU_ASSERT(runs_right(s, second));
}

static void an_axis_with_no_meaning_replicates(void) {
  sketch *s = sketch_encoder(usual, false);
  static const char *const meshes[] = {"model=1", "other=2"};
  for (size_t i = 0; i < KERF_COUNT(meshes); i++) {
    kerf_plan *plan = plan_for(s, meshes[i]);
    CU_ASSERT(costs(plan, ""));
    CU_ASSERT_EQUAL(variable_box(plan, "layer.1.up.weight", 0).shape.dims[0], 96);
    CU_ASSERT(runs_right(s, plan));
  }
}

TEST_MAIN(TEST(a_layer_costs_two_all_reduces), TEST(attention_is_cut_by_whole_heads),
          TEST(an_all_reduce_follows_its_matmul_directly), TEST(a_pooler_and_class_head_stay_whole),
          TEST(a_lone_layer_is_split_since_it_is_the_bulk),
          TEST(any_batch_splits_with_no_collective), TEST(weights_may_be_arguments),
          TEST(variables_are_split_alike_for_any_input_shape),
          TEST(pinned_variables_keep_their_sharding), TEST(an_axis_with_no_meaning_replicates))
