#include "formats/mlir/tiling.h"

#include <string.h>

#include "base/text.h"
#include "tests/support/test.h"

typedef struct bytes {
  const char *at;
  size_t length;
} bytes;
#define BYTES(literal) ((bytes){literal, sizeof(literal) - 1})

static kerf_status parse(bytes text, mlir_tiling *out) {
  return kerf_tiling_parse(&test_arena, text.at, text.length, (kerf_loc){0}, out);
}

static mlir_tiling parsed(bytes text) {
  mlir_tiling tiling;
  REQUIRE_OK(parse(text, &tiling));
  return tiling;
}

// Each dimension's axes as index:(pre_size)size, and `?` if it is open.
static bool says(bytes text, const kerf_mesh *mesh, const char *want) {
  mlir_tiling tiling = parsed(text);
  kerf_sharding sharding;
  REQUIRE(kerf_tiling_sharding(&tiling, mesh, 2, &sharding));
  REQUIRE_OK(kerf_sharding_verify(&sharding, mesh, &KERF_SHAPE(8, 8), (kerf_loc){0}));
  kerf_text got = {.arena = &test_arena};
  for (const kerf_dim_sharding *dim = sharding.dims; dim < sharding.dims + 2; dim++) {
    kerf_text_printf(&got, "{");
    for (const kerf_axis *axis = dim->axes; axis < dim->axes + dim->axis_count; axis++)
      kerf_text_printf(&got, "%d:(%d)%d,", axis->index, axis->pre_size, axis->size);
    kerf_text_printf(&got, "%s}", dim->open ? "?" : "");
  }
  return !strcmp(got.data, want);
}

static void all_forms_give_the_same_devices(void) {
  const bytes forms[] = {
      BYTES("{devices=[3,1,2]0,3,1,4,2,5 last_tile_dim_replicate}"),
      BYTES("{devices=[3,1,2]<=[2,3]T(1,0) last_tile_dims={replicated} metadata={a=\"}\"}}"),
      BYTES("\x08\x03\x1A\x03\x03\x01\x02\x22\x06\x00\x03\x01\x04\x02\x05\x30\x01"),
      BYTES("\x08\x03\x18\x03\x18\x01\x18\x02\x4A\x02\x02\x03\x52\x02\x01\x00\x42\x01\x00"
            "\x7D\x01\x02\x03\x04"),
      BYTES("type: OTHER tile_assignment_dimensions: [3, 1, 2] iota_reshape_dims: [2, 3]\n"
            "iota_transpose_perm: 1 iota_transpose_perm: 0 metadata { op_name: \"a\\\"}\" }\n"
            "replicate_on_last_tile_dim: true"),
  };
  for (size_t i = 0; i < KERF_COUNT(forms); i++) {
    mlir_tiling tiling = parsed(forms[i]);
    REQUIRE(tiling.kind == MLIR_TILING_TILED && tiling.rank == 2 && tiling.device_count == 6);
    CU_ASSERT(kerf_list_equal(&tiling.tiles, &KERF_LIST(3, 1, 2)));
    CU_ASSERT(!memcmp(tiling.devices, (int[]){0, 3, 1, 4, 2, 5}, 6 * sizeof(int)));
  }
}

static void other_kinds_are_read(void) {
  CU_ASSERT_EQUAL(parsed(BYTES("")).kind, MLIR_TILING_REPLICATED);
  CU_ASSERT_EQUAL(parsed(BYTES("\x08\x01\x1A\x01\x01\x22\x01\x03")).devices[0], 3);
  mlir_tiling tuple = parsed(BYTES("{{replicated}, {{maximal device=2}, {manual}}, {unknown}}"));
  REQUIRE(tuple.members.count == 4);
  CU_ASSERT_EQUAL(tuple.members.at[1].devices[0], 2);
  CU_ASSERT_EQUAL(tuple.members.at[2].kind, MLIR_TILING_MANUAL);
  CU_ASSERT_EQUAL(
      parsed(BYTES("{devices=[2,2,2]<=[8] last_tile_dims={replicated, manual}}")).manual_dim, 2);
}

static void tilings_cut_the_mesh(void) {
  const bytes rows = BYTES("{devices=[8,1]<=[8]}"), crossed = BYTES("{devices=[4,2]<=[2,4]T(1,0)}");
  kerf_mesh mesh = {0};
  mlir_tiling tiling = parsed(rows);
  kerf_tiling_refine_mesh(&tiling, &mesh);
  CU_ASSERT(says(crossed, &mesh, "{0:(2)4,}{0:(1)2,}"));
  tiling = parsed(crossed);
  kerf_tiling_refine_mesh(&tiling, &mesh);
  REQUIRE(mesh.axis_count == 2 && mesh.sizes[0] == 2 && mesh.sizes[1] == 4);
  CU_ASSERT_STRING_EQUAL(mesh.names[1], "axis1");
  CU_ASSERT(says(rows, &mesh, "{0:(1)2,1:(1)4,}{}"));
  CU_ASSERT(says(crossed, &mesh, "{1:(1)4,}{0:(1)2,}"));
  CU_ASSERT(says(BYTES("{devices=[8,1]<=[2,4]T(1,0)}"), &mesh, "{1:(1)4,0:(1)2,}{}"));
  CU_ASSERT(says(BYTES("{devices=[2,4]7,1,2,3,4,5,6,0}"), &mesh, "{0:(1)2,}{1:(1)4,}"));
  CU_ASSERT(says(BYTES("{replicated}"), &mesh, "{}{}"));
  CU_ASSERT(says(BYTES("{devices=[3,2]<=[6]}"), &(kerf_mesh){2, {"a", "b"}, {2, 3}}, "{?}{?}"));
}

static void bad_shardings_are_refused(void) {
  const struct {
    bytes text;
    const char *says;
  } cases[] = {
      {BYTES("{devices=[2,2]0,1,2,2}"), "exactly one tile"},
      {BYTES("{devices=[2,2]<=[3]}"), "exactly one tile"},
      {BYTES("{devices=[2,2]<=[2,2]T(1,1)}"), "exactly one tile"},
      {BYTES("{devices=[99999,99999]<=[4]}"), "out of range"},
      {BYTES("{devices=[2]0,1"), "malformed at character 16"},
      {BYTES("{replicated}}"), "malformed"},
      {BYTES("\x08\x09"), "unknown type"},
      {BYTES("\x08\x03\x1A\x05\x01"), "cut off"},
      {BYTES("\x08\x80"), "no end"},
      {BYTES("\x28\x01"), "wrong wire type"},
      {BYTES("type: SIDEWAYS"), "'SIDEWAYS' is no value of 'type'"},
      {BYTES("tuple_shardings {"), "expected a name"},
  };
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    EXPECT_ERROR(parse(cases[i].text, &(mlir_tiling){0}), KERF_INVALID, cases[i].says);
}

TEST_MAIN(TEST(all_forms_give_the_same_devices), TEST(other_kinds_are_read),
          TEST(tilings_cut_the_mesh), TEST(bad_shardings_are_refused))
