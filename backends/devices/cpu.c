// The CPU as a device: its queues do everything at once.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backends/devices/driver.h"
#include "base/memory.h"

static kerf_status list(kerf_device_facts *out, int *count) {
  (void)snprintf(out->name, sizeof out->name, "CPU");
  out->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
  out->largest_block = out->memory_bytes;
  out->has_f64 = true;
  *count = 1;
  return NULL;
}

static kerf_status open_cpu(KERF_UNUSED void *state, KERF_UNUSED kerf_device_facts *facts) {
  return NULL;
}

static void close_cpu(KERF_UNUSED void *state) {}

static kerf_status allocate(KERF_UNUSED void *state, KERF_UNUSED kerf_memory_kind kind,
                            size_t bytes, void **out) {
  *out = kerf_alloc(bytes);
  return *out ? NULL : kerf_out_of_memory();
}

static void release(KERF_UNUSED void *state, KERF_UNUSED kerf_memory_kind kind, void *memory) {
  kerf_free(memory);
}

static kerf_status copy(KERF_UNUSED void *state, KERF_UNUSED kerf_device_queue queue, void *to,
                        const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return NULL;
}

static kerf_status mark(KERF_UNUSED void *state, KERF_UNUSED kerf_device_queue queue,
                        KERF_UNUSED void **event) {
  return NULL;
}

static kerf_status follow(KERF_UNUSED void *state, KERF_UNUSED kerf_device_queue queue,
                          KERF_UNUSED void *event) {
  return NULL;
}

static kerf_status reached(KERF_UNUSED void *state, KERF_UNUSED void *event, bool *out) {
  *out = true;
  return NULL;
}

static kerf_status finish(KERF_UNUSED void *state) { return NULL; }

const kerf_driver kerf_cpu_driver = {.list = list,
                                     .open = open_cpu,
                                     .close = close_cpu,
                                     .allocate = allocate,
                                     .release = release,
                                     .upload = copy,
                                     .download = copy,
                                     .mark = mark,
                                     .follow = follow,
                                     .reached = reached,
                                     .finish = finish};
