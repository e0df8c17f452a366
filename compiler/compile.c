// The compiler's pipeline, and its last stage, which plans each step's kernel.
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/blas_forms.h"
#include "backends/gpu/chains.h"
#include "compiler/rewrite/legalize.h"
#include "compiler/schedule/collectives.h"
#include "compiler/schedule/training.h"
#include "graph/ops.h"
#include "graph/passes.h"

static const char *const kernel_names[] = {[KERF_STEP_VPROGRAM] = "vector",
                                           [KERF_STEP_COPY] = "copy",
                                           [KERF_STEP_TAKE] = "take",
                                           [KERF_STEP_PACK] = "pack",
                                           [KERF_STEP_MATMUL] = "matmul",
                                           [KERF_STEP_ATTENTION] = "attention",
                                           [KERF_STEP_CONVOLUTION] = "convolution",
                                           [KERF_STEP_POOLING] = "pooling",
                                           [KERF_STEP_LOOKUP] = "lookup",
                                           [KERF_STEP_FILTER_GRADIENT] = "filter_gradient",
                                           [KERF_STEP_UNPOOLING] = "unpooling",
                                           [KERF_STEP_UPLOAD] = "upload",
                                           [KERF_STEP_DOWNLOAD] = "download"};

static const kerf_kernel *plan_kernel(const kerf_cpu *cpu, kerf_arena *arena,
                                      const kerf_step *step) {
  switch (step->kind) {
    case KERF_STEP_COPY: return kerf_plan_copy(cpu, arena, &step->copy);
    case KERF_STEP_TAKE: return kerf_plan_take(cpu, arena, &step->take);
    case KERF_STEP_PACK: return kerf_plan_pack(cpu, arena, &step->pack);
    case KERF_STEP_MATMUL: return kerf_plan_matmul(cpu, arena, &step->matmul);
    case KERF_STEP_ATTENTION: return kerf_plan_attention(cpu, arena, &step->attention);
    case KERF_STEP_CONVOLUTION: return kerf_plan_convolution(cpu, arena, &step->convolution);
    case KERF_STEP_POOLING: return kerf_plan_pooling(cpu, arena, &step->pooling);
    case KERF_STEP_LOOKUP: return kerf_plan_lookup(cpu, arena, &step->lookup);
    case KERF_STEP_FILTER_GRADIENT:
      return kerf_plan_filter_gradient(cpu, arena, &step->filter_gradient);
    case KERF_STEP_UNPOOLING: return kerf_plan_unpooling(cpu, arena, &step->unpooling);
    default: return kerf_plan_vprogram(cpu, arena, &step->vprogram);
  }
}

static kerf_launch reference_launch(kerf_arena *arena, const kerf_op *op) {
  kerf_tensor *tensors = KERF_NEW(arena, kerf_tensor, op->operand_count + op->result_count);
  for (int i = 0; i < op->operand_count; i++) tensors[i].type = op->operands[i]->type;
  for (int i = 0; i < op->result_count; i++)
    tensors[op->operand_count + i].type = op->results[i]->type;
  return (kerf_launch){KERF_LAUNCH_REFERENCE, kerf_op_def_of(op->code)->name, .tensors = tensors};
}

static kerf_launch branch_launch(kerf_arena *arena, const kerf_step *step) {
  int *targets = KERF_NEW(arena, int, step->branch.count);
  for (int i = 0; i < step->branch.count; i++) targets[i] = step->branch.targets[i]->position;
  return (kerf_launch){KERF_LAUNCH_BRANCH, "branch", .index_dtype = step->branch.index_dtype,
                       .target_count = step->branch.count, .targets = targets};
}

static kerf_launch launch_of(const kerf_cpu *cpu, kerf_arena *arena, const kerf_step *step) {
  if (step->kernel) {
    bool is_printed = step->kind == KERF_STEP_OP;
    return (kerf_launch){
        KERF_LAUNCH_KERNEL,
        is_printed ? kerf_op_def_of(step->op->code)->name : kernel_names[step->kind],
        .kernel = step->kernel};
  }
  switch (step->kind) {
    case KERF_STEP_FENCE: return (kerf_launch){KERF_LAUNCH_FENCE, "fence", .fence = step->fence};
    case KERF_STEP_OP: return reference_launch(arena, step->op);
    case KERF_STEP_BRANCH: return branch_launch(arena, step);
    case KERF_STEP_START:
    case KERF_STEP_WAIT:
      return (kerf_launch){step->kind == KERF_STEP_START ? KERF_LAUNCH_START : KERF_LAUNCH_WAIT,
                           kerf_op_def_of(step->op->code)->name,
                           .collective = step->exchange->planned,
                           .started_at = step->exchange->started_at};
    default:
      return (kerf_launch){KERF_LAUNCH_KERNEL, kernel_names[step->kind],
                           .kernel = plan_kernel(cpu, arena, step), .dynamic = step->dynamic};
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

static void make_launches(const kerf_cpu *cpu, kerf_arena *arena, const kerf_schedule *schedule,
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
    *launch = launch_of(cpu, arena, step);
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

// Only the last form is kept: a graph is most of a program's memory, and a server has dozens.
static kerf_status legalize(const kerf_target *target, kerf_arena *arena, kerf_arena *scratch,
                            const kerf_graph **graph) {
  kerf_graph *legal;
  KERF_TRY(kerf_legalize(scratch, scratch, *graph, &legal));
  if (target->gpu && target->gpu->facts.has_blas)
    KERF_TRY(kerf_restate_for_blas(scratch, scratch, legal,
                                   target->cpu.precision == KERF_BF16_BY_BF16, &legal));
  if (target->gpu) KERF_TRY(kerf_join_chains(legal->arena, scratch, legal, &legal));
  return kerf_graph_detach(arena, legal, (*graph)->arena, graph);
}

static kerf_status compile(const kerf_target *target, kerf_arena *arena, kerf_arena *scratch,
                           const kerf_graph *graph, bool hoist, kerf_device_program **out) {
  if (hoist) KERF_TRY(legalize(target, arena, scratch, &graph));
  kerf_device_program *program = KERF_NEW(arena, kerf_device_program, 1);
  program->graph = graph;
  kerf_schedule schedule = {.scratch = scratch, .graph = program->graph};
  kerf_select_steps(target, arena, hoist, program, &schedule);
  if (target->world || target->workload) KERF_TRY(plan_communication(target, arena, &schedule));
  if (target->gpu) {
    kerf_offload(&schedule, target, arena, program);
    program->pinned_bytes = kerf_plan_memory(&schedule, program->pinned_allocation);
  }
  program->activation_bytes = kerf_plan_memory(&schedule, KERF_ACTIVATIONS);
  make_launches(&target->cpu, arena, &schedule, program);
  *out = program;
  return NULL;
}

kerf_status kerf_compile_graph(const kerf_target *target, kerf_arena *arena,
                               const kerf_graph *graph, bool hoist, kerf_device_program **out) {
  KERF_RETURN_GUARDED(scratch, compile(target, arena, scratch, graph, hoist, out));
}
