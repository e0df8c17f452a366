// The events of all ranks in Chrome's JSON trace format, which Perfetto opens.
#ifndef KERF_RUNTIME_PROFILE_TIMELINE_H
#define KERF_RUNTIME_PROFILE_TIMELINE_H

#include "base/status.h"
#include "kerf/kerf.h"

// Collective. Rank 0 writes the file, whole or not at all.
KERF_MUST_USE kerf_status kerf_write_timeline(kerf_runner *runner, const char *path);

#endif
