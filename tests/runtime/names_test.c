#include "runtime/bindings/names.h"

#include "tests/support/test.h"

static kerf_names table_of(const char *const *wholes) {
  kerf_names names = {.arena = &test_arena};
  for (int i = 0; wholes[i]; i++) kerf_names_add(&names, wholes[i], KERF_NAME_WHOLE, i);
  return names;
}

static int target_of(const kerf_names *names, const char *name) {
  int target;
  REQUIRE_OK(kerf_names_find(names, name, (kerf_loc){0}, &target));
  return target;
}

static void only_whole_leading_parts_may_be_left_out(void) {
  kerf_names names = table_of((const char *[]){"params.a.kernel", "params.b.kernel", NULL});
  CU_ASSERT_EQUAL(target_of(&names, "params.b.kernel"), 1);
  CU_ASSERT_EQUAL(target_of(&names, "a.kernel"), 0);
  CU_ASSERT_EQUAL(target_of(&names, "rams.a.kernel"), -1);
  CU_ASSERT_EQUAL(target_of(&names, "params.a"), -1);
  int target;
  EXPECT_ERROR(kerf_names_find(&names, "kernel", (kerf_loc){0}, &target), KERF_INVALID,
               "both 'params.a.kernel' and 'params.b.kernel'");
  EXPECT_ERROR(kerf_names_unknown(&names, "params.b.kernal", (kerf_loc){0}), KERF_INVALID,
               "nearest: 'params.b.kernel'");
}

static void stronger_names_win_in_any_order(void) {
  kerf_names names = table_of((const char *[]){"a.bias", "b.bias", "bias", "c.bias", "arg0", NULL});
  kerf_names_add(&names, "arg0", KERF_NAME_RESERVED, 0);
  CU_ASSERT_EQUAL(target_of(&names, "bias"), 2);
  CU_ASSERT_EQUAL(target_of(&names, "arg0"), 0);
  CU_ASSERT_FALSE(kerf_names_lead_to(&names, "arg0", 4));
}

static void a_name_used_twice_leads_to_neither(void) {
  kerf_names names = table_of((const char *[]){"x", "x", NULL});
  CU_ASSERT(!kerf_names_lead_to(&names, "x", 0) && !kerf_names_lead_to(&names, "x", 1));
}

TEST_MAIN(TEST(only_whole_leading_parts_may_be_left_out), TEST(stronger_names_win_in_any_order),
          TEST(a_name_used_twice_leads_to_neither))
