// TensorFlow's device names, and the ranks that they stand for.
#ifndef KERF_PARTITIONER_CONFIG_DEVICE_NAME_H
#define KERF_PARTITIONER_CONFIG_DEVICE_NAME_H

#include "base/arena.h"
#include "partitioner/config/hardware.h"

enum { KERF_KIND_SIZE = 32, KERF_NO_TASK = -1 };

// A part of a name's text. It is empty if the name lacks that part.
typedef struct kerf_name_part {
  const char *at;
  size_t length;
} kerf_name_part;
bool kerf_name_parts_equal(kerf_name_part a, kerf_name_part b);

// The replica is read and dropped: there is one.
typedef struct kerf_device_id {
  char kind[KERF_KIND_SIZE];  // In capitals. CPU if the name has none.
  int task, index;
  bool has_kind;  // Without one, it means whatever the rank computes on.
  const char *text;
  kerf_loc loc;
  bool is_configured;  // It stands in the config, where a device that makes no sense is a slip.
  kerf_name_part job, host;  // Either makes `task` count among its own ranks.
} kerf_device_id;

// Returns whether `text` is a device name.
bool kerf_device_parse(const char *text, kerf_loc loc, kerf_device_id *out);
// Refuses a kind that TensorFlow has no devices of.
KERF_MUST_USE kerf_status kerf_device_verify_kind(kerf_arena *arena, const kerf_device_id *id);
// A pattern without a task stands for that device of any task.
bool kerf_device_matches(const kerf_device_id *pattern, const kerf_device_id *id);

// A rank, and which of its logical devices: among those of one unit, or else among those that it
// computes on.
typedef struct kerf_device_address {
  int rank, slot;
  int names_unit, unit;
} kerf_device_address;

typedef struct kerf_device_resolver {
  int ranks;  // 0 is replaced by as many as the names and the mesh ask for.
  int mesh_devices;
  bool is_strict;
  kerf_hardware hardware;
  const char *notice;  // Filled in, if the job lacks some of the devices, or they are a surprise.
} kerf_device_resolver;

// Finds an address for each of all the devices that a config and a model name.
KERF_MUST_USE kerf_status kerf_resolve_devices(kerf_arena *arena, kerf_device_resolver *resolver,
                                               const kerf_device_id *ids, int count,
                                               kerf_device_address *addresses);

#endif
