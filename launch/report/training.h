// What a training run prints: a line of progress, and the summary at its end.
#ifndef KERF_LAUNCH_REPORT_TRAINING_H
#define KERF_LAUNCH_REPORT_TRAINING_H

#include "launch/cli.h"

// Start with `{0}`.
typedef struct kerf_step_line {
  double printed_at;
  bool is_open;  // On a terminal, where each line overwrites the last.
} kerf_step_line;

// A trainer's `on_step`, whose context is a kerf_step_line.
kerf_status kerf_show_step(void *context, const kerf_train_progress *progress);
void kerf_end_step_line(const kerf_step_line *line);

KERF_MUST_USE kerf_status kerf_report_training(kerf_cli *cli);  // Collective.

#endif
