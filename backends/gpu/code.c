#include "backends/gpu/code.h"

#include <string.h>

#include "backends/gpu/library.h"

typedef struct kerf_entry_point {
  kerf_kernel base;
  kerf_device *device;
  kerf_gpu_kernel printed;  // Without its `next`.
  bool is_wanted;
  void *function;  // Once it is built.
  struct kerf_entry_point *next;
} entry_point;

static void launch(const kerf_kernel *self, void *const *buffers, void *scratch) {
  const entry_point *entry = (const entry_point *)self;
  void *arguments[KERF_MAX_KERNEL_BUFFERS];
  int count = entry->printed.buffer_count, own = count - (self->scratch_bytes > 0);
  memcpy(arguments, buffers, (size_t)own * sizeof *buffers);
  if (own < count) arguments[own] = scratch;
  for (; entry; entry = entry->next)
    kerf_device_launch(entry->device, entry->function,
                       (kerf_launch_grid){entry->printed.groups, entry->printed.group_size},
                       arguments, count);
}

// Kernels with one text may differ in their grid, and in what follows them.
static entry_point *add(kerf_gpu_code *code, const kerf_gpu_kernel *printed) {
  entry_point *next = printed->next ? add(code, printed->next) : NULL;
  entry_point *known = kerf_map_get(&code->by_name, printed->name, strlen(printed->name));
  if (known && known->next == next && known->printed.groups == printed->groups &&
      known->base.scratch_bytes == printed->scratch_bytes)
    return known;
  entry_point *entry = KERF_NEW(code->arena, entry_point, 1);
  *entry = (entry_point){{launch, printed->scratch_bytes}, code->device, *printed, .next = next};
  kerf_gpu_kernel *kept = &entry->printed;
  kept->name = kerf_arena_printf(code->arena, "%s", printed->name);
  kept->text = known ? known->printed.text : kerf_arena_printf(code->arena, "%s", printed->text);
  kept->next = NULL;
  kerf_map_put(&code->by_name, code->arena, kept->name, strlen(kept->name), entry);
  KERF_PUSH(code->arena, code->entry_points, entry);
  return entry;
}

const kerf_kernel *kerf_gpu_code_offer(kerf_gpu_code *code, const kerf_gpu_kernel *printed) {
  return &add(code, printed)->base;
}

void kerf_gpu_code_want(const kerf_kernel *kernel) {
  for (entry_point *entry = (entry_point *)kernel; entry; entry = entry->next)
    entry->is_wanted = true;
}

const kerf_kernel *kerf_gpu_code_add(kerf_gpu_code *code, const kerf_gpu_kernel *printed) {
  const kerf_kernel *kernel = kerf_gpu_code_offer(code, printed);
  kerf_gpu_code_want(kernel);
  return kernel;
}

// A launch that needs no kernel of kerf's.
typedef struct built_in {
  kerf_kernel base;
  const kerf_gpu_code *code;
  size_t bytes;
} built_in;

static void upload(const kerf_kernel *self, void *const *buffers, KERF_UNUSED void *scratch) {
  const built_in *plan = (const built_in *)self;
  kerf_device_upload(plan->code->device,
                     plan->code->copies_apart ? KERF_UPLOAD_QUEUE : KERF_COMPUTE_QUEUE, buffers[1],
                     buffers[0], plan->bytes);
}

static void download(const kerf_kernel *self, void *const *buffers, KERF_UNUSED void *scratch) {
  const built_in *plan = (const built_in *)self;
  kerf_device_download(plan->code->device,
                       plan->code->copies_apart ? KERF_DOWNLOAD_QUEUE : KERF_COMPUTE_QUEUE,
                       buffers[1], buffers[0], plan->bytes);
}

static const kerf_kernel *keep(kerf_gpu_code *code, built_in plan) {
  return kerf_arena_copy(code->arena, &plan, sizeof plan);
}

const kerf_kernel *kerf_gpu_plan_upload(kerf_gpu_code *code, size_t bytes) {
  return keep(code, (built_in){{upload}, code, bytes});
}

const kerf_kernel *kerf_gpu_plan_download(kerf_gpu_code *code, size_t bytes) {
  return keep(code, (built_in){{download}, code, bytes});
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

kerf_status kerf_gpu_code_build(kerf_gpu_code *code, kerf_arena *scratch) {
  entry_point **entries = code->entry_points.at;
  KERF_ARRAY(const kerf_gpu_kernel *) wanted = {0};
  for (int i = 0; i < code->entry_points.count; i++)
    if (entries[i]->is_wanted) KERF_PUSH(scratch, wanted, &entries[i]->printed);
  if (wanted.count == 0) return NULL;
  KERF_TRY(kerf_device_build(code->device, kerf_gpu_program(scratch, wanted.at, wanted.count),
                             &code->module));
  for (int i = 0; i < code->entry_points.count; i++)
    if (entries[i]->is_wanted)
      KERF_TRY(kerf_device_find(code->device, code->module, entries[i]->printed.name,
                                &entries[i]->function));
  return NULL;
}

kerf_status kerf_gpu_code_load(kerf_gpu_code *code, kerf_arena *scratch) {
  KERF_TRY(kerf_gpu_load_calls(code, scratch));
  return kerf_gpu_code_build(code, scratch);
}

void kerf_gpu_code_unload(kerf_gpu_code *code) {
  if (!code) return;
  for (int i = 0; i < code->marks.count; i++) kerf_device_forget(code->device, code->marks.at[i]);
  for (int i = 0; i < code->stretches.count; i++) kerf_stretch_forget(code->stretches.at[i]);
  kerf_gpu_unload_calls(code);
  kerf_device_unload(code->device, code->module);
  code->module = NULL;
}
