// Model-parallel layers on two ranks, which are threads that may believe they are on two hosts.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "comm/state.h"
#include "graph/passes.h"
#include "partitioner/partition.h"
#include "tests/compiler/harness.h"

enum { RANKS = 2, LAYERS = 2, RUNS = 2, MOST_SPANS = 1000 };

typedef struct rank {
  pthread_t thread;
  kerf_engine_options options;
  kerf_graph *graph;
  const kerf_tensor *args, *results;
  kerf_launch_span spans[MOST_SPANS];
  int span_count;
} rank;

// Keeps only the all-reduces and the matmuls, whose names are literals.
static void record(void *context, const kerf_launch_span *span) {
  rank *self = context;
  bool kept = strcmp(span->name, "all_reduce") == 0 || strcmp(span->name, "matmul") == 0;
  if (kept && self->span_count < MOST_SPANS) self->spans[self->span_count++] = *span;
}

static void *run_rank(void *context) {
  rank *self = context;
  kerf_status status = run_on_engine(&self->options, self->graph, self->args, self->results);
  kerf_world_destroy(self->options.world);
  kerf_pool_destroy(self->options.cpu.pool);
  return status;
}

typedef struct outcome {
  const kerf_tensor *result;
  int all_reduces, overlapped;  // On rank 0; the second, those with a matmul inside.
} outcome;

static outcome summarize(const rank *root) {
  outcome seen = {root->results};
  for (int i = 0; i < root->span_count; i++) {
    const kerf_launch_span *span = &root->spans[i];
    bool covers = false;
    for (int k = 0; span->in_flight && k < root->span_count; k++)
      covers |= !root->spans[k].in_flight && root->spans[k].start >= span->start &&
                root->spans[k].end <= span->end;
    seen.all_reduces += span->in_flight;
    seen.overlapped += covers;
  }
  return seen;
}

static outcome run_split(const kerf_graph *graph, const kerf_tensor *args, bool two_hosts) {
  kerf_partition_options options = {.mesh = {1, {"model"}, {RANKS}}};
  kerf_plan *plan = NULL;
  REQUIRE_OK(kerf_partition(&test_arena, graph, &options, &plan));
  kerf_world *worlds[RANKS];
  REQUIRE_OK(kerf_world_create_threads(RANKS, &(kerf_world_options){0}, worlds));
  rank *ranks = KERF_NEW(&test_arena, rank, RANKS);
  for (int r = 0; r < RANKS; r++) {
    kerf_pool *pool = NULL;
    REQUIRE_OK(kerf_pool_create(1, NULL, &pool));
    worlds[r]->hosts[1] = two_hosts;
    ranks[r].options = (kerf_engine_options){cpu_with(pool), worlds[r], RANKS, .trace = record,
                                             .trace_context = &ranks[r]};
    ranks[r].args = args;
    ranks[r].results = blank_results(graph);
    REQUIRE_OK(kerf_lower(&test_arena, plan, r, &ranks[r].graph));
    REQUIRE_OK(kerf_simplify(&test_arena, ranks[r].graph, &ranks[r].graph));
  }
  for (int r = 0; r < RANKS; r++)
    REQUIRE(pthread_create(&ranks[r].thread, NULL, run_rank, &ranks[r]) == 0);
  for (int r = 0; r < RANKS; r++) {
    void *status = NULL;
    pthread_join(ranks[r].thread, &status);
    CU_ASSERT(test_is_ok(status));
  }
  return summarize(&ranks[0]);
}

static void pieces_overlap_matmuls_between_hosts_and_change_no_bit(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(2, 67, 64));
  for (int layer = 0; layer < LAYERS; layer++) x = layer_encoder(&b, x, 4, false);
  const kerf_graph *graph = finish_graph(&b, x);
  const kerf_tensor *args = random_args(graph);

  outcome near = run_split(graph, args, false), far = run_split(graph, args, true);
  setenv("KERF_OVERLAP", "0", 1);
  outcome plain = run_split(graph, args, true);
  unsetenv("KERF_OVERLAP");

  CU_ASSERT(is_close(near.result, reference_results(b.graph, args)));
  CU_ASSERT_EQUAL(memcmp(far.result->data, near.result->data, kerf_type_bytes(&x->type)), 0);
  CU_ASSERT_EQUAL(memcmp(plain.result->data, near.result->data, kerf_type_bytes(&x->type)), 0);
  CU_ASSERT_EQUAL(near.all_reduces, RUNS * LAYERS * 2);
  CU_ASSERT_EQUAL(far.all_reduces, 4 * near.all_reduces);
  CU_ASSERT_EQUAL(far.overlapped, far.all_reduces - RUNS);  // All but the model's last piece.
  CU_ASSERT_EQUAL(plain.overlapped, 0);
}

// Large enough for the sums to overwrite the partial products.
static void large_all_reduces_on_one_host_work_in_place(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = layer_input(&b, KERF_SHAPE(4200, 64));
  for (int layer = 0; layer < LAYERS; layer++) {
    kerf_value *inner = kerf_build_unary(&b, KERF_OP_TANH, layer_dense(&b, x, 128));
    x = kerf_build_binary(&b, KERF_OP_ADD, x, layer_dense(&b, inner, 64));
  }
  const kerf_graph *graph = finish_graph(&b, x);
  const kerf_tensor *args = random_args(graph);
  outcome near = run_split(graph, args, false);
  CU_ASSERT_EQUAL(near.all_reduces, RUNS * LAYERS);
  CU_ASSERT(is_close(near.result, reference_results(b.graph, args)));
}

TEST_MAIN(TEST(large_all_reduces_on_one_host_work_in_place),
          TEST(pieces_overlap_matmuls_between_hosts_and_change_no_bit))
