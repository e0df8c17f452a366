// A request: rank 0 checks the inputs and names an executable, and all ranks run it.
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "runtime/bindings/buffers.h"
#include "runtime/bindings/state.h"
#include "runtime/runner/executable.h"

// What rank 0 tells the others, if not a place in the cache, which is the same on every rank.
enum { BAD_INPUTS = -1, NEW_TYPES = -2 };

static bool fits(const kerf_runner *runner, const kerf_executable *executable) {
  for (int i = 0; i < runner->function->arg_count; i++) {
    const kerf_input_type *a = &runner->signature[i], *b = &executable->signature[i];
    if (a->given != b->given || (a->given && !kerf_type_equal(&a->type, &b->type))) return false;
    const void *data = runner->slots[i].input.data;
    size_t bytes = b->value.is_used ? kerf_type_bytes(&b->type) : 0;
    if (bytes && (!data || memcmp(data, b->value.data, bytes) != 0)) return false;
  }
  return true;
}

static kerf_status choose(kerf_runner *runner, bool need_values, int *choice) {
  if (runner->options.flags & KERF_MAKE_UP_VALUES) KERF_TRY(kerf_synthesize_inputs(runner));
  KERF_TRY(kerf_check_inputs(runner, need_values));
  *choice = NEW_TYPES;
  for (int i = 0; i < runner->executables.count && *choice == NEW_TYPES; i++)
    if (fits(runner, runner->executables.at[i])) *choice = i;
  if (*choice == NEW_TYPES) kerf_note_small_inputs(runner);
  return NULL;
}

static kerf_executable *bring_forward(kerf_runner *runner, int choice) {
  kerf_executable **cache = runner->executables.at, *chosen = cache[choice];
  memmove(cache + 1, cache, (size_t)choice * sizeof(kerf_executable *));
  return cache[0] = chosen;
}

// Brings the executable for rank 0's inputs to the front of the cache. For known types that costs
// one small broadcast, which rank 0 does not wait to have answered. Sets `*lends_results` if rank 0
// has given memory for any result.
static kerf_status select_executable(kerf_runner *runner, bool need_values, bool *lends_results) {
  kerf_world *world = runner->session->world;
  runner->has_results = false;
  int word[] = {BAD_INPUTS, kerf_lends_results(runner)};
  kerf_status refusal = kerf_runner_leads(runner) ? choose(runner, need_values, word) : NULL;
  kerf_status status = kerf_world_broadcast(world, word, sizeof word);
  if (status) return kerf_status_first(status, refusal);
  int choice = word[0];
  *lends_results = word[1];
  if (refusal || choice == BAD_INPUTS) return kerf_world_agree(world, refusal);
  if (choice == NEW_TYPES) {
    size_t bytes = (size_t)runner->function->arg_count * sizeof *runner->signature;
    KERF_TRY(kerf_world_broadcast(world, runner->signature, bytes));
    return kerf_runner_add_executable(runner);
  }
  bring_forward(runner, choice);
  return NULL;
}

kerf_status kerf_runner_compile(kerf_runner *runner) {
  KERF_USE_OWN_MODES;
  bool lends_results;
  return select_executable(runner, false, &lends_results);
}

static kerf_status evaluate(const kerf_executable *executable, kerf_checks *checks) {
  const kerf_layouts *layouts = &executable->layouts;
  KERF_RETURN_GUARDED(
      scratch, kerf_evaluate(&(kerf_eval){.arena = scratch, .checks = checks}, executable->graph,
                             layouts->args.tensors, layouts->outs.tensors));
}

static kerf_status execute(kerf_runner *runner, const kerf_executable *executable,
                           kerf_checks *checks) {
  const kerf_layouts *layouts = &executable->layouts;
  if (executable->program) {
    KERF_TRY(kerf_rank_program_run(executable->program, (const void *const *)layouts->args.data,
                                   layouts->outs.data, checks));
    kerf_deliver_results(layouts);
    return NULL;
  }
  kerf_status status = kerf_runner_leads(runner) ? evaluate(executable, checks) : NULL;
  if (!status && kerf_runner_leads(runner))
    kerf_update_state(executable->graph, layouts->outs.tensors);
  return kerf_session_agree(runner->session, status);
}

double kerf_runner_stall_timeout(const kerf_runner *runner) {
  enum { LEAST_SECONDS = 1800, LONGEST_RUNS = 20 };
  double asked = runner->options.stall_timeout;
  if (asked != 0 || !runner->is_of_job) return fmax(asked, 0);
  return fmax(LEAST_SECONDS, LONGEST_RUNS * runner->longest_run);
}

kerf_status kerf_runner_run(kerf_runner *runner) {
  KERF_USE_OWN_MODES;
  bool lends_results = false;
  KERF_TRY(select_executable(runner, true, &lends_results));
  const kerf_executable *executable = runner->executables.at[0];
  // Only memory that the caller gives by the shard, or for a result, can be refused here.
  kerf_status refusal = kerf_point_at_buffers(runner, &executable->layouts);
  KERF_TRY(runner->has_shards || lends_results ? kerf_session_agree(runner->session, refusal)
                                               : refusal);
  kerf_checks checks = {.tolerance = runner->options.check_tolerance};
  uint64_t sent_before = kerf_world_sent_bytes(runner->session->world);
  double began = runner->is_of_job ? kerf_now() : 0;
  kerf_world_limit_stalls(runner->session->world, kerf_runner_stall_timeout(runner));
  kerf_status status = execute(runner, executable, &checks);
  kerf_world_limit_stalls(runner->session->world, 0);
  if (runner->is_of_job) runner->longest_run = fmax(runner->longest_run, kerf_now() - began);
  if (status) return kerf_status_first(status, checks.first_failure);

  runner->has_results = true;
  runner->usage.flops += executable->flops;
  runner->usage.checks += checks.run;
  runner->usage.sent_bytes += kerf_world_sent_bytes(runner->session->world) - sent_before;
  return executable->has_checks ? kerf_session_agree(runner->session, checks.first_failure) : NULL;
}

// A lane's memory would not count against a limit.
bool kerf_runner_start(kerf_runner *runner, int lane, void **results) {
  KERF_USE_OWN_MODES;
  if (kerf_session_size(runner->session) > 1 || runner->options.memory_limit ||
      runner->options.flags & (KERF_TRACE | KERF_REFERENCE) || runner->executables.count == 0)
    return false;
  kerf_device_program *program = kerf_rank_program_alone(runner->executables.at[0]->program);
  if (!program || !program->gpu) return false;
  int choice = BAD_INPUTS;
  kerf_status_free(choose(runner, true, &choice));
  if (choice < 0) return false;
  const kerf_executable *executable = bring_forward(runner, choice);
  const kerf_ties *args = &executable->layouts.args;
  for (int i = 0; i < args->count; i++) args->data[i] = runner->slots[args->at[i].index].input.data;
  bool starts = executable->layouts.outs.count == runner->function->result_count &&
                kerf_lane_start(&runner->lanes[lane], kerf_rank_program_alone(executable->program),
                                (const void *const *)args->data, results);
  if (starts) runner->usage.flops += executable->flops;
  return starts;
}

int kerf_runner_result_count(const kerf_runner *runner) { return runner->function->result_count; }
