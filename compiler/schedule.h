// A schedule: one device's work as a flat list of steps over buffers, before memory is laid out
// and kernels are planned. It lives in the compiler's scratch arena.
#ifndef KERF_COMPILER_SCHEDULE_H
#define KERF_COMPILER_SCHEDULE_H

#include "compiler/program.h"

typedef struct kerf_buffer {
  struct kerf_buffer *overwrites;  // A dead one whose memory it takes over, or NULL.
  size_t bytes;
  int allocation;  // KERF_ACTIVATIONS, unless it is an argument, a result, a weight or a constant.
  size_t offset;   // In the activations, once they are laid out.
  int number;      // Among the schedule's.
  // Notes that one pass keeps for itself.
  int first, last;           // Memory planning: the steps that it lives between, counted from 1.
  int last_write;            // Overlapping: that step's position, counted from 1.
  int write_mark, use_mark;  // Prefetching: see pass_mark_on.
  bool is_state;             // Selecting: it is about to be overwritten by its next value.
  bool is_on_device;         // Offloading: a GPU's kernel touches it.
} kerf_buffer;

// An empty tensor has no buffer.
typedef struct kerf_ref {
  kerf_buffer *buffer;
  int64_t offset;  // In bytes.
} kerf_ref;

typedef enum kerf_step_kind {
  // Kernels. The refs are the kernel's buffers. The scalars of a dynamic offset follow the second.
  KERF_STEP_VPROGRAM,
  KERF_STEP_COPY,
  KERF_STEP_TAKE,
  KERF_STEP_PACK,
  KERF_STEP_MATMUL,
  KERF_STEP_ROW_MATMUL,
  KERF_STEP_ATTENTION,
  KERF_STEP_TABLE,  // Of a call of attention.
  KERF_STEP_CONVOLUTION,
  KERF_STEP_POOLING,
  KERF_STEP_LOOKUP,
  KERF_STEP_SCAN,
  KERF_STEP_TOP_K,
  KERF_STEP_FILTER_GRADIENT,
  KERF_STEP_UNPOOLING,
  KERF_STEP_UPLOAD,  // These two come with their `kernel`.
  KERF_STEP_DOWNLOAD,
  // One op, for which the back end may print a kernel, or else the reference loop runs.
  KERF_STEP_OP,      // Refs: the op's operands, then its results.
  KERF_STEP_START,   // Refs: send, receive, scratch.
  KERF_STEP_WAIT,    // The same refs, which live until then.
  KERF_STEP_BRANCH,  // Refs: the index of the target, if there are several.
  KERF_STEP_FENCE,   // Its refs live until then.
  KERF_STEP_LABEL
} kerf_step_kind;

// What a start and its wait share.
typedef struct kerf_exchange {
  struct kerf_exchange *pieces;  // Once it has been cut into runs of rows.
  int piece;                     // Which piece this is,
  int64_t count;                 // and its elements; 0 if it is whole.
  kerf_buffer *scratch;
  int start_position;  // Of its start, while weights are being prefetched.
  bool may_overwrite;  // What it sends is a whole activation, with no other use.
  kerf_collective *planned;
  double *started_at;
} kerf_exchange;

typedef struct kerf_step kerf_step;
struct kerf_step {
  kerf_step_kind kind;
  const kerf_op *op;
  KERF_ARRAY(kerf_ref) refs;
  const kerf_dynamic_offset *dynamic;  // Of a copy or a matmul; may be NULL.
  struct kerf_library_call *call;      // If a GPU's library may do the step, which has no program.
  const kerf_kernel *kernel;           // Once the back end has planned it.
  bool has_scalar_ops;           // Its program runs some op on the reference, element by element.
  struct kerf_stretch *stretch;  // That starts with it, or NULL.
  int position;                  // In the schedule.
  union {
    kerf_vprogram vprogram;
    kerf_copy copy;
    kerf_take take;
    kerf_pack pack;
    kerf_matmul matmul;
    kerf_row_matmul row_matmul;
    kerf_attention *attention;
    kerf_convolution convolution;
    kerf_pooling pooling;
    kerf_lookup lookup;
    kerf_scan scan;
    kerf_top_k top_k;
    kerf_filter_gradient filter_gradient;
    kerf_unpooling unpooling;
    kerf_exchange *exchange;
    struct kerf_fence *fence;
    struct {
      kerf_dtype index_dtype;
      int count;
      kerf_step **targets;
    } branch;
    const kerf_step *loop_end;  // Of a label that starts a loop; else NULL.
  };
};

typedef KERF_ARRAY(kerf_step *) kerf_steps;

// Of its matmuls or its convolution, as the model states them.
double kerf_step_flops(const kerf_step *step);

typedef struct kerf_schedule {
  kerf_arena *scratch;
  const kerf_graph *graph;
  kerf_steps steps;
  KERF_ARRAY(kerf_buffer *) buffers;
} kerf_schedule;

kerf_buffer *kerf_schedule_add_buffer(kerf_schedule *schedule, size_t bytes, int allocation);
// As a profile shows it.
const char *kerf_step_name(const kerf_step *step);
const char *kerf_print_schedule(const kerf_schedule *schedule);

// Turns the graph of `program` into steps, and lists the program's allocations and weights.
// With `hoist`, values that are the same on every run become weights instead of steps.
void kerf_select_steps(const kerf_target *target, kerf_arena *arena, bool hoist,
                       kerf_device_program *program, kerf_schedule *schedule);

// Cuts all-reduces between hosts into runs of rows, and with `interleave` the steps around them
// too, so that one run is on the wire while the next is computed.
enum { KERF_MOST_PIECES = 8 };
void kerf_overlap(kerf_schedule *schedule, const kerf_target *target, bool interleave);

// For a target without a world: fills in the tasks of its workload, and sizes the collectives'
// scratch.
void kerf_list_tasks(const kerf_target *target, kerf_arena *arena, const kerf_schedule *schedule);

// Gives each buffer of the allocation an offset, reusing the memory of dead ones. Returns the bytes
// needed.
size_t kerf_plan_memory(kerf_schedule *schedule, int allocation);

#endif
