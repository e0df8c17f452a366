// Meshes, globs and the placement file.
#include <string.h>

#include "partitioner/config/glob.h"
#include "partitioner/config/mesh.h"
#include "tests/partitioner/sketch.h"

typedef struct refusal {
  const char *text;
  kerf_code code;
  const char *message;
} refusal;

static sketch *encoder(void) {
  return sketch_encoder(
      (encoder_size){.batch = 2, .length = 3, .heads = 2, .head_size = 3, .layers = 2}, false);
}

static kerf_status try_plan(const sketch *s, const char *text, kerf_plan **plan) {
  kerf_config *config = NULL;
  KERF_TRY(try_config(text, &config));
  static const kerf_model_name names[] = {{"x", "arg0"}, {"unused"}};
  kerf_partition_options options = {
      .config = config, .names = names, .name_count = KERF_COUNT(names)};
  KERF_TRY(kerf_choose_mesh(NULL, config, &s->b.graph->mesh, 2, &options.mesh));
  return kerf_partition(&test_arena, s->b.graph, &options, plan);
}

static void bad_meshes_are_refused(void) {
  static const refusal refusals[] = {
      {"", KERF_INVALID, "is not a mesh"},
      {"data=2,", KERF_INVALID, "is not a mesh"},
      {"=2", KERF_INVALID, "not a name"},
      {"data=0", KERF_INVALID, "a whole number from 1, not '0'"},
      {"data=2x", KERF_INVALID, "not '2x'"},
      {"data=2,data=2", KERF_INVALID, "'data' twice"},
      {"a=300,b=300", KERF_UNSUPPORTED, "over 65536 devices"},
      {"a=99999999999999999999999", KERF_UNSUPPORTED, "over 65536 devices"},
      {"a=1,b=1,c=1,d=1,e=1,f=1,g=1,h=1,i=1", KERF_UNSUPPORTED, "over 8 axes"}};
  for (size_t i = 0; i < KERF_COUNT(refusals); i++) {
    kerf_mesh mesh;
    EXPECT_ERROR(kerf_mesh_parse(&test_arena, refusals[i].text, &mesh), refusals[i].code,
                 refusals[i].message);
  }
}

static void the_mesh_is_settled_from_all_who_speak(void) {
  kerf_mesh both = mesh_of(" data = 3, model=2 ");
  kerf_mesh model = mesh_of("model=2");
  kerf_mesh stage = mesh_of("stage=2");
  kerf_mesh mesh;
  REQUIRE_OK(kerf_choose_mesh(NULL, NULL, &(kerf_mesh){0}, 5, &mesh));
  CU_ASSERT_STRING_EQUAL(KERF_MESH_TEXT(&mesh), "model=5");
  REQUIRE_OK(kerf_choose_mesh(NULL, NULL, &stage, 1, &mesh));
  CU_ASSERT_STRING_EQUAL(KERF_MESH_TEXT(&mesh), "stage=2");
  REQUIRE_OK(kerf_choose_mesh(&both, NULL, &model, 3, &mesh));
  CU_ASSERT_STRING_EQUAL(KERF_MESH_TEXT(&mesh), "data=3,model=2");

  kerf_config *config;
  REQUIRE_OK(try_config("mesh: {model: 2}", &config));
  EXPECT_ERROR(kerf_choose_mesh(&both, config, NULL, 1, &mesh), KERF_INVALID, "contradicts this");
  EXPECT_ERROR(kerf_choose_mesh(&model, NULL, &both, 1, &mesh), KERF_INVALID,
               "annotated for the mesh data=3,model=2");
  EXPECT_ERROR(kerf_choose_mesh(&both, NULL, NULL, 4, &mesh), KERF_INVALID, "does not fit 4 ranks");
}

static void globs_match_whole_names(void) {
  static const struct {
    const char *pattern, *name;
    bool matches;
  } cases[] = {
      {"*", "", true},
      {"a.*.w", "a.b.c.w", true},
      {"a.*.w", "a.b.wx", false},
      {"arg?", "arg7", true},
      {"arg?", "arg", false},
      {"layer.{0..5}.*", "layer.5.w", true},
      {"layer.{0..5}*", "layer.10.w", false},
      {"*{0..5}.w", "layer.10.w", false},
      {"layer.{9..11}.w", "layer.10.w", true},
      {"*.{query,key}.w", "x.key.w", true},
      {"*.{query,key}.w", "x.value.w", false},
      {"*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", false}};
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    CU_ASSERT_EQUAL(kerf_glob_matches(&test_arena, cases[i].pattern, cases[i].name),
                    cases[i].matches);
}

static void the_first_rule_that_matches_wins(void) {
  sketch *s = encoder();
  kerf_plan *plan = NULL;
  REQUIRE_OK(try_plan(s,
                      "mesh: {x: 2, y: 2}\n"
                      "place:\n"
                      "  - {match: 'layer.{1..9}.up.weight', shard: [[x, y], null]}\n"
                      "  - {match: '*.up.weight', shard: [y, ~]}\n"
                      "  - {match: layer.1.up.weight, shard: [null, null]}\n",
                      &plan));
  CU_ASSERT_EQUAL(variable_box(plan, "layer.1.down.weight", 3).start[1], 18);
  CU_ASSERT_EQUAL(variable_box(plan, "layer.0.down.weight", 3).start[1], 12);
  CU_ASSERT(costs(plan, "all_reduce=2"));
  CU_ASSERT(runs_right(s, plan));
}

static void the_axes_meanings_fill_in_around_the_rules(void) {
  sketch *s = encoder();
  kerf_plan *plan = NULL;
  REQUIRE_OK(try_plan(s, "place: [{match: layer.0.up.weight, shard: [null, null]}]", &plan));
  CU_ASSERT_EQUAL(variable_box(plan, "layer.0.up.weight", 0).shape.dims[0], 24);
  CU_ASSERT(costs(plan, "all_reduce=3"));
  CU_ASSERT(runs_right(s, plan));
}

static void a_rule_overrides_an_annotation(void) {
  sketch *s = sketch_on("a=2");
  kerf_value *x = sketch_shard(s, sketch_input(s, "x", KERF_SHAPE(4, 4)), ",a");
  sketch_return(s, kerf_build_combine(&s->b, KERF_OP_ADD, x, KERF_LIST(1)));
  CU_ASSERT(costs(plan_for(s, NULL), "all_reduce=1"));
  kerf_plan *plan = NULL;
  REQUIRE_OK(
      try_plan(s, "place: [{match: unused, shard: []}, {match: arg0, shard: [a, null]}]", &plan));
  CU_ASSERT(costs(plan, ""));
}

static void files_as_people_save_them_give_one_plan(void) {
  static const char *const texts[] = {
      "mesh: {x: 2}\nplace:\n  - match: ids\n    shard: [x, null]\n",
      "\xEF\xBB\xBFmesh:\r\n  x: 2\r\n\r\nplace:\r\n- match: \"ids\" # Tokens.\r\n  shard: [x, ~]",
      "---\nplace:\n- shard:\n  - &axis x\n  -\n  match: ids\nmesh: {*axis : '2'}\n...\n",
      "mesh: x=2\nplace: [{match: ids, shard: [[x], []]}]\n---\n",
      "{\n\t\"mesh\":{\"x\":2},\n\t\"place\":[{\"match\":\"ids\",\"shard\":[\"x\",null]}]\n}"};
  sketch *s = encoder();
  uint64_t hashes[KERF_COUNT(texts)];
  for (size_t i = 0; i < KERF_COUNT(texts); i++) {
    kerf_plan *plan = NULL;
    REQUIRE_OK(try_plan(s, texts[i], &plan));
    REQUIRE(plan);
    hashes[i] = plan->hash;
    CU_ASSERT_EQUAL(hashes[i], hashes[0]);
  }
  CU_ASSERT_NOT_EQUAL(hashes[0], plan_for(s, "x=2")->hash);
}

static void bad_files_are_refused_with_their_line(void) {
  static const refusal refusals[] = {
      {"\nmesh: {model: 2", KERF_INVALID, "bad YAML"},
      {"mesh:\n\tmodel: 2", KERF_INVALID, "not tabs"},
      {"mesh: {}\n# \xFF", KERF_INVALID, ".yaml:2"},
      {"# Nothing.\n", KERF_INVALID, "the config is empty"},
      {"- mesh", KERF_INVALID, "must be a map"},
      {"mesh: {}\n---\nplace: []", KERF_INVALID, "second YAML document"},
      {"\nplcae: []", KERF_INVALID,
       ".yaml:2:1: error: unknown key 'plcae'; the nearest in a config are 'place'"},
      {"mesh: {}\nmesh: {}", KERF_INVALID, "'mesh' is given twice"},
      {"mesh: {model: two}", KERF_INVALID, "not 'two'"},
      {"mesh: [2]", KERF_INVALID, "'mesh' must be a map"},
      {"mesh: {model: 3}", KERF_INVALID, "does not fit 2 ranks"},
      {"place: {match: ids}", KERF_INVALID, "list of rules"},
      {"place: [{match: ids}]", KERF_INVALID, "has no 'shard'"},
      {"place:\n- match: *.bias", KERF_INVALID, "in quotes"},
      {"place:\n- match: *bias", KERF_INVALID, "in quotes"},
      {"place: [{match: 'a{1..', shard: []}]", KERF_INVALID, "not closed"},
      {"place: [{match: 'a{5..1}', shard: []}]", KERF_INVALID, "'{5..1}' is not a range"},
      {"place: [{match: ids, shard: model}]", KERF_INVALID, "an entry per dimension"},
      {"place: [{match: ids, shard: [[[model]]]}]", KERF_INVALID, "an entry of 'shard'"},
      {"place: [{match: ids, shard: [model]}]", KERF_INVALID, "'ids' is 2x3xi32, of rank 2"},
      {"place: [{match: ids, shard: [modle, ~]}]", KERF_INVALID, "nearest: 'model'"},
      {"place: [{match: ids, shard: [model, model]}]", KERF_INVALID, "'model' twice"},
      {"place: [{match: layer.0.up.wieght, shard: []}]", KERF_INVALID, "are 'layer.0.up.weight'"}};
  sketch *s = encoder();
  for (size_t i = 0; i < KERF_COUNT(refusals); i++) {
    kerf_plan *plan;
    EXPECT_ERROR(try_plan(s, refusals[i].text, &plan), refusals[i].code, refusals[i].message);
  }
}

static void files_past_a_limit_are_refused(void) {
  enum { MEBIBYTE = 1 << 20 };
  char *text = KERF_NEW(&test_arena, char, MEBIBYTE + 2);
  kerf_config *config;
  memset(text, '[', MEBIBYTE);
  EXPECT_ERROR(try_config(text, &config), KERF_UNSUPPORTED, "nested over");
  text[MEBIBYTE] = '[';
  EXPECT_ERROR(try_config(text, &config), KERF_UNSUPPORTED, "1 MiB");
  EXPECT_ERROR(kerf_config_read(&test_arena, KERF_SOURCE_DIR, &config), KERF_INVALID,
               "cannot read");
  EXPECT_ERROR(kerf_config_read(&test_arena, KERF_SOURCE_DIR "/absent.yaml", &config), KERF_INVALID,
               "cannot open");
}

TEST_MAIN(TEST(bad_meshes_are_refused), TEST(the_mesh_is_settled_from_all_who_speak),
          TEST(globs_match_whole_names), TEST(the_first_rule_that_matches_wins),
          TEST(the_axes_meanings_fill_in_around_the_rules), TEST(a_rule_overrides_an_annotation),
          TEST(files_as_people_save_them_give_one_plan),
          TEST(bad_files_are_refused_with_their_line), TEST(files_past_a_limit_are_refused))
