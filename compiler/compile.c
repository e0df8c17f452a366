// The compiler's pipeline, and its last stage, which turns steps into launches.
#include <stdlib.h>
#include <string.h>

#include "compiler/backend.h"
#include "compiler/raise/raise.h"
#include "compiler/rewrite/legalize.h"
#include "compiler/rewrite/passes.h"
#include "compiler/schedule/collectives.h"
#include "compiler/schedule/steps.h"
#include "graph/passes.h"

static kerf_launch reference_launch(kerf_arena *arena, const kerf_op *op) {
  kerf_tensor *tensors = KERF_NEW(arena, kerf_tensor, op->operand_count + op->result_count);
  for (int i = 0; i < op->operand_count; i++) tensors[i].type = op->operands[i]->type;
  for (int i = 0; i < op->result_count; i++)
    tensors[op->operand_count + i].type = op->results[i]->type;
  return (kerf_launch){KERF_LAUNCH_REFERENCE, .tensors = tensors};
}

static kerf_launch branch_launch(kerf_arena *arena, const kerf_step *step) {
  int *targets = KERF_NEW(arena, int, step->branch.count);
  for (int i = 0; i < step->branch.count; i++) targets[i] = step->branch.targets[i]->position;
  return (kerf_launch){KERF_LAUNCH_BRANCH, .index_dtype = step->branch.index_dtype,
                       .target_count = step->branch.count, .targets = targets};
}

static kerf_launch launch_of(kerf_arena *arena, const kerf_step *step) {
  if (step->kernel)
    return (kerf_launch){KERF_LAUNCH_KERNEL, .kernel = step->kernel, .dynamic = step->dynamic,
                         .stretch = step->stretch};
  switch (step->kind) {
    case KERF_STEP_FENCE: return (kerf_launch){KERF_LAUNCH_FENCE, .fence = step->fence};
    case KERF_STEP_OP: return reference_launch(arena, step->op);
    case KERF_STEP_BRANCH: return branch_launch(arena, step);
    default:
      return (kerf_launch){step->kind == KERF_STEP_START ? KERF_LAUNCH_START : KERF_LAUNCH_WAIT,
                           .collective = step->exchange->planned,
                           .started_at = step->exchange->started_at};
  }
}

static const kerf_address *addresses_of(kerf_arena *arena, const kerf_step *step) {
  kerf_address *addresses = KERF_NEW(arena, kerf_address, step->refs.count);
  for (int i = 0; i < step->refs.count; i++) {
    const kerf_ref *ref = &step->refs.at[i];
    if (ref->buffer)
      addresses[i] =
          (kerf_address){ref->buffer->allocation, (int64_t)ref->buffer->offset + ref->offset};
  }
  return addresses;
}

static void make_launches(kerf_arena *arena, const kerf_schedule *schedule,
                          kerf_device_program *program) {
  int count = 0, most_refs = 0;
  for (int i = 0; i < schedule->steps.count; i++) {  // A label is where the next launch will be.
    schedule->steps.at[i]->position = count;
    count += schedule->steps.at[i]->kind != KERF_STEP_LABEL;
  }
  program->launches = KERF_NEW(arena, kerf_launch, count);
  program->launch_count = count;
  for (int i = 0; i < schedule->steps.count; i++) {
    const kerf_step *step = schedule->steps.at[i];
    if (step->kind == KERF_STEP_LABEL) continue;
    kerf_launch *launch = &program->launches[step->position];
    *launch = launch_of(arena, step);
    launch->name = kerf_step_name(step);
    if (launch->kind == KERF_LAUNCH_REFERENCE || step->has_scalar_ops)
      launch->name = kerf_arena_printf(arena, "%s" KERF_REFERENCE_MARK, launch->name);
    launch->op = step->op;
    launch->flops = kerf_step_flops(step);
    launch->address_count = step->refs.count;
    launch->addresses = addresses_of(arena, step);
    if (step->refs.count > most_refs) most_refs = step->refs.count;
    if (launch->kind == KERF_LAUNCH_KERNEL &&
        launch->kernel->scratch_bytes > program->scratch_bytes)
      program->scratch_bytes = launch->kernel->scratch_bytes;
  }
  program->buffers = KERF_NEW(arena, void *, most_refs);
}

static kerf_status plan_communication(const kerf_target *target, kerf_arena *arena,
                                      kerf_schedule *schedule) {
  const char *overlap = getenv("KERF_OVERLAP");
  bool overlaps = !overlap || strcmp(overlap, "0") != 0;
  if (overlaps) kerf_prefetch_weights(schedule);
  kerf_overlap(schedule, target, overlaps);
  kerf_compute_in_place(schedule);
  if (target->workload) {
    kerf_list_tasks(target, arena, schedule);
    return NULL;
  }
  for (int i = 0; i < schedule->steps.count; i++)
    if (schedule->steps.at[i]->kind == KERF_STEP_START)
      KERF_TRY(kerf_plan_exchange(target, arena, schedule->steps.at[i]));
  return NULL;
}

static kerf_status dump_graph(const kerf_target *target, kerf_arena *scratch, const char *name,
                              const kerf_graph *graph) {
  if (!target->dump) return NULL;
  return target->dump(target->dump_context, name, "mlir", kerf_print(scratch, graph));
}

static kerf_status dump_steps(const kerf_target *target, const char *name,
                              const kerf_schedule *schedule) {
  if (!target->dump) return NULL;
  return target->dump(target->dump_context, name, "txt", kerf_print_schedule(schedule));
}

// Only the last form is kept: a graph is most of a program's memory, and a server has dozens.
static kerf_status rewrite(const kerf_target *target, kerf_arena *arena, kerf_arena *scratch,
                           bool recomputes, const kerf_graph **graph) {
  const kerf_graph *layers = *graph;
  KERF_TRY(kerf_unroll_short_loops(scratch, &layers));
  KERF_TRY(kerf_raise_layers(scratch, &layers));
  KERF_TRY(dump_graph(target, scratch, "06-raise", layers));
  KERF_TRY(kerf_expand(target, scratch, &layers));
  KERF_TRY(kerf_compute_used_parts(scratch, &layers));
  kerf_graph *next;
  KERF_TRY(kerf_legalize(scratch, scratch, layers, &next));
  if (target->backend->legalize) KERF_TRY(target->backend->legalize(target, scratch, &next));
  if (kerf_trains(next)) KERF_TRY(kerf_recompute_activations(scratch, recomputes, &next));
  KERF_TRY(dump_graph(target, scratch, "07-legalize", next));
  return kerf_graph_detach(arena, next, (*graph)->arena, graph);
}

static kerf_status compile(const kerf_target *target, kerf_arena *arena, kerf_arena *scratch,
                           const kerf_graph *graph, bool hoist, kerf_device_program **out) {
  kerf_device_program *program = KERF_NEW(arena, kerf_device_program, 1);
  program->graph = graph;
  kerf_schedule schedule = {.scratch = scratch, .graph = program->graph};
  kerf_select_steps(target, arena, hoist, program, &schedule);
  KERF_TRY(dump_steps(target, "08-select", &schedule));
  if (target->world || target->workload) KERF_TRY(plan_communication(target, arena, &schedule));
  KERF_TRY(dump_steps(target, "09-schedule", &schedule));
  target->backend->plan(target, arena, &schedule, program);
  program->activation_bytes = kerf_plan_memory(&schedule, KERF_ACTIVATIONS);
  KERF_TRY(dump_steps(target, "10-plan", &schedule));
  make_launches(arena, &schedule, program);
  *out = program;
  return NULL;
}

// Slabs of weights are rounded up, which takes a little more.
static bool fits(const kerf_target *target, const kerf_device_program *program) {
  size_t bytes = program->activation_bytes + program->pinned_bytes + program->scratch_bytes;
  for (int i = 0; i < program->weights.count; i++) bytes += program->weights.at[i].bytes;
  return !target->rank_memory ||
         1.03 * (double)bytes * target->devices_per_rank <= target->rank_memory;
}

static kerf_status compile_to_fit(const kerf_target *target, kerf_arena *arena, kerf_arena *scratch,
                                  const kerf_graph *graph, kerf_device_program **out) {
  for (bool recomputes = false;; recomputes = true) {
    const kerf_graph *rewritten = graph;
    KERF_TRY(rewrite(target, arena, scratch, recomputes, &rewritten));
    KERF_TRY(compile(target, arena, scratch, rewritten, true, out));
    if (recomputes || fits(target, *out) || !kerf_trains(graph)) return NULL;
    if (target->workload) *target->workload = (kerf_workload){0};
  }
}

kerf_status kerf_compile_graph(const kerf_target *target, kerf_arena *arena,
                               const kerf_graph *graph, bool hoist, kerf_device_program **out) {
  KERF_RETURN_GUARDED(scratch, hoist ? compile_to_fit(target, arena, scratch, graph, out)
                                     : compile(target, arena, scratch, graph, false, out));
}
