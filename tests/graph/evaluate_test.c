#include <math.h>

#include "base/memory.h"
#include "graph/model.h"
#include "tests/graph/literal.h"

static kerf_status run(const kerf_graph *graph, kerf_checks *checks, const kerf_tensor *args,
                       const kerf_tensor *results) {
  return kerf_evaluate(&(kerf_eval){&test_arena, checks}, graph, args, results);
}

static kerf_tensor i32_at(int32_t *number) { return (kerf_tensor){{KERF_I32}, number}; }

// (x, y) becomes (y, x + y) until y reaches the graph's argument, which the condition captures.
static void while_swaps_its_state_and_sees_outer_values(void) {
  kerf_builder *b = new_builder();
  kerf_value *limit = kerf_block_add_arg(b, b->block, &(kerf_type){KERF_I32});
  kerf_value *start[] = {TENSOR(b, KERF_I32, SCALAR, 0), TENSOR(b, KERF_I32, SCALAR, 1)};
  kerf_block *regions[] = {kerf_block_new(b), kerf_block_new(b)};
  for (int i = 0; i < 4; i++) kerf_block_add_arg(b, regions[i / 2], &limit->type);
  b->block = regions[0];
  kerf_block_add_result(b, b->block, kerf_build_compare(b, KERF_LT, b->block->args.at[1], limit));
  b->block = regions[1];
  kerf_value **state = b->block->args.at;
  kerf_block_add_result(b, b->block, state[1]);
  kerf_block_add_result(b, b->block, kerf_build_binary(b, KERF_OP_ADD, state[0], state[1]));
  b->block = b->graph->body;
  kerf_op *loop = kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, 2, 2, start, regions});
  REQUIRE(loop);
  kerf_block_add_result(b, b->block, loop->results[0]);
  static const int32_t cases[][2] = {{0, 0}, {50, 34}, {60, 55}};
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    int32_t given = cases[i][0], got = -1;
    REQUIRE_OK(run(b->graph, NULL, (kerf_tensor[]){i32_at(&given)}, (kerf_tensor[]){i32_at(&got)}));
    CU_ASSERT_EQUAL(got, cases[i][1]);
  }
  EXPECT_ERROR(run(b->graph, NULL, &(kerf_tensor){{KERF_F32}}, NULL), KERF_INVALID,
               "argument 0 is f32");
  EXPECT_REFUSED(b, kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, 1, 2, start, regions}),
                 "the condition's arguments: there are 2 instead of 1");
}

static void an_index_out_of_range_takes_the_last_branch(void) {
  kerf_builder *b = new_builder();
  kerf_value *index = kerf_block_add_arg(b, b->block, &(kerf_type){KERF_I32});
  kerf_block *branches[3];
  for (int i = 0; i < 3; i++) {
    branches[i] = kerf_block_new(b);
    kerf_block_add_result(b, branches[i], TENSOR(b, KERF_I32, SCALAR, 10 + i));
  }
  kerf_op *op = kerf_build_op(b, &(kerf_op_spec){KERF_OP_CASE, 1, 3, &index, branches});
  REQUIRE(op);
  kerf_block_add_result(b, b->block, op->results[0]);
  for (int32_t given = -1; given < 5; given++) {
    int32_t got = 0;
    REQUIRE_OK(run(b->graph, NULL, (kerf_tensor[]){i32_at(&given)}, (kerf_tensor[]){i32_at(&got)}));
    CU_ASSERT_EQUAL(got, given == 0 || given == 1 ? 10 + given : 12);
  }
}

static void memory_follows_what_is_live(void) {
  enum { ELEMENTS = 1 << 16, LINKS = 100 };
  kerf_builder *b = new_builder();
  kerf_value *x = kerf_build_splat(b, &(kerf_type){KERF_I32, KERF_SHAPE(ELEMENTS)}, 1);
  for (int i = 0; i < LINKS; i++) x = kerf_build_unary(b, KERF_OP_BARRIER, x);
  kerf_block_add_result(b, b->block, kerf_build_combine(b, KERF_OP_ADD, x, KERF_LIST(0)));
  size_t before = kerf_memory_now().live_bytes;
  int32_t sum = 0;
  REQUIRE_OK(run(b->graph, NULL, NULL, (kerf_tensor[]){i32_at(&sum)}));
  CU_ASSERT_EQUAL(sum, ELEMENTS);
  CU_ASSERT(kerf_memory_now().live_bytes - before < kerf_type_bytes(&x->type) * LINKS / 5);
}

static kerf_status check(kerf_check_rule rule, double bound, double tolerance, double got,
                         double want) {
  kerf_builder *b = new_builder();
  kerf_value *operands[] = {VECTOR(b, KERF_F32, 100, NAN, INFINITY, got),
                            VECTOR(b, KERF_F32, 100, NAN, INFINITY, want)};
  kerf_build_op(b, &(kerf_op_spec){KERF_OP_CHECK, 2, 0, operands, NULL,
                                   &(kerf_attrs){.check = {rule, bound}}});
  KERF_TRY(kerf_builder_take_status(b));
  kerf_checks checks = {.tolerance = tolerance};
  KERF_TRY(run(b->graph, &checks, NULL, NULL));
  CU_ASSERT(checks.run == 1 && checks.failed == (checks.first_failure != NULL));
  return checks.first_failure;
}

static void checks_follow_their_rule_and_the_tolerance(void) {
  REQUIRE_OK(check(KERF_CHECK_EXACT, 0, 0, 1, 1));
  EXPECT_ERROR(check(KERF_CHECK_EXACT, 0, 1, 1, 1.5), KERF_CHECK_FAILED,
               "1 of 4 elements: at [3] got 1, expected 1.5");
  REQUIRE_OK(check(KERF_CHECK_ABSOLUTE, 0.5, 0, 1, 1.5));
  EXPECT_ERROR(check(KERF_CHECK_ABSOLUTE, 0.4, 0.004, 1, 1.5), KERF_CHECK_FAILED, "got 1,");
  REQUIRE_OK(check(KERF_CHECK_ABSOLUTE, 0, 0.006, 1, 1.5));
  EXPECT_ERROR(check(KERF_CHECK_ABSOLUTE, 1e30, 1e30, NAN, 1), KERF_CHECK_FAILED, "got nan");
  REQUIRE_OK(check(KERF_CHECK_ULP, 2, 0, -0x1p-149, 0x1p-149));
  EXPECT_ERROR(check(KERF_CHECK_ULP, 2, 0, 1, 1 + 0x3p-23), KERF_CHECK_FAILED, "at [3]");
  EXPECT_ERROR(check(KERF_CHECK_ULP, NAN, 0, 1, 1), KERF_INVALID, "must be 0 or more");
}

static bool folds(const kerf_value *value, int64_t max_elements, bool through_barriers) {
  kerf_tensor tensor;
  REQUIRE_OK(kerf_fold(&test_arena, value, max_elements,
                       through_barriers ? KERF_FOLD_BARRIERS : KERF_FOLD_CONSTANTS, &tensor));
  return tensor.data != NULL;
}

static void folding_stops_at_inputs_barriers_and_large_tensors(void) {
  kerf_builder *b = new_builder();
  kerf_value *x = counting(b, KERF_I32, KERF_SHAPE(4));
  kerf_value *sum =
      kerf_build_combine(b, KERF_OP_ADD, kerf_build_unary(b, KERF_OP_BARRIER, x), KERF_LIST(0));
  CU_ASSERT(folds(sum, 4, true) && !folds(sum, 3, true) && !folds(sum, 4, false));
  CU_ASSERT(!folds(kerf_build_binary(b, KERF_OP_ADD, x, kerf_block_add_arg(b, b->block, &x->type)),
                   4, true));
  // Too deep for recursion, and with too many paths to follow each.
  for (int i = 0; i < 50000; i++) sum = kerf_build_binary(b, KERF_OP_MAXIMUM, sum, sum);
  EXPECT_VALUES(b, sum, 10);
}

static kerf_status build_sum(const kerf_model *model, kerf_builder *b, const kerf_call *call) {
  (void)model;
  call->results[0] = kerf_build_binary(b, KERF_OP_ADD, call->args[0], call->variables[1]);
  return kerf_builder_take_status(b);
}

static void a_model_builds_a_graph_over_its_variables(void) {
  kerf_model *model = kerf_model_new();
  REQUIRE(model);
  model->build = build_sum;
  const kerf_type type = {KERF_I32, KERF_SHAPE(2)}, wrong = {KERF_I32, KERF_SHAPE(2, 2)};
  KERF_PUSH(&model->arena, model->variables, (kerf_variable){"unused", type});
  KERF_PUSH(&model->arena, model->variables, (kerf_variable){"bias", type});
  const kerf_port port = {"x", {KERF_I32, KERF_SHAPE(KERF_DYNAMIC)}};
  const kerf_function function = {"main", .arg_count = 1, .result_count = 1, &port, &port};
  kerf_graph *graph;
  EXPECT_ERROR(kerf_model_graph(model, &function, &wrong, &test_arena, &graph), KERF_INVALID,
               "argument 0 of @main is ?xi32, but was given 2x2xi32");
  REQUIRE_OK(kerf_model_graph(model, &function, &type, &test_arena, &graph));
  int32_t given[] = {1, 2}, got[2] = {0}, bias = 10;
  EXPECT_ERROR(run(graph, NULL, &(kerf_tensor){type, given}, &(kerf_tensor){type, got}),
               KERF_INVALID, "variable 'bias' has no value");
  kerf_variable_from_memory(&model->variables.at[1], &bias, true);
  REQUIRE_OK(run(graph, NULL, &(kerf_tensor){type, given}, &(kerf_tensor){type, got}));
  CU_ASSERT(got[0] == 11 && got[1] == 12);
  kerf_model_free(model);
}

static void a_variable_is_identified_by_its_bytes(void) {
  static const int32_t data[][2] = {{1, 2}, {1, 2}, {1, 3}};
  uint64_t prints[3];
  for (int i = 0; i < 3; i++) {
    kerf_variable variable = {"w", {KERF_I32, KERF_SHAPE(2)}};
    kerf_variable_from_memory(&variable, data[i], false);
    REQUIRE_OK(variable.identify(&variable, &prints[i]));
  }
  CU_ASSERT(prints[0] == prints[1] && prints[0] != prints[2]);
}

TEST_MAIN(TEST(while_swaps_its_state_and_sees_outer_values),
          TEST(an_index_out_of_range_takes_the_last_branch), TEST(memory_follows_what_is_live),
          TEST(checks_follow_their_rule_and_the_tolerance),
          TEST(folding_stops_at_inputs_barriers_and_large_tensors),
          TEST(a_model_builds_a_graph_over_its_variables),
          TEST(a_variable_is_identified_by_its_bytes))
