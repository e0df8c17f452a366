// What a job's ranks compute on, as far as placing things goes.
#ifndef KERF_PARTITIONER_CONFIG_HARDWARE_H
#define KERF_PARTITIONER_CONFIG_HARDWARE_H

#include <stdbool.h>

// A unit is one of a rank's processors: its CPU, or its GPU N as KERF_FIRST_GPU + N.
enum { KERF_CPU_UNIT, KERF_FIRST_GPU };

typedef struct kerf_rank_hardware {
  int gpu_count;
  bool computes_on_gpus;  // Else they get only what is placed on them by name.
} kerf_rank_hardware;

// The list repeats for any further ranks. It is empty if the job has no GPUs.
typedef struct kerf_hardware {
  int count;
  const kerf_rank_hardware *ranks;
  int host_count;            // 0 unless the ranks are real.
  const char *const *hosts;  // Of each rank.
} kerf_hardware;

static inline kerf_rank_hardware kerf_hardware_of(const kerf_hardware *hardware, int rank) {
  return hardware->count ? hardware->ranks[rank % hardware->count] : (kerf_rank_hardware){0};
}

#endif
