#include "base/clock.h"
#include "base/memory.h"
#include "comm/state.h"
#include "tests/comm/conformance.h"
#include "tests/comm/threads.h"
#include "tests/support/test.h"

#ifdef __SANITIZE_THREAD__
enum { TRIALS = 4 };  // It is twenty times as slow.
#else
enum { TRIALS = 20 };
#endif

static kerf_status conform(kerf_world *world, kerf_arena *arena) {
  (void)arena;
  return test_conformance(world, TRIALS);
}

// `hosts` makes the ranks believe that they are spread so; NULL leaves them on one host.
static void run_on(int size, const int *hosts, test_rank_main rank_main) {
  kerf_world *worlds[TEST_MAX_RANKS];
  kerf_status results[TEST_MAX_RANKS];
  REQUIRE_OK(kerf_world_create_threads(size, NULL, worlds));
  for (int i = 0; hosts && i < size * size; i++)
    worlds[i / size]->hosts[i % size] = hosts[i % size];
  test_on_worlds(worlds, size, rank_main, results);
  for (int rank = 0; rank < size; rank++) CU_ASSERT(test_is_ok(results[rank]));
}

static void threads_conform(void) {
  for (int size = 1; size <= 9; size++) run_on(size, NULL, conform);
}

static void two_levels_conform(void) {
  run_on(3, (int[]){0, 1, 2}, conform);
  run_on(4, (int[]){0, 0, 2, 2}, conform);
  run_on(6, (int[]){0, 1, 0, 3, 1, 0}, conform);
}

static kerf_status conform_briefly(kerf_world *world, KERF_UNUSED kerf_arena *arena) {
  return test_conformance(world, 1 + TRIALS / 8);
}

// One host has eleven ranks, one has two, and the other eight have one.
static const int uneven_hosts[21] = {0,  1, 0,  3, 0,  5, 0,  7, 0, 9, 0,
                                     11, 0, 13, 0, 15, 0, 17, 0, 1, 0};

static void deep_trees_conform(void) { run_on(21, uneven_hosts, conform_briefly); }

static kerf_status count_peers(kerf_world *world, kerf_arena *arena) {
  enum { LARGEST = 40000, MOST_PEERS = 16 };
  float *buffers = KERF_NEW(arena, float, (size_t)2 * LARGEST);
  for (int count = 1; count <= LARGEST; count *= 200) {
    kerf_collective_spec spec = test_spec(world, KERF_ALL_REDUCE, KERF_F32, count, arena);
    KERF_TRY(test_run(world, &spec, buffers, buffers + LARGEST, arena));
  }
  KERF_TRY(kerf_world_all_gather(world, buffers, buffers + LARGEST, 1024));
  KERF_TRY(kerf_world_agree(world, NULL));
  int peers = 0;
  for (int rank = 0; rank < world->size; rank++) peers += world->links[rank].sent > 0;
  return peers <= MOST_PEERS ? NULL : KERF_ERROR(KERF_CHECK_FAILED, "it has %d peers", peers);
}

static void a_rank_talks_to_few_of_many(void) { run_on(TEST_MAX_RANKS, NULL, count_peers); }

// With two levels each rank sends half of the data to the other host, and with one level it would
// send all of it. A packet of this world holds 32 KB.
static kerf_status count_packets_between_hosts(kerf_world *world, kerf_arena *arena) {
  enum { PACKETS = 32, COUNT = PACKETS * 8192 };
  kerf_collective_spec spec = test_spec(world, KERF_ALL_REDUCE, KERF_F32, COUNT, arena);
  float *buffers = KERF_NEW(arena, float, (size_t)2 * COUNT);
  KERF_TRY(test_run(world, &spec, buffers, buffers + COUNT, arena));
  uint64_t crossed = 0, grants = 2;
  for (int rank = 0; rank < 4; rank++)
    if (!kerf_world_same_host(world, rank, world->rank)) crossed += world->links[rank].sent;
  if (crossed == PACKETS / 2 + grants) return NULL;
  return KERF_ERROR(KERF_CHECK_FAILED, "%" PRIu64 " packets left the host", crossed);
}

static void data_crosses_between_hosts_once(void) {
  run_on(4, (int[]){0, 0, 2, 2}, count_packets_between_hosts);
}

// The same few numbers again and again, whose sums round by their order.
static kerf_status sum_at_every_size(kerf_world *world, kerf_arena *arena) {
  enum { PERIOD = 61, LARGEST = 50000 };
  float *send = KERF_NEW(arena, float, LARGEST), *receive = KERF_NEW(arena, float, LARGEST);
  float want[PERIOD];
  for (int i = 0; i < LARGEST; i++) send[i] = 1.0F / (float)(3 + 7 * world->rank + i % PERIOD);
  bool is_same = true;
  for (int count = PERIOD; count < LARGEST; count *= 5) {
    kerf_collective_spec spec = test_spec(world, KERF_ALL_REDUCE, KERF_F32, count, arena);
    KERF_TRY(test_run(world, &spec, send, receive, arena));
    for (int i = 0; i < count; i++) {
      if (count == PERIOD) want[i] = receive[i];
      is_same &= receive[i] == want[i % PERIOD];
    }
  }
  return is_same ? NULL : KERF_ERROR(KERF_CHECK_FAILED, "a sum depends on its place");
}

static void a_sum_has_one_order(void) {
  run_on(3, NULL, sum_at_every_size);
  run_on(4, (int[]){0, 0, 2, 2}, sum_at_every_size);
  run_on(6, (int[]){0, 1, 0, 3, 1, 0}, sum_at_every_size);
  run_on(21, uneven_hosts, sum_at_every_size);
}

static kerf_status repeat_without_allocating(kerf_world *world, kerf_arena *arena) {
  enum { COUNT = 20000 };
  kerf_collective_spec spec = test_spec(world, KERF_ALL_REDUCE, KERF_F32, COUNT, arena);
  float *buffers = KERF_NEW(arena, float, (size_t)2 * COUNT), gathered[TEST_MAX_RANKS];
  kerf_collective *collective;
  KERF_TRY(kerf_collective_plan(world, &spec, arena, &collective));
  void *scratch = kerf_arena_alloc(arena, kerf_collective_scratch_bytes(collective), 1);
  KERF_TRY(kerf_world_agree(world, NULL));
  size_t before = kerf_memory_now().allocations;
  for (int run = 0; run < 50; run++) {
    KERF_TRY(kerf_world_broadcast(world, buffers, COUNT));
    KERF_TRY(kerf_collective_start(collective, buffers, buffers + COUNT, scratch));
    KERF_TRY(kerf_world_wait_any(world, &collective, 1));
    KERF_TRY(kerf_world_all_gather(world, buffers, gathered, sizeof(float)));
  }
  bool allocated = kerf_memory_now().allocations != before;
  return kerf_world_agree(world, allocated ? KERF_ERROR(KERF_CHECK_FAILED, "it allocated") : NULL);
}

static void running_allocates_nothing(void) { run_on(3, NULL, repeat_without_allocating); }

// Rank 1 wants the last message first, so that it must keep more than its stash first holds.
static kerf_status receive_in_reverse(kerf_world *world, kerf_arena *arena) {
  enum { MESSAGES = 100, COUNT = KERF_EAGER_BYTES / sizeof(float) };
  kerf_collective_spec spec = test_spec(world, KERF_BROADCAST, KERF_F32, COUNT, arena);
  float *send = KERF_NEW(arena, float, COUNT), *receive = KERF_NEW(arena, float, COUNT);
  for (int i = 0; i < MESSAGES; i++) {
    spec.channel = world->rank == 0 ? i : MESSAGES - 1 - i;
    send[COUNT - 1] = (float)spec.channel;
    KERF_TRY(test_run(world, &spec, send, receive, arena));
    if (receive[COUNT - 1] != send[COUNT - 1]) return KERF_ERROR(KERF_CHECK_FAILED, "mixed up");
  }
  return NULL;
}

static void early_messages_are_kept(void) { run_on(2, NULL, receive_in_reverse); }

static void refuses(kerf_world *world, kerf_collective_spec spec, const char *fault) {
  kerf_collective *collective;
  EXPECT_ERROR(kerf_collective_plan(world, &spec, &test_arena, &collective), KERF_INVALID, fault);
}

static void bad_specs_are_refused(void) {
  kerf_world *world;
  REQUIRE_OK(kerf_world_create_alone(NULL, &world));
  const kerf_collective_spec good = test_spec(world, KERF_ALL_REDUCE, KERF_F32, 4, &test_arena);
  kerf_collective_spec specs[] = {good, good, good, good, good, good, good};
  specs[0].count = -1;
  specs[1].self = 1;
  specs[2].ranks = (int[]){1};
  specs[3].reducer.reduce = NULL;
  specs[4].element_size = 0;
  specs[5].channel = -1;
  specs[6].kind = KERF_ALL_TO_ALL;
  specs[6].receive_counts = (int64_t[]){5};
  static const char *const faults[] = {"count",   "no member", "not in the world", "reducer",
                                       "element", "channel",   "from itself"};
  for (size_t i = 0; i < KERF_COUNT(specs); i++) refuses(world, specs[i], faults[i]);
  kerf_world_destroy(world);
}

static kerf_collective *plan_one_of_two(kerf_world *world, int self, int64_t count) {
  kerf_collective_spec spec = test_spec(world, KERF_ALL_REDUCE, KERF_F32, count, &test_arena);
  spec.member_count = 2;
  spec.self = self;
  spec.devices = (int[]){0, 1};
  spec.ranks = (int[]){0, 0};
  kerf_collective *collective;
  REQUIRE_OK(kerf_collective_plan(world, &spec, &test_arena, &collective));
  return collective;
}

static void a_member_that_never_starts_is_an_error(void) {
  kerf_world *world;
  REQUIRE_OK(kerf_world_create_alone(NULL, &world));
  kerf_collective *first = plan_one_of_two(world, 0, 1);
  float send = 1, receive;
  REQUIRE_OK(kerf_collective_start(first, &send, &receive, NULL));
  EXPECT_ERROR(kerf_collective_start(first, &send, &receive, NULL), KERF_INVALID, "in flight");
  EXPECT_ERROR(kerf_world_wait_any(world, &first, 1), KERF_INTERNAL, "never started");
  kerf_world_destroy(world);
}

static void members_that_disagree_are_an_error(void) {
  kerf_world *world;
  REQUIRE_OK(kerf_world_create_alone(NULL, &world));
  float send[2] = {0}, receive[3];
  REQUIRE_OK(kerf_collective_start(plan_one_of_two(world, 0, 1), send, receive, NULL));
  EXPECT_ERROR(kerf_collective_start(plan_one_of_two(world, 1, 2), send, receive + 1, NULL),
               KERF_INTERNAL, "disagree");
  kerf_world_destroy(world);
}

// It is done at its `calls`-th call after the time `from`.
typedef struct slow_relay {
  double from;
  int calls;
} slow_relay;

static kerf_status count_down(void *context, KERF_UNUSED size_t received, size_t *filled,
                              bool *is_done) {
  slow_relay *relay = context;
  *filled = SIZE_MAX;
  *is_done = kerf_now() > relay->from && --relay->calls <= 0;
  return NULL;
}

// A long wait advances the world from several places, and any of them may finish the collective.
static void a_wait_ends_with_its_own_relay(void) {
  for (int calls = 4; calls < 10; calls++) {
    kerf_world *world;
    REQUIRE_OK(kerf_world_create_alone(&(kerf_world_options){0}, &world));
    double from = kerf_now() + 0.01;
    slow_relay relays[] = {{from, calls}, {from, 100}};
    kerf_collective *collectives[2];
    float values[4] = {0};
    for (int i = 0; i < 2; i++) {
      kerf_collective_spec spec = test_spec(world, KERF_ALL_REDUCE, KERF_F32, 1, &test_arena);
      spec.channel = i;
      REQUIRE_OK(kerf_collective_plan(world, &spec, &test_arena, &collectives[i]));
      kerf_collective_set_relay(collectives[i], (kerf_relay){count_down, &relays[i]});
      REQUIRE_OK(kerf_collective_start(collectives[i], &values[i], &values[2 + i], NULL));
    }
    REQUIRE_OK(kerf_world_wait_any(world, &collectives[0], 1));
    CU_ASSERT_FALSE(kerf_collective_done(collectives[1]));
    REQUIRE_OK(kerf_world_wait_any(world, &collectives[1], 1));
    kerf_world_destroy(world);
  }
}

TEST_MAIN(TEST(threads_conform), TEST(two_levels_conform), TEST(deep_trees_conform),
          TEST(a_rank_talks_to_few_of_many), TEST(data_crosses_between_hosts_once),
          TEST(a_sum_has_one_order), TEST(running_allocates_nothing), TEST(early_messages_are_kept),
          TEST(bad_specs_are_refused), TEST(a_member_that_never_starts_is_an_error),
          TEST(members_that_disagree_are_an_error), TEST(a_wait_ends_with_its_own_relay))
