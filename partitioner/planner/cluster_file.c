// Reads and writes the description of a cluster.
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/map.h"
#include "base/text.h"
#include "partitioner/config/yaml_tree.h"
#include "partitioner/planner/cluster.h"

enum { VERSION = 1 };
enum { KEY_VERSION, KEY_RANKS, KEY_LINKS, FILE_KEYS = KEY_LINKS + KERF_REACH_COUNT };
enum { KEY_MEMORY = KERF_RATE_COUNT, KEY_COUNT, KEY_PER_HOST, KEY_HOST, GROUP_KEYS };
enum { KEY_LATENCY, KEY_BANDWIDTH, LINK_KEYS };

static const char *const file_keys[FILE_KEYS] = {"version", "ranks", "within_host",
                                                 "between_hosts"};
static const char *const link_keys[LINK_KEYS] = {"latency_us", "gb_per_s"};
static const char *const group_keys[GROUP_KEYS] = {"matmul_gflops",    "convolution_gflops",
                                                   "attention_gflops", "vector_gops",
                                                   "memory_gb_per_s",  "launches_per_us",
                                                   "memory_gib",       "count",
                                                   "per_host",         "host"};
static const double rate_units[KERF_RATE_COUNT] = {1e9, 1e9, 1e9, 1e9, 1e9, 1e6};
static const double GIB = 0x1p30;

typedef struct reader {
  kerf_arena *arena;
  KERF_ARRAY(kerf_rank_rates) ranks;
  KERF_ARRAY(int) hosts;
  kerf_map host_by_name;
} reader;

// Fills `values` in the order of `keys`; those that are absent stay NULL.
static kerf_status read_keys(kerf_arena *arena, const kerf_yaml *map, const char *what,
                             const char *const *keys, int count, const kerf_yaml **values) {
  if (map->kind != KERF_YAML_MAP)
    return KERF_ERROR_AT(map->loc, KERF_INVALID, "%s must be a map, with keys such as '%s'", what,
                         keys[0]);
  for (int i = 0; i < map->items.count; i += 2) {
    const kerf_yaml *key = map->items.at[i];
    int k = 0;
    while (k < count && strcmp(key->text, keys[k]) != 0) k++;
    if (k == count)
      return KERF_ERROR_AT(key->loc, KERF_INVALID, "unknown key '%s' in %s; the nearest: %s",
                           key->text, what, kerf_nearest_names(arena, key->text, keys, count));
    if (values[k]) return KERF_ERROR_AT(key->loc, KERF_INVALID, "'%s' is given twice", key->text);
    values[k] = map->items.at[i + 1];
  }
  return NULL;
}

// Leaves `*out` alone if there is no value.
static kerf_status read_figure(const kerf_yaml *value, const char *key, double unit, double *out) {
  if (!value) return NULL;
  char *end;
  double number = strtod(value->text, &end);
  if (*end || !(number >= 1e-6 && number <= 1e9))
    return KERF_ERROR_AT(value->loc, KERF_INVALID,
                         "'%s' must be a number from 1e-6 to 1e9, not '%s'", key, value->text);
  *out = number * unit;
  return NULL;
}

static kerf_status read_count(const kerf_yaml *value, const char *key, int *out) {
  if (!value) return NULL;
  char *end;
  long long count = strtoll(value->text, &end, 10);
  if (*end || count < 1 || count > KERF_MAX_DEVICES)
    return KERF_ERROR_AT(value->loc, KERF_INVALID,
                         "'%s' must be a whole number from 1 to %d, not '%s'", key,
                         KERF_MAX_DEVICES, value->text);
  *out = (int)count;
  return NULL;
}

// The rates of arithmetic that are left out keep their default ratio to the matmul's.
static kerf_status read_rates(const kerf_yaml *const *values, kerf_rank_rates *out) {
  *out = kerf_default_rates("avx2", 1);
  double usual = out->per_second[KERF_RATE_MATMUL];
  for (int r = 0; r < KERF_RATE_COUNT; r++) {
    if (r != KERF_RATE_MATMUL && r != KERF_RATE_LAUNCHES)
      out->per_second[r] *= out->per_second[KERF_RATE_MATMUL] / usual;
    KERF_TRY(read_figure(values[r], group_keys[r], rate_units[r], &out->per_second[r]));
  }
  return read_figure(values[KEY_MEMORY], group_keys[KEY_MEMORY], GIB, &out->memory);
}

static int host_named(reader *r, const char *name) {
  int *host = kerf_map_get(&r->host_by_name, name, strlen(name));
  if (host) return *host;
  host = kerf_arena_copy(r->arena, &r->ranks.count, sizeof(int));
  kerf_map_put(&r->host_by_name, r->arena, name, strlen(name), host);
  return *host;
}

static kerf_status read_group(reader *r, const kerf_yaml *group) {
  const kerf_yaml *values[GROUP_KEYS] = {0};
  KERF_TRY(read_keys(r->arena, group, "a group of ranks", group_keys, GROUP_KEYS, values));
  kerf_rank_rates rates;
  KERF_TRY(read_rates(values, &rates));
  int count = 1;
  KERF_TRY(read_count(values[KEY_COUNT], group_keys[KEY_COUNT], &count));
  int per_host = count;
  KERF_TRY(read_count(values[KEY_PER_HOST], group_keys[KEY_PER_HOST], &per_host));
  const kerf_yaml *host = values[KEY_HOST];
  if (host && (host->kind != KERF_YAML_TEXT || values[KEY_PER_HOST]))
    return KERF_ERROR_AT(host->loc, KERF_INVALID,
                         "'host' must be one name, in a group that has no 'per_host'");
  if (count > KERF_MAX_DEVICES - r->ranks.count)
    return KERF_ERROR_AT(group->loc, KERF_UNSUPPORTED, "the cluster has over %d ranks",
                         KERF_MAX_DEVICES);
  int first = host ? host_named(r, host->text) : r->ranks.count;
  for (int i = 0; i < count; i++) {
    KERF_PUSH(r->arena, r->ranks, rates);
    KERF_PUSH(r->arena, r->hosts, first + i - i % per_host);
  }
  return NULL;
}

static kerf_status read_link(kerf_arena *arena, const kerf_yaml *map, kerf_link_rates *out) {
  const kerf_yaml *values[LINK_KEYS] = {0};
  if (map) KERF_TRY(read_keys(arena, map, "a link", link_keys, LINK_KEYS, values));
  KERF_TRY(read_figure(values[KEY_LATENCY], link_keys[KEY_LATENCY], 1e-6, &out->latency));
  return read_figure(values[KEY_BANDWIDTH], link_keys[KEY_BANDWIDTH], 1e9, &out->bytes_per_second);
}

// Before the other keys, which another version may spell in another way.
static kerf_status check_version(const kerf_yaml *root) {
  for (int i = 0; root->kind == KERF_YAML_MAP && i < root->items.count; i += 2) {
    if (strcmp(root->items.at[i]->text, file_keys[KEY_VERSION]) != 0) continue;
    const kerf_yaml *value = root->items.at[i + 1];
    int version = 0;
    KERF_TRY(read_count(value, file_keys[KEY_VERSION], &version));
    if (version == VERSION) return NULL;
    return KERF_ERROR_AT(value->loc, KERF_UNSUPPORTED,
                         "this cluster file has version %d, but kerf reads version %d", version,
                         VERSION);
  }
  return KERF_ERROR_AT(root->loc, KERF_INVALID, "a cluster file must be a map with 'version: %d'",
                       VERSION);
}

kerf_status kerf_cluster_read(kerf_arena *arena, const char *path, kerf_cluster *out) {
  const kerf_yaml *root;
  KERF_TRY(kerf_yaml_read(arena, path, &root));
  if (root->kind == KERF_YAML_NULL)
    return KERF_ERROR_IN(path, KERF_INVALID, "the cluster file is empty");
  KERF_TRY(check_version(root));
  const kerf_yaml *values[FILE_KEYS] = {0};
  KERF_TRY(read_keys(arena, root, "a cluster file", file_keys, FILE_KEYS, values));
  const kerf_yaml *groups = values[KEY_RANKS];
  if (!groups || groups->kind != KERF_YAML_LIST || groups->items.count == 0)
    return KERF_ERROR_AT(groups ? groups->loc : root->loc, KERF_INVALID,
                         "'ranks' must be a list of groups, such as '- {count: 16, per_host: 8}'");
  reader r = {arena};
  for (int i = 0; i < groups->items.count; i++) KERF_TRY(read_group(&r, groups->items.at[i]));
  kerf_cluster cluster = kerf_cluster_of(arena, 0, (kerf_rank_rates){0});
  for (int reach = 0; reach < KERF_REACH_COUNT; reach++)
    KERF_TRY(read_link(arena, values[KEY_LINKS + reach], &cluster.links[reach]));
  cluster.rank_count = r.ranks.count;
  cluster.ranks = r.ranks.at;
  cluster.hosts = r.hosts.at;
  *out = cluster;
  return NULL;
}

static bool are_alike(const kerf_cluster *cluster, int a, int b) {
  const kerf_rank_rates *left = &cluster->ranks[a], *right = &cluster->ranks[b];
  for (int r = 0; r < KERF_RATE_COUNT; r++)
    if (left->per_second[r] != right->per_second[r]) return false;
  return left->memory == right->memory && cluster->hosts[a] == cluster->hosts[b];
}

const char *kerf_cluster_format(kerf_arena *arena, const kerf_cluster *cluster) {
  kerf_text text = {.arena = arena};
  kerf_text_printf(&text, "version: %d\nranks:\n", VERSION);
  for (int first = 0, end = 0; first < cluster->rank_count; first = end) {
    while (end < cluster->rank_count && are_alike(cluster, first, end)) end++;
    const kerf_rank_rates *rates = &cluster->ranks[first];
    kerf_text_printf(&text, "  - count: %d\n    host: host%d\n", end - first,
                     cluster->hosts[first]);
    for (int r = 0; r < KERF_RATE_COUNT; r++)
      kerf_text_printf(&text, "    %s: %g\n", group_keys[r], rates->per_second[r] / rate_units[r]);
    if (rates->memory > 0)
      kerf_text_printf(&text, "    %s: %g\n", group_keys[KEY_MEMORY], rates->memory / GIB);
  }
  for (int reach = 0; reach < KERF_REACH_COUNT; reach++)
    kerf_text_printf(&text, "%s: {%s: %g, %s: %g}\n", file_keys[KEY_LINKS + reach],
                     link_keys[KEY_LATENCY], cluster->links[reach].latency * 1e6,
                     link_keys[KEY_BANDWIDTH], cluster->links[reach].bytes_per_second / 1e9);
  return text.data;
}
