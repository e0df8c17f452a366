// A stretch of launches with no host step among them. A device that can records it on its second
// run, and from then on takes it as one.
#ifndef KERF_BACKENDS_GPU_STRETCH_H
#define KERF_BACKENDS_GPU_STRETCH_H

#include "backends/devices/device.h"

enum { KERF_MOST_RECORDINGS = 3 };

// `{device, count}` has not run yet.
typedef struct kerf_stretch {
  kerf_device *device;
  int count;
  bool has_run, is_refused;
  // One for each block of memory that it has lately run in.
  kerf_recording recordings[KERF_MOST_RECORDINGS];
  const void *memories[KERF_MOST_RECORDINGS];
  int oldest;
} kerf_stretch;

// Queues the stretch. `launch_all` queues each of its launches, and may be called twice or not at
// all. Their addresses must be the same whenever `memory` is.
void kerf_stretch_run(kerf_stretch *stretch, const void *memory, void (*launch_all)(void *context),
                      void *context);
void kerf_stretch_forget(kerf_stretch *stretch);

#endif
