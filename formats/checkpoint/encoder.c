#include "formats/checkpoint/encoder.h"

#include <string.h>

#include "formats/checkpoint/positions.h"
#include "formats/checkpoint/text_model.h"

enum { INPUT_IDS, ATTENTION_MASK, TOKEN_TYPE_IDS, INPUT_COUNT, MAX_RESULTS = 2 };

typedef struct context {
  kerf_builder *b;
  const kerf_encoder *encoder;
  const kerf_call *call;
  kerf_value *mask_bias, *distance_bias;  // Either may be NULL.
} context;

static int list_results(const kerf_encoder *encoder, kerf_port *results) {
  const int64_t any = KERF_DYNAMIC, hidden = encoder->config.sizes[KERF_SIZE_HIDDEN];
  const int64_t labels = encoder->config.sizes[KERF_SIZE_LABELS];
  switch (encoder->config.architecture->head) {
    case KERF_HEAD_SEQUENCE:
      results[0] = (kerf_port){"logits", {KERF_F32, KERF_SHAPE(any, labels)}};
      return 1;
    case KERF_HEAD_TOKENS:
      results[0] = (kerf_port){"logits", {KERF_F32, KERF_SHAPE(any, any, labels)}};
      return 1;
    case KERF_HEAD_SPAN:
      results[0] = (kerf_port){"start_logits", {KERF_F32, KERF_SHAPE(any, any)}};
      results[1] = (kerf_port){"end_logits", results[0].type};
      return 2;
    default:
      results[0] = (kerf_port){"last_hidden_state", {KERF_F32, KERF_SHAPE(any, any, hidden)}};
      results[1] = (kerf_port){"pooler_output", {KERF_F32, KERF_SHAPE(any, hidden)}};
      return encoder->pooler.name ? 2 : 1;
  }
}

void kerf_encoder_declare_functions(kerf_model *model, const kerf_encoder *encoder) {
  kerf_arena *arena = &model->arena;
  const kerf_encoder_config *config = &encoder->config;
  kerf_port args[INPUT_COUNT] = {
      {"input_ids", .range_of = "the vocabulary", .range = config->sizes[KERF_SIZE_VOCABULARY]},
      {"attention_mask", .range_of = "a mask's values", .range = 2},
      {"token_type_ids", .range_of = "the token types",
       .range = config->sizes[KERF_SIZE_TOKEN_TYPES]}};
  for (int i = 0; i < INPUT_COUNT; i++) {
    args[i].type = (kerf_type){KERF_I32, KERF_SHAPE(KERF_DYNAMIC, KERF_DYNAMIC)};
    args[i].loc = config->loc;
    args[i].optional = i != INPUT_IDS;
    args[i].any_index_type = true;
  }
  if (!config->family->has_token_types) args[TOKEN_TYPE_IDS].range_of = NULL;
  kerf_port *results = KERF_NEW(arena, kerf_port, MAX_RESULTS + 1);
  results[MAX_RESULTS] = (kerf_port){"sentence_embedding",
                                     {KERF_F32, KERF_SHAPE(KERF_DYNAMIC, encoder->sentence.width)}};
  kerf_function function = {.name = "main",
                            .loc = config->loc,
                            .is_public = true,
                            .arg_count = INPUT_COUNT,
                            .result_count = list_results(encoder, results),
                            .args = kerf_arena_copy(arena, args, sizeof args),
                            .results = results,
                            .body = encoder};
  for (int i = 0; i <= MAX_RESULTS; i++) results[i].loc = config->loc;
  KERF_PUSH(arena, model->functions, function);
  function.name = KERF_EMBED_FUNCTION;
  function.result_count = 1;
  function.results = &results[MAX_RESULTS];
  KERF_PUSH(arena, model->functions, function);
}

static kerf_status check_inputs(const kerf_encoder *encoder, const kerf_call *call) {
  const kerf_type *ids = &call->args[INPUT_IDS]->type;
  if (ids->shape.rank != 2 || kerf_shape_count(&ids->shape) == 0)
    return KERF_ERROR(KERF_INVALID, "input_ids is %s; it must be batch x sequence, and not empty",
                      KERF_TYPE_TEXT(ids));
  int64_t positions = kerf_longest_sequence(&encoder->config);
  if (ids->shape.dims[1] > positions)
    return KERF_ERROR_AT(encoder->config.loc, KERF_INVALID,
                         "input_ids has sequences of %" PRId64 " tokens, and the model has %" PRId64
                         " positions (max_position_embeddings)",
                         ids->shape.dims[1], positions);
  for (int i = 0; i < INPUT_COUNT; i++)
    if (call->args[i] && !kerf_shape_equal(&call->args[i]->type.shape, &ids->shape))
      return KERF_ERROR(KERF_INVALID, "%s is %s, and must have the shape of input_ids, %s",
                        call->function->args[i].name, KERF_TYPE_TEXT(&call->args[i]->type),
                        KERF_TYPE_TEXT(ids));
  return NULL;
}

// Gives the ops that follow the module's scope, and returns its weight.
static kerf_value *enter(const context *c, const kerf_encoder_module *module) {
  c->b->scope = module->name;
  return c->call->variables[module->weight];
}

// Gives the ops that follow the scope that holds the module.
static void enter_parent(const context *c, const kerf_encoder_module *module) {
  const char *dot = strrchr(module->name, '.');
  c->b->scope =
      dot ? kerf_arena_string(c->b->graph->arena, module->name, dot - module->name) : module->name;
}

static kerf_value *dense(const context *c, const kerf_encoder_module *module, kerf_value *x) {
  kerf_value *bias = module->bias < 0 ? NULL : c->call->variables[module->bias];
  return kerf_nn_dense(c->b, x, enter(c, module), bias);
}

static kerf_value *norm(const context *c, const kerf_encoder_module *module, kerf_value *x) {
  return kerf_nn_layer_norm(c->b, x, enter(c, module), c->call->variables[module->bias],
                            c->encoder->config.norm_epsilon);
}

static kerf_value *embed_positions(const context *c) {
  const kerf_encoder_config *config = &c->encoder->config;
  kerf_value *ids = c->call->args[INPUT_IDS];
  kerf_value *table = enter(c, &c->encoder->embeddings[KERF_POSITION_TABLE]);
  if (config->family->positions_skip_padding)
    return kerf_build_take(c->b, table, kerf_positions_past_padding(c->b, ids, config->pad_id));
  kerf_box used = {.shape = KERF_SHAPE(ids->type.shape.dims[1], table->type.shape.dims[1])};
  return kerf_build_slice(c->b, table, &used);
}

static kerf_value *embed(const context *c) {
  kerf_builder *b = c->b;
  const kerf_encoder_module *modules = c->encoder->embeddings;
  kerf_value *ids = c->call->args[INPUT_IDS], *types = c->call->args[TOKEN_TYPE_IDS];
  kerf_value *x = kerf_build_take(b, enter(c, &modules[KERF_WORD_TABLE]), ids);
  x = kerf_build_convert(b, x, KERF_F32);
  if (modules[KERF_TOKEN_TYPE_TABLE].name) {
    kerf_value *table = enter(c, &modules[KERF_TOKEN_TYPE_TABLE]);
    x = kerf_nn_add_trailing(
        b, x, types ? kerf_build_take(b, table, types) : kerf_nn_pick(b, table, 0, 0));
  }
  x = kerf_nn_add_trailing(b, x, embed_positions(c));
  return norm(c, &modules[KERF_EMBEDDING_NORM], x);
}

static kerf_value *add_and_norm(const context *c, const kerf_encoder_module *module,
                                kerf_value *update, kerf_value *residual) {
  enter_parent(c, module);
  return norm(c, module, kerf_build_binary(c->b, KERF_OP_ADD, update, residual));
}

static kerf_value *block(const context *c, const kerf_encoder_module *modules, kerf_value *x) {
  const kerf_encoder_config *config = &c->encoder->config;
  kerf_value *query = dense(c, &modules[KERF_QUERY], x);
  kerf_value *key = dense(c, &modules[KERF_KEY], x);
  kerf_value *value = dense(c, &modules[KERF_VALUE], x);
  enter_parent(c, &modules[KERF_QUERY]);
  kerf_value *mixed = kerf_nn_attention(c->b, query, key, value, c->mask_bias, c->distance_bias,
                                        config->sizes[KERF_SIZE_HEADS]);
  mixed = dense(c, &modules[KERF_ATTENTION_OUTPUT], mixed);
  x = add_and_norm(c, &modules[KERF_ATTENTION_NORM], mixed, x);

  kerf_value *inner = dense(c, &modules[KERF_EXPAND], x);
  enter_parent(c, &modules[KERF_EXPAND]);
  inner = dense(c, &modules[KERF_CONTRACT], config->activation(c->b, inner));
  return add_and_norm(c, &modules[KERF_OUTPUT_NORM], inner, x);
}

static kerf_value *pool(const context *c, kerf_value *hidden) {
  enter_parent(c, &c->encoder->pooler);
  kerf_value *x = dense(c, &c->encoder->pooler, kerf_nn_pick(c->b, hidden, 1, 0));
  return c->encoder->config.family->classifier->activation(c->b, x);
}

static void build_results(const context *c, kerf_value *hidden) {
  const kerf_encoder *encoder = c->encoder;
  kerf_value **results = c->call->results;
  switch (encoder->config.architecture->head) {
    case KERF_HEAD_SEQUENCE: results[0] = dense(c, &encoder->head, pool(c, hidden)); break;
    case KERF_HEAD_TOKENS: results[0] = dense(c, &encoder->head, hidden); break;
    case KERF_HEAD_SPAN: {
      kerf_value *logits = dense(c, &encoder->head, hidden);
      for (int i = 0; i < 2; i++) results[i] = kerf_nn_pick(c->b, logits, 2, i);
      break;
    }
    default:
      results[0] = hidden;
      if (encoder->pooler.name) results[1] = pool(c, hidden);
  }
}

static kerf_value *pooled_tokens(const context *c, bool pools_prompt) {
  kerf_builder *b = c->b;
  kerf_value *mask = c->call->args[ATTENTION_MASK];
  kerf_type type = {KERF_I32, c->call->args[INPUT_IDS]->type.shape};
  kerf_value *kept = kerf_nn_compare(b, mask ? mask : kerf_build_splat(b, &type, 1), KERF_NE, 0);
  if (pools_prompt || !c->encoder->prompt_tokens) return kept;
  kerf_value *positions = kerf_build_iota(b, &type, 1);
  kerf_value *is_past_prompt = kerf_build_compare(
      b, KERF_GE, positions, kerf_build_splat(b, &type, c->encoder->prompt_tokens));
  return kerf_build_binary(b, KERF_OP_AND, kept, is_past_prompt);
}

static kerf_value *pool_tokens(const context *c, const kerf_sentence_step *step, kerf_value *x) {
  kerf_builder *b = c->b;
  b->scope = "pooling";
  kerf_value *kept = pooled_tokens(c, step->pools_prompt);
  int count = step->poolings.count;
  kerf_value **parts = KERF_NEW(b->graph->arena, kerf_value *, count);
  for (int i = 0; i < count; i++) parts[i] = kerf_nn_pool(b, step->poolings.at[i], x, kept);
  return count == 1 ? parts[0] : kerf_build_concatenate(b, parts, count, 1);
}

static kerf_value *sentence_step(const context *c, int index, kerf_value *x) {
  const kerf_sentence_step *step = &c->encoder->sentence.steps.at[index];
  const kerf_encoder_module *module = &c->encoder->steps[index];
  switch (step->module) {
    case KERF_MODULE_POOLING: return pool_tokens(c, step, x);
    case KERF_MODULE_NORMALIZE: return kerf_nn_unit_length(c->b, x);
    case KERF_MODULE_DENSE:
      x = dense(c, module, x);
      return step->activation ? step->activation(c->b, x) : x;
    default:
      if (step->is_per_token) return x;
      return kerf_nn_tanh(c->b, dense(c, module, kerf_nn_pick(c->b, x, 1, 0)));
  }
}

static kerf_value *sentence_vectors(const context *c, kerf_value *hidden) {
  kerf_builder *b = c->b;
  const kerf_sentence_config *sentence = &c->encoder->sentence;
  kerf_value **features = KERF_NEW(b->graph->arena, kerf_value *, sentence->steps.count);
  for (int i = 0; i <= sentence->result; i++)
    features[i] = sentence_step(c, i, i == 0 ? hidden : features[sentence->steps.at[i].input]);
  kerf_value *x = features[sentence->result];
  return kerf_build_slice(b, x,
                          &(kerf_box){.shape = KERF_SHAPE(x->type.shape.dims[0], sentence->width)});
}

kerf_status kerf_encoder_build(__attribute__((unused)) const kerf_model *model, kerf_builder *b,
                               const kerf_call *call) {
  const kerf_encoder *encoder = call->function->body;
  bool embeds = strcmp(call->function->name, KERF_EMBED_FUNCTION) == 0;
  if (embeds && encoder->sentence_error)
    return kerf_error_from_message(encoder->sentence_code, encoder->sentence_error);
  KERF_TRY(check_inputs(encoder, call));
  context c = {b, encoder, call};
  b->loc = encoder->config.loc;
  b->scope = NULL;
  kerf_value *mask = call->args[ATTENTION_MASK];
  if (mask) c.mask_bias = kerf_nn_mask_bias(b, mask);
  if (encoder->distances.name)
    c.distance_bias = kerf_distance_bias(b, enter(&c, &encoder->distances),
                                         call->args[INPUT_IDS]->type.shape.dims[1]);
  kerf_value *x = embed(&c);
  int64_t layers = embeds ? encoder->sentence.layers : encoder->config.sizes[KERF_SIZE_LAYERS];
  for (int64_t layer = 0; layer < layers; layer++)
    x = block(&c, &encoder->blocks[layer * KERF_BLOCK_PARTS], x);
  if (embeds)
    call->results[0] = sentence_vectors(&c, x);
  else
    build_results(&c, x);
  b->scope = NULL;
  return kerf_builder_take_status(b);
}
