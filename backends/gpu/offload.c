// Moves a schedule to a GPU.
//
// Each step gets a GPU kernel, but for collectives, branches and the ops that have none, which stay
// on the host. A buffer lives on the device if any kernel touches it. Arguments go up first and
// results come down last; in between, a host step gets copies of what it needs in pinned memory.
#include <assert.h>

#include "backends/gpu/claims.h"
#include "backends/gpu/library.h"
#include "backends/gpu/print/print.h"
#include "backends/gpu/staging.h"
#include "base/memory.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

typedef struct offloader {
  const kerf_target *target;
  kerf_schedule *schedule;
  kerf_arena *scratch;
  kerf_gpu_code *code;
  int first_result, first_weight, pinned;  // Allocations.
  kerf_map originals;                      // From an argument's or a result's buffer to the host's.
  kerf_map starts;                         // From an exchange to its start.
} offloader;

static uint32_t aligned_refs(const kerf_step *step) {
  uint32_t aligned = 0;
  for (int i = 0; i < step->refs.count; i++)
    aligned |= (uint32_t)(step->refs.at[i].offset % 16 == 0) << i;
  return aligned;
}

static const kerf_gpu_kernel *print_kernel(kerf_arena *arena, kerf_step *step) {
  switch (step->kind) {
    case KERF_STEP_VPROGRAM:
      return kerf_gpu_plan_vprogram(arena, &step->vprogram, aligned_refs(step));
    case KERF_STEP_COPY: return kerf_gpu_plan_copy(arena, &step->copy, step->dynamic);
    case KERF_STEP_TAKE: return kerf_gpu_plan_take(arena, &step->take);
    case KERF_STEP_MATMUL:
      step->matmul.packed = false;
      return kerf_gpu_plan_matmul(arena, &step->matmul);
    case KERF_STEP_ATTENTION: return kerf_gpu_plan_attention(arena, step->attention);
    case KERF_STEP_TABLE: return kerf_gpu_plan_table(arena, step->call);
    case KERF_STEP_CONVOLUTION: return kerf_gpu_plan_convolution(arena, &step->convolution);
    case KERF_STEP_POOLING: return kerf_gpu_plan_pooling(arena, &step->pooling);
    case KERF_STEP_OP: return kerf_gpu_print_op(arena, step->op);
    default: return NULL;
  }
}

_Static_assert((int)KERF_GPU_MAX_BUFFERS <= (int)KERF_MAX_KERNEL_BUFFERS,
               "any kernel can be launched");

static bool can_run(const kerf_device *gpu, const kerf_gpu_kernel *kernel) {
  while (kernel && !kernel->needs_f64) kernel = kernel->next;
  return !kernel || gpu->facts.has_f64;
}

static void plan_kernel(const offloader *o, kerf_step *step) {
  if (step->call && step->kind != KERF_STEP_TABLE) {
    int64_t offsets = KERF_ALIGNMENT;
    for (int i = 0; i < step->refs.count; i++) offsets |= step->refs.at[i].offset;
    step->call->alignment = (int)(offsets & -offsets);
    step->kernel = kerf_gpu_plan_call(o->code, o->scratch, step->call);
    return;
  }
  const kerf_gpu_kernel *printed = print_kernel(o->scratch, step);
  step->dynamic = NULL;  // The kernel reads its starts itself.
  if (printed && can_run(o->target->gpu, printed))
    step->kernel = kerf_gpu_code_add(o->code, printed);
  else if (step->kind == KERF_STEP_OP && step->op->code != KERF_OP_CHECK)
    KERF_PUSH(o->code->arena, o->code->host_ops, step->op);
  else
    assert(step->kind >= KERF_STEP_OP);
}

// Marks the buffers that must be on the device.
static void plan_kernels(const offloader *o) {
  const kerf_schedule *schedule = o->schedule;
  for (int i = 0; i < schedule->buffers.count; i++)
    schedule->buffers.at[i]->is_on_device = schedule->buffers.at[i]->allocation >= o->first_weight;
  for (int i = 0; i < schedule->steps.count; i++) {
    kerf_step *step = schedule->steps.at[i];
    plan_kernel(o, step);
    for (kerf_ref *ref = step->refs.at; ref < step->refs.at + step->refs.count; ref++) {
      if (ref->buffer && ref->buffer->overwrites) ref->buffer = ref->buffer->overwrites;
      if (ref->buffer && step->kernel) ref->buffer->is_on_device = true;
    }
  }
}

static bool is_on_device(kerf_ref ref) { return ref.buffer && ref.buffer->is_on_device; }

static kerf_ref new_host_buffer(const offloader *o, size_t bytes, int allocation) {
  return (kerf_ref){kerf_schedule_add_buffer(o->schedule, bytes, allocation)};
}

static kerf_step *emit(const offloader *o, kerf_step step, const kerf_ref *refs, int count) {
  kerf_step *kept = kerf_arena_copy(o->scratch, &step, sizeof step);
  for (int i = 0; i < count; i++) KERF_PUSH(o->scratch, kept->refs, refs[i]);
  KERF_PUSH(o->scratch, o->schedule->steps, kept);
  return kept;
}

static void emit_copy(const offloader *o, const kerf_op *op, kerf_ref from, kerf_ref to,
                      size_t bytes) {
  bool is_upload = is_on_device(to);
  const kerf_kernel *kernel =
      (is_upload ? kerf_gpu_plan_upload : kerf_gpu_plan_download)(o->code, bytes);
  emit(o, (kerf_step){is_upload ? KERF_STEP_UPLOAD : KERF_STEP_DOWNLOAD, op, .kernel = kernel},
       (kerf_ref[]){from, to}, 2);
}

// The refs live until the fence has passed.
static void emit_fence(const offloader *o, const kerf_op *op, const kerf_ref *refs, int count) {
  emit(o, (kerf_step){KERF_STEP_FENCE, op, .fence = kerf_gpu_new_fence(o->code)}, refs, count);
}

// An argument or a result that a kernel touches becomes an activation, beside the caller's memory.
static void choose_homes(offloader *o) {
  for (int i = 0, count = o->schedule->buffers.count; i < count; i++) {
    kerf_buffer **at = kerf_arena_copy(o->scratch, &o->schedule->buffers.at[i], sizeof *at);
    kerf_buffer *buffer = *at;
    if (buffer->allocation == KERF_ACTIVATIONS && !buffer->is_on_device) {
      buffer->allocation = o->pinned;
    } else if (buffer->allocation != KERF_ACTIVATIONS && buffer->allocation < o->first_weight &&
               buffer->is_on_device) {
      kerf_ref original = new_host_buffer(o, buffer->bytes, buffer->allocation);
      kerf_map_put(&o->originals, o->scratch, at, sizeof *at, original.buffer);
      buffer->allocation = KERF_ACTIVATIONS;
    }
  }
}

static kerf_buffer *original_of(const offloader *o, const kerf_buffer *buffer) {
  return kerf_map_get(&o->originals, &buffer, sizeof buffer);
}

static void copy_originals(const offloader *o, bool results) {
  for (int i = 0; i < o->schedule->buffers.count; i++) {
    kerf_ref own = {o->schedule->buffers.at[i]}, original = {original_of(o, own.buffer)};
    if (!original.buffer || (original.buffer->allocation >= o->first_result) != results) continue;
    emit_copy(o, NULL, results ? own : original, results ? original : own, own.buffer->bytes);
  }
}

// Where a host step finds `ref`. If that is not where the device has it, sets `*copied` to `bytes`.
static kerf_ref on_host(const offloader *o, kerf_ref ref, size_t bytes, size_t *copied) {
  *copied = 0;
  if (!is_on_device(ref)) return ref;
  kerf_buffer *original = original_of(o, ref.buffer);
  if (original && original->allocation < o->first_result) return (kerf_ref){original, ref.offset};
  *copied = bytes;
  return new_host_buffer(o, bytes, o->pinned);
}

static size_t bytes_of_ref(const kerf_step *step, int ref) {
  if (step->kind == KERF_STEP_BRANCH) return kerf_dtype_size(step->branch.index_dtype);
  const kerf_op *op = step->op;
  bool is_result = ref >= op->operand_count;
  const kerf_type *type =
      &(is_result ? op->results[ref - op->operand_count] : op->operands[ref])->type;
  if (step->kind == KERF_STEP_OP) return kerf_type_bytes(type);
  if (op->code == KERF_OP_SHARE && !is_result && op->attrs->collective.self != 0) return 0;
  return step->exchange->count ? (size_t)step->exchange->count * kerf_dtype_size(type->dtype)
                               : kerf_type_bytes(type);
}

// A branch, or an op on its reference loop. No copy is still under way when the host goes on,
// since a collective may be the next to use the pinned memory.
static void emit_blocking(const offloader *o, kerf_step *step) {
  int count = step->refs.count;
  int reads = step->kind == KERF_STEP_BRANCH ? count : step->op->operand_count;
  kerf_ref *refs = step->refs.at, *own = kerf_arena_copy(o->scratch, refs, count * sizeof *refs);
  size_t *bytes = KERF_NEW(o->scratch, size_t, count), down = 0, up = 0;
  for (int i = 0; i < count; i++) {
    refs[i] = on_host(o, own[i], bytes_of_ref(step, i), &bytes[i]);
    *(i < reads ? &down : &up) += bytes[i];
    if (i < reads && bytes[i]) emit_copy(o, step->op, own[i], refs[i], bytes[i]);
  }
  if (down) emit_fence(o, step->op, NULL, 0);
  KERF_PUSH(o->scratch, o->schedule->steps, step);
  for (int i = reads; i < count; i++)
    if (bytes[i]) emit_copy(o, step->op, refs[i], own[i], bytes[i]);
  if (up) emit_fence(o, step->op, refs, count);
}

// The device's two buffers follow the collective's own three refs, and so live until the wait.
static void emit_start(offloader *o, kerf_step *step) {
  kerf_ref operand = step->refs.at[0], result = step->refs.at[1];
  size_t down = 0, up = bytes_of_ref(step, 1);
  kerf_ref outbox = on_host(o, operand, bytes_of_ref(step, 0), &down);
  bool is_in_place = down && operand.buffer == result.buffer && operand.offset == result.offset;
  kerf_ref inbox = is_in_place ? outbox : on_host(o, result, up, &up);
  if (down || up) {
    const kerf_kernel *kernel = kerf_gpu_plan_staging(o->code, step->exchange->planned, down, up);
    emit(o, (kerf_step){KERF_STEP_DOWNLOAD, step->op, .kernel = kernel},
         (kerf_ref[]){operand, outbox, inbox, result}, 4);
  }
  kerf_ref refs[] = {outbox, inbox, step->refs.at[2], operand, result};
  kerf_step *start =
      emit(o, (kerf_step){step->kind, step->op, .exchange = step->exchange}, refs, 5);
  kerf_map_put(&o->starts, o->scratch, &start->exchange, sizeof start->exchange, start);
}

static void emit_wait(const offloader *o, kerf_step *step) {
  const kerf_step *start = kerf_map_get(&o->starts, &step->exchange, sizeof step->exchange);
  step->refs = start->refs;
  KERF_PUSH(o->scratch, o->schedule->steps, step);
}

static bool is_launch(const kerf_step *step) {
  return step->kernel && step->kind != KERF_STEP_UPLOAD && step->kind != KERF_STEP_DOWNLOAD;
}

static void find_stretches(const offloader *o) {
  enum { SHORTEST = 3 };
  const kerf_steps *steps = &o->schedule->steps;
  for (int first = 0, end = 0; first < steps->count; first = ++end) {
    while (end < steps->count && is_launch(steps->at[end])) end++;
    if (end - first < SHORTEST) continue;
    kerf_stretch stretch = {o->code->device, end - first};
    steps->at[first]->stretch = kerf_arena_copy(o->code->arena, &stretch, sizeof stretch);
    KERF_PUSH(o->code->arena, o->code->stretches, steps->at[first]->stretch);
  }
}

static void find_phases(const offloader *o) {
  kerf_step *const *steps = o->schedule->steps.at;
  int kernels = 0;
  while (steps[kernels]->kind == KERF_STEP_UPLOAD) kernels++;
  int downloads = kernels;
  while (is_launch(steps[downloads])) downloads++;
  int fence = downloads;
  while (steps[fence]->kind == KERF_STEP_DOWNLOAD) fence++;
  if (fence < o->schedule->steps.count - 1) return;
  o->code->first_kernel = kernels;
  o->code->first_download = downloads;
}

void kerf_offload(const kerf_target *target, kerf_arena *arena, kerf_schedule *schedule,
                  kerf_device_program *program) {
  offloader o = {target, schedule, schedule->scratch, KERF_NEW(arena, kerf_gpu_code, 1)};
  *o.code = (kerf_gpu_code){target->gpu, arena};
  o.first_result = KERF_FIRST_ARG + schedule->graph->body->args.count;
  o.first_weight = o.first_result + kerf_own_result_count(schedule->graph);
  o.pinned = program->pinned_allocation = program->allocations.count;
  KERF_PUSH(arena, program->allocations, NULL);
  plan_kernels(&o);
  choose_homes(&o);

  kerf_steps steps = schedule->steps;
  schedule->steps = (kerf_steps){0};
  copy_originals(&o, false);
  for (int i = 0; i < steps.count; i++) {
    kerf_step *step = steps.at[i];
    if (step->kind == KERF_STEP_START)
      emit_start(&o, step);
    else if (step->kind == KERF_STEP_WAIT)
      emit_wait(&o, step);
    else if (step->kernel || step->refs.count == 0)
      KERF_PUSH(o.scratch, schedule->steps, step);
    else
      emit_blocking(&o, step);
  }
  copy_originals(&o, true);
  emit_fence(&o, NULL, NULL, 0);
  find_stretches(&o);
  find_phases(&o);
  program->gpu = o.code;
  program->pinned_bytes = kerf_plan_memory(schedule, o.pinned);
}
