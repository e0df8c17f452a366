// ALBERT: BERT whose layers share their weights, in groups.
#include "formats/checkpoint/network/net.h"

enum { MOST_INNER_LAYERS = 64 };

static kerf_value *start(kerf_net *n) {
  static const kerf_block_names names = {"",
                                         "attention.query",
                                         "attention.key",
                                         "attention.value",
                                         "attention.dense",
                                         "attention.LayerNorm",
                                         "ffn",
                                         "ffn_output",
                                         "full_layer_layer_norm"};
  n->names = &names;
  n->has_pooler = kerf_net_has(n, "pooler.weight");
  kerf_value *x =
      kerf_net_bert_embeddings(n, kerf_setting_size(n->settings, "embedding_size", 128));
  return kerf_net_dense(n, "encoder.embedding_hidden_mapping_in", x, n->config->hidden);
}

static kerf_value *layer(kerf_net *n, kerf_value *x) {
  int64_t groups = kerf_setting_size(n->settings, "num_hidden_groups", 1);
  int64_t inner = kerf_setting_size(n->settings, "inner_group_num", 1);
  if (inner > MOST_INNER_LAYERS)
    KERF_BAD_SETTING(n->settings, KERF_INVALID, "inner_group_num must be at most %d",
                     MOST_INNER_LAYERS);
  int64_t group = (int64_t)((double)n->layer / ((double)n->config->layers / (double)groups));
  kerf_value *only = n->only;
  for (int64_t i = 0; i < inner && !n->b->status; i++) {
    n->prefix = kerf_arena_printf(
        n->b->graph->arena, "encoder.albert_layer_groups.%" PRId64 ".albert_layers.%" PRId64 ".",
        group, i);
    n->only = i + 1 == inner ? only : NULL;
    x = kerf_bert_layer(n, x);
  }
  return x;
}

static kerf_value *word_logits(kerf_net *n, kerf_value *x) {
  x = kerf_net_transform(n, "predictions.dense", "predictions.LayerNorm", n->activation, x);
  return kerf_net_decode(n, "predictions.decoder", "predictions", x);
}

static kerf_value *pooler(kerf_net *n, kerf_value *x) {
  return kerf_nn_tanh(n->b, kerf_net_dense(n, "pooler", x, n->config->hidden));
}

const kerf_family kerf_albert_family = {
    "albert",
    "Albert",
    KERF_NAMES("albert."),
    "vocab_size=30000 hidden_size=4096 num_attention_heads=64 intermediate_size=16384 "
    "hidden_act=gelu_new hidden_dropout_prob=0 attention_probs_dropout_prob=0 "
    "kerf.output_dropout=0 classifier_dropout_prob=0.1 "
    "classifier_dropout:=$classifier_dropout_prob",
    start,
    layer,
    kerf_bert_head,
    word_logits,
    pooler};
