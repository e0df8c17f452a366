#include "jobs/finetune/step.h"

#include <float.h>
#include <string.h>

#include "graph/gradient/gradient.h"
#include "partitioner/config/glob.h"

static const double SIMILARITY_SCALE = 20, ADAM_EPSILON = 1e-8, CLIP_EPSILON = 1e-6;

static kerf_value *times(kerf_builder *b, kerf_value *x, kerf_value *y) {
  return kerf_nn_binary(b, KERF_OP_MULTIPLY, x, y);
}
static kerf_value *plus(kerf_builder *b, kerf_value *x, kerf_value *y) {
  return kerf_build_binary(b, KERF_OP_ADD, x, y);
}

static kerf_value *sum_of(kerf_builder *b, kerf_value *x) {
  return kerf_build_combine(b, KERF_OP_ADD, x, kerf_list_range(0, x->type.shape.rank));
}

// For each item. The largest logit only steadies the sum, so its floor serves, which has no
// gradient.
static kerf_value *cross_entropy(kerf_builder *b, kerf_value *logits, kerf_value *targets) {
  kerf_value *largest = kerf_build_unary(
      b, KERF_OP_FLOOR, kerf_build_combine(b, KERF_OP_MAXIMUM, logits, KERF_LIST(2)));
  logits = kerf_nn_with_rows(b, KERF_OP_SUBTRACT, logits, largest);
  kerf_value *labels = kerf_build_iota(b, &(kerf_type){KERF_I32, logits->type.shape}, 2);
  kerf_value *is_right =
      kerf_build_compare(b, KERF_EQ, labels, kerf_nn_unreduce(b, targets, KERF_LIST(2), logits));
  kerf_value *right = kerf_build_select(b, is_right, logits, kerf_build_splat(b, &logits->type, 0));
  kerf_value *total =
      kerf_build_combine(b, KERF_OP_ADD, kerf_build_unary(b, KERF_OP_EXP, logits), KERF_LIST(2));
  total = kerf_build_unary(b, KERF_OP_LOG, total);
  return kerf_build_binary(b, KERF_OP_SUBTRACT, total,
                           kerf_build_combine(b, KERF_OP_ADD, right, KERF_LIST(2)));
}

// The mean over an item's labels, of the squared error or of the binary cross-entropy.
static kerf_value *loss_of_values(kerf_builder *b, kerf_objective objective, kerf_value *logits,
                                  kerf_value *values) {
  kerf_value *loss = kerf_build_binary(b, KERF_OP_SUBTRACT, logits, values);
  loss = times(b, loss, loss);
  if (objective != KERF_NUMBER) {
    kerf_value *positive = kerf_nn_relu(b, logits),
               *negative = kerf_build_with(b, KERF_OP_MINIMUM, logits, 0);
    loss = kerf_build_unary(b, KERF_OP_EXP,
                            kerf_build_binary(b, KERF_OP_SUBTRACT, negative, positive));
    loss = plus(b, positive, kerf_build_unary(b, KERF_OP_LOG1P, loss));
    loss = kerf_build_binary(b, KERF_OP_SUBTRACT, loss, times(b, logits, values));
  }
  return kerf_build_with(b, KERF_OP_DIVIDE, kerf_build_combine(b, KERF_OP_ADD, loss, KERF_LIST(2)),
                         (double)logits->type.shape.dims[2]);
}

// Each text's logits are its cosines with the pairs of all rows, and so of all ranks.
static kerf_value *similarities(kerf_builder *b, kerf_value *vectors, kerf_value *targets) {
  const int64_t *dims = vectors->type.shape.dims;
  kerf_value *all = kerf_build_reshape(b, vectors, KERF_SHAPE(dims[0] * dims[1], dims[2]));
  kerf_attrs attrs = {
      {KERF_F32, KERF_SHAPE(dims[0], dims[1], dims[0] * dims[1])},
      .dot = {
          .lhs_contracting = KERF_LIST(2), .rhs_contracting = KERF_LIST(1), .is_precise = true}};
  kerf_value *logits = kerf_build_with(
      b, KERF_OP_MULTIPLY, kerf_build(b, KERF_OP_DOT, &attrs, (kerf_value *[]){vectors, all}, 2),
      SIMILARITY_SCALE);
  kerf_value *is_pair = kerf_nn_compare(
      b, kerf_build_reshape(b, targets, KERF_SHAPE(dims[0] * dims[1])), KERF_EQ, KERF_IS_PAIR);
  is_pair = kerf_build_broadcast(b, is_pair, attrs.type.shape, KERF_LIST(2));
  return kerf_build_select(b, is_pair, logits, kerf_build_splat(b, &attrs.type, -FLT_MAX));
}

// The inputs are the step's arguments, and then the checkpoint's variables. The results are the
// loss and the model's outputs.
static kerf_status build_loss(void *context, kerf_builder *b, kerf_value **inputs,
                              kerf_values *results) {
  const kerf_tuning_step *step = context;
  kerf_value *outputs[2], *targets = inputs[KERF_STEP_TARGETS];
  KERF_TRY(step->checkpoint.build(
      &step->checkpoint, b,
      &(kerf_call){step->forward, inputs, inputs + KERF_STEP_ARGUMENTS, outputs}));
  b->scope = "loss";
  kerf_value *x = step->objective == KERF_PAIRS ? kerf_nn_unit_length(b, outputs[0]) : outputs[0];
  kerf_value *loss =
      kerf_has_values(step->objective)
          ? loss_of_values(b, step->objective, x, inputs[KERF_STEP_VALUES])
          : cross_entropy(b, step->objective == KERF_PAIRS ? similarities(b, x, targets) : x,
                          targets);
  KERF_PUSH(b->graph->arena, *results, sum_of(b, times(b, loss, inputs[KERF_STEP_WEIGHTS])));
  if (!inputs[KERF_STEP_KEYS] && !kerf_has_values(step->objective) &&
      step->objective != KERF_PAIRS) {
    kerf_nn_top_k(b, x, 1, true, outputs);
    x = kerf_build_convert(b, outputs[1], KERF_F32);
  }
  if (!inputs[KERF_STEP_KEYS]) KERF_PUSH(b->graph->arena, *results, x);
  b->scope = NULL;
  return kerf_builder_take_status(b);
}

static kerf_value *moving_mean(kerf_builder *b, kerf_value *mean, kerf_value *x, double beta) {
  mean = kerf_build_with(b, KERF_OP_MULTIPLY, mean, beta);
  return plus(b, mean, kerf_build_with(b, KERF_OP_MULTIPLY, x, 1 - beta));
}

// `moments` are the weight's two variables of Adam's.
static kerf_value *updated(kerf_builder *b, kerf_value *const *args, kerf_value *weight,
                           kerf_value *gradient, kerf_value **moments) {
  moments[0] = moving_mean(b, moments[0], gradient, KERF_ADAM_BETAS[0]);
  moments[1] = moving_mean(b, moments[1], times(b, gradient, gradient), KERF_ADAM_BETAS[1]);
  kerf_value *spread =
      times(b, kerf_build_unary(b, KERF_OP_SQRT, moments[1]), args[KERF_STEP_SPREAD_SCALE]);
  spread = kerf_build_with(b, KERF_OP_ADD, spread, ADAM_EPSILON);
  kerf_value *move =
      kerf_build_binary(b, KERF_OP_DIVIDE, times(b, moments[0], args[KERF_STEP_SIZE]), spread);
  if (weight->type.shape.rank > 1) weight = times(b, weight, args[KERF_STEP_KEPT_SHARE]);
  return kerf_build_binary(b, KERF_OP_SUBTRACT, weight, move);
}

// What all gradients are multiplied by. The barriers keep the products of the backward pass where
// they are, and keep the updates out of the kernel that takes this sum.
static kerf_value *clipping(kerf_builder *b, const kerf_tuning_step *step, kerf_value **gradients) {
  kerf_value *squares = kerf_build_splat(b, &(kerf_type){KERF_F32}, 0);
  for (int i = step->checkpoint.variables.count - 1; i >= 0; i--) {
    if (!gradients[i]) continue;
    kerf_value *g = gradients[i] = kerf_build_unary(b, KERF_OP_BARRIER, gradients[i]);
    g = kerf_build_combine(b, KERF_OP_ADD, times(b, g, g), KERF_LIST(g->type.shape.rank - 1));
    squares = plus(b, squares, g->type.shape.rank ? sum_of(b, g) : g);
  }
  kerf_value *length =
      kerf_build_with(b, KERF_OP_ADD, kerf_build_unary(b, KERF_OP_SQRT, squares), CLIP_EPSILON);
  kerf_value *scale =
      kerf_build_binary(b, KERF_OP_DIVIDE, kerf_build_splat(b, &length->type, step->clip), length);
  return kerf_build_unary(b, KERF_OP_BARRIER, kerf_build_with(b, KERF_OP_MINIMUM, scale, 1));
}

// After the checkpoint's variables come those of each trained one: its moments, and its sum so far.
static void build_update(kerf_builder *b, const kerf_tuning_step *step, const kerf_call *call,
                         kerf_value **gradients) {
  int count = step->checkpoint.variables.count, each = 2 + step->accumulates;
  bool updates = call->args[KERF_STEP_SIZE] != NULL;
  b->phase = KERF_UPDATE;
  kerf_value **own = call->variables + count;
  for (int i = 0; i < count && step->accumulates; own += step->is_trained[i++] ? each : 0) {
    if (!gradients[i]) continue;
    gradients[i] = plus(b, own[2], gradients[i]);
    own[2] = updates ? kerf_build_splat(b, &own[2]->type, 0) : gradients[i];
  }
  kerf_value *scale = updates && step->clip ? clipping(b, step, gradients) : NULL;
  own = call->variables + count;
  for (int i = 0; i < count && updates; own += step->is_trained[i++] ? each : 0)
    if (gradients[i])
      call->variables[i] = updated(b, call->args, call->variables[i],
                                   scale ? times(b, gradients[i], scale) : gradients[i], own);
  b->phase = KERF_FORWARD;
}

static kerf_status build(KERF_UNUSED const kerf_model *model, kerf_builder *b,
                         const kerf_call *call) {
  kerf_tuning_step *step = (kerf_tuning_step *)call->function->body;
  int count = KERF_STEP_ARGUMENTS + step->checkpoint.variables.count;
  kerf_value **inputs = KERF_NEW(b->graph->arena, kerf_value *, count);
  bool *is_wanted = KERF_NEW(b->graph->arena, bool, count);
  for (int i = 0; i < count; i++) {
    inputs[i] = i < KERF_STEP_ARGUMENTS ? call->args[i] : call->variables[i - KERF_STEP_ARGUMENTS];
    is_wanted[i] = i >= KERF_STEP_ARGUMENTS && step->is_trained[i - KERF_STEP_ARGUMENTS];
  }
  if (!inputs[KERF_STEP_KEYS]) {
    kerf_values results = {0};
    KERF_TRY(build_loss(step, b, inputs, &results));
    for (int i = 0; i < results.count; i++) call->results[i] = results.at[i];
    return NULL;
  }
  kerf_derivation d = {build_loss, step, count, inputs, is_wanted};
  KERF_TRY(kerf_differentiate(b, &d));
  kerf_value *earlier = inputs[KERF_STEP_EARLIER_LOSS];
  call->results[0] = earlier ? plus(b, d.results[0], earlier) : d.results[0];
  call->results[1] = kerf_build_reshape(b, call->results[0], KERF_SHAPE(1, 1, 1));
  build_update(b, step, call, d.gradients + KERF_STEP_ARGUMENTS);
  return kerf_builder_take_status(b);
}

static kerf_status choose_trained(kerf_model *model, kerf_tuning_step *step) {
  int count = model->variables.count;
  step->is_trained = KERF_NEW(&model->arena, bool, count);
  for (int i = 0; i < count; i++) {
    const kerf_origin *origin = &step->tuning.origins.at[i];
    step->is_trained[i] = !step->tuning.lora_rank || origin->is_new || origin->is_in_head;
  }
  for (int k = 0; k < step->frozen_count; k++) {
    bool matches = false;
    KERF_TRY(kerf_glob_verify(step->frozen[k], (kerf_loc){0}));
    for (int i = 0; i < count; i++)
      if (kerf_glob_matches(&model->arena, step->frozen[k], model->variables.at[i].name))
        matches = !(step->is_trained[i] = false);
    if (!matches)
      return KERF_ERROR(KERF_INVALID,
                        "--freeze '%s' matches no variable; they have names such as '%s'",
                        step->frozen[k], model->variables.at[count / 2].name);
  }
  return NULL;
}

static void add_state(kerf_model *model, kerf_tuning_step *step) {
  static const float zero = 0;
  static const char *const roles[] = {"adam_mean", "adam_square", "gradient_sum"};
  for (int i = 0; i < step->checkpoint.variables.count; i++) {
    kerf_variable *weight = &model->variables.at[i], own = {.type = {KERF_F32, weight->type.shape},
                                                            .is_mutable = true,
                                                            .loc = weight->loc};
    const char *name = weight->name;
    weight->is_mutable = step->is_trained[i];
    if (!step->is_trained[i]) continue;
    kerf_variable_from_memory(&own, &zero, true);
    for (int role = 0; role < 2 + step->accumulates; role++) {
      own.name = kerf_arena_printf(&model->arena, "%s.%s", name, roles[role]);
      KERF_PUSH(&model->arena, model->variables, own);
    }
  }
}

static kerf_function function_of(kerf_arena *arena, const kerf_tuning_step *step) {
  static const char *const names[] = {"weights",      "targets",    "values",      "step_size",
                                      "spread_scale", "kept_share", "earlier_loss"};
  const kerf_shape any = KERF_SHAPE(KERF_DYNAMIC, KERF_DYNAMIC, KERF_DYNAMIC);
  kerf_port *args = KERF_NEW(arena, kerf_port, KERF_STEP_ARGUMENTS);
  memcpy(args, step->forward->args, KERF_STEP_WEIGHTS * sizeof *args);
  for (int i = KERF_STEP_WEIGHTS; i < KERF_STEP_ARGUMENTS; i++) {
    args[i] = (kerf_port){names[i - KERF_STEP_WEIGHTS],
                          {i == KERF_STEP_TARGETS ? KERF_I32 : KERF_F32, any},
                          args->loc,
                          .optional = true};
    args[i].type.shape.rank = i < KERF_STEP_VALUES ? 2 : i == KERF_STEP_VALUES ? 3 : 0;
  }
  kerf_port results[] = {{"loss", {KERF_F32}, args->loc}, {"outputs", {KERF_F32, any}, args->loc}};
  return (kerf_function){"main",
                         args->loc,
                         true,
                         false,
                         KERF_STEP_ARGUMENTS,
                         KERF_COUNT(results),
                         args,
                         kerf_arena_copy(arena, results, sizeof results),
                         step};
}

kerf_status kerf_read_for_step(kerf_model **out, const char *folder, kerf_tuning_step *step) {
  kerf_model *model = *out = kerf_model_new();
  if (!model) return kerf_out_of_memory();
  const char *name = step->objective == KERF_PAIRS          ? KERF_EMBED_FUNCTION KERF_PACKED_SUFFIX
                     : step->objective == KERF_MASKED_WORDS ? "logits" KERF_PACKED_SUFFIX
                                                            : "main" KERF_PACKED_SUFFIX;
  model->path = folder;
  KERF_TRY(kerf_read_checkpoint_to_tune(model, folder, &step->tuning));
  step->checkpoint = *model;
  for (step->forward = model->functions.at; strcmp(step->forward->name, name) != 0;)
    step->forward++;
  KERF_TRY(choose_trained(model, step));
  for (int i = 0; i < model->variables.count; i++) {
    kerf_widen_variable(&model->arena, &model->variables.at[i]);
    step->weight_count += kerf_shape_count(&model->variables.at[i].type.shape);
    step->trained_count +=
        step->is_trained[i] * kerf_shape_count(&model->variables.at[i].type.shape);
  }
  return step->trained_count ? NULL : KERF_ERROR(KERF_INVALID, "--freeze leaves nothing to train");
}

void kerf_make_step(kerf_model *model, kerf_tuning_step *step, const bool *is_word_used) {
  if (step->objective != KERF_MASKED_WORDS) {
    kerf_keep_words(&model->arena, is_word_used, &model->variables.at[step->tuning.word_table],
                    &step->words);
    step->tuning.word_rows = step->words.rows;
  }
  add_state(model, step);
  model->functions.at = NULL;
  model->functions.count = model->functions.capacity = 0;
  KERF_PUSH(&model->arena, model->functions, function_of(&model->arena, step));
  model->build = build;
}
