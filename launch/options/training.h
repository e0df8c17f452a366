// The options that `train` and `finetune` share.
#ifndef KERF_LAUNCH_OPTIONS_TRAINING_H
#define KERF_LAUNCH_OPTIONS_TRAINING_H

#include "kerf/train.h"
#include "launch/options/option.h"

kerf_status kerf_take_interval(const kerf_option_parser *p, void *field);  // kerf_train_options

// Rows for the table of a command whose struct `type` has a kerf_train_options as its member `job`.
#define KERF_CHECKPOINT_OPTIONS(type)                                      \
  {"--checkpoint", "DIR", kerf_take_text, offsetof(type, job.checkpoint),  \
   "Saves there now and then, at the end, and on SIGTERM or SIGUSR1"},     \
      {"--checkpoint-every", "N", kerf_take_interval, offsetof(type, job), \
       "Steps, or a time such as 30s or 2h; default 5m"},                  \
      {"--keep", "N", kerf_take_count, offsetof(type, job.keep),           \
       "The number of checkpoints to keep; default 1"},                    \
      {"--resume", NULL, kerf_take_switch, offsetof(type, job.resume),     \
       "Goes on from the last checkpoint, if there is one"},               \
  {                                                                        \
    "--log", "FILE", kerf_take_text, offsetof(type, job.log),              \
        "Writes each step's metrics as a line of JSON"                     \
  }

#endif
