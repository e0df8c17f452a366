// The machine under one rank, as hwloc sees it.
#ifndef KERF_RUNTIME_TOPOLOGY_TOPOLOGY_H
#define KERF_RUNTIME_TOPOLOGY_TOPOLOGY_H

#include "runtime/topology/share.h"

typedef struct kerf_topology {
  kerf_allowance allowance;    // Of the calling thread.
  int cpus[CPU_SETSIZE];       // For each core of the allowance, a CPU of it that the mask has.
  uint8_t nodes[CPU_SETSIZE];  // For each core, its NUMA node.
  int node_count;
  int machine_cores;  // That the job could use if its launcher did not bind it.
  size_t l1_bytes, l2_bytes;
  bool is_real;  // False for one that HWLOC_SYNTHETIC made up, whose CPUs cannot be bound to.
} kerf_topology;

KERF_MUST_USE kerf_status kerf_topology_read(kerf_topology *out);

// Sets `is_near` of each PCI device whose package or NUMA node has some of `cpus`.
void kerf_find_near_devices(const char *const *bus_ids, int count, const cpu_set_t *cpus,
                            bool *is_near);

// A bit for the NUMA node of each of the share's threads; 0 on a machine of one node. If there are
// several, it says how to give each its own rank.
uint64_t kerf_nodes_of(const kerf_topology *topology, const kerf_core_share *share,
                       const kerf_notifier *notifier);

// Says so if mpirun's default binding leaves at least half of the machine idle.
void kerf_notice_idle_cores(const kerf_topology *topology, kerf_crowd crowd,
                            const kerf_notifier *notifier);

#endif
