#include <math.h>
#include <string.h>

#include "formats/file.h"
#include "formats/import.h"
#include "graph/evaluate.h"
#include "tests/formats/scratch.h"

// Builds the model's function with the first `count` of its inputs, and the rest left out.
static kerf_status build(const kerf_model *model, const kerf_tensor *inputs, int count,
                         kerf_graph **out) {
  const kerf_function *function = &model->functions.at[0];
  kerf_builder b = kerf_builder_for(*out = kerf_graph_new(&test_arena));
  kerf_value *args[3] = {0}, *results[2] = {0};
  kerf_value **variables = KERF_NEW(&test_arena, kerf_value *, model->variables.count);
  for (int i = 0; i < count; i++) args[i] = kerf_block_add_arg(&b, b.block, &inputs[i].type);
  for (int i = 0; i < model->variables.count; i++)
    variables[i] = kerf_build_variable(&b, &model->variables.at[i]);
  KERF_TRY(model->build(model, &b, &(kerf_call){function, args, variables, results}));
  for (int i = 0; i < function->result_count; i++) kerf_block_add_result(&b, b.block, results[i]);
  return kerf_verify(*out);
}

static bool is_close(kerf_tensor got, kerf_tensor want) {
  if (!kerf_type_equal(&got.type, &want.type)) return false;
  const float *x = got.data, *y = want.data;
  // The values are near 1, and both sides round each step to f32.
  for (int64_t i = 0; i < kerf_shape_count(&want.type.shape); i++)
    if (!(fabsf(x[i] - y[i]) <= 5e-6F)) return false;
  return true;
}

// The inputs have a row without padding, one with holes, and one that is all padding.
static void expect_answers(const char *folder, const char *answers, int result_count) {
  kerf_model *model;
  REQUIRE_OK(kerf_import(folder, &model));
  const kerf_function *function = &model->functions.at[0];
  REQUIRE(function->result_count == result_count);
  kerf_tensor inputs[3], results[2];
  for (int i = 0; i < 3; i++)
    inputs[i] = load_tensor(DATA("bert_inputs.safetensors"), function->args[i].name);
  for (int given = 1; given <= 3; given += 2) {
    kerf_graph *graph;
    REQUIRE_OK(build(model, inputs, given, &graph));
    for (int i = 0; i < result_count; i++) {
      kerf_type type = graph->body->results.at[i]->type;
      CU_ASSERT(kerf_shape_admits(&function->results[i].type.shape, &type.shape));
      results[i] = (kerf_tensor){type, KERF_NEW(&test_arena, char, kerf_type_bytes(&type))};
    }
    REQUIRE_OK(kerf_evaluate(&(kerf_eval){.arena = &test_arena}, graph, inputs, results));
    const char *path = kerf_path_join(&test_arena, answers, "expected.safetensors");
    for (int i = 0; i < result_count; i++) {
      const char *name = kerf_arena_printf(&test_arena, "%s%d", given == 1 ? "bare" : "full", i);
      CU_ASSERT(is_close(results[i], load_tensor(path, name)));
    }
  }
  kerf_model_free(model);
}

// Between them these have each activation and each type of weight, and one is in two files.
static void each_architecture_gives_what_transformers_does(void) {
  expect_answers(DATA("pooler"), DATA("pooler"), 2);
  expect_answers(DATA("masked_lm"), DATA("masked_lm"), 1);
  expect_answers(DATA("sequence"), DATA("sequence"), 1);
  expect_answers(DATA("tokens"), DATA("tokens"), 1);
  expect_answers(DATA("span"), DATA("span"), 2);
}

// Returns a copy of the checkpoint "pooler" whose tensors have passed through `edit`.
static const char *edited_copy(void (*edit)(kerf_named_tensor *tensor)) {
  kerf_tensor_file *file;
  REQUIRE_OK(kerf_tensor_file_open(DATA("pooler"), &file));
  kerf_named_tensor *tensors = KERF_NEW(&test_arena, kerf_named_tensor, file->count);
  for (int i = 0; i < file->count; i++) {
    tensors[i] = (kerf_named_tensor){file->tensors[i].name, NULL, load_variable(&file->tensors[i])};
    edit(&tensors[i]);
  }
  const char *folder = scratch_folder();
  scratch_write_text(folder, "config.json", scratch_read(DATA("pooler/config.json")).data);
  REQUIRE_OK(kerf_tensor_file_write(kerf_path_join(&test_arena, folder, "model.safetensors"),
                                    tensors, file->count));
  kerf_tensor_file_close(file);
  return folder;
}

static void spell_as_tensorflow(kerf_named_tensor *tensor) {
  const char *role = strrchr(tensor->name, '.') + 1;
  int stem = (int)(role - tensor->name);
  if (strstr(tensor->name, "LayerNorm")) role = strcmp(role, "weight") == 0 ? "gamma" : "beta";
  tensor->name = kerf_arena_printf(&test_arena, "bert.%.*s%s", stem, tensor->name, role);
}

static void the_prefix_and_old_spellings_change_nothing(void) {
  const char *folder = edited_copy(spell_as_tensorflow);
  expect_answers(folder, DATA("pooler"), 2);
  kerf_model *model;
  REQUIRE_OK(kerf_import(folder, &model));
  CU_ASSERT_STRING_EQUAL(model->variables.at[3].name, "embeddings.LayerNorm.weight");
  kerf_model_free(model);
}

static bool is_victim(const kerf_named_tensor *tensor) {
  return strcmp(tensor->name, "encoder.layer.0.output.dense.weight") == 0;
}
static void misspell(kerf_named_tensor *tensor) {
  if (is_victim(tensor)) tensor->name = "encoder.layer.0.output.dense.weigth";
}
static void transpose(kerf_named_tensor *tensor) {
  if (is_victim(tensor)) tensor->tensor.type.shape = KERF_SHAPE(6, 8);
}
static void quantize(kerf_named_tensor *tensor) {
  if (is_victim(tensor)) tensor->tensor.type.dtype = KERF_I8;
}
static void repeat(kerf_named_tensor *tensor) {
  if (is_victim(tensor)) tensor->name = "bert.pooler.dense.weight";
}

static void refuses_a_wrong_weight_by_name(void) {
  kerf_model *model;
  EXPECT_ERROR(kerf_import(edited_copy(misspell), &model), KERF_INVALID,
               "'encoder.layer.0.output.dense.weight' is missing");
  EXPECT_ERROR(kerf_import(edited_copy(transpose), &model), KERF_INVALID,
               "it is 6x8xf32, and config.json implies 8x6xf32");
  EXPECT_ERROR(kerf_import(edited_copy(quantize), &model), KERF_UNSUPPORTED, "must be floats");
  EXPECT_ERROR(kerf_import(edited_copy(repeat), &model), KERF_INVALID, "are both the weight");
}

static void a_config_alone_gives_variables_without_a_source(void) {
  const char *folder = scratch_folder();
  scratch_write_text(folder, "config.json",
                     "\xEF\xBB\xBF{\"model_type\": \"bert\",\r\n\"torch_dtype\": \"bfloat16\"}");
  kerf_model *model;
  REQUIRE_OK(kerf_import(folder, &model));
  CU_ASSERT_EQUAL(model->variables.count, 5 + 12 * 16);
  const kerf_variable *words = &model->variables.at[0];
  CU_ASSERT(!words->read &&
            kerf_type_equal(&words->type, &(kerf_type){KERF_BF16, {2, {30522, 768}}}));
  CU_ASSERT_EQUAL(model->functions.at[0].args[0].range, 30522);
  kerf_graph *graph;
  REQUIRE_OK(build(model, &(kerf_tensor){{KERF_I32, KERF_SHAPE(2, 512)}}, 1, &graph));
  const kerf_op *last = graph->body->results.at[0]->op;
  CU_ASSERT_STRING_EQUAL(last->scope, "encoder.layer.11.output.LayerNorm");
  CU_ASSERT(kerf_path_ends_with(last->loc.file->path, "/config.json"));
  kerf_model_free(model);

  scratch_write_text(folder, "pytorch_model.bin", "");
  EXPECT_ERROR(kerf_import(folder, &model), KERF_UNSUPPORTED, "Python pickle");
}

static void refuses_settings_that_it_would_miscompute(void) {
  static const struct {
    const char *setting;
    kerf_code code;
    const char *message;
  } cases[] = {
      {"\"model_type\": \"gpt2\"", KERF_UNSUPPORTED, "model_type 'gpt2'"},
      {"\"position_embedding_type\": \"relative_key\"", KERF_UNSUPPORTED, "'relative_key'"},
      {"\"is_decoder\": true", KERF_UNSUPPORTED, "is_decoder"},
      {"\"pruned_heads\": {\"0\": [1]}", KERF_UNSUPPORTED, "pruned_heads"},
      {"\"hidden_act\": \"mish\"", KERF_UNSUPPORTED, "hidden_act 'mish'"},
      {"\"architectures\": \"BertModel\"", KERF_INVALID, "list of names"},
      {"\"num_attention_heads\": 7", KERF_INVALID, "not a multiple"},
      {"\"num_attention_heads\": 0", KERF_INVALID, "num_attention_heads must be"},
      {"\"num_hidden_layers\": 1000000000", KERF_INVALID, "num_hidden_layers must be"},
      {"\"vocab_size\": \"many\"", KERF_INVALID, "vocab_size must be"},
      {"\"layer_norm_eps\": -1", KERF_INVALID, "layer_norm_eps"},
      {"\n\"vocab_size\" 3", KERF_INVALID, "config.json:2:14"},
  };
  const char *folder = scratch_folder();
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    scratch_write_text(
        folder, "config.json",
        kerf_arena_printf(&test_arena, "{\"hidden_size\": 24, %s}", cases[i].setting));
    kerf_model *model;
    EXPECT_ERROR(kerf_import(folder, &model), cases[i].code, cases[i].message);
  }
}

static void refuses_inputs_of_the_wrong_shape(void) {
  kerf_model *model;
  kerf_graph *graph;
  REQUIRE_OK(kerf_import(DATA("pooler"), &model));
  kerf_tensor inputs[] = {{{KERF_I64, KERF_SHAPE(2, 6)}}, {{KERF_I64, KERF_SHAPE(1, 6)}}};
  EXPECT_ERROR(build(model, inputs, 2, &graph), KERF_INVALID, "attention_mask is 1x6xi64");
  inputs[0].type.shape = KERF_SHAPE(1, 7);
  EXPECT_ERROR(build(model, inputs, 1, &graph), KERF_INVALID, "7 tokens, and the model has 6");
  inputs[0].type.shape = KERF_SHAPE(1, 0);
  EXPECT_ERROR(build(model, inputs, 1, &graph), KERF_INVALID, "not empty");
  kerf_model_free(model);
}

TEST_MAIN(TEST(each_architecture_gives_what_transformers_does),
          TEST(the_prefix_and_old_spellings_change_nothing), TEST(refuses_a_wrong_weight_by_name),
          TEST(a_config_alone_gives_variables_without_a_source),
          TEST(refuses_settings_that_it_would_miscompute), TEST(refuses_inputs_of_the_wrong_shape))
