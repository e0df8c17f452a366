#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "formats/tensor_file.h"
#include "tests/runtime/fixture.h"

#define COUNTER KERF_SOURCE_DIR "/tests/runtime/models/counter.mlir"
#define LONG_BERT KERF_SOURCE_DIR "/tests/runtime/models/long-bert"
#define TINY_BERT KERF_SOURCE_DIR "/examples/bert-tiny"

static float w[] = {1, 2, 3, 4}, b[] = {10, 20}, x[] = {1, 0, 0, 1, 1, 1};
static const kerf_runner_options defaults;

static kerf_usage usage_of(kerf_runner *runner) {
  const kerf_usage *const *usage;
  REQUIRE_OK(kerf_runner_usage(runner, &usage));
  return *usage[0];
}

static void open_dense(fixture *f, kerf_runner_options options) {
  REQUIRE_OK(fixture_open(f, dense_model(), options));
  REQUIRE_OK(kerf_runner_set_weight(f->runner, "dense.w", TENSOR(KERF_F32, w, 2, 2)));
  REQUIRE_OK(kerf_runner_set_weight(f->runner, "arg2", TENSOR(KERF_F32, b, 2)));
}

static void run_rows(kerf_runner *runner, int rows) {
  REQUIRE_OK(kerf_runner_set_input(runner, "x", TENSOR(KERF_F32, x, rows, 2)));
  REQUIRE_OK(kerf_runner_run(runner));
  CU_ASSERT(gives(runner, FLOATS(11, 22, 13, 24, 14, 26), rows * sizeof b));
}

static void inputs_are_read_in_place_and_a_run_allocates_nothing(void) {
  fixture f = {0};
  open_dense(&f, defaults);
  float row[] = {1, 0};
  REQUIRE_OK(kerf_runner_set_input(f.runner, NULL, TENSOR(KERF_F32, row, 1, 2)));
  REQUIRE_OK(kerf_runner_run(f.runner));
  CU_ASSERT(GIVES(f.runner, 11, 22));
  row[1] = 2;
  size_t allocations = kerf_memory_now().allocations;
  REQUIRE_OK(kerf_runner_run(f.runner));
  CU_ASSERT_EQUAL(kerf_memory_now().allocations, allocations);
  CU_ASSERT(GIVES(f.runner, 17, 30));
  CU_ASSERT_PTR_NULL(kerf_runner_result(f.runner, 1));
  fixture_close(&f);
}

static void the_cache_drops_the_executable_that_was_used_longest_ago(void) {
  fixture f = {0};
  open_dense(&f, (kerf_runner_options){.max_executables = 2});
  static const int rows[] = {1, 2, 1, 3, 1, 2, 0}, compiles[] = {1, 2, 2, 3, 3, 4, 5};
  for (size_t i = 0; i < KERF_COUNT(rows); i++) {
    run_rows(f.runner, rows[i]);
    CU_ASSERT_EQUAL(usage_of(f.runner).compiles, compiles[i]);
  }
  fixture_close(&f);
}

static void even_a_cache_of_one_prepares_the_weights_once(void) {
  fixture f = {0};
  open_dense(&f, (kerf_runner_options){.max_executables = 1});
  run_rows(f.runner, 2);
  uint64_t prepared = usage_of(f.runner).prepared_bytes;
  run_rows(f.runner, 3);
  CU_ASSERT(prepared > 0 && usage_of(f.runner).prepared_bytes == prepared);
  fixture_close(&f);
}

static void bad_values_are_refused_and_the_runner_goes_on(void) {
  fixture f = {0};
  open_dense(&f, defaults);
  kerf_runner *r = f.runner;
  EXPECT_ERROR(kerf_runner_run(r), KERF_INVALID, "argument 'x' (?x2xf32)");
  EXPECT_ERROR(kerf_runner_set_input(r, "x", TENSOR(KERF_F32, x, 2, 3)), KERF_INVALID,
               "is 2x3xf32, but the model takes ?x2xf32");
  EXPECT_ERROR(kerf_runner_set_input(r, "x", TENSOR(KERF_I32, x, 1, 2)), KERF_INVALID, "1x2xi32");
  EXPECT_ERROR(kerf_runner_set_input(r, "x", TENSOR(KERF_DTYPE_COUNT, x, 1, 2)), KERF_INVALID,
               "no valid type");
  EXPECT_ERROR(kerf_runner_set_input(r, "x", TENSOR(KERF_F32, x, -1, 2)), KERF_INVALID, "'x'");
  EXPECT_ERROR(kerf_runner_set_input(r, "x", TENSOR(KERF_F32, (char *)x + 1, 1, 2)), KERF_INVALID,
               "not aligned");
  EXPECT_ERROR(kerf_runner_set_input(r, "z", TENSOR(KERF_F32, x, 1, 2)), KERF_INVALID, "nearest");
  EXPECT_ERROR(kerf_runner_set_input(r, "b", TENSOR(KERF_F32, b, 2)), KERF_INVALID, "twice");
  EXPECT_ERROR(kerf_runner_set_weight(r, "b", TENSOR(KERF_F32, b, 2)), KERF_INVALID, "twice");
  REQUIRE_OK(kerf_runner_set_input(r, "x", TENSOR(KERF_F32, NULL, 1, 2)));
  EXPECT_ERROR(kerf_runner_set_input(r, NULL, TENSOR(KERF_F32, x, 1, 2)), KERF_INVALID, "too many");
  REQUIRE_OK(kerf_runner_compile(r));
  EXPECT_ERROR(kerf_runner_run(r), KERF_INVALID, "no values");
  run_rows(r, 3);
  REQUIRE_OK(kerf_runner_set_input(r, "x", kerf_runner_result(r, 0)));
  EXPECT_ERROR(kerf_runner_run(r), KERF_INVALID, "earlier result");
  CU_ASSERT_PTR_NULL(kerf_runner_result(r, 0));
  REQUIRE_OK(kerf_runner_set_input(r, "x", NULL));
  EXPECT_ERROR(kerf_runner_set_weight(r, "x", TENSOR(KERF_F32, x, 1, 2)), KERF_INVALID, "compiled");
  fixture_close(&f);
}

static const char *weights_file(const char *w_name, const char *b_name) {
  const char *path = scratch_path("weights.safetensors");
  kerf_named_tensor tensors[] = {{w_name, NULL, *TENSOR(KERF_F32, w, 2, 2)},
                                 {b_name, NULL, *TENSOR(KERF_F32, b, 2)},
                                 {"optimizer.step", NULL, *TENSOR(KERF_F32, b, 1)}};
  REQUIRE_OK(kerf_tensor_file_write(path, tensors, KERF_COUNT(tensors)));
  return path;
}

static void unused_weights_get_one_notice(void) {
  fixture f = {0};
  REQUIRE_OK(fixture_open(&f, dense_model(), defaults));
  REQUIRE_OK(kerf_runner_load_weights(f.runner, weights_file("dense.w", "params.dense.b"), NULL));
  run_rows(f.runner, 1);
  run_rows(f.runner, 2);
  CU_ASSERT(f.notice_count == 1 && strstr(f.notice, "'optimizer.step'"));
  fixture_close(&f);
}

static void expect_weights_refused(const char *w_name, const char *b_name, const char *part) {
  fixture f = {0};
  REQUIRE_OK(fixture_open(&f, dense_model(), defaults));
  REQUIRE_OK(kerf_runner_set_input(f.runner, "x", TENSOR(KERF_F32, x, 1, 2)));
  kerf_status status = kerf_runner_load_weights(f.runner, weights_file(w_name, b_name), NULL);
  EXPECT_ERROR(status ? status : kerf_runner_run(f.runner), KERF_INVALID, part);
  fixture_close(&f);
}

static void wrong_weights_are_named(void) {
  expect_weights_refused("w", "dense.bias", "nearest unused weights: 'dense.bias'");
  expect_weights_refused("arg2", "other", "'params.dense.b' is 2x2xf32, but the model takes 2xf32");
  expect_weights_refused("model.w", "model.b", "any tensor of the file");
}

static void a_token_outside_the_vocabulary_is_named_with_its_place(void) {
  fixture f = {0};
  REQUIRE_OK(fixture_open(&f, TINY_BERT, defaults));
  int32_t ids[] = {1, 2, 3, 4, 127, 0};
  REQUIRE_OK(kerf_runner_set_input(f.runner, "input_ids", TENSOR(KERF_I32, ids, 2, 3)));
  REQUIRE_OK(kerf_runner_run(f.runner));
  ids[4] = 128;
  EXPECT_ERROR(kerf_runner_run(f.runner), KERF_INVALID, "input_ids[1, 1] is 128");
  ids[2] = -1;
  EXPECT_ERROR(kerf_runner_run(f.runner), KERF_INVALID, "input_ids[0, 2] is -1");
  fixture_close(&f);
}

static void a_plan_needs_no_weights_but_a_run_does(void) {
  fixture f = {0};
  REQUIRE_OK(fixture_open(&f, LONG_BERT, defaults));
  const kerf_plan_info *plan;
  REQUIRE_OK(kerf_runner_plan(f.runner, 1, &plan));
  CU_ASSERT_PTR_NOT_NULL(strstr(f.notice, "1x128"));
  size_t whole_bytes = plan->devices[0]->weight_bytes;
  double whole_flops = plan->devices[0]->flops;
  fixture_close(&f);
  REQUIRE_OK(fixture_open(&f, LONG_BERT, (kerf_runner_options){.mesh = "model=2"}));
  REQUIRE_OK(kerf_runner_plan(f.runner, 2, &plan));
  REQUIRE(plan->device_count == 2 && plan->collective_count > 0);
  CU_ASSERT(plan->devices[1]->rank == 1 && plan->devices[1]->weight_bytes < whole_bytes);
  CU_ASSERT(plan->devices[1]->flops < 0.6 * whole_flops);
  CU_ASSERT_STRING_EQUAL(plan->collectives[0]->name, "all_reduce");
  REQUIRE_OK(kerf_runner_set_input(f.runner, "input_ids", TENSOR(KERF_I32, NULL, 1, 4)));
  EXPECT_ERROR(kerf_runner_compile(f.runner), KERF_INVALID, "no weights");
  fixture_close(&f);
}

static void synthetic_values_are_the_same_however_they_are_split(void) {
  fixture whole = {0}, split = {0};
  REQUIRE_OK(fixture_open(&whole, LONG_BERT,
                          (kerf_runner_options){.flags = KERF_MAKE_UP_VALUES | KERF_REFERENCE}));
  REQUIRE_OK(fixture_open(&split, LONG_BERT,
                          (kerf_runner_options){.flags = KERF_MAKE_UP_VALUES, .mesh = "model=2"}));
  REQUIRE_OK(kerf_runner_run(whole.runner));
  REQUIRE_OK(kerf_runner_run(split.runner));
  const kerf_tensor *want = kerf_runner_result(whole.runner, 0);
  const float *a = want->data, *c = kerf_runner_result(split.runner, 0)->data;
  int far = 0;  // The values are normalized, so near 1; f32 sums in another order stay within 1e-4.
  for (int64_t i = 0; i < kerf_shape_count(&want->type.shape); i++)
    far += !(fabsf(a[i] - c[i]) < 1e-4F);
  CU_ASSERT(far == 0 && a[0] != a[1]);
  fixture_close(&whole);
  fixture_close(&split);
}

static void an_unknown_function_gets_a_hint(void) {
  fixture f = {0};
  EXPECT_ERROR(fixture_open(&f, COUNTER, (kerf_runner_options){.function = "acumulate"}),
               KERF_INVALID, "nearest: 'accumulate'");
  EXPECT_ERROR(kerf_runner_create_at(f.module, 1, NULL, &f.runner), KERF_INVALID, "no function 1");
  fixture_close(&f);
}

TEST_MAIN(TEST(inputs_are_read_in_place_and_a_run_allocates_nothing),
          TEST(the_cache_drops_the_executable_that_was_used_longest_ago),
          TEST(even_a_cache_of_one_prepares_the_weights_once),
          TEST(bad_values_are_refused_and_the_runner_goes_on), TEST(unused_weights_get_one_notice),
          TEST(wrong_weights_are_named),
          TEST(a_token_outside_the_vocabulary_is_named_with_its_place),
          TEST(a_plan_needs_no_weights_but_a_run_does),
          TEST(synthetic_values_are_the_same_however_they_are_split),
          TEST(an_unknown_function_gets_a_hint))
