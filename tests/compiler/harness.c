#include "tests/compiler/harness.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "compiler/program.h"

kerf_cpu cpu_with(kerf_pool *pool) {
  return (kerf_cpu){kerf_supported_isas()[0], pool, 32 << 10, 512 << 10};
}

// All ones is a NaN, which exposes an element that was never written.
static kerf_tensor *tensors_for(const kerf_values *values) {
  kerf_tensor *tensors = KERF_NEW(&test_arena, kerf_tensor, values->count);
  for (int i = 0; i < values->count; i++) {
    size_t bytes = kerf_type_bytes(&values->at[i]->type);
    tensors[i] = (kerf_tensor){values->at[i]->type, KERF_NEW(&test_arena, char, bytes)};
    memset(tensors[i].data, 0xff, bytes);
  }
  return tensors;
}

kerf_tensor *blank_results(const kerf_graph *graph) { return tensors_for(&graph->body->results); }

kerf_tensor *random_args(const kerf_graph *graph) {
  kerf_tensor *args = tensors_for(&graph->body->args);
  kerf_random random = {1};
  for (int i = 0; i < graph->body->args.count; i++)
    for (int64_t k = 0; k < kerf_shape_count(&args[i].type.shape); k++)
      kerf_store_double(args[i].type.dtype, args[i].data, k, 2 * kerf_random_unit(&random) - 1);
  return args;
}

kerf_tensor *reference_results(const kerf_graph *graph, const kerf_tensor *args) {
  kerf_tensor *results = blank_results(graph);
  REQUIRE_OK(kerf_evaluate(&(kerf_eval){&test_arena}, graph, args, results));
  return results;
}

static void **pointers_to(kerf_arena *arena, const kerf_tensor *tensors, int count) {
  void **pointers = KERF_NEW(arena, void *, count);
  for (int i = 0; i < count; i++) pointers[i] = tensors[i].data;
  return pointers;
}

// Twice, since a run must leave nothing behind that changes the next.
kerf_status run_on_engine(const kerf_engine_options *options, const kerf_graph *graph,
                          const kerf_tensor *args, const kerf_tensor *results) {
  kerf_arena arena = {0};
  kerf_engine *engine = NULL;
  kerf_rank_program *program = NULL;
  void **in = pointers_to(&arena, args, graph->body->args.count);
  void **out = pointers_to(&arena, results, graph->body->results.count);
  kerf_status status = kerf_engine_create(options, &engine);
  if (!status) status = kerf_rank_program_compile(engine, &graph, NULL, &program);
  if (!status) status = kerf_rank_program_prepare(program);
  for (int run = 0; run < 2 && !status; run++)
    status = kerf_rank_program_run(program, (const void *const *)in, out, NULL);
  kerf_rank_program_destroy(program);
  kerf_engine_destroy(engine);
  kerf_arena_release(&arena);
  return status;
}

kerf_tensor *engine_results(const kerf_cpu *cpu, const kerf_graph *graph, const kerf_tensor *args) {
  return results_at(KERF_F32_BY_F32, cpu, graph, args);
}

kerf_tensor *results_at(kerf_arithmetic precision, const kerf_cpu *cpu, const kerf_graph *graph,
                        const kerf_tensor *args) {
  kerf_engine_options options = {*cpu, .device_count = 1, .precision = precision};
  REQUIRE_OK(kerf_world_create_alone(&(kerf_world_options){0}, &options.world));
  kerf_tensor *results = blank_results(graph);
  kerf_status status = run_on_engine(&options, graph, args, results);
  kerf_world_destroy(options.world);
  REQUIRE_OK(status);
  return results;
}

bool is_close(const kerf_tensor *got, const kerf_tensor *want) {
  int64_t count = kerf_shape_count(&want->type.shape);
  double largest = 0;
  for (int64_t i = 0; i < count; i++)
    largest = fmax(largest, fabs(kerf_load_double(want->type.dtype, want->data, i)));
  for (int64_t i = 0; i < count; i++)
    if (!(fabs(kerf_load_double(got->type.dtype, got->data, i) -
               kerf_load_double(want->type.dtype, want->data, i)) <= 1e-5 * largest))
      return false;
  return true;
}

void expect_reference_answer(const kerf_builder *b, const kerf_graph *simplified) {
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(2, NULL, &pool));
  kerf_cpu cpu = cpu_with(pool);
  const kerf_tensor *args = random_args(b->graph), *want = reference_results(b->graph, args);
  const kerf_tensor *got = engine_results(&cpu, simplified, args);
  for (int i = 0; i < simplified->body->results.count; i++) CU_ASSERT(is_close(&got[i], &want[i]));
  kerf_pool_destroy(pool);
}

const char *launch_names(const kerf_graph *graph) {
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(1, NULL, &pool));
  kerf_device_program *executable = NULL;
  kerf_status status = kerf_compile_graph(&(kerf_target){&kerf_cpu_backend, cpu_with(pool)},
                                          &test_arena, graph, true, &executable);
  kerf_pool_destroy(pool);
  REQUIRE_OK(status);
  kerf_text text = {.arena = &test_arena};
  kerf_text_append(&text, "", 0);
  for (int i = 0; i < executable->launch_count; i++)
    kerf_text_printf(&text, "%s%s", i ? " " : "", executable->launches[i].name);
  return text.data;
}
