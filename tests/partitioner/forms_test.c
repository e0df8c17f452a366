// Ops that are split along a dimension that they index or pick from.
#include <math.h>
#include <string.h>

#include "graph/nn/nn.h"
#include "tests/graph/random_attention.h"
#include "tests/partitioner/devices.h"
#include "tests/partitioner/sketch.h"

static void a_table_split_by_rows_is_never_gathered(void) {
  static const char *const layouts[] = {"a,", "ab,", "b,a"};
  for (size_t i = 0; i < KERF_COUNT(layouts); i++) {
    sketch *s = sketch_on("a=2,b=3");
    kerf_value *table = sketch_shard(s, sketch_weight(s, "table", KERF_SHAPE(5, 3)), layouts[i]);
    sketch_return(s, kerf_build_take(&s->b, table, sketch_indices(s, "ids", KERF_SHAPE(2, 4), 1)));
    static const int32_t ids[] = {0, 1, 2, 3, 4, 5, INT32_MIN, INT32_MAX};  // The last are clamped.
    memcpy(s->args.at[0].data, ids, sizeof ids);
    kerf_plan *plan = plan_for(s, NULL);
    CU_ASSERT(costs(plan, "all_reduce=1"));
    CU_ASSERT(plan_matches_reference(&test_arena, s->b.graph, plan, s->args.at, 0));
  }
}

// Of each row: the largest value, and the first place that has it.
static void return_argmax(sketch *s, kerf_value *x) {
  kerf_builder *b = &s->b;
  kerf_value *operands[] = {x, kerf_build_iota(b, &(kerf_type){KERF_I32, x->type.shape}, 1),
                            kerf_build_splat(b, &(kerf_type){KERF_F32}, -INFINITY),
                            kerf_build_splat(b, &(kerf_type){KERF_I32}, 0)};
  kerf_block *region = b->block = kerf_block_new(b);
  kerf_value *args[4];
  for (int i = 0; i < 4; i++) args[i] = kerf_block_add_arg(b, region, &operands[2 + i % 2]->type);
  kerf_value *stays = kerf_build_compare(b, KERF_GE, args[0], args[2]);
  for (int i = 0; i < 2; i++) sketch_return(s, kerf_build_select(b, stays, args[i], args[2 + i]));
  b->block = b->graph->body;
  kerf_attrs attrs = {.dims = KERF_LIST(1)};
  kerf_op *op = kerf_build_op(b, &(kerf_op_spec){KERF_OP_REDUCE, 4, 1, operands, &region, &attrs});
  REQUIRE(op);
  for (int i = 0; i < 2; i++) sketch_return(s, op->results[i]);
}

static void an_argmax_gathers_only_each_device_s_pick(void) {
  static const char *const layouts[] = {",a", ",ba", "a,b"};
  for (size_t i = 0; i < KERF_COUNT(layouts); i++) {
    sketch *s = sketch_on("a=2,b=3");
    return_argmax(s, sketch_shard(s, sketch_input(s, "x", KERF_SHAPE(3, 5)), layouts[i]));
    float *x = s->args.at[0].data;
    x[2] = x[4] = 1;  // A tie between devices.
    kerf_plan *plan = plan_for(s, NULL);
    CU_ASSERT(costs(plan, "all_gather=2"));
    CU_ASSERT(bytes_moved(plan) <= (int64_t)sizeof(float[2][3]));
    CU_ASSERT(runs_right(s, plan));
  }
}

static void top_k_gathers_only_each_device_s_best(void) {
  static const char *const layouts[] = {",a", ",ba", "a,b"};
  for (size_t i = 0; i < 2 * KERF_COUNT(layouts); i++) {
    int64_t columns =
        i % 2 ? 601 : 7;  // Of the short rows, some devices have fewer than k, or none.
    sketch *s = sketch_on("a=2,b=3");
    kerf_value *found[2],
        *x = sketch_shard(s, sketch_input(s, "x", KERF_SHAPE(2, columns)), layouts[i / 2]);
    kerf_nn_top_k(&s->b, x, 3, true, found);
    for (int r = 0; r < 2; r++) sketch_return(s, found[r]);
    float *data = s->args.at[0].data;
    data[1] = data[columns - 1] = 100;  // A tie between devices.
    kerf_plan *plan = plan_for(s, NULL);
    CU_ASSERT(costs(plan, "all_gather=2"));
    CU_ASSERT(bytes_moved(plan) <= (int64_t)sizeof(float[2][2][3]));
    CU_ASSERT(runs_right(s, plan));
  }
}

static void any_attention_can_split_its_tokens(void) {
  static const char *const meshes[] = {"sequence=2", "sequence=3", "sequence=7",
                                       "data=2,sequence=3"};
  for (uint64_t seed = 0; seed < 120; seed++) {
    sketch *s = sketch_new();
    sketch_return(s, random_attention(&s->b, &(kerf_random){seed}, seed % 8));
    const kerf_values *args = &s->b.graph->body->args;
    for (int i = 0; i < args->count; i++) {
      int64_t count = kerf_shape_count(&args->at[i]->type.shape);
      float *data = KERF_NEW(&test_arena, float, count);
      for (int64_t k = 0; k < count; k++)
        data[k] = (float)kerf_random_between(&s->random, -64, 64) / 128;
      KERF_PUSH(&test_arena, s->args, (kerf_tensor){args->at[i]->type, data});
    }
    if (!runs_right(s, plan_for(s, meshes[seed % KERF_COUNT(meshes)]))) {
      printf("seed %" PRIu64 "\n", seed);
      CU_FAIL("the split attention differs");
    }
    kerf_arena_release(&test_arena);
  }
}

static int64_t bytes_to_attend(int64_t window, const char *collectives) {
  sketch *s = sketch_new();
  kerf_value *x = sketch_input(s, "x", KERF_SHAPE(1, 64, 2, 4));
  kerf_attrs attrs = {.attention = kerf_plain_attention(1, 1)};
  attrs.attention.low = -window;
  attrs.attention.high = window;
  sketch_return(s, kerf_build(&s->b, KERF_OP_ATTENTION, &attrs, (kerf_value *[]){x, x, x}, 3));
  const kerf_plan *plan = plan_for(s, "sequence=4");
  CU_ASSERT(runs_right(s, plan) && costs(plan, collectives));
  return bytes_moved(plan);
}

static void keys_go_round_a_ring_or_as_far_as_a_window_reaches(void) {
  enum { TOKEN_BYTES = 2 * 2 * 4 * sizeof(float) };  // Of its keys and its values.
  CU_ASSERT_EQUAL(bytes_to_attend(KERF_NO_LIMIT, "permute=6"), 3 * 16 * TOKEN_BYTES);
  CU_ASSERT_EQUAL(bytes_to_attend(3, "permute=2"), 2 * 3 * TOKEN_BYTES);
}

TEST_MAIN(TEST(any_attention_can_split_its_tokens),
          TEST(keys_go_round_a_ring_or_as_far_as_a_window_reaches),
          TEST(top_k_gathers_only_each_device_s_best),
          TEST(a_table_split_by_rows_is_never_gathered),
          TEST(an_argmax_gathers_only_each_device_s_pick))
