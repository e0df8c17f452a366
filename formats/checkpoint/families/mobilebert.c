// MobileBERT: each layer narrows its input, works on that, and widens the result.
#include "formats/checkpoint/network/net.h"

enum { MOST_FEED_FORWARDS = 64 };
static const double TORCH_EPSILON = 1e-5;  // Two of its norms ignore layer_norm_eps.

static bool is_on(const kerf_net *n, const char *key) {
  return kerf_setting_is_on(n->settings, key);
}

static kerf_value *start(kerf_net *n) {
  n->norm =
      kerf_setting_choice(n->settings, "normalization_type", KERF_NAMES("no_norm", "layer_norm"))
          ? KERF_LAYER_NORM
          : KERF_NO_NORM;
  n->has_pooler |= !is_on(n, "classifier_activation");
  int64_t width = kerf_setting_size(n->settings, "embedding_size", 128);
  kerf_value *x = kerf_net_words(n, "embeddings.word_embeddings", width);
  if (is_on(n, "trigram_input")) {
    kerf_value *parts[3];
    for (int i = 0; i < 3; i++) parts[i] = kerf_neighbours(n->b, &n->layout, x, 1 - i);
    x = kerf_build_concatenate(n->b, parts, 3, 2);
  }
  if (is_on(n, "trigram_input") || width != n->config->hidden)
    x = kerf_net_dense(n, "embeddings.embedding_transformation", x, n->config->hidden);
  kerf_net plain = *n;
  plain.epsilon = TORCH_EPSILON;
  return kerf_net_norm(&plain, "embeddings.LayerNorm",
                       kerf_net_add_types(n, kerf_net_add_positions(n, x)));
}

static kerf_value *narrowed(kerf_net *n, const char *dense, const char *norm, kerf_value *x) {
  int64_t width = kerf_setting_size(n->settings, "intra_bottleneck_size", 128);
  return kerf_net_norm(n, norm, kerf_net_dense(n, dense, x, width));
}

static kerf_value *attend(kerf_net *n, kerf_value *x) {
  kerf_value *residual = x, *query = x, *value = x;
  if (is_on(n, "use_bottleneck")) {
    residual = narrowed(n, "bottleneck.input.dense", "bottleneck.input.LayerNorm", x);
    if (is_on(n, "use_bottleneck_attention"))
      query = value = residual;
    else if (is_on(n, "key_query_shared_bottleneck"))
      query = narrowed(n, "bottleneck.attention.dense", "bottleneck.attention.LayerNorm", x);
  }
  kerf_heads heads = kerf_net_heads(n, kerf_width_of(residual), NULL);
  kerf_net_project(n, &heads, query, query, value);
  residual = kerf_net_narrow(n, residual);
  return kerf_net_add_and_norm(n, n->names->attention_norm,
                               kerf_net_attend(n, &heads, kerf_width_of(residual)), residual);
}

static kerf_value *layer(kerf_net *n, kerf_value *input) {
  kerf_value *x = attend(n, input);
  int64_t count = kerf_setting_size(n->settings, "num_feedforward_networks", 4);
  if (count > MOST_FEED_FORWARDS)
    KERF_BAD_SETTING(n->settings, KERF_INVALID, "num_feedforward_networks must be at most %d",
                     MOST_FEED_FORWARDS);
  for (int64_t i = 0; i < count && !n->b->status; i++) {
    kerf_net part = *n;
    if (i + 1 < count)
      part.prefix = kerf_arena_printf(n->b->graph->arena, "%sffn.%" PRId64 ".", n->prefix, i);
    else
      part.epsilon = TORCH_EPSILON;
    x = kerf_net_add_and_norm(&part, n->names->output_norm, kerf_net_feed_forward(&part, x), x);
  }
  if (!is_on(n, "use_bottleneck")) return x;
  x = kerf_net_dense(n, "output.bottleneck.dense", x, n->config->hidden);
  return kerf_net_add_and_norm(n, "output.bottleneck.LayerNorm", x, kerf_net_narrow(n, input));
}

// The words' table is narrower than the tokens, so a second table covers the rest of their width.
static kerf_value *word_logits(kerf_net *n, kerf_value *x) {
  kerf_builder *b = n->b;
  int64_t width = kerf_width_of(n->words), rest = n->config->hidden - width;
  n->norm = KERF_LAYER_NORM;
  x = n->activation(b, kerf_net_dense(n, "cls.predictions.transform.dense", x, n->config->hidden));
  x = kerf_net_norm(n, "cls.predictions.transform.LayerNorm", x);
  kerf_value *logits = kerf_net_decode(n, "cls.predictions.decoder", "cls.predictions",
                                       kerf_nn_slice(b, x, 2, 0, width));
  if (rest == 0) return logits;
  kerf_value *table = kerf_net_tensor(n, "cls.predictions.dense", "weight",
                                      KERF_SHAPE(rest, n->config->vocabulary));
  table = kerf_build_transpose(b, table, KERF_LIST(1, 0));
  return kerf_build_binary(b, KERF_OP_ADD, logits,
                           kerf_nn_dense(b, kerf_nn_slice(b, x, 2, width, rest), table, NULL));
}

static kerf_value *pooler(kerf_net *n, kerf_value *x) {
  return is_on(n, "classifier_activation") ? kerf_bert_pooler(n, x) : x;
}

const kerf_family kerf_mobilebert_family = {
    "mobilebert",
    "MobileBert",
    KERF_NAMES("mobilebert."),
    "hidden_size=512 num_hidden_layers=24 num_attention_heads=4 intermediate_size=512 "
    "hidden_act=relu trigram_input=1 use_bottleneck=1 key_query_shared_bottleneck=1 "
    "classifier_activation=1 hidden_dropout_prob=0",
    start,
    layer,
    kerf_bert_head,
    word_logits,
    pooler};
