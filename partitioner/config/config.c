#include "partitioner/config/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "base/text.h"
#include "partitioner/config/glob.h"
#include "partitioner/config/jobs.h"
#include "partitioner/config/mesh.h"

enum {
  MESH,
  DEVICES,
  PLACE,
  MICROBATCHES,
  STRICT,
  RANKS,
  STAGE_SPEEDS,
  FEEDBACK,
  SHARD_STATE,
  JOBS,
  FILE_KEYS
};
enum { MATCH, SHARD, DEVICE, RULE_KEYS };

// The keys that one kind of map may have.
typedef struct schema {
  const char *what;
  int count;
  const char *keys[FILE_KEYS];
} schema;

static const schema file_schema = {"a config",
                                   FILE_KEYS,
                                   {"mesh", "devices", "place", "microbatches", "strict", "ranks",
                                    "stage_speeds", "feedback", "shard_state", "jobs"}};
static const schema rule_schema = {"a rule", RULE_KEYS, {"match", "shard", "device"}};

// Fills `values` in the order of the schema's keys; those that are absent or null stay NULL.
static kerf_status read_map(kerf_arena *arena, const kerf_yaml *map, const schema *s,
                            const kerf_yaml **values) {
  if (map->kind != KERF_YAML_MAP)
    return KERF_ERROR_AT(map->loc, KERF_INVALID, "%s must be a map with keys such as '%s' and '%s'",
                         s->what, s->keys[0], s->keys[2]);
  bool seen[FILE_KEYS] = {0};
  for (int i = 0; i < map->items.count; i += 2) {
    const kerf_yaml *key = map->items.at[i];
    int k = 0;
    while (k < s->count && strcmp(key->text, s->keys[k]) != 0) k++;
    if (k == s->count)
      return KERF_ERROR_AT(key->loc, KERF_INVALID, "unknown key '%s'; the nearest in %s are %s",
                           key->text, s->what,
                           kerf_nearest_names(arena, key->text, s->keys, s->count));
    if (seen[k]) return KERF_ERROR_AT(key->loc, KERF_INVALID, "'%s' is given twice", key->text);
    seen[k] = true;
    if (map->items.at[i + 1]->kind != KERF_YAML_NULL) values[k] = map->items.at[i + 1];
  }
  return NULL;
}

static kerf_status read_mesh(kerf_arena *arena, const kerf_yaml *node, kerf_mesh *mesh) {
  if (node->kind == KERF_YAML_TEXT) return kerf_mesh_parse_at(arena, node->text, node->loc, mesh);
  if (node->kind != KERF_YAML_MAP)
    return KERF_ERROR_AT(node->loc, KERF_INVALID, "'mesh' must be a map, as {data: 2, model: 2}");
  for (int i = 0; i < node->items.count; i += 2) {
    const kerf_yaml *name = node->items.at[i];
    KERF_TRY(kerf_mesh_add_axis(mesh, name->text, node->items.at[i + 1]->text, name->loc));
  }
  return NULL;
}

// For a node that is a null, one item, or a list of them.
static int item_count(const kerf_yaml *node) {
  return node->kind == KERF_YAML_LIST ? node->items.count : node->kind != KERF_YAML_NULL;
}
static const kerf_yaml *item_at(const kerf_yaml *node, int i) {
  return node->kind == KERF_YAML_LIST ? node->items.at[i] : node;
}

static kerf_status verify_shard(const kerf_yaml *shard) {
  if (shard->kind != KERF_YAML_LIST || shard->items.count > KERF_MAX_RANK)
    return KERF_ERROR_AT(shard->loc, KERF_INVALID,
                         "'shard' must be a list with an entry per dimension, as [model, null]");
  for (int d = 0; d < shard->items.count; d++) {
    const kerf_yaml *dim = shard->items.at[d];
    for (int i = 0; i < item_count(dim); i++)
      if (i == KERF_MAX_MESH_AXES || item_at(dim, i)->kind != KERF_YAML_TEXT)
        return KERF_ERROR_AT(dim->loc, KERF_INVALID,
                             "an entry of 'shard' must be a mesh axis, a list of them, or null");
  }
  return NULL;
}

static const kerf_config_alias *find_alias(const kerf_config *config, const char *text) {
  for (int i = 0; i < config->aliases.count; i++)
    if (strcmp(config->aliases.at[i].name.text, text) == 0) return &config->aliases.at[i];
  return NULL;
}

static kerf_status refuse_device(kerf_arena *arena, const kerf_config *config,
                                 const kerf_yaml *node) {
  KERF_ARRAY(const char *) names = {0};
  for (int i = 0; i < config->aliases.count; i++)
    KERF_PUSH(arena, names, config->aliases.at[i].name.text);
  KERF_PUSH(arena, names, "/task:0/device:CPU:0");
  KERF_PUSH(arena, names, "/task:1/device:CPU:0");
  KERF_PUSH(arena, names, "/device:CPU:0");
  return KERF_ERROR_AT(node->loc, KERF_INVALID, "unknown device '%s'; the nearest names are %s",
                       node->text, kerf_nearest_names(arena, node->text, names.at, names.count));
}

static kerf_status add_device(kerf_arena *arena, const kerf_device_id *id, kerf_loc loc,
                              kerf_device_ids *out) {
  for (int i = 0; i < out->count; i++)
    if (out->at[i].task == id->task && kerf_device_matches(&out->at[i], id))
      return KERF_ERROR_AT(loc, KERF_INVALID, "this list has the device '%s' twice", id->text);
  KERF_PUSH(arena, *out, *id);
  return NULL;
}

// One device or a list, by their own names or those that `devices` has given so far.
static kerf_status read_devices(kerf_arena *arena, const kerf_config *config, const kerf_yaml *node,
                                kerf_device_ids *out) {
  for (int i = 0; i == 0 || i < item_count(node); i++) {
    const kerf_yaml *item = item_count(node) > 0 ? item_at(node, i) : node;
    if (item->kind != KERF_YAML_TEXT)
      return KERF_ERROR_AT(item->loc, KERF_INVALID,
                           "this must be a device, as /task:0/device:CPU:0, or a list of devices");
    const kerf_config_alias *alias = find_alias(config, item->text);
    if (alias && !alias->is_remapping) {
      for (int k = 0; k < alias->devices.count; k++)
        KERF_TRY(add_device(arena, &alias->devices.at[k], item->loc, out));
      continue;
    }
    kerf_device_id id;
    if (!kerf_device_parse(item->text, item->loc, &id)) return refuse_device(arena, config, item);
    if (!alias) KERF_TRY(kerf_device_verify_kind(arena, &id));
    id.is_configured = true;
    KERF_TRY(add_device(arena, &id, item->loc, out));
  }
  return NULL;
}

static kerf_status read_aliases(kerf_arena *arena, const kerf_yaml *map, kerf_config *config) {
  if (map->kind != KERF_YAML_MAP)
    return KERF_ERROR_AT(map->loc, KERF_INVALID,
                         "'devices' must be a map, as {front: /task:0/device:CPU:0}");
  for (int i = 0; i < map->items.count; i += 2) {
    const kerf_yaml *key = map->items.at[i];
    if (find_alias(config, key->text))
      return KERF_ERROR_AT(key->loc, KERF_INVALID, "'%s' is given twice", key->text);
    kerf_config_alias alias = {0};
    alias.is_remapping = kerf_device_parse(key->text, key->loc, &alias.name);
    if (!alias.is_remapping && strchr(key->text, '/')) return refuse_device(arena, config, key);
    if (alias.is_remapping) KERF_TRY(kerf_device_verify_kind(arena, &alias.name));
    KERF_TRY(read_devices(arena, config, map->items.at[i + 1], &alias.devices));
    if (alias.is_remapping && alias.devices.count > 1)
      return KERF_ERROR_AT(key->loc, KERF_INVALID,
                           "'%s' is one device, and cannot stand for a list", key->text);
    KERF_PUSH(arena, config->aliases, alias);
  }
  return NULL;
}

static kerf_status read_rule(kerf_arena *arena, const kerf_yaml *node, kerf_config *config) {
  const kerf_yaml *values[FILE_KEYS] = {0};
  KERF_TRY(read_map(arena, node, &rule_schema, values));
  const kerf_yaml *match = values[MATCH];
  if (!match || !(values[SHARD] || values[DEVICE]))
    return KERF_ERROR_AT(node->loc, KERF_INVALID, "this rule has no %s",
                         match ? "'shard' and no 'device'" : "'match'");
  if (match->kind != KERF_YAML_TEXT)
    return KERF_ERROR_AT(match->loc, KERF_INVALID, "'match' must be one pattern, in quotes");
  KERF_TRY(kerf_glob_verify(match->text, match->loc));
  kerf_config_rule rule = {match->text, match->loc, values[SHARD]};
  if (rule.shard) KERF_TRY(verify_shard(rule.shard));
  if (values[DEVICE]) KERF_TRY(read_devices(arena, config, values[DEVICE], &rule.devices));
  if (values[DEVICE] && values[DEVICE]->kind == KERF_YAML_TEXT)
    rule.device_name = values[DEVICE]->text;
  KERF_PUSH(arena, config->rules, rule);
  return NULL;
}

static kerf_status read_microbatches(const kerf_yaml *node, int *out) {
  char *end;
  long long count = strtoll(node->text, &end, 10);
  if (*end || count < 1 || count > KERF_MAX_DEVICES)
    return KERF_ERROR_AT(node->loc, KERF_INVALID,
                         "'microbatches' must be a whole number from 1 to %d, not '%s'",
                         KERF_MAX_DEVICES, node->text);
  *out = (int)count;
  return NULL;
}

static kerf_status read_switch(const kerf_yaml *node, const char *key, bool *out) {
  static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
  for (size_t i = 0; i < KERF_COUNT(words); i++) {
    *out = i % 2;
    if (strcasecmp(node->text, words[i]) == 0) return NULL;
  }
  return KERF_ERROR_AT(node->loc, KERF_INVALID, "'%s' must be true or false, not '%s'", key,
                       node->text);
}

static kerf_status read_ranks(kerf_arena *arena, const kerf_yaml *list, kerf_config *config) {
  int count = kerf_mesh_devices(&config->mesh);
  if (config->mesh.axis_count == 0 || list->kind != KERF_YAML_LIST || list->items.count != count)
    return KERF_ERROR_AT(list->loc, KERF_INVALID,
                         "'ranks' must list one rank for each device of this file's 'mesh'");
  int *ranks = KERF_NEW(arena, int, count);
  kerf_map listed = {0};
  for (int i = 0; i < count; i++) {
    const kerf_yaml *item = list->items.at[i];
    char *end;
    long rank = strtol(item->text, &end, 10);
    if (*end || end == item->text || rank < 0 || rank >= KERF_MAX_DEVICES)
      return KERF_ERROR_AT(item->loc, KERF_INVALID, "'%s' is not a rank", item->text);
    ranks[i] = (int)rank;
    if (kerf_map_get(&listed, &ranks[i], sizeof(int)))
      return KERF_ERROR_AT(item->loc, KERF_INVALID, "rank %ld is listed twice", rank);
    kerf_map_put(&listed, arena, &ranks[i], sizeof(int), &ranks[i]);
    config->highest_rank = (int)kerf_max(config->highest_rank, rank);
  }
  config->ranks = ranks;
  config->ranks_loc = list->loc;
  return NULL;
}

static kerf_status read_stage_speeds(kerf_arena *arena, const kerf_yaml *list,
                                     kerf_config *config) {
  int axis = kerf_mesh_find_axis(&config->mesh, "stage");
  if (axis < 0)
    return KERF_ERROR_AT(list->loc, KERF_INVALID,
                         "'stage_speeds' needs the axis 'stage' in this file's 'mesh'");
  int count = config->mesh.sizes[axis];
  if (list->kind != KERF_YAML_LIST || list->items.count != count)
    return KERF_ERROR_AT(list->loc, KERF_INVALID,
                         "'stage_speeds' must list a number for each of the %d stages", count);
  double *speeds = KERF_NEW(arena, double, count);
  for (int i = 0; i < count; i++) {
    const kerf_yaml *item = list->items.at[i];
    char *end;
    speeds[i] = strtod(item->text, &end);
    if (*end || !(speeds[i] > 0 && speeds[i] <= 1e12))
      return KERF_ERROR_AT(item->loc, KERF_INVALID, "a speed is a positive number, not '%s'",
                           item->text);
  }
  config->stage_speeds = speeds;
  return NULL;
}

static kerf_status verify_feedback(const kerf_yaml *map) {
  const kerf_yaml *wrong = map->kind == KERF_YAML_MAP ? NULL : map;
  for (int i = 0; !wrong && i < map->items.count; i++)
    if (map->items.at[i]->kind != KERF_YAML_TEXT) wrong = map->items.at[i];
  if (!wrong) return NULL;
  return KERF_ERROR_AT(wrong->loc, KERF_INVALID,
                       "'feedback' must map arguments to results, as {arg0: result1}");
}

kerf_status kerf_config_read(kerf_arena *arena, const char *path, kerf_config **out) {
  const kerf_yaml *root;
  KERF_TRY(kerf_yaml_read(arena, path, &root));
  if (root->kind == KERF_YAML_NULL) return KERF_ERROR_IN(path, KERF_INVALID, "the config is empty");
  const kerf_yaml *values[FILE_KEYS] = {0};
  KERF_TRY(read_map(arena, root, &file_schema, values));

  kerf_config *config = KERF_NEW(arena, kerf_config, 1);
  if (values[MESH]) {
    config->mesh_loc = values[MESH]->loc;
    KERF_TRY(read_mesh(arena, values[MESH], &config->mesh));
  }
  if (values[JOBS]) KERF_TRY(kerf_read_jobs(arena, values[JOBS], config));
  if (values[DEVICES]) KERF_TRY(read_aliases(arena, values[DEVICES], config));
  if (values[MICROBATCHES])
    KERF_TRY(read_microbatches(values[MICROBATCHES], &config->microbatches));
  if (values[STRICT]) KERF_TRY(read_switch(values[STRICT], "strict", &config->is_strict));
  if (values[SHARD_STATE])
    KERF_TRY(read_switch(values[SHARD_STATE], "shard_state", &config->shards_state));
  if (values[FEEDBACK]) KERF_TRY(verify_feedback(values[FEEDBACK]));
  config->feedback = values[FEEDBACK];
  if (values[RANKS]) KERF_TRY(read_ranks(arena, values[RANKS], config));
  if (values[STAGE_SPEEDS]) KERF_TRY(read_stage_speeds(arena, values[STAGE_SPEEDS], config));
  config->root = root;
  const kerf_yaml *place = values[PLACE];
  if (place && place->kind != KERF_YAML_LIST)
    return KERF_ERROR_AT(place->loc, KERF_INVALID,
                         "'place' must be a list of rules, each starting with '- match:'");
  for (int i = 0; place && i < place->items.count; i++)
    KERF_TRY(read_rule(arena, place->items.at[i], config));
  *out = config;
  return NULL;
}

bool kerf_config_names_devices(const kerf_config *config) {
  for (int r = 0; config && r < config->rules.count; r++)
    if (config->rules.at[r].devices.count > 0) return true;
  return false;
}

const kerf_device_id *kerf_config_remap(const kerf_config *config, const kerf_device_id *id) {
  for (int i = 0; config && i < config->aliases.count; i++) {
    const kerf_config_alias *alias = &config->aliases.at[i];
    bool matches = alias->is_remapping ? kerf_device_matches(&alias->name, id)
                                       : strcmp(alias->name.text, id->text) == 0;
    if (matches && alias->devices.count == 1) return &alias->devices.at[0];
  }
  return id;
}

kerf_status kerf_config_verify_shard(kerf_arena *arena, const kerf_config_rule *rule,
                                     const kerf_mesh *whole, const kerf_mesh *stage,
                                     const char *name, const kerf_type *type) {
  int rank = rule->shard->items.count;
  if (rank != type->shape.rank)
    return KERF_ERROR_AT(rule->shard->loc, KERF_INVALID,
                         "'shard' has rank %d, but '%s' is %s, of rank %d", rank, name,
                         KERF_TYPE_TEXT(type), type->shape.rank);
  for (int d = 0; d < rank; d++) {
    const kerf_yaml *dim = rule->shard->items.at[d];
    for (int i = 0; i < item_count(dim); i++) {
      const kerf_yaml *axis = item_at(dim, i);
      if (kerf_mesh_find_axis(whole, axis->text) >= 0 ||
          kerf_mesh_find_axis(stage, axis->text) >= 0)
        continue;
      if (whole->axis_count == 0)
        return KERF_ERROR_AT(axis->loc, KERF_INVALID,
                             "a stage is one device, with no axis '%s'; write null", axis->text);
      return KERF_ERROR_AT(axis->loc, KERF_INVALID,
                           "the mesh %s has no axis '%s'; write null, or the nearest: %s",
                           KERF_MESH_TEXT(whole), axis->text,
                           kerf_nearest_names(arena, axis->text, whole->names, whole->axis_count));
    }
  }
  return NULL;
}

kerf_sharding kerf_config_sharding(const kerf_config_rule *rule, const kerf_mesh *mesh) {
  kerf_sharding sharding = {.rank = rule->shard ? rule->shard->items.count : 0};
  for (int d = 0; d < sharding.rank; d++) {
    const kerf_yaml *names = rule->shard->items.at[d];
    kerf_dim_sharding *dim = &sharding.dims[d];
    for (int i = 0; i < item_count(names); i++) {
      int index = kerf_mesh_find_axis(mesh, item_at(names, i)->text);
      if (index >= 0) dim->axes[dim->axis_count++] = (kerf_axis){index, 1, mesh->sizes[index]};
    }
  }
  return sharding;
}

unsigned kerf_config_axes(const kerf_config_rule *rule, const kerf_mesh *mesh) {
  kerf_sharding sharding = kerf_config_sharding(rule, mesh);
  unsigned axes = 0;
  for (int d = 0; d < sharding.rank; d++)
    for (int i = 0; i < sharding.dims[d].axis_count; i++)
      axes |= 1U << sharding.dims[d].axes[i].index;
  return axes;
}
