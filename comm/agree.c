// The collectives of the world itself: among ranks, blocking, and planned anew for each call.
#include <limits.h>
#include <string.h>

#include "base/map.h"
#include "comm/state.h"

enum {
  WORLD_CHANNEL = INT_MIN,
  // Bounds the plan of one of these, with the copies that a growing array leaves behind.
  PLAN_BYTES_PER_RANK = 3 * (sizeof(kerf_comm_step) + 4 * sizeof(kerf_step_plan)) + 96,
  PLAN_BYTES = 4096
};

// What one rank has to say in an agreement.
typedef struct kerf_rank_verdict {
  uint64_t code, length, hash;
} kerf_rank_verdict;

void kerf_world_reserve(kerf_world *world) {
  kerf_arena *arena = &world->arena;
  world->all_ranks = KERF_NEW(arena, int, world->size);
  for (int rank = 0; rank < world->size; rank++) world->all_ranks[rank] = rank;
  world->counts = KERF_NEW(arena, int64_t, world->size);
  world->verdicts = KERF_NEW(arena, kerf_rank_verdict, world->size);
  kerf_arena_mark mark = kerf_arena_here(arena);
  kerf_arena_alloc(arena, (size_t)world->size * PLAN_BYTES_PER_RANK + PLAN_BYTES, 1);
  kerf_arena_rewind(arena, mark);
}

static kerf_status plan_and_run(kerf_world *world, const kerf_collective_spec *spec,
                                const char *name, const void *send, void *receive) {
  kerf_collective *collective = kerf_collective_make(world, spec, &world->arena, &world->arena);
  collective->name = world->startup_advice ? "start-up" : name;
  KERF_TRY(kerf_collective_start(collective, send, receive, NULL));
  return kerf_world_wait_any(world, &collective, 1);
}

static kerf_status run_guarded(kerf_world *world, const kerf_collective_spec *spec,
                               const char *name, const void *send, void *receive) {
  KERF_RETURN_GUARDED(scratch, plan_and_run(world, spec, name, send, receive));
}

// Runs a collective of bytes whose counts are `world->counts`, or `count`.
static kerf_status run(kerf_world *world, kerf_collective_kind kind, const char *name, size_t count,
                       const void *send, void *receive) {
  if (world->is_closed) return KERF_ERROR(KERF_COMM, "MPI has been finalized");
  kerf_collective_spec spec = {.kind = kind,
                               .channel = WORLD_CHANNEL,
                               .member_count = world->size,
                               .self = world->rank,
                               .devices = world->all_ranks,
                               .ranks = world->all_ranks,
                               .element_size = 1,
                               .count = (int64_t)count,
                               .counts = world->counts,
                               .receive_counts = world->counts};
  kerf_arena_mark mark = kerf_arena_here(&world->arena);
  kerf_status status = run_guarded(world, &spec, name, send, receive);
  kerf_arena_rewind(&world->arena, mark);
  if (status && !world->failure) kerf_world_fail(world, kerf_status_copy(status));
  return status;
}

static void set_counts(kerf_world *world, size_t bytes) {
  for (int rank = 0; rank < world->size; rank++) world->counts[rank] = (int64_t)bytes;
}

kerf_status kerf_world_broadcast(kerf_world *world, void *data, size_t bytes) {
  return run(world, KERF_BROADCAST, "a broadcast from rank 0", bytes, data, data);
}

kerf_status kerf_world_all_gather(kerf_world *world, const void *mine, void *all, size_t bytes) {
  set_counts(world, bytes);
  return run(world, KERF_ALL_GATHER, "an exchange among all ranks", 0, mine, all);
}

kerf_status kerf_world_greet(kerf_world *world) {
  set_counts(world, 1);
  return run(world, KERF_ALL_TO_ALL, "a greeting", 0, world->all_ranks, world->verdicts);
}

// Gives every rank the error of rank `speaker`, whose own `status` is only read.
static kerf_status hear_out(kerf_world *world, int speaker, kerf_status status) {
  kerf_rank_verdict verdict = world->verdicts[speaker];
  char *message = kerf_alloc(verdict.length);
  if (!message) {
    kerf_world_fail(world, kerf_out_of_memory());
    return kerf_out_of_memory();
  }
  set_counts(world, 0);
  world->counts[speaker] = (int64_t)verdict.length;
  kerf_status result = run(world, KERF_ALL_GATHER, "an agreement among all ranks", 0,
                           status ? kerf_status_message(status) : NULL, message);
  if (!result) result = kerf_error_from_message((kerf_code)verdict.code, message);
  kerf_free(message);
  return result;
}

static kerf_status agree(kerf_world *world, kerf_status status) {
  kerf_rank_verdict mine = {0};
  if (status) {
    const char *message = kerf_status_message(status);
    size_t length = strlen(message) + 1;
    mine = (kerf_rank_verdict){kerf_status_code(status), length, kerf_hash(0, message, length)};
  }
  set_counts(world, sizeof mine);
  KERF_TRY(run(world, KERF_ALL_GATHER, "an agreement among all ranks", 0, &mine, world->verdicts));
  int speaker = -1;
  bool unanimous = true;
  for (int rank = world->size - 1; rank >= 0; rank--) {
    if (world->verdicts[rank].code != KERF_OK) speaker = rank;
    unanimous = unanimous && memcmp(&world->verdicts[rank], &mine, sizeof mine) == 0;
  }
  if (speaker < 0) return NULL;
  if (unanimous) return kerf_status_copy(status);
  kerf_status heard = hear_out(world, speaker, status);
  if (world->failure) return heard;
  return kerf_status_while(heard, "running %s", KERF_RANK_TEXT(world, speaker));
}

kerf_status kerf_world_agree(kerf_world *world, kerf_status status) {
  kerf_status agreed = (world->bears_losses ? kerf_survivors_agree : agree)(world, status);
  kerf_status_free(status);
  return agreed;
}
