#include "formats/checkpoint/outputs.h"

#include "formats/checkpoint/exported.h"
#include "formats/checkpoint/text_model.h"

// A pooling of the last layer's tokens.
typedef struct pooling {
  kerf_pooling_mode mode;
  kerf_value *kept;
} pooling;

// Runs the first `count` layers. The last of them gives `only` those tokens, unless that is NULL.
static kerf_value *run_layers(kerf_net *n, kerf_value *x, int64_t count, kerf_value *only) {
  const kerf_family *family = n->config->family;
  x = kerf_net_drop(n, KERF_DROP_EMBEDDINGS, x);
  for (n->layer = 0; n->layer < count && !n->b->status; n->layer++) {
    n->prefix = kerf_arena_printf(n->b->graph->arena, "%s%" PRId64 ".", n->names->layers, n->layer);
    n->only = n->layer + 1 == count ? only : NULL;
    x = family->layer(n, x);
  }
  n->prefix = "";
  n->only = NULL;
  return family->final_norm && count == n->config->layers ? kerf_net_norm(n, family->final_norm, x)
                                                          : x;
}

static kerf_value *all_tokens(kerf_net *n) {
  return run_layers(n, n->config->family->start(n), n->config->layers, n->places);
}

// Where a packed text needs one token, most of the last layer is computed for that token alone.
static kerf_value *run_and_pool(kerf_net *n, kerf_value *x, int64_t count, pooling p) {
  bool takes_one = p.mode == KERF_POOL_FIRST || p.mode == KERF_POOL_LAST;
  kerf_value *only = takes_one && count > 0 && n->layout.ranges
                         ? kerf_pooled_token(n->b, &n->layout, p.mode, p.kept)
                         : NULL;
  x = run_layers(n, x, count, only);
  n->b->scope = "pooling";
  if (only) return kerf_zero_missing_tokens(n->b, &n->layout, only, x);
  if (n->keys)
    n->keys = kerf_nn_index_select(n->b, n->keys, kerf_nn_pick(n->b, n->layout.ranges, 2, 0), 1, 1);
  return kerf_pool_tokens(n->b, &n->layout, p.mode, x, p.kept);
}

// Heads take a padded row's first token, whatever its mask.
static kerf_value *first_token(kerf_net *n, kerf_value *x) {
  n->b->scope = "pooler";
  if (!n->layout.ranges) return kerf_nn_pick(n->b, x, 1, 0);
  return kerf_pool_tokens(n->b, &n->layout, KERF_POOL_FIRST, x,
                          kerf_text_tokens(n->b, &n->layout, 0));
}

static kerf_value *pool_for_head(kerf_net *n) {
  kerf_value *x = n->config->family->start(n);
  if (n->head_pooling == KERF_POOL_FIRST && !n->layout.ranges)
    return first_token(n, run_layers(n, x, n->config->layers, NULL));
  kerf_value *kept = n->head_skips_pad_id
                         ? kerf_nn_compare(n->b, n->layout.ids, KERF_NE, n->config->pad_id)
                         : kerf_text_tokens(n->b, &n->layout, 0);
  return run_and_pool(n, x, n->config->layers, (pooling){n->head_pooling, kept});
}

static kerf_value *named(const kerf_net *n, const char *name, kerf_value *x) {
  if (n->declaring && !n->b->status) x->name = name;
  return x;
}

static void build_main(kerf_net *n, KERF_UNUSED const kerf_encoder *encoder, kerf_value **results) {
  const kerf_family *family = n->config->family;
  kerf_head head = n->config->architecture->head;
  if (n->config->exported.model) {
    kerf_exported_results found = kerf_run_exported(n);
    results[0] = named(n, found.logits[1] ? "start_logits" : "logits",
                       found.logits[0] ? found.logits[0]
                       : found.tokens  ? found.tokens
                                       : found.vectors);
    if (found.logits[1]) results[1] = named(n, "end_logits", found.logits[1]);
    return;
  }
  kerf_value *x = head == KERF_HEAD_SEQUENCE ? pool_for_head(n) : all_tokens(n);
  if (head < KERF_HEAD_SEQUENCE) {
    results[0] = named(n, "last_hidden_state", x);
    if (head == KERF_HEAD_POOLER && n->has_pooler)
      results[1] = named(n, "pooler_output", family->pooler(n, first_token(n, x)));
    return;
  }
  results[0] = x = named(n, "logits", family->head(n, x));
  for (int i = 0; head == KERF_HEAD_SPAN && i < 2; i++)
    results[i] = named(n, i ? "end_logits" : "start_logits", kerf_nn_pick(n->b, x, 2, i));
}

static void build_logits(kerf_net *n, KERF_UNUSED const kerf_encoder *encoder,
                         kerf_value **results) {
  kerf_value *x = n->config->family->word_logits(n, all_tokens(n));
  results[0] = named(n, x->type.shape.rank == 2 ? "replaced_logits" : "logits", x);
}

static void build_fills(kerf_net *n, const kerf_encoder *encoder, kerf_value **results) {
  kerf_builder *b = n->b;
  build_logits(n, encoder, results);
  if (results[0]->type.shape.rank != 3 || n->config->vocabulary < KERF_FILLED_WORDS)
    KERF_BAD_SETTING(n->settings, KERF_INVALID, "the model predicts no words to fill a mask with");
  kerf_value *best[2];
  kerf_nn_top_k(b, kerf_build(b, KERF_OP_SOFTMAX, NULL, results, 1), KERF_FILLED_WORDS, true, best);
  best[1] = kerf_build_convert(b, best[1], KERF_F32);
  results[0] = named(n, "likeliest_words", kerf_build_concatenate(b, best, 2, 2));
}

static kerf_value *pooled_tokens(kerf_net *n, const kerf_encoder *encoder,
                                 const kerf_sentence_step *step) {
  return kerf_text_tokens(n->b, &n->layout, step->pools_prompt ? 0 : encoder->prompt_tokens);
}

static kerf_value *saturate(kerf_builder *b, kerf_value *x, int times) {
  x = kerf_nn_relu(b, x);
  for (int i = 0; i < times; i++) x = kerf_build_unary(b, KERF_OP_LOG1P, x);
  return x;
}

// SPLADE's saturation keeps the order, so with a maximum it is applied once for each text.
static kerf_value *pool_tokens(kerf_net *n, const kerf_encoder *encoder,
                               const kerf_sentence_step *step, kerf_value *x) {
  kerf_builder *b = n->b;
  b->scope = "pooling";
  kerf_value *kept = pooled_tokens(n, encoder, step);
  bool saturates_last = step->saturations && step->poolings.at[0] == KERF_POOL_MAX;
  if (step->saturations && !saturates_last) x = saturate(b, x, step->saturations);
  int count = step->poolings.count;
  kerf_value **parts = KERF_NEW(b->graph->arena, kerf_value *, count);
  for (int i = 0; i < count; i++)
    parts[i] = kerf_pool_tokens(b, &n->layout, step->poolings.at[i], x, kept);
  x = count == 1 ? parts[0]
                 : kerf_build_concatenate(b, parts, count, parts[0]->type.shape.rank - 1);
  return saturates_last ? saturate(b, x, step->saturations) : x;
}

static kerf_value *encoder_feature(kerf_net *n, const kerf_sentence_config *sentence,
                                   kerf_value *x) {
  const kerf_family *family = n->config->family;
  x = run_layers(n, x, sentence->layers, NULL);
  if (sentence->predicts_words) return family->word_logits(n, x);
  if (sentence->steps.at[0].is_per_token) return x;
  if (family->pooler) return family->pooler(n, first_token(n, x));
  KERF_BAD_SETTING(n->settings, KERF_INVALID,
                   "this family has no pooler_output, which modality_config asks for");
  return x;
}

// `x` is the first layer's input.
static kerf_value *feature_of(kerf_net *n, const kerf_encoder *encoder, int index, kerf_value *x) {
  const kerf_sentence_config *sentence = &encoder->sentence;
  const kerf_sentence_step *step = &sentence->steps.at[index];
  if (index == 0) return encoder_feature(n, sentence, x);
  if (step->module == KERF_MODULE_POOLING && step->input == 0 && step->poolings.count == 1 &&
      !sentence->predicts_words && !step->saturations)
    return run_and_pool(n, x, sentence->layers,
                        (pooling){step->poolings.at[0], pooled_tokens(n, encoder, step)});
  x = feature_of(n, encoder, step->input, x);
  if (step->module == KERF_MODULE_POOLING) return pool_tokens(n, encoder, step, x);
  if (step->module == KERF_MODULE_NORMALIZE) return kerf_nn_unit_length(n->b, x);
  const char *module = kerf_arena_printf(n->b->graph->arena, "%s.linear", step->name);
  x = kerf_net_dense_part(n, module, x, step->width, (kerf_dense_part){!step->has_bias});
  return step->activation ? step->activation(n->b, x) : x;
}

static kerf_value *build_feature(kerf_net *n, const kerf_encoder *encoder, kerf_feature feature) {
  if (feature.missing && !n->b->status)
    n->b->status = kerf_error_from_message(KERF_UNSUPPORTED, feature.missing);
  if (n->b->status) return n->layout.ids;
  kerf_value *x = feature_of(n, encoder, feature.step, n->config->family->start(n));
  return n->b->status ? x : kerf_nn_slice(n->b, x, x->type.shape.rank - 1, 0, feature.width);
}

static void build_text_vectors(kerf_net *n, const kerf_encoder *encoder, kerf_value **results) {
  kerf_value *x = n->config->exported.gives_vectors
                      ? kerf_run_exported(n).vectors
                      : build_feature(n, encoder, encoder->sentence.for_text);
  results[0] = named(n, "sentence_embedding", x);
}

static void build_token_vectors(kerf_net *n, const kerf_encoder *encoder, kerf_value **results) {
  results[0] =
      named(n, "token_embeddings", build_feature(n, encoder, encoder->sentence.for_tokens));
}

const kerf_output kerf_outputs[] = {
    {"main", build_main},
    {KERF_EMBED_FUNCTION, build_text_vectors, .follows_sentence = true},
    {KERF_TOKENS_FUNCTION, build_token_vectors, .follows_sentence = true},
    {"logits", build_logits, .predicts_words = true},
    {KERF_FILL_FUNCTION, build_fills, .predicts_words = true},
    {NULL}};
