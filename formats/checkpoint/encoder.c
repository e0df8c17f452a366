#include "formats/checkpoint/encoder.h"

#include <string.h>

#include "formats/checkpoint/outputs.h"
#include "formats/checkpoint/text_model.h"

enum { PADDED_INPUTS = 3, PACKED_INPUTS = 4, TUNING_INPUTS = 6 };

// The body of a function.
typedef struct body {
  kerf_encoder *encoder;
  const kerf_output *output;
  // Why it cannot be built, or NULL.
  const char *error;
  kerf_code code;
} body;

static kerf_status check_inputs(const kerf_call *call) {
  const kerf_type *ids = &call->args[0]->type;
  if (ids->shape.rank != 2 || kerf_shape_count(&ids->shape) == 0)
    return KERF_ERROR(KERF_INVALID, "input_ids is %s; it must be batch x sequence, and not empty",
                      KERF_TYPE_TEXT(ids));
  for (int i = 0; i < PADDED_INPUTS; i++)
    if (call->args[i] && !kerf_shape_equal(&call->args[i]->type.shape, &ids->shape))
      return KERF_ERROR(KERF_INVALID, "%s is %s, and must have the shape of input_ids, %s",
                        call->function->args[i].name, KERF_TYPE_TEXT(&call->args[i]->type),
                        KERF_TYPE_TEXT(ids));
  return NULL;
}

// The caller gives `n` its builder, its layout and its variables.
static kerf_status build_outputs(const body *self, kerf_net n, kerf_value **results) {
  kerf_builder *b = n.b;
  kerf_settings settings = self->encoder->config.settings;
  settings.status = &b->status;
  n.config = &self->encoder->config;
  n.settings = &settings;
  n.weights = self->encoder->weights;
  n.declared = &self->encoder->declared;
  n.tuning = self->encoder->tuning;
  n.prefix = "";
  n.names = &kerf_bert_names;
  n.epsilon = kerf_setting_number(&settings, "layer_norm_eps", 1e-12);
  n.activation = kerf_setting_activation(&settings, "hidden_act");
  n.has_pooler = n.config->family->pooler && kerf_net_has(&n, "pooler.dense.weight");
  b->loc = settings.loc;
  b->scope = NULL;
  self->output->build(&n, self->encoder, results);
  b->scope = NULL;
  return kerf_builder_take_status(b);
}

static kerf_status build(KERF_UNUSED const kerf_model *model, kerf_builder *b,
                         const kerf_call *call) {
  const body *self = call->function->body;
  if (self->error) return kerf_error_from_message(self->code, self->error);
  KERF_TRY(check_inputs(call));
  kerf_value *const *args = call->args;
  kerf_layout layout = {args[0], args[2], args[1]};
  if (call->function->arg_count >= PACKED_INPUTS)
    layout = (kerf_layout){args[0], args[2], .owners = args[1], .ranges = args[3]};
  kerf_net n = {b, .layout = layout, .variables = call->variables};
  if (call->function->arg_count == TUNING_INPUTS) {
    n.keys = args[4] ? kerf_build_convert(b, args[4], KERF_U32) : NULL;
    n.places = args[5];
  }
  return build_outputs(self, n, call->results);
}

// Builds the function for one token, which declares its variables and shows its results.
static kerf_status try_out(kerf_arena *scratch, kerf_model *model, const body *self,
                           kerf_function *function) {
  kerf_builder b = kerf_builder_for(kerf_graph_new(scratch));
  kerf_value *ids = kerf_block_add_arg(&b, b.block, &(kerf_type){KERF_I32, KERF_SHAPE(1, 1)});
  kerf_value *values[KERF_MOST_OUTPUTS] = {0};
  KERF_TRY(build_outputs(self, (kerf_net){&b, .layout.ids = ids, .declaring = model}, values));
  kerf_port *results = KERF_NEW(&model->arena, kerf_port, KERF_MOST_OUTPUTS);
  function->results = results;
  for (int i = 0; i < KERF_MOST_OUTPUTS && values[i]; i++) {
    results[i] = (kerf_port){values[i]->name, values[i]->type, function->loc};
    kerf_shape *shape = &results[i].type.shape;
    bool has_width = !kerf_ends_with(results[i].name, "_logits");
    for (int d = 0; d < shape->rank - has_width; d++) shape->dims[d] = KERF_DYNAMIC;
    function->result_count++;
  }
  return NULL;
}

static kerf_status try_guarded(kerf_model *model, const body *self, kerf_function *function) {
  KERF_RETURN_GUARDED(scratch, try_out(scratch, model, self, function));
}

static const kerf_port *list_arguments(kerf_arena *arena, const kerf_encoder_config *config,
                                       bool is_packed) {
  kerf_port args[TUNING_INPUTS] = {
      {"input_ids", .range_of = "the vocabulary", .range = config->vocabulary},
      {"attention_mask", .range_of = "a mask's values", .range = 2},
      {"token_type_ids", .range_of = config->token_types ? "the token types" : NULL,
       .range = config->token_types},
      {"text_ranges"},
      {"dropout_keys"},
      {"places"}};
  if (is_packed) args[1] = (kerf_port){"text_indices"};
  for (int i = 0; i < TUNING_INPUTS; i++) {
    args[i].type = (kerf_type){KERF_I32, KERF_SHAPE(KERF_DYNAMIC, KERF_DYNAMIC)};
    args[i].loc = config->settings.loc;
    args[i].optional = is_packed ? i >= PACKED_INPUTS : i > 0;
    args[i].any_index_type = !is_packed;
  }
  args[PADDED_INPUTS].type.shape = KERF_SHAPE(KERF_DYNAMIC, KERF_DYNAMIC, 2);
  return kerf_arena_copy(arena, args, sizeof args);
}

// What a packed batch gives for each text has one more dimension.
static kerf_function packed_twin(kerf_arena *arena, const kerf_encoder *encoder,
                                 kerf_function function) {
  function.name = kerf_arena_printf(arena, "%s" KERF_PACKED_SUFFIX, function.name);
  function.is_public = false;
  function.arg_count = encoder->tuning ? TUNING_INPUTS : PACKED_INPUTS;
  function.args = list_arguments(arena, &encoder->config, true);
  kerf_port *results =
      kerf_arena_copy(arena, function.results, function.result_count * sizeof *results);
  for (int i = 0; i < function.result_count; i++) {
    kerf_shape *shape = &results[i].type.shape;
    if (shape->dims[1] != KERF_DYNAMIC)
      *shape = KERF_SHAPE(KERF_DYNAMIC, KERF_DYNAMIC, shape->dims[1]);
  }
  function.results = results;
  return function;
}

static kerf_status add_function(kerf_model *model, body given) {
  body *self = kerf_arena_copy(&model->arena, &given, sizeof given);
  const kerf_encoder_config *config = &self->encoder->config;
  kerf_port *unknown = KERF_NEW(&model->arena, kerf_port, 1);
  *unknown = (kerf_port){self->output->name, {KERF_F32, KERF_SHAPE(KERF_DYNAMIC, KERF_DYNAMIC)}};
  kerf_function function = {self->output->name,
                            config->settings.loc,
                            .is_public = true,
                            .arg_count = PADDED_INPUTS,
                            .args = list_arguments(&model->arena, config, false),
                            .body = self};
  kerf_status problem = self->error ? NULL : try_guarded(model, self, &function);
  if (problem && (model->functions.count == 0 || kerf_status_code(problem) == KERF_NO_MEMORY))
    return problem;
  if (problem) {
    self->code = kerf_status_code(problem);
    self->error = kerf_arena_printf(&model->arena, "%s", kerf_status_message(problem));
    kerf_status_free(problem);
  }
  if (self->error) function.results = unknown, function.result_count = 1;
  KERF_PUSH(&model->arena, model->functions, function);
  return NULL;
}

kerf_status kerf_encoder_declare(kerf_model *model, kerf_encoder *encoder,
                                 kerf_status sentence_problem) {
  body without_sentence = {encoder};
  if (sentence_problem) {
    without_sentence.code = kerf_status_code(sentence_problem);
    without_sentence.error =
        kerf_arena_printf(&model->arena, "%s", kerf_status_message(sentence_problem));
    kerf_status_free(sentence_problem);
  }
  for (const kerf_output *output = kerf_outputs; output->name; output++) {
    if (output->predicts_words && !encoder->config.architecture->predicts_words) continue;
    if (output->follows_sentence && encoder->tuning &&
        encoder->config.architecture->head != KERF_HEAD_POOLER)
      continue;
    body self = output->follows_sentence ? without_sentence : (body){encoder};
    self.output = output;
    KERF_TRY(add_function(model, self));
  }
  for (int i = 0, count = model->functions.count; i < count; i++) {
    kerf_function twin = packed_twin(&model->arena, encoder, model->functions.at[i]);
    KERF_PUSH(&model->arena, model->functions, twin);
  }
  model->build = build;
  return NULL;
}
