// The engine: compiles the graphs of one rank's devices into a program, and executes programs.
// Each runner has one. It owns what the runner's programs share: the prepared weights and the one
// activation arena. One thread at a time may use an engine and its programs.
#ifndef KERF_RUNTIME_EXECUTE_ENGINE_H
#define KERF_RUNTIME_EXECUTE_ENGINE_H

#include "backends/backends.h"
#include "backends/gpu/code.h"
#include "comm/world.h"
#include "graph/evaluate.h"
#include "kernels/cpu/cpu.h"
#include "partitioner/planner/cluster.h"

typedef struct kerf_engine kerf_engine;
typedef struct kerf_rank_program kerf_rank_program;

// One launch or one wait, for a timeline. The strings live as long as the program.
typedef struct kerf_launch_span {
  const char *name;   // "matmul", "all_reduce", "wait".
  const char *scope;  // May be NULL.
  kerf_loc loc;
  int device;
  bool in_flight;     // A collective, from its start to its end: it overlaps other spans.
  double start, end;  // By kerf_now.
  double flops;
} kerf_launch_span;

typedef struct kerf_engine_options {
  kerf_cpu cpu;
  kerf_world *world;    // It and the pool outlive the engine.
  int device_count;     // Of the mesh. Rank r hosts the r-th of equal runs of devices.
  size_t memory_limit;  // On weights, activations and communication buffers. 0 is none.
  void (*trace)(void *context, const kerf_launch_span *span);  // May be NULL.
  void *trace_context;
  // For each of this rank's devices, the open GPU that it computes on, or NULL for the CPU. The
  // list itself may be NULL. It and the GPUs outlive the engine.
  kerf_device *const *gpus;
  kerf_arithmetic precision;  // That was asked for the model's f32 layers.
} kerf_engine_options;

KERF_MUST_USE kerf_status kerf_engine_create(const kerf_engine_options *options, kerf_engine **out);
// After its programs, and before its world. NULL is fine.
void kerf_engine_destroy(kerf_engine *engine);

// `graphs` holds the lowered graph of each of this rank's devices, in order. Their arenas
// may then be released; all else that they point to outlives the program. Local: it talks to no
// one, and reads no variable.
// `dump_folder` gets the compiler's passes, and may be NULL.
KERF_MUST_USE kerf_status kerf_rank_program_compile(kerf_engine *engine,
                                                    const kerf_graph *const *graphs,
                                                    const char *dump_folder,
                                                    kerf_rank_program **out);
// Lists the ops that run on the host because their GPU has no kernel for them. NULL past the end.
const kerf_op *kerf_rank_program_host_op(const kerf_rank_program *program, int index);
// Reads and packs the weights that no other program of the engine holds yet, makes room for the
// activations, and builds the GPUs' kernels. Local. Once, before the first run. Weights go by their
// variables' names.
KERF_MUST_USE kerf_status kerf_rank_program_prepare(kerf_rank_program *program);
// Lets go of the weights that only this program holds. NULL is fine.
void kerf_rank_program_destroy(kerf_rank_program *program);

// All ranks run their program together. `args` and `results` point to the dense tensors of the
// rank's graphs, device after device; `checks` may be NULL. Mutable variables stay on their devices
// for the engine's life, and have no entry in `results`. It allocates nothing. A failure poisons
// the world.
KERF_MUST_USE kerf_status kerf_rank_program_run(kerf_rank_program *program, const void *const *args,
                                                void *const *results, kerf_checks *checks);

// The program of the rank's one device; NULL if it has several.
kerf_device_program *kerf_rank_program_alone(const kerf_rank_program *program);

// Copies the shard of a mutable variable that the mesh's `device` holds to `host`, or with `writes`
// from it. Sets `*is_held` to false, and does nothing, if no program has put it on that device.
KERF_MUST_USE kerf_status kerf_engine_copy_state(kerf_engine *engine,
                                                 const struct kerf_variable *variable, int device,
                                                 void *host, bool writes, bool *is_held);

// What one device's graph would take, without an engine: for a plan of devices that are not here.
// The workload, and the ops that it points to, live in `arena`. It runs under the caller's guard.
// The target comes from kerf_target_for.
KERF_MUST_USE kerf_status kerf_survey_graph(kerf_target target, kerf_arena *arena,
                                            const kerf_graph *graph, const kerf_cluster *cluster,
                                            int devices_per_rank, kerf_workload *out);

// Totals since the engine was made.
typedef struct kerf_engine_stats {
  double compute_seconds, wait_seconds;
  size_t prepared_bytes;                                    // Ever read or packed.
  size_t weight_bytes, activation_bytes;                    // Held now.
  uint64_t gpu_launches, uploaded_bytes, downloaded_bytes;  // Of runs.
} kerf_engine_stats;
kerf_engine_stats kerf_engine_stats_now(const kerf_engine *engine);

#endif
