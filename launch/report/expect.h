// --expect: holding results to the tensors of a file.
#ifndef KERF_LAUNCH_REPORT_EXPECT_H
#define KERF_LAUNCH_REPORT_EXPECT_H

#include "launch/cli.h"

// On rank 0, before the run: reads the file into `cli->expected`.
KERF_MUST_USE kerf_status kerf_read_expected(kerf_cli *cli);
// On rank 0, after it: compares each of those with its outcome, and returns the first difference.
KERF_MUST_USE kerf_status kerf_compare_outcomes(kerf_cli *cli);

// Sets `*error` to max|got - want| over max|want| for floats, and to 0 for equal integers. It is
// infinite for other types or other integers, and NaN if either side has a NaN. Returns
// KERF_CHECK_FAILED, with the worst element, unless that is within `tolerance`.
KERF_MUST_USE kerf_status kerf_compare(const char *name, const kerf_tensor *got,
                                       const kerf_tensor *want, double tolerance, double *error);

#endif
