// The OpenCL driver. The three queues are one: OpenCL leaves it undefined for two queues to work on
// one buffer at once, even on parts that do not overlap.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/devices/driver.h"
#include "backends/devices/opencl_api.h"
#include "base/library.h"
#include "base/map.h"
#include "base/memory.h"
#include "kernels/gpu/gpu.h"

// An address is a buffer's number and an offset, under a top bit that no host address has.
enum { OFFSET_BITS = 48, MOST_BUFFERS = 4096, MOST_PLATFORMS = 16 };
static const uintptr_t top_bit = (uintptr_t)1 << 63;

typedef struct library {
  KERF_OPENCL_FUNCTIONS(KERF_FUNCTION_POINTER)
} library;

typedef struct buffer {
  cl_mem memory;
  void *mapped;  // Of pinned memory,
  void *given;   // which is handed out from an aligned place.
} buffer;

typedef struct opencl {
  library cl;
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  const char *options;
  bool caches_itself;
  uint64_t local_bytes;
  char toolchain[320];
  buffer buffers[MOST_BUFFERS];
} opencl;

// A program, and the kernels that were found in it.
typedef struct module {
  cl_program program;
  struct function *functions;
} module;
typedef struct function {
  cl_kernel kernel;
  struct function *next;
} function;

static kerf_status check(const char *call, int error) {
#define NAME_OF(name, value) error == (value) ? #name:
  if (error == 0) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "%s failed with %s (%d)", call,
                    KERF_OPENCL_ERRORS(NAME_OF) "an OpenCL error", error);
}
#define CALL(cl, name, ...) check(#name, (cl)->name(__VA_ARGS__))
#define ASK(cl, device, what, out) \
  ((cl)->clGetDeviceInfo(device, KERF_CL_##what, sizeof(out), &(out), NULL) == 0)

static kerf_status open_library(library *cl) {
  // Else PoCL hides the host's own divisions by zero.
  if (!getenv("POCL_SIGFPE_HANDLER")) setenv("POCL_SIGFPE_HANDLER", "0", 0);
  // An OpenCL that the process has already, as under the oclgrind command, comes first.
  const char *files[] = {dlsym(RTLD_DEFAULT, "clGetPlatformIDs") ? "" : "libOpenCL.so.1", NULL};
  static const char *const symbols[] = {KERF_OPENCL_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  return kerf_library_open("the OpenCL loader", files, symbols, cl);
}

// The GPUs and accelerators of all platforms, or else their CPUs.
static kerf_status find_devices(library *cl, cl_device_id *devices, int *count) {
  static const uint64_t types[] = {KERF_CL_DEVICE_TYPE_GPU | KERF_CL_DEVICE_TYPE_ACCELERATOR,
                                   KERF_CL_DEVICE_TYPE_CPU};
  KERF_TRY(open_library(cl));
  cl_platform_id platforms[MOST_PLATFORMS];
  uint32_t platform_count = 0;
  if (cl->clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != 0) platform_count = 0;
  *count = 0;
  for (size_t t = 0; t < KERF_COUNT(types) && *count == 0; t++) {
    for (int p = 0; p < kerf_min(platform_count, MOST_PLATFORMS); p++) {
      uint32_t room = KERF_MAX_GPUS - (uint32_t)*count, found = 0;
      if (room && cl->clGetDeviceIDs(platforms[p], types[t], room, devices + *count, &found) == 0)
        *count += (int)kerf_min(found, room);
    }
  }
  if (*count > 0) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "OpenCL finds no %s; install the GPU's OpenCL driver, or PoCL",
                    platform_count ? "device" : "platform");
}

static void describe(const library *cl, cl_device_id device, kerf_device_facts *out) {
  char name[512] = "", version[512] = "", platform_name[512] = "";
  cl_platform_id platform = NULL;
  if (ASK(cl, device, DEVICE_PLATFORM, platform))
    cl->clGetPlatformInfo(platform, KERF_CL_PLATFORM_NAME, sizeof platform_name, platform_name,
                          NULL);
  if (ASK(cl, device, DEVICE_NAME, name))
    (void)snprintf(out->name, sizeof out->name, "%.95s", name);
  if (ASK(cl, device, DRIVER_VERSION, version))
    (void)snprintf(out->driver, sizeof out->driver, "OpenCL, %.44s %.40s", platform_name, version);
  if (!ASK(cl, device, DEVICE_GLOBAL_MEM_SIZE, out->memory_bytes)) out->memory_bytes = 0;
  if (!ASK(cl, device, DEVICE_MAX_MEM_ALLOC_SIZE, out->largest_block)) out->largest_block = 0;
  uint64_t f64 = 0, type = 0;
  out->has_f64 = ASK(cl, device, DEVICE_DOUBLE_FP_CONFIG, f64) && f64;
  uint32_t bus[4], units = 0, megahertz = 0;
  char extensions[16384];
  if (ASK(cl, device, DEVICE_EXTENSIONS, extensions) && strstr(extensions, "cl_khr_pci_bus_info") &&
      ASK(cl, device, DEVICE_PCI_BUS_INFO_KHR, bus))
    (void)snprintf(out->bus_id, sizeof out->bus_id, "%04x:%02x:%02x.%x", bus[0], bus[1] & 0xff,
                   bus[2] & 0xff, bus[3] & 0xf);
  if (*out->bus_id) out->identity = kerf_hash(0, out->bus_id, strlen(out->bus_id));
  enum { USUAL_LANES = 64 };  // Of a compute unit. OpenCL does not say.
  if (ASK(cl, device, DEVICE_TYPE, type) && !(type & KERF_CL_DEVICE_TYPE_CPU) &&
      ASK(cl, device, DEVICE_MAX_COMPUTE_UNITS, units) &&
      ASK(cl, device, DEVICE_MAX_CLOCK_FREQUENCY, megahertz))
    out->flops = 2e6 * USUAL_LANES * units * megahertz;
}

static kerf_status list(kerf_device_facts *out, int *count) {
  library cl;
  cl_device_id devices[KERF_MAX_GPUS];
  KERF_TRY(find_devices(&cl, devices, count));
  for (int i = 0; i < *count; i++) describe(&cl, devices[i], &out[i]);
  return NULL;
}

static kerf_status open_device(void *state, kerf_device_facts *facts) {
  opencl *o = state;
  cl_device_id devices[KERF_MAX_GPUS];
  int count = 0, error = 0;
  KERF_TRY(find_devices(&o->cl, devices, &count));
  if (facts->ordinal >= count) return KERF_ERROR(KERF_SYSTEM, "the device is no longer there");
  o->device = devices[facts->ordinal];
  size_t group_size = 0;
  if (ASK(&o->cl, o->device, DEVICE_MAX_WORK_GROUP_SIZE, group_size) &&
      group_size < KERF_GPU_MAX_GROUP_SIZE)
    return KERF_ERROR(KERF_SYSTEM, "kerf needs work-groups of %d, but the device allows only %zu",
                      KERF_GPU_MAX_GROUP_SIZE, group_size);
  if (!ASK(&o->cl, o->device, DEVICE_LOCAL_MEM_SIZE, o->local_bytes)) o->local_bytes = 0;
  uint64_t floats = 0;
  bool rounds = ASK(&o->cl, o->device, DEVICE_SINGLE_FP_CONFIG, floats) &&
                floats & KERF_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  o->options = rounds ? "-w " KERF_GPU_OPENCL_OPTION : "-w";
  (void)snprintf(o->toolchain, sizeof o->toolchain, "%s, %s, %s", facts->name, facts->driver,
                 o->options);
  // To give a binary, PoCL would compile each kernel a second time.
  const char *pocl_cache = getenv("POCL_KERNEL_CACHE");
  o->caches_itself =
      strstr(facts->driver, "Portable Computing Language") && !(pocl_cache && *pocl_cache == '0');
  cl_platform_id platform = NULL;
  if (!ASK(&o->cl, o->device, DEVICE_PLATFORM, platform)) platform = NULL;
  intptr_t properties[] = {KERF_CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
  o->context = o->cl.clCreateContext(properties, 1, &o->device, NULL, NULL, &error);
  KERF_TRY(check("clCreateContext", error));
  o->queue = o->cl.clCreateCommandQueue(o->context, o->device, 0, &error);
  return check("clCreateCommandQueue", error);
}

static void close_device(void *state) {
  opencl *o = state;
  if (o->queue) o->cl.clFinish(o->queue);
  if (o->queue) o->cl.clReleaseCommandQueue(o->queue);
  if (o->context) o->cl.clReleaseContext(o->context);
}

static buffer *buffer_of(opencl *o, const void *address) {
  return &o->buffers[((uintptr_t)address & ~top_bit) >> OFFSET_BITS];
}

static size_t offset_of(const void *address) {
  return (uintptr_t)address & (((uintptr_t)1 << OFFSET_BITS) - 1);
}

static void drop(opencl *o, buffer *b) {
  if (b->mapped) o->cl.clEnqueueUnmapMemObject(o->queue, b->memory, b->mapped, 0, NULL, NULL);
  if (b->memory) o->cl.clReleaseMemObject(b->memory);
  *b = (buffer){0};
}

// Mapping, or a first write, also makes the driver find the memory now.
static int fill_buffer(opencl *o, buffer *b, bool pinned, size_t bytes) {
  int error = 0;
  if (pinned) bytes += KERF_ALIGNMENT;
  uint64_t flags = KERF_CL_MEM_READ_WRITE | (pinned ? KERF_CL_MEM_ALLOC_HOST_PTR : 0);
  b->memory = o->cl.clCreateBuffer(o->context, flags, bytes, NULL, &error);
  if (error) return error;
  if (!pinned)
    return o->cl.clEnqueueWriteBuffer(o->queue, b->memory, true, bytes - 1, 1, "", 0, NULL, NULL);
  b->mapped =
      o->cl.clEnqueueMapBuffer(o->queue, b->memory, true, KERF_CL_MAP_READ | KERF_CL_MAP_WRITE, 0,
                               bytes, 0, NULL, NULL, &error);
  b->given = (void *)kerf_align_up((uintptr_t)b->mapped, KERF_ALIGNMENT);
  return error;
}

static kerf_status allocate(void *state, kerf_memory_kind kind, size_t bytes, void **out) {
  opencl *o = state;
  uintptr_t number = 0;
  while (number < MOST_BUFFERS && o->buffers[number].memory) number++;
  if (number == MOST_BUFFERS)
    return KERF_ERROR(KERF_UNSUPPORTED, "a rank may hold at most %d buffers", MOST_BUFFERS);
  buffer *b = &o->buffers[number];
  int error = fill_buffer(o, b, kind == KERF_PINNED_MEMORY, bytes);
  *out = b->given ? b->given : (void *)(top_bit | number << OFFSET_BITS);
  if (error) drop(o, b);
  bool is_full = error == KERF_CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                 error == KERF_CL_OUT_OF_RESOURCES || error == KERF_CL_OUT_OF_HOST_MEMORY ||
                 error == KERF_CL_INVALID_BUFFER_SIZE;
  return is_full ? kerf_out_of_memory() : check("clCreateBuffer", error);
}

static void release(void *state, kerf_memory_kind kind, void *memory) {
  opencl *o = state;
  buffer *b = kind == KERF_PINNED_MEMORY ? o->buffers : buffer_of(o, memory);
  while (kind == KERF_PINNED_MEMORY && b->given != memory) b++;
  drop(o, b);
}

static kerf_status upload(void *state, KERF_UNUSED kerf_device_queue queue, void *to,
                          const void *from, size_t bytes) {
  opencl *o = state;
  return CALL(&o->cl, clEnqueueWriteBuffer, o->queue, buffer_of(o, to)->memory, false,
              offset_of(to), bytes, from, 0, NULL, NULL);
}

static kerf_status download(void *state, KERF_UNUSED kerf_device_queue queue, void *to,
                            const void *from, size_t bytes) {
  opencl *o = state;
  return CALL(&o->cl, clEnqueueReadBuffer, o->queue, buffer_of(o, from)->memory, false,
              offset_of(from), bytes, to, 0, NULL, NULL);
}

static void forget(void *state, void *event) { ((opencl *)state)->cl.clReleaseEvent(event); }

static kerf_status mark(void *state, KERF_UNUSED kerf_device_queue queue, void **event) {
  opencl *o = state;
  cl_event marker = NULL;
  KERF_TRY(CALL(&o->cl, clEnqueueMarkerWithWaitList, o->queue, 0, NULL, &marker));
  if (*event) forget(o, *event);
  *event = marker;
  return CALL(&o->cl, clFlush, o->queue);  // Asking about an event does not start the queue.
}

static kerf_status follow(KERF_UNUSED void *state, KERF_UNUSED kerf_device_queue queue,
                          KERF_UNUSED void *event) {
  return NULL;
}

static kerf_status reached(void *state, void *event, bool *out) {
  opencl *o = state;
  int progress = 0;
  KERF_TRY(CALL(&o->cl, clGetEventInfo, event, KERF_CL_EVENT_COMMAND_EXECUTION_STATUS,
                sizeof progress, &progress, NULL));
  *out = progress == KERF_CL_COMPLETE;
  return progress < 0 ? check("a queued command", progress) : NULL;
}

static kerf_status finish(void *state) {
  opencl *o = state;
  return CALL(&o->cl, clFinish, o->queue);
}

static const char *toolchain(void *state) { return ((opencl *)state)->toolchain; }

static void unload(void *state, void *loaded) {
  opencl *o = state;
  module *m = loaded;
  for (function *f = m->functions, *next; f; f = next) {
    next = f->next;
    if (f->kernel) o->cl.clReleaseKernel(f->kernel);
    kerf_free(f);
  }
  if (m->program) o->cl.clReleaseProgram(m->program);
  kerf_free(m);
}

// In its first build, a compiler made with LLVM takes these signals from the program. It would
// swallow the last, which is Slurm's warning.
static int build(const opencl *o, cl_program program) {
  static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGXCPU, SIGXFSZ, SIGUSR2, SIGUSR1};
  struct sigaction own[KERF_COUNT(signals)];
  for (size_t i = 0; i < KERF_COUNT(signals); i++) sigaction(signals[i], NULL, &own[i]);
  int error = o->cl.clBuildProgram(program, 1, &o->device, o->options, NULL, NULL);
  for (size_t i = 0; i < KERF_COUNT(signals); i++) sigaction(signals[i], &own[i], NULL);
  return error;
}

static kerf_status explain(const opencl *o, kerf_arena *arena, cl_program program) {
  size_t bytes = 0;
  o->cl.clGetProgramBuildInfo(program, o->device, KERF_CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char *log = KERF_NEW(arena, char, bytes + 1);
  o->cl.clGetProgramBuildInfo(program, o->device, KERF_CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
  return kerf_build_failure(log);
}

static kerf_binary binary_of(const opencl *o, kerf_arena *arena, cl_program program) {
  size_t bytes = 0;
  if (o->cl.clGetProgramInfo(program, KERF_CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL))
    return (kerf_binary){0};
  unsigned char *data = KERF_NEW(arena, unsigned char, bytes);
  if (o->cl.clGetProgramInfo(program, KERF_CL_PROGRAM_BINARIES, sizeof data, &data, NULL))
    return (kerf_binary){0};
  return (kerf_binary){data, bytes};
}

static kerf_status compile(void *state, kerf_arena *arena, const char *source, void **out,
                           kerf_binary *binary) {
  opencl *o = state;
  module *m = *out = kerf_alloc_zeroed(sizeof *m);
  if (!m) return kerf_out_of_memory();
  int error = 0;
  m->program = o->cl.clCreateProgramWithSource(o->context, 1, &source, NULL, &error);
  KERF_TRY(check("clCreateProgramWithSource", error));
  error = build(o, m->program);
  if (error == KERF_CL_BUILD_PROGRAM_FAILURE) return explain(o, arena, m->program);
  KERF_TRY(check("clBuildProgram", error));
  *binary = o->caches_itself ? (kerf_binary){0} : binary_of(o, arena, m->program);
  return NULL;
}

static kerf_status load(void *state, kerf_binary binary, void **out) {
  opencl *o = state;
  module *m = kerf_alloc_zeroed(sizeof *m);
  if (!m) return kerf_out_of_memory();
  int error = 0;
  const unsigned char *data = binary.data;
  m->program = o->cl.clCreateProgramWithBinary(o->context, 1, &o->device, &binary.bytes, &data,
                                               NULL, &error);
  if (!error) error = build(o, m->program);
  if (error)
    unload(o, m);
  else
    *out = m;
  return check("clCreateProgramWithBinary", error);
}

static kerf_status find(void *state, void *loaded, const char *name, void **out) {
  module *m = loaded;
  function *f = kerf_alloc(sizeof *f);
  if (!f) return kerf_out_of_memory();
  int error = 0;
  *f = (function){((opencl *)state)->cl.clCreateKernel(m->program, name, &error), m->functions};
  m->functions = f;
  *out = f->kernel;
  return check("clCreateKernel", error);
}

static kerf_status launch(void *state, void *kernel, kerf_launch_grid grid, void *const *buffers,
                          int count) {
  opencl *o = state;
  for (int i = 0; i < count; i++) {
    cl_mem memory = buffers[i] ? buffer_of(o, buffers[i])->memory : NULL;
    int64_t offset = (int64_t)offset_of(buffers[i]);
    KERF_TRY(CALL(&o->cl, clSetKernelArg, kernel, 2 * i, sizeof memory, &memory));
    KERF_TRY(CALL(&o->cl, clSetKernelArg, kernel, 2 * i + 1, sizeof offset, &offset));
  }
  size_t local = (size_t)grid.group_size, global = local * (size_t)grid.groups;
  KERF_TRY_IN(CALL(&o->cl, clEnqueueNDRangeKernel, o->queue, kernel, 1, NULL, &global, &local, 0,
                   NULL, NULL),
              "asking for up to %d KB of local memory, of the device's %" PRIu64,
              KERF_GPU_MAX_LOCAL_BYTES >> 10, o->local_bytes >> 10);
  return NULL;
}

const kerf_driver kerf_opencl_driver = {
    list,     sizeof(opencl), open_device, close_device, allocate, release, upload,
    download, mark,           follow,      reached,      forget,   finish,  toolchain,
    compile,  load,           find,        unload,       launch};
