// Which result is the next value of which argument.
#include <string.h>

#include "base/text.h"
#include "kerf/shards.h"
#include "tests/runtime/fixture.h"

// Ports are words such as "params.w:2" for a tensor<2xf32>, or "step:" for a scalar. A result such
// as "0.w:2<1" is made from argument 1, and "0.w:2<10" from argument 1 and, less directly, 0. All
// the arguments are state. On success `out` has their results, as "1 0".
static kerf_status match(const char *args, const char *results, const char *config,
                         const char **out) {
  kerf_text head = {.arena = &test_arena}, body = head, values = head, types = head, found = head;
  KERF_ARRAY(const char *) names = {0};
  kerf_text_printf(&head, "func.func @main(");
  char *words = kerf_arena_printf(&test_arena, "%s", args);
  for (char *size; (size = strsep(&words, " "));) {
    const char *name = strsep(&size, ":");
    kerf_text_printf(&head, "%s%%a%d: tensor<%s%sf32>", names.count ? ", " : "", names.count, size,
                     *size ? "x" : "");
    if (*name) kerf_text_printf(&head, " {jax.arg_info = \"%s\"}", name);
    const char *numbered = kerf_arena_printf(&test_arena, "arg%d", names.count);
    KERF_PUSH(&test_arena, names, numbered);
  }
  kerf_text_printf(&head, ") -> (");
  words = kerf_arena_printf(&test_arena, "%s", results);
  int count = 0;
  for (char *size; (size = strsep(&words, " ")); count++) {
    const char *name = strsep(&size, ":"), *comma = count ? ", " : "";
    char *sources = size;
    strsep(&sources, "<");
    const char *type = kerf_arena_printf(&test_arena, "tensor<%s%sf32>", size, *size ? "x" : "");
    kerf_text_printf(&head, "%s%s", comma, type);
    if (*name) kerf_text_printf(&head, " {jax.result_info = \"result.%s\"}", name);
    size_t step = sources ? strlen(sources) : 0;
    kerf_text_printf(&body, "%%r%d_%zu = stablehlo.constant dense<0.0> : %s\n", count, step, type);
    for (; step > 0; step--)
      kerf_text_printf(&body, "%%r%d_%zu = stablehlo.add %%r%d_%zu, %%a%c : %s\n", count, step - 1,
                       count, step, sources[step - 1], type);
    kerf_text_printf(&values, "%s%%r%d_0", comma, count);
    kerf_text_printf(&types, "%s%s", comma, type);
  }
  kerf_text_printf(&head, ") {\n%sreturn %s : %s\n}", body.data, values.data, types.data);

  fixture f = {0};
  kerf_runner_options options = {.config = config ? scratch_file("config.yaml", config) : NULL};
  int *fed = KERF_NEW(&test_arena, int, names.count);
  kerf_status status = fixture_open(&f, scratch_file("step.mlir", head.data), options);
  if (!status) status = kerf_runner_match_state(f.runner, names.at, names.count, fed);
  fixture_close(&f);
  for (int i = 0; i < names.count; i++) kerf_text_printf(&found, "%s%d", i ? " " : "", fed[i]);
  *out = found.data;
  return status;
}

static bool feeds(const char *args, const char *results, const char *config, const char *wanted) {
  const char *found;
  return test_is_ok(match(args, results, config, &found)) && strcmp(found, wanted) == 0;
}

static bool refuses(const char *args, const char *results, const char *config, const char *why) {
  const char *found;
  return test_is_error(match(args, results, config, &found), KERF_INVALID, why);
}

static void names_come_before_order(void) {
  CU_ASSERT(feeds("s.a:2 s.b:2", "0: 1.b:2 1.a:2", NULL, "2 1"));
  CU_ASSERT(feeds("w:2 b:2", "b:2 loss: w:2", NULL, "2 0"));
  CU_ASSERT(feeds("params.w:2 ema.w:2", "ema.w:2 loss: params.w:2", NULL, "2 0"));
  // The optimizer's copies of the tree, and a subset of it.
  CU_ASSERT(feeds("p.w:2 opt.mu.w:2 opt.nu.w:2", "0.mu.w:2 0.nu.w:2 1.w:2 2:", NULL, "2 0 1"));
  CU_ASSERT(feeds("p.head:2", "0.body:2 0.head:2 1:", NULL, "1"));
}

static void order_decides_what_names_do_not(void) {
  CU_ASSERT(feeds(":2 :3", "0.b:2 0.w:3 1:", NULL, "0 1"));
  CU_ASSERT(feeds("p.w:2 opt.m:3 key:4", "0.w:2 1.m:3 1.unread:4 2:4<2 3:", NULL, "0 1 3"));
  CU_ASSERT(feeds(":2 :", ":2 :", NULL, "0 1"));
  CU_ASSERT(feeds("p.w:2 velocity.w:2", "0.w:2<01 1.w:2<10 2:", NULL, "0 1"));
  CU_ASSERT(feeds("p.w:2 step:", "0.w:2 1:<1 2.loss: 2.step:", NULL, "0 1"));
  CU_ASSERT(feeds("p.w:2 opt.m:3 key:4", "0.m:3 1.w:2 2:4 3:", NULL, "1 0 2"));
}

static void a_pairing_with_a_rival_is_refused(void) {
  CU_ASSERT(refuses("p.w:2 velocity.w:2", "0.w:2 1.w:2 2:", NULL, "result1 fits too"));
  CU_ASSERT(refuses(":2 :2", ":2<1 :2<0", NULL, "\n  arg0: result1"));
  CU_ASSERT(refuses("p.w:2", "grads.w:2<0 loss: new.w:2<0", NULL, "result2 fits too"));
  CU_ASSERT(refuses("p.w:2 t:", "0.w:2 1: 2:<1 3:", NULL, "\n  t: result2"));
  CU_ASSERT(refuses("p.w:2", "grads.w:2 new:2<0", NULL, "\n  p.w: result1"));
  CU_ASSERT(feeds("p.w:2", "grads.w:2<0 new.w:2<0", "feedback: {p.w: result1}", "1"));
  CU_ASSERT(feeds("p.w:2", "grads.w:2<0 p.w:2", NULL, "1"));
  CU_ASSERT(feeds(":2 :2 :2", ":2<012 :2<1 :2<2 :2", NULL, "0 1 2"));
}

static void a_learning_rate_is_never_fed_the_loss(void) {
  CU_ASSERT(refuses("s.rate: s.w:2", "0.w:2 1: 2:", NULL, "# s.rate: no result has its name"));
  CU_ASSERT(refuses("p.w:2 rate:", "0.w:2 1:", NULL, "next value of 'rate'"));
  CU_ASSERT(refuses("p.w:2 rate:", "0: 1.w:2", NULL, "next value of 'rate'"));
  CU_ASSERT(refuses(":2 :", "0.w:2 1:", NULL, "# arg1: result1  # f32; but that looks like"));
}

static void the_error_shows_a_map_that_the_config_takes(void) {
  CU_ASSERT(refuses(":2 :3", "0: 1:2 2:3", NULL, "\nfeedback:\n  arg0: result1  # 2xf32"));
  CU_ASSERT(refuses("p.w:2 v.w:2", "0: 1.w:2 2.w:2", NULL, "\n  v.w: result2"));
  CU_ASSERT(refuses(":2 :3", "0:2", NULL, "# arg1: no result has its type, 3xf32"));
  CU_ASSERT(feeds(":2 :3", "0: 1:2 2:3", "feedback: {arg0: result1, arg1: result2}", "1 2"));
  CU_ASSERT(feeds("p.w:2 v.w:2", "0: 1.w:2 2.w:2", "feedback: {p.w: result.2.w}", "2 1"));
}

static void a_wrong_map_is_refused_at_its_line(void) {
  static const char *const cases[][2] = {
      {"feedback: [arg0]", "1:11: error: 'feedback' must map"},
      {"feedback: {arg7: result0}", "1:12: error: the model has no argument"},
      {"feedback: {arg0: result7}", "1:18: error: the model has no result"},
      {"feedback: {arg0: result1}", "'result1' is f32, but 'arg0' is 2xf32"},
      {"feedback: {arg0: result0, arg1: result0}", "'result0' is given twice"}};
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    CU_ASSERT(refuses(":2 :2", ":2 : :2", cases[i][0], cases[i][1]));
}

TEST_MAIN(TEST(names_come_before_order), TEST(order_decides_what_names_do_not),
          TEST(a_pairing_with_a_rival_is_refused), TEST(a_learning_rate_is_never_fed_the_loss),
          TEST(the_error_shows_a_map_that_the_config_takes),
          TEST(a_wrong_map_is_refused_at_its_line))
