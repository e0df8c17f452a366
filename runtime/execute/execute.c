#include "runtime/execute/execute.h"

#include <string.h>

#include "base/clock.h"

static void trace(const kerf_run *run, const kerf_device_program *program,
                  const kerf_launch *launch, kerf_launch_span span) {
  span.device = program->device;
  span.end = kerf_now();
  if (launch->op) {
    span.scope = launch->op->scope;
    span.loc = launch->op->loc;
  }
  run->options->trace(run->options->trace_context, &span);
}

static void make_progress(void *world) { kerf_world_progress(world); }

static void count_in_flight(kerf_run *run, int change) {
  run->in_flight += change;
  kerf_pool_set_tick(run->options->cpu.pool, run->in_flight ? make_progress : NULL,
                     run->options->world);
}

// Starts are clamped, so that the kernel stays inside its tensor. Returns its buffers without them.
static void **apply_dynamic_offset(const kerf_dynamic_offset *dynamic, void **buffers) {
  for (int d = 0; d < dynamic->count; d++) {
    kerf_dtype dtype = dynamic->starts[d].dtype;
    int64_t start = kerf_load(dtype, buffers[2 + d], 0).i, largest = dynamic->starts[d].largest;
    if (start < 0) start = dtype == KERF_U64 ? largest : 0;
    buffers[dynamic->moved] =
        (char *)buffers[dynamic->moved] + kerf_min(start, largest) * dynamic->starts[d].byte_stride;
  }
  return memmove(buffers + dynamic->count, buffers, 2 * sizeof *buffers);
}

static int branch_target(const kerf_launch *launch, void *const *buffers) {
  int64_t index = launch->address_count ? kerf_load(launch->index_dtype, buffers[0], 0).i : 0;
  return launch
      ->targets[index < 0 || index >= launch->target_count ? launch->target_count - 1 : index];
}

static void **buffers_of(const kerf_device_program *program, const kerf_launch *launch) {
  for (int i = 0; i < launch->address_count; i++)
    program->buffers[i] = (char *)program->allocations.at[launch->addresses[i].allocation] +
                          launch->addresses[i].offset;
  return program->buffers;
}

static kerf_status perform(kerf_run *run, kerf_device_program *program, const kerf_launch *launch) {
  void **buffers = buffers_of(program, launch);
  program->next++;
  switch (launch->kind) {
    case KERF_LAUNCH_KERNEL:
      if (launch->dynamic) buffers = apply_dynamic_offset(launch->dynamic, buffers);
      launch->kernel->run(launch->kernel, buffers, program->scratch);
      return NULL;
    case KERF_LAUNCH_REFERENCE:
      for (int i = 0; i < launch->address_count; i++) launch->tensors[i].data = buffers[i];
      return kerf_evaluate_op(&run->eval, launch->op, launch->tensors,
                              launch->tensors + launch->op->operand_count);
    case KERF_LAUNCH_START:
      count_in_flight(run, 1);
      return kerf_collective_start(launch->collective, buffers[0], buffers[1], buffers[2]);
    case KERF_LAUNCH_WAIT: count_in_flight(run, -1); return NULL;
    case KERF_LAUNCH_FENCE: return NULL;
    default: program->next = branch_target(launch, buffers); return NULL;
  }
}

static kerf_status perform_traced(kerf_run *run, kerf_device_program *program,
                                  const kerf_launch *launch) {
  double start = kerf_now();
  KERF_TRY(perform(run, program, launch));
  // A GPU's launch is timed by waiting for it.
  if (program->gpu && launch->kind == KERF_LAUNCH_KERNEL)
    KERF_TRY(kerf_device_finish(program->gpu->device));
  if (launch->kind == KERF_LAUNCH_START)
    *launch->started_at = start;
  else if (launch->kind == KERF_LAUNCH_WAIT)
    trace(run, program, launch,
          (kerf_launch_span){launch->name, .in_flight = true, .start = *launch->started_at});
  else if (launch->kind != KERF_LAUNCH_BRANCH && launch->kind != KERF_LAUNCH_FENCE)
    trace(run, program, launch,
          (kerf_launch_span){launch->name, .start = start, .flops = launch->flops});
  return NULL;
}

typedef struct span {
  const kerf_device_program *program;
  int first, end;
} span;

static void launch_all(void *context) {
  const span *s = context;
  for (int i = s->first; i < s->end; i++) {
    const kerf_launch *launch = &s->program->launches[i];
    launch->kernel->run(launch->kernel, buffers_of(s->program, launch), s->program->scratch);
  }
}

// The scratch and the activations are one block, which is all of a GPU's memory that can move.
void kerf_queue_launches(kerf_device_program *program, int first, int end) {
  span s = {program, first, end};
  if (first < end && program->launches[first].stretch)
    kerf_stretch_run(program->launches[first].stretch, program->scratch, launch_all, &s);
  else
    launch_all(&s);
  program->next = end;
}

// Runs until the end, or until a wait or a fence that cannot be passed yet.
static kerf_status advance(kerf_run *run, kerf_device_program *program) {
  while (program->next < program->launch_count) {
    const kerf_launch *launch = &program->launches[program->next];
    if (launch->kind == KERF_LAUNCH_WAIT && !kerf_collective_done(launch->collective)) break;
    bool has_passed = true;
    if (launch->kind == KERF_LAUNCH_FENCE) KERF_TRY(kerf_fence_try(launch->fence, &has_passed));
    if (!has_passed) break;
    if (launch->kind == KERF_LAUNCH_KERNEL && launch->stretch && !run->options->trace)
      kerf_queue_launches(program, program->next, program->next + launch->stretch->count);
    else
      KERF_TRY((run->options->trace ? perform_traced : perform)(run, program, launch));
  }
  return NULL;
}

// A device that is at a fence may have collectives still to start, which the others wait for.
static kerf_status run_to_end(kerf_run *run) {
  for (double moved_at = 0;;) {
    const kerf_device_program *last_waiting = NULL;
    int waiting = 0;
    bool has_moved = false, is_fenced = false;
    for (int i = 0; i < run->count; i++) {
      kerf_device_program *program = run->programs[i];
      int before = program->next;
      KERF_TRY(advance(run, program));
      has_moved |= program->next != before;
      if (program->next == program->launch_count) continue;
      const kerf_launch *launch = &program->launches[program->next];
      is_fenced |= launch->kind == KERF_LAUNCH_FENCE;
      if (launch->kind == KERF_LAUNCH_FENCE) continue;
      run->awaited[waiting++] = launch->collective;
      last_waiting = program;
    }
    if (is_fenced) {
      if (has_moved || moved_at == 0) moved_at = kerf_now();
      kerf_world_pause(run->options->world, kerf_now() - moved_at);
      continue;
    }
    if (!last_waiting) return NULL;
    double start = kerf_now();
    KERF_TRY(kerf_world_wait_any(run->options->world, run->awaited, waiting));
    run->wait_seconds += kerf_now() - start;
    if (run->options->trace)
      trace(run, last_waiting, &last_waiting->launches[last_waiting->next],
            (kerf_launch_span){"wait", .start = start});
  }
}

kerf_status kerf_run_programs(kerf_run *run) {
  for (int i = 0; i < run->count; i++) run->programs[i]->next = 0;
  kerf_status status = run_to_end(run);
  count_in_flight(run, -run->in_flight);
  // Copies that are queued may still be using the caller's memory.
  for (int i = 0; status && i < run->count; i++)
    if (run->programs[i]->gpu) kerf_status_free(kerf_device_finish(run->programs[i]->gpu->device));
  return status;
}
