// The op attention on the CPU's kernel, and the raising of layer ops from their spellings.
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "compiler/raise/raise.h"
#include "graph/nn/nn.h"
#include "graph/passes.h"
#include "graph/passes/analysis.h"
#include "tests/compiler/harness.h"
#include "tests/graph/random_attention.h"

static kerf_value *input(kerf_builder *b, kerf_shape shape) {
  return kerf_block_add_arg(b, b->block, &(kerf_type){KERF_F32, shape});
}

static const kerf_graph *finished(kerf_builder *b, kerf_value *result) {
  kerf_block_add_result(b, b->block, result);
  REQUIRE_OK(kerf_builder_take_status(b));
  kerf_graph *simple = NULL;
  REQUIRE_OK(kerf_simplify(&test_arena, b->graph, &simple));
  return simple;
}

static bool agrees(const kerf_tensor *got, const kerf_tensor *want) {
  const float *x = got->data, *y = want->data;
  for (int64_t i = 0; i < kerf_shape_count(&want->type.shape); i++)
    if (isnan(y[i]) ? !isnan(x[i]) : !(fabsf(x[i] - y[i]) <= 1e-5f)) return false;
  return true;
}

static kerf_value *in_two_parts(kerf_builder *b, const kerf_op *op) {
  kerf_attention_attrs attrs = op->attrs->attention;
  attrs.is_partial = true;
  int dim = (int)attrs.dim;
  int64_t keys = op->operands[KERF_KEYS]->type.shape.dims[dim], ends[] = {0, (keys + 2) / 3, keys};
  kerf_value *operands[KERF_MOST_ATTENTION_OPERANDS];
  kerf_joined_attention all = {0};
  for (int count = 0; count < 2 && ends[count] < keys; count++) {
    memcpy(operands, op->operands, op->operand_count * sizeof(kerf_value *));
    for (int i = KERF_KEYS; i <= KERF_VALUES; i++)
      operands[i] = kerf_nn_slice(b, operands[i], dim, ends[count], ends[count + 1] - ends[count]);
    kerf_join_attention(b, &all, kerf_attend_to_span(b, attrs, operands, 0, ends[count]));
  }
  return kerf_finish_attention(b, &attrs, all);
}

static void the_kernel_matches_the_decomposition(void) {
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(2, NULL, &pool));
  for (uint64_t seed = 0; seed < 240; seed++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *whole = random_attention(&b, &(kerf_random){seed}, false);
    const kerf_graph *graph = finished(&b, seed % 3 ? whole : in_two_parts(&b, whole->op));
    const kerf_tensor *args = random_args(graph), *want = reference_results(graph, args);
    for (const kerf_isa *const *isa = kerf_supported_isas(); *isa; isa++) {
      kerf_cpu cpu = cpu_with(pool);
      cpu.isa = *isa;
      if (agrees(engine_results(&cpu, graph, args), want)) continue;
      printf("seed %" PRIu64 " on %s\n", seed, kerf_isa_name(*isa));
      CU_FAIL("the kernel differs");
    }
    kerf_arena_release(&test_arena);
  }
  kerf_pool_destroy(pool);
}

static void a_packed_text_has_the_bits_that_it_has_alone(void) {
  enum { BEFORE = 37, LENGTH = 230, ALL = 300, WIDTH = 16 };
  int32_t ranges[ALL][2];
  for (int i = 0; i < ALL; i++) {
    bool is_it = i >= BEFORE && i < BEFORE + LENGTH;
    memcpy(ranges[i], (int32_t[]){is_it ? BEFORE : 0, is_it ? LENGTH : ALL}, sizeof ranges[i]);
  }
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = input(&b, KERF_SHAPE(ALL, WIDTH)),
             *text = kerf_nn_slice(&b, x, 0, BEFORE, LENGTH);
  kerf_value *where =
      kerf_build_constant(&b, &(kerf_tensor){{KERF_I32, KERF_SHAPE(ALL, 2)}, ranges});
  kerf_attrs attrs = {.attention = kerf_plain_attention(0, 1)};
  attrs.attention.low = -110;
  kerf_block_add_result(
      &b, b.block,
      kerf_build(&b, KERF_OP_ATTENTION, &attrs, (kerf_value *[]){text, text, text}, 3));
  attrs.attention.has_ranges = true;
  const kerf_graph *graph =
      finished(&b, kerf_build(&b, KERF_OP_ATTENTION, &attrs, (kerf_value *[]){x, x, x, where}, 4));
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(2, NULL, &pool));
  kerf_cpu cpu = cpu_with(pool);
  const kerf_tensor *got = engine_results(&cpu, graph, random_args(graph));
  kerf_pool_destroy(pool);
  CU_ASSERT(!memcmp(got[0].data, (char *)got[1].data + sizeof(float) * BEFORE * WIDTH,
                    kerf_type_bytes(&got[0].type)));
}

typedef struct census {
  kerf_opcode code;
  const kerf_op *found;
} census;

static void note_op(void *context, const kerf_op *op) {
  census *c = context;
  if (op->code == c->code) c->found = op;
}

// Returns the op that was raised, or NULL, and checks the answers.
static const kerf_op *raised(kerf_builder *b, kerf_value *result, kerf_opcode code) {
  const kerf_graph *graph = finished(b, result);
  expect_reference_answer(b, graph);
  REQUIRE_OK(kerf_raise_layers(&test_arena, &graph));
  census c = {code};
  kerf_walk(graph->body, note_op, &c);
  return c.found;
}

enum { BATCH = 2, HEADS = 4, LENGTH = 21, DEPTH = 8 };
typedef enum mask_spelling {
  SELECTED,
  ADDED,
  NEGATED,
  TABLE,
  WITH_PADDING,
  SPELLINGS
} mask_spelling;

// Keeps the keys from 5 before each query up to the query itself.
static kerf_value *band(kerf_builder *b, mask_spelling spelling, kerf_shape scores) {
  kerf_type plane = {KERF_I32, KERF_SHAPE(LENGTH, LENGTH)};
  kerf_value *i = kerf_build_iota(b, &plane, 0), *j = kerf_build_iota(b, &plane, 1);
  kerf_value *is_near =
      kerf_nn_compare(b, kerf_build_binary(b, KERF_OP_SUBTRACT, i, j), KERF_LT, 6);
  kerf_value *kept =
      kerf_build_binary(b, KERF_OP_AND, is_near, kerf_build_compare(b, KERF_GE, i, j));
  kerf_tensor table;
  REQUIRE_OK(kerf_fold(&test_arena, kept, INT32_MAX, KERF_FOLD_CONSTANTS, &table));
  if (spelling == TABLE) kept = kerf_build_constant(b, &table);
  kept = kerf_build_broadcast(b, kept, scores, KERF_LIST(2, 3));
  if (spelling != WITH_PADDING) return kept;
  kerf_value *is_text = kerf_nn_compare(b, input(b, KERF_SHAPE(BATCH, LENGTH)), KERF_GT, 0);
  return kerf_build_binary(b, KERF_OP_AND, kept,
                           kerf_build_broadcast(b, is_text, scores, KERF_LIST(0, 3)));
}

static kerf_value *masked(kerf_builder *b, mask_spelling spelling, kerf_value *scores) {
  kerf_value *kept = band(b, spelling, scores->type.shape);
  kerf_value *fill = kerf_build_splat(b, &scores->type, spelling == ADDED ? -1e9 : -FLT_MAX);
  if (spelling == NEGATED)
    return kerf_build_select(b, kerf_build_unary(b, KERF_OP_NOT, kept), fill, scores);
  if (spelling != ADDED && spelling != WITH_PADDING)
    return kerf_build_select(b, kept, scores, fill);
  kerf_value *bias = kerf_build_select(b, kept, kerf_build_splat(b, &scores->type, 0), fill);
  return kerf_build_binary(b, KERF_OP_ADD, scores, bias);
}

// As Transformers' repeat_kv has it.
static kerf_value *shared_heads(kerf_builder *b) {
  kerf_value *x = input(b, KERF_SHAPE(BATCH, HEADS / 2, LENGTH, DEPTH));
  x = kerf_build_broadcast(b, x, KERF_SHAPE(BATCH, HEADS / 2, 2, LENGTH, DEPTH),
                           KERF_LIST(0, 1, 3, 4));
  return kerf_build_reshape(b, x, KERF_SHAPE(BATCH, HEADS, LENGTH, DEPTH));
}

static kerf_value *scores_of(kerf_builder *b) {
  kerf_value *query = input(b, KERF_SHAPE(BATCH, LENGTH, HEADS, DEPTH));
  kerf_value *scores = kerf_build_dot(b, query, shared_heads(b), KERF_LIST(0, 2), KERF_LIST(0, 1),
                                      KERF_LIST(3), KERF_LIST(3));
  return kerf_build_with(b, KERF_OP_DIVIDE, scores, sqrt(DEPTH));
}

static kerf_value *mixed(kerf_builder *b, kerf_value *weights) {
  return kerf_build_dot(b, shared_heads(b), weights, KERF_LIST(0, 1), KERF_LIST(0, 1), KERF_LIST(2),
                        KERF_LIST(3));
}

static void each_spelling_of_a_window_is_raised_with_grouped_heads(void) {
  for (mask_spelling spelling = 0; spelling < SPELLINGS; spelling++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *weights = kerf_nn_plain_softmax(&b, masked(&b, spelling, scores_of(&b)), 3);
    const kerf_op *op = raised(&b, mixed(&b, weights), KERF_OP_ATTENTION);
    REQUIRE(op);
    const kerf_attention_attrs *a = &op->attrs->attention;
    CU_ASSERT(a->low == -5 && a->high == 0 && a->bias_count == 0);
    CU_ASSERT_EQUAL(a->has_mask, spelling == WITH_PADDING);
    CU_ASSERT_EQUAL(kerf_shape_count(&op->operands[KERF_KEYS]->type.shape),
                    BATCH * HEADS / 2 * LENGTH * DEPTH);
  }
}

// Every third key is no band, and nor is a mask whose slopes differ.
static void other_masks_stay_masks(void) {
  for (int i = 0; i < 2; i++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *scores = scores_of(&b);
    kerf_type type = {KERF_I32, scores->type.shape};
    kerf_value *query = kerf_build_iota(&b, &type, 2), *key = kerf_build_iota(&b, &type, 3);
    kerf_value *x = kerf_build_binary(&b, i ? KERF_OP_ADD : KERF_OP_SUBTRACT, query, key);
    kerf_value *kept = kerf_nn_compare(&b, i ? x : kerf_build_with(&b, KERF_OP_REMAINDER, x, 3),
                                       KERF_LT, i ? LENGTH : 1);
    scores = kerf_build_select(&b, kept, scores, kerf_build_splat(&b, &scores->type, -1e4));
    const kerf_op *op =
        raised(&b, mixed(&b, kerf_nn_plain_softmax(&b, scores, 3)), KERF_OP_ATTENTION);
    CU_ASSERT(op && op->attrs->attention.has_mask && op->attrs->attention.high == KERF_NO_LIMIT);
  }
}

static void weights_that_are_used_again_are_only_a_softmax(void) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *weights = kerf_nn_plain_softmax(&b, scores_of(&b), 3);
  kerf_block_add_result(&b, b.block, weights);
  CU_ASSERT_PTR_NOT_NULL(raised(&b, mixed(&b, weights), KERF_OP_SOFTMAX));
}

static kerf_value *mean_of(kerf_builder *b, kerf_value *x) {
  return kerf_build_with(b, KERF_OP_DIVIDE, kerf_build_combine(b, KERF_OP_ADD, x, KERF_LIST(1)),
                         DEPTH);
}

static kerf_value *squared(kerf_builder *b, kerf_value *x) {
  return kerf_build_binary(b, KERF_OP_MULTIPLY, x, x);
}

static void each_spelling_of_a_norm_is_raised(void) {
  enum { TWO_PASSES, ONE_PASS, RMS, CROSSED };
  for (int spelling = TWO_PASSES; spelling <= CROSSED; spelling++) {
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *x = input(&b, KERF_SHAPE(DEPTH, DEPTH)), *mean = mean_of(&b, x);
    kerf_value *centered = spelling == RMS ? x : kerf_nn_with_rows(&b, KERF_OP_SUBTRACT, x, mean);
    kerf_value *variance = mean_of(&b, squared(&b, spelling == ONE_PASS ? x : centered));
    if (spelling == ONE_PASS)
      variance = kerf_build_binary(&b, KERF_OP_SUBTRACT, variance, squared(&b, mean));
    kerf_value *deviation =
        kerf_build_unary(&b, KERF_OP_SQRT, kerf_build_with(&b, KERF_OP_ADD, variance, 0.25));
    deviation = kerf_build_broadcast(&b, deviation, x->type.shape, KERF_LIST(spelling == CROSSED));
    const kerf_op *op =
        raised(&b, kerf_build_binary(&b, KERF_OP_DIVIDE, centered, deviation), KERF_OP_NORM);
    CU_ASSERT(spelling == CROSSED ? !op : op && op->attrs->norm.centers == (spelling != RMS));
  }
}

TEST_MAIN(TEST(the_kernel_matches_the_decomposition),
          TEST(a_packed_text_has_the_bits_that_it_has_alone),
          TEST(each_spelling_of_a_window_is_raised_with_grouped_heads),
          TEST(other_masks_stay_masks), TEST(weights_that_are_used_again_are_only_a_softmax),
          TEST(each_spelling_of_a_norm_is_raised))
