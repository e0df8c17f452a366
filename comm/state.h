// The insides of a world and of a collective, for the files of this folder.
#ifndef KERF_COMM_STATE_H
#define KERF_COMM_STATE_H

#include "comm/schedule.h"
#include "comm/transport/transport.h"
#include "comm/watch.h"

// The way to one other rank.
typedef struct kerf_peer_link {
  kerf_transport *transport;
  int peer;                       // The transport's number for that rank.
  uint64_t sent, received;        // Packets.
  int expected;                   // Messages and grants that started collectives still lack.
  struct kerf_comm_step *holder;  // The operand that is being read from the oldest packet.
  // For how long packets that the peer says it sent have not come, and `received` at that time.
  double starved_seconds;
  uint64_t starved_at;
  bool is_lost;
} kerf_peer_link;

typedef struct kerf_comm_step {
  kerf_step_plan plan;
  int device, rank;      // Of the peer.
  kerf_peer_link *link;  // NULL if the peer is on this rank.

  // The rest is reset by each start.
  unsigned char *data;
  size_t done;                     // Bytes sent, arrived or written.
  struct kerf_comm_step *partner;  // The other end, once a peer on this rank has started.
  size_t filled;         // Of a step that reads the send buffer: how many of its bytes are there.
  const size_t *ready;   // For a send or the own operand: how many of its bytes are written.
  bool granted;          // The receiver has asked for the message, or need not.
  uint64_t last_packet;  // For a send: the link's count after its last packet so far.
  // For an operand: bytes from `held_from` to `done` are still in the packet, at `held`.
  const unsigned char *held;
  size_t held_from;
} kerf_comm_step;

struct kerf_collective {
  kerf_world *world;
  const char *name, *where;
  int channel, device;
  size_t element_size, scratch_bytes;
  bool works_in_place;
  kerf_reducer reducer;
  kerf_relay relay;
  kerf_comm_step *steps;
  int step_count;
  const void **inputs;  // Room for the reducer's arguments.

  const unsigned char *send;
  bool started;
  size_t filled;          // Of `send`, as the relay last said.
  int first_open;         // The steps before it are complete.
  kerf_collective *next;  // Among the started ones.
};

// Small messages and grants that came before their collective was started here.
typedef struct kerf_stash {
  unsigned char *memory;
  size_t used, capacity;
} kerf_stash;

typedef struct kerf_host_name {
  char text[72];
} kerf_host_name;

struct kerf_world {
  int rank, size;
  double timeout;
  double stall_timeout;  // 0 is none.
  kerf_notifier notifier;
  kerf_status failure;
  bool bears_losses;
  int losses_taken;
  kerf_fate fate;
  bool failure_is_placed;  // It says in which collective it came.

  kerf_host_name *host_names;  // Of each rank; empty until known.
  int *hosts;                  // Of each rank: the lowest rank on its host.
  bool crowded;                // This host has more ranks than they have cores.

  kerf_peer_link *links;       // To each rank.
  kerf_transport *near, *far;  // Shared memory, and the network. Either may be NULL.
  const char *transport_name;
  char provider[32];
  kerf_watch *watch;  // NULL in a world of one.
  bool beats_by_itself;
  void *mpi_comm;  // Points to the world's own MPI_Comm, if it has one.
  // A part of another world uses that world's communicator, from `first_mpi_rank` on.
  bool is_part;
  int first_mpi_rank, first_tag, parts_made;
  char asked_transport[8];
  int finalize_key;  // Of the attribute that closes the world if MPI is finalized first.
  bool has_finalize_key, is_closed;
  // Set while the ranks connect: what to try if they cannot. Waits then have a deadline.
  const char *startup_advice;

  double last_poll;
  kerf_collective *started;
  kerf_stash stash;
  uint64_t sent_bytes;

  // For the collectives of the world itself, whose devices are its ranks.
  kerf_arena arena;
  int *all_ranks;
  int64_t *counts;
  struct kerf_rank_verdict *verdicts;
};

// world.c: a world with no transports yet. On failure `*out` is NULL.
KERF_MUST_USE kerf_status kerf_world_make(int rank, int size, const kerf_world_options *options,
                                          kerf_world **out);
// Consumes `cause`, tells it to the other ranks, and stops all collectives.
void kerf_world_poison(kerf_world *world, kerf_status cause);
// "rank 1 on node1", valid to the end of the enclosing block.
enum { KERF_RANK_TEXT_SIZE = sizeof(kerf_host_name) + 24 };
const char *kerf_rank_format(const kerf_world *world, int rank, char *buffer);
#define KERF_RANK_TEXT(world, rank) kerf_rank_format(world, rank, (char[KERF_RANK_TEXT_SIZE]){0})

// world.c: takes leave of the other ranks, and closes the transports. A second call does nothing.
void kerf_world_close(kerf_world *world);
// connect.c: takes back the attribute of `finalize_key`, which closes the world.
void kerf_world_forget_finalize(kerf_world *world);
// connect.c: ends the world's use of MPI.
void kerf_world_disconnect(kerf_world *world, bool drained);

// agree.c: sets aside all that the world's own collectives need. Runs under a guard.
void kerf_world_reserve(kerf_world *world);
// Has every rank send a packet to every other.
KERF_MUST_USE kerf_status kerf_world_greet(kerf_world *world);

// survivors.c: closes the links to the lost ranks, and returns an error if rank 0 is among them.
KERF_MUST_USE kerf_status kerf_world_take_losses(kerf_world *world, const kerf_watch_view *view);
// kerf_world_agree for a world that bears losses. It only reads `status`.
KERF_MUST_USE kerf_status kerf_survivors_agree(kerf_world *world, kerf_status status);

// collective.c: kerf_collective_plan for a valid spec, under the caller's guard.
kerf_collective *kerf_collective_make(kerf_world *world, const kerf_collective_spec *spec,
                                      kerf_arena *arena, kerf_arena *scratch);

// progress.c: gives each link and step one turn, and returns whether anything moved. If `patient`,
// an operand stays in its packet and blocks its link until the other operands come.
bool kerf_world_advance(kerf_world *world, bool patient);
bool kerf_step_is_complete(kerf_comm_step *step);
bool kerf_step_reads_send(const kerf_comm_step *step);

#endif
