// Functions as a model describes them: names, scopes and annotations.
#include <string.h>

#include "tests/formats/mlir/reading.h"

static bool is_named(const char *name, const char *wanted) { return name && !strcmp(name, wanted); }

static void ports_have_dotted_names(void) {
  kerf_model *model;
  REQUIRE_OK(reading_of(
      "#a = loc(\"params['layers'][0].kernel\")\n"
      "func.func @main(%0: f32 loc(#a), %1: f32 {jax.arg_info = \"x['y']\"}, %2: f32 "
      "loc(\"a.py\":1:2),\n"
      "    %3: f32 {tf_saved_model.index_path = [\"image\", 2]}, %4: tuple<f32, !mhlo.token, i32> "
      "loc(\"t\"),\n"
      "    %5: f32 loc(\"same\"), %6: f32 loc(\"same\"))\n"
      "    -> (f32 {jax.result_info = \"result['loss']\"}, f32 {jax.result_info = \"\"}) {\n"
      "  return %0, %1 : f32, f32\n"
      "}",
      &model));
  const kerf_function *function = &model->functions.at[0];
  static const char *const names[] = {
      "params.layers.0.kernel", "x.y", NULL, "image.2", "t.0", "t.1", NULL, NULL};
  REQUIRE(function->arg_count == KERF_COUNT(names) && function->result_count == 2);
  for (int i = 0; i < function->arg_count; i++)
    CU_ASSERT(names[i] ? is_named(function->args[i].name, names[i]) : !function->args[i].name);
  CU_ASSERT_EQUAL(function->args[5].type.dtype, KERF_I32);
  CU_ASSERT(is_named(function->results[0].name, "result.loss") && !function->results[1].name);
}

static void an_exported_wrapper_takes_its_callees_names(void) {
  kerf_model *model;
  REQUIRE_OK(reading_of(
      "func.func public @main(%x: tensor<?xf32> loc(unknown)) {\n"
      "  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>\n"
      "  call @_wrapped_jax_export_main(%n, %x) : (tensor<i32>, tensor<?xf32>) -> ()\n"
      "  return\n"
      "}\n"
      "func.func private @_wrapped_jax_export_main(%n: tensor<i32>, %x: tensor<?xf32> "
      "loc(\"ids\")) {\n"
      "  return\n"
      "}",
      &model));
  const kerf_function *functions = model->functions.at;
  CU_ASSERT(is_named(functions[0].args[0].name, "ids"));
  CU_ASSERT_EQUAL(functions[0].args[0].type.shape.dims[0], KERF_DYNAMIC);
  CU_ASSERT(functions[0].is_public && !functions[1].is_public && !functions[0].is_test);
}

static void ops_keep_their_place_and_scope(void) {
  kerf_graph *graph;
  REQUIRE_OK(reading_first_graph(
      "func.func @main(%x: f32) {\n"
      "  %0 = stablehlo.abs %x : f32 loc(#late)\n"
      "  %1 = stablehlo.abs %x : f32 loc(fused[\"Abs:\", \"model/dense/Abs\"])\n"
      "  %2 = stablehlo.abs %x : f32 loc(#cycle)\n"
      "  call @inner(%x) : (f32) -> () loc(\"jit(f)/block/jit(inner)\")\n"
      "  return\n"
      "}\n"
      "func.func private @inner(%x: f32) {\n"
      "  %0 = stablehlo.abs %x : f32 loc(callsite(\"norm/abs\" at \"a.py\":1:2 to 3:4))\n"
      "  return\n"
      "}\n"
      "#cycle = loc(#cycle)\n"
      "#late = loc(\"jit(step)/transpose(jvp(Bert))/Dense_1/abs\"(#cycle))",
      NULL, &graph));
  kerf_op **ops = graph->body->ops.at;
  REQUIRE(graph->body->ops.count == 4);
  CU_ASSERT(is_named(ops[0]->scope, "Bert.Dense_1"));
  CU_ASSERT(is_named(ops[1]->scope, "model.dense"));
  CU_ASSERT_PTR_NULL(ops[2]->scope);
  CU_ASSERT(is_named(ops[3]->scope, "block.norm"));
  CU_ASSERT(ops[3]->loc.line == 9 && ops[3]->loc.column == 8);
}

static bool has_axis(const kerf_dim_sharding *dim, int position, kerf_axis axis) {
  return position < dim->axis_count && !memcmp(&dim->axes[position], &axis, sizeof axis);
}

static void shardings_become_annotations(void) {
  kerf_graph *graph;
  REQUIRE_OK(reading_first_graph(
      "sdy.mesh @mesh = <[\"a\"=2, \"b\"=4]>\n"
      "sdy.mesh @other = <[\"b\"=4, \"c\"=2], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>\n"
      "!t = tensor<8x8xf32>\n"
      "func.func @main(%x: !t {sdy.sharding = #sdy.sharding<@mesh, [{\"b\":(2)2, \"a\"}p1, {?}],\n"
      "                                                     replicated={\"b\":(1)2}>})\n"
      "    -> (!t {sdy.sharding = #sdy.sharding<@other, [{\"c\"}, {\"b\"}]>}) {\n"
      "  %0 = sdy.sharding_constraint %x <@mesh, [{}, {\"a\", ?}]> : !t\n"
      "  %1 = stablehlo.abs %0 {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{\"b\"}, {}]>]>} "
      ": !t\n"
      "  %2 = stablehlo.custom_call @Sharding(%1) {mhlo.sharding = \"{replicated}\"} : (!t) -> !t\n"
      "  return %2 : !t\n"
      "}",
      NULL, &graph));
  CU_ASSERT(graph->mesh.axis_count == 2 && graph->mesh.sizes[1] == 4);
  const kerf_dim_sharding *dims = graph->body->args.at[0]->sharding->dims;
  CU_ASSERT(has_axis(dims, 0, (kerf_axis){1, 2, 2}) && has_axis(dims, 1, (kerf_axis){0, 1, 2}));
  CU_ASSERT(!dims[0].open && dims[1].open && !dims[1].axis_count);
  CU_ASSERT(dims[0].priority == 1 && graph->body->args.at[0]->sharding->replicated_count == 1);

  kerf_op **ops = graph->body->ops.at;
  REQUIRE(graph->body->ops.count == 5 && ops[0]->code == KERF_OP_SHARD &&
          ops[2]->code == KERF_OP_SHARD);
  dims = ops[0]->results[0]->sharding->dims;
  CU_ASSERT(has_axis(&dims[1], 0, (kerf_axis){0, 1, 2}) && dims[1].open);
  CU_ASSERT(has_axis(ops[2]->results[0]->sharding->dims, 0, (kerf_axis){1, 1, 4}));
  // Another mesh's axes are the parts of this one's that step through the devices alike.
  dims = graph->body->results.at[0]->sharding->dims;
  CU_ASSERT(has_axis(dims, 0, (kerf_axis){1, 2, 2}));
  CU_ASSERT(has_axis(&dims[1], 0, (kerf_axis){0, 1, 2}) &&
            has_axis(&dims[1], 1, (kerf_axis){1, 1, 2}));
}

static void bad_meshes_and_shardings_are_refused(void) {
  static const char *const cases[][3] = {
      {"\"a\"=2", "{\"z\"}", "no axis 'z'"}, {"\"a\"=2", "{\"a\", \"a\"}", "twice"},
      {"\"a\"=2", "{}, {}", "rank 2"},       {"\"a\"=2", "{\"a\":(0)2}", "sub-axis"},
      {"\"a\"=0", "{}", "at least 1"},       {"\"a\"=2, \"a\"=2", "{}", "twice"},
  };
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    kerf_model *model;
    const char *text = kerf_arena_printf(
        &test_arena,
        "sdy.mesh @m = <[%s]>\n"
        "func.func @f(%%x: tensor<8xf32> {sdy.sharding = #sdy.sharding<@m, [%s]>}) { return }",
        cases[i][0], cases[i][1]);
    EXPECT_ERROR(reading_of(text, &model), KERF_INVALID, cases[i][2]);
  }
}

static void a_store_is_handed_back_to_the_caller(void) {
  kerf_model *model;
  REQUIRE_OK(
      reading_of("util.global mutable @v : tensor<f32>\n"
                 "func.func @set(%x: tensor<f32>) {\n"
                 "  util.global.store %x, @v : tensor<f32>\n"
                 "  return\n"
                 "}",
                 &model));
  kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
  kerf_value *x = kerf_block_add_arg(&b, b.block, &(kerf_type){KERF_F32});
  kerf_value *v = kerf_block_add_arg(&b, b.block, &(kerf_type){KERF_F32});
  REQUIRE_OK(model->build(model, &b, &(kerf_call){&model->functions.at[0], &x, &v}));
  CU_ASSERT(model->variables.at[0].is_mutable && v == x);
}

TEST_MAIN(TEST(ports_have_dotted_names), TEST(an_exported_wrapper_takes_its_callees_names),
          TEST(ops_keep_their_place_and_scope), TEST(shardings_become_annotations),
          TEST(bad_meshes_and_shardings_are_refused), TEST(a_store_is_handed_back_to_the_caller))
