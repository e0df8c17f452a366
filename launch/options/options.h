// The command line: commands, options, and their help.
#ifndef KERF_LAUNCH_OPTIONS_OPTIONS_H
#define KERF_LAUNCH_OPTIONS_OPTIONS_H

#include "launch/options/option.h"

typedef struct kerf_cli kerf_cli;

typedef enum kerf_command_id {
  KERF_RUN = 1 << 0,
  KERF_CHECK = 1 << 1,
  KERF_INSPECT = 1 << 2,
  KERF_PLAN = 1 << 3,
  KERF_BENCH = 1 << 4,
  KERF_DEVICES = 1 << 5,
  KERF_EMBED = 1 << 6,
  KERF_SERVE = 1 << 7,
  KERF_TRAIN = 1 << 8,
  KERF_PREDICT = 1 << 9,
  KERF_FINETUNE = 1 << 10,
  KERF_READING_RECORDS = KERF_EMBED | KERF_PREDICT | KERF_BENCH | KERF_FINETUNE
} kerf_command_id;

typedef struct kerf_command {
  kerf_command_id id;
  const char *name, *operands, *summary;
  // All ranks call it, and it returns the same on each.
  kerf_status (*main)(kerf_cli *cli);
  // Options that only it has. They fill a struct of `own_size` bytes, and hide shared options of
  // the same name.
  const kerf_option *own_options;
  int own_count;
  size_t own_size;
} kerf_command;

// The text of one --input, --weights or --state.
typedef struct kerf_value_option {
  bool is_weight;
  const char *text;
  bool is_state;  // It is then given as a weight is.
} kerf_value_option;

// What was not given is zero, but for `tolerance`, which is then negative.
typedef struct kerf_options {
  const kerf_command *command;
  void *own;  // What the command's own options filled.
  kerf_texts files;
  KERF_ARRAY(kerf_value_option) values;
  const char *function, *output, *expect, *config, *mesh, *transport, *dump_ir, *trace;
  const char *goal, *cluster, *precision, *html, *device, *gradient;
  const char *emit_config, *measure;  // Empty if given without a file.
  double tolerance, timeout, stall_timeout;
  size_t memory_limit;
  int threads, devices, runs;
  bool reference, shard_state, json, collectives, help, version;
} kerf_options;

// `out->command` is NULL only with `help` or `version`. It runs under the caller's guard.
KERF_MUST_USE kerf_status kerf_options_parse(kerf_arena *arena, int argc, char **argv,
                                             kerf_options *out);
// These list the commands, and the options that one takes. They give NULL past the end.
const kerf_command *kerf_command_at(int index);
const kerf_option *kerf_option_at(const kerf_command *command, int index);
void kerf_print_help(const kerf_command *command);  // NULL lists the commands.

#endif
