// Collectives among logical devices. A rank hosts any number of the members.
//
// A collective is planned once for each member, then started and finished any number of times
// with no allocation. Members end with the same bits, and the same bits on every run.
#ifndef KERF_COMM_COLLECTIVE_H
#define KERF_COMM_COLLECTIVE_H

#include "base/arena.h"
#include "comm/world.h"

// Sets out[i] to the reduction of inputs[0][i], inputs[1][i], ... in that order, rounding once.
// `out` may be one of the inputs.
typedef struct kerf_reducer {
  void (*reduce)(const void *context, void *out, const void *const *inputs, int input_count,
                 size_t count);
  const void *context;
} kerf_reducer;

// Counts are in elements, may be 0, and may exceed 2^31. Parts lie back to back in member order.
typedef enum kerf_collective_kind {
  KERF_ALL_REDUCE,      // Sends and receives `count`.
  KERF_REDUCE_SCATTER,  // Sends all the parts `counts`; receives its own part, reduced.
  KERF_ALL_GATHER,      // Sends its own part; receives all the parts `counts`.
  KERF_BROADCAST,       // Member 0 sends `count`; every member receives it.
  // Sends `counts[m]` to member m, and receives `receive_counts[m]` from it. With zeros this is
  // also a permute, a scatter, a gather, and a plain send or receive.
  KERF_ALL_TO_ALL
} kerf_collective_kind;

typedef struct kerf_collective_spec {
  kerf_collective_kind kind;
  // The same on all members. Collectives that share a device and are in flight together differ
  // in it; on one channel a device starts them in the same order as its peers do.
  int channel;
  int member_count;
  int self;            // Which member this is.
  const int *devices;  // Of each member: ids that are unique in the world.
  const int *ranks;    // Of each member.
  size_t element_size;
  int64_t count;
  const int64_t *counts, *receive_counts;
  kerf_reducer reducer;
  const char *where;  // For messages and traces: "model.mlir:12:8". May be NULL.
} kerf_collective_spec;

typedef struct kerf_collective kerf_collective;

// Local: it talks to no one. The collective and its copy of `spec` live in `arena`.
KERF_MUST_USE kerf_status kerf_collective_plan(kerf_world *world, const kerf_collective_spec *spec,
                                               kerf_arena *arena, kerf_collective **out);
size_t kerf_collective_scratch_bytes(const kerf_collective *collective);
// Whether this member may pass one buffer as both `send` and `receive`, which is faster. That is
// so for large all-reduces.
bool kerf_collective_works_in_place(const kerf_collective *collective);

// For buffers that are copies of a device's: `send` fills, and `receive` is taken away, while the
// collective is under way. Each time that it advances, it says how many leading bytes of `receive`
// are final. `advance` says how many of `send` are there, in whole elements, and whether it is done
// itself; until then the collective is not. An error poisons the world.
typedef struct kerf_relay {
  kerf_status (*advance)(void *context, size_t received, size_t *filled, bool *is_done);
  void *context;
} kerf_relay;
void kerf_collective_set_relay(kerf_collective *collective, kerf_relay relay);

// What a member would send and receive, without a world: for plans of ranks that are not here.
// `hosts` has for each rank the lowest rank on its host. Messages within a rank are left out.
typedef struct kerf_message_preview {
  int peer_rank;
  size_t bytes;
  bool is_sent;
  bool is_forwarded;  // It is sent only once something else has arrived or been reduced.
} kerf_message_preview;
typedef struct kerf_collective_preview {
  KERF_ARRAY(kerf_message_preview) messages;
  size_t scratch_bytes;
} kerf_collective_preview;
// `spec` must be valid. It runs under the caller's guard.
kerf_collective_preview kerf_preview_collective(kerf_arena *arena, const kerf_collective_spec *spec,
                                                const int *hosts, int rank_count);

// Never blocks. Unless it works in place, the buffers do not overlap and `send` is only read.
// They are lent until the collective is done. Each member must start, but they may do so at any
// time and in any order.
KERF_MUST_USE kerf_status kerf_collective_start(kerf_collective *collective, const void *send,
                                                void *receive, void *scratch);
// Only looks; progress comes from the two calls below.
bool kerf_collective_done(const kerf_collective *collective);

// Advances every started collective of this rank without blocking. Cheap enough to call between
// a kernel's tiles. A failure is kept for the next wait.
void kerf_world_progress(kerf_world *world);
// As that, and then lets a little time pass, for a caller that has been waiting for something else
// for `idle` seconds.
void kerf_world_pause(kerf_world *world, double idle);
// Advances every started collective until at least one of `awaited` is done, or the world fails.
KERF_MUST_USE kerf_status kerf_world_wait_any(kerf_world *world, kerf_collective *const *awaited,
                                              int count);

#endif
