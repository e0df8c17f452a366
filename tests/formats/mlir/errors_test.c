// Bad input, unsupported input, and input past the limits.
#include <string.h>

#include "base/text.h"
#include "tests/formats/mlir/reading.h"

static kerf_status build(const char *text) {
  kerf_graph *graph;
  return reading_first_graph(text, NULL, &graph);
}

// `body` is line 2.
static kerf_status build_body(const char *body) {
  return build(kerf_arena_printf(
      &test_arena, "func.func @f(%%x: tensor<2x3xf32>, %%n: tensor<1xi32>) {\n%s\nreturn\n}",
      body));
}

static const char *repeated(const char *part, int count) {
  kerf_text text = {.arena = &test_arena};
  for (int i = 0; i < count; i++) kerf_text_printf(&text, "%s", part);
  return text.data;
}

static void an_error_shows_its_line_and_a_caret(void) {
  EXPECT_ERROR(build_body("  %0 = stablehlo.add %x, %y : tensor<2x3xf32>"), KERF_INVALID,
               "test.mlir:2:26: error: %y is not defined\n"
               "    %0 = stablehlo.add %x, %y : tensor<2x3xf32>\n"
               "                           ^");
}

static kerf_status quantize_to(const char *element) {
  return build_body(kerf_arena_printf(
      &test_arena, "%%0 = stablehlo.uniform_quantize %%x : (tensor<2x3xf32>) -> tensor<2x3x%s>",
      element));
}

static void bad_quantized_types_are_refused(void) {
  static const char *const cases[][2] = {
      {"!quant.uniform<i8:f32, 0.0>", "a scale must be positive"},
      {"!quant.uniform<i8:f32, -1.0:3>", "a scale must be positive"},
      {"!quant.uniform<i8:f32>", "expected ','"},
      {"!quant.uniform<i8<-200:5>:f32, 1.0>", "within -128:127"},
      {"!quant.uniform<u8<9:9>:f32, 1.0>", "must ascend"},
      {"!quant.uniform<i8:i32, 1.0>", "must stand for a float"},
      {"!quant.uniform<i8:f32:0, {}>", "needs a dimension and scales"},
      {"!quant.uniform<i8:f32:1, {1.0, 2.0}>", "has 2 scales for dimension 1 of"},
      {"!quant.uniform<i8:f32:2, {1.0, 2.0}>", "has 2 scales for dimension 2 of"},
      {"i8", "needs float or quantized types"},
  };
  REQUIRE_OK(quantize_to("!quant.uniform<i8:f32:0, {1.0, 2.0}>"));
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(quantize_to(cases[i][0]), KERF_INVALID, cases[i][1]);
  EXPECT_ERROR(quantize_to("!quant.uniform<i8:f32:{0:1, 1:3}, {{1.0}, {2.0}}>"), KERF_UNSUPPORTED,
               "!quant.uniform with blocks");
  EXPECT_ERROR(quantize_to("!quant.uniform<f8E4M3FN:f32, 1.0>"), KERF_UNSUPPORTED,
               "stores no integer");
}

static void malformed_files_are_refused(void) {
  static const char *const cases[][2] = {
      {"", "defines no function"},
      {"hello world", "1:1: error: expected an MLIR operation, found 'hello'"},
      {"func.func @f() {\n  return\n", "expected '}', but the file ends"},
      {"func.func @f() { return }\n}", "2:1: error: expected an MLIR operation"},
      {"func.func @f() { return }\nfunc.func @f() { return }", "@f is defined twice"},
      {"func.func @f() {\nfunc.func @g() { return }\n}",
       "2:1: error: a function is defined inside"},
      {"func.func @f() { return loc(#loc3) }", "'#loc3' is not defined"},
      {"func.func @f(%x: !t) { return }", "'!t' is not defined"},
      {"func.func @f(%x: tensor<2xfloat>) { return }", "expected a type, found 'float'"},
      {"func.func @f() attributes {a = \"b} { return }", "this string has no end"},
      {"func.func @f() \x01", "found the byte 0x01"},
      {"func.func @f() -> tensor<f32> { return }", "gives 0 results, but the types say 1"},
      {"func.func @f() { %0 = stablehlo.iota dim = 0 : tensor<2xi32> }", "where a return must be"},
      {"%0 = stablehlo.constant dense<1> : tensor<i32>", "must be inside a function"},
      {"func.func @f() { call @g() : () -> ()\nreturn }\n// -----\nfunc.func @g() { return }",
       "there is no function @g"},
      {"func.func @f() { cf.br ^nowhere\n^end: return }", "cannot go to ^nowhere"},
      {"util.global @v = dense<1> : tensor<i32>\n"
       "func.func @f(%x: tensor<i32>) { util.global.store %x, @v : tensor<i32>\nreturn }",
       "which is not mutable"},
  };
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(build(cases[i][0]), KERF_INVALID, cases[i][1]);
}

static void malformed_ops_are_refused(void) {
  static const char *const cases[][2] = {
      {"%x = stablehlo.abs %x : tensor<2x3xf32>", "%x is already defined, on line 1"},
      {"%0 = stablehlo.abs %x#1 : tensor<2x3xf32>", "has no result #1"},
      {"%0 = stablehlo.abs %x : tensor<3x2xf32>",
       "gives 2x3xf32 for result 0, whose type says 3x2xf32"},
      {"%0 = stablehlo.abs %x : (tensor<6xf32>) -> tensor<6xf32>", "was defined as 2x3xf32"},
      {"%0:2 = \"mhlo.abs\"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>", "names 2 results"},
      {"%0 = stablehlo.select %x, %x : tensor<2x3xf32>", "takes 3 operands, not 2"},
      {"%0 = stablehlo.transpose %x : tensor<2x3xf32>", "needs the attribute 'permutation'"},
      {"%0 = stablehlo.transpose %x, dims = [0] : tensor<2x3xf32>",
       "needs 2 numbers in permutation"},
      {"%0 = stablehlo.transpose %x, dims = [0, 1.5] : tensor<2x3xf32>", "must hold integers"},
      {"%0 = stablehlo.slice %x [0:2, 1:4] : tensor<2x3xf32>",
       "cannot take 1:4:1 from dimension 1"},
      {"%0 = stablehlo.compare SAME, %x, %x : tensor<2x3xi1>", "unknown 'comparison_direction'"},
      {"%0 = stablehlo.get_dimension_size %x, dim = 2 : tensor<i32>",
       "dimension 2, which 2x3xf32 lacks"},
      {"%0 = stablehlo.get_tuple_element %x[0] : tensor<2x3xf32>", "needs a tuple"},
      {"%0 = stablehlo.reshape %x : (tensor<2x3xf32>) -> tensor<?xf32>", "static shape"},
      {"%0 = stablehlo.einsum %x, %x, config = \"a,ab->b\" : tensor<3xf32>", "does not fit"},
      {"%0:2 = chlo.top_k(%x, k = 4) : tensor<2x3xf32> -> (tensor<2x4xf32>, tensor<2x4xi32>)",
       "cannot take 4 of 3"},
      {"%0 = sdy.sharding_constraint %x <@mesh, [{}, {}]> : tensor<2x3xf32>",
       "there is no mesh @mesh"},
      {"%0 = util.global.load @v : tensor<f32>", "not a variable"},
  };
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(build_body(cases[i][0]), KERF_INVALID, cases[i][1]);
}

static void a_shape_may_not_depend_on_data(void) {
  EXPECT_ERROR(
      build_body("%0 = stablehlo.dynamic_iota %n, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>"),
      KERF_UNSUPPORTED, "depends on data");
}

static void a_shape_assertion_speaks_for_itself(void) {
  static const char text[] =
      "func.func @main(%x: tensor<?xf32>) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>\n"
      "  %c = stablehlo.constant dense<4> : tensor<i32>\n"
      "  %p = stablehlo.compare GE, %n, %c : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
      "  stablehlo.custom_call @shape_assertion(%p, %c, %n) {error_message = \"b = {1} < {0}\"}\n"
      "      : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()\n"
      "  return\n"
      "}";
  kerf_graph *graph;
  REQUIRE_OK(reading_first_graph(text, &(kerf_type){KERF_F32, KERF_SHAPE(4)}, &graph));
  EXPECT_ERROR(reading_first_graph(text, &(kerf_type){KERF_F32, KERF_SHAPE(3)}, &graph),
               KERF_INVALID, "5:3: error: b = 3 < 4");
}

static void unsupported_ops_and_types_are_listed_together(void) {
  static const char text[] =
      "func.func @main(%x: tensor<2x2xf32>) {\n"
      "  %0 = stablehlo.cholesky %x, lower = true\n"
      "      : tensor<2x2xf32>\n"
      "  %1:2 = my.op %0 with { %9 = inner.op } : tensor<2x2xf32>\n"
      "  %2 = stablehlo.cholesky %1#1 : tensor<2x2xf32>\n"
      "  call @helper(%x) : (tensor<2x2xf32>) -> ()\n"
      "  return\n"
      "}\n"
      "func.func private @helper(%x: tensor<2x2xf32>) {\n"
      "  %0 = stablehlo.convert %x : (tensor<2x2xf32>) -> tensor<2x2xf8E5M2>\n"
      "  %1 = stablehlo.constant dense<(1.0, 2.0)> : tensor<complex<i32>>\n"
      "  stablehlo.custom_call @lapack(%x) : (tensor<2x2xf32>) -> ()\n"
      "  return\n"
      "}\n"
      "func.func @fine() {\n"
      "  %0 = stablehlo.constant dense<1> : tensor<i32>\n"
      "  check.expect_true(%0) : tensor<i32>\n"
      "  return\n"
      "}";
  EXPECT_ERROR(build(text), KERF_UNSUPPORTED,
               "2:8: error: @main uses unsupported ops or types: stablehlo.cholesky (line 2 and 1 "
               "more), my.op (line 4), f8E5M2 (line 10), complex (line 11), stablehlo.custom_call "
               "@lapack (line 12)");
  kerf_model *model;
  REQUIRE_OK(reading_of(text, &model));
  CU_ASSERT_EQUAL(model->unsupported.count, 5);
  REQUIRE_OK(reading_check(model, 0));
}

static void an_unknown_initializer_stops_its_module(void) {
  EXPECT_ERROR(build("util.initializer {\n util.return\n}\nfunc.func @f() { return }"),
               KERF_UNSUPPORTED, "util.initializer");
}

static void checks_can_fail(void) {
  static const char *const checks[] = {
      "check.expect_eq_const %0, dense<1.0000001> : tensor<f32>",
      "check.expect_almost_eq_const(%0, dense<1.0002> : tensor<f32>) : tensor<f32>",
      "check.expect_almost_eq %0, %1 {tolerance = 0.001 : f64} : tensor<f32>",
      "check.expect_close %0, %1, max_ulp_difference = 100 : tensor<f32>, tensor<f32>",
      "check.expect_false(%0) : tensor<f32>",
      "stablehlo.custom_call @check.expect_almost_eq(%0, %1) : (tensor<f32>, tensor<f32>) -> ()",
      "%2 = stablehlo.custom_call @check.eq(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<i1>",
  };
  for (size_t i = 0; i < KERF_COUNT(checks); i++) {
    kerf_model *model;
    REQUIRE_OK(reading_of(kerf_arena_printf(&test_arena,
                                            "func.func @f() {\n"
                                            "%%0 = stablehlo.constant dense<1.0> : tensor<f32>\n"
                                            "%%1 = stablehlo.constant dense<1.002> : tensor<f32>\n"
                                            "%s\nreturn\n}",
                                            checks[i]),
                          &model));
    EXPECT_ERROR(reading_check(model, 0), KERF_CHECK_FAILED, "test.mlir:4:");
  }
}

static void deep_nesting_is_refused(void) {
  static const char *const cases[][2] = {
      {"", "module {"},
      {"func.func @f() attributes {a = ", "["},
      {"func.func @f(%x: ", "tuple<"},
      {"#loc = loc(", "callsite("},
      {"func.func @f() { stablehlo.abs ", "("},
      {"{-# ", "a: {"},
  };
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(
        build(kerf_arena_printf(&test_arena, "%s%s", cases[i][0], repeated(cases[i][1], 100000))),
        KERF_UNSUPPORTED, "past the limit of 64");
}

static void large_types_are_refused(void) {
  EXPECT_ERROR(build("func.func @f(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) { return }"),
               KERF_UNSUPPORTED, "past the limit of 12");
  EXPECT_ERROR(build("func.func @f(%x: tensor<99999999999999999999999x?xf32>) { return }"),
               KERF_UNSUPPORTED, "elements");
  kerf_text text = {.arena = &test_arena};
  kerf_text_printf(&text, "!t0 = tensor<f32>\n");
  for (int i = 0; i < 40; i++) kerf_text_printf(&text, "!t%d = tuple<!t%d, !t%d>\n", i + 1, i, i);
  EXPECT_ERROR(build(text.data), KERF_UNSUPPORTED, "the tuple is past the limit");
}

// Each function calls the next `calls` times.
static const char *call_chain(int length, int calls) {
  kerf_text text = {.arena = &test_arena};
  for (int i = 0; i < length; i++) {
    const char *call = kerf_arena_printf(&test_arena, "call @f%d() : () -> ()\n", i + 1);
    kerf_text_printf(&text, "func.func @f%d() {\n%sreturn\n}\n", i, repeated(call, calls));
  }
  kerf_text_printf(&text, "func.func @f%d() { return }", length);
  return text.data;
}

static void runaway_calls_are_refused(void) {
  REQUIRE_OK(build(call_chain(KERF_MAX_NESTING, 1)));
  EXPECT_ERROR(build(call_chain(KERF_MAX_NESTING + 1, 1)), KERF_UNSUPPORTED, "calls nest");
  EXPECT_ERROR(build(call_chain(50, 2)), KERF_UNSUPPORTED, "with its calls inlined");
  EXPECT_ERROR(build("func.func @f() { call @f() : () -> ()\nreturn }"), KERF_UNSUPPORTED,
               "recursive");
}

TEST_MAIN(TEST(an_error_shows_its_line_and_a_caret), TEST(bad_quantized_types_are_refused),
          TEST(malformed_files_are_refused), TEST(malformed_ops_are_refused),
          TEST(a_shape_may_not_depend_on_data), TEST(a_shape_assertion_speaks_for_itself),
          TEST(unsupported_ops_and_types_are_listed_together),
          TEST(an_unknown_initializer_stops_its_module), TEST(checks_can_fail),
          TEST(deep_nesting_is_refused), TEST(large_types_are_refused),
          TEST(runaway_calls_are_refused))
