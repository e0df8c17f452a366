// Device rules, the model's own placements, and the transfers between stages.
#include "graph/passes/loops.h"
#include "partitioner/lower/lower.h"
#include "tests/partitioner/sketch.h"

static sketch *encoder(void) {
  return sketch_encoder(
      (encoder_size){.batch = 2, .length = 3, .heads = 2, .head_size = 3, .layers = 3}, false);
}

static const kerf_placement *on(const char *mesh, const char *first, const char *second) {
  kerf_placement placement = {
      second ? 2 : 1,
      kerf_arena_copy(&test_arena, (const char *[]){first, second}, 2 * sizeof(char *))};
  if (mesh) placement.mesh = mesh_of(mesh);
  return kerf_arena_copy(&test_arena, &placement, sizeof placement);
}

static const char there_and_back[] =
    "devices: {front: /task:0/device:CPU:0, back: /job:worker/replica:0/task:1/device:CPU:0}\n"
    "place: [{match: 'layer.1.*', device: back}, {match: '*', device: front}]";

static void a_model_comes_back_to_a_device_that_it_has_left(void) {
  sketch *s = encoder();
  kerf_plan *plan = config_plan(s, there_and_back, 2);
  CU_ASSERT(lives_on(plan, "layer.1.up.weight", "1") && lives_on(plan, "layer.2.up.bias", "0"));
  CU_ASSERT(costs(plan, "transfer=2"));
  CU_ASSERT_EQUAL(count_ops(graph_of_device(plan, 1)->body, KERF_OP_VARIABLE), 14);
  CU_ASSERT_EQUAL(plan->decisions->whole.stages[s->b.graph->body->results.at[0]->id],
                  placed_variable(plan, "table")->stage);
  CU_ASSERT(runs_right(s, plan));
}

static void a_config_runs_on_fewer_ranks_and_on_more(void) {
  sketch *s = encoder();
  kerf_plan *plan = config_plan(s, there_and_back, 1);
  CU_ASSERT(plan->device_count == 2 && plan->notices.count == 1);
  CU_ASSERT(runs_right(s, plan));
  plan = config_plan(s, there_and_back, 3);
  CU_ASSERT(plan->device_count == 3 && plan->notices.count == 0);
  CU_ASSERT_EQUAL(graph_of_device(plan, 2)->body->ops.count, 0);
  CU_ASSERT(runs_right(s, plan));
}

static void a_variable_that_no_rule_places_lives_on_the_whole_mesh(void) {
  sketch *s = encoder();
  kerf_plan *plan = config_plan(s, "place: [{match: 'layer.0.*', device: 'cpu:1'}]", 2);
  CU_ASSERT(lives_on(plan, "layer.0.up.weight", "1") && lives_on(plan, "layer.1.up.weight", "0,1"));
  CU_ASSERT(costs(plan, "all_reduce=4 transfer=1"));
  CU_ASSERT(runs_right(s, plan));
}

static void a_list_is_a_stage_and_combines_with_shard(void) {
  sketch *s = encoder();
  kerf_plan *plan = config_plan(s,
                                "mesh: {data: 2, model: 2}\n"
                                "devices: {pair: ['cpu:3', 'cpu:2']}\n"
                                "place:\n"
                                "- {match: table, device: ['cpu:0', 'cpu:1'], shard: [data, ~]}\n"
                                "- {match: norm.scale, device: 'cpu:0', shard: [model]}\n"
                                "- {match: 'layer.*', device: pair}",
                                4);
  CU_ASSERT(lives_on(plan, "table", "0,1") && lives_on(plan, "layer.2.up.weight", "3,2"));
  CU_ASSERT_EQUAL(variable_box(plan, "table", 1).start[0], 6);
  CU_ASSERT_EQUAL(variable_box(plan, "layer.2.up.weight", 1).start[0], 12);
  CU_ASSERT(runs_right(s, plan));
}

static void weights_that_are_arguments_are_placed_too(void) {
  sketch *s = sketch_encoder((encoder_size){2, 3, .heads = 2, .head_size = 3, .layers = 3}, true);
  kerf_plan *plan = config_plan(s, there_and_back, 2);
  CU_ASSERT_EQUAL(kerf_graph_flops(graph_of_device(plan, 1)), kerf_graph_flops(s->b.graph) / 3);
  CU_ASSERT(runs_right(s, plan));
}

static sketch *two_towers(void) {
  sketch *s = sketch_new();
  kerf_value *x = kerf_build_unary(&s->b, KERF_OP_TANH, sketch_input(s, "x", KERF_SHAPE(2, 4)));
  s->b.scope = "left.inner";
  kerf_value *left = sketch_dense(s, "first", x, 4);
  s->b.scope = "right";
  kerf_value *right = sketch_dense(s, "second", x, 4);
  s->b.scope = "left";
  sketch_return(s, kerf_build_binary(&s->b, KERF_OP_ADD, left, right));
  return s;
}

static void a_scope_takes_its_variables_along_unless_an_earlier_rule_places_them(void) {
  sketch *s = two_towers();
  kerf_plan *plan = config_plan(
      s, "place: [{match: left, device: 'cpu:0'}, {match: 'right.*', device: 'cpu:1'}]", 2);
  CU_ASSERT(lives_on(plan, "first.weight", "0") && lives_on(plan, "second.weight", "1"));
  CU_ASSERT(runs_right(s, plan));
  plan = config_plan(
      s, "place: [{match: 'first.*', device: 'cpu:1'}, {match: '*', device: 'cpu:0'}]", 2);
  CU_ASSERT_EQUAL(count_ops(graph_of_device(plan, 1)->body, KERF_OP_DOT), 1);
  CU_ASSERT(runs_right(s, plan));
}

static void a_device_sends_before_it_starts_on_its_own_work(void) {
  kerf_plan *plan = config_plan(
      two_towers(), "place: [{match: left, device: 'cpu:0'}, {match: right, device: 'cpu:1'}]", 2);
  const kerf_block *body = graph_of_device(plan, 0)->body;
  int sends = 0;
  for (int i = 0; i < body->ops.count && body->ops.at[i]->code != KERF_OP_DOT; i++)
    sends += body->ops.at[i]->code == KERF_OP_ALL_TO_ALL;
  CU_ASSERT_EQUAL(sends, 1);
}

// As a program for several cores is fed: each core has its tile, and takes a tile of the result.
static void tiles_that_are_in_place_do_not_move(void) {
  sketch *s = sketch_on("a=2");
  kerf_builder *b = &s->b;
  const kerf_placement *cores[] = {on(NULL, "TPU:0", NULL), on(NULL, "TPU:1", NULL)};
  kerf_value *tiles[2];
  for (int i = 0; i < 2; i++) {
    b->placement = cores[i];
    tiles[i] = kerf_build_unary(b, KERF_OP_EXP, sketch_input(s, i ? "y" : "x", KERF_SHAPE(4, 3)));
  }
  b->placement = on("a=2", "TPU:0", "TPU:1");
  kerf_value *whole = sketch_shard(s, kerf_build_concatenate(b, tiles, 2, 1), ",a");
  whole = kerf_build_unary(b, KERF_OP_TANH, whole);
  for (int i = 0; i < 2; i++) {
    b->placement = cores[i];
    kerf_value *tile = kerf_build_slice(b, whole, &(kerf_box){{0, 3L * i}, KERF_SHAPE(4, 3)});
    sketch_return(s, kerf_build_unary(b, KERF_OP_NEGATE, tile));
  }
  b->graph->mesh = (kerf_mesh){0};
  for (int ranks = 1; ranks <= 3; ranks++) {
    kerf_plan *plan = config_plan(s, "strict: false", ranks);
    CU_ASSERT(costs(plan, ""));
    CU_ASSERT(runs_right(s, plan));
  }
  kerf_plan *plan = config_plan(s, "devices: {'/device:TPU:1': 'cpu:0'}", 2);
  CU_ASSERT_EQUAL(graph_of_device(plan, plan->device_count - 1)->body->ops.count, 0);
  CU_ASSERT(runs_right(s, plan));
  EXPECT_ERROR(try_config_plan(s, "strict: true", 2, &plan), KERF_INVALID, "no device 'TPU:0'");
}

static void only_the_slice_that_is_used_is_sent(void) {
  sketch *s = sketch_new();
  s->b.placement = on(NULL, "/task:0", NULL);
  kerf_value *x = kerf_build_unary(&s->b, KERF_OP_EXP, sketch_input(s, "x", KERF_SHAPE(8, 5)));
  s->b.placement = on(NULL, "spare", NULL);
  x = kerf_build_slice(&s->b, x, &(kerf_box){{2}, KERF_SHAPE(1, 5)});
  sketch_return(s, kerf_build_unary(&s->b, KERF_OP_TANH, x));
  kerf_plan *plan = config_plan(s, "devices: {spare: /task:1}", 2);
  CU_ASSERT_EQUAL(bytes_moved(plan), 5 * sizeof(float));
  CU_ASSERT(runs_right(s, plan));
  EXPECT_ERROR(try_config_plan(s, "strict: no", 2, &plan), KERF_INVALID, "'spare' is not a device");
}

static void bad_placements_are_refused_with_their_line(void) {
  static const char *const refusals[][2] = {
      {"devices: {front: 'cpu:0'}\nplace: [{match: ids, device: frnt}]",
       ":2:30: error: unknown device 'frnt'; the nearest names are 'front'"},
      {"\nplace: [{match: ids, device: '/task:7/device:CPU:0'}]",
       ":2:30: error: the job has no device '/task:7/device:CPU:0'; the nearest are '/task:"},
      {"place: [{match: ids, device: 'CUP:0'}]", "the nearest kinds are 'CPU'"},
      {"place: [{match: ids, devise: 'cpu:0'}]", "the nearest in a rule are 'device'"},
      {"place: [{match: 'layers.0.*', device: 'cpu:0'}]", "nearest names are 'layer.0.*'"},
      {"place: [{match: '*.dwon.bias', device: 'cpu:0'}]", "nearest names are '*.down.bias'"},
      {"place: [{match: ids, device: []}]", "or a list of devices"},
      {"place: [{match: ids, device: [['cpu:0']]}]", "or a list of devices"},
      {"place: [{match: ids, device: ['cpu:0', '/CPU:0']}]", "'/CPU:0' twice"},
      {"place: [{match: ids, device: 'cpu:1', shard: [modl, ~]}]", "nearest: 'model'"},
      {"place: [{match: table, device: 'cpu:1', shard: [model]}]", "'shard' has rank 1"},
      {"strict: true\nplace: [{match: ids, device: 'gpu:0'}]", "the config is strict"},
      {"strict: maybe", "true or false"},
      {"devices: [a]", "'devices' must be a map"},
      {"devices: {a: 'cpu:0', a: 'cpu:1'}", "'a' is given twice"},
      {"devices: {/tusk:0/x: 'cpu:0'}", "unknown device '/tusk:0/x'"},
      {"devices: {'TPU:0': ['cpu:0', 'cpu:1']}", "cannot stand for a list"},
      {"microbatches: 0", "from 1 to 65536, not '0'"},
      {"microbatches: 2.5", "not '2.5'"}};
  sketch *s = encoder();
  for (size_t i = 0; i < KERF_COUNT(refusals); i++) {
    kerf_plan *plan;
    EXPECT_ERROR(try_config_plan(s, refusals[i][0], 2, &plan), KERF_INVALID, refusals[i][1]);
  }
}

TEST_MAIN(TEST(weights_that_are_arguments_are_placed_too),
          TEST(a_model_comes_back_to_a_device_that_it_has_left),
          TEST(a_config_runs_on_fewer_ranks_and_on_more),
          TEST(a_variable_that_no_rule_places_lives_on_the_whole_mesh),
          TEST(a_list_is_a_stage_and_combines_with_shard),
          TEST(a_scope_takes_its_variables_along_unless_an_earlier_rule_places_them),
          TEST(a_device_sends_before_it_starts_on_its_own_work),
          TEST(tiles_that_are_in_place_do_not_move), TEST(only_the_slice_that_is_used_is_sent),
          TEST(bad_placements_are_refused_with_their_line))
