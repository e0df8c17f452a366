#include "launch/report/results.h"

#include <string.h>

#include "formats/file.h"
#include "launch/report/expect.h"
#include "runtime/profile/timeline.h"

kerf_status kerf_check_outputs(kerf_cli *cli, int count) {
  const kerf_options *o = &cli->options;
  if (o->output) KERF_TRY(kerf_tensor_file_can_write(o->output, count));
  if (o->trace) KERF_TRY(kerf_replacement_probe(o->trace));
  return o->expect ? kerf_read_expected(cli) : NULL;
}

static kerf_status prepare(kerf_cli *cli, void *unused) {
  (void)unused;
  // A function without results may still leave a variable to write.
  return kerf_check_outputs(cli, (int)kerf_max(1, kerf_runner_result_count(cli->runner)));
}

kerf_status kerf_prepare_outputs(kerf_cli *cli) { return kerf_cli_lead(cli, prepare, NULL); }

// It also makes room for the variables, which arrive where nothing may fail.
static kerf_status list_results(kerf_cli *cli, void *unused) {
  (void)unused;
  const kerf_function_info *function = kerf_runner_function(cli->runner);
  cli->outcomes.capacity =
      function->result_count + kerf_module_describe(cli->module)->variable_count;
  cli->outcomes.at = KERF_NEW(&cli->arena, kerf_outcome, cli->outcomes.capacity);
  for (int i = 0; i < function->result_count; i++) {
    const kerf_tensor *result = kerf_runner_result(cli->runner, i);
    const char *own = function->results[i]->name;
    bool is_gradient = cli->options.gradient && own && kerf_starts_with(own, "grad.");
    if (result)
      cli->outcomes.at[cli->outcomes.count++].value =
          is_gradient
              ? (kerf_named_tensor){own, NULL, *result}
              : (kerf_named_tensor){kerf_arena_printf(&cli->arena, "result%d", i), own, *result};
  }
  cli->result_count = cli->outcomes.count;
  return NULL;
}

static void list_variable(void *context, const char *name, const kerf_tensor *value) {
  kerf_cli *cli = context;
  cli->outcomes.at[cli->outcomes.count++].value = (kerf_named_tensor){name, NULL, *value};
}

kerf_status kerf_list_outcomes(kerf_cli *cli) {
  KERF_TRY(kerf_cli_lead(cli, list_results, NULL));
  return kerf_runner_read_variables(cli->runner, list_variable, cli);
}

static kerf_status write_outcomes(kerf_cli *cli, void *unused) {
  (void)unused;
  const char *path = cli->options.output;
  int results = cli->result_count, count = cli->outcomes.count;
  if (results == 1 && count > 1 && kerf_path_ends_with(path, ".npy")) {
    kerf_notify(&cli->notifier, "an npy file holds one tensor, so the variables are not written");
    count = 1;
  }
  kerf_named_tensor *tensors = KERF_NEW(&cli->arena, kerf_named_tensor, count);
  for (int i = 0; i < count; i++) {
    tensors[i] = cli->outcomes.at[i].value;
    for (int result = 0; i >= results && result < results; result++)
      if (strcmp(tensors[i].name, tensors[result].name) == 0)
        return KERF_ERROR_IN(path, KERF_INVALID, "a variable and a result are both called '%s'",
                             tensors[i].name);
  }
  return kerf_tensor_file_write(path, tensors, count);
}

kerf_status kerf_write_outputs(kerf_cli *cli) {
  if (cli->options.trace) KERF_TRY(kerf_write_timeline(cli->runner, cli->options.trace));
  KERF_TRY(kerf_list_outcomes(cli));
  return cli->options.output ? kerf_cli_lead(cli, write_outcomes, NULL) : NULL;
}
