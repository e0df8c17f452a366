// Trying GPU kernels. KERF_TEST_TARGET says where:
//   oclgrind     runs them on that simulator, and fails on a race or an access out of bounds;
//   opencl, cuda run them on the first such device;
//   nvrtc        compiles them for sm_80 and sm_90, and fails if one spills registers.
// Without it they are only printed, and held to the limits of gpu.h.
#ifndef KERF_TESTS_KERNELS_GPU_TRIAL_H
#define KERF_TESTS_KERNELS_GPU_TRIAL_H

#include "kernels/gpu/gpu.h"
#include "tests/kernels/harness.h"

// It gets an allocation of exactly its size. The kernel's address is `origin` elements into that.
typedef struct trial_buffer {
  kerf_dtype dtype;
  int64_t count, origin;
  const void *before;  // Or NULL for junk.
  const void *after;   // Or NULL if the kernel leaves it as it was.
} trial_buffer;

typedef struct trial {
  const char *label;
  const kerf_gpu_kernel *kernel;
  KERF_ARRAY(trial_buffer) buffers;
  int64_t groups;  // If not 0, only so many are launched.
  // A float may be off by the first, plus the second times its size. All NaNs are alike.
  double absolute, relative;
} trial;

// `kind` is how the kernel's name must start, or NULL. The trial lasts until run_trials.
trial *new_trial(const char *label, const char *kind, const kerf_gpu_kernel *kernel);
void add_buffer(trial *t, trial_buffer buffer);
void add_slots(trial *t, const test_program *p);  // Once the oracle has run.
// Builds the new trials as one program, and tries each. Any that is wrong fails the test.
void run_trials(void);

// KERF_TEST_SEEDS, if it is set.
int seed_count(int usual);

bool targets(const char *name);
bool has_oclgrind(void);
// The parts of run_trials. The first runs on the device; it prints what is wrong.
bool runs_right(const char *source, trial *const *trials, int count);
bool compiles_without_spills(const char *source);

#endif
