// What a job over a corpus says about itself on standard error, while it runs and at its end.
#ifndef KERF_LAUNCH_REPORT_METER_H
#define KERF_LAUNCH_REPORT_METER_H

#include "kerf/text.h"

typedef struct kerf_meter {
  bool redraws, is_on_screen;
  int64_t shown_rows;
  double shown_at;  // In the job's seconds.
  bool is_silent;   // Neither progress nor a summary may be printed, since it could land in a row.
} kerf_meter;

// On a terminal one line is redrawn, unless the rows go there too. Elsewhere a line is added every
// few seconds.
kerf_meter kerf_meter_new(bool prints_rows);
// Shows the progress if it is time to. At the job's end it clears the line.
void kerf_meter_show(kerf_meter *meter, const kerf_corpus_progress *progress);
void kerf_print_corpus_summary(const char *verb, const kerf_corpus_progress *progress);

#endif
