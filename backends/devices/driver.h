// What a driver supplies. device.h has the contracts, and device.c all that the drivers share.
#ifndef KERF_BACKENDS_DEVICES_DRIVER_H
#define KERF_BACKENDS_DEVICES_DRIVER_H

#include "backends/devices/device.h"

// A compiled program, as the driver can load it again.
typedef struct kerf_binary {
  const void *data;
  size_t bytes;
} kerf_binary;

// Each takes the device's `state`.
typedef struct kerf_driver {
  kerf_status (*list)(kerf_device_facts *out, int *count);
  // `*state` is zeroed memory of `state_bytes`. After a failure `close` is called too.
  size_t state_bytes;
  kerf_status (*open)(void *state, kerf_device_facts *facts);
  void (*close)(void *state);

  // Running out is KERF_NO_MEMORY. `bytes` is not 0.
  kerf_status (*allocate)(void *state, kerf_memory_kind kind, size_t bytes, void **out);
  void (*release)(void *state, kerf_memory_kind kind, void *memory);
  kerf_status (*upload)(void *state, kerf_device_queue queue, void *to, const void *from,
                        size_t bytes);
  kerf_status (*download)(void *state, kerf_device_queue queue, void *to, const void *from,
                          size_t bytes);

  kerf_status (*mark)(void *state, kerf_device_queue queue, void **event);
  kerf_status (*follow)(void *state, kerf_device_queue queue, void *event);
  kerf_status (*reached)(void *state, void *event, bool *out);
  void (*forget)(void *state, void *event);
  kerf_status (*finish)(void *state);

  // All but the source that decides what `compile` makes: the compiler, its options and its target.
  const char *(*toolchain)(void *state);
  // Under the caller's guard. The binary lives in `arena`, and may be empty.
  kerf_status (*compile)(void *state, kerf_arena *arena, const char *source, void **module,
                         kerf_binary *binary);
  kerf_status (*load)(void *state, kerf_binary binary, void **module);
  kerf_status (*find)(void *state, void *module, const char *name, void **function);
  void (*unload)(void *state, void *module);
  kerf_status (*launch)(void *state, void *function, kerf_launch_grid grid, void *const *buffers,
                        int count);

  // The rest are NULL for a driver that has no libraries, and no recordings.
  kerf_status (*plan)(void *state, const kerf_library_call *call, void **plan);
  kerf_status (*call)(void *state, void *plan, void *const *buffers);
  void (*drop_plan)(void *state, void *plan);
  kerf_status (*begin_recording)(void *state);
  kerf_status (*end_recording)(void *state, void **recording);
  kerf_status (*replay)(void *state, void *recording);
  void (*drop_recording)(void *state, void *recording);
} kerf_driver;

extern const kerf_driver kerf_cpu_driver, kerf_opencl_driver, kerf_cuda_driver;

// The error for a program that does not build, with the start of the compiler's `log`.
KERF_MUST_USE kerf_status kerf_build_failure(const char *log);

#endif
