// Programs that check themselves: those of programs/, and the corpus.
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/file.h"
#include "tests/formats/mlir/reading.h"

#define CORPUS KERF_SOURCE_DIR "/../shared/corpus/"

static void for_each_program(void (*test)(const char *path)) {
  glob_t found;
  REQUIRE(glob(KERF_SOURCE_DIR "/tests/formats/mlir/programs/*.mlir", 0, NULL, &found) == 0);
  for (size_t i = 0; i < found.gl_pathc; i++) test(found.gl_pathv[i]);
  globfree(&found);
}

static const char *text_of(const char *path) {
  kerf_file file;
  const kerf_text_file *text;
  REQUIRE_OK(kerf_file_open(path, &file));
  REQUIRE_OK(kerf_file_read_text(&file, &test_arena, &text));
  kerf_file_close(&file);
  return text->text;
}

static void passes(const char *path) {
  kerf_model *model;
  REQUIRE_OK(reading_of_file(path, &model));
  CU_ASSERT(test_is_ok(reading_check(model, 0)));
}

static void each_program_passes(void) { for_each_program(passes); }

static void passes_as_saved_on_windows(const char *path) {
  kerf_text saved = {.arena = &test_arena};
  kerf_text_printf(&saved, "\xEF\xBB\xBF");
  for (const char *at = text_of(path); at[1]; at++)  // Leaves out the last newline.
    kerf_text_append(&saved, *at == '\n' ? "\r\n" : at, *at == '\n' ? 2 : 1);
  kerf_model *model;
  REQUIRE_OK(reading_of(saved.data, &model));
  CU_ASSERT(test_is_ok(reading_check(model, 0)));
}

static void line_ends_and_a_byte_order_mark_change_nothing(void) {
  for_each_program(passes_as_saved_on_windows);
}

// Cuts the file at many places inside its first function.
static void is_refused_when_cut_off(const char *path) {
  const char *text = text_of(path), *end = strstr(text, "\n}");
  REQUIRE(end);
  const char *start = strstr(text, "{\n");
  for (const char *cut = start + 1; cut <= end; cut += 7) {
    kerf_model *model;
    kerf_status status =
        reading_of(kerf_arena_string(&test_arena, text, (size_t)(cut - text)), &model);
    EXPECT_ERROR(status, KERF_INVALID, "test.mlir:");
  }
}

static void a_cut_off_file_is_an_error_with_a_place(void) {
  for_each_program(is_refused_when_cut_off);
}

static void reads_back(const char *path) {
  kerf_model *model;
  REQUIRE_OK(reading_of_file(path, &model));
  KERF_ARRAY(const char *) printed = {0};
  for (int i = 0; i < model->functions.count; i++) {
    kerf_graph *graph;
    // Variables are printed without their values, so those graphs cannot be run again.
    if (!model->functions.at[i].is_test || model->variables.count) continue;
    REQUIRE_OK(reading_graph(model, &model->functions.at[i], NULL, &graph));
    KERF_PUSH(&test_arena, printed, kerf_print(&test_arena, graph));
  }
  for (int i = 0; i < printed.count; i++) {
    kerf_graph *graph;
    REQUIRE_OK(reading_of(printed.at[i], &model));
    CU_ASSERT(test_is_ok(reading_check(model, 0)));
    REQUIRE_OK(reading_graph(model, &model->functions.at[0], NULL, &graph));
    CU_ASSERT_STRING_EQUAL(kerf_print(&test_arena, graph), printed.at[i]);
  }
}

static void printed_graphs_read_back_the_same(void) { for_each_program(reads_back); }

static void variables_annotations_and_collectives_read_back_the_same(void) {
  static const char text[] =
      "module {\n"
      "  sdy.mesh @mesh = <[\"data\"=2, \"model\"=4]>\n"
      "  \"kerf.global\"() {sym_name = \"w\", type = tensor<4x8xf32>, is_mutable = false} : () -> "
      "()\n"
      "  func.func @main(%0: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, "
      "[{\"model\":(2)2, ?}]>, kerf.grains = array<i64: 2>} loc(\"x.y\")) -> (tensor<1x8xf32>) {\n"
      "    %1 = \"kerf.variable\"() {type = tensor<4x8xf32>, source = \"w\", start = array<i64: 0, "
      "0>}"
      " : () -> (tensor<4x8xf32>)\n"
      "    %2 = \"kerf.variable\"() {type = tensor<1x8xf32>, source = \"w\", start = array<i64: 3, "
      "0>}"
      " : () -> (tensor<1x8xf32>)\n"
      "    %3 = \"kerf.negate\"(%2) {kerf.scope = \"a.b\", sdy.sharding = #sdy.sharding_per_value<"
      "[<@mesh, [{}, {\"data\"}]>]>, kerf.grains = array<i64: 1, 4>} : (tensor<1x8xf32>) -> "
      "(tensor<1x8xf32>)\n"
      "    \"func.return\"(%3) : (tensor<1x8xf32>) -> ()\n"
      "  }\n"
      "}\n";
  kerf_graph *graph;
  REQUIRE_OK(reading_first_graph(text, NULL, &graph));
  CU_ASSERT_STRING_EQUAL(kerf_print(&test_arena, graph), text);

  kerf_builder b = kerf_builder_for(graph);
  kerf_attrs attrs = {.type = {KERF_F32, KERF_SHAPE(11)}};
  attrs.collective.channel = 5;
  attrs.collective.member_count = 2;
  attrs.collective.self = 1;
  attrs.collective.devices = (int[]){6, 2};
  attrs.collective.counts = (int64_t[]){3, 8};
  kerf_build(&b, KERF_OP_ALL_GATHER, &attrs, graph->body->args.at, 1);
  REQUIRE_OK(kerf_builder_take_status(&b));
  uint64_t hash = kerf_graph_hash(graph);
  REQUIRE_OK(reading_first_graph(kerf_print(&test_arena, graph), NULL, &graph));
  CU_ASSERT_EQUAL(kerf_graph_hash(graph), hash);
}

// The whole models of the corpus are too slow for the reference evaluator, so they are only built.
static kerf_status judge(const char *name, double tolerance) {
  kerf_model *model;
  kerf_graph *graph;
  KERF_TRY(reading_of_file(kerf_arena_printf(&test_arena, CORPUS "%s", name), &model));
  return model->variables.count > 100 ? reading_graph(model, &model->functions.at[0], NULL, &graph)
                                      : reading_check(model, tolerance);
}

static void the_corpus_passes_or_is_refused_by_name(void) {
  if (!kerf_path_exists(CORPUS "TIERS.tsv")) {
    test_skip("there is no ../shared/corpus");
    return;
  }
  char name[256], tier[16], tolerance[16];
  int judged = 0;
  for (const char *line = text_of(CORPUS "TIERS.tsv"); (line = strchr(line, '\n')) && *++line;) {
    REQUIRE(sscanf(line, "%255s %15s %15s", name, tier, tolerance) == 3);
    kerf_arena_mark mark = kerf_arena_here(&test_arena);
    kerf_status status = judge(name, strtod(tolerance, NULL));
    const char *text = text_of(kerf_arena_printf(&test_arena, CORPUS "%s", name));
    bool may_refuse = !strcmp(tier, "wide") && !strstr(text, "complex<");
    CU_ASSERT(status && may_refuse
                  ? test_is_error(status, KERF_UNSUPPORTED, "unsupported ops or types: ")
                  : test_is_ok(status));
    kerf_arena_rewind(&test_arena, mark);
    judged++;
  }
  CU_ASSERT(judged > 0);
}

TEST_MAIN(TEST(each_program_passes), TEST(line_ends_and_a_byte_order_mark_change_nothing),
          TEST(a_cut_off_file_is_an_error_with_a_place), TEST(printed_graphs_read_back_the_same),
          TEST(variables_annotations_and_collectives_read_back_the_same),
          TEST(the_corpus_passes_or_is_refused_by_name))
