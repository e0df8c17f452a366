#include "runtime/runner/executable.h"

#include <assert.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "graph/ops.h"
#include "graph/passes/loops.h"
#include "runtime/bindings/state.h"
#include "runtime/planning/choose.h"
#include "runtime/runner/pipeline.h"

typedef struct compilation {
  kerf_runner *runner;
  kerf_purpose purpose;
  kerf_executable *executable;
  uint64_t graph_hash, plan_hash;
} compilation;

static void record_outline(kerf_executable *executable, const kerf_runner *runner,
                           const kerf_graph *graph) {
  const kerf_block *body = graph->body;
  size_t signature_bytes = (size_t)runner->function->arg_count * sizeof *runner->signature;
  executable->signature = kerf_arena_copy(&executable->arena, runner->signature, signature_bytes);
  for (int i = 0; i < body->ops.count; i++)
    executable->has_checks |= kerf_op_has_effects(body->ops.at[i]);
  executable->flops = kerf_graph_flops(graph);
}

static void make_room_to_gather(kerf_executable *reader, const kerf_values *results) {
  reader->gathered = KERF_NEW(&reader->arena, void *, results->count);
  for (int i = 0; i < results->count; i++)
    reader->gathered[i] =
        kerf_arena_alloc(&reader->arena, kerf_type_bytes(&results->at[i]->type), 1);
}

// A later plan may bring new variables, which only an optional input leads to.
static void pin_variables(kerf_arena *scratch, kerf_runner *runner, const kerf_plan *plan) {
  if (plan->units && !runner->units)
    runner->units = kerf_arena_copy(&runner->arena, plan->units, plan->device_count * sizeof(int));
  runner->device_count = plan->device_count;
  for (int s = runner->stages.count; s < plan->stages.count; s++) {
    kerf_stage stage = kerf_stage_copy(&runner->arena, &plan->stages.at[s]);
    KERF_PUSH(&runner->arena, runner->stages, stage);
  }
  bool *pinned = KERF_NEW(scratch, bool, runner->slot_count);
  for (int i = 0; i < runner->pinned.count; i++)
    pinned[kerf_slot_of(runner->pinned.at[i].variable) - runner->slots] = true;
  for (int i = 0; i < plan->variables.count; i++)
    if (!pinned[kerf_slot_of(plan->variables.at[i].variable) - runner->slots])
      KERF_PUSH(&runner->arena, runner->pinned, plan->variables.at[i]);
}

static kerf_status open_gpu(const kerf_session *session, kerf_device *gpu) {
  bool had_blas = gpu->facts.has_blas;
  KERF_TRY(kerf_device_open(gpu));
  if (had_blas && !gpu->facts.has_blas)
    kerf_notify(&session->notifier, "cuBLAS is not installed, so matmuls will be slower");
  return NULL;
}

// The first rank with a device that lacks the precision speaks for all.
static void notice_precision(const kerf_runner *runner, const kerf_plan *plan) {
  bool cpus_lack = runner->precision == KERF_F16_BY_F16;
  if (!cpus_lack && !kerf_is_scaled(runner->precision)) return;
  int first = 0, local = plan->device_count / kerf_session_size(runner->session);
  while (first < plan->device_count && (kerf_plan_unit(plan, first) == KERF_CPU_UNIT) != cpus_lack)
    first++;
  if (first / local == kerf_session_rank(runner->session))
    kerf_notify(&runner->session->notifier, "%s",
                cpus_lack ? "CPUs keep to f32 here; their lower precisions are bf16, int16 and int8"
                          : "GPUs keep to f32 here; their lower precisions are bf16 and f16");
}

static void notice_libraries(kerf_session *session) {
  for (int i = 0; i < session->gpu_lists[kerf_session_rank(session)]->count; i++) {
    kerf_device *gpu = &session->gpus[i];
    if (gpu->notice && !gpu->has_given_notice) kerf_notify(&session->notifier, "%s", gpu->notice);
    gpu->has_given_notice = gpu->notice != NULL;
  }
}

static kerf_status start_engine(kerf_runner *runner, const kerf_plan *plan) {
  if (runner->engine) return NULL;
  const kerf_session *session = runner->session;
  int local = plan->device_count / kerf_session_size(session);
  kerf_device **gpus = KERF_NEW(&runner->arena, kerf_device *, local);
  for (int i = 0; i < local; i++) {
    int unit = kerf_plan_unit(plan, kerf_session_rank(session) * local + i);
    if (unit == KERF_CPU_UNIT) continue;
    gpus[i] = &session->gpus[unit - KERF_FIRST_GPU];
    KERF_TRY(open_gpu(session, gpus[i]));
  }
  notice_precision(runner, plan);
  kerf_engine_options options = {
      .cpu = session->cpu,
      .precision = runner->precision,
      .world = runner->session->world,
      .device_count = plan->device_count,
      .gpus = gpus,
      .memory_limit = runner->memory_limit,
      .trace = runner->options.flags & KERF_TRACE ? kerf_trace_record : NULL,
      .trace_context = &runner->trace};
  return kerf_engine_create(&options, &runner->engine);
}

static kerf_status compile_devices(kerf_arena *scratch, compilation *c, const kerf_plan *plan) {
  kerf_runner *runner = c->runner;
  int devices = plan->device_count;
  int local = devices / kerf_session_size(runner->session);
  const kerf_graph **graphs = KERF_NEW(scratch, const kerf_graph *, local);
  for (int i = 0; i < local; i++) {
    kerf_graph *lowered;
    int device = kerf_session_rank(runner->session) * local + i;
    KERF_TRY(
        kerf_pipeline_lower(&(kerf_pipeline){runner, scratch, c->purpose}, plan, device, &lowered));
    graphs[i] = lowered;
  }
  KERF_TRY(start_engine(runner, plan));
  return kerf_rank_program_compile(
      runner->engine, graphs, c->purpose == KERF_TO_READ_STATE ? NULL : runner->options.dump_ir,
      &c->executable->program);
}

static kerf_status compile(kerf_arena *scratch, compilation *c) {
  kerf_runner *runner = c->runner;
  int ranks = kerf_session_size(runner->session);
  bool reference = runner->options.flags & KERF_REFERENCE;
  // Makes room now, so that adding the executable cannot fail on one rank alone.
  KERF_PUSH(&runner->arena, runner->executables, NULL);
  runner->executables.count--;

  kerf_graph *graph;
  kerf_pipeline pipeline = {runner, reference ? &c->executable->arena : scratch, c->purpose,
                            &runner->choice};
  KERF_TRY(kerf_pipeline_import(&pipeline, &graph));
  KERF_TRY(kerf_require_values(runner, scratch, graph));
  record_outline(c->executable, runner, graph);
  if (c->purpose == KERF_TO_READ_STATE && kerf_runner_leads(runner))
    make_room_to_gather(c->executable, &graph->body->results);
  if (ranks > 1) c->graph_hash = kerf_graph_hash(graph);
  if (reference) {
    c->executable->graph = graph;
    kerf_lay_out(runner, scratch, &c->executable->arena, graph, NULL, &c->executable->layouts);
    return NULL;
  }
  kerf_plan *plan;
  KERF_TRY(kerf_pipeline_partition(&pipeline, graph, ranks, &plan));
  c->plan_hash = plan->hash;
  pin_variables(scratch, runner, plan);
  if (c->purpose == KERF_TO_RUN)
    kerf_lay_out(runner, scratch, &c->executable->arena, graph, plan, &c->executable->layouts);
  return compile_devices(scratch, c, plan);
}

static kerf_status compile_guarded(compilation *c) {
  c->executable = kerf_alloc_zeroed(sizeof *c->executable);
  if (!c->executable) return kerf_out_of_memory();
  KERF_RETURN_GUARDED(scratch, compile(scratch, c));
}

// All executables share one block for their results, as large as the largest needs. A GPU copies
// into pinned memory several times as fast.
static kerf_status make_room_for_results(kerf_runner *runner, const kerf_executable *executable) {
  size_t bytes = executable->layouts.result_bytes + KERF_ALIGNMENT;
  kerf_session *session = runner->session;
  kerf_device *owner = session->host;
  for (int i = 0; i < session->gpu_lists[kerf_session_rank(session)]->count; i++)
    if (session->gpus[i].driver) owner = &session->gpus[i];
  return kerf_device_reserve(owner, KERF_PINNED_MEMORY, bytes, "results", &runner->result_memory);
}

static kerf_status prepare(const compilation *c) {
  if (c->executable->program) KERF_TRY(kerf_rank_program_prepare(c->executable->program));
  notice_libraries(c->runner->session);
  if (c->purpose == KERF_TO_READ_STATE) return NULL;
  if (!c->executable->program && kerf_runner_leads(c->runner)) KERF_TRY(kerf_hold_state(c->runner));
  return make_room_for_results(c->runner, c->executable);
}

// Before the graphs are built, since a rank with other weights may not be able to build one.
static kerf_status settle_weights(kerf_runner *runner) {
  KERF_TRY(kerf_share_first_values(runner));
  if (kerf_session_size(runner->session) == 1) return NULL;
  kerf_claim claims[] = {{"the weights", kerf_hash_fillings(runner)},
                         {"the sharded inputs and results, or the state", kerf_hash_terms(runner)}};
  KERF_TRY(kerf_session_compare(runner->session, claims, KERF_COUNT(claims)));
  return kerf_compare_given_values(runner);
}

static kerf_status make_executable(compilation *c) {
  kerf_session *session = c->runner->session;
  if (c->runner->usage.compiles == 0) KERF_TRY(settle_weights(c->runner));
  double start = kerf_now();
  if (c->runner->usage.compiles == 0) KERF_TRY(kerf_runner_choose(c->runner));
  kerf_status status = compile_guarded(c);
  c->runner->usage.compile_seconds += kerf_now() - start;
  KERF_TRY(kerf_session_agree(session, status));
  assert(c->executable);
  kerf_claim claims[] = {{"the model", c->graph_hash}, {"the plan", c->plan_hash}};
  KERF_TRY(kerf_session_compare(session, claims, KERF_COUNT(claims)));
  return kerf_session_agree(session, prepare(c));
}

static kerf_status make_or_undo(kerf_runner *runner, kerf_purpose purpose, kerf_executable **out) {
  compilation c = {runner, purpose};
  int pinned_before = runner->pinned.count;
  kerf_status status = make_executable(&c);
  if (status) {
    runner->pinned.count = pinned_before;
    kerf_executable_destroy(c.executable);
  }
  *out = status ? NULL : c.executable;
  return status;
}

kerf_status kerf_runner_make_reader(kerf_runner *runner) {
  return make_or_undo(runner, KERF_TO_READ_STATE, &runner->reader);
}

static void notice_host_ops(const kerf_runner *runner, const kerf_rank_program *program) {
  bool is_told[KERF_OP_COUNT] = {0};
  const kerf_op *op;
  for (int i = 0; program && (op = kerf_rank_program_host_op(program, i)); i++) {
    if (!is_told[op->code])
      kerf_notify(&runner->session->announcer,
                  "%s has no GPU kernel here, and runs on the host; 'kerf plan' says where",
                  kerf_op_def_of(op->code)->name);
    is_told[op->code] = true;
  }
}

kerf_status kerf_runner_add_executable(kerf_runner *runner) {
  kerf_executable *executable;
  KERF_TRY(make_or_undo(runner, KERF_TO_RUN, &executable));
  // The new one may give a value to a variable that had none.
  kerf_executable_destroy(runner->reader);
  runner->reader = NULL;
  if (runner->usage.compiles == 0) notice_host_ops(runner, executable->program);
  if (runner->usage.compiles++ == 0) kerf_notice_unused_weights(runner);
  // Evicting only now keeps the packed weights alive even in a cache of one.
  kerf_executable **cache = runner->executables.at;
  if (runner->executables.count == runner->options.max_executables)
    kerf_executable_destroy(cache[--runner->executables.count]);
  memmove(cache + 1, cache, (size_t)runner->executables.count++ * sizeof(kerf_executable *));
  cache[0] = executable;
  return NULL;
}

void kerf_executable_destroy(kerf_executable *executable) {
  if (!executable) return;
  kerf_rank_program_destroy(executable->program);
  kerf_arena_release(&executable->arena);
  kerf_free(executable);
}
