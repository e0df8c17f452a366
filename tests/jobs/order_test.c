#include "jobs/train/order.h"

#include "tests/support/test.h"

static void each_pass_has_every_example_once(void) {
  for (int64_t count = 1; count < 300; count += 1 + count / 10) {
    kerf_order order = {count, true, (uint64_t)count};
    int *seen = KERF_NEW(&test_arena, int, count);
    for (int64_t position = 0; position < 3 * count; position++) {
      int64_t example = kerf_example_at(&order, position);
      REQUIRE(example >= 0 && example < count);
      CU_ASSERT_EQUAL(seen[example]++, position / count);
    }
  }
}

// Each count is binomial, with a mean of 1000 and a deviation of 30.
static void any_example_is_as_likely_to_come_first(void) {
  enum { COUNT = 10 };
  int by_seed[COUNT] = {0}, by_pass[COUNT] = {0};
  for (int i = 0; i < 1000 * COUNT; i++) {
    by_seed[kerf_example_at(&(kerf_order){COUNT, true, i}, 0)]++;
    by_pass[kerf_example_at(&(kerf_order){COUNT, true, 0}, (int64_t)i * COUNT)]++;
  }
  for (int i = 0; i < COUNT; i++)
    CU_ASSERT(by_seed[i] > 880 && by_seed[i] < 1120 && by_pass[i] > 880 && by_pass[i] < 1120);
}

TEST_MAIN(TEST(each_pass_has_every_example_once), TEST(any_example_is_as_likely_to_come_first))
