// Repeats an exported training step over batches, with checkpoints. docs/training.md describes the
// step, the data and the files.
//
//   kerf_runner_create     for the step
//   kerf_trainer_create    binds the data, and the first or the saved state
//   kerf_runner_set_input  and so on, for the arguments that never change
//   kerf_trainer_run
//
// The rules at the top of kerf/kerf.h hold here too. An error names an option as the kerf program
// spells it: `--resume` for `resume`.
#ifndef KERF_TRAIN_H
#define KERF_TRAIN_H

#include "kerf/kerf.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kerf_trainer kerf_trainer;

// Each tensor of the file has the rows of all batches, for the argument of its name.
typedef struct kerf_data_file {
  const char *path;
  const char *name;  // Of the one tensor of an npy file; else NULL.
} kerf_data_file;

// The library owns this struct, and later versions may add to its end. Only rank 0 has the loss and
// the times.
typedef struct kerf_train_progress {
  int64_t first_step;  // Steps taken before this run. Above 0 if it resumes.
  int64_t step, last_step;
  bool has_loss;
  double loss;
  double steps_per_second;  // With the time for saving.
  int stopped_by;           // What the stopper returned on some rank, or 0.
  const char *checkpoint;   // The folder of the last whole one, or NULL.
} kerf_train_progress;

typedef struct kerf_train_options {
  size_t size;
  int64_t steps;  // The step to end at, counted from the start of training.
  // A tensor file with the first state, which a run that resumes ignores. With NULL the caller
  // binds the state, through kerf/shards.h.
  const char *state;
  const kerf_data_file *data;
  int data_count;
  int batch;  // Rows in a batch, if the model leaves that open.
  bool shuffle;
  uint64_t seed;           // For shuffling.
  const char *checkpoint;  // A folder, or NULL.
  // Set at most one of these two. The default is a checkpoint every five minutes.
  int64_t checkpoint_steps;
  double checkpoint_seconds;
  int keep;  // Of the checkpoints. The default is 1.
  bool resume;
  const char *log;   // A file that gets each step's metrics as a line of JSON.
  const char *loss;  // The metric that is the loss, or "none". The default goes by their names.
  // Runs on rank 0 after each step, and may read the runner's results. An error ends the run.
  kerf_status (*on_step)(void *context, const kerf_train_progress *progress);
  void *context;
  kerf_stopper stopper;  // A run that is stopped saves a checkpoint, and returns no error.
} kerf_train_options;

// All of these but kerf_trainer_progress are collective. The runner must not be compiled yet. It
// reads its data from the trainer, so destroy the runner first.
kerf_status kerf_trainer_create(kerf_runner *runner, const kerf_train_options *options,
                                kerf_trainer **out);
void kerf_trainer_destroy(kerf_trainer *trainer);  // NULL is fine.

kerf_status kerf_trainer_run(kerf_trainer *trainer);  // Call it once.
const kerf_train_progress *kerf_trainer_progress(const kerf_trainer *trainer);
// Writes the state to a tensor file on rank 0, one tensor at a time.
kerf_status kerf_trainer_write_state(kerf_trainer *trainer, const char *path);

#ifdef __cplusplus
}
#endif

#endif
