// The kerf program.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/inputs.h"
#include "formats/records/duckdb.h"
#include "kerf/kerf_mpi.h"
#include "launch/cli.h"
#include "launch/download.h"
#include "launch/mpi_job.h"
#include "launch/options/named_files.h"
#include "runtime/session/session.h"

static void print_notice(void *context, const char *message) {
  (void)context;
  kerf_let_output_pass();
  (void)fprintf(stderr, "note: %s\n", message);
}

static kerf_status parse(kerf_cli *cli, int argc, char **argv) {
  KERF_RETURN_GUARDED(scratch, kerf_options_parse(&cli->arena, argc, argv, &cli->options));
}

static kerf_status start_session(kerf_cli *cli, const MPI_Comm *comm) {
  kerf_session_options options = {.size = sizeof options,
                                  .flags = KERF_BIND_CALLER,
                                  .threads = cli->options.threads,
                                  .transport = cli->options.transport,
                                  .timeout_seconds = cli->options.timeout,
                                  .notifier = cli->notifier,
                                  .device = cli->options.device};
  return comm ? kerf_session_create_mpi(*comm, &options, &cli->session)
              : kerf_session_create(&options, &cli->session);
}

static kerf_status run_command(kerf_cli *cli) {
  KERF_TRY(kerf_cli_download_model(cli));
  KERF_TRY(kerf_guard_named_files(cli));
  return cli->options.command->main(cli);
}

static kerf_status obey(kerf_cli *cli, const kerf_mpi_job *job) {
  const kerf_options *options = &cli->options;
  if (options->version || options->help) {
    if (cli->leads && options->version) printf("kerf %s\n", kerf_version());
    if (cli->leads && options->help) kerf_print_help(options->command);
    return NULL;
  }
  KERF_TRY(start_session(cli, kerf_mpi_job_comm(job)));
  if (cli->leads && options->reference && options->device && strcmp(options->device, "cpu") != 0)
    kerf_notify(&cli->notifier, "the reference runs on the CPU, whatever --device says");
  KERF_RETURN_GUARDED(scratch, run_command(cli));
}

static kerf_status flush_output(void) {
  if (fflush(stdout) == 0 && !ferror(stdout)) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "cannot write to standard output: %s", strerror(errno));
}

int main(int argc, char **argv) {
  // Passing a file size limit is then an error like a full disk, which leaves no partial output.
  (void)signal(SIGXFSZ, SIG_IGN);
  kerf_inputs_guard();
  kerf_cli cli = {.notifier = {print_notice}};
  kerf_status status = parse(&cli, argc, argv);
  if (!status && cli.options.command && (cli.options.command->id & KERF_READING_RECORDS))
    kerf_duckdb_preload();
  kerf_mpi_job *job = kerf_mpi_job_start(status ? 0 : cli.options.timeout);
  cli.leads = kerf_mpi_job_rank(job) == 0;
  if (!status) status = obey(&cli, job);
  status = kerf_status_first(status, flush_output());
  kerf_cli_close(&cli);
  kerf_fate fate = cli.session ? kerf_world_fate(cli.session->world) : KERF_FATE_SHARED;
  kerf_session_destroy(cli.session);
  kerf_arena_release(&cli.arena);
  kerf_inputs_release();
  return kerf_mpi_job_finish(job, fate, status);
}
