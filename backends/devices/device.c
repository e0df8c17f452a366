#include <assert.h>
#include <string.h>

#include "backends/devices/cache.h"
#include "backends/devices/driver.h"
#include "base/memory.h"

const char *const kerf_driver_names[] = {"cpu", "opencl", "cuda"};
static const kerf_driver *const drivers[] = {&kerf_cpu_driver, &kerf_opencl_driver,
                                             &kerf_cuda_driver};

enum { LOG_BYTES = 600 };  // An error must be short enough to cross ranks.

static kerf_status on(const kerf_device *device, const char *doing, kerf_status status) {
  if (!status) return NULL;
  return kerf_status_while(status, "%s on %s device %d (%s)", doing,
                           kerf_driver_names[device->facts.kind], device->facts.ordinal,
                           device->facts.name);
}

kerf_status kerf_list_devices(kerf_driver_kind kind, kerf_device_facts *out, int *count) {
  memset(out, 0, KERF_MAX_GPUS * sizeof *out);
  *count = 0;
  KERF_TRY(drivers[kind]->list(out, count));
  for (int i = 0; i < *count; i++) {
    out[i].kind = kind;
    out[i].ordinal = i;
  }
  return NULL;
}

kerf_status kerf_device_open(kerf_device *device) {
  if (device->driver) return NULL;
  device->state = kerf_alloc_zeroed(drivers[device->facts.kind]->state_bytes);
  if (!device->state) return kerf_out_of_memory();
  device->driver = drivers[device->facts.kind];
  kerf_status status = device->driver->open(device->state, &device->facts);
  if (status) kerf_device_close(device);
  return on(device, "starting", status);
}

void kerf_device_close(kerf_device *device) {
  if (device->driver) device->driver->close(device->state);
  kerf_free(device->state);
  kerf_status_free(device->failure);
  *device = (kerf_device){device->facts};
}

static kerf_status no_room(const kerf_device *device, kerf_memory_kind kind, size_t bytes,
                           const char *purpose) {
  const kerf_device_facts *facts = &device->facts;
  if (facts->kind == KERF_ON_CPU || kind == KERF_PINNED_MEMORY) {
    kerf_status status =
        KERF_ERROR(KERF_NO_MEMORY, "out of memory for %zu bytes of %s", bytes, purpose);
    return facts->kind == KERF_ON_CPU ? status : on(device, "pinning it for copies", status);
  }
  bool is_too_large = bytes > facts->largest_block && facts->largest_block < facts->memory_bytes;
  return KERF_ERROR(KERF_NO_MEMORY,
                    "%s device %d (%s) is out of memory for %zu bytes of %s: this rank holds %zu "
                    "bytes there, and %s %" PRIu64
                    "; use a smaller batch, or split the model over more devices",
                    kerf_driver_names[facts->kind], facts->ordinal, facts->name, bytes, purpose,
                    device->held_bytes, is_too_large ? "one buffer may have" : "the device has",
                    is_too_large ? facts->largest_block : facts->memory_bytes);
}

kerf_status kerf_device_allocate(kerf_device *device, kerf_memory_kind kind, size_t bytes,
                                 const char *purpose, kerf_memory *out) {
  *out = (kerf_memory){0};
  // Some OpenCL drivers promise more than they have, and fail only in a later launch.
  size_t held = kind == KERF_DEVICE_MEMORY ? bytes : 0;
  const kerf_device_facts *facts = &device->facts;
  if (facts->kind != KERF_ON_CPU &&
      (held > facts->largest_block || device->held_bytes + held > facts->memory_bytes))
    return no_room(device, kind, bytes, purpose);
  void *at = NULL;
  kerf_status status = device->driver->allocate(device->state, kind, bytes ? bytes : 1, &at);
  if (kerf_status_code(status) == KERF_NO_MEMORY)
    return kerf_status_first(no_room(device, kind, bytes, purpose), status);
  KERF_TRY(on(device, "allocating memory", status));
  kerf_place_memory(at, bytes, device->numa_nodes);
  device->held_bytes += held;
  *out = (kerf_memory){at, bytes, device, kind};
  return NULL;
}

void kerf_memory_release(kerf_memory *memory) {
  if (!memory->at) return;
  memory->device->driver->release(memory->device->state, memory->kind, memory->at);
  if (memory->kind == KERF_DEVICE_MEMORY) memory->device->held_bytes -= memory->bytes;
  *memory = (kerf_memory){0};
}

kerf_status kerf_device_reserve(kerf_device *device, kerf_memory_kind kind, size_t bytes,
                                const char *purpose, kerf_memory *memory) {
  if (memory->at && bytes <= memory->bytes) return NULL;
  kerf_memory larger;
  KERF_TRY(kerf_device_allocate(device, kind, bytes, purpose, &larger));
  kerf_memory_release(memory);
  *memory = larger;
  return NULL;
}

// Calls a driver's function, unless the device has failed.
#define QUEUE(device, doing, function, ...) \
  if (!(device)->failure)                   \
  (device)->failure = on(device, doing, (device)->driver->function((device)->state, __VA_ARGS__))

void kerf_device_upload(kerf_device *device, kerf_device_queue queue, void *to, const void *from,
                        size_t bytes) {
  if (bytes == 0) return;
  device->uploaded_bytes += bytes;
  QUEUE(device, "copying from the host", upload, queue, to, from, bytes);
}

void kerf_device_download(kerf_device *device, kerf_device_queue queue, void *to, const void *from,
                          size_t bytes) {
  if (bytes == 0) return;
  device->downloaded_bytes += bytes;
  QUEUE(device, "copying to the host", download, queue, to, from, bytes);
}

kerf_status kerf_device_write(kerf_device *device, void *to, const void *from, size_t bytes) {
  kerf_device_upload(device, KERF_COMPUTE_QUEUE, to, from, bytes);
  return kerf_device_finish(device);
}

kerf_status kerf_device_read(kerf_device *device, void *to, const void *from, size_t bytes) {
  kerf_device_download(device, KERF_COMPUTE_QUEUE, to, from, bytes);
  return kerf_device_finish(device);
}

void kerf_device_mark(kerf_device *device, kerf_device_queue queue, kerf_mark *mark) {
  QUEUE(device, "running", mark, queue, &mark->event);
}

void kerf_device_follow(kerf_device *device, kerf_device_queue queue, kerf_mark mark) {
  QUEUE(device, "running", follow, queue, mark.event);
}

kerf_status kerf_device_reached(kerf_device *device, kerf_mark mark, bool *out) {
  *out = false;
  QUEUE(device, "running", reached, mark.event, out);
  return kerf_status_copy(device->failure);
}

void kerf_device_forget(kerf_device *device, kerf_mark *mark) {
  if (mark->event) device->driver->forget(device->state, mark->event);
  mark->event = NULL;
}

kerf_status kerf_device_finish(kerf_device *device) {
  // Even after a failure, since earlier copies may still be using the host's memory.
  kerf_status late = on(device, "running", device->driver->finish(device->state));
  kerf_status early = device->failure;
  device->failure = NULL;
  return kerf_status_first(early, late);
}

kerf_status kerf_build_failure(const char *log) {
  const char *from = strstr(log, "error");
  while (from && from > log && from[-1] != '\n') from--;
  if (!from) from = log;
  int length = (int)strnlen(from, LOG_BYTES);
  while (length > 0 && from[length - 1] == '\n') length--;
  return KERF_ERROR(KERF_SYSTEM, "a GPU kernel does not build:\n%.*s", length, from);
}

static kerf_status build(kerf_arena *scratch, kerf_device *device, const char *source,
                         void **module) {
  const kerf_driver *driver = device->driver;
  kerf_cache_entry entry = kerf_cache_entry_for(scratch, driver->toolchain(device->state), source);
  kerf_binary binary = kerf_cache_read(scratch, &entry);
  if (binary.bytes) {
    kerf_status refusal = driver->load(device->state, binary, module);
    if (!refusal) return NULL;
    kerf_status_free(refusal);
  }
  kerf_status status = driver->compile(device->state, scratch, source, module, &binary);
  if (status) return kerf_cache_keep_source(scratch, &entry, source, status);
  if (binary.bytes) kerf_cache_write(&entry, binary);
  return NULL;
}

static kerf_status build_guarded(kerf_device *device, const char *source, void **module) {
  KERF_RETURN_GUARDED(scratch, build(scratch, device, source, module));
}

kerf_status kerf_device_build(kerf_device *device, const char *source, void **module) {
  *module = NULL;
  kerf_status status = build_guarded(device, source, module);
  if (!status) return NULL;
  kerf_device_unload(device, *module);
  *module = NULL;
  return on(device, "building kernels", status);
}

kerf_status kerf_device_find(kerf_device *device, void *module, const char *name, void **function) {
  return on(device, "loading a kernel",
            device->driver->find(device->state, module, name, function));
}

void kerf_device_unload(kerf_device *device, void *module) {
  if (module) device->driver->unload(device->state, module);
}

void kerf_device_launch(kerf_device *device, void *function, kerf_launch_grid grid,
                        void *const *buffers, int count) {
  assert(count <= KERF_MAX_KERNEL_BUFFERS);
  device->launches++;
  QUEUE(device, "launching a kernel", launch, function, grid, buffers, count);
}

kerf_status kerf_device_plan_call(kerf_device *device, const kerf_library_call *call, void **plan) {
  *plan = NULL;
  if (!device->driver->plan) return NULL;
  return on(device, "planning a library's call", device->driver->plan(device->state, call, plan));
}

void kerf_device_call(kerf_device *device, void *plan, void *const *buffers) {
  device->launches++;
  QUEUE(device, "calling a library", call, plan, buffers);
}

void kerf_device_drop_plan(kerf_device *device, void **plan) {
  if (*plan) device->driver->drop_plan(device->state, *plan);
  *plan = NULL;
}

// A launch that is at fault itself fails again when it is queued plainly.
bool kerf_device_record(kerf_device *device, void (*launch_all)(void *context), void *context,
                        kerf_recording *out) {
  const kerf_driver *driver = device->driver;
  if (!driver->begin_recording || device->failure) return false;
  uint64_t before = device->launches;
  kerf_status refusal = driver->begin_recording(device->state);
  if (!refusal) {
    launch_all(context);
    refusal =
        kerf_status_first(device->failure, driver->end_recording(device->state, &out->handle));
  }
  out->launches = device->launches - before;
  device->launches = before;
  device->failure = NULL;
  if (refusal) kerf_device_drop_recording(device, out);
  kerf_status_free(refusal);
  return out->handle != NULL;
}

void kerf_device_replay(kerf_device *device, const kerf_recording *recording) {
  device->launches += recording->launches;
  QUEUE(device, "launching kernels", replay, recording->handle);
}

void kerf_device_drop_recording(kerf_device *device, kerf_recording *recording) {
  if (recording->handle) device->driver->drop_recording(device->state, recording->handle);
  recording->handle = NULL;
}
