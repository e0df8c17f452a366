// --checkpoint and --resume. formats/snapshot/snapshot.h describes the files.
#ifndef KERF_JOBS_TRAIN_CHECKPOINT_H
#define KERF_JOBS_TRAIN_CHECKPOINT_H

#include "formats/snapshot/snapshot.h"
#include "jobs/train/scope.h"

// Start with the first three fields, and -1 for the next two. All calls but the last are
// collective.
typedef struct kerf_checkpoints {
  kerf_train_scope *scope;
  const char *folder;
  int keep;
  int lock;                // Rank 0's descriptor of the folder.
  int64_t last_step;       // Of the last whole checkpoint, or -1.
  kerf_manifest restored;  // Has no tensors unless the run resumes.
  int *results;            // That feed each of those tensors, or -1.
  uint64_t weights;        // A hash of those that training leaves alone.
} kerf_checkpoints;

// Makes the folder, takes it for this run, and finds its last checkpoint.
KERF_MUST_USE kerf_status kerf_checkpoints_open(kerf_checkpoints *self);
// Verifies that checkpoint, and fills in `restored`.
KERF_MUST_USE kerf_status kerf_checkpoints_read(kerf_checkpoints *self);
// These bind the state from `restored`. The arguments go first, so that an input without a name
// passes over them. The model's variables go last, since they replace any first value.
KERF_MUST_USE kerf_status kerf_checkpoints_restore_arguments(kerf_checkpoints *self);
KERF_MUST_USE kerf_status kerf_checkpoints_restore_variables(kerf_checkpoints *self);
// `data` is for the manifest. On failure the last checkpoint stays.
KERF_MUST_USE kerf_status kerf_checkpoints_save(kerf_checkpoints *self, int64_t step,
                                                const char *data);
// After the compile. Refuses to go on from a checkpoint with other weights than it had.
KERF_MUST_USE kerf_status kerf_checkpoints_identify_weights(kerf_checkpoints *self);
void kerf_checkpoints_close(kerf_checkpoints *self);

#endif
