#include "launch/options/literal.h"

#include "base/shape.h"
#include "tests/support/test.h"

static kerf_status parse(const char *type, const char *values, kerf_tensor *out) {
  REQUIRE(kerf_literal_type(type, &out->type));
  out->data = KERF_NEW(&test_arena, char, kerf_type_bytes(&out->type));
  return kerf_literal_values(values, out);
}

static void types_end_at_the_equals_sign(void) {
  kerf_type type;
  REQUIRE(kerf_literal_type("2x0x3xbf16=1", &type));
  CU_ASSERT(kerf_type_equal(&type, &(kerf_type){KERF_BF16, KERF_SHAPE(2, 0, 3)}));
  CU_ASSERT(kerf_literal_type("f32", &type) && type.shape.rank == 0);
  static const char *const others[] = {"",       "2x",    "2",     "-1xf32",
                                       "2xf32x", "x.npy", "?xf32", "1x1x1x1x1x1x1x1x1x1x1x1x1xi8"};
  for (size_t i = 0; i < KERF_COUNT(others); i++) CU_ASSERT(!kerf_literal_type(others[i], &type));
}

static void values_are_printed_as_they_are_read(void) {
  static const char *const cases[][2] = {{"3xf32", "0.1"},
                                         {"3xf32", "16777216"},
                                         {"3xf32", "-0"},
                                         {"3xf32", "100"},
                                         {"3xf16", "-inf"},
                                         {"3xbf16", "nan"},
                                         {"3xi1", "true"},
                                         {"3xi8", "-128"},
                                         {"3xf64", "0.30000000000000004"},
                                         {"3xui64", "18446744073709551615"}};
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    kerf_tensor tensor;
    char text[KERF_ELEMENT_TEXT_SIZE];
    REQUIRE_OK(parse(cases[i][0], cases[i][1], &tensor));
    CU_ASSERT_STRING_EQUAL(kerf_element_text(&tensor, 2, text), cases[i][1]);
  }
}

static void commas_or_spaces_separate_values(void) {
  kerf_tensor tensor;
  REQUIRE_OK(parse("2x2xi32", "1, 2 3 ,4", &tensor));
  for (int i = 0; i < 4; i++) CU_ASSERT_EQUAL(((int32_t *)tensor.data)[i], i + 1);
  REQUIRE_OK(parse("0xf32", "", &tensor));
}

static void values_that_do_not_fit_are_refused(void) {
  static const char *const cases[][2] = {
      {"i8", "128"},  {"ui8", "-1"},   {"ui64", "-1"},   {"i64", "9223372036854775808"},
      {"i32", "1.5"}, {"f32", "1e39"}, {"f64", "1e999"}, {"f16", "70000"},
      {"f32", "1x"},  {"i1", "2"},     {"i1", "truth"},  {"2xf32", "1,,2"},
      {"2xf32", "1,"}};
  kerf_tensor tensor;
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(parse(cases[i][0], cases[i][1], &tensor), KERF_INVALID, "is not a value");
  EXPECT_ERROR(parse("3xf32", "1,2", &tensor), KERF_INVALID, "but 2 were given");
  EXPECT_ERROR(parse("f32", "1,2", &tensor), KERF_INVALID, "but 2 were given");
  EXPECT_ERROR(parse("f32", "", &tensor), KERF_INVALID, "but 0 were given");
}

TEST_MAIN(TEST(types_end_at_the_equals_sign), TEST(values_are_printed_as_they_are_read),
          TEST(commas_or_spaces_separate_values), TEST(values_that_do_not_fit_are_refused))
