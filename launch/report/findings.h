// Printing labels, entities and answers.
#ifndef KERF_LAUNCH_REPORT_FINDINGS_H
#define KERF_LAUNCH_REPORT_FINDINGS_H

#include "jobs/text/rows.h"

typedef struct kerf_predicted {
  kerf_findings findings;
  bool is_truncated;
} kerf_predicted;

KERF_MUST_USE kerf_status kerf_print_findings(kerf_arena *arena, bool as_json,
                                              const kerf_text_model *model,
                                              const kerf_predicted *items, int count);

#endif
