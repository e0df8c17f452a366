// A stretch of launches with no host step among them. A device that can records it on its second
// run, and from then on takes it as one.
#ifndef KERF_BACKENDS_GPU_STRETCH_H
#define KERF_BACKENDS_GPU_STRETCH_H

#include "backends/devices/device.h"

// `{device, count}` has not run yet.
typedef struct kerf_stretch {
  kerf_device *device;
  int count;
  const void *memory;  // Of its last run.
  bool has_run, is_refused;
  kerf_recording recording;
} kerf_stretch;

// Queues the stretch. `launch_all` queues each of its launches, and may be called twice or not at
// all. Their addresses must be the same whenever `memory` is.
void kerf_stretch_run(kerf_stretch *stretch, const void *memory, void (*launch_all)(void *context),
                      void *context);

#endif
