// The double's devices, contexts, memory and failures.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "tests/backends/double/double.h"
#include "tests/backends/double/inside.h"

enum { GPUS = 2, MEMORY_BYTES = 1 << 30, MOST_NAMES = 128, MOST_BLOCKS = 256, DEEPEST = 4 };
enum { INVALID_VALUE = 1, UNKNOWN = 999 };

// It is shared with child processes, since kerf compiles in one.
static struct {
  struct {
    const char *name;
    int count;
  } calls[MOST_NAMES];
  bool has_failed;
} * tally;
static bool is_started;
static struct CUctx_st contexts[GPUS];
static CUcontext stack[DEEPEST];
static int depth, visible[GPUS], visible_count;
static kerf_device opencl;

__attribute__((constructor)) static void start_tally(void) {
  tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

void breach(const char *function, const char *rule) {
  (void)fprintf(stderr, "the CUDA double: in %s, it does not hold that %s\n", function, rule);
  abort();
}

void must(kerf_status status) {
  if (status) breach("OpenCL", kerf_status_message(status));
}

int double_calls(const char *name) {
  int count = 0;
  for (int i = 0; tally->calls[i].name; i++)
    if (strncmp(tally->calls[i].name, name, strcspn(name, " ")) == 0)
      count += tally->calls[i].count;
  return count;
}

bool double_rewind(void) {
  DEMAND(depth == 0);
  bool had_failed = tally->has_failed;
  memset(tally, 0, sizeof *tally);
  return had_failed;
}

bool should_fail(const char *function) {
  int i = 0;
  while (tally->calls[i].name && tally->calls[i].name != function) i++;
  tally->calls[i].name = function;
  tally->calls[i].count++;
  const char *asked = getenv("KERF_DOUBLE_FAIL");
  size_t length = asked ? strcspn(asked, " ") : 0;
  bool fails = asked && strncmp(function, asked, length) == 0 &&
               double_calls(asked) == strtol(asked + length, NULL, 10);
  tally->has_failed |= fails;
  return fails;
}

kerf_device *backing(void) { return getenv("KERF_DOUBLE_DRY") ? NULL : &opencl; }

unsigned cuGetErrorName(unsigned error, const char **name) {
  *name =
      error == KERF_CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN";
  return 0;
}

unsigned cuGetErrorString(KERF_UNUSED unsigned error, const char **text) {
  *text = "as the test asked";
  return 0;
}

unsigned cuInit(unsigned flags) {
  MAY_FAIL(UNKNOWN);
  DEMAND(flags == 0);
  const char *list = getenv("CUDA_VISIBLE_DEVICES");
  visible_count = 0;
  for (list = list ? list : "0,1"; (*list == '0' || *list == '1') && visible_count < GPUS;) {
    visible[visible_count++] = *list++ - '0';
    list += *list == ',';
  }
  if (visible_count == 0) return KERF_CUDA_ERROR_NO_DEVICE;
  if (backing() && !opencl.driver) {
    kerf_device_facts facts[KERF_MAX_GPUS];
    int count = 0;
    must(kerf_list_devices(KERF_ON_OPENCL, facts, &count));
    opencl.facts = facts[0];
    must(kerf_device_open(&opencl));
  }
  is_started = true;
  return 0;
}

unsigned cuDriverGetVersion(int *version) {
  MAY_FAIL(UNKNOWN);
  const char *asked = getenv("KERF_DOUBLE_VERSION");
  *version = asked ? (int)strtol(asked, NULL, 10) : 99000;
  return 0;
}

unsigned cuDeviceGetCount(int *count) {
  MAY_FAIL(UNKNOWN);
  DEMAND(is_started);
  *count = visible_count;
  return 0;
}

// A device's handle is not its ordinal.
enum { FIRST_HANDLE = 70 };
static int gpu_of(int device) {
  DEMAND(is_started && device >= FIRST_HANDLE && device < FIRST_HANDLE + GPUS);
  return device - FIRST_HANDLE;
}

unsigned cuDeviceGet(int *device, int ordinal) {
  MAY_FAIL(UNKNOWN);
  DEMAND(ordinal >= 0 && ordinal < visible_count);
  *device = FIRST_HANDLE + visible[ordinal];
  return 0;
}

unsigned cuDeviceGetName(char *name, int length, int device) {
  MAY_FAIL(UNKNOWN);
  (void)snprintf(name, (size_t)length, "Double %d", gpu_of(device));
  return 0;
}

unsigned cuDeviceGetPCIBusId(char *id, int length, int device) {
  DEMAND(length >= 13);
  (void)snprintf(id, (size_t)length, "0000:%02X:00.0",
                 0x3b + (getenv("KERF_DOUBLE_MIG") ? 0 : gpu_of(device)));
  return 0;
}

unsigned cuDeviceGetUuid_v2(CUuuid *uuid, int device) {
  MAY_FAIL(UNKNOWN);
  memset(uuid, 1 + gpu_of(device), 16);
  return 0;
}

int capability(void) {
  const char *asked = getenv("KERF_DOUBLE_SM");
  return asked ? (int)strtol(asked, NULL, 10) : 90;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
  gpu_of(device);
  switch (attribute) {
    case KERF_CU_DEVICE_ATTRIBUTE_CLOCK_RATE: *value = 1980000; return 0;
    case KERF_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 132; return 0;
    case KERF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; return 0;
    case KERF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; return 0;
    default: return INVALID_VALUE;
  }
}

unsigned cuDeviceTotalMem_v2(size_t *bytes, int device) {
  MAY_FAIL(UNKNOWN);
  gpu_of(device);
  *bytes = MEMORY_BYTES;
  return 0;
}

unsigned cuDevicePrimaryCtxRetain(CUcontext *context, int device) {
  MAY_FAIL(KERF_CUDA_ERROR_OUT_OF_MEMORY);
  *context = &contexts[gpu_of(device)];
  (*context)->users++;
  return 0;
}

unsigned cuDevicePrimaryCtxRelease_v2(int device) {
  CUcontext context = &contexts[gpu_of(device)];
  context->users--;
  DEMAND(context->users > 0 || (context->users == 0 && context->objects == 0));
  return 0;
}

unsigned cuCtxPushCurrent_v2(CUcontext context) {
  DEMAND(context->users > 0 && depth < DEEPEST);
  stack[depth++] = context;
  return 0;
}

unsigned cuCtxPopCurrent_v2(CUcontext *context) {
  DEMAND(depth > 0);
  *context = stack[--depth];
  return 0;
}

static CUcontext current(void) {
  DEMAND(depth > 0);
  return stack[depth - 1];
}

// An object's context stands before it.
void *new_object(size_t bytes) {
  CUcontext *object = calloc(1, 2 * sizeof(CUcontext) + bytes);
  DEMAND(object);
  *object = current();
  current()->objects++;
  return object + 2;
}

void check_object(const void *object) { DEMAND(((const CUcontext *)object)[-2] == current()); }

void free_object(void *object) {
  check_object(object);
  current()->objects--;
  free((CUcontext *)object - 2);
}

typedef struct block {
  CUcontext context;
  uintptr_t at;
  size_t bytes;
  bool is_pinned;
  kerf_memory memory;
} block;
static block blocks[MOST_BLOCKS];

static block *block_at(uintptr_t address, size_t bytes, bool is_pinned) {
  for (block *b = blocks; b < blocks + MOST_BLOCKS; b++)
    if (b->context && b->is_pinned == is_pinned && address >= b->at &&
        address + bytes <= b->at + b->bytes)
      return b;
  return NULL;
}

bool is_on_device(const void *address, size_t bytes) {
  const block *b = block_at((uintptr_t)address, bytes, false);
  if (is_capturing()) capture(NULL, NULL, (const void *)&address, sizeof address);
  return b && b->context == current();
}

static block *new_block(size_t bytes, bool is_pinned) {
  block *b = blocks;
  while (b->context) DEMAND(++b < blocks + MOST_BLOCKS);
  DEMAND(bytes > 0 && !is_capturing());
  *b = (block){current(), .bytes = bytes, .is_pinned = is_pinned};
  current()->objects++;
  return b;
}

// Memory starts as NaNs.
static void *poisoned(size_t bytes) {
  void *memory = aligned_alloc(KERF_ALIGNMENT, kerf_align_up(bytes, KERF_ALIGNMENT));
  DEMAND(memory);
  return memset(memory, 0xff, bytes);
}

unsigned cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  MAY_FAIL(KERF_CUDA_ERROR_OUT_OF_MEMORY);
  block *b = new_block(bytes, false);
  if (backing()) {
    void *nans = poisoned(bytes);
    must(kerf_device_allocate(backing(), KERF_DEVICE_MEMORY, bytes, "a test", &b->memory));
    must(kerf_device_write(backing(), b->memory.at, nans, bytes));
    free(nans);
  }
  *address = b->at = backing() ? (uintptr_t)b->memory.at : (uintptr_t)(b - blocks + 1) << 48;
  return 0;
}

unsigned cuMemHostAlloc(void **memory, size_t bytes, KERF_UNUSED unsigned flags) {
  MAY_FAIL(KERF_CUDA_ERROR_OUT_OF_MEMORY);
  *memory = poisoned(bytes);
  new_block(bytes, true)->at = (uintptr_t)*memory;
  return 0;
}

static void free_block(uintptr_t address, bool is_pinned) {
  block *b = block_at(address, 1, is_pinned);
  DEMAND(b && b->at == address && b->context == current() && !is_capturing());
  kerf_memory_release(&b->memory);
  current()->objects--;
  *b = (block){0};
}

unsigned cuMemFree_v2(CUdeviceptr address) {
  free_block(address, false);
  return 0;
}

unsigned cuMemFreeHost(void *memory) {
  free_block((uintptr_t)memory, true);
  free(memory);
  return 0;
}

typedef struct copy {
  void *device, *host;
  size_t bytes;
  bool owns_host;
} copy;

static void copy_up(void *work) {
  copy *c = work;
  if (backing()) must(kerf_device_write(backing(), c->device, c->host, c->bytes));
  if (c->owns_host) free(c->host);
}

static void copy_down(void *work) {
  copy *c = work;
  if (backing()) must(kerf_device_read(backing(), c->host, c->device, c->bytes));
  if (!backing()) memset(c->host, 0, c->bytes);
  if (getenv("KERF_DOUBLE_SPOIL")) memset(c->host, 0x41, (c->bytes + 1) / 2);
}

// Pageable memory is read at once, and pinned memory only in the copy's turn.
unsigned cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  MAY_FAIL(UNKNOWN);
  copy c = {(void *)(uintptr_t)to, (void *)from, bytes, !block_at((uintptr_t)from, bytes, true)};
  DEMAND(is_on_device(c.device, bytes) && !is_capturing());
  if (c.owns_host) c.host = memcpy(poisoned(bytes), from, bytes);
  enqueue(stream, copy_up, &c, sizeof c);
  return 0;
}

unsigned cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  MAY_FAIL(UNKNOWN);
  copy c = {(void *)(uintptr_t)from, to, bytes};
  DEMAND(is_on_device(c.device, bytes) && !is_capturing());
  enqueue(stream, copy_down, &c, sizeof c);
  // A copy into pageable memory holds its caller until the stream has done it.
  return block_at((uintptr_t)to, bytes, true) ? 0 : cuStreamSynchronize(stream);
}
