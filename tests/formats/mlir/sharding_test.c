// GSPMD's annotations, the mesh of a file, and bad manual code.
#include <string.h>

#include "tests/formats/mlir/reading.h"

// Its two arguments have the tilings, on lines 1 and 2.
static kerf_status build_tiled(const char *first, const char *second, kerf_graph **out) {
  return reading_first_graph(
      kerf_arena_printf(&test_arena,
                        "func.func @f(%%x: tensor<6x6xf32> {mhlo.sharding = \"%s\"},\n"
                        "%%y: tensor<6x6xf32> {mhlo.sharding = \"%s\"}) { return }",
                        first, second),
      NULL, out);
}

static bool splits_by(const kerf_graph *graph, int arg, int dim, kerf_axis axis) {
  const kerf_dim_sharding *found = &graph->body->args.at[arg]->sharding->dims[dim];
  return found->axis_count == 1 && !found->open && !memcmp(found->axes, &axis, sizeof axis);
}

static void tilings_share_one_mesh(void) {
  kerf_graph *graph;
  REQUIRE_OK(build_tiled("{devices=[2,3]<=[6]}",
                         "{devices=[3,1,2]<=[2,3]T(1,0) last_tile_dim_replicate}", &graph));
  CU_ASSERT(graph->mesh.axis_count == 2 && !strcmp(graph->mesh.names[1], "axis1"));
  CU_ASSERT(splits_by(graph, 0, 0, (kerf_axis){0, 1, 2}) &&
            splits_by(graph, 1, 0, (kerf_axis){1, 1, 3}));
  // No two axes give both of these, but parts of one do.
  REQUIRE_OK(build_tiled("{devices=[2,3]<=[6]}", "{devices=[3,2]<=[6]}", &graph));
  CU_ASSERT(splits_by(graph, 0, 1, (kerf_axis){0, 2, 3}) &&
            splits_by(graph, 1, 1, (kerf_axis){0, 3, 2}));
}

static void bad_tilings_are_refused_with_their_line(void) {
  static const char *const cases[][2] = {{"{devices=[2,1]0,0}", "exactly one tile"},
                                         {"{devices=[2]0,1}", "has rank 1"},
                                         {"{devices=[2,2]<=[4]}", "is for 4 devices"},
                                         {"{}", "has 0 members"},
                                         {"{split}", "malformed"}};
  kerf_graph *graph;
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    EXPECT_ERROR(build_tiled("{devices=[1,2]0,1}", cases[i][0], &graph), KERF_INVALID, cases[i][1]);
    EXPECT_ERROR(build_tiled("{devices=[1,2]0,1}", cases[i][0], &graph), KERF_INVALID,
                 "test.mlir:2:");
  }
}

static kerf_status build_region(const char *sharding, const char *axes, const char *body) {
  kerf_graph *graph;
  return reading_first_graph(
      kerf_arena_printf(&test_arena,
                        "sdy.mesh @m = <[\"a\"=2, \"b\"=2]>\n!t = tensor<3xf32>\n"
                        "#channel = #stablehlo.channel_handle<handle = 1, type = 1>\n"
                        "func.func @f(%%x: tensor<6xf32>) {\n"
                        "sdy.manual_computation(%%x) in_shardings=[<@m, [%s]>] out_shardings=[]\n"
                        "manual_axes={%s} (%%y: !t) {\n%s\nsdy.return\n"
                        "} : (tensor<6xf32>) -> ()\nreturn\n}",
                        sharding, axes, body),
      NULL, &graph);
}

static void bad_regions_are_refused(void) {
  static const char *const cases[][3] = {
      {"{\"a\"}", "\"c\"", "names the axis 'c', which its mesh lacks"},
      {"{\"a\"}", "\"a\", \"a\"", "manual twice"},
      {"{\"b\", \"a\"}", "\"a\"", "after a free one"},
      {"{\"a\", \"b\"}", "\"a\", \"b\"", "equal parts"},
      {"{}", "\"a\"", "gives 6xf32 for argument 0"}};
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(build_region(cases[i][0], cases[i][1], ""), KERF_INVALID, cases[i][2]);
  EXPECT_ERROR(build_region("{\"a\"}", "\"a\"", "%0 = sdy.reshard %y <@m, [{\"a\"}]> : !t"),
               KERF_INVALID, "which is manual here");
  kerf_graph *graph;
  EXPECT_ERROR(reading_first_graph("sdy.mesh @m = <[\"a\"=2], device_ids=[1, 1]>", NULL, &graph),
               KERF_INVALID, "each of the mesh's 2 devices once");
}

static void bad_groups_are_refused(void) {
  static const char *const cases[][2] = {
      {"dense<[[0, 1], [2, 4]]> : tensor<2x2xi64>", "names the id 4, but there are 4"},
      {"dense<[[0, 1], [1, 2]]> : tensor<2x2xi64>", "device 1 receives twice"},
      {"dense<[[0, 1]]> : tensor<1x2xi64>", "have 2 of the 4 devices"},
      {"dense<0> : tensor<1000000x2xi64>", "needs rows of i64"}};
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    const char *body = kerf_arena_printf(
        &test_arena,
        "%%0 = \"stablehlo.all_gather\"(%%y) {all_gather_dim = 0, channel_handle = #channel, "
        "use_global_device_ids, replica_groups = %s} : (!t) -> tensor<6xf32>",
        cases[i][0]);
    EXPECT_ERROR(build_region("{\"a\"}", "\"a\"", body), KERF_INVALID, cases[i][1]);
  }
}

TEST_MAIN(TEST(tilings_share_one_mesh), TEST(bad_tilings_are_refused_with_their_line),
          TEST(bad_regions_are_refused), TEST(bad_groups_are_refused))
