// Running a trainer: the compile, and the steps with their checkpoints.
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "jobs/train/health.h"
#include "jobs/train/trainer.h"
#include "kerf/shards.h"

static const char *data_text(const kerf_trainer *t) {
  return t->steering.data ? t->steering.data : kerf_feed_text(&t->feed);
}

static kerf_status announce_start(kerf_trainer *t) {
  const kerf_notifier *notifier = t->scope.notifier;
  const char *before = t->checkpoints.restored.data, *now = data_text(t);
  if (before && t->steering.data && strcmp(before, now) != 0)
    return KERF_ERROR_IN(t->status.checkpoint, KERF_INVALID,
                         "cannot resume: its run had %s; this one has %s",
                         kerf_printable(&t->scope.arena, before), now);
  if (t->options.resume && !before)
    kerf_notify(notifier, "there is no checkpoint to resume, so training starts at step 0");
  if (before) kerf_notify(notifier, "resuming after step %" PRId64, t->status.first_step);
  if (before && strcmp(before, now) != 0)
    kerf_notify(notifier, "the checkpoint's run took %s; this one takes %s",
                kerf_printable(&t->scope.arena, before), now);
  t->progress = (kerf_progress){&t->metrics, t->options.log, t->status.first_step};
  return kerf_progress_start(&t->progress);
}

static kerf_status set_up(kerf_trainer *t) {
  kerf_train_scope *scope = &t->scope;
  const kerf_train_options *o = &t->options;
  if (t->has_run) return KERF_ERROR(KERF_INVALID, "a trainer runs only once");
  t->has_run = true;
  KERF_TRY(kerf_checkpoints_restore_variables(&t->checkpoints));
  if (kerf_runner_state_count(scope->runner) == 0)
    return KERF_ERROR(KERF_INVALID,
                      "there is nothing to train: give the first state with --state%s",
                      o->resume ? ", since there is no checkpoint to resume" : "");
  KERF_TRY(kerf_find_metrics(scope, o->loss, &t->metrics));
  if (t->steering.prepare) t->metrics.all.count = 1;
  KERF_TRY(kerf_runner_compile(scope->runner));
  if (o->checkpoint) KERF_TRY(kerf_checkpoints_identify_weights(&t->checkpoints));
  KERF_TRY(kerf_feed_prepare(&t->feed));
  if (t->metrics.loss >= 0) KERF_TRY(kerf_find_finite_state(scope, &t->was_finite));
  t->saved_at = kerf_now();
  return KERF_ON_RANK_0(scope->session, announce_start(t));
}

// What a rank tells the others between two steps.
typedef struct vote {
  int stops_for;
  bool has_failed, wants_save;
} vote;

static bool is_save_due(const kerf_trainer *t) {
  const kerf_train_options *o = &t->options;
  if (!o->checkpoint || t->status.step == t->status.first_step) return false;
  if (o->checkpoint_steps) return t->status.step % o->checkpoint_steps == 0;
  return t->scope.leads && kerf_now() - t->saved_at >= o->checkpoint_seconds;
}

// Consumes this rank's `status`. `all` has room for each rank's vote.
static kerf_status take_vote(kerf_trainer *t, kerf_status status, vote *all, bool *saves) {
  kerf_session *session = t->scope.session;
  vote own = {kerf_ask_stopper(&t->options.stopper), status != NULL, is_save_due(t)};
  kerf_status lost = kerf_session_all_gather(session, &own, all, sizeof own);
  if (lost) return kerf_status_first(status, lost);
  for (int rank = 0; rank < kerf_session_size(session); rank++) {
    if (all[rank].has_failed) return kerf_session_agree(session, status);
    if (all[rank].stops_for && t->status.step < t->options.steps)
      t->status.stopped_by = all[rank].stops_for;
    *saves |= all[rank].wants_save;
  }
  return status;
}

kerf_status kerf_require_health(kerf_trainer *t) {
  return t->was_finite ? kerf_require_finite_state(&t->scope, t->was_finite, t->status.step) : NULL;
}

static kerf_status save(kerf_trainer *t) {
  kerf_arena *arena = &t->scope.arena;
  int64_t step = t->status.step;
  if (!t->options.checkpoint) return NULL;
  KERF_TRY(kerf_require_health(t));
  if (t->checkpoints.last_step == step) return NULL;
  kerf_arena_mark mark = kerf_arena_here(arena);
  kerf_status status = kerf_checkpoints_save(&t->checkpoints, step, data_text(t));
  kerf_arena_rewind(arena, mark);
  if (!status) t->status.checkpoint = kerf_snapshot_path(arena, t->options.checkpoint, step, false);
  t->saved_at = kerf_now();
  return status;
}

static kerf_status note_step(kerf_trainer *t) {
  kerf_train_progress *now = &t->status;
  KERF_TRY(kerf_progress_note(&t->progress));
  now->has_loss = t->metrics.loss >= 0;
  now->loss = now->has_loss ? kerf_metrics_loss(&t->metrics) : 0;
  now->steps_per_second = kerf_progress_rate(&t->progress);
  if (t->options.on_step) KERF_TRY(t->options.on_step(t->options.context, now));
  if (isfinite(now->loss)) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "the loss is not finite at step %" PRId64 ": it is %g", now->step,
                    isnan(now->loss) ? NAN : now->loss);
}

static kerf_status take_steps(kerf_arena *scratch, kerf_trainer *t) {
  int64_t end = t->options.steps, *step = &t->status.step;
  vote *votes = KERF_NEW(scratch, vote, kerf_session_size(t->scope.session));
  for (kerf_status status = NULL;;) {
    if (!status && *step < end) status = kerf_feed_serve(&t->feed, *step, end);
    bool saves = false;
    KERF_TRY(take_vote(t, status, votes, &saves));
    if (*step == end || t->status.stopped_by) return save(t);
    if (saves) KERF_TRY(save(t));
    if (t->steering.prepare) KERF_TRY(t->steering.prepare(t->steering.context, *step));
    KERF_TRY_IN(kerf_runner_run(t->scope.runner), "taking step %" PRId64, *step + 1);
    ++*step;
    status = t->scope.leads ? note_step(t) : NULL;
  }
}

static kerf_status run(kerf_arena *scratch, void *context) {
  kerf_trainer *t = context;
  KERF_TRY(set_up(t));
  kerf_status status = take_steps(scratch, t);
  kerf_feed_close(&t->feed);  // Its thread uses the runner, which the caller may now destroy.
  kerf_progress_close(&t->progress);
  if (!status || !t->status.checkpoint) return status;
  return kerf_status_while(status, "training on from the checkpoint %s, which stays",
                           t->status.checkpoint);
}

kerf_status kerf_trainer_run(kerf_trainer *trainer) {
  return kerf_run_job(trainer->scope.session, run, trainer);
}

typedef struct output {
  kerf_trainer *trainer;
  const char *path;
} output;

static kerf_status write_state(KERF_UNUSED kerf_arena *scratch, void *context) {
  const output *o = context;
  KERF_TRY(kerf_require_health(o->trainer));
  return kerf_write_state(&o->trainer->scope, o->path);
}

kerf_status kerf_trainer_write_state(kerf_trainer *trainer, const char *path) {
  if (!path) return KERF_ERROR(KERF_INVALID, "the output's path is NULL");
  return kerf_run_job(trainer->scope.session, write_state, &(output){trainer, path});
}
