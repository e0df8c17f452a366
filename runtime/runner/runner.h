// A runner: one function of a module, the values that are bound to it, and its executables.
#ifndef KERF_RUNTIME_RUNNER_RUNNER_H
#define KERF_RUNTIME_RUNNER_RUNNER_H

#include "formats/tensor_file.h"
#include "kerf/shards.h"
#include "partitioner/planner/planner.h"
#include "runtime/bindings/names.h"
#include "runtime/execute/lane.h"
#include "runtime/profile/trace.h"
#include "runtime/session/module.h"

typedef enum kerf_filling {
  KERF_UNFILLED,  // A variable then has the model's own value, if any.
  KERF_BY_INPUT,
  KERF_BY_WEIGHT,
  KERF_BY_VARIABLE  // An argument that stands for one of the model's variables.
} kerf_filling;

// What the caller has said of an input or a result.
typedef struct kerf_terms {
  kerf_handover handover;
  // Its own memory, by shard. One with no data is not set. A whole input is not among these.
  KERF_ARRAY(kerf_tensor) tensors;
} kerf_terms;

// Something that the caller can give a value: an argument, or one of the model's variables.
typedef struct kerf_slot {
  const char *name;               // Unique in the runner, since the engine keys weights by it.
  const kerf_port *port;          // NULL for a variable.
  const kerf_variable *declared;  // NULL for an argument.
  kerf_filling filling;
  bool is_used;          // Some compiled graph reads the weight.
  kerf_variable weight;  // Of a variable, or of an argument that a weight fills.
  kerf_tensor input;     // Only the type, if it comes in shards.
  kerf_terms terms;
  kerf_box_reader reader;  // Of the weight, or NULL.
  void *reader_context;
  const kerf_port *handle;  // The argument that stands for a variable, or NULL.
  // The rest is for state: a mutable variable, or an argument that is bound to a result.
  int bound_result;
  const char *given_as;  // The name that it got its value by, or NULL.
  void *memory;          // All of it, if an input gave it, or if no device holds it.
  kerf_layout_info layout;
  // A file gave a value to a variable that is only read. It is prepared like any weight, and is
  // still listed with the state.
  bool is_frozen;
} kerf_slot;

typedef struct kerf_outlet {
  kerf_terms terms;
  const kerf_slot *state;  // The argument that the result is bound to, or NULL.
} kerf_outlet;

// An executable is made for one of these for each argument. Ranks exchange them as bytes.
typedef struct kerf_input_type {
  bool given;  // False for a weight, and for an optional input that was left out.
  kerf_type type;
  kerf_known_value value;  // It counts only if a size has come from it.
} kerf_input_type;

typedef struct kerf_executable kerf_executable;

// The slots that are mutable, in order.
typedef struct kerf_state_list {
  kerf_slot **slots;
  int count;
  bool is_current;
} kerf_state_list;

struct kerf_runner {
  kerf_arena arena;
  kerf_session *session;
  const kerf_model *model;
  const kerf_function *function;
  const kerf_function_info *function_info;
  const struct kerf_gradients *gradients;  // NULL unless the function has gained some.
  kerf_runner_options options;             // Of its strings, only `dump_ir` is kept.
  kerf_arithmetic precision;               // From the options.
  const kerf_mesh *asked_mesh;             // May be NULL, as may `config`.
  const kerf_config *config;
  kerf_goal goal;
  const kerf_cluster *cluster;  // From the options' file, or NULL.
  const char *cluster_path;
  size_t memory_limit;    // Of the options, or else of the container.
  bool is_of_job;         // Nobody watches it, so it does not wait for ever.
  double longest_run;     // In seconds.
  size_t *memory_limits;  // Room for each rank's.
  kerf_choice choice;     // The planner's, from the first compile on; all zero if it made none.

  int slot_count;
  kerf_slot *slots;      // The arguments, then the variables.
  kerf_outlet *outlets;  // One for each of the function's results.
  bool has_shards;       // Whether any input or result is sharded.
  kerf_names names;
  KERF_ARRAY(kerf_tensor_file *) files;
  KERF_ARRAY(const char *) unused_weights;

  kerf_input_type *signature;  // Of the request in hand.
  kerf_engine *engine;
  KERF_ARRAY(kerf_placed_variable) pinned;
  KERF_ARRAY(kerf_stage) stages;              // That the pins refer to,
  int device_count;                           // and the devices that those are among.
  const int *units;                           // What each of those computes on, as in a plan.
  KERF_ARRAY(kerf_executable *) executables;  // The last one used comes first.
  kerf_executable *reader;      // Gathers the mutable variables. Made when it is first needed.
  const kerf_slot *read_alone;  // While a reader is being made for just this one.

  kerf_memory result_memory;  // For the results that the caller gives no memory for.
  bool has_results;
  kerf_gpu_lane lanes[2];

  kerf_usage usage, *all_usage;
  const kerf_usage **usage_list;
  kerf_trace trace;
  kerf_state_list *state;
  kerf_arena plan_arena;
  bool imagines_ranks;  // While a single process plans for a number of ranks that it was given.
};

static inline bool kerf_runner_leads(const kerf_runner *runner) {
  return kerf_session_rank(runner->session) == 0;
}

static inline bool kerf_slot_is_bound(const kerf_slot *slot) {
  return slot->port && slot->weight.is_mutable;
}

// Whether it is an argument that each run reads from the caller.
static inline bool kerf_slot_is_input(const kerf_slot *slot) {
  return slot->filling == KERF_BY_INPUT && slot->port && !kerf_slot_is_bound(slot);
}

// Whether it is an argument that must be given as an input, and has not been.
static inline bool kerf_slot_lacks_input(const kerf_slot *slot) {
  return slot->filling == KERF_UNFILLED && !slot->port->optional && !kerf_slot_is_bound(slot);
}

// The slot that gets the values given for argument `index`: its own, or that of its variable.
static inline kerf_slot *kerf_argument_slot(const kerf_runner *runner, int index) {
  const kerf_variable *resource = runner->function->args[index].resource;
  if (resource) index = runner->function->arg_count + (int)(resource - runner->model->variables.at);
  return &runner->slots[index];
}

// The slot of a variable op's source.
static inline kerf_slot *kerf_slot_of(const kerf_variable *weight) {
  return (kerf_slot *)((const char *)weight - offsetof(kerf_slot, weight));
}

// Refuses a name that is NULL, unknown or ambiguous.
KERF_MUST_USE kerf_status kerf_find_slot(const kerf_runner *runner, const char *name, kerf_loc loc,
                                         kerf_slot **out);
KERF_MUST_USE kerf_status kerf_require_result(const kerf_runner *runner, int index);
// Refuses what may only be done before the first compile. `what` is "weights" or the like.
KERF_MUST_USE kerf_status kerf_require_uncompiled(const kerf_runner *runner, const char *what);

// Refuses a caller's tensor whose type is malformed, or whose data is not aligned.
KERF_MUST_USE kerf_status kerf_tensor_admit(const kerf_tensor *tensor);
// Refuses a type that is malformed, or that `slot` does not take. `role` is "input" or "weight".
KERF_MUST_USE kerf_status kerf_slot_admit(const kerf_slot *slot, const kerf_type *type,
                                          const char *role, kerf_loc loc);
// As kerf_slot_admit, where NULL stands for the model's own type.
KERF_MUST_USE kerf_status kerf_slot_settle_type(const kerf_slot *slot, const kerf_type *type,
                                                const char *role, kerf_type *out);
// As kerf_slot_admit, for a tensor in the caller's memory.
KERF_MUST_USE kerf_status kerf_slot_admit_tensor(const kerf_slot *slot, const kerf_tensor *tensor,
                                                 const char *role);

// Gives the slot's weight the type and the source of `value`, or seeded values if that has no
// source and the runner makes them up. NULL goes back to what the model has.
void kerf_slot_assign(const kerf_runner *runner, kerf_slot *slot, const kerf_variable *value);
// Reads the slot's weight into `memory`, unless it has that already.
KERF_MUST_USE kerf_status kerf_slot_read_whole(kerf_slot *slot);
KERF_MUST_USE kerf_status kerf_slot_keep_name(kerf_runner *runner, kerf_slot *slot,
                                              const char *name);

// A fingerprint of what is sharded, and of what is bound.
uint64_t kerf_hash_terms(const kerf_runner *runner);
// Collective. Gives each frozen slot of rank 0 its value in `memory`.
KERF_MUST_USE kerf_status kerf_read_frozen_weights(kerf_runner *runner);
uint64_t kerf_hash_fillings(const kerf_runner *runner);  // Of which slots have weights.
// Collective. Refuses weights and first values that differ between the ranks.
KERF_MUST_USE kerf_status kerf_compare_given_values(const kerf_runner *runner);
void kerf_notice_unused_weights(const kerf_runner *runner);
// The error for a slot that must have a value and has none.
KERF_MUST_USE kerf_status kerf_slot_is_missing(const kerf_runner *runner, const kerf_slot *slot);

// On rank 0: sets the signature from the inputs, and refuses any that are missing. With
// `need_values` their elements are checked too.
KERF_MUST_USE kerf_status kerf_check_inputs(kerf_runner *runner, bool need_values);
// Refuses an element that the model does not take. `corner` is where `tensor` starts in the whole.
KERF_MUST_USE kerf_status kerf_check_values(const kerf_runner *runner, const kerf_slot *slot,
                                            const kerf_tensor *tensor, const int64_t *corner);
// On rank 0: adds the values of small inputs to the signature.
void kerf_note_small_inputs(kerf_runner *runner);
// Sets the signature from the inputs, with guesses for those that are missing.
KERF_MUST_USE kerf_status kerf_guess_signature(kerf_runner *runner);
// On rank 0: gives every input that is needed a type and seeded values, unless it has them.
KERF_MUST_USE kerf_status kerf_synthesize_inputs(kerf_runner *runner);
// Gives seeded values to the slot's weight, whose type is set.
void kerf_synthesize_weight(kerf_slot *slot);

// These two run under the caller's guard. The first comes before the slots are made.
KERF_MUST_USE kerf_status kerf_add_gradients(kerf_runner *runner, const char *pattern);
KERF_MUST_USE kerf_status kerf_build_with_gradients(const struct kerf_gradients *gradients,
                                                    kerf_builder *b, const kerf_call *call);

// Builds the function's graph for the signature, in `arena`, under the caller's guard.
KERF_MUST_USE kerf_status kerf_runner_build(const kerf_runner *runner, kerf_arena *arena,
                                            kerf_graph **out);

// As that, for a graph whose results are the mutable variables that have values, in order.
KERF_MUST_USE kerf_status kerf_runner_build_reader(const kerf_runner *runner, kerf_arena *arena,
                                                   kerf_graph **out);

// For a runner with whole inputs and results and no state. Starts a run on one of its `lanes`, as
// kerf_lane_start does. Returns false unless it has one GPU to itself, and has compiled for these
// inputs; kerf_runner_run then says what is wrong with them, if anything. Lanes must be idle for
// that.
bool kerf_runner_start(kerf_runner *runner, int lane, void **results);

// How long a step may wait for a rank that is alive. 0 is for ever.
double kerf_runner_stall_timeout(const kerf_runner *runner);

#endif
