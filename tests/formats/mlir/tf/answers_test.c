// Holds kerf to what TensorFlow computed; data/make_small.py made the models and the answers.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "formats/tensor_file.h"
#include "tests/runtime/fixture.h"

// Of a tensor's largest magnitude, or of 1. Both sides round in f32, and sum in their own orders.
static const double tolerance = 1e-5;

static bool read_tensor(const kerf_tensor_file *file, const char *name, kerf_tensor *out) {
  for (const kerf_variable *v = file->tensors; v < file->tensors + file->count; v++) {
    if (strcmp(v->name, name) != 0) continue;
    *out = (kerf_tensor){v->type, kerf_arena_alloc(&test_arena, kerf_type_bytes(&v->type), 1)};
    return test_is_ok(v->read(v, &(kerf_box){.shape = v->type.shape}, out->data));
  }
  return false;
}

static bool agrees(const char *name, const kerf_tensor *got, const kerf_tensor *want) {
  kerf_dtype dtype = want->type.dtype;
  int64_t count = kerf_shape_count(&want->type.shape), i = 0;
  double scale = kerf_dtype_is_float(dtype);
  for (int64_t j = 0; scale && j < count; j++)
    scale = fmax(scale, fabs(kerf_load_double(dtype, want->data, j)));
  bool same_type = kerf_type_equal(&got->type, &want->type);
  while (same_type && i < count &&
         fabs(kerf_load_double(dtype, got->data, i) - kerf_load_double(dtype, want->data, i)) <=
             tolerance * scale)
    i++;
  if (same_type && i == count) return true;
  printf("\n%s, of %s, differs at element %" PRId64 "\n", name, KERF_TYPE_TEXT(&got->type), i);
  return false;
}

static void check_function(kerf_module *module, const kerf_tensor_file *answers,
                           const char *function, unsigned flags) {
  kerf_runner_options options = {sizeof options, flags, .function = function};
  kerf_runner *runner;
  kerf_tensor tensor;
  REQUIRE_OK(kerf_runner_create(module, &options, &runner));
  for (int i = 0;
       read_tensor(answers, kerf_arena_printf(&test_arena, "%s.arg%d", function, i), &tensor); i++)
    REQUIRE_OK(kerf_runner_set_input(runner, NULL, &tensor));
  bool ran = test_is_ok(kerf_runner_run(runner));
  CU_ASSERT(ran);
  for (int i = 0; ran && i < kerf_runner_result_count(runner); i++) {
    const char *name = kerf_arena_printf(&test_arena, "%s.result%d", function, i);
    CU_ASSERT(read_tensor(answers, name, &tensor) &&
              agrees(name, kerf_runner_result(runner, i), &tensor));
  }
  kerf_runner_destroy(runner);
}

// Runs each function that has answers, by the reference and compiled.
static void check_model(const char *name) {
  const char *stem =
      kerf_arena_printf(&test_arena, KERF_SOURCE_DIR "/tests/formats/mlir/tf/data/%s", name);
  kerf_tensor_file *answers;
  fixture f = {0};
  int functions = 0;
  REQUIRE_OK(
      kerf_tensor_file_open(kerf_arena_printf(&test_arena, "%s.safetensors", stem), &answers));
  REQUIRE_OK(
      kerf_session_create(&(kerf_session_options){sizeof(kerf_session_options)}, &f.session));
  REQUIRE_OK(
      kerf_module_load(f.session, kerf_arena_printf(&test_arena, "%s.mlir", stem), &f.module));
  for (int i = 0; i < answers->count; i++) {
    const char *tensor = answers->tensors[i].name, *dot = strchr(tensor, '.');
    if (!dot || strcmp(dot, ".result0") != 0) continue;
    const char *function = kerf_arena_string(&test_arena, tensor, (size_t)(dot - tensor));
    check_function(f.module, answers, function, KERF_REFERENCE);
    check_function(f.module, answers, function, 0);
    functions++;
  }
  CU_ASSERT(functions > 0);
  fixture_close(&f);
  kerf_tensor_file_close(answers);
}

static void ops(void) { check_model("ops"); }
static void a_keras_cnn_as_an_executor_graph(void) { check_model("cnn"); }
static void a_keras_transformer(void) { check_model("transformer"); }
static void a_saved_model_with_global_tensors(void) { check_model("saved_model"); }
static void a_saved_model_with_an_initializer(void) { check_model("initialized"); }
static void replicas_before_the_bridge(void) { check_model("replicated"); }

TEST_MAIN(TEST(ops), TEST(a_keras_cnn_as_an_executor_graph), TEST(a_keras_transformer),
          TEST(a_saved_model_with_global_tensors), TEST(a_saved_model_with_an_initializer),
          TEST(replicas_before_the_bridge))
