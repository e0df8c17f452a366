// What the compiler makes of the usual layers: the launches, and the answer.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/compiler/harness.h"

static kerf_builder new_builder(void) { return kerf_builder_for(kerf_graph_new(&test_arena)); }

static void expect_launches(kerf_builder *b, kerf_value *result, const char *wanted) {
  const kerf_graph *graph = finish_graph(b, result);
  const char *got = launch_names(graph);
  if (strcmp(got, wanted) != 0) printf("\nlaunches: %s\n", got);
  CU_ASSERT_STRING_EQUAL(got, wanted);
  expect_reference_answer(b, graph);
}

static void an_encoder_layer_is_nine_launches_in_either_spelling(void) {
  for (int values_first = 0; values_first < 2; values_first++) {
    kerf_builder b = new_builder();
    kerf_value *x = layer_input(&b, KERF_SHAPE(2, 13, 24));
    expect_launches(&b, layer_encoder(&b, x, 3, values_first),
                    "matmul matmul matmul attention matmul vector matmul matmul vector");
  }
}

// PyTorch's attention: batch and heads are merged for each product, and a row whose scores are all
// minus infinity gets zeros.
static void merged_heads_and_a_guarded_softmax_are_one_launch(void) {
  kerf_builder b = new_builder();
  kerf_value *parts[3];
  for (int i = 0; i < 3; i++) {
    kerf_value *by_position = layer_input(&b, KERF_SHAPE(2, 5, 3, 4));
    parts[i] = kerf_build_reshape(&b, kerf_build_transpose(&b, by_position, KERF_LIST(0, 2, 1, 3)),
                                  KERF_SHAPE(6, 5, 4));
  }
  kerf_list batch = KERF_LIST(0), last = KERF_LIST(2);
  kerf_value *scores = kerf_build_reshape(
      &b, kerf_build_dot(&b, parts[0], parts[1], batch, batch, last, last), KERF_SHAPE(2, 3, 5, 5));
  kerf_value *low =
      kerf_build_compare(&b, KERF_EQ, scores, kerf_build_splat(&b, &scores->type, -INFINITY));
  kerf_value *all_low =
      kerf_build_broadcast(&b, kerf_build_combine(&b, KERF_OP_AND, low, KERF_LIST(3)),
                           scores->type.shape, KERF_LIST(0, 1, 2));
  kerf_value *weights = kerf_build_select(&b, all_low, kerf_build_splat(&b, &scores->type, 0),
                                          layer_softmax(&b, scores));
  weights = kerf_build_reshape(&b, weights, KERF_SHAPE(6, 5, 5));
  kerf_value *mixed = kerf_build_dot(&b, weights, parts[2], batch, batch, last, KERF_LIST(1));
  mixed = kerf_build_reshape(&b, mixed, KERF_SHAPE(2, 3, 5, 4));
  expect_launches(&b, kerf_build_transpose(&b, mixed, KERF_LIST(0, 2, 1, 3)), "attention");
}

static void reshapes_do_not_end_an_epilogue(void) {
  kerf_builder b = new_builder();
  kerf_value *x = layer_dense(&b, layer_input(&b, KERF_SHAPE(10, 7)), 9);
  x = layer_per_feature(&b, KERF_OP_MULTIPLY, kerf_build_reshape(&b, x, KERF_SHAPE(2, 5, 9)));
  x = kerf_build_unary(&b, KERF_OP_TANH, kerf_build_reshape(&b, x, KERF_SHAPE(90)));
  expect_launches(&b, x, "matmul");
}

static void a_softmax_reads_a_transposed_slice_in_place(void) {
  kerf_builder b = new_builder();
  kerf_value *x = layer_input(&b, KERF_SHAPE(4, 6, 20));
  x = kerf_build_transpose(&b, x, KERF_LIST(1, 0, 2));
  x = kerf_build_slice(&b, x, &(kerf_box){{1, 0, 3}, KERF_SHAPE(4, 4, 15)});
  expect_launches(&b, layer_softmax(&b, x), "vector");
}

// As an importer leaves it: padded, between transposes, and followed by batch normalization and a
// ReLU.
static kerf_value *channels_first_convolution(kerf_builder *b, kerf_value *x, int64_t features) {
  const int64_t *dims = x->type.shape.dims;
  kerf_shape shape = KERF_SHAPE(dims[0], features, dims[2], dims[3]);
  kerf_list ones = KERF_LIST(1, 1), zeros = KERF_LIST(0, 0), border = KERF_LIST(0, 0, 1, 1);
  x = kerf_build(b, KERF_OP_PAD, &(kerf_attrs){.pad = {border, border, KERF_LIST(0, 0, 0, 0)}},
                 (kerf_value *[]){x, kerf_build_splat(b, &(kerf_type){KERF_F32}, 0)}, 2);
  kerf_attrs attrs = {.type = {KERF_F32, KERF_SHAPE(dims[0], dims[2], dims[3], features)},
                      .convolution = {{ones, ones, zeros, zeros, ones, ones}, 1, 1}};
  kerf_value *filter = layer_weight(b, KERF_SHAPE(features, dims[1], 3, 3));
  kerf_value *operands[] = {kerf_build_transpose(b, x, KERF_LIST(0, 2, 3, 1)),
                            kerf_build_transpose(b, filter, KERF_LIST(2, 3, 1, 0))};
  x = kerf_build(b, KERF_OP_CONVOLUTION, &attrs, operands, 2);
  x = kerf_build_transpose(b, x, KERF_LIST(0, 3, 1, 2));
  static const kerf_opcode steps[] = {KERF_OP_SUBTRACT, KERF_OP_MULTIPLY, KERF_OP_ADD};
  for (size_t i = 0; i < KERF_COUNT(steps); i++)
    x = kerf_build_binary(
        b, steps[i], x,
        kerf_build_broadcast(b, layer_weight(b, KERF_SHAPE(features)), shape, KERF_LIST(1)));
  return kerf_build_binary(b, KERF_OP_MAXIMUM, x, kerf_build_splat(b, &x->type, 0));
}

static void channels_first_convolutions_are_transposed_once(void) {
  kerf_builder b = new_builder();
  kerf_value *x = channels_first_convolution(&b, layer_input(&b, KERF_SHAPE(2, 3, 6, 5)), 10);
  x = kerf_build_binary(&b, KERF_OP_ADD, x, channels_first_convolution(&b, x, 10));
  expect_launches(&b, kerf_build_combine(&b, KERF_OP_ADD, x, KERF_LIST(2, 3)),
                  "copy convolution convolution pooling");
}

static void a_chain_too_long_for_one_program_is_cut(void) {
  kerf_builder b = new_builder();
  kerf_value *x = layer_input(&b, KERF_SHAPE(3, 5));
  for (int i = 0; i < 100; i++)
    x = kerf_build_unary(&b, KERF_OP_TANH, layer_per_feature(&b, KERF_OP_ADD, x));
  expect_launches(&b, x, "vector vector vector vector");
}

// for (i = 0; i < 5; i++) { a, b = transpose(b), a; stack[i] = a; }, with a weight passed along.
static void a_loop_swaps_its_state_and_stacks_in_place(void) {
  kerf_builder b = new_builder();
  kerf_type counter = {KERF_I32}, stack = {KERF_F32, KERF_SHAPE(5, 4, 4)};
  kerf_value *state[] = {kerf_build_splat(&b, &counter, 0), layer_input(&b, KERF_SHAPE(4, 4)),
                         layer_input(&b, KERF_SHAPE(4, 4)), kerf_build_splat(&b, &stack, 0),
                         layer_weight(&b, KERF_SHAPE(4, 4))};
  enum { COUNT = KERF_COUNT(state) };
  kerf_block *regions[] = {kerf_block_new(&b), kerf_block_new(&b)};
  for (int i = 0; i < 2 * COUNT; i++) kerf_block_add_arg(&b, regions[i % 2], &state[i / 2]->type);
  b.block = regions[0];
  kerf_block_add_result(
      &b, b.block,
      kerf_build_compare(&b, KERF_LT, b.block->args.at[0], kerf_build_splat(&b, &counter, 5)));
  b.block = regions[1];
  kerf_value **arg = b.block->args.at, *zero = kerf_build_splat(&b, &counter, 0);
  kerf_value *row = kerf_build_binary(&b, KERF_OP_ADD, arg[1], arg[4]);
  kerf_value *update[] = {arg[3], kerf_build_reshape(&b, row, KERF_SHAPE(1, 4, 4)), arg[0], zero,
                          zero};
  kerf_value *next[] = {
      kerf_build_binary(&b, KERF_OP_ADD, arg[0], kerf_build_splat(&b, &counter, 1)),
      kerf_build_transpose(&b, arg[2], KERF_LIST(1, 0)), arg[1],
      kerf_build(&b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, update, 5), arg[4]};
  for (int i = 0; i < COUNT; i++) kerf_block_add_result(&b, b.block, next[i]);
  b.block = b.graph->body;
  const kerf_op *loop = kerf_build_op(&b, &(kerf_op_spec){KERF_OP_WHILE, COUNT, 2, state, regions});
  REQUIRE(loop);
  expect_launches(&b, loop->results[3],
                  "copy copy copy copy vector branch "  // Four of the five are state.
                  "vector copy vector copy copy copy copy copy branch");
}

TEST_MAIN(TEST(an_encoder_layer_is_nine_launches_in_either_spelling),
          TEST(merged_heads_and_a_guarded_softmax_are_one_launch),
          TEST(reshapes_do_not_end_an_epilogue), TEST(a_softmax_reads_a_transposed_slice_in_place),
          TEST(channels_first_convolutions_are_transposed_once),
          TEST(a_chain_too_long_for_one_program_is_cut),
          TEST(a_loop_swaps_its_state_and_stacks_in_place))
