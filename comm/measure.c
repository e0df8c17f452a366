#include "comm/measure.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "comm/state.h"
#include "comm/transport/mpi_wire.h"

enum {
  SMALLEST_BYTES = 4096,
  ROUNDS = 3,  // The two take turns, so that a busy spell of the machine slows both.
  MIN_RUNS = 3,
  MAX_RUNS = 200  // In a round.
};

static const double SECONDS_PER_ROUND = 0.02;

typedef struct bench {
  kerf_world *world;
  kerf_collective *collective;
  size_t count;
  float *input, *output;
  void *scratch;
  double *times;  // Of each rank.
} bench;

typedef kerf_status (*contender)(const bench *);

static kerf_status run_kerf(const bench *run) {
  KERF_TRY(kerf_collective_start(run->collective, run->input, run->output, run->scratch));
  return kerf_world_wait_any(run->world, &run->collective, 1);
}

// This blocks, and alone of kerf's calls to MPI has no deadline: the nonblocking form is slower.
static kerf_status run_mpi(const bench *run) {
  return kerf_mpi_status(MPI_Allreduce(MPI_IN_PLACE, run->input, (int)run->count, MPI_FLOAT,
                                       MPI_SUM, *(MPI_Comm *)run->world->mpi_comm),
                         "MPI_Allreduce");
}

// Small integers, whose sums are exact.
static float pattern(size_t index, int run) { return (float)((index + (size_t)run) & 255); }

// Sets `*seconds` to the time of the slowest rank.
static kerf_status time_once(const bench *run, contender all_reduce, int number, double *seconds) {
  for (size_t i = 0; i < run->count; i++) run->input[i] = pattern(i, number);
  // Twice, since a rank that had to wait long for the first may have been asleep.
  for (int barrier = 0; barrier < 2; barrier++) KERF_TRY(kerf_world_agree(run->world, NULL));
  double start = kerf_now();
  KERF_TRY(all_reduce(run));
  double elapsed = kerf_now() - start;
  KERF_TRY(kerf_world_all_gather(run->world, &elapsed, run->times, sizeof elapsed));
  *seconds = 0;
  for (int rank = 0; rank < run->world->size; rank++) *seconds = fmax(*seconds, run->times[rank]);
  return NULL;
}

static kerf_status check_sums(const bench *run, int number) {
  for (size_t i = 0; i < run->count; i++)
    if (run->output[i] != pattern(i, number) * (float)run->world->size)
      return KERF_ERROR(KERF_INTERNAL, "an all-reduce of %zu floats is wrong at element %zu",
                        run->count, i);
  return NULL;
}

static int compare_times(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

static double median(double *times, int count) {
  qsort(times, (size_t)count, sizeof *times, compare_times);
  return times[count / 2];
}

static kerf_status time_size(const bench *run, kerf_all_reduce_timing *row) {
  double own[ROUNDS * MAX_RUNS], library[ROUNDS * MAX_RUNS] = {0};
  double warm = 0;
  for (int i = 0; i < 2; i++) KERF_TRY(time_once(run, run_kerf, i, &warm));
  int runs = (int)fmax(MIN_RUNS, fmin(MAX_RUNS, SECONDS_PER_ROUND / warm));
  for (int first = 0; first < ROUNDS * runs; first += runs) {
    for (int i = first; i < first + runs; i++) KERF_TRY(time_once(run, run_kerf, i, &own[i]));
    KERF_TRY(kerf_world_agree(run->world, check_sums(run, first + runs - 1)));
    for (int i = first; i < first + runs && run->world->mpi_comm; i++)
      KERF_TRY(time_once(run, run_mpi, i, &library[i]));
  }
  row->seconds = median(own, ROUNDS * runs);
  row->mpi_seconds = median(library, ROUNDS * runs);
  return NULL;
}

static kerf_status measure_size(kerf_world *world, kerf_reducer sum_f32,
                                kerf_all_reduce_timing *row, kerf_arena *arena) {
  bench run = {.world = world, .count = row->bytes / sizeof(float)};
  run.times = KERF_NEW(arena, double, world->size);
  kerf_collective_spec spec = {.kind = KERF_ALL_REDUCE,
                               .member_count = world->size,
                               .self = world->rank,
                               .devices = world->all_ranks,
                               .ranks = world->all_ranks,
                               .element_size = sizeof(float),
                               .count = (int64_t)run.count,
                               .reducer = sum_f32};
  KERF_TRY(kerf_collective_plan(world, &spec, arena, &run.collective));
  run.input = kerf_alloc(2 * row->bytes + kerf_collective_scratch_bytes(run.collective));
  kerf_status status = kerf_world_agree(world, run.input ? NULL : kerf_out_of_memory());
  if (!status && run.input) {
    run.output = run.input + (kerf_collective_works_in_place(run.collective) ? 0 : run.count);
    run.scratch = run.input + 2 * run.count;
    status = time_size(&run, row);
  }
  kerf_free(run.input);
  return status;
}

static kerf_status measure(kerf_world *world, kerf_reducer sum_f32, kerf_all_reduce_timing *table,
                           kerf_arena *arena) {
  for (int i = 0; i < KERF_MEASURED_SIZES; i++) {
    table[i] = (kerf_all_reduce_timing){.bytes = (size_t)SMALLEST_BYTES << i};
    KERF_TRY(measure_size(world, sum_f32, &table[i], arena));
  }
  return NULL;
}

kerf_status kerf_measure_all_reduce(kerf_world *world, kerf_reducer sum_f32,
                                    kerf_all_reduce_timing table[KERF_MEASURED_SIZES]) {
  KERF_RETURN_GUARDED(scratch, measure(world, sum_f32, table, scratch));
}
