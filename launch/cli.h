// What the commands share. All of it runs under main's guard.
#ifndef KERF_LAUNCH_CLI_H
#define KERF_LAUNCH_CLI_H

#include "formats/tensor_file.h"
#include "kerf/inspect.h"
#include "kerf/train.h"
#include "launch/options/options.h"

// A result, or the last value of a mutable variable.
typedef struct kerf_outcome {
  kerf_named_tensor value;
  bool is_compared;  // With --expect.
  double error;      // See kerf_compare.
} kerf_outcome;

// It owns all that a command opens, so a command may return at any point.
struct kerf_cli {
  kerf_arena arena;
  kerf_options options;
  kerf_notifier notifier;
  bool leads;  // This is rank 0, which alone reads inputs, prints and writes.
  kerf_session *session;
  const char *model_name;  // As it was given. The options have the folder of an hf: name.
  kerf_module *module;
  double load_seconds;  // That the module took.
  kerf_runner *runner;
  kerf_trainer *trainer;
  kerf_tensor_files files;
  const bool *is_data;                     // By argument: it comes from --data. May be NULL.
  KERF_ARRAY(kerf_named_tensor) expected;  // This and the next are on rank 0.
  KERF_ARRAY(kerf_outcome) outcomes;
  int result_count;  // Of the outcomes, before the variables.
};

extern const kerf_command kerf_run_command;
extern const kerf_command kerf_check_command;
extern const kerf_command kerf_inspect_command;
extern const kerf_command kerf_plan_command;
extern const kerf_command kerf_bench_command;
extern const kerf_command kerf_embed_command;
extern const kerf_command kerf_predict_command;
extern const kerf_command kerf_serve_command;
extern const kerf_command kerf_finetune_command;
extern const kerf_command kerf_train_command;
extern const kerf_command kerf_devices_command;

kerf_status kerf_cli_bench_collectives(kerf_cli *cli);
kerf_status kerf_cli_bench_precisions(kerf_cli *cli, const kerf_texts *fields, const char *prompt);

kerf_runner_options kerf_cli_runner_options(const kerf_cli *cli);
// Collective. Loads the model, makes the runner with `flags` added, and gives it every --weights
// and --input.
KERF_MUST_USE kerf_status kerf_cli_open(kerf_cli *cli, unsigned flags);
// As that, but gives the runner no values.
KERF_MUST_USE kerf_status kerf_cli_load(kerf_cli *cli, unsigned flags);
// Destroys the runner and the module, and closes the files.
void kerf_cli_close(kerf_cli *cli);

// Collective. Rank 0 takes the step, and all ranks get its outcome.
typedef kerf_status (*kerf_cli_step)(kerf_cli *cli, void *context);
KERF_MUST_USE kerf_status kerf_cli_lead(kerf_cli *cli, kerf_cli_step step, void *context);

#endif
