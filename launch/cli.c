#include "launch/cli.h"

#include "base/clock.h"
#include "launch/options/values.h"

kerf_runner_options kerf_cli_runner_options(const kerf_cli *cli) {
  const kerf_options *o = &cli->options;
  return (kerf_runner_options){.size = sizeof(kerf_runner_options),
                               .flags = (o->reference ? KERF_REFERENCE : 0U) |
                                        (o->trace ? KERF_TRACE : 0U) |
                                        (o->shard_state ? KERF_SHARD_STATE : 0U),
                               .function = o->function,
                               .mesh = o->mesh,
                               .config = o->config,
                               .dump_ir = o->dump_ir,
                               .memory_limit = o->memory_limit,
                               .check_tolerance = o->tolerance > 0 ? o->tolerance : 0,
                               .goal = o->goal,
                               .cluster = o->cluster,
                               .precision = o->precision,
                               .gradient = o->gradient,
                               .stall_timeout = o->stall_timeout};
}

kerf_status kerf_cli_load(kerf_cli *cli, unsigned flags) {
  double start = kerf_now();
  KERF_TRY(kerf_module_load(cli->session, cli->options.files.at[0], &cli->module));
  cli->load_seconds = kerf_now() - start;
  kerf_runner_options options = kerf_cli_runner_options(cli);
  options.flags |= flags;
  return kerf_runner_create(cli->module, &options, &cli->runner);
}

kerf_status kerf_cli_open(kerf_cli *cli, unsigned flags) {
  KERF_TRY(kerf_cli_load(cli, flags));
  return kerf_bind_values(cli);
}

void kerf_cli_close(kerf_cli *cli) {
  kerf_runner_destroy(cli->runner);
  kerf_trainer_destroy(cli->trainer);
  kerf_module_destroy(cli->module);
  cli->trainer = NULL;
  cli->runner = NULL;
  cli->module = NULL;
  kerf_tensor_files_close(&cli->files);
}

static kerf_status take_step(kerf_cli *cli, kerf_cli_step step, void *context) {
  KERF_RETURN_GUARDED(scratch, step(cli, context));
}

kerf_status kerf_cli_lead(kerf_cli *cli, kerf_cli_step step, void *context) {
  return kerf_session_agree(cli->session, cli->leads ? take_step(cli, step, context) : NULL);
}
