// Graphs in 16 bits on a GPU, against the reference in f32. On CUDA they go to its libraries.
#include <math.h>
#include <stdlib.h>

#include "graph/nn/nn.h"
#include "tests/backends/gpu.h"

// Returns the launches of one run. No value may be off by `share` of the largest.
static uint64_t expect_near(kerf_builder *b, kerf_value *result, kerf_arithmetic precision,
                            double share) {
  kerf_device *gpu = test_gpu();
  const kerf_graph *graph = finish_graph(b, result);
  const kerf_tensor *args = random_args(graph), *want = reference_results(b->graph, args);
  outcome got = run_split(graph, args, &gpu, 1, precision);
  double largest = 0, error = 0;
  for (int64_t i = 0; i < kerf_shape_count(&want->type.shape); i++) {
    double wanted = ((float *)want->data)[i], off = fabs(((float *)got.results->data)[i] - wanted);
    largest = fmax(largest, fabs(wanted));
    error = isnan(off) ? INFINITY : fmax(error, off);
  }
  CU_ASSERT(error > 1e-6 * largest && error <= share * largest);
  return got.stats.gpu_launches / RUNS_OF_A_SPLIT;
}

static uint64_t encode(int layers, kerf_arithmetic precision, double share) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(2, 9, 32));
  for (int layer = 0; layer < layers; layer++) x = layer_encoder(&b, x, 2, false);
  return expect_near(&b, x, precision, share);
}

// The input is rounded first. This encoder's activation is no epilogue, and takes an eighth launch.
static void an_encoder_keeps_to_16_bits(void) {
  if (!test_gpu()) return;
  CU_ASSERT_EQUAL(encode(2, KERF_BF16_BY_BF16, 2e-2), 1 + 2 * 8);
  CU_ASSERT_EQUAL(encode(1, KERF_F16_BY_F16, 3e-3), 1 + 8);
}

// Only the first two may become an epilogue.
static void activations_that_are_nearly_gelu_stay_as_they_are(void) {
  static const char *const formulas[] = {
      "maximum(x, 0)", "x * logistic(1.5957691 * x + 0.0713548 * x * x * x)",
      "x * logistic(1.702 * x)", "minimum(x * (1 + erf(x * 0.70710678)) / 2, 0.5)",
      "x * (1 + erf(x * 0.70710678)) / 2 + x"};
  if (!test_gpu()) return;
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(5, 16));
  for (size_t i = 0; i < KERF_COUNT(formulas); i++)
    x = KERF_FORMULA(&b, "x", (layer_dense(&b, x, 16)), "%s", formulas[i]);
  CU_ASSERT_EQUAL(expect_near(&b, layer_dense(&b, x, 8), KERF_F16_BY_F16, 3e-3), 1 + 2 + 3 * 2 + 2);
}

enum { BATCH = 4, LENGTH = 24, WIDTH = 8 };

// Grouped heads, with a mask of one row, or of one range, for each position.
static void attend(kerf_attention_attrs attrs, kerf_tensor mask) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x[] = {layer_input(&b, KERF_SHAPE(BATCH, LENGTH, 2, 3, WIDTH)),
                     layer_input(&b, KERF_SHAPE(BATCH, LENGTH, 2, 1, WIDTH)),
                     layer_input(&b, KERF_SHAPE(BATCH, LENGTH, 2, 1, WIDTH)),
                     kerf_build_constant(&b, &mask)};
  kerf_value *mixed = kerf_build(&b, KERF_OP_ATTENTION, &(kerf_attrs){.attention = attrs}, x, 4);
  uint64_t launches = expect_near(&b, layer_dense(&b, mixed, WIDTH), KERF_F16_BY_F16, 3e-3);
  CU_ASSERT_EQUAL(launches, test_gpu()->facts.has_blas ? 8 : 6);  // The table, and the rest.
}

// Only the first of the batch ends in plain padding.
static void any_padding_is_right(void) {
  if (!test_gpu()) return;
  float bias[BATCH][LENGTH];
  for (int i = 0; i < LENGTH; i++) {
    bias[0][i] = i < 7 ? 0 : -3e38f;
    bias[1][i] = i < 7 ? -3e38f : 0;
    bias[2][i] = i < 7 ? 0 : -1;
    bias[3][i] = -3e38f;
  }
  kerf_attention_attrs attrs = kerf_plain_attention(1, 2);
  attrs.bias_count = 1;
  attend(attrs, (kerf_tensor){{KERF_F32, KERF_SHAPE(BATCH, 1, 1, 1, LENGTH)}, bias});
}

// Two texts; more texts than the table holds; a text and then a shared range; and a sliding one.
static void any_ranges_are_right(void) {
  if (!test_gpu()) return;
  struct range {
    int32_t start, length;
  } ranges[BATCH][LENGTH];
  for (int i = 0; i < LENGTH; i++) {
    ranges[0][i] = i < 5 ? (struct range){0, 5} : (struct range){5, LENGTH - 5};
    ranges[1][i] = (struct range){i / 2 * 2, 2};
    ranges[2][i] = i < 9 ? (struct range){0, 9} : (struct range){3, 40};
    ranges[3][i] = (struct range){i, 4};
  }
  kerf_attention_attrs attrs = kerf_plain_attention(1, 2);
  attrs.has_ranges = true;
  attend(attrs, (kerf_tensor){{KERF_I32, KERF_SHAPE(BATCH, LENGTH, 1, 1, 2)}, ranges});
}

static void convolve(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x[] = {layer_input(&b, KERF_SHAPE(2, 9, 8, 8)),
                     layer_weight(&b, KERF_SHAPE(3, 2, 8, 16))};
  kerf_attrs attrs = {{KERF_F32, KERF_SHAPE(2, 4, 7, 16)},
                      .convolution = {{.strides = KERF_LIST(2, 1),
                                       .low = KERF_LIST(0, 1),
                                       .high = KERF_LIST(1, 0),
                                       .dilations = KERF_LIST(1, 2),
                                       .input_dilations = KERF_LIST(1, 1)},
                                      1,
                                      1}};
  kerf_value *y = kerf_nn_relu(&b, kerf_build(&b, KERF_OP_CONVOLUTION, &attrs, x, 2));
  expect_near(&b, layer_dense(&b, y, 3), KERF_BF16_BY_BF16, 2e-2);
}

static void a_convolution_is_right(void) {
  if (test_gpu()) convolve();
}

// Only the double heeds the variable.
static void what_the_libraries_decline_runs_on_plain_kernels(void) {
  if (!test_gpu()) return;
  setenv("KERF_DOUBLE_DECLINE", "1", 1);
  encode(2, KERF_BF16_BY_BF16, 2e-2);
  convolve();
  unsetenv("KERF_DOUBLE_DECLINE");
}

TEST_MAIN(TEST(an_encoder_keeps_to_16_bits),
          TEST(activations_that_are_nearly_gelu_stay_as_they_are), TEST(any_padding_is_right),
          TEST(any_ranges_are_right), TEST(a_convolution_is_right),
          TEST(what_the_libraries_decline_runs_on_plain_kernels))
