#include <string.h>

#include "base/random.h"
#include "jobs/replicas/grouping.h"
#include "jobs/replicas/queue.h"
#include "tests/support/test.h"

static const kerf_batch_limits limits = {.max_tokens = 250, .batch_tokens = 512, .result = {1}};

static void pads_each_length_by_little(void) {
  kerf_batch_limits wide = {.max_tokens = 100000};
  for (int tokens = 1; tokens <= wide.max_tokens; tokens++) {
    int length_class = kerf_length_class(&limits, tokens),
        length = kerf_class_length(&wide, length_class);
    REQUIRE(length >= tokens && length <= wide.max_tokens);
    REQUIRE(length - tokens < 2 || length - tokens < tokens / 8);
    REQUIRE(kerf_length_class(&limits, length) == length_class);
  }
  CU_ASSERT(kerf_length_class(&limits, INT32_MAX) < KERF_MAX_LENGTH_CLASSES);
}

// Each token of a text is that text's number, and its type is the negative.
static kerf_item *make_items(int count, int first_number, int shortest, int longest) {
  kerf_random random = {(uint64_t)count};
  kerf_item *items = KERF_NEW(&test_arena, kerf_item, count);
  for (int i = 0; i < count; i++) {
    int length = shortest + (int)(kerf_random_bits(&random) % (longest - shortest + 1));
    items[i] = (kerf_item){length, KERF_NEW(&test_arena, int32_t, 2 * length),
                           KERF_NEW(&test_arena, float, 1)};
    for (int k = 0; k < length; k++) {
      items[i].tokens[k] = first_number + i;
      items[i].tokens[length + k] = -first_number - i;
    }
  }
  return items;
}

// A row's result is the sum of its ids.
static bool work_once(kerf_queue *queue, kerf_work *work) {
  if (!kerf_queue_take(queue, 0, 0, work)) return false;
  const kerf_batch *batch = work->batch;
  REQUIRE(batch->rows * batch->length <= limits.batch_tokens && batch->texts <= batch->rows);
  REQUIRE((batch->rows & (batch->rows - 1)) == 0);
  const int32_t *text = batch->values;
  for (int i = 0; i < batch->texts; i++) {
    int count = *text++;
    REQUIRE(count <= batch->length);
    work->results[i] = 0;
    for (int k = 0; k < count; k++) {
      REQUIRE(text[count + k] == -text[k]);
      work->results[i] += (float)text[k];
    }
    text += 2 * (size_t)count;
  }
  kerf_queue_deliver(queue, work);
  return true;
}

static void gives_each_text_its_own_result(void) {
  enum { COUNT = 3000 };
  kerf_queue *queue = kerf_queue_new(&test_arena, &limits);
  kerf_work work = kerf_work_new(&test_arena, &limits);
  kerf_item *items = make_items(COUNT, 0, 0, limits.max_tokens);
  kerf_queue_push(queue, items, COUNT, true);
  CU_ASSERT(!kerf_queue_await(queue, &items[0], 0));
  for (int oldest = 0; work_once(queue, &work);) {
    REQUIRE(work.items[0] == &items[oldest]);
    for (int row = 0; row < work.batch->rows; row++)
      REQUIRE(kerf_length_class(&limits, work.items[row]->count) ==
              kerf_length_class(&limits, work.batch->length));
    while (oldest < COUNT && kerf_queue_await(queue, &items[oldest], 0)) oldest++;
  }
  for (int i = 0; i < COUNT; i++)
    REQUIRE(kerf_queue_await(queue, &items[i], 0) && *items[i].result == i * items[i].count);
  kerf_queue_totals totals = kerf_queue_totals_now(queue);
  CU_ASSERT(totals.padded_tokens < totals.tokens * 106 / 100);
}

static void gives_a_gpu_few_shapes(void) {
  kerf_batch_limits coarse = limits;
  coarse.is_coarse = true;
  kerf_queue *queue = kerf_queue_new(&test_arena, &coarse);
  kerf_work work = kerf_work_new(&test_arena, &coarse);
  static bool seen[513][251];
  int shapes = 0;
  for (int count = 1; count < 100; count++) {
    kerf_item *items = make_items(count, 0, 1, count % 2 ? 40 : limits.max_tokens);
    kerf_queue_push(queue, items, count, false);
    while (work_once(queue, &work)) {
      shapes += !seen[work.batch->rows][work.batch->length];
      seen[work.batch->rows][work.batch->length] = true;
    }
    for (int i = 0; i < count; i++) REQUIRE(*items[i].result == i * items[i].count);
  }
  CU_ASSERT(shapes <= kerf_shape_total(&coarse) && kerf_shape_total(&coarse) <= 12);
}

static void lets_a_short_request_pass_a_long_one(void) {
  kerf_queue *queue = kerf_queue_new(&test_arena, &limits);
  kerf_work work = kerf_work_new(&test_arena, &limits);
  kerf_item *many = make_items(1000, 0, 100, 100), *one = make_items(1, 5, 100, 100);
  kerf_queue_push(queue, many, 1000, false);
  for (int i = 0; i < 10; i++) work_once(queue, &work);
  kerf_queue_push(queue, one, 1, false);
  work_once(queue, &work);
  CU_ASSERT(kerf_queue_await(queue, one, 0));
  kerf_queue_withdraw(queue, many, 1000);
  CU_ASSERT(!work_once(queue, &work) && kerf_queue_await(queue, &many[999], 0));
}

static void keeps_a_reserve_for_other_replicas(void) {
  kerf_queue *queue = kerf_queue_new(&test_arena, &limits);
  kerf_work work = kerf_work_new(&test_arena, &limits);
  kerf_queue_push(queue, make_items(5, 0, 16, 16), 5, false);
  CU_ASSERT(!kerf_queue_take(queue, 80, 0, &work));
  CU_ASSERT(kerf_queue_take(queue, 79, 0, &work) && work.batch->rows == 4);
}

static void touches_no_item_once_it_is_closed(void) {
  kerf_queue *queue = kerf_queue_new(&test_arena, &limits);
  kerf_work work = kerf_work_new(&test_arena, &limits);
  kerf_item *items = make_items(100, 0, 30, 30);
  kerf_queue_push(queue, items, 100, true);
  REQUIRE(kerf_queue_take(queue, 0, 0, &work));
  kerf_queue_close(queue);
  work.results[0] = 1;
  kerf_queue_deliver(queue, &work);
  CU_ASSERT(!kerf_queue_await(queue, items, 1000) && *items[0].result == 0);
  CU_ASSERT(!kerf_queue_take(queue, 0, 1000, &work));
}

static void groups_ranks_by_the_data_axis(void) {
  static const struct {
    const char *mesh;
    int ranks, replicas;
    const char *each;
  } cases[] = {{NULL, 3, 3, ""},
               {"data=2, model=3", 6, 2, "model=3"},
               {"model=2,data=4,stage=2", 2, 2, "model=2,stage=2"},
               {"data=2,model=3", 3, 1, "model=3"},
               {"model=2", 6, 3, "model=2"},
               {"model=4", 2, 1, "model=4"}};
  kerf_grouping got;
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    REQUIRE_OK(kerf_group_ranks(&test_arena, cases[i].mesh, cases[i].ranks, &got));
    CU_ASSERT(got.count == cases[i].replicas && got.count * got.ranks_each == cases[i].ranks);
    CU_ASSERT_STRING_EQUAL(got.mesh ? got.mesh : "", cases[i].each);
  }
  EXPECT_ERROR(kerf_group_ranks(&test_arena, "data=x", 2, &got), KERF_INVALID, "whole number");
  EXPECT_ERROR(kerf_group_ranks(&test_arena, "data=3", 2, &got), KERF_INVALID, "evenly");
  EXPECT_ERROR(kerf_group_ranks(&test_arena, "model=2", 3, &got), KERF_INVALID, "evenly");
}

TEST_MAIN(TEST(pads_each_length_by_little), TEST(gives_each_text_its_own_result),
          TEST(gives_a_gpu_few_shapes), TEST(lets_a_short_request_pass_a_long_one),
          TEST(keeps_a_reserve_for_other_replicas), TEST(touches_no_item_once_it_is_closed),
          TEST(groups_ranks_by_the_data_axis))
