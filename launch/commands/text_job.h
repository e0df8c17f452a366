// What the commands with replicas share.
#ifndef KERF_LAUNCH_COMMANDS_TEXT_JOB_H
#define KERF_LAUNCH_COMMANDS_TEXT_JOB_H

#include "kerf/text.h"
#include "launch/cli.h"

// Rows for the table of a command whose struct `type` has a kerf_text_options as its member `text`.
#define KERF_TEXT_OPTIONS(type)                                                      \
  {"--prompt", "\"TEXT\"", kerf_take_text, offsetof(type, text.prompt),              \
   "Goes before each text, in place of the model's own prompt"},                     \
      {"--max-tokens", "N", kerf_take_count, offsetof(type, text.max_tokens),        \
       "Truncates texts sooner than the model does"},                                \
  {                                                                                  \
    "--batch-tokens", "N", kerf_take_count, offsetof(type, text.batch_tokens),       \
        "The most tokens in a batch, padding included; the default suits the device" \
  }

// Completes `options` from the shared options, and readies the process for a long job.
void kerf_cli_begin_text_job(kerf_cli *cli, kerf_text_options *options);

// Repeats a single text or pair to go with all of the other. Without pairs it does nothing.
KERF_MUST_USE kerf_status kerf_pair_up(kerf_arena *arena, kerf_texts *texts, kerf_texts *pairs);

#endif
