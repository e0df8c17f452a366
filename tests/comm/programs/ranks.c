// A rank of a test job: comm_ranks SCENARIO TRANSPORT TIMEOUT NUMBER
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "comm/measure.h"
#include "launch/mpi_job.h"
#include "tests/comm/conformance.h"

typedef struct stage {
  kerf_world *world;
  kerf_arena *arena;
  double timeout;
  int number;      // Of trials, or of the rank that misbehaves.
  bool is_chosen;  // This rank is that one.
} stage;

static void sleep_timeouts(const stage *on, double timeouts) {
  usleep((useconds_t)(1e6 * timeouts * on->timeout));
}

static kerf_status reduce_a_while(const stage *on, int64_t runs) {
  enum { COUNT = 100000 };
  float *buffers = KERF_NEW(on->arena, float, (size_t)2 * COUNT);
  kerf_arena_mark mark = kerf_arena_here(on->arena);
  for (int64_t run = 0; run < runs; run++) {
    kerf_arena_rewind(on->arena, mark);
    kerf_collective_spec spec = test_spec(on->world, KERF_ALL_REDUCE, KERF_F32, COUNT, on->arena);
    KERF_TRY(test_run(on->world, &spec, buffers, buffers + COUNT, on->arena));
  }
  return NULL;
}

static kerf_status conform(const stage *on) { return test_conformance(on->world, on->number); }

static kerf_status be_slow(const stage *on) {
  if (on->is_chosen) sleep_timeouts(on, 2.5);
  return reduce_a_while(on, 1);
}

static kerf_status get_signal(const stage *on, int signal) {
  KERF_TRY(reduce_a_while(on, 3));
  if (on->is_chosen) raise(signal);
  return reduce_a_while(on, INT64_MAX);
}

static kerf_status get_stopped(const stage *on) { return get_signal(on, SIGSTOP); }

static kerf_status get_killed(const stage *on) { return get_signal(on, SIGKILL); }

static kerf_status fail_in_a_run(const stage *on) {
  if (on->is_chosen) kerf_world_fail(on->world, KERF_ERROR(KERF_SYSTEM, "the disk is on fire"));
  return reduce_a_while(on, 1);
}

static kerf_status refuse_together(const stage *on) {
  return kerf_world_agree(on->world, on->is_chosen ? KERF_ERROR(KERF_INVALID, "bad file") : NULL);
}

static kerf_status refuse_alone(const stage *on) {
  return on->is_chosen ? KERF_ERROR(KERF_INVALID, "bad file") : reduce_a_while(on, 1);
}

static kerf_status do_nothing(const stage *on) {
  (void)on;
  return NULL;
}

static kerf_status measure(const stage *on) {
  kerf_all_reduce_timing table[KERF_MEASURED_SIZES];
  KERF_TRY(kerf_measure_all_reduce(on->world, test_sum(KERF_F32), table));
  for (int i = 0; i < KERF_MEASURED_SIZES; i++)
    if (table[i].bytes != (size_t)4096 << i || table[i].seconds <= 0 || table[i].mpi_seconds <= 0)
      return KERF_ERROR(KERF_CHECK_FAILED, "row %d of the timings is not filled in", i);
  return NULL;
}

static void sum_bytes(const void *context, void *out, const void *const *inputs, int input_count,
                      size_t count) {
  (void)context;
  for (size_t i = 0; i < count; i++) {
    unsigned sum = 0;
    for (int k = 0; k < input_count; k++) sum += ((const uint8_t *)inputs[k])[i];
    ((uint8_t *)out)[i] = (uint8_t)sum;
  }
}

// Its period does not divide 2^31, so an index that wraps reads another value.
static uint8_t byte_at(size_t index) { return (uint8_t)(index + (index >> 8) + (index >> 31)); }

static kerf_status reduce_past_2_to_31(const stage *on) {
  size_t count = ((size_t)1 << 31) + 12345, size = (size_t)kerf_world_size(on->world);
  uint8_t *send = KERF_NEW(on->arena, uint8_t, count);
  uint8_t *receive = KERF_NEW(on->arena, uint8_t, count);
  for (size_t i = 0; i < count; i++) send[i] = byte_at(i);
  kerf_collective_spec spec =
      test_spec(on->world, KERF_ALL_REDUCE, KERF_U8, (int64_t)count, on->arena);
  spec.reducer.reduce = sum_bytes;
  KERF_TRY(test_run(on->world, &spec, send, receive, on->arena));
  KERF_TRY(
      kerf_world_broadcast(on->world, kerf_world_rank(on->world) == 0 ? receive : send, count));
  const uint8_t *copy = kerf_world_rank(on->world) == 0 ? receive : send;
  for (size_t i = 0; i < count; i++)
    if (receive[i] != (uint8_t)(size * byte_at(i)) || copy[i] != receive[i])
      return KERF_ERROR(KERF_CHECK_FAILED, "element %zu is wrong", i);
  return NULL;
}

typedef enum moment { NEVER, SLOW_AT_END, STOPPED_AT_START, STOPPED_AT_END } moment;

typedef struct scenario {
  const char *name;
  kerf_status (*play)(const stage *);
  moment mishap;         // What befalls the chosen rank while it has no world.
  bool single_threaded;  // Starts MPI as a caller of the library might.
} scenario;

static const scenario scenarios[] = {{"conform", conform},
                                     {"conform-single", conform, .single_threaded = true},
                                     {"huge", reduce_past_2_to_31},
                                     {"measure", measure},
                                     {"slow", be_slow},
                                     {"slow-at-end", do_nothing, SLOW_AT_END},
                                     {"stop", get_stopped},
                                     {"stop-at-start", do_nothing, STOPPED_AT_START},
                                     {"stop-at-end", do_nothing, STOPPED_AT_END},
                                     {"kill", get_killed},
                                     {"fail", fail_in_a_run},
                                     {"refuse-together", refuse_together},
                                     {"refuse-alone", refuse_alone}};

static void print_notice(void *context, const char *message) {
  (void)context;
  fprintf(stderr, "notice: %s\n", message);
}

static kerf_status play(const scenario *chosen, char **argv, const void *comm, int rank) {
  kerf_arena arena = {0};
  size_t held = kerf_memory_now().live_bytes;
  stage on = {
      .arena = &arena, .timeout = strtod(argv[3], NULL), .number = (int)strtol(argv[4], NULL, 10)};
  on.is_chosen = on.number == rank;
  if (on.is_chosen && chosen->mishap == STOPPED_AT_START) raise(SIGSTOP);
  kerf_world_options options = {argv[2], on.timeout, {print_notice}};
  KERF_TRY(comm ? kerf_world_create_mpi(comm, &options, &on.world)
                : kerf_world_create_alone(&options, &on.world));
  if (rank == 0)
    printf("transport %s %s\n", kerf_world_transport(on.world), kerf_world_provider(on.world));
  fflush(stdout);
  kerf_status status = chosen->play(&on);
  kerf_world_destroy(on.world);
  kerf_arena_release(&arena);
  if (on.is_chosen && chosen->mishap == STOPPED_AT_END) raise(SIGSTOP);
  if (on.is_chosen && chosen->mishap == SLOW_AT_END) sleep_timeouts(&on, 2.5);
  if (!status && kerf_memory_now().live_bytes > held)
    return KERF_ERROR(KERF_CHECK_FAILED, "%zu bytes were leaked",
                      kerf_memory_now().live_bytes - held);
  return status;
}

// Stands before MPI's own, and makes the file FINALIZE_MARK: an abort would lose printed text.
int MPI_Finalize(void) {
  const char *path = getenv("FINALIZE_MARK");
  FILE *mark = path ? fopen(path, "w") : NULL;
  if (mark) fclose(mark);
  return PMPI_Finalize();
}

// Twice, on a communicator in reverse order, since a caller's job may outlive many worlds.
static int play_as_a_caller(const scenario *chosen, char **argv) {
  MPI_Init(NULL, NULL);
  int rank;
  MPI_Comm reversed;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  MPI_Comm_rank(reversed, &rank);
  for (int round = 0; round < 2; round++) {
    kerf_status status = play(chosen, argv, &reversed, rank);
    if (!status) continue;
    fprintf(stderr, "%s\n", kerf_status_message(status));
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 5 && i < KERF_COUNT(scenarios); i++) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    if (scenarios[i].single_threaded) return play_as_a_caller(&scenarios[i], argv);
    kerf_mpi_job *job = kerf_mpi_job_start(strtod(argv[3], NULL));
    return kerf_mpi_job_finish(
        job, KERF_FATE_SHARED,
        play(&scenarios[i], argv, kerf_mpi_job_comm(job), kerf_mpi_job_rank(job)));
  }
  fprintf(stderr, "usage: comm_ranks SCENARIO TRANSPORT TIMEOUT NUMBER\n");
  return 2;
}
