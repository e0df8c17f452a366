// The logical devices of a plan, rank by rank, and the CPU or GPU that each computes on.
#ifndef KERF_PARTITIONER_STAGES_DEVICE_MAP_H
#define KERF_PARTITIONER_STAGES_DEVICE_MAP_H

#include "partitioner/config/device_name.h"
#include "partitioner/partition.h"

typedef struct kerf_device_map {
  kerf_arena *arena;
  const kerf_hardware *hardware;
  int ranks;
  int slots;               // The most that any rank has.
  KERF_ARRAY(int) * rows;  // For each rank, the unit of each slot. NULL if the job has no GPUs.
} kerf_device_map;

// Starts with `mesh_slots` on each rank, or with the devices of the plan that the pins are from.
kerf_device_map kerf_device_map_new(kerf_arena *arena, const kerf_partition_options *options,
                                    int ranks, int mesh_slots);
// Gives an address that names no unit the one that its place in the mesh has.
kerf_device_address kerf_device_map_settle(const kerf_device_map *map, kerf_device_address address);
// The rank's slot for a settled address, which is added if it is new.
int kerf_device_map_slot(kerf_device_map *map, kerf_device_address address);
// The plan's `units`.
const int *kerf_device_map_units(const kerf_device_map *map, int slots);

#endif
