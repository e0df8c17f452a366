// Devices, programs and variables, as the caller sees them.
#include <string.h>

#include "tests/formats/mlir/reading.h"
#include "tests/runtime/fixture.h"

#define TWO_CORES KERF_SOURCE_DIR "/examples/tensorflow/two_cores.mlir"

static void the_programs_hold_their_checks(void) {
  static const char *const names[] = {"devices", "programs", "variables"};
  for (size_t i = 0; i < KERF_COUNT(names); i++) {
    kerf_model *model;
    REQUIRE_OK(reading_of_file(
        kerf_arena_printf(&test_arena, KERF_SOURCE_DIR "/tests/formats/mlir/tf/programs/%s.mlir",
                          names[i]),
        &model));
    REQUIRE_OK(reading_check(model, 0));
  }
}

static kerf_status call_twice(fixture *f, int rank, void *context) {
  float *x = FLOATS(1, 2, 3, 4), *w1 = FLOATS(5, 6, 7, 8);
  const kerf_usage *const *usage;
  KERF_TRY(fixture_open(f, TWO_CORES, (kerf_runner_options){0}));
  KERF_TRY(kerf_runner_set_input(f->runner, "arg0", TENSOR(KERF_F32, x, 1, 4)));
  KERF_TRY(kerf_runner_set_input(f->runner, "arg1", TENSOR(KERF_F32, x, 2, 2)));
  KERF_TRY(kerf_runner_set_input(f->runner, "arg2", TENSOR(KERF_F32, w1, 2, 2)));
  KERF_TRY(kerf_runner_run(f->runner));
  bool first_is_right = rank || GIVES(f->runner, 50, 60);
  KERF_TRY(kerf_runner_run(f->runner));
  bool second_is_right = rank || GIVES(f->runner, 100, 120);
  KERF_TRY(kerf_runner_usage(f->runner, &usage));
  if (!rank) *(bool *)context = first_is_right && second_is_right && usage[0]->compiles == 1;
  return NULL;
}

static void a_second_call_compiles_nothing(void) {
  for (int ranks = 1; ranks <= 2; ranks++) {
    kerf_status statuses[MOST_RANKS];
    bool is_right = false;
    on_ranks(ranks, call_twice, &is_right, statuses);
    for (int rank = 0; rank < ranks; rank++) CU_ASSERT(test_is_ok(statuses[rank]));
    CU_ASSERT(is_right);
  }
}

static void the_cores_share_one_placed_program(void) {
  kerf_model *model;
  kerf_graph *graph;
  REQUIRE_OK(reading_of_file(TWO_CORES, &model));
  const kerf_function *function = &model->functions.at[0];
  REQUIRE(model->functions.count == 1 && function->args[2].resource == &model->variables.at[1]);
  const kerf_placement *core = function->args[2].placement;
  REQUIRE(core && core == model->variables.at[1].placement);
  CU_ASSERT_STRING_EQUAL(core->devices[0], "/device:TPU:1");
  REQUIRE_OK(reading_graph(model, function, NULL, &graph));
  int products = 0, on_core = 0;
  for (int i = 0; i < graph->body->ops.count; i++) {
    const kerf_op *op = graph->body->ops.at[i];
    on_core += op->code == KERF_OP_SLICE && op->placement == core;
    if (op->code != KERF_OP_DOT) continue;
    products++;
    REQUIRE(op->placement && op->placement->device_count == 2 && op->operands[1]->sharding);
    CU_ASSERT_EQUAL(op->placement->mesh.sizes[0], 2);
    CU_ASSERT_EQUAL(op->operands[1]->sharding->dims[0].axis_count, 1);
  }
  CU_ASSERT(products == 1 && on_core == 1);
}

static void an_iterators_results_are_inputs(void) {
  fixture f = {0};
  const char *path = scratch_file(
      "fed.mlir",
      "func.func @main(%it: tensor<*x!tf_type.resource>, %k: tensor<1xf32>) -> tensor<?xf32> {\n"
      "  %x = \"tf.IteratorGetNext\"(%it) : (tensor<*x!tf_type.resource>) -> tensor<?xf32>\n"
      "  %y = \"tf.Sub\"(%x, %k) : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>\n"
      "  return %y : tensor<?xf32>\n}");
  float k[] = {1}, next[] = {5, 7};
  REQUIRE_OK(fixture_open(&f, path, (kerf_runner_options){0}));
  REQUIRE_OK(kerf_runner_set_input(f.runner, NULL, TENSOR(KERF_F32, k, 1)));
  REQUIRE_OK(kerf_runner_set_input(f.runner, "next0", TENSOR(KERF_F32, next, 2)));
  REQUIRE_OK(kerf_runner_run(f.runner));
  CU_ASSERT(GIVES(f.runner, 4, 6));
  fixture_close(&f);
}

static void an_iterator_in_a_loop_is_refused(void) {
  fixture f = {0};
  const char *path = scratch_file(
      "loop.mlir",
      "func.func @main(%it: tensor<*x!tf_type.resource>, %k: tensor<i1>) -> tensor<i1> {\n"
      "  %y = \"tf.WhileRegion\"(%k) ({ ^bb0(%a: tensor<i1>): \"tf.Yield\"(%a) : (tensor<i1>) -> "
      "()\n"
      "  }, { ^bb0(%a: tensor<i1>):\n"
      "    %x = \"tf.IteratorGetNext\"(%it) : (tensor<*x!tf_type.resource>) -> tensor<i1>\n"
      "    \"tf.Yield\"(%x) : (tensor<i1>) -> () }) : (tensor<i1>) -> tensor<i1>\n"
      "  return %y : tensor<i1>\n}");
  REQUIRE_OK(fixture_open(&f, path, (kerf_runner_options){.flags = KERF_MAKE_UP_VALUES}));
  EXPECT_ERROR(kerf_runner_compile(f.runner), KERF_UNSUPPORTED, "each trip would get the same");
  fixture_close(&f);
}

static void a_saved_model_has_pythons_names(void) {
  kerf_model *model;
  REQUIRE_OK(reading_of(
      "!h = tensor<!tf_type.resource<tensor<f32>>>\n"
      "\"tf_saved_model.global_tensor\"() {sym_name = \"__sm_node1__count\", is_mutable,\n"
      "  type = tensor<*xf32>, value = dense<0.0> : tensor<f32>} : () -> ()\n"
      "\"tf_saved_model.global_tensor\"() {sym_name = \"g\", is_mutable, type = tensor<f32>,\n"
      "  value = dense<1.0> : tensor<f32>, tf_saved_model.exported_names = [\"rate\"]} : () -> ()\n"
      "func.func @f(%x: tensor<f32> {tf_saved_model.index_path = [0, \"ids\"]},\n"
      "    %count: !h {tf_saved_model.bound_input = @__sm_node1__count},\n"
      "    %rate: !h {tf_saved_model.bound_input = @g})\n"
      "    attributes {tf_saved_model.exported_names = [\"add\", \"bump\"]} {\n"
      "  \"tf.AssignAddVariableOp\"(%count, %x) : (!h, tensor<f32>) -> ()\n  return\n}",
      &model));
  REQUIRE(model->functions.count == 2 && model->functions.at[1].arg_count == 1);
  CU_ASSERT_STRING_EQUAL(model->functions.at[1].name, "bump");
  CU_ASSERT_STRING_EQUAL(model->functions.at[1].args[0].name, "0.ids");
  const kerf_variable *variables = model->variables.at;
  CU_ASSERT(!strcmp(variables[0].name, "count") && variables[0].is_mutable);
  CU_ASSERT(!strcmp(variables[1].name, "rate") && !variables[1].is_mutable);
}

TEST_MAIN(TEST(the_programs_hold_their_checks), TEST(a_second_call_compiles_nothing),
          TEST(the_cores_share_one_placed_program), TEST(an_iterators_results_are_inputs),
          TEST(an_iterator_in_a_loop_is_refused), TEST(a_saved_model_has_pythons_names))
