// Numerals and constant tensors, bit for bit.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "formats/mlir/parse/numeral.h"
#include "tests/formats/mlir/reading.h"

static uint64_t bits_of(const char *text, kerf_dtype dtype) {
  uint64_t bits = 0;
  CU_ASSERT(kerf_numeral_store((mlir_word){text, strlen(text)}, dtype, &bits));
  return bits;
}

static bool is_value_of(const char *text, kerf_dtype dtype) {
  return kerf_numeral_store((mlir_word){text, strlen(text)}, dtype, &(uint64_t){0});
}

static void decimals_round_as_the_c_library_does(void) {
  kerf_random random = {1};
  for (int i = 0; i < 20000; i++) {
    char text[64];
    int exponent = (int)kerf_random_between(&random, i % 2 ? -330 : -46, i % 2 ? 310 : 39);
    snprintf(text, sizeof text, "%.*fe%d", (int)kerf_random_between(&random, 0, 19),
             kerf_random_unit(&random) * 10, exponent);
    uint64_t wide = 0, narrow = 0;
    memcpy(&wide, &(double){strtod(text, NULL)}, sizeof(double));
    memcpy(&narrow, &(float){strtof(text, NULL)}, sizeof(float));
    REQUIRE(bits_of(text, KERF_F64) == wide && bits_of(text, KERF_F32) == narrow);
  }
}

// Each of the first three is a tie once it is a double, but lies just beside one.
static void decimals_are_not_rounded_twice(void) {
  CU_ASSERT_EQUAL(bits_of("1.00000005960464477539062500000001", KERF_F32), 0x3F800001);
  CU_ASSERT_EQUAL(bits_of("1.00048828125000000000000001", KERF_F16), 0x3C01);
  CU_ASSERT_EQUAL(bits_of("1.01171874999999999999999999", KERF_BF16), 0x3F81);
  CU_ASSERT_EQUAL(bits_of("1.000000059604644775390625", KERF_F32), 0x3F800000);
  CU_ASSERT_EQUAL(bits_of("1.01171875", KERF_BF16), 0x3F82);
  const char *long_one = kerf_arena_printf(&test_arena, "1.000000059604644775390625%02000d", 1);
  CU_ASSERT_EQUAL(bits_of(long_one, KERF_F32), 0x3F800001);
}

static void floats_reach_their_extremes(void) {
  CU_ASSERT_EQUAL(bits_of("-0.0", KERF_F32), 0x80000000);
  CU_ASSERT_EQUAL(bits_of("1.0e99999999999999999999", KERF_F32), 0x7F800000);
  CU_ASSERT_EQUAL(bits_of("1.0e-99999999999999999999", KERF_F32), 0);
  CU_ASSERT_EQUAL(bits_of("4.940660e-324", KERF_F64), 1);
  CU_ASSERT_EQUAL(bits_of("0x7FA1", KERF_BF16), 0x7FA1);
  CU_ASSERT_FALSE(is_value_of("0x17FA1", KERF_BF16));
}

static void integers_must_fit_their_type(void) {
  CU_ASSERT_EQUAL(bits_of("255", KERF_I8), 0xFF);
  CU_ASSERT_EQUAL(bits_of("-128", KERF_I8), 0x80);
  CU_ASSERT_EQUAL(bits_of("010", KERF_I32), 10);
  CU_ASSERT_EQUAL(bits_of("-9223372036854775808", KERF_I64), UINT64_C(1) << 63);
  CU_ASSERT_EQUAL(bits_of("18446744073709551615", KERF_U64), UINT64_MAX);
  static const struct {
    const char *text;
    kerf_dtype dtype;
  } bad[] = {
      {"256", KERF_I8},  {"-129", KERF_I8}, {"-1", KERF_U32},   {"2", KERF_BOOL},
      {"1.5", KERF_I32}, {"1e3", KERF_I32}, {"true", KERF_F32}, {"18446744073709551616", KERF_U64}};
  for (size_t i = 0; i < KERF_COUNT(bad); i++)
    CU_ASSERT_FALSE(is_value_of(bad[i].text, bad[i].dtype));
}

static kerf_status build_constant(const char *value) {
  kerf_graph *graph;
  return reading_first_graph(
      kerf_arena_printf(&test_arena, "func.func @f() {\n%%0 = stablehlo.constant %s\nreturn\n}",
                        value),
      NULL, &graph);
}

static void malformed_constants_are_refused(void) {
  static const char *const cases[][2] = {
      {"dense<[1, 2]> : tensor<3xi32>", "too few items"},
      {"dense<[[1], [2, 3]]> : tensor<2x1xi32>", "too many items"},
      {"dense<[1, 2]> : tensor<2x1xi32>", "expected '['"},
      {"dense<[1]> : tensor<1000000000xi32>", "too few items"},
      {"dense<> : tensor<2xi32>", "expected a number"},
      {"dense<300> : tensor<i8>", "2:31: error: 300 is not a value of i8"},
      {"dense<\"0x0102\"> : tensor<3xi8>", "has 2 bytes, but 3xi8 takes 3"},
      {"dense<\"0x010\"> : tensor<2xi8>", "two hexadecimal digits"},
      {"dense<\"0x01G2\"> : tensor<2xi8>", "more than hexadecimal digits"},
      {"dense<1> : tensor<?xi32>", "static shape"},
      {"dense_resource<__elided__> : tensor<2xf32>", "--weights"},
      {"opaque<\"_\", \"0xDEADBEEF\"> : tensor<2xf32>", "were elided"},
  };
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(build_constant(cases[i][0]), KERF_INVALID, cases[i][1]);
}

static void a_huge_splat_takes_no_memory(void) {
  size_t before = kerf_memory_now().live_bytes;
  REQUIRE_OK(build_constant("dense<1.0> : tensor<1000000x1000000xf64>"));
  CU_ASSERT(kerf_memory_now().live_bytes < before + (1 << 20));
}

static void an_elided_variable_fails_only_when_it_is_read(void) {
  kerf_model *model;
  REQUIRE_OK(
      reading_of("util.global @w = dense_resource<__elided__> : tensor<2xf32>\n"
                 "func.func @f() { return }",
                 &model));
  const kerf_variable *w = &model->variables.at[0];
  EXPECT_ERROR(w->read(w, &(kerf_box){.shape = w->type.shape}, (float[2]){0}), KERF_INVALID,
               "elided");
}

TEST_MAIN(TEST(decimals_round_as_the_c_library_does), TEST(decimals_are_not_rounded_twice),
          TEST(floats_reach_their_extremes), TEST(integers_must_fit_their_type),
          TEST(malformed_constants_are_refused), TEST(a_huge_splat_takes_no_memory),
          TEST(an_elided_variable_fails_only_when_it_is_read))
