#include "launch/train/trainer.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/inputs.h"
#include "kerf/shards.h"
#include "launch/options/named_files.h"
#include "launch/options/values.h"
#include "launch/report/results.h"
#include "launch/report/timeline.h"
#include "launch/train/health.h"

static atomic_int caught_signal;

static void note_signal(int number) { caught_signal = number; }

// libfabric and OpenCL drivers put handlers of their own in place as they start, some only at their
// first kernel. So this is repeated before each step.
static void catch_signals(void) {
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGUSR1, &action, NULL);
}

static kerf_status find_first_step(kerf_trainer *t) {
  kerf_checkpoints *checkpoints = &t->checkpoints;
  KERF_TRY(kerf_checkpoints_open(checkpoints));
  int64_t last = checkpoints->last_step;
  if (last < 0) return NULL;
  if (!t->options->resume)
    return KERF_ERROR_IN(checkpoints->folder, KERF_INVALID,
                         "holds a checkpoint of step %" PRId64
                         "; add --resume to go on from it, or name another folder",
                         last);
  if (last > t->options->steps)
    return KERF_ERROR_IN(checkpoints->folder, KERF_INVALID,
                         "holds a checkpoint of step %" PRId64
                         ", which is past --steps %d; that counts from the start of training",
                         last, t->options->steps);
  t->first = t->step = last;
  return kerf_checkpoints_read(checkpoints);
}

static kerf_status announce_start(kerf_cli *cli, void *context) {
  kerf_trainer *t = context;
  const char *before = t->checkpoints.restored.data, *now = kerf_feed_text(&t->feed);
  if (t->options->resume && !before)
    kerf_notify(&cli->notifier, "there is no checkpoint to resume, so training starts at step 0");
  if (before) kerf_notify(&cli->notifier, "resuming after step %" PRId64, t->first);
  if (before && strcmp(before, now) != 0)
    kerf_notify(&cli->notifier, "the checkpoint's run took %s; this one takes %s",
                kerf_printable(&cli->arena, before), now);
  t->progress = (kerf_progress){&t->metrics, t->options->log, t->first, t->options->steps};
  return kerf_progress_start(&t->progress);
}

static kerf_status prepare_outputs(kerf_cli *cli, void *context) {
  const kerf_train_options *options = ((const kerf_trainer *)context)->options;
  if (options->log) KERF_TRY(kerf_refuse_overwriting_input(options->log));
  KERF_TRY(kerf_allow_state_as_output(cli, &options->data));
  return kerf_check_outputs(cli, kerf_runner_state_count(cli->runner));
}

static kerf_status bind_values(kerf_trainer *t) {
  kerf_cli *cli = t->cli;
  KERF_TRY(kerf_feed_open(&t->feed, &t->options->data));
  KERF_TRY(t->checkpoints.last_step >= 0 ? kerf_checkpoints_restore(&t->checkpoints)
                                         : kerf_bind_values(cli));
  if (kerf_runner_state_count(cli->runner) > 0) return NULL;
  return KERF_ERROR(KERF_INVALID, "there is nothing to train: give the first state with --state%s",
                    t->options->resume ? ", since there is no checkpoint to resume" : "");
}

static kerf_status set_up(kerf_trainer *t) {
  kerf_cli *cli = t->cli;
  KERF_TRY(kerf_cli_load(cli, 0));
  if (t->checkpoints.folder) KERF_TRY(find_first_step(t));
  KERF_TRY(bind_values(t));
  KERF_TRY(kerf_find_metrics(cli, t->options->loss, &t->metrics));
  KERF_TRY(kerf_cli_lead(cli, prepare_outputs, t));
  KERF_TRY(kerf_runner_compile(cli->runner));
  if (t->checkpoints.folder) KERF_TRY(kerf_checkpoints_identify_weights(&t->checkpoints));
  KERF_TRY(kerf_feed_prepare(&t->feed));
  if (t->metrics.loss >= 0 && (t->checkpoints.folder || cli->options.output))
    KERF_TRY(kerf_find_finite_state(cli, &t->was_finite));
  t->saved_at = kerf_now();
  return kerf_cli_lead(cli, announce_start, t);
}

// What a rank tells the others between two steps.
typedef struct word {
  int signal;
  bool has_failed, wants_save;
} word;

static bool is_save_due(const kerf_trainer *t) {
  const kerf_interval *interval = &t->options->interval;
  if (!t->checkpoints.folder || t->step == t->first) return false;
  if (interval->steps) return t->step % interval->steps == 0;
  return t->cli->leads && kerf_now() - t->saved_at >= interval->seconds;
}

// Consumes this rank's `status`. `all` has room for each rank's word.
static kerf_status confer(kerf_trainer *t, kerf_status status, word *all, bool *saves) {
  kerf_session *session = t->cli->session;
  word own = {caught_signal, status != NULL, is_save_due(t)};
  kerf_status lost = kerf_session_all_gather(session, &own, all, sizeof own);
  if (lost) return kerf_status_first(status, lost);
  for (int rank = 0; rank < kerf_session_size(session); rank++) {
    if (all[rank].has_failed) return kerf_session_agree(session, status);
    if (all[rank].signal && t->step < t->options->steps) t->signal = all[rank].signal;
    *saves |= all[rank].wants_save;
  }
  return status;
}

static kerf_status require_health(const kerf_trainer *t) {
  return t->was_finite ? kerf_require_finite_state(t->cli, t->was_finite, t->step) : NULL;
}

static kerf_status save(kerf_trainer *t) {
  KERF_TRY(require_health(t));
  if (!t->checkpoints.folder || t->checkpoints.last_step == t->step) return NULL;
  kerf_arena_mark mark = kerf_arena_here(&t->cli->arena);
  kerf_status status = kerf_checkpoints_save(&t->checkpoints, t->step, kerf_feed_text(&t->feed));
  kerf_arena_rewind(&t->cli->arena, mark);
  t->saved_at = kerf_now();
  return status;
}

static kerf_status note_step(kerf_trainer *t) {
  KERF_TRY(kerf_progress_note(&t->progress));
  double loss = t->metrics.loss >= 0 ? kerf_metrics_loss(&t->metrics) : 0;
  if (isfinite(loss)) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "the loss is not finite at step %" PRId64 ": it is %g", t->step,
                    isnan(loss) ? NAN : loss);
}

static kerf_status take_steps(kerf_trainer *t) {
  kerf_cli *cli = t->cli;
  int64_t end = t->options->steps;
  word *words = KERF_NEW(&cli->arena, word, kerf_session_size(cli->session));
  for (kerf_status status = NULL;;) {
    catch_signals();
    if (!status && t->step < end) status = kerf_feed_serve(&t->feed, t->step, end);
    bool saves = false;
    KERF_TRY(confer(t, status, words, &saves));
    if (t->step == end || t->signal) return save(t);
    if (saves) KERF_TRY(save(t));
    KERF_TRY_IN(kerf_runner_run(cli->runner), "taking step %" PRId64, t->step + 1);
    t->step++;
    status = cli->leads ? note_step(t) : NULL;
  }
}

// Tells the user where to go on from.
static kerf_status with_last_checkpoint(const kerf_trainer *t, kerf_status status) {
  const kerf_checkpoints *checkpoints = &t->checkpoints;
  if (checkpoints->last_step < 0) return status;
  return kerf_status_while(
      status, "training on from the checkpoint %s, which stays",
      kerf_snapshot_path(&t->cli->arena, checkpoints->folder, checkpoints->last_step, false));
}

// A run that was stopped has no final state, and writes its output only for want of a checkpoint.
static kerf_status train(kerf_trainer *t) {
  KERF_TRY(set_up(t));
  kerf_status status = take_steps(t);
  kerf_progress_close(&t->progress);
  if (status) return with_last_checkpoint(t, status);
  if (t->cli->options.trace) KERF_TRY(kerf_write_timeline(t->cli));
  if (t->cli->options.output && (!t->signal || !t->checkpoints.folder))
    KERF_TRY(kerf_write_state(t->cli));
  if (t->cli->options.expect && !t->signal) KERF_TRY(kerf_list_outcomes(t->cli));
  return kerf_train_report(t);
}

static kerf_status train_guarded(kerf_trainer *t) { KERF_RETURN_GUARDED(scratch, train(t)); }

kerf_status kerf_train(kerf_cli *cli, const kerf_train_options *options) {
  catch_signals();
  kerf_trainer t = {cli,
                    options,
                    {cli, options->order, options->batch},
                    {cli, options->checkpoint, options->keep, .lock = -1, .last_step = -1}};
  kerf_status status = train_guarded(&t);
  kerf_progress_close(&t.progress);
  kerf_checkpoints_close(&t.checkpoints);
  kerf_feed_close(&t.feed);
  return status;
}
