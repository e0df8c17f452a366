#include "partitioner/stages/device_map.h"

#include "base/shape.h"

// A rank's part of the mesh goes round its GPUs.
kerf_device_address kerf_device_map_settle(const kerf_device_map *map,
                                           kerf_device_address address) {
  if (address.names_unit) return address;
  kerf_rank_hardware own = kerf_hardware_of(map->hardware, address.rank);
  if (!own.computes_on_gpus)
    return (kerf_device_address){address.rank, address.slot, true, KERF_CPU_UNIT};
  return (kerf_device_address){address.rank, address.slot / own.gpu_count, true,
                               KERF_FIRST_GPU + address.slot % own.gpu_count};
}

kerf_device_map kerf_device_map_new(kerf_arena *arena, const kerf_partition_options *options,
                                    int ranks, int mesh_slots) {
  kerf_device_map map = {arena, &options->hardware, ranks, mesh_slots};
  if (options->hardware.count == 0) return map;
  map.rows = kerf_arena_alloc(arena, (size_t)ranks, sizeof *map.rows);
  const int *pinned = options->pinned_units;
  int slots = pinned ? options->pinned_device_count / ranks : mesh_slots;
  for (int rank = 0; rank < ranks; rank++)
    for (int slot = 0; slot < slots; slot++)
      KERF_PUSH(arena, map.rows[rank],
                pinned ? *pinned++
                       : kerf_device_map_settle(&map, (kerf_device_address){rank, slot}).unit);
  return map;
}

int kerf_device_map_slot(kerf_device_map *map, kerf_device_address address) {
  int slot = map->rows ? -1 : address.slot;
  for (int seen = 0; map->rows && seen <= address.slot;) {
    if (++slot == map->rows[address.rank].count)
      KERF_PUSH(map->arena, map->rows[address.rank], address.unit);
    seen += map->rows[address.rank].at[slot] == address.unit;
  }
  map->slots = (int)kerf_max(map->slots, slot + 1);
  return slot;
}

const int *kerf_device_map_units(const kerf_device_map *map, int slots) {
  if (!map->rows) return NULL;
  int *units = KERF_NEW(map->arena, int, map->ranks *slots);
  for (int rank = 0; rank < map->ranks; rank++)
    for (int slot = 0; slot < map->rows[rank].count; slot++)
      units[rank * slots + slot] = map->rows[rank].at[slot];
  return units;
}
