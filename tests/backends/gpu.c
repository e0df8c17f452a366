#include "tests/backends/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "graph/passes.h"
#include "partitioner/partition.h"

static kerf_device device;

static void close_device(void) { kerf_device_close(&device); }

// CUDA's double computes on OpenCL, so it needs that too.
static kerf_status find(kerf_driver_kind kind, kerf_device_facts *facts) {
  int count = 0;
  const char *path = getenv("LD_LIBRARY_PATH");
  if (path && strstr(path, "backends/double"))
    KERF_TRY(kerf_list_devices(KERF_ON_OPENCL, facts, &count));
  return kerf_list_devices(kind, facts, &count);
}

kerf_device *test_device(void) {
  if (device.driver) return &device;
  const char *target = getenv("KERF_TEST_TARGET");
  kerf_driver_kind kind = !target                       ? KERF_ON_CPU
                          : strcmp(target, "cuda") == 0 ? KERF_ON_CUDA
                                                        : KERF_ON_OPENCL;
  kerf_device_facts facts[KERF_MAX_GPUS];
  kerf_status absent = find(kind, facts);
  if (absent) {
    test_skip(kerf_status_message(absent));
    kerf_status_free(absent);
    return NULL;
  }
  device.facts = facts[0];
  REQUIRE_OK(kerf_device_open(&device));
  REQUIRE(atexit(close_device) == 0);
  return &device;
}

kerf_device *test_gpu(void) {
  if (getenv("KERF_TEST_TARGET")) return test_device();
  test_skip("KERF_TEST_TARGET names no GPU");
  return NULL;
}

static void **pointers_to(const kerf_tensor *tensors, int count) {
  void **pointers = KERF_NEW(&test_arena, void *, count);
  for (int i = 0; i < count; i++) pointers[i] = tensors[i].data;
  return pointers;
}

outcome run_split(const kerf_graph *graph, const kerf_tensor *args, kerf_device *const *gpus,
                  int count, kerf_arithmetic precision) {
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(1, NULL, &pool));
  kerf_engine_options options = {cpu_with(pool), .device_count = count, .gpus = gpus,
                                 .precision = precision};
  REQUIRE_OK(kerf_world_create_alone(&(kerf_world_options){0}, &options.world));
  kerf_plan *plan = NULL;
  REQUIRE_OK(kerf_partition(&test_arena, graph,
                            &(kerf_partition_options){{1, {"model"}, {count}}, .ranks = 1}, &plan));
  kerf_graph *graphs[MOST_DEVICES];
  for (int i = 0; i < count; i++) {
    REQUIRE_OK(kerf_lower(&test_arena, plan, i, &graphs[i]));
    REQUIRE_OK(kerf_simplify(&test_arena, graphs[i], &graphs[i]));
  }
  kerf_engine *engine = NULL;
  kerf_rank_program *program = NULL;
  outcome made = {blank_results(graph)};
  REQUIRE_OK(kerf_engine_create(&options, &engine));
  REQUIRE_OK(kerf_rank_program_compile(engine, (const kerf_graph *const *)graphs, NULL, &program));
  REQUIRE_OK(kerf_rank_program_prepare(program));
  for (int run = 0; run < RUNS_OF_A_SPLIT; run++)
    REQUIRE_OK(kerf_rank_program_run(
        program, (const void *const *)pointers_to(args, graph->body->args.count),
        pointers_to(made.results, graph->body->results.count), NULL));
  made.stats = kerf_engine_stats_now(engine);
  kerf_rank_program_destroy(program);
  kerf_engine_destroy(engine);
  kerf_world_destroy(options.world);
  kerf_pool_destroy(pool);
  return made;
}
