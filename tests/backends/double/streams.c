// The double's streams, events, modules and launches. Work is done only when it is asked about, and
// then just the next piece of what the answer depends on.
#include <stdlib.h>
#include <string.h>

#include "tests/backends/double/inside.h"

enum { ILLEGAL_ADDRESS = 700, NOT_FOUND = 500, UNKNOWN = 999 };

// The stream, once it has done this many tasks.
struct CUevent_st {
  CUstream stream;
  long count;
};

typedef struct task {
  struct task *next;
  struct CUevent_st awaited;
  void (*run)(void *work);
  _Alignas(16) char work[];
} task;

struct CUstream_st {
  task *first, **last;
  long queued, done;
};

void enqueue(CUstream stream, void (*run)(void *work), const void *work, size_t bytes) {
  check_object(stream);
  if (is_capturing()) {
    capture(stream, run, work, bytes);
    return;
  }
  task *t = calloc(1, sizeof *t + bytes);
  DEMAND(t);
  t->run = run;
  memcpy(run ? (void *)t->work : &t->awaited, work, bytes);
  *(stream->first ? stream->last : &stream->first) = t;
  stream->last = &t->next;
  stream->queued++;
}

static bool has_happened(const struct CUevent_st *event) {
  return !event->stream || event->stream->done >= event->count;
}

static void step(CUstream stream) {
  while (!has_happened(&stream->first->awaited)) stream = stream->first->awaited.stream;
  task *t = stream->first;
  if (t->run) t->run(t->work);
  stream->first = t->next;
  stream->done++;
  free(t);
}

unsigned cuStreamCreate(CUstream *stream, unsigned flags) {
  MAY_FAIL(UNKNOWN);
  DEMAND(flags == KERF_CU_STREAM_NON_BLOCKING);
  *stream = new_object(sizeof **stream);
  return 0;
}

unsigned cuStreamSynchronize(CUstream stream) {
  check_object(stream);
  DEMAND(!is_capturing());
  while (stream->first) step(stream);
  MAY_FAIL(ILLEGAL_ADDRESS);
  return 0;
}

// CUDA would let the work go on, but kerf frees what it uses.
unsigned cuStreamDestroy_v2(CUstream stream) {
  for (task *t = stream->first, *next; t; t = next) {
    DEMAND(!t->run);
    next = t->next;
    free(t);
  }
  free_object(stream);
  return 0;
}

unsigned cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  MAY_FAIL(UNKNOWN);
  check_object(event);
  DEMAND(flags == 0 && event->stream && !is_capturing());
  enqueue(stream, NULL, event, sizeof *event);
  return 0;
}

unsigned cuEventCreate(CUevent *event, KERF_UNUSED unsigned flags) {
  MAY_FAIL(UNKNOWN);
  *event = new_object(sizeof **event);
  return 0;
}

unsigned cuEventRecord(CUevent event, CUstream stream) {
  MAY_FAIL(UNKNOWN);
  check_object(event);
  check_object(stream);
  DEMAND(!is_capturing());
  *event = (struct CUevent_st){stream, stream->queued};
  return 0;
}

unsigned cuEventQuery(CUevent event) {
  MAY_FAIL(ILLEGAL_ADDRESS);
  check_object(event);
  DEMAND(event->stream && !is_capturing());
  if (has_happened(event)) return 0;
  step(event->stream);
  return KERF_CUDA_ERROR_NOT_READY;
}

unsigned cuEventDestroy_v2(CUevent event) {
  free_object(event);
  return 0;
}

struct CUfunc_st {
  CUfunction next;
  void *built;
  int buffer_count;
};

// The double's NVRTC gives the source as the binary.
struct CUmod_st {
  void *built;
  CUfunction functions;
  char source[];
};

unsigned cuModuleLoadData(CUmodule *module, const void *image) {
  MAY_FAIL(UNKNOWN);
  DEMAND(!is_capturing());
  size_t bytes = strlen(image) + 1;
  *module = new_object(sizeof **module + bytes);
  memcpy((*module)->source, image, bytes);
  if (backing()) must(kerf_device_build(backing(), image, &(*module)->built));
  return 0;
}

unsigned cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name) {
  MAY_FAIL(UNKNOWN);
  check_object(module);
  const char *at = strstr(module->source, name);
  if (!at) return NOT_FOUND;
  CUfunction function = *out = new_object(sizeof *function);
  int commas = 0;
  for (; *at != ')'; at++) commas += *at == ',';
  *function = (struct CUfunc_st){module->functions, .buffer_count = (commas + 1) / 2};
  module->functions = function;
  if (backing()) must(kerf_device_find(backing(), module->built, name, &function->built));
  return 0;
}

unsigned cuModuleUnload(CUmodule module) {
  for (CUfunction function = module->functions, next; function; function = next) {
    next = function->next;
    free_object(function);
  }
  if (backing()) kerf_device_unload(backing(), module->built);
  free_object(module);
  return 0;
}

typedef struct launch {
  CUfunction function;
  kerf_launch_grid grid;
  void *buffers[KERF_MAX_KERNEL_BUFFERS];
} launch;

static void run_kernel(void *work) {
  const launch *l = work;
  if (backing())
    kerf_device_launch(backing(), l->function->built, l->grid, l->buffers,
                       l->function->buffer_count);
}

unsigned cuLaunchKernel(CUfunction function, unsigned groups, unsigned groups_y, unsigned groups_z,
                        unsigned size, unsigned size_y, unsigned size_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
  MAY_FAIL(UNKNOWN);
  check_object(function);
  DEMAND(groups >= 1 && groups <= INT32_MAX && groups_y == 1 && groups_z == 1);
  DEMAND(size >= 1 && size <= 1024 && size_y == 1 && size_z == 1 && shared_bytes == 0 && !extra);
  launch l = {function, {groups, (int)size}};
  for (int i = 0; i < function->buffer_count; i++) {
    CUdeviceptr base = *(CUdeviceptr *)arguments[2 * i];
    l.buffers[i] = (void *)(uintptr_t)(base + *(int64_t *)arguments[2 * i + 1]);
    DEMAND(base % 16 == 0 && (!l.buffers[i] || is_on_device(l.buffers[i], 0)));
  }
  enqueue(stream, run_kernel, &l, sizeof l);
  return 0;
}
