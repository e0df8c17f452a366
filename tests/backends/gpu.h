// The device under test. KERF_TEST_TARGET says which: the first of `opencl` or of `cuda`, or
// without it the CPU.
#ifndef KERF_TESTS_BACKENDS_GPU_H
#define KERF_TESTS_BACKENDS_GPU_H

#include "backends/devices/device.h"
#include "tests/support/test.h"

// It is opened once, and closed at exit. If there is none the test is skipped, and gets NULL.
kerf_device *test_device(void);
// The same, but the CPU does not count.
kerf_device *test_gpu(void);

#endif
