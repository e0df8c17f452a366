// Where a model's time goes: the launches of rank 0, summed by kernel and layer.
#ifndef KERF_LAUNCH_REPORT_PROFILE_H
#define KERF_LAUNCH_REPORT_PROFILE_H

#include "base/map.h"
#include "launch/cli.h"
#include "launch/report/print.h"

typedef struct kerf_profile_row {
  const char *kernel, *layer;
  int line;
  double calls, seconds, flops;  // Over all runs.
} kerf_profile_row;

// Start with `{.cli = cli}`, whose runner has KERF_TRACE.
typedef struct kerf_profile {
  kerf_cli *cli;
  int runs;
  double peak_flops;                    // Of rank 0's threads together; 0 if it is not known.
  KERF_ARRAY(kerf_profile_row *) rows;  // In the order of their first launches.
  kerf_map by_key;
  kerf_status status;
} kerf_profile;

// Both are collective. The first forgets what has run so far, and the second adds one run.
KERF_MUST_USE kerf_status kerf_profile_start(kerf_profile *profile);
KERF_MUST_USE kerf_status kerf_profile_add_run(kerf_profile *profile);

// On rank 0.
void kerf_profile_print(const kerf_profile *profile);
json_t *kerf_profile_json(const kerf_profile *profile);

#endif
