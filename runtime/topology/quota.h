// The limits on CPU time and memory that a container puts on this process.
#ifndef KERF_RUNTIME_TOPOLOGY_QUOTA_H
#define KERF_RUNTIME_TOPOLOGY_QUOTA_H

#include <stdint.h>

typedef struct kerf_quota {
  double cpus;     // Seconds of CPU time for each second. 0 is no limit.
  uint64_t group;  // Equal for processes of one machine that draw on the same quota.
  double memory;   // In bytes. 0 is no limit.
  uint64_t memory_group;
} kerf_quota;

// The tightest quota of the process's cgroups, version 1 or 2, and of their ancestors.
// `membership` is the file "/proc/self/cgroup", and `root` the folder "/sys/fs/cgroup".
kerf_quota kerf_read_quota(const char *membership, const char *root);

#endif
