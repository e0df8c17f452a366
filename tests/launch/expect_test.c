#include "launch/report/expect.h"

#include <math.h>

#include "tests/support/test.h"

#define PAIR(dtype, c_type, a, b) (&(kerf_tensor){{dtype, KERF_SHAPE(2)}, (c_type[]){a, b}})
#define FLOATS(a, b) PAIR(KERF_F32, float, a, b)

static kerf_status compare(const kerf_tensor *got, const kerf_tensor *want, double tolerance) {
  double error;
  return kerf_compare("result0", got, want, tolerance, &error);
}

static void the_tolerance_is_a_part_of_the_largest_expected_value(void) {
  REQUIRE_OK(compare(FLOATS(-8, 1), FLOATS(-8, 0), 0.125));
  EXPECT_ERROR(compare(FLOATS(-8, 1), FLOATS(-8, 0), 0.12), KERF_CHECK_FAILED,
               "element 1 of result0 is 1, but 0 was expected");
  REQUIRE_OK(compare(FLOATS(0, 0), FLOATS(0, -0.0F), 0));
  EXPECT_ERROR(compare(FLOATS(0, 1e-30F), FLOATS(0, 0), 1), KERF_CHECK_FAILED, "element 1");
}

static void nans_fail_and_infinities_hide_nothing(void) {
  EXPECT_ERROR(compare(FLOATS(NAN, 1), FLOATS(NAN, 1), 1), KERF_CHECK_FAILED, "nan");
  EXPECT_ERROR(compare(FLOATS(NAN, 1), FLOATS(1, 1), 1), KERF_CHECK_FAILED, "nan");
  REQUIRE_OK(compare(FLOATS(INFINITY, 1), FLOATS(INFINITY, 1), 0));
  EXPECT_ERROR(compare(FLOATS(INFINITY, 2), FLOATS(INFINITY, 1), 0.5), KERF_CHECK_FAILED, "is 2");
  EXPECT_ERROR(compare(FLOATS(3, 1), FLOATS(INFINITY, 1), 0.5), KERF_CHECK_FAILED, "inf");
}

static void integers_and_types_must_be_equal(void) {
  const kerf_tensor *want = PAIR(KERF_I64, int64_t, INT64_MAX, 0);
  REQUIRE_OK(compare(want, want, 0));
  EXPECT_ERROR(compare(PAIR(KERF_I64, int64_t, INT64_MAX - 1, 0), want, 1), KERF_CHECK_FAILED,
               "element 0");
  EXPECT_ERROR(compare(FLOATS(0, 0), want, 1), KERF_CHECK_FAILED, "is 2xf32, but 2xi64");
}

TEST_MAIN(TEST(the_tolerance_is_a_part_of_the_largest_expected_value),
          TEST(nans_fail_and_infinities_hide_nothing), TEST(integers_and_types_must_be_equal))
