// What becomes of a run: --output, --expect and --trace.
#ifndef KERF_LAUNCH_REPORT_RESULTS_H
#define KERF_LAUNCH_REPORT_RESULTS_H

#include "launch/cli.h"

// Collective, before the run: refuses outputs that could not be written, and reads --expect.
KERF_MUST_USE kerf_status kerf_prepare_outputs(kerf_cli *cli);
// Collective, after it: fills `cli->outcomes`, and writes them and the trace.
KERF_MUST_USE kerf_status kerf_write_outputs(kerf_cli *cli);

// Parts of those, for training, whose output is the state alone. The first is rank 0's, for an
// output of `count` tensors; the second is collective.
KERF_MUST_USE kerf_status kerf_check_outputs(kerf_cli *cli, int count);
KERF_MUST_USE kerf_status kerf_list_outcomes(kerf_cli *cli);

#endif
