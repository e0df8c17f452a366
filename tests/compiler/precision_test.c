// Which arithmetic the compiler gives a model's products, and what they then compute.
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "compiler/program.h"
#include "tests/compiler/harness.h"

enum { WIDTH = 256 };

typedef struct outcome {
  double error;  // Against the reference, over its largest value.
  size_t weight_bytes;
} outcome;

static outcome run_with(kerf_arithmetic precision, const kerf_graph *graph,
                        const kerf_tensor *args) {
  kerf_cpu cpu = cpu_with(NULL);
  REQUIRE_OK(kerf_pool_create(2, NULL, &cpu.pool));
  const kerf_tensor *want = reference_results(graph, args),
                    *got = results_at(precision, &cpu, graph, args);
  kerf_device_program *executable = NULL;
  kerf_status status = kerf_compile_graph(&(kerf_target){&kerf_cpu_backend, cpu, NULL, precision},
                                          &test_arena, graph, true, &executable);
  kerf_pool_destroy(cpu.pool);
  REQUIRE_OK(status);
  outcome result = {0};
  for (int i = 0; i < executable->weights.count; i++)
    result.weight_bytes += executable->weights.at[i].bytes;
  double largest = 0;
  for (int64_t i = 0; i < kerf_shape_count(&want->type.shape); i++) {
    double right = kerf_load_double(want->type.dtype, want->data, i);
    double error = fabs(kerf_load_double(got->type.dtype, got->data, i) - right);
    REQUIRE(!isnan(error));
    result.error = fmax(result.error, error);
    largest = fmax(largest, fabs(right));
  }
  result.error /= largest;
  return result;
}

static kerf_builder new_builder(void) { return kerf_builder_for(kerf_graph_new(&test_arena)); }

static kerf_value *dot(kerf_builder *b, kerf_value *x, kerf_value *y, kerf_dtype dtype) {
  kerf_attrs attrs = {.type = {dtype, KERF_SHAPE(x->type.shape.dims[0], y->type.shape.dims[0])},
                      .dot = {.lhs_contracting = KERF_LIST(1), .rhs_contracting = KERF_LIST(1)}};
  return kerf_build(b, KERF_OP_DOT, &attrs, (kerf_value *[]){x, y}, 2);
}

// With a 3 x 3 filter, and padding that keeps the size.
static kerf_value *convolve(kerf_builder *b, kerf_value *x, kerf_value *filter, kerf_dtype dtype) {
  kerf_list ones = KERF_LIST(1, 1);
  kerf_attrs attrs = {
      .type = {dtype, x->type.shape},
      .convolution = {.window = {ones, ones, ones, ones, ones, ones},
                      .feature_groups = x->type.shape.dims[3] / filter->type.shape.dims[2],
                      .batch_groups = 1}};
  attrs.type.shape.dims[3] = filter->type.shape.dims[3];
  return kerf_build(b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){x, filter}, 2);
}

// bf16 has 8 bits and int8 about 7, of which a layer's sums keep one or two more.
static void expect_lowered(const kerf_graph *graph) {
  const kerf_tensor *args = random_args(graph);
  outcome f32 = run_with(KERF_F32_BY_F32, graph, args);
  outcome bf16 = run_with(KERF_BF16_BY_BF16, graph, args);
  outcome int8 = run_with(KERF_SCALED_I8, graph, args);
  outcome int16 = run_with(KERF_SCALED_I16, graph, args);
  CU_ASSERT(int16.error > f32.error && int16.error < bf16.error / 4);
  CU_ASSERT((double)int16.weight_bytes <= 0.56 * (double)f32.weight_bytes);
  CU_ASSERT(f32.error < 1e-5);
  CU_ASSERT(bf16.error > 1e-4 && bf16.error < 0x1p-7);
  CU_ASSERT(int8.error > bf16.error && int8.error < 0x1p-5);
  CU_ASSERT((double)bf16.weight_bytes <= 0.55 * (double)f32.weight_bytes);
  CU_ASSERT((double)int8.weight_bytes <= 0.3 * (double)f32.weight_bytes);
}

static void a_precision_lowers_an_encoder(void) {
  kerf_builder b = new_builder();
  expect_lowered(
      finish_graph(&b, layer_encoder(&b, layer_input(&b, KERF_SHAPE(2, 5, WIDTH)), 4, false)));
}

static void a_precision_lowers_a_convolution(void) {
  kerf_builder b = new_builder();
  kerf_value *x = layer_input(&b, KERF_SHAPE(2, 5, 6, 32));
  expect_lowered(
      finish_graph(&b, convolve(&b, x, layer_weight(&b, KERF_SHAPE(3, 3, 32, 128)), KERF_F32)));
}

static void a_precision_lowers_a_weight_that_is_an_input(void) {
  kerf_builder b = new_builder();
  kerf_value *x = layer_input(&b, KERF_SHAPE(9, WIDTH));
  expect_lowered(finish_graph(&b, dot(&b, x, layer_input(&b, KERF_SHAPE(40, WIDTH)), KERF_F32)));
}

static void a_sum_too_deep_for_int8_stays_f32(void) {
  kerf_builder b = new_builder();
  kerf_shape shape = KERF_SHAPE(2, KERF_DEEPEST_SCALED + 1);
  kerf_value *x = layer_input(&b, shape);
  const kerf_graph *graph = finish_graph(&b, dot(&b, x, layer_weight(&b, shape), KERF_F32));
  CU_ASSERT(run_with(KERF_SCALED_I8, graph, random_args(graph)).error < 1e-5);
}

static void weights_of_16_bits_stay_that_size(void) {
  static const kerf_dtype types[][2] = {
      {KERF_BF16, KERF_BF16}, {KERF_F16, KERF_F16}, {KERF_F32, KERF_BF16}, {KERF_F32, KERF_F16}};
  for (size_t i = 0; i < KERF_COUNT(types); i++) {
    kerf_builder b = new_builder();
    kerf_value *x = kerf_build_convert(&b, layer_input(&b, KERF_SHAPE(9, WIDTH)), types[i][0]);
    kerf_value *weight =
        kerf_build_convert(&b, layer_weight(&b, KERF_SHAPE(WIDTH, WIDTH)), types[i][1]);
    const kerf_graph *graph =
        finish_graph(&b, dot(&b, x, kerf_build_convert(&b, weight, types[i][0]), KERF_F32));
    outcome got = run_with(KERF_F32_BY_F32, graph, random_args(graph));
    CU_ASSERT(got.error < 1e-5);
    CU_ASSERT((double)got.weight_bytes < 2.1 * WIDTH * WIDTH);
  }
}

// All of i8's range, from values between -1 and 1.
static kerf_value *as_bytes(kerf_builder *b, kerf_value *x, double scale) {
  x = kerf_build_binary(b, KERF_OP_MULTIPLY, x, kerf_build_splat(b, &x->type, 140 * scale));
  return kerf_build_convert(b, x, KERF_I8);
}

static kerf_value *requantize(kerf_builder *b, kerf_value *sums) {
  sums = kerf_build_binary(b, KERF_OP_ADD, sums, kerf_build_splat(b, &sums->type, 77));
  kerf_value *x = layer_per_feature(b, KERF_OP_MULTIPLY, kerf_build_convert(b, sums, KERF_F32));
  x = kerf_build_binary(b, KERF_OP_MULTIPLY, x, kerf_build_splat(b, &x->type, 0.002));
  return kerf_build_convert(b, kerf_build_unary(b, KERF_OP_ROUND_AFZ, x), KERF_I8);
}

static void expect_exact(kerf_builder *b, kerf_value *sums, const char *launches) {
  const kerf_graph *graph = finish_graph(b, requantize(b, sums));
  CU_ASSERT_STRING_EQUAL(launch_names(graph), launches);
  CU_ASSERT(run_with(KERF_F32_BY_F32, graph, random_args(graph)).error == 0);
}

static void integer_dots_are_exact_and_fused(void) {
  for (int is_weight = 0; is_weight < 2; is_weight++) {
    kerf_builder b = new_builder();
    kerf_value *x = as_bytes(&b, layer_input(&b, KERF_SHAPE(9, 300)), 1);
    kerf_value *y = (is_weight ? layer_weight : layer_input)(&b, KERF_SHAPE(36, 300));
    expect_exact(&b, dot(&b, x, as_bytes(&b, y, is_weight ? 6 : 1), KERF_I32),
                 is_weight ? "vector matmul" : "vector vector pack matmul");
  }
}

static void integer_convolutions_are_exact_and_fused(void) {
  static const int64_t depths[] = {24, 8, 1};  // Plain, grouped and depthwise.
  for (size_t i = 0; i < KERF_COUNT(depths); i++) {
    kerf_builder b = new_builder();
    kerf_value *x = as_bytes(&b, layer_input(&b, KERF_SHAPE(2, 5, 6, 24)), 1);
    kerf_value *filter = layer_weight(&b, KERF_SHAPE(3, 3, depths[i], 24));
    filter = as_bytes(&b, filter, 3 * sqrt((double)depths[i]));
    expect_exact(&b, convolve(&b, x, filter, KERF_I32), "vector convolution");
  }
}

TEST_MAIN(TEST(a_precision_lowers_an_encoder), TEST(a_precision_lowers_a_convolution),
          TEST(a_precision_lowers_a_weight_that_is_an_input),
          TEST(a_sum_too_deep_for_int8_stays_f32), TEST(weights_of_16_bits_stay_that_size),
          TEST(integer_dots_are_exact_and_fused), TEST(integer_convolutions_are_exact_and_fused))
