// A world: the ranks of one job, the transports between them, and their shared fate.
//
// One thread at a time may use a world. A failure poisons it: every later call returns that error,
// destroying it never blocks, and it touches no buffer or collective of its callers again. The
// timeout measures silence, not slowness.
#ifndef KERF_COMM_WORLD_H
#define KERF_COMM_WORLD_H

#include "base/limits.h"
#include "base/status.h"

typedef struct kerf_world kerf_world;

typedef struct kerf_world_options {
  const char *transport;   // "auto" (or NULL), "mpi", "ofi" or "shm".
  double timeout_seconds;  // 0 picks the default.
  kerf_notifier notifier;
} kerf_world_options;

// A world of one rank, with no MPI.
KERF_MUST_USE kerf_status kerf_world_create_alone(const kerf_world_options *options,
                                                  kerf_world **out);
// Collective over `*mpi_comm`, an MPI_Comm, which it duplicates. All ranks must call it within the
// timeout. Without MPI_THREAD_MULTIPLE a rank sends heartbeats only while it is inside this layer.
KERF_MUST_USE kerf_status kerf_world_create_mpi(const void *mpi_comm,
                                                const kerf_world_options *options,
                                                kerf_world **out);
// Makes `size` ranks inside this process, each to be driven and destroyed by a thread of its own.
KERF_MUST_USE kerf_status kerf_world_create_threads(int size, const kerf_world_options *options,
                                                    kerf_world **out);
// Collective. Each run of `size` consecutive ranks gets a world of its own, which another thread
// may use. Destroy it before `whole`.
KERF_MUST_USE kerf_status kerf_world_split(kerf_world *whole, int size, kerf_world **out);
// NULL is fine. In a healthy world of MPI ranks it waits for the others, while they are alive.
void kerf_world_destroy(kerf_world *world);

int kerf_world_rank(const kerf_world *world);
int kerf_world_size(const kerf_world *world);
const char *kerf_world_host(const kerf_world *world, int rank);
bool kerf_world_same_host(const kerf_world *world, int rank, int other);
const char *kerf_world_transport(const kerf_world *world);  // What carries the data: "shm+mpi".
const char *kerf_world_provider(const kerf_world *world);   // libfabric's; "" if it is not in use.
uint64_t kerf_world_sent_bytes(const kerf_world *world);    // Payload to other ranks, ever.

// All ranks call these three in the same order, and they block. They allocate nothing on success.
//
// Consumes `status`. If any rank gave an error, every rank gets the lowest such rank's, which
// names that rank and its host unless all ranks gave the same. This does not poison the world.
KERF_MUST_USE kerf_status kerf_world_agree(kerf_world *world, kerf_status status);
KERF_MUST_USE kerf_status kerf_world_broadcast(kerf_world *world, void *data,
                                               size_t bytes);  // From rank 0.
// `all` gets `bytes` from each rank, in rank order.
KERF_MUST_USE kerf_status kerf_world_all_gather(kerf_world *world, const void *mine, void *all,
                                                size_t bytes);

// Returns the error if another rank has failed, left or fallen silent, and tells the others. Unlike
// the rest, any thread may call it at any time.
KERF_MUST_USE kerf_status kerf_world_check(kerf_world *world);

// For a caller that sleeps between looks at its messages: advances them without blocking, and
// returns the error if the world has failed or a message can no longer arrive.
KERF_MUST_USE kerf_status kerf_world_poll(kerf_world *world);
// Poisons the world with `status`, which it consumes, and tells the other ranks without waiting
// for them. For an error that this rank alone met while the others may be inside a collective.
void kerf_world_fail(kerf_world *world, kerf_status status);

// From now on, a wait in which nothing moves for so long fails the world. 0 is no limit.
void kerf_world_limit_stalls(kerf_world *world, double seconds);
// For work that no rank waits for in a collective: unless this is called again within `seconds`,
// the other ranks fail, and name this one. 0 is no limit. Any thread may call it.
void kerf_world_limit_step(kerf_world *world, double seconds);

// All ranks switch this at one point in their order of calls. While it is on, kerf_world_poll and
// kerf_world_agree go on without any lost rank but 0. Other collectives still need every rank.
void kerf_world_bear_losses(kerf_world *world, bool bears);
// As kerf_world_poll last found. A message to or from such a rank ends at once, incomplete.
bool kerf_world_is_lost(const kerf_world *world, int rank);
// Gives up on `count` other ranks from `first` on. Returns the one that has been silent longest.
int kerf_world_drop(kerf_world *world, int first, int count);
// As kerf_world_fail, but where the world bears losses the others go on without this rank.
void kerf_world_withdraw(kerf_world *world, kerf_status cause);

typedef enum kerf_fate {
  KERF_FATE_SHARED,    // The job needs every rank.
  KERF_FATE_SURVIVES,  // The world has been set to bear losses.
  KERF_FATE_LEFT_OUT   // The others go on without this rank.
} kerf_fate;
kerf_fate kerf_world_fate(const kerf_world *world);

#endif
