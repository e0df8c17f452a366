// The GPU's side of one program. Its launches are kerf_kernels, as a CPU's are, but running one
// only queues its work. A failure is kept by the device, and comes out at the next fence.
#ifndef KERF_BACKENDS_GPU_CODE_H
#define KERF_BACKENDS_GPU_CODE_H

#include "backends/gpu/stretch.h"
#include "base/map.h"
#include "graph/graph.h"
#include "kernels/cpu/cpu.h"

typedef struct kerf_gpu_code {
  kerf_device *device;
  kerf_arena *arena;  // The program's.
  kerf_map by_name;
  KERF_ARRAY(struct kerf_entry_point *) entry_points;
  KERF_ARRAY(struct kerf_call_launch *) calls;
  KERF_ARRAY(kerf_stretch *) stretches;
  KERF_ARRAY(kerf_mark *) marks;
  KERF_ARRAY(const kerf_op *) host_ops;  // Those that have no kernel, but for checks.
  void *module;
  // If its launches are uploads, kernels, downloads and a fence, where the middle two start; else
  // 0.
  int first_kernel, first_download;
  bool copies_apart;  // They go to their own queues, and the caller sees to the order.
} kerf_gpu_code;

// Those that add to the code run under the caller's guard, and need no open device.
//
// `printed` is copied. Equal kernels are compiled once.
const kerf_kernel *kerf_gpu_code_add(kerf_gpu_code *code, const kerf_gpu_kernel *printed);
// The same for a kernel that is compiled only if it comes to be wanted. NULL may be wanted too.
const kerf_kernel *kerf_gpu_code_offer(kerf_gpu_code *code, const kerf_gpu_kernel *printed);
void kerf_gpu_code_want(const kerf_kernel *kernel);
// Copies, by default in the order of the launches. Buffers: from, to.
const kerf_kernel *kerf_gpu_plan_upload(kerf_gpu_code *code, size_t bytes);
const kerf_kernel *kerf_gpu_plan_download(kerf_gpu_code *code, size_t bytes);
// A mark that is forgotten when the code is unloaded.
kerf_mark *kerf_gpu_new_mark(kerf_gpu_code *code);

// Where the host waits until the device has done all that is queued so far.
typedef struct kerf_fence {
  kerf_device *device;
  kerf_mark *mark;
  bool is_set;
} kerf_fence;
kerf_fence *kerf_gpu_new_fence(kerf_gpu_code *code);
// Never blocks. Call it until it has passed.
KERF_MUST_USE kerf_status kerf_fence_try(kerf_fence *fence, bool *has_passed);

// These two need the device open, and the caller's guard. The first builds all the kernels that
// are wanted as one program. The second plans the libraries' calls before that.
KERF_MUST_USE kerf_status kerf_gpu_code_build(kerf_gpu_code *code, kerf_arena *scratch);
KERF_MUST_USE kerf_status kerf_gpu_code_load(kerf_gpu_code *code, kerf_arena *scratch);
void kerf_gpu_code_unload(kerf_gpu_code *code);  // NULL is fine.

#endif
