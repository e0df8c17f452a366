// Making, describing and destroying a world.
#include <assert.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "comm/transport/ring.h"
#include "comm/wait.h"

enum { STASH_BYTES = 512 << 10 };  // 64 early messages of the largest size. It can grow.

static kerf_status check_options(const kerf_world_options *options) {
  if (!(options->timeout_seconds >= 0))
    return KERF_ERROR(KERF_INVALID, "the timeout must be a positive number of seconds");
  if (!options->transport) return NULL;
  static const char *const names[] = {"auto", "mpi", "ofi", "shm"};
  for (size_t i = 0; i < KERF_COUNT(names); i++)
    if (strcmp(options->transport, names[i]) == 0) return NULL;
  return KERF_ERROR(KERF_INVALID, "unknown transport '%s'; there are auto, mpi, ofi and shm",
                    options->transport);
}

static kerf_status furnish(kerf_world *world) {
  world->host_names = KERF_NEW(&world->arena, kerf_host_name, world->size);
  world->hosts = KERF_NEW(&world->arena, int, world->size);
  world->links = KERF_NEW(&world->arena, kerf_peer_link, world->size);
  kerf_world_reserve(world);
  gethostname(world->host_names[world->rank].text, sizeof(kerf_host_name) - 1);
  world->transport_name = "none";
  if (world->size == 1) return NULL;
  world->stash = (kerf_stash){.memory = kerf_alloc(STASH_BYTES), .capacity = STASH_BYTES};
  return world->stash.memory ? NULL : kerf_out_of_memory();
}

static kerf_status furnish_guarded(kerf_world *world) {
  KERF_RETURN_GUARDED(scratch, furnish(world));
}

kerf_status kerf_world_make(int rank, int size, const kerf_world_options *options,
                            kerf_world **out) {
  *out = NULL;
  kerf_world_options chosen = options ? *options : (kerf_world_options){0};
  KERF_TRY(check_options(&chosen));
  kerf_world *world = kerf_alloc(sizeof *world);
  if (!world) return kerf_out_of_memory();
  *world = (kerf_world){
      .rank = rank,
      .size = size,
      .timeout = chosen.timeout_seconds > 0 ? chosen.timeout_seconds : KERF_DEFAULT_TIMEOUT,
      .notifier = chosen.notifier};
  snprintf(world->asked_transport, sizeof world->asked_transport, "%s",
           chosen.transport ? chosen.transport : "auto");
  kerf_status status = furnish_guarded(world);
  assert(status || world->host_names);
  if (status)
    kerf_world_destroy(world);
  else
    *out = world;
  return status;
}

kerf_status kerf_world_create_alone(const kerf_world_options *options, kerf_world **out) {
  return kerf_world_make(0, 1, options, out);
}

// Takes the two transports, even if it fails.
static kerf_status join_threads(kerf_world *world, kerf_transport **data, kerf_transport **beats) {
  cpu_set_t cpus;
  world->crowded = sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) < world->size;
  world->near = *data;
  world->transport_name = "threads";
  for (int rank = 0; rank < world->size; rank++) {
    if (rank == world->rank) continue;
    world->host_names[rank] = world->host_names[world->rank];
    world->links[rank] = (kerf_peer_link){.transport = world->near, .peer = rank};
  }
  kerf_transport *taken = *beats;
  *data = *beats = NULL;
  world->beats_by_itself = true;
  return kerf_watch_start(taken, world->rank, world->size, world->timeout, true, &world->watch);
}

static kerf_status make_threads(int size, const kerf_world_options *options, kerf_transport **ends,
                                kerf_world **out) {
  KERF_TRY(kerf_rings_open_private(size, kerf_rings_capacity(size), ends));
  KERF_TRY(kerf_rings_open_private(size, KERF_WATCH_CAPACITY, ends + size));
  for (int rank = 0; rank < size; rank++) {
    kerf_status status = kerf_world_make(rank, size, options, &out[rank]);
    if (!out[rank]) return status;
    KERF_TRY(join_threads(out[rank], &ends[rank], &ends[size + rank]));
  }
  return NULL;
}

kerf_status kerf_world_create_threads(int size, const kerf_world_options *options,
                                      kerf_world **out) {
  if (size < 1) return KERF_ERROR(KERF_INVALID, "a world needs at least one rank, not %d", size);
  if (size == 1) return kerf_world_create_alone(options, out);
  for (int rank = 0; rank < size; rank++) out[rank] = NULL;
  kerf_transport **ends = kerf_alloc_zeroed(2 * (size_t)size * sizeof(kerf_transport *));
  if (!ends) return kerf_out_of_memory();
  kerf_status status = make_threads(size, options, ends, out);
  for (int i = 0; i < 2 * size; i++) kerf_transport_destroy(ends[i]);
  kerf_free(ends);
  for (int rank = 0; status && rank < size; rank++) {
    kerf_world_destroy(out[rank]);
    out[rank] = NULL;
  }
  return status;
}

void kerf_world_close(kerf_world *world) {
  if (world->is_closed) return;
  // Rings outlive any one of their users, but MPI and libfabric must not be closed on a peer.
  bool drained = world->watch && kerf_world_leave(world, world->mpi_comm && !world->failure);
  kerf_watch_stop(world->watch);
  kerf_transport_destroy(world->near);
  kerf_transport_destroy(world->far);
  if (world->mpi_comm) kerf_world_disconnect(world, drained);
  world->watch = NULL;
  world->is_closed = true;
}

void kerf_world_destroy(kerf_world *world) {
  if (!world) return;
  if (world->has_finalize_key && !world->is_closed) kerf_world_forget_finalize(world);
  kerf_world_close(world);
  kerf_status_free(world->failure);
  kerf_free(world->stash.memory);
  kerf_arena_release(&world->arena);
  kerf_free(world);
}

int kerf_world_rank(const kerf_world *world) { return world->rank; }

int kerf_world_size(const kerf_world *world) { return world->size; }

const char *kerf_world_host(const kerf_world *world, int rank) {
  return world->host_names[rank].text;
}

bool kerf_world_same_host(const kerf_world *world, int rank, int other) {
  return world->hosts[rank] == world->hosts[other];
}

const char *kerf_world_transport(const kerf_world *world) { return world->transport_name; }

const char *kerf_world_provider(const kerf_world *world) { return world->provider; }

uint64_t kerf_world_sent_bytes(const kerf_world *world) { return world->sent_bytes; }

const char *kerf_rank_format(const kerf_world *world, int rank, char *buffer) {
  const char *host = kerf_world_host(world, rank);
  snprintf(buffer, KERF_RANK_TEXT_SIZE, "rank %d%s%s", rank, host[0] ? " on " : "", host);
  return buffer;
}

void kerf_world_poison(kerf_world *world, kerf_status cause) {
  if (world->failure) {
    kerf_status_free(cause);
    return;
  }
  world->failure = cause;
  world->started = NULL;  // Their owner may now free them.
  if (!world->watch) return;
  kerf_watch_announce(world->watch, cause);
  kerf_watch_leave(world->watch, false);
}

void kerf_world_fail(kerf_world *world, kerf_status status) {
  if (!status) return;
  if (world->size > 1)
    status = kerf_status_while(status, "running %s", KERF_RANK_TEXT(world, world->rank));
  kerf_world_poison(world, status);
}
