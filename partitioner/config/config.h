// The placement file. docs/placement.md describes the format.
#ifndef KERF_PARTITIONER_CONFIG_CONFIG_H
#define KERF_PARTITIONER_CONFIG_CONFIG_H

#include "partitioner/config/device_name.h"
#include "partitioner/config/yaml_tree.h"
#include "partitioner/partition.h"

typedef KERF_ARRAY(kerf_device_id) kerf_device_ids;

// It has a `shard`, devices, or both.
typedef struct kerf_config_rule {
  const char *match;
  kerf_loc match_loc;
  const kerf_yaml *shard;  // A list; each item is a null, a name or a list of names.
  kerf_device_ids devices;
  const char *device_name;  // As the rule has it, unless that is a list.
} kerf_config_rule;

// An entry of `devices`: a name of the user's own, or a device name that is remapped.
typedef struct kerf_config_alias {
  kerf_device_id name;
  bool is_remapping;
  kerf_device_ids devices;
} kerf_config_alias;

typedef struct kerf_config_job {
  kerf_name_part name;
  KERF_ARRAY(int) ranks;  // Of its tasks.
} kerf_config_job;
typedef KERF_ARRAY(kerf_config_job) kerf_config_jobs;

struct kerf_config {
  kerf_mesh mesh;  // Without axes if the file has none.
  kerf_loc mesh_loc;
  kerf_config_jobs jobs;
  KERF_ARRAY(kerf_config_alias) aliases;
  KERF_ARRAY(kerf_config_rule) rules;
  int microbatches;  // 0 if the file does not say.
  bool is_strict, shards_state;
  const kerf_yaml *feedback;  // A map from arguments to results, or NULL.
  // As the partition options' fields; NULL if the file does not say.
  const int *ranks;
  const double *stage_speeds;
  int highest_rank;
  kerf_loc ranks_loc;
  const kerf_yaml *root;
};

// In these two, `config` may be NULL.
bool kerf_config_names_devices(const kerf_config *config);
// The device that `id` stands for: itself, unless `devices` has it by its text or its meaning.
const kerf_device_id *kerf_config_remap(const kerf_config *config, const kerf_device_id *id);

// Refuses a `shard` of the wrong rank for the tensor `name`, and an axis that neither the whole
// mesh nor that of the tensor's stage has.
KERF_MUST_USE kerf_status kerf_config_verify_shard(kerf_arena *arena, const kerf_config_rule *rule,
                                                   const kerf_mesh *whole, const kerf_mesh *stage,
                                                   const char *name, const kerf_type *type);
// The rule's `shard`, without the axes that `mesh` lacks.
kerf_sharding kerf_config_sharding(const kerf_config_rule *rule, const kerf_mesh *mesh);
// A bit for each axis of `mesh` that the rule shards over.
unsigned kerf_config_axes(const kerf_config_rule *rule, const kerf_mesh *mesh);

#endif
