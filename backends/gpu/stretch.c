#include "backends/gpu/stretch.h"

// The first run is plain, since it may load kernels and the like, which a recording cannot hold.
void kerf_stretch_run(kerf_stretch *s, const void *memory, void (*launch_all)(void *context),
                      void *context) {
  int i = 0;
  while (i < KERF_MOST_RECORDINGS && s->memories[i] != memory) i++;
  if (i == KERF_MOST_RECORDINGS) {
    i = s->oldest;
    s->oldest = (i + 1) % KERF_MOST_RECORDINGS;
    s->memories[i] = memory;
    kerf_device_drop_recording(s->device, &s->recordings[i]);
  }
  kerf_recording *recording = &s->recordings[i];
  if (s->has_run && !recording->handle && !s->is_refused)
    s->is_refused = !kerf_device_record(s->device, launch_all, context, recording);
  s->has_run = true;
  if (recording->handle)
    kerf_device_replay(s->device, recording);
  else
    launch_all(context);
}

void kerf_stretch_forget(kerf_stretch *s) {
  for (int i = 0; i < KERF_MOST_RECORDINGS; i++)
    kerf_device_drop_recording(s->device, &s->recordings[i]);
}
