// A session: a world of ranks, and this rank's threads.
#ifndef KERF_RUNTIME_SESSION_SESSION_H
#define KERF_RUNTIME_SESSION_SESSION_H

#include <sched.h>

#include "base/modes.h"
#include "comm/world.h"
#include "kerf/inspect.h"
#include "kernels/cpu/cpu.h"
#include "partitioner/config/hardware.h"
#include "partitioner/planner/cluster.h"
#include "runtime/session/gpus.h"

// Something that must be the same on all ranks.
typedef struct kerf_claim {
  const char *what;  // "the weights"
  uint64_t hash;
} kerf_claim;
enum { KERF_MAX_CLAIMS = 4 };

struct kerf_session {
  kerf_arena arena;
  kerf_world *world;
  kerf_cpu cpu;
  kerf_device *host;
  kerf_device *gpus;                // This rank's, each opened when it is first needed.
  const kerf_gpu_list **gpu_lists;  // Of each rank.
  kerf_notifier notifier;
  kerf_notifier announcer;  // For what every rank would say alike: silent but on rank 0.
  kerf_rank_info *ranks;
  const struct rank_summary *summary;   // Of this rank.
  bool borrows;                         // Its threads and devices are another session's.
  uint64_t (*claims)[KERF_MAX_CLAIMS];  // Room for each rank's.
  size_t memory_share;                  // This rank's part of its container's limit, or 0.
  bool is_surveyed;
  kerf_link_rates far_link;  // On rank 0, if the survey had to measure it; else zero.
  // Set if the caller's thread was bound, to undo that.
  pid_t bound_thread;
  cpu_set_t former_mask;
};

// Copies the caller's options, or NULL, from any version of the API into this version's struct.
KERF_MUST_USE kerf_status kerf_copy_options(const void *given, void *out, size_t size);
kerf_world_options kerf_world_options_for(const kerf_session_options *options);

// Collective. Takes `world`, and destroys it on failure. `options` has been copied.
KERF_MUST_USE kerf_status kerf_session_create_on(kerf_world *world,
                                                 const kerf_session_options *options,
                                                 kerf_session **out);

// As that, on the threads and devices of `whole`.
KERF_MUST_USE kerf_status kerf_session_borrow(kerf_world *world, const kerf_session *whole,
                                              kerf_session **out);

// Collective. Refuses the first claim on which the ranks differ, by name.
KERF_MUST_USE kerf_status kerf_session_compare(kerf_session *session, const kerf_claim *claims,
                                               int count);

// What a job of `ranks` ranks would have. That of another size than the session's shares out rank
// 0's GPUs; 0 is as many ranks as a plan asks for.
kerf_hardware kerf_session_hardware(const kerf_session *session, kerf_arena *arena, int ranks);

#endif
