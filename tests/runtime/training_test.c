// Training steps through the whole library: state in place, buckets, and sharded state.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "kerf/shards.h"
#include "tests/runtime/fixture.h"

// A step whose values are all square matrices: %0 is the batch, and the state follows it.
typedef struct step {
  kerf_text body;
  int side, states, values;
} step;

static step new_step(int side, int states) {
  return (step){{.arena = &test_arena}, side, states, states + 1};
}

static int binary(step *s, const char *op, int a, int b) {
  kerf_text_printf(&s->body, "%%%d = stablehlo.%s %%%d, %%%d : !m\n", s->values, op, a, b);
  return s->values++;
}

static int squashed(step *s, int a) {
  kerf_text_printf(&s->body, "%%%d = stablehlo.tanh %%%d : !m\n", s->values, a);
  return s->values++;
}

static int dot(step *s, int a, int a_dim, int b, int b_dim) {
  kerf_text_printf(&s->body,
                   "%%%d = stablehlo.dot_general %%%d, %%%d, contracting_dims = [%d] x [%d] "
                   ": (!m, !m) -> !m\n",
                   s->values, a, b, a_dim, b_dim);
  return s->values++;
}

static int transposed(step *s, int a) {
  kerf_text_printf(&s->body, "%%%d = stablehlo.transpose %%%d, dims = [1, 0] : (!m) -> !m\n",
                   s->values, a);
  return s->values++;
}

// Each element is the sum of its row or its column.
static int sums(step *s, int a, int dim) {
  int v = s->values++;
  kerf_text_printf(&s->body,
                   "%%r%d = stablehlo.reduce(%%%d init: %%zero) applies stablehlo.add across "
                   "dimensions = [%d] : (!m, tensor<f32>) -> !v\n"
                   "%%%d = stablehlo.broadcast_in_dim %%r%d, dims = [%d] : (!v) -> !m\n",
                   v, a, dim, v, v, 1 - dim);
  return v;
}

// `a`, with its second row replaced by the first of `b`.
static int patched(step *s, int a, int b) {
  int v = s->values++;
  kerf_text_printf(&s->body,
                   "%%r%d = stablehlo.slice %%%d [0:1, 0:%d] : (!m) -> !row\n"
                   "%%%d = stablehlo.dynamic_update_slice %%%d, %%r%d, %%one, %%one "
                   ": (!m, !row, tensor<i32>, tensor<i32>) -> !m\n",
                   v, b, s->side, v, a, v);
  return v;
}

// Two trips of x = tanh(x) + b, from `a`.
static int looped(step *s, int a, int b) {
  int v = s->values++;
  kerf_text_printf(
      &s->body,
      "%%n%d, %%%d = stablehlo.while(%%i = %%one, %%x = %%%d) : tensor<i32>, !m cond {\n"
      "%%c = stablehlo.compare LT, %%i, %%three : (tensor<i32>, tensor<i32>) -> "
      "tensor<i1>\nstablehlo.return %%c : tensor<i1>\n} do {\n"
      "%%j = stablehlo.add %%i, %%one : tensor<i32>\n%%t = stablehlo.tanh %%x : !m\n"
      "%%y = stablehlo.add %%t, %%%d : !m\n"
      "stablehlo.return %%j, %%y : tensor<i32>, !m\n}\n",
      v, v, a, b);
  return v;
}

static const char *write_step(const step *s, const int *next) {
  kerf_text args = {.arena = &test_arena}, types = args, results = args, text = args;
  for (int i = 0; i < s->states; i++) {
    kerf_text_printf(&args, ", %%%d: !m", i + 1);
    kerf_text_printf(&types, "%s!m", i ? ", " : "");
    kerf_text_printf(&results, "%s%%%d", i ? ", " : "", next[i]);
  }
  kerf_text_printf(&text,
                   "!m = tensor<%dx%dxf32>\n!v = tensor<%dxf32>\n!row = tensor<1x%dxf32>\n"
                   "func.func @main(%%0: !m%s) -> (%s) {\n"
                   "%%zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
                   "%%one = stablehlo.constant dense<1> : tensor<i32>\n"
                   "%%three = stablehlo.constant dense<3> : tensor<i32>\n%sreturn %s : %s\n}\n",
                   s->side, s->side, s->side, s->side, args.data, types.data, s->body.data,
                   results.data, types.data);
  return scratch_file("step.mlir", text.data);
}

static int random_op(step *s, kerf_random *random) {
  int a = (int)kerf_random_between(random, 0, s->values - 1);
  int b = (int)kerf_random_between(random, 0, s->values - 1);
  int dims = (int)kerf_random_between(random, 0, 3);
  switch (kerf_random_between(random, 0, 11)) {
    case 0:
    case 1:
    case 2: return dot(s, a, dims / 2, b, dims % 2);
    case 3: return transposed(s, a);
    case 4: return sums(s, a, dims % 2);
    case 5: return patched(s, a, b);
    case 6: return dims ? squashed(s, a) : looped(s, a, b);
    case 7: return binary(s, "multiply", a, b);
    case 8: {  // A sum of partial sums and a total.
      int first = binary(s, "add", dot(s, a, dims / 2, b, dims % 2), a);
      return binary(s, "add", first, transposed(s, dot(s, b, dims / 2, a, dims % 2)));
    }
    default: return binary(s, dims % 2 ? "add" : "subtract", a, b);
  }
}

// Most states get an update of their own; the others get any value, another old state included.
static const char *random_step(step *s, kerf_random *random) {
  for (int ops = (int)kerf_random_between(random, 1, 10); ops > 0; ops--) random_op(s, random);
  int *next = KERF_NEW(&test_arena, int, s->states);
  for (int i = 0; i < s->states; i++) {
    int any = (int)kerf_random_between(random, 0, s->values - 1);
    int way = (int)kerf_random_between(random, 0, 5);
    next[i] = way == 0 ? any : way == 1 ? patched(s, i + 1, any) : binary(s, "add", i + 1, any);
    if (way == 2) random_op(s, random);
  }
  return write_step(s, next);
}

// SGD on a chain of layers, which are the state.
static const char *layers_step(step *s) {
  int *inputs = KERF_NEW(&test_arena, int, s->states),
      *next = KERF_NEW(&test_arena, int, s->states);
  int x = 0;
  for (int i = 0; i < s->states; i++) x = squashed(s, dot(s, inputs[i] = x, 1, i + 1, 0));
  for (int i = s->states - 1; i >= 0; i--) {
    int gradient = dot(s, inputs[i], 0, x, 0);
    x = squashed(s, dot(s, x, 1, i + 1, 1));
    next[i] = binary(s, "subtract", i + 1, gradient);
  }
  return write_step(s, next);
}

static void open_step(fixture *f, const step *s, const char *path, kerf_runner_options options) {
  REQUIRE_OK(fixture_open(f, path, options));
  kerf_random random = {7};
  for (int i = 0; i <= s->states; i++) {
    float *values = KERF_NEW(&test_arena, float, s->side * s->side);
    for (int k = 0; k < s->side * s->side; k++)
      values[k] = (float)(kerf_random_unit(&random) - 0.5) / (float)s->side;
    const char *name = kerf_arena_printf(&test_arena, "arg%d", i);
    if (i > 0) REQUIRE_OK(kerf_runner_bind_state(f->runner, name, i - 1));
    REQUIRE_OK(kerf_runner_set_input(f->runner, name, TENSOR(KERF_F32, values, s->side, s->side)));
  }
}

static void keep_state(void *context, const char *name, const kerf_tensor *value) {
  (void)name;
  float **end = context;
  *end = mempcpy(*end, value->data, kerf_type_bytes(&value->type));
}

static const float *state_after_two_steps(const step *s, const char *path,
                                          kerf_runner_options options) {
  fixture f = {0};
  open_step(&f, s, path, options);
  for (int run = 0; run < 2; run++) REQUIRE_OK(kerf_runner_run(f.runner));
  float *state = KERF_NEW(&test_arena, float, s->states * s->side * s->side), *end = state;
  REQUIRE_OK(kerf_runner_read_variables(f.runner, keep_state, &end));
  fixture_close(&f);
  return state;
}

// Within some hundreds of f32 roundings of the largest value.
static bool agree(const step *s, const float *got, const float *want) {
  int count = s->states * s->side * s->side;
  float largest = 0;
  for (int i = 0; i < count; i++) largest = fmaxf(largest, fabsf(want[i]));
  for (int i = 0; i < count; i++)
    if (!(fabsf(got[i] - want[i]) <= 1e-4F * largest)) return false;
  return true;
}

static void random_steps_match_the_reference(void) {
  const kerf_runner_options ways[] = {
      {0},
      {.config = scratch_file("pipeline.yaml", "mesh: {stage: 2}\nmicrobatches: 4")},
      {.config = scratch_file("grid.yaml",
                              "mesh: {stage: 2, data: 2}\nmicrobatches: 2\nshard_state: true")},
      {.mesh = "data=2"},
      {.mesh = "data=3", .flags = KERF_SHARD_STATE},
      {.mesh = "data=2,model=2", .flags = KERF_SHARD_STATE},
      {.mesh = "stage=2"}};
  const char *asked = getenv("KERF_TEST_SEEDS");
  for (int seed = 0; seed < (asked ? strtol(asked, NULL, 10) : 100); seed++) {
    kerf_random random = {seed};
    step s = new_step(seed % 10 ? 6 : 70, (int)kerf_random_between(&random, 1, 4));
    const char *path = random_step(&s, &random);
    const float *want =
        state_after_two_steps(&s, path, (kerf_runner_options){.flags = KERF_REFERENCE});
    for (size_t way = 0; way < KERF_COUNT(ways); way++) {
      bool is_right = agree(&s, state_after_two_steps(&s, path, ways[way]), want);
      if (!is_right) printf("seed %d, way %zu:\n%s", seed, way, s.body.data);
      REQUIRE(is_right);
    }
  }
}

static int64_t count_of(const kerf_plan_info *plan, const char *kind) {
  int64_t count = 0;
  for (int i = 0; i < plan->collective_count; i++)
    if (strcmp(plan->collectives[i]->name, kind) == 0) count += plan->collectives[i]->count;
  return count;
}

enum { LAYERS = 16, SIDE = 512, LAYER_BYTES = SIDE * SIDE * sizeof(float) };

static const kerf_plan_info *plan_layers(fixture *f, int side, kerf_runner_options options) {
  step s = new_step(side, LAYERS);
  open_step(f, &s, layers_step(&s), options);
  const kerf_plan_info *plan;
  REQUIRE_OK(kerf_runner_plan(f->runner, 0, &plan));
  return plan;
}

static void gradients_go_in_buckets(void) {
  fixture f = {0};
  const kerf_plan_info *plan = plan_layers(&f, SIDE / 2, (kerf_runner_options){.mesh = "data=4"});
  CU_ASSERT_EQUAL(count_of(plan, "all_reduce"), LAYERS / 4);
  CU_ASSERT_EQUAL(plan->collective_count, 1);
  fixture_close(&f);
}

// As under jax.checkpoint, the weight is read through a barrier.
static void a_shared_weight_has_one_all_reduce(void) {
  step s = new_step(SIDE, 1);
  int weight = s.values++, x = 0, sum = 1;
  kerf_text_printf(&s.body, "%%%d = stablehlo.optimization_barrier %%1 : !m\n", weight);
  for (int use = 0; use < 3; use++) {
    int y = squashed(&s, dot(&s, x, 1, weight, 0));
    sum = binary(&s, "add", sum, transposed(&s, dot(&s, y, 0, x, 0)));
    x = y;
  }
  fixture f = {0};
  open_step(&f, &s, write_step(&s, kerf_arena_copy(&test_arena, &sum, sizeof sum)),
            (kerf_runner_options){.mesh = "data=2"});
  const kerf_plan_info *plan;
  REQUIRE_OK(kerf_runner_plan(f.runner, 0, &plan));
  REQUIRE(plan->collective_count == 1 && count_of(plan, "all_reduce") == 1);
  CU_ASSERT_EQUAL(plan->collectives[0]->bytes, LAYER_BYTES);
  fixture_close(&f);
}

static void an_update_needs_no_second_copy(void) {
  step s = new_step(SIDE, 3);
  int momentum = binary(&s, "add", squashed(&s, 1), 0);
  int *next = KERF_NEW(&test_arena, int, s.states);
  next[0] = momentum;
  next[1] = binary(&s, "subtract", 2, momentum);
  next[2] = patched(&s, 3, 0);
  fixture f = {0};
  open_step(&f, &s, write_step(&s, next), (kerf_runner_options){0});
  REQUIRE_OK(kerf_runner_compile(f.runner));
  const kerf_usage *const *usage;
  REQUIRE_OK(kerf_runner_usage(f.runner, &usage));
  CU_ASSERT(usage[0]->activation_bytes < LAYER_BYTES);
  fixture_close(&f);
}

static void sharded_state_is_gathered_and_scattered(void) {
  const kerf_runner_options ways[] = {
      {.mesh = "data=4", .flags = KERF_SHARD_STATE},
      {.config = scratch_file("key.yaml", "mesh: {data: 4}\nshard_state: true")},
      {.config = scratch_file(
           "rule.yaml", "mesh: {data: 4}\nplace: [{match: 'arg{1..16}', shard: [data, null]}]")}};
  for (size_t way = 0; way < KERF_COUNT(ways); way++) {
    fixture f = {0};
    const kerf_plan_info *plan = plan_layers(&f, SIDE, ways[way]);
    CU_ASSERT_EQUAL(plan->devices[1]->weight_bytes, LAYERS * LAYER_BYTES / 4);
    CU_ASSERT_EQUAL(count_of(plan, "reduce_scatter"), LAYERS);
    CU_ASSERT(count_of(plan, "all_gather") > LAYERS && count_of(plan, "all_gather") < 2 * LAYERS);
    CU_ASSERT_EQUAL(plan->collective_count, 2);
    fixture_close(&f);
  }
}

static void a_pipeline_sends_no_weights(void) {
  fixture f = {0};
  const kerf_plan_info *plan = plan_layers(&f, SIDE, (kerf_runner_options){.mesh = "stage=2"});
  CU_ASSERT(plan->microbatches > 1 && count_of(plan, "transfer") <= 3L * plan->microbatches);
  CU_ASSERT_EQUAL(plan->devices[1]->weight_bytes, LAYERS * LAYER_BYTES / 2);
  fixture_close(&f);
}

static void small_reduce_scatters_go_in_buckets(void) {
  fixture f = {0};
  const kerf_plan_info *plan =
      plan_layers(&f, SIDE / 2, (kerf_runner_options){.mesh = "data=4", .flags = KERF_SHARD_STATE});
  CU_ASSERT_EQUAL(count_of(plan, "reduce_scatter"), LAYERS / 4);
  fixture_close(&f);
}

typedef struct order {
  double first_start, first_end, last_matmul_start;
} order;

static void note_event(void *context, const kerf_event *event) {
  order *seen = context;
  if (event->device != 0) return;
  if (event->in_flight && strcmp(event->name, "all_reduce") == 0) {
    seen->first_start = fmin(seen->first_start, event->start);
    seen->first_end = fmin(seen->first_end, event->end);
  }
  if (event->flops > 0) seen->last_matmul_start = fmax(seen->last_matmul_start, event->start);
}

static void a_bucket_travels_during_the_backward_pass(void) {
  fixture f = {0};
  step s = new_step(SIDE, 3);
  open_step(&f, &s, layers_step(&s), (kerf_runner_options){.mesh = "data=2", .flags = KERF_TRACE});
  REQUIRE_OK(kerf_runner_run(f.runner));
  order seen = {INFINITY, INFINITY};
  REQUIRE_OK(kerf_runner_take_trace(f.runner, note_event, &seen));
  CU_ASSERT(seen.first_start < seen.last_matmul_start && seen.last_matmul_start < seen.first_end);
  fixture_close(&f);
}

TEST_MAIN(TEST(random_steps_match_the_reference), TEST(gradients_go_in_buckets),
          TEST(a_shared_weight_has_one_all_reduce), TEST(an_update_needs_no_second_copy),
          TEST(sharded_state_is_gathered_and_scattered), TEST(a_pipeline_sends_no_weights),
          TEST(small_reduce_scatters_go_in_buckets),
          TEST(a_bucket_travels_during_the_backward_pass))
