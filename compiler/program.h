// A device program: what one device runs, as a flat list of launches. A launch names its buffers as
// (allocation, offset), so a run only adds addresses: it allocates nothing and parses nothing.
#ifndef KERF_COMPILER_PROGRAM_H
#define KERF_COMPILER_PROGRAM_H

#include "comm/collective.h"
#include "graph/graph.h"
#include "kernels/cpu/cpu.h"

enum { KERF_ACTIVATIONS = 0, KERF_FIRST_ARG = 1 };  // The results follow the arguments.

typedef struct kerf_address {
  int allocation;
  int64_t offset;
} kerf_address;

typedef enum kerf_launch_kind {
  KERF_LAUNCH_KERNEL,
  KERF_LAUNCH_REFERENCE,  // An op that has no kernel runs on its reference loop.
  KERF_LAUNCH_START,
  KERF_LAUNCH_WAIT,
  KERF_LAUNCH_FENCE,  // Waits for a GPU.
  KERF_LAUNCH_BRANCH
} kerf_launch_kind;

// It ends the name of a launch that runs an op on its reference.
#define KERF_REFERENCE_MARK " (reference)"

typedef struct kerf_launch {
  kerf_launch_kind kind;
  const char *name;
  const kerf_op *op;  // The op, or the chief of the ops that were fused. May be NULL.
  double flops;       // Of its contractions, for a profile.
  int address_count;
  const kerf_address *addresses;
  union {
    struct {
      const kerf_kernel *kernel;
      const kerf_dynamic_offset *dynamic;
      struct kerf_stretch *stretch;  // Of a GPU's launches, if one starts here.
    };
    struct kerf_fence *fence;
    kerf_tensor *tensors;  // The op's operands, then its results.
    struct {
      kerf_collective *collective;
      double *started_at;
    };
    struct {  // An index that is out of range takes the last target.
      kerf_dtype index_dtype;
      int target_count;
      const int *targets;
    };
  };
} kerf_launch;

// A value that the program expects to find prepared: one that is the same on every run, or a
// mutable variable, which it updates where it is.
typedef struct kerf_weight_need {
  const kerf_value *value;
  const kerf_pack *pack;  // NULL for the dense value; else how to pack it, from `offset` elements.
  int64_t offset;
  uint64_t form;  // A hash of those two.
  size_t bytes;
  int allocation;
} kerf_weight_need;

typedef struct kerf_device_program {
  const kerf_graph *graph;
  int device;
  int launch_count;
  kerf_launch *launches;
  KERF_ARRAY(void *) allocations;  // Constants are set; the rest are for the caller to fill in.
  KERF_ARRAY(kerf_weight_need) weights;
  size_t activation_bytes, scratch_bytes;
  // On a GPU, the activations and the weights are the device's, and the host works in pinned
  // memory.
  struct kerf_gpu_code *gpu;
  int pinned_allocation;
  size_t pinned_bytes;
  void **buffers;  // Room for the addresses of any one launch.
  void *scratch;   // For any one kernel; the caller fills it in.
  int next;        // The launch that a run has reached.
} kerf_device_program;

// Where programs will run.
typedef struct kerf_target {
  const struct kerf_backend *backend;
  kerf_cpu cpu;
  struct kerf_device *gpu;    // For the back end, which alone looks into it. NULL for the CPU.
  kerf_arithmetic precision;  // That was asked for the model's f32 layers.
  kerf_world *world;          // Without it, collectives are left unplanned and cannot run.
  int devices_per_rank;
  double rank_memory;  // Or 0. A training step that would not fit its share recomputes activations.
  // In place of a world: the host of each rank of a cluster, and where to list the tasks.
  int rank_count;
  const int *hosts;
  struct kerf_workload *workload;
  // Gets the text of the graph or the schedule after each pass, with a file's name. May be NULL.
  kerf_status (*dump)(void *context, const char *name, const char *extension, const char *text);
  void *dump_context;
} kerf_target;

// The program lives in `arena`. With `hoist` the graph's own arena may then be released.
// Without, it needs no weights and points into the graph, which is part of another's and has no
// variables.
KERF_MUST_USE kerf_status kerf_compile_graph(const kerf_target *target, kerf_arena *arena,
                                             const kerf_graph *graph, bool hoist,
                                             kerf_device_program **out);

#endif
