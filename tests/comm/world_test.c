#include <math.h>
#include <string.h>
#include <unistd.h>

#include "comm/measure.h"
#include "comm/state.h"
#include "comm/transport/shm.h"
#include "tests/comm/conformance.h"
#include "tests/comm/threads.h"
#include "tests/support/test.h"

static const double TIMEOUT = 0.4;

typedef struct outcome {
  kerf_status results[TEST_MAX_RANKS];
  atomic_int warnings, warnings_about_rank_2;
} outcome;

static void count_warning(void *context, const char *message) {
  outcome *seen = context;
  seen->warnings++;
  if (strstr(message, "rank 2 on ") == message && strstr(message, " is alive"))
    seen->warnings_about_rank_2++;
}

static void run_on(int size, test_rank_main rank_main, outcome *seen) {
  kerf_world *worlds[TEST_MAX_RANKS];
  kerf_world_options options = {.timeout_seconds = TIMEOUT, .notifier = {count_warning, seen}};
  REQUIRE_OK(kerf_world_create_threads(size, &options, worlds));
  test_on_worlds(worlds, size, rank_main, seen->results);
}

static void sleep_timeouts(double timeouts) { usleep((useconds_t)(1e6 * timeouts * TIMEOUT)); }

static kerf_status reduce(kerf_world *world, kerf_arena *arena) {
  kerf_collective_spec spec = test_spec(world, KERF_ALL_REDUCE, KERF_F32, 1, arena);
  float one = 1, sum;
  return test_run(world, &spec, &one, &sum, arena);
}

// Rank 0 waits for rank 1, which waits for rank 2.
static kerf_status pass_along_slowly(kerf_world *world, kerf_arena *arena) {
  kerf_collective_spec spec = test_spec(world, KERF_BROADCAST, KERF_F32, 1, arena);
  spec.member_count = 2;
  float send = 1, receive;
  if (world->rank == 2) sleep_timeouts(2.8);
  for (int from = 2; from > 0; from--) {
    spec.self = from - world->rank;
    spec.devices = spec.ranks = (int[]){from, from - 1};
    if (spec.self == 0 || spec.self == 1) KERF_TRY(test_run(world, &spec, &send, &receive, arena));
  }
  return NULL;
}

static void a_slow_rank_is_named_and_not_taken_for_dead(void) {
  outcome seen = {0};
  run_on(3, pass_along_slowly, &seen);
  for (int rank = 0; rank < 3; rank++) CU_ASSERT(test_is_ok(seen.results[rank]));
  CU_ASSERT(seen.warnings >= 3);
  CU_ASSERT_EQUAL(seen.warnings, seen.warnings_about_rank_2);
}

static kerf_status fall_silent(kerf_world *world, kerf_arena *arena) {
  if (world->rank != 1) return reduce(world, arena);
  kerf_watch_stop(world->watch);
  world->watch = NULL;
  return NULL;
}

static void a_silent_rank_is_named_with_the_collective(void) {
  outcome seen = {0};
  run_on(3, fall_silent, &seen);
  const char *message = kerf_status_message(seen.results[0]);
  CU_ASSERT_PTR_NOT_NULL(strstr(message, "error: rank 1 on "));
  CU_ASSERT_PTR_NOT_NULL(strstr(message, "in all_reduce at model.mlir:12:8"));
  EXPECT_ERROR(seen.results[0], KERF_COMM, "has been silent for 0.4 s");
  EXPECT_ERROR(seen.results[2], KERF_COMM, "has been silent for 0.4 s");
}

// Of 16 ranks, 1 is no neighbour of 4, 6 or 12.
static void news_reaches_ranks_that_are_no_neighbours(void) {
  enum { RANKS = 16 };
  outcome seen = {0};
  run_on(RANKS, fall_silent, &seen);
  for (int rank = 0; rank < RANKS; rank++)
    if (rank != 1) EXPECT_ERROR(seen.results[rank], KERF_COMM, "error: rank 1 on ");
}

static kerf_status agree_without_rank_1(kerf_world *world, KERF_UNUSED kerf_arena *arena) {
  kerf_world_bear_losses(world, true);
  if (world->rank == 1) return fall_silent(world, arena);
  KERF_TRY(kerf_world_agree(world, NULL));
  return kerf_world_agree(world, world->rank == 2 ? KERF_ERROR(KERF_INVALID, "bad file") : NULL);
}

static void survivors_still_agree(void) {
  outcome seen = {0};
  run_on(4, agree_without_rank_1, &seen);
  for (int rank = 0; rank < 4; rank++)
    if (rank != 1)
      EXPECT_ERROR(seen.results[rank], KERF_INVALID, "bad file\n  while running rank 2");
}

static kerf_status leave_early(kerf_world *world, kerf_arena *arena) {
  return world->rank == 1 ? NULL : reduce(world, arena);
}

static void a_rank_that_leaves_is_named(void) {
  outcome seen = {0};
  run_on(2, leave_early, &seen);
  EXPECT_ERROR(seen.results[0], KERF_COMM, "left the job early");
}

// Returns the error of a later call.
static kerf_status fail_on_rank_1(kerf_world *world, kerf_arena *arena) {
  if (world->rank == 1) kerf_world_fail(world, KERF_ERROR(KERF_SYSTEM, "the disk is full"));
  kerf_status first = reduce(world, arena);
  if (!first) return NULL;
  kerf_status_free(first);
  return kerf_world_agree(world, NULL);
}

static void a_failure_poisons_every_rank(void) {
  outcome seen = {0};
  run_on(4, fail_on_rank_1, &seen);
  for (int rank = 0; rank < 4; rank++)
    EXPECT_ERROR(seen.results[rank], KERF_SYSTEM, "the disk is full\n  while running rank 1 on ");
}

static const kerf_packet *peek_at_nothing(kerf_transport *self, int peer) {
  (void)self;
  (void)peer;
  return NULL;
}

static kerf_status lose_data_to_rank_0(kerf_world *world, kerf_arena *arena) {
  kerf_transport_ops *deaf = kerf_arena_copy(arena, world->near->ops, sizeof *deaf);
  deaf->peek = peek_at_nothing;
  if (world->rank == 0) world->near->ops = deaf;
  return reduce(world, arena);
}

static void lost_data_is_noticed_while_heartbeats_still_come(void) {
  outcome seen = {0};
  run_on(2, lose_data_to_rank_0, &seen);
  EXPECT_ERROR(seen.results[0], KERF_COMM, "nothing that it sent over threads has come");
  CU_ASSERT(test_is_ok(seen.results[1]));
}

static void bad_options_are_refused(void) {
  kerf_world *world;
  EXPECT_ERROR(kerf_world_create_alone(&(kerf_world_options){.transport = "udp"}, &world),
               KERF_INVALID, "unknown transport 'udp'");
  EXPECT_ERROR(kerf_world_create_alone(&(kerf_world_options){.timeout_seconds = NAN}, &world),
               KERF_INVALID, "timeout");
  EXPECT_ERROR(kerf_world_create_threads(0, NULL, &world), KERF_INVALID, "at least one rank");
  EXPECT_ERROR(kerf_world_create_mpi(&world, NULL, &world), KERF_INVALID, "MPI is not running");
}

static void shared_memory_is_found_only_by_its_own_ticket(void) {
  kerf_shm_ticket ticket;
  REQUIRE_OK(kerf_shm_make(4096, &ticket));
  kerf_ring_memory first, second;
  REQUIRE_OK(kerf_shm_map(&ticket, 4096, &first));
  REQUIRE_OK(kerf_shm_map(&ticket, 4096, &second));
  ((volatile char *)first.start)[4095] = 7;
  CU_ASSERT_EQUAL(((volatile char *)second.start)[4095], 7);
  first.let_go(first.start, 4096);
  second.let_go(second.start, 4096);
  ticket.inode++;
  EXPECT_ERROR(kerf_shm_map(&ticket, 4096, &first), KERF_SYSTEM, "PID namespace");
  close((int)ticket.descriptor);
}

static void copy_first(const void *context, void *out, const void *const *inputs, int input_count,
                       size_t count) {
  (void)context;
  (void)input_count;
  memmove(out, inputs[0], count * sizeof(float));
}

static kerf_status measure_wrong_sums(kerf_world *world, kerf_arena *arena) {
  return kerf_measure_all_reduce(world, (kerf_reducer){copy_first},
                                 KERF_NEW(arena, kerf_all_reduce_timing, KERF_MEASURED_SIZES));
}

static void wrong_sums_are_not_timed(void) {
  outcome seen = {0};
  run_on(2, measure_wrong_sums, &seen);
  for (int rank = 0; rank < 2; rank++) EXPECT_ERROR(seen.results[rank], KERF_INTERNAL, "is wrong");
}

TEST_MAIN(TEST(a_slow_rank_is_named_and_not_taken_for_dead),
          TEST(a_silent_rank_is_named_with_the_collective), TEST(a_rank_that_leaves_is_named),
          TEST(a_failure_poisons_every_rank), TEST(news_reaches_ranks_that_are_no_neighbours),
          TEST(survivors_still_agree), TEST(lost_data_is_noticed_while_heartbeats_still_come),
          TEST(bad_options_are_refused), TEST(shared_memory_is_found_only_by_its_own_ticket),
          TEST(wrong_sums_are_not_timed))
