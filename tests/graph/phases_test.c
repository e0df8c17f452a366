#include "graph/nn/nn.h"
#include "graph/passes.h"
#include "graph/variable.h"
#include "tests/graph/literal.h"

static const kerf_type matrix = {KERF_F32, {2, {4, 4}}};

static kerf_value *state(kerf_builder *b) {
  kerf_variable *variable = KERF_NEW(&test_arena, kerf_variable, 1);
  *variable = (kerf_variable){.name = "state", .type = matrix, .is_mutable = true};
  return kerf_build_variable(b, variable);
}

static kerf_value *times(kerf_builder *b, kerf_value *x, int summed, kerf_value *y) {
  return kerf_build_dot(b, x, y, (kerf_list){0}, (kerf_list){0}, KERF_LIST(summed), KERF_LIST(0));
}

static bool trains(kerf_builder *b, kerf_value *result, kerf_value *old, kerf_value *next) {
  kerf_value *results[] = {result, old, next};
  for (int i = 0; i < 3; i++) kerf_block_add_result(b, b->block, results[i]);
  REQUIRE_OK(kerf_builder_take_status(b));
  b->graph->state_count = 1;
  kerf_guess_phases(&test_arena, b->graph);
  return kerf_trains(b->graph);
}

static void a_step_of_descent_has_three_phases(void) {
  kerf_builder *b = new_builder();
  kerf_value *x = kerf_block_add_arg(b, b->block, &matrix), *w = state(b), *y = times(b, x, 1, w);
  kerf_value *loss = kerf_build_combine(b, KERF_OP_ADD, y, KERF_LIST(0, 1));
  kerf_value *gradient = times(b, x, 0, kerf_nn_tanh(b, y));
  kerf_value *next = kerf_build_binary(b, KERF_OP_SUBTRACT, w, gradient);
  REQUIRE(trains(b, loss, w, next));
  CU_ASSERT(y->op->phase == KERF_FORWARD && loss->op->phase == KERF_FORWARD);
  CU_ASSERT(gradient->op->phase == KERF_BACKWARD && next->op->phase == KERF_UPDATE);

  kerf_graph *simple = NULL;
  REQUIRE_OK(kerf_simplify(&test_arena, b->graph, &simple));
  CU_ASSERT(kerf_trains(simple));
}

static void a_cache_does_not_train(void) {
  kerf_builder *b = new_builder();
  kerf_value *x = kerf_block_add_arg(b, b->block, &matrix), *cache = state(b);
  kerf_value *at = kerf_block_add_arg(b, b->block, &(kerf_type){KERF_I32});
  kerf_value *key = kerf_nn_slice(b, times(b, times(b, x, 1, cache), 1, x), 0, 0, 1);
  kerf_value *next =
      kerf_build(b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, (kerf_value *[]){cache, key, at, at}, 4);
  CU_ASSERT_FALSE(trains(b, times(b, x, 1, next), cache, next));
}

static void a_recurrent_state_does_not_train(void) {
  kerf_builder *b = new_builder();
  kerf_value *w = kerf_block_add_arg(b, b->block, &matrix), *hidden = state(b);
  kerf_value *next = kerf_build_binary(b, KERF_OP_ADD, hidden, times(b, hidden, 1, w));
  CU_ASSERT_FALSE(trains(b, next, hidden, next));
}

TEST_MAIN(TEST(a_step_of_descent_has_three_phases), TEST(a_cache_does_not_train),
          TEST(a_recurrent_state_does_not_train))
