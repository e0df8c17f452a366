// kerf check
#include <stdio.h>
#include <string.h>

#include "launch/cli.h"
#include "launch/report/print.h"

typedef struct tally {
  int failed, errors;
  kerf_code worst;
  json_t *files;
} tally;

static kerf_status check_function(kerf_cli *cli, int index, int64_t *checks) {
  kerf_runner_options options = kerf_cli_runner_options(cli);
  kerf_runner *runner;
  KERF_TRY(kerf_runner_create_at(cli->module, index, &options, &runner));
  kerf_status status = kerf_runner_run(runner);
  const kerf_usage *const *usage;
  kerf_status gathered = kerf_runner_usage(runner, &usage);
  if (!gathered) *checks += usage[0]->checks;
  kerf_runner_destroy(runner);
  return kerf_status_first(status, gathered);
}

static bool is_chosen(const kerf_cli *cli, const kerf_function_info *function) {
  const char *name = cli->options.function;
  return function->is_test && (!name || strcmp(name + (*name == '@'), function->name) == 0);
}

// A check that does not hold is worse news than a function that kerf refuses, so it is looked for
// in all the functions.
static kerf_status check_file(kerf_cli *cli, const char *path, int64_t *checks) {
  KERF_TRY(kerf_module_load(cli->session, path, &cli->module));
  const kerf_module_info *info = kerf_module_describe(cli->module);
  kerf_status first = NULL;
  for (int i = 0; i < info->function_count; i++) {
    if (!is_chosen(cli, info->functions[i])) continue;
    kerf_status status = check_function(cli, i, checks);
    if (!status) continue;
    status = kerf_status_while(status, "checking @%s", info->functions[i]->name);
    kerf_code code = kerf_status_code(status);
    if (code == KERF_CHECK_FAILED || code == KERF_COMM) return kerf_status_first(status, first);
    first = kerf_status_first(first, status);
  }
  if (first || *checks > 0) return first;
  return KERF_ERROR_IN(path, KERF_CHECK_FAILED,
                       "no check ran; a test function is public, takes no arguments, and reaches "
                       "a check op");
}

static void report_file(kerf_cli *cli, tally *t, const char *path, kerf_status status,
                        int64_t checks) {
  kerf_code code = kerf_status_code(status);
  const char *verdict = !status ? "PASS" : code == KERF_CHECK_FAILED ? "FAIL" : "ERROR";
  if (cli->options.json) {
    json_array_append_new(
        t->files, json_pack("{so, ss, sI, so}", "file", kerf_json_text(path), "status", verdict,
                            "checks", (json_int_t)checks, "message",
                            kerf_json_text(status ? kerf_status_message(status) : NULL)));
    return;
  }
  printf("%s %s\n", verdict, kerf_printable(&cli->arena, path));
  (void)fflush(stdout);
}

static kerf_status summarize(kerf_cli *cli, void *context) {
  const tally *t = context;
  if (!cli->options.json) return NULL;
  int passed = (int)json_array_size(t->files) - t->failed - t->errors;
  return kerf_json_print(json_pack("{sO, si, si, si}", "files", t->files, "passed", passed,
                                   "failed", t->failed, "errors", t->errors),
                         false);
}

// Returns an error that ends the command: that of a lost rank, or that of the only file.
static kerf_status check_files(kerf_cli *cli, tally *t) {
  for (int i = 0; i < cli->options.files.count; i++) {
    const char *path = cli->options.files.at[i];
    int64_t checks = 0;
    kerf_status status = check_file(cli, path, &checks);
    kerf_cli_close(cli);
    if (cli->leads) report_file(cli, t, path, status, checks);
    if (!status) continue;
    kerf_code code = kerf_status_code(status);
    *(code == KERF_CHECK_FAILED ? &t->failed : &t->errors) += 1;
    if (code > t->worst) t->worst = code;
    if (code == KERF_COMM || cli->options.files.count == 1) return status;
    if (cli->leads) (void)fprintf(stderr, "%s\n", kerf_status_message(status));
    kerf_status_free(status);
  }
  return NULL;
}

static kerf_status check_main(kerf_cli *cli) {
  tally t = {.files = json_array()};
  kerf_status status = check_files(cli, &t);
  status = kerf_status_first(status, kerf_cli_lead(cli, summarize, &t));
  json_decref(t.files);
  if (status || t.worst == KERF_OK) return status;
  return KERF_ERROR(t.worst, "of %d files, %d failed and %d could not be run",
                    cli->options.files.count, t.failed, t.errors);
}

const kerf_command kerf_check_command = {
    KERF_CHECK, "check", "FILE...", "Holds each file's test functions to their checks", check_main};
