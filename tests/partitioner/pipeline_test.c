// The axis `stage`, and micro-batches.
#include <string.h>

#include "base/text.h"
#include "graph/passes/loops.h"
#include "partitioner/lower/lower.h"
#include "tests/partitioner/sketch.h"

static sketch *encoder(int batch, int length) {
  return sketch_encoder((encoder_size){batch, length, .heads = 2, .head_size = 3, .layers = 4},
                        false);
}

static sketch *chain(int rows, int layers) {
  sketch *s = sketch_new();
  kerf_value *x = sketch_input(s, "x", KERF_SHAPE(rows, 8));
  for (int i = 0; i < layers; i++) {
    kerf_value *weight =
        sketch_weight(s, kerf_arena_printf(&test_arena, "w%d", i), KERF_SHAPE(8, 8));
    x = kerf_build_unary(&s->b, KERF_OP_TANH, sketch_matmul(s, x, weight));
  }
  sketch_return(s, x);
  return s;
}

static void stages_are_balanced_and_cut_where_little_crosses(void) {
  sketch *s = encoder(2, 3);
  kerf_plan *plan = plan_for(s, "stage=2");
  CU_ASSERT(lives_on(plan, "layer.1.down.weight", "0") &&
            lives_on(plan, "layer.2.key.weight", "1"));
  CU_ASSERT(costs(plan, "transfer=1"));
  CU_ASSERT_EQUAL(bytes_moved(plan), sizeof(float[2][3][6]));
  CU_ASSERT(runs_right(s, plan));
}

static void a_faster_stage_gets_more(void) {
  kerf_partition_options options = {mesh_of("stage=2"), .stage_speeds = (double[]){1, 3}};
  kerf_plan *plan = plan_with(chain(2, 8), &options);
  CU_ASSERT(lives_on(plan, "w1", "0") && lives_on(plan, "w2", "1"));
}

static void there_may_be_more_stages_than_layers(void) {
  sketch *s = chain(2, 1);
  CU_ASSERT(runs_right(s, plan_for(s, "stage=5")));
}

static void stages_combine_with_data_and_model(void) {
  sketch *s = encoder(4, 3);
  kerf_plan *plan = config_plan(s, "mesh: {stage: 2, model: 2}\nmicrobatches: 2", 4);
  CU_ASSERT(lives_on(plan, "layer.3.up.weight", "2,3"));
  CU_ASSERT(costs(plan, "all_reduce=16 transfer=2"));
  CU_ASSERT(runs_right(s, plan));
  plan = config_plan(s, "mesh: {data: 2, stage: 2}\nmicrobatches: 3", 2);
  CU_ASSERT(lives_on(plan, "layer.3.up.weight", "1,3"));
  CU_ASSERT(costs(plan, "transfer=3"));
  CU_ASSERT(runs_right(s, plan));
}

static void variables_keep_their_stage_for_other_shapes(void) {
  sketch *s = chain(2, 8);
  kerf_plan *first =
      plan_with(s, &(kerf_partition_options){mesh_of("stage=2"), .stage_speeds = (double[]){1, 3}});
  kerf_partition_options options = {first->mesh, .pinned = first->variables.at,
                                    .pinned_count = first->variables.count};
  kerf_plan *second = plan_with(s, &options);
  CU_ASSERT(lives_on(second, "w1", "0") && lives_on(second, "w2", "1"));
  CU_ASSERT(costs(second, "transfer=1"));
}

static void a_tied_weight_draws_its_op_back(void) {
  sketch *s = chain(2, 6);
  kerf_block *body = s->b.graph->body;
  body->results.at[0] = sketch_matmul(s, body->results.at[0], body->ops.at[0]->results[0]);
  kerf_plan *plan = plan_for(s, "stage=2");
  CU_ASSERT_EQUAL(plan->decisions->whole.stages[body->results.at[0]->id], 0);
  CU_ASSERT(costs(plan, "transfer=2"));
  CU_ASSERT(runs_right(s, plan));
}

static void the_count_follows_the_batch_and_the_stages(void) {
  CU_ASSERT_EQUAL(plan_for(chain(8, 4), "stage=2")->microbatches, 1);
  CU_ASSERT_EQUAL(plan_for(chain(256, 4), "stage=2")->microbatches, 4);
  CU_ASSERT_EQUAL(plan_for(chain(256, 4), "data=2,stage=2")->microbatches, 2);
  CU_ASSERT_EQUAL(plan_for(chain(4096, 4), "stage=2")->microbatches, 16);
  CU_ASSERT_EQUAL(plan_for(chain(4096, 4), "stage=4")->microbatches, 48);
  CU_ASSERT_EQUAL(plan_for(chain(4096, 4), "data=2")->microbatches, 1);
}

static void an_uneven_batch_is_split_exactly_and_shares_its_weights(void) {
  sketch *s = chain(7, 4);
  kerf_plan *plan = config_plan(s, "mesh: {stage: 2}\nmicrobatches: 3", 2);
  const kerf_graph *second = graph_of_device(plan, 1);
  CU_ASSERT_EQUAL(kerf_graph_flops(second), kerf_graph_flops(s->b.graph) / 2);
  CU_ASSERT_EQUAL(count_ops(second->body, KERF_OP_VARIABLE), 2);
  CU_ASSERT(runs_right(s, plan));
  plan = config_plan(s, "microbatches: 9", 1);
  CU_ASSERT(plan->microbatches == 7 && plan->notices.count == 1);
  CU_ASSERT(runs_right(s, plan));
}

static void a_row_keeps_its_number(void) {
  sketch *s = chain(6, 2);
  kerf_value **result = &s->b.graph->body->results.at[0];
  *result =
      kerf_build_binary(&s->b, KERF_OP_ADD, *result, kerf_build_iota(&s->b, &(*result)->type, 0));
  kerf_plan *plan = config_plan(s, "mesh: {stage: 2}\nmicrobatches: 3", 2);
  CU_ASSERT_EQUAL(plan->microbatches, 3);
  CU_ASSERT(runs_right(s, plan));
}

static void rows_that_mix_are_not_split(void) {
  sketch *s = chain(256, 4);
  sketch_return(
      s, kerf_build_combine(&s->b, KERF_OP_ADD, s->b.graph->body->results.at[0], KERF_LIST(0)));
  kerf_plan *plan = config_plan(s, "mesh: {stage: 2}", 2);
  CU_ASSERT(plan->microbatches == 1 && plan->notices.count == 0);
  plan = config_plan(s, "mesh: {stage: 2}\nmicrobatches: 4", 2);
  REQUIRE(plan->microbatches == 1 && plan->notices.count == 1);
  CU_ASSERT(strstr(plan->notices.at[0], "rows are not independent") != NULL);
  CU_ASSERT(runs_right(s, plan));
}

// A letter for each send, receive and matmul of a device, and for each use of what it received.
static const char *schedule_of(const kerf_plan *plan, int device) {
  const kerf_block *body = graph_of_device(plan, device)->body;
  kerf_text text = {.arena = &test_arena};
  for (int i = 0; i < body->ops.count; i++) {
    const kerf_op *op = body->ops.at[i];
    const kerf_op *source = op->operand_count > 0 ? op->operands[0]->op : NULL;
    if (source && source->code == KERF_OP_ALL_TO_ALL) kerf_text_append(&text, "w", 1);
    if (op->code == KERF_OP_DOT) kerf_text_append(&text, "M", 1);
    if (op->code == KERF_OP_ALL_TO_ALL)
      kerf_text_append(&text, op->attrs->collective.self == 0 ? "s" : "r", 1);
  }
  return text.data;
}

static void transfers_start_a_microbatch_ahead_of_their_use(void) {
  kerf_plan *plan = config_plan(chain(6, 2), "mesh: {stage: 2}\nmicrobatches: 3", 2);
  CU_ASSERT_STRING_EQUAL(schedule_of(plan, 0), "MsMsrMsrrw");
  CU_ASSERT_STRING_EQUAL(schedule_of(plan, 1), "rrwMsrwMswMs");
}

TEST_MAIN(TEST(stages_are_balanced_and_cut_where_little_crosses), TEST(a_faster_stage_gets_more),
          TEST(there_may_be_more_stages_than_layers), TEST(stages_combine_with_data_and_model),
          TEST(variables_keep_their_stage_for_other_shapes), TEST(a_tied_weight_draws_its_op_back),
          TEST(the_count_follows_the_batch_and_the_stages),
          TEST(an_uneven_batch_is_split_exactly_and_shares_its_weights),
          TEST(a_row_keeps_its_number), TEST(rows_that_mix_are_not_split),
          TEST(transfers_start_a_microbatch_ahead_of_their_use))
