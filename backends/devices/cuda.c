// The CUDA driver. It works in the GPU's primary context, which cuBLAS and the caller's own CUDA
// code share. Each call pushes that and pops it again, so the caller's threads keep their own.
#include <stdio.h>
#include <stdlib.h>

#include "backends/devices/nvidia.h"
#include "backends/devices/nvrtc.h"
#include "base/map.h"

enum { BLOCK_ALIGNMENT = 256 };  // Of what cuMemAlloc gives.

typedef struct library {
  KERF_CUDA_FUNCTIONS(KERF_FUNCTION_POINTER)
} library;

typedef struct cuda {
  library cu;
  int device;
  CUcontext context;
  CUstream streams[KERF_QUEUE_COUNT];
  kerf_nvrtc nvrtc;
  kerf_nvidia nvidia;
} cuda;

static kerf_status check(const library *cu, const char *call, unsigned result) {
  if (result == 0) return NULL;
  const char *name = NULL, *meaning = NULL;
  cu->cuGetErrorName(result, &name);
  cu->cuGetErrorString(result, &meaning);
  return KERF_ERROR(result == KERF_CUDA_ERROR_OUT_OF_MEMORY ? KERF_NO_MEMORY : KERF_SYSTEM,
                    "%s failed with %s (%u): %s", call, name ? name : "a CUDA error", result,
                    meaning ? meaning : "unknown");
}
#define CALL(cu, name, ...) check(cu, #name, (cu)->name(__VA_ARGS__))

static kerf_status leave(const cuda *c, kerf_status status) {
  CUcontext popped;
  return kerf_status_first(status, CALL(&c->cu, cuCtxPopCurrent, &popped));
}

// Returns the status of `work`, done in the context.
#define RETURN_IN_CONTEXT(c, work)                            \
  do {                                                        \
    KERF_TRY(CALL(&(c)->cu, cuCtxPushCurrent, (c)->context)); \
    return leave(c, work);                                    \
  } while (0)
// For letting go of things, where a failure changes nothing.
#define DO_IN_CONTEXT(c, work)                                                                   \
  do {                                                                                           \
    if ((c)->cu.cuCtxPushCurrent((c)->context) == 0) kerf_status_free(leave(c, ((work), NULL))); \
  } while (0)

static kerf_status no_device(void) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (!visible) return KERF_ERROR(KERF_SYSTEM, "the CUDA driver finds no GPU");
  return KERF_ERROR(KERF_SYSTEM, "the CUDA driver finds no GPU with CUDA_VISIBLE_DEVICES='%.100s'",
                    visible);
}

// A bare libcuda.so may be the toolkit's stub.
static kerf_status start(library *cu, int *version) {
  static const char *const files[] = {"libcuda.so.1", NULL};
  static const char *const symbols[] = {KERF_CUDA_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  KERF_TRY(kerf_library_open("the CUDA driver", files, symbols, cu));
  unsigned result = cu->cuInit(0);
  KERF_TRY(result == KERF_CUDA_ERROR_NO_DEVICE ? no_device() : check(cu, "cuInit", result));
  return CALL(cu, cuDriverGetVersion, version);
}

#define ASK(cu, device, what, out) \
  CALL(cu, cuDeviceGetAttribute, out, KERF_CU_DEVICE_ATTRIBUTE_##what, device)

static kerf_status find_capability(const library *cu, int device, int *out) {
  int major = 0, minor = 0;
  KERF_TRY(ASK(cu, device, COMPUTE_CAPABILITY_MAJOR, &major));
  KERF_TRY(ASK(cu, device, COMPUTE_CAPABILITY_MINOR, &minor));
  *out = 10 * major + minor;
  return NULL;
}

// How many times faster than f32 the tensor cores multiply 16-bit floats, by NVIDIA's data sheets.
static double tensor_speedup(int capability) {
  if (capability < 70) return 1;
  if (capability < 80) return 8;
  return capability % 10 == 0 && capability < 120 ? 15 : 4;  // The A100, H100 and B200; the rest.
}

static kerf_status describe(const library *cu, int version, int ordinal, kerf_device_facts *out) {
  int device = 0, capability = 0, processors = 0, kilohertz = 0;
  size_t bytes = 0;
  KERF_TRY(CALL(cu, cuDeviceGet, &device, ordinal));
  KERF_TRY(CALL(cu, cuDeviceGetName, out->name, sizeof out->name - 1, device));
  KERF_TRY(CALL(cu, cuDeviceTotalMem, &bytes, device));
  KERF_TRY(find_capability(cu, device, &capability));
  char uuid[16];  // Unlike the bus, it tells MIG instances apart.
  KERF_TRY(CALL(cu, cuDeviceGetUuid, (CUuuid *)uuid, device));
  out->identity = kerf_hash(0, uuid, sizeof uuid);
  // These only guide the choice of a GPU and of a plan.
  kerf_status_free(CALL(cu, cuDeviceGetPCIBusId, out->bus_id, sizeof out->bus_id - 1, device));
  kerf_status_free(ASK(cu, device, MULTIPROCESSOR_COUNT, &processors));
  kerf_status_free(ASK(cu, device, CLOCK_RATE, &kilohertz));
  (void)snprintf(out->driver, sizeof out->driver, "CUDA %d.%d, sm_%d", version / 1000,
                 version % 1000 / 10, capability);
  out->memory_bytes = out->largest_block = bytes;
  out->flops = 2e3 * (capability > 80 ? 128 : 64) * processors * kilohertz;
  out->tensor_speedup = tensor_speedup(capability);
  out->has_f64 = out->has_blas = true;
  return NULL;
}

// The driver itself hides and orders the GPUs by CUDA_VISIBLE_DEVICES.
static kerf_status list(kerf_device_facts *out, int *count) {
  library cu;
  int version = 0, found = 0;
  KERF_TRY(start(&cu, &version));
  KERF_TRY(CALL(&cu, cuDeviceGetCount, &found));
  for (; *count < kerf_min(found, KERF_MAX_GPUS); ++*count)
    KERF_TRY(describe(&cu, version, *count, &out[*count]));
  return found ? NULL : no_device();
}

static CUdeviceptr on_device(const void *address) { return (uintptr_t)address; }

static kerf_status allocate_on_device(const cuda *c, size_t bytes, void **out) {
  CUdeviceptr address = 0;
  KERF_TRY(CALL(&c->cu, cuMemAlloc, &address, bytes));
  *out = (void *)(uintptr_t)address;
  return NULL;
}

static kerf_status make_streams(cuda *c, kerf_device_facts *facts) {
  for (int queue = 0; queue < KERF_QUEUE_COUNT; queue++)
    KERF_TRY(CALL(&c->cu, cuStreamCreate, &c->streams[queue], KERF_CU_STREAM_NON_BLOCKING));
  c->nvidia = (kerf_nvidia){&c->nvrtc.toolkit, c->streams[KERF_COMPUTE_QUEUE]};
  KERF_TRY(allocate_on_device(c, KERF_WORKSPACE_BYTES, &c->nvidia.workspace));
  KERF_TRY(kerf_nvidia_open(&c->nvidia));
  facts->has_blas = c->nvidia.cublas.handle != NULL;
  return NULL;
}

static kerf_status open_device(void *state, kerf_device_facts *facts) {
  cuda *c = state;
  int version = 0, capability = 0;
  KERF_TRY(start(&c->cu, &version));
  KERF_TRY(CALL(&c->cu, cuDeviceGet, &c->device, facts->ordinal));
  KERF_TRY(find_capability(&c->cu, c->device, &capability));
  KERF_TRY(kerf_nvrtc_open(version, capability, &c->nvrtc));
  CUcontext context = NULL;
  KERF_TRY(CALL(&c->cu, cuDevicePrimaryCtxRetain, &context, c->device));
  c->context = context;
  RETURN_IN_CONTEXT(c, make_streams(c, facts));
}

static void destroy_streams(cuda *c) {
  kerf_nvidia_close(&c->nvidia);
  if (c->nvidia.workspace) c->cu.cuMemFree(on_device(c->nvidia.workspace));
  for (int queue = 0; queue < KERF_QUEUE_COUNT; queue++)
    if (c->streams[queue]) c->cu.cuStreamDestroy(c->streams[queue]);
}

static void close_device(void *state) {
  cuda *c = state;
  if (!c->context) return;
  DO_IN_CONTEXT(c, destroy_streams(c));
  c->cu.cuDevicePrimaryCtxRelease(c->device);
}

static kerf_status allocate(void *state, kerf_memory_kind kind, size_t bytes, void **out) {
  cuda *c = state;
  if (kind == KERF_DEVICE_MEMORY) RETURN_IN_CONTEXT(c, allocate_on_device(c, bytes, out));
  RETURN_IN_CONTEXT(c, CALL(&c->cu, cuMemHostAlloc, out, bytes, KERF_CU_MEMHOSTALLOC_PORTABLE));
}

static void release(void *state, kerf_memory_kind kind, void *memory) {
  cuda *c = state;
  DO_IN_CONTEXT(c, kind == KERF_DEVICE_MEMORY ? c->cu.cuMemFree(on_device(memory))
                                              : c->cu.cuMemFreeHost(memory));
}

static kerf_status upload(void *state, kerf_device_queue queue, void *to, const void *from,
                          size_t bytes) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c,
                    CALL(&c->cu, cuMemcpyHtoDAsync, on_device(to), from, bytes, c->streams[queue]));
}

static kerf_status download(void *state, kerf_device_queue queue, void *to, const void *from,
                            size_t bytes) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c,
                    CALL(&c->cu, cuMemcpyDtoHAsync, to, on_device(from), bytes, c->streams[queue]));
}

static kerf_status record(const cuda *c, kerf_device_queue queue, void **event) {
  CUevent made = *event;
  if (!made) KERF_TRY(CALL(&c->cu, cuEventCreate, &made, KERF_CU_EVENT_DISABLE_TIMING));
  *event = made;
  return CALL(&c->cu, cuEventRecord, made, c->streams[queue]);
}

static kerf_status mark(void *state, kerf_device_queue queue, void **event) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, record(c, queue, event));
}

static kerf_status follow(void *state, kerf_device_queue queue, void *event) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, CALL(&c->cu, cuStreamWaitEvent, c->streams[queue], event, 0));
}

static kerf_status query(const cuda *c, CUevent event, bool *out) {
  unsigned result = c->cu.cuEventQuery(event);
  *out = result == 0;
  return result == KERF_CUDA_ERROR_NOT_READY ? NULL : check(&c->cu, "queued work", result);
}

static kerf_status reached(void *state, void *event, bool *out) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, query(c, event, out));
}

static void forget(void *state, void *event) {
  cuda *c = state;
  DO_IN_CONTEXT(c, c->cu.cuEventDestroy(event));
}

static kerf_status synchronize(const cuda *c) {
  kerf_status status = NULL;
  for (int queue = 0; queue < KERF_QUEUE_COUNT; queue++)
    status = kerf_status_first(status, CALL(&c->cu, cuStreamSynchronize, c->streams[queue]));
  return status;
}

static kerf_status finish(void *state) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, synchronize(c));
}

static const char *toolchain(void *state) { return ((cuda *)state)->nvrtc.toolchain; }

static kerf_status load_module(const cuda *c, kerf_binary binary, void **out) {
  CUmodule module = NULL;
  KERF_TRY(CALL(&c->cu, cuModuleLoadData, &module, binary.data));
  *out = module;
  return NULL;
}

static kerf_status load(void *state, kerf_binary binary, void **module) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, load_module(c, binary, module));
}

static kerf_status compile(void *state, kerf_arena *arena, const char *source, void **module,
                           kerf_binary *binary) {
  KERF_TRY(kerf_nvrtc_compile(&((cuda *)state)->nvrtc, arena, source, binary));
  return load(state, *binary, module);
}

static kerf_status get_function(const cuda *c, CUmodule module, const char *name, void **out) {
  CUfunction function = NULL;
  KERF_TRY(CALL(&c->cu, cuModuleGetFunction, &function, module, name));
  *out = function;
  return NULL;
}

static kerf_status find(void *state, void *module, const char *name, void **function) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, get_function(c, module, name, function));
}

static void unload(void *state, void *module) {
  cuda *c = state;
  DO_IN_CONTEXT(c, c->cu.cuModuleUnload(module));
}

// As on OpenCL, a kernel gets an aligned allocation and an offset, so the offset tells it whether
// it may load whole vectors.
static kerf_status launch(void *state, void *function, kerf_launch_grid grid, void *const *buffers,
                          int count) {
  cuda *c = state;
  CUdeviceptr values[2 * KERF_MAX_KERNEL_BUFFERS];
  void *arguments[2 * KERF_MAX_KERNEL_BUFFERS];
  for (int i = 0; i < 2 * count; i++) {
    CUdeviceptr address = on_device(buffers[i / 2]), offset = address % BLOCK_ALIGNMENT;
    values[i] = i % 2 ? offset : address - offset;
    arguments[i] = &values[i];
  }
  RETURN_IN_CONTEXT(
      c, CALL(&c->cu, cuLaunchKernel, function, (unsigned)grid.groups, 1, 1,
              (unsigned)grid.group_size, 1, 1, 0, c->streams[KERF_COMPUTE_QUEUE], arguments, NULL));
}

static kerf_status plan_call(void *state, const kerf_library_call *call, void **plan) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, kerf_nvidia_plan(&c->nvidia, call, plan));
}

static kerf_status make_call(void *state, void *plan, void *const *buffers) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, kerf_nvidia_call(&c->nvidia, plan, buffers));
}

static void drop_plan(void *state, void *plan) {
  cuda *c = state;
  DO_IN_CONTEXT(c, kerf_nvidia_drop(&c->nvidia, plan));
}

// The caller's other threads stay free to allocate and to wait.
static kerf_status begin_recording(void *state) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, CALL(&c->cu, cuStreamBeginCapture, c->streams[KERF_COMPUTE_QUEUE],
                            KERF_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
}

static kerf_status end_capture(const cuda *c, void **out) {
  CUgraph graph = NULL;
  CUgraphExec made = NULL;
  KERF_TRY(CALL(&c->cu, cuStreamEndCapture, c->streams[KERF_COMPUTE_QUEUE], &graph));
  kerf_status status = CALL(&c->cu, cuGraphInstantiateWithFlags, &made, graph, 0);
  c->cu.cuGraphDestroy(graph);
  if (!status) *out = made;
  return status;
}

static kerf_status end_recording(void *state, void **recording) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, end_capture(c, recording));
}

static kerf_status replay(void *state, void *recording) {
  cuda *c = state;
  RETURN_IN_CONTEXT(c, CALL(&c->cu, cuGraphLaunch, recording, c->streams[KERF_COMPUTE_QUEUE]));
}

static void drop_recording(void *state, void *recording) {
  cuda *c = state;
  DO_IN_CONTEXT(c, c->cu.cuGraphExecDestroy(recording));
}

const kerf_driver kerf_cuda_driver = {list,      sizeof(cuda),  open_device,     close_device,
                                      allocate,  release,       upload,          download,
                                      mark,      follow,        reached,         forget,
                                      finish,    toolchain,     compile,         load,
                                      find,      unload,        launch,          plan_call,
                                      make_call, drop_plan,     begin_recording, end_recording,
                                      replay,    drop_recording};
