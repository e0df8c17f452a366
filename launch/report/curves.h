// The loss and the scores of a fine-tuning run, as one web page.
#ifndef KERF_LAUNCH_REPORT_CURVES_H
#define KERF_LAUNCH_REPORT_CURVES_H

#include "base/text.h"

typedef struct kerf_curve {
  const char *name;  // One of kerf's own.
  KERF_ARRAY(double) steps, values;
} kerf_curve;

// Under the caller's guard. No curve is empty.
KERF_MUST_USE kerf_status kerf_write_curves(kerf_arena *arena, const char *path,
                                            const kerf_curve *curves, int count);

#endif
