// kerf's API: run a function of a model, alone or split over the ranks of an MPI job.
//
//   session   the ranks, their threads, and the links between them
//   module    a model, loaded into a session
//   runner    one function of a module, with its weights, its placement and its executables
//
// Destroy them in the opposite order. One thread at a time may use a session and what belongs to
// it. All ranks make the calls marked "collective" in the same order, and all get the same outcome.
// After KERF_COMM a session can only be destroyed. Nothing here prints or exits. Each call, and any
// callback that it makes, runs in the default floating-point environment and the C locale; it
// gives the caller's back as they were.
//
// An options struct starts with its own size, so that later versions can add to its end. Zero is
// the default of every other field, and NULL stands for all the defaults. Strings are copied.
//   kerf_runner_options options = {.size = sizeof options, .mesh = "model=2"};
#ifndef KERF_KERF_H
#define KERF_KERF_H

#include "kerf/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kerf_session kerf_session;
typedef struct kerf_module kerf_module;
typedef struct kerf_runner kerf_runner;

const char *kerf_version(void);  // "MAJOR.MINOR.PATCH"

typedef enum kerf_session_flag {
  // Binds the calling thread, which computes too, to one of the rank's cores for as long as the
  // session lives. Without this kerf binds only the threads that it starts.
  KERF_BIND_CALLER = 1 << 0
} kerf_session_flag;

typedef struct kerf_session_options {
  size_t size;
  unsigned flags;          // Of kerf_session_flag.
  int threads;             // Of this rank. The default is one for each core of its share.
  const char *transport;   // "auto", "mpi", "ofi" or "shm".
  double timeout_seconds;  // How long a rank may be silent before it counts as lost.
  kerf_notifier notifier;
  // What this rank computes on: "cpu", "opencl" or "cuda". The default is the CPU, with any CUDA
  // GPUs there for what a model or a placement file puts on them.
  const char *device;
} kerf_session_options;

// A session of one rank, which never touches MPI. For several, see kerf/kerf_mpi.h.
kerf_status kerf_session_create(const kerf_session_options *options, kerf_session **out);
void kerf_session_destroy(kerf_session *session);  // Collective. NULL is fine.
int kerf_session_rank(const kerf_session *session);
int kerf_session_size(const kerf_session *session);
// Collective. Consumes `status`, and gives every rank the error of the lowest rank that has one.
// Use it after a step that can fail on some ranks only, so that none is left waiting.
kerf_status kerf_session_agree(kerf_session *session, kerf_status status);
// For a rank that waits for others by its own means: returns the error if a rank has failed, left
// or been silent for the timeout, and the others then get that error too. After one, the session
// can only be destroyed. It never blocks, and any thread may call it while another uses the
// session.
kerf_status kerf_session_check(kerf_session *session);
// Collective. Gives every rank the `bytes` at each rank's `mine`, in rank order, in `all`.
kerf_status kerf_session_all_gather(kerf_session *session, const void *mine, void *all,
                                    size_t bytes);

// Collective. Each rank reads `path`, an ONNX or MLIR text file or a folder, but not its weights.
kerf_status kerf_module_load(kerf_session *session, const char *path, kerf_module **out);
// As that, for MLIR text in memory, which is copied. Errors call it `name`.
kerf_status kerf_module_load_from_memory(kerf_session *session, const char *name, const char *text,
                                         size_t length, kerf_module **out);
void kerf_module_destroy(kerf_module *module);  // NULL is fine.

typedef enum kerf_runner_flag {
  KERF_REFERENCE = 1 << 0,  // Runs the graph as imported, in plain loops, on rank 0.
  KERF_TRACE = 1 << 1,      // Records a timeline; see kerf/inspect.h.
  // For timing: inputs and weights that have no value get seeded ones, and open sizes get guesses.
  KERF_MAKE_UP_VALUES = 1 << 2,
  KERF_SHARD_STATE = 1 << 3  // Splits state over the axis `data` too, in place of replicating it.
} kerf_runner_flag;

typedef struct kerf_runner_options {
  size_t size;
  unsigned flags;        // Of kerf_runner_flag.
  int max_executables;   // Kept at once, one for each set of input types. The default is 8.
  const char *function;  // The default is `main`, else `serving_default`, else the one public one.
  const char *mesh;      // "data=2,model=2"
  const char *config;    // The path of a placement file.
  const char *dump_ir;   // A folder that gets the IR after each pass.
  size_t memory_limit;   // In bytes, on this rank's weights, activations and communication buffers.
  // The model's own inexact checks also pass within this times the largest expected magnitude.
  double check_tolerance;
  // For the planner, which chooses the mesh at the first compile if nothing else does.
  const char *goal;     // "latency" or "throughput".
  const char *cluster;  // The path of a cluster file, in place of the session's own figures.
  // The arithmetic of dense layers and convolutions: "f32", "bf16", "f16", "int16" or "int8". See
  // docs/precision.md.
  const char *precision;
  // A pattern of float arguments and variables. For each, the function gains a result `grad.NAME`:
  // the gradient of the sum of its first result. It also gains the optional argument `cotangent`,
  // which weighs that sum. See docs/gradients.md.
  const char *gradient;
  // Seconds for which a run may wait for a rank that is alive; a negative number is for ever. That
  // is also the default, except in the jobs of kerf/text.h, kerf/train.h and kerf/finetune.h. There
  // it is 1800, or 20 times the longest run so far if that is more.
  double stall_timeout;
} kerf_runner_options;

// Collective.
kerf_status kerf_runner_create(kerf_module *module, const kerf_runner_options *options,
                               kerf_runner **out);
void kerf_runner_destroy(kerf_runner *runner);  // NULL is fine.

// Weights fill arguments or replace the model's variables. They are constant, and each rank reads
// and packs only its own share, once. Both calls are collective, and come before the first compile.
//
// A name is `argN`, or the model's own dotted name, whose leading parts may be left out where that
// is unambiguous.
//
// `path` is a safetensors, npz or npy file, a safetensors index, or a folder. `name` names the one
// tensor of an npy file, and is NULL for the others. Tensors that fit no name get one notice.
kerf_status kerf_runner_load_weights(kerf_runner *runner, const char *path, const char *name);
// The data, the same on every rank, is lent for the runner's life. NULL data gives only the type.
kerf_status kerf_runner_set_weight(kerf_runner *runner, const char *name,
                                   const kerf_tensor *tensor);

// Only rank 0's inputs count. An input stays set, and each run reads its data in place.
// A NULL `name` is the first argument with no value yet. NULL data gives only the type, which is
// enough to compile or to plan. A NULL `tensor` takes the input away again.
//
// Before the first compile, an input may also be the first value of a mutable variable, or of one
// that an argument stands for. That is copied, whole, to every rank; a weight is read by share.
kerf_status kerf_runner_set_input(kerf_runner *runner, const char *name, const kerf_tensor *tensor);

// Takes away every input that a run would read in place, and all that kerf_runner_set_result gave.
kerf_status kerf_runner_let_go(kerf_runner *runner);

// Collective. Makes the executable for the inputs' types, unless it is there already.
kerf_status kerf_runner_compile(kerf_runner *runner);
// Collective. Compiles if it must, and runs. Bad inputs are refused before anything runs, and leave
// the runner usable. Mutable variables keep their values from one run to the next. The result is
// KERF_CHECK_FAILED if a check op of the model did not hold.
kerf_status kerf_runner_run(kerf_runner *runner);

int kerf_runner_result_count(const kerf_runner *runner);
// A result of the last run, which lasts until the next compile or run. NULL on ranks other than 0,
// if there is no such result or it is sharded or bound, and unless the last run came to its end.
const kerf_tensor *kerf_runner_result(const kerf_runner *runner, int index);
// Only rank 0's counts. From now on each run computes the result straight into `tensor`, which must
// have its type and overlap no input and no other result. NULL goes back to the runner's memory.
kerf_status kerf_runner_set_result(kerf_runner *runner, int index, const kerf_tensor *tensor);

// Collective, after a compile or a run. Gathers each mutable variable that has a value from its
// devices, and on rank 0 calls `visit` with it, under the name that it was given a value by, or
// else its own. What `visit` gets lasts until the next collective call on the runner.
kerf_status kerf_runner_read_variables(kerf_runner *runner,
                                       void (*visit)(void *context, const char *name,
                                                     const kerf_tensor *value),
                                       void *context);

#ifdef __cplusplus
}
#endif
#endif
