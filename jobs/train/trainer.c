// Making a trainer: its options, its data and its first state.
#include "jobs/train/trainer.h"

#include <assert.h>

#include "base/inputs.h"
#include "base/memory.h"
#include "jobs/train/feedback.h"
#include "runtime/runner/runner.h"

enum { DEFAULT_CHECKPOINT_SECONDS = 300 };

static kerf_status check_options(const kerf_train_options *o) {
  bool has_interval = o->checkpoint_steps || o->checkpoint_seconds > 0;
  if (o->steps <= 0) return KERF_ERROR(KERF_INVALID, "training needs --steps N");
  if (o->batch < 0 || o->keep < 0 || o->checkpoint_steps < 0 || !(o->checkpoint_seconds >= 0) ||
      o->data_count < 0 || (o->data_count > 0 && !o->data))
    return KERF_ERROR(KERF_INVALID, "a number among the options is negative, or the data is NULL");
  if (!o->checkpoint && (o->resume || o->keep || has_interval))
    return KERF_ERROR(KERF_INVALID, "%s needs --checkpoint DIR",
                      o->resume ? "--resume"
                      : o->keep ? "--keep"
                                : "--checkpoint-every");
  if (o->data_count == 0 && (o->shuffle || o->batch))
    return KERF_ERROR(KERF_INVALID, "%s needs --data", o->batch ? "--batch" : "--shuffle");
  for (int i = 0; o->log && i < o->data_count; i++)
    if (o->data[i].path) KERF_TRY(kerf_refuse_same_file(o->data[i].path, o->log));
  return o->log && o->state ? kerf_refuse_same_file(o->state, o->log) : NULL;
}

static void complete_options(kerf_trainer *t) {
  kerf_train_options *o = &t->options;
  const char **kept[] = {&o->checkpoint, &o->log, &o->loss};
  for (size_t i = 0; i < KERF_COUNT(kept); i++)
    if (*kept[i]) *kept[i] = kerf_arena_printf(&t->scope.arena, "%s", *kept[i]);
  if (!o->checkpoint_seconds) o->checkpoint_seconds = DEFAULT_CHECKPOINT_SECONDS;
  if (!o->keep) o->keep = 1;
}

static kerf_status find_first_step(kerf_trainer *t) {
  kerf_checkpoints *checkpoints = &t->checkpoints;
  KERF_TRY(kerf_checkpoints_open(checkpoints));
  int64_t last = checkpoints->last_step;
  if (last < 0) return NULL;
  if (!t->options.resume)
    return KERF_ERROR_IN(checkpoints->folder, KERF_INVALID,
                         "holds a checkpoint of step %" PRId64
                         "; add --resume to go on from it, or name another folder",
                         last);
  if (last > t->options.steps)
    return KERF_ERROR_IN(checkpoints->folder, KERF_INVALID,
                         "holds a checkpoint of step %" PRId64 ", which is past --steps %" PRId64
                         "; that counts from the start of training",
                         last, t->options.steps);
  t->status.first_step = t->status.step = last;
  t->status.checkpoint = kerf_snapshot_path(&t->scope.arena, checkpoints->folder, last, false);
  return kerf_checkpoints_read(checkpoints);
}

static kerf_status load_state(kerf_train_scope *scope, const char *path) {
  KERF_TRY(kerf_runner_load_weights(scope->runner, path, NULL));
  const kerf_tensor_file *file = NULL;
  KERF_TRY(kerf_session_agree(scope->session,
                              kerf_tensor_files_add(&scope->arena, &scope->files, path, &file)));
  assert(file);
  kerf_texts names = {0};
  for (int i = 0; i < file->count; i++) KERF_PUSH(&scope->arena, names, file->tensors[i].name);
  return kerf_bind_feedback(&scope->arena, scope->runner, &names, NULL);
}

static kerf_status open_run(KERF_UNUSED kerf_arena *scratch, void *context) {
  kerf_trainer *t = context;
  const kerf_train_options *o = &t->options;
  KERF_TRY(kerf_session_agree(t->scope.session, check_options(o)));
  complete_options(t);
  t->status.last_step = o->steps;
  t->feed = (kerf_feed){&t->scope, {.is_shuffled = o->shuffle, .seed = o->seed}, o->batch};
  t->checkpoints =
      (kerf_checkpoints){&t->scope, o->checkpoint, o->keep, .lock = -1, .last_step = -1};
  if (o->checkpoint) KERF_TRY(find_first_step(t));
  KERF_TRY(kerf_feed_open(&t->feed, o->data, o->data_count));
  if (t->status.checkpoint) return kerf_checkpoints_restore_arguments(&t->checkpoints);
  return o->state ? load_state(&t->scope, o->state) : NULL;
}

kerf_status kerf_trainer_create(kerf_runner *runner, const kerf_train_options *options,
                                kerf_trainer **out) {
  kerf_session *session = runner->session;
  runner->is_of_job = true;
  kerf_trainer *t = kerf_alloc(sizeof *t);
  if (t)
    *t = (kerf_trainer){{session, runner, kerf_session_leads(session), &session->announcer},
                        .checkpoints.lock = -1};
  kerf_status status =
      kerf_session_agree(session, t ? kerf_copy_options(options, &t->options, sizeof t->options)
                                    : kerf_out_of_memory());
  if (!status) status = kerf_run_job(session, open_run, t);
  if (status) kerf_trainer_destroy(t);
  *out = status ? NULL : t;
  return status;
}

void kerf_trainer_destroy(kerf_trainer *trainer) {
  if (!trainer) return;
  kerf_progress_close(&trainer->progress);
  kerf_checkpoints_close(&trainer->checkpoints);
  kerf_feed_close(&trainer->feed);
  kerf_tensor_files_close(&trainer->scope.files);
  kerf_arena_release(&trainer->scope.arena);
  kerf_free(trainer);
}

const kerf_train_progress *kerf_trainer_progress(const kerf_trainer *trainer) {
  return &trainer->status;
}
