// A lane holds one run of a GPU's program while the host goes on. With two lanes, the copies of one
// run overlap the kernels of the other.
#ifndef KERF_RUNTIME_EXECUTE_LANE_H
#define KERF_RUNTIME_EXECUTE_LANE_H

#include "backends/gpu/code.h"
#include "comm/world.h"
#include "compiler/program.h"

// `{0}` is an idle lane. It serves one device.
typedef struct kerf_gpu_lane {
  kerf_memory activations, pinned;
  kerf_mark uploaded, computed, downloaded;
} kerf_gpu_lane;

// Queues a run on an idle lane, and returns true. The arguments are copied at once. `results` gets
// the addresses that will hold the results, until the lane's next start. Returns false, with
// nothing done, if the program has host steps or the lane can get no memory.
bool kerf_lane_start(kerf_gpu_lane *lane, kerf_device_program *program, const void *const *args,
                     void **results);
// The lane is then idle. After a failure so is every other.
KERF_MUST_USE kerf_status kerf_lane_await(kerf_gpu_lane *lane, kerf_world *world);
void kerf_lane_release(kerf_gpu_lane *lane);

#endif
