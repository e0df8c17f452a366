#include "backends/gpu/stretch.h"

// The first run is plain, since it may load kernels and the like, which a recording cannot hold.
void kerf_stretch_run(kerf_stretch *s, const void *memory, void (*launch_all)(void *context),
                      void *context) {
  if (memory != s->memory) kerf_device_drop_recording(s->device, &s->recording);
  if (s->has_run && !s->recording.handle && !s->is_refused)
    s->is_refused = !kerf_device_record(s->device, launch_all, context, &s->recording);
  s->memory = memory;
  s->has_run = true;
  if (s->recording.handle)
    kerf_device_replay(s->device, &s->recording);
  else
    launch_all(context);
}
