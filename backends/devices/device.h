// A device: memory, queues of copies and launches, and events. The CPU, OpenCL and CUDA are behind
// it. One thread at a time may use a device.
//
// Device memory has addresses that may be added to, but only the CPU's may be read through. Work
// that is queued returns nothing: after its first failure a device skips all such work, and
// kerf_device_reached and kerf_device_finish return the error.
#ifndef KERF_BACKENDS_DEVICES_DEVICE_H
#define KERF_BACKENDS_DEVICES_DEVICE_H

#include "kernels/gpu/calls.h"

typedef enum kerf_driver_kind { KERF_ON_CPU, KERF_ON_OPENCL, KERF_ON_CUDA } kerf_driver_kind;
extern const char *const kerf_driver_names[3];  // "cpu", "opencl", "cuda"

enum { KERF_MAX_GPUS = 16 };  // On one host.

// What is known of a device before it is opened. Ranks exchange these as bytes.
typedef struct kerf_device_facts {
  kerf_driver_kind kind;
  int ordinal;  // Among those that the process can see.
  char name[96], driver[96];
  char bus_id[20];    // "0000:3b:00.0"; empty if it is unknown.
  uint64_t identity;  // The same in every process of a host; 0 if it is unknown.
  uint64_t memory_bytes, largest_block;
  double flops;           // An estimate of its f32 peak; 0 for a CPU, whatever its driver.
  double tensor_speedup;  // Of its library's matmuls on 16-bit operands, over f32.
  bool has_f64;
  bool has_blas;  // Opening the device may find that it has not.
} kerf_device_facts;

// `{facts}` is a device that has not been opened.
typedef struct kerf_device {
  kerf_device_facts facts;
  const struct kerf_driver *driver;  // Once it is open.
  void *state;
  kerf_status failure;
  size_t held_bytes;
  uint64_t numa_nodes;  // For the CPU's memory, as kerf_place_memory takes them.
  uint64_t launches, uploaded_bytes, downloaded_bytes;  // Ever queued.
  uint64_t proven[64];  // The latest forms of call that its libraries have got right.
  size_t proven_count;
  const char *notice;  // The first reason why a library left work to a plain kernel, or NULL.
  bool has_given_notice;
} kerf_device;

// Lists the driver's devices, up to KERF_MAX_GPUS. Having none is an error that says why.
KERF_MUST_USE kerf_status kerf_list_devices(kerf_driver_kind kind, kerf_device_facts *out,
                                            int *count);
KERF_MUST_USE kerf_status kerf_device_open(kerf_device *device);  // Unless it is open.
void kerf_device_close(kerf_device *device);  // After all that was made on it is released.

// Pinned memory is the host's, and copies to and from it do not hold up the caller.
typedef enum kerf_memory_kind { KERF_DEVICE_MEMORY, KERF_PINNED_MEMORY } kerf_memory_kind;

// `{0}` is no block.
typedef struct kerf_memory {
  char *at;  // Aligned to KERF_ALIGNMENT.
  size_t bytes;
  kerf_device *device;
  kerf_memory_kind kind;
} kerf_memory;

// `purpose` is for the error: "weights".
KERF_MUST_USE kerf_status kerf_device_allocate(kerf_device *device, kerf_memory_kind kind,
                                               size_t bytes, const char *purpose, kerf_memory *out);
void kerf_memory_release(kerf_memory *memory);  // No queued work may use it still.
// Unless `memory` has `bytes` already, replaces it with a new block. It stays if that fails.
KERF_MUST_USE kerf_status kerf_device_reserve(kerf_device *device, kerf_memory_kind kind,
                                              size_t bytes, const char *purpose,
                                              kerf_memory *memory);

// Each queue runs in order, and apart from the others. Launches go to the first.
typedef enum kerf_device_queue {
  KERF_COMPUTE_QUEUE,
  KERF_DOWNLOAD_QUEUE,
  KERF_UPLOAD_QUEUE,
  KERF_QUEUE_COUNT
} kerf_device_queue;

// The host's memory is lent until the queue has passed the copy.
void kerf_device_upload(kerf_device *device, kerf_device_queue queue, void *to, const void *from,
                        size_t bytes);
void kerf_device_download(kerf_device *device, kerf_device_queue queue, void *to, const void *from,
                          size_t bytes);
// These two copy after all that is queued, and wait.
KERF_MUST_USE kerf_status kerf_device_write(kerf_device *device, void *to, const void *from,
                                            size_t bytes);
KERF_MUST_USE kerf_status kerf_device_read(kerf_device *device, void *to, const void *from,
                                           size_t bytes);

// A place in a queue. `{0}` has never been marked; marking it again moves it.
typedef struct kerf_mark {
  void *event;
} kerf_mark;
void kerf_device_mark(kerf_device *device, kerf_device_queue queue, kerf_mark *mark);
// Holds back what is queued on `queue` from now on, until the mark has been reached.
void kerf_device_follow(kerf_device *device, kerf_device_queue queue, kerf_mark mark);
// Never blocks.
KERF_MUST_USE kerf_status kerf_device_reached(kerf_device *device, kerf_mark mark, bool *out);
void kerf_device_forget(kerf_device *device, kerf_mark *mark);
// Waits for all the queues. It hands over the device's failure, so that later work runs again.
KERF_MUST_USE kerf_status kerf_device_finish(kerf_device *device);

// The rest is for GPUs. A CPU's kernels are functions, which need no building.

// Compiles the text of kerf_gpu_program, or finds it in the cache on disk.
KERF_MUST_USE kerf_status kerf_device_build(kerf_device *device, const char *source, void **module);
// The function lasts as long as its module.
KERF_MUST_USE kerf_status kerf_device_find(kerf_device *device, void *module, const char *name,
                                           void **function);
void kerf_device_unload(kerf_device *device, void *module);  // NULL is fine.

enum { KERF_MAX_KERNEL_BUFFERS = 64 };  // OpenCL promises 1,024 bytes of arguments.
typedef struct kerf_launch_grid {
  int64_t groups;
  int group_size;
} kerf_launch_grid;
// `buffers` are addresses on the device, or NULL.
void kerf_device_launch(kerf_device *device, void *function, kerf_launch_grid grid,
                        void *const *buffers, int count);

// Leaves `*plan` NULL if no library of the device's can do the call.
KERF_MUST_USE kerf_status kerf_device_plan_call(kerf_device *device, const kerf_library_call *call,
                                                void **plan);
void kerf_device_call(kerf_device *device, void *plan, void *const *buffers);
void kerf_device_drop_plan(kerf_device *device, void **plan);  // A NULL plan is fine.

// Launches and calls, with their addresses, that can be queued again as one. `{0}` is none.
typedef struct kerf_recording {
  void *handle;
  uint64_t launches;
} kerf_recording;
// Records what `launch_all` queues, without running it. Returns false if the device cannot, which
// is no failure.
bool kerf_device_record(kerf_device *device, void (*launch_all)(void *context), void *context,
                        kerf_recording *out);
void kerf_device_replay(kerf_device *device, const kerf_recording *recording);
void kerf_device_drop_recording(kerf_device *device, kerf_recording *recording);

#endif
