#include "runtime/execute/lane.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "runtime/execute/execute.h"

// Of the arguments, and then of the results.
static size_t bytes_of(const kerf_block *body, int index) {
  return kerf_type_bytes(index < body->args.count
                             ? &body->args.at[index]->type
                             : &body->results.at[index - body->args.count]->type);
}

static kerf_status bind(kerf_gpu_lane *lane, kerf_device_program *program, const void *const *args,
                        void **results) {
  const kerf_block *body = program->graph->body;
  int count = body->args.count + kerf_own_result_count(program->graph);
  size_t scratch = kerf_align_up(program->scratch_bytes, KERF_ALIGNMENT), pinned = 0;
  for (int i = 0; i < count; i++) pinned += kerf_align_up(bytes_of(body, i), KERF_ALIGNMENT);
  kerf_device *device = program->gpu->device;
  KERF_TRY(kerf_device_reserve(device, KERF_DEVICE_MEMORY, scratch + program->activation_bytes,
                               "activations", &lane->activations));
  KERF_TRY(kerf_device_reserve(device, KERF_PINNED_MEMORY, pinned, "copies", &lane->pinned));
  program->scratch = lane->activations.at;
  program->allocations.at[KERF_ACTIVATIONS] = lane->activations.at + scratch;
  char *at = lane->pinned.at;
  for (int i = 0; i < count; at += kerf_align_up(bytes_of(body, i++), KERF_ALIGNMENT)) {
    program->allocations.at[KERF_FIRST_ARG + i] = at;
    if (i >= body->args.count)
      results[i - body->args.count] = at;
    else if (bytes_of(body, i))
      memcpy(at, args[i], bytes_of(body, i));
  }
  return NULL;
}

bool kerf_lane_start(kerf_gpu_lane *lane, kerf_device_program *program, const void *const *args,
                     void **results) {
  kerf_gpu_code *code = program->gpu;
  if (!code || !code->first_download) return false;
  kerf_status refusal = bind(lane, program, args, results);
  if (refusal) {
    kerf_status_free(refusal);
    return false;
  }
  kerf_device *device = code->device;
  code->copies_apart = true;
  kerf_queue_launches(program, 0, code->first_kernel);
  kerf_device_mark(device, KERF_UPLOAD_QUEUE, &lane->uploaded);
  kerf_device_follow(device, KERF_COMPUTE_QUEUE, lane->uploaded);
  kerf_queue_launches(program, code->first_kernel, code->first_download);
  kerf_device_mark(device, KERF_COMPUTE_QUEUE, &lane->computed);
  kerf_device_follow(device, KERF_DOWNLOAD_QUEUE, lane->computed);
  kerf_queue_launches(program, code->first_download, program->launch_count - 1);
  kerf_device_mark(device, KERF_DOWNLOAD_QUEUE, &lane->downloaded);
  code->copies_apart = false;
  return true;
}

kerf_status kerf_lane_await(kerf_gpu_lane *lane, kerf_world *world) {
  kerf_device *device = lane->activations.device;
  for (double start = kerf_now();; kerf_world_pause(world, kerf_now() - start)) {
    bool has_passed = false;
    kerf_status status = kerf_device_reached(device, lane->downloaded, &has_passed);
    if (status) return kerf_status_first(status, kerf_device_finish(device));
    if (has_passed) return NULL;
  }
}

void kerf_lane_release(kerf_gpu_lane *lane) {
  kerf_device *device = lane->activations.device;
  if (!device) return;
  kerf_status_free(kerf_device_finish(device));
  kerf_device_forget(device, &lane->uploaded);
  kerf_device_forget(device, &lane->computed);
  kerf_device_forget(device, &lane->downloaded);
  kerf_memory_release(&lane->activations);
  kerf_memory_release(&lane->pinned);
}
