// The device under test. KERF_TEST_TARGET says which: the first of `opencl` or of `cuda`, or
// without it the CPU.
#ifndef KERF_TESTS_BACKENDS_GPU_H
#define KERF_TESTS_BACKENDS_GPU_H

#include "backends/devices/device.h"
#include "tests/compiler/harness.h"

// It is opened once, and closed at exit. If there is none the test is skipped, and gets NULL.
kerf_device *test_device(void);
// The same, but the CPU does not count.
kerf_device *test_gpu(void);

enum { MOST_DEVICES = 3, RUNS_OF_A_SPLIT = 2 };
typedef struct outcome {
  kerf_tensor *results;
  kerf_engine_stats stats;  // Of all the runs.
} outcome;
// Splits the graph's layers over devices of one rank, each of them a GPU or NULL for the CPU.
outcome run_split(const kerf_graph *graph, const kerf_tensor *args, kerf_device *const *gpus,
                  int count, kerf_arithmetic precision);

#endif
