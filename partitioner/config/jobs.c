#include "partitioner/config/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/map.h"
#include "base/text.h"

enum { MOST_JOBS = 256 };

static kerf_name_part whole(const char *text) { return (kerf_name_part){text, strlen(text)}; }

static kerf_config_job *find_job(const kerf_config_jobs *jobs, kerf_name_part name) {
  for (int i = 0; i < jobs->count; i++)
    if (kerf_name_parts_equal(jobs->at[i].name, name)) return &jobs->at[i];
  return NULL;
}

kerf_status kerf_read_jobs(kerf_arena *arena, const kerf_yaml *map, kerf_config *config) {
  if (map->kind != KERF_YAML_MAP || map->items.count > 2 * MOST_JOBS)
    return KERF_ERROR_AT(map->loc, KERF_INVALID,
                         "'jobs' must be a map of up to %d, as {ps: [0], worker: [1, 2]}",
                         MOST_JOBS);
  for (int i = 0; i < map->items.count; i += 2) {
    const kerf_yaml *key = map->items.at[i], *ranks = map->items.at[i + 1];
    kerf_config_job job = {whole(key->text)};
    if (find_job(&config->jobs, job.name))
      return KERF_ERROR_AT(key->loc, KERF_INVALID, "'%s' is given twice", key->text);
    bool is_list = ranks->kind == KERF_YAML_LIST && ranks->items.count > 0;
    for (int k = 0; k < (is_list ? ranks->items.count : 1); k++) {
      const kerf_yaml *item = is_list ? ranks->items.at[k] : ranks;
      char *end = NULL;
      long rank = item->kind == KERF_YAML_TEXT ? strtol(item->text, &end, 10) : -1;
      if (rank < 0 || rank >= KERF_MAX_DEVICES || *end || end == item->text)
        return KERF_ERROR_AT(item->loc, KERF_INVALID, "this must be a rank, or a list of ranks");
      KERF_PUSH(arena, job.ranks, (int)rank);
    }
    KERF_PUSH(arena, config->jobs, job);
  }
  return NULL;
}

// Without a task, CPU:N is the Nth task, as it is of the whole job.
static int task_of(const kerf_device_id *id) {
  return id->task != KERF_NO_TASK ? id->task : strcmp(id->kind, "CPU") == 0 ? id->index : 0;
}

static void move_to(kerf_device_id *id, int rank) {
  if (id->task == KERF_NO_TASK && strcmp(id->kind, "CPU") == 0) id->index = 0;
  id->task = rank;
}

static kerf_status find_on_host(kerf_arena *arena, const kerf_hardware *hardware,
                                kerf_device_id *id) {
  int left = task_of(id);
  bool counts_gpus = id->task == KERF_NO_TASK && strcmp(id->kind, "GPU") == 0 && hardware->count;
  for (int rank = 0; rank < hardware->host_count; rank++) {
    const char *host = hardware->hosts[rank];
    if (!kerf_name_parts_equal(id->host, whole(host)) &&
        !kerf_name_parts_equal(id->host, (kerf_name_part){host, strcspn(host, ".")}))
      continue;
    int gpus = kerf_hardware_of(hardware, rank).gpu_count;
    if (counts_gpus ? id->index < gpus : left-- == 0) {
      move_to(id, rank);
      return NULL;
    }
    if (counts_gpus) id->index -= gpus;
  }
  if (!hardware->host_count)
    return KERF_ERROR_AT(id->loc, KERF_INVALID,
                         "'%s' names a host, so plan it under mpirun on the real hosts", id->text);
  return KERF_ERROR_AT(
      id->loc, KERF_INVALID, "the job has no device '%s'; the nearest hosts are %s", id->text,
      kerf_nearest_names(arena, kerf_arena_string(arena, id->host.at, id->host.length),
                         hardware->hosts, hardware->host_count));
}

typedef struct census {
  kerf_arena *arena;
  kerf_config_jobs jobs;  // In the order of their first mention. A job's one number is its size.
  kerf_map owners;        // Of tasks.
  bool has_clash;
} census;

static void mention(census *c, const kerf_device_id *id) {
  if (!id->job.length || id->host.length) return;
  kerf_config_job *job = find_job(&c->jobs, id->job);
  if (!job) {
    KERF_PUSH(c->arena, c->jobs, (kerf_config_job){id->job, {KERF_NEW(c->arena, int, 1), 1}});
    job = &c->jobs.at[c->jobs.count - 1];
  }
  int *task = kerf_arena_copy(c->arena, &(int){task_of(id)}, sizeof *task), *size = job->ranks.at;
  *size = (int)kerf_max(*size, *task + 1);
  const int *owner = kerf_map_get(&c->owners, task, sizeof *task);
  c->has_clash |= owner && owner != size;
  kerf_map_put(&c->owners, c->arena, task, sizeof *task, size);
}

// Gives the jobs consecutive ranks, if two of them name the same task.
static kerf_status deal_ranks(kerf_arena *arena, const kerf_config *config, kerf_device_id *ids,
                              int count, const char **notice) {
  census c = {arena};
  for (int i = 0; config && i < config->aliases.count; i++)
    for (int k = 0; k < config->aliases.at[i].devices.count && c.jobs.count <= MOST_JOBS; k++)
      mention(&c, &config->aliases.at[i].devices.at[k]);
  for (int i = 0; i < count && c.jobs.count <= MOST_JOBS; i++) mention(&c, &ids[i]);
  if (c.jobs.count > MOST_JOBS)
    return KERF_ERROR(KERF_UNSUPPORTED, "the devices are of over %d jobs", MOST_JOBS);
  if (!c.has_clash) return NULL;
  kerf_text text = {.arena = arena};
  kerf_text_printf(&text, "the jobs take ranks in turn, since the config has no 'jobs'");
  for (int j = 0, first = 0; j < c.jobs.count; first += *c.jobs.at[j++].ranks.at) {
    kerf_name_part name = c.jobs.at[j].name;
    kerf_text_printf(&text, "%s %.*s from rank %d", j ? "," : ":", (int)name.length, name.at,
                     first);
    for (int i = 0; i < count; i++)
      if (!ids[i].host.length && kerf_name_parts_equal(ids[i].job, name))
        move_to(&ids[i], (int)kerf_min(first + task_of(&ids[i]), KERF_MAX_DEVICES));
  }
  *notice = kerf_printable(arena, text.data);
  return NULL;
}

kerf_status kerf_number_tasks(kerf_arena *arena, const kerf_config *config,
                              const kerf_hardware *hardware, kerf_device_id *ids, int count,
                              const char **notice) {
  bool is_stated = config && config->jobs.count;
  for (kerf_device_id *id = ids; id < ids + count; id++) {
    if (id->host.length) KERF_TRY(find_on_host(arena, hardware, id));
    if (id->host.length || !id->job.length || !is_stated) continue;
    const kerf_config_job *job = find_job(&config->jobs, id->job);
    if (!job || task_of(id) >= job->ranks.count)
      return KERF_ERROR_AT(id->loc, KERF_INVALID, "the config's 'jobs' has no rank for '%s'",
                           id->text);
    move_to(id, job->ranks.at[task_of(id)]);
  }
  return is_stated ? NULL : deal_ranks(arena, config, ids, count, notice);
}
