// The products of BERT-base and of image models at their real sizes, which are only compiled.
#include <stdlib.h>

#include "tests/kernels/gpu/trial.h"

// A bias, and then a GELU, or a residual and a ReLU.
static kerf_vprogram epilogue_of(int64_t rows, int64_t columns, bool gelu) {
  test_program *p = new_program(KERF_SHAPE(rows), columns);
  layout dense = {{columns, 1}}, bias = {{0, 1}};
  int x = emit(p, KERF_V_TILE, 0, 0);
  x = emit(p, KERF_OP_ADD, x, emit_load(p, KERF_F32, bias, NULL));
  if (gelu) {
    int odds = emit(p, KERF_OP_ERF, emit(p, KERF_OP_MULTIPLY, x, emit_constant(p, 0.707f)), 0);
    x = emit(p, KERF_OP_MULTIPLY, x, emit(p, KERF_OP_ADD, odds, emit_constant(p, 1)));
  } else {
    x = emit(p, KERF_OP_ADD, x, emit_load(p, KERF_F32, dense, NULL));
    x = emit(p, KERF_OP_MAXIMUM, x, emit_constant(p, 0));
  }
  emit_store(p, x, KERF_F32, dense);
  return p->program;
}

static const kerf_gpu_kernel *dense_layer(int64_t m, int64_t k, int64_t n, bool by_rows) {
  kerf_matmul matmul = {.m = m, .k = k, .n = n, .epilogue = epilogue_of(m, n, n > k)};
  matmul.a = (kerf_matrices){.row_stride = k, .column_stride = 1};
  matmul.b = (kerf_matrices){.row_stride = by_rows ? n : 1, .column_stride = by_rows ? 1 : k};
  return kerf_gpu_plan_matmul(&test_arena, &matmul);
}

// With a bias for padding, and a window if the heads are wide.
static const kerf_gpu_kernel *attention(int64_t length, int64_t width) {
  kerf_matrices heads = {{length * 12 * width, width}, 12 * width, 1};
  kerf_attention spec = {kerf_plain_attention(1, 0.125),
                         KERF_SHAPE(32, 12),
                         length,
                         length,
                         width,
                         width,
                         .operands = {heads, heads, heads, {{length}, 0, 1}},
                         .out = heads,
                         .dtype = length % 2 ? KERF_BF16 : KERF_F32};
  spec.attrs.bias_count = 1;
  spec.attrs.fill = -1e30;
  if (width > 64) spec.attrs.high = 0;
  return kerf_gpu_plan_attention(&test_arena, &spec);
}

static const kerf_gpu_kernel *convolution(int64_t side, int64_t size, int64_t stride,
                                          int64_t channels, int64_t features, int64_t groups) {
  int64_t out = side / stride;
  kerf_sliding window = {32,
                         channels,
                         {1, side, side},
                         {1, out, out},
                         {1, size, size},
                         {1, stride, stride},
                         {0, size / 2, size / 2},
                         {1, 1, 1},
                         {1, 1, 1}};
  kerf_convolution spec = {window, features, groups, epilogue_of(32 * out * out, features, false)};
  return kerf_gpu_plan_convolution(&test_arena, &spec);
}

static void expect_no_spills(const kerf_gpu_kernel *const *kernels, int count) {
  const char *source = kerf_gpu_program(&test_arena, kernels, count);
  if (getenv("KERF_TEST_VERBOSE")) puts(source);
  if (targets("nvrtc")) CU_ASSERT(compiles_without_spills(source));
  free_buffers();
}

static void none_spills_and_each_is_one_launch(void) {
  const kerf_gpu_kernel *kernels[] = {dense_layer(4096, 768, 3072, false),
                                      dense_layer(4001, 3072, 768, true),

                                      attention(128, 64),

                                      attention(2000, 128),
                                      attention(513, 256),
                                      convolution(224, 7, 2, 3, 64, 1),
                                      convolution(28, 3, 1, 128, 128, 1),

                                      convolution(28, 5, 1, 120, 120, 120)};
  for (size_t i = 0; i < KERF_COUNT(kernels); i++) CU_ASSERT_PTR_NULL(kernels[i]->next);
  expect_no_spills(kernels, KERF_COUNT(kernels));
}

static void none_spills_at_other_sizes(void) {
  KERF_ARRAY(const kerf_gpu_kernel *) kernels = {0};
  kerf_random random = {1}, *r = &random;
  for (int seed = 0; seed < seed_count(0); seed++) {
    const kerf_gpu_kernel *some[] = {
        dense_layer(PICK(r, 197, 1000, 4096, 300001), PICK(r, 77, 384, 4099),
                    PICK(r, 50, 1000, 3072), PICK(r, 0, 1)),
        attention(PICK(r, 77, 128, 197, 384, 512, 1500), PICK(r, 32, 64, 80, 128, 256)),
        convolution(PICK(r, 14, 30, 57), PICK(r, 1, 3, 5), PICK(r, 1, 2), PICK(r, 12, 64, 260),
                    PICK(r, 64, 200, 512), PICK(r, 1, 1, 4))};
    for (size_t i = 0; i < KERF_COUNT(some); i++) KERF_PUSH(&test_arena, kernels, some[i]);
  }
  if (kernels.count == 0)
    test_skip("KERF_TEST_SEEDS is not set");
  else
    expect_no_spills(kernels.at, kernels.count);
}

TEST_MAIN(TEST(none_spills_and_each_is_one_launch), TEST(none_spills_at_other_sizes))
