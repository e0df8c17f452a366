// Each rate comes from a small graph that is compiled and run like any model. It is the rate at
// which the cost model would give that graph the time that it took.
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "graph/build.h"
#include "graph/variable.h"
#include "partitioner/planner/cost.h"
#include "runtime/execute/engine.h"
#include "runtime/planning/rates.h"

enum { MOST_RUNS = 256, FEWEST_RUNS = 5, PASSES = 4 };
static const double SECONDS_PER_PROBE = 0.04;
// Sums of about a thousand products keep their size, so nothing overflows or turns subnormal.
static const float FILLER = 0x1p-10F;

static kerf_value *input(kerf_builder *b, kerf_shape shape) {
  return kerf_block_add_arg(b, b->block, &(kerf_type){KERF_F32, shape});
}

// A variable, since a constant of one value would be folded.
static kerf_value *weight(kerf_builder *b, kerf_shape shape) {
  kerf_arena *arena = b->graph->arena;
  kerf_variable *variable = KERF_NEW(arena, kerf_variable, 1);
  *variable =
      (kerf_variable){kerf_arena_printf(arena, "w%d", b->graph->op_count), {KERF_F32, shape}};
  kerf_variable_from_memory(variable, &FILLER, true);
  return kerf_build_variable(b, variable);
}

static kerf_value *layers(kerf_builder *b, int64_t rows, int64_t width, int count) {
  kerf_value *x = input(b, KERF_SHAPE(rows, width));
  for (int i = 0; i < count; i++)
    x = kerf_build_dot(b, x, weight(b, KERF_SHAPE(width, width)), (kerf_list){0}, (kerf_list){0},
                       KERF_LIST(1), KERF_LIST(0));
  return x;
}

static kerf_value *probe_launches(kerf_builder *b) { return layers(b, 1, 4, 12); }
static kerf_value *probe_memory(kerf_builder *b) { return layers(b, 1, 1024, 24); }
static kerf_value *probe_matmul(kerf_builder *b) { return layers(b, 132, 1024, 2); }

static kerf_value *probe_vector(kerf_builder *b) {
  kerf_value *x = input(b, KERF_SHAPE(512, 768)), *y = input(b, KERF_SHAPE(512, 768));
  kerf_value *gate = kerf_build_unary(b, KERF_OP_TANH, kerf_build_binary(b, KERF_OP_ADD, x, y));
  return kerf_build_binary(b, KERF_OP_SUBTRACT, kerf_build_binary(b, KERF_OP_MULTIPLY, x, gate), y);
}

// Dilated, so that it is a plain sum: the cost model counts Winograd's savings by itself.
static kerf_value *probe_convolution(kerf_builder *b) {
  kerf_shape image = KERF_SHAPE(1, 28, 28, 128);
  kerf_list ones = KERF_LIST(1, 1), twos = KERF_LIST(2, 2);
  kerf_attrs attrs = {.type = {KERF_F32, image},
                      .convolution = {{KERF_LIST(3, 3), ones, twos, twos, ones, twos}, 1, 1}};
  kerf_value *x = input(b, image);
  for (int i = 0; i < 2; i++)
    x = kerf_build(b, KERF_OP_CONVOLUTION, &attrs,
                   (kerf_value *[]){x, weight(b, KERF_SHAPE(3, 3, 128, 128))}, 2);
  return x;
}

static kerf_value *probe_attention(kerf_builder *b) {
  kerf_shape heads = KERF_SHAPE(48, 128, 64), square = KERF_SHAPE(48, 128, 128);
  kerf_value *query = input(b, heads), *key = input(b, heads), *value = input(b, heads);
  kerf_list batch = KERF_LIST(0), last = KERF_LIST(2);
  kerf_value *scores =
      kerf_build_unary(b, KERF_OP_EXP, kerf_build_dot(b, query, key, batch, batch, last, last));
  kerf_value *sums = kerf_build_broadcast(b, kerf_build_combine(b, KERF_OP_ADD, scores, last),
                                          square, KERF_LIST(0, 1));
  return kerf_build_dot(b, kerf_build_binary(b, KERF_OP_DIVIDE, scores, sums), value, batch, batch,
                        last, KERF_LIST(1));
}

// Each depends most on its own rate, and a little on the others.
static kerf_value *(*const probes[KERF_RATE_COUNT])(kerf_builder *) = {
    [KERF_RATE_MATMUL] = probe_matmul,       [KERF_RATE_CONVOLUTION] = probe_convolution,
    [KERF_RATE_ATTENTION] = probe_attention, [KERF_RATE_VECTOR] = probe_vector,
    [KERF_RATE_MEMORY] = probe_memory,       [KERF_RATE_LAUNCHES] = probe_launches};

typedef struct bench {
  kerf_session *session;
  kerf_arena arena;
  kerf_world *alone;
  kerf_engine *engine;
  kerf_rank_program *program;
  void **args, *result;
  kerf_workload workloads[KERF_RATE_COUNT];
  double seconds[KERF_RATE_COUNT];
} bench;

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

double kerf_quantile(double *values, int count, double part) {
  qsort(values, (size_t)count, sizeof *values, ascending);
  return values[(int)(count * part)];
}

static void *filled(kerf_arena *arena, const kerf_value *value) {
  int64_t count = kerf_shape_count(&value->type.shape);
  float *data = KERF_NEW(arena, float, count);
  for (int64_t i = 0; i < count; i++) data[i] = FILLER;
  return data;
}

static kerf_status set_up(bench *run, kerf_rate rate) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&run->arena));
  kerf_value *result = probes[rate](&b);
  kerf_block_add_result(&b, b.block, result);
  KERF_TRY(kerf_builder_take_status(&b));
  run->args = KERF_NEW(&run->arena, void *, b.block->args.count);
  for (int i = 0; i < b.block->args.count; i++)
    run->args[i] = filled(&run->arena, b.block->args.at[i]);
  run->result = filled(&run->arena, result);
  kerf_cluster one = kerf_cluster_of(&run->arena, 1, (kerf_rank_rates){0});
  KERF_TRY(kerf_survey_graph(kerf_target_for(&run->session->cpu, NULL, KERF_F32_BY_F32),
                             &run->arena, b.graph, &one, 1, &run->workloads[rate]));
  if (!run->alone) KERF_TRY(kerf_world_create_alone(&(kerf_world_options){0}, &run->alone));
  if (!run->engine)
    KERF_TRY(
        kerf_engine_create(&(kerf_engine_options){run->session->cpu, run->alone, 1}, &run->engine));
  KERF_TRY(
      kerf_rank_program_compile(run->engine, (const kerf_graph *[]){b.graph}, NULL, &run->program));
  return kerf_rank_program_prepare(run->program);
}

static kerf_status set_up_guarded(bench *run, kerf_rate rate) {
  KERF_RETURN_GUARDED(scratch, set_up(run, rate));
}

static kerf_status time_program(const bench *run, double *seconds) {
  double times[MOST_RUNS], end = kerf_now() + SECONDS_PER_PROBE;
  int count = 0;
  while (count < FEWEST_RUNS || (count < MOST_RUNS && kerf_now() < end)) {
    double start = kerf_now();
    KERF_TRY(
        kerf_rank_program_run(run->program, (const void *const *)run->args, &run->result, NULL));
    times[count++] = kerf_now() - start;
  }
  double typical = kerf_quantile(times, count, 0.25);
  if (*seconds == 0 || typical < *seconds) *seconds = typical;
  return NULL;
}

// Moves each rate towards the one that explains its probe, within reach of where it started.
static void fit_rates(const bench *run, kerf_rank_rates *rates) {
  enum { ROUNDS = 12, MOST_FACTOR = 1000 };
  kerf_rank_rates start = *rates;
  for (int round = 0; round < ROUNDS; round++) {
    for (int r = 0; r < KERF_RATE_COUNT; r++) {
      double predicted = 0;
      for (int i = 0; i < run->workloads[r].tasks.count; i++)
        predicted += kerf_kernel_seconds(&run->workloads[r].tasks.at[i], rates);
      double rate = rates->per_second[r] * predicted / run->seconds[r];
      rates->per_second[r] =
          fmin(fmax(rate, start.per_second[r] / MOST_FACTOR), start.per_second[r] * MOST_FACTOR);
    }
  }
}

kerf_status kerf_measure_kernels(kerf_session *session, kerf_rank_rates *out) {
  bench run = {session};
  kerf_status status = NULL;
  // A passing load should not be saved, so each probe gets several turns, and its best one counts.
  for (int turn = 0; turn < PASSES * KERF_RATE_COUNT && !status; turn++) {
    kerf_rate rate = (kerf_rate)(turn % KERF_RATE_COUNT);
    run.workloads[rate] = (kerf_workload){0};
    status = kerf_session_agree(session, set_up_guarded(&run, rate));
    if (!status) status = kerf_session_agree(session, time_program(&run, &run.seconds[rate]));
    kerf_rank_program_destroy(run.program);
    run.program = NULL;
  }
  const kerf_rank_info *self = &session->ranks[kerf_session_rank(session)];
  *out = kerf_default_rates(self->isa, self->threads);
  if (!status) fit_rates(&run, out);
  kerf_engine_destroy(run.engine);
  kerf_world_destroy(run.alone);
  kerf_arena_release(&run.arena);
  return status;
}
