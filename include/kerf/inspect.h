// Looking inside: what a model holds, how it would be split, and where the time went.
//
// The library owns every struct here, and later versions may add to the end of each. That is why
// lists are arrays of pointers.
#ifndef KERF_INSPECT_H
#define KERF_INSPECT_H

#include "kerf/kerf.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kerf_mesh_info {
  int axis_count;
  const char *const *names;
  const int *sizes;
} kerf_mesh_info;

// An argument, a result or a variable.
typedef struct kerf_tensor_info {
  const char *name;  // The model's own; NULL if it has none.
  kerf_type type;    // May hold KERF_DYNAMIC.
  // For each dimension, the mesh axes that split it, major first and ending with NULL.
  // NULL itself if nothing says how the tensor is split.
  const char *const *const *shard;
  bool is_optional, is_mutable;
  int rank_count;  // In a plan: the ranks that hold a part of it.
  const int *ranks;
} kerf_tensor_info;

typedef struct kerf_function_info {
  const char *name;
  bool is_public;
  bool is_test;  // Public, without arguments, and it reaches a check.
  int argument_count, result_count;
  const kerf_tensor_info *const *arguments, *const *results;
} kerf_function_info;

// Ops of one name.
typedef struct kerf_op_info {
  const char *name;
  const char *location;  // Of the first: "model.mlir:12:8".
  int64_t count;
  int64_t bytes;    // Of a collective: one device's operand.
  bool is_on_host;  // Of a fallback: it is the second kind.
} kerf_op_info;

typedef struct kerf_module_info {
  const kerf_mesh_info *mesh;  // Of its annotations.
  int function_count, variable_count, unsupported_count;
  const kerf_function_info *const *functions;
  const kerf_tensor_info *const *variables;
  const kerf_op_info *const *unsupported;
} kerf_module_info;

// Both live as long as the module.
const kerf_module_info *kerf_module_describe(const kerf_module *module);
const kerf_function_info *kerf_runner_function(const kerf_runner *runner);
// Collective. As kerf_runner_create, for the function at `index` of the module's list: the parts of
// a file that is split by `// -----` may use one name twice.
kerf_status kerf_runner_create_at(kerf_module *module, int index,
                                  const kerf_runner_options *options, kerf_runner **out);

typedef struct kerf_device_plan {
  int rank;
  const char *name;
  size_t weight_bytes, peak_bytes;
  double flops;
  uint64_t sent_bytes;  // To other ranks in one run, inputs and results included.
  size_t memory_limit;  // Of its rank; 0 if there is none.
  // Its place on each axis of the mesh. NULL if it is not in the mesh.
  const int *coordinates;
  const char *host;  // "host 0" and so on, for ranks that are not the session's.
} kerf_device_plan;

// Devices that run a part of the model together.
typedef struct kerf_stage_plan {
  const char *name;  // That the config or the model gives them. May be empty.
  int device_count;
  const int *devices;  // Places in the plan's list.
  // For each stage, the bytes that go there from this one in a run, as seen by the first device of
  // either. Its own entry is what its first device sends within it.
  const double *sent_bytes;
} kerf_stage_plan;

// A part of the model, by its name scope or else the names of its weights, on one stage. The
// figures are for the stage's first device, which has the largest share.
typedef struct kerf_layer_plan {
  const char *name;  // Empty if the model gives none.
  int rank_count;
  const int *ranks;
  double weight_bytes;  // Of its contractions and its tables.
  double compute_seconds, wait_seconds;
  int64_t collectives;
  int stage;
  double start;  // On the predicted timeline.
} kerf_layer_plan;

// Collectives of one kind and size that are there for one reason, in like layers.
typedef struct kerf_cause_info {
  const kerf_op_info *collective;
  const char *scope;  // Of the first; may be empty.
  const char *why;
} kerf_cause_info;

// A stretch of the predicted timeline. It stands for all the devices of `device`'s stage.
typedef struct kerf_span_plan {
  int device;
  const char *layer;
  bool is_wait;  // For a collective, or taking part in one.
  double start, end;
} kerf_span_plan;

typedef struct kerf_plan_info {
  const kerf_mesh_info *mesh;
  double predicted_seconds;  // For one request, by the cost model of docs/planner.md.
  int device_count, variable_count, collective_count, fallback_count;
  const kerf_device_plan *const *devices;
  const kerf_tensor_info *const *variables;
  // Counts include loop trips. Handing out inputs and gathering results are not listed.
  const kerf_op_info *const *collectives;
  // Ops that run on gathered operands for want of a rule, or on the host for want of a GPU kernel.
  const kerf_op_info *const *fallbacks;
  int rank_count, host_count, microbatches;
  bool is_searched;       // The planner chose the mesh.
  double period_seconds;  // The busiest stage's or link's part of `predicted_seconds`.
  const char *figures;    // Where the rates came from: a path, or a few words.
  const char *config;     // The text of a placement file that gives this plan.
  int layer_count, cause_count, span_count;
  const kerf_layer_plan *const *layers;
  const kerf_cause_info *const *causes;
  const kerf_span_plan *const *spans;
  bool is_placed_by_name;  // All variables are on named devices, and none on the mesh.
  int stage_count;
  const kerf_stage_plan *const *stages;
} kerf_plan_info;

// Works out how `ranks` ranks would run the function, for the inputs that are set and guesses for
// the rest. It reads no weights and talks to no one. 0 ranks means those of the runner's cluster
// file, else the session's; in a session of one, a rank for each device of the mesh. The plan lasts
// until the next one, or the runner's end.
kerf_status kerf_runner_plan(kerf_runner *runner, int ranks, const kerf_plan_info **out);

// Collective. A session of several hosts with no saved figures takes a quick measurement of the
// link between them, once. The first compile does this itself; call it before kerf_runner_plan.
kerf_status kerf_session_survey(kerf_session *session);

typedef struct kerf_measured_cluster {
  const char *path, *text;  // Of the cluster file.
} kerf_measured_cluster;

// Collective, and takes a second or two. Measures each rank's kernels and the links, and rank 0
// writes them to `path`; or if that is NULL, to where later sessions of the same ranks find them.
// `*out` is NULL on other ranks, and lasts as long as the session.
kerf_status kerf_session_measure(kerf_session *session, const char *path,
                                 const kerf_measured_cluster **out);

typedef struct kerf_device_info {
  const char *backend;         // "cpu", "opencl" or "cuda".
  const char *model, *driver;  // "NVIDIA H100 80GB HBM3", "CUDA 13.0, sm_90".
  const char *bus_id;          // "0000:3b:00.0". It and `driver` may be empty.
  uint64_t memory_bytes;
  bool computes;  // The rank's part of a mesh goes here. Else it gets only what is placed on it.
} kerf_device_info;

typedef struct kerf_rank_info {
  const char *host;
  const char *isa;  // The kernels' build: "avx2", "avx512_vnni", ...; see docs/precision.md.
  int threads;
  const char *cpus;  // That its threads are bound to: "0-3,8". Empty if they are not.
  int device_count;
  const char *const *devices;                   // "/job:worker/replica:0/task:1/device:CPU:0"
  const kerf_device_info *const *device_infos;  // Of those: the CPU, then the GPUs.
} kerf_rank_info;

const kerf_rank_info *kerf_session_rank_info(const kerf_session *session, int rank);  // Or NULL.
const char *kerf_session_transport(const kerf_session *session);  // What carries data: "shm+mpi".
const char *kerf_session_provider(const kerf_session *session);   // libfabric's; else empty.

// One rank's totals since the runner was made.
typedef struct kerf_usage {
  double compute_seconds, wait_seconds;
  double compile_seconds;  // Without reading or packing weights.
  double flops;  // Of the whole function's contractions, over all runs; the same on all ranks.
  uint64_t sent_bytes;
  uint64_t prepared_bytes;                                  // Of weights, ever read or packed.
  uint64_t weight_bytes, activation_bytes;                  // Held now.
  uint64_t max_rss_bytes;                                   // Of the rank's process.
  int64_t compiles, checks;                                 // Check ops run on rank 0.
  uint64_t gpu_launches, uploaded_bytes, downloaded_bytes;  // Of runs, on the rank's GPUs.
} kerf_usage;

// Collective. Gives an entry for each rank, which lasts until the next call.
kerf_status kerf_runner_usage(kerf_runner *runner, const kerf_usage *const **out);

typedef struct kerf_event {
  const char *name;   // "matmul", "all_reduce", "wait".
  const char *scope;  // May be empty.
  int line;           // Of the model; 0 if unknown.
  int rank, device;
  bool in_flight;     // A collective from its start to its end, which overlaps other events.
  double start, end;  // In seconds since rank 0 made the runner, by rank 0's clock.
  double flops;       // Of the launch's matmuls and convolutions, as the model states them.
} kerf_event;

// Collective. On rank 0, calls `visit` for each event that a runner with KERF_TRACE has recorded on
// any rank, and then forgets them.
kerf_status kerf_runner_take_trace(kerf_runner *runner,
                                   void (*visit)(void *context, const kerf_event *event),
                                   void *context);

// Local, and takes some 30 ms. Measures the most f32 FLOP/s that this rank's threads could do.
// For a rank that computes on a GPU it is an estimate, or 0 if there is none.
double kerf_session_peak_flops(kerf_session *session);

// Medians of the slowest rank.
typedef struct kerf_link_timing {
  size_t bytes;
  double seconds;
  double mpi_seconds;  // Of the MPI library's own; 0 in a session without MPI.
} kerf_link_timing;

// Collective, and takes a few seconds. Calls `visit` with the time of an all-reduce of each size.
kerf_status kerf_session_time_all_reduce(kerf_session *session,
                                         void (*visit)(void *context, const kerf_link_timing *row),
                                         void *context);

#ifdef __cplusplus
}
#endif
#endif
