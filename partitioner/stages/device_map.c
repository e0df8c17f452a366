#include "partitioner/stages/device_map.h"

#include "base/shape.h"

// A rank's part of the mesh goes round its GPUs.
kerf_seat kerf_hall_settle(const kerf_hall *hall, kerf_seat seat) {
  if (seat.names_unit) return seat;
  kerf_rank_hardware own = kerf_hardware_of(hall->hardware, seat.rank);
  if (!own.computes_on_gpus) return (kerf_seat){seat.rank, seat.slot, true, KERF_CPU_UNIT};
  return (kerf_seat){seat.rank, seat.slot / own.gpu_count, true,
                     KERF_FIRST_GPU + seat.slot % own.gpu_count};
}

kerf_hall kerf_hall_new(kerf_arena *arena, const kerf_partition_options *options, int ranks,
                        int mesh_slots) {
  kerf_hall hall = {arena, &options->hardware, ranks, mesh_slots};
  if (options->hardware.count == 0) return hall;
  hall.rows = kerf_arena_alloc(arena, (size_t)ranks, sizeof *hall.rows);
  const int *pinned = options->pinned_units;
  int slots = pinned ? options->pinned_device_count / ranks : mesh_slots;
  for (int rank = 0; rank < ranks; rank++)
    for (int slot = 0; slot < slots; slot++)
      KERF_PUSH(arena, hall.rows[rank],
                pinned ? *pinned++ : kerf_hall_settle(&hall, (kerf_seat){rank, slot}).unit);
  return hall;
}

int kerf_hall_slot(kerf_hall *hall, kerf_seat seat) {
  int slot = hall->rows ? -1 : seat.slot;
  for (int seen = 0; hall->rows && seen <= seat.slot;) {
    if (++slot == hall->rows[seat.rank].count)
      KERF_PUSH(hall->arena, hall->rows[seat.rank], seat.unit);
    seen += hall->rows[seat.rank].at[slot] == seat.unit;
  }
  hall->slots = (int)kerf_max(hall->slots, slot + 1);
  return slot;
}

const int *kerf_hall_units(const kerf_hall *hall, int slots) {
  if (!hall->rows) return NULL;
  int *units = KERF_NEW(hall->arena, int, hall->ranks *slots);
  for (int rank = 0; rank < hall->ranks; rank++)
    for (int slot = 0; slot < hall->rows[rank].count; slot++)
      units[rank * slots + slot] = hall->rows[rank].at[slot];
  return units;
}
