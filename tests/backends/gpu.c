#include "tests/backends/gpu.h"

#include <stdlib.h>
#include <string.h>

static kerf_device device;

static void close_device(void) { kerf_device_close(&device); }

// CUDA's double computes on OpenCL, so it needs that too.
static kerf_status find(kerf_driver_kind kind, kerf_device_facts *facts) {
  int count = 0;
  const char *path = getenv("LD_LIBRARY_PATH");
  if (path && strstr(path, "gpu/double"))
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
