// Sharing a machine's GPUs among the ranks that run on it.
#ifndef KERF_RUNTIME_TOPOLOGY_GPU_SHARE_H
#define KERF_RUNTIME_TOPOLOGY_GPU_SHARE_H

#include <sched.h>

#include "backends/devices/device.h"

// The GPUs that one rank can see, by their ordinals. Ranks exchange these as bytes.
typedef struct kerf_gpu_view {
  uint64_t group;  // Ranks with the same one share their GPUs out.
  int count;
  uint64_t ids[KERF_MAX_GPUS];  // The same for one GPU, however a rank numbers it.
  bool is_near[KERF_MAX_GPUS];  // It hangs off the package or the NUMA node of the rank's cores.
} kerf_gpu_view;

// `cpus` are those that the rank runs on. What hwloc cannot place is not near.
kerf_gpu_view kerf_view_gpus(uint64_t group, const kerf_device_facts *gpus, int count,
                             const cpu_set_t *cpus);

typedef struct kerf_gpu_share {
  int count;
  int ordinals[KERF_MAX_GPUS];  // The first is the rank's nearest that no other rank needs.
} kerf_gpu_share;

// Every rank works out its own share from the same `ranks`. Each that sees a GPU gets at least one,
// each GPU goes to some rank, and ranks share a GPU only if they must. Pure.
kerf_gpu_share kerf_share_gpus(kerf_arena *scratch, const kerf_gpu_view *ranks, int count,
                               int self);

#endif
