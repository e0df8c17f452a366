// --trace: the events of all ranks in Chrome's JSON trace format, which Perfetto opens.
#ifndef KERF_LAUNCH_REPORT_TIMELINE_H
#define KERF_LAUNCH_REPORT_TIMELINE_H

#include "launch/cli.h"

// Collective. Rank 0 writes the file, whole or not at all.
KERF_MUST_USE kerf_status kerf_write_timeline(kerf_cli *cli);

#endif
