// Products of dequantized operands: that they run on the integers, and give the float answer.
#include "base/random.h"
#include "graph/passes/analysis.h"
#include "tests/compiler/harness.h"

enum { CASES = 150 };

static kerf_random dice;
static int64_t roll(int64_t low, int64_t high) { return kerf_random_between(&dice, low, high); }

// Integers of either sign over their whole range, which are weights or come from an input.
static kerf_value *stored(kerf_builder *b, kerf_shape shape, bool fixed) {
  kerf_type type = {roll(0, 1) ? KERF_I8 : KERF_U8, shape};
  if (fixed) {
    uint8_t *bytes = KERF_NEW(&test_arena, uint8_t, kerf_shape_count(&shape));
    for (int64_t i = 0; i < kerf_shape_count(&shape); i++) bytes[i] = (uint8_t)roll(0, UINT8_MAX);
    return kerf_build_constant(b, &(kerf_tensor){type, bytes});
  }
  kerf_value *x = kerf_build_with(b, KERF_OP_MULTIPLY, layer_input(b, shape), 128);
  return kerf_build_convert(b, type.dtype == KERF_U8 ? kerf_build_with(b, KERF_OP_ADD, x, 128) : x,
                            type.dtype);
}

// Scales are powers of two and sums are short, so the float reference is exact.
static kerf_value *dequantize(kerf_builder *b, kerf_value *q, int axis) {
  kerf_value *x = kerf_build_convert(b, q, KERF_F32);
  int64_t middle = q->type.dtype == KERF_U8 ? 128 : 0;
  int64_t zero_point = middle + (roll(0, 2) ? roll(INT8_MIN, INT8_MAX) : 0);
  if (zero_point) x = kerf_build_with(b, KERF_OP_SUBTRACT, x, (double)zero_point);
  if (axis == KERF_NO_DIM) return kerf_build_with(b, KERF_OP_MULTIPLY, x, 0.25);
  int64_t count = q->type.shape.dims[axis];
  float *scales = KERF_NEW(&test_arena, float, count);
  for (int64_t i = 0; i < count; i++) scales[i] = 1.0F / (float)(1 << roll(0, 3));
  kerf_value *vector =
      kerf_build_constant(b, &(kerf_tensor){{KERF_F32, KERF_SHAPE(count)}, scales});
  return kerf_build_binary(b, KERF_OP_MULTIPLY, x,
                           kerf_build_broadcast(b, vector, x->type.shape, KERF_LIST(axis)));
}

static void count_float_products(void *count, const kerf_op *op) {
  bool is_product = op->code == KERF_OP_DOT || op->code == KERF_OP_CONVOLUTION;
  *(int *)count += is_product && op->operands[0]->type.dtype != KERF_I8;
}

static void expect(kerf_builder *b, kerf_value *result, int float_products) {
  const kerf_graph *graph = finish_graph(b, result);
  int count = 0;
  kerf_walk(graph->body, count_float_products, &count);
  CU_ASSERT_EQUAL(count, float_products);
  expect_reference_answer(b, graph);
}

static void random_matmuls(void) {
  for (int seed = 0; seed < CASES; seed++) {
    dice = (kerf_random){seed};
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    int64_t batch = roll(1, 3), rows = roll(1, 9), depth = roll(2, 70), columns = roll(1, 37);
    int lhs_axis = (int)roll(KERF_NO_DIM, 2), rhs_axis = (int)roll(KERF_NO_DIM, 2);
    kerf_value *lhs = dequantize(&b, stored(&b, KERF_SHAPE(rows, batch, depth), false), lhs_axis);
    kerf_value *rhs =
        dequantize(&b, stored(&b, KERF_SHAPE(columns, batch, depth), roll(0, 1)), rhs_axis);
    rhs = kerf_build_transpose(&b, rhs, KERF_LIST(2, 1, 0));
    kerf_list middle = KERF_LIST(1);
    // Scales that differ along the sum cannot be taken out of it.
    expect(&b, kerf_build_dot(&b, lhs, rhs, middle, middle, KERF_LIST(2), KERF_LIST(0)),
           lhs_axis == 2 || rhs_axis == 2);
  }
}

static void random_convolutions(void) {
  for (int seed = 0; seed < CASES; seed++) {
    dice = (kerf_random){seed};
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    int64_t groups = roll(1, 3), inputs = roll(1, 5), outputs = groups * roll(1, 4);
    kerf_shape image = KERF_SHAPE(roll(1, 2), roll(6, 9), roll(6, 9), groups * inputs);
    kerf_shape filter = KERF_SHAPE(outputs, roll(1, 3), roll(1, 3), inputs);
    kerf_attrs attrs = {.type = {KERF_F32, image}, .convolution = {{{0}}, groups, 1}};
    kerf_window *w = &attrs.convolution.window;
    for (int d = 0; d < 2; d++) {
      kerf_list_push(&w->strides, roll(1, 2));
      kerf_list_push(&w->low, roll(-1, 2));
      kerf_list_push(&w->high, roll(0, 2));
      kerf_list_push(&w->input_dilations, 1 + !roll(0, 3));
      kerf_list_push(&w->dilations, roll(1, 2));
      int64_t span =
          (image.dims[d + 1] - 1) * w->input_dilations.at[d] + w->low.at[d] + w->high.at[d];
      attrs.type.shape.dims[d + 1] =
          (span - (filter.dims[d + 1] - 1) * w->dilations.at[d]) / w->strides.at[d] + 1;
    }
    attrs.type.shape.dims[3] = outputs;
    kerf_value *x = dequantize(&b, stored(&b, image, false), (int)roll(KERF_NO_DIM, 0));
    kerf_value *weights = dequantize(&b, stored(&b, filter, true), (int)roll(KERF_NO_DIM, 0));
    weights = kerf_build_transpose(&b, weights, KERF_LIST(1, 2, 3, 0));
    if (roll(0, 1))
      weights =
          kerf_build(&b, KERF_OP_REVERSE, &(kerf_attrs){.dims = KERF_LIST(0, 1)}, &weights, 1);
    expect(&b, kerf_build(&b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){x, weights}, 2), 0);
  }
}

static void a_reshape_keeps_the_scales_only_if_it_keeps_their_dimension(void) {
  for (int splits = 0; splits < 2; splits++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *weights = dequantize(&b, stored(&b, KERF_SHAPE(2, 3, 4), true), splits ? 1 : 2);
    kerf_value *x = dequantize(&b, stored(&b, KERF_SHAPE(5, 6), false), KERF_NO_DIM);
    weights = kerf_build_reshape(&b, weights, KERF_SHAPE(6, 4));
    kerf_list none = {0};
    expect(&b, kerf_build_dot(&b, x, weights, none, none, KERF_LIST(1), KERF_LIST(0)), splits);
  }
}

// Each term is 2^14, so 2^17 of them are one past the largest i32.
static void a_sum_that_could_overflow_stays_in_floats(void) {
  for (int overflows = 0; overflows < 2; overflows++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *x = layer_input(&b, KERF_SHAPE(1, (1 << 17) - !overflows));
    x = kerf_build_convert(&b, kerf_build_with(&b, KERF_OP_SUBTRACT, x, 200), KERF_I8);
    x = kerf_build_with(&b, KERF_OP_MULTIPLY, kerf_build_convert(&b, x, KERF_F32), 0.5);
    kerf_list none = {0}, last = KERF_LIST(1);
    expect(&b, kerf_build_dot(&b, x, x, none, none, last, last), overflows);
  }
}

TEST_MAIN(TEST(random_matmuls), TEST(random_convolutions),
          TEST(a_reshape_keeps_the_scales_only_if_it_keeps_their_dimension),
          TEST(a_sum_that_could_overflow_stays_in_floats))
