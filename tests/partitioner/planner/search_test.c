// The clusters here are very slow, so that graphs which are quick to run are worth splitting.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/passes/loops.h"
#include "partitioner/planner/choice.h"
#include "partitioner/planner/emit.h"
#include "runtime/planning/choose.h"
#include "tests/partitioner/sketch.h"

static kerf_session *session;
static kerf_runner runner;  // Lends the profiler the session's kernels.

static kerf_cluster slow_cluster(int ranks) {
  kerf_rank_rates rates = kerf_default_rates("avx2", 1);
  for (int r = 0; r < KERF_RATE_LAUNCHES; r++) rates.per_second[r] /= 1e4;
  kerf_cluster cluster = kerf_cluster_of(&test_arena, ranks, rates);
  cluster.links[KERF_NEAR].bytes_per_second /= 1e3;
  return cluster;
}

static void slow_down(kerf_cluster *cluster, int rank, double factor) {
  for (int r = 0; r < KERF_RATE_COUNT; r++) cluster->ranks[rank].per_second[r] /= factor;
}

static void limit_memory(kerf_cluster *cluster, double bytes) {
  for (int rank = 0; rank < cluster->rank_count; rank++) cluster->ranks[rank].memory = bytes;
}

static kerf_verdict weigh(const kerf_problem *problem, const kerf_choice *choice) {
  kerf_trial trial = {0};
  REQUIRE_OK(kerf_try_choice(problem, choice, NULL, NULL, &trial));
  return trial.verdict;
}

static void end_session(void) { kerf_session_destroy(session); }

static kerf_problem problem_of(const sketch *s, const kerf_cluster *cluster) {
  if (!session) {
    REQUIRE_OK(kerf_session_create(
        &(kerf_session_options){sizeof(kerf_session_options), .threads = 1}, &session));
    REQUIRE(atexit(end_session) == 0);
  }
  runner.session = session;
  return (kerf_problem){s->b.graph, .cluster = cluster, .profiler = kerf_profiler_of(&runner)};
}

static sketch *perceptron(int rows, int width, int layers) {
  sketch *s = sketch_new();
  kerf_value *x = sketch_input(s, "x", KERF_SHAPE(rows, width));
  for (int i = 0; i < layers; i++)
    x = kerf_build_unary(&s->b, KERF_OP_TANH,
                         sketch_dense(s, kerf_arena_printf(&test_arena, "layer.%d", i), x,
                                      i % 2 ? width : 2 * width));
  sketch_return(s, x);
  return s;
}

static kerf_partition_options options_for(const kerf_problem *problem, const kerf_choice *choice) {
  kerf_partition_options options = problem->options;
  options.ranks = problem->cluster->rank_count;
  kerf_apply_choice(choice, &options);
  return options;
}

// Also runs the plan against the reference.
static kerf_choice search(sketch *s, const kerf_problem *problem) {
  kerf_choice choice;
  REQUIRE_OK(kerf_search_plan(&test_arena, problem, &choice));
  kerf_partition_options options = options_for(problem, &choice);
  CU_ASSERT(runs_right(s, plan_with(s, &options)));
  return choice;
}

static bool is_pure(const kerf_shape_choice *shape) {
  return (shape->stages > 1) + (shape->data > 1) + (shape->model > 1) <= 1;
}

static double best_weights(const kerf_problem *problem, kerf_shape_choice shape) {
  static const int in_order[] = {0, 1, 2, 3, 4, 5, 6, 7};
  kerf_weight_choices weights = kerf_list_weight_choices(&test_arena, problem->graph);
  double best = INFINITY;
  for (int i = 0; i < (shape.model > 1 ? weights.count : 1); i++) {
    shape.weights = weights.at[i];
    kerf_choice choice = kerf_choose_ranks(&test_arena, problem->cluster, &shape, in_order);
    kerf_verdict verdict = weigh(problem, &choice);
    if (verdict.memory_used <= 1) best = fmin(best, verdict.score);
  }
  return best;
}

// The least score of all choices that fit.
static double exhaust(const kerf_problem *problem, int rows, bool only_pure) {
  int ranks = problem->cluster->rank_count;
  double best = INFINITY;
  kerf_shape_choice shape = {0};
  for (shape.stages = 1; shape.stages <= ranks; shape.stages++)
    for (shape.data = 1; shape.stages * shape.data <= ranks; shape.data++)
      for (shape.model = 1; kerf_ranks_used(&shape) <= ranks; shape.model++)
        for (shape.microbatches = 1; shape.microbatches <= kerf_min(rows, 16L * shape.stages);
             shape.microbatches *= 2)
          if (!only_pure || is_pure(&shape)) best = fmin(best, best_weights(problem, shape));
  return best;
}

static double score_of(const kerf_problem *problem, const kerf_choice *choice) {
  kerf_verdict verdict = weigh(problem, choice);
  CU_ASSERT(verdict.memory_used <= 1);
  return verdict.score;
}

static void it_matches_an_exhaustive_search(void) {
  unsigned axes_chosen = 0;
  for (int seed = 0; seed < 24; seed++) {
    int rows = (1 << seed % 4) * (seed % 3 ? 1 : 4), ranks = 2 + seed / 4 % 5;
    // A long batch and a slower rank call for a pipeline.
    bool is_uneven = seed == 3 || seed == 6;
    if (is_uneven) rows = 384;
    sketch *s = perceptron(rows, 32 + 16 * (seed % 3), is_uneven ? 12 : 2 + 4 * (seed % 2));
    kerf_cluster cluster = slow_cluster(ranks);
    cluster.links[KERF_FAR].bytes_per_second = seed % 7 < 3 ? 2e4 : 1e6;
    for (int rank = 0; seed >= 8 && rank < ranks; rank++)
      cluster.hosts[rank] = rank - rank % (1 + seed % 2);
    kerf_problem problem = problem_of(s, &cluster);
    if (is_uneven) slow_down(&cluster, ranks - 1, 2);
    problem.goal = seed % 8 == 7 || seed == 18 ? KERF_FOR_THROUGHPUT : KERF_FOR_LATENCY;
    kerf_choice choice = search(s, &problem);
    double found = score_of(&problem, &choice);
    double best = exhaust(&problem, rows, false);
    if (found != best) printf("seed %d: found %g, but the best is %g\n", seed, found, best);
    CU_ASSERT_EQUAL(found, best);
    axes_chosen |=
        (choice.shape.stages > 1) | (choice.shape.data > 1) << 1 | (choice.shape.model > 1) << 2;
  }
  CU_ASSERT_EQUAL(axes_chosen, 7);
}

// `model` alone leaves each rank the whole of the wide input, and `data` alone all the weights. A
// single layer has no stages, and the sum over its rows leaves no micro-batches.
static void it_finds_the_plan_when_only_a_mixed_one_fits(void) {
  sketch *s = sketch_new();
  kerf_value *x = sketch_input(s, "x", KERF_SHAPE(128, 1));
  x = kerf_build_broadcast(&s->b, x, KERF_SHAPE(128, 256), KERF_LIST(0, 1));
  x = kerf_build_binary(&s->b, KERF_OP_MULTIPLY, x, kerf_build_iota(&s->b, &x->type, 1));
  x = sketch_dense(s, "wide", kerf_build_unary(&s->b, KERF_OP_TANH, x), 256);
  sketch_return(s, kerf_build_combine(&s->b, KERF_OP_ADD, x, KERF_LIST(0, 1)));
  kerf_cluster cluster = slow_cluster(8);
  kerf_problem problem = problem_of(s, &cluster);
  double limit = 1 << 20;
  do limit_memory(&cluster, limit *= 0.9);
  while (isfinite(exhaust(&problem, 2, true)));
  kerf_choice choice = search(s, &problem);
  CU_ASSERT(!is_pure(&choice.shape));
  CU_ASSERT(score_of(&problem, &choice) <= exhaust(&problem, 2, false));
}

static void a_table_is_split_only_when_memory_demands_it(void) {
  sketch *s = sketch_new();
  kerf_value *table = sketch_weight(s, "table", KERF_SHAPE(8191, 32));
  kerf_value *x = kerf_build_take(&s->b, table, sketch_indices(s, "ids", KERF_SHAPE(1, 6), 8191));
  sketch_return(s, sketch_dense(s, "down", sketch_dense(s, "up", x, 128), 32));
  kerf_cluster cluster = slow_cluster(4);
  kerf_problem problem = problem_of(s, &cluster);
  CU_ASSERT_EQUAL(search(s, &problem).shape.weights.smallest_table, 0);
  limit_memory(&cluster, 400e3);
  kerf_choice choice = search(s, &problem);
  kerf_partition_options options = options_for(&problem, &choice);
  CU_ASSERT(variable_box(plan_with(s, &options), "table", 0).shape.dims[0] <= 2731);

  limit_memory(&cluster, 160e3);
  kerf_status refusal = kerf_search_plan(&test_arena, &problem, &choice);
  REQUIRE(kerf_status_code(refusal) == KERF_NO_MEMORY);
  int enough = (int)strtol(strrchr(kerf_status_message(refusal), ';') + 1, NULL, 10);
  EXPECT_ERROR(refusal, KERF_NO_MEMORY, "ranks would");
  REQUIRE(enough > 4);
  cluster = kerf_cluster_resized(&test_arena, &cluster, enough);
  search(s, &problem);
  limit_memory(&cluster, 100);
  EXPECT_ERROR(kerf_search_plan(&test_arena, &problem, &choice), KERF_NO_MEMORY, "raise the limit");
}

static void every_device_keeps_to_the_limit(void) {
  sketch *s = perceptron(64, 32, 2);
  kerf_cluster cluster = slow_cluster(4);
  kerf_problem problem = problem_of(s, &cluster);
  int planned = 0;
  for (int limit = 14000; limit < 40000; limit += 3000) {
    limit_memory(&cluster, limit);
    kerf_choice choice;
    kerf_status status = kerf_search_plan(&test_arena, &problem, &choice);
    if (status) {
      EXPECT_ERROR(status, KERF_NO_MEMORY, "no plan");
      continue;
    }
    planned++;
    kerf_partition_options options = options_for(&problem, &choice);
    const kerf_plan *plan = plan_with(s, &options);
    for (int device = 0; device < plan->device_count; device++) {
      kerf_workload workload;
      REQUIRE_OK(problem.profiler.profile(&runner, &test_arena, plan, device, &cluster, &workload));
      CU_ASSERT(workload.weight_bytes + workload.activation_bytes <= (size_t)limit);
    }
  }
  CU_ASSERT(planned > 4);
}

static void a_slower_rank_gets_less_or_nothing(void) {
  sketch *s = perceptron(1, 64, 2);
  kerf_cluster cluster = slow_cluster(3);
  kerf_problem problem = problem_of(s, &cluster);
  slow_down(&cluster, 0, 20);
  kerf_choice choice = search(s, &problem);
  REQUIRE(kerf_ranks_used(&choice.shape) == 2);
  CU_ASSERT(choice.ranks[0] == 1 && choice.ranks[1] == 2);

  s = perceptron(384, 32, 12);
  cluster = slow_cluster(2);
  slow_down(&cluster, 1, 2);
  problem = problem_of(s, &cluster);
  choice = search(s, &problem);
  REQUIRE(choice.shape.stages == 2);
  CU_ASSERT_EQUAL(choice.shares[0], 2 * choice.shares[1]);
}

static void a_small_model_stays_on_one_rank(void) {
  sketch *s = perceptron(4, 32, 2);
  kerf_cluster cluster = kerf_cluster_of(&test_arena, 8, kerf_default_rates("avx2", 1));
  kerf_problem problem = problem_of(s, &cluster);
  kerf_choice choice = search(s, &problem);
  CU_ASSERT_EQUAL(kerf_ranks_used(&choice.shape), 1);
}

static void a_partial_config_is_kept(void) {
  sketch *s = perceptron(64, 32, 2);
  kerf_cluster cluster = slow_cluster(4);
  kerf_problem problem = problem_of(s, &cluster);
  CU_ASSERT_EQUAL(search(s, &problem).shape.model, 1);
  kerf_config *config;
  REQUIRE_OK(try_config("place: [{match: layer.1.weight, shard: [null, model]}]", &config));
  problem.options.config = config;
  kerf_choice choice = search(s, &problem);
  CU_ASSERT(choice.shape.model == 2 && choice.shape.data == 2);
}

static void an_emitted_config_gives_the_same_plan(void) {
  static const kerf_shape_choice shapes[] = {
      {1, 1, 1, 1}, {1, 2, 2, 1}, {2, 1, 3, 2}, {1, 1, 5, 1, {KERF_SPLIT_ALL_LAYERS, 0, 1}}};
  static const int order[] = {5, 0, 2, 3, 1, 4};
  sketch *s = sketch_encoder((encoder_size){4, 6, 6, 4, 2, true}, false);
  kerf_cluster cluster = slow_cluster(6);
  slow_down(&cluster, 4, 3);
  kerf_problem problem = problem_of(s, &cluster);
  for (size_t i = 0; i < KERF_COUNT(shapes); i++) {
    kerf_choice choice = kerf_choose_ranks(&test_arena, &cluster, &shapes[i], order);
    kerf_partition_options options = options_for(&problem, &choice), again = {.ranks = 6};
    kerf_plan *plan = plan_with(s, &options);
    kerf_config *config;
    REQUIRE_OK(try_config(kerf_emit_config(&test_arena, plan, &options, true), &config));
    again.config = config;
    REQUIRE_OK(kerf_choose_mesh(NULL, config, NULL, 6, &again.mesh));
    kerf_plan *same = plan_with(s, &again);
    CU_ASSERT_EQUAL(same->hash, plan->hash);
    CU_ASSERT_EQUAL(bytes_moved(same), bytes_moved(plan));
    CU_ASSERT(runs_right(s, same));
  }
}

static kerf_value *convolve(sketch *s, kerf_value *x, int size, int64_t features) {
  kerf_list ones = KERF_LIST(1, 1), padding = KERF_LIST(size / 2, size / 2);
  kerf_attrs attrs = {
      .type = {KERF_F32, KERF_SHAPE(1, 4, 4, features)},
      .convolution = {{KERF_LIST(size, size), ones, padding, padding, ones, ones}, 1, 1}};
  kerf_value *filter =
      sketch_weight(s, kerf_arena_printf(&test_arena, "filter%d", s->b.graph->op_count),
                    KERF_SHAPE(size, size, x->type.shape.dims[3], features));
  x = kerf_build(&s->b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){x, filter}, 2);
  return kerf_build_unary(&s->b, KERF_OP_TANH, x);
}

static void bottlenecks_exchange_only_their_narrow_tensors(void) {
  sketch *s = sketch_new();
  kerf_value *x = convolve(s, sketch_input(s, "x", KERF_SHAPE(1, 4, 4, 8)), 1, 32);
  for (int block = 0; block < 3; block++) {
    kerf_value *inner = convolve(s, convolve(s, x, 1, 8), 3, 8);
    x = kerf_build_binary(&s->b, KERF_OP_ADD, x, convolve(s, inner, 1, 32));
  }
  sketch_return(s, x);
  kerf_plan *plan = plan_for(s, "model=2");
  kerf_graph *lowered;
  REQUIRE_OK(kerf_lower(&test_arena, plan, 0, &lowered));
  CU_ASSERT_EQUAL(2 * kerf_graph_flops(lowered), kerf_graph_flops(s->b.graph));
  for (int i = 0; i < plan->collectives.count; i++)
    CU_ASSERT(plan->collectives.at[i].bytes <= 4 * 4 * 8 * 4);
  CU_ASSERT(runs_right(s, plan));
}

static void a_training_step_keeps_its_state_whole(void) {
  sketch *s = sketch_new();
  kerf_value *w = sketch_input(s, "w", KERF_SHAPE(8, 4)),
             *x = sketch_input(s, "x", KERF_SHAPE(6, 8));
  kerf_value *moment = sketch_input(s, "moment", KERF_SHAPE(8, 4));
  kerf_value *gradient = kerf_build_dot(&s->b, x, sketch_matmul(s, x, w), (kerf_list){0},
                                        (kerf_list){0}, KERF_LIST(0), KERF_LIST(0));
  moment = kerf_build_binary(&s->b, KERF_OP_ADD, moment, gradient);
  sketch_return(s, kerf_build_binary(&s->b, KERF_OP_SUBTRACT, w, moment));
  sketch_return(s, moment);
  kerf_plan *plan = plan_for(s, "data=2");
  CU_ASSERT(costs(plan, "all_reduce=1"));
  CU_ASSERT(runs_right(s, plan));
}

TEST_MAIN(TEST(it_matches_an_exhaustive_search), TEST(it_finds_the_plan_when_only_a_mixed_one_fits),
          TEST(a_table_is_split_only_when_memory_demands_it), TEST(every_device_keeps_to_the_limit),
          TEST(a_slower_rank_gets_less_or_nothing), TEST(a_small_model_stays_on_one_rank),
          TEST(a_partial_config_is_kept), TEST(an_emitted_config_gives_the_same_plan),
          TEST(bottlenecks_exchange_only_their_narrow_tensors),
          TEST(a_training_step_keeps_its_state_whole))
