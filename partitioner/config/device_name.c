#include "partitioner/config/device_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/limits.h"
#include "base/shape.h"
#include "base/text.h"

static const char own_kind[] = "CPU";  // Every rank has one.
enum { MOST_SUGGESTED_RANKS = 64 };

static bool skip(const char **at, const char *word) {
  size_t length = strlen(word);
  if (strncasecmp(*at, word, length) != 0) return false;
  *at += length;
  return true;
}

// A star leaves `out` as it is.
static bool read_number(const char **at, int *out) {
  if (skip(at, "*")) return true;
  if (!isdigit((unsigned char)**at)) return false;
  char *end;
  *out = (int)kerf_min(strtoll(*at, &end, 10), KERF_MAX_DEVICES);
  *at = end;
  return true;
}

static bool read_device(const char **at, kerf_device_id *id) {
  bool is_labelled = skip(at, "device:");
  int length = 0;
  for (; isalnum((unsigned char)**at) || **at == '_'; ++*at) {
    if (length == KERF_KIND_SIZE - 1) return false;
    id->kind[length++] = (char)toupper((unsigned char)**at);
  }
  id->kind[length] = '\0';
  id->has_kind = true;
  return length > 0 && (skip(at, ":") ? read_number(at, &id->index) : is_labelled) && !**at;
}

static bool read_part(const char **at, kerf_device_id *id) {
  int replica;
  if (skip(at, "replica:")) return read_number(at, &replica);
  if (skip(at, "task:")) return read_number(at, &id->task);
  kerf_name_part *part = skip(at, "job:") ? &id->job : skip(at, "host:") ? &id->host : NULL;
  if (!part) return read_device(at, id);
  size_t length = strcspn(*at, "/");
  // TensorFlow's `localhost` is the job of a program that has no cluster.
  bool is_none = skip(&(const char *){*at}, "*") ||
                 (part == &id->job &&
                  kerf_name_parts_equal((kerf_name_part){*at, length},
                                        (kerf_name_part){"localhost", strlen("localhost")}));
  if (!is_none) *part = (kerf_name_part){*at, length};
  *at += length;
  return length > 0;
}

bool kerf_name_parts_equal(kerf_name_part a, kerf_name_part b) {
  return a.length == b.length && (!a.length || strncasecmp(a.at, b.at, a.length) == 0);
}

bool kerf_device_parse(const char *text, kerf_loc loc, kerf_device_id *out) {
  *out = (kerf_device_id){.task = KERF_NO_TASK, .text = text, .loc = loc};
  memcpy(out->kind, own_kind, sizeof own_kind);
  skip(&text, "/");
  do {
    if (!read_part(&text, out)) return false;
  } while (skip(&text, "/"));
  return !*text;
}

kerf_status kerf_device_verify_kind(kerf_arena *arena, const kerf_device_id *id) {
  static const char *const kinds[] = {"CPU",     "GPU",        "TPU",       "XLA_CPU",
                                      "XLA_GPU", "TPU_SYSTEM", "COMPOSITE", "TPU_REPLICATED_CORE"};
  for (size_t i = 0; i < KERF_COUNT(kinds); i++)
    if (strcmp(id->kind, kinds[i]) == 0) return NULL;
  return KERF_ERROR_AT(id->loc, KERF_INVALID, "unknown device '%s'; the nearest kinds are %s",
                       id->text, kerf_nearest_names(arena, id->kind, kinds, KERF_COUNT(kinds)));
}

bool kerf_device_matches(const kerf_device_id *pattern, const kerf_device_id *id) {
  return strcmp(pattern->kind, id->kind) == 0 && pattern->index == id->index &&
         (!pattern->job.length || !id->job.length ||
          kerf_name_parts_equal(pattern->job, id->job)) &&
         (pattern->task == KERF_NO_TASK || pattern->task == kerf_max(id->task, 0));
}

static bool is_own_kind(const kerf_device_id *id) { return strcmp(id->kind, own_kind) == 0; }

// Without a task, CPU:N is the job's Nth, and each rank has one. Other kinds start at task 0.
static kerf_device_id with_task(const kerf_device_id *id) {
  kerf_device_id full = *id;
  if (id->task != KERF_NO_TASK) return full;
  full.task = is_own_kind(id) ? id->index : 0;
  if (is_own_kind(id)) full.index = 0;
  return full;
}

static int in_order(const void *left, const void *right) {
  const kerf_device_id *a = left;
  const kerf_device_id *b = right;
  int kinds = strcmp(a->kind, b->kind);
  if (kinds != 0) return kinds;
  return a->task != b->task ? a->task - b->task : a->index - b->index;
}

// The devices that are named, each once, in order.
typedef struct census {
  kerf_device_id *ids;
  int *turns;  // In which the devices of one kind are dealt.
  int count;
} census;

// One task's devices keep their numbers if the ranks go that far, so GPU:1 alone is on rank 1.
static void give_turns(const census *c, int first, int end, int ranks) {
  const kerf_device_id *last = &c->ids[end - 1];
  bool keeps_numbers = c->ids[first].task == last->task && last->index < ranks;
  for (int i = first; i < end; i++) c->turns[i] = keeps_numbers ? c->ids[i].index : i - first;
}

static census take_census(kerf_arena *arena, kerf_device_resolver *resolver,
                          const kerf_device_id *ids, int count) {
  census c = {KERF_NEW(arena, kerf_device_id, count), KERF_NEW(arena, int, count)};
  for (int i = 0; i < count; i++) c.ids[i] = with_task(&ids[i]);
  qsort(c.ids, count, sizeof *c.ids, in_order);
  for (int i = 0; i < count; i++)
    if (c.count == 0 || in_order(&c.ids[c.count - 1], &c.ids[i]) != 0) c.ids[c.count++] = c.ids[i];
  int wanted = resolver->mesh_devices;
  for (int first = 0, end = 0; first < c.count; first = end) {
    while (end < c.count && strcmp(c.ids[end].kind, c.ids[first].kind) == 0) end++;
    give_turns(&c, first, end, resolver->ranks);
    int tasks = (int)kerf_min(c.ids[end - 1].task, c.count) + 1;
    wanted = (int)kerf_max(wanted, is_own_kind(&c.ids[first]) ? tasks : end - first);
  }
  if (resolver->ranks == 0) resolver->ranks = wanted;
  return c;
}

static kerf_status refuse(kerf_arena *arena, const kerf_device_resolver *resolver,
                          const kerf_device_id *id) {
  KERF_ARRAY(const char *) names = {0};
  for (int rank = 0; rank < kerf_min(resolver->ranks, MOST_SUGGESTED_RANKS); rank++) {
    KERF_PUSH(arena, names, kerf_arena_printf(arena, "/task:%d/device:%s:0", rank, own_kind));
    for (int i = 0; i < kerf_hardware_of(&resolver->hardware, rank).gpu_count; i++)
      KERF_PUSH(arena, names, kerf_arena_printf(arena, "/task:%d/device:GPU:%d", rank, i));
  }
  return KERF_ERROR_AT(id->loc, KERF_INVALID, "the job has no device '%s'%s; the nearest are %s",
                       id->text, resolver->is_strict ? ", and the config is strict" : "",
                       kerf_nearest_names(arena, id->text, names.at, names.count));
}

static bool is_gpu(const kerf_device_id *id) { return strcmp(id->kind, "GPU") == 0; }

// Without a task, GPU:N is the job's Nth.
static bool find_gpu(const kerf_device_resolver *resolver, const kerf_device_id *id,
                     kerf_device_address *out) {
  int index = id->index;
  for (int rank = 0; is_gpu(id) && resolver->hardware.count && rank < resolver->ranks; rank++) {
    if (id->task != KERF_NO_TASK && id->task != rank) continue;
    int count = kerf_hardware_of(&resolver->hardware, rank).gpu_count;
    *out = (kerf_device_address){rank, 0, true, KERF_FIRST_GPU + index};
    if (index < count) return true;
    index -= count;
  }
  return false;
}

// Says where a device went, unless that is just what its name says.
static const char *notice_of(kerf_arena *arena, const kerf_device_resolver *resolver,
                             const kerf_device_id *id, kerf_device_address address, bool exists) {
  bool on_gpus = kerf_hardware_of(&resolver->hardware, address.rank).computes_on_gpus;
  if (exists && on_gpus && address.names_unit && !id->is_configured)
    return kerf_arena_printf(arena,
                             "the model puts some of its work on '%s', so that stays on a CPU; the "
                             "config's 'devices' can move it",
                             id->text);
  if (exists) return NULL;
  return kerf_arena_printf(
      arena, "the job has no device '%s'; those that it lacks are dealt over its %d rank%s%s",
      id->text, resolver->ranks, resolver->ranks == 1 ? "" : "s",
      is_gpu(id) && !on_gpus ? ", and run on CPUs" : "");
}

kerf_status kerf_resolve_devices(kerf_arena *arena, kerf_device_resolver *resolver,
                                 const kerf_device_id *ids, int count,
                                 kerf_device_address *addresses) {
  census c = take_census(arena, resolver, ids, count);
  int ranks = resolver->ranks;
  // A config for more ranks still runs. But one that skips this far has a wrong number in it.
  int64_t plausible = kerf_max(kerf_max(ranks, resolver->mesh_devices), c.count + 1);
  for (int i = 0; i < count; i++) {
    if (find_gpu(resolver, &ids[i], &addresses[i])) continue;
    kerf_device_id id = with_task(&ids[i]);
    bool is_own = is_own_kind(&id);
    bool exists =
        is_own && id.task < ranks && id.index < kerf_max(resolver->mesh_devices / ranks, 1);
    bool is_slip = id.is_configured && is_own && kerf_max(id.task, id.index) >= plausible;
    if (is_slip || (!exists && resolver->is_strict)) return refuse(arena, resolver, &id);
    const kerf_device_id *listed = bsearch(&id, c.ids, c.count, sizeof id, in_order);
    int turn = is_own ? id.task : c.turns[listed - c.ids];
    int slot = turn / ranks + (is_own ? id.index : 0);
    addresses[i] = (kerf_device_address){turn % ranks, exists ? slot : (int)kerf_min(slot, c.count),
                                         is_own && id.has_kind, KERF_CPU_UNIT};
    if (!resolver->notice) resolver->notice = notice_of(arena, resolver, &id, addresses[i], exists);
  }
  return NULL;
}
