#include "tests/kernels/gpu/trial.h"

#include <stdlib.h>
#include <string.h>

static KERF_ARRAY(trial *) waiting;

bool targets(const char *name) {
  const char *target = getenv("KERF_TEST_TARGET");
  return strcmp(target ? target : "", name) == 0;
}

int seed_count(int usual) {
  const char *asked = getenv("KERF_TEST_SEEDS");
  return asked ? (int)strtol(asked, NULL, 10) : usual;
}

trial *new_trial(const char *label, const char *kind, const kerf_gpu_kernel *kernel) {
  trial *t = KERF_NEW(&test_arena, trial, 1);
  *t = (trial){label, kernel};
  KERF_PUSH(&test_arena, waiting, t);
  if (kind && strncmp(kernel->name, kind, strlen(kind)) != 0) {
    printf("\n%s runs as %s, not as %s\n", label, kernel->name, kind);
    CU_FAIL("the case misses its kernel");
  }
  return t;
}

void add_buffer(trial *t, trial_buffer buffer) { KERF_PUSH(&test_arena, t->buffers, buffer); }

void add_slots(trial *t, const test_program *p) {
  for (int s = 0; s < p->program.slot_count; s++)
    add_buffer(t, (trial_buffer){p->slots[s].dtype, p->layouts[s].count, p->layouts[s].origin,
                                 p->got[s], p->want[s]});
}

static void expect_within_limits(const trial *t) {
  for (const kerf_gpu_kernel *kernel = t->kernel; kernel; kernel = kernel->next) {
    CU_ASSERT(kernel->group_size <= 256 && kernel->local_bytes <= 48 << 10 && kernel->groups > 0);
    CU_ASSERT_EQUAL(kernel->buffer_count, t->buffers.count + (t->kernel->scratch_bytes > 0));
  }
}

void run_trials(void) {
  trial *const *trials = waiting.at;
  int count = waiting.count;
  memset(&waiting, 0, sizeof waiting);
  const kerf_gpu_kernel **kernels = KERF_NEW(&test_arena, const kerf_gpu_kernel *, count);
  for (int i = 0; i < count; i++) {
    expect_within_limits(trials[i]);
    kernels[i] = trials[i]->kernel;
  }
  const char *source = kerf_gpu_program(&test_arena, kernels, count);
  if (targets("nvrtc"))
    CU_ASSERT(compiles_without_spills(source))
  else if (!targets(""))
    CU_ASSERT(runs_right(source, trials, count))
  free_buffers();
}
