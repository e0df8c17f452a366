// Making a world of MPI ranks. They first talk over MPI, and then agree on the other transports.
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/modes.h"
#include "comm/transport/mpi_wire.h"
#include "comm/transport/ofi.h"
#include "comm/transport/shm.h"
#include "comm/wait.h"

enum { DATA_TAG, BEAT_TAG, TAG_COUNT };
enum { MOST_PARTS = 16000 };  // MPI promises tags up to 32,767.

static const char MPI_ADVICE[] =
    "The usual cause is an unused network interface, such as docker0: name the right one with "
    "'mpirun --mca btl_tcp_if_include eth0'";
static const char OFI_ADVICE[] =
    "The usual cause is an unused network interface, such as docker0: name the right one with "
    "'mpirun -x FI_TCP_IFACE=eth0' (FI_NET_IFACE or FI_VERBS_IFACE for those providers)";

typedef struct identity {
  kerf_host_name host;
  char boot_id[40];  // Containers on different machines may have one name.
  char transport[8];
  cpu_set_t cpus;
} identity;

static bool wants(const identity *self, const char *transport) {
  return strcmp(self->transport, transport) == 0;
}

static kerf_status duplicate(kerf_world *world, MPI_Comm original) {
  MPI_Comm *copy = kerf_alloc(sizeof(MPI_Comm));
  if (!copy) return kerf_out_of_memory();
  MPI_Request request;
  kerf_status status = kerf_mpi_status(MPI_Comm_idup(original, copy, &request), "MPI_Comm_idup");
  double since = kerf_now();
  for (int done = 0; !status && !done;) {
    double idle = kerf_now() - since;
    // `copy` is leaked, since the request cannot be cancelled and may yet write to it.
    if (idle > world->timeout)
      return KERF_ERROR(KERF_COMM, "%s did not hear from all ranks within %g s of start-up. %s",
                        KERF_RANK_TEXT(world, world->rank), world->timeout, MPI_ADVICE);
    kerf_rest(idle, true);
    status = kerf_mpi_status(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Comm_idup");
  }
  if (status) {
    kerf_free(copy);
    return status;
  }
  world->mpi_comm = copy;
  return kerf_mpi_status(MPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN),
                         "MPI_Comm_set_errhandler");
}

void kerf_world_disconnect(kerf_world *world, bool drained) {
  if (world->is_part) return;
  // A message still in flight could be taken for one of the next communicator that MPI makes.
  if (drained) MPI_Comm_free(world->mpi_comm);
  kerf_free(world->mpi_comm);
}

static int close_world(MPI_Comm self, int key, void *world, void *extra) {
  (void)self, (void)key, (void)extra;
  KERF_USE_OWN_MODES;
  kerf_world_close(world);
  return MPI_SUCCESS;
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF. Without this one, a caller that
// finalizes before it destroys its session would be aborted by the next heartbeat.
static kerf_status close_at_finalize(kerf_world *world) {
  KERF_TRY(kerf_mpi_status(
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_world, &world->finalize_key, NULL),
      "MPI_Comm_create_keyval"));
  KERF_TRY(kerf_mpi_status(MPI_Comm_set_attr(MPI_COMM_SELF, world->finalize_key, world),
                           "MPI_Comm_set_attr"));
  world->has_finalize_key = true;
  return NULL;
}

void kerf_world_forget_finalize(kerf_world *world) {
  MPI_Comm_delete_attr(MPI_COMM_SELF, world->finalize_key);
  MPI_Comm_free_keyval(&world->finalize_key);
}

// Puts `network` in the place of the transport that reaches the ranks without shared memory.
static void use_network(kerf_world *world, kerf_transport *network) {
  for (int rank = 0; rank < world->size; rank++) {
    kerf_peer_link *link = &world->links[rank];
    if (rank == world->rank || link->transport != world->far) continue;
    link->transport = network;
    link->peer = rank;
  }
  kerf_transport_destroy(world->far);
  world->far = network;
}

static kerf_status open_mpi(kerf_world *world) {
  MPI_Comm comm = *(MPI_Comm *)world->mpi_comm;
  int first = world->first_mpi_rank;
  kerf_transport *data, *beats;
  KERF_TRY(kerf_mpi_open(comm, first, world->size, world->first_tag + DATA_TAG, KERF_MPI_CAPACITY,
                         &data));
  use_network(world, data);
  world->transport_name = "mpi";
  int level;
  MPI_Query_thread(&level);
  world->beats_by_itself = level == MPI_THREAD_MULTIPLE;
  if (!world->beats_by_itself && world->rank == 0)
    kerf_notify(&world->notifier,
                "MPI was started without MPI_THREAD_MULTIPLE, so heartbeats stop between kerf's "
                "calls: a rank that keeps others waiting for %g s is taken for dead",
                world->timeout);
  KERF_TRY(kerf_mpi_open(comm, first, world->size, world->first_tag + BEAT_TAG, KERF_WATCH_CAPACITY,
                         &beats));
  return kerf_watch_start(beats, world->rank, world->size, world->timeout, world->beats_by_itself,
                          &world->watch);
}

static identity introduce(const kerf_world *world) {
  identity self = {.host = world->host_names[world->rank]};
  FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
  if (file) {
    if (!fgets(self.boot_id, sizeof self.boot_id, file)) self.boot_id[0] = '\0';
    fclose(file);
  }
  memcpy(self.transport, world->asked_transport, sizeof self.transport);
  sched_getaffinity(0, sizeof self.cpus, &self.cpus);
  return self;
}

static int ranks_on_host(const kerf_world *world, int below) {
  int count = 0;
  for (int rank = 0; rank < below; rank++) count += kerf_world_same_host(world, rank, world->rank);
  return count;
}

static void learn_hosts(kerf_world *world, const identity *all) {
  for (int rank = 0; rank < world->size; rank++) {
    int first = 0;
    while (strcmp(all[first].host.text, all[rank].host.text) != 0 ||
           strcmp(all[first].boot_id, all[rank].boot_id) != 0)
      first++;
    world->hosts[rank] = first;
    world->host_names[rank] = all[rank].host;
  }
  // By kernel and not by host, since containers on one machine share its cores.
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  int sharers = 0;
  for (int rank = 0; rank < world->size; rank++) {
    if (strcmp(all[rank].boot_id, all[world->rank].boot_id) != 0) continue;
    CPU_OR(&cpus, &cpus, &all[rank].cpus);
    sharers++;
  }
  world->crowded = sharers > CPU_COUNT(&cpus);
}

static int first_rank_elsewhere(const kerf_world *world) {
  for (int rank = 0; rank < world->size; rank++)
    if (world->hosts[rank] != 0) return rank;
  return -1;
}

static kerf_status check_transport(const kerf_world *world, const identity *all) {
  for (int rank = 0; rank < world->size; rank++)
    if (!wants(&all[rank], all[0].transport))
      return KERF_ERROR(KERF_INVALID, "%s asks for transport '%s', but %s for '%s'",
                        KERF_RANK_TEXT(world, 0), all[0].transport, KERF_RANK_TEXT(world, rank),
                        all[rank].transport);
  int elsewhere = first_rank_elsewhere(world);
  if (wants(all, "shm") && elsewhere >= 0)
    return KERF_ERROR(KERF_INVALID,
                      "transport 'shm' cannot join %s and %s; 'auto' uses shared memory within "
                      "each host and MPI between them",
                      KERF_RANK_TEXT(world, 0), KERF_RANK_TEXT(world, elsewhere));
  return NULL;
}

// The lowest rank of each host makes the memory. All ranks succeed, or none does.
static kerf_status open_shared_memory(kerf_world *world, kerf_arena *scratch) {
  kerf_shm_ticket *tickets = KERF_NEW(scratch, kerf_shm_ticket, world->size);
  kerf_shm_ticket mine = {.descriptor = -1};
  int peers = ranks_on_host(world, world->size), maker = world->hosts[world->rank];
  size_t capacity = kerf_rings_capacity(peers), bytes = kerf_rings_bytes(peers, capacity);
  kerf_status status = peers > 1 && maker == world->rank ? kerf_shm_make(bytes, &mine) : NULL;
  status = kerf_status_first(status, kerf_world_all_gather(world, &mine, tickets, sizeof mine));
  kerf_ring_memory memory = {0};
  if (!status && tickets[maker].descriptor >= 0)
    status = kerf_shm_map(&tickets[maker], bytes, &memory);
  if (memory.start)
    status =
        kerf_rings_open(memory, peers, ranks_on_host(world, world->rank), capacity, &world->near);
  status = kerf_world_agree(world, status);
  if (mine.descriptor >= 0) close((int)mine.descriptor);
  return status;
}

static void use_shared_memory(kerf_world *world) {
  for (int rank = 0, peer = 0; rank < world->size; rank++) {
    if (!kerf_world_same_host(world, rank, world->rank)) continue;
    if (rank != world->rank) world->links[rank].transport = world->near;
    world->links[rank].peer = peer++;
  }
  bool one_host = first_rank_elsewhere(world) < 0;
  if (one_host) use_network(world, NULL);
  world->transport_name = one_host ? "shm" : "shm+mpi";
}

static bool any_host_is_shared(const kerf_world *world) {
  for (int rank = 0; rank < world->size; rank++)
    if (world->hosts[rank] != rank) return true;
  return false;
}

static kerf_status try_shared_memory(kerf_world *world, bool required, kerf_arena *scratch) {
  kerf_status status = open_shared_memory(world, scratch);
  if (!status) use_shared_memory(world);
  if (!status || required || world->failure) return status;
  if (world->rank == 0) {
    const char *cause = kerf_status_message(status);
    kerf_notify(&world->notifier, "using the network within each host too (%.*s)",
                (int)strcspn(cause, "\n"), cause);
  }
  kerf_status_free(status);
  return NULL;
}

static kerf_status exchange_addresses(kerf_world *world, kerf_transport *ofi,
                                      const kerf_ofi_address *mine, kerf_ofi_address *all) {
  KERF_TRY(kerf_world_all_gather(world, mine, all, sizeof *mine));
  return kerf_world_agree(world, kerf_ofi_connect(ofi, all));
}

static kerf_status use_libfabric(kerf_world *world, kerf_arena *scratch) {
  kerf_ofi_address *all = KERF_NEW(scratch, kerf_ofi_address, world->size), mine;
  kerf_transport *ofi = NULL;
  bool spans_hosts = first_rank_elsewhere(world) >= 0;
  kerf_status status = kerf_ofi_open(world->rank, world->size, spans_hosts, &mine, &ofi);
  world->startup_advice = NULL;  // Opening a provider is slow work, not a sign of a bad route.
  status = kerf_world_agree(world, status);
  if (!status) status = exchange_addresses(world, ofi, &mine, all);
  if (status) {
    kerf_transport_destroy(ofi);
    return status;
  }
  use_network(world, ofi);
  world->transport_name = strcmp(world->transport_name, "mpi") == 0 ? "ofi" : "shm+ofi";
  snprintf(world->provider, sizeof world->provider, "%s", mine.provider);
  world->startup_advice = OFI_ADVICE;
  // Only the shm provider needs every pair to have met, and it has no sockets to run out of.
  status =
      strcmp(mine.provider, "shm") == 0 ? kerf_world_greet(world) : kerf_world_agree(world, NULL);
  kerf_ofi_remove_file(&mine);
  return status;
}

static kerf_status choose_transports(kerf_world *world, kerf_arena *scratch) {
  identity self = introduce(world), *all = KERF_NEW(scratch, identity, world->size);
  KERF_TRY(kerf_world_all_gather(world, &self, all, sizeof self));
  learn_hosts(world, all);
  KERF_TRY(check_transport(world, all));
  // On one host libfabric must carry the data itself, or asking for it would mean nothing.
  bool shares = wants(&self, "ofi") ? first_rank_elsewhere(world) >= 0 : !wants(&self, "mpi");
  if (shares && any_host_is_shared(world))
    KERF_TRY(try_shared_memory(world, wants(&self, "shm"), scratch));
  return wants(&self, "ofi") ? use_libfabric(world, scratch) : NULL;
}

static kerf_status connect_ranks(kerf_world *world, MPI_Comm comm) {
  world->startup_advice = MPI_ADVICE;
  world->crowded = true;  // Until it is known.
  if (!world->is_part) KERF_TRY(duplicate(world, comm));
  KERF_TRY(close_at_finalize(world));
  KERF_TRY(open_mpi(world));
  KERF_RETURN_GUARDED(scratch, choose_transports(world, scratch));
}

// Destroys the world if that fails.
static kerf_status start(kerf_world *world, MPI_Comm comm, kerf_world **out) {
  kerf_status status = world->size > 1 ? connect_ranks(world, comm) : NULL;
  world->startup_advice = NULL;
  if (status)
    kerf_world_destroy(world);
  else
    *out = world;
  return status;
}

kerf_status kerf_world_create_mpi(const void *mpi_comm, const kerf_world_options *options,
                                  kerf_world **out) {
  *out = NULL;
  int initialized, finalized, rank, size;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (!initialized || finalized)
    return KERF_ERROR(KERF_INVALID, "a communicator was given, but MPI is not running");
  MPI_Comm comm = *(const MPI_Comm *)mpi_comm;
  if (comm == MPI_COMM_NULL) return KERF_ERROR(KERF_INVALID, "the communicator is MPI_COMM_NULL");
  KERF_TRY(kerf_mpi_status(MPI_Comm_rank(comm, &rank), "MPI_Comm_rank"));
  KERF_TRY(kerf_mpi_status(MPI_Comm_size(comm, &size), "MPI_Comm_size"));
  kerf_world *world;
  KERF_TRY(kerf_world_make(rank, size, options, &world));
  return start(world, comm, out);
}

// MPI_Comm_split has no deadline, and a part with tags of its own needs no communicator.
kerf_status kerf_world_split(kerf_world *whole, int size, kerf_world **out) {
  *out = NULL;
  if (whole->size > 1 && (!whole->mpi_comm || !whole->beats_by_itself || whole->is_part))
    return KERF_ERROR(KERF_UNSUPPORTED, "this job needs an MPI with MPI_THREAD_MULTIPLE");
  kerf_world_options options = {whole->asked_transport, whole->timeout, whole->notifier};
  kerf_world *part;
  KERF_TRY(kerf_world_make(whole->rank % size, size, &options, &part));
  part->is_part = true;
  part->mpi_comm = size > 1 ? whole->mpi_comm : NULL;
  part->first_mpi_rank = whole->rank - part->rank;
  part->first_tag = TAG_COUNT * (1 + whole->parts_made++ % MOST_PARTS);
  return start(part, MPI_COMM_NULL, out);
}
