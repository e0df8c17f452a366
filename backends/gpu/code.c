#include "backends/gpu/code.h"

#include <string.h>

typedef struct kerf_entry_point {
  kerf_kernel base;
  kerf_device *device;
  const char *name;
  const kerf_gpu_kernel *printed;  // Until the code is sealed.
  void *function;                  // Once it is loaded.
  kerf_launch_grid grid;
  int buffer_count;
  const struct kerf_entry_point *next;
} entry_point;

static void launch(const kerf_kernel *self, void *const *buffers, void *scratch) {
  const entry_point *entry = (const entry_point *)self;
  void *arguments[KERF_MAX_KERNEL_BUFFERS];
  int count = entry->buffer_count, own = count - (self->scratch_bytes > 0);
  memcpy(arguments, buffers, (size_t)own * sizeof *buffers);
  if (own < count) arguments[own] = scratch;
  for (; entry; entry = entry->next)
    kerf_device_launch(entry->device, entry->function, entry->grid, arguments, count);
}

// Kernels with one text may differ in their grid, and in what follows them.
static const entry_point *add(kerf_gpu_code *code, const kerf_gpu_kernel *printed) {
  const entry_point *next = printed->next ? add(code, printed->next) : NULL;
  entry_point *known = kerf_map_get(&code->by_name, printed->name, strlen(printed->name));
  if (known && known->next == next && known->grid.groups == printed->groups &&
      known->base.scratch_bytes == printed->scratch_bytes)
    return known;
  entry_point *entry = KERF_NEW(code->arena, entry_point, 1);
  *entry = (entry_point){.base = {launch, printed->scratch_bytes},
                         .device = code->device,
                         .name = kerf_arena_printf(code->arena, "%s", printed->name),
                         .printed = printed,
                         .grid = {printed->groups, printed->group_size},
                         .buffer_count = printed->buffer_count,
                         .next = next};
  kerf_map_put(&code->by_name, code->arena, entry->name, strlen(entry->name), entry);
  KERF_PUSH(code->arena, code->entry_points, entry);
  return entry;
}

const kerf_kernel *kerf_gpu_code_add(kerf_gpu_code *code, const kerf_gpu_kernel *printed) {
  return &add(code, printed)->base;
}

void kerf_gpu_code_seal(kerf_gpu_code *code, kerf_arena *scratch) {
  int count = code->entry_points.count;
  const kerf_gpu_kernel **kernels = KERF_NEW(scratch, const kerf_gpu_kernel *, count);
  for (int i = 0; i < count; i++) {
    kernels[i] = code->entry_points.at[i]->printed;
    code->entry_points.at[i]->printed = NULL;
  }
  if (count == 0) return;
  const char *source = kerf_gpu_program(scratch, kernels, count);
  code->source = kerf_arena_string(code->arena, source, strlen(source));
}

// A launch that needs no kernel of kerf's.
typedef struct built_in {
  kerf_kernel base;
  kerf_device *device;
  size_t bytes;
  kerf_gemm gemm;
} built_in;

static void multiply(const kerf_kernel *self, void *const *buffers, KERF_UNUSED void *scratch) {
  const built_in *plan = (const built_in *)self;
  kerf_device_multiply(plan->device, &plan->gemm, buffers[0], buffers[1], buffers[2]);
}

static void upload(const kerf_kernel *self, void *const *buffers, KERF_UNUSED void *scratch) {
  const built_in *plan = (const built_in *)self;
  kerf_device_upload(plan->device, KERF_COMPUTE_QUEUE, buffers[1], buffers[0], plan->bytes);
}

static void download(const kerf_kernel *self, void *const *buffers, KERF_UNUSED void *scratch) {
  const built_in *plan = (const built_in *)self;
  kerf_device_download(plan->device, KERF_COMPUTE_QUEUE, buffers[1], buffers[0], plan->bytes);
}

static const kerf_kernel *keep(kerf_gpu_code *code, built_in plan) {
  return kerf_arena_copy(code->arena, &plan, sizeof plan);
}

const kerf_kernel *kerf_gpu_plan_gemm(kerf_gpu_code *code, const kerf_gemm *gemm) {
  return keep(code, (built_in){{multiply}, code->device, .gemm = *gemm});
}

const kerf_kernel *kerf_gpu_plan_upload(kerf_gpu_code *code, size_t bytes) {
  return keep(code, (built_in){{upload}, code->device, bytes});
}

const kerf_kernel *kerf_gpu_plan_download(kerf_gpu_code *code, size_t bytes) {
  return keep(code, (built_in){{download}, code->device, bytes});
}

kerf_mark *kerf_gpu_new_mark(kerf_gpu_code *code) {
  kerf_mark *mark = KERF_NEW(code->arena, kerf_mark, 1);
  KERF_PUSH(code->arena, code->marks, mark);
  return mark;
}

kerf_fence *kerf_gpu_new_fence(kerf_gpu_code *code) {
  kerf_fence fence = {code->device, kerf_gpu_new_mark(code)};
  return kerf_arena_copy(code->arena, &fence, sizeof fence);
}

kerf_status kerf_fence_try(kerf_fence *fence, bool *has_passed) {
  if (!fence->is_set) kerf_device_mark(fence->device, KERF_COMPUTE_QUEUE, fence->mark);
  kerf_status status = kerf_device_reached(fence->device, *fence->mark, has_passed);
  fence->is_set = !status && !*has_passed;
  return status;
}

kerf_status kerf_gpu_code_load(kerf_gpu_code *code) {
  if (!code->source) return NULL;
  KERF_TRY(kerf_device_build(code->device, code->source, &code->module));
  for (int i = 0; i < code->entry_points.count; i++) {
    entry_point *entry = code->entry_points.at[i];
    KERF_TRY(kerf_device_find(code->device, code->module, entry->name, &entry->function));
  }
  return NULL;
}

void kerf_gpu_code_unload(kerf_gpu_code *code) {
  if (!code) return;
  for (int i = 0; i < code->marks.count; i++) kerf_device_forget(code->device, code->marks.at[i]);
  kerf_device_unload(code->device, code->module);
  code->module = NULL;
}
