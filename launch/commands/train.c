// kerf train
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/inputs.h"
#include "jobs/train/trainer.h"
#include "kerf/shards.h"
#include "launch/options/named_files.h"
#include "launch/options/training.h"
#include "launch/options/values.h"
#include "launch/report/results.h"
#include "launch/report/training.h"
#include "launch/stop.h"
#include "runtime/profile/timeline.h"

typedef struct train_options {
  kerf_texts data;
  int steps;
  kerf_train_options job;
} train_options;

static kerf_status take_seed(const kerf_option_parser *p, void *field) {
  kerf_train_options *job = field;
  char *end;
  errno = 0;
  job->shuffle = true;
  job->seed = strtoull(p->value, &end, 10);
  if (isdigit((unsigned char)*p->value) && !*end && !errno) return NULL;
  return kerf_refuse_value(p, "a seed: a whole number that is not negative");
}

#define FIELD(name) offsetof(train_options, name)

static const kerf_option own_options[] = {
    {"--data", "FILE", kerf_take_texts, FIELD(data),
     "The batches' rows, stacked; or NAME=FILE.npy; repeatable"},
    {"--steps", "N", kerf_take_count, FIELD(steps),
     "The step to end at, counted from the start of training"},
    {"--shuffle", "SEED", take_seed, FIELD(job), "Takes the rows in a new order on each pass"},
    {"--batch", "N", kerf_take_count, FIELD(job.batch),
     "Rows in a batch, if the model leaves that open"},
    KERF_CHECKPOINT_OPTIONS(train_options),
    {"--loss", "NAME", kerf_take_text, FIELD(job.loss),
     "The metric that is the loss; none lets anything through"},
};

static kerf_status list_data(kerf_cli *cli, train_options *o) {
  kerf_data_file *files = KERF_NEW(&cli->arena, kerf_data_file, o->data.count);
  for (int i = 0; i < o->data.count; i++) {
    kerf_value_spec spec;
    KERF_TRY(kerf_parse_value_spec(&cli->arena, o->data.at[i], &spec));
    if (!spec.path) return KERF_ERROR(KERF_INVALID, "--data takes a file, not '%s'", o->data.at[i]);
    files[i] = (kerf_data_file){spec.path, spec.name};
  }
  o->job.data = files;
  o->job.data_count = o->data.count;
  return NULL;
}

static kerf_status prepare_outputs(kerf_cli *cli, void *context) {
  const train_options *o = context;
  if (o->job.log) KERF_TRY(kerf_refuse_overwriting_input(o->job.log));
  KERF_TRY(kerf_allow_state_as_output(cli, &o->data));
  return kerf_check_outputs(cli, kerf_runner_state_count(cli->runner));
}

static kerf_status bind_values(kerf_cli *cli) {
  bool *is_data = KERF_NEW(&cli->arena, bool, kerf_runner_function(cli->runner)->argument_count);
  kerf_feed_mark_arguments(&cli->trainer->feed, is_data);
  cli->is_data = is_data;
  bool resumes = kerf_trainer_progress(cli->trainer)->checkpoint;
  return resumes ? kerf_bind_values_but_state(cli) : kerf_bind_values(cli);
}

// A run that was stopped has no final state, and writes its output only for want of a checkpoint.
static kerf_status write_outputs(kerf_cli *cli, bool has_checkpoints) {
  bool was_stopped = kerf_trainer_progress(cli->trainer)->stopped_by;
  if (cli->options.trace) KERF_TRY(kerf_write_timeline(cli->runner, cli->options.trace));
  if (cli->options.output && (!was_stopped || !has_checkpoints))
    KERF_TRY(kerf_trainer_write_state(cli->trainer, cli->options.output));
  return cli->options.expect && !was_stopped ? kerf_list_outcomes(cli) : NULL;
}

static kerf_status train_main(kerf_cli *cli) {
  train_options *o = cli->options.own;
  kerf_step_line line = {0};
  o->job.size = sizeof o->job;
  o->job.steps = o->steps;
  o->job.on_step = kerf_show_step;
  o->job.context = &line;
  o->job.stopper = kerf_stop_training_on_signal;
  kerf_ask_stopper(&o->job.stopper);  // A signal that comes while the model loads is kept.
  KERF_TRY(kerf_session_agree(cli->session, list_data(cli, o)));
  KERF_TRY(kerf_cli_load(cli, 0));
  KERF_TRY(kerf_trainer_create(cli->runner, &o->job, &cli->trainer));
  KERF_TRY(bind_values(cli));
  if (kerf_runner_state_count(cli->runner) > 0) KERF_TRY(kerf_cli_lead(cli, prepare_outputs, o));
  kerf_status status = kerf_trainer_run(cli->trainer);
  kerf_end_step_line(&line);
  KERF_TRY(status);
  KERF_TRY(write_outputs(cli, o->job.checkpoint));
  return kerf_report_training(cli);
}

const kerf_command kerf_train_command = {KERF_TRAIN,
                                         "train",
                                         "MODEL",
                                         "Repeats an exported training step over batches",
                                         train_main,
                                         own_options,
                                         KERF_COUNT(own_options),
                                         sizeof(train_options)};
