// `kerf run --text`: texts become a checkpoint's inputs, and its head's logits become findings.
#ifndef KERF_LAUNCH_COMMANDS_RUN_TEXTS_H
#define KERF_LAUNCH_COMMANDS_RUN_TEXTS_H

#include "launch/cli.h"

typedef struct kerf_run_texts {
  kerf_texts texts, pairs;
  const char *prompt;
} kerf_run_texts;

// Collective, after kerf_cli_open. If the model has a head and no option asks for tensors, it runs
// the head, prints the findings and sets `*is_answered`. Otherwise it sets the runner's inputs.
KERF_MUST_USE kerf_status kerf_use_texts(kerf_cli *cli, const kerf_run_texts *options,
                                         bool *is_answered);

#endif
