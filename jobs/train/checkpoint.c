#include "jobs/train/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "formats/file.h"
#include "jobs/train/feedback.h"
#include "runtime/bindings/copies.h"

// The ranks of a job that was just killed may hold the folder for a moment.
enum { LOCK_SECONDS = 5, LOCK_POLL_MICROSECONDS = 50000 };

// What rank 0 tells the others.
typedef struct folder_state {
  int64_t last_step;
  int64_t token;  // Names a file that it has made.
} folder_state;

static const char *probe_path(kerf_arena *arena, const char *folder, int64_t token) {
  return kerf_path_join(arena, folder, kerf_arena_printf(arena, ".kerf-%" PRIx64 ".probe", token));
}

// A file system without locks leaves the folder unguarded.
static kerf_status take_folder(kerf_checkpoints *self) {
  kerf_make_folders_above(kerf_arena_printf(&self->scope->arena, "%s/", self->folder));
  self->lock = open(self->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (self->lock < 0)
    return KERF_ERROR_IN(self->folder, KERF_INVALID, "cannot be the checkpoints' folder: %s",
                         strerror(errno));
  double deadline = kerf_now() + LOCK_SECONDS;
  while (flock(self->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (kerf_now() > deadline)
      return KERF_ERROR_IN(self->folder, KERF_INVALID,
                           "another run is saving its checkpoints here");
    usleep(LOCK_POLL_MICROSECONDS);
  }
  return NULL;
}

static kerf_status look(kerf_checkpoints *self, folder_state *found) {
  KERF_TRY(take_folder(self));
  KERF_TRY(kerf_snapshot_latest(self->folder, &found->last_step));
  found->token = (int64_t)(1e9 * kerf_now());
  return kerf_file_replace(probe_path(&self->scope->arena, self->folder, found->token), "", 0);
}

kerf_status kerf_checkpoints_open(kerf_checkpoints *self) {
  kerf_train_scope *scope = self->scope;
  folder_state found = {0},
               *all = KERF_NEW(&scope->arena, folder_state, kerf_session_size(scope->session));
  KERF_TRY(kerf_session_agree(scope->session, scope->leads ? look(self, &found) : NULL));
  KERF_TRY(kerf_session_all_gather(scope->session, &found, all, sizeof found));
  self->last_step = all[0].last_step;
  const char *probe = probe_path(&scope->arena, self->folder, all[0].token);
  kerf_status status = kerf_agree_on_files(
      scope,
      kerf_path_exists(probe)
          ? NULL
          : KERF_ERROR_IN(self->folder, KERF_INVALID, "is not the folder that rank 0 writes in"),
      "the checkpoints");
  if (scope->leads) unlink(probe);
  return status;
}

static kerf_status verify_own_share(kerf_checkpoints *self, const char *folder) {
  kerf_train_scope *scope = self->scope;
  KERF_TRY(kerf_manifest_read(&scope->arena, folder, &self->restored));
  if (self->restored.step != self->last_step)
    return KERF_ERROR_IN(folder, KERF_INVALID, "holds step %" PRId64 ", not the one in its name",
                         self->restored.step);
  for (int file = kerf_session_rank(scope->session); file < self->restored.files.count;
       file += kerf_session_size(scope->session))
    KERF_TRY(kerf_pieces_verify(kerf_pieces_path(&scope->arena, folder, file),
                                &self->restored.files.at[file]));
  return NULL;
}

static kerf_status attach(kerf_checkpoints *self, const char *folder) {
  kerf_train_scope *scope = self->scope;
  int count = self->restored.files.count;
  const kerf_tensor_file **files = KERF_NEW(&scope->arena, const kerf_tensor_file *, count);
  for (int i = 0; i < count; i++)
    KERF_TRY(kerf_tensor_files_add(&scope->arena, &scope->files,
                                   kerf_pieces_path(&scope->arena, folder, i), &files[i]));
  return kerf_pieces_attach(&scope->arena, &self->restored, files);
}

static const char *last_path(const kerf_checkpoints *self) {
  return kerf_snapshot_path(&self->scope->arena, self->folder, self->last_step, false);
}

kerf_status kerf_checkpoints_read(kerf_checkpoints *self) {
  kerf_session *session = self->scope->session;
  KERF_TRY(kerf_session_agree(session, verify_own_share(self, last_path(self))));
  return kerf_session_agree(session, attach(self, last_path(self)));
}

static kerf_status read_saved(void *tensor, const kerf_box *box, void *out) {
  return ((const kerf_variable *)tensor)->read(tensor, box, out);
}

static kerf_status give_saved(kerf_checkpoints *self, kerf_variable *tensor) {
  KERF_TRY_IN(kerf_runner_set_weight_reader(self->scope->runner, tensor->name, &tensor->type,
                                            read_saved, tensor),
              "restoring %s", last_path(self));
  return NULL;
}

kerf_status kerf_checkpoints_restore_arguments(kerf_checkpoints *self) {
  kerf_arena *arena = &self->scope->arena;
  kerf_variable *tensors = self->restored.tensors.at;
  kerf_texts names = {0};
  for (int i = 0; i < self->restored.tensors.count; i++) KERF_PUSH(arena, names, tensors[i].name);
  self->results = KERF_NEW(arena, int, names.count);
  KERF_TRY_IN(kerf_bind_feedback(arena, self->scope->runner, &names, self->results), "restoring %s",
              last_path(self));
  for (int i = 0; i < names.count; i++)
    if (self->results[i] >= 0) KERF_TRY(give_saved(self, &tensors[i]));
  return NULL;
}

kerf_status kerf_checkpoints_restore_variables(kerf_checkpoints *self) {
  for (int i = 0; i < self->restored.tensors.count; i++)
    if (self->results[i] < 0) KERF_TRY(give_saved(self, &self->restored.tensors.at[i]));
  return NULL;
}

kerf_status kerf_checkpoints_identify_weights(kerf_checkpoints *self) {
  KERF_TRY(kerf_runner_compare_weights(self->scope->runner, self->scope->session, &self->weights));
  if (!self->restored.weights || self->restored.weights == self->weights) return NULL;
  return KERF_ERROR_IN(last_path(self), KERF_INVALID,
                       "cannot resume: it was trained with other frozen weights. To go on with "
                       "these, turn the checkpoint into a file with the old ones, and pass that as "
                       "--state");
}

typedef struct shard_id {
  int state, shard;
} shard_id;

// What this rank writes.
typedef struct share {
  kerf_runner *runner;
  KERF_ARRAY(kerf_snapshot_piece) pieces;
  KERF_ARRAY(shard_id) shards;  // Of each piece.
} share;

static kerf_status read_piece(void *context, int index, void *out) {
  const share *s = context;
  shard_id id = s->shards.at[index];
  return kerf_runner_read_state_shard(s->runner, id.state, id.shard, out);
}

// Replicas take turns, so that all ranks write at once.
static share list_state(kerf_arena *arena, kerf_runner *runner, kerf_manifest *manifest) {
  share own = {runner};
  manifest->tensors.at = KERF_NEW(arena, kerf_variable, kerf_runner_state_count(runner));
  for (int state = 0; state < kerf_runner_state_count(runner); state++) {
    const kerf_layout_info *layout = kerf_runner_state_layout(runner, state);
    if (!layout->has_value) continue;
    kerf_variable *tensor = &manifest->tensors.at[manifest->tensors.count++];
    *tensor = (kerf_variable){layout->given_as, layout->type};
    for (int s = 0; s < layout->shard_count; s++) {
      const kerf_shard_info *shard = layout->shards[s];
      if (state % shard->replica_count != shard->replica) continue;
      KERF_PUSH(arena, own.pieces, (kerf_snapshot_piece){tensor, shard->box});
      KERF_PUSH(arena, own.shards, (shard_id){state, s});
    }
  }
  return own;
}

static kerf_status write_all(kerf_arena *scratch, const kerf_checkpoints *self,
                             kerf_manifest *manifest) {
  const kerf_train_scope *scope = self->scope;
  kerf_session *session = scope->session;
  share own = list_state(scratch, scope->runner, manifest);
  manifest->files.count = kerf_session_size(session);
  manifest->files.at = KERF_NEW(scratch, kerf_file_sum, manifest->files.count);
  const char *path =
      kerf_pieces_path(scratch, kerf_snapshot_path(scratch, self->folder, manifest->step, true),
                       kerf_session_rank(session));
  KERF_TRY(kerf_session_agree(
      session, scope->leads ? kerf_snapshot_begin(scratch, self->folder, manifest->step) : NULL));
  kerf_file_sum sum = {0};
  KERF_TRY(kerf_session_agree(
      session,
      kerf_pieces_write(scratch, path, own.pieces.at, own.pieces.count, read_piece, &own, &sum)));
  KERF_TRY(kerf_session_all_gather(session, &sum, manifest->files.at, sizeof sum));
  return kerf_session_agree(
      session, scope->leads ? kerf_snapshot_commit(scratch, self->folder, manifest) : NULL);
}

static kerf_status save(kerf_arena *scratch, kerf_checkpoints *self, kerf_manifest *manifest) {
  kerf_status status = write_all(scratch, self, manifest);
  // After a failure this gives back the room that the partial one took.
  if (self->scope->leads) kerf_snapshot_prune(scratch, self->folder, status ? INT_MAX : self->keep);
  if (status) return kerf_status_while(status, "saving step %" PRId64, manifest->step);
  self->last_step = manifest->step;
  return NULL;
}

kerf_status kerf_checkpoints_save(kerf_checkpoints *self, int64_t step, const char *data) {
  KERF_RETURN_GUARDED(scratch, save(scratch, self, &(kerf_manifest){step, data, self->weights}));
}

void kerf_checkpoints_close(kerf_checkpoints *self) {
  if (self->lock >= 0) close(self->lock);
  self->lock = -1;
}
