// The logical devices of a plan, rank by rank, and the CPU or GPU that each computes on.
#ifndef KERF_PARTITIONER_STAGES_DEVICE_MAP_H
#define KERF_PARTITIONER_STAGES_DEVICE_MAP_H

#include "partitioner/config/device_name.h"
#include "partitioner/partition.h"

typedef struct kerf_hall {
  kerf_arena *arena;
  const kerf_hardware *hardware;
  int ranks;
  int slots;               // The most that any rank has.
  KERF_ARRAY(int) * rows;  // For each rank, the unit of each slot. NULL if the job has no GPUs.
} kerf_hall;

// Starts with `mesh_slots` on each rank, or with the devices of the plan that the pins are from.
kerf_hall kerf_hall_new(kerf_arena *arena, const kerf_partition_options *options, int ranks,
                        int mesh_slots);
// Gives a seat that names no unit the one that its place in the mesh has.
kerf_seat kerf_hall_settle(const kerf_hall *hall, kerf_seat seat);
// The rank's slot for a settled seat, which is added if it is new.
int kerf_hall_slot(kerf_hall *hall, kerf_seat seat);
// The plan's `units`.
const int *kerf_hall_units(const kerf_hall *hall, int slots);

#endif
