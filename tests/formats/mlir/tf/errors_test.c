// Bad input in TensorFlow's dialects gets an error with its cause.
#include "tests/formats/mlir/reading.h"

// `body` goes inside a function, in which single quotes stand for double ones.
static kerf_status build(const char *body) {
  char *text = kerf_arena_printf(
      &test_arena,
      "!v = tensor<2xf32>\n!s = tensor<!tf_type.string>\n!h = tensor<!tf_type.resource<!v>>\n"
      "!i = tensor<i32>\nfunc.func @main(%%x: !v, %%h: !h, %%n: !i) {\n%s\nreturn\n}",
      body);
  for (char *at = text; *at; at++)
    if (*at == '\'') *at = '"';
  kerf_graph *graph;
  return reading_first_graph(text, NULL, &graph);
}

#define COMPILE(metadata, op)                                          \
  "%c:3 = 'tf._TPUCompileMlir'() {metadata = '" metadata               \
  "', mlir_module = '"                                                 \
  "!v = tensor<2xf32> func.func @main(%x: !v) -> !v {\\0A%y = \\22" op \
  "\\22(%x) : (!v) -> !v"                                              \
  "\\0Areturn %y : !v }'} : () -> (!s, !s, !s)\n"
#define ASSERT "'tf.TPUCompileSucceededAssert'(%c#0) : (!s) -> ()\n"
#define EXECUTE(result, x, key) result " = 'tf.TPUExecute'(" x ", " key ") : (!v, !s) -> !v\n"
#define USE(value) "\n'tf.AssignVariableOp'(%h, " value ") : (!h, !v) -> ()\n"

static void a_compile_error_waits_for_its_assert(void) {
  REQUIRE_OK(build(COMPILE("", "tf.Relu") ASSERT));
  REQUIRE_OK(build(COMPILE("", "tf.MatMul")));
  EXPECT_ERROR(build(COMPILE("", "tf.MatMul") ASSERT), KERF_INVALID,
               "test.mlir:6: mlir_module:2:6: error: 'tf.MatMul' takes 2 operands");
  EXPECT_ERROR(build(COMPILE("", "tf.MatMul") EXECUTE("%y", "%x", "%c#1")), KERF_INVALID,
               "while compiling the TPU program for 'tf.TPUExecute' on line 7");
}

static void bad_input_is_refused(void) {
  static const struct {
    const char *body;
    kerf_code code;
    const char *says;
  } cases[] = {
      {COMPILE("", "tf.Qr"), KERF_UNSUPPORTED, "tf.Qr"},
      {COMPILE("\\0A\\7F\\08", "tf.Neg"), KERF_INVALID, "a field is cut off"},
      {COMPILE("\\20\\03", "tf.Neg") ASSERT, KERF_INVALID, "2 keys, but its metadata has 3 cores"},
      {COMPILE("args {} args {} retvals {}", "tf.Neg") ASSERT, KERF_INVALID, "for 2 arguments"},
      {COMPILE("args { dtype: DT_INT32 } retvals {}", "tf.Neg") ASSERT, KERF_INVALID, "is not f32"},
      {COMPILE("args { shape { dim { size: -1 } } } retvals {}", "tf.Neg") ASSERT, KERF_INVALID,
       "needs the shape of argument 0"},
      {COMPILE("args {} retvals { sharding { type: MAXIMAL tile_assignment_devices: 2 } }",
               "tf.Neg") ASSERT,
       KERF_INVALID, "core 2 of 2"},
      {COMPILE("", "tf.Neg") EXECUTE("%y", "%x", "%c#1"), KERF_INVALID, "which never runs"},
      {COMPILE("", "tf.Neg") EXECUTE("%y", "%x", "%c#0"), KERF_INVALID, "a key, not a status"},
      {COMPILE("", "tf.Neg") EXECUTE("%y", "%x", "%c#2") EXECUTE("%z", "%y", "%c#1"), KERF_INVALID,
       "wait here for each other"},
      {"%y = tf_executor.graph {\n%a:3 = tf_executor.Switch %x, %n : !v\n"
       "%b:3 = tf_executor.Merge %a#0, %a#1 : !v\n"
       "tf_executor.fetch %b#0, %b#2 : !v, !tf_executor.control\n}",
       KERF_UNSUPPORTED, "tf_executor.Switch (line 7), tf_executor.Merge (line 8)"},
      {"%y = 'tf.XlaCallModule'(%x) {module = 'ML\\EFR'} : (!v) -> !v", KERF_UNSUPPORTED,
       "tf-xla-call-module-deserialization"},
      {"%y = 'tf.Equal'(%h, %h) : (!h, !h) -> tensor<i1>", KERF_UNSUPPORTED,
       "tf.Equal of resources"},
      {"'tf.AssignVariableOp'(%h, %n) : (!h, !i) -> ()", KERF_INVALID, "stores i32 to 'arg1'"},
      {"%y = 'tf.Fill'(%n, %n) : (!i, !i) -> !v" USE("%y"), KERF_UNSUPPORTED, "depends on data"},
      {"%y = 'tf.Conv2D'(%x, %x) {strides = [1]} : (!v, !v) -> !v" USE("%y"), KERF_INVALID,
       "at least 3"},
      {"%y = 'tf.XlaSharding'(%x) {sharding = '{devices=[1,2]0,1}'} : (!v) -> !v" USE("%y"),
       KERF_INVALID, "a sharding of rank 2 for 2xf32"},
      {"tf_device.replicate([%x] as %y: !v) {n = 2 : i32} {\n}", KERF_INVALID,
       "values in each list"},
      {"tf_device.replicate {n = 2 : i32, devices = {A = ['/cpu:0']}} {\n}", KERF_INVALID,
       "2 devices for 'A'"},
      {"%no = 'tf.Const'() {value = dense<false> : tensor<i1>} : () -> tensor<i1>\n"
       "'tf.Assert'(%no) : (tensor<i1>) -> ()",
       KERF_INVALID, "does not hold"},
  };
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(build(cases[i].body), cases[i].code, cases[i].says);
}

TEST_MAIN(TEST(a_compile_error_waits_for_its_assert), TEST(bad_input_is_refused))
