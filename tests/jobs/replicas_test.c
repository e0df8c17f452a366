#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/shape.h"
#include "jobs/replicas/grouping.h"
#include "jobs/replicas/queue.h"
#include "jobs/replicas/shapes.h"
#include "tests/support/test.h"

static kerf_sequence *make_sequences(int count, int longest) {
  kerf_random random = {(uint64_t)count};
  kerf_sequence *all = KERF_NEW(&test_arena, kerf_sequence, count);
  for (int i = 0; i < count; i++)
    all[i] = (kerf_sequence){{NULL, (int)(kerf_random_bits(&random) % (longest + 1))},
                             .next = i + 1 < count ? &all[i + 1] : NULL};
  return all;
}

// The sequences must fit in the way that a runner gets them: a row is left when one does not fit.
static void check_layout(const kerf_batch *batch, const kerf_batch_limits *limits) {
  int row = 0, slot = 0, used = 0, texts = 0, tokens = 0;
  for (kerf_sequence *s = batch->first; s; s = s->next, slot++, texts++) {
    if (texts && (slot >= batch->slots || used + s->encoding.count > batch->length))
      row++, slot = used = 0;
    used += s->encoding.count;
    tokens += s->encoding.count;
    REQUIRE(row < batch->rows && used <= batch->length && !s->result);
    s->result = KERF_NEW(&test_arena, float, 1);
  }
  REQUIRE(texts == batch->texts && tokens == batch->tokens);
  REQUIRE(batch->rows * batch->length <= kerf_most_tokens(limits));
  REQUIRE(batch->rows * batch->slots <= kerf_most_texts(limits));
}

static void puts_each_sequence_in_one_batch(void) {
  for (int rows = 0; rows < 9; rows++)
    for (int count = 1; count < 3000; count *= 3) {
      kerf_batch_limits limits = {
          250, rows == 7 ? 3000 : 512, {1}, .packed_rows = rows, .is_for_gpus = rows > 6};
      int texts = 0, tokens = 0, padded = 0;
      for (kerf_sequence *list = make_sequences(count, rows % 2 ? 250 : 20); list;) {
        const kerf_sequence *oldest = list;
        kerf_batch batch = kerf_form_batch(&limits, &list);
        REQUIRE(batch.first == oldest);
        check_layout(&batch, &limits);
        texts += batch.texts;
        tokens += batch.tokens;
        padded += batch.rows * batch.length;
      }
      CU_ASSERT_EQUAL(texts, count);
      if (rows == 1 && count > 100) CU_ASSERT(padded < tokens * 102 / 100);
    }
}

static int count_shapes(const kerf_batch_limits *limits) {
  bool(*seen)[513] = (void *)KERF_NEW(&test_arena, bool, 513 * 513);
  int shapes = 0;
  for (int count = 1; count < 300; count++)
    for (kerf_sequence *list = make_sequences(count, count % 2 ? 40 : 250); list;) {
      kerf_batch batch = kerf_form_batch(limits, &list);
      check_layout(&batch, limits);
      shapes += !seen[batch.rows][batch.length];
      seen[batch.rows][batch.length] = true;
    }
  return shapes;
}

static void gives_a_gpu_few_shapes(void) {
  CU_ASSERT(count_shapes(&(kerf_batch_limits){250, 512, {1}}) <= 12);
  CU_ASSERT(count_shapes(&(kerf_batch_limits){250, 16384, {1}, 0, 1, true}) <= 6);
}

static kerf_queue *new_queue(int replicas, kerf_queue_rules rules) {
  kerf_queue *queue = kerf_queue_new(&test_arena, replicas);
  kerf_queue_open(queue, rules);
  return queue;
}

// Each text is its item's number.
static kerf_item *push_items(kerf_queue *queue, int count, int weight, bool in_order) {
  kerf_item *items = KERF_NEW(&test_arena, kerf_item, count);
  for (int i = 0; i < count; i++) {
    const char *text = kerf_arena_printf(&test_arena, "%d", i);
    items[i] = (kerf_item){{.text = {text, strlen(text)}, .pair = {i % 2 ? "" : NULL}}, weight};
  }
  kerf_queue_push(queue, items, count, in_order);
  return items;
}

// An answer has no body, and its `tokens` are the text's number. Returns how many there were.
static int work_once(kerf_queue *queue, int replica) {
  kerf_work work = {replica};
  int count = 0;
  if (!kerf_queue_take(queue, false, 0, &work)) return 0;
  REQUIRE(kerf_parcel_start_reply(&work.reply, &(kerf_totals){.batches = 1}));
  for (size_t at = 0; at < work.parcel.length; count++) {
    kerf_question q = kerf_parcel_question(&work.parcel, &at);
    int number = (int)strtol(q.text.bytes, NULL, 10);
    REQUIRE((q.pair.bytes != NULL) == number % 2 && !q.row_start.bytes);
    REQUIRE(kerf_parcel_put_answer(&work.reply, &(kerf_answer){.tokens = number}));
  }
  kerf_queue_deliver(queue, &work);
  kerf_work_release(&work);
  return count;
}

static void gives_each_text_its_own_answer(void) {
  kerf_queue *queue = new_queue(2, (kerf_queue_rules){100, 800});
  kerf_item *items = push_items(queue, 3000, 10, true);
  CU_ASSERT(!kerf_queue_await(queue, items, 0) && work_once(queue, 1) == 80);
  int parcels = 1;
  for (int last = 80, count; (count = work_once(queue, 0)); last = count, parcels++)
    REQUIRE(count <= last && (kerf_queue_length(queue) > 20 || count <= 10));
  for (int i = 0; i < 3000; i++)
    REQUIRE(kerf_queue_await(queue, &items[i], 0) && items[i].answer.tokens == i);
  CU_ASSERT(kerf_queue_totals(queue, KERF_ALL_REPLICAS).batches == parcels);
  CU_ASSERT(kerf_queue_totals(queue, 1).batches == 1);
}

static void lets_a_short_request_pass_a_long_one(void) {
  kerf_queue *queue = new_queue(1, (kerf_queue_rules){512, 512});
  kerf_item *many = push_items(queue, 1000, 100, false);
  for (int i = 0; i < 10; i++) work_once(queue, 0);
  kerf_item *one = push_items(queue, 1, 100, false);
  work_once(queue, 0);
  work_once(queue, 0);
  CU_ASSERT(kerf_queue_await(queue, one, 0));
  kerf_queue_withdraw(queue, many, 1000);
  CU_ASSERT(!work_once(queue, 0) && kerf_queue_await(queue, &many[999], 0));
}

static void keeps_a_reserve_for_other_replicas(void) {
  kerf_queue *queue = new_queue(2, (kerf_queue_rules){40, 40});
  kerf_work work = {0};
  push_items(queue, 5, 16, false);
  CU_ASSERT(!kerf_queue_take(queue, true, 0, &work));
  push_items(queue, 1, 1, false);
  CU_ASSERT(kerf_queue_take(queue, true, 0, &work));
  kerf_work_release(&work);
}

static void keeps_each_replica_to_a_run(void) {
  enum { COUNT = 256, REPLICAS = 8 };
  kerf_queue *queue = new_queue(REPLICAS, (kerf_queue_rules){1, 1, .keeps_runs = true});
  push_items(queue, COUNT, 1, true);
  const kerf_item *last[REPLICAS] = {0};
  int jumps = 0;
  for (int i = 0; i < COUNT; i++) {
    kerf_work work = {i % REPLICAS};
    REQUIRE(kerf_queue_take(queue, false, 0, &work) && !work.first->next);
    jumps += !last[work.replica] || work.first != last[work.replica] + 1;
    last[work.replica] = work.first;
    kerf_work_release(&work);
  }
  CU_ASSERT(kerf_queue_length(queue) == 0 && jumps <= 3 * REPLICAS);
}

static void touches_no_item_once_it_is_closed(void) {
  kerf_queue *queue = new_queue(1, (kerf_queue_rules){1, 1});
  kerf_work work = {0};
  kerf_item *items = push_items(queue, 100, 30, true);
  REQUIRE(kerf_queue_take(queue, false, 0, &work));
  kerf_queue_close(queue);
  REQUIRE(kerf_parcel_start_reply(&work.reply, &(kerf_totals){0}) &&
          kerf_parcel_put_answer(&work.reply, &(kerf_answer){.tokens = 1}));
  kerf_queue_deliver(queue, &work);
  CU_ASSERT(!kerf_queue_await(queue, items, 1000) && items->answer.tokens == 0);
  CU_ASSERT(!kerf_queue_take(queue, false, 1000, &work));
  kerf_work_release(&work);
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

TEST_MAIN(TEST(puts_each_sequence_in_one_batch), TEST(gives_each_text_its_own_answer),
          TEST(keeps_each_replica_to_a_run), TEST(gives_a_gpu_few_shapes),
          TEST(lets_a_short_request_pass_a_long_one), TEST(keeps_a_reserve_for_other_replicas),
          TEST(touches_no_item_once_it_is_closed), TEST(groups_ranks_by_the_data_axis))
