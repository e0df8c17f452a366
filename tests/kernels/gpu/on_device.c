// Runs trials on a device.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/devices/device.h"
#include "tests/kernels/gpu/trial.h"

static int oclgrind_log = -1;

bool has_oclgrind(void) { return access(KERF_OCLGRIND_ICD, R_OK) == 0; }

// Oclgrind reads these as it starts. It becomes the only platform, and reports into a file.
static bool choose_oclgrind(void) {
  if (oclgrind_log >= 0) return true;
  if (!has_oclgrind()) return false;
  oclgrind_log = memfd_create("oclgrind", 0);
  setenv("OCLGRIND_LOG", kerf_arena_printf(&test_arena, "/proc/self/fd/%d", oclgrind_log), 1);
  setenv("OCL_ICD_VENDORS", KERF_OCLGRIND_ICD, 1);
  setenv("OCLGRIND_LOCAL_MEM_SIZE", "49152", 1);
  setenv("OCLGRIND_NUM_THREADS", "1", 1);
  setenv("OCLGRIND_DATA_RACES", "1", 1);
  setenv("OCLGRIND_UNIFORM_WRITES", "1", 1);
  return true;
}

// Prints the start of what Oclgrind has reported since the last call.
static bool is_free_of_faults(void) {
  char report[600] = "";
  if (oclgrind_log < 0 || pread(oclgrind_log, report, sizeof report - 1, 0) == 0) return true;
  printf("\n%s\n", report);
  REQUIRE(ftruncate(oclgrind_log, 0) == 0);
  return false;
}

static bool is_near(const trial *t, double got, double want) {
  if (isnan(got) || isnan(want)) return isnan(got) && isnan(want);
  if (got == want) return want != 0 || signbit(got) == signbit(want) || t->absolute > 0;
  return isfinite(want) && fabs(got - want) <= t->absolute + t->relative * fabs(want);
}

static bool holds(const trial *t, int index, const void *got) {
  const trial_buffer *buffer = &t->buffers.at[index];
  const void *want = buffer->after ? buffer->after : buffer->before;
  kerf_dtype dtype = buffer->dtype == KERF_BOOL ? KERF_U8 : buffer->dtype;
  for (int64_t i = 0; i < buffer->count; i++) {
    kerf_scalar x = kerf_load(dtype, got, i), y = kerf_load(dtype, want, i);
    if (kerf_dtype_is_float(dtype) ? is_near(t, x.f, y.f) : x.u == y.u) continue;
    printf("\nelement %" PRId64 " of buffer %d is %.17g (%#" PRIx64 "), not %.17g (%#" PRIx64 ")\n",
           i, index, kerf_load_double(dtype, got, i), x.u, kerf_load_double(dtype, want, i), y.u);
    return false;
  }
  return true;
}

static size_t bytes_of(const trial_buffer *buffer) {
  return (size_t)buffer->count * kerf_dtype_size(buffer->dtype);
}

static void *place(kerf_device *device, const trial_buffer *buffer, kerf_memory *memory) {
  size_t bytes = bytes_of(buffer);
  if (bytes == 0) return NULL;
  REQUIRE_OK(kerf_device_allocate(device, KERF_DEVICE_MEMORY, bytes, "a test", memory));
  REQUIRE_OK(kerf_device_write(device, memory->at,
                               buffer->before ? buffer->before : new_buffer(bytes), bytes));
  return memory->at + buffer->origin * (int64_t)kerf_dtype_size(buffer->dtype);
}

static bool passes(kerf_device *device, void *module, const trial *t) {
  kerf_memory memory[KERF_GPU_MAX_BUFFERS] = {0};
  void *addresses[KERF_GPU_MAX_BUFFERS] = {0};
  const trial_buffer scratch = {KERF_U8, (int64_t)t->kernel->scratch_bytes};
  for (int i = 0; i <= t->buffers.count; i++)
    addresses[i] = place(device, i < t->buffers.count ? &t->buffers.at[i] : &scratch, &memory[i]);
  for (const kerf_gpu_kernel *kernel = t->kernel; kernel; kernel = kernel->next) {
    void *function = NULL;
    REQUIRE_OK(kerf_device_find(device, module, kernel->name, &function));
    kerf_launch_grid grid = {t->groups ? t->groups : kernel->groups, kernel->group_size};
    kerf_device_launch(device, function, grid, addresses, kernel->buffer_count);
  }
  REQUIRE_OK(kerf_device_finish(device));
  bool right = is_free_of_faults();
  for (int i = 0; right && i < t->buffers.count; i++) {
    size_t bytes = bytes_of(&t->buffers.at[i]);
    void *got = new_buffer(bytes);
    if (bytes) REQUIRE_OK(kerf_device_read(device, got, memory[i].at, bytes));
    right = holds(t, i, got);
  }
  for (int i = 0; i <= t->buffers.count; i++) kerf_memory_release(&memory[i]);
  if (!right) printf("in %s, run as %s\n", t->label, t->kernel->name);
  return right;
}

bool runs_right(const char *source, trial *const *trials, int count) {
  if (targets("oclgrind") && !choose_oclgrind()) {
    test_skip("Oclgrind is not installed");
    return true;
  }
  kerf_device_facts facts[KERF_MAX_GPUS];
  int found = 0;
  REQUIRE_OK(kerf_list_devices(targets("cuda") ? KERF_ON_CUDA : KERF_ON_OPENCL, facts, &found));
  REQUIRE(!targets("oclgrind") || strstr(facts[0].name, "Oclgrind"));
  kerf_device device = {facts[0]};
  void *module = NULL;
  REQUIRE_OK(kerf_device_open(&device));
  REQUIRE_OK(kerf_device_build(&device, source, &module));
  bool right = true;
  for (int i = 0; i < count; i++) right &= passes(&device, module, trials[i]);
  kerf_device_unload(&device, module);
  kerf_device_close(&device);
  return right;
}
