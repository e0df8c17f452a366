#include "runtime/session/session.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/topology/topology.h"

enum { MAX_THREADS = 1024 };

// What a rank tells the others once its threads run.
typedef struct rank_summary {
  int threads;
  char isa[20];
  cpu_set_t cpus;
  kerf_device_facts cpu;
  kerf_gpu_list gpus;
} rank_summary;

// All that starting needs, so that no rank can run out of memory between two exchanges.
typedef struct startup {
  kerf_topology topology;
  kerf_allowance *allowances;
  kerf_gpu_view *views;
  uint64_t numa_nodes;
  rank_summary mine, *summaries;
} startup;

const char *kerf_version(void) { return KERF_VERSION; }

kerf_status kerf_copy_options(const void *given, void *out, size_t size) {
  memset(out, 0, size);
  if (!given) return NULL;
  size_t given_size = *(const size_t *)given;
  if (given_size < sizeof given_size)
    return KERF_ERROR(KERF_INVALID, "the options' `size` is not set");
  for (size_t i = size; i < given_size; i++)
    if (((const char *)given)[i])
      return KERF_ERROR(KERF_UNSUPPORTED, "an option is set that kerf %s lacks", KERF_VERSION);
  memcpy(out, given, given_size < size ? given_size : size);
  return NULL;
}

kerf_world_options kerf_world_options_for(const kerf_session_options *options) {
  return (kerf_world_options){.transport = options->transport,
                              .timeout_seconds = options->timeout_seconds,
                              .notifier = options->notifier};
}

kerf_hardware kerf_session_hardware(const kerf_session *session, kerf_arena *arena, int ranks) {
  int size = kerf_session_size(session), count = ranks == size ? size : 1, gpus = 0;
  kerf_rank_hardware *list = KERF_NEW(arena, kerf_rank_hardware, count);
  for (int rank = 0; rank < count; rank++) {
    const kerf_gpu_list *own = session->gpu_lists[rank];
    list[rank] = (kerf_rank_hardware){own->count, own->computes};
    gpus += own->count;
  }
  if (gpus && ranks != size) list->gpu_count = (int)kerf_max(ranks ? gpus * size / ranks : 1, 1);
  const char **hosts = KERF_NEW(arena, const char *, size);
  for (int rank = 0; rank < size; rank++) hosts[rank] = kerf_world_host(session->world, rank);
  return (kerf_hardware){gpus ? count : 0, list, ranks == size ? size : 0, hosts};
}

kerf_status kerf_session_compare(kerf_session *session, const kerf_claim *claims, int count) {
  assert(count <= KERF_MAX_CLAIMS);
  uint64_t mine[KERF_MAX_CLAIMS] = {0};
  for (int i = 0; i < count; i++) mine[i] = claims[i].hash;
  KERF_TRY(kerf_world_all_gather(session->world, mine, session->claims, sizeof mine));
  for (int i = 0; i < count; i++)
    for (int rank = 1; rank < kerf_session_size(session); rank++)
      if (session->claims[rank][i] != session->claims[0][i])
        return KERF_ERROR(KERF_INVALID,
                          "the ranks disagree on %s: rank %d on %s differs from rank 0 on %s",
                          claims[i].what, rank, kerf_world_host(session->world, rank),
                          kerf_world_host(session->world, 0));
  return NULL;
}

static kerf_status look_around(kerf_session *session, const kerf_session_options *options,
                               startup **out) {
  if (options->flags & ~(unsigned)KERF_BIND_CALLER)
    return KERF_ERROR(KERF_UNSUPPORTED, "unknown session flags in %#x", options->flags);
  if (options->threads < 0 || options->threads > MAX_THREADS)
    return KERF_ERROR(KERF_INVALID, "a rank may have 1 to %d threads, not %d", MAX_THREADS,
                      options->threads);
  size_t size = (size_t)kerf_session_size(session);
  session->claims = kerf_arena_alloc(&session->arena, size, sizeof *session->claims);
  startup *start = *out = KERF_NEW(&session->arena, startup, 1);
  start->allowances = KERF_NEW(&session->arena, kerf_allowance, size);
  start->summaries = KERF_NEW(&session->arena, rank_summary, size);
  start->views = KERF_NEW(&session->arena, kerf_gpu_view, size);
  int count;
  KERF_TRY(kerf_list_devices(KERF_ON_CPU, start->mine.gpus.at, &count));
  start->mine.cpu = start->mine.gpus.at[0];
  // Before the caller is bound to one core, which the threads that a driver starts would inherit.
  KERF_TRY(kerf_find_gpus(options->device, &start->mine.gpus));
  KERF_TRY(kerf_choose_isa(&session->cpu.isa));
  return kerf_topology_read(&start->topology);
}

static kerf_status look_around_guarded(kerf_session *session, const kerf_session_options *options,
                                       startup **out) {
  KERF_RETURN_GUARDED(scratch, look_around(session, options, out));
}

static size_t share_memory(const kerf_allowance *ranks, int size, const kerf_allowance *own) {
  int sharers = 0;
  for (int rank = 0; rank < size; rank++)
    sharers += ranks[rank].machine == own->machine &&
               ranks[rank].quota.memory_group == own->quota.memory_group;
  return (size_t)(own->quota.memory / sharers);
}

// A binding that the system refuses costs only speed, so it is no error.
static void bind_caller(kerf_session *session, int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  if (sched_getaffinity(0, sizeof session->former_mask, &session->former_mask) == 0 &&
      sched_setaffinity(0, sizeof one, &one) == 0)
    session->bound_thread = gettid();
}

static kerf_status start_threads(kerf_arena *scratch, kerf_session *session,
                                 const kerf_session_options *options, startup *start) {
  const kerf_topology *topology = &start->topology;
  int size = kerf_session_size(session), rank = kerf_session_rank(session);
  kerf_core_share share =
      kerf_share_cores(scratch, start->allowances, size, rank, options->threads);
  if (!options->threads || options->threads > CPU_COUNT(&share.cores))
    kerf_notice_idle_cores(topology, kerf_crowd_around(start->allowances, size, rank),
                           &session->announcer);

  int *cpus = share.bind && topology->is_real ? KERF_NEW(scratch, int, share.threads) : NULL;
  for (int core = 0, thread = 0; cpus && thread < share.threads; core++) {
    if (!CPU_ISSET(core, &share.cores)) continue;
    cpus[thread++] = topology->cpus[core];
    CPU_SET(topology->cpus[core], &start->mine.cpus);
  }
  KERF_TRY(kerf_pool_create(share.threads, cpus, &session->cpu.pool));
  if (cpus && options->flags & KERF_BIND_CALLER) bind_caller(session, cpus[0]);
  start->numa_nodes = kerf_nodes_of(topology, &share, &session->announcer);
  session->memory_share = share_memory(start->allowances, size, &start->allowances[rank]);
  session->cpu.l1_bytes = topology->l1_bytes;
  session->cpu.l2_bytes = topology->l2_bytes;
  start->mine.threads = share.threads;
  (void)snprintf(start->mine.isa, sizeof start->mine.isa, "%s", kerf_isa_name(session->cpu.isa));
  return NULL;
}

static kerf_status start_threads_guarded(kerf_session *session, const kerf_session_options *options,
                                         startup *start) {
  KERF_RETURN_GUARDED(scratch, start_threads(scratch, session, options, start));
}

static kerf_status take_gpus(kerf_arena *scratch, kerf_session *session, startup *start) {
  kerf_gpu_list *gpus = &start->mine.gpus;
  kerf_gpu_share share = kerf_share_gpus(scratch, start->views, kerf_session_size(session),
                                         kerf_session_rank(session));
  kerf_keep_gpus(gpus, &share);
  session->gpus = KERF_NEW(&session->arena, kerf_device, KERF_MAX_GPUS);
  for (int i = 0; i < gpus->count; i++) session->gpus[i].facts = gpus->at[i];
  session->host = KERF_NEW(&session->arena, kerf_device, 1);
  session->host->numa_nodes = start->topology.is_real ? start->numa_nodes : 0;
  return kerf_device_open(session->host);
}

static kerf_status take_gpus_guarded(kerf_session *session, startup *start) {
  KERF_RETURN_GUARDED(scratch, take_gpus(scratch, session, start));
}

// Ranks that only keep GPUs at hand take none away from those that compute on them.
static kerf_status share_gpus(kerf_session *session, startup *start) {
  const kerf_gpu_list *gpus = &start->mine.gpus;
  cpu_set_t cpus = start->mine.cpus;
  if (CPU_COUNT(&cpus) == 0) sched_getaffinity(0, sizeof cpus, &cpus);
  kerf_gpu_view view = kerf_view_gpus(start->topology.allowance.machine + gpus->computes, gpus->at,
                                      gpus->count, &cpus);
  KERF_TRY(kerf_world_all_gather(session->world, &view, start->views, sizeof view));
  return kerf_world_agree(session->world, take_gpus_guarded(session, start));
}

static const char *list_cpus(kerf_arena *arena, const cpu_set_t *cpus) {
  kerf_text text = {.arena = arena};
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, cpus)) continue;
    int first = cpu;
    while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, cpus)) cpu++;
    kerf_text_printf(&text, "%s%d", text.length ? "," : "", first);
    if (cpu > first) kerf_text_printf(&text, "-%d", cpu);
  }
  return text.length ? text.data : "";
}

static kerf_status describe_ranks(kerf_session *session, const rank_summary *summaries) {
  kerf_arena *arena = &session->arena;
  session->ranks = KERF_NEW(arena, kerf_rank_info, kerf_session_size(session));
  session->gpu_lists = KERF_NEW(arena, const kerf_gpu_list *, kerf_session_size(session));
  for (int rank = 0; rank < kerf_session_size(session); rank++) {
    session->ranks[rank] = (kerf_rank_info){.host = kerf_world_host(session->world, rank),
                                            .isa = summaries[rank].isa,
                                            .threads = summaries[rank].threads,
                                            .cpus = list_cpus(arena, &summaries[rank].cpus)};
    session->gpu_lists[rank] = &summaries[rank].gpus;
    kerf_describe_devices(arena, rank, &summaries[rank].cpu, &summaries[rank].gpus,
                          &session->ranks[rank]);
  }
  return NULL;
}

static kerf_status describe_ranks_guarded(kerf_session *session, const rank_summary *summaries) {
  KERF_RETURN_GUARDED(scratch, describe_ranks(session, summaries));
}

static kerf_status start_session(kerf_session *session, const kerf_session_options *options) {
  kerf_world *world = session->world;
  session->notifier = options->notifier;
  if (kerf_world_rank(world) == 0) session->announcer = options->notifier;
  startup *start = NULL;
  KERF_TRY(kerf_world_agree(world, look_around_guarded(session, options, &start)));
  assert(start);
  // First, since other versions may lay out the structs below in other ways.
  kerf_claim version = {"the version of kerf", kerf_hash(0, KERF_VERSION, sizeof KERF_VERSION)};
  KERF_TRY(kerf_session_compare(session, &version, 1));
  KERF_TRY(kerf_world_all_gather(world, &start->topology.allowance, start->allowances,
                                 sizeof *start->allowances));
  KERF_TRY(kerf_world_agree(world, start_threads_guarded(session, options, start)));
  KERF_TRY(share_gpus(session, start));
  session->summary = &start->mine;
  KERF_TRY(kerf_world_all_gather(world, &start->mine, start->summaries, sizeof start->mine));
  return kerf_world_agree(world, describe_ranks_guarded(session, start->summaries));
}

static void make_room(kerf_session *session, rank_summary **summaries) {
  size_t size = (size_t)kerf_session_size(session);
  session->claims = kerf_arena_alloc(&session->arena, size, sizeof *session->claims);
  *summaries = KERF_NEW(&session->arena, rank_summary, size);
}

static kerf_status make_room_guarded(kerf_session *session, rank_summary **summaries) {
  KERF_RETURN_GUARDED(scratch, (make_room(session, summaries), NULL));
}

static kerf_status start_within(kerf_session *session, const kerf_session *whole) {
  kerf_world *world = session->world;
  *session = *whole;
  session->arena = (kerf_arena){0};
  session->world = world;
  session->borrows = true;
  session->is_surveyed = false;
  session->far_link = (kerf_link_rates){0};
  rank_summary *summaries = NULL;
  KERF_TRY(kerf_world_agree(world, make_room_guarded(session, &summaries)));
  assert(summaries);
  KERF_TRY(kerf_world_all_gather(world, session->summary, summaries, sizeof *summaries));
  return kerf_world_agree(world, describe_ranks_guarded(session, summaries));
}

static kerf_status create(kerf_world *world, const kerf_session_options *options,
                          const kerf_session *whole, kerf_session **out) {
  *out = NULL;
  kerf_session *session = kerf_alloc_zeroed(sizeof *session);
  if (!session) {
    // The other ranks are at their first agreement.
    kerf_status status = kerf_world_agree(world, kerf_out_of_memory());
    kerf_world_destroy(world);
    return status;
  }
  session->world = world;
  kerf_status status = options ? start_session(session, options) : start_within(session, whole);
  if (status)
    kerf_session_destroy(session);
  else
    *out = session;
  return status;
}

kerf_status kerf_session_create_on(kerf_world *world, const kerf_session_options *options,
                                   kerf_session **out) {
  return create(world, options, NULL, out);
}

kerf_status kerf_session_borrow(kerf_world *world, const kerf_session *whole, kerf_session **out) {
  return create(world, NULL, whole, out);
}

kerf_status kerf_session_create(const kerf_session_options *options, kerf_session **out) {
  KERF_USE_OWN_MODES;
  *out = NULL;
  kerf_session_options known;
  KERF_TRY(kerf_copy_options(options, &known, sizeof known));
  kerf_world_options world_options = kerf_world_options_for(&known);
  kerf_world *world;
  KERF_TRY(kerf_world_create_alone(&world_options, &world));
  return kerf_session_create_on(world, &known, out);
}

// All that another session may have borrowed.
static void release_threads_and_devices(kerf_session *session) {
  for (int i = 0; session->gpus && i < KERF_MAX_GPUS; i++) kerf_device_close(&session->gpus[i]);
  if (session->host) kerf_device_close(session->host);
  kerf_pool_destroy(session->cpu.pool);
  if (session->bound_thread)
    sched_setaffinity(session->bound_thread, sizeof session->former_mask, &session->former_mask);
}

void kerf_session_destroy(kerf_session *session) {
  KERF_USE_OWN_MODES;
  if (!session) return;
  if (!session->borrows) release_threads_and_devices(session);
  kerf_world_destroy(session->world);
  kerf_arena_release(&session->arena);
  kerf_free(session);
}

int kerf_session_rank(const kerf_session *session) { return kerf_world_rank(session->world); }

int kerf_session_size(const kerf_session *session) { return kerf_world_size(session->world); }

kerf_status kerf_session_agree(kerf_session *session, kerf_status status) {
  KERF_USE_OWN_MODES;
  return kerf_world_agree(session->world, status);
}

kerf_status kerf_session_all_gather(kerf_session *session, const void *mine, void *all,
                                    size_t bytes) {
  KERF_USE_OWN_MODES;
  return kerf_world_all_gather(session->world, mine, all, bytes);
}

kerf_status kerf_session_check(kerf_session *session) {
  KERF_USE_OWN_MODES;
  return kerf_world_check(session->world);
}

const kerf_rank_info *kerf_session_rank_info(const kerf_session *session, int rank) {
  return rank >= 0 && rank < kerf_session_size(session) ? &session->ranks[rank] : NULL;
}

const char *kerf_session_transport(const kerf_session *session) {
  return kerf_world_transport(session->world);
}

const char *kerf_session_provider(const kerf_session *session) {
  return kerf_world_provider(session->world);
}
